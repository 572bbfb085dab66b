"""Resting orders, walked along every quote of one instrument."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from edgeproof.arrays import Flags, Floats, Ints, Records, as_rows, joined
from edgeproof.engine.decisions import Decisions
from edgeproof.engine.execution.broker_state import BROKER, MATCH, TOUCH, idle_broker
from edgeproof.engine.execution.fills import RestingState
from edgeproof.engine.execution.flat_times import flat_times
from edgeproof.engine.execution.matches import NOTE, Matches
from edgeproof.engine.execution.matching import CLOSE_STEP, QUOTE_STEP, RANGE_STEP, SHUT_STEP, match
from edgeproof.engine.orders import ORDERS
from edgeproof.engine.replay.kept_quotes import quotes_at, stamps_of, waits_out_rollover
from edgeproof.engine.replay.recording import Recording
from edgeproof.engine.replay.valuation import Valuation
from edgeproof.market.calendar import ROLLOVER_WINDOW, Calendar
from edgeproof.market.clock_times import ClockTime
from edgeproof.market.quotes import Quotes, StatedSpread

Steps = tuple[Ints, Ints, Ints, Ints, Floats, Floats, Floats, Floats]
"""Quotes as `match` walks them."""

_NO_TIMES = np.empty(0, np.int64)
_NO_PRICES = np.empty(0)
_NO_STEPS = cast(Steps, (*[_NO_TIMES] * 4, *[_NO_PRICES] * 3, np.empty((0, 4))))
_NOTE_AND_STATE = np.dtype([*NOTE.descr, ("left", BROKER)])
_MOST_ROWS_SHARED = 250_000


class _Walk(NamedTuple):
    """What the walk along some quotes gives: the columns of `Matches` and of `RestingState`."""

    quotes: Records
    position: Floats
    reason: Ints
    sized_at: Ints
    notes: Records
    held: Floats
    standing: Records


class RestingOrders:
    """Matches market orders, entry orders, stops and targets, as a broker does."""

    def __init__(
        self,
        latency: int,
        flat_at: ClockTime | None,
        spread: StatedSpread | None,
        *,
        best_case: bool,
    ) -> None:
        self._spread = spread
        self._latency = latency
        self._flat_at = flat_at
        self._best_case = best_case
        self._broker = idle_broker()
        self._waiting = np.empty(0, ORDERS)
        self._started = False

    def feed(self, decisions: Decisions, valuation: Valuation, *, final: bool) -> Matches:
        """Give this piece's matches.

        A live piece, unlike a whole series, keeps the `BROKER` that each decision and each match
        leaves, so that the orders to rest can be told as they change.
        """
        recording = valuation.recording
        keeps_states = recording.full_sample is None
        # A position that is asked for again changes nothing, unlike an entry or an exit.
        sent = decisions if keeps_states or "size" in decisions.columns else decisions.changed
        walk = self._walk(sent, recording, keeps_states=keeps_states)
        quotes = valuation.with_interest(walk.quotes)
        state = RestingState(walk.held, walk.standing, int(self._broker["ambiguous"][0]))
        marks = valuation.marks
        matches = Matches(
            quotes,
            marks.rows_of(quotes),
            walk.position,
            walk.reason,
            walk.sized_at,
            walk.notes,
            state,
        )
        if not final:
            return matches
        last_trade = walk.notes[-1:] if matches.opens_at_the_end(marks) else self._broker
        note = np.zeros(1, walk.notes.dtype)
        note["worst"] = last_trade["worst"]
        note["best"] = last_trade["best"]
        return matches.closed_out(marks, note)

    def broker_after(self, decisions: Decisions, calendar: Calendar) -> Records:
        """Give the `BROKER` once the orders on their way and any more `decisions` have come."""
        twin = deepcopy(self)
        twin._waiting = self._waiting[:0]
        orders = joined(self._waiting, _as_orders(decisions))
        *_, standing = twin._match(_NO_STEPS, orders, calendar, keeps_states=True)
        return joined(self._broker, standing)[-1:]

    def _walk(self, decisions: Decisions, recording: Recording, *, keeps_states: bool) -> _Walk:
        calendar = recording.calendar
        orders = _as_orders(decisions)
        note = _NOTE_AND_STATE if keeps_states else NOTE
        parts = []
        done = 0
        for quotes, steps in steps_in_pieces(recording, self._spread):
            due = int(np.searchsorted(decisions.times, quotes.time[-1], side="right"))
            self._started |= due > 0
            if self._started:
                matched, held, standing = self._match(
                    steps, orders[done:due], calendar, keeps_states=keeps_states
                )
                dealt, notes = _quotes_and_notes(matched, quotes, calendar, note)
                columns = (matched[name].copy() for name in ("position", "reason", "sized"))
                position, reason, sized_at = columns
                parts.append(_Walk(dealt, position, reason, sized_at, notes, held, standing))
            done = due
        self._started |= len(orders) > 0
        _, held, standing = self._match(
            _NO_STEPS, orders[done:], calendar, keeps_states=keeps_states
        )
        nothing = recording.marks[:0], _NO_PRICES, _NO_TIMES, _NO_TIMES, np.empty(0, note)
        parts.append(_Walk(*nothing, held, standing))
        return _Walk(*(joined(*column) for column in zip(*parts, strict=True)))

    def _match(
        self, steps: Steps, new: Records, calendar: Calendar, *, keeps_states: bool
    ) -> tuple[Records, Floats, Records]:
        """Give each `MATCH`, and for each new order the position held and the `BROKER` left."""
        waiting = len(self._waiting)
        orders = joined(self._waiting, new) if waiting else new
        times, dues = steps[2:4]
        flats = np.empty((0, 2), np.int64)
        if self._flat_at and len(times):
            flats = flat_times(self._flat_at, calendar, int(times[0]), int(dues.max()))
        margin = -TOUCH if calendar.instrument.has_ask else TOUCH
        held = np.empty(len(new))
        standing = np.empty(len(new) if keeps_states else 1, BROKER)
        matched = np.empty(3 * (len(orders) + len(flats) + 2), MATCH)
        terms = waiting, self._latency, margin, self._best_case
        made, arrived = match(steps, orders, flats, terms, self._broker, held, standing, matched)
        self._waiting = orders[arrived:].copy()
        return matched[:made], held, standing if keeps_states else standing[:0]


def _as_orders(decisions: Decisions) -> Records:
    return (decisions if decisions.has_orders else replace(decisions, has_orders=True)).records


def steps_in_pieces(
    recording: Recording, spread: StatedSpread | None
) -> Iterable[tuple[Quotes, Steps]]:
    """Give each piece of the quotes with its steps. A short series is laid out once for all."""
    assert recording.path is not None
    path = map(spread.added_to, recording.path) if spread else recording.path
    pieces = ((quotes, _steps(quotes, recording.calendar)) for quotes in path)
    if not recording.full_sample or recording.full_sample.rows > _MOST_ROWS_SHARED:
        return pieces
    return recording.cache.latest(_steps, spread, lambda: list(pieces))


def _steps(quotes: Quotes, calendar: Calendar) -> Steps:
    """Lay the quotes out for `match`. A bar that has an open is two steps."""
    bars = quotes.bars
    stamps = stamps_of(quotes)
    times = dealt_at = quotes.time
    kinds = np.zeros(len(times), np.int64)
    ranges = np.empty((0, 4))
    prices = [quotes.bid, quotes.ask, quotes.adjustment]
    if bars and not calendar.instrument.closes_only:
        ranges = ranges if bars.extremes is None else np.column_stack(bars.extremes)
        kinds = np.tile([QUOTE_STEP, RANGE_STEP if len(ranges) else CLOSE_STEP], len(times))
        prices = [
            _in_turn(bars.open_bid, quotes.bid),
            _in_turn(bars.open_ask, quotes.ask),
            quotes.adjustment.repeat(2),
        ]
        stamps = stamps.repeat(2)
        times = _in_turn(bars.open_time, times)
        dealt_at = bars.open_time.repeat(2)
    dues = times
    if waits_out_rollover(calendar):
        shut = calendar.in_rollover_window(dealt_at)
        kinds[shut] = SHUT_STEP
        dues = _dues_before_the_rollover(quotes, times, shut, calendar)
    # Numba compiles again for each kind of array, such as one that is read-only.
    columns = kinds, stamps, times, dues, *prices, ranges
    return cast(Steps, tuple(np.require(column, requirements=["C", "W"]) for column in columns))


def _dues_before_the_rollover(quotes: Quotes, times: Ints, shut: Flags, calendar: Calendar) -> Ints:
    """Give the time up to which each step serves a close-out.

    A close-out that is due in the rollover window takes the last quote before the window.
    """
    ends = quotes.time.repeat(len(times) // len(quotes.time))
    if calendar.instrument.closes_only:  # the next close is the first that may be in the window
        ends = ends + (calendar.instrument.bar_length or 0)
        is_last = ~shut & calendar.in_rollover_window(ends)
    else:
        ends_inside = calendar.in_rollover_window(ends)
        runs_inside = calendar.in_rollover_window(ends - 1)
        is_last = ~shut & ends_inside & (runs_inside | (times == ends))
    return np.where(is_last, ends + ROLLOVER_WINDOW[1] - ROLLOVER_WINDOW[0], times)


def _in_turn(opens: NDArray[Any], closes: NDArray[Any]) -> NDArray[Any]:
    return np.column_stack([opens, closes]).ravel()


def _quotes_and_notes(
    matched: Records, quotes: Quotes, calendar: Calendar, note: np.dtype[Any]
) -> tuple[Records, Records]:
    """Give the `QUOTE` that each `MATCH` was dealt at, and its note."""
    rows = matched["step"]
    at_open = np.zeros(len(matched), dtype=bool)
    if quotes.bars is not None and not calendar.instrument.closes_only:
        at_open = rows % 2 == 0
        rows = rows // 2
    dealt = quotes_at(quotes, rows, at_open=False)
    as_rows(dealt)[at_open] = as_rows(quotes_at(quotes, rows[at_open], at_open=True))
    inside = matched["inside"] > 0
    notes = np.empty(len(matched), note)
    notes["from_close"] = (
        inside * (matched["bid"] + matched["ask"] - dealt["bid"] - dealt["ask"]) / 2
    )
    for name in set(note.names or ()) - {"from_close"}:
        notes[name] = matched[name]
    dealt["bid"] = matched["bid"]
    dealt["ask"] = matched["ask"]
    dealt["time"] = np.maximum(np.where(inside, dealt["stamp"], dealt["time"]), matched["decided"])
    return dealt, notes
