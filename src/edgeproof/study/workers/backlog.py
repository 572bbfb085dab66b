"""The trials that wait to run, which are handed out in batches that share their data."""

from collections import deque
from collections.abc import Iterable, Sequence
from statistics import median
from typing import NamedTuple

from edgeproof.study.workers.task import BATCH_SECONDS, Outcome, Task, TrialData

_TIMED = 15
"""The pace is that of so many of the latest trials."""
_SECONDS_WORTH_A_WORKER = 1.5
"""A worker takes about half of this to start, so it repays that with so much work."""


class TaskBatch(NamedTuple):
    tasks: list[Task]
    data: TrialData


class Finished(NamedTuple):
    """The trials of a batch that have run."""

    tasks: list[Task]
    data: TrialData
    outcomes: list[Outcome]


class Backlog:
    """It starts with batches of one, and doubles them while trials are quick."""

    def __init__(self, work: Iterable[tuple[Task, TrialData]], count: int) -> None:
        """`work` gives about `count` tasks with their data, which is read as it is needed."""
        self._work = iter(work)
        self._waiting: deque[tuple[Task, TrialData]] = deque()
        self._suspects: set[int] = set()
        self._seconds: deque[float] = deque(maxlen=_TIMED)
        self._size = 1
        self.count = count
        self.done = 0

    def take(self, takers: int = 1) -> TaskBatch | None:
        """Give the next batch, which leaves a share for the other `takers`."""
        if not self._has_more():
            return None
        task, data = self._waiting.popleft()
        tasks = [task]
        size = min(self._size, (self.count - self.done) // takers)
        while len(tasks) < size and not self._runs_alone(task) and self._has_more():
            following, its_data = self._waiting[0]
            if its_data is not data or self._runs_alone(following):
                break
            tasks.append(self._waiting.popleft()[0])
        return TaskBatch(tasks, data)

    def _has_more(self) -> bool:
        if not self._waiting and (job := next(self._work, None)):
            self._waiting.append(job)
        return bool(self._waiting)

    def _runs_alone(self, task: Task) -> bool:
        return bool(task.trial.traits.timeout) or id(task) in self._suspects

    def finish(self, batch: TaskBatch, outcomes: list[Outcome]) -> Finished:
        """Note what came of a batch. The trials that it had no time for wait again."""
        self._put_back(batch.tasks[len(outcomes) :], batch.data)
        self._seconds.extend(outcome.seconds for outcome in outcomes)
        self.done += len(outcomes)
        fitting = int(BATCH_SECONDS / max(median(self._seconds), 1e-4))
        self._size = max(min(2 * len(outcomes), fitting), 1)
        return Finished(batch.tasks[: len(outcomes)], batch.data, outcomes)

    def retry_singly(self, batch: TaskBatch) -> None:
        """Take back a batch that ended its process, so as to find the trial that did."""
        self._suspects.update(map(id, batch.tasks))
        self._put_back(batch.tasks, batch.data)

    def _put_back(self, tasks: Sequence[Task], data: TrialData) -> None:
        self._waiting.extendleft((task, data) for task in reversed(tasks))

    def workers_worth(self) -> int:
        """Give how many workers the rest would repay, by the pace so far.

        The first trials pay for loading libraries and for audits, so it goes by the quicker ones.
        """
        if len(self._seconds) < 3 and sum(self._seconds) < 2 * _SECONDS_WORTH_A_WORKER:
            return 1
        left = self.count - self.done
        pace = sorted(self._seconds)[len(self._seconds) // 4]
        return max(min(int(left * pace / _SECONDS_WORTH_A_WORKER), left), 1)
