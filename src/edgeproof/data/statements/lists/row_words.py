"""What the words in each row of a list of trades say of it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from edgeproof.data.statements.columns import WORD_ROLES
from edgeproof.data.statements.lists.blocks import Block
from edgeproof.data.statements.vendors import PLAIN_LIST
from edgeproof.data.statements.vocabulary import (
    CASH,
    SIDES,
    TRANSFERS,
    Meaning,
    cash_meaning_in,
    contradicts_itself,
    meaning_of,
    position_side,
)
from edgeproof.data.tables.numbers import is_missing, is_set

_UNKNOWN = -1
_OPPOSITES = {Meaning.BUY: Meaning.SHORT, Meaning.SELL: Meaning.LONG}


@dataclass(frozen=True)
class RowWords:
    """`columns` has the value of each cell's `Meaning`, by the column's place."""

    block: Block
    columns: dict[int, pl.Series]
    values: pl.Series
    """Those of all the columns together."""
    codes: str | None
    """The name of a column that gives sides as 0 and 1, or as 1 alone. 1 is read as a purchase."""

    def has(self, any_of: Meaning) -> pl.Series:
        return (self.values & any_of.value) != 0

    def mapped(self, read: Callable[[Meaning], object], kind: pl.DataType) -> pl.Series:
        readings = {value: read(Meaning(value)) for value in self.values.unique()}
        return self.values.replace_strict(readings, return_dtype=kind)

    @property
    def still_open(self) -> pl.Series:
        """A cell says Open and no more. Open Long is a side."""
        return self._any_cell(lambda values: values == Meaning.OPEN.value)

    @property
    def resting(self) -> pl.Series:
        """One cell has both a side and a kind of order, as in `buy limit`."""
        return self._any_cell(
            lambda values: (values & SIDES.value > 0) & (values & Meaning.ORDER.value > 0)
        )

    def _any_cell(self, test: Callable[[pl.Series], pl.Series]) -> pl.Series:
        tests = [test(values.clip(0)).to_numpy() for values in self.columns.values()]
        return pl.Series(np.any([np.zeros(len(self.values), bool), *tests], axis=0))

    def check_known(self, rows: pl.Series) -> None:
        """Stops at the first cell of these rows that is in no vocabulary."""
        for place, values in self.columns.items():
            self.block.check_no_row(
                rows & (values == _UNKNOWN),
                place,
                "is no side, kind of row or status that is known. Write a word such as buy, sell, "
                "open, closed, deposit, withdrawal, fee or interest. If the column is something "
                f"else, give `column=ignore={self.block.names[place]}`.",
            )
        if (wrong := rows & self.mapped(contradicts_itself, pl.Boolean())).any():
            why = "is not the side that another column gives. Pick one with `column=side=NAME`."
            raise self.block.refusal(wrong, self._side_column, why)

    def check_sided(self, sideless: pl.Series) -> None:
        why = "gives no side, as the other rows do. Say whether it is a buy, a sell or a deposit."
        self.block.check_no_row(sideless, self._side_column, why)

    @property
    def _side_column(self) -> int:
        return max(self.columns, key=lambda at: (self.columns[at].clip(0) & SIDES.value > 0).sum())


def words_of(block: Block) -> RowWords:
    """From the columns that have such a role, and from any other that is made of such words."""
    columns = {}
    codes = None
    for role in WORD_ROLES:
        for place in block.roles.get(role, ()):
            texts = block.texts(place)
            digits = set(texts.drop_nulls().str.replace(r"^\+|[.,]0+$", ""))
            are_codes = digits <= {"0", "1"} or digits <= {"1", "-1"}
            if role in ("side", "kind") and digits and are_codes:
                is_one = texts.str.contains(r"^\+?1")
                texts = is_one.replace_strict({True: "buy", False: "sell"}, default=None)
                codes = codes if "-1" in digits else block.names[place]
            columns[place] = _values(texts, reverse=role == "closing_side")
    for role, if_set, otherwise in (("is_short", "short", "long"), ("is_open", "open", "")):
        for place in block.roles.get(role, ()):
            flags = is_set(block.texts(place))
            columns[place] = _values(flags.replace_strict({True: if_set, False: otherwise}))
    if block.vendor is PLAIN_LIST:
        columns |= _unnamed_columns(block, _together(block, columns))
    values = _together(block, columns) | _cash_without_a_symbol(block)
    # A table of fees may say so only in its title.
    if not (values & (SIDES | CASH).value != 0).any():
        values |= cash_meaning_in(block.title).value * ("amount" in block.roles)
    return RowWords(block, columns, values, codes)


def _values(texts: pl.Series, *, reverse: bool = False) -> pl.Series:
    """With `reverse`, the cells give the side that closed each trade."""
    values = {}
    for text in texts.filter(~is_missing(texts)).unique():
        meaning = meaning_of(text)
        if meaning and reverse:
            meaning = _OPPOSITES.get(meaning & (Meaning.BUY | Meaning.SELL), meaning)
        values[text] = _UNKNOWN if meaning is None else meaning.value
    return texts.replace_strict(values, default=0, return_dtype=pl.Int64)


def _together(block: Block, columns: dict[int, pl.Series]) -> pl.Series:
    values = pl.Series(np.zeros(len(block.cells), np.int64))
    for column in columns.values():
        values |= column.clip(0)
    return values


def _cash_without_a_symbol(block: Block) -> pl.Series:
    """A row of cash may say what it is in the place of its symbol, or in a comment beside none."""
    if "symbol" not in block.roles:
        return _together(block, {})
    symbols = block.texts("symbol")
    # Other words for cash, such as COST and WIRE, are also tickers.
    plainly_cash = Meaning.DEPOSIT | Meaning.WITHDRAWAL | Meaning.BALANCE
    values = _values(symbols).clip(0) & plainly_cash.value
    for place in block.roles.get("comment", ()):
        comments = block.texts(place).set(symbols.is_not_null() | symbols.is_null().all(), None)
        meanings = {text: cash_meaning_in(text).value for text in comments.drop_nulls().unique()}
        values |= comments.replace_strict(meanings, default=0, return_dtype=pl.Int64)
    return values


def _unnamed_columns(block: Block, said: pl.Series) -> dict[int, pl.Series]:
    """Columns with no role that say what no other does: a side, a status, or a deposit."""
    has_sides = (said & SIDES.value != 0).any()
    columns = {}
    for place in block.spare_places:
        texts = block.texts(place).drop_nulls().unique()
        if len(texts) > len(Meaning):
            continue
        meanings = [meaning_of(text) or Meaning.NOTHING for text in texts]
        gives_sides = not has_sides and any(map(position_side, meanings))
        gives_status = Meaning.OPEN in meanings and Meaning.CLOSE in meanings
        gives_cash = any(meaning & (TRANSFERS | Meaning.BALANCE) for meaning in meanings)
        if gives_sides or gives_status or gives_cash:
            columns[place] = _values(block.texts(place))
        elif Meaning.VOID in meanings and not block.profit_role:
            name = block.names[place]
            why = f"may be a status. Give `column=status={name}` or `column=ignore={name}`."
            raise block.refusal(_values(block.texts(place)) == Meaning.VOID.value, place, why)
    return columns
