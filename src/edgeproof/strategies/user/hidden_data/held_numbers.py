"""The numbers, dates and fitted models that a user's function holds, and a call without them.

Nothing tells whether they were worked out from the whole history. An experiment can tell whether
the profit needs them: they are swapped for others for the length of a call, and then put back.
"""

import dis
import operator
import pickle
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, Self

import numpy as np
import polars as pl

from edgeproof.strategies.user.hidden_data.libraries import is_users_class, is_users_module
from edgeproof.strategies.user.hidden_data.object_walk import cached_in, held_by, is_estimator
from edgeproof.strategies.user.hidden_data.scrambling import (
    Scrambled,
    is_computed,
    scrambled_number,
    scrambled_table,
)
from edgeproof.strategies.user.hidden_data.tables import HeldTable, as_table, is_fitted, tables_held

_MOST_CONSTANTS = 20
_MOST_BYTES_OF_A_SETTING = 400
_LOOKED_INTO = (
    *(list, tuple, set, frozenset, dict, SimpleNamespace, ModuleType),
    *(np.ndarray, pl.DataFrame, pl.Series),
)
_HOLD_NO_DATA = ("numpy.random", "random", "logging", "_io", "_thread", "polars.functions", "tqdm")
_FEWEST_COEFFICIENTS = 3
"""From so many separate numbers on, every other one changes sign, to upset their ratios."""


@dataclass
class _Walk:
    """A walk through all that a function can get at, which plans a swap for each thing held."""

    start: int
    trusts_formulas: bool = False
    """Whether its arrays and objects can only have come from formulas, such as a filter's."""
    seen: set[int] = field(default_factory=set)
    swaps: list[tuple[object, object, object]] = field(default_factory=list)
    """Each holder, with the value in it and the value to put in its place."""
    free_numbers: dict[str, int | None] = field(default_factory=dict)
    tables: list[HeldTable] = field(default_factory=list)
    """What can't be swapped, such as the contents of a library's cache."""
    numbers: int = 0

    def visit(self, holder: object, name: str) -> None:
        if id(holder) in self.seen or isinstance(holder, ModuleType):
            return
        self.seen.add(id(holder))
        parts: list[tuple[str, object]] = list(held_by(holder))
        if isinstance(holder, dict):
            parts = [(name or str(key), item) for key, item in holder.items()]
        elif isinstance(holder, list | tuple):
            parts = [(name, item) for item in holder]
        for part_name, part in parts:
            if (other := self.other(part, part_name)) is not part:
                self.swaps.append((holder, part, other))

    def other(self, value: Any, name: str) -> object:
        """Give what to put in a value's place, or the value itself if it is to stay."""
        try:
            return self._other(value, name)
        except Exception:  # looking at an object runs its code, which must not fail the trial
            return self._noted(name, Scrambled(None, None))

    def _other(self, value: Any, name: str) -> object:
        if isinstance(value, CodeType):
            return self._other_code(value)
        if isinstance(value, MethodType) and not is_users_class(type(value.__self__)):
            owner = self.other(value.__self__, name)
            return value if owner is value.__self__ else getattr(owner, value.__name__, None)
        table = as_table(value, name)
        if table and table.last is not None and table.last < self.start:
            return value
        if self.trusts_formulas and not isinstance(value, list | tuple | set | frozenset | dict):
            self.visit(value, name)
            return value
        if change := self._scrambled(value):
            return self._noted(name, change)
        if type(value) is tuple:
            items = [self.other(item, name) for item in value]
            return value if all(map(operator.is_, items, value)) else tuple(items)
        if table:
            self.tables.append(table)
        elif _is_a_wrapper(value):
            return self._unwrapped(value, name)
        elif value is not None and not isinstance(value, int | float | str):
            self.visit(value, name)
        return value

    def _noted(self, name: str, change: Scrambled) -> object:
        so_far = self.free_numbers.get(name, 0)
        free = change.free_numbers
        self.free_numbers[name] = None if so_far is None or free is None else so_far + free
        return change.value

    def _other_code(self, code: CodeType) -> CodeType:
        """A formula or a table that is typed into the code shows as a great many constants."""
        name = "the constants in its code"
        constants = [self.other(constant, name) for constant in code.co_consts]
        places = [place for place, each in enumerate(constants) if type(each) in (int, float)]
        small = _small_numbers_in(code)
        count = len({*small.values(), *(constants[place] for place in places)})
        steps = bytearray(code.co_code)
        if count > _MOST_CONSTANTS:
            numbers = [constants[place] for place in places]
            for place, number in zip(places, numbers[1:] + numbers[:1], strict=True):
                constants[place] = number
            distinct = list(dict.fromkeys(small.values()))
            following = dict(zip(distinct, distinct[1:] + distinct[:1], strict=True))
            for place, number in small.items():
                steps[place] = following[number]
            self._noted(name, Scrambled(None, count))
        is_same = steps == code.co_code and all(map(operator.is_, constants, code.co_consts))
        return code if is_same else code.replace(co_consts=tuple(constants), co_code=bytes(steps))

    def _unwrapped(self, wrapper: Any, name: str) -> object:
        """Give the plain function of one that is compiled or cached, if it holds anything."""
        self.tables += (table for kept in cached_in(wrapper) for table in tables_held(kept, name))
        swaps = len(self.swaps)
        self.visit(wrapper.__wrapped__, name)
        return wrapper.__wrapped__ if len(self.swaps) > swaps else wrapper

    def _scrambled(self, value: Any) -> Scrambled | None:
        if is_computed(value):
            self.numbers += 1
            flipped = self.numbers >= _FEWEST_COEFFICIENTS and self.numbers % 2 == 1
            return scrambled_number(value, flipped=flipped)
        if is_fitted(value) and is_estimator(value):
            from sklearn.base import clone

            is_frozen = type(value).__name__ == "FrozenEstimator"
            return Scrambled(None if is_frozen else clone(value), None)
        if is_fitted(value):
            return Scrambled(None, None)
        return scrambled_table(value) or (Scrambled(_Gone(), None) if _is_opaque(value) else None)


