"""A feed's lines as plain columns. Its first lines are opened as a file, whose table reads on."""

import csv
from collections.abc import Callable, Sequence
from dataclasses import replace
from io import BytesIO

import numpy as np
import polars as pl

from edgeproof.data.discovery import symbol_name
from edgeproof.data.files.headers import ROLES, dated_at, other_role_of, plain, role_of
from edgeproof.data.files.text import SAMPLE_ROWS, SEPARATORS, ByteSource, TextTable
from edgeproof.data.prices import Prices
from edgeproof.data.series.rows import drop_void
from edgeproof.data.tables.numbers import NumberReader, check_no_fraction_is_in_doubt, is_missing
from edgeproof.data.tables.row_counts import RowCounts
from edgeproof.data.tables.scales import decimals_of
from edgeproof.data.tables.table import Table, tables_in
from edgeproof.data.tables.times import AmbiguousDatesError
from edgeproof.data.tables.wall_clocks import Localiser
from edgeproof.errors import InputError
from edgeproof.live.feed.lines import LABEL
from edgeproof.live.feed.options import FeedOptions
from edgeproof.market.calendar import shifted
from edgeproof.market.instrument import Instrument, find_pair
from edgeproof.market.tenors import tenor_in
from edgeproof.market.units import DAY
from edgeproof.settings.reading import ReadOptions

_QUARTERS = {"5": 0.5, "6": 0.75, "7": 0.75}
"""Where a market moves in quarters of a 32nd, these last digits have only one meaning."""


def names_of(instrument: Instrument) -> set[str]:
    """Give what a feed may call an instrument."""
    names = (instrument.name, instrument.pair, tenor_in(instrument.name.split()[-1]))
    return set(filter(None, names))


def is_dated(line: str) -> bool:
    """Tell whether a line has a time and a number, which a title or a header has not."""
    return any(dated_at(cells) is not None for cells in _ways_to_split(line))


def _ways_to_split(line: str) -> list[list[str]]:
    rows = (_cells(line, separator) for separator in SEPARATORS if separator in line)
    return [[cell.strip(' "\ufeff') for cell in row] for row in rows]


def _cells(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator), [])
    except csv.Error:
        return [line]


def _roles_in(line: str) -> set[str | None]:
    return {role_of(cell) or other_role_of(cell) for row in _ways_to_split(line) for cell in row}


def _is_header(line: str) -> bool:
    return bool(_roles_in(line) & {"date", "time"}) and not is_dated(line)


