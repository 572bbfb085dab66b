"""The position that each of a study's trials holds now."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from edgeproof.arrays import on_grid
from edgeproof.errors import InputError, unknown
from edgeproof.evaluation.tape import Tape
from edgeproof.features.moves import EveryMove
from edgeproof.market.sources import instruments_in
from edgeproof.market.zones import as_moment
from edgeproof.study.computing import failure_text
from edgeproof.study.folder import Kept, StudyFolder
from edgeproof.study.progress import Progress
from edgeproof.study.reopening import reopen, trials_in, why_unusable
from edgeproof.study.requests import Batch
from edgeproof.study.settings import Settings
from edgeproof.study.trials import Trial
from edgeproof.study.workers import taped_trials


@dataclass(frozen=True)
class Signal:
    """Times are in ISO 8601. Where there is no `position`, `note` says why."""

    trial: str
    instrument: str
    strategy: str
    verdict: str | None
    position: float | None = None
    time: str | None = None
    """Of the last quote, or the close of the last bar."""
    decided_at: str | None = None
    forecast: float | None = None
    next_move_up: float | None = None
    """For a state model, the mids at which the next move ends."""
    next_move_down: float | None = None
    note: str | None = None


def signals(folder: StudyFolder, newer: Sequence[Any], progress: Progress) -> list[Signal]:
    """Each trial is run on from its study's start, so it decides as the backtest would have."""
    kept, rows = trials_in(folder)
    found = {
        k.trial: Signal(
            k.trial, k.instrument, k.strategy, rows[k.trial]["verdict"], note=why_unusable(k)
        )
        for k in kept
    }
    extra, starts = _newer_by_instrument(kept, newer), {one.trial: one.start for one in kept}
    batches: dict[str, Batch] = {}
    read: dict[str, Any] = {}
    for one in (one for one in kept if not found[one.trial].note):
        try:
            again = reopen(folder, one, read, extra.get(one.instrument, ()))
        except InputError as error:
            if not one.figures["user_written"]:
                raise
            found[one.trial] = replace(found[one.trial], note=str(error))
        else:
            batches.setdefault(again.batch.key, Batch(again.batch.prices)).trials.append(
                again.trial
            )
    total = sum(len(batch.trials) for batch in batches.values())
    for done, (trial, tape) in enumerate(taped_trials(list(batches.values()), progress)):
        progress("Deciding", done, total)
        found[trial.id] = _latest(found[trial.id], trial, tape, starts[trial.id])
    return list(found.values())


def _newer_by_instrument(kept: list[Kept], newer: Sequence[Any]) -> dict[str, list[Any]]:
    """A file that does not name its instrument belongs to the study's only one."""
    if not newer:
        return {}
    names = list(dict.fromkeys(one.instrument for one in kept))
    options = Settings.check(
        {
            k: v
            for k, v in kept[0].request.items()
            if k in Settings.model_fields and k not in ("carry", "curves")
        }
    )
    extra: dict[str, list[Any]] = {}
    offered = instruments_in(list(newer), options.read_options())
    for name, (is_named, origins) in offered.items():
        if name in names or (len(names) == 1 and not is_named):
            extra.setdefault(name if name in names else names[0], []).extend(origins)
    used = {str(origin) for origins in extra.values() for origin in origins}
    for name, (_, origins) in offered.items():
        if not used.issuperset(map(str, origins)):
            raise InputError(f"{unknown('instrument', name, names)} Say which with NAME=PATH.")
    return extra


def _latest(signal: Signal, trial: Trial, tape: Tape, start: int) -> Signal:
    def iso(time: int) -> str:
        return as_moment(time, zoned=trial.instrument.zoned).isoformat()

    signal = replace(signal, time=iso(tape.marks["time"][-1]))
    try:
        with threadpool_limits(1):
            decisions = trial.strategy().start(trial.schedule(start)).feed(tape.points)
    except Exception as error:
        return replace(signal, note=f"It failed: {failure_text(error)}")
    if isinstance(clock := trial.tape_request.clock, EveryMove) and len(tape.points):
        anchor = tape.points["price"][-1:]
        size = trial.instrument.gap(clock.size).at(anchor)
        up, down = on_grid(
            anchor - tape.marks["adjustment"][-1] + np.array([1, -1]) * size
        ).tolist()
        signal = replace(signal, next_move_up=up, next_move_down=down)
    if not len(decisions):
        return replace(signal, position=0.0, note="It has made no decision yet.")
    time, forecast, position = decisions[-1].item()
    if trial.instrument.is_yield:
        signal = replace(signal, note="A position of +1 gains if the yield rises: short the bond.")
    return replace(
        signal,
        position=position,
        decided_at=iso(time),
        forecast=None if np.isnan(forecast) else forecast,
    )
