"""The study's three tables, made from its trials' own."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
import polars as pl

from edgeproof.engine.orders import ORDER_COLUMNS
from edgeproof.study.store.packs import Packs
from edgeproof.study.store.records import Place, TrialRecord
from edgeproof.study.store.return_tables import DAILY, MARKET
from edgeproof.study.store.tables import REPEATS, TIMES, changes_only

_FLOAT = pl.Float64()
_KEYS = ("trial", "instrument", "strategy")
_ROWS_OF_A_PIECE = 500_000
TABLES = ("decisions", "trades", "returns")


def rows_in(record: TrialRecord, table: str) -> int:
    """Count a trial's rows in one of the study's tables."""
    place = record.tables.get(TIMES) if table == "decisions" else None
    place = place or _place(record, table)
    return place.length if place else 0


def _place(record: TrialRecord, table: str) -> Place | None:
    return record.tables.get(table) or (record.tables.get(DAILY) if table == "returns" else None)


class StudyTable:
    """One table of all the trials, with the trial, instrument and strategy on each row."""

    def __init__(self, packs: Packs, records: Sequence[TrialRecord], name: str) -> None:
        self._packs = packs
        self._name = name
        self._schema = dict.fromkeys(_KEYS, pl.String()) | _columns_of(name, records)

    def frame(self, records: Sequence[TrialRecord]) -> pl.DataFrame:
        """Give all the rows of some of the trials."""
        pieces = [self._piece(group, abridged=False) for group in self._groups(records)]
        return pl.concat([pl.DataFrame(schema=self._schema), *pieces])

    def write(self, records: Sequence[TrialRecord], path: Path, *, abridged: bool) -> None:
        """Write it a piece at a time. `abridged` decisions have only the rows that change."""
        makers = [partial(self._piece, group, abridged=abridged) for group in self._groups(records)]
        pieces = [pl.LazyFrame(schema=self._schema), *map(self._when_asked, makers)]
        # Trials repeat each other's times, and only zstd sees that far back.
        pl.concat(pieces).sink_parquet(
            path,
            compression="zstd" if self._name == "decisions" and not abridged else "snappy",
            statistics=False,
        )

    def _when_asked(self, make: Callable[[], pl.DataFrame]) -> pl.LazyFrame:
        return pl.LazyFrame({"piece": [0]}).map_batches(
            lambda _: make(), schema=self._schema, projection_pushdown=False, streamable=True
        )

    def _groups(self, records: Sequence[TrialRecord]) -> Iterator[list[list[TrialRecord]]]:
        """Cut the trials into pieces, and each piece into runs that were stacked together."""

        def stack_of(record: TrialRecord) -> object:
            place = _place(record, self._name)
            return record.id if record.parts else place and (place.pack, place.stack)

        kept = [record for record in records if _place(record, self._name)]
        ends = np.cumsum([rows_in(record, self._name) for record in kept]) // _ROWS_OF_A_PIECE
        for piece in np.split(np.arange(len(kept)), np.flatnonzero(np.diff(ends)) + 1):
            if len(piece):
                yield [list(run) for _, run in groupby(kept[piece[0] : piece[-1] + 1], stack_of)]

    def _piece(self, runs: Sequence[Sequence[TrialRecord]], *, abridged: bool) -> pl.DataFrame:
        return pl.concat(self._rows_of(run, abridged=abridged) for run in runs)

    def _rows_of(self, records: Sequence[TrialRecord], *, abridged: bool) -> pl.DataFrame:
        """Give the rows of trials whose tables have the same columns."""
        tables = [self._table(record, abridged=abridged) for record in records]
        owners = np.arange(len(records), dtype=np.uint32).repeat([*map(len, tables)])
        given = {column.name: column for column in pl.concat(tables)}
        results = [record.result for record in records]
        names = {
            key: pl.Series([getattr(result, key) for result in results]).gather(owners)
            for key in _KEYS
        }
        if self._name == "returns":
            bets = [each.active_days if each.bets is None else each.bets for each in results]
            given["bets"] = pl.Series(bets, dtype=pl.Int64).gather(owners)
        if "instrument" in given:
            named = given.pop("instrument").cast(pl.String)
            if "bets" in given:  # with them, the file alone can repeat the test of the mean
                given["bets"] = given["bets"].set(named != names["instrument"], None)
            names["instrument"] = named
            if parts := records[0].parts:
                ids = {result.instrument: result.trial for result in (*results, *parts)}
                names["trial"] = named.replace_strict(ids, return_dtype=pl.String)
        given |= names
        return pl.DataFrame(
            [
                _column(name, given.get(name), kind, len(owners))
                for name, kind in self._schema.items()
            ]
        )

    def _table(self, record: TrialRecord, *, abridged: bool) -> pl.DataFrame:
        packs = self._packs
        if self._name not in record.tables:
            return packs.stored(record, DAILY).hstack([packs.stored(record, MARKET)["date"]])
        if abridged and REPEATS in (runs := packs.stored(record, self._name)):
            return changes_only(runs, packs.stored(record, TIMES))
        return packs.table(record, self._name)


def _columns_of(table: str, records: Sequence[TrialRecord]) -> dict[str, pl.DataType]:
    """Give a table's columns. If any trial's zone is unknown, no time is written with one."""
    is_zoned = all(record.result.zone is not None for record in records)
    time = pl.Datetime("ns", "UTC" if is_zoned else None)
    if table == "decisions":
        present = {name for record in records for name in record.order_columns}
        orders = [name for name in ORDER_COLUMNS if name in present]
        return {"time": time, **dict.fromkeys(["forecast", "position", *orders], _FLOAT)}
    if table == "returns":
        amounts = dict.fromkeys(["gross_return", "net_return", "intraday_variance"], _FLOAT)
        return {"date": pl.Date(), **amounts, "bets": pl.Int64()}
    return {
        "entry_time": time,
        "exit_time": time,
        "side": pl.Int64(),
        **dict.fromkeys(["entry_price", "exit_price", "gross_return", "net_return"], _FLOAT),
        **dict.fromkeys(["gross_pips", "net_pips"], _FLOAT),
        "exit_reason": pl.String(),
        **dict.fromkeys(["worst_excursion", "best_excursion", "worst_pips", "best_pips"], _FLOAT),
    }


def _column(name: str, given: pl.Series | None, kind: pl.DataType, rows: int) -> pl.Series:
    if given is None:
        return pl.Series(name, [None], kind).new_from_index(0, rows)
    if given.dtype != kind:
        given = (given.to_physical() if kind.is_temporal() else given).cast(kind)
    return given.alias(name)
