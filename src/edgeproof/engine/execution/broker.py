"""From one instrument's decisions to its fills. This is the only place where a price is paid."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from edgeproof.arrays import Flags, Floats, Records, on_grid, steps
from edgeproof.engine.decisions import Decisions
from edgeproof.engine.execution.costs import CostModel
from edgeproof.engine.execution.fills import Fills
from edgeproof.engine.execution.market_orders import MarketOrders
from edgeproof.engine.execution.matches import Holding, Matcher, Matches
from edgeproof.engine.execution.reasons import ROLL
from edgeproof.engine.execution.resting_orders import RestingOrders
from edgeproof.engine.execution.rolls import RollOrders
from edgeproof.engine.execution.sizing import LotSizer
from edgeproof.engine.orders import ENTRIES, EXIT_PRICES
from edgeproof.engine.replay.accrual import notionals
from edgeproof.engine.replay.recording import Recording
from edgeproof.engine.replay.valuation import Valuation
from edgeproof.engine.strategy import ClockSetting
from edgeproof.market.clock_times import ClockTime

_NO_ROWS = np.empty(0, np.int64)


@dataclass(frozen=True)
class ExecutionConfig:
    """How a trial's orders reach the market."""

    start: int
    """The first out-of-sample time."""
    latency: int = 0
    currency: str | None = None
    """The currency of the account."""
    flat_at: ClockTime | None = None
    best_case: bool = False
    """Where a bar can't tell which order filled first, take the better reading."""
    capital: float | None = None
    """The size of the account, if it deals in whole lots."""


def nearest_tick(levels: Floats, ticks: Floats | float, adjustments: Floats | float) -> Floats:
    """Move each level to that of the nearest price that can be traded."""
    return on_grid(np.rint((levels - adjustments) / ticks) * ticks + adjustments)


class InstrumentBroker:
    """Matches, sizes and prices the orders in one instrument, and keeps its state between pieces.

    With no capital, a position of 1 buys one capital's worth at the mid of its fill. With one, it
    buys the whole lots that were worth that at its decision. Either way those units are held until
    the position changes. On a yield, a position of 1 is a duration of one year.
    """

    def __init__(
        self, costs: CostModel, config: ExecutionConfig, clocks: Collection[ClockSetting] = ()
    ) -> None:
        """`clocks` are those that the decisions are made on, whose prices size and round orders."""
        self._costs = costs
        self.config = config
        self._clocks = clocks
        self._market_orders = MarketOrders(config.latency)
        self._rolls = RollOrders(config.latency)
        self.resting_orders: RestingOrders | None = None
        capital = config.capital
        self._sizer = LotSizer(costs.instrument, costs.contract, capital) if capital else None
        self._holding = Holding()

    def feed(self, decisions: Decisions, valuation: Valuation, *, final: bool) -> Fills:
        final = final and len(valuation.quotes) > 0
        decisions = self.on_the_tick(decisions, valuation.recording)
        matches = self._matcher(decisions).feed(decisions, valuation, final=final)
        if self._sizer and matches.sized_at is not None:
            self._sizer.see(valuation.recording.events_on(self._clocks))
            held = self._sizer.held(matches.position, matches.sized_at, valuation.conversion)
            matches = replace(matches, position=matches.position * (held != 0) + 0.0, held=held)
        return self.fill(matches, valuation)

    def on_the_tick(self, decisions: Decisions, recording: Recording) -> Decisions:
        """Move each entry order to the nearest price that can be traded, if a tick is stated."""
        tick = self._costs.contract.tick
        if not (tick and decisions.has_orders and len(decisions)):
            return decisions
        ticks = np.full(len(decisions), tick) * recording.instrument.split_factors(decisions.times)
        adjustment = recording.events_behind(decisions, self._clocks)["adjustment"]
        entries = {
            name: nearest_tick(decisions[name], ticks, adjustment)
            for name in decisions.columns.keys() & {*ENTRIES, *EXIT_PRICES}
        }
        return decisions.with_columns(tick=ticks, **entries)

    def _matcher(self, decisions: Decisions) -> Matcher:
        config = self.config
        if self.resting_orders is None and (decisions.has_orders or config.flat_at):
            self.resting_orders = RestingOrders(
                config.latency,
                config.flat_at,
                self._costs.stated_spread,
                best_case=config.best_case,
            )
        return self.resting_orders or self._market_orders

    def fill(self, matches: Matches, valuation: Valuation) -> Fills:
        """Size and price the matches, with the rolls of any position that is held across them."""
        before = self._holding
        matches = self._rolls.added_to(matches.dealt(before), valuation, before)
        quotes = self._costs.quoted(matches.quotes)
        rates = valuation.rates(quotes)
        notional = notionals(valuation.calendar, quotes)
        held = matches.held
        if held is None:
            held = matches.position / (notional * rates)
            if matches.is_roll is not None:
                held = _carried_over(held, matches.reason == ROLL, before.held)
        units = steps(held, before.held)
        rolls = _NO_ROWS if matches.is_roll is None else np.flatnonzero(matches.is_roll)
        closed = np.abs(held[rolls] - units[rolls])
        opened = np.abs(held[rolls])
        volume = np.abs(units)
        volume[rolls] = closed + opened
        cost_per_unit = self._costs.per_unit(quotes)
        impact = None
        if self._sizer and len(quotes):
            impact = self._impact(volume, quotes, notional)
            if len(rolls):  # each of a roll's two orders moves the price of its own contract
                paid = closed * self._impact(closed, quotes[rolls], notional[rolls])
                paid += opened * self._impact(opened, quotes[rolls], notional[rolls])
                impact[rolls] = paid / volume[rolls]
            cost_per_unit += impact
        if len(quotes):
            self._holding = Holding(float(matches.position[-1]), float(held[-1]))
        return Fills(
            quotes,
            matches.marks,
            matches.reason,
            matches.position,
            held,
            units,
            volume,
            cost_per_unit,
            rates,
            rolls,
            impact,
            matches.notes,
            matches.resting,
            self._costs.stated_spread,
        )

    def _impact(self, sizes: Floats, quotes: Records, notional: Floats) -> Floats:
        """Give how far an order of each size, in the engine's units, moves the price."""
        assert self._sizer is not None
        units = self._sizer.units(sizes, quotes["stamp"])
        return self._costs.impact(notional, units, self._sizer.daily_volatility(quotes["stamp"]))


def _carried_over(values: Floats, rows: Flags, before: float) -> Floats:
    """Give the values with each of some rows replaced by the last value before it."""
    latest = np.maximum.accumulate(np.arange(1, len(values) + 1) * ~rows)
    return np.concatenate([[before], values])[latest]
