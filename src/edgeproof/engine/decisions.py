"""One instrument's decisions, column by column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from edgeproof.arrays import Floats, Ints, Record, Records
from edgeproof.engine.orders import ORDERS
from edgeproof.validation.walk_forward import DECISION

_ROWS_IN_CACHE = 4096
"""Records are filled in blocks of this many rows, which stay in the processor's cache."""


def constant(value: float, rows: int) -> Floats:
    """Make a column of one value, which takes no memory and is not searched for changes."""
    return np.ndarray(rows, float, np.float64(value), strides=(0,))


@dataclass(frozen=True, eq=False)
class Decisions:
    """Decisions in time order. Most repeat the one before, so most work is on the `changes`."""

    times: Ints
    columns: Mapping[str, Floats]
    """`position`, and any others, such as the fields of `ORDERS`. One that is absent is missing."""
    has_orders: bool = False

    @classmethod
    def of(cls, piece: "Records | Decisions") -> "Decisions":
        """Make decisions from records that have `time` and then floats."""
        if isinstance(piece, Decisions):
            return piece
        columns = {name: piece[name].copy() for name in (piece.dtype.names or ())[1:]}
        return cls(piece["time"].copy(), columns, piece.dtype == ORDERS).pruned()

    @classmethod
    def joined(cls, parts: Sequence["Decisions"]) -> "Decisions":
        """Join parts end to end. A column that only some have is missing in the others' rows."""
        if len(parts) == 1:
            return parts[0]
        names = dict.fromkeys(name for part in parts for name in part.columns)
        columns = {name: np.concatenate([part[name] for part in parts]) for name in names}
        times = np.concatenate([part.times for part in parts])
        return cls(times, columns, any(part.has_orders for part in parts)).pruned()

    def pruned(self) -> Self:
        """Give the decisions without the columns that are missing throughout."""
        given = self.columns.items()
        kept = {
            name: column
            for name, column in given
            if name == "position" or not np.isnan(column).all()
        }
        return replace(self, columns=kept)

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, name: str) -> Floats:
        return self.columns[name] if name in self.columns else constant(np.nan, len(self))

    def with_columns(self, **columns: Floats) -> Self:
        return replace(self, columns={**self.columns, **columns})

    def at(self, rows: Ints | slice) -> Self:
        columns = {name: column[rows] for name, column in self.columns.items()}
        return replace(self, times=self.times[rows], columns=columns)

    def delayed(self) -> Self:
        """Give the decisions with each target sent at the next decision's time."""
        delayed = replace(self.at(slice(None, -1)), times=self.times[1:])
        vars(delayed)["changes"] = self.changes[self.changes < len(delayed)]
        return delayed

    @cached_property
    def changes(self) -> Ints:
        """The first row, and those that differ from the one before in more than their time."""
        differs = np.zeros(len(self), dtype=bool)
        differs[:1] = True
        for column in (column for column in self.columns.values() if column.strides[0]):
            bits: NDArray[Any] = column.view(np.int64)  # so that what is missing equals itself
            differs[1:] |= bits[1:] != bits[:-1]
        return differs.nonzero()[0]

    @cached_property
    def changed(self) -> Self:
        """The decisions at the `changes`."""
        return self.at(slice(None) if len(self.changes) == len(self) else self.changes)

    @property
    def last(self) -> Record:
        return self.at(slice(-1, None)).records[0]

    @cached_property
    def records(self) -> Records:
        """The decisions as `ORDERS` if they have any, or else as `DECISION`s."""
        records = np.empty(len(self), ORDERS if self.has_orders else DECISION)
        for first in range(0, len(self), _ROWS_IN_CACHE):
            rows = slice(first, first + _ROWS_IN_CACHE)
            block = records[rows]
            block.view(float)[:] = np.nan
            block["time"] = self.times[rows]
            for name in self.columns.keys() & set(records.dtype.names or ()):
                block[name] = self.columns[name][rows]
        return records


NO_DECISIONS = Decisions(np.empty(0, np.int64), {"position": np.empty(0)})
