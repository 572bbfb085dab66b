"""From the holdings of a portfolio to its returns."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import reduce

import numpy as np

from edgeproof.arrays import Floats, Ints, dot, run_starts
from edgeproof.evaluation.doubts import DOUBTS
from edgeproof.evaluation.execution import Holding
from edgeproof.evaluation.intraday import intraday_variance, lasting_share, timing_returns
from edgeproof.evaluation.recording import MARK_EVERY
from edgeproof.evaluation.returns import Doubt, Returns

_ALWAYS_TESTED = ("rollover",)


class _Days:
    """The days of all holdings. On one that a holding lacks, it keeps its mark."""

    def __init__(self, holdings: Sequence[Holding]) -> None:
        own = [holding.valuation.days for holding in holdings]
        self.days: Ints = (
            reduce(np.union1d, own, np.empty(0, np.int64)) if len(own) != 1 else own[0]
        )
        self._holdings = holdings
        self._places: list[Ints | slice] = [
            slice(None) if len(one) == len(self.days) else np.searchsorted(self.days, one)
            for one in own
        ]
        self.listed = np.zeros(len(self.days))
        for one in own:
            self.listed[slice(*np.searchsorted(self.days, (one[0], one[-1] + 1)))] += 1

    def total(self, daily: Sequence[Floats | None]) -> Floats:
        total = np.zeros(len(self.days))
        for places, values in zip(self._places, daily, strict=True):
            total[places] += 0.0 if values is None else values
        return total

    def of_marks(self, values: Callable[[Holding], Floats]) -> Floats:
        return self.total([one.valuation.by_day(values(one)) for one in self._holdings])

    def held(self, daily: Sequence[Floats]) -> Floats:
        if len(daily) == 1:
            return daily[0]
        return np.cumsum(self.total([np.diff(values, prepend=0.0) for values in daily]))


def plain_returns(holdings: Mapping[str, Holding]) -> Returns:
    days = _Days([one for one in holdings.values() if len(one.net)])
    return Returns(
        days.days, days.of_marks(lambda one: one.gross), days.of_marks(lambda one: one.net)
    )


def return_after(holdings: Mapping[str, Holding], time: int) -> tuple[int, float]:
    """The days begun since the row of that time, and the net return of all the later marks.

    The rest of that row's own day counts as a day only if there is no other.
    """
    old, new, made = set[int](), set[int](), 0.0
    for holding in (one for one in holdings.values() if len(one.net)):
        valuation = holding.valuation
        # A bar's time is its open, and its stamp is its middle.
        end = time + (valuation.calendar.instrument.bar_length or 0) * 3 // 4
        first = int(np.searchsorted(valuation.stamps, end, side="right"))
        old.update(valuation.mark_days[:first][-1:].tolist())
        new.update(np.unique(valuation.mark_days[first:]).tolist())
        made += float(holding.net[first:].sum())
    return len(new - old) or min(len(new), 1), made


def returns_of(holdings: Mapping[str, Holding]) -> Returns:
    """With all that the verdict can use. The market is an equal holding of the instruments."""
    held = [holding for holding in holdings.values() if len(holding.net)]
    if not held:
        return plain_returns(holdings)
    days, usual = _Days(held), float(np.mean([one.exposure.mean() for one in held]))
    own = [one.valuation.daily_returns for one in held]
    return Returns(
        days.days,
        days.of_marks(lambda one: one.gross),
        days.of_marks(lambda one: one.net),
        market=days.total([market for market, _ in own]) / np.maximum(days.listed, 1),
        hold=days.total([hold for _, hold in own]) / len(held),
        timing=days.of_marks(
            lambda one: timing_returns(one.gross, one.valuation.moves, one.exposure, usual)
        ),
        variance=_variance(held, days),
        exposure=days.held([np.abs(one.exposure[one.valuation.day_ends]) for one in held]),
        price=held[0].valuation.day_prices if len(held) == 1 else None,
        doubts=_doubts(held, days, usual),
    )


def _variance(held: Sequence[Holding], days: _Days) -> Floats:
    """Of the whole portfolio from mark to mark, so that a hedge counts as one."""
    if len(held) == 1:
        return days.of_marks(lambda one: intraday_variance(one.gross, one.valuation.lasting))
    day = np.searchsorted(days.days, np.concatenate([one.valuation.mark_days for one in held]))
    quarter = np.concatenate([one.valuation.stamps for one in held]) // MARK_EVERY
    _, first, moment = np.unique((day << 32) + quarter, return_index=True, return_inverse=True)
    gross = np.bincount(moment, np.concatenate([one.gross for one in held])).astype(float)
    market = np.bincount(moment, np.concatenate([one.valuation.moves for one in held])).astype(
        float
    )
    return np.bincount(
        day[first], intraday_variance(gross, lasting_share(market)), len(days.days)
    ).astype(float)


def _doubts(held: Sequence[Holding], days: _Days, usual: float) -> tuple[Doubt, ...]:
    """Those that would take something from the trial."""
    found = []
    for doubt in DOUBTS:
        parts = [(one.valuation.by_day, doubt(one)) for one in held]
        if not any(part for _, part in parts):
            continue
        gain = days.total([by_day(part.gain) if part else None for by_day, part in parts])
        market = days.total(
            [by_day(p.market) if p and p.market is not None else None for by_day, p in parts]
        )
        name = doubt.__name__
        if name == "interest" and held[0].valuation.calendar.instrument.is_yield:
            name = "yield_carry"
        if gain.sum() > 0 or name in _ALWAYS_TESTED:
            found.append(
                Doubt(name, gain, market / np.maximum(days.listed, 1), gain - usual * market)
            )
    return tuple(found)


def independent_bets(positions: Floats, trades: int) -> int:
    """Its trades; or if they are more, the swings of its position from well below its mean to well
    above, and back. A rule that only resizes makes those."""
    if len(positions) < 2:
        return trades
    starts = run_starts(positions)
    shares = (np.append(starts[1:], len(positions)) - starts) / len(positions)
    above = positions[starts] - dot(positions[starts], shares)
    sides = above[np.abs(above) > math.sqrt(dot(above**2, shares)) / 4 + 1e-12] > 0
    return max(trades, (int(np.count_nonzero(sides[1:] != sides[:-1])) + 1) // 2)
