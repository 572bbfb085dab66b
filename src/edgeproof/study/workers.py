"""Running trials: one pass over each instrument's data, then its trials on any number of cores."""

from collections.abc import Iterator, Sequence
from functools import partial

from edgeproof.evaluation.tape import Recorder, Tape
from edgeproof.market.quotes import Columns, columns_of
from edgeproof.study.cluster import on_cluster
from edgeproof.study.computing import Outcome, compute
from edgeproof.study.cores import worker_pool
from edgeproof.study.progress import Progress
from edgeproof.study.requests import Batch
from edgeproof.study.trials import Trial

_QUICK_TRIALS_WORTH_WORKERS = 40
"""Workers take seconds to start, which is more than a few quick trials take."""


def run_batches(
    batches: Sequence[Batch],
    jobs: int | None,
    progress: Progress,
    *,
    scheduler: str | None,
    debug: bool,
) -> Iterator[tuple[Batch, Trial, Outcome]]:
    """Each trial's outcome as it finishes. `jobs` of None means every core."""
    owners = {trial.id: (batch, trial) for batch in batches for trial in batch.trials}
    total = len(owners)
    slow = sum(trial.spec.family.slow for _, trial in owners.values())
    work = taped_trials(batches, progress)
    if not total:
        return
    if not scheduler and (jobs == 1 or debug or (slow < 2 and total < _QUICK_TRIALS_WORTH_WORKERS)):
        for done, (trial, tape) in enumerate(work):
            advance = partial(_advance, progress, done, total)
            advance(0)
            yield *owners[trial.id], compute(trial, tape, advance, debug=debug)
        return

    _advance(progress, 0, total, 0)
    outcomes = on_cluster(scheduler, work, progress) if scheduler else _on_cores(work, jobs, total)
    for done, (trial_id, outcome) in enumerate(outcomes):
        _advance(progress, done, total, 1)
        yield *owners[trial_id], outcome


def _on_cores(
    work: Iterator[tuple[Trial, Tape]], jobs: int | None, total: int
) -> Iterator[tuple[str, Outcome]]:
    from joblib import delayed

    with worker_pool(jobs, total, ordered=False) as pool:
        yield from pool(delayed(_identified)(trial, tape) for trial, tape in work)


def _identified(trial: Trial, tape: Tape) -> tuple[str, Outcome]:
    return trial.id, compute(trial, tape)


def _advance(progress: Progress, done: int, total: int, share: float) -> None:
    progress("Running trials", done + share, total)


def taped_trials(batches: Sequence[Batch], progress: Progress) -> Iterator[tuple[Trial, Tape]]:
    for batch in batches:
        recorder = Recorder(batch.prices.calendar, (trial.tape_request for trial in batch.trials))
        tapes = recorder.record(_counted(batch, progress))
        for trial in batch.trials:
            tape = tapes[trial.tape_request]
            trial.start(tape.first_time, tape.last_time)  # refuse a late start before any work
        for trial in batch.trials:
            yield trial, tapes[trial.tape_request]


def _counted(batch: Batch, progress: Progress) -> Iterator[Columns]:
    rows = 0
    for piece in batch.prices.pieces():
        rows += len(piece)
        progress(f"Reading {batch.prices.name}", rows, None)
        yield columns_of(piece)
