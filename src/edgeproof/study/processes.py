"""Trials in worker processes on this machine. One that ends or hangs takes no other with it."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from edgeproof.evaluation.targets import Market
from edgeproof.market.units import SECOND, format_duration
from edgeproof.study.computing import Outcome, Task, compute, failure_text, unfinished
from edgeproof.study.spawning import THREAD_LIMITS, new_process

_TOKENS = count()


@dataclass(frozen=True)
class _Surroundings:
    """A worker outlives a run, and the next may be made from another folder."""

    folder: Path
    environment: dict[str, str]
    path: list[str]


_HELD: dict[int, Market] = {}
"""In a worker: the data of its latest trial."""


def _take(token: int, market: Market, surroundings: _Surroundings) -> None:
    os.chdir(surroundings.folder)
    limits = {name: os.environ[name] for name in THREAD_LIMITS if name in os.environ}
    os.environ.clear()
    os.environ.update(surroundings.environment | limits)
    sys.path[:] = surroundings.path
    _HELD.clear()
    _HELD[token] = market


def _compute(task: Task, token: int) -> Outcome | None:
    """None if this worker has been replaced since it was sent the data."""
    return compute(task, _HELD[token]) if token in _HELD else None


class Worker:
    """One process, which starts when it is first needed."""

    def __init__(self) -> None:
        self._pool: Any = None
        self._market: Market | None = None
        self._token, self._began = -1, 0.0
        self.job: tuple[Task, Market] | None = None
        self.future: Future[Any] = Future()
        self._loading = False

    def begin(self, task: Task, market: Market) -> None:
        """The data goes first, so that starting and loading are no part of the trial's time."""
        self._pool = self._pool or new_process()
        self.job, self._loading = (task, market), market is not self._market
        if self._loading:
            self._market, self._token = market, next(_TOKENS)
            here = _Surroundings(Path.cwd(), dict(os.environ), list(sys.path))
            self.future = self._pool.submit(_take, self._token, market, here)
        else:
            self._began, self.future = (
                time.monotonic(),
                self._pool.submit(_compute, task, self._token),
            )

    def outcome(self) -> Outcome | None:
        """None while it is at work."""
        assert self.job is not None
        task, market = self.job
        limit = task.trial.timeout
        if not self.future.done():
            if self._loading or not limit or time.monotonic() - self._began < limit / SECOND:
                return None
            self.kill()
            return unfinished(
                task.trial, market, f"it was stopped at its `timeout` of {format_duration(limit)}."
            )
        try:
            found: Outcome | None = self.future.result()
        except BrokenProcessPool:
            self.kill()
            return unfinished(
                task.trial, market, "it ended its process, by a crash, an exit or a lack of memory."
            )
        except Exception as error:  # it could not be sent
            if self._loading:
                raise
            return unfinished(task.trial, market, failure_text(error))
        if found is None:
            self._market = self._market if self._loading else None
            self.begin(task, market)
        return found

    def kill(self) -> None:
        pool, self._pool, self._market = self._pool, None, None
        if pool:
            pool.shutdown(wait=True, kill_workers=True)

    def rest(self) -> None:
        if self.job:
            self.kill()
        self.job = self._market = None


_IDLE: list[Worker] = []


def in_processes(
    work: Iterable[tuple[Task, Market]], processes: int, running: Callable[[list[Task]], None]
) -> Iterator[tuple[Task, Market, Outcome]]:
    """Each outcome as it comes. `running` is told now and then which tasks are under way."""
    workers, waiting = [_IDLE.pop() if _IDLE else Worker() for _ in range(processes)], iter(work)
    try:
        done: list[tuple[Task, Market, Outcome]] = []
        while True:
            for worker in workers:
                if worker.job is None and (job := next(waiting, None)):
                    worker.begin(*job)
            yield from done
            if not (busy := [(worker, worker.job) for worker in workers if worker.job]):
                return
            running([task for _, (task, _) in busy])
            wait([worker.future for worker, _ in busy], 0.1, FIRST_COMPLETED)
            done = []
            for worker, (task, market) in busy:
                if outcome := worker.outcome():
                    worker.job = None
                    done.append((task, market, outcome))
    finally:
        for worker in workers:
            worker.rest()
        _IDLE.extend(reversed(workers))
