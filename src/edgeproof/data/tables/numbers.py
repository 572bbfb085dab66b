"""From columns of numbers and flags, however written, to their values."""

import polars as pl

from edgeproof.data.files.aliases import NO
from edgeproof.errors import InputError

_MISSING = r"(?i)^\s*(\.|-*|n/?a|nan|nd|null|none|#.*)\s*$"  # spreadsheet errors start with #

_THIRTY_SECONDS = r"^(\d+)[-'](3[01]|[0-2]\d)(|[+\d\u00bc-\u00be\u215b-\u215e]|\d/\d)$"
_PADDING = '[\\s\u00a0\u202f$€£¥%"]'
_COMMA_MUST_BE_DECIMAL = (
    r"^[-+]?(0,\d+|\d{4,},\d+|\d*,(\d{1,2}|\d{4,})|[\d.]*\.\d{3},\d+|[1-9]\d{0,2}(\.\d{3}){2,})"
    r"([eE].*)?$"
)
_POINT_MUST_BE_DECIMAL = (
    r"^[-+]?(0\.\d+|\d{4,}\.\d+|\d*\.(\d{1,2}|\d{4,})|[\d,]*,\d{3}\.\d+|\d+(,\d{2,3})+,\d{3})$"
)
_LAKHS = r"[1-9]\d?(,\d\d)+,\d{3}"
APOSTROPHE_OF_THOUSANDS = r"['\u2019](\d{3})\b"
_NO_THIRTY_SECONDS = r"\d'\d{3}[.,']\d|^-\d+'\d{3}$|\d\u2019\d{3}"
"""An apostrophe that can only mark thousands, as in Switzerland."""


class NumberReader:
    """Learns from a sample of cells whether a file's decimal mark is a point or a comma.

    `fractions` has the part of a 32nd that each last sign of a price stands for. If the file
    `is_growing`, the sample shows nothing by what it lacks, and doubtful signs are left out.
    """

    def __init__(
        self,
        label: str,
        sample: pl.Series,
        decimal: str | None,
        separator: str | None,
        *,
        is_growing: bool = False,
    ) -> None:
        is_plain = _if_plain(sample) is not None
        # The option may be meant for another file. Numbers that fit only one mark overrule it.
        if decimal and not (is_plain and decimal == "point"):
            decimal = decimal_mark(sample) or decimal
        self.decimal_comma = decimal == "comma"
        self.plain, self.fractions = not self.decimal_comma, dict[str, float]()
        self._apostrophes = False
        if is_plain:
            return
        self._apostrophes = _tidy(sample).str.contains(_NO_THIRTY_SECONDS).any()
        texts = self._tidy(sample).drop_nulls()
        decimal = decimal or decimal_mark(texts)
        with_comma = texts.filter(texts.str.contains(r"\d,\d"))
        if decimal is None and len(with_comma):
            if texts.str.contains(_COMMA_MUST_BE_DECIMAL).any():
                decimal = "comma"
            elif not texts.str.contains(_POINT_MUST_BE_DECIMAL).any():
                if separator != ";":  # files have semicolons because their numbers have commas
                    raise InputError(
                        f"{label}: the comma in {with_comma[0]!r} may mark decimals or thousands. "
                        "Say which is the decimal mark with `decimal=comma` or `decimal=point`."
                    )
                decimal = "comma"
        self.decimal_comma = decimal == "comma"
        in_32nds = texts.filter(texts.str.contains(_THIRTY_SECONDS))
        self.fractions = (
            _last_digits(label, in_32nds, is_growing=is_growing) if len(in_32nds) else {}
        )
        self.plain = not (self.decimal_comma or len(with_comma) or self.fractions)

    def _tidy(self, cells: pl.Series) -> pl.Series:
        texts = _tidy(cells)
        return texts.str.replace_all(APOSTROPHE_OF_THOUSANDS, "$1") if self._apostrophes else texts

    def read(self, cells: pl.Series) -> pl.Series:
        """Null where a cell is missing or not a number."""
        if cells.dtype == pl.Float32:  # by its shortest spelling, so that 1.1 stays 1.1
            cells = cells.cast(pl.String).cast(pl.Float64)
        if cells.dtype.is_numeric():
            return cells.cast(pl.Float64)
        if not self.decimal_comma and (plain := _if_plain(cells)) is not None:
            return plain
        texts = self._tidy(cells)
        group, mark = (r"\.", ",") if self.decimal_comma else (",", r"\.")
        # A thousands mark in the wrong place means that the cell is not what it seems.
        sound = ~texts.str.contains(group) | texts.str.contains(
            rf"^[-+]?([1-9]\d{{0,2}}({group}\d{{3}})+|{_LAKHS})({mark}\d*)?$"
        )
        digits = texts.str.replace_all(group, "").str.replace(mark, ".")
        numbers = digits.cast(pl.Float64, strict=False).set(~sound.fill_null(True), None)
        if not self.fractions:
            return numbers
        parts = texts.str.extract_groups(_THIRTY_SECONDS).struct.unnest()
        fraction = parts["3"].replace_strict(self.fractions, default=None, return_dtype=pl.Float64)
        return numbers.fill_null(
            parts["1"].cast(pl.Float64) + (parts["2"].cast(pl.Float64) + fraction) / 32
        )


