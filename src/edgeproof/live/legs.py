"""The signal of each instrument of one backtest, from its replayed run."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from edgeproof.data.tables.row_counts import REPEATED
from edgeproof.engine.decisions import NO_DECISIONS, Decisions
from edgeproof.engine.replay.recording import Recording, Recordings
from edgeproof.live.account import SignalOptions
from edgeproof.live.holes import HoleFinder
from edgeproof.live.rates import RateSource
from edgeproof.live.signal import YIELD_SIDE, Signal, iso_time
from edgeproof.live.sizing import OrderSizer, order_sizers
from edgeproof.live.standing import (
    BacktestRun,
    Standing,
    broker_of,
    last_price,
    next_moves,
    resting_now,
)
from edgeproof.live.tickets import contract_left
from edgeproof.live.withholding import Fault, Reach, gap_in_rates, too_old, wild_price, wild_rate
from edgeproof.market.calendar import bar_closes
from edgeproof.market.units import DAY, HOUR
from edgeproof.performance.daily_returns import return_after
from edgeproof.study.backtest.data_faults import endings, unpaid_gaps
from edgeproof.study.backtest.loader import BacktestBatch
from edgeproof.study.backtest.trial import Backtest
from edgeproof.study.store.records import TrialRecord
from edgeproof.threads import on_one_thread

_DEVIATIONS_IN_LINE = 1.96
_NEWS_AFTER_A_SEAL = 30 * DAY


@dataclass(frozen=True)
class Leg:
    """One instrument's signal, before it is compared with the others and with what is held."""

    signal: Signal
    reach: Reach | None = None
    fault: Fault | None = None
    """What its own data shows to be wrong."""
    sizer: OrderSizer | None = None
    codes: Sequence[str] = ()
    """The codes of a future's contracts, in order."""
    left: str | None = None
    """The contract that it has just rolled out of."""


