"""Which columns of a table are tries: those that look like returns or equity, and follow from no
other. Their values settle it. A name can only set a column aside, or raise a question."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from edgeproof.arrays import Flags, Floats
from edgeproof.data.files.headers import role_of
from edgeproof.data.statements.copies import (
    IN_STEP,
    bounded_copies,
    clipped_copies,
    correlations,
    lagged_copy,
    rounding_of,
)
from edgeproof.data.statements.options import Values
from edgeproof.data.statements.vocabulary import words_in
from edgeproof.errors import InputError
from edgeproof.settings.messages import counted

Form: TypeAlias = Literal["returns", "factors", "level"]
"""Factors are one plus a return. A level is equity or a running profit."""

_FEWEST_TO_TELL = 20
_LARGEST_POSITION = 10
_OTHER_UNIT = 30
"""A column that is this many times wilder than the others may be in another unit."""
_SAME_CAPITAL = 1.1
_SMOOTH = 0.9
"""Steps with less roughness than this follow one another with a correlation above 0.6."""
_PRICES = ("open", "high", "low", "close", "price", "bid", "ask", "adjusted_close")
_NO_RESULT = r"positions?|exposure|signals?|weights?|drawdowns?|dd|underwater|cash|price|peak"
_RESULT = r"equity|balance|nav|pnl|profit|returns?|ret|strategy|portfolio|account|capital|wealth"


@dataclass(frozen=True)
class Tries:
    forms: dict[str, Form]
    set_aside: dict[str, str]
    """Why each of the other columns is no try."""


def is_running(profits: Floats) -> bool:
    """Whether there are enough of them to show that each includes those before."""
    known = profits[np.isfinite(profits)]
    return len(known) >= _FEWEST_TO_TELL and _roughness(known) < 0.5


def _roughness(values: Floats) -> float:
    """Returns differ from one row to the next more than they do overall, and equity far less."""
    return float(np.diff(values).std() / values.std()) if np.ptp(values) else 0.0


def form_of(values: Floats, stated: Values | None) -> Form:
    """`values` has no blanks."""
    if stated:
        return "level" if stated == "equity" else "returns"
    is_long = len(values) >= _FEWEST_TO_TELL
    is_rough = is_long and _roughness(values) > 1.1
    if is_rough and values.min() > 0.3 and abs(np.median(values) - 1) < 0.03:
        return "factors"
    far_from_zero = values.min() > 0.3 and np.abs(np.diff(values)).mean() < 0.1 * values.min()
    wanders = np.ptp(values) and _roughness(values) < 0.5
    return "level" if (far_from_zero and not is_rough) or wanders else "returns"


def tries_among(
    label: str, columns: dict[str, Floats], flows: Floats, stated: Values | None
) -> Tries:
    """`columns` have NaN for a blank, and `flows` are the deposits on each row."""
    filled = {name: values[np.isfinite(values)] for name, values in columns.items()}
    forms = {name: form_of(values, stated) for name, values in filled.items()}
    set_aside = {}
    if len(columns) > 1 or not stated:
        reasons = {name: _unlike_a_result(name, filled[name], forms[name]) for name in columns}
        set_aside = {name: reason for name, reason in reasons.items() if reason}
    if len(columns) == 1 and set_aside.get(next(iter(columns))) == "a price":
        set_aside = {}  # a fund's price is its equity
    # Prices come first, so that a price's own returns are seen to follow from it.
    prices = [name for name in columns if set_aside.get(name) == "a price"]
    kept = [name for name in columns if name not in set_aside]
    if len(kept) > 1:
        compared = {name: columns[name] for name in (*prices, *kept)}
        set_aside = _derived(compared, forms, flows) | set_aside
        remaining = {name: columns[name] for name in kept if name not in set_aside}
        set_aside |= _clipped(remaining, forms, flows)
    tries = {name: forms[name] for name in columns if name not in set_aside}
    if not tries:
        reasons_given = "; ".join(f"{name!r} is {why}" for name, why in set_aside.items())
        raise InputError(
            f"{label} has no column that looks like returns or equity: {reasons_given}. If one is, "
            "name it with `column=try=NAME`."
        )
    doubt = _doubt({name: filled[name] for name in tries}, tries)
    if doubt := doubt or _doubt_of_lags({name: columns[name] for name in tries}, tries, flows):
        raise InputError(
            f"{label}: it is unclear which of its columns are tries, as {doubt}. They are "
            f"{listed(list(tries))}. Name each try with `column=try=NAME`, or each other column "
            "with `column=ignore=NAME`."
        )
    return Tries(tries, set_aside)


def listed(names: Sequence[str]) -> str:
    return ", ".join(names[:12]) + f" and {len(names) - 12:,} more" * (len(names) > 12)


def _unlike_a_result(name: str, values: Floats, form: Form) -> str | None:
    words = words_in(name)
    is_long = len(values) >= _FEWEST_TO_TELL
    steps = np.diff(values)
    is_whole = not (values % 1).any()
    has_both_signs = values.min() < 0 < values.max()
    if words and re.fullmatch(_NO_RESULT, words[-1]) and (len(words) == 1 or form == "level"):
        return "a price" if words[-1] == "price" else "named as something else"
    if not values.any():
        return None  # a try that never traded
    if is_whole and steps.any() and (np.ptp(steps) == 0 or (is_long and steps.min() >= 0)):
        return "a count"
    if is_whole and is_long and np.abs(values).max() <= _LARGEST_POSITION:
        return "a position or a count"
    if form == "level" and role_of(name) in _PRICES and len(name) > 1:
        return "a price"
    lived = np.trim_zeros(values, "b" if values[0] > 0 else "f")  # equity may end in ruin
    if form == "level" and not has_both_signs and (lived == 0).any():
        return "a size or a drawdown"
    if form == "returns" and is_long and not has_both_signs:
        return "always of one sign"
    return None


class _Stack(NamedTuple):
    """The columns in the shape (columns, rows), and flags in the shape (columns, 1)."""

    values: Floats
    is_level: Flags
    is_equity: Flags
    gains: Floats
    """Each row's result in the column's own unit, and 0 for a blank."""
    returns: Floats
    """The gains, but for equity as shares of the row before."""


def _stacked(columns: dict[str, Floats], forms: dict[str, Form], flows: Floats) -> _Stack:
    kinds = np.array([forms[name] for name in columns])
    values = np.array(list(columns.values())) - (kinds == "factors")[:, None]
    is_level = (kinds == "level")[:, None]
    gains = np.nan_to_num(np.where(is_level, np.diff(values, prepend=np.nan) - flows, values))
    is_equity = is_level & (np.nanmin(values, axis=1, keepdims=True) > 0)
    with np.errstate(all="ignore"):
        returns = np.where(is_equity, np.nan_to_num(gains / np.roll(values, 1, axis=1)), gains)
    return _Stack(values, is_level, is_equity, gains, returns)


def _derived(columns: dict[str, Floats], forms: dict[str, Form], flows: Floats) -> dict[str, str]:
    """The columns that follow from an earlier one, or are the drawdown or the peak of any."""
    names = list(columns)
    if len(names) < 2 or len(flows) < _FEWEST_TO_TELL:
        return {}
    kinds = np.array([forms[name] for name in names])
    values, is_level, is_equity, gains, returns = _stacked(columns, forms, flows)
    with np.errstate(all="ignore"):
        paths = np.where(is_level, values, np.cumsum(gains, axis=1))
        derived = _drawdowns_and_peaks(names, values, paths, is_equity)
        # Tries of a sweep may be much alike, so two columns in one form and unit are both tries.
        sizes = np.log(gains.std(axis=1)).astype(np.float32)
        is_log = np.array([bool(re.search(r"log|^ln", name.lower())) for name in names])
        differ = (kinds != kinds[:, None]) | (is_log != is_log[:, None])
        differ |= np.abs(sizes - sizes[:, None]) > np.log(_OTHER_UNIT)
        rows = np.flatnonzero(np.tril(differ).any(axis=1))
        for moves in (gains[:, 1:], returns[:, 1:]) if len(rows) else ():
            in_step = (correlations(moves[rows], moves) > IN_STEP) & differ[rows]
            for later, fits in zip(rows, in_step, strict=True):
                sources = (names[first] for first in np.flatnonzero(fits[:later]))
                if source := next((name for name in sources if name not in derived), None):
                    derived.setdefault(names[later], f"{source} in another form")
    return derived


def _clipped(columns: dict[str, Floats], forms: dict[str, Form], flows: Floats) -> dict[str, str]:
    """The columns that are another without its extremes. A loser's may look like an edge."""
    names = list(columns)
    if len(names) < 2 or len(flows) < _FEWEST_TO_TELL:
        return {}
    stack = _stacked(columns, forms, flows)
    roundings = np.array([rounding_of(values) for values in stack.values])
    sources = clipped_copies(stack.gains, roundings)
    if stack.is_equity.any():
        least_equity = np.where(stack.is_equity[:, 0], np.nanmin(stack.values, axis=1), 1)
        sources |= clipped_copies(stack.returns, roundings / least_equity)
    if stack.is_level.all():
        sources |= bounded_copies(stack.values)
    return {
        names[copy]: f"{names[source]} with its extremes cut" for copy, source in sources.items()
    }


