"""A NautilusTrader strategy that holds what `edgeproof.Paper` holds, and rests its orders.

It has run only in Nautilus's BacktestEngine, and has met no real broker. It needs an environment
with both packages: see docs/guides/going-live.md.

It works from the venue's own positions, so it must have the instrument to itself. An order that is
denied is sent again at the next decision. One wide quote can fill two entry orders at once; it then
closes the extra one at the market.
"""

from datetime import timedelta

import polars as pl
from nautilus_trader.config import StrategyConfig
from nautilus_trader.model.enums import OrderSide, OrderStatus
from nautilus_trader.trading.strategy import Strategy

SIDES = {"buy": OrderSide.BUY, "sell": OrderSide.SELL}
EXITS = ("stop_loss", "take_profit", "trailing_stop")
COLUMNS = {"time": pl.Datetime("ns", "UTC"), "bid": pl.Float64, "ask": pl.Float64}


class Follower(Strategy):
    """`units` is the size of a position of 1, and `bars` the length of the trial's bars.

    Leave `bars` out for a state model or a trailing stop, which must see each tick as it comes.
    """

    def __init__(self, paper, instrument, units, bars: timedelta | None = None):
        super().__init__(StrategyConfig(external_order_claims=[instrument.id]))
        self.paper = paper
        self.instrument = instrument
        self.units = units
        self.bars = bars
        self.ticks = []
        self.latest_tick_time = 0
        self.resting = {}
        self.unsettled = []
        self.has_news = False
        self.awaits_close = False

    def on_start(self):
        """Withdraw what an earlier run left at the venue. It is placed again if it is wanted."""
        self.unsettled = self.cache.orders_open(instrument_id=self.instrument.id)
        for order in self.unsettled:
            self.cancel_order(order)
        self.subscribe_quote_ticks(self.instrument.id)

    def on_quote_tick(self, tick):
        self.ticks.append((tick.ts_event, float(tick.bid_price), float(tick.ask_price)))
        is_first = not self.latest_tick_time
        self.latest_tick_time = tick.ts_event
        if self.bars and not self.awaits_close:  # a bar with no tick has no close
            self.awaits_close = True
            close = self.clock.utc_now().floor(self.bars) + self.bars
            self.clock.set_time_alert(str(close), close, self.on_bar_close)
        if is_first or self.has_news or not self.bars:
            self.follow()

    def on_bar_close(self, event):
        self.awaits_close = False
        self.follow(self.clock.utc_now())

    def on_order_filled(self, event):
        self.has_news = True
        if event.ts_event <= self.latest_tick_time:  # or else the tick that filled it is to come
            self.follow()

    def on_order_canceled(self, event):
        if any(order.client_order_id == event.client_order_id for order in self.unsettled):
            self.has_news = True

    def follow(self, now=None):
        if self.ticks:
            self.paper.quotes(pl.DataFrame(self.ticks, COLUMNS, orient="row"))
        if now:
            self.paper.at(now)
        self.ticks = []
        self.has_news = False
        (orders,) = self.paper.orders.values()
        wanted = [order for order in orders if order.price is not None]
        self.withdraw_all_but(wanted)
        if not all(order.is_closed for order in self.unsettled):
            return  # the position is not known until the venue has answered
        positions = self.cache.positions_open(instrument_id=self.instrument.id)
        self.trade_to(self.paper.position * self.units, positions)
        for order in wanted:
            is_early = order.type in EXITS and (self.unsettled or not positions)
            if order not in self.resting and not is_early:
                self.rest(order, positions)

    def withdraw_all_but(self, wanted):
        for order, placed in list(self.resting.items()):
            if order not in wanted or (placed.is_closed and placed.status != OrderStatus.FILLED):
                del self.resting[order]
                if not placed.is_closed:
                    self.cancel_order(placed)

    def trade_to(self, target, positions):
        """On a hedging venue an order opens one more position, unless it names one to close."""
        netted = f"{self.instrument.id}-{self.id}"
        missing = target
        changes = []
        for position in positions:
            kept = position.signed_qty
            if str(position.id) != netted:
                kept = min(max(kept, min(missing, 0)), max(missing, 0))
                changes.append((kept - position.signed_qty, position.id))
            missing -= kept
        changes.append((missing, None))
        step = float(self.instrument.size_increment)
        orders = [
            (self.market_order(change), position_id)
            for change, position_id in changes
            if abs(change) > step / 2
        ]
        self.unsettled = [order for order, _ in orders]
        for order, position_id in orders:
            self.submit_order(order, position_id)

    def market_order(self, change):
        side = SIDES["buy" if change > 0 else "sell"]
        size = self.instrument.make_qty(abs(change))
        return self.order_factory.market(self.instrument.id, side, size)

    def rest(self, order, positions):
        make = self.order_factory.stop_market if "stop" in order.type else self.order_factory.limit
        size = self.instrument.make_qty(order.size * self.units)
        price = self.instrument.make_price(order.price)
        self.resting[order] = make(self.instrument.id, SIDES[order.side], size, price)
        self.submit_order(self.resting[order], positions[0].id if order.type in EXITS else None)
