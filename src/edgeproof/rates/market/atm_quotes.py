"""The at-the-money quotes of each date: how far they reach, and which are in doubt."""

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from edgeproof.arrays import Flags, Floats
from edgeproof.errors import InputError
from edgeproof.rates.curves.discount import DiscountCurves
from edgeproof.rates.dates import spell_years
from edgeproof.rates.doubtful_vols import stale, thawed, without_spikes
from edgeproof.rates.surfaces import Surfaces

MOST_STALE = 0.1
"""A vol is stale if more than this share of it comes from frozen quotes."""


class AtmQuotes:
    """`quotes` has a normal `vol` for each `row`, `expiry` and `tenor`, and `vols` joins them."""

    def __init__(self, quotes: pl.DataFrame, curves: DiscountCurves) -> None:
        self._quotes = quotes
        self._curves = curves
        self.vols = self._surfaces(quotes["vol"].to_numpy())
        expiry_index = self.vols.expiries.searchsorted(quotes["expiry"].to_numpy())
        tenor_index = self.vols.tenors.searchsorted(quotes["tenor"].to_numpy())
        self._cells = quotes["row"].to_numpy(), expiry_index * len(self.vols.tenors) + tenor_index
        # A converted lognormal vol moves even when its quote does not.
        self._is_stale = stale(self._as_grid("typed"))[self._cells]
        self._staleness = self._surfaces(self._is_stale.astype(float))
        self._lines = (
            quotes.group_by("row", "expiry")
            .agg(shortest=pl.col("tenor").min(), longest=pl.col("tenor").max())
            .sort("row", "expiry")
            .with_columns(soonest=pl.col("expiry").cum_min(), least=pl.col("shortest").cum_min())
        )
        self._covered: dict[tuple[float, float], Flags] = {}

    def on(self, row: int) -> pl.DataFrame:
        """Give a date's quotes, and whether each is `stale` or `estimated`."""
        quotes = self._quotes.with_columns(stale=self._is_stale).filter(row=row)
        estimated = pl.col("vol") != pl.col("as_quoted")
        return quotes.select("expiry", "tenor", "stale", estimated=estimated)

    def is_stale(self, row: ArrayLike, time: Floats, tenor: ArrayLike) -> Flags:
        return np.asarray(self._staleness.at(row, time, tenor) > MOST_STALE)

    def in_hindsight(self) -> dict[str, Surfaces]:
        """Give the vols as they would be if each doubt were true, or `vols` if that is the same."""
        vols = self._as_grid("vol")
        typed = self._as_grid("typed")
        doubted = {"stale_vols": vols * thawed(typed) / typed, "vol_spikes": without_spikes(vols)}
        surfaces = dict.fromkeys(doubted, self.vols)
        for name, grid in doubted.items():
            if not np.allclose(grid, vols, rtol=1e-12, atol=0, equal_nan=True):
                surfaces[name] = self._surfaces(grid[self._cells])
        return surfaces

    def covers(self, expiry: float, tenor: float) -> Flags:
        """Tell for each date whether its quotes lie on every side of this swaption."""
        if (expiry, tenor) not in self._covered:
            when = pl.max_horizontal(expiry, pl.col("soonest").last().over("row"))
            length = pl.max_horizontal(tenor, pl.col("least").last().over("row"))
            lines = self._lines.select(
                "row",
                past=pl.col("expiry") - when,
                spans=length.is_between(pl.col("shortest") - 1e-6, pl.col("longest") + 1e-6),
            )
            before = lines.filter(pl.col("past") < 1e-6).unique("row", keep="last")
            after = lines.filter(pl.col("past") > -1e-6).unique("row", keep="first")
            covered = self._curves.reach >= expiry + tenor - 1e-6
            for side in (before, after):
                covered &= np.isin(np.arange(len(self._curves.days)), side.filter("spans")["row"])
            self._covered[expiry, tenor] = covered
        return self._covered[expiry, tenor]

    def require(self, name: str, expiry: float, tenor: float) -> None:
        """Refuse the trade `name` if its swaption lies beyond every date's quotes."""
        expiries, tenors = (self._lines[key].to_numpy() for key in ("expiry", "longest"))
        for what, needed, reach in (
            ("vols for an expiry of", expiry, expiries),
            ("vols for a tenor of", tenor, tenors),
            ("a curve out to", expiry + tenor, self._curves.reach),
        ):
            if reach.max() < needed - 1e-6:
                raise InputError(
                    f"The trade {name} needs {what} {spell_years(needed)}, but the grid of "
                    f"quotes stops at {spell_years(reach.max())}. Give longer quotes, or choose "
                    "other trades."
                )

    def notes(self) -> list[str]:
        notes = [
            f"Vols are held flat below the shortest expiry, {spell_years(self.vols.expiries[0])}, "
            f"and the shortest tenor, {spell_years(self.vols.tenors[0])}."
        ]
        if frozen := int(self._is_stale.sum()):
            notes.append(f"{frozen:,} vols are stale, and nothing is dealt or struck on them.")
        if self.vols.holes:
            notes.append(
                f"{self.vols.holes:,} missing at-the-money vols are filled from their neighbours."
            )
        return notes

    def _surfaces(self, values: Floats) -> Surfaces:
        """Join a value for each quote into a surface for each date."""
        row, expiry, tenor = (self._quotes[name].to_numpy() for name in ("row", "expiry", "tenor"))
        return Surfaces(self._curves.times_to, row, expiry, tenor, values)

    def _as_grid(self, column: str) -> Floats:
        grid = np.full((len(self._curves.days), self._cells[1].max() + 1), np.nan)
        grid[self._cells] = self._quotes[column].to_numpy()
        return grid
