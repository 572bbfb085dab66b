"""The matching of orders while they are being made, for a rule that sees its fills.

It is the same `match` that deals every other order. To call that at each bar would be slow, so it
is run ahead on a copy of the broker, and is woken only for a new order or for the next fill.
"""

from collections.abc import Iterator

import numpy as np

from edgeproof.arrays import Floats, Ints, Records, compiled
from edgeproof.engine.execution.broker import ExecutionConfig
from edgeproof.engine.execution.broker_state import BROKER, MATCH, TOUCH, idle_broker
from edgeproof.engine.execution.flat_times import flat_times
from edgeproof.engine.execution.matching import match
from edgeproof.engine.execution.resting_orders import Steps, steps_in_pieces
from edgeproof.engine.orders import ORDERS
from edgeproof.engine.replay.recording import Recording
from edgeproof.market.quotes import StatedSpread

_FEWEST_STEPS_AHEAD = 128
_MOST_STEPS_AHEAD = 16_384
"""It looks further ahead each time that it wakes with no order sent."""
_EVER = np.iinfo(np.int64).min
_NEVER = np.iinfo(np.int64).max
_FILL_WIDTH = 4

Order = tuple[float, ...]
"""The fields of `ORDERS` after the time."""


@compiled
def _match_between(
    steps: Steps,
    span: tuple[int, int],
    orders: Records,
    flats: Ints,
    terms: tuple[int, float],
    broker: Records,
) -> tuple[Records, int]:
    """Give the matches over some of the steps, and how many of the orders have arrived."""
    first, end = span
    kinds, stamps, times, dues, bids, asks, adjustments, ranges = steps
    part = (
        kinds[first:end],
        stamps[first:end],
        times[first:end],
        dues[first:end],
        bids[first:end],
        asks[first:end],
        adjustments[first:end],
        ranges[first // 2 :],
    )
    since = np.searchsorted(flats[:, 0], broker[0]["flattened"])
    due = flats[since : np.searchsorted(flats[:, 0], dues[end - 1], side="right") + 1]
    matched = np.empty(3 * (len(orders) + len(due) + 2), MATCH)
    made, arrived = match(
        part,
        orders,
        due,
        (len(orders), terms[0], terms[1], False),
        broker,
        np.empty(0),
        np.empty(1, BROKER),
        matched,
    )
    return matched[:made], arrived


@compiled
def _advance(
    steps: Steps,
    first: int,
    time: int,
    ahead: int,
    orders: Records,
    flats: Ints,
    terms: tuple[int, float],
    broker: Records,
) -> tuple[Floats, int, int, int]:
    """Match the steps up to a time, and then look ahead.

    It gives a row for each fill, with its position, its level, its spread and its reason; the next
    step; how many orders have arrived; and the stamp before which nothing more will fill.
    """
    stamps = steps[1]
    end = first + int(np.searchsorted(stamps[first:], time, side="right"))
    fills = np.empty((0, _FILL_WIDTH))
    arrived = 0
    if end > first:
        matched, arrived = _match_between(steps, (first, end), orders, flats, terms, broker)
        fills = np.empty((len(matched), _FILL_WIDTH))
        for row, fill in enumerate(matched):
            fills[row, 0] = fill["position"]
            fills[row, 1] = (fill["bid"] + fill["ask"]) / 2 + steps[6][first + fill["step"]]
            fills[row, 2] = fill["ask"] - fill["bid"]
            fills[row, 3] = fill["reason"]
    if end == len(stamps):
        return fills, end, arrived, time
    reach = min(end + ahead, len(stamps))
    coming, _ = _match_between(steps, (end, reach), orders[arrived:], flats, terms, broker.copy())
    wakes = end + coming[0]["step"] if len(coming) else reach - 1
    return fills, end, arrived, stamps[wakes]


class Feedback:
    """Takes one instrument's orders as they are made, and tells of their fills in time order."""

    def __init__(self, config: ExecutionConfig, spread: StatedSpread | None) -> None:
        self._spread = spread
        self._config = config
        self._broker = idle_broker()
        self._waiting: list[tuple[float, ...]] = []
        self._pieces: Iterator[tuple[Steps, Ints]] = iter(())
        self._piece: tuple[Steps, Ints] | None = None
        self._step = 0
        self._ahead = _FEWEST_STEPS_AHEAD
        self._terms = (config.latency, TOUCH)
        self.wakes = _NEVER
        """Nothing fills before this time, unless another order is sent."""

    def begin(self, recording: Recording) -> None:
        """Take the next piece of the data. The one before must have been matched to its end."""
        calendar = recording.calendar
        flat_at = self._config.flat_at

        def with_flat_times(steps: Steps) -> tuple[Steps, Ints]:
            if not flat_at:
                return steps, np.empty((0, 2), np.int64)
            return steps, flat_times(flat_at, calendar, int(steps[2][0]), int(steps[3].max()))

        self._terms = self._config.latency, -TOUCH if calendar.instrument.has_ask else TOUCH
        pieces = steps_in_pieces(recording, self._spread)
        self._pieces = (with_flat_times(steps) for _, steps in pieces)
        self.fills_until(_EVER)  # so that the matching is compiled before any user's code runs
        self.wakes = _EVER

    def send(self, time: int, order: Order) -> None:
        self._waiting.append((time, *order))
        self.wakes = min(self.wakes, time)

    def start_again(self) -> None:
        """Forget the position and all the orders."""
        self._broker = idle_broker()
        self._waiting = []

    def fills_until(self, time: int) -> list[list[float]]:
        """Give each fill up to a time: the position after it, its level, its spread and reason."""
        fills = []
        further = min(4 * self._ahead, _MOST_STEPS_AHEAD)
        self._ahead = _FEWEST_STEPS_AHEAD if self._waiting else further
        while piece := self._piece or next(self._pieces, None):
            steps, flats = piece
            orders = np.array(self._waiting, ORDERS)
            rows, self._step, arrived, self.wakes = _advance(
                steps, self._step, time, self._ahead, orders, flats, self._terms, self._broker
            )
            del self._waiting[:arrived]
            fills += rows.tolist()
            self._piece = piece
            if self._step < len(steps[0]):
                return fills
            self._piece = None
            self._step = 0
        self.wakes = _NEVER
        self._pieces = iter(())
        return fills

    def rest_of_the_fills(self) -> list[list[float]]:
        return self.fills_until(_NEVER)
