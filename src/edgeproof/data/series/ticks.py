"""Ticks and trade prints as one stream in time order, with flat memory."""

from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from edgeproof.data.series.rows import sound_rows
from edgeproof.data.series.splits import change_of_unit
from edgeproof.data.tables.row_counts import REPEATED, RowCounts
from edgeproof.data.tables.table import Table
from edgeproof.errors import InputError
from edgeproof.market.zones import format_time

_LASTING = 5
"""So many rows at another level are no misprint."""
MOST_LATE_IN_A_ROW = 50
LATE_SHARE = 0.01
"""More late rows than this are not strays: dropping them would lose real data."""


def in_time_order(
    tables: Sequence[tuple[Table, str | None]], row_counts: RowCounts
) -> Iterator[pl.DataFrame]:
    """Each table's rows for its symbol, less repeats from overlaps and stray late rows."""
    starts = [_first_time(*part) for part in tables] if len(tables) > 1 else [0]
    ranked = sorted(range(len(tables)), key=starts.__getitem__)
    order, before = _Order(row_counts), pl.Series(dtype=pl.Float64)
    shared = {"row", "time"} | set.intersection(
        *({*t.layout.numbers, *t.layout.texts} for t, _ in tables)
    )
    for index, following in zip(ranked, [*ranked[1:], None], strict=True):
        order.next_file_starts = None if following is None else starts[following]
        table, symbol = tables[index]
        for piece in sound_rows(table, symbol, row_counts):
            kept = order.feed(table, pl.DataFrame([one for one in piece if one.name in shared]))
            if len(kept):
                prices = kept[table.layout.required[0]]
                _check_one_unit(table, before, prices, kept["row"])
                before = before.append(prices.tail(2 * _LASTING)).tail(2 * _LASTING).rechunk()
                yield kept
    order.finish()


def _check_one_unit(table: Table, before: pl.Series, prices: pl.Series, rows: pl.Series) -> None:
    """`before` holds the last few prices of the pieces before."""
    recent = before.clone().append(prices)
    if table.is_yield or cast(float, recent.max()) < 50 * cast(float, recent.min()):
        return
    padded = np.pad(recent.to_numpy(), _LASTING - 1, constant_values=np.nan)
    level = np.median(sliding_window_view(padded, 2 * _LASTING - 1), axis=1)
    factors = change_of_unit(level[1:] / level[:-1])
    if len(changes := np.flatnonzero(factors != 1)):
        at = int(changes[0])
        row, factor = rows[max(at + 1 - len(before), 0)], max(factors[at], 1 / factors[at])
        raise InputError(
            f"{table.label}, row {row}: prices change by a factor of {factor:g} and stay there. "
            "Put them all in one unit."
        )


def _first_time(table: Table, symbol: str | None) -> int:
    if table.wall_zone is None and not table.newest_first and len(table.symbols) < 2:
        return int(table.sample_times[0])
    return next((int(piece["time"][0]) for piece in sound_rows(table, symbol, RowCounts())), 0)


class _Order:
    """Holds the latest time so far, and the rows that later ones might repeat."""

    def __init__(self, row_counts: RowCounts) -> None:
        self.next_file_starts: int | None = None
        self._row_counts = row_counts
        self._latest = np.iinfo(np.int64).min
        self._recent: list[pl.DataFrame] = []
        self._table: Table | None = None
        self._overlap_ends = self._latest
        self._rows = self._late = 0
        self._complaint = ""

    def feed(self, table: Table, piece: pl.DataFrame) -> pl.DataFrame:
        if table is not self._table:
            self._table, self._overlap_ends = table, self._latest
        time = piece["time"].to_numpy()
        self._rows += len(time)
        earliest_new = max(self._latest, self._overlap_ends + 1)
        if time[0] < earliest_new or not piece["time"].is_sorted():
            piece = self._drop_late(table, piece)
        if len(piece):
            self._latest = piece["time"][-1]
            keep_from = self.next_file_starts if time[0] > self._overlap_ends else time[0]
            self._recent = [
                rows
                for rows in self._recent
                if keep_from is not None and rows["time"][-1] >= keep_from
            ] + [piece]
        return piece

    def finish(self) -> None:
        if self._late > max(LATE_SHARE * self._rows, 2):
            raise InputError(self._complaint)

    def _drop_late(self, table: Table, piece: pl.DataFrame) -> pl.DataFrame:
        # A stamp ahead of the next two, which follow on from the one before, is the stray.
        ahead = pl.col("time").shift(-1)
        wild = (pl.col("time") > pl.col("time").shift(-2)) & (pl.col("time") > ahead)
        wild &= ahead >= pl.col("time").shift(fill_value=self._latest)
        piece = self._row_counts.drop(
            piece, wild.fill_null(False), "time out of order", table.label
        )
        time = piece["time"].to_numpy()
        latest = np.maximum.accumulate(np.r_[self._latest, time])[:-1]
        late = time < latest
        # The row that catches up with the latest time may be the end of a repeated stretch.
        level = time == latest
        stretch = np.maximum.accumulate(np.where(level, 0, np.arange(len(time))))
        suspect = late | (level & (late[stretch] | (time == self._overlap_ends)))
        if not suspect.any():
            return piece
        known = pl.concat([*self._recent, piece.filter(~suspect)]).drop("row")
        known = known.filter(pl.col("time") >= time[suspect].min())
        repeat = (
            suspect & piece.drop("row").hash_rows().is_in(known.hash_rows().implode()).to_numpy()
        )
        stray = late & ~repeat
        if stray.any():
            at = int(stray.argmax())
            zoned = table.zone is not None
            self._late += int(stray.sum())
            self._complaint = self._complaint or (
                f"{table.label}, row {piece['row'][at]}: time goes back from "
                f"{format_time(latest[at], zoned=zoned)} to {format_time(time[at], zoned=zoned)}, "
                "and too many rows are out of order to set them aside. Sort the rows by time, and "
                "check that files under one name are one feed."
                + ("" if zoned else " If clocks went back here, give `tz`.")
            )
            if np.diff(np.flatnonzero(np.r_[True, ~stray, True])).max() > MOST_LATE_IN_A_ROW:
                raise InputError(self._complaint)
        piece = piece.with_columns(repeat=repeat, stray=stray)
        piece = self._row_counts.drop(piece, pl.col("repeat"), REPEATED, table.label)
        piece = self._row_counts.drop(piece, pl.col("stray"), "time out of order", table.label)
        return piece.drop("repeat", "stray")
