"""Every built-in strategy by name. Being listed here puts one under the conformance suite."""

from importlib import import_module
from typing import Any

from edgeproof.errors import unknown
from edgeproof.evaluation.strategy import Strategy

# Imported on demand, so that a run loads only the libraries that its strategies use.
STRATEGIES = {
    "smbr": "state_models:Smbr",
    "smbtr": "state_models:Smbtr",
    "smbma": "state_models:Smbma",
    "anfis": "anfis.trading:Anfis",
    "anfis-isom": "anfis.isom:AnfisIsom",
    "qga": "evolved:Qga",
    "qfuzzy": "evolved:Qfuzzy",
    "adaboost-ga": "tuned:AdaboostGa",
    "svm-ga": "tuned:SvmGa",
    "anfis-qga": "tuned:AnfisQga",
    "dlnn-ga": "nets:DlnnGa",
    "drcnn": "nets:Drcnn",
    "cnn-lstm": "nets:CnnLstm",
    "gru-cnn": "nets:GruCnn",
    "qrnn": "qrnn:Qrnn",
    "logistic": "baselines:Logistic",
    "last-move": "baselines:LastMove",
    "buy-and-hold": "baselines:BuyAndHold",
}


def strategy_named(name: str) -> type[Strategy[Any]]:
    if name not in STRATEGIES:
        raise unknown("strategy", name, STRATEGIES)
    module, member = STRATEGIES[name].split(":")
    family: type[Strategy[Any]] = getattr(import_module(f"edgeproof.strategies.{module}"), member)
    return family
