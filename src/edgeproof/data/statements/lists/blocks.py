"""The tables in a report, which may follow one another in one file, each under its own header."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import or_
from typing import Self, TypeAlias

import numpy as np
import polars as pl

from edgeproof.data.files.text import SAMPLE_ROWS, RawTable
from edgeproof.data.series.dated import numbers_in, with_decimal_of
from edgeproof.data.statements.cells import Row
from edgeproof.data.statements.columns import PROFITS, chosen_roles, known_names, roles_of
from edgeproof.data.statements.vendors import Vendor, key_of, vendor_of
from edgeproof.data.tables.numbers import APOSTROPHE_OF_THOUSANDS, NumberReader, is_missing
from edgeproof.data.tables.shapes import is_opaque
from edgeproof.data.tables.times import TimeReader
from edgeproof.data.tables.wall_clocks import zone_named
from edgeproof.errors import InputError
from edgeproof.settings.reading import ReadOptions

Column: TypeAlias = int | str
"""A column's place, or a role, which stands for the first column that has it."""

_A_TIME = r"\d[-/.]\w+[-/.]\d|\d:\d\d|^\d{5}|\pL{3}\.? \d+,? \d|\d[- ]\pL{3,}[- ]\d|^\d{4}-\d\d$"
_A_UNIT = r"(?i)\s+(lots?|units?|contracts?|shares?|[a-z]{3}|usd[tc])$"
_A_TOTAL = r"(?i)^(\S+ )?(grand|sub-?)?totals?( for .*)?:?$"
_FEWEST_NAMES = 2


