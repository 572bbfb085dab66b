"""Finding tables that users' code holds or reads. The audit can't cut them."""

import re
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from itertools import islice
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Self

import numpy as np
import polars as pl

from edgeproof.strategies.user.hidden_data.libraries import is_users_class
from edgeproof.strategies.user.hidden_data.object_walk import cached_in, held_by, is_estimator

FEWEST_DATES = 30
"""With fewer, a table could not hold enough of the future to earn a verdict."""
_FEWEST_NUMBERS = 100
_ALWAYS_ENOUGH_NUMBERS = 1000
"""A table with no dates is suspect from half as many numbers as decisions, within these bounds."""
_LONGEST_PLAIN_TEXT = 200
"""A longer string may be a table that was pasted into the code."""
_SPELLINGS = (
    r"(?:19|20)\d\d[-/.]?[01]\d[-/.]?[0-3]\d",
    r"(?:19|20)\d\d-[01]\d",
    r"\d\d?[-/. ]\w{1,3}[-/. ](?:19|20)\d\d",
    r"1\d{9}(?:\d{3}){0,3}\b",
)
_DATE = re.compile(rf"(?<![\d.])(?:{'|'.join(_SPELLINGS)})")
_NUMBER = re.compile(r"\d[\d.]*")
_MOST_READ = 2**22
_COMPUTED_NUMBER = re.compile(r"\d\.0*[1-9]\d{4}")
_FEWEST_COMPUTED = 3
"""A file with so many numbers that nobody would type may hold a fit."""


