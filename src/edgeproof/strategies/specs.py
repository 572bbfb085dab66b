"""Strategies as users give them: `name`, `name:key=value,...`, `file.py:function`, or an object.

`a|b` in a value makes a grid.
"""

import ast
import json
import math
import re
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from edgeproof.errors import InputError
from edgeproof.evaluation.strategy import Context, Strategy
from edgeproof.market.options import Options
from edgeproof.strategies.registry import strategy_named

MOST_TRIALS = 5000

_OWN_FUNCTION = re.compile(r"(?P<file>.+\.py)(?::(?P<name>\w*)(?::(?P<pairs>.*))?)?")


@dataclass(frozen=True)
class Spec:
    """One strategy with all its parameters."""

    label: str
    """As typed, with any grid expanded."""
    identity: str
    """Equal for SPECs that mean the same."""
    family: type[Strategy[Any]]
    parameters: Options
    folder: Path | None = None
    """Where the path of a user's file counts from."""

    @property
    def from_python(self) -> bool:
        """Whether it is an object, which no text can stand for."""
        return self.family.user_written and self.folder is None

    def build(self, context: Context) -> Strategy[Any]:
        return self.family(self.parameters, context)


def parse_specs(given: Any, folder: Path) -> list[Spec]:
    """The trials that one strategy stands for. A user's file is looked for from `folder`."""
    if not isinstance(given, str):
        return [_object_spec(given)]
    text = given.strip()
    if own := _OWN_FUNCTION.fullmatch(text):
        return _function_specs(own, folder)
    typed_name, _, rest = (part.strip() for part in text.partition(":"))
    name = typed_name.lower()
    family = strategy_named(name)
    specs = []
    for values in _grid(text, rest):
        keyed = {key.lower().replace("-", "_"): value for key, value in values.items()}
        parameters = family.Parameters.check(keyed, name)
        identity = name + json.dumps(parameters.typed_values(), sort_keys=True)
        specs.append(Spec(_label(text, typed_name, values), identity, family, parameters))
    return specs


def _function_specs(match: re.Match[str], folder: Path) -> list[Spec]:
    from edgeproof.strategies.own import FunctionParameters, OwnFunction
    from edgeproof.strategies.user_code import SourceFile, UserFunction

    if not match["name"]:
        raise InputError(f"Name the function after the file, as in {match['file']}:positions.")
    file = SourceFile.read(folder / Path(match["file"]).expanduser())
    specs = []
    for values in _grid(match[0], match["pairs"] or ""):
        arguments = {key: _literal(value) for key, value in values.items()}
        function = UserFunction(match["name"], file, arguments=arguments)
        function.check_arguments()
        label = _label(match[0], f"{match['file']}:{match['name']}", values)
        identity = f"{file.digest}:{function.name}:{sorted(arguments.items())}"
        specs.append(
            Spec(label, identity, OwnFunction, FunctionParameters(function=function), folder)
        )
    return specs


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text.capitalize() if text.lower() in ("true", "false") else text)
    except (ValueError, SyntaxError):
        return text


def _object_spec(given: Any) -> Spec:
    from edgeproof.strategies import own
    from edgeproof.strategies.fingerprints import fingerprint
    from edgeproof.strategies.user_code import UserFunction

    def function(code: Any) -> UserFunction:
        name = getattr(getattr(code, "func", code), "__name__", type(code).__name__)
        found = UserFunction(name, object=code)
        found.check_arguments()
        return found

    if isinstance(given, type):
        raise InputError(f"Give an instance, such as {given.__name__}(), and not the class.")
    if hasattr(given, "fit") and hasattr(given, "get_params"):
        given = own.Forecaster(given)
    if isinstance(given, own.Forecaster):
        features = given.features and function(given.features)
        values = {"estimator": given.estimator, "function": features, "lags": given.lags}
        label = " ".join(repr(given.estimator).split()) + (
            f" on {features.name}" if features else ""
        )
        return Spec(
            given.name or label,
            fingerprint([given.estimator, given.features, given.lags]),
            own.OwnForecaster,
            own.ForecasterParameters.check(values, "Forecaster"),
        )
    if not callable(given):
        raise InputError(
            f"A {type(given).__name__} is not a strategy. "
            "Give a SPEC, a function of bars, or a scikit-learn estimator."
        )
    called = function(given)
    return Spec(
        called.name, fingerprint(given), own.OwnFunction, own.FunctionParameters(function=called)
    )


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