@dataclass(frozen=True, eq=False)
class Block:
    """One table. `cells` has `row`, each row's number in the file, and text by its place."""

    sheet: RawTable
    title: str
    names: list[str]
    roles: dict[str, list[int]]
    cells: pl.DataFrame
    vendor: Vendor
    options: ReadOptions

    @property
    def label(self) -> str:
        return self.sheet.label

    @property
    def profit_role(self) -> str | None:
        """Its net profit needs no costs to be understood, so that comes first."""
        return next((role for role in PROFITS if role in self.roles), None)

    @property
    def spare_places(self) -> list[int]:
        """Those of the columns that have no role."""
        used = {place for places in self.roles.values() for place in places}
        return [place for place in range(len(self.names)) if place not in used]

    def place_of(self, column: Column) -> int:
        return column if isinstance(column, int) else self.roles[column][0]

    def name_of(self, column: Column) -> str:
        return self.names[self.place_of(column)]

    def texts(self, column: Column) -> pl.Series:
        return self.cells[str(self.place_of(column))]

    def is_chosen(self, role: str) -> bool:
        """Whether it was the user who named its column for this role."""
        return any(choice.lower().startswith(f"{role}=") for choice in self.options.column)

    def where(self, rows: pl.Series) -> Self:
        return replace(self, cells=self.cells.filter(rows))

    def has_cell(self, pattern: str) -> pl.Series:
        """Whether each row has one that fits the pattern."""
        return self.cells.select(_has_cell(pattern)).to_series()

    def numbers_at(self, column: Column) -> pl.Series | None:
        """Null for a blank. None if the column holds words."""
        place = self.place_of(column)
        texts = self.texts(place).str.replace(_A_UNIT, "")
        priced = (places for role, places in self.roles.items() if role.endswith("price"))
        if not any(place in places for places in priced):  # only a price may be in 32nds
            texts = texts.str.replace_all(APOSTROPHE_OF_THOUSANDS, "$1")
        if is_missing(texts).all():
            return pl.Series([None] * len(texts), dtype=pl.Float64)
        cells = pl.DataFrame([self.cells["row"], texts])
        values = numbers_in(self.sheet, cells, str(place), self.options, self.names[place])
        if values is not None and np.isinf(values).any():
            raise self.refusal(pl.Series(np.isinf(values)), place, "is infinite. Mend it.")
        return None if values is None else pl.Series(values, nan_to_null=True)

    def numbers(self, column: Column) -> pl.Series:
        if (values := self.numbers_at(column)) is None:
            remedy = (
                f"If the column is something else, give `column=ignore={self.name_of(column)}`."
            )
            raise self.refusal(~is_missing(self.texts(column)), column, f"is no number. {remedy}")
        return values

    def amounts(self, texts: pl.Series) -> pl.Series:
        """Any of its cells as money. Null where a cell is no number."""
        texts = texts.str.replace(_A_UNIT, "").str.replace_all(APOSTROPHE_OF_THOUSANDS, "$1")
        reader = NumberReader(self.label, texts, self.options.decimal, self.sheet.separator)
        return reader.read(texts)

    def check_no_row(self, wrong: pl.Series, column: Column, why: str) -> None:
        if wrong.any():
            raise self.refusal(wrong, column, why)

    def refusal(self, wrong: pl.Series, column: Column, why: str) -> InputError:
        """The error for the first cell of a column that is `wrong`."""
        row = self.cells["row"].filter(wrong)[0]
        cell = self.texts(column).filter(wrong)[0]
        shown = repr(cell) if cell else "the blank"
        return InputError(f"{self.label}, row {row}: {shown} under {self.name_of(column)!r} {why}")

    @cached_property
    def time_texts(self) -> dict[str, pl.Series]:
        """By role. A date and a time of day in two columns are joined."""
        texts = {}
        for end in ("entry_", "exit_", "buy_", "sell_", ""):
            roles = (f"{end}date", f"{end}time")
            parts = [self.texts(role) for role in roles if role in self.roles]
            if len(parts) == 2 and not parts[1].str.contains(r"^\d\d?:\d\d|^\d{4,6}$").any():
                del parts[0]
            if len(parts) == 2:
                parts = [(parts[0] + " " + parts[1]).fill_null(parts[0])]
            if parts:
                cells = parts[0].str.replace(self.vendor.marks or "^$", "")
                texts[f"{end}time"] = cells.set(is_missing(cells) | cells.eq_missing("NaT"), None)
        return texts

    @cached_property
    def dated(self) -> pl.Series:
        """Whether each row has a time, and is no total."""
        timed = [cells.str.contains(_A_TIME).fill_null(False) for cells in self.time_texts.values()]
        return reduce(or_, timed, self.cells["row"].is_null()) & ~self.has_cell(_A_TOTAL)

    def times(self, role: str, others: Sequence["Block"]) -> tuple[pl.Series, bool]:
        """Nanoseconds, and whether they are in UTC. Any date in the file may tell their order."""
        cells = self.time_texts[role]
        if cells.is_null().all():
            return cells.cast(pl.Int64), False
        every_date = [texts for block in others for texts in block.time_texts.values()]
        order = self.options.date_order
        reader = TimeReader(self.label, cells, order, lambda: every_date, self.vendor.date_order)
        times = reader.read(cells)
        place = (self.roles.get(role) or self.roles[role.replace("time", "date")])[0]
        self.check_no_row(
            times.is_null() & cells.is_not_null(), place, "cannot be read as a time. Mend it."
        )
        zone = None if reader.zoned else zone_named(self.label, self.names[place], reader.place)
        if zone:
            instants = pl.Series(zone.instants(times.fill_null(0).to_numpy()))
            times = instants.set(times.is_null(), None)
        return times, reader.zoned or zone is not None


@dataclass(frozen=True)
class Report:
    """`blocks` starts with the table of trades. `above` has the rows over the first header."""

    blocks: list[Block]
    above: list[Row]
    notes: list[str]


def header_of(sheet: RawTable, options: ReadOptions) -> tuple[int, Row]:
    """The row that names the most roles, and its number. It is 0 if the sheet has its own names."""
    if any(sheet.names):
        return 0, [name.strip() for name in sheet.names]
    rows = [[(cell or "").strip() for cell in row] for row in sheet.sample.iter_rows()]
    scores = [recognised(row, options) for row in rows]
    best = int(np.argmax(scores)) if any(scores) else None
    return (0, []) if best is None else (best + 1, rows[best])


