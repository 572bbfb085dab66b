"""A NautilusTrader strategy that holds what `edgeproof.Paper` holds, and rests its orders.

It has run only in Nautilus's BacktestEngine, and has met no real broker. It needs an environment
with both packages: see docs/guides/going-live.md. One wide quote can fill two entry orders at
once; it then closes the extra one at the market.
"""

from datetime import timedelta

import polars as pl
from nautilus_trader.model.enums import OrderSide, OrderType
from nautilus_trader.trading.strategy import Strategy

SIDES = {"buy": OrderSide.BUY, "sell": OrderSide.SELL}
COLUMNS = {"time": pl.Datetime("ns", "UTC"), "bid": pl.Float64, "ask": pl.Float64}


class Follower(Strategy):
    """`units` is the size of a position of 1, and `bars` the length of the trial's bars.

    Leave `bars` out for a state model or a trailing stop, which must see each tick as it comes.
    """

    def __init__(self, paper, instrument, units, bars: timedelta | None = None):
        super().__init__()
        self.paper, self.instrument, self.units, self.bars = paper, instrument, units, bars
        self.ticks, self.resting, self.sent, self.seen = [], {}, 0.0, 0
        self.filled = self.waiting = False

    def on_start(self):
        self.subscribe_quote_ticks(self.instrument.id)

    def on_quote_tick(self, tick):
        self.ticks.append((tick.ts_event, float(tick.bid_price), float(tick.ask_price)))
        self.seen = tick.ts_event
        if self.bars and not self.waiting:  # a bar with no tick has no close
            close, self.waiting = self.clock.utc_now().floor(self.bars) + self.bars, True
            self.clock.set_time_alert(str(close), close, self.on_bar_close)
        if self.filled or not self.bars:
            self.follow()

    def on_bar_close(self, event):
        self.waiting = False
        self.follow(self.clock.utc_now())

    def on_order_filled(self, event):
        if event.order_type != OrderType.MARKET:
            self.sent += float(event.last_qty) * (1 if event.is_buy else -1)
        self.filled = True
        if event.ts_event <= self.seen:  # otherwise the tick that filled it is still to come
            self.follow()

    def follow(self, now=None):
        if self.ticks:
            self.paper.quotes(pl.DataFrame(self.ticks, COLUMNS, orient="row"))
        if now:
            self.paper.at(now)
        self.ticks, self.filled = [], False
        (orders,) = self.paper.orders.values()
        wanted = [order for order in orders if order.price is not None]
        for order in self.resting.keys() - wanted:
            if not (placed := self.resting.pop(order)).is_closed:
                self.cancel_order(placed)
        if change := round(self.paper.position * self.units - self.sent):
            side, self.sent = SIDES["buy" if change > 0 else "sell"], self.sent + change
            size = self.instrument.make_qty(abs(change))
            self.submit_order(self.order_factory.market(self.instrument.id, side, size))
        for order in (order for order in wanted if order not in self.resting):
            make = (
                self.order_factory.stop_market if "stop" in order.type else self.order_factory.limit
            )
            size = self.instrument.make_qty(order.size * self.units)
            price = self.instrument.make_price(order.price)
            self.resting[order] = make(self.instrument.id, SIDES[order.side], size, price)
            self.submit_order(self.resting[order])
