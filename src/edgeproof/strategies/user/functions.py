"""A user's function from bars to positions, on one instrument or on a whole portfolio."""

from typing import Any

import numpy as np

from edgeproof.arrays import Floats, Records
from edgeproof.evaluation.audit import Probe
from edgeproof.evaluation.schedule import Schedule
from edgeproof.evaluation.strategy import Context, Reads, Strategy
from edgeproof.evaluation.walk_forward import decisions_from
from edgeproof.market.options import Options
from edgeproof.strategies.user.code import UserFunction
from edgeproof.strategies.user.frames import as_numbers, by_time_and_symbol, frame_of

LARGEST_POSITION = 1000


def _as_positions(result: Any, rows: int) -> Floats:
    numbers = as_numbers(result, rows)
    if numbers.shape[1] != 1:
        if "position" not in list(getattr(result, "columns", ())):
            raise ValueError(f"{numbers.shape[1]} columns. Return only the positions.")
        numbers = as_numbers(result["position"], rows)
    if (outside := np.abs(numbers[:, 0]) > LARGEST_POSITION).any():
        row = int(outside.argmax())
        raise ValueError(
            f"{numbers[row, 0]:g} for row {row:,}. A position is a share of the capital, of at "
            f"most {LARGEST_POSITION:,} times either way."
        )
    return numbers[:, 0]


class FunctionParameters(Options):
    function: Any


class OwnFunction(Strategy[FunctionParameters]):
    summary = "A function that gives a position for each bar."
    user_written = True
    reads = Reads.ALL

    def start(self, schedule: Schedule) -> "_Called":
        return _Called(self.parameters.function, schedule, self.context)

    def probes(self, schedule: Schedule) -> list[Probe]:
        return [Probe("the position", self.start(schedule).wishes)]


class OwnPortfolio(OwnFunction):
    summary = "A function that gives a position for each bar of every instrument."
    together = True


class _Called:
    """Calls the function on the whole history each time there are new bars."""

    def __init__(self, function: UserFunction, schedule: Schedule, context: Context) -> None:
        self._function, self._schedule = function, schedule
        self._instruments = context.portfolio or (context.instrument,)
        self._history: Records | None = None
        self._gaps = 0

    def _call(self, bars: Records) -> Floats:
        frame, order = (
            frame_of(bars, self._instruments),
            by_time_and_symbol(bars, self._instruments),
        )
        positions: Floats = self._function.call(
            frame if order is None else frame[order],
            self._schedule.seed,
            lambda result: _as_positions(result, len(bars)),
        )
        return positions if order is None else positions[np.argsort(order)]

    def wishes(self, bars: Records) -> Floats:
        return _flat_where_missing(self._call(bars))

    def feed(self, points: Records) -> Records:
        bars = points if self._history is None else np.concatenate([self._history, points])
        self._history, start = bars, self._schedule.start
        times = points["time"][np.searchsorted(points["time"], start) :]
        positions = np.full(len(bars), np.nan)
        if len(times):
            missing = np.isnan(positions := self._call(bars))
            counted = max(int(missing.argmin()), int(np.searchsorted(bars["time"], start)))
            self._gaps = 0 if missing.all() else int(missing[counted:].sum())
        new = _flat_where_missing(positions[len(bars) - len(times) :])
        return decisions_from(start, times, np.full(len(new), np.nan), new)

    def remarks(self) -> list[str]:
        gaps = f"After its warm-up the function left {self._gaps:,} bars missing. They are flat."
        return [gaps] if self._gaps else []


def _flat_where_missing(positions: Floats) -> Floats:
    return np.where(np.isnan(positions), 0.0, positions)
