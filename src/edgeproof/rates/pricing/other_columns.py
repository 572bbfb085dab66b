"""Refuses a book whose unused columns seem to hold terms that would change a trade's value.

A column is judged by its cells, since every desk has its own names.
"""

from collections.abc import Mapping, Sequence
from datetime import date

import polars as pl

from edgeproof.data.tables.numbers import is_missing
from edgeproof.errors import InputError
from edgeproof.market.currencies import is_currency
from edgeproof.rates.pricing.trades import Position

_SIDE_OR_KIND = (
    r"(?i)^(buy|sell|bought|sold|long|short|pay|rec|receive|payer|receiver|straddle|call|put)"
    r"([ _-]?(fixed|float|floating))?$"
)
_SIDES_IN_BRIEF = r"(?i)^([bslpr]|[-+]?1(\.0*)?)$"
_OTHER_TERMS = (
    r"(?i)^(berm(udan)?|american|cash([ _-]?settle.*)?|cap|floor|collar|strangle|cms"
    r"|amorti[sz]ing|accreting|callable|cancell?able)( (swap|swaption|option))?$"
)
_DATE = r"(?i)^(\d{1,4}[-/. ](\d\d?|[a-z]{3,9})[-/. ]\d{2,4}|(19|20)\d\d[01]\d[0-3]\d)([ t].*)?$"
_RATE = r"(?i)^[-+]?(\d\d?([.,]\d+)?|[\d.,]+ *(%|bp))$"


def check_other_columns(
    columns: Mapping[str, pl.Series],
    positions: Sequence[Position],
    is_struck: pl.Series,
    convention: str | None,
) -> None:
    """Each column has a cell for each position. `is_struck` says whose strike is written."""
    is_dated = pl.Series([isinstance(position.trade.expiry, date) for position in positions])
    for name, cells in columns.items():
        texts = cells.cast(pl.String).str.strip_chars()
        texts = texts.set(is_missing(texts), None)
        if not texts.count():
            continue
        unpriced = texts.str.contains(_OTHER_TERMS).fill_null(False)
        doubts = {
            "the side or kind. Put the kind in the trade, as 1y5y:payer, give a short a notional "
            "below zero, and remove that column.": _sides(texts),
            "terms that can't be priced. Swaps here have one notional, and swaptions are European "
            "and settle physically. Remove the trade, or to price it so, that column.": unpriced,
            "a date, and the trade's periods would count from today. Write its dates in the trade, "
            "as 2026-03-16x10y, or remove that column.": _holding(texts, _DATE) & ~is_dated,
            "a rate, and the trade would be struck at the money. If it is the strike, name it "
            "strike. If not, remove it or write @atm in the trade.": _rates(texts) & ~is_struck,
            "another currency than that of the other trades or of the convention. Price each "
            "currency apart, on its own curves and vols.": _foreign(texts, convention),
        }
        for doubt, rows in doubts.items():
            if rows.any():
                place = positions[rows.arg_true()[0]].place
                raise InputError(f"{place}the column {name!r} seems to give {doubt}")


def _holding(texts: pl.Series, pattern: str) -> pl.Series:
    """The cells that match, if most of those that are filled do."""
    matches = texts.str.contains(pattern).fill_null(False)
    return matches & (2 * matches.sum() > texts.count())


def _sides(texts: pl.Series) -> pl.Series:
    """Words, or else a column of nothing but initials or signs. Ones alone change no trade."""
    in_brief = texts.str.contains(_SIDES_IN_BRIEF)
    if in_brief.all():
        return ~texts.str.contains(r"^\+?1").fill_null(True)
    return _holding(texts, _SIDE_OR_KIND)


def _rates(texts: pl.Series) -> pl.Series:
    """Small numbers, unless they only count the rows."""
    counts = texts.cast(pl.Int64, strict=False).to_list()
    is_count = any(counts == list(range(first, first + len(texts))) for first in (0, 1))
    return _holding(texts, _RATE) & (not is_count)


def _foreign(texts: pl.Series, convention: str | None) -> pl.Series:
    codes = texts.str.to_uppercase()
    if not all(map(is_currency, codes.drop_nulls().unique())):
        return pl.Series([False] * len(texts))
    home = convention.partition("-")[0].upper() if convention else codes.drop_nulls()[0]
    return (codes != home).fill_null(False)
