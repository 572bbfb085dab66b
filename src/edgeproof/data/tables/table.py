"""The one table reader: a sheet's cells as plain columns, in the file's own order."""

import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np
import polars as pl

from edgeproof.data.files.headers import plain
from edgeproof.data.files.text import RawTable, TextTable
from edgeproof.data.tables.contract_ids import FUTURE, Stamped, chained_roots, with_ids_understood
from edgeproof.data.tables.layouts import find_layout, time_columns
from edgeproof.data.tables.long_tables import LongTable, RowsOfSymbol
from edgeproof.data.tables.misshapen_rows import MisshapenRows, check_prices_are_whole
from edgeproof.data.tables.numbers import NumberReader, as_text, is_missing, is_set, read_volumes
from edgeproof.data.tables.roles import Part, parts_of
from edgeproof.data.tables.row_counts import RowCounts
from edgeproof.data.tables.scales import divisors
from edgeproof.data.tables.shapes import filled_cells, holds_numbers
from edgeproof.data.tables.side_columns import side_columns
from edgeproof.data.tables.times import TimeReader
from edgeproof.data.tables.vendors import Profile, profile_of
from edgeproof.data.tables.wall_clocks import ChangingLocaliser, Localiser, zone_named
from edgeproof.errors import InputError
from edgeproof.market.rate_names import HIGHEST_USUAL_YIELD, is_rate_ticker, names_a_rate
from edgeproof.market.tenors import tenor_in, tenor_years
from edgeproof.market.zones import UTC_ZONE, Zone, from_moment
from edgeproof.settings.reading import ReadOptions

LEFT_OUT = "Columns of numbers left out"
UNREADABLE_SHARE = 0.001
"""A larger share of unreadable rows means that the file is misunderstood, not just scratched."""


def tables_in(sheet: RawTable, options: ReadOptions, *, is_growing: bool = False) -> list["Table"]:
    """A sheet that `is_growing` has only the first lines of a live feed."""
    profile = profile_of(sheet)
    tables = [
        Table(sheet, profile, part, options, is_growing=is_growing)
        for part in parts_of(sheet, profile, options)
    ]
    used = {at for table in tables for at in table.layout.columns | {*table.flags.values()}}
    is_wide = len(tables) > 1 or any(
        table.layout.kind == "curve" and not table.layout.texts for table in tables
    )
    misshapen = None
    if isinstance(sheet, TextTable) and not is_growing:
        numbers = (table.layout.numbers.items() for table in tables)
        check_prices_are_whole(sheet, [at for role, at in chain(*numbers) if role != "volume"])
        misshapen = MisshapenRows(sheet, max(map(int, used), default=0), is_wide)
    for table in tables:
        table.misshapen = misshapen
        table.unused = [at for at in sheet.sample.columns if at not in used]
    return tables


