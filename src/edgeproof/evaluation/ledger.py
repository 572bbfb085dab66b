"""Fills and equity: positions held along a run of quotes, on a constant notional."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from edgeproof.arrays import Floats, Ints, Records, compiled, run_starts
from edgeproof.market.units import PriceGap

DEAL = np.dtype([("order", "i4"), ("row", "i4"), ("position", "f8"), ("units", "f8")])
"""A change of position, at the fill `order`; or, where that is -1, a roll at the mark `row`.
`position` and `units` are held afterwards."""

_BOOK = np.dtype([(name, "f8") for name in ("position", "units", "cash", "rolls")])
_STRETCH = 4096


@dataclass(frozen=True)
class Marks:
    """The quotes at which positions are valued, laid out once for any number of ledgers."""

    quotes: Records
    carried: Floats
    """The interest that one unit has earned so far, in price."""
    level: Floats
    """What one unit is worth with all its rolls, dividends and interest."""
    ends: Ints
    """Cuts the marks into stretches with no interest paid inside, and each roll on its own."""

    @classmethod
    def of(cls, quotes: Records, carried: Floats) -> Self:
        level = (quotes["bid"] + quotes["ask"]) / 2 + quotes["adjustment"] + carried
        rolls, rows = run_starts(quotes["rolls"]), len(quotes)
        cuts = [rolls, rolls + 1, run_starts(carried), np.arange(0, rows, _STRETCH), [rows]]
        return cls(quotes, carried, level, np.unique(np.r_[*cuts])[1:])

    def rows_of(self, fills: Records) -> Ints:
        """The first mark at or after each fill."""
        return np.searchsorted(self.quotes["sequence"], fills["sequence"])


class Ledger:
    """Keeps its book between pieces.

    A position of 1 buys one notional's worth at the mid of its fill, and holds those units until
    the position changes. For yields it holds a duration of one year.
    """

    def __init__(self, commission: PriceGap, *, is_yield: bool = False) -> None:
        self._terms = float(commission.fixed), float(commission.share), is_yield
        self._book = np.zeros(1, _BOOK)

    @property
    def position(self) -> float:
        return float(self._book["position"][0])

    def feed(
        self, marks: Marks, fills: Records, rows: Ints, positions: Floats
    ) -> tuple[Floats, Records]:
        """Deal each position at its fill. Gives the net return at each mark, and the `DEAL`s.

        `rows` is `marks.rows_of(fills)`. Orders that wait for the same quote are netted: only the
        last one is dealt.
        """
        equity = np.empty(len(marks.level))
        deals = np.empty(len(fills) + len(marks.ends), DEAL)
        count = _post(
            (marks.quotes, marks.carried, marks.level, marks.ends),
            fills, rows, positions, self._terms, self._book, deals, equity,
        )  # fmt: skip
        return equity, deals[:count]


@compiled
def _post(
    marks: tuple[Records, Floats, Floats, Ints],
    fills: Records,
    rows: Ints,
    positions: Floats,
    terms: tuple[float, float, bool],
    books: Records,
    deals: Records,
    equity: Floats,
) -> int:
    """For each stretch of marks: find its orders, deal them, then value the marks.

    These loops avoid branching on whether there is an order. In one loop, each order would be a
    mispredicted branch and then a wait for its quote.
    """
    quotes, carried, levels, ends = marks
    fixed, share, is_yield = terms
    book = books[0]
    position, units, cash, rolls = book["position"], book["units"], book["cash"], book["rolls"]
    lasts = np.searchsorted(rows, ends)
    room = np.diff(np.append(0, lasts)).max() + 1 if len(ends) else 0
    orders, held = np.empty(room, np.int64), np.empty((room, 2))
    latest = np.empty(_STRETCH, np.uint64)
    row = order = made = 0
    for end, last in zip(ends, lasts):  # noqa: B905 - Numba has no strict zip
        count, before, latest[: end - row] = 0, position, 0
        wishes, places, sequence = (
            positions[order:last],
            rows[order:last],
            fills["sequence"][order:last],
        )
        for index in range(len(wishes)):
            netted = index + 1 < len(wishes) and sequence[index] == sequence[index + 1]
            wish = before if netted else wishes[index]
            orders[np.uint64(count)] = order + index
            count, before = count + (wish != before), wish
            latest[np.uint64(places[index] - row)] = count

        for index in range(count + 1):
            held[index, 0], held[index, 1] = cash, units
            # The last turn only looks for a roll at the marks.
            quote, source, at, target = quotes[end - 1], -1, end - 1, position
            if index < count:
                source = orders[index]
                quote, at, target = fills[source], rows[source], positions[source]
            if target == position and quote["rolls"] == rolls:
                continue
            mid = (quote["bid"] + quote["ask"]) / 2
            each = (quote["ask"] - quote["bid"]) / 2 + fixed + share * abs(mid)
            wanted = units if target == position else target / (100.0 if is_yield else mid)
            cash -= (wanted - units) * (mid + quote["adjustment"] + carried[row])
            cash -= (abs(wanted - units) + 2 * (quote["rolls"] - rolls) * abs(units)) * each
            deal = deals[made]
            deal["order"], deal["row"], deal["position"], deal["units"] = source, at, target, wanted
            position, units, rolls, made = target, wanted, quote["rolls"], made + 1
        held[count, 0] = cash

        since, worth, values = np.uint64(0), levels[row:end], equity[row:end]
        for mark in range(len(worth)):
            since = max(since, latest[mark])
            values[mark] = held[since, 0] + held[since, 1] * worth[mark]
        row, order = end, last
    book["position"], book["units"], book["cash"], book["rolls"] = position, units, cash, rolls
    return made
