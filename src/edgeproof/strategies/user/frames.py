"""The frames that users' code is given."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from edgeproof.arrays import Ints, Records, on_grid
from edgeproof.data.exogenous import NO_TIME, OUTSIDE, outside_fields
from edgeproof.engine.replay.cache import Cache
from edgeproof.features.bars import bar_frame
from edgeproof.market.instrument import Instrument, shared_zone
from edgeproof.market.zones import as_datetimes
from edgeproof.strategies.user.adjustments import Adjustments, Scale

_PRICES = ("open", "high", "low", "close", "spread")


@dataclass(frozen=True, eq=False)
class _Frames:
    polars: pl.DataFrame

    @cached_property
    def pandas(self) -> Any:
        return _pandas_frame(self.polars)


class FrameCache:
    """What is worked out once from some bars. A grid's trials and an audit's cuts share it."""

    _latest: ClassVar[list["FrameCache"]] = []
    _MOST_KEPT = 3

    def __init__(self, bars: Records, instruments: Sequence[Instrument]) -> None:
        self.bars = bars
        self._instruments = instruments
        self.order = _by_time_and_symbol(bars, instruments)
        self.adjustments = Adjustments(bars, instruments)
        self._continuous = frame_of(self.adjustments.continuous(bars, 0), instruments)
        self._cache = Cache()

    def _at_the_spread_of(self, bars: Records, instruments: Sequence[Instrument]) -> Self | None:
        """Give a cache for some bars, if they differ from these in nothing but their spread."""
        is_alike = bars.dtype == self.bars.dtype and bars.shape == self.bars.shape
        if not (is_alike and instruments == self._instruments and bars.flags.c_contiguous):
            return None
        differs = bars.view(np.int64) != self.bars.view(np.int64)
        differs[(bars.dtype.names or ()).index("spread") :: bars.itemsize // 8] = False
        if differs.any():
            return None
        spreads = self.adjustments.continuous_spreads(bars, 0)
        twin = copy(self)
        twin.bars = bars
        twin._continuous = self._continuous.with_columns(pl.Series("spread", spreads))
        twin._cache = Cache()
        return twin

    @classmethod
    def of(cls, bars: Records, instruments: Sequence[Instrument]) -> "FrameCache":
        """Give the cache for these bars. A longer history that starts with them shares it."""
        whole = bars.base if isinstance(bars.base, np.ndarray) else bars
        is_head = whole.dtype == bars.dtype and np.may_share_memory(whole[:1], bars)
        whole = whole if is_head and bars.flags.c_contiguous else bars
        cache = next((cache for cache in cls._latest if cache.bars is whole), None)
        twins = (latest._at_the_spread_of(whole, instruments) for latest in cls._latest[:1])
        cache = cache or next(twins, None) or cls(whole, instruments)
        others = (other for other in cls._latest if other is not cache)
        cls._latest[:] = [cache, *others][: cls._MOST_KEPT]
        return cache

    @cached_property
    def times(self) -> Ints:
        """When each bar became known. Reading that from the bars drags all their fields along."""
        return self.bars["time"].copy()

    def frames(self, rows: int, ending: Records | None, scale: Scale | None) -> _Frames:
        """Give frames of at least the first `rows`, the last of which are those of any `ending`."""
        if ending is not None:
            altered = self._cache.get("altered", lambda: self._altered(rows, ending), [ending])
            return altered if scale is None else self._scaled(altered.polars, scale)
        if scale is None:
            return self._cache.get(None, lambda: _Frames(self._continuous))
        if scale.powers != (1.0,) * len(scale.powers):  # every trial of a grid asks for these
            return self._cache.get(scale, lambda: self._scaled(self._continuous, scale))
        return self._scaled(self._continuous.head(rows), scale)

    def _altered(self, rows: int, ending: Records) -> _Frames:
        first = rows - len(ending)
        tail = frame_of(self.adjustments.continuous(ending, first), self._instruments)
        real = self._continuous.head(rows)
        # Each is in one piece like the real bars, so that no sum is taken in another order.
        columns = (
            pl.concat([real[column.name].head(first), column], rechunk=True)
            for column in tail
            if not column.equals(real[column.name].slice(first))
        )
        return _Frames(real.with_columns(columns))

    def _scaled(self, frame: pl.DataFrame, scale: Scale) -> _Frames:
        owners = self.adjustments.owners[: len(frame)] if len(self._instruments) > 1 else 0
        divisor, shift, power = (np.array(values)[owners] for values in vars(scale).values())
        is_continuous = scale == Scale.of_continuous(scale.powers)
        columns = []
        for name in _PRICES:
            values = frame[name].to_numpy() / divisor - (0.0 if name == "spread" else shift)
            values = values if is_continuous else on_grid(values)
            columns.append(pl.Series(name, values * power, nan_to_null=True))
        return _Frames(frame.with_columns(columns))


class BarsView:
    """Bars as users' code is shown them, with any `ending` in place of the last ones.

    `time` reads as in the user's file, and `time_utc` is there if the zone is known. Without a
    `scale`, the prices are the continuous ones.
    """

    def __init__(
        self,
        bars: Records,
        instruments: Sequence[Instrument],
        ending: Records | None = None,
        scale: Scale | None = None,
    ) -> None:
        self._rows = len(bars)
        self._cache = FrameCache.of(bars, instruments)
        self._frames = self._cache.frames(len(bars), ending, scale)

    def __len__(self) -> int:
        return self._rows

    @cached_property
    def order(self) -> Ints | None:
        """The order of a portfolio's rows in the frames, or None if it is that of the bars."""
        order = self._cache.order
        return None if order is None else order[order < len(self)]

    def polars(self) -> pl.DataFrame:
        frame = self._frames.polars.head(len(self))
        return frame if self.order is None else frame[self.order]

    def pandas(self) -> Any:
        """Give a frame that is indexed by time, and is the caller's to change."""
        import pandas as pd

        whole = self._frames.pandas
        if self.order is not None:
            return whole.take(self.order)
        if len(self) < len(whole):  # a view would keep the later rows within reach
            return whole.iloc[: len(self)].copy()
        return whole.copy(deep=int(pd.__version__.split(".")[0]) < 3)  # 3 copies on write


def frame_of(bars: Records, instruments: Sequence[Instrument]) -> pl.DataFrame:
    zone = shared_zone(instruments)
    frame = bar_frame(bars, zoned=zone is not None)
    if zone:
        utc, *prices = frame.get_columns()
        frame = pl.DataFrame([zone.local(utc), *prices, utc.alias("time_utc")])
    if "instrument" in (bars.dtype.names or ()):
        names = pl.Series("symbol", [instrument.name for instrument in instruments])
        frame = frame.insert_column(1, names.gather(bars["instrument"].copy()))
    for name in outside_fields(bars):
        values = bars[name].copy()
        column = pl.Series(values, nan_to_null=True)
        if values.dtype.kind == "i":
            column = as_datetimes(values, zoned=zone is not None)
            column = column.set(pl.Series(values == NO_TIME), None)
            column = zone.local(column) if zone else column
        frame = frame.with_columns(column.alias(name.removeprefix(OUTSIDE)))
    return frame


def _by_time_and_symbol(bars: Records, instruments: Sequence[Instrument]) -> Ints | None:
    if "instrument" not in (bars.dtype.names or ()):
        return None
    ranks = np.argsort(np.argsort([instrument.name for instrument in instruments]))
    times = bars["open_time"]
    symbols = ranks[bars["instrument"]]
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
