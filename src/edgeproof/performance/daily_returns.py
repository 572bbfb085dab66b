"""From the ledgers of a portfolio's instruments to its daily returns."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Literal, TypeAlias
from weakref import proxy

import numpy as np

from edgeproof.arrays import Floats, Ints, dot, run_lengths, run_starts, steps
from edgeproof.engine.accounting.account import Ledgers
from edgeproof.engine.accounting.ledger import InstrumentLedger
from edgeproof.engine.replay.kept_quotes import MARK_EVERY
from edgeproof.engine.replay.valuation import Valuation
from edgeproof.performance.doubts import DOUBTS, doubted_gains
from edgeproof.performance.subjects import Followed
from edgeproof.stats.intraday_variance import intraday_variance, lasting_share, timing_returns
from edgeproof.stats.returns import Doubt, Returns

Doubted: TypeAlias = Literal["none", "reported", "gains", "all"]
"""Which doubts to work out: only those that a figure reports, for a trial that can't pass; those
that would take some of its gain; or all, if only a stretch of it is to be judged."""


class _Days:
    """The days of all a portfolio's instruments. On a day that one lacks, it keeps its mark."""

    def __init__(self, valuations: Sequence[Valuation]) -> None:
        calendars = [valuation.days for valuation in valuations]
        self.days: Ints = np.unique(np.concatenate([np.empty(0, np.int64), *calendars]))
        self._valuations = [proxy(valuation) for valuation in valuations]
        self._places: list[Ints | slice] = [
            slice(None) if len(days) == len(self.days) else np.searchsorted(self.days, days)
            for days in calendars
        ]
        listed = np.zeros(len(self.days))
        for days in calendars:
            listed[slice(*self.days.searchsorted((days[0], days[-1] + 1)))] += 1
        self.listed = np.maximum(listed, 1)
        """How many instruments had begun and not ended on each day, or 1 if none."""

    @classmethod
    def of(cls, ledgers: Sequence[InstrumentLedger]) -> "_Days":
        valuations = [ledger.valuation for ledger in ledgers]
        if not valuations:
            return cls([])
        return valuations[0].cache.get(cls, lambda: cls(valuations), valuations[1:])

    @cached_property
    def market(self) -> tuple[Floats, Floats]:
        """The returns of an equal holding: set equal each day, and with its units fixed."""
        rebalanced, on_fixed_units = zip(
            *(valuation.daily_returns for valuation in self._valuations), strict=True
        )
        return (
            self.total(rebalanced) / self.listed,
            self.total(on_fixed_units) / len(on_fixed_units),
        )

    @cached_property
    def moments(self) -> tuple[Ints, Ints, float]:
        """Each mark's place among the times of all marks, and the day of each such time.

        With them comes the `lasting_share` of an equal holding of the instruments.
        """
        valuations = self._valuations
        mark_days = np.concatenate([valuation.mark_days for valuation in valuations])
        day = np.searchsorted(self.days, mark_days)
        quarter = np.concatenate([valuation.stamps for valuation in valuations]) // MARK_EVERY
        _, first, moment = np.unique((day << 32) + quarter, return_index=True, return_inverse=True)
        moves = np.concatenate([valuation.moves for valuation in valuations])
        return moment, day[first], lasting_share(np.bincount(moment, moves).astype(float))

    def total(self, daily: Sequence[Floats | None]) -> Floats:
        """Add up a daily amount of each instrument."""
        if len(daily) == 1 and daily[0] is not None:
            return daily[0]
        total = np.zeros(len(self.days))
        for places, values in zip(self._places, daily, strict=True):
            total[places] += 0.0 if values is None else values
        return total

    def standing_total(self, daily: Sequence[Floats]) -> Floats:
        """Add up a daily level of each instrument, which stands on the days that it lacks."""
        if len(daily) == 1:
            return daily[0]
        return np.cumsum(self.total([steps(values) for values in daily]))


def _with_marks(ledgers: Ledgers) -> list[InstrumentLedger]:
    return [ledger for ledger in ledgers.values() if len(ledger.equity)]


def plain_returns(ledgers: Ledgers) -> Returns:
    """Give the gross and the net returns alone."""
    marked = _with_marks(ledgers)
    days = _Days.of(marked)
    net = days.total([ledger.daily_net for ledger in marked])
    costs = days.total([ledger.daily_costs for ledger in marked])
    return Returns(days.days, net + costs, net)


def return_after(ledgers: Ledgers, last_marks: Mapping[str, int]) -> tuple[int, float]:
    """Give the count of days begun, and the net return, after each instrument's mark at a time.

    The rest of such a mark's own day counts as a day only if there is no other.
    """
    old_days = set[int]()
    new_days = set[int]()
    made = 0.0
    for name, ledger in ledgers.items():
        valuation = ledger.valuation
        first = int(np.searchsorted(valuation.quotes["time"], last_marks[name], side="right"))
        old_days.update(valuation.mark_days[:first][-1:].tolist())
        new_days.update(np.unique(valuation.mark_days[first:]).tolist())
        made += float(ledger.net[first:].sum())
    return len(new_days - old_days) or min(len(new_days), 1), made


