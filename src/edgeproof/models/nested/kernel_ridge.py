"""Kernel ridge regression with radial basis functions."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist

from edgeproof.arrays import Floats
from edgeproof.models.nested.linear import Grid


@dataclass(frozen=True)
class KernelFit:
    centres: Floats
    weights: Floats
    gamma: float

    def predict(self, features: Floats) -> Floats:
        return _kernel(cdist(features, self.centres, "sqeuclidean"), self.gamma) @ self.weights


def kernel_ridge(features: Floats, label: Floats, grid: Grid, seed: int) -> list[KernelFit]:
    """The distances are found once, and the kernel once for each run of one gamma."""
    distances, fits = cdist(features, features, "sqeuclidean"), list[KernelFit]()
    for settings in grid:
        gamma = settings["gamma"]
        if not fits or gamma != fits[-1].gamma:
            kernel = _kernel(distances, gamma)
        np.fill_diagonal(kernel, 1 + settings["penalty"])
        factor = cho_factor(kernel.T, lower=True, check_finite=False)
        fits.append(KernelFit(features, cho_solve(factor, label, check_finite=False), gamma))
    return fits


def _kernel(distances: Floats, gamma: float) -> Floats:
    # The floor keeps out subnormal numbers, on which processors are many times slower.
    return np.asarray(np.exp(np.maximum(-gamma * distances, -100.0)))
