"""Telling one strategy given from Python from another."""

import hashlib
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

import joblib


def fingerprint(value: Any, seen: frozenset[int] = frozenset()) -> str:
    """Changes when a Python object's code, or a value that the code reads, changes."""
    if id(value) in seen or isinstance(value, ModuleType):
        return getattr(value, "__name__", "")
    seen |= {id(value)}
    parts: Any
    if isinstance(value, CodeType):
        parts = [value.co_code.hex(), value.co_names, value.co_consts]
    elif isinstance(value, FunctionType) and "site-packages" not in value.__code__.co_filename:
        names = _names_in(value.__code__)
        read = {name: value.__globals__[name] for name in names if name in value.__globals__}
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        parts = [value.__code__, value.__defaults__, value.__kwdefaults__, cells, read]
    elif isinstance(value, partial):
        parts = [value.func, value.args, value.keywords]
    elif hasattr(value, "get_params") and not isinstance(value, type):
        methods = [m for m in vars(type(value)).values() if isinstance(m, FunctionType)]
        parts = [type(value).__qualname__, value.get_params(deep=False), methods]
    elif isinstance(value, dict):
        parts = sorted(value.items(), key=lambda item: str(item[0]))
    elif isinstance(value, list | tuple):
        parts = value
    else:
        try:
            return str(joblib.hash(value))
        except Exception:  # what cannot be pickled is known by its type alone
            return type(value).__qualname__
    return hashlib.sha256(" ".join(fingerprint(part, seen) for part in parts).encode()).hexdigest()


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)
