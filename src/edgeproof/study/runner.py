"""A run into a study folder: compute what is new or changed, and keep the rest."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from edgeproof.errors import InputError
from edgeproof.market.sources import gather
from edgeproof.strategies.specs import check_trial_count
from edgeproof.study.computing import Outcome
from edgeproof.study.folder import Kept, StudyFolder
from edgeproof.study.progress import Progress
from edgeproof.study.requests import Batch, expand
from edgeproof.study.settings import Settings
from edgeproof.study.study_file import entry_of, request_of
from edgeproof.study.trials import Trial, digest
from edgeproof.study.workers import run_batches


@dataclass
class RunLog:
    """What a run did, for its user."""

    asked: list[str]
    """The ids of the trials that it was asked for."""
    notices: list[str] = field(default_factory=list)
    outdated: set[str] = field(default_factory=set)
    """The trials that are no longer current, and that this run could not recompute."""


def update(
    folder: StudyFolder,
    batches: Sequence[Batch],
    jobs: int | None,
    progress: Progress,
    *,
    scheduler: str | None,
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
    numbers = {trial: number for number, trial in enumerate(dict.fromkeys([*kept, *log.asked]))}
    reasons: Counter[str] = Counter()

    def compute(stale: list[Batch]) -> None:
        for batch, trial, outcome in run_batches(
            stale, jobs, progress, scheduler=scheduler, debug=debug
        ):
            folder.keep(_to_keep(folder, batch, trial, outcome, numbers[trial.id]), outcome.tables)
            log.outdated.discard(trial.id)
            if trial.id in why:
                reasons[why[trial.id]] += 1

    why: dict[str, str] = {}
    stale = _sift(folder, kept, batches, why, asked=True)
    compute(stale)
    for batch in _sift(folder, kept, _reopen(folder, earlier, log), why, asked=False):
        log.outdated.update(trial.id for trial in batch.trials)
        try:
            compute([batch])
        except InputError as error:  # an earlier trial's trouble must not stop this run
            log.notices.append(
                f"Kept earlier trials on {batch.prices.name} as last computed. {error}"
            )
    if reused := len(log.asked) - sum(len(batch.trials) for batch in stale):
        log.notices.append(f"Reused {_trials(reused)}.")
    log.notices += [f"Recomputed {_trials(count)}: {reason}." for reason, count in reasons.items()]
    return log


def _sift(
    folder: StudyFolder,
    kept: dict[str, Kept],
    batches: Sequence[Batch],
    why: dict[str, str],
    *,
    asked: bool,
) -> list[Batch]:
    """The batches, cut down to the trials to compute. `why` gets the reason for old ones."""
    for batch in batches:
        stale = []
        for trial in batch.trials:
            batch.inputs(trial.settings)  # before the data is read, in case it changes meanwhile
            old = kept.get(trial.id)
            if old and (reason := _why_stale(folder, old, batch, trial, asked=asked)):
                why[trial.id] = reason
            if old is None or trial.id in why:
                stale.append(trial)
            else:
                _relabel(folder, old, batch, trial)
        batch.trials = stale
    return [batch for batch in batches if batch.trials]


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
        if old.figures["user_written"]:
            _check_own(folder, old, log)
            continue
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


def _check_own(folder: StudyFolder, old: Kept, log: RunLog) -> None:
    """A user's code is run only when a run names it, never because a folder does."""
    try:
        request = request_of(old.request, folder.path, {})
        settings = Settings.check(request.settings)
        current = (
            Batch(gather(request.data, settings.read_options())[0]).inputs(settings) == old.inputs
        )
    except InputError:
        current = False
    if not current:
        log.outdated.add(old.trial)
        log.notices.append(
            f"{old.strategy} on {old.instrument} still counts, but its data or edgeproof has "
            "changed. Name it in a run to recompute it."
        )


def _why_stale(
    folder: StudyFolder, old: Kept, batch: Batch, trial: Trial, *, asked: bool
) -> str | None:
    inputs = batch.inputs(trial.settings)
    if inputs["data"] != old.inputs["data"]:
        return "the data changed"
    if inputs["program"] != old.inputs["program"]:
        return "this is another version of edgeproof"
    if not folder.is_whole(old):
        return "files were missing from the folder"
    if asked and trial.spec.from_python:
        return "an object from Python may read anything, so it is never taken as unchanged"
    if asked and old.problem == "failed":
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
    zone, inputs = trial.instrument.zone, batch.inputs(trial.settings)
    family = trial.spec.family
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
        figures=outcome.figures
        | {
            "yardstick": family.yardstick,
            "user_written": family.user_written,
            "identity": trial.spec.identity,
        },
        details=outcome.details,
        set_aside=[*batch.prices.tally.lines(), *outcome.warnings],
        files=digest(inputs, outcome.start, outcome.problem)[:8],
    )