def _doubt_of_lags(columns: dict[str, Floats], forms: dict[str, Form], flows: Floats) -> str | None:
    """Nothing shows which of the two has the true dates, so neither can be set aside."""
    names = list(columns)
    if len(names) < 2 or len(flows) < _FEWEST_TO_TELL:
        return None
    if (lagged := lagged_copy(_stacked(columns, forms, flows).returns)) is None:
        return None
    source, copy, lag = lagged
    return f"{names[copy]!r} repeats {names[source]!r} {counted(lag, 'row')} later"


def _drawdowns_and_peaks(
    names: list[str], values: Floats, paths: Floats, is_equity: Flags
) -> dict[str, str]:
    """`paths` has each column as a level. A drawdown keeps to one side of zero and touches it."""
    lowest = np.nanmin(values, axis=1)
    highest = np.nanmax(values, axis=1)
    never_falls = ~(np.diff(values) < 0).any(axis=1)
    rows = np.flatnonzero((lowest < highest) & ((lowest == 0) | (highest == 0) | never_falls))
    if not len(rows):
        return {}
    peaks = np.fmax.accumulate(paths, axis=1)
    shares = np.where(is_equity, paths / peaks, np.exp(paths - peaks))
    derived = {}
    for what, shapes in (("drawdown", paths - peaks), ("drawdown", shares), ("peak", peaks)):
        fits = np.abs(correlations(np.diff(values[rows]), np.diff(shapes)))
        # A try that never gains is its own drawdown, and so would be that of any twin.
        is_its_own = fits[np.arange(len(rows)), rows] > IN_STEP
        fits[np.arange(len(rows)), rows] = 0
        fits[:, rows[is_its_own]] = 0
        for row, fit in zip(rows, fits, strict=True):
            if fit.max() > IN_STEP:
                derived[names[row]] = f"the {what} of {names[int(fit.argmax())]}"
    return derived


