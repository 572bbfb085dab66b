"""Broadcasting for compiled kernels, which take flat arrays of one length."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from edgeproof.arrays import Floats

_POINTS_AT_ONCE = 8192
"""So that the steps of a kernel stay in the processor's cache."""


def pointwise(kernel: Callable[..., Floats], *arguments: ArrayLike) -> Floats:
    """The kernel's result at each point, in the arguments' joint shape."""
    shape = np.broadcast(*arguments).shape
    # One layout for all, so that each kernel is compiled once.
    flat = [
        np.require(
            each if np.shape(each) == shape else np.broadcast_to(each, shape),
            float,
            ["C", "W", "E"],
        ).ravel()
        for each in arguments
    ]
    starts = range(0, max(len(flat[0]), 1), _POINTS_AT_ONCE)
    parts = [kernel(*(each[at : at + _POINTS_AT_ONCE] for each in flat)) for at in starts]
    found = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)
    return found.reshape(found.shape[:-1] + shape)


def pointwise_on_rows(
    kernel: Callable[..., Floats], rows: int, row: ArrayLike, *arguments: ArrayLike
) -> Floats:
    """As `pointwise`, with an index among `rows` first. Kernels check no bounds, so this does."""
    checked = np.arange(rows)[np.asarray(row)]
    return pointwise(lambda at, *rest: kernel(at.astype(np.int64), *rest), checked, *arguments)