class Table:
    """One part of a sheet, understood.

    `wall_zone` is the zone in which its times are wall-clock readings, if they are and that is
    known. `zone` is the data's clock either way. `flags` has, for a role, the column in which
    `impute` marked its cells. `unused` lists the columns that no part of the sheet reads.
    """

    def __init__(
        self,
        sheet: RawTable,
        profile: Profile,
        part: Part,
        options: ReadOptions,
        *,
        is_growing: bool = False,
    ) -> None:
        self.sheet, self.label, self.profile, self._part = sheet, sheet.label, profile, part
        self.options = options
        self.unused: list[str] = []
        self.misshapen: MisshapenRows | None = None
        self.until: int | None = None
        """The time from which its rows are sealed, and are read by nothing."""
        self._time_columns = time_columns(sheet, part.roles)
        if self.time_cells(sheet.sample).is_null().all():
            raise InputError(f"{self.label} has a header but no rows of data.")
        self.times = TimeReader(
            self.label,
            self.time_cells(sheet.sample),
            options.date_order,
            lambda: map(self.time_cells, sheet.pieces(self._time_columns, ())),
            profile.date_order,
            profile.day_of(sheet),
        )
        layout = find_layout(sheet, part.roles, part.chosen, date_only=self.times.date_only)
        self.layout = layout
        if idle := [role for role in part.chosen if part.roles.get(role) not in layout.columns]:
            raise InputError(
                f"`column={idle[0]}` has no use in {self.label}, which holds {layout.kind}. "
                "Leave it out, or name the other columns too."
            )
        only_close_time = self._time_columns == (part.roles.get("close_time"),)
        usual_stamp = "close" if only_close_time else profile.stamp
        self.stamped_at_close = (options.stamp or usual_stamp) == "close"
        self.spread_is_floor = profile.spread_in_points or "spread_is_floor" in part.roles
        exact = {role: at for role, at in layout.numbers.items() if role != "volume"}
        cells = pl.concat(filled_cells(sheet.sample[column]) for column in exact.values())
        self.numbers = NumberReader(
            self.label, cells, options.decimal, sheet.separator, is_growing=is_growing
        )
        self.divisors = divisors(sheet, profile, layout, self.numbers, options.scale)
        self.flags = self.flags_of(exact)
        self.is_yield = layout.yields or options.yields or profile.yields or self._named_a_rate()

        header = " ".join(sheet.names[int(column)] for column in self._time_columns)
        instants = self.times.zoned and not profile.epoch_is_wall_clock
        own_zone = Zone.parse(self.times.zone_name) if self.times.zone_name else UTC_ZONE
        named = None if instants else zone_named(self.label, header, self.times.place)
        usual = Zone.parse(profile.zone) if profile.zone else None
        self.zone = options.tz or (own_zone if instants else named or usual)
        self.wall_zone = None if instants else named or self.zone
        self._later_clock = None if options.tz or named else profile.later_clock
        ids = layout.texts.get("contract")
        if ids and "contract" not in part.chosen and plain(sheet.names[int(ids)]) != "contract":
            self.layout = with_ids_understood(layout, self._stamped(ids))
        codes = None if "symbol" in part.chosen else self.layout.texts.get("symbol")
        coded = codes and as_text(sheet.sample[codes]).str.contains(FUTURE).any()
        self._roots = chained_roots(self._stamped(codes)) if codes and coded else {}

    @property
    def roles(self) -> dict[str, str]:
        """The column of every role that it has, whether or not its layout uses it."""
        return self._part.roles

    def _stamped(self, column: str) -> Stamped:
        pieces = self.sheet.pieces([column, *self._time_columns], ())
        return ((as_text(cells[column]), self.times_in(cells)) for cells in pieces)

    def symbols_in(self, cells: pl.DataFrame) -> pl.Series:
        """Whose each row is. Futures codes that follow one another all stand for their root."""
        symbols = as_text(cells[self.layout.texts["symbol"]])
        return symbols.replace(self._roots) if self._roots else symbols

    def with_symbols_as_contracts(self) -> Self:
        """Unless another column names them."""
        own, texts = copy(self), self.layout.texts
        if "symbol" in texts:
            own.layout = replace(self.layout, texts={"contract": texts["symbol"]} | texts)
        return own

    def flags_of(self, columns: dict[str, str]) -> dict[str, str]:
        """A lone flag is that of a lone series, even if one of the two was renamed."""
        side = side_columns(*self.sheet.names)
        own = {role: side.flag_of(at) for role, at in columns.items()}
        if len(columns) == len(side.stray_flags) == 1 and not side.every:
            return dict.fromkeys(columns, side.stray_flags[0])
        return {role: at for role, at in own.items() if at}

    def _named_a_rate(self) -> bool:
        column = self.layout.numbers.get("close")
        if column is None or "price" in self._part.chosen:
            return False
        name, symbol = self.sheet.names[int(column)], self._part.symbol or ""
        if side_columns(*self.sheet.names).is_yield(column):
            return True
        if tenor_in(name) or self.divisors.get(column) == 100 != self.options.scale:
            return True
        named = names_a_rate(name, self.sheet.names[0]) or is_rate_ticker(symbol)
        return named and self._could_be_yields(self.sheet.sample)

    def _could_be_yields(self, cells: pl.DataFrame) -> bool:
        values = self.read("close", cells).drop_nulls().abs()
        return 2 * (values > HIGHEST_USUAL_YIELD).sum() <= len(values)

    def of_symbol(self, symbol: str | None) -> Self:
        """A symbol column may list yields among prices, and futures among shares."""
        own = self.with_symbols_as_contracts() if symbol in self._roots.values() else copy(self)
        column = self.layout.texts.get("symbol")
        if not (column and symbol and self.layout.kind == "bars"):
            return own
        if len(self.symbols) > 1 and symbol in self.symbols:
            own.sheet, own.symbols = RowsOfSymbol(self._long, symbol), self.symbols
        if is_rate_ticker(symbol) and symbol not in self._roots.values():
            rows = own.sheet.pieces([column, self.layout.numbers["close"]], ())
            cells = pl.concat(piece.filter(as_text(piece[column]) == symbol) for piece in rows)
            own.is_yield = self.is_yield or self._could_be_yields(cells)
        return own

    @cached_property
    def _long(self) -> LongTable:
        return LongTable(self.sheet, self.layout.texts["symbol"], self.symbols_in, self.symbols)

    def localiser(self, *, distinct: bool) -> Localiser | None:
        """Turns its times into instants, if they are a known zone's wall clock."""
        if self.wall_zone is None:
            return None
        if self._later_clock is None:
            return Localiser(self.label, self.wall_zone, distinct=distinct)
        day, later = self._later_clock
        since = from_moment(datetime.fromisoformat(day), None)
        return ChangingLocaliser(self.label, self.wall_zone, since, later, distinct=distinct)

    @property
    def left_out(self) -> str:
        """A note that names the columns of numbers that are not read. Empty if there are none."""
        cells, names = self.sheet.sample, self.sheet.names
        numbers = [
            at for at in self.unused if len(filled_cells(cells[at])) and holds_numbers(cells[at])
        ]
        shown = [names[int(at)] or f"column {int(at) + 1}" for at in numbers]
        return f"{LEFT_OUT}: {', '.join(dict.fromkeys(shown))}" if shown else ""

    @property
    def how(self) -> str:
        """What was read and how, in a sentence."""
        layout, spelling = self.layout, self.times.description
        times = zip(("date", "time")[-len(layout.time) :], layout.time, strict=True)
        told = [
            self._told(*pair)
            for pair in (*times, *(layout.numbers | layout.texts | layout.events).items())
        ]
        clock = f" as {spelling}" * bool(spelling)
        clock += f" in {self.wall_zone.name}" if self.wall_zone else ""
        if self.wall_zone and self._later_clock:
            clock += f", and from {self._later_clock[0]} in {self._later_clock[1].name}"
        notes = [
            ", ".join(told[:10]) + (f" and {len(told) - 10} more" if told[10:] else ""),
            clock and f"times{clock}",
            "decimal commas" * self.numbers.decimal_comma,
            "prices in 32nds" * bool(self.numbers.fractions),
            *dict.fromkeys(
                f"{'spreads' if role == 'spread' else 'values'} divided by {by:,.10g}"
                for role, at in layout.numbers.items()
                if (by := self.divisors.get(at, 1)) != 1
            ),
            "newest first" * self.newest_first,
        ]
        return f"{self.label}, read as {self.profile.name}: {'; '.join(filter(None, notes))}."

    def _told(self, role: str, column: str) -> str:
        name = self.sheet.names[int(column)].strip()
        if not name:
            return f"{role} from column {int(column) + 1}"
        if role.startswith(("swaption ", "value for ")):
            return repr(name)
        return role if plain(name) == plain(role) else f"{role} from {name!r}"

    @cached_property
    def sample_times(self) -> pl.Series:
        return self.times_in(self.sheet.sample).drop_nulls()

    def times_in(self, cells: pl.DataFrame) -> pl.Series:
        return self.times.read(self.time_cells(cells))

    @cached_property
    def newest_first(self) -> bool:
        steps = self.sample_times.diff()
        return (steps < 0).sum() > (steps > 0).sum()

    @cached_property
    def symbols(self) -> list[str]:
        """The distinct values of the symbol column, if there is one; or a curve's tenors."""
        layout = self.layout
        if layout.kind == "curve":
            names = self._distinct(layout.texts["tenor"]) if layout.texts else layout.numbers
            return sorted({tenor for tenor in map(tenor_in, names) if tenor}, key=tenor_years)
        if "symbol" in layout.texts:
            outrights = set(self._listed) - set(self.spreads)
            return sorted({self._roots.get(symbol, symbol) for symbol in outrights})
        return [self._part.symbol] if self._part.symbol else []

    @cached_property
    def _listed(self) -> list[str]:
        return self._distinct(self.layout.texts["symbol"])

    @cached_property
    def spreads(self) -> list[str]:
        """The symbols of spreads between contracts, which are set aside if there are others."""
        if not (self.profile.spreads and "symbol" in self.layout.texts):
            return []
        spreads = [symbol for symbol in self._listed if re.search(self.profile.spreads, symbol)]
        return spreads if len(spreads) < len(self._listed) else []

    def _distinct(self, column: str) -> list[str]:
        sample = self.sheet.sample
        trusted = self.profile.one_symbol and sample[column].drop_nulls().n_unique() == 1
        found: set[str] = set()
        for cells in [sample] if trusted else self.sheet.pieces([column, *self._time_columns], ()):
            dated = (
                self.time_cells(cells).cast(pl.String).str.contains(r"\d")
                if cells[column].n_unique() > 1
                else True
            )
            found.update(as_text(cells.filter(dated)[column].unique()).drop_nulls())
        return sorted(found - {""})

    def pieces(self, row_counts: RowCounts) -> Iterator[pl.DataFrame]:
        """`row`, `time` in nanoseconds as the file has it, and the layout's other columns."""
        layout = self.layout
        wanted = layout.columns - {*layout.events.values()} | {*self.flags.values()}
        fast = list(layout.numbers.values()) if self.numbers.plain else []
        exact = {role: at for role, at in layout.numbers.items() if role != "volume"}
        rows = unreadable = 0
        complaint = ""
        for cells in _read_ahead(self.sheet.pieces(sorted(wanted), fast)):
            stamps = self.time_cells(cells)
            piece = pl.DataFrame(
                {"row": cells["row"], "time": self.times.read(stamps)}
                | {role: self.read(role, cells) for role in layout.numbers}
                | {
                    role: self.symbols_in(cells) if role == "symbol" else as_text(cells[at])
                    for role, at in layout.texts.items()
                }
                | {f"{role} filled": is_set(cells[at]) for role, at in self.flags.items()}
            )
            rows += len(piece)
            if any(piece[role].null_count() for role in ("time", *exact)):
                written = {"time": stamps} | {role: cells[at] for role, at in exact.items()}
                piece, count, first = self._drop_unreadable(piece, written, row_counts)
                unreadable, complaint = unreadable + count, complaint or first
            if self.misshapen and len(odd := self.misshapen.among(piece, layout.required or exact)):
                is_odd = pl.col("row").is_in(odd.implode())
                piece = row_counts.drop(piece, is_odd, "it has lost or gained a cell", self.label)
                if len(odd := odd.filter(odd != self.misshapen.last_row)):
                    unreadable += len(odd)
                    complaint = complaint or self.misshapen.complaint(odd[0])
            if unreadable > max(UNREADABLE_SHARE * rows, 1000):
                raise InputError(complaint)
            yield (
                self._widened(piece, row_counts)
                if layout.kind == "curve" and layout.texts
                else piece
            )
        if unreadable > UNREADABLE_SHARE * rows:
            raise InputError(complaint)

    def read(self, role: str, cells: pl.DataFrame) -> pl.Series:
        """One role's numbers, from some of the sheet's rows."""
        column = (self.layout.numbers | self.layout.events)[role]
        if role == "volume":
            return read_volumes(self.numbers, cells[column])
        if role == "roll":
            return is_set(cells[column]).cast(pl.Float64)
        if role == "split":  # 5:1, 1/10 or 3-for-2
            sides = as_text(cells[column]).str.extract_groups(r"^(.+?)(?:(?::|/|.?for.?)(.+))?$")
            new, old = (self.numbers.read(side) for side in sides.struct.unnest())
            return new / old.fill_null(1.0)
        numbers = self.numbers.read(cells[column])
        if (by := self.divisors.get(column)) is None:
            return numbers
        # The largest whole number stands for no price.
        return (numbers.replace(float(2**63), np.nan) / by).round(12)

    def _widened(self, piece: pl.DataFrame, row_counts: RowCounts) -> pl.DataFrame:
        """From a row for each date and tenor to a column for each tenor."""
        spelt = {name: tenor_in(name) for name in piece["tenor"].drop_nulls().unique()}
        tenor = pl.col("tenor").replace_strict(spelt, default=None, return_dtype=pl.String)
        piece = row_counts.drop(
            piece.with_columns(tenor), pl.col("tenor").is_null(), "no tenor", self.label
        )
        repeat = pl.int_range(pl.len()).over("time", "tenor")
        values = {t: pl.col("yield").filter(pl.col("tenor") == t).first() for t in self.symbols}
        grouped = piece.with_columns(repeat=repeat).group_by("time", "repeat", maintain_order=True)
        return grouped.agg(pl.col("row").first(), **values).drop("repeat")

    def time_cells(self, cells: pl.DataFrame) -> pl.Series:
        if len(self._time_columns) == 1:
            return cells[self._time_columns[0]]
        date, time = (pl.col(column).cast(pl.String) for column in self._time_columns)
        # A workbook's date cell carries a midnight, and its time cell a day in 1899.
        date, time = date.str.replace(r" 00:00:00[.0]*$", ""), time.str.replace(r"^1899\S+ ", "")
        whole = pl.when(time.str.contains(r"\d[-/]\d+[-/]\d|\d{10}")).then(time)
        return cells.select(pl.coalesce(whole, date + " " + time)).to_series()

    def _drop_unreadable(
        self, piece: pl.DataFrame, written: dict[str, pl.Series], row_counts: RowCounts
    ) -> tuple[pl.DataFrame, int, str]:
        """The readable rows, the count of garbled ones, and a message about the first of those."""
        empty = pl.DataFrame({role: is_missing(cells) for role, cells in written.items()})
        failed = piece.select(pl.col(written).is_null())
        blank = empty.select(pl.all_horizontal(pl.all())).to_series()
        stamps = written["time"].to_physical().cast(pl.String)
        wordy = ~stamps.str.contains(r"\d").fill_null(True) & ~empty["time"]
        prose = (wordy | failed.select(pl.all_horizontal(pl.all())).to_series()) & ~blank
        wrong = {role: failed[role] & ~empty[role] & ~prose for role in written}
        garbled = pl.DataFrame(wrong).select(pl.any_horizontal(pl.all())).to_series()
        complaint = ""
        if garbled.any():
            at = int(garbled.arg_true()[0])
            role = next(role for role in written if wrong[role][at])
            cell = str(written[role].to_physical()[at])
            complaint = (
                f"{self.label}, row {piece['row'][at]}: cannot read {cell!r} as "
                f"its {role}. Mend or remove that row, and any like it."
            )
        piece = piece.with_columns(prose=prose, garbled=garbled).filter(~blank)
        piece = row_counts.drop(piece, pl.col("prose"), "text, not data", self.label)
        piece = row_counts.drop(piece, pl.col("garbled"), "a cell cannot be read", self.label)
        piece = row_counts.drop(piece, pl.col("time").is_null(), "no time", self.label)
        return piece.drop("prose", "garbled"), int(garbled.sum()), complaint


def _read_ahead(pieces: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The next two pieces are read on another thread while this one is worked on."""
    with ThreadPoolExecutor(1) as reader:
        coming = deque(reader.submit(next, pieces, None) for _ in range(2))
        while (piece := coming.popleft().result()) is not None:
            coming.append(reader.submit(next, pieces, None))
            yield piece
