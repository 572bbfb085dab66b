"""How one instrument of a backtest stands where its data ends."""

from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from edgeproof.arrays import Record, on_grid
from edgeproof.engine.accounting.account import Ledgers, QuotedAccount
from edgeproof.engine.decisions import Decisions
from edgeproof.engine.execution.broker import InstrumentBroker
from edgeproof.engine.execution.working_orders import RestingOrder, sizing_time, working_orders
from edgeproof.engine.loop import Engine
from edgeproof.engine.replay.kept_quotes import mids
from edgeproof.engine.replay.recording import Recording, Recordings
from edgeproof.features.moves import EveryMove
from edgeproof.market.instrument import Instrument
from edgeproof.study.backtest.setup import BacktestSetup
from edgeproof.study.strategy_trial import EngineRun

BacktestRun: TypeAlias = EngineRun[Recordings, Ledgers]


class Standing(NamedTuple):
    """What should be held in one instrument, and be resting at the broker."""

    position: float = 0.0
    sized_at: int = 0
    """The time of the decision whose price sizes the position and the orders."""
    orders: tuple[RestingOrder, ...] | None = None
    """It is None for a trial that has only market orders."""
    waits_until: int | None = None
    """After a close-out by the clock, the time at which it may trade again."""

    @classmethod
    def of(
        cls, broker: Record, time: int, mid: float, adjustment: float, instrument: Instrument
    ) -> "Standing":
        """Read it from the `BROKER` of a trial that rests orders."""
        position, orders = working_orders(broker, time, mid, adjustment, instrument)
        waits_until = int(broker["resumes"]) if broker["resumes"] > time else None
        return cls(position, sizing_time(broker), tuple(orders), waits_until)

    def after(self, decisions: Decisions) -> "Standing":
        """Give it after some market orders. Only a change of position is sized anew."""
        positions = np.append(self.position, decisions["position"])
        changes = np.flatnonzero(positions[1:] != positions[:-1])
        if not len(changes):
            return self
        return Standing(float(positions[-1]), int(decisions.times[changes[-1]]))

    def on_the_tick(self, tick: float | None) -> "Standing":
        """Give it with the prices and distances of its orders rounded to a tick."""
        if not (tick and self.orders):
            return self

        def rounded(price: float | None) -> float | None:
            return price and float(on_grid(np.array((round(price / tick) or 1) * tick)))

        orders = (
            replace(order, price=rounded(order.price), distance=rounded(order.distance))
            for order in self.orders
        )
        return self._replace(orders=tuple(orders))


def last_price(recording: Recording) -> float:
    """Give the last mid, as it is traded."""
    return float(on_grid(mids(recording.marks[-1:]) / recording.instrument.split_factor)[0])


def next_moves(setup: BacktestSetup, recording: Recording) -> tuple[float, float] | None:
    """Give the mids above and below at which the next move ends, for a clock of moves."""
    instrument = recording.instrument
    clock = setup.clocks[instrument.name]
    if setup.members or not isinstance(clock, EveryMove) or not len(recording.clocks[clock]):
        return None
    anchor = recording.clocks[clock]["price"][-1]
    size = instrument.gap(clock.size).at(anchor)
    ends = anchor - recording.marks["adjustment"][-1] + np.array([1, -1]) * size
    up, down = on_grid(ends / instrument.split_factor).tolist()
    return up, down


def broker_of(engine: Engine[Recordings, Ledgers], name: str) -> InstrumentBroker:
    assert isinstance(engine.account, QuotedAccount)
    return engine.account.instruments[name].broker


def resting_now(
    broker: InstrumentBroker, recording: Recording, later: Decisions, time: int = 0
) -> Standing | None:
    """Give the standing after the last quote, any `later` decisions and a `time`.

    It is None if no order may rest.
    """
    if broker.resting_orders is None:
        return None
    last = recording.marks[-1:]
    time = max(time, int(last["time"][0]), int(later.times.max(initial=0)))
    (state,) = broker.resting_orders.broker_after(later, recording.calendar)
    return Standing.of(state, time + 1, mids(last)[0], last["adjustment"][0], recording.instrument)
