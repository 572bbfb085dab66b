"""One instrument of a bar-by-bar rule, with its orders and its account."""

import math
from bisect import bisect_left
from collections.abc import Mapping
from typing import Any

import numpy as np

from edgeproof.arrays import Ints, Records, run_lengths, run_starts
from edgeproof.engine.allocation.exits import with_exits
from edgeproof.engine.decisions import Decisions
from edgeproof.engine.execution.broker import ExecutionConfig, nearest_tick
from edgeproof.engine.execution.costs import CostModel
from edgeproof.engine.execution.feedback import Feedback, Order
from edgeproof.engine.execution.reasons import ENTRY, FLAT_AT, SIGNAL
from edgeproof.engine.orders import ENTRIES, EXIT_PRICES, EXITS
from edgeproof.engine.replay.kept_quotes import QUOTE
from edgeproof.market.units import PriceGap
from edgeproof.strategies.user.bar_books import Books, Deal
from edgeproof.strategies.user.bar_orders import (
    FIELDS,
    PLACES,
    POSITION,
    holding,
    order_for,
    standing,
)
from edgeproof.strategies.user.bar_strategy import Account

_ON_THE_TICK = [PLACES[name] for name in (*ENTRIES, *EXIT_PRICES)]


class WatchedAccount:
    """Stands for an account, and notes whether a rule looks at it."""

    def __init__(self, account: Account) -> None:
        self._account = account
        self.was_read = False

    def __getattr__(self, name: str) -> Any:
        self.was_read = True
        return getattr(self._account, name)


