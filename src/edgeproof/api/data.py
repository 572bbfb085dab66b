"""Reading and simulating market data."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from edgeproof.errors import unknown
from edgeproof.features.bars import BarClock, bar_frame
from edgeproof.market.options import ReadOptions
from edgeproof.market.prices import Prices
from edgeproof.market.quotes import Quoter, columns_of
from edgeproof.market.simulation import TickMarket, simulate_ticks
from edgeproof.market.sources import gather
from edgeproof.market.writing import check_table_name, write_table
from edgeproof.study.settings import Settings

SIMULATED_KINDS = ("ticks", "bars")


def read(data: Any, **options: Any) -> Prices | dict[str, Prices]:
    """The series in a file, folder, glob or frame; a dict of them by name if there are several.

    `options` are the command's options for reading, such as `tz="Europe/Athens"`.
    """
    series = gather(data, ReadOptions.check(options))
    return series[0] if len(series) == 1 else {one.name: one for one in series}


def simulate(
    kind: str = "ticks", *, out: str | os.PathLike[str] | None = None, **settings: Any
) -> pl.DataFrame:
    """A seeded market, written to `out` if that is given. `settings` are as in `TickMarket`."""
    if kind not in SIMULATED_KINDS:
        raise unknown("kind", kind, SIMULATED_KINDS)
    if out is not None:
        check_table_name(Path(out))
    length = settings.pop("bars", None)
    frame = simulate_ticks(TickMarket.check(settings))
    if kind == "bars" or length:
        ticks = gather({"EURUSD": frame}, ReadOptions())[0]
        clock = BarClock(Settings.check({"bars": length or "5m"}).bars, ticks.instrument)
        finished = clock.feed(Quoter(ticks.instrument, None).feed(columns_of(frame)))
        frame = bar_frame(np.concatenate([finished, clock.unfinished]), zoned=True)
    if out is not None:
        write_table([frame], Path(out))
    return frame
