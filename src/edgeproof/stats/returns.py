"""Returns: all that a verdict needs to know of a trial."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from edgeproof.arrays import Floats, Ints, dot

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

    @cached_property
    def hidden_risk(self) -> float:
        """The deviation that its marks imply, as a multiple of that of its days."""
        centred = self.gross - self.gross.sum() / len(self)
        shown = dot(centred, centred)
        marked = 0.0 if self.variance is None else float(self.variance.sum())
        return math.sqrt(marked / shown) if marked > shown > 0 else 1.0

    def after(self, day: int) -> "Returns":
        """Give the returns of the days after one."""
        first = int(np.searchsorted(self.days, day, side="right"))
        return self.from_columns({name: values[first:] for name, values in self.columns().items()})

    def with_doubts(self, doubts: Sequence[Doubt]) -> "Returns":
        return replace(self, doubts=(*self.doubts, *doubts)) if doubts else self

    def columns(self) -> dict[str, NDArray[Any]]:
        """Give the series by name, which `from_columns` reads back."""
        columns = {"date": self.days, "gross_return": self.gross, "net_return": self.net}
        columns |= {name: getattr(self, key) for key, name in _OPTIONAL.items()}
        columns |= {
            f"{part} if {doubt.name}": getattr(doubt, part)
            for doubt in self.doubts
            for part in _DOUBT_PARTS
        }
        return {name: values for name, values in columns.items() if values is not None}

    @classmethod
    def from_columns(cls, columns: Mapping[str, NDArray[Any]]) -> Self:
        names = [name.removeprefix("gain if ") for name in columns if name.startswith("gain if ")]
        return cls(
            np.asarray(columns["date"], np.int64),
            columns["gross_return"],
            columns["net_return"],
            **{key: columns.get(name) for key, name in _OPTIONAL.items()},
            doubts=tuple(
                Doubt(name, *(columns[f"{part} if {name}"] for part in _DOUBT_PARTS))
                for name in names
            ),
        )

    def frame(self) -> pl.DataFrame:
        return pl.DataFrame(self.columns()).cast({"date": pl.Date})

    @classmethod
    def from_frame(cls, frame: pl.DataFrame) -> Self:
        return cls.from_columns({column.name: column.to_numpy() for column in frame})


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
