"""Starting a worker process. This imports little, so a worker can load while its parent does."""

import os
import threading
import time
from importlib import import_module
from typing import Any

THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "POLARS_MAX_THREADS",
)
_IDLE_SECONDS = 60
_STARTED: list[Any] = []


def start_early() -> None:
    """For a run that is sure to need a worker."""
    _STARTED[:] = _STARTED or [new_process()]


def new_process() -> Any:
    """An executor with one process."""
    if _STARTED:
        return _STARTED.pop()
    from joblib.externals.loky import ProcessPoolExecutor

    limits = dict.fromkeys(THREAD_LIMITS, "1")
    pool = ProcessPoolExecutor(
        1, timeout=_IDLE_SECONDS, initializer=_follow_parent, initargs=(os.getpid(),), env=limits
    )
    pool.submit(_load)
    return pool


def _load() -> None:
    for name in ("study.quoted_trials", "study.processes", "strategies.user.functions"):
        import_module(f"edgeproof.{name}")


def _follow_parent(parent: int) -> None:
    """A killed run leaves no worker behind."""
    import psutil

    def end() -> None:
        try:
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        finally:
            os._exit(1)

    threading.Thread(target=end, daemon=True).start()