class BarDesk:
    """Keeps the account that a rule is shown, and the orders that it has sent."""

    def __init__(
        self, costs: CostModel, config: ExecutionConfig, exits: Mapping[str, PriceGap]
    ) -> None:
        """`exits` are the stops and targets that the trial's settings give to every trade."""
        self.instrument = costs.instrument
        self.feedback = Feedback(config, costs.stated_spread)
        self.books = Books(costs.instrument)
        self.account = self.books.account
        self.due = 0
        """Before this row, a bar needs nothing but a call of the rule."""
        self._untold: list[list[float]] = []
        self.is_stopped = False
        """Whether a stop has ended the position that is still asked for."""
        self.has_started = False
        self._costs = costs
        self._exits = exits
        self._order = holding(0)
        self.has_news = False
        """Whether a resting order has filled, and the rule may not have seen it."""
        self.plain_position: float | None = 0.0
        self._sent: dict[int, Order] = {}
        self._before = self._order
        self.enter_stretch(0, 0.0, 1.0)

    def enter_stretch(self, time: int, adjustment: float, split_factor: float) -> None:
        """Take up the terms of the prices from one roll, dividend or split until the next."""
        self._adjustment = adjustment
        self._split_factor = split_factor
        self.books.shift = adjustment
        self.books.ratio = 1 / split_factor
        quotes = np.zeros(2, QUOTE)
        quotes["stamp"] = time
        quotes["bid"] = quotes["ask"] = 0, 1
        at_zero, at_one = self._costs.per_unit(quotes).tolist()
        self._charges = at_zero, at_one - at_zero
        bare = Decisions(np.array([time]), {"position": np.zeros(1)})
        self._usual_exits = {
            PLACES[name]: (PLACES[name.removesuffix("_share")], float(column[0]))
            for name, column in with_exits(bare, self._exits, split_factor).columns.items()
            if name.startswith(EXITS)
        }

    def take_bars(self, bars: Records, days: Ints) -> range:
        """Take the next bars that the rule will be shown, and give their rows."""
        self._first_row = self.books.row + 1
        self._times: Ints = bars["time"].copy()
        self._days = days
        self._day_starts = [*run_starts(days).tolist(), len(days)]
        self.books.take_levels(bars["price"])
        self.due = 0
        return range(self._first_row, self._first_row + len(bars))

    def time_of(self, row: int) -> int:
        return self._times.item(row - self._first_row)

    def day_of(self, row: int) -> int:
        return self._days.item(row - self._first_row)

    def plan_ahead(self) -> None:
        """Find the next bar that opens a day, may follow a fill, or must be watched."""
        following = self.books.row + 1 - self._first_row
        next_day = self._day_starts[bisect_left(self._day_starts, following)]
        next_fill = max(int(self._times.searchsorted(self.feedback.wakes)), following)
        self.due = 0 if self.has_news else self._first_row + min(next_day, next_fill)

    def keep_late_fills(self) -> None:
        """Match the quotes after a piece's last bar. The rule hears of them at its next bar."""
        self._untold += self.feedback.rest_of_the_fills()

    def deals_until(self, time: int) -> list[Deal]:
        """Give the fills up to a time that the rule has not been told of."""
        if time < self.feedback.wakes:
            return []
        fills = [*self._untold, *self.feedback.fills_until(time)]
        self._untold = []
        fixed, share = self._charges
        shift = self._adjustment
        return [
            Deal(position, level, spread, reason, spread / 2 + fixed + share * abs(level - shift))
            for position, level, spread, reason in fills
        ]

    def note_fill(self, reason: float) -> None:
        self.has_news |= reason != SIGNAL
        is_a_stop = reason not in (SIGNAL, ENTRY, FLAT_AT)
        self.is_stopped = is_a_stop and bool(self._order[POSITION])

    def start(self, time: int) -> None:
        """Open a new account at the first out-of-sample bar, with the order that stands by then."""
        self.has_started = True
        self.feedback.start_again()
        self.books.empty()
        if self.is_stopped:
            self._order = holding(0)
            self.plain_position = 0.0
        self.is_stopped = False
        self._before = self._order
        self.feedback.send(time, self._as_dealt(self._order))

    def answer(self, time: int, answer: object, *, sees_its_fills: bool) -> None:
        """Send what a rule has returned.

        One that never looks at its account is treated as a function is: after a stop it stays
        out until it asks for another side.
        """
        order = self._order
        afresh = sees_its_fills and self.has_news
        if self.is_stopped and sees_its_fills:
            order = (*order[:POSITION], 0.0, *order[POSITION + 1 :])
            self.is_stopped = False
        if answer is not None:
            order = order_for(answer, order, self._adjustment, self._split_factor)
        if answer is not None and afresh:
            order = (*order[: PLACES["afresh"]], 1.0, *order[PLACES["afresh"] + 1 :])
        if order != self._order:
            self.is_stopped &= order[POSITION] * self._order[POSITION] > 0
            self._send(time, order)
        self.has_news &= self.is_stopped or answer is None

    def _send(self, time: int, order: Order) -> None:
        self._order = standing(order)
        is_plain = self._order == holding(order[POSITION])
        self.plain_position = order[POSITION] if is_plain else None
        if self.has_started:
            self._sent[self.books.row] = order
        self.feedback.send(time, self._as_dealt(order))

    def _as_dealt(self, order: Order) -> Order:
        """Give an order as the trial's broker will have it: with the usual exits, on the tick."""
        tick = (self._costs.contract.tick or 0) * self._split_factor
        if not (tick or self._usual_exits):
            return order
        dealt = list(order)
        for place, (own_place, distance) in self._usual_exits.items():
            dealt[place] = distance if math.isnan(order[own_place]) else dealt[place]
        for place in _ON_THE_TICK if tick else ():
            if not math.isnan(order[place]):
                dealt[place] = float(nearest_tick(np.array(order[place]), tick, self._adjustment))
        dealt[PLACES["tick"]] = tick or math.nan
        return tuple(dealt)

    def decisions(self, times: Ints) -> Decisions:
        """Give a decision for each of the latest bars, and forget the orders that were sent."""
        first = self.books.row - len(times) + 1
        orders = {0: self._before}
        for row, order in self._sent.items():
            orders[row - first] = order
            orders[row - first + 1] = standing(order)
        starts = np.array(list(orders))
        lengths = run_lengths(starts, max(len(times), starts[-1]))
        table = np.array(list(orders.values()))
        columns = {
            name: table[:, place].repeat(lengths)
            for place, name in enumerate(FIELDS)
            if name == "position" or not np.isnan(table[:, place]).all()
        }
        self._before = self._order if self.has_started else self._before
        self._sent = {}
        return Decisions(times, columns, has_orders=True)
