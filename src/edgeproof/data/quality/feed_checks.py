"""What a series' last rows say about which live rows to believe."""

import numpy as np
import polars as pl

from edgeproof.arrays import Flags, Floats, Ints
from edgeproof.data.series.misprints import misprinted
from edgeproof.data.series.splits import (
    LEAST_SPLIT_MOVE,
    change_of_unit,
    least_split,
    moved_within,
    split_ratio,
)
from edgeproof.errors import InputError
from edgeproof.market.calendar import FRIDAY, SUNDAY, weekday
from edgeproof.market.instrument import Instrument
from edgeproof.market.units import DAY, HOUR, WEEK, format_duration

_LEAST_WILD_SHARE, _LEAST_WILD_YIELD = 0.05, 0.5
_FIRST_TICKS_LEEWAY = 8
_CLOCK_SLACK = 2 * HOUR
_LONGEST_CLOSURE = 4 * DAY


def longest_pause(history: Ints, length: int) -> int:
    """The longest time between two rows that is no hole."""
    return int(max(_LONGEST_CLOSURE + 2 * length, min(1.5 * np.diff(history).max(initial=0), WEEK)))


def _least_wild(before: Floats, *, is_yield: bool) -> Floats | float:
    """The smallest move from each of these prices that may be wild."""
    return _LEAST_WILD_YIELD if is_yield else _LEAST_WILD_SHARE * np.abs(before)


class FeedChecks:
    def __init__(self, instrument: Instrument, tail: pl.DataFrame, price: str) -> None:
        self._instrument, self._length = instrument, instrument.bar_length or 0
        times, prices = tail["time"].to_physical().to_numpy(), tail[price].to_numpy()
        steps = np.diff(times)
        self._brief = max(3 * self._length + DAY * (self._length == DAY), HOUR)
        self._pauses = times[:-1][steps > self._brief], steps[steps > self._brief]
        self._largest_move = float(np.abs(np.diff(prices)).max(initial=0))
        self._regular = len(steps) > 0 and np.mean(steps < 1.5 * self._length) > 0.6
        self._stamps, self._history_ends, self._first = np.empty(0, np.int64), times[-1], True
        logs = np.log(prices[prices > 0])
        self._usual_move = float(np.median(np.abs(np.diff(logs)))) if len(logs) > 1 else 0.0

    def leaps(self, before: Ints, after: Ints) -> Flags:
        """Which pauses are unlike any that began at that time of the day, or of the week."""
        pauses, (starts, lengths) = after - before, self._pauses
        odd = pauses > self._brief
        if not self._length:  # a feed of ticks seldom starts where the history ends
            odd &= (before != self._history_ends) | (pauses > WEEK)
        over_a_weekend = (weekday(before // DAY) == FRIDAY) & (pauses < 3 * DAY)
        odd &= ~(over_a_weekend & np.isin(weekday(after // DAY), (SUNDAY, 0)))
        for at in np.flatnonzero(odd):
            cycle = np.where(lengths < DAY, DAY, WEEK)
            apart = np.abs((before[at] - starts + cycle // 2) % cycle - cycle // 2)
            alike = (apart <= _CLOCK_SLACK) & (np.abs(pauses[at] - lengths) <= _CLOCK_SLACK)
            odd[at] = not alike.any()
        return odd

    def wild(self, before: Floats, prices: Floats) -> Flags:
        """Which rows of prices are far beyond any move so far from the price before them."""
        if self._instrument.kind == "trades":  # prints have a filter of their own
            return np.zeros(len(prices), dtype=bool)
        least = _least_wild(before, is_yield=self._instrument.is_yield)
        if self._first and not self._length:
            least = np.where(np.arange(len(before)), least, _FIRST_TICKS_LEEWAY * least)
        moves = np.abs(prices - before[:, None]).max(axis=1)
        return np.asarray(moves > np.maximum(least, 2 * self._largest_move))

    def misprinted(self, before: Floats, closes: Floats, prices: Floats) -> Flags:
        """Tell which bars have a price absurdly far from both their close and the one before."""
        if not self._length:
            return np.zeros(len(prices), dtype=bool)
        is_yield = self._instrument.is_yield
        is_far = misprinted(before, closes, prices, self._largest_move, is_yield=is_yield)
        return np.asarray(is_far.any(axis=1))

    def split_among(
        self, rows: pl.DataFrame, times: Ints, prices: Floats, contract: str | None
    ) -> str | None:
        """A sentence on the first of `rows` to jump as at a split or a change of unit.

        `times` and `prices` start with the row before them, which was of `contract`.
        """
        instrument, usual = self._instrument, self._usual_move
        if instrument.is_yield:
            return None
        after = rows["open"].to_numpy() if "open" in rows else prices[1:]
        # As in a file, a close in another unit is a move only if its bar's range holds it.
        in_new_unit = (change_of_unit(prices[:-1] / prices[1:]) != 1) & ~moved_within(rows)
        after = np.where(in_new_unit, prices[1:], after)
        gaps = prices[:-1] / after
        least = least_split(is_fx=instrument.is_fx, is_future=instrument.has_contracts)
        for at in np.flatnonzero(np.abs(np.log(gaps)) > LEAST_SPLIT_MOVE).tolist():
            row, pause = rows.row(at, named=True), times[at + 1] - times[at]
            named = [contract, *rows.get_column("contract", default=pl.Series())[: at + 1]]
            rolled = len(set(named[-2:])) > 1
            if rolled or (instrument.kind == "trades" and pause < HOUR):  # a lone print may be wild
                continue
            gap = prices[at] / (after[at] + np.nan_to_num(abs(row.get("dividend") or 0)))
            ratio = change_of_unit(np.array(gap)).item()
            if ratio != 1 or (ratio := split_ratio(gap, pause, usual, usual, least)) != 1:
                factor = max(ratio, 1 / ratio)
                return f"line {row['row']}: the price jumps by a factor of {factor:.3g}"
        return None

    def note_moves(self, prices: Floats) -> None:
        """Of rows that were believed, after the one before them."""
        self._largest_move = max(self._largest_move, float(np.abs(np.diff(prices)).max()))
        self._first = False

    def check_bar_length(self, times: Ints) -> None:
        """From the feed's first few bars."""
        if not self._length or len(self._stamps) > 8:
            return
        self._stamps = np.unique(np.append(self._stamps, times[:12]))
        steps = np.diff(self._stamps)
        short = (steps < self._length * 3 // 4).sum() >= max(2, 0.6 * len(steps))
        long = (
            self._regular
            and len(steps) >= 3
            and steps.min() >= 2 * self._length - HOUR * (self._length >= DAY)
        )
        if short or (long and 2 * (steps == steps.min()).sum() > len(steps)):
            raise InputError(
                f"The feed's bars are {format_duration(int(np.median(steps)))} apart, but those of "
                f"{self._instrument.name} are of {format_duration(self._length)}. Feed bars of "
                "that length."
            )