class ReplayedBacktest:
    """A backtest that has been run on to the end of the newest data."""

    def __init__(
        self,
        record: TrialRecord,
        batch: BacktestBatch,
        trial: Backtest,
        run: BacktestRun,
        note: str,
    ) -> None:
        self._note = note
        self._record = record
        self._batch = batch
        self._setup = trial.setup
        self._run = run
        self._passes = batch.passes(trial)
        self._judged_until = {name: _judged_until(record, run.data[name]) for name in run.data}
        self._closing = batch.unfinished(trial)
        self._closed = self._decided_on(self._closing)
        self._pending = {} if self._closed else self._decided_on(batch.unfinished(trial, np.inf))

    def _decided_on(self, bars: Recordings | None) -> dict[str, Decisions]:
        """Give the decisions on some bars that are in progress, as if they had closed."""
        if bars is None:
            return {}
        with on_one_thread():
            decisions = self._run.engine.peek(bars).decisions
        return {
            name: broker_of(self._run.engine, name).on_the_tick(decisions[name], bars[name])
            for name in decisions
            if len(decisions[name])
        }

    def legs(self, options: SignalOptions, rates: RateSource) -> Iterator[Leg]:
        record = self._record
        data = self._run.data
        sizers = order_sizers(self._setup, record.result, data, options, rates)
        faults = {name: self._fault(name, sizers.get(name), options.closed) for name in data}
        lacks_rates = any(unpaid_gaps(data[name], self._judged_until[name]) for name in data)
        since = Signal.of(record)
        # What a sealed trial made since would give the hold-out away.
        if not (record.result.sealed_from or lacks_rates or any(faults.values())):
            since = _since(record, *return_after(self._run.postings, self._judged_until))
        for name, recording in self._run.data.items():
            age = time.time_ns() - int(recording.marks["time"][-1])
            tick = options.restated(self._setup.contracts[name]).tick
            standing = self._standing(name).on_the_tick(tick)
            signal = replace(
                self._signal(since, name), position=standing.position, orders=standing.orders
            )
            if sizer := sizers.get(name):
                signal = self._sized(signal, sizer, standing, age)
            if standing.waits_until:
                signal = signal.noting(self._on_the_restart(name, standing.waits_until, sizer))
            codes = self._passes[name].contracts
            times = self._run.targets.decisions[name].times
            yield Leg(
                replace(signal, contract=codes[-1] if codes else None),
                Reach.of(recording, self._judged_until[name]),
                faults[name] or too_old(age, options.max_age),
                sizer,
                codes,
                contract_left(recording, codes, times),
            )

    def _on_the_restart(self, name: str, time: int, sizer: OrderSizer | None) -> str:
        """Say what a trial that was closed out by the clock holds once it may trade again."""
        then = self._standing(name, time)
        sentence = f"It is closed out until {_to_the_minute(self._record, time)}."
        if not then.position:
            return sentence
        size = f"{then.position:+.3g}"
        if sizer:
            size += f", or {sizer.units(then.position, then.sized_at, time):+,.10g} units"
        return f"{sentence} From then its position is {size}, unless it decides otherwise."

    def _standing(self, name: str, time: int = 0) -> Standing:
        decisions = self._run.targets.decisions[name]
        later = self._closed.get(name, NO_DECISIONS)
        if not len(decisions) + len(later):
            return Standing()
        resting = resting_now(broker_of(self._run.engine, name), self._run.data[name], later, time)
        return resting or Standing().after(decisions).after(later)

    def _signal(self, since: Signal, name: str) -> Signal:
        record = self._record
        recording = self._run.data[name]
        decisions = self._closed.get(name, self._run.targets.decisions[name])
        up, down = next_moves(self._setup, recording) or (None, None)
        signal = replace(
            since,
            instrument=name,
            price=last_price(recording),
            time=iso_time(record, int(recording.marks["time"][-1])),
            next_move_up=up,
            next_move_down=down,
            note=YIELD_SIDE if record.result.is_yield else None,
        )
        signal = signal.noting(self._note, *self._on_the_data(name, recording))
        coming = self._pending[name].last if name in self._pending else None
        if len(decisions) and coming and coming["position"] != decisions.last["position"]:
            closes = _to_the_minute(record, coming["time"])
            signal = signal.noting(
                f"A bar is in progress until {closes}. If the market has closed early, the "
                f"position is {coming['position']:+.3g}."
            )
        return signal.deciding(record, decisions)

    def _on_the_data(self, name: str, recording: Recording) -> list[str]:
        """Give sentences on new rows that were set aside, and on rates that it can do without."""
        lines = self._batch.dataset.instruments[name].row_counts.lines()
        told = " ".join(self._record.result.set_aside)
        lost = (line for line in lines if "set aside" in line and REPEATED not in line)
        lines = [line for line in lost if line.partition(" (")[0] not in told]
        if not self._setup.may_decide_on_carry:
            gaps = unpaid_gaps(recording, self._judged_until[name])
            lines += ["Its `rates` have a gap, so no return since the study is given"] * bool(gaps)
        return [f"{line}." for line in lines]

    def _fault(self, name: str, sizer: OrderSizer | None, closed: Sequence[int]) -> Fault | None:
        setup = self._setup
        recording = self._run.data[name]
        for due, line in endings(recording, setup.currency, setup.spec.family.reads):
            if due <= self._passes[name].data_ends:
                return Fault("ended", f"{line}.")
        if setup.may_decide_on_carry and (gap := gap_in_rates(recording, self._judged_until[name])):
            return gap
        holes = HoleFinder(recording, self._judged_until[name], closed)
        if hole := holes.first_in(recording.marks["stamp"][holes.rows - 1 :]):
            return Fault("hole", hole)
        trusts_moves = self._setup.settings.jumps == "moves"
        last = int(recording.marks["time"][-1])
        since = last if trusts_moves else self._judged_until[name]
        rates = sizer.conversion.histories if sizer and sizer.conversion else []
        faults = [wild_price(recording, since), *(wild_rate(rate, since) for rate in rates)]
        return next(filter(None, faults), None)

    def _sized(self, signal: Signal, sizer: OrderSizer, standing: Standing, age: int) -> Signal:
        name = signal.instrument
        recording = self._run.data[name]
        if self._closing:
            sizer = sizer.having_seen(self._closing[name].events_on(self._setup.clocks_of(name)))
        now = int(recording.marks["time"][-1])
        units = sizer.units(standing.position, standing.sized_at, now)
        contract = sizer.contract
        if not contract.tick and any(order.price for order in standing.orders or ()):
            signal = signal.noting("No tick is stated in `instruments`, so no price is rounded.")
        drawdown = (self._record.result.max_drawdown or 0.0) * sizer.scale * sizer.capital
        return replace(
            signal,
            orders=standing.orders and sizer.with_units(standing.orders, standing.sized_at, now),
            currency=sizer.currency,
            unit=contract.unit,
            units=units,
            lots=units / contract.standard_lot if contract.standard_lot else None,
            dv01=units if contract.unit == "DV01" else None,
            leverage=sizer.leverage(units, recording),
            scale=sizer.scale,
            worst_drawdown=round(drawdown, 2),
            age_hours=round(max(age, 0) / HOUR, 1),
        )


def _to_the_minute(record: TrialRecord, time: int) -> str:
    return iso_time(record, time)[:16].replace("T", " ")


def _judged_until(record: TrialRecord, recording: Recording) -> int:
    """Give the time of an instrument's last mark in the study, or else of the whole trial's."""
    instrument = recording.instrument
    if record.result.sealed_from:  # the sealed years are history too, and only their end is news
        return int(recording.marks["time"][-1]) - _NEWS_AFTER_A_SEAL
    ends = int(bar_closes(instrument, np.array(record.span[1:]))[0])
    return record.details.last_marks.get(instrument.name, ends)


def _since(record: TrialRecord, count: int, made: float) -> Signal:
    """Give a signal that compares what was `made` in so many days with the study's own days."""
    result = record.result
    days = result.days
    if not (count and days and result.annual_volatility and result.periods_per_year):
        return Signal.of(record)
    years = count / result.periods_per_year
    deviation = result.annual_volatility * math.sqrt(years * (1 + count / days))
    expected = count * (result.net_return or 0.0) / days
    in_line = abs(made - expected) <= _DEVIATIONS_IN_LINE * deviation
    return replace(Signal.of(record), days_since=count, return_since=made, in_line=in_line)
