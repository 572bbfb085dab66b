"""Classical learners that a genetic algorithm tunes: `adaboost-ga`, `svm-ga` and `anfis-qga`."""

import math
from typing import Any

from pydantic import Field
from sklearn.base import BaseEstimator

from edgeproof.engine.diagnostics import Diagnostic, LinesDiagnostic, TableDiagnostic
from edgeproof.features.indicators import INDICATORS, lag_names
from edgeproof.features.time_of_day import TIME_OF_DAY
from edgeproof.models.adaboost_ga import MOST_GROUPS, AdaBoostGAClassifier
from edgeproof.models.anfis_qga import ANFISQGARegressor
from edgeproof.models.svm_ga import MOST_ROWS, SVMGARegressor
from edgeproof.strategies.bond_forecaster import BondForecaster
from edgeproof.strategies.estimators import FeatureParameters
from edgeproof.strategies.learning_curves import by_generation


class AdaboostGaParameters(FeatureParameters):
    groups: int = Field(30, ge=1, le=MOST_GROUPS, description="rounds of boosting")
    population: int = Field(40, ge=4, le=1000, description="sets of weights in a generation")
    generations: int = Field(30, ge=0, le=1000, description="of the search; 0 for no search")


class SvmGaParameters(FeatureParameters):
    population: int = Field(10, ge=4, le=200, description="machines in a generation")
    generations: int = Field(6, ge=0, le=200, description="of the search; 0 for no search")
    rows: int = Field(
        5000, ge=100, le=MOST_ROWS, description="how many of the latest rows the winner learns from"
    )


class AnfisQgaParameters(FeatureParameters):
    lags: int = Field(8, ge=1, le=32, description="how many past returns it reads")
    population: int = Field(10, ge=4, le=200, description="chromosomes, each two sets of radii")
    generations: int = Field(6, ge=0, le=200, description="of the search; 0 for no search")
    epochs: int = Field(40, ge=1, le=1000, description="the winner's passes over the rows")
    ridge: float = Field(10, gt=0, description="the penalty on the rules' linear parts")


class AdaboostGa(BondForecaster[AdaboostGaParameters]):
    summary = "AdaBoost over votes of three weak learners, reweighted by a genetic algorithm."
    Parameters = AdaboostGaParameters

    def estimator(self) -> BaseEstimator:
        settings = self.parameters
        return AdaBoostGAClassifier(settings.groups, settings.population, settings.generations)

    def model_diagnostics(self) -> list[Diagnostic]:
        if not len(self.model.history_):
            return []
        return [_search_curve(self.model, "share of wrong directions")]


class SvmGa(BondForecaster[SvmGaParameters]):
    summary = "Support vector regression whose kernel and constants a genetic algorithm picks."
    Parameters = SvmGaParameters

    def estimator(self) -> BaseEstimator:
        settings = self.parameters
        return SVMGARegressor(settings.population, settings.generations, max_rows=settings.rows)

    def model_diagnostics(self) -> list[Diagnostic]:
        best = self.model.best_params_
        own = {"linear": [], "rbf": ["gamma"], "poly": ["gamma", "degree", "coef0"]}
        constants = [[name, f"{best[name]:.3g}"] for name in ["C", "epsilon", *own[best["kernel"]]]]
        names = _input_names(self.parameters)
        read = [
            names[first] if first == second else f"{names[first]} times {names[second]}"
            for first, second in self.model.terms_
        ]
        winner = TableDiagnostic(
            "The chosen machine",
            "At the latest fit, for inputs and returns in standard deviations.",
            ["Setting", "Value"],
            [["kernel", best["kernel"]], *constants, ["inputs", ", ".join(read)]],
        )
        return [_search_curve(self.model, "squared error over variance"), winner]


class AnfisQga(BondForecaster[AnfisQgaParameters]):
    summary = "ANFIS on subtractive clusters whose radii a double-chain quantum GA picks."
    Parameters = AnfisQgaParameters

    def estimator(self) -> BaseEstimator:
        return self.configured(ANFISQGARegressor)

    def model_diagnostics(self) -> list[Diagnostic]:
        named = zip(_input_names(self.parameters), self.model.radii_, strict=True)
        radii = TableDiagnostic(
            "The chosen radii",
            "In shares of each input's central range: the smaller, the more the rules differ along "
            f"it. Rules at the latest fit: {len(self.model.anfis_.consequents_)}.",
            ["Input", "Radius"],
            [
                [name, f"{radius:.2f}" if math.isfinite(radius) else "left out"]
                for name, radius in named
            ],
        )
        return [_search_curve(self.model, "squared error over variance"), radii]


def _input_names(parameters: FeatureParameters) -> list[str]:
    clock = TIME_OF_DAY if parameters.time_of_day else ()
    return [*lag_names(parameters.lags), *INDICATORS, *clock]


def _search_curve(model: Any, loss: str) -> LinesDiagnostic:
    return by_generation(
        "The search",
        "The best candidate's loss on later training rows, at the latest fit. The search chose "
        "by these rows, so they flatter it.",
        {"best so far": model.history_},
        loss,
    )
