"""What a strategy has made on paper, as it was known when each period began."""

from collections.abc import Callable

import numpy as np

from edgeproof.arrays import Floats, Ints, run_lengths, run_starts, steps
from edgeproof.engine.accounting.ledger import InstrumentLedger

FEWEST_DAYS_ON_RECORD = 20


class TrackRecord:
    """One member's net returns, kept by day and by the period in which they became known."""

    def __init__(self) -> None:
        self._periods_and_days = np.empty((0, 2), np.int64)
        self._net = np.empty(0)

    def add(self, periods: Ints, days: Ints, net: Floats) -> None:
        rows = np.concatenate([self._periods_and_days, np.column_stack([periods, days])])
        keys = (rows[:, 0] << 24) + rows[:, 1]
        _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
        self._periods_and_days = rows[firsts]
        self._net = np.bincount(places, np.append(self._net, net)).astype(float)

    def add_ledger(self, ledger: InstrumentLedger, period_of: Callable[[Ints], Ints]) -> None:
        if not len(ledger.equity):
            return
        valuation = ledger.valuation

        def stretches() -> tuple[Ints, Ints, Ints]:
            """Give the last mark of each stretch that is in one day and one period, with those."""
            marks = valuation.quotes
            periods = period_of(np.maximum(marks["stamp"], marks["time"] - 1))
            starts = np.union1d(run_starts(periods), valuation.day_starts)
            ends = np.append(starts[1:], len(marks)) - 1
            return ends, periods[ends], valuation.mark_days[ends]

        ends, periods, days = valuation.cache.latest(TrackRecord, period_of, stretches)
        self.add(periods, days, steps(ledger.equity[ends], ledger.opening.equity))

    def sharpes_before(self, periods: Ints) -> Floats:
        """Give the Sharpe ratio of the days so far as each period begins, or minus infinity."""
        _, mean, deviation = self.moments_before(periods)
        return np.nan_to_num(mean / deviation, nan=-np.inf)

    def moments_before(self, periods: Ints) -> tuple[Floats, Floats, Floats]:
        """Give the count, the mean and the deviation of the days so far, as each period begins.

        The deviation is NaN if those days are too few, or flat.
        """
        known_in, days = self._periods_and_days.T
        by_day = np.argsort(days, kind="stable")
        net = self._net[by_day]
        firsts = run_starts(days[by_day])
        # A day may span periods. Each of its rows adds to the square of the day's return so far.
        earlier = np.cumsum(net) - net
        earlier -= earlier[firsts].repeat(run_lengths(firsts, len(net)))
        increments = np.zeros((3, len(net) + 1))
        increments[0, by_day[firsts] + 1] = 1
        increments[1, 1:] = self._net
        increments[2, by_day + 1] = net * (net + 2 * earlier)
        count, total, squares = increments.cumsum(axis=1)[:, np.searchsorted(known_in, periods)]
        mean = total / np.maximum(count, 1)
        variance = squares / np.maximum(count, 1) - mean**2
        rated = (count >= FEWEST_DAYS_ON_RECORD) & (variance > 1e-30 + 1e-12 * mean**2)
        return count, mean, np.sqrt(np.where(rated, variance, np.nan))

    def by_day(self) -> dict[int, float]:
        days, places = np.unique(self._periods_and_days[:, 1], return_inverse=True)
        return dict(zip(days.tolist(), np.bincount(places, self._net).tolist(), strict=True))
