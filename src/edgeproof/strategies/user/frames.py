"""The frames that users' code is given, and the numbers that it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from edgeproof.arrays import Floats, Ints, Records
from edgeproof.features.bars import bar_frame
from edgeproof.market.instrument import Instrument
from edgeproof.market.outside import NO_TIME, OUTSIDE, outside_fields
from edgeproof.market.zones import UTC_ZONE, Zone, as_datetimes


@dataclass(frozen=True, eq=False)
class _Made:
    bars: Records
    frame: pl.DataFrame

    @cached_property
    def pandas(self) -> Any:
        return _pandas_frame(self.frame)

    @cached_property
    def times(self) -> Ints:
        return self.bars["time"].copy()


_MADE: list[_Made] = []
"""The last few frames. A grid's trials, and an audit's cuts, are shown the same bars."""
_MOST_KEPT = 3


class Shown:
    """Bars as users' code is shown them.

    `time` reads as in the user's file, and `time_utc` is there if the zone is known.
    """

    def __init__(self, bars: Records, instruments: Sequence[Instrument]) -> None:
        self._bars, self._instruments, self._rows = bars, instruments, len(bars)
        self._made = _shared(bars, instruments)

    def __len__(self) -> int:
        return self._rows

    @cached_property
    def order(self) -> Ints | None:
        """Of a portfolio's rows in the frames. None if it is that of the records."""
        return _by_time_and_symbol(self._bars, self._instruments)

    @property
    def times(self) -> Ints:
        """When each record became known. Reading that from them drags all their fields along."""
        return self._made.times[: self._rows]

    def polars(self) -> pl.DataFrame:
        frame = self._made.frame.head(self._rows)
        return frame if self.order is None else frame[self.order]

    def pandas(self) -> Any:
        """Indexed by time, and the caller's to change."""
        import pandas as pd

        whole = self._made.pandas
        if self.order is not None:
            return whole.take(self.order)
        if self._rows < len(whole):  # a view would keep the later rows within reach
            return whole.iloc[: self._rows].copy()
        return whole.copy(deep=int(pd.__version__.split(".")[0]) < 3)  # 3 copies on write


def _shared(bars: Records, instruments: Sequence[Instrument]) -> _Made:
    """Of these bars, or of those that they are the head of."""
    whole = bars.base if isinstance(bars.base, np.ndarray) else bars
    is_head = whole.dtype == bars.dtype and whole.ctypes.data == bars.ctypes.data
    whole = whole if is_head and bars.flags.c_contiguous else bars
    made = next((one for one in _MADE if one.bars is whole), None)
    made = made or _Made(whole, _made(whole, instruments))
    _MADE[:] = [made, *(one for one in _MADE if one is not made)][:_MOST_KEPT]
    return made


def _made(bars: Records, instruments: Sequence[Instrument]) -> pl.DataFrame:
    zones = {instrument.zone for instrument in instruments}
    zone: Zone | None = None if None in zones else zones.pop() if len(zones) == 1 else UTC_ZONE
    frame = bar_frame(bars, zoned=zone is not None)
    if zone:
        utc, *prices = frame.get_columns()
        frame = pl.DataFrame([zone.local(utc), *prices, utc.alias("time_utc")])
    if "instrument" in (bars.dtype.names or ()):
        names = pl.Series("symbol", [instrument.name for instrument in instruments])
        frame = frame.insert_column(1, names.gather(bars["instrument"].copy()))
    for field in outside_fields(bars):
        values = bars[field].copy()
        column = pl.Series(values, nan_to_null=True)
        if values.dtype.kind == "i":
            column = as_datetimes(values, zoned=zone is not None).set(
                pl.Series(values == NO_TIME), None
            )
            column = zone.local(column) if zone else column
        frame = frame.with_columns(column.alias(field.removeprefix(OUTSIDE)))
    return frame


def _by_time_and_symbol(bars: Records, instruments: Sequence[Instrument]) -> Ints | None:
    if "instrument" not in (bars.dtype.names or ()):
        return None
    ranks = np.argsort(np.argsort([instrument.name for instrument in instruments]))
    times, symbols = bars["open_time"], ranks[bars["instrument"]]
    steps = np.diff(times)
    in_order = ((steps > 0) | ((steps == 0) & (np.diff(symbols) > 0))).all()
    return None if in_order else np.lexsort((symbols, times))


def _pandas_frame(frame: pl.DataFrame) -> Any:
    """Built from arrays, so that pyarrow is not needed."""
    import pandas as pd

    def converted(column: pl.Series) -> Any:
        if not isinstance(column.dtype, pl.Datetime):
            return column.to_numpy(writable=True)
        zone = column.dtype.time_zone
        times = pd.DatetimeIndex(column.to_numpy(), name=column.name)
        return times.tz_localize("UTC").tz_convert(zone) if zone else times

    columns = {column.name: converted(column) for column in frame}
    index = columns.pop("time")
    return pd.DataFrame(columns, index, copy=False)


def in_order_of(result: Any, given: Any) -> Any:
    """A pandas result row for row with the frame that it was made from, if its index says how."""
    index = getattr(result, "index", None)
    if not hasattr(result, "iloc") or index is None or index.equals(given.index):
        return result
    if index.dtype.kind != "M" and index.nlevels == 1:
        return result
    wanted = given.index
    if "symbol" in given and index.nlevels == 2:
        wanted = given.set_index("symbol", append=True).index
        wanted = wanted if index.levels[0].dtype.kind == "M" else wanted.swaplevel()
    if not (index.is_unique and wanted.is_unique and index.isin(wanted).all()):
        raise ValueError("rows in another order, or with other times. Keep the frame's index.")
    return result.reindex(wanted)


def as_numbers(result: Any, rows: int) -> Floats:
    """Shape (rows, columns), with NaN for what is missing."""
    if result is None:
        raise ValueError("nothing. It needs a return statement.")
    try:
        if isinstance(result, pl.Series):
            numbers = _of_series(result.cast(pl.Float64))
        elif isinstance(result, pl.DataFrame):
            numbers = result.cast(pl.Float64).to_numpy(writable=True)
        elif hasattr(result, "iloc"):
            numbers = result.to_numpy(dtype=float, copy=True, na_value=np.nan)
        else:
            numbers = np.array(result, dtype=float)
    except (TypeError, ValueError, pl.exceptions.PolarsError):
        raise ValueError(f"a {type(result).__name__} that does not hold numbers.") from None
    if numbers.ndim == 0 or len(numbers) != rows:
        found = f"a length of {len(numbers):,}" if numbers.ndim else "a single value"
        raise ValueError(f"{found} for {rows:,} bars. Return one row for each bar.")
    return numbers.reshape(rows, -1)


def _of_series(series: pl.Series) -> Floats:
    """Polars is slow to convert one with nulls, and they are mostly those of a warm-up."""
    rest = series.slice(warm_up := series.null_count())
    if rest.has_nulls() or series.dtype.is_nested():
        return series.to_numpy(writable=True)
    return np.concatenate([np.full(warm_up, np.nan), rest.to_numpy()])
