"""The values that a Python object's code can get at, short of going into libraries."""

import dis
import gc
import sys
import types
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial
from types import CodeType, FunctionType, MethodType
from typing import Any, cast

from edgeproof.strategies.user.hidden_data.libraries import (
    in_a_library,
    is_users_class,
    is_users_module,
)

_PYTHONS_PREFIXES = ("__", "_abc_")
"""How the names begin that Python itself adds to a class, such as `__doc__` and `_abc_impl`."""


def names_in(code: CodeType) -> set[str]:
    """Give the global and attribute names that some code uses, with those of its inner code."""
    inner = (names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)


@lru_cache(1024)
def globals_in(code: CodeType) -> frozenset[str]:
    """Give the global names that some code reads. An attribute of the same name is none."""
    steps = dis.get_instructions(code)
    names = (step.argval for step in steps if "GLOBAL" in step.opname or step.opname == "LOAD_NAME")
    inner = (globals_in(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return frozenset(names).union(*inner)


def is_estimator(value: object) -> bool:
    """Tell whether a value keeps to scikit-learn's convention for an estimator's parameters."""
    kind = type(value)  # Polars' `col` itself has every attribute
    return hasattr(kind, "get_params") and (hasattr(kind, "set_params") or hasattr(kind, "fit"))


def held_by(value: object) -> Iterator[tuple[str, object]]:
    """Yield what one object holds or names, each with its name there, but no container's items."""
    if isinstance(value, FunctionType):
        yield from _held_by_function(value)
    elif isinstance(value, partial):
        yield from (("function", value.func), ("an argument", value.args), *value.keywords.items())
    elif isinstance(value, MethodType):
        yield from (("method", value.__func__), ("self", value.__self__))
    elif isinstance(value, type):
        for kind in filter(is_users_class, value.__mro__):
            for name, member in vars(kind).items():
                if name.startswith("__annotate"):  # the code of its annotations, from Python 3.14
                    continue
                if callable(member) or not name.startswith(_PYTHONS_PREFIXES):
                    yield name, member
    elif isinstance(value, staticmethod | classmethod | property):
        yield "method", value.fget if isinstance(value, property) else value.__func__
    elif is_estimator(value):
        yield from (
            ("class", type(value)),
            *sorted(cast(Any, value).get_params(deep=False).items()),
        )
    elif is_users_class(type(value)) or type(value).__name__ in ("SimpleNamespace", "Forecaster"):
        slots = [name for name in getattr(type(value), "__slots__", ()) if hasattr(value, name)]
        yield from (("class", type(value)), *((name, getattr(value, name)) for name in slots))
        yield from getattr(value, "__dict__", {}).items()
    elif callable(value) and callable(inner := getattr(value, "__wrapped__", None)):
        yield "function", inner


def _held_by_function(function: FunctionType) -> Iterator[tuple[str, object]]:
    """Yield a function's closure, and if it is the user's, its code, defaults and globals too."""
    code = function.__code__
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not yet set
            yield name, cell.cell_contents
    if in_a_library(code.co_filename):
        return
    yield "code", code
    yield "a default", function.__defaults__
    attributes = [*(function.__kwdefaults__ or {}).items(), *vars(function).items()]
    yield from sorted(attributes, key=lambda pair: pair[0])
    names = sorted(names_in(code))
    for name in sorted(globals_in(code)):
        if name not in function.__globals__:
            continue
        named = _resolved(function.__globals__[name])
        yield name, named
        if is_users_module(named):
            yield from ((inner, vars(named)[inner]) for inner in names if inner in vars(named))


def _resolved(value: Any) -> object:
    """Give what a `lazy import` stands for, and any other value as it is."""
    if sys.version_info >= (3, 15) and isinstance(value, types.LazyImportType):
        return value.resolve()
    return value


def cached_in(value: object) -> list[object]:
    """List what `functools.cache` and its like have remembered."""
    return gc.get_referents(value) if hasattr(type(value), "cache_info") else []
