"""Tenors, such as `3m` and `10y`, in the names of columns."""

import re

_MONTHS_IN = {"w": 12 / 52, "m": 1.0, "y": 12.0}
_TENOR = re.compile(r"(\d+(?:\.\d+)?)[ _-]?(w|wk|week|m|mo|month|y|yr|year)s?", re.IGNORECASE)


def tenor_in(name: str) -> str | None:
    """The plain spelling of the tenor that a column's name stands for."""
    match = _TENOR.fullmatch(name.strip())
    return spell_tenor(float(match[1]) * _MONTHS_IN[match[2][0].lower()]) if match else None


def spell_tenor(months: float) -> str:
    return f"{months / 12:g}y" if months % 12 == 0 else f"{months:.4g}m"


def tenor_years(tenor: str) -> float:
    """Of a plain spelling."""
    return float(tenor[:-1]) * _MONTHS_IN[tenor[-1]] / 12
