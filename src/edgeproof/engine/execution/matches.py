"""Matches: where orders met the market, before they are sized and priced."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from edgeproof.arrays import Flags, Floats, Ints, Records, as_rows
from edgeproof.engine.decisions import Decisions
from edgeproof.engine.execution.broker_state import MATCH
from edgeproof.engine.execution.fills import Reasons, RestingState
from edgeproof.engine.execution.reasons import END
from edgeproof.engine.replay.valuation import Marks, Valuation

NOTE = np.dtype(
    [(name, MATCH[name]) for name in ("rested", "worst", "best")] + [("from_close", "f8")]
)
"""What the walk of resting orders knows of a match, as in `MATCH`. For a match within a bar,
`from_close` is its mid less the bar's close."""


@dataclass(frozen=True, eq=False)
class Matches:
    """The quotes at which one instrument's position changes. The columns are those of `Fills`."""

    quotes: Records
    marks: Ints
    position: Floats
    reason: Reasons
    sized_at: Ints | None = None
    """The time of the decision that each was sized on. Only an account of whole lots needs it."""
    notes: Records | None = None
    resting: RestingState | None = None
    held: Floats | None = None
    """The units after each, if they are in whole lots and so do not follow from its price."""
    is_roll: Flags | None = None
    """Whether each moves the position into the next contract. It is None if there are no rolls."""

    def __len__(self) -> int:
        return len(self.marks)

    @property
    def _columns(self) -> dict[str, Records]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def at(self, rows: Ints) -> "Matches":
        taken = {name: column.take(rows) for name, column in self._columns.items()}
        return replace(self, **taken)  # type: ignore[arg-type]

    def with_others(self, others: "Matches", places: Ints) -> "Matches":
        """Give these matches with others put in before some sorted places.

        Where the others lack a column, they have zeros in it.
        """
        if not len(others):
            return self
        is_kept = np.ones(len(self) + len(others), dtype=bool)
        added = places + np.arange(len(others))
        is_kept[added] = False
        given = others._columns
        columns = {}
        for name, column in self._columns.items():
            longer = columns[name] = np.zeros(len(is_kept), column.dtype)
            as_rows(longer)[is_kept] = as_rows(column)
            if name in given:
                longer[added] = given[name]
        return replace(self, **columns)  # type: ignore[arg-type]

    def opens_at_the_end(self, marks: Marks) -> bool:
        """Tell whether the last match takes a position at the data's very last quote.

        Such a position could only pay a spread, so it is not taken.
        """
        if not (len(self) and self.position[-1]):
            return False
        within_the_bar = self.notes is not None and self.notes["from_close"][-1]
        at_the_end = self.quotes["sequence"][-1] == marks.quotes["sequence"][-1]
        return bool(at_the_end and not within_the_bar)

    def closed_out(self, marks: Marks, note: Records | None = None) -> "Matches":
        """Give these matches and a last one, which closes any position where the data ends."""
        kept = self.at(np.arange(len(self) - 1)) if self.opens_at_the_end(marks) else self
        last = np.array([len(marks.quotes) - 1])
        closing = Matches(marks.quotes[-1:], last, np.zeros(1), np.array([END]), notes=note)
        return kept.with_others(closing, np.array([len(kept)]))

    def dealt(self, before: "Holding") -> "Matches":
        """Give the matches that change what is held."""
        size = self.position if self.held is None else self.held
        is_dealt = np.empty(len(self), dtype=bool)
        is_dealt[:1] = size[:1] != (before.position if self.held is None else before.held)
        is_dealt[1:] = size[1:] != size[:-1]
        return self if is_dealt.all() else self.at(np.flatnonzero(is_dealt))


class Holding(NamedTuple):
    """How an instrument stands between two pieces of its data."""

    position: float = 0.0
    held: float = 0.0


class Matcher(Protocol):
    """Meets one instrument's orders with its quotes, and keeps its state between pieces."""

    def feed(self, decisions: Decisions, valuation: Valuation, *, final: bool) -> Matches:
        """Give this piece's matches. After a `final` piece the position is closed."""
