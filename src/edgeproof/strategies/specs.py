"""Strategies as users give them: `name`, `name:key=value,...`, `file.py:function`, or an object."""

import ast
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from edgeproof.engine.strategy import Context, Strategy
from edgeproof.errors import InputError
from edgeproof.settings.reading import Options
from edgeproof.strategies.grids import Grid, alternatives, combinations
from edgeproof.strategies.registry import strategy_named
from edgeproof.strategies.user.bar_by_bar import OwnBars, OwnPortfolioBars
from edgeproof.strategies.user.bar_strategy import BarStrategy
from edgeproof.strategies.user.code import SourceFile, UserFunction, is_bar_by_bar
from edgeproof.strategies.user.fingerprints import fingerprint
from edgeproof.strategies.user.functions import FunctionParameters, OwnFunction, OwnPortfolio
from edgeproof.strategies.user.hidden_data.tables import HeldTable, tables_held

if TYPE_CHECKING:
    from edgeproof.strategies.user.forecasters import Forecaster

Scalar: TypeAlias = bool | int | float | str | None

_OWN_FUNCTION = re.compile(r"(?P<file>.+\.py)(?::(?P<name>\w*)(?::(?P<pairs>.*))?)?")


@dataclass(frozen=True)
class Spec:
    """One strategy with all its parameters."""

    label: str
    """Its SPEC as it was typed, with any grid expanded."""
    identity: str
    """A text that is equal for SPECs that mean the same."""
    family: type[Strategy[Any]]
    parameters: Options
    name: str = ""
    """The label without its parameters."""
    values: Mapping[str, Scalar] = field(default_factory=dict)
    """The parameters that were given."""
    grid: str = ""
    """The SPEC that it came from, as typed."""
    folder: Path | None = None
    """Where the path of a user's file counts from."""
    tables: tuple[HeldTable, ...] = ()
    """What an estimator from Python holds."""
    source: int = 0
    """The id of that object."""
    lineage: str = ""
    """For a function in a file, its identity but for the code there that it does not use."""

    @property
    def from_python(self) -> bool:
        """Whether it is an object, which no text can stand for."""
        return self.family.user_written and self.folder is None

    def build(self, context: Context) -> Strategy[Any]:
        return self.family(self.parameters, context)


def file_named(text: str, folder: Path) -> Path | None:
    """Give the Python file that a SPEC would run, or None if it names none."""
    match = _OWN_FUNCTION.fullmatch(text.strip())
    return match and folder / Path(match["file"]).expanduser()


def absolute_folder(text: str) -> str:
    """Give how a SPEC begins if it names a file by its absolute path, up to the file's name."""
    match = _OWN_FUNCTION.fullmatch(text)
    file = Path(match["file"] if match else "")
    return match["file"].removesuffix(file.name) if match and file.is_absolute() else ""


def parse_specs(given: object, folder: Path) -> list[Spec]:
    """List the trials that one strategy stands for. A user's file is looked for from `folder`."""
    strategy = given.strategy if isinstance(given, Grid) else given
    choices = given.choices if isinstance(given, Grid) else {}
    if not isinstance(strategy, str):
        return _object_specs(strategy, combinations(choices))
    text = strategy.strip()
    users_file = _OWN_FUNCTION.fullmatch(text)
    if users_file and not users_file["name"]:
        raise InputError(f"Name the function after the file, as in {users_file['file']}:positions.")
    if users_file:
        head = f"{users_file['file']}:{users_file['name']}"
        pairs = users_file["pairs"] or ""
    else:
        head, _, pairs = text.partition(":")
    head = head.strip()
    if choices:
        added = [f"{key}={'|'.join(map(str, values))}" for key, values in choices.items()]
        pairs = ",".join(filter(None, [pairs, *added]))
        text = f"{head}:{pairs}"
    grid = combinations(_choices(text, pairs))
    labels = (
        [text] if len(grid) == 1 and "|" not in text else [_label(head, values) for values in grid]
    )
    literals = [{key: _literal(value) for key, value in values.items()} for values in grid]
    if users_file:
        function = UserFunction(
            users_file["name"], SourceFile.read(folder / Path(users_file["file"]).expanduser())
        )
        specs = _function_specs(function, literals, folder)
    else:
        specs = [_built_in(head.lower(), values) for values in grid]
    return [
        replace(spec, label=label, name=head, values=_scalars(values), grid=text)
        for spec, label, values in zip(specs, labels, literals, strict=True)
    ]


def _built_in(name: str, values: dict[str, str]) -> Spec:
    family = strategy_named(name)
    keyed = {key.lower().replace("-", "_"): value for key, value in values.items()}
    parameters = family.Parameters.check(keyed, name)
    return Spec(
        name, name + json.dumps(parameters.typed_values(), sort_keys=True), family, parameters
    )


def function_identity(code: str, name: str, arguments: Mapping[str, object]) -> str:
    return f"{code}:{name}:{sorted(arguments.items())}"


def _function_specs(
    function: UserFunction, grid: list[dict[str, object]], folder: Path | None
) -> list[Spec]:
    shape = function.check(grid)
    family: type[Strategy[Any]] = OwnPortfolio if shape.is_portfolio else OwnFunction
    if shape.is_bar_by_bar:
        family = OwnPortfolioBars if shape.is_portfolio else OwnBars
    code = function.file.digest if function.file else fingerprint(function.object)
    used = function.file.digest_for(function.name) if function.file else ""
    specs = []
    for arguments in grid:
        lineage = used and function_identity(used, function.name, arguments)
        if function.file:
            identity = function_identity(code, function.name, arguments)
        else:
            identity = fingerprint([code, arguments])
        parameters = FunctionParameters(function=replace(function, arguments=arguments))
        specs.append(
            Spec(function.name, identity, family, parameters, folder=folder, lineage=lineage)
        )
    return specs


