"""Broadcasting for compiled kernels, which take flat arrays of one length."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from edgeproof.arrays import Floats


def pointwise(kernel: Callable[..., Floats], *arguments: ArrayLike) -> Floats:
    """The kernel's result at each point, in the arguments' joint shape."""
    shape = np.broadcast(*arguments).shape
    whole = (
        each if np.shape(each) == shape else np.broadcast_to(each, shape) for each in arguments
    )
    # One layout for all, so that each kernel is compiled once.
    found = kernel(*(np.require(each, float, ["C", "W", "E"]).ravel() for each in whole))
    return found.reshape(found.shape[:-1] + shape)


def pointwise_on_rows(
    kernel: Callable[..., Floats], rows: int, row: ArrayLike, *arguments: ArrayLike
) -> Floats:
    """As `pointwise`, with an index among `rows` first. Kernels check no bounds, so this does."""
    checked = np.arange(rows)[np.asarray(row)]
    return pointwise(lambda at, *rest: kernel(at.astype(np.int64), *rest), checked, *arguments)