def decimal_mark(cells: pl.Series) -> str | None:
    """`comma` or `point`, if some of the cells can be read only that way, and none the other."""
    texts = _tidy(cells).drop_nulls()
    comma, point = (
        texts.str.contains(one).any() for one in (_COMMA_MUST_BE_DECIMAL, _POINT_MUST_BE_DECIMAL)
    )
    return None if comma == point else "comma" if comma else "point"


def _last_digits(label: str, prices: pl.Series, *, is_growing: bool) -> dict[str, float]:
    """What may follow the 32nds. A digit is eighths in the cash market, and tenths in futures."""
    signs = {"": 0.0, "+": 0.5, "\u00bc": 0.25, "\u00bd": 0.5, "\u00be": 0.75}
    signs |= dict(zip("\u215b\u215c\u215d\u215e", (0.125, 0.375, 0.625, 0.875), strict=True))
    signs |= {f"{top}/{bottom}": top / bottom for bottom in (2, 4, 8) for top in range(1, bottom)}
    seen = set(prices.str.extract(_THIRTY_SECONDS, 3))
    futures = "8" in seen or prices.str.contains("'").any()
    is_shown = futures or seen & {"+", "4"}
    if is_growing and not is_shown:
        return signs | {digit: int(digit) / 8 for digit in "0123"}
    if not is_shown and seen & set("567"):
        futures = True
        if not seen <= set("0257"):
            raise _eighths_or_tenths(label, prices[0])
    return signs | {
        digit: eighths / 8 for eighths, digit in enumerate("01235678" if futures else "01234567")
    }


def check_no_fraction_is_in_doubt(label: str, unread: pl.Series) -> None:
    """`unread` are cells that a growing file's reader could not read."""
    if len(prices := unread.filter(unread.str.extract(_THIRTY_SECONDS, 3).is_in([*"567"]))):
        raise _eighths_or_tenths(label, prices[0])


def _eighths_or_tenths(label: str, price: str) -> InputError:
    return InputError(
        f"{label}: the last digit of prices such as {price!r} may be eighths or tenths of a 32nd. "
        "Write the prices as decimals."
    )


def read_volumes(reader: NumberReader, cells: pl.Series) -> pl.Series:
    """Also `1.2K` and `5MM+`. A volume that can't be read is missing, and spoils no row."""
    if cells.dtype != pl.String:
        return reader.read(cells)
    parts = (
        cells.str.to_uppercase().str.extract_groups(r"^(.*?)\s*(K|MM?|B|)\+?\s*$").struct.unnest()
    )
    return reader.read(parts["1"]) * parts["2"].replace_strict(
        {"": 1.0, "K": 1e3, "M": 1e6, "MM": 1e6, "B": 1e9}, default=None, return_dtype=pl.Float64
    )


def is_missing(cells: pl.Series) -> pl.Series:
    """Whether each cell says that there is no value, as against a value that can't be read."""
    if cells.dtype != pl.String:
        return cells.is_null()
    return cells.str.contains(_MISSING).fill_null(True)


def is_set(flags: pl.Series) -> pl.Series:
    return ~as_text(flags).str.to_lowercase().is_in(NO).fill_null(True)


def as_text(cells: pl.Series) -> pl.Series:
    texts = cells.cast(pl.String)
    first = texts.first()
    uniform = isinstance(first, str) and (texts == first.strip()).all()
    return texts if uniform else texts.str.strip_chars()


def _if_plain(cells: pl.Series) -> pl.Series | None:
    """Their numbers, if they are text that Polars reads as it is. That is twenty times as quick."""
    if cells.dtype != pl.String:
        return None
    numbers = cells.cast(pl.Float64, strict=False)
    return numbers if numbers.null_count() == cells.null_count() else None


def _tidy(cells: pl.Series) -> pl.Series:
    texts = (
        cells.cast(pl.String)
        .str.replace_all(_PADDING, "")
        .str.replace("^[\u2010-\u2015]|\u2212", "-")
    )
    return texts.str.replace(r"^(?:\((.*)\)|(\d.*)-)$", "-$1$2")  # as accountants write a loss
