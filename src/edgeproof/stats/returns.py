"""Returns: all that a verdict needs to know of a trial."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from edgeproof.arrays import Floats, Ints, Records

_OPTIONAL = {
    "market": "market_return",
    "hold": "hold_return",
    "timing": "timing_return",
    "variance": "intraday_variance",
    "late": "late_return",
    "without_best": "return_without_best",
    "exposure": "exposure",
    "price": "price",
}
_DOUBT_PARTS = ("gain", "market", "timing")


@dataclass(frozen=True, eq=False)
class Doubt:
    """By day, how much of each of a trial's series is not real if the doubt is true."""

    name: str
    gain: Floats
    market: Floats
    timing: Floats

    @classmethod
    def of_gain(cls, name: str, gain: Floats) -> Self:
        """Make a doubt that leaves the market's own return as it is."""
        return cls(name, gain, np.zeros(len(gain)), gain)


@dataclass(frozen=True, eq=False)
class Returns:
    """A trial's daily series, as shares of a constant notional.

    A test that needs an absent series is skipped.
    """

    days: Ints
    """The days, counted from 1970-01-01."""
    gross: Floats
    net: Floats
    market: Floats | None = None
    """The return of an equal holding of the trial's instruments."""
    hold: Floats | None = None
    """The return of that holding if its units stay fixed."""
    timing: Floats | None = None
    """The gain before costs over holding the trial's mean exposure throughout."""
    variance: Floats | None = None
    """Each day's part of the variance that its marks show."""
    late: Floats | None = None
    """The net return with every fill one bar later."""
    without_best: Floats | None = None
    """For a portfolio, the net return of all but the instrument that made most."""
    exposure: Floats | None = None
    """What is held at each day's end, long and short added up."""
    price: Floats | None = None
    """The price at each day's end, if the trial has one instrument."""
    doubts: tuple[Doubt, ...] = ()

    def __len__(self) -> int:
        return len(self.days)

    @property
    def active_days(self) -> int:
        return int(np.count_nonzero((self.gross != 0) | (self.net != 0)))

    def after(self, day: int) -> "Returns":
        """Give the returns of the days after one."""
        first = int(np.searchsorted(self.days, day, side="right"))
        return Returns.from_frame(self.frame()[first:])

    def with_doubts(self, doubts: Sequence[Doubt]) -> "Returns":
        return replace(self, doubts=(*self.doubts, *doubts)) if doubts else self

    def lean(self, shared: dict[bytes, Records]) -> "Returns":
        """Give only what a verdict tests. Of `variance`, that is its sum.

        The series that trials have in common are kept once, in `shared`.
        """

        def once(values: Records) -> Records:
            content = values.tobytes()
            kept = shared.setdefault(content, np.frombuffer(content, values.dtype))
            return kept if kept.dtype == values.dtype else values

        return Returns(
            once(self.days),
            self.gross,
            self.net,
            market=None if self.market is None else once(self.market),
            timing=self.timing,
            variance=None if self.variance is None else self.variance.sum(keepdims=True),
            doubts=tuple(
                Doubt(
                    doubt.name,
                    doubt.gain,
                    once(doubt.market),
                    doubt.gain if (doubt.gain == doubt.timing).all() else doubt.timing,
                )
                for doubt in self.doubts
            ),
        )

    def frame(self) -> pl.DataFrame:
        """Give the series as a table, which `from_frame` reads back."""
        columns = {"gross_return": self.gross, "net_return": self.net}
        columns |= {name: getattr(self, key) for key, name in _OPTIONAL.items()}
        columns |= {
            f"{part} if {doubt.name}": getattr(doubt, part)
            for doubt in self.doubts
            for part in _DOUBT_PARTS
        }
        dates = pl.Series("date", self.days.astype(np.int32)).cast(pl.Date)
        series = [pl.Series(name, values) for name, values in columns.items() if values is not None]
        return pl.DataFrame([dates, *series])

    @classmethod
    def from_frame(cls, frame: pl.DataFrame) -> Self:
        columns = {column.name: column.to_numpy() for column in frame.get_columns()}
        names = [name.removeprefix("gain if ") for name in columns if name.startswith("gain if ")]
        return cls(
            columns["date"].astype(np.int64),
            columns["gross_return"],
            columns["net_return"],
            **{key: columns.get(name) for key, name in _OPTIONAL.items()},
            doubts=tuple(
                Doubt(name, *(columns[f"{part} if {name}"] for part in _DOUBT_PARTS))
                for name in names
            ),
        )


def mean_returns(several: Sequence[Returns]) -> Returns:
    """Give each day's mean return over those of the trials that have that day."""
    days, place, counts = np.unique(
        np.concatenate([returns.days for returns in several]),
        return_inverse=True,
        return_counts=True,
    )
    gross = np.concatenate([returns.gross for returns in several])
    net = np.concatenate([returns.net for returns in several])
    return Returns(days, np.bincount(place, gross) / counts, np.bincount(place, net) / counts)
