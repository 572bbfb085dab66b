"""Hagan's expansions of SABR vols, and their fit to smiles. All arguments broadcast.

`alpha` is the level of vol, `beta` its elasticity to the rate, `rho` its correlation with the rate,
and `nu` the vol of vol. `shift` is added to forwards and strikes.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from edgeproof.arrays import Floats, Ints, compiled
from edgeproof.errors import InputError
from edgeproof.rates.broadcasting import pointwise
from edgeproof.rates.options import require_positive

_LARGEST_RHO = 0.99
_NU_RANGE = (1e-4, 10.0)
_OUTLIER = 0.02
"""A quote that is further than this share from the fitted smile counts for less and less."""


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
    return _checked(
        False, np.add(forward, shift), np.add(strike, shift), expiry, alpha, rho, nu, beta
    )


def lognormal_vol(
    forward: ArrayLike,
    strike: ArrayLike,
    expiry: ArrayLike,
    alpha: ArrayLike,
    rho: ArrayLike,
    nu: ArrayLike,
    beta: float,
    shift: float = 0.0,
) -> Floats:
    """The Black vol of the shifted rate."""
    return _checked(
        True, np.add(forward, shift), np.add(strike, shift), expiry, alpha, rho, nu, beta
    )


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
    raise InputError("No SABR alpha gives the at-the-money vol. Lower --beta or --nu.")


@dataclass(frozen=True)
class SmileFits:
    """One value for each smile, NaN if it has under three quotes or no fit."""

    alpha: Floats
    rho: Floats
    nu: Floats
    misfit: Floats
    """The median distance of the quotes from the fit, as a share of their own median."""


def calibrate(
    starts: Ints,
    forward: Floats,
    strike: Floats,
    vol: Floats,
    expiry: Floats,
    beta: float = 0.0,
    shift: float = 0.0,
) -> SmileFits:
    """Fit `normal_vol` to many smiles, with a Cauchy loss so that a wild quote bends none.

    The other arrays have an entry for each quote, and `starts` is each smile's first.
    """
    if not len(forward) == len(strike) == len(vol) == len(expiry):
        raise InputError("Give a forward, a strike, a vol and an expiry for each quote.")
    if beta:
        require_positive(forward + shift, strike + shift, "SABR with a beta above 0")
    edges = np.append(starts, len(vol))
    return SmileFits(*_fits(edges, forward + shift, strike + shift, vol, expiry, float(beta)))


def _checked(
    lognormal: bool,
    forward: Floats,
    strike: Floats,
    expiry: ArrayLike,
    alpha: ArrayLike,
    rho: ArrayLike,
    nu: ArrayLike,
    beta: float,
) -> Floats:
    wrong = (np.less_equal(alpha, 0), np.abs(rho) >= 1, np.less(nu, 0), not 0 <= beta <= 1)
    if any(np.any(flags) for flags in wrong):
        raise InputError("SABR needs alpha > 0, -1 < rho < 1, nu >= 0 and 0 <= beta <= 1.")
    if lognormal or beta:
        model = "Lognormal SABR" if lognormal else "SABR with a beta above 0"
        require_positive(forward, strike, model)
    kernel = partial(_vols, lognormal, float(beta))
    vols = pointwise(kernel, forward, strike, expiry, alpha, rho, nu)
    if (negative := vols <= 0).any():
        at = [np.broadcast_to(each, vols.shape)[negative][0] for each in (rho, nu, expiry)]
        raise InputError(
            f"The SABR expansion turns negative with rho {at[0]:.3g} and nu {at[1]:.3g} at "
            f"{at[2]:.3g} years. Lower nu, or bring rho nearer to zero."
        )
    return vols


@compiled
def _bend(z: float, rho: float) -> float:
    """Hagan's z / x(z), in a form that loses no digits near z = 0 or far from it."""
    if z == 0:
        return 1.0
    if z < 0:
        z, rho = -z, -rho
    root = math.sqrt(1 - 2 * rho * z + z * z)
    return z / math.log1p(z * (1 + (z - 2 * rho) / (root + 1)) / (1 - rho))


@compiled
def _vol(
    lognormal: bool,
    beta: float,
    forward: float,
    strike: float,
    expiry: float,
    alpha: float,
    rho: float,
    nu: float,
) -> float:
    growth = (2 - 3 * rho * rho) * nu * nu / 24
    if beta == 0 and not lognormal:
        return alpha * _bend(nu / alpha * (forward - strike), rho) * (1 + growth * expiry)
    distance = math.log(forward / strike)
    local = alpha / math.pow(forward * strike, (1 - beta) / 2)
    damped = ((1 - beta) * distance) ** 2
    vol = local * _bend(nu / local * distance, rho) / (1 + damped / 24 + damped**2 / 1920)
    growth += rho * beta * nu * local / 4
    if lognormal:
        return vol * (1 + (growth + ((1 - beta) * local) ** 2 / 24) * expiry)
    vol *= math.sqrt(forward * strike) * (1 + distance**2 / 24 + distance**4 / 1920)
    return vol * (1 + (growth - beta * (2 - beta) * local**2 / 24) * expiry)