def _literal(text: str) -> object:
    """Read a parameter as a Python literal, or leave it as text if it is none."""
    try:
        return ast.literal_eval(text.capitalize() if text.lower() in ("true", "false") else text)
    except (ValueError, SyntaxError):
        return text


def _scalars(values: Mapping[str, object]) -> dict[str, Scalar]:
    return {
        key: value if isinstance(value, bool | int | float | str | None) else _brief(value)
        for key, value in values.items()
    }


def _brief(value: object) -> str:
    return str(getattr(value, "__name__", None) or " ".join(str(value).split())[:60])


def _as_function(code: Callable[..., object]) -> UserFunction:
    name = getattr(getattr(code, "func", code), "__name__", type(code).__name__)
    return UserFunction(name, object=code)


def _object_specs(given: object, grid: list[dict[str, object]]) -> list[Spec]:
    """List the trials of a function or an estimator that is given from Python."""
    if isinstance(given, BarStrategy):
        name = type(given).__name__
        raise InputError(f"Give the class {name}, and any parameters as grid({name}, key=[value]).")
    if isinstance(given, type) and not is_bar_by_bar(given):
        raise InputError(f"Give an instance, such as {given.__name__}(), and not the class.")
    if (hasattr(given, "fit") and hasattr(given, "get_params")) or hasattr(given, "estimator"):
        from edgeproof.strategies.user.forecasters import Forecaster

        forecaster = given if isinstance(given, Forecaster) else Forecaster(given)
        specs = [_estimator_spec(forecaster, values) for values in grid]
        # An estimator is cloned, so what it holds can't be changed for an experiment.
        tables = [tables_held([forecaster.estimator, values], "a parameter") for values in grid]
    elif callable(given):
        specs = _function_specs(_as_function(given), grid, None)
        tables = [[] for _ in grid]
    else:
        raise InputError(
            f"A {type(given).__name__} is not a strategy. "
            "Give a SPEC, a function of bars, or a scikit-learn estimator."
        )
    name = specs[0].label
    return [
        replace(
            spec,
            label=_label(name, _scalars(values)),
            name=name,
            values=_scalars(values),
            grid=name,
            source=id(given),
            tables=tuple(held),
        )
        for spec, values, held in zip(specs, grid, tables, strict=True)
    ]


def _estimator_spec(given: "Forecaster", values: dict[str, object]) -> Spec:
    from sklearn.base import clone, is_classifier

    from edgeproof.strategies.user import forecasters

    # A grid sets the estimator's parameters, and those of these two that it does not have.
    values = dict(values)
    varied = {"horizon", "size"} & values.keys() - given.estimator.get_params().keys()
    horizon = values.pop("horizon") if "horizon" in varied else given.horizon
    size = values.pop("size") if "size" in varied else given.size
    try:
        estimator = clone(given.estimator).set_params(**values) if values else given.estimator
    except ValueError as error:
        raise InputError(str(error)) from None
    features = _as_function(given.features) if given.features else None
    reads_portfolio = features is not None and features.check([{}]).is_portfolio
    label = " ".join(repr(given.estimator).split()) + (f" on {features.name}" if features else "")
    label += " with the time of day" if given.time_of_day else ""
    label += f" over {given.horizon} bars" if given.horizon != 1 else ""
    label += f" labelled {given.label}" if given.label else ""
    label += " pooled" if given.pooled else ""
    label += f" sized by {_as_function(given.size).name}" if given.size else ""
    if features and given.time_of_day:
        raise InputError("time_of_day adds to the built-in features. Put it in your own instead.")
    if size is not None and not callable(size):
        raise InputError("size must be a function from forecasts to positions, such as numpy.sign.")
    if size and is_classifier(estimator) and not hasattr(estimator, "predict_proba"):
        raise InputError(f"size needs probabilities, and {label} has no predict_proba.")
    clock = {"time_of_day": True} if given.time_of_day else {}
    settings = {"estimator": estimator, "function": features, "lags": given.lags, **clock}
    settings |= {"horizon": horizon, "size": size, "reads_portfolio": reads_portfolio}
    settings["label"] = given.label
    parameters = forecasters.ForecasterParameters.check(settings, "Forecaster")
    identity = [estimator, given.features, given.lags, *clock]
    if parameters.horizon != 1 or given.pooled or size:
        identity.append([parameters.horizon, bool(given.pooled), size, reads_portfolio])
    if parameters.label:
        identity.append(parameters.label)
    return Spec(
        given.name or label, fingerprint(identity), forecasters.family_of(given), parameters
    )


def _label(head: str, values: Mapping[str, object]) -> str:
    pairs = ",".join(f"{key}={value}" for key, value in values.items())
    return f"{head}:{pairs}" if pairs else head


def _choices(text: str, pairs: str) -> dict[str, list[str]]:
    """Read the `key=a|b` pairs of a SPEC, as the alternatives for each key."""
    choices: dict[str, list[str]] = {}
    for pair in filter(str.strip, pairs.split(",")):
        key, _, values = (part.strip() for part in pair.partition("="))
        options = alternatives(values)
        if not key or not all(options):
            raise InputError(f"In {text!r}, write {pair.strip()!r} as key=value.")
        if key.lower() in map(str.lower, choices):
            raise InputError(f"{text!r} sets {key} twice. For a grid, write {key}=a|b.")
        choices[key] = options
    return choices
