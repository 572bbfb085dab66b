"""Trials on a Dask cluster. The data is read here, and workers are sent only its tapes."""

import logging
from collections.abc import Iterable, Iterator
from typing import Any

from edgeproof.errors import InputError
from edgeproof.evaluation.tape import Tape
from edgeproof.study.computing import Outcome, compute, failure_text
from edgeproof.study.digests import program_digest
from edgeproof.study.progress import Progress
from edgeproof.study.trials import Trial

_SECONDS_TO_CONNECT = 5
_SECONDS_FOR_A_WORKER = 60
_MOST_IN_FLIGHT = 500


def on_cluster(
    address: str, work: Iterable[tuple[Trial, Tape]], progress: Progress
) -> Iterator[tuple[str, Outcome]]:
    """Each trial's id and outcome as it finishes. The scheduler reruns those of a lost worker."""
    try:
        import distributed
    except ImportError:
        raise InputError(
            '--scheduler needs Dask. Install it with: pip install ".[cluster]"'
        ) from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = distributed.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, and give "
            "the address that it prints, such as tcp://host:8786."
        ) from None
    with client:
        progress("Waiting for a worker", 0, None)
        try:
            client.wait_for_workers(1, _SECONDS_FOR_A_WORKER)
        except TimeoutError:
            raise InputError(
                f"The scheduler has no workers. Start some: dask worker {address}"
            ) from None
        running = distributed.as_completed(loop=client.loop)
        trials: dict[Any, tuple[Trial, tuple[int, int]]] = {}
        sent: dict[int, tuple[Tape, Any]] = {}
        for trial, tape in work:
            if id(tape) not in sent:
                # As a task's result, not scattered, so that the scheduler can make it again.
                sent = {
                    key: held
                    for key, held in sent.items()
                    if held[0].calendar.instrument == trial.instrument
                }
                sent[id(tape)] = tape, client.submit(_unwrapped, _Sealed(tape), pure=False)
            future = client.submit(
                _checked, _Sealed(trial), sent[id(tape)][1], program_digest(), pure=False
            )
            trials[future.key] = trial, (tape.first_time, tape.last_time)
            running.add(future)
            while running.has_ready() or running.count() >= _MOST_IN_FLIGHT:
                yield _result(next(running), trials, address)
        for future in running:
            yield _result(future, trials, address)


class _Sealed:
    """Dask takes dataclasses apart to look for tasks in them, and drops what they have cached."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _unwrapped(sealed: _Sealed) -> _Sealed:
    return sealed


def _checked(trial: _Sealed, tape: _Sealed, program: str) -> Outcome:
    if program != program_digest():
        raise InputError("A worker has another version of edgeproof. Install the same on them all.")
    return compute(trial.value, tape.value)


def _result(
    future: Any, trials: dict[Any, tuple[Trial, tuple[int, int]]], address: str
) -> tuple[str, Outcome]:
    from distributed import KilledWorker

    trial, span = trials.pop(future.key)
    try:
        return trial.id, future.result()
    except KilledWorker as error:  # it brought down each worker that it was tried on
        return trial.id, Outcome(trial.start(*span), span, "failed", failure_text(error))
    except BaseException as error:
        if not future.cancelled():
            raise
        raise InputError(
            f"The scheduler at {address} was lost. Run again to go on from here."
        ) from error