@compiled
def _vols(
    lognormal: bool,
    beta: float,
    forward: Floats,
    strike: Floats,
    expiry: Floats,
    alpha: Floats,
    rho: Floats,
    nu: Floats,
) -> Floats:
    found = np.empty(len(forward))
    for i in range(len(found)):
        found[i] = _vol(lognormal, beta, forward[i], strike[i], expiry[i], alpha[i], rho[i], nu[i])
    return found


@compiled
def _fits(
    edges: Ints, forward: Floats, strike: Floats, vol: Floats, expiry: Floats, beta: float
) -> Floats:
    found = np.full((4, len(edges) - 1), np.nan)
    for smile in range(len(edges) - 1):
        own = slice(edges[smile], edges[smile + 1])
        if len(vol[own]) >= 3:
            fit = _fit(forward[own], strike[own], vol[own], expiry[own], beta)
            found[0, smile], found[1, smile], found[2, smile], found[3, smile] = fit
    return found


@compiled
def _fit(
    forward: Floats, strike: Floats, vol: Floats, expiry: Floats, beta: float
) -> tuple[float, float, float, float]:
    """Levenberg-Marquardt on reweighted squares, in the log of alpha, rho and the log of nu."""
    level = float(np.median(vol))
    alpha, rho, nu = level / forward[0] ** beta, 0.0, 0.5
    errors, system = np.empty(len(vol)), np.empty((3, 4))
    slopes, tried = np.empty((4, len(vol))), np.empty(len(vol))

    def loss(alpha: float, rho: float, nu: float, out: Floats) -> float:
        product = 1.0
        for i in range(len(vol)):
            fitted = _vol(False, beta, forward[i], strike[i], expiry[i], alpha, rho, nu)
            out[i] = (fitted - vol[i]) / level / _OUTLIER
            product *= 1 + out[i] ** 2
        return math.log(product)

    best, damping, bump = loss(alpha, rho, nu, errors), 0.1, 1e-7
    for _ in range(100):
        loss(alpha * (1 + bump), rho, nu, slopes[0])
        loss(alpha, rho + bump, nu, slopes[1])
        loss(alpha, rho, nu * (1 + bump), slopes[2])
        system[:] = 0.0
        for i in range(len(vol)):
            for j in range(3):
                slopes[j, i] = (slopes[j, i] - errors[i]) / bump
            slopes[3, i] = -errors[i]
            for j in range(3):
                weighted = slopes[j, i] / (1 + errors[i] ** 2)
                for k in range(4):
                    system[j, k] += weighted * slopes[k, i]
        steps = _damped_steps(system, damping)
        new_alpha = alpha * math.exp(steps[0])
        new_rho = min(max(rho + steps[1], -_LARGEST_RHO), _LARGEST_RHO)
        new_nu = min(max(nu * math.exp(steps[2]), _NU_RANGE[0]), _NU_RANGE[1])
        gain = best - loss(new_alpha, new_rho, new_nu, tried)
        if gain > 0:
            alpha, rho, nu, best, damping = new_alpha, new_rho, new_nu, best - gain, damping / 5
            errors, tried = tried, errors
        else:
            damping = max(damping * 10, 0.1)
        if not abs(gain) > 1e-5 * best + 1e-14:
            break
    if not math.isfinite(best):
        return math.nan, math.nan, math.nan, math.nan
    return alpha, rho, nu, _OUTLIER * float(np.median(np.abs(errors)))


@compiled
def _damped_steps(system: Floats, damping: float) -> tuple[float, float, float]:
    """Solve the 3 by 3 normal equations in place, and shorten the step to a safe length."""
    for j in range(3):
        system[j, j] += damping
    for j in range(3):
        for other in range(3):
            if other != j:
                share = system[other, j] / system[j, j]
                for k in range(4):
                    system[other, k] -= share * system[j, k]
    first, second = system[0, 3] / system[0, 0], system[1, 3] / system[1, 1]
    third = system[2, 3] / system[2, 2]
    excess = max(1.0, 2 * abs(first), 3 * abs(second), 2 * abs(third))
    return first / excess, second / excess, third / excess
