"""SPECs as users type them: `name` or `name:key=value,...`, with `a|b` for a grid."""

import json
import math
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from edgeproof.errors import InputError
from edgeproof.evaluation.strategy import Context, Strategy
from edgeproof.market.options import Options
from edgeproof.strategies.registry import strategy_named

MOST_TRIALS = 5000


@dataclass(frozen=True)
class Spec:
    """One strategy with all its parameters."""

    label: str
    """As typed, with any grid expanded."""
    identity: str
    """Equal for SPECs that mean the same."""
    family: type[Strategy[Any]]
    parameters: Options

    def build(self, context: Context) -> Strategy[Any]:
        return self.family(self.parameters, context)


def parse_specs(text: str, folder: Path) -> list[Spec]:
    """The trials that one SPEC stands for. A user's file is looked for from `folder`."""
    typed_name, _, rest = (part.strip() for part in text.partition(":"))
    name = typed_name.lower()
    family = strategy_named(name)
    specs = []
    for values in _grid(text, rest):
        parameters = family.Parameters.check({k.lower(): v for k, v in values.items()}, name)
        identity = name + json.dumps(parameters.typed_values(), sort_keys=True)
        specs.append(Spec(_label(text, typed_name, values), identity, family, parameters))
    return specs


def _label(text: str, head: str, values: dict[str, str]) -> str:
    if "|" not in text:
        return text.strip()
    return f"{head}:" + ",".join(f"{key}={value}" for key, value in values.items())


def _grid(text: str, pairs: str) -> list[dict[str, str]]:
    choices: dict[str, list[str]] = {}
    for pair in filter(str.strip, pairs.split(",")):
        key, _, values = (part.strip() for part in pair.partition("="))
        options = [value.strip() for value in values.split("|")]
        if not key or not all(options):
            raise InputError(f"In {text!r}, write {pair.strip()!r} as key=value.")
        if key.lower() in map(str.lower, choices):
            raise InputError(f"{text!r} sets {key} twice. For a grid, write {key}=a|b.")
        choices[key] = options
    check_trial_count(math.prod(map(len, choices.values())))
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def check_trial_count(count: int) -> None:
    if count > MOST_TRIALS:
        raise InputError(
            f"That makes {count:,} trials, and the limit for a study is {MOST_TRIALS:,}. "
            "Use a coarser grid."
        )
