"""Worker processes on this machine."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def worker_pool(jobs: int | None, tasks: int, *, ordered: bool) -> Iterator[Any]:
    """A joblib pool that yields results as they come. `jobs` of None means every core."""
    from joblib import Parallel, cpu_count

    count = min(jobs or cpu_count(), tasks) or 1
    results = "generator" if ordered else "generator_unordered"
    pool = Parallel(count, return_as=results, max_nbytes=None, batch_size=1)
    with warnings.catch_warnings(), pool:
        # A worker that has grown by 300 MB, as on loading JAX, is replaced between two tasks.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        yield pool
