"""What `signal` says of one instrument of one trial."""

from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias

import numpy as np

from edgeproof.engine.decisions import Decisions
from edgeproof.engine.execution.working_orders import RestingOrder
from edgeproof.market.zones import as_moment
from edgeproof.performance.doubts import DOUBTS
from edgeproof.stats.verdict import Verdict
from edgeproof.study.store.records import CHECKS, TrialRecord

YIELD_SIDE = "A position of +1 gains if the yield rises: short the bond."

Withheld: TypeAlias = Literal["behind", "ended", "hole", "wild", "too_old"]


@dataclass(frozen=True, kw_only=True)
class Size:
    """What `signal` adds for a capital. Money is in `currency`."""

    currency: str | None = None
    """The currency of the capital."""
    unit: str | None = None
    """What `units` counts: the base currency's code, `contracts`, `shares` or `DV01`."""
    units: float | None = None
    """The units that the backtest holds, in whole lots. They were sized when the position last
    changed."""
    lots: float | None = None
    """For a pair, the units to hold in standard lots."""
    dv01: float | None = None
    """For a yield, the money that the position gains as the yield rises by 1 bp."""
    held: float | None = None
    """The units that you hold, from the file given with `held`."""
    order: float | None = None
    """The units to deal now: `units` less `held`, or 0 if that is too small to deal."""
    leverage: float | None = None
    """The worth of the units to hold, over the capital. For a yield, it is the duration in
    years."""
    scale: float | None = None
    """What each position is multiplied by, to reach the target volatility."""
    worst_drawdown: float | None = None
    """The trial's deepest drawdown so far, in money at this size."""
    age_hours: float | None = None
    """The age of the last quote, in hours."""


@dataclass(frozen=True)
class Signal(Size):
    """One instrument of one trial. Times are in ISO 8601. With no `position`, `note` says why."""

    trial: str
    """The id of the trial that gives the signal."""
    instrument: str
    """The name of the instrument to deal."""
    strategy: str
    """The trial's strategy and its parameters, as a SPEC."""
    verdict: Verdict | None
    """The trial's verdict. It is null for a benchmark, and for a trial that no longer makes the
    decisions that were judged."""
    position: float | None = None
    """The position to hold now, as a share of the capital. On yields, +1 gains as the yield
    rises."""
    time: str | None = None
    """The time of the last quote, or the close of the last bar."""
    decided_at: str | None = None
    """The time of the last decision."""
    forecast: float | None = None
    """The model's forecast at the last decision."""
    next_move_up: float | None = None
    """For a state model, the mid at which the next move would end as a rise."""
    next_move_down: float | None = None
    """For a state model, the mid at which the next move would end as a fall."""
    note: str | None = None
    """Why there is no position, or what else to know before dealing."""
    reason: str | None = None
    """For an `unproven` trial, the doubt that is left open and what would settle it."""
    orders: tuple[RestingOrder, ...] | None = None
    """For a trial that rests orders, those that should be at the broker now."""
    price: float | None = None
    """The last mid price."""
    days_since: int | None = None
    """The number of trading days of data after the study's end."""
    return_since: float | None = None
    """The trial's net return since the study's end. It is null if the data since has a fault, or
    lacks some rates."""
    in_line: bool | None = None
    """Whether `return_since` is within the range that the backtest gives so long a stretch 19 times
    in 20."""
    contract: str | None = None
    """For a future, the code to deal. A roll is two signals, and the first closes the old code."""
    withheld: Withheld | None = None
    """Why the instrument gets no order: its data is `behind` the others, `ended`, `wild` or
    `too_old`, or it has a `hole`."""
    ruled_out: tuple[str, ...] = ()
    """The doubts that you ruled out, for which the verdict takes your word."""

    @classmethod
    def of(cls, record: TrialRecord, note: str | None = None) -> Self:
        """Give one that names a trial and its verdict, and has no position."""
        result = record.result
        names = record.id, result.instrument, result.strategy
        ruled_out = tuple(result.ruled_out)
        verdict = result.verdict
        reason = result.reason
        if verdict == "edge" and record.checks < CHECKS:
            verdict = "unproven"
            reason = DOUBTS["earlier_version"].reason
        return cls(*names, verdict, note=note, reason=reason, ruled_out=ruled_out)

    def noting(self, *sentences: str) -> Self:
        return replace(self, note=" ".join(filter(None, [self.note, *sentences])) or None)

    def deciding(self, record: TrialRecord, decisions: Decisions) -> Self:
        """Give it with the last of some decisions."""
        if not len(decisions):
            return replace(self, position=0.0, note="It has made no decision yet.")
        last = decisions.last
        return replace(
            self,
            position=float(last["position"]),
            decided_at=iso_time(record, last["time"]),
            forecast=None if np.isnan(last["forecast"]) else float(last["forecast"]),
        )


def iso_time(record: TrialRecord, time: int) -> str:
    return as_moment(time, zoned=record.result.zone is not None).isoformat()
