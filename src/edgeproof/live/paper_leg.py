"""One instrument of a live trial: what it should hold, and the reports of each change."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from edgeproof.arrays import Records, on_grid
from edgeproof.engine.accounting.ledger import InstrumentLedger
from edgeproof.engine.decisions import NO_DECISIONS, Decisions
from edgeproof.engine.execution.broker import InstrumentBroker
from edgeproof.engine.execution.flat_times import flat_times
from edgeproof.engine.execution.reasons import FILL_REASONS, FLAT_AT
from edgeproof.engine.execution.working_orders import RestingOrder
from edgeproof.engine.replay.kept_quotes import mids
from edgeproof.engine.replay.recording import Recording
from edgeproof.engine.strategy import ClockSetting
from edgeproof.live.moments import Moment, resting_fills, rolls
from edgeproof.live.sizing import OrderSizer
from edgeproof.live.standing import Standing, resting_now
from edgeproof.market.quotes import Columns
from edgeproof.market.zones import as_moment
from edgeproof.study.backtest.loader import with_new_contracts


@dataclass(frozen=True)
class Decision:
    time: str
    """The time of the decision, in ISO 8601."""
    position: float
    """The position to hold from now on. Its order fills at a later quote, as in the backtest."""
    forecast: float | None
    """The model's forecast at this decision."""
    price: float
    """The mid price that the decision was made on."""
    profit: float | None
    """The instrument's net return since the study's data ended, marked at `price`. It is null once
    the study's `rates` have a gap, and so is `total_profit`."""
    total_profit: float | None
    """The instrument's net return since the study's start. With a hold-out it equals `profit`."""
    instrument: str
    """The name of the instrument to deal."""
    orders: tuple[RestingOrder, ...] | None = None
    """For a trial that rests orders, those that should be at the broker from now on."""
    filled: str | None = None
    """For a line that reports a resting order's fill, `entry` or the reason for the exit."""
    number: int = 0
    """The decision's number, from 1. It goes on after a restart with the same state."""
    contract: str | None = None
    """For a future, the code to deal."""
    units: float | None = None
    """With a capital, the position in whole lots."""
    order: float | None = None
    """With a capital, the units to deal now. It is 0 after a resting order has filled, but not
    after `flat_at`, which rests at no broker."""
    roll: bool = False
    """Whether this is one of the two orders of a roll, of which the first closes the old
    contract."""


