"""From positions on a tape to trades and daily marked returns."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from edgeproof.arrays import Flags, Floats, Ints, Records, run_starts
from edgeproof.evaluation.ledger import Ledger, Marks
from edgeproof.evaluation.luck import swings, timing_returns
from edgeproof.evaluation.tape import Tape
from edgeproof.evaluation.trades import trades_of
from edgeproof.market.calendar import Calendar
from edgeproof.market.carry import Carry
from edgeproof.market.units import PriceGap

_DAYS_IN_CARRY_YEAR = 365


@dataclass(frozen=True)
class Account:
    trades: Records
    daily: pl.DataFrame
    """`date`, `gross_return` and `net_return`; the instrument's own `market_return`, and its
    `hold_return` on fixed units; `rollover_return`, the part of the gross earned around 17:00 New
    York; and `timing_return` and `swings`, summed from the marks as in `luck`."""
    net_by_hour: Floats
    spike_return: float
    """What dealing within spikes gained over dealing at the price just before each."""


def interest(calendar: Calendar, carry: Carry | None, quotes: Records) -> Floats:
    """What one unit has earned by each of `quotes` since the first, paid at each day's end."""
    earned = np.zeros(len(quotes))
    if carry is not None:
        days = calendar.rollover_days(quotes["stamp"].copy())
        nights = np.diff(calendar.value_days(days))
        paid = np.flatnonzero(nights)
        worth = _notionals(calendar, quotes[paid])
        earned[paid + 1] = worth * carry.on(days[paid]) * nights[paid] / _DAYS_IN_CARRY_YEAR
    return np.cumsum(earned)


def _notionals(calendar: Calendar, quotes: Records) -> Floats:
    mids = (quotes["bid"] + quotes["ask"]) / 2
    return np.full(len(quotes), 100.0) if calendar.instrument.is_yield else mids


class Bookkeeper:
    """Values any positions on one tape, from `start` on."""

    def __init__(self, tape: Tape, start: int, commission: PriceGap, carry: Carry | None) -> None:
        self._calendar, self._commission = tape.calendar, commission
        first = int(np.searchsorted(tape.marks["stamp"], start))
        quotes = tape.marks[first:]
        self._marks = Marks.of(quotes, interest(tape.calendar, carry, quotes))
        stamps = quotes["stamp"].copy()
        self._days, self._hours = tape.calendar.days(stamps), tape.calendar.hours(stamps)
        self._firsts = run_starts(self._days)
        self._at_rollover = self._rollover_marks(stamps)
        self._spiked = tape.spiked
        self._before = tape.marks[max(first - 1, 0) :][:1]
        day_ends = np.append(self._firsts, len(quotes))[1:] - 1
        self._market, self._hold = self._market_returns(day_ends)
        self._moves, _ = self._market_returns(np.arange(len(quotes)))

    def settle(self, fills: Records, positions: Floats) -> Account:
        """Deal each position at its fill, and close what is still open at the last quote."""
        dealt, marks = min(len(fills), len(positions)), self._marks
        changed = np.flatnonzero(np.diff(positions[:dealt], prepend=0.0))
        orders = np.concatenate([fills[changed], marks.quotes[-1:]])
        targets = np.append(positions[changed], 0.0)[: len(orders)]
        ledger = Ledger(self._commission, is_yield=self._calendar.instrument.is_yield)
        equity, deals = ledger.feed(marks, orders, marks.rows_of(orders), targets)
        quotes, is_order = marks.quotes[deals["row"]], deals["order"] >= 0
        quotes[is_order] = orders[deals["order"][is_order]]
        trades, costs = self._trades(deals, quotes)
        net = np.diff(equity, prepend=0.0)
        gross = np.round(net + np.bincount(deals["row"], costs, len(net)), 15)
        at_rollover = self._at_rollover
        if at_rollover is None:  # its hour is unknown, so assume the worst
            at_rollover = self._hours == np.bincount(self._hours, gross, 24).argmax()
        daily = {
            "date": pl.Series(self._days[self._firsts], dtype=pl.Int32).cast(pl.Date),
            "gross_return": self._by_day(gross),
            "net_return": self._by_day(net),
            "market_return": self._market,
            "hold_return": self._hold,
            "rollover_return": self._by_day(gross * at_rollover),
            "timing_return": self._by_day(
                timing_returns(gross, self._moves, self._exposure(deals))
            ),
            "swings": self._by_day(swings(gross, self._moves)),
        }
        by_hour = np.bincount(self._hours, net, 24).astype(float)
        return Account(trades, pl.DataFrame(daily), by_hour, self._spike_return(deals, quotes))

    def _exposure(self, deals: Records) -> Floats:
        """What is held at each mark, as a share of the notional."""
        quotes = self._marks.quotes
        held_for = np.diff(deals["row"], prepend=0, append=len(quotes))
        units = np.repeat(np.append(0.0, deals["units"]), held_for)
        return np.asarray(units * _notionals(self._calendar, quotes))

    def _spike_return(self, deals: Records, quotes: Records) -> float:
        """A position held right through a spike gains nothing from it, so only deals count."""
        spiked = self._spiked
        if not len(spiked):
            return 0.0
        at = np.searchsorted(spiked["sequence"], quotes["sequence"]).clip(max=len(spiked) - 1)
        within = spiked["sequence"][at] == quotes["sequence"]
        sold = -np.diff(deals["units"], prepend=0.0)
        return float(np.sum(sold[within] * spiked["excess"][at[within]]))

    def _trades(self, deals: Records, quotes: Records) -> tuple[Records, Floats]:
        each = (quotes["ask"] - quotes["bid"]) / 2 + self._commission.at(
            (quotes["ask"] + quotes["bid"]) / 2
        )
        carried, notional = self._marks.carried[deals["row"]], _notionals(self._calendar, quotes)
        return trades_of(deals, quotes, carried, each, notional)

    def _by_day(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self._firsts) if len(values) else values

    def _rollover_marks(self, stamps: Ints) -> Flags | None:
        """The marks in the rollover window, or first after 17:00."""
        calendar = self._calendar
        if not calendar.knows_rollover:
            return None if calendar.rolls_over else np.zeros(len(stamps), dtype=bool)
        days = calendar.rollover_days(stamps)
        crossed: Flags = np.diff(days, prepend=days[:1]) != 0
        return calendar.in_rollover_window(stamps) | crossed

    def _market_returns(self, lasts: Ints) -> tuple[Floats, Floats]:
        """Up to each of these marks: the return on the one before, and on the first price."""
        marks = self._marks
        opening = Marks.of(self._before, np.zeros(1))
        change = np.diff(marks.level[lasts], prepend=opening.level)
        worth = _notionals(self._calendar, np.concatenate([self._before, marks.quotes[lasts]]))
        return change / worth[:-1], change / worth[0]