def recognised(cells: Sequence[str], options: ReadOptions) -> int:
    """How many of the cells are names of columns, known or given by the user."""
    given = {choice.partition("=")[2].strip().lower() for choice in options.column}
    named = sum(cell.strip(' "').lower() in given for cell in cells if not cell.isdecimal())
    return known_names(cells) + named


def report_in(sheet: RawTable, options: ReadOptions) -> Report:
    header_row, names = header_of(sheet, options)
    vendor = vendor_of(names)
    cells = _texts(sheet)
    notes: list[str] = []
    if vendor.sections:
        cells, notes = _in_sections(cells, vendor)
    options = with_decimal_of(cells.drop("row").head(SAMPLE_ROWS), options)
    headers: dict[int, Row] = {header_row: names}
    titles: dict[int, str] = {}
    for row, *texts in cells.filter(~_has_cell(r"^\W*\d")).iter_rows():
        filled = list(filter(None, texts))
        is_marked = vendor.sections and texts[1] == "Header"
        if is_marked or (not vendor.sections and recognised(filled, options) >= _FEWEST_NAMES):
            headers[row] = [text or "" for text in texts]
        if is_marked:
            titles[row] = texts[0]
            headers[row][:2] = "", ""
        elif len(filled) == 1:
            titles[row + 1] = filled[0]
    chosen = chosen_roles(sheet.label, names, options.column)
    starts = sorted(headers)
    blocks: list[Block] = []
    for start, end in zip(starts, [*starts[1:], np.inf], strict=True):
        header = headers[start]
        is_main = start == header_row
        by_name = {
            header.index(names[place]): role
            for place, role in chosen.items()
            if names[place] in header
        }
        roles = roles_of(header, vendor, chosen if is_main or header == names else by_name)
        rows = cells.filter(pl.col("row").is_between(start, end, closed="none"))
        if {"gross_profit", "profit"} <= roles.keys() and "net_profit" not in roles:
            gross, other = (rows[str(roles[role][0])] for role in ("gross_profit", "profit"))
            if not gross.equals(other):  # so the other is what is left of it
                roles["net_profit"] = roles.pop("profit")
        block = Block(sheet, titles.get(start, ""), header, roles, rows, vendor, options)
        blocks.insert(0 if is_main else len(blocks), block)
    above = cells.filter(pl.col("row") < starts[0]).drop("row").fill_null("")
    return Report(blocks, [list(row) for row in above.iter_rows()], notes)


def _has_cell(pattern: str) -> pl.Expr:
    return pl.any_horizontal(pl.exclude("row").str.contains(pattern).fill_null(False))


def _texts(sheet: RawTable) -> pl.DataFrame:
    """Every cell as text, or null. Rows with nothing in them are left out."""
    plain = [cells.name for cells in sheet.sample if not is_opaque(cells)]
    pieces = list(sheet.pieces(plain, ()))
    if not pieces:
        raise InputError(f"{sheet.label} has a header but no rows of data.")
    texts = pl.col(plain).cast(pl.String).str.replace_all(r"\s+", " ").str.strip_chars()
    blanks = {
        place: pl.lit(None, pl.String) for place in sheet.sample.columns if place not in plain
    }
    cells = pl.concat(pieces).with_columns(texts.replace("", None), **blanks)
    cells = cells.select("row", *sheet.sample.columns)
    return cells.filter(pl.any_horizontal(pl.exclude("row").is_not_null()))


def _in_sections(cells: pl.DataFrame, vendor: Vendor) -> tuple[pl.DataFrame, list[str]]:
    wanted = pl.col("0").is_in(vendor.sections)
    others = cells.filter(~wanted)["0"].unique(maintain_order=True)
    notes = [f"These tables are not used: {', '.join(others)}."] if len(others) else []
    return cells.filter(wanted, pl.col("1").is_in(["Header", "Data"])), notes


def dated_rows(block: Block) -> Block:
    """Without its titles and totals, and the rows in which the vendor only repeats others."""
    keys = list(map(key_of, block.names))
    key, pattern = block.vendor.keep or (None, "")
    if key not in keys:
        return block.where(block.dated)
    return block.where(block.dated & block.texts(keys.index(key)).str.contains(f"(?i)^{pattern}$"))
