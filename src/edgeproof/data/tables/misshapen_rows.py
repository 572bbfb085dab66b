"""Rows of prices that have lost or gained a cell. Such files are large, so few cells are read."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from edgeproof.data.files.text import TextTable
from edgeproof.data.tables.numbers import NumberReader, decimal_mark
from edgeproof.data.tables.row_widths import A_FIGURE, holds_figures, too_few_cells, too_many_cells
from edgeproof.errors import InputError

_SPLIT_AT_A_COMMA = r"^-?\d+,(\d+|\d{3}\.\d+)$"


def check_prices_are_whole(sheet: TextTable, prices: Collection[str]) -> None:
    """Refuse a file whose rows run past its header because its `prices` have unquoted commas."""
    beyond = str(_named_width(sheet))
    if sheet.separator != "," or not any(sheet.names) or beyond not in sheet.sample:
        return
    pairs = (
        pl.concat_str(at, str(int(at) + 1), separator=",") for at in prices if int(at) < int(beyond)
    )
    is_split = pl.any_horizontal(False, *(pair.str.contains(_SPLIT_AT_A_COMMA) for pair in pairs))
    rows = sheet.sample.with_row_index("row", sheet.rows_above + 1)
    if len(split := rows.filter(is_split, pl.col(beyond).str.contains(A_FIGURE))) > 1:
        raise InputError(too_many_cells(sheet, split["row"][0]))


def _named_width(sheet: TextTable) -> int:
    named = (place for place, name in enumerate(sheet.names, 1) if name.strip())
    return max(named, default=len(sheet.names))


@dataclass(frozen=True)
class MisshapenRows:
    """`last_read` is the place of the last column that is used. A wide table has several series."""

    sheet: TextTable
    last_read: int
    is_wide: bool

    def among(self, piece: pl.DataFrame, prices: Collection[str]) -> pl.Series:
        """The numbers of those in `piece`. A row that has none of these `prices` moves none."""
        if not self.sheet.is_ragged or self._rows.is_empty():
            return piece["row"].clear()
        has_prices = pl.any_horizontal(pl.col(prices).is_not_null())
        return piece.filter(has_prices, pl.col("row").is_in(self._rows.implode()))["row"]

    def complaint(self, row: int) -> str:
        is_long = self.sheet.widths[row - 1] > min(self._usual_width, len(self.sheet.names))
        return (too_many_cells if is_long else too_few_cells)(self.sheet, row)

    @property
    def last_row(self) -> int:
        """It may be short only because the file is still being written."""
        return int(self._widths["row"][-1])

    @cached_property
    def _widths(self) -> pl.DataFrame:
        rows = pl.DataFrame({"width": self.sheet.widths}).with_row_index("row", 1)
        return rows.filter(pl.col("width") > 1)

    @cached_property
    def _usual_width(self) -> int:
        return int(self._widths["width"].mode().to_numpy().max())

    @cached_property
    def _rows(self) -> pl.Series:
        if self._widths["width"].n_unique() < 2:
            return self._widths["row"].clear()
        return pl.concat([self._short_rows(), self._long_rows()])

    def _long_rows(self) -> pl.Series:
        """Those that are wider than most or than the first, with a number past the header."""
        usual = min(self._usual_width, len(self.sheet.names))
        beyond = _named_width(self.sheet) if any(self.sheet.names) else usual
        rows = self._widths.filter(pl.col("width") > max(beyond, usual))["row"]
        if rows.is_empty():
            return rows
        return self.sheet.cells_of(rows).filter(pl.col(str(beyond)).str.contains(A_FIGURE))["row"]

    def _short_rows(self) -> pl.Series:
        """A run of them at either end is a column that starts late or has ended.

        One series may also leave off a column that most of its rows leave off.
        """
        needed = self.last_read + 1 if self.is_wide else self._usual_width
        width = pl.col("width")
        rows = self._widths.with_columns(
            width.clip(upper_bound=min(needed, _named_width(self.sheet)))
        )
        is_between_wider = width < pl.min_horizontal(width.cum_max(), width.cum_max(reverse=True))
        is_alone = width < pl.min_horizontal(width.shift(1), width.shift(-1))
        self._check_runs_go_on(rows.filter(~(is_between_wider | is_alone)))
        return self._lacking_a_number(rows.filter(is_between_wider | is_alone)["row"])

    def _lacking_a_number(self, short: pl.Series) -> pl.Series:
        """Words after the last column of numbers may be left off, since no number moves."""
        sample = self.sheet.sample
        last_number = max((int(cells.name) for cells in sample if holds_figures(cells)), default=0)
        if short.is_empty() or last_number + 1 >= len(self.sheet.names):
            return short
        has_last_number = pl.col(str(last_number)).str.contains(A_FIGURE).fill_null(False)
        return self.sheet.cells_of(short).filter(~has_last_number)["row"]

    def _check_runs_go_on(self, rows: pl.DataFrame) -> None:
        """Where the width changes for good, the numbers that stay must stay in their columns."""
        steps = rows.with_columns(pl.all().shift(-1).name.prefix("next_"))
        for row, width, next_row, next_width in steps.filter(
            pl.col("width") != pl.col("next_width")
        ).iter_rows():
            short, whole = (row, next_row) if width < next_width else (next_row, row)
            if self._has_moved(short, whole, min(width, next_width)):
                raise InputError(too_few_cells(self.sheet, short))

    def _has_moved(self, short: int, whole: int, width: int) -> bool:
        """Whether a short row's last number is nearer to a later one of the whole row."""
        sheet = self.sheet
        cells = sheet.cells_of(pl.Series([short, whole], dtype=pl.UInt32))
        last = cells.filter(row=short)[str(width - 1)]
        later = cells.filter(row=whole).select(sheet.sample.columns[width - 1 :]).row(0)
        texts = pl.Series([*last, *later], dtype=pl.String)
        reader = NumberReader(sheet.label, texts, decimal_mark(texts) or "point", sheet.separator)
        value, above, *others = reader.read(texts)
        if value is None or above is None:
            return False
        return any(abs(value - other) < abs(value - above) for other in filter(None, others))