def _doubt(columns: dict[str, Floats], forms: dict[str, Form]) -> str | None:
    """Why these columns may not all be tries. Those of one sweep have one form and one unit."""
    moving = {name: values for name, values in columns.items() if np.ptp(values)}
    kinds = {forms[name] for name in moving}
    if len(kinds) > 1:
        return "some look like returns and others like equity or prices"
    if kinds == {"level"} and len(moving) > 1:
        return _doubt_of_levels(moving)
    if kinds == {"returns"} and _only_some_are_smooth(moving.values()):
        return "some move as smoothly as a rolling average"
    sizes = [np.abs(values[values != 0]).mean() for values in moving.values()]
    return "they are not in one unit" if kinds == {"returns"} and _has_outlier(sizes) else None


def _doubt_of_levels(columns: dict[str, Floats]) -> str | None:
    steps = [np.diff(values) for values in columns.values()]
    if _only_some_are_smooth(steps):
        return "some move as smoothly as a rolling average"
    names = [name.lower() for name in columns if not is_benchmark(name)]
    are_results = [bool(re.search(_RESULT, name)) for name in names]
    if all(are_results) or len({re.sub(r"[\W\d_]", "", name) for name in names}) == 1:
        return None
    if any(re.fullmatch(_RESULT, name) for name in names):
        return "one is named as the result, so the others may be prices"
    starts = np.array([values[0] for values in columns.values()])
    largest = [np.abs(step).max() for step in steps]
    is_near = (
        np.ptp(starts) <= 2 * np.median(largest) or 0 < starts.max() <= _SAME_CAPITAL * starts.min()
    )
    if is_near and not _has_outlier(largest):
        return None
    return "they start from different levels, so some may be prices"


def _only_some_are_smooth(columns: Iterable[Floats]) -> bool:
    is_smooth = [len(gains) >= _FEWEST_TO_TELL and _roughness(gains) < _SMOOTH for gains in columns]
    return any(is_smooth) and not all(is_smooth)


def _has_outlier(sizes: Sequence[float]) -> bool:
    return bool(max(sizes) > _OTHER_UNIT * np.quantile(sizes, 0.5, method="lower"))


def is_benchmark(name: str) -> bool:
    return bool(re.search(r"benchmark|buy (and )?hold", " ".join(words_in(name))))
