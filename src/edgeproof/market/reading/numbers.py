"""From columns of numbers, however written, to floats."""

import polars as pl

from edgeproof.errors import InputError

_MISSING = r"(?i)^\s*(\.|-*|n/?a|nan|nd|null|none|#.*)\s*$"  # spreadsheet errors start with #

_PADDING = '[\\s\u00a0\u202f$€£¥%"]'
_COMMA_MUST_BE_DECIMAL = (
    r"^[-+]?(0,\d+|\d{4,},\d+|\d*,(\d{1,2}|\d{4,})|[\d.]*\.\d{3},\d+)([eE].*)?$"
)
_POINT_MUST_BE_DECIMAL = r"^[-+]?(0\.\d+|\d{4,}\.\d+|\d*\.(\d{1,2}|\d{4,})|[\d,]*,\d{3}\.\d+)$"


class NumberReader:
    """Learns from a sample of cells whether a file's decimal mark is a point or a comma."""

    def __init__(
        self, label: str, sample: pl.Series, decimal: str | None, separator: str | None
    ) -> None:
        texts = _tidy(sample).drop_nulls()
        with_comma = texts.filter(texts.str.contains(r"\d,\d"))
        if decimal is None and len(with_comma):
            if texts.str.contains(_COMMA_MUST_BE_DECIMAL).any():
                decimal = "comma"
            elif not texts.str.contains(_POINT_MUST_BE_DECIMAL).any():
                if separator != ";":  # files have semicolons because their numbers have commas
                    raise InputError(
                        f"{label}: the comma in {with_comma[0]!r} may mark decimals or thousands. "
                        "Say which is the decimal mark with --decimal comma or --decimal point."
                    )
                decimal = "comma"
        self.decimal_comma = decimal == "comma"
        self.plain = not self.decimal_comma and not len(with_comma)

    def read(self, cells: pl.Series) -> pl.Series:
        """Null where a cell is missing or not a number."""
        if cells.dtype == pl.Float32:  # by its shortest spelling, so that 1.1 stays 1.1
            cells = cells.cast(pl.String).cast(pl.Float64)
        if cells.dtype.is_numeric():
            return cells.cast(pl.Float64)
        texts = _tidy(cells)
        group, mark = (r"\.", ",") if self.decimal_comma else (",", r"\.")
        # A thousands mark in the wrong place means that the cell is not what it seems.
        sound = ~texts.str.contains(group) | texts.str.contains(
            rf"^[-+]?[1-9]\d{{0,2}}({group}\d{{3}})+({mark}\d*)?$"
        )
        digits = texts.str.replace_all(group, "").str.replace(mark, ".")
        return digits.cast(pl.Float64, strict=False).set(~sound.fill_null(True), None)


def is_missing(cells: pl.Series) -> pl.Series:
    """Whether each cell says that there is no value, as against a value that can't be read."""
    if cells.dtype != pl.String:
        return cells.is_null()
    return cells.str.contains(_MISSING).fill_null(True)


def _tidy(cells: pl.Series) -> pl.Series:
    texts = cells.cast(pl.String).str.replace_all(_PADDING, "").str.replace("\u2212", "-")
    return texts.str.replace(r"^\((.*)\)$", "-$1")
