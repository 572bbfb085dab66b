"""Bars one at a time, as a bar-by-bar rule is shown them."""

from collections import namedtuple
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import repeat
from typing import Any

import numpy as np
import polars as pl

from edgeproof.arrays import Floats, Records, joined, on_grid
from edgeproof.market.instrument import Instrument
from edgeproof.strategies.user.frames import frame_of

_PRICES = ("open", "high", "low", "price")
_EPOCH = datetime(1970, 1, 1)
_EPOCH_IN_UTC = _EPOCH.replace(tzinfo=UTC)


def bars_of(events: Records, instruments: Sequence[Instrument], ratios: Floats) -> Iterator[Any]:
    """Give each event as a bar, with its traded prices times a ratio. A missing number is NaN."""
    shown = joined(events)
    if events["adjustment"].any() or (ratios != 1).any():
        for name in _PRICES:
            shown[name] = on_grid((events[name] - events["adjustment"]) * ratios)
        shown["spread"] *= ratios
    frame = frame_of(shown, instruments).with_columns(pl.col(pl.Float64).fill_null(np.nan))
    kind = frame.schema["time"]
    zone = frame["time"][:1].to_list()[0].tzinfo if getattr(kind, "time_zone", None) else None
    frame = frame.with_columns(pl.col("time").dt.epoch("us")).drop("time_utc", strict=False)

    # Making a datetime takes longer than all the rest of a bar, so it waits until it is asked for.
    class Bar(namedtuple("Bar", ["microseconds", *frame.columns[1:]], rename=True)):  # type: ignore[misc]
        __slots__ = ()
        microseconds: int

        @property
        def time(self) -> datetime:
            return (
                self.time_utc.astimezone(zone)
                if zone
                else _EPOCH + timedelta(microseconds=self.microseconds)
            )

        @property
        def time_utc(self) -> datetime:
            if zone is None:
                raise AttributeError("the zone is unknown, so bars have no time_utc.")
            return _EPOCH_IN_UTC + timedelta(microseconds=self.microseconds)

    rows = zip(*(column.to_list() for column in frame), strict=True)
    return map(tuple.__new__, repeat(Bar), rows)
