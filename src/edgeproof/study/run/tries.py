"""Every try counts: which of a folder's trials a result brings up to date, and which is new."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain, count

from edgeproof.stats.looks import renewal
from edgeproof.stats.verdict import FEWEST_DAYS
from edgeproof.study.run.reopen import records_with_stand_ins, same_decisions
from edgeproof.study.store.digests import digest
from edgeproof.study.store.folder import StudyFolder
from edgeproof.study.store.records import InputDigests, Prefix, Prefixes, TrialRecord
from edgeproof.study.store.tables import Rows, whole_table
from edgeproof.study.trial import AnyBatch, AnyTrial
from edgeproof.study.workers.task import Outcome, TrialData


@dataclass(eq=False)
class Job:
    """A trial in this run. `record` is the folder's trial that it is, once that is known."""

    batch: AnyBatch
    trial: AnyTrial
    inputs: InputDigests
    number: int
    record: TrialRecord | None = None
    asked: bool = True
    """Whether the run names it. If not, it is an earlier trial that is being brought up to date."""

    @property
    def grid(self) -> tuple[str, str]:
        return self.trial.traits.grid, self.trial.name


class TryRegister:
    """The records of a folder's trials, as a run changes them."""

    def __init__(self, folder: StudyFolder) -> None:
        self._folder = folder
        self.records = records_with_stand_ins(folder)
        self.prefixes = Prefixes()
        self._ids_before = set(self.records)
        self._ids_by_key: dict[str, dict[str, None]] = {}
        for record in self.records.values():
            self._index(record)
        last = max((record.number for record in self.records.values()), default=-1)
        self._numbers = count(last + 1)

    def next_number(self) -> int:
        return next(self._numbers)

    def with_key(self, key: str) -> list[TrialRecord]:
        """List the trials that have this as their key or as their lineage."""
        records = map(self.records.get, self._ids_by_key.get(key, ()))
        return [record for record in records if record and key in (record.key, record.lineage)]

    def _index(self, record: TrialRecord) -> None:
        for key in (record.key, record.lineage):
            self._ids_by_key.setdefault(key, {})[record.id] = None

    def was_there(self, record: TrialRecord) -> bool:
        """Tell whether the trial was in the folder before this run."""
        return record.id in self._ids_before

    def keep(self, record: TrialRecord, tables: Mapping[str, Rows] | None = None) -> TrialRecord:
        record = self.records[record.id] = self._folder.trials.keep(record, tables)
        self._index(record)
        return record

    def new_id(self, key: str, history: Mapping[str, Prefix], decided: str) -> str:
        """Give an id for a new try. The first with a key has that key as its id."""
        others = (digest(key, history, decided, attempt)[:12] for attempt in count())
        return next(trial_id for trial_id in chain([key], others) if trial_id not in self.records)

    def why_stale(
        self, record: TrialRecord, inputs: InputDigests, trial: AnyTrial | None = None
    ) -> str | None:
        """Say why a result in hand no longer serves, or give None if it does."""
        if not self._folder.trials.is_whole(record) or not record.inputs.data:
            return "files were missing from the folder, or damaged"
        if inputs.program != record.inputs.program:
            return "this is another version of edgeproof"
        if inputs.data != record.inputs.data:
            return "the data changed"
        if trial is None:
            return None
        if inputs.options != record.inputs.options:
            return "it was read with other options"
        if record.result.verdict == "failed":
            return "the last attempt gave no result"
        return "the start moved" if trial.start(record.span) != record.start else None

    def continues(self, job: Job, old: TrialRecord, data: TrialData) -> bool:
        """Tell whether the data is that of an old trial, with any rows added at its end."""
        if old.inputs.data in (job.inputs.data, ""):
            return True
        if old.history is None:
            first, last = job.trial.span(data)
            return first == old.span[0] and last >= old.span[1]
        return self.prefixes.continues(job.trial.read(data), old.history)

    def replaced_by(self, job: Job, data: TrialData, outcome: Outcome) -> TrialRecord | None:
        """Give the trial that an outcome brings up to date, or None if the outcome is a new try.

        Any other failed attempts at the same try are dropped.
        """
        trial = job.trial
        kin = {old.id: old for key in (trial.key, trial.lineage) for old in self.with_key(key)}
        same = [
            old
            for old in kin.values()
            if self._is_same_try(job, old, data, outcome)
            and (old.has_result or self.was_there(old) or old is job.record)
        ]
        latest = max(same, key=lambda old: (old.has_result, old.number), default=None)
        for failure in (old for old in same if old is not latest and not old.has_result):
            self._folder.trials.drop(self.records.pop(failure.id))
        return latest

    def _is_same_try(self, job: Job, old: TrialRecord, data: TrialData, outcome: Outcome) -> bool:
        folder = self._folder
        traits = job.trial.traits
        if not old.has_result:
            return True
        if outcome.result.verdict == "failed" and folder.trials.is_whole(old):
            return False  # the old result still counts
        if not self.continues(job, old, data):
            return False
        if not (
            traits.user_written and outcome.tables and old.tables and folder.trials.is_whole(old)
        ):
            return True
        if old.settings_read not in (None, outcome.settings_read):
            return False
        if old.decided == outcome.decided or (traits.learns and old.start != outcome.start):
            return True
        only_edgeproof_changed = (
            old.inputs.program != job.inputs.program and old.inputs.data == job.inputs.data
        )
        if only_edgeproof_changed and old.settings_read is not None:
            return True
        before = folder.trials.table(old, "decisions")
        return same_decisions(before, whole_table(outcome.tables, "decisions"), whole=False)


def looks_after(old: TrialRecord | None, outcome: Outcome) -> tuple[int, float | None]:
    """Count the looks at a trial, with the `renewal` of its evidence since the first.

    A result that was too short to pass was no look.
    """
    if old is None:
        return 1, None
    result = old.result
    before = old.start, old.span[1]
    now = outcome.start, outcome.span[1]
    if not old.span[1]:  # its record was lost, and only the count of its days is known
        before = 0, result.days or 0
        now = 0, outcome.result.days or 0
    if now[1] <= before[1] or (result.days or 0) < FEWEST_DAYS or result.bets == 0:
        return result.looks, old.renewed
    step = renewal(before, now)
    return result.looks + 1, (old.renewed or 0.0) + step
