"""A study's trial, run again from its start so that it can go on past the study's end."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import polars as pl

from edgeproof.engine.targets import Targets
from edgeproof.errors import InputError, unknown
from edgeproof.live.recall import OTHER_HARDWARE, Recall
from edgeproof.strategies.specs import file_named, parse_specs
from edgeproof.strategies.user.hidden_data.file_watch import watched
from edgeproof.study.backtest.trial import Backtest
from edgeproof.study.run.reopen import ChangedError, records_with_stand_ins, same_decisions
from edgeproof.study.store import trust
from edgeproof.study.store.digests import digest, program_digest
from edgeproof.study.store.folder import StudyFolder
from edgeproof.study.store.records import Prefixes, TrialRecord
from edgeproof.study.store.results import merged
from edgeproof.study.strategy_trial import EngineRun, StrategyTrial, decisions_digest
from edgeproof.threads import on_one_thread
from edgeproof.validation.look_ahead import audit

Data = TypeVar("Data")
Postings = TypeVar("Postings")
_ADVICE = "Run it into the study again."
_NEEDS_LATER_ROWS = (
    "It decides a row by whether later rows exist, which is not known live. Decide the last row "
    "like any other, and take the end of a day or a month from `time`."
)


def finished_records(folder: StudyFolder) -> list[TrialRecord]:
    """List the trials that the last finished run judged, each with its verdict."""
    rows = {row["trial"]: row for row in folder.finished_rows()}
    records = []
    for record in records_with_stand_ins(folder).values():
        row = rows.get(record.id)
        if row and record.damaged:
            records.append(record)
        elif row and row["net_return"] == record.result.net_return:
            judged = {key: row.get(key) for key in ("verdict", "reason", "holdout_verdict")}
            if judged["holdout_verdict"] == "looks-ahead":
                judged |= {"verdict": "looks-ahead", "reason": None}
            records.append(replace(record, result=merged(record.result, **judged)))
    return records


def why_unusable(record: TrialRecord, stand_in: object = None) -> str | None:
    """Say why a trial can't be run again from its folder and any `stand_in`, if it can't."""
    if record.damaged:
        return f"Its files in the folder are damaged. {_ADVICE}"
    if not record.has_result or record.result.verdict == "looks-ahead":
        return f"Its verdict is {record.result.verdict}."
    if record.result.imported:
        return "It was made elsewhere, so only its results are here."
    if record.result.needs_later_rows:
        return _NEEDS_LATER_ROWS
    if record.entry.get("from_python") and stand_in is None:
        return (
            "It was an object in Python, which the folder cannot hold. In Python, give that "
            "object, or the study that `run` gave."
        )
    return None


class LooksAheadError(ChangedError):
    """A trial that the study did not audit has failed its audit now."""


class Replayer:
    """Runs a study's trials on from its start, and leaves their positions open."""

    def __init__(self, folder: StudyFolder, records: Sequence[TrialRecord]) -> None:
        self._packs = folder.trials
        self._records = records
        self._prefixes = Prefixes()
        self.notes: dict[str, str] = {}
        """What to know of a trial's replay, by its id."""

    def run(
        self, record: TrialRecord, trial: StrategyTrial[Data, Postings], data: Data
    ) -> EngineRun[Data, Postings]:
        """It is refused unless it makes the very decisions that were judged."""
        if record.history and not self._prefixes.continues(trial.read(data), record.history):
            raise ChangedError(f"Its data is not the data that the study judged. {_ADVICE}")
        if not self._packs.is_whole(record):
            raise ChangedError(f"Its files in the folder are damaged. {_ADVICE}")
        recall = Recall(self._packs, record, self._records)
        engine = trial.engine(data, record.start)
        if isinstance(trial, Backtest):
            engine = replace(engine, allocator=trial.setup.allocator(record.start, recall))  # type: ignore[arg-type]
        with on_one_thread(), watched() as watch:
            targets, postings = engine.feed(data)
        fits_have_changed = recall.fits_differ and not recall.only_hardware_may_differ
        if fits_have_changed or not self._were_judged(record, targets):
            raise ChangedError(f"It no longer makes the decisions that the study judged. {_ADVICE}")
        files, _ = trial.files_and_tables(watch, record.start, targets)
        if record.settings_read not in (None, files):
            raise ChangedError(
                f"A file that it reads has changed since the study judged it. {_ADVICE}"
            )
        if record.result.audited is False:
            _audit_now(record, trial, data)
        if recall.fits_differ:
            self.notes[record.id] = OTHER_HARDWARE
        return EngineRun(engine, data, record.start, targets, postings)

    def _were_judged(self, record: TrialRecord, targets: Targets) -> bool:
        return decisions_digest(targets) == record.decided or same_decisions(
            self._packs.table(record, "decisions"), _table_of(targets), whole=True
        )


def _audit_now(record: TrialRecord, trial: StrategyTrial[Data, Postings], data: Data) -> None:
    """Audit a trial. A pass is remembered on this machine, so that only the first morning waits."""
    audited = digest(record.key, record.inputs.data, record.decided, program_digest())
    if trust.recall("audited", audited):
        return
    with on_one_thread():
        report = audit(trial.engine(data, record.start).allocator.probes(data), record.start)
    if report.finding:
        finding = report.finding.describe(zoned=record.result.zone is not None)
        raise LooksAheadError(f"It looks ahead. {finding}")
    if report.needs_later_rows:
        raise ChangedError(_NEEDS_LATER_ROWS)
    trust.remember("audited", audited)


def _table_of(targets: Targets) -> pl.DataFrame:
    tables = (
        pl.DataFrame({"time": decisions.times, **decisions.columns}, nan_to_null=True).with_columns(
            instrument=pl.lit(name)
        )
        for name, decisions in targets.decisions.items()
    )
    return pl.concat(tables, how="diagonal")


def matching_records(
    records: Sequence[TrialRecord], strategy: object, instrument: str | None = None
) -> list[TrialRecord]:
    """Pick the trials that an id, a SPEC or an object from Python stands for."""
    names = list(dict.fromkeys(record.result.instrument for record in records))
    if instrument is not None and instrument not in names:
        raise unknown("instrument", instrument, names)
    records = [record for record in records if instrument in (None, record.result.instrument)]
    matches = [record for record in records if record.id == strategy]
    if not matches:
        identities = _identities(strategy)
        matches = [record for record in records if record.identity in identities]
    spelt_so = [record for record in records if record.result.strategy == strategy]
    matches = [record for record in spelt_so if "select" in record.entry] or matches or spelt_so
    if not matches:
        known = dict.fromkeys(record.result.strategy for record in records)
        raise unknown("trial", str(strategy), known)
    # Of one trial's versions on the same files, only the latest can still be run.
    return list({(record.key, *record.files): record for record in matches}.values())


def _identities(strategy: object) -> set[str]:
    """Give the identity of each SPEC in a strategy. A user's file that is named is trusted."""
    try:
        file = file_named(strategy, Path.cwd()) if isinstance(strategy, str) else None
        if file and file.is_file():
            trust.allow_to_run(file, named=True)
        return {spec.identity for spec in parse_specs(strategy, Path.cwd())}
    except InputError:  # a user's file may be named from another folder
        return set()


def stand_in_for(record: TrialRecord, named: object, given: Sequence[object]) -> object:
    """Give the objects from Python that a trial needs: the one `named`, or all that were run."""
    if not isinstance(named, str):
        return named
    return given if record.entry.get("from_python") and given else None
