"""Trials on a Dask cluster. The data is read here, and workers are sent only what is left of it."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from edgeproof.errors import InputError
from edgeproof.settings.progress import Progress
from edgeproof.study.store.digests import program_digest
from edgeproof.study.workers.backlog import Backlog, Finished, TaskBatch
from edgeproof.study.workers.task import Outcome, Task, TrialData, compute, unfinished

_SECONDS_TO_CONNECT = 5
_SECONDS_FOR_A_WORKER = 60
_BATCHES_FOR_A_THREAD = 2
"""One more than it can run, so that it never waits for the next."""


def on_cluster(
    address: str, backlog: Backlog, progress: Progress, running: Callable[[list[Task]], None]
) -> Iterator[Finished]:
    """Yield each batch as it ends. A trial that was on a lost worker is tried again, alone."""
    with _connected(address) as client, _naming_a_loss(client, address):
        cluster = _Cluster(client, address, progress, running)
        suspects: list[TaskBatch] = []
        for batch, outcomes in cluster.run(lambda: backlog.take(cluster.room)):
            if outcomes is None:
                suspects += [TaskBatch([task], batch.data) for task in batch.tasks]
            else:
                yield backlog.finish(batch, outcomes)
        for suspect in suspects:
            ((_, outcomes),) = cluster.run(partial(next, iter([suspect]), None))
            lost = "it ended each worker that it ran on."
            outcomes = outcomes or [unfinished(suspect.tasks[0].trial, suspect.data, lost)]
            yield backlog.finish(suspect, outcomes)


def _connected(address: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise InputError(
            '`scheduler` needs Dask. Install it with: pip install ".[cluster]"'
        ) from None
    for name in ("distributed", "distributed.client"):  # Dask gives each a level of its own
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        return distributed.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, and give "
            "the address that it prints, such as tcp://host:8786."
        ) from None


@contextmanager
def _naming_a_loss(client: Any, address: str) -> Iterator[None]:
    """Dask raises many kinds of error once its scheduler has gone, from whichever call is next."""
    from distributed.comm.core import CommClosedError

    try:
        yield
    except (Exception, asyncio.CancelledError) as error:
        if client.status == "running" and not isinstance(error, CommClosedError):
            raise
        raise _lost(address) from error


def _lost(address: str) -> InputError:
    return InputError(f"The scheduler at {address} was lost. Run again to go on from here.")


class _Cluster:
    """A connection to a scheduler that has workers, all with the same version of Dask."""

    def __init__(
        self, client: Any, address: str, progress: Progress, running: Callable[[list[Task]], None]
    ) -> None:
        self._client = client
        self._address = address
        self._running = running
        self._sent: tuple[TrialData, Any] | None = None
        self.room = 1
        """How many batches may be in flight."""
        progress("Waiting for a worker", 0, None)
        self._wait_for_a_worker()
        self._check_versions()

    def _wait_for_a_worker(self) -> None:
        try:
            self._client.wait_for_workers(1, _SECONDS_FOR_A_WORKER)
            self.room = _BATCHES_FOR_A_THREAD * max(sum(self._client.nthreads().values()), 1)
        except TimeoutError:
            raise InputError(
                f"The scheduler has had no workers for {_SECONDS_FOR_A_WORKER} seconds. Start some "
                f"with `dask worker {self._address}`, and run again to go on from here."
            ) from None
        except Exception as error:
            raise _lost(self._address) from error

    def _check_versions(self) -> None:
        versions = self._client.get_versions()
        machines = {"the scheduler": versions["scheduler"], **versions["workers"]}
        ours = versions["client"]["packages"]["distributed"]
        for name, machine in machines.items():
            if (theirs := machine["packages"]["distributed"]) != ours:
                raise InputError(
                    f"Dask's version is {ours} here and {theirs} on {name}. Install the same on "
                    "them all."
                )

    def run(
        self, take: Callable[[], TaskBatch | None]
    ) -> Iterator[tuple[TaskBatch, list[Outcome] | None]]:
        """Yield each batch with its outcomes, or None where the scheduler lost too many workers."""
        in_flight: dict[Any, TaskBatch] = {}
        checked = time.monotonic()
        while True:
            for future in [future for future in in_flight if future.done()]:
                yield in_flight.pop(future), self._result(future)
            while len(in_flight) < self.room and (batch := take()):
                in_flight[self._submit(batch)] = batch
            if not in_flight:
                return
            self._running([batch.tasks[0] for batch in in_flight.values()])
            time.sleep(0.02)
            if time.monotonic() - checked > 1:
                self._wait_for_a_worker()
                checked = time.monotonic()

    def _submit(self, batch: TaskBatch) -> Any:
        tasks, data = batch
        if self._sent is None or self._sent[0] is not data or self._sent[1].status == "error":
            # As a task's result, not scattered, so that the scheduler can make it again.
            sealed = _Sealed(tasks[0].trial.portable(data))
            self._sent = data, self._client.submit(_unwrapped, sealed, pure=False)
        return self._client.submit(
            _checked, _Sealed(tasks), self._sent[1], program_digest(), pure=False
        )

    def _result(self, future: Any) -> list[Outcome] | None:
        from distributed import KilledWorker

        try:
            outcomes: list[Outcome] = future.result()
        except KilledWorker:
            return None
        except BaseException as error:
            if not future.cancelled():
                raise
            raise _lost(self._address) from error
        return outcomes


class _Sealed:
    """Hides a value from Dask, which takes dataclasses apart and drops what they have cached."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _unwrapped(sealed: _Sealed) -> _Sealed:
    return sealed


def _checked(sealed: _Sealed, data: _Sealed, program: str) -> list[Outcome]:
    """Compute a batch on a Dask worker, once that is known to have the same edgeproof.

    Users' code, and any trial with a time limit, gets a process of its own there too.
    """
    if program != program_digest():
        raise InputError("A worker has another version of edgeproof. Install the same on them all.")
    tasks: list[Task] = sealed.value
    if not any(task.trial.traits.timeout or task.trial.traits.user_written for task in tasks):
        return compute(tasks, data.value)
    from edgeproof.study.workers.pool import in_processes

    backlog = Backlog([(task, data.value) for task in tasks], len(tasks))
    batches = in_processes(backlog, lambda: 1, lambda _: None)
    return [outcome for finished in batches for outcome in finished.outcomes]
