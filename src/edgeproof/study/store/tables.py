"""Trials' tables, stacked by column into Arrow streams.

A table with a `REPEATS` column holds each run of equal rows once. Its `time` column is a table of
its own, `TIMES`, which is the same for all the trials on one clock.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from edgeproof.arrays import Ints, steps

REPEATS = "repeats"
TIMES = "times"


@dataclass(frozen=True, eq=False)
class Arrays:
    """A table as plain arrays, which cost far less to make than a frame does. NaN is missing."""

    columns: Mapping[str, NDArray[Any]]
    types: Mapping[str, pl.DataType] = field(default_factory=dict)
    """The types of the columns whose whole numbers stand for times, dates or names."""

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def frame(self) -> pl.DataFrame:
        return pl.DataFrame(
            [_series(name, values, self.types.get(name)) for name, values in self.columns.items()]
        )


Table: TypeAlias = pl.DataFrame | Arrays


class Rows(NamedTuple):
    """One trial's table, as some rows of a stack of many trials' tables."""

    stack: bytes
    first: int
    length: int

    def frame(self) -> pl.DataFrame:
        return unpacked(self.stack).slice(self.first, self.length)


def _series(name: str, values: NDArray[Any], kind: pl.DataType | None) -> pl.Series:
    if isinstance(kind, pl.Enum):
        return kind.categories.cast(kind).alias(name).gather(values)
    series = pl.Series(name, values, nan_to_null=True)
    return series if kind is None else series.cast(kind)


def stacked(trials: Sequence[Mapping[str, Table]]) -> list[dict[str, Rows]]:
    """Stack the trials' tables that have the same columns. One that they share is kept once."""
    alike: dict[Hashable, dict[Hashable, Table]] = {}
    for tables in trials:
        for table in tables.values():
            alike.setdefault(_layout(table), {})[_identity(table)] = table
    rows = {}
    for tables_by_identity in alike.values():
        stack = _packed(_end_to_end(list(tables_by_identity.values())))
        lengths = [len(table) for table in tables_by_identity.values()]
        firsts = accumulate(lengths, initial=0)
        for identity, first, length in zip(tables_by_identity, firsts, lengths, strict=False):
            rows[identity] = Rows(stack, first, length)
    return [{name: rows[_identity(table)] for name, table in tables.items()} for tables in trials]


def _layout(table: Table) -> Hashable:
    if isinstance(table, pl.DataFrame):
        return pl.DataFrame, *table.schema.items()
    return *table.columns, *map(id, table.types.values())


def _identity(table: Table) -> Hashable:
    return id(table) if isinstance(table, pl.DataFrame) else (*map(id, table.columns.values()),)


def _end_to_end(tables: Sequence[Any]) -> pl.DataFrame:
    first = tables[0]
    if isinstance(first, pl.DataFrame):
        return pl.concat(list[pl.DataFrame](tables))
    columns = {
        name: np.concatenate([table.columns[name] for table in tables]) for name in first.columns
    }
    return Arrays(columns, first.types).frame()


def _packed(table: pl.DataFrame) -> bytes:
    """Give a table's bytes. Times are kept as their steps, which compress to almost nothing."""
    shrinks = not {"time", REPEATS}.isdisjoint(table.columns)
    written = _with_times(table, steps).write_ipc_stream(
        None, compression="lz4" if shrinks else "uncompressed"
    )
    return written.getvalue()


def unpacked(stack: bytes) -> pl.DataFrame:
    return _with_times(pl.read_ipc_stream(stack), np.cumsum)


def _with_times(table: pl.DataFrame, change: Callable[[Ints], Ints]) -> pl.DataFrame:
    if (time := table.get_column("time", default=None)) is None:
        return table
    return table.with_columns(
        time=pl.Series(change(time.to_physical().to_numpy())).cast(time.dtype)
    )


def row_by_row(runs: pl.DataFrame, times: pl.DataFrame) -> pl.DataFrame:
    """Expand a table that holds each run of equal rows once, and put its `times` beside it."""
    rows = np.arange(len(runs), dtype=np.uint32).repeat(runs[REPEATS].to_numpy())
    return times.hstack(runs.drop(REPEATS)[rows])


def changes_only(runs: pl.DataFrame, times: pl.DataFrame) -> pl.DataFrame:
    """Give such a table with only the first row of each run."""
    repeats = runs[REPEATS].to_numpy()
    firsts: Ints = repeats.cumsum() - repeats
    return times[firsts].hstack(runs.drop(REPEATS))


def whole_table(tables: Mapping[str, Rows], name: str) -> pl.DataFrame:
    """Unpack one of a trial's tables, with all its rows."""
    table = tables[name].frame()
    return row_by_row(table, tables[TIMES].frame()) if REPEATS in table else table
