"""Rows of text that have lost or gained a cell, which puts their numbers in the wrong columns."""

import re
from collections.abc import Sequence
from itertools import pairwise

import polars as pl

from edgeproof.data.files.text import RawTable, TextTable
from edgeproof.errors import InputError

A_FIGURE = r"^\W*\d[^\pL]*$"
_WITH_THOUSANDS = r"^[-+($€£¥\u2212 ]*[1-9]\d{0,2},\d{3}(\.\d+)?[-)$€£ ]*( [A-Z]{3})?$"
_WITH_CENTS = r"^[-+]?\d+,\d\d$"
_FOR_WORDS = r"(?i)comment|note|remark|descr|reason"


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
    last_number = next((at for at in reversed(read) if holds_figures(sound[str(at)])), 0)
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
    spilt = after.filter(pl.col(str(beyond)).str.contains(A_FIGURE))["row"]
    if len(rows := long_rows.filter(long_rows.is_in(spilt.implode()))):
        raise InputError(too_many_cells(sheet, rows[0]))


def check_every_row(sheet: RawTable) -> None:
    """As `check_widths`, for a small table that is often kept by hand."""
    if isinstance(sheet, TextTable) and len(sheet.sample):
        check_widths(sheet, sheet.names, pl.concat(sheet.pieces(sheet.sample.columns, ())))


def too_few_cells(sheet: RawTable, row: int) -> str:
    return (
        f"{sheet.label}, row {row} has fewer cells than the header, so it is unclear which column "
        "each is in. Keep the separator of an empty cell."
    )


def too_many_cells(sheet: RawTable, row: int) -> str:
    return (
        f"{sheet.label}, row {row} has more cells than the header. Write its numbers with no "
        "comma in them, or name the last column."
    )


def _check_no_number_is_split(
    sheet: TextTable, names: Sequence[str], cells: pl.DataFrame, widths: pl.Series
) -> None:
    """Refuse a row in which 1,300.00 may be one number, which fills a cell that was left off."""
    is_wider = widths > (widths.filter(widths > 1).min() or 1)
    places = [at for at in range(len(names)) if str(at) in cells.columns]
    for place, following in pairwise(places):
        first = cells[str(place)]
        if following > place + 1 or first.str.contains(".", literal=True).all():
            continue
        second = cells[str(following)]
        is_for_words = re.search(_FOR_WORDS, names[following])
        pattern = f"{_WITH_THOUSANDS}|{_WITH_CENTS}" if is_for_words else _WITH_THOUSANDS
        is_split = (first + "," + second).str.contains(pattern).fill_null(False)
        if not is_split.any():
            continue
        if not (is_for_words or _are_out_of_place(first, second, is_split)):
            later = [cells[str(at)] for at in places if at > place]
            is_split = _may_have_gained_a_cell(later, is_split, is_wider)
        if is_split.any():
            row, whole, rest = cells.filter(is_split).select("row", first.name, second.name).row(0)
            raise InputError(
                f"{sheet.label}, row {row}: {whole},{rest} may be one number under "
                f"{names[place]!r}. If so, write it with no comma. If they are two, write the "
                "first with decimals."
            )


def _are_out_of_place(first: pl.Series, second: pl.Series, is_split: pl.Series) -> bool:
    """Whether both halves are unlike the rest of their columns, which are the greater part."""
    firsts = first.filter(~is_split).drop_nulls()
    seconds = second.filter(~is_split)
    if firsts.str.contains(".", literal=True).sum() <= max(is_split.sum(), len(firsts) / 2):
        return False
    decimals = (
        pl.concat([firsts, second.filter(is_split)]).str.extract(r"\.(\d\d+)").str.len_chars()
    )
    has_their_decimals = not decimals.null_count() and decimals.n_unique() == 1
    return not seconds.str.contains(r"^\d{3}" if has_their_decimals else A_FIGURE).any()


def _may_have_gained_a_cell(
    later: list[pl.Series], is_split: pl.Series, is_wider: pl.Series
) -> pl.Series:
    """A row that is wider than others may have, unless the first of its `later` words is in place.

    Where the narrowest rows have such a pair of numbers too, the pair is two numbers.
    """
    if (is_split & ~is_wider).any():
        return is_split & False
    words = next((texts for texts in later if not holds_figures(texts.filter(~is_split))), None)
    return is_split if words is None else is_split & words.str.contains(A_FIGURE).fill_null(True)


def _ends_blank(cells: pl.DataFrame, widths: pl.Series) -> pl.Series:
    """Whether each row ends in an empty cell, and so is not one whose blanks were left off."""
    ends_blank = pl.Series([False] * len(cells))
    for width in widths.unique():
        if str(width - 1) in cells.columns:
            ends_blank |= (widths == width) & cells[str(width - 1)].is_null()
    return ends_blank


def holds_figures(texts: pl.Series) -> bool:
    """Whether a column has numbers in it, and on no fewer rows than it has words."""
    figures = texts.str.contains(A_FIGURE).drop_nulls()
    return bool(figures.any()) and 2 * figures.sum() >= len(figures)
