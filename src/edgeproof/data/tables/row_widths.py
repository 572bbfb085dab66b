"""Rows of text that have lost or gained a cell, which puts their numbers in the wrong columns."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import polars as pl

from edgeproof.data.files.text import RawTable, TextTable
from edgeproof.data.tables.numbers import NumberReader, decimal_mark
from edgeproof.errors import InputError

_A_FIGURE = r"^\W*\d[^\pL]*$"
_WITH_THOUSANDS = r"^[-+($€£¥\u2212 ]*[1-9]\d{0,2},\d{3}(\.\d+)?[-)$€£ ]*( [A-Z]{3})?$"


def check_widths(
    sheet: RawTable, names: Sequence[str], cells: pl.DataFrame, fewest: int = 0
) -> None:
    """Refuse a row whose numbers may have moved, or that has fewer cells than `fewest`.

    `cells` has `row`, and the columns under the header `names` by their places. Words after the
    last column of numbers may be left off, or hold separators, since no number moves with them.
    """
    if not isinstance(sheet, TextTable) or cells.is_empty():
        return
    named = [place for place, name in enumerate(names) if name.strip()]
    read = [place for place in named if str(place) in cells.columns]
    if not read:
        return
    widths = sheet.widths.gather(cells["row"].clip(1, len(sheet.widths)) - 1)
    is_long = widths > named[-1] + 1
    sound = cells if is_long.all() else cells.filter(~is_long)
    last_number = next((at for at in reversed(read) if _holds_figures(sound[str(at)])), 0)
    usual = max(widths.mode().to_numpy().max(), named[-1] + 1 if fewest else 0)
    lacks_a_cell = (widths < usual) & ((widths <= last_number) | _ends_blank(cells, widths))
    has_digits = cells[str(read[0])].str.contains(r"\d").fill_null(True)
    if not fewest and 2 * has_digits.sum() > len(cells):
        lacks_a_cell &= has_digits  # a line of prose under dated rows is no row
    filled = cells.select(pl.sum_horizontal(pl.exclude("row").is_not_null())).to_series()
    if (is_short := (filled > 1) & (lacks_a_cell | (widths < fewest))).any():
        raise InputError(too_few_cells(sheet, cells["row"].filter(is_short)[0]))
    if sheet.separator != ",":
        return
    beyond = last_number + 1 if read[-1:] == named[-1:] else named[-1] + 1
    if is_long.any() and beyond < len(sheet.names):
        _check_nothing_is_beyond(sheet, cells["row"].filter(is_long), beyond)
    _check_no_number_is_split(sheet, names, cells, widths)


def _check_nothing_is_beyond(sheet: TextTable, long_rows: pl.Series, beyond: int) -> None:
    after = pl.concat(sheet.pieces([str(beyond)], ()))
    spilt = after.filter(pl.col(str(beyond)).str.contains(_A_FIGURE))["row"]
    if len(rows := long_rows.filter(long_rows.is_in(spilt.implode()))):
        raise InputError(
            f"{sheet.label}, row {rows[0]} has more cells than the header. Write its numbers "
            "with no comma in them, or name the last column."
        )


def check_every_row(sheet: RawTable) -> None:
    """As `check_widths`, for a small table that is often kept by hand."""
    if isinstance(sheet, TextTable) and len(sheet.sample):
        check_widths(sheet, sheet.names, pl.concat(sheet.pieces(sheet.sample.columns, ())))


@dataclass(frozen=True)
class ShortRows:
    """The rows of a table of prices that may have lost a cell from anywhere in them.

    `last_read` is the place of the last column that is used. A wide table has several series.
    """

    sheet: RawTable
    last_read: int
    is_wide: bool

    def among(self, piece: pl.DataFrame, prices: Collection[str]) -> pl.Series:
        """The numbers of those in `piece`. A row that has none of these `prices` moves none."""
        if not (isinstance(self.sheet, TextTable) and self.sheet.is_ragged):
            return piece["row"].clear()
        has_prices = pl.any_horizontal(pl.col(prices).is_not_null())
        return piece.filter(has_prices, pl.col("row").is_in(self._rows.implode()))["row"]

    @property
    def last_row(self) -> int:
        """It may be short only because the file is still being written."""
        assert isinstance(self.sheet, TextTable)
        return int((self.sheet.widths > 1).arg_true()[-1]) + 1

    @cached_property
    def _rows(self) -> pl.Series:
        assert isinstance(self.sheet, TextTable)
        return _short_rows(self.sheet, self.last_read, is_wide=self.is_wide)


def _short_rows(sheet: TextTable, last_read: int, *, is_wide: bool) -> pl.Series:
    """A run of short rows at either end is a column that starts late or has ended, if its numbers
    go on from those of the next whole row. One series may leave off a column that is mostly blank.
    """
    rows = (
        pl.DataFrame({"width": sheet.widths}).with_row_index("row", 1).filter(pl.col("width") > 1)
    )
    if rows.is_empty():
        return rows["row"]
    needed = last_read + 1 if is_wide else rows["width"].mode().to_numpy().max()
    named = max(
        (place for place, name in enumerate(sheet.names, 1) if name.strip()), default=needed
    )
    rows = rows.with_columns(pl.col("width").clip(upper_bound=min(needed, named)))
    width = pl.col("width")
    is_between_wider = width < pl.min_horizontal(width.cum_max(), width.cum_max(reverse=True))
    is_alone = width < pl.min_horizontal(width.shift(1), width.shift(-1))
    short = rows.filter(is_between_wider | is_alone)["row"]
    steps = rows.filter(~pl.col("row").is_in(short.implode())).with_columns(
        next_row=pl.col("row").shift(-1), next_width=width.shift(-1)
    )
    for row, cells, next_row, next_cells in steps.filter(width != pl.col("next_width")).iter_rows():
        pair = (row, next_row) if cells < next_cells else (next_row, row)
        if _has_moved(sheet, *pair, min(cells, next_cells)):
            raise InputError(too_few_cells(sheet, pair[0]))
    return short


def _has_moved(sheet: TextTable, short: int, whole: int, width: int) -> bool:
    """Whether a short row's last number is nearer to a later one of the whole row than its own."""
    cells = sheet.cells_of([short, whole])
    last = cells.filter(row=short)[str(width - 1)]
    later = cells.filter(row=whole).select(sheet.sample.columns[width - 1 :]).row(0)
    texts = pl.Series([*last, *later], dtype=pl.String)
    decimal = decimal_mark(texts) or "point"
    value, *others = NumberReader(sheet.label, texts, decimal, sheet.separator).read(texts)
    if value is None or others[0] is None:
        return False
    return any(abs(value - other) < abs(value - others[0]) for other in others if other is not None)