def returns_of(
    ledgers: Ledgers, followed: Mapping[str, Followed] | None = None, *, doubted: Doubted = "gains"
) -> Returns:
    """Give the returns with all that the verdict can use.

    The market is an equal holding of the instruments.
    """
    marked = _with_marks(ledgers)
    if not marked:
        return plain_returns(ledgers)
    days = _Days.of(marked)
    usuals = _usual_exposures(marked)
    market, hold = days.market
    gross = [ledger.valuation.by_day(ledger.gross) for ledger in marked]
    timing = [
        timing_returns(
            daily,
            ledger.valuation.daily_moves,
            ledger.daily_exposure,
            usual,
            ledger.valuation.marks_a_day,
        )
        for ledger, daily, usual in zip(marked, gross, usuals, strict=True)
    ]
    exposures = [np.abs(ledger.exposure[ledger.valuation.day_ends]) for ledger in marked]
    net = [ledger.valuation.by_day(ledger.net) for ledger in marked]
    best = max(net, key=np.sum)
    but_the_best = [None if daily is best else daily for daily in net]
    return Returns(
        days.days,
        days.total(gross),
        days.total(net),
        without_best=days.total(but_the_best) if len(marked) > 1 else None,
        market=market,
        hold=hold,
        timing=days.total(timing),
        variance=_variance(marked, days),
        exposure=days.standing_total(exposures),
        price=marked[0].valuation.day_prices if len(marked) == 1 else None,
        doubts=() if doubted == "none" else _doubts(marked, followed or {}, days, usuals, doubted),
    )


def _usual_exposures(ledgers: Sequence[InstrumentLedger]) -> list[float]:
    """Give the steady holding that has the trial's mean risk, and the same risk in each part."""
    exposures = np.array([ledger.mean_exposure for ledger in ledgers])
    risks = np.array([ledger.valuation.daily_moves.std() for ledger in ledgers])
    moving = risks > 0
    if len(ledgers) > 1 and moving.any():
        exposures[moving] = (exposures * risks)[moving].mean() / risks[moving]
    return list(exposures.tolist())


def _variance(ledgers: Sequence[InstrumentLedger], days: _Days) -> Floats:
    """Give the variance of the whole portfolio from mark to mark, so that a hedge counts as one."""
    if len(ledgers) == 1:
        valuation = ledgers[0].valuation
        return valuation.by_day(intraday_variance(ledgers[0].gross, valuation.lasting))
    moment, day, lasting = days.moments
    gross = np.bincount(moment, np.concatenate([ledger.gross for ledger in ledgers])).astype(float)
    return np.bincount(day, intraday_variance(gross, lasting), len(days.days)).astype(float)


def _doubts(
    ledgers: Sequence[InstrumentLedger],
    followed: Mapping[str, Followed],
    days: _Days,
    usuals: Sequence[float],
    doubted: Doubted,
) -> tuple[Doubt, ...]:
    """Give the doubts that would take something from the trial."""
    gains: dict[str, list[Floats | None]] = defaultdict(lambda: [None] * len(ledgers))
    markets: dict[str, list[Floats | None]] = defaultdict(lambda: [None] * len(ledgers))
    steady: dict[str, list[Floats | None]] = defaultdict(lambda: [None] * len(ledgers))
    for place, ledger in enumerate(ledgers):
        valuation = ledger.valuation
        leads = doubted_gains(followed.get(valuation.calendar.instrument.name))
        parts = doubted_gains(ledger, only_reported=doubted == "reported") | leads
        for name, part in parts.items():
            gains[name][place] = valuation.by_day(part.gain)
            if part.market is not None:
                markets[name][place] = market = valuation.by_day(part.market)
                steady[name][place] = usuals[place] * market
    doubts = []
    for name in (name for name in DOUBTS if name in gains):
        gain = days.total(gains[name])
        if gain.sum() > 0 or doubted == "all" or DOUBTS[name].always_tested:
            market = days.total(markets[name]) / days.listed
            doubts.append(Doubt(name, gain, market, gain - days.total(steady[name])))
    return tuple(doubts)


def independent_bets(positions: Floats, trades: int) -> int:
    """Count a trial's trades, or the swings of its position if those are more.

    A swing is from well below the mean position to well above it, and back. A rule that only
    changes its size makes those.
    """
    if len(positions) < 2:
        return trades
    starts = run_starts(positions)
    shares = run_lengths(starts, len(positions)) / len(positions)
    above = positions[starts] - dot(positions[starts], shares)
    sides = above[np.abs(above) > math.sqrt(dot(above**2, shares)) / 4 + 1e-12] > 0
    return max(trades, (int(np.count_nonzero(sides[1:] != sides[:-1])) + 1) // 2)


def portfolio_bets(positions: Mapping[str, Floats], ledgers: Ledgers) -> int:
    """Count the bets on all of a portfolio's instruments, less those that repeat each other.

    Instruments whose profits move as one count as one: n of them are worth n squared over the sum
    of their squared correlations. A correlation within three standard errors of zero is none.
    """
    bets = [independent_bets(positions[name], len(ledgers[name].trades)) for name in ledgers]
    marked = _with_marks(ledgers)
    if len(marked) < 2:
        return sum(bets)
    days = _Days.of(marked)
    profits = np.zeros((len(marked), len(days.days)))
    for row, ledger in zip(profits, marked, strict=True):
        row[np.searchsorted(days.days, ledger.valuation.days)] = ledger.valuation.by_day(
            ledger.gross
        )
    profits = profits[profits.std(axis=1) > 0]
    if len(profits) < 2:
        return sum(bets)
    squares = np.corrcoef(profits) ** 2
    counted = (squares > 9 / len(days.days)) | np.eye(len(profits), dtype=bool)
    return max(round(sum(bets) * len(profits) / float(squares[counted].sum())), *bets)
