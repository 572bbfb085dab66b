"""Telling one strategy given from Python from another."""

import hashlib
from types import CodeType, ModuleType

from edgeproof.strategies.user.hidden_data.object_walk import held_by


def fingerprint(value: object) -> str:
    """Give a text that changes when an object's code, or a value that it can get at, changes."""
    return _fingerprint(value, frozenset(), {})


def _fingerprint(value: object, seen: frozenset[int], done: dict[int, tuple[object, str]]) -> str:
    """`done` keeps each object with its text, so that one that many others hold is walked once."""
    if value is None or isinstance(value, str | int | float | bytes):
        return repr(value)
    if id(value) in seen or isinstance(value, ModuleType):
        return str(getattr(value, "__name__", ""))
    if id(value) in done:
        return done[id(value)][1]
    seen |= {id(value)}
    parts: list[object]
    if isinstance(value, CodeType):
        parts = [value.co_code.hex(), value.co_names, value.co_consts]
    elif isinstance(value, dict):
        parts = [*sorted(value.items(), key=lambda item: str(item[0]))]
    elif isinstance(value, list | tuple):
        parts = [*value]
    elif isinstance(value, set | frozenset):
        parts = [*sorted(_fingerprint(item, seen, done) for item in value)]
    elif held := _held_by(value):
        parts = [*held, type(value).__qualname__]
    else:
        import joblib

        try:
            return str(joblib.hash(value))
        except Exception:  # trials that differ only in this are told apart by their decisions
            return type(value).__qualname__
    texts = " ".join(_fingerprint(part, seen, done) for part in parts)
    done[id(value)] = value, hashlib.sha256(texts.encode()).hexdigest()
    return done[id(value)][1]


def _held_by(value: object) -> list[tuple[str, object]]:
    """Looking at an object runs its code. One that refuses is told apart by its pickle."""
    try:
        return list(held_by(value))
    except Exception:
        return []
