"""One instrument's marks, with its interest added and in the account's currency."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from edgeproof.arrays import (
    Flags,
    Floats,
    Ints,
    Records,
    first_after,
    joined,
    run_lengths,
    run_starts,
)
from edgeproof.data.carry import Carry
from edgeproof.engine.decisions import constant
from edgeproof.engine.replay.accrual import DAYS_IN_CARRY_YEAR, Accrual, interest_days, notionals
from edgeproof.engine.replay.cache import Cache
from edgeproof.engine.replay.kept_quotes import levels, mids
from edgeproof.engine.replay.recording import Recording
from edgeproof.market.calendar import Calendar
from edgeproof.market.currencies import Conversion
from edgeproof.stats.intraday_variance import lasting_share


@dataclass(frozen=True, eq=False)
class Marks:
    """The quotes at which positions are valued, laid out once for any number of ledgers."""

    quotes: Records
    rates: Floats
    """What the instrument's currency is worth in the account's, at each mark."""

    @cached_property
    def level(self) -> Floats:
        """What one unit is worth at each mark, with all its rolls, dividends and interest."""
        return levels(self.quotes)

    @cached_property
    def _sequences(self) -> Ints:
        return self.quotes["sequence"].copy()

    def rows_of(self, quotes: Records) -> Ints:
        """Give the place of the first mark at or after each of some sorted `QUOTE`s."""
        return first_after(self._sequences, quotes["sequence"] - 1)


@dataclass(frozen=True, eq=False)
class Valuation:
    """The marks of one piece of the data from the start on. Trials that deal alike share one."""

    recording: Recording
    currency: str | None
    before: Records
    """The mark before the first."""
    quotes: Records
    """The marks, without interest."""
    earlier: tuple[Accrual | None, Accrual | None] = None, None
    """The interest and the mark-up of the piece before."""
    cache: Cache = field(default_factory=Cache, init=False)

    @classmethod
    def of(
        cls, recording: Recording, start: int, currency: str | None, last: Self | None
    ) -> "Valuation":
        """Value a piece. `last` is the valuation of the latest piece that had any marks."""
        marks = recording.marks
        if last is not None:
            new = marks[marks["sequence"] > last.quotes["sequence"][-1]]
            return cls(recording, currency, last.quotes[-1:], new, (last._interest, last._markup))

        def from_the_start() -> "Valuation":
            first = int(np.searchsorted(marks["stamp"], start))
            before = marks[max(first - 1, 0) :][:1]
            # It holds a twin of the recording, so that no cycle keeps large arrays alive.
            return cls(replace(recording), currency, before, marks[first:])

        return recording.cache.get((cls, start, currency), from_the_start)

    @property
    def calendar(self) -> Calendar:
        return self.recording.calendar

    @cached_property
    def _interest(self) -> Accrual | None:
        return self._accrued(self.recording.data.carry, self.earlier[0])

    @cached_property
    def _markup(self) -> Accrual | None:
        return self._accrued(self.recording.data.markup, self.earlier[1])

    def _accrued(self, carry: Carry | None, earlier: Accrual | None) -> Accrual | None:
        if carry is None or not len(self.quotes):
            return earlier
        return Accrual.of(carry, self.calendar, joined(self.before, self.quotes), earlier)

    def markup_by(self, quotes: Records) -> Floats | None:
        """Give the mark-up that one unit has paid by each quote, or None if there is none."""
        return self._markup.by(interest_days(self.calendar, quotes)) if self._markup else None

    @cached_property
    def mark_markups(self) -> Floats | None:
        return self.markup_by(self.quotes)

    def accruals(self, carry: Carry) -> Floats:
        """Give what some rates pay on a notional of 1 up to each mark, from the one before."""
        days = interest_days(self.calendar, self.quotes)
        every_day = np.arange(days[0], days[-1] + 1)
        nights = np.diff(self.calendar.value_days(every_day))
        accrued = np.append(0.0, np.cumsum(np.nan_to_num(carry.on(every_day[:-1])) * nights))
        return np.asarray(np.diff(accrued[days - days[0]], prepend=0) / DAYS_IN_CARRY_YEAR)

    def with_interest(self, quotes: Records) -> Records:
        """Give `QUOTE`s of this piece with the interest so far added to their `adjustment`."""
        return self._adding_interest(quotes, 1)

    def without_interest(self, quotes: Records) -> Records:
        return self._adding_interest(quotes, -1)

    def _adding_interest(self, quotes: Records, sign: int) -> Records:
        if self._interest is None:
            return quotes
        earning = joined(quotes)
        earning["adjustment"] += sign * self._interest.by(interest_days(self.calendar, quotes))
        return earning

    @property
    def conversion(self) -> Conversion | None:
        return self.recording.data.conversions.get(self.currency or "")

    def rates(self, quotes: Records) -> Floats:
        """Give what the instrument's currency is worth in the account's, at each quote."""
        conversion = self.conversion
        return (
            conversion.at(quotes["time"], mids(quotes))
            if conversion
            else constant(1.0, len(quotes))
        )

    def worth(self, quotes: Records) -> Floats:
        """Give what one unit is worth in the account's currency, at each quote."""
        return notionals(self.calendar, quotes) * self.rates(quotes)

    @cached_property
    def marks(self) -> Marks:
        return Marks(self.with_interest(self.quotes), self.rates(self.quotes))

    @cached_property
    def mark_worth(self) -> Floats:
        return self.worth(self.quotes)

    @cached_property
    def dealable(self) -> Records:
        """The quotes that a market order could meet."""
        return self.with_interest(self.recording.dealable)

    @cached_property
    def dealable_stamps(self) -> Ints:
        return self.dealable["stamp"].copy()

    @cached_property
    def dealable_marks(self) -> Ints:
        return self.marks.rows_of(self.dealable)

    @cached_property
    def stamps(self) -> Ints:
        return self.quotes["stamp"].copy()

    @cached_property
    def mark_days(self) -> Ints:
        """The trading day of each mark."""
        return self.calendar.days(self.stamps)

    @cached_property
    def day_starts(self) -> Ints:
        """The place of each day's first mark."""
        return run_starts(self.mark_days)

    @cached_property
    def day_ends(self) -> Ints:
        """The place of each day's last mark."""
        return np.asarray(np.append(self.day_starts, len(self.quotes))[1:] - 1)

    @cached_property
    def marks_a_day(self) -> Ints:
        return run_lengths(self.day_starts, len(self.quotes))

    @cached_property
    def day_of_mark(self) -> Ints:
        """The place of each mark's day in `days`."""
        return np.arange(len(self.days)).repeat(self.marks_a_day)

    @cached_property
    def day_prices(self) -> Floats:
        return mids(self.quotes[self.day_ends])

    @cached_property
    def days(self) -> Ints:
        return self.mark_days[self.day_starts]

    @cached_property
    def hours(self) -> Ints:
        return self.calendar.hours(self.stamps)

    def by_day(self, values: Floats) -> Floats:
        """Give the sum over each day of a value for each mark."""
        starts = self.day_starts
        return np.add.reduceat(values, starts) if len(values) > len(starts) else values

    @cached_property
    def moves(self) -> Floats:
        """The return of a long position up to each mark, on what it was worth at the one before."""
        return self._market_returns(np.arange(len(self.quotes)))[0]

    @cached_property
    def daily_moves(self) -> Floats:
        return self.by_day(self.moves)

    @cached_property
    def lasting(self) -> float:
        """The share of the variance of `moves` that is not bounce."""
        return lasting_share(self.moves)

    @cached_property
    def daily_returns(self) -> tuple[Floats, Floats]:
        """A long position's daily returns: on its worth the day before, and on fixed units."""
        return self._market_returns(self.day_ends)

    def _market_returns(self, rows: Ints) -> tuple[Floats, Floats]:
        quotes = joined(self.with_interest(self.before), self.marks.quotes.take(rows))
        level = levels(quotes)
        worth = self.worth(quotes)
        rates = self.rates(quotes)
        rebalanced = np.diff(level) * rates[1:] / worth[:-1]
        on_fixed_units = np.diff((level - level[0]) * rates) / worth[0]
        return rebalanced, on_fixed_units

    @cached_property
    def unpaid_nights(self) -> Floats:
        """For each mark, the nights since the one before whose interest was not given."""
        if (interest := self._interest) is not None:
            return np.asarray(np.diff(interest.not_given[interest.days - interest.days[0]]))
        days = interest_days(self.calendar, self.quotes)
        return np.diff(days, prepend=days[:1]).astype(float)

    @cached_property
    def at_rollover(self) -> Flags | None:
        """The marks in the rollover window or first after 17:00; None if its hour is unknown."""
        if not self.calendar.knows_rollover:
            return None
        days = self.calendar.rollover_days(self.stamps)
        crossed: Flags = np.diff(days, prepend=days[:1]) != 0
        return self.calendar.in_rollover_window(self.stamps) | crossed
