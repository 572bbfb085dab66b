"""A trial's tables as bytes: Arrow streams, which are far quicker to write than Parquet.

A table with a `REPEATS` column holds each run of equal rows once. Its `time` column is a table of
its own, `TIMES`, which is the same for all the trials on one clock.
"""

from typing import TypeAlias

import numpy as np
import polars as pl

from edgeproof.arrays import steps

REPEATS, TIMES = "repeats", "times"

Table: TypeAlias = pl.DataFrame | bytes
"""One that many trials share is packed once."""


def packed(table: Table) -> bytes:
    if isinstance(table, bytes):
        return table
    return table.write_ipc_stream(None).getvalue()


def unpacked(content: bytes) -> pl.DataFrame:
    return pl.read_ipc_stream(content)


def packed_times(times: pl.Series) -> bytes:
    """As their steps, which repeat, and so compress to almost nothing."""
    table = pl.Series("step", steps(times.to_physical().to_numpy())).cast(times.dtype).to_frame()
    return table.write_ipc_stream(None, compression="lz4").getvalue()


def unpacked_times(content: bytes) -> pl.Series:
    found = unpacked(content).to_series()
    return pl.Series("time", np.cumsum(found.to_physical().to_numpy())).cast(found.dtype)


def row_by_row(runs: pl.DataFrame, times: pl.Series) -> pl.DataFrame:
    repeats = runs[REPEATS].to_numpy()

    def repeated(column: pl.Series) -> pl.Series:
        if column.dtype == pl.Float64 and not column.has_nulls():  # several times as quick
            return pl.Series(column.name, column.to_numpy().repeat(repeats))
        return column.gather(np.arange(len(runs), dtype=np.uint32).repeat(repeats))

    return pl.DataFrame([times, *(repeated(one) for one in runs if one.name != REPEATS)])
