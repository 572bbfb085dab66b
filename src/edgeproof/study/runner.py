"""A run into a study folder: compute what is new or changed, and keep the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from edgeproof.errors import InputError
from edgeproof.strategies.specs import check_trial_count
from edgeproof.study.computing import Outcome
from edgeproof.study.folder import Kept, StudyFolder
from edgeproof.study.progress import Progress
from edgeproof.study.requests import Batch, expand
from edgeproof.study.study_file import entry_of, request_of
from edgeproof.study.trials import Trial, digest
from edgeproof.study.workers import run_batches


@dataclass
class RunLog:
    """What a run did, for its user."""

    asked: list[str]
    """The ids of the trials that it was asked for."""
    notices: list[str] = field(default_factory=list)


def update(
    folder: StudyFolder,
    batches: Sequence[Batch],
    jobs: int | None,
    progress: Progress,
    *,
    debug: bool,
) -> RunLog:
    """Bring every trial in the locked `folder`, old or asked for now, up to date."""
    kept = folder.kept()
    log = RunLog([trial.id for batch in batches for trial in batch.trials])
    _check_nothing_is_lost(folder, {*kept, *log.asked})
    check_trial_count(len({*kept, *log.asked}))
    earlier = [old for old in kept.values() if old.trial not in log.asked]
    if earlier:
        log.notices.append(f"Judged together with {_trials(len(earlier))} already in the folder.")
    numbers = {
        trial_id: number for number, trial_id in enumerate(dict.fromkeys([*kept, *log.asked]))
    }

    reasons: dict[str, int] = {}
    to_compute = []
    for batch in _merged([*batches, *_reopen(folder, earlier, log)]):
        stale = []
        for trial in batch.trials:
            old = kept.get(trial.id)
            reason = old and _why_stale(folder, old, batch, trial, asked=trial.id in log.asked)
            if old is None or reason:
                stale.append(trial)
            else:
                _relabel(folder, old, batch, trial)
            if old and (reason or trial.id in log.asked):
                reasons[reason or ""] = reasons.get(reason or "", 0) + 1
        if stale:
            batch.trials = stale
            batch.inputs(stale[0])  # before the data is read, in case it changes meanwhile
            to_compute.append(batch)
    for reason, count in reasons.items():
        log.notices.append(
            f"Recomputed {_trials(count)}: {reason}." if reason else f"Reused {_trials(count)}."
        )
    for batch, trial, outcome in run_batches(to_compute, jobs, progress, debug=debug):
        folder.keep(_to_keep(folder, batch, trial, outcome, numbers[trial.id]), outcome.tables)
    return log


def _trials(count: int) -> str:
    return f"{count:,} trial{'s' * (count != 1)}"


def _check_nothing_is_lost(folder: StudyFolder, known: set[str]) -> None:
    listed = {row["trial"] for row in (folder.summary() or {}).get("trials", [])}
    if lost := listed - known:
        raise InputError(
            f"{folder.path} lists {_trials(len(lost))} missing from its trials folder. "
            f"Restore the record first, with: edgeproof run {folder.path / 'study.toml'}"
        )


def _reopen(folder: StudyFolder, earlier: list[Kept], log: RunLog) -> list[Batch]:
    """The folder's other trials, to see whether they are still current."""
    by_data: dict[str, list[Kept]] = {}
    for old in earlier:
        by_data.setdefault(digest(old.instrument, old.request["data"]), []).append(old)
    batches = []
    for group in by_data.values():
        try:
            requests = [
                replace(request_of(old.request, folder.path, {}), pinned=None) for old in group
            ]
            reopened = expand(requests)
        except InputError as error:
            log.notices.append(
                f"Kept {_trials(len(group))} on {group[0].instrument} unchecked, as last "
                f"computed. {error}"
            )
            continue
        for batch in reopened:
            batch.trials = [t for t in batch.trials if t.id in {old.trial for old in group}]
        batches += reopened
    return batches


def _merged(batches: list[Batch]) -> list[Batch]:
    merged: dict[str, Batch] = {}
    for batch in batches:
        if merged.setdefault(batch.key, batch) is not batch:
            merged[batch.key].trials += batch.trials
    return list(merged.values())


def _why_stale(
    folder: StudyFolder, old: Kept, batch: Batch, trial: Trial, *, asked: bool
) -> str | None:
    inputs = batch.inputs(trial)
    if inputs["data"] != old.inputs["data"]:
        return "the data changed"
    if inputs["program"] != old.inputs["program"]:
        return "this is another version of edgeproof"
    if not folder.is_whole(old):
        return "files were missing from the folder"
    if asked and old.problem:
        return "the last attempt gave no result"
    if asked and trial.start(*old.span) != old.start:
        return "the start moved"
    return None


def _relabel(folder: StudyFolder, old: Kept, batch: Batch, trial: Trial) -> None:
    """The same trial may be spelt another way, or its data may have moved."""
    request = entry_of(trial, batch.paths(folder.path), old.start)
    if request != old.request:
        folder.keep(replace(old, strategy=trial.spec.label, request=request))


def _to_keep(
    folder: StudyFolder, batch: Batch, trial: Trial, outcome: Outcome, number: int
) -> Kept:
    zone, inputs = trial.instrument.zone, batch.inputs(trial)
    return Kept(
        trial=trial.id,
        number=number,
        instrument=trial.instrument.name,
        strategy=trial.spec.label,
        zone=zone.name if zone else None,
        request=entry_of(trial, batch.paths(folder.path), outcome.start),
        inputs=inputs,
        start=outcome.start,
        span=list(outcome.span),
        problem=outcome.problem,
        error=outcome.error,
        figures=outcome.figures | {"yardstick": trial.spec.family.yardstick},
        details=outcome.details,
        set_aside=batch.prices.tally.lines(),
        files=digest(inputs, outcome.start, outcome.problem)[:8],
    )
