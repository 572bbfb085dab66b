"""The one table reader: a sheet's cells as plain columns, in the file's own order."""

from collections.abc import Iterator
from functools import cached_property

import polars as pl

from edgeproof.errors import InputError
from edgeproof.market.options import ReadOptions
from edgeproof.market.reading.layouts import find_layout, named_roles, time_columns
from edgeproof.market.reading.numbers import NumberReader, is_missing
from edgeproof.market.reading.sheets import Sheet
from edgeproof.market.reading.times import TimeReader
from edgeproof.market.tally import Tally
from edgeproof.market.zones import UTC_ZONE, Zone

UNREADABLE_SHARE = 0.001
"""A larger share of unreadable rows means that the file is misunderstood, not just scratched."""


class Table:
    """A sheet, understood.

    `wall_zone` is the zone in which its times are wall-clock readings, if they are and that is
    known. `zone` is the data's clock either way.
    """

    def __init__(self, sheet: Sheet, options: ReadOptions) -> None:
        self.sheet, self.label = sheet, sheet.label
        roles = named_roles(sheet)
        self._time_columns = time_columns(sheet, roles)
        if self._time_cells(sheet.sample).is_null().all():
            raise InputError(f"{self.label} has a header but no rows of data.")
        self.times = TimeReader(
            self.label,
            self._time_cells(sheet.sample),
            options.date_order,
            lambda: map(self._time_cells, sheet.pieces(self._time_columns, ())),
        )
        self.layout = layout = find_layout(sheet, roles, date_only=self.times.date_only)
        self.is_yield = layout.yields or options.yields
        cells = pl.concat(
            sheet.sample[column].cast(pl.String) for column in layout.numbers.values()
        )
        self._numbers = NumberReader(self.label, cells, options.decimal, sheet.separator)
        own_zone = Zone.parse(self.times.zone_name) if self.times.zone_name else UTC_ZONE
        self.zone = options.tz or (own_zone if self.times.zoned else None)
        self.wall_zone = None if self.times.zoned else self.zone

    @cached_property
    def sample_times(self) -> pl.Series:
        return self.times.read(self._time_cells(self.sheet.sample)).drop_nulls()

    @cached_property
    def newest_first(self) -> bool:
        steps = self.sample_times.diff()
        return (steps < 0).sum() > (steps > 0).sum()

    @cached_property
    def symbols(self) -> list[str]:
        """The distinct values of the symbol column, if there is one; or a curve's tenors."""
        if self.layout.kind == "curve":
            return list(self.layout.numbers)
        column = self.layout.texts.get("symbol")
        if column is None:
            return []
        found: set[str] = set()
        for cells in self.sheet.pieces([column], ()):
            found.update(_text(cells[column].unique()).drop_nulls())
        return sorted(found - {"", self.sheet.names[int(column)]})

    def pieces(self, tally: Tally) -> Iterator[pl.DataFrame]:
        """`row`, `time` in nanoseconds as the file has it, and the layout's other columns."""
        layout = self.layout
        wanted = dict.fromkeys([*layout.time, *layout.numbers.values(), *layout.texts.values()])
        fast = list(layout.numbers.values()) if self._numbers.plain else []
        rows = unreadable = 0
        complaint = ""
        for cells in self.sheet.pieces(list(wanted), fast):
            stamps = self._time_cells(cells)
            piece = pl.DataFrame(
                {"row": cells["row"], "time": self.times.read(stamps)}
                | {role: self._numbers.read(cells[at]) for role, at in layout.numbers.items()}
                | {role: _text(cells[at]) for role, at in layout.texts.items()}
            )
            rows += len(piece)
            if any(piece[role].null_count() for role in ("time", *layout.numbers)):
                written = {"time": stamps} | {r: cells[at] for r, at in layout.numbers.items()}
                piece, count, first = self._drop_unreadable(piece, written, tally)
                unreadable, complaint = unreadable + count, complaint or first
            if unreadable > max(UNREADABLE_SHARE * rows, 1000):
                raise InputError(complaint)
            yield piece
        if unreadable > UNREADABLE_SHARE * rows:
            raise InputError(complaint)

    def _time_cells(self, cells: pl.DataFrame) -> pl.Series:
        if len(self._time_columns) == 1:
            return cells[self._time_columns[0]]
        date, time = (pl.col(column).cast(pl.String) for column in self._time_columns)
        # A workbook's date cell carries a midnight, and its time cell a day in 1899.
        date, time = date.str.replace(r" 00:00:00[.0]*$", ""), time.str.replace(r"^1899\S+ ", "")
        whole = pl.when(time.str.contains(r"\d[-/]\d+[-/]\d|\d{10}")).then(time)
        return cells.select(pl.coalesce(whole, date + " " + time)).to_series()

    def _drop_unreadable(
        self, piece: pl.DataFrame, written: dict[str, pl.Series], tally: Tally
    ) -> tuple[pl.DataFrame, int, str]:
        """The readable rows, the count of garbled ones, and a message about the first of those."""
        empty = pl.DataFrame({role: is_missing(cells) for role, cells in written.items()})
        failed = piece.select(pl.col(written).is_null())
        blank = empty.select(pl.all_horizontal(pl.all())).to_series()
        wordy = (
            ~written["time"].cast(pl.String).str.contains(r"\d").fill_null(True) & ~empty["time"]
        )
        prose = (wordy | failed.select(pl.all_horizontal(pl.all())).to_series()) & ~blank
        wrong = {role: failed[role] & ~empty[role] & ~prose for role in written}
        garbled = pl.DataFrame(wrong).select(pl.any_horizontal(pl.all())).to_series()
        complaint = ""
        if garbled.any():
            at = int(garbled.arg_true()[0])
            role = next(role for role in written if wrong[role][at])
            complaint = (
                f"{self.label}, row {piece['row'][at]}: cannot read {str(written[role][at])!r} as "
                f"its {role}. Mend or remove that row, and any like it."
            )
        piece = piece.with_columns(prose=prose, garbled=garbled).filter(~blank)
        piece = tally.drop(piece, pl.col("prose"), "text, not data", self.label)
        piece = tally.drop(piece, pl.col("garbled"), "a cell cannot be read", self.label)
        piece = tally.drop(piece, pl.col("time").is_null(), "no time", self.label)
        return piece.drop("prose", "garbled"), int(garbled.sum()), complaint


def _text(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String).str.strip_chars()
