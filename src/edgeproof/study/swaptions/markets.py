"""From the user's files of curves and vols to a market that ends on the as-of date."""

from collections.abc import Mapping, Sequence
from copy import copy
from datetime import date
from pathlib import Path
from typing import TypeVar

import polars as pl

from edgeproof.data.discovery import read_series
from edgeproof.data.sources import Named
from edgeproof.data.term_structures import Curves, Vols
from edgeproof.errors import InputError
from edgeproof.rates.dates import days_of, spell_day
from edgeproof.rates.market import SwaptionMarket
from edgeproof.study.swaptions.settings import PricingSettings

Kind = TypeVar("Kind", Curves, Vols)

_QUOTE = ("time", "expiry_months", "tenor_years", "strike_offset_bp")


def load_market(
    sources: Mapping[str, Sequence[Named]], settings: PricingSettings, *, one_date: bool = False
) -> tuple[SwaptionMarket, list[str]]:
    """Read the market, and say what was set aside in reading it.

    With `one_date`, only the last date will be priced.
    """
    for option in ("curves", "vols"):
        if not sources.get(option):
            raise InputError(f"Give `{option}`. Any trade is priced on both curves and vols.")
    curves = {
        option: _up_to_date(_read(sources[option], option, Curves, settings), settings.as_of)
        for option in ("curves", "discount_curves")
        if option in sources
    }
    parts = [_read([named], "vols", Vols, settings) for named in sources["vols"]]
    notes = [
        f"{series.name}: {line}"
        for series in (*parts, *curves.values())
        for line in series.row_counts.lines()
    ]
    if one_date and settings.as_of:
        parts = [_dated(part, settings.as_of) for part in parts]
    vols = _up_to_date(_joined(parts, notes), settings.as_of)
    market = SwaptionMarket.build(
        curves["curves"], vols, settings, curves.get("discount_curves"), allow_gaps=one_date
    )
    if one_date and not settings.as_of:
        histories: list[Curves | Vols] = [vols, *curves.values()]
        notes += [
            f"The quotes in {series.name} go on to {spell_day(last)}, but the last date with both "
            f"curves and vols is {spell_day(market.days[-1])}, which is used."
            for series in histories
            if (last := days_of(series).max()) > market.days[-1]
        ]
    return market, notes


def _read(given: Sequence[Named], option: str, kind: type[Kind], settings: PricingSettings) -> Kind:
    data_sources = [origin for item in given for origin in item.data_sources]
    name = given[0].name or (data_sources[0].stem if isinstance(data_sources[0], Path) else option)
    series = read_series({name: data_sources}, settings.read_options())
    if len(series) != 1 or not isinstance(series[0], kind):
        held = " and ".join(sorted({each.kind for each in series}))
        wanted = kind.__name__.lower()
        raise InputError(f"`{option}` must hold {wanted} alone, and {name} holds {held} data.")
    return series[0]


def _dated(vols: Vols, as_of: date) -> Vols:
    """Put this date on a matrix of vols, which has none of its own."""
    if vols.frame["time"].count():
        return vols
    dated = copy(vols)
    dated.frame = vols.frame.with_columns(time=pl.lit(as_of).cast(pl.Datetime("ns")))
    return dated


def _joined(parts: Sequence[Vols], notes: list[str]) -> Vols:
    """Join the vols of several files.

    Where they quote one vol on one date, a file with smiles wins, and then the later file.
    """
    if len(parts) == 1:
        return parts[0]
    joined = copy(parts[0])
    joined.name = " and ".join(dict.fromkeys(part.name for part in parts))
    styles = {part.style for part in parts}
    if len(styles) > 1:
        raise InputError(
            f"{joined.name} do not label their vols alike. Give one kind at a time, in a column "
            "named normal_vol_bp or black_vol_pct."
        )
    if not all(part.frame["time"].count() for part in parts):
        raise InputError(f"Some of {joined.name} have no dates. Give each a date column.")
    frames = [
        part.frame.with_columns(
            time=pl.Series(days_of(part)).cast(pl.Date).cast(pl.Datetime("ns"))
        ).unique(_QUOTE, keep="last", maintain_order=True)
        for part in sorted(
            parts, key=lambda part: bool((part.frame["strike_offset_bp"] != 0).any())
        )
    ]
    quotes = pl.concat(frames, how="diagonal")
    differing = quotes.group_by(_QUOTE).agg(differs=pl.col("vol").n_unique() > 1)["differs"].sum()
    if differing:
        notes.append(
            f"The files disagree on {differing:,} vols. A file with smiles is followed, and "
            "otherwise the one named last."
        )
    joined.zone = None
    joined.frame = quotes.unique(_QUOTE, keep="last").sort(_QUOTE)
    return joined


def _up_to_date(series: Kind, as_of: date | None) -> Kind:
    if not (as_of and series.frame["time"].count()):
        return series
    cut = copy(series)
    days = pl.lit(pl.Series(days_of(series))).cast(pl.Date)
    cut.frame = up_to(series.frame, days, as_of, series.name)
    return cut


def up_to(frame: pl.DataFrame, day: pl.Expr, as_of: date, name: str) -> pl.DataFrame:
    if (cut := frame.filter(day <= as_of)).is_empty():
        first = frame.select(day.min()).item()
        raise InputError(f"`as_of={as_of}` is before {name} begins, on {first}. Give a later date.")
    return cut
