"""A trial's tables as bytes: Arrow streams, which are far quicker to write than Parquet."""

import numpy as np
import polars as pl

from edgeproof.arrays import Ints


def packed(table: pl.DataFrame) -> bytes:
    """A `time` column is kept as its steps, which repeat, and so compress to almost nothing."""
    if (time := table.get_column("time", default=None)) is None:
        return table.write_ipc_stream(None).getvalue()
    steps = np.diff(time.cast(pl.Int64).to_numpy(), prepend=0)
    return _with_time(table, steps).write_ipc_stream(None, compression="lz4").getvalue()


def unpacked(content: bytes) -> pl.DataFrame:
    table = pl.read_ipc_stream(content)
    if (steps := table.get_column("time", default=None)) is None:
        return table
    return _with_time(table, np.cumsum(steps.cast(pl.Int64).to_numpy()))


def _with_time(table: pl.DataFrame, values: Ints) -> pl.DataFrame:
    return pl.DataFrame(
        [pl.Series("time", values).cast(one.dtype) if one.name == "time" else one for one in table]
    )
