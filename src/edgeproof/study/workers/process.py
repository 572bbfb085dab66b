"""A worker process. This imports little, so that a worker can load while its parent does.

The executors of the standard library run the user's main script again. That of joblib replaces a
worker whose memory has grown, as one's does when it is sent a large market.
"""

import atexit
import gc
import os
import pickle
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager, suppress
from importlib import import_module
from queue import SimpleQueue
from threading import Thread
from typing import Any, BinaryIO, TypeAlias

THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "POLARS_MAX_THREADS",
)
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as worker; worker.serve()"
_PROTOCOL = 5
"""The first version of pickle that can send an array without copying it."""
_Call: TypeAlias = tuple[bytes, list[bytes]]
_STARTED: list["WorkerProcess"] = []


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[int]:
    """Give the flags for a process that Ctrl-C must not reach, even while its Python starts."""
    if sys.platform == "win32":
        yield subprocess.CREATE_NEW_PROCESS_GROUP
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield 0
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class WorkerProcess:
    """Makes the calls that it is sent, in order. It ends when its parent does."""

    def __init__(self) -> None:
        with _deaf_to_ctrl_c() as flags:
            self._process = subprocess.Popen(
                [sys.executable, "-c", _PROGRAM, *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | dict.fromkeys(THREAD_LIMITS, "1"),
                creationflags=flags,
            )
        self._pending: deque[Future[Any]] = deque()
        Thread(target=self._listen, daemon=True).start()
        atexit.register(self._end)

    @property
    def ended(self) -> bool:
        return self._process.poll() is not None

    def submit(self, function: Callable[..., object], *arguments: object) -> Future[Any]:
        """Send a call. Its future raises `BrokenExecutor` if the process ends before it replies."""
        import cloudpickle

        future: Future[Any] = Future()
        arrays: list[pickle.PickleBuffer] = []
        try:
            call = cloudpickle.dumps((function, arguments), _PROTOCOL, arrays.append)
        except Exception as error:
            future.set_exception(error)
            return future
        self._pending.append(future)
        assert self._process.stdin is not None
        try:
            pickle.dump((call, arrays), self._process.stdin, _PROTOCOL)
            self._process.stdin.flush()
        except OSError:
            self._fail_the_rest()
        return future

    def _listen(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as replies, suppress(Exception):
            while True:
                failed, value = pickle.load(replies)
                future = self._pending.popleft()
                if failed:
                    future.set_exception(value)
                else:
                    future.set_result(value)
        self._end()
        self._fail_the_rest()

    def _fail_the_rest(self) -> None:
        with suppress(IndexError):
            while True:
                self._pending.popleft().set_exception(BrokenExecutor())

    def _end(self) -> None:
        self._process.kill()
        self._process.wait()

    def kill(self) -> None:
        """End the process, and any that a strategy has started from it."""
        import psutil

        with suppress(psutil.Error):
            for child in [] if self.ended else psutil.Process(self._process.pid).children(True):
                child.kill()
        self._end()
        atexit.unregister(self._end)
        assert self._process.stdin is not None
        with suppress(OSError):
            self._process.stdin.close()


def start_early() -> None:
    """Start a worker now, for a run that is sure to need one."""
    if not _STARTED:
        _STARTED.append(WorkerProcess())


def new_process() -> WorkerProcess:
    return _STARTED.pop() if _STARTED else WorkerProcess()


def collect_seldom() -> None:
    """Collect garbage seldom in a process of our own: loading libraries makes hardly any."""
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)


def serve() -> None:
    """Run the worker's loop. What a strategy prints goes to stderr, and it has no stdin."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides
    collect_seldom()
    requests = os.fdopen(os.dup(0), "rb")
    replies = os.dup(1)
    calls: SimpleQueue[_Call] = SimpleQueue()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    Thread(target=_receive, args=(requests, calls), daemon=True).start()
    for name in ("study.backtest.trial", "study.workers.pool", "strategies.user.functions"):
        import_module(f"edgeproof.{name}")
    with os.fdopen(replies, "wb") as parent:
        while True:
            try:
                call, arrays = calls.get()
                function, arguments = pickle.loads(call, buffers=arrays)
                reply = pickle.dumps((False, function(*arguments)))
            except Exception as error:
                reply = pickle.dumps((True, RuntimeError(f"{type(error).__name__}: {error}")))
            sys.stdout.flush()
            parent.write(reply)
            parent.flush()


def _receive(requests: BinaryIO, calls: SimpleQueue[_Call]) -> None:
    """Queue the parent's calls, and exit when they stop, so that no worker outlives a run."""
    try:
        while True:
            calls.put(pickle.load(requests))
    finally:
        os._exit(0)
