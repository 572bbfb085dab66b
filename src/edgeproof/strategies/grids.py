"""Grids of values: `a|b`, ranges such as `2..200`, and the limit on their size."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import product
from typing import TypeVar

from edgeproof.errors import InputError

MOST_TRIALS = 50_000

_NUMBER = r"(-?\d+(?:\.\d+)?)\s*([a-z%]*)"
_RANGE = re.compile(rf"{_NUMBER}\s*\.\.\s*{_NUMBER}(?:\s*(?::|\.\.)\s*{_NUMBER})?", re.IGNORECASE)

Value = TypeVar("Value")


@dataclass(frozen=True)
class Grid:
    """A strategy, with the values to try for each of some parameters."""

    strategy: object
    choices: Mapping[str, Sequence[object]]


def grid(strategy: object, /, **choices: object) -> Grid:
    """A trial for every combination of some parameters' values.

    Args:
        strategy: A function of bars, a SPEC, or a scikit-learn estimator.
        choices: For each parameter, its values. A text or a lone number is one value.

    Example:
        >>> crosses = edgeproof.grid(crossover, fast=range(2, 21), slow=[50, 200])
        >>> edgeproof.run("eurusd.parquet", crosses, bars="1h")
    """
    several = {
        key: values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
        for key, values in choices.items()
    }
    check_trial_count(math.prod(len(one) for one in several.values() if isinstance(one, range)))
    plain = {
        key: [getattr(v, "item", lambda v=v: v)() for v in values]
        for key, values in several.items()
    }
    if empty := [key for key, values in plain.items() if not values]:
        raise InputError(f"The grid has no values for {empty[0]}.")
    return Grid(strategy, plain)


def alternatives(text: str) -> list[str]:
    """`a|b` is two values. `2..6` is five, with both ends, and `10..50:20pip` steps by 20."""
    return [value for part in text.split("|") for value in _spread_out(part.strip())]


def _spread_out(text: str) -> list[str]:
    if not (match := _RANGE.fullmatch(text)):
        return [text]
    first, last, step = (Decimal(number or 1) for number in match.groups()[::2])
    units = set(filter(None, match.groups()[1::2]))
    if step <= 0 or last < first or len(units) > 1 or (not match[5] and (last - first) % 1):
        raise InputError(
            f"{text!r} is not a range. Write it like 2..200, or 0.5..2:0.25 with a step."
        )
    check_trial_count(count := int((last - first) / step) + 1)
    return [f"{first + index * step}{''.join(units)}" for index in range(count)]


def combinations(choices: Mapping[str, Sequence[Value]]) -> list[dict[str, Value]]:
    check_trial_count(math.prod(map(len, choices.values())))
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def check_trial_count(count: int) -> None:
    if count > MOST_TRIALS:
        raise InputError(
            f"That makes {count:,} trials, and the limit for a study is {MOST_TRIALS:,}. "
            "Use a coarser grid."
        )