def too_few_cells(sheet: RawTable, row: int) -> str:
    return (
        f"{sheet.label}, row {row} has fewer cells than the header, so it is unclear which column "
        "each is in. Keep the separator of an empty cell."
    )


def _check_no_number_is_split(
    sheet: TextTable, names: Sequence[str], cells: pl.DataFrame, widths: pl.Series
) -> None:
    """Refuse a row in which 1,300.00 may be one number, which fills a cell that was left off.

    Only a row that is wider than others can have gained a cell, unless its first half lacks the
    decimals that all the rest of its column has.
    """
    is_wider = widths > (widths.filter(widths > 1).min() or 1)
    places = [at for at in range(len(names)) if str(at) in cells.columns]
    for place, following in pairwise(places):
        first = cells[str(place)]
        has_no_point = ~first.str.contains(".", literal=True)
        if following > place + 1 or not has_no_point.any():
            continue
        second = cells[str(following)]
        is_split = (first + "," + second).str.contains(_WITH_THOUSANDS).fill_null(False)
        if not is_split.any():
            continue
        decimals = pl.concat([first.filter(~is_split), second.filter(is_split)])
        decimals = decimals.drop_nulls().str.extract(r"\.(\d\d+)").str.len_chars()
        lacks_decimals = (
            first.filter(~is_split).count() > is_split.sum()
            and not decimals.null_count()
            and decimals.n_unique() == 1
            and not (second.filter(~is_split).str.contains(r"^\d{3}")).any()
        )
        if not lacks_decimals:
            is_usual = (is_split & ~is_wider).any()
            later = [cells[str(at)] for at in places if at > place]
            words = next(
                (texts for texts in later if not _holds_figures(texts.filter(~is_split))), None
            )
            is_in_place = words is not None and ~words.str.contains(_A_FIGURE).fill_null(True)
            is_split = is_split & is_wider & ~(pl.Series([is_usual] * len(cells)) | is_in_place)
        if is_split.any():
            row, whole, rest = cells.filter(is_split).select("row", first.name, second.name).row(0)
            raise InputError(
                f"{sheet.label}, row {row}: {whole},{rest} may be one number under "
                f"{names[place]!r}. If so, write it with no comma. If they are two, write the "
                "first with decimals."
            )


def _ends_blank(cells: pl.DataFrame, widths: pl.Series) -> pl.Series:
    """Whether each row ends in an empty cell, and so is not one whose blanks were left off."""
    ends_blank = pl.Series([False] * len(cells))
    for width in widths.unique():
        if str(width - 1) in cells.columns:
            ends_blank |= (widths == width) & cells[str(width - 1)].is_null()
    return ends_blank


def _holds_figures(texts: pl.Series) -> bool:
    """Whether a column has numbers in it, and on no fewer rows than it has words."""
    figures = texts.str.contains(_A_FIGURE).drop_nulls()
    return bool(figures.any()) and 2 * figures.sum() >= len(figures)