class FeedReader:
    """Reads one instrument's columns from a stream.

    `prices` is the study's data, and `tail` its last rows. The stream must have the columns in
    `required`, and those in `optional` are read if it has them.
    """

    def __init__(
        self,
        prices: Prices,
        tail: pl.DataFrame,
        reading: FeedOptions,
        required: Sequence[str],
        optional: Sequence[str],
        complain: Callable[[str], None],
    ) -> None:
        self._instrument = prices.instrument
        self._study = prices.options
        self._history = tail[required[-1]] / self._instrument.split_factor
        self._reading = reading
        self._required = required
        self._optional = optional
        self._complain = complain
        in_quarters = (self._history * 128 % 1 == 0).all()
        self._fractions = prices.fractions or (_QUARTERS if in_quarters else {})
        self._above: list[str] = []
        """The lines of this stream that came before its first row."""
        self._table: Table | None = None
        self._opened: tuple[list[str], Table] | None = None
        self._localiser: Localiser | None = None
        self._usual_width = 0
        self._latest_quotes: dict[str, float | None] = {}
        self.has_a_column_for_each = False
        self.lines = 0
        self.skipped = 0

    def begin(self, lines: int = 0) -> None:
        """Begin a new stream, whose lines are numbered from after `lines`."""
        self._above = []
        self._table = None
        self.lines = lines

    def rows(self, lines: Sequence[str]) -> pl.DataFrame | None:
        """Give `row`, `time` as the feed has it, and the plain columns. An unread cell is null."""
        first = self.lines + 1
        self.lines += len(lines)
        start = 0 if self._table else self._open(lines, first)
        if self._table is None:
            return None
        return self._read(self._table, self._split(self._table, lines[start:], first + start))

    def placed_in_time(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Put the times of some rows on the study's clock, with each bar at its open."""
        assert self._table
        if len(rows) and self._localiser:
            rows = self._localiser.feed(rows)
        length = self._instrument.bar_length or 0
        if not self._table.stamped_at_close or (self._table.times.date_only and length >= DAY):
            return rows
        return rows.with_columns(time=shifted(rows["time"].to_numpy(), self._table.zone, -length))

    def check_has_header(self) -> None:
        """Refuse a stream that ended before any row, unless it had the header that it needs."""
        written = [line for line in self._above if line.strip()]
        if self._table or self.skipped or not written:
            return
        roles = {"close" if role == "price" else role for role in _roles_in(written[-1])}
        wanted = {"close" if role == "price" else role for role in self._required}
        is_named = self._reading.column or self._study.column or self._instrument.is_yield
        if not (_is_header(written[-1]) and (is_named or wanted <= roles)):
            raise self._lacks_columns(f"has only the line {written[-1][:80]!r}")

    def _lacks_columns(self, fault: str) -> InputError:
        instrument = self._instrument
        return InputError(
            f"The feed {fault}, but {instrument.name} is {instrument.kind}, so it needs a header "
            f"with time,{','.join(self._required)}. For other names, give `column=ROLE=NAME`."
        )

    def _skip(self, lines: Sequence[int] | pl.Series, why: str) -> None:
        self.skipped += len(lines)
        for line in lines:
            self._complain(f"Skipped line {line}: {why}.")

    def _open(self, lines: Sequence[str], first: int) -> int:
        """Open the table if its first row is among `lines`, and give that row's place in them."""
        for place, line in enumerate(lines):
            has_header = any(map(_is_header, self._above))
            has_figures = sum(map(str.isdigit, line)) > 1
            if is_dated(line) or (has_header and line[:5].isdigit() and "." in line):
                return place + self._open_at(lines[place : place + SAMPLE_ROWS])
            if has_header and has_figures and not _is_header(line):
                self._skip([first + place], "its time or its prices cannot be read")
            else:
                self._above = [*self._above[-SAMPLE_ROWS // 10 :], line]
        return len(lines)

    def _open_at(self, rows: Sequence[str]) -> int:
        """Open the table that starts with `rows`, and tell how many of them were only titles."""
        if self._opened and self._above and self._opened[0] == self._above:
            self._table = self._opened[1]
            return 0
        try:
            sheet, table = self._table_of([*self._above, *rows])
        except InputError:  # a bad line among the first may spoil no other
            sheet, table = self._table_of([*self._above, rows[0]])
        self._set_clock(table)
        self._usual_width = int(
            sheet.widths.filter(sheet.widths > 1).mode().to_numpy().max(initial=1)
        )
        self._table = table
        self._opened = (self._above, table)
        return max(sheet.rows_above - len(self._above), 0)

    def _table_of(self, lines: list[str]) -> tuple[TextTable, Table]:
        content = "".join(f"{line}\n" for line in lines).encode()
        sheet = TextTable(ByteSource(LABEL, "", lambda: BytesIO(content)))
        try:
            tables = tables_in(sheet, self._options(sheet.names), is_growing=True)
        except AmbiguousDatesError:
            raise InputError(
                "The feed's dates could be read two ways. Say which with `date_order=dmy` or "
                "`date_order=mdy`, or write them as 2024-01-31."
            ) from None
        table = self._fitted(tables)
        table.numbers.fractions = self._with_the_studys(table.numbers.fractions)
        spread = table.layout.numbers.get("spread")
        if spread and table.profile.spread_in_points and not self._reading.scale:
            # A round first price does not show how small a point is.
            point = 10.0 ** decimals_of(self._history)
            table.divisors[spread] = max(table.divisors[spread], point)
        return sheet, table

    def _options(self, names: Sequence[str]) -> ReadOptions:
        """The study's choices of columns hold too, where the feed has a column of that name."""
        named = {name.strip().lower() for name in names}
        # Among a feed's first lines, unfinished bars may be the most, which no file would have.
        choices = [
            f"complete={name}" for name in names if plain(name) in ("complete", "iscomplete")
        ]
        choices *= self._instrument.kind == "bars"
        for choice in self._study.column:
            role, _, name = (part.strip().lower() for part in choice.partition("="))
            if role in ROLES and (name in named or not any(names)):
                choices.append(choice)
        by_role = {
            choice.partition("=")[0].strip().lower(): choice
            for choice in (*choices, *self._reading.column)
        }
        stated = {key: value for key, value in self._reading if value and key != "closed"}
        return self._study.model_copy(
            update={"scale": None} | stated | {"column": (*by_role.values(),)}
        )

    def _fitted(self, tables: list[Table]) -> Table:
        """Pick the instrument's table, and give it a layout in the study's plain columns."""
        names = names_of(self._instrument)
        headed = [table for table in tables if table.symbols and not table.layout.texts]
        named = [table for table in headed if names & set(map(symbol_name, table.symbols))]
        self.has_a_column_for_each = bool(named)
        table = (named or tables)[0]
        layout = table.layout
        is_anothers = len(tables) > 1 or (headed and find_pair(table.symbols[0]))
        if is_anothers and not named:
            raise InputError(f"The feed has no column for {self._instrument.name}.")
        columns = table.roles | layout.numbers
        lone = next(filter(None, map(columns.get, (*names, "close", "price", "yield"))), None)
        columns = dict.fromkeys(("close", "price") if lone else (), lone or "") | columns
        if absent := [role for role in self._required if role not in columns]:
            raise self._lacks_columns(f"has no {absent[0]}")
        numbers = [role for role in (*self._required, *self._optional) if role != "contract"]
        texts = {"symbol" if role == "tenor" else role: at for role, at in layout.texts.items()}
        table.layout = replace(
            layout,
            numbers={role: columns[role] for role in numbers if role in columns},
            texts={
                role: at
                for role, at in texts.items()
                if role != "contract" or role in self._optional
            },
            events={role: columns[role] for role in ("dividend", "split") if role in columns},
        )
        return table

    def _with_the_studys(self, fractions: dict[str, float]) -> dict[str, float]:
        """Fill in the parts of a 32nd that the feed has left in doubt so far."""
        return self._fractions | fractions if fractions and "5" not in fractions else fractions

    def _set_clock(self, table: Table) -> None:
        """Times that name no zone are on the data's clock."""
        instrument = self._instrument
        if table.zone and not instrument.zoned:
            raise InputError(
                f"The feed's times name a zone, but that of {instrument.name} is unknown. Feed "
                "times on the data's own clock, or run the study again with the data's `tz`."
            )
        if table.zone is None:
            table.zone = table.wall_zone = instrument.zone
        self._localiser = table.localiser(distinct=instrument.kind == "bars")

    def _split(self, table: Table, lines: Sequence[str], first: int) -> pl.DataFrame:
        """Give the cells of the lines whose numbers are sure to be in their columns.

        Each line is split by itself, so that a stray quotation mark joins none to the next.
        """
        sheet = table.sheet
        separator = str(sheet.separator)
        texts = pl.Series(lines, dtype=pl.String)
        if texts.str.contains('"', literal=True).any():
            texts = pl.Series(
                ["\0".join(_cells(line, separator)) for line in lines], dtype=pl.String
            )
            separator = "\0"
        places = [str(place) for place in range(len(sheet.names) + 1)]
        cells = texts.str.split_exact(separator, len(sheet.names)).struct.rename_fields(places)
        frame = cells.struct.unnest().select(pl.all().str.strip_chars(' "\r'))
        frame = frame.with_row_index("row", first).filter(texts.str.contains(r"\w"))
        named = [place for place, name in enumerate(sheet.names) if name]
        width = named[-1] + 1 if named else len(sheet.names)
        is_long = (frame[str(width)] != "").fill_null(False)
        is_short = frame[str(min(width, self._usual_width) - 1)].is_null()
        if not (is_long | is_short).any():
            return frame
        self._skip(frame["row"].filter(is_long), "it has too many cells")
        self._skip(frame["row"].filter(is_short), "it has too few cells")
        return frame.filter(~is_long & ~is_short)

    def _read(self, table: Table, cells: pl.DataFrame) -> pl.DataFrame:
        layout = table.layout
        numbers = {role: table.read(role, cells) for role in layout.numbers | layout.events}
        if any(numbers[role].null_count() for role in self._required):
            self._learn_numbers(table, cells)
            numbers = {role: table.read(role, cells) for role in numbers}
        if "split" in numbers:
            has_digits = cells[layout.events["split"]].str.contains(r"\d").fill_null(False)
            ratios = numbers["split"].fill_null(float("nan"))
            numbers["split"] = ratios.set(~has_digits | ratios.is_in([0.0, 1.0]), None)
        if table.profile.quotes_carry_forward:
            for role in self._required:
                is_blank = is_missing(cells[layout.numbers[role]])
                quotes = pl.Series(
                    [self._latest_quotes.get(role), *numbers[role]], dtype=pl.Float64
                )
                quotes = quotes.forward_fill()
                self._latest_quotes[role] = quotes[-1]
                numbers[role] = quotes[1:].zip_with(is_blank, numbers[role])
        texts = {role: cells[at] for role, at in layout.texts.items()}
        rows = pl.DataFrame({"row": cells["row"], "time": table.times_in(cells)} | numbers | texts)
        kept = drop_void(table, rows, RowCounts())
        if len(kept) < len(rows):
            self._skip(np.setdiff1d(rows["row"], kept["row"]).tolist(), "it is unfinished or void")
        return kept.drop("side", "contra_party", strict=False)

    def _learn_numbers(self, table: Table, cells: pl.DataFrame) -> None:
        """Let lines that can't be read add to what the first showed, but never contradict it."""
        places = [table.layout.numbers[role] for role in self._required]
        known, new = (
            pl.concat(rows[place].alias("") for place in places)
            for rows in (table.sheet.sample, cells)
        )
        known = known.filter(table.numbers.read(known).is_not_null())
        unread = new.filter(table.numbers.read(new).is_null() & ~is_missing(new))
        if unread.is_empty():
            return
        sample = pl.concat([known, unread])
        decimal = table.options.decimal or ("comma" if table.numbers.decimal_comma else None)
        try:
            reader = NumberReader(LABEL, sample, decimal, table.sheet.separator, is_growing=True)
        except InputError:
            return
        is_settled = "4" in table.numbers.fractions or "8" in table.numbers.fractions
        reader.fractions = self._with_the_studys(reader.fractions)
        is_better = reader.read(unread).count() and not is_settled
        if is_better and reader.read(known).equals(table.numbers.read(known)):
            table.numbers = reader
        check_no_fraction_is_in_doubt(LABEL, unread.filter(table.numbers.read(unread).is_null()))