class _Gone:
    """Stands in for an object and does nothing, so that a rule which only logs to it still runs."""

    def __getattr__(self, name: str) -> Self:
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __call__(self, *arguments: object, **keywords: object) -> Self:
        return self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        return None

    def __bool__(self) -> bool:
        raise TypeError("An object that is gone can't decide anything.")


def _small_numbers_in(code: CodeType) -> dict[int, int]:
    """From Python 3.14, a small whole number is a byte of the code. Give each by its place."""
    loading = dis.opmap.get("LOAD_SMALL_INT")
    steps = code.co_code
    return {
        place + 1: steps[place + 1] for place in range(0, len(steps), 2) if steps[place] == loading
    }


def _is_a_wrapper(value: object) -> bool:
    return callable(value) and not _is_plain_code(value) and "__wrapped__" in dir(value)


def _is_plain_code(value: object) -> bool:
    """Tell whether a callable reads its values afresh, unlike one that is compiled or cached."""
    return isinstance(value, FunctionType | MethodType | partial | type) or is_users_class(
        type(value)
    )


def _is_opaque(value: object) -> bool:
    """Tell whether a value has room for a table, in a form that can't be scrambled.

    That is any long text of figures, and any library's object that is not known to be small.
    """
    if isinstance(value, str):
        return sum(map(str.isdigit, value)) > _MOST_BYTES_OF_A_SETTING // 10
    if isinstance(value, pl.Expr):
        text = str(value)
        return "Series" in text or "…" in text or sum(map(_is_long, text.split())) > 1
    is_looked_into = isinstance(value, _LOOKED_INTO) or is_estimator(value)
    holds_no_data = type(value).__module__.startswith(_HOLD_NO_DATA)
    if is_looked_into or holds_no_data or _is_plain_code(value) or _is_a_wrapper(value):
        return False
    try:
        return len(pickle.dumps(value)) > _MOST_BYTES_OF_A_SETTING
    except Exception:  # a connection, perhaps
        return True


def _is_long(word: str) -> bool:
    try:
        return is_computed(float(word.strip("()[],")))
    except ValueError:
        return False


@dataclass(frozen=True)
class HeldNumbers:
    """What some functions hold."""

    names: list[str]
    """The names of what an experiment can swap."""
    free_numbers: int | None
    """How many numbers those have, if all of them are short enough to have been typed."""
    out_of_reach: list[str]
    """The names of the tables that it can't swap, and that are large enough to hold the future."""

    @classmethod
    def of(cls, functions: Mapping[str, tuple[object, bool]], start: int, decisions: int) -> Self:
        """Each function comes with whether all that it holds was worked out from formulas."""
        walk = _Walk(start)
        for held, is_of_formulas in functions.values():
            walk.trusts_formulas = is_of_formulas
            walk.visit(held, "")
        counts = list(walk.free_numbers.values())
        large = (table for table in walk.tables if table.may_hold_the_future(start, decisions))
        return cls(
            list(walk.free_numbers),
            None if None in counts else sum(filter(None, counts)),
            list(dict.fromkeys(table.name for table in large)),
        )


@contextmanager
def scrambled(held: object, start: int, *, trusts_formulas: bool) -> Iterator[None]:
    """Put other values in place of all that some functions hold, for the length of this block."""
    walk = _Walk(start, trusts_formulas)
    walk.visit(held, "")
    with ExitStack() as undoing:
        for holder, old, new in walk.swaps:
            for put in _places_of(old, holder):
                put(new)
                undoing.callback(put, old)
        yield


def _places_of(value: object, holder: Any) -> list[Callable[[Any], None]]:
    """Give a function that sets each place in which a holder has this very value."""
    if isinstance(holder, list):
        return [partial(holder.__setitem__, at) for at, item in enumerate(holder) if item is value]
    if isinstance(holder, dict):
        return [partial(holder.__setitem__, key) for key, item in holder.items() if item is value]
    if isinstance(holder, partial):
        if holder.args is value:
            rest = holder.keywords, None
            return [lambda args: holder.__setstate__((holder.func, args, *rest))]  # type: ignore[attr-defined]
        return _places_of(value, holder.keywords)
    if isinstance(holder, FunctionType):
        return _places_in_function(value, holder)
    owners = holder.__mro__ if isinstance(holder, type) else [holder]
    setter = setattr if isinstance(holder, type) else object.__setattr__
    return [
        partial(setter, owner, name)
        for owner in owners
        for name in (*getattr(owner, "__dict__", ()), *getattr(type(owner), "__slots__", ()))
        if getattr(owner, name, None) is value
    ]


def _places_in_function(value: object, function: FunctionType) -> list[Callable[[Any], None]]:
    places: list[Callable[[Any], None]] = [
        partial(setattr, function, name)
        for name in ("__code__", "__defaults__")
        if getattr(function, name) is value
    ]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # not yet set
            places += [partial(setattr, cell, "cell_contents")] * (cell.cell_contents is value)
    modules = [vars(named) for named in function.__globals__.values() if is_users_module(named)]
    for names in (function.__globals__, function.__kwdefaults__ or {}, vars(function), *modules):
        places += _places_of(value, names)
    return places
