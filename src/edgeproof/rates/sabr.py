"""Hagan's expansion of SABR's normal vol. All arguments broadcast.

`alpha` is the level of vol, `beta` its elasticity to the rate, `rho` its correlation with the rate,
and `nu` the vol of vol. `shift` is added to forwards and strikes.
"""

import math
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from edgeproof.arrays import Floats, compiled
from edgeproof.errors import InputError
from edgeproof.rates.broadcasting import pointwise
from edgeproof.rates.options import require_positive


def normal_vol(
    forward: ArrayLike,
    strike: ArrayLike,
    expiry: ArrayLike,
    alpha: ArrayLike,
    rho: ArrayLike,
    nu: ArrayLike,
    beta: float = 0.0,
    shift: float = 0.0,
) -> Floats:
    """The Bachelier vol. With `beta` 0, rates may have any sign and the shift has no effect."""
    wrong = (np.less_equal(alpha, 0), np.abs(rho) >= 1, np.less(nu, 0), not 0 <= beta <= 1)
    if any(np.any(flags) for flags in wrong):
        raise InputError("SABR needs alpha > 0, -1 < rho < 1, nu >= 0 and 0 <= beta <= 1.")
    forward, strike = np.add(forward, shift), np.add(strike, shift)
    if beta:
        require_positive(forward, strike, "SABR with a beta above 0")
    vols = pointwise(partial(expansion, float(beta)), forward, strike, expiry, alpha, rho, nu)
    if (negative := vols <= 0).any():
        at = [np.broadcast_to(each, vols.shape)[negative][0] for each in (rho, nu, expiry)]
        raise InputError(
            f"The SABR expansion turns negative with rho {at[0]:.3g} and nu {at[1]:.3g} at "
            f"{at[2]:.3g} years. Lower nu, or bring rho nearer to zero."
        )
    return vols


def alpha_for(
    atm_vol: Floats,
    forward: ArrayLike,
    expiry: ArrayLike,
    rho: ArrayLike,
    nu: ArrayLike,
    beta: float = 0.0,
    shift: float = 0.0,
) -> Floats:
    """The `alpha` at which the normal vol at the money is `atm_vol`."""
    shifted = np.add(forward, shift)
    if beta:
        require_positive(shifted, shifted, "SABR with a beta above 0")
    alpha: Floats = atm_vol / shifted**beta
    for _ in range(200):
        ratio = atm_vol / normal_vol(forward, forward, expiry, alpha, rho, nu, beta, shift)
        alpha = alpha * ratio
        if not beta or not np.any(np.abs(ratio - 1) > 1e-13):
            return alpha
    raise InputError("No SABR alpha gives the at-the-money vol. Lower `beta` or `nu`.")


def expansion(
    beta: float,
    forward: Floats,
    strike: Floats,
    expiry: Floats,
    alpha: Floats,
    rho: Floats,
    nu: Floats,
) -> Floats:
    """Unchecked, on flat arrays of shifted rates. NumPy takes the logs, several at a time."""
    if beta == 0:
        bend = _bends(nu / alpha * (forward - strike), rho)
        return alpha * bend * (1 + (2 - 3 * rho * rho) * nu * nu / 24 * expiry)
    middle, distance = np.sqrt(forward * strike), np.log(forward / strike)
    local = alpha / middle ** (1 - beta)
    bend = _bends(nu / local * distance, rho)
    return _expansions(beta, middle, distance, local, bend, expiry, rho, nu)


def _bends(z: Floats, rho: Floats) -> Floats:
    """Hagan's z / x(z)."""
    x = np.log1p(_stretches(z, rho))
    bends: Floats = np.divide(np.abs(z), x, out=np.ones(len(z)), where=z != 0)
    return bends


@compiled
def _stretches(z: Floats, rho: Floats) -> Floats:
    """exp|x(z)| - 1, in a form that loses no digits near z = 0 or far below it."""
    found = np.empty(len(z))
    for i in range(len(z)):
        size, tilt = abs(z[i]), math.copysign(1.0, z[i]) * rho[i]
        root = math.sqrt(1 - 2 * tilt * size + size * size)
        found[i] = size * (root + 1 + size - 2 * tilt) / ((root + 1) * (1 - tilt))
    return found


@compiled
def _expansions(
    beta: float,
    middle: Floats,
    distance: Floats,
    local: Floats,
    bend: Floats,
    expiry: Floats,
    rho: Floats,
    nu: Floats,
) -> Floats:
    """At `middle`, the geometric mean of forward and strike, the lognormal vol is `local`."""
    found = np.empty(len(middle))
    curvature = -beta * (2 - beta)
    for i in range(len(found)):
        square = distance[i] ** 2
        damped = (1 - beta) ** 2 * square
        scale = middle[i] * (1920 + square * (80 + square))
        growth = curvature * local[i] ** 2 + 6 * rho[i] * beta * nu[i] * local[i]
        growth += (2 - 3 * rho[i] ** 2) * nu[i] ** 2
        level = local[i] * bend[i] * scale / (1920 + damped * (80 + damped))
        found[i] = level * (1 + growth * expiry[i] / 24)
    return found
