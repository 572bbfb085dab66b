"""Bars one at a time, as a bar-by-bar rule is shown them."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NoReturn

import numpy as np
import polars as pl

from edgeproof.arrays import Floats, Records, joined, on_grid
from edgeproof.market.instrument import Instrument
from edgeproof.strategies.user.frames import frame_of

_PRICES = ("open", "high", "low", "price")
_EPOCH = datetime(1970, 1, 1)
_EPOCH_IN_UTC = _EPOCH.replace(tzinfo=UTC)


class _Row(int):
    """A bar is its row's number, so that a column costs nothing until a rule reads it."""

    __slots__ = ()
    _columns: tuple[str, ...]

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"Bar({', '.join(f'{name}={getattr(self, name)!r}' for name in self._columns)})"

    def _is_no_number(self, other: object) -> NoReturn:
        raise TypeError("a bar is no number. Use one of its columns, such as bar.close.")

    __lt__ = __le__ = __gt__ = __ge__ = __add__ = __sub__ = __mul__ = __truediv__ = _is_no_number
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = _is_no_number


def bars_of(events: Records, instruments: Sequence[Instrument], ratios: Floats) -> Iterator[Any]:
    """Give each event as a bar, with its traded prices times a ratio. A missing number is NaN."""
    shown = events
    if events["adjustment"].any() or (ratios != 1).any():
        shown = joined(events)
        for name in _PRICES:
            shown[name] = on_grid((events[name] - events["adjustment"]) * ratios)
        shown["spread"] *= ratios
    frame = frame_of(shown, instruments).with_columns(pl.col(pl.Float64).fill_null(np.nan))
    kind = frame.schema["time"]
    zone = frame["time"][:1].to_list()[0].tzinfo if getattr(kind, "time_zone", None) else None
    frame = frame.with_columns(pl.col("time").dt.epoch("us")).drop("time_utc", strict=False)

    class Bar(_Row):
        __slots__ = ()
        _columns = tuple(frame.columns)

        # Making a datetime takes longer than all the rest of a bar, so it waits to be asked for.
        @property
        def time(self) -> datetime:
            if zone:
                return self.time_utc.astimezone(zone)
            return _EPOCH + timedelta(microseconds=microseconds.item(self))

        @property
        def time_utc(self) -> datetime:
            if zone is None:
                raise AttributeError("the zone is unknown, so bars have no time_utc.")
            return _EPOCH_IN_UTC + timedelta(microseconds=microseconds.item(self))

    microseconds = frame["time"].to_numpy()
    for column in frame.drop("time"):
        values = column.to_numpy().data if column.dtype.is_float() else column.to_list()
        setattr(Bar, column.name, property(values.__getitem__))
    return map(Bar, range(len(frame)))
