"""A run into a study folder: compute what is new or changed, and keep the rest."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from edgeproof.errors import InputError
from edgeproof.market.sources import gather
from edgeproof.strategies.specs import check_trial_count
from edgeproof.study.computing import Outcome
from edgeproof.study.digests import digest
from edgeproof.study.folder import Kept, StudyFolder
from edgeproof.study.progress import Progress
from edgeproof.study.requests import Batch, expand
from edgeproof.study.run_log import RunLog, grouped
from edgeproof.study.settings import Settings
from edgeproof.study.study_file import entry_of, request_of
from edgeproof.study.trials import Trial
from edgeproof.study.wording import counted
from edgeproof.study.workers import run_batches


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
    log = RunLog(folder, [trial.id for batch in batches for trial in batch.trials], "trial")
    check_trial_count(len(log.numbers))

    def compute(stale: list[Batch]) -> None:
        for batch, trial, outcome in run_batches(
            stale, jobs, progress, scheduler=scheduler, debug=debug
        ):
            log.keep(_to_keep(folder, batch, trial, outcome, log.numbers[trial.id]), outcome.tables)

    compute(_sift(folder, batches, log))
    for batch in _sift(folder, _reopen(folder, log.turn_to_earlier(), log), log):
        log.outdated.update(trial.id for trial in batch.trials)
        try:
            compute([batch])
        except InputError as error:  # an earlier trial's trouble must not stop this run
            log.notices.append(
                f"Kept earlier trials on {batch.prices.name} as last computed. {error}"
            )
    log.finish()
    return log


def _sift(folder: StudyFolder, batches: Sequence[Batch], log: RunLog) -> list[Batch]:
    """The batches, cut down to the trials to compute."""
    for batch in batches:
        stale = []
        for trial in batch.trials:
            inputs = batch.inputs(trial.settings)  # before the data is read, in case it changes
            if log.must_compute(trial.id, inputs, partial(_why_ask_again, trial)):
                stale.append(trial)
            else:
                _relabel(folder, log.kept[trial.id], batch, trial)
        batch.trials = stale
    return [batch for batch in batches if batch.trials]


def _why_ask_again(trial: Trial, old: Kept) -> str | None:
    if trial.spec.from_python:
        return "an object from Python may read anything, so it is never taken as unchanged"
    return "the start moved" if trial.start(*old.span) != old.start else None


def _reopen(folder: StudyFolder, earlier: list[Kept], log: RunLog) -> list[Batch]:
    """The folder's other trials, to see whether they are still current."""
    built_in = []
    for old in earlier:
        if old.figures["user_written"]:
            _check_own(folder, old, log)
        else:
            built_in.append(old)
    batches = []
    for group in grouped(built_in, lambda old: digest(old.instrument, old.request["data"])):
        try:
            requests = [
                replace(request_of(old.request, folder.path, {}), pinned=None) for old in group
            ]
            reopened = expand(requests)
        except InputError as error:
            log.notices.append(
                f"Kept {counted(len(group), 'trial')} on {group[0].instrument} unchecked, as "
                f"last computed. {error}"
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
        batch = Batch(gather(request.data, settings.read_options())[0])
        current = batch.inputs(settings) == old.inputs
    except InputError:
        current = False
    if not current:
        log.outdated.add(old.trial)
        log.notices.append(
            f"{old.strategy} on {old.instrument} still counts, but its data or edgeproof has "
            "changed. Name it in a run to recompute it."
        )


def _relabel(folder: StudyFolder, old: Kept, batch: Batch, trial: Trial) -> None:
    """The same trial may be spelt another way, or its data may have moved."""
    request = entry_of(trial, batch.paths(folder), old.start)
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
        request=entry_of(trial, batch.paths(folder), outcome.start),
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
