"""A user's function from bars to positions, on one instrument or on a whole portfolio."""

from bisect import bisect_left
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from edgeproof.arrays import Flags, Floats, Records, joined, on_grid
from edgeproof.engine.decisions import Decisions
from edgeproof.engine.orders import ENTRIES, EXITS, ORDER_COLUMNS
from edgeproof.engine.strategy import Context, Inputs, Strategy
from edgeproof.settings.reading import Options
from edgeproof.strategies.user.adjustments import split_factors_of
from edgeproof.strategies.user.as_traded import AsTraded
from edgeproof.strategies.user.code import UserFunction
from edgeproof.strategies.user.frames import BarsView, FrameCache
from edgeproof.strategies.user.outputs import as_targets
from edgeproof.validation.look_ahead import Probe
from edgeproof.validation.schedule import Schedule


class FunctionParameters(Options):
    function: Any


class OwnFunction(Strategy[FunctionParameters]):
    summary = "A function that gives a position for each bar."
    user_written = True
    reads = Inputs.ALL

    def __init__(self, parameters: FunctionParameters, context: Context) -> None:
        super().__init__(parameters, context)
        self._decider: FunctionDecider | None = None

    @property
    def may_rest_orders(self) -> bool:
        return True

    def start(self, schedule: Schedule) -> "FunctionDecider":
        self._decider = FunctionDecider(self.parameters.function, schedule, self.context)
        return self._decider

    def probes(self, schedule: Schedule) -> list[Probe]:
        """Audit through the run's own decider, as the audit makes the very call that it needs."""
        targets = (self._decider or self.start(schedule)).targets
        others = [f"its {name}" for name in ORDER_COLUMNS]
        return [Probe("the position", targets, others=others, run_with_ending=targets)]


class OwnPortfolio(OwnFunction):
    summary = "A function that gives a position for each bar of every instrument."
    together = True


class _Answer(NamedTuple):
    """A call's result, row for row with its bars. Where a position is `missing`, it is flat."""

    bars: Records
    targets: Floats
    missing: Flags


class FunctionDecider:
    """Calls the function on the whole history each time there are new bars."""

    def __init__(self, function: UserFunction, schedule: Schedule, context: Context) -> None:
        self._start = schedule.start
        self._instruments = context.portfolio or (context.instrument,)
        call = partial(_targets_of, function, schedule.seed)
        self._as_traded = AsTraded(call, self._instruments, schedule.start)
        self._longest: _Answer | None = None
        self._history: Records | None = None
        self._gaps = 0
        self._width = 1

    def _call(self, bars: Records, ending: Records | None = None) -> _Answer:
        targets = self._as_traded(bars, ending)
        missing = np.isnan(targets[:, 0])
        np.copyto(targets[:, 0], 0.0, where=missing)
        return _Answer(bars, targets, missing)

    def targets(self, bars: Records, ending: Records | None = None) -> Floats:
        """Give the position and any orders for each bar, in traded prices."""
        answer = self._call(bars, ending)
        if ending is None and (self._longest is None or len(bars) > len(self._longest.bars)):
            self._longest = answer
        return answer.targets

    def feed(self, events: Records) -> Decisions:
        bars = events if self._history is None else joined(self._history, events)
        started = bisect_left(bars["time"], self._start)
        first = max(started, len(bars) - len(events))
        times = np.empty(0, np.int64)
        new = np.empty((0, self._width))
        if first < len(bars):
            self._as_traded.from_time(int(bars["time"][first]))
            kept = self._longest
            answer = kept if kept and kept.bars is bars else self._call(bars)
            self._width = answer.targets.shape[1]
            counted = max(int(answer.missing.argmin()), first)
            if not answer.missing.all():
                self._gaps += int(np.count_nonzero(answer.missing[counted:]))
            times = FrameCache.of(bars, self._instruments).times[first : len(bars)]
            new = answer.targets[first:]
        self._history = bars
        self._longest = None
        orders = dict(zip(ORDER_COLUMNS, new.T[1:], strict=False))
        columns = {"position": new[:, 0] + 0.0}  # which leaves no negative zero
        columns |= self._on_the_engines_scale(orders, bars[len(bars) - len(new) :])
        return Decisions(times, columns, bool(orders)).pruned()

    def _on_the_engines_scale(self, orders: dict[str, Floats], bars: Records) -> dict[str, Floats]:
        """Turn orders in traded prices into levels, which do not jump at a roll or a split."""
        instruments = self._instruments
        if not orders or not (bars["adjustment"].any() or any(each.splits for each in instruments)):
            return orders
        factors = split_factors_of(bars, instruments)
        entries = {name: on_grid(orders[name] * factors + bars["adjustment"]) for name in ENTRIES}
        return orders | entries | {name: on_grid(orders[name] * factors) for name in EXITS}

    def remarks(self) -> list[str]:
        gaps = f"After its warm-up the function left {self._gaps:,} bars missing. They are flat."
        return [gaps] if self._gaps else []


def _targets_of(function: UserFunction, seed: int, view: BarsView) -> Floats:
    targets: Floats = function.call(view, seed, lambda result: as_targets(result, len(view)))
    return targets
