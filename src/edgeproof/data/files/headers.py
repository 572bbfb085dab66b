"""Column names: what each one means, and which row of a file holds them."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import mode
from typing import TypeAlias

from edgeproof.data.files.aliases import ENGLISH, OTHER_NAMES
from edgeproof.data.files.time_formats import looks_like_time
from edgeproof.errors import InputError, unknown
from edgeproof.market.contracts import FACTS
from edgeproof.market.tenors import tenor_in

Recogniser: TypeAlias = Callable[[Sequence[str]], int]
"""Counts the column names that it knows among a row's cells."""

ROLES = tuple(ENGLISH)
_NUMBER = re.compile(r"[-+$]?[\d.,'\s+/-]*\d([eE][-+]?\d+)?[%+]?")


def plain(name: str) -> str:
    """A column name without its case, accents, punctuation, numbering and any note in brackets."""
    letters = unicodedata.normalize("NFKD", name.lower())
    return re.sub(r"^\d+[a-z]?\. |(?<=.)\(.*\)|[\W_]", "", letters, flags=re.DOTALL)


_BY_ALIAS, _BY_OTHER_NAME = (
    {plain(alias): role for role, aliases in names.items() for alias in aliases.split()}
    for names in (ENGLISH, OTHER_NAMES)
)


def role_of(name: str) -> str | None:
    """The plain column that a header cell stands for."""
    role = _BY_ALIAS.get(plain(name))
    if "%" in name and role not in ("yield", "black_vol_pct", "vol"):
        return "rate_percent" if role == "rate" else None
    return role


def other_role_of(name: str) -> str | None:
    """As `role_of`, for the names that give way to those."""
    return None if "%" in name else _BY_OTHER_NAME.get(plain(name))


def column_named(label: str, names: Sequence[str], name: str) -> int:
    """The place of the column that a user means, by its name or by its number from 1."""
    lower = [header.strip().lower() for header in names]
    if name and name.lower() in lower:
        return lower.index(name.lower())
    if name.isdecimal() and 1 <= int(name) <= len(names):
        return int(name) - 1
    numbers = map(str, range(1, len(names) + 1))
    raise unknown(f"column in {label},", name, [*filter(None, names)] or numbers)


@dataclass(frozen=True)
class Header:
    names: list[str]
    titles: list[list[str]]
    rows: int
    """How many rows come before the data."""


def find_header(label: str, rows: list[list[str]]) -> Header:
    """Among the rows above the first dated one with values, the one with the most known names."""
    for at, row in enumerate(rows):
        if _heads_undated_rows(row):
            return Header(row + [""] * (max(map(len, rows)) - len(row)), rows[:at], at + 1)
    widest = max(map(len, rows))
    first = _first_of_data(rows)
    # In a file of plain numbers, such as milliseconds since midnight, one may pass for a date.
    plain_numbers = [at for at, row in enumerate(rows[:first]) if _is_figures(row)]
    if first < len(rows) and len(plain_numbers) > 1 and _is_figures(rows[first]):
        first = plain_numbers[0]
    scores = [
        (sum(bool(role_of(cell) or other_role_of(cell) or tenor_in(cell)) for cell in row), i)
        for i, row in enumerate(rows[:first])
    ]
    known, at = max(scores, default=(0, -1))
    if first == len(rows) and not known:
        first = next((i for i, row in enumerate(rows) if _is_figures(row)), -1)
        has_a_number = any(_NUMBER.fullmatch(cell) for row in rows[1:2] for cell in row)
        if first < 0 and has_a_number and all(cell[:1].isalpha() for cell in rows[0]):
            return Header(rows[0] + [""] * (widest - len(rows[0])), [], 1)  # a list with no times
        if first < 0:
            raise InputError(
                f"{label} has no row with a time and a price. "
                "Give it a header such as time,bid,ask."
            )
    if not known:
        at = next((i for i in reversed(range(first)) if len(rows[i]) >= len(rows[first])), -1)
        if at >= 0 and all(re.fullmatch(r"\d+\.\d+", cell) for cell in rows[at][1:] or [""]):
            first, at = at, -1  # a row of prices that lacks its time
        if at < 0 or not all(rows[at][1 : len(rows[first])]):
            return Header([""] * widest, rows[:first], first)
    data = next((i for i in range(at + 1, first) if _has_figures(rows[i])), first)
    names = rows[at] + [""] * (widest - len(rows[at]))
    return Header(names, rows[:at] + rows[at + 1 : data], data if data < len(rows) else at + 1)


def _heads_undated_rows(row: list[str]) -> bool:
    """Tell whether this is the header of a book, of holdings or of instruments' facts.

    Nothing in such a table tells a first row with few figures from a subtitle, so none is skipped.
    """
    names = {cell.strip().lower() for cell in row}
    if {"trade", "notional"} <= names or {"instrument", "units"} <= names:
        return True
    if "instrument" not in names or {"date", "time"} & set(map(role_of, names)):
        return False
    return not {*FACTS, "carry", "tz", "session"}.isdisjoint(map(plain, names))


def _first_of_data(rows: list[list[str]]) -> int:
    """A row of statistics may be dated too, but not in the column where most rows are."""
    dated: dict[int, int] = {}
    for index, row in enumerate(rows):
        if len(dated) < 25 and (column := dated_at(row)) is not None:
            dated[index] = column
    if not dated:
        return len(rows)
    usual = mode(reversed(dated.values()))
    return next(i for i, at in dated.items() if at == usual or _has_figures(rows[i][:1]))


def _has_figures(row: list[str]) -> bool:
    figures = [cell[:1].isdigit() for cell in row]
    return any(figures[:1]) or sum(figures) > 1


def _is_figures(row: list[str]) -> bool:
    return len(row) > 2 and all(map(_NUMBER.fullmatch, row[:3]))


def dated_at(row: list[str]) -> int | None:
    """The column of the row's time, if it has a value beside that."""
    at = next((i for i, cell in enumerate(row) if looks_like_time(cell)), None)
    others = (cell for i, cell in enumerate(row) if i != at)
    return at if at is not None and any(map(_NUMBER.fullmatch, others)) else None
