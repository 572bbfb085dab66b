"""Opening a study's hold-out for some of its trials."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from edgeproof.errors import InputError
from edgeproof.live.replay import Replayer, finished_records, matching_records, stand_in_for
from edgeproof.settings.progress import Progress
from edgeproof.stats.looks import renewal
from edgeproof.study.backtest.trial import Backtest
from edgeproof.study.planner import Planner
from edgeproof.study.run.openings import Opening, keep_opening, openings_in
from edgeproof.study.run.reopen import reopen
from edgeproof.study.store.folder import StudyFolder
from edgeproof.study.store.records import TrialRecord
from edgeproof.study.store.results import merged
from edgeproof.study.store.return_tables import returns_in
from edgeproof.study.workers.task import Task, compute


def open_holdout(
    folder: StudyFolder,
    strategies: Sequence[object],
    given: Sequence[object],
    progress: Progress,
    *,
    trust: bool,
) -> list[str]:
    """Run the named trials on through the sealed data, and keep what they made. Give their ids.

    `given` are the strategies that the study was run with from Python, if they are at hand.
    """
    records = finished_records(folder)
    if not any(record.result.sealed_from for record in records):
        raise InputError(f"{folder.path} has no hold-out. Make a study with `holdout`.")
    if not strategies:
        raise InputError("Name the trials to open with `strategy`. Each one opened raises the bar.")
    picked = {
        record.id: (record, strategy)
        for strategy in strategies
        for record in matching_records(records, strategy)
    }
    blends = [record.id for record, strategy in picked.values() if strategy == "blend"]
    if len(blends) > 1:
        raise InputError(f"The study has several blends. Name one by its id: {', '.join(blends)}.")
    picked = {
        key: (record, stand_in_for(record, named, given)) for key, (record, named) in picked.items()
    }
    for record, stand_in in picked.values():
        if not record.has_result or (record.entry.get("from_python") and stand_in is None):
            why = (
                "Give its object, or for a blend the study that run gave."
                if record.has_result
                else "It has no result."
            )
            raise InputError(f"{record.result.strategy} can't be confirmed. {why}")
    planner = Planner()
    for done, (record, stand_in) in enumerate(picked.values()):
        progress("Opening the hold-out", done, len(picked))
        keep_opening(folder, _opened(folder, record, planner, stand_in, progress, trust=trust))
    return list(picked)


def _opened(
    folder: StudyFolder,
    record: TrialRecord,
    planner: Planner,
    stand_in: object,
    progress: Progress,
    *,
    trust: bool,
) -> Opening:
    batch, trial = reopen(folder, record, planner, trust=trust, strategy=stand_in)
    assert isinstance(trial, Backtest)
    trial = Backtest(replace(trial.setup, is_judged_in_part=True))
    ((_, data),) = batch.load([trial], progress)
    # This refuses a trial that has changed. Its audit comes next, on all the data.
    Replayer(folder, []).run(
        replace(record, result=merged(record.result, audited=None)), trial, data
    )
    (outcome,) = compute([Task(trial, audits=trial.traits.user_written)], data)
    result = outcome.result
    if result.verdict == "failed":
        raise InputError(f"{result.strategy} failed in the hold-out: {result.error}")
    before = openings_in(folder).get(record.id)
    opened = [*(before.opened if before else ()), datetime.now(UTC).isoformat(timespec="seconds")]
    if result.verdict == "looks-ahead":
        return Opening(record.id, opened, {}, error=result.error)
    judged = folder.trials.returns(record)
    assert judged is not None
    returns = returns_in(outcome.tables).after(int(judged.days[-1]))
    if not len(returns):
        raise InputError(f"{result.instrument} has no data in the hold-out.")
    renewed = before.renewed if before else None
    if before and (earlier := before.daily()) and len(returns) > len(earlier):
        renewed = (renewed or 0.0) + renewal((0, len(earlier)), (0, len(returns)))
    bets = max((result.bets or 0) - (record.result.bets or 0), int(returns.active_days > 0))
    return Opening(record.id, opened, Opening.columns_of(returns), bets, renewed)
