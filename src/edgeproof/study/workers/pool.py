"""Trials in worker processes on this machine. One that ends or hangs takes no other with it."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Timer
from typing import Any, NamedTuple

from edgeproof.market.units import SECOND, format_duration
from edgeproof.study.workers.backlog import Backlog, Finished, TaskBatch
from edgeproof.study.workers.process import THREAD_LIMITS, WorkerProcess, new_process
from edgeproof.study.workers.task import Outcome, Task, TrialData, compute, failed, unfinished

_IDLE_SECONDS = 60
"""How long a worker waits for another run before it ends."""
_MOST_TRIALS_TO_STAY = 1000
"""After so many, a new start costs next to nothing, and judging them needs the memory."""


@dataclass(frozen=True)
class _Surroundings:
    """Where a run is made from. A worker outlives a run, and the next may come from elsewhere."""

    folder: Path
    environment: dict[str, str]
    path: list[str]


_HELD: list[TrialData] = []
"""In a worker: the data of its latest trial."""


def _take(data: TrialData, surroundings: _Surroundings) -> None:
    """In a worker, adopt the run's surroundings, and hold the data for the trials that follow."""
    os.chdir(surroundings.folder)
    limits = {name: os.environ[name] for name in THREAD_LIMITS if name in os.environ}
    os.environ.clear()
    os.environ.update(surroundings.environment | limits)
    sys.path[:] = surroundings.path
    _HELD[:] = [data]


def _compute(tasks: list[Task]) -> list[Outcome]:
    return compute(tasks, _HELD[0])


class _Sent(NamedTuple):
    """A batch that a worker has been given."""

    batch: TaskBatch
    loaded: Future[Any]
    """It is done once the worker has the batch's data."""
    computed: Future[Any]


class _LostError(Exception):
    """A batch gave no outcomes. Its message or its cause says why."""


class Worker:
    """One process, which starts when it is first needed, and the batch that it has been given."""

    def __init__(self) -> None:
        self._process: WorkerProcess | None = None
        self._data: TrialData | None = None
        self._loaded: Future[Any] = Future()
        self._began: float | None = None
        self._retirement = Timer(0, self._retire)
        self.sent: _Sent | None = None

    def begin(self, batch: TaskBatch) -> None:
        self._retirement.cancel()
        if self._process is None or self._process.ended:
            self._kill()
            self._process = new_process()
        if batch.data is not self._data:
            here = _Surroundings(Path.cwd(), dict(os.environ), list(sys.path))
            self._data = batch.data
            self._loaded = self._process.submit(_take, batch.data, here)
        self._began = None
        self.sent = _Sent(batch, self._loaded, self._process.submit(_compute, batch.tasks))

    def finished(self, backlog: Backlog) -> Finished | None:
        """Give its batch if that has ended. A trial that ends the process fails alone."""
        if self.sent is None:
            return None
        batch = self.sent.batch
        try:
            outcomes = self._outcomes(self.sent)
        except _LostError as why:
            self._kill()
            if len(batch.tasks) > 1:
                backlog.retry_singly(batch)
                return None
            trial = batch.tasks[0].trial
            if why.__cause__:
                outcomes = [failed(trial, batch.data, why.__cause__)]
            else:
                outcomes = [unfinished(trial, batch.data, str(why))]
        if outcomes is None:
            return None
        self.sent = None
        return backlog.finish(batch, outcomes)

    def _outcomes(self, sent: _Sent) -> list[Outcome] | None:
        """Give the outcomes if they have come. Starting and loading are no part of a time limit."""
        assert self._process is not None
        batch, loaded, computed = sent
        if loaded.done() and not isinstance(loaded.exception(), BrokenExecutor):
            loaded.result()
            self._began = self._began or time.monotonic()
        if self._process.ended:
            wait([computed], 1)  # its last reply may still be on its way
        if computed.done() and not isinstance(error := computed.exception(), BrokenExecutor):
            if error:
                raise _LostError from error
            return list(computed.result())
        if computed.done() or self._process.ended:
            raise _LostError("it ended its process, by a crash, an exit or a lack of memory.")
        limit = batch.tasks[0].trial.traits.timeout
        if limit and self._began and time.monotonic() - self._began > limit / SECOND:
            raise _LostError(f"it was stopped at its `timeout` of {format_duration(limit)}.")
        return None

    def _kill(self) -> None:
        process = self._process
        self._process = None
        self._data = None
        self.sent = None
        if process:
            process.kill()

    def rest(self, *, stays: bool) -> None:
        """End this run's work. A worker that `stays` serves the next run, if that comes soon."""
        if self.sent or not stays:
            self._kill()
        self._data = None
        if self._process:
            _IDLE.append(self)
            self._retirement = Timer(_IDLE_SECONDS, self._retire)
            self._retirement.daemon = True
            self._retirement.start()

    def _retire(self) -> None:
        with suppress(ValueError):  # it has just been taken
            _IDLE.remove(self)
            self._kill()


_IDLE: list[Worker] = []


def in_processes(
    backlog: Backlog, processes: Callable[[], int], running: Callable[[list[Task]], None]
) -> Iterator[Finished]:
    """Yield each batch as it ends.

    `processes` says how many are worth having by now. `running` is told which tasks are under way.
    """
    workers: list[Worker] = []
    ended: list[Finished] = []
    try:
        while True:
            while len(workers) < processes():
                workers.append(_IDLE.pop() if _IDLE else Worker())
            for worker in workers:
                if not worker.sent and (batch := backlog.take(len(workers))):
                    worker.begin(batch)
            yield from ended
            if not (busy := [worker.sent for worker in workers if worker.sent]):
                return
            running([sent.batch.tasks[0] for sent in busy])
            wait([sent.computed for sent in busy], 0.1, FIRST_COMPLETED)
            ended = [finished for worker in workers if (finished := worker.finished(backlog))]
    finally:
        for worker in reversed(workers):
            worker.rest(stays=backlog.done < _MOST_TRIALS_TO_STAY)