class PaperLeg:
    """Follows one instrument's decisions and fills, and reports the order that each leads to."""

    def __init__(
        self,
        broker: InstrumentBroker,
        clocks: Collection[ClockSetting],
        ledger: InstrumentLedger,
        codes: Sequence[str],
        tick: float | None,
        sizer: OrderSizer | None,
    ) -> None:
        """`ledger` and `codes` are of the study's data. With no `sizer` there is no capital."""
        self._broker = broker
        self._clocks = clocks
        self._ledger = ledger
        self._instrument = ledger.valuation.calendar.instrument
        self._equity_before = float(ledger.equity[-1]) if len(ledger.equity) else 0.0
        self._sealed_profit = 0.0
        self._codes = list(codes)
        self._rolls = max(len(codes) - 1, 0)
        self._tick = tick
        self._sizer = sizer
        self._decided = Standing()
        self._foretold: tuple[int, Standing] | None = None
        self._unproven = NO_DECISIONS
        """The decisions that have been foretold, and that the broker has not been given yet."""
        self._unproven_sizer = sizer
        """The sizer that has seen their bars too."""
        self._recording = ledger.valuation.recording
        self._is_closed_out = False
        self.position = 0.0
        self.orders: tuple[RestingOrder, ...] = ()
        self.units = 0.0 if sizer else None
        self._split_factor = self._instrument.split_factor

    @property
    def rests_orders(self) -> bool:
        return self._broker.resting_orders is not None

    @property
    def _contract(self) -> str | None:
        return self._codes[self._rolls] if self._codes else None

    def start(self, decisions: Decisions, recording: Recording) -> None:
        """Take up what the backtest holds where the study's data ends."""
        self._decided = self._decided.after(decisions)
        standing = resting_now(self._broker, recording, NO_DECISIONS) or self._decided
        self._hold(standing, int(recording.marks["time"][-1]), self._sizer)

    def keep_sealed(self) -> None:
        """Count its total profit from now, so that it does not give a hold-out away."""
        self._sealed_profit = self._equity_before

    def turning_times(self, piece: Columns) -> list[int]:
        """Give the times of the rows that may lead to an order with no decision.

        They are the first of each new contract, and those around each close-out and restart.
        """
        times = piece["time"]
        rows = np.empty(0, np.int64)
        if "contract" in piece:
            codes = np.append(self._codes[-1:], piece["contract"])
            rows = np.flatnonzero(codes[1:] != codes[:-1])
        if (flat_at := self._broker.config.flat_at) and len(times) > 1:
            since = int(self._recording.marks["time"][-1])
            turns = flat_times(flat_at, self._recording.calendar, since, int(times[-1]))
            firsts = np.searchsorted(times, turns[turns >= since])
            rows = np.concatenate([rows, firsts - 1, firsts]).clip(0, len(times) - 1)
        return list(times[rows].tolist())

    def note_contracts(self, piece: Columns) -> None:
        if "contract" in piece:
            self._codes = with_new_contracts(self._codes, pl.Series(piece["contract"].tolist()))

    def feed(
        self, decisions: Decisions, recording: Recording, ledger: InstrumentLedger
    ) -> list[Decision]:
        """Report what the engine did with a new piece."""
        self._ledger = ledger if len(ledger.net) else self._ledger
        self._sizer = self._sizer and self._sizer.having_seen(recording.events_on(self._clocks))
        resting = ledger.fills.resting
        if len(decisions) or not len(self._unproven):
            self._unproven = NO_DECISIONS
            self._unproven_sizer = self._sizer
        has_rows = len(recording.marks) > 0
        now = resting_now(self._broker, recording, self._unproven) if has_rows else None
        moments = [*resting_fills(ledger, decisions.times), *rolls(ledger, now)]
        moments += self._decisions(decisions, recording, resting.standing if resting else None)
        self._decided = self._decided.after(decisions)
        moments.sort(key=lambda moment: moment.place)
        reports = [report for moment in moments for report in self._reports(moment, self._sizer)]
        if not has_rows:
            return reports
        self._recording = recording
        time = int(recording.marks["time"][-1])
        self._follow_splits(time)
        if now:
            reports += self._by_the_clock(now, time)
            # The stops of a trade that a market order has just opened now have their prices.
            units = self.units
            self._hold(now, time, self._unproven_sizer)
            self.units = units
        return reports

    def at(self, time: int) -> list[Decision]:
        """Report the orders of a restart that is due by a time, with no new row."""
        if not self._is_closed_out:
            return []
        now = resting_now(self._broker, self._recording, self._unproven, time)
        return self._by_the_clock(now, time) if now else []

    def _by_the_clock(self, now: Standing, time: int) -> list[Decision]:
        """Report the orders to cancel at a close-out, or those to send at a restart."""
        has_orders = now.position or now.orders or self.orders
        if self._is_closed_out == bool(now.waits_until) or not has_orders:
            return []
        mid = float(mids(self._recording.marks[-1]))
        moment = Moment(time, mid, self._ledger.closing.equity, now)
        return self._reports(moment, self._unproven_sizer)

    def foretell(self, decisions: Decisions, closing: Recording) -> list[Decision]:
        """Report the decision on a bar that is over, though no later row has proved it."""
        states = None
        sizer = self._sizer and self._sizer.having_seen(closing.events_on(self._clocks))
        if resting := self._broker.resting_orders:
            self._unproven = self._broker.on_the_tick(decisions, closing)
            self._unproven_sizer = sizer
            states = resting.broker_after(self._unproven, closing.calendar)
        moments = self._decisions(decisions, closing, states)
        return [report for moment in moments for report in self._reports(moment, sizer)]

    def _decisions(
        self, decisions: Decisions, recording: Recording, states: Records | None
    ) -> Iterator[Moment]:
        """Give each decision, but not a bar's again if it was foretold at the market's close."""
        if not len(decisions):
            return
        events = recording.events_behind(decisions, self._clocks)
        prices = (events["price"] - events["adjustment"]).tolist()
        equities = self._ledger.equity_at(events).tolist()
        on_bars = "open_time" in (events.dtype.names or ())
        standing = self._decided
        for row, (mid, equity) in enumerate(zip(prices, equities, strict=True)):
            time, forecast, position = decisions.records[row].item()[:3]
            if states is not None:
                adjustment = events["adjustment"][row]
                standing = Standing.of(states[row], time + 1, mid, adjustment, self._instrument)
            elif position != standing.position:
                standing = Standing(position, time)
            if not on_bars or self._foretold != (time, standing):
                yield Moment(time, mid, equity, standing, None if np.isnan(forecast) else forecast)
            self._foretold = time, standing

    def _follow_splits(self, time: int) -> None:
        """Change the units that are held as a broker does, with no order."""
        factor = self._instrument.split_factor_at(time)
        if self.units and factor != self._split_factor:
            self.units = round(self.units * factor / self._split_factor, 6)
        self._split_factor = factor

    def _hold(self, standing: Standing, now: int, sizer: OrderSizer | None) -> None:
        self.position = standing.position
        self._is_closed_out = bool(standing.waits_until)
        self.orders = self._orders_of(standing, now, sizer)
        if sizer:
            self.units = sizer.units(standing.position, standing.sized_at, now)

    def _orders_of(
        self, standing: Standing, now: int, sizer: OrderSizer | None
    ) -> tuple[RestingOrder, ...]:
        orders = standing.on_the_tick(self._tick).orders or ()
        return sizer.with_units(orders, standing.sized_at, now) if sizer else orders

    def _reports(self, moment: Moment, sizer: OrderSizer | None) -> list[Decision]:
        self._follow_splits(moment.in_the_shares_of)
        held = self.units
        if moment.is_roll:
            return self._roll(moment)
        self._hold(moment.standing, moment.in_the_shares_of, sizer)
        if held is None or self.units is None:
            return [self._report(moment, None)]
        # A close-out at a time of day rests at no broker, so it must be sent.
        was_resting = moment.filled not in (None, FILL_REASONS[FLAT_AT])
        order = 0.0 if was_resting else float(on_grid(np.array(self.units - held))) + 0.0
        return [self._report(moment, order)]

    def _roll(self, moment: Moment) -> list[Decision]:
        """Report a move into the next contract, of what is held and of the orders that rest."""
        held = self.units
        had_orders = bool(self.orders)
        old = self._report(moment, held and -held)
        old = replace(old, position=0.0, units=held and 0.0, orders=None)
        self._rolls += 1
        self.orders = self._orders_of(moment.standing, moment.time, self._unproven_sizer)
        new = self._report(moment, held)
        return [replace(old, roll=True), replace(new, roll=True)] if held or had_orders else []

    def _report(self, moment: Moment, order: float | None) -> Decision:
        instrument = self._instrument
        return Decision(
            time=as_moment(moment.time, zoned=instrument.zoned).isoformat(),
            position=self.position,
            forecast=moment.forecast,
            price=round(moment.mid / self._split_factor, 9),
            profit=round(moment.equity - self._equity_before, 12),
            total_profit=round(moment.equity - self._sealed_profit, 12),
            instrument=instrument.name,
            orders=self.orders if self.rests_orders else None,
            filled=moment.filled,
            contract=self._contract,
            units=self.units,
            order=order,
        )
