"""A run into a study folder: compute what is new or changed, and keep the rest."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from edgeproof.errors import InputError
from edgeproof.settings.messages import counted
from edgeproof.strategies.grids import check_trial_count
from edgeproof.study.judge import JudgedTrial, best_first, judged
from edgeproof.study.planner import Plan, Planner
from edgeproof.study.run.disk_room import DiskRoom
from edgeproof.study.run.openings import with_openings
from edgeproof.study.run.reopen import reopen
from edgeproof.study.run.seal import within_the_seal
from edgeproof.study.run.study_file import names_users_code
from edgeproof.study.run.tries import Job, TryRegister, looks_after
from edgeproof.study.store.folder import StudyFolder
from edgeproof.study.store.records import CHECKS, Digests, TrialRecord, part_id
from edgeproof.study.store.results import merged
from edgeproof.study.trial import AnyBatch, AnyTrial
from edgeproof.study.workers.dispatch import Workers
from edgeproof.study.workers.task import Outcome, Task, TrialData

_AUDITED_OF_A_GRID = 3
_AUDITED_BEST = 3
_AUDITED_VERDICTS = ("edge", "unproven", "costs-eat-it")


class Run:
    """One run into a locked folder."""

    def __init__(self, folder: StudyFolder, workers: Workers) -> None:
        self._folder = folder
        self._workers = workers
        self._digests = Digests(folder.as_parquet)
        self._tries = TryRegister(folder)
        self._jobs: list[Job] = []
        self._outdated: set[str] = set()
        self._simulated: dict[tuple[AnyBatch, str], bool] = {}
        self._reused = 0
        self._recomputed = Counter[str]()
        self.notices: list[str] = []

    @property
    def asked(self) -> list[str]:
        """The ids of the trials that it was asked for."""
        return [job.record.id for job in self._jobs if job.record]

    def update(self, plans: Sequence[Plan]) -> list[JudgedTrial]:
        """Bring every trial, old or asked for now, up to date, and judge them all."""
        planner = Planner()
        tries = self._tries
        plans = within_the_seal(plans, tries.records.values(), planner)
        planned = dict.fromkeys(pair for plan in plans for pair in plan.expand(planner))
        new = sum(not tries.with_key(trial.key) for _, trial in planned)
        check_trial_count(len(tries.records) + new)
        self._folder.spare(
            source for batch, trial in planned for source in batch.data_sources(trial)
        )
        self._jobs = [self._job(batch, trial) for batch, trial in planned]
        audited = set(filter(self._may_need_an_audit, _spread_of_each_grid(self._jobs)))
        tasks = {job: self._task(job, audits=job in audited) for job in self._jobs}
        self._compute({job: task for job, task in tasks.items() if task})
        asked = set(self.asked)
        earlier = [record for record in tries.records.values() if record.id not in asked]
        if self._reused:
            self.notices.insert(0, f"Reused {counted(self._reused, 'trial')}.")
        self.notices[:0] = planner.notices
        if earlier:
            self.notices.append(
                f"Judged together with {counted(len(earlier), 'trial')} already in the folder."
            )
        self._refresh(earlier)
        trials = self._judge_and_audit()
        self.notices += [
            f"Recomputed {counted(number, 'trial')}: {why}."
            for why, number in self._recomputed.items()
        ]
        self._folder.trials.tidy(list(tries.records.values()))
        return with_openings(trials, self._folder)

    def _job(self, batch: AnyBatch, trial: AnyTrial) -> Job:
        inputs = self._digests.inputs(batch.data_sources(trial))
        return Job(
            batch,
            trial,
            replace(inputs, options=str(batch.options() or "")),
            self._tries.next_number(),
        )

    def _may_need_an_audit(self, job: Job) -> bool:
        """A study.toml lists a grid's trials singly. One that its grid spared is spared again."""
        earlier = self._tries.with_key(job.trial.key)
        is_listed_singly = job.trial.traits.grid == job.trial.traits.label
        return not (is_listed_singly and any(old.result.audited is False for old in earlier))

    def _task(self, job: Job, *, audits: bool) -> Task | None:
        """Give the work that a job needs, or None if a result in hand serves.

        Users' code may read anything, so it must show that it still decides as it did.
        """
        trial = job.trial
        current = [
            record
            for record in self._tries.with_key(trial.key)
            if not self._tries.why_stale(record, job.inputs, trial)
        ]
        if not current:
            return Task(trial, audits)
        job.record = record = current[-1]
        if trial.traits.user_written:
            return Task(trial, audits, (record.decided, record.settings_read))
        self._reuse(job, record)
        return None

    def _reuse(self, job: Job, old: TrialRecord) -> None:
        """Keep a result. The same trial may be spelt another way, or its data may have moved."""
        names = job.trial.names()
        result = merged(
            old.result,
            strategy=names.strategy,
            group=names.group,
            parameters=names.parameters,
            simulated=names.simulated,
            ruled_out=names.ruled_out,
            sealed_from=names.sealed_from,
        )
        entry = job.batch.entry(job.trial, self._folder, old.start, old.entry)
        job.record = replace(old, result=result, entry=entry, files=self._files(job))
        if job.record != old:
            self._tries.keep(job.record)
        self._reused += 1

    def _files(self, job: Job) -> list[str]:
        sources = job.batch.data_sources(job.trial)
        return list(dict.fromkeys(job.batch.place(source, self._folder) for source in sources))

    def _compute(self, tasks: dict[Job, Task], doing: str = "Running") -> None:
        jobs = {job.trial: job for job in tasks}

        def work() -> Iterator[tuple[Task, TrialData]]:
            for batch in dict.fromkeys(job.batch for job in tasks):
                trials = [job.trial for job in tasks if job.batch is batch]
                for trial, data in batch.load(trials, self._workers.progress):
                    job = jobs[trial]
                    if job.asked or (job.record and self._tries.continues(job, job.record, data)):
                        yield tasks[job], data
                for notice in batch.notices:
                    self._note(notice)

        room = DiskRoom(self._folder, len(tasks))
        for finished in self._workers.run(list(tasks.values()), work(), doing):
            for task, outcome in zip(finished.tasks, finished.outcomes, strict=True):
                job = jobs[task.trial]
                if outcome.as_expected and job.record:
                    self._reuse(job, job.record)
                else:
                    self._keep(job, finished.data, outcome)
            self._folder.trials.flush()
            room.check(finished.outcomes)
        self._folder.trials.flush()

    def _keep(self, job: Job, data: TrialData, outcome: Outcome) -> None:
        trial = job.trial
        batch = job.batch
        tries = self._tries
        old = tries.replaced_by(job, data, outcome)
        history = tries.prefixes.of(trial.read(data))
        trial_id = old.id if old else tries.new_id(trial.key, history, outcome.decided)
        set_aside = _without_folders(batch.set_aside(trial, data), batch.data_sources(trial))
        looks, renewed = looks_after(old, outcome)
        result = merged(trial.filed_as(outcome.result, trial_id), set_aside=set_aside, looks=looks)
        is_good = (result.sharpe or 0) > 0 and not outcome.details.quoted
        record = TrialRecord(
            result=result,
            parts=[
                merged(trial.filed_as(part, trial_id), trial=part_id(trial_id, part.instrument))
                for part in outcome.parts
            ],
            key=trial.key,
            lineage=trial.lineage,
            renewed=renewed,
            number=old.number if old else job.number,
            identity=trial.traits.identity,
            entry=batch.entry(trial, self._folder, outcome.start, old.entry if old else {}),
            files=self._files(job),
            inputs=job.inputs,
            history=history,
            settings_read=outcome.settings_read,
            decided=outcome.decided,
            checks=CHECKS,
            start=outcome.start,
            span=outcome.span,
            details=replace(outcome.details, simulated=is_good and self._is_simulated(job)),
            order_columns=outcome.order_columns,
        )
        if old and tries.was_there(old):
            if why := tries.why_stale(old, job.inputs, trial):
                self._recomputed[why] += 1
        elif not old and record.has_result and any(map(tries.was_there, tries.with_key(trial.key))):
            self._note(
                f"{record.result.family} on {trial.name} is a new try, as its data or what its "
                "code reads has changed. The old one still counts."
            )
        if outcome.error_notes:
            self._note(outcome.error_notes)
        job.record = tries.keep(record, outcome.tables)
        self._outdated.discard(trial_id)

    def _is_simulated(self, job: Job) -> bool:
        data = job.batch, job.trial.name
        if data not in self._simulated:
            self._simulated[data] = job.batch.is_simulated(job.trial)
        return self._simulated[data]

    def _note(self, notice: str) -> None:
        if notice not in self.notices:
            self.notices.append(notice)

    def _refresh(self, earlier: Sequence[TrialRecord]) -> None:
        """Compute again the folder's other trials whose data or edgeproof has changed."""
        planner = Planner()
        stale: dict[str, list[Job]] = {}
        unchecked = Counter[tuple[str, str]]()
        for record in earlier:
            try:
                if job := self._job_to_refresh(record, planner):
                    stale.setdefault(record.result.instrument, []).append(job)
            except InputError as error:
                unchecked[record.result.instrument, str(error)] += 1
        for (name, why), number in unchecked.items():
            self._note(
                f"Kept {counted(number, 'trial')} on {name} unchecked, as last computed. {why}"
            )
        for name, jobs in stale.items():
            try:
                self._compute({job: Task(job.trial) for job in jobs})
            except InputError as error:  # an earlier trial's trouble must not stop this run
                self._note(f"Kept earlier trials on {name} as last computed. {error}")
                continue
            if left := sum(job.record.id in self._outdated for job in jobs if job.record):
                self._note(
                    f"The data of {counted(left, 'earlier trial')} on {name} has been "
                    "replaced. They still count, as last computed."
                )

    def _job_to_refresh(self, record: TrialRecord, planner: Planner) -> Job | None:
        """Give the job that brings a trial up to date, if it needs one.

        A user's code is run only when a run names it, and never because a folder does.
        """
        paths = [self._folder.locate(name) for name in record.files]
        if missing := [path for path in paths if not path.is_file()]:
            raise InputError(f"No file matches {missing[0]}.")
        if not self._tries.why_stale(record, self._digests.inputs(paths)):
            return None
        self._outdated.add(record.id)
        if names_users_code(record.entry):
            self._note(
                f"{record.result.family} on {record.result.instrument} still counts, but its data "
                "or edgeproof has changed. Name it in a run to recompute it."
            )
            return None
        job = self._job(*reopen(self._folder, record, planner, pinned=False))
        job.record = record
        job.asked = False
        return job

    def _judge_and_audit(self) -> list[JudgedTrial]:
        """Judge the trials. One that looks good is audited, as are a leak's siblings."""
        trials: list[JudgedTrial] = []
        while True:
            records = [(job, job.record) for job in self._jobs if job.record]
            leaky = {
                _kin_of(record) for _, record in records if record.result.verdict == "looks-ahead"
            }
            unaudited = {
                record.id: job
                for job, record in records
                if record.result.audited is False and record.has_result
            }
            wanted = [
                job for job in unaudited.values() if job.record and _kin_of(job.record) in leaky
            ]
            if not wanted:
                self._workers.progress("Judging the trials", 0, None)
                trials = judged(self._folder, self._tries.records.values(), self._outdated, trials)
                results = [trial.result for trial in trials]
                best = [results[place] for place in best_first(results)[:_AUDITED_BEST]]
                best += [result for result in results if result.verdict in _AUDITED_VERDICTS]
                ids = dict.fromkeys(result.trial for result in best)
                wanted = [unaudited[trial_id] for trial_id in ids if trial_id in unaudited]
            if not wanted:
                return trials
            self._compute({job: Task(job.trial, audits=True) for job in wanted}, "Auditing")


def _kin_of(record: TrialRecord) -> tuple[str | None, str]:
    """Give what a trial shares with the other settings of its code."""
    return record.result.family, record.result.instrument


def _spread_of_each_grid(jobs: Sequence[Job]) -> set[Job]:
    """Give the users' trials that are audited whatever they make: a few of a grid's, and picks."""
    grids: dict[tuple[str, str], list[Job]] = {}
    for job in (job for job in jobs if job.trial.traits.user_written):
        grids.setdefault(job.grid, []).append(job)
    chosen: set[Job] = set()
    for grid in grids.values():
        members = [job for job in grid if not job.trial.traits.selects]
        places = np.linspace(0, len(members) - 1, _AUDITED_OF_A_GRID).astype(int)
        chosen.update(members[place] for place in places if members)
        chosen.update(job for job in grid if job.trial.traits.selects)
    return chosen


def _without_folders(lines: list[str], data_sources: Sequence[object]) -> list[str]:
    """Name each file and not where its owner keeps it, since a report gets passed around."""
    for path in (source for source in data_sources if isinstance(source, Path) and lines):
        lines = [line.replace(str(path), path.name) for line in lines]
    return lines
