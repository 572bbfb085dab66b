"""What a swaption study found, as its report reads it."""

from dataclasses import dataclass
from datetime import date
from typing import Any

import polars as pl


@dataclass(frozen=True)
class SwaptionStudy:
    as_of: date
    notes: list[str]
    """Sentences on assumptions, extrapolation and rows set aside."""
    lead_model: str
    simulated: bool
    books: list[dict[str, Any]]
    """Each model's row of summary.json."""
    weekly: dict[str, pl.DataFrame]
    """By model: `date, gross_return, net_return, hold_return`. 0.0001 is 1 bp of normal vol."""
    scores: pl.DataFrame
    """`model, trade, correlation, mean_return, deviation, information_ratio, paper_mean_return,
    long_return, short_return, longs, shorts`."""
    recommendations: pl.DataFrame
    """As in recommendations.csv."""
    signals: pl.DataFrame
    """`model, trade, signal` on the as-of date."""
    t_statistics: pl.DataFrame
    """`trade, feature, t` from the latest fit of the lead model, or else of a linear one."""
    payoffs: dict[str, pl.DataFrame]
    """By trade, for the top recommendations."""
