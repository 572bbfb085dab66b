"""The frames that users give as data, as Polars frames."""

from collections.abc import Sequence
from datetime import tzinfo
from typing import Any

import polars as pl

from edgeproof.data.files.headers import role_of
from edgeproof.errors import InputError
from edgeproof.market.units import SECOND
from edgeproof.market.zones import name_of_offset

# What Polars raises without pyarrow, and what either raises for a column that it has no type for.
_NO_CONVERSION = (
    ImportError,
    NotImplementedError,
    OverflowError,
    TypeError,
    ValueError,
    pl.exceptions.ComputeError,
)
# The keys are pandas' words for what a column holds.
_CELL_TYPES: dict[str, type[pl.DataType]] = {
    "string": pl.String,
    "date": pl.Date,
    "time": pl.Time,
    "boolean": pl.Boolean,
    "integer": pl.Int64,
    "floating": pl.Float64,
    "mixed-integer-float": pl.Float64,
    "decimal": pl.Float64,
}


def as_polars(data: Any) -> pl.DataFrame:
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return data.lazy().collect()
    if type(data).__module__.split(".")[0] != "pandas":
        raise InputError(
            f"Cannot read data from a {type(data).__name__}. "
            "Give a path, or a Polars or pandas frame."
        )
    frame = data.to_frame(data.name or "close") if data.ndim == 1 else data
    if frame.columns.nlevels > 1 and not any(
        role_of(str(key)) for keys in frame.columns for key in keys
    ):
        frame = frame.set_axis(
            [_label(frame.columns.names, keys) for keys in frame.columns], axis=1
        )
    if frame.columns.nlevels > 1:  # as yfinance gives them: each field for each ticker
        level = frame.columns.names.index("Ticker") if "Ticker" in frame.columns.names else 1
        frame = frame.rename_axis("time").stack(level).rename_axis(["time", "symbol"]).reset_index()
    frame = frame.set_axis([str(name) for name in frame.columns], axis=1)
    if frame.columns.has_duplicates:
        name = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"The frame has two columns named {name!r}. Rename one.")
    dated = frame.index.dtype.kind == "M" or frame.index.inferred_type in ("date", "period")
    if dated and not {"time", "date"} & set(frame.columns.str.lower()):
        frame = frame.rename_axis("time").reset_index()
    elif any(frame.index.names) and not set(frame.index.names) & set(frame.columns):
        frame = frame.reset_index()
    return pl.DataFrame({str(name): _series(column) for name, column in frame.items()})


def _label(levels: Sequence[object], keys: Sequence[object]) -> str:
    """Of a column in a sweep, such as `fast=5,slow=50`."""
    return ",".join(
        f"{level}={key}" if level else str(key) for level, key in zip(levels, keys, strict=True)
    )


def _series(column: Any) -> pl.Series:
    """Polars takes no periods, and needs pyarrow for all but plain arrays. Users may lack it."""
    from pandas import DatetimeTZDtype, PeriodDtype

    if column.dtype == "object":
        column = column.infer_objects()
    kind = column.dtype
    if kind == "object":
        return _cell_by_cell(column)
    if isinstance(kind, PeriodDtype):
        # A month's value is known only at its end, and a shorter bar is stamped at its open.
        starts, last_days = column.dt.start_time, column.dt.end_time.dt.normalize()
        return _series(starts.where(starts >= last_days, last_days))
    if isinstance(kind, DatetimeTZDtype) and (zone := _zone_name(kind.tz)):
        utc = _series(column.dt.tz_convert(None)).dt.replace_time_zone("UTC")
        return utc.dt.convert_time_zone(zone)
    if kind in ("datetime64[s]", "timedelta64[s]"):
        return _series(column.dt.as_unit("ms"))
    try:
        return pl.from_pandas(column.to_frame()).to_series()
    except _NO_CONVERSION:
        return _cell_by_cell(column.astype(object))


def _zone_name(zone: tzinfo) -> str | None:
    """Return the zone's name in the time zone database, if it states one or is a whole hour."""
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)  # zoneinfo's, or pytz's
    offset = zone.utcoffset(None)
    if name or offset is None:
        return name
    return name_of_offset(int(offset.total_seconds()) * SECOND)


def _cell_by_cell(cells: Any) -> pl.Series:
    """Convert Python objects. Those of no one plain type become text, as in the frame's CSV."""
    from pandas.api.types import infer_dtype

    filled = cells.dropna()
    if kind := _CELL_TYPES.get(infer_dtype(filled)):
        typed = pl.Series(cells.to_numpy(object, na_value=None).tolist(), dtype=kind, strict=False)
        if typed.count() == len(filled):
            return typed
    texts = cells.map(str, na_action="ignore")
    return pl.Series(texts.to_numpy(object, na_value=None).tolist(), dtype=pl.String)
