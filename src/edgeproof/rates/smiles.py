"""The vol away from the money: a SABR smile through each at-the-money vol."""

import numpy as np
import polars as pl

from edgeproof.arrays import Floats, Ints, run_starts
from edgeproof.rates import sabr
from edgeproof.rates.sabr_calibration import calibrate
from edgeproof.rates.surfaces import Surfaces

_WORST_MISFIT = 0.05
_FURTHEST_LEVEL = 1.3
_SMILE = ("row", "expiry", "tenor")


class Smiles:
    """SABR's rho and nu, fitted to each date's quotes, and interpolated like the vols.

    `quotes` has `row`, `expiry`, `tenor`, `offset`, `forward` and a normal `vol`, sorted in that
    order. The fit leaves out the expansion's term in time. With beta 0 that only rescales alpha
    and nu, and without it no interpolated smile can turn negative.
    """

    def __init__(self, quotes: pl.DataFrame, atm: Surfaces, beta: float, shift: float) -> None:
        self._beta, self._shift = beta, shift
        quotes = quotes if (quotes["offset"] != 0).any() else quotes.clear()
        if beta:
            quotes = quotes.filter(pl.col("forward") + pl.col("offset").clip(None, 0) + shift > 0)
        # At-the-money vols often come from another source than the wings, and sit off their smile.
        count = pl.len().over(_SMILE)
        quotes = quotes.filter(count >= 3, (pl.col("offset") != 0) | (count < 5))
        starts = run_starts(quotes.select(pl.struct(_SMILE).rle_id()).to_series().to_numpy())
        row, expiry, tenor = (quotes[name].to_numpy()[starts] for name in _SMILE)
        forward, offset, vol = (quotes[name].to_numpy() for name in ("forward", "offset", "vol"))
        fits = calibrate(starts, forward, forward + offset, vol, 0 * vol, beta, shift)
        level = fits.alpha * (forward[starts] + shift) ** beta / atm.at(row, expiry, tenor)
        good = (fits.misfit < _WORST_MISFIT) & (np.abs(np.log(level)) < np.log(_FURTHEST_LEVEL))
        self.fitted, self.wild_rows, self.misfits = int(good.sum()), row[~good], fits.misfit[good]
        dates = len(atm.quoted)
        self._rho, self._nu = (
            Surfaces(dates, row[good], expiry[good], tenor[good], each[good])
            for each in (fits.rho, fits.nu)
        )
        self.source: Ints = np.maximum.accumulate(np.where(self._rho.quoted, range(dates), -1))
        """For each date, the latest one with a fitted smile, or -1 before the first."""

    def vol(
        self, row: Ints, expiry: Floats, tenor: Floats, forward: Floats, offset: Floats, atm: Floats
    ) -> Floats:
        """On rows that have a `source`."""
        rho, nu = (each.at(self.source[row], expiry, tenor) for each in (self._rho, self._nu))
        alpha = sabr.alpha_for(atm, forward, 0, rho, nu, self._beta, self._shift)
        return sabr.normal_vol(
            forward, forward + offset, 0, alpha, rho, nu, self._beta, self._shift
        )
