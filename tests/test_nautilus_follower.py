"""The NautilusTrader example holds what is wanted, whatever the venue does.

Nautilus needs an environment of its own, so these are skipped in the usual one.
"""

from dataclasses import dataclass

import pytest

pytest.importorskip("nautilus_trader")

from nautilus_trader.backtest.engine import BacktestEngine, BacktestEngineConfig
from nautilus_trader.backtest.models import LatencyModel
from nautilus_trader.config import LoggingConfig
from nautilus_trader.model.currencies import USD
from nautilus_trader.model.enums import AccountType, OmsType, TradingState
from nautilus_trader.model.objects import Money
from nautilus_trader.test_kit.providers import TestInstrumentProvider
from nautilus_trader.test_kit.stubs.data import TestDataStubs

from edgeproof.engine.execution.working_orders import RestingOrder
from examples.nautilus_follower import Follower

PAIR = TestInstrumentProvider.default_fx_ccy("EUR/USD")
STOPS = {1: RestingOrder("stop_loss", "sell", 1, 1.0), -1: RestingOrder("stop_loss", "buy", 1, 1.2)}


@dataclass
class Wanting:
    """Stands in for a `Paper`."""

    position: float = 0

    @property
    def orders(self):
        return {"EURUSD": (STOPS[self.position],) if self.position in STOPS else ()}

    def quotes(self, rows):
        return []


class Venue:
    def __init__(self, accounting):
        logging = LoggingConfig(bypass_logging=True)
        self.engine = BacktestEngine(BacktestEngineConfig(logging=logging, run_analysis=False))
        money = [Money(1e9, USD)]
        self.engine.add_venue(
            PAIR.id.venue, accounting, AccountType.MARGIN, money, latency_model=LatencyModel(1)
        )
        self.engine.add_instrument(PAIR)
        self.follower = Follower(Wanting(), PAIR, 100_000)
        self.engine.add_strategy(self.follower)
        self.time = 0

    def after_wanting(self, position):
        """Give the long and the short units that are held, and the sides of the resting orders."""
        self.follower.paper.position = position
        times = [self.time + second * 10**9 for second in range(1, 6)]
        self.time = times[-1]
        self.engine.add_data(
            [TestDataStubs.quote_tick(PAIR, 1.1, 1.1001, 1e7, 1e7, time, time) for time in times]
        )
        self.engine.run(streaming=True)
        self.engine.clear_data()
        held = [position.signed_qty for position in self.engine.cache.positions_open()]
        return (
            sum(units for units in held if units > 0),
            sum(units for units in held if units < 0),
            [order.side_string() for order in self.engine.cache.orders_open()],
        )


@pytest.fixture(params=[OmsType.NETTING, OmsType.HEDGING], ids=["netting", "hedging"])
def venue(request):
    venue = Venue(request.param)
    yield venue
    venue.engine.end()
    venue.engine.dispose()


def test_it_holds_only_what_is_wanted(venue):
    assert [venue.after_wanting(position) for position in (1, -1, 1, 2, 0.5, 0)] == [
        (100_000, 0, ["SELL"]),
        (0, -100_000, ["BUY"]),
        (100_000, 0, ["SELL"]),
        (200_000, 0, []),
        (50_000, 0, []),
        (0, 0, []),
    ]


def test_a_denied_order_is_sent_again(venue):
    venue.after_wanting(-1)
    venue.engine.kernel.risk_engine.set_trading_state(TradingState.HALTED)
    assert venue.after_wanting(1)[:2] == (0, -100_000)
    venue.engine.kernel.risk_engine.set_trading_state(TradingState.ACTIVE)
    assert venue.after_wanting(1) == (100_000, 0, ["SELL"])


def test_a_restart_adds_no_position_and_no_order(venue):
    venue.after_wanting(1)
    follower = venue.follower
    vars(follower).update(vars(Follower(Wanting(), PAIR, 100_000)))
    follower.on_start()
    assert venue.after_wanting(1) == (100_000, 0, ["SELL"])
