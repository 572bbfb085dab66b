"""One instrument's prices, read in pieces."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from functools import cached_property
from pathlib import Path

import polars as pl

from edgeproof.data.files.text import PIECE_ROWS
from edgeproof.data.series.bar_series import load_bars
from edgeproof.data.series.corporate_actions import keeping
from edgeproof.data.series.other_columns import other_columns
from edgeproof.data.series.periods import placed_in_time
from edgeproof.data.series.rows import sound_rows
from edgeproof.data.series.ticks import in_time_order
from edgeproof.data.tables.row_counts import RowCounts
from edgeproof.data.tables.table import Table
from edgeproof.data.term_structures import Curves
from edgeproof.errors import InputError
from edgeproof.market.bar_length import short_bars
from edgeproof.market.calendar import Calendar
from edgeproof.market.instrument import Instrument, Kind, Pair, pip_of
from edgeproof.market.zones import format_time
from edgeproof.settings.reading import ReadOptions

_KINDS: dict[str, Kind] = {"ticks": "ticks", "trades": "trades", "bars": "bars", "curve": "bars"}


class Prices:
    """Ticks, trade prints or bars of one instrument, from one or more files.

    Ticks and prints are not held in memory until `frame` is asked for. `row_counts` counts the rows
    that the latest full reading set aside.
    """

    def __init__(
        self,
        name: str,
        pair: Pair | None,
        tables: Sequence[tuple[Table, str | None]],
        data_sources: Sequence[Path | pl.DataFrame],
        options: ReadOptions,
    ) -> None:
        self.data_sources, self.options = tuple(data_sources), options
        self.row_counts = RowCounts()
        self._tables = list(tables)
        first = self._tables[0][0]
        kind = _one_kind(name, [table for table, _ in self._tables])
        self._bars: pl.DataFrame | None = None
        length, dated_by_end = None, False
        splits: dict[int, float] = {}
        pair = None if first.is_yield else pair
        if kind == "bars":
            bars, factors = load_bars(self._tables, self.row_counts, is_fx=pair is not None)
            self._bars, length, dated_by_end = placed_in_time(bars, *self._tables[0], options.stamp)
            opens = self._bars["time"]
            splits = {opens[row]: factor for row, factor in factors.items()}
        columns = first.layout.numbers if self._bars is None else self._bars.columns
        floor = "spread" in columns and any(table.spread_is_floor for table, _ in self._tables)
        self._all_times = None if self._bars is None else self._bars["time"].to_numpy()
        self.instrument = Instrument(
            name,
            kind,
            first.zone,
            pair,
            options.pip or pip_of(pair),
            length,
            has_ask="ask" in columns or "ask_close" in columns,
            has_spread="spread" in columns and not floor,
            closes_only=kind == "bars" and "open" not in columns,
            is_yield=first.is_yield,
            has_contracts="contract" in columns,
            dated_by_end=dated_by_end,
            spread_is_floor=floor,
            short_bars=() if self._all_times is None else short_bars(self._all_times, length or 0),
        )
        for bar_opens, factor in splits.items():
            self.instrument.add_split(bar_opens, factor)
        session = options.session
        if session and session.zone and not self.instrument.zoned:
            raise InputError(f"`session={session}` needs the zone of {name}. Give it with `tz`.")
        if self._bars is not None:
            self._bars = self._in_session(self._bars, self.row_counts)
            self._check_some_left(len(self._bars))

    def before(self, time: int) -> "Prices | None":
        """Read it again without the rows from a time on, so that nothing rests on those.

        It is None if no row is left.
        """
        tables = []
        for table, symbol in self._tables:
            sealed = copy(table)
            sealed.until = time
            if next(sound_rows(sealed, symbol, RowCounts()), None) is not None:
                tables.append((sealed, symbol))
        if not tables:
            return None
        return Prices(self.name, self.instrument.pair, tables, self.data_sources, self.options)

    @property
    def how(self) -> list[str]:
        """How each file was read."""
        return [table.how for table, _ in self._tables]

    @property
    def fractions(self) -> dict[str, float]:
        """If its newest file is in 32nds, the part of one that each last sign stands for."""
        return self._tables[-1][0].numbers.fractions

    def _in_session(self, rows: pl.DataFrame, row_counts: RowCounts) -> pl.DataFrame:
        session, instrument = self.options.session, self.instrument
        if session is None:
            return rows
        inside = session.holds(rows["time"].to_numpy(), instrument.bar_length or 0, instrument.zone)
        first = format_time(rows["time"][int(inside.argmin())], zoned=instrument.zoned)
        row_counts.add(f"set aside: outside the session {session}", int((~inside).sum()), first)
        return keeping(rows, inside)

    def _check_some_left(self, rows: int) -> None:
        if not rows:
            reasons = "; ".join(self.row_counts.lines()) or "it is empty"
            raise InputError(f"{self._tables[0][0].label} has no usable rows: {reasons}.")

    @property
    def name(self) -> str:
        return self.instrument.name

    @property
    def kind(self) -> str:
        """`ticks`, `trades` or `bars`."""
        return self.instrument.kind

    @cached_property
    def calendar(self) -> Calendar:
        if self._all_times is None:
            return Calendar(self.instrument, self.options.session)
        return Calendar.of(self.instrument, self._all_times, self.options.session)

    @cached_property
    def curves(self) -> Curves | None:
        """The whole curve, if these are the yields of one of its tenors."""
        tables = [table for table, _ in self._tables]
        on_a_curve = all(table.layout.kind == "curve" for table in tables)
        return Curves(self.name, tables) if on_a_curve else None

    @cached_property
    def other_columns(self) -> pl.DataFrame:
        """`time`, and each column of numbers in the files of bars that has no role of its own."""
        return other_columns(self._tables, self._bars, self.instrument)

    @property
    def tenor(self) -> str | None:
        table, symbol = self._tables[0]
        return symbol if table.layout.kind == "curve" else None

    def pieces(self) -> Iterator[pl.DataFrame]:
        """The plain columns in time order. Times are in UTC, or have no zone if it is unknown."""
        time = pl.col("time").cast(pl.Datetime("ns", "UTC" if self.instrument.zoned else None))
        pieces = self._stream() if self._bars is None else self._bars.iter_slices(PIECE_ROWS)
        return (piece.with_columns(time) for piece in pieces)

    def _stream(self) -> Iterable[pl.DataFrame]:
        row_counts, rows = RowCounts(), 0
        for piece in in_time_order(self._tables, row_counts):
            if len(kept := self._in_session(piece, row_counts)):
                rows += len(kept)
                yield kept.drop("row")
        self.row_counts = row_counts
        self._check_some_left(rows)

    @cached_property
    def frame(self) -> pl.DataFrame:
        """All the rows at once."""
        return pl.concat(self.pieces())

    def __len__(self) -> int:
        return len(self.frame)

    def __repr__(self) -> str:
        zone = self.instrument.zone
        return f"<Prices {self.name}: {self.kind}, zone {zone.name if zone else 'unknown'}>"


def _one_kind(name: str, tables: list[Table]) -> Kind:
    first = tables[0]
    for table in tables:
        if table.layout.kind == "vols":
            raise holds_vols(table.label)
        if table.layout.kind not in _KINDS:
            raise InputError(
                f"{table.label} holds {table.layout.kind}, which cannot be traded as they are. "
                "Name the column of values close for prices, or yield for yields."
            )
        if (_KINDS[table.layout.kind], table.is_yield) != (
            _KINDS[first.layout.kind],
            first.is_yield,
        ):
            raise InputError(
                f"{first.label} holds {first.layout.kind} and {table.label} holds "
                f"{table.layout.kind}, both of {name}. Give each its own name, with NAME=PATH."
            )
        if (table.zone is None) != (first.zone is None):
            without, zoned = (table, first) if first.zone else (first, table)
            raise InputError(
                f"{without.label} names no time zone, and {zoned.label} does. Make a copy of it "
                "in UTC with edgeproof convert `tz`, or run the study with `tz`."
            )
    return _KINDS[first.layout.kind]


def holds_vols(label: str) -> InputError:
    return InputError(
        f"{label} holds vols, which cannot be traded as prices. For swaptions, use "
        "edgeproof swaptions, as `vols` and `curves`."
    )
