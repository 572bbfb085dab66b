"""From positions on a tape to trades and daily marked returns."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from edgeproof.arrays import Floats, Ints, Records, run_starts
from edgeproof.evaluation.ledger import Ledger
from edgeproof.evaluation.tape import Tape
from edgeproof.market.calendar import Calendar
from edgeproof.market.carry import Carry
from edgeproof.market.units import PriceGap

_DAYS_IN_CARRY_YEAR = 365


@dataclass(frozen=True)
class Account:
    trades: Records
    daily: pl.DataFrame
    """`date`, `gross_return` and `net_return`; the instrument's own `market_return`, and its
    `hold_return` on fixed units; and `rollover_return`, the part of the gross earned around 17:00
    New York."""
    net_by_hour: Floats


def walk_order(marks: Records, fills: Records, positions: Floats) -> tuple[Records, Floats]:
    """Marks and fills as one run of quotes, with the target position at each (NaN at marks).

    Orders that wait for the same quote are netted: only the last one is dealt.
    """
    last = np.diff(fills["sequence"], append=-1) != 0
    fills, positions = fills[last], positions[last]
    slots = np.searchsorted(marks["sequence"], fills["sequence"])
    return np.insert(marks, slots, fills), np.insert(np.full(len(marks), np.nan), slots, positions)


def carry_between(calendar: Calendar, carry: Carry | None, stamps: Ints) -> Floats:
    """The interest earned on reaching each stamp from the one before. It is paid at day's end."""
    earned = np.zeros(len(stamps))
    if carry is not None:
        days = calendar.rollover_days(stamps)
        nights = np.diff(calendar.value_days(days))
        paid = np.flatnonzero(nights)
        earned[paid + 1] = carry.on(days[paid]) * nights[paid] / _DAYS_IN_CARRY_YEAR
    return earned


def settle(
    tape: Tape,
    start: int,
    fills: Records,
    positions: Floats,
    commission: PriceGap,
    carry: Carry | None,
) -> Account:
    """Deal each position at its fill, and close what is still open at the last quote."""
    calendar = tape.calendar
    first = int(np.searchsorted(tape.marks["stamp"], start))
    dealt = min(len(fills), len(positions))
    changed = np.flatnonzero(np.diff(positions[:dealt], prepend=0.0))
    quotes, targets = walk_order(tape.marks[first:], fills[changed], positions[changed])
    targets[-1:] = 0.0
    stamps = np.ascontiguousarray(quotes["stamp"])
    earned = carry_between(calendar, carry, stamps)
    ledger = Ledger(commission, is_yield=calendar.instrument.is_yield)
    entries = ledger.feed(quotes, targets, earned)
    net = entries.gross - entries.cost

    days = calendar.days(stamps)
    firsts = run_starts(days)
    hours = calendar.hours(stamps)
    before = tape.marks[first - 1 : first] if first else quotes[:1]
    market, hold = _market_returns(calendar, before, quotes, earned, firsts)
    daily = pl.DataFrame(
        {
            "date": pl.Series(days[firsts], dtype=pl.Int32).cast(pl.Date),
            "gross_return": _sums(entries.gross, firsts),
            "net_return": _sums(net, firsts),
            "market_return": market,
            "hold_return": hold,
            "rollover_return": _sums(
                _around_rollover(calendar, stamps, hours, entries.gross), firsts
            ),
        }
    )
    return Account(entries.trades, daily, np.bincount(hours, net, 24).astype(float))


def _sums(values: Floats, firsts: Ints) -> Floats:
    return np.add.reduceat(values, firsts) if len(firsts) else values


def _market_returns(
    calendar: Calendar, before: Records, quotes: Records, carry: Floats, firsts: Ints
) -> tuple[Floats, Floats]:
    """By day: the return on the last close, and on the price at the start."""
    if not len(quotes):
        return np.zeros(0), np.zeros(0)
    closes = np.concatenate([before, quotes[np.append(firsts[1:], len(quotes)) - 1]])
    mids = (closes["bid"] + closes["ask"]) / 2
    values = np.full(len(firsts), 100.0) if calendar.instrument.is_yield else mids[:-1]
    change = np.diff(mids + closes["adjustment"]) + _sums(carry, firsts) * values
    return change / values, change / values[0]


def _around_rollover(calendar: Calendar, stamps: Ints, hours: Ints, gross: Floats) -> Floats:
    """The gains in the rollover window or across 17:00; the best hour's, if that is unknown."""
    if not calendar.rolls_over:
        return np.zeros(len(gross))
    if not calendar.knows_rollover:
        return np.where(hours == np.bincount(hours, gross, 24).argmax(), gross, 0.0)
    days = calendar.rollover_days(stamps)
    crossed = np.diff(days, prepend=days[:1]) != 0
    return np.where(calendar.in_rollover_window(stamps) | crossed, gross, 0.0)
