"""A plain cash account at a broker, which knows only the orders that it is sent."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

BASIS = 1.5
"""Each contract trades this far above the one before it."""
SIDES = {"buy": 1, "sell": -1, None: 0}
TOUCH = 1e-9


@dataclass
class Resting:
    type: str
    side: int
    units: float
    price: float | None
    distance: float | None

    @property
    def is_entry(self):
        return self.type.startswith(("buy", "sell"))


class CashAccount:
    """A market order fills at the next price, a stop at the first that is at or beyond it, and a
    limit at its own price once the market has passed through it. Nothing is netted."""

    def __init__(self, facts):
        self.point = facts.get("multiplier", 1)
        self.fee = facts["fee"]
        self.half_spread = facts["spread"] / 2
        self.held = Counter()
        self.cash = 0.0
        self.market_orders = []
        self.resting = []
        self.contract = None
        """The contract in which its orders rest."""

    @property
    def units(self):
        return self.held.total()

    def send(self, tickets):
        for ticket in tickets:
            self.market_orders.append((ticket.contract, ticket.order))
            self.contract = ticket.contract
            self.resting = [
                Resting(order.type, SIDES[order.side], order.units, order.price, order.distance)
                for order in ticket.orders or ()
            ]

    def trade_through(self, bar):
        self._split(bar.get("split", 1))
        columns = [column for column in ("open", "close") if column in bar]
        for code, units in self.market_orders:
            self._deal(code, units, self._quote(code, bar, columns[0], np.sign(units)))
        if self.market_orders and self.units:
            self._attach_exits(self._quote(self.contract, bar, columns[0], np.sign(self.units)))
        self.market_orders = []
        for column in columns:
            self._test_resting(bar, column)

    def equity(self, bar):
        worth = (units * self._quote(code, bar, "close", 0) for code, units in self.held.items())
        return self.cash + sum(worth) * self.point

    def write(self, path, name):
        rows = [f"{code or name},{units}" for code, units in self.held.items()]
        path.write_text("\n".join(["instrument,units", *rows, ""]))
        return path

    def _quote(self, code, bar, column, side):
        contracts_behind = int(bar["contract"][1:]) - int(code[1:]) if code else 0
        return bar[column] - BASIS * contracts_behind + side * self.half_spread

    def _deal(self, code, units, price):
        self.held[code] += units
        self.cash -= units * price * self.point + abs(units) * self.fee

    def _split(self, ratio):
        """A split changes what is held and what is on order, as it does at a broker."""
        self.held = Counter({code: ratio * units for code, units in self.held.items()})
        self.market_orders = [(code, ratio * units) for code, units in self.market_orders]
        for order in self.resting:
            order.units *= ratio
            order.price = order.price and order.price / ratio
            order.distance = order.distance and order.distance / ratio

    def _attach_exits(self, fill):
        self.resting = [order for order in self.resting if not order.is_entry]
        for order in self.resting:
            order.side = -np.sign(self.units)
            if order.price is None:
                away = -order.side if order.type == "take_profit" else order.side
                order.price = fill + away * order.distance

    def _test_resting(self, bar, column):
        for order in self.resting:
            if order.price is None:
                continue
            quote = self._quote(self.contract, bar, column, order.side)
            past = order.side * (quote - order.price)
            is_stop = "stop" in order.type
            if past > -TOUCH if is_stop else past < -TOUCH:
                fill = quote if is_stop else order.price
                self._deal(self.contract, order.side * order.units, fill)
                if order.is_entry:
                    self._attach_exits(fill)
                else:
                    self.resting = []
                return
            if order.type == "trailing_stop" and -past > order.distance:
                order.price = quote + order.side * order.distance
