"""Holding the numerical libraries to one thread."""

import sys
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache

from threadpoolctl import ThreadpoolController


@lru_cache(1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Finding them is slow, and they change only with an import."""
    return ThreadpoolController()


def on_one_thread() -> AbstractContextManager[object]:
    """So that sums are taken in the same order on any number of cores.

    It is often quicker too: NumPy and SciPy each have a pool, whose idle threads spin.
    """
    pools = _thread_pools(len(sys.modules))
    is_held = all(pool.num_threads == 1 for pool in pools.lib_controllers)
    return nullcontext() if is_held else pools.limit(limits=1)