@dataclass(frozen=True)
class HeldTable:
    """Some data that users' code can get at, under the name that a message gives it."""

    name: str
    rows: int
    dated: bool
    last: int | None = None
    """Its latest time, where that is plain."""

    @classmethod
    def unknown(cls, name: str) -> Self:
        """Describe what can't be looked into, and so may hold anything."""
        return cls(name, sys.maxsize, dated=True)

    def may_hold_the_future(self, start: int, decisions: int) -> bool:
        """Tell whether it could. One with no dates could if it has enough to line up with bars."""
        if self.dated:
            return self.rows >= FEWEST_DATES and (self.last is None or self.last >= start)
        return self.rows >= max(min(decisions // 2, _ALWAYS_ENOUGH_NUMBERS), _FEWEST_NUMBERS)


def tables_held(value: object, name: str = "", *, called: bool = False) -> list[HeldTable]:
    """List the tables in an object's globals, closures, attributes, arguments and caches.

    A fitted model holds what it was fitted on.
    """
    return list(_reached(value, name, set(), called=called))


def _reached(value: object, name: str, seen: set[int], *, called: bool) -> Iterator[HeldTable]:
    """Yield the tables that can be reached from a value.

    `called` is false for an estimator that is given to us, which is cloned before each fit.
    """
    if id(value) in seen or value is None or isinstance(value, int | float):
        return
    seen.add(id(value))
    try:
        yield from _reached_in(value, name, seen, called=called)
    except Exception:  # looking at an object runs its code, which must not fail the trial
        yield HeldTable.unknown(name or type(value).__name__)


def _reached_in(value: object, name: str, seen: set[int], *, called: bool) -> Iterator[HeldTable]:
    if called and is_fitted(value):
        yield HeldTable.unknown(f"the fitted model {name}".strip())
        return
    if table := as_table(value, name):
        yield table
        return
    inner = [*held_by(value), *((name, item) for item in cached_in(value))]
    if isinstance(value, CodeType):
        inner = [("a constant", constant) for constant in value.co_consts]
    elif isinstance(value, list | tuple | set | frozenset | dict):
        inner = [(name, item) for item in (value.values() if isinstance(value, dict) else value)]
    called |= callable(value) or type(value).__name__ == "FrozenEstimator"
    for inner_name, item in inner:
        yield from _reached(item, inner_name, seen, called=called)


def is_fitted(value: object) -> bool:
    """Tell whether a value is a fitted model, by scikit-learn's convention where it follows that.

    Other libraries' models can predict only once they are fitted.
    """
    if isinstance(value, type | ModuleType | FunctionType | CodeType | str | list | tuple | dict):
        return False
    kind = type(value)
    if is_estimator(value):
        learned = (name.endswith("_") and name[0] != "_" for name in getattr(value, "__dict__", ()))
        return any(learned) or hasattr(value, "_Booster")
    return hasattr(kind, "state_dict") or ("predict" in dir(value) and not is_users_class(kind))


def as_table(value: object, name: str) -> HeldTable | None:
    """Describe a frame, an array, a long text or a collection as a table, if it is one."""
    if isinstance(value, pl.LazyFrame | pl.DataFrame | pl.Series):
        return _of_frame(value.to_frame() if isinstance(value, pl.Series) else value, name)
    if isinstance(value, str):
        return _of_text(value, name) if len(value) > _LONGEST_PLAIN_TEXT else None
    if isinstance(value, list | tuple | set | frozenset | dict):
        return _of_items(value, name)
    if isinstance(value, type) or not isinstance(shape := getattr(value, "shape", None), tuple):
        return None
    index = getattr(value, "index", None)
    arrays = [index, value] if hasattr(value, "iloc") else [value]
    times = [array for array in arrays if getattr(getattr(array, "dtype", None), "kind", "") == "M"]
    rows = max(shape, default=0)
    if times and rows:
        last = np.datetime64(np.asarray(times[0], "M8[ns]").max(), "ns")
        return HeldTable(name, rows, dated=True, last=int(last.astype(int)))
    first = np.asarray(value).ravel()[:20].tolist() if hasattr(value, "iloc") else []
    return HeldTable(name, rows, any(map(_is_date, first)))


def _of_frame(frame: pl.DataFrame | pl.LazyFrame, name: str) -> HeldTable:
    lazy = frame.lazy()
    times = [key for key, kind in lazy.collect_schema().items() if kind in (pl.Date, pl.Datetime)]
    rows = lazy.select(pl.len()).collect().item()
    if not times:
        return HeldTable(
            name, rows, any(_is_date(cell) for row in lazy.head(1).collect().rows() for cell in row)
        )
    last = lazy.select(pl.max_horizontal(pl.col(times).dt.epoch("ns")).max()).collect().item()
    return HeldTable(name, rows, dated=True, last=last)


def _of_items(items: Collection[object], name: str) -> HeldTable | None:
    if len(items) < FEWEST_DATES:
        return None
    cells: list[object] = []
    for item in islice(items, 5):
        if isinstance(item, dict):
            cells += item.values()
        elif isinstance(item, list | tuple):
            cells += item
        else:
            cells.append(item)
    if any(map(_is_date, cells)):
        return HeldTable(name, len(items), dated=True)
    numeric = any(isinstance(cell, int | float | np.generic) for cell in cells)
    return HeldTable(name, len(items), dated=False) if numeric else None


def _is_date(value: object) -> bool:
    spelt = isinstance(value, str | int) and bool(_DATE.match(str(value)))
    return spelt or isinstance(value, date | np.datetime64)


def _of_text(text: str, name: str) -> HeldTable:
    dates = len(_DATE.findall(text))
    if dates >= FEWEST_DATES:
        return HeldTable(name, dates, dated=True)
    return HeldTable(name, len(_NUMBER.findall(text)), dated=False)


@lru_cache(64)
def table_in_file(path: Path, content: str) -> HeldTable:
    """Describe a file as a table. One that is not text or Parquet may hold anything.

    `content` is the file's digest, so that the cache serves only while the file is unchanged.
    """
    with path.open("rb") as file:
        head = file.read(_MOST_READ)
    with suppress(pl.exceptions.PolarsError):
        if head.startswith(b"PAR1"):
            return _of_frame(pl.scan_parquet(path, glob=False), path.name)
    if b"\0" in head:
        return HeldTable.unknown(path.name)
    text = head.decode(errors="replace")
    if len(_COMPUTED_NUMBER.findall(text)) >= _FEWEST_COMPUTED:
        return HeldTable.unknown(path.name)
    return _of_text(text, path.name)
