"""When models are refitted, and on how much history."""

from dataclasses import dataclass
from typing import Self

from edgeproof.arrays import Floats, Ints
from edgeproof.errors import InputError
from edgeproof.market.units import format_duration, parse_duration


@dataclass(frozen=True)
class Window:
    """A length of history: a duration, a count of decisions, or, with neither, no end."""

    duration: int | None = None
    count: int | None = None

    @classmethod
    def parse(cls, text: str, endless: str) -> Self:
        """Read a window. `endless` is the word for no end: `never` for refits, else `all`."""
        word = text.strip().lower()
        if word == endless:
            return cls()
        try:
            stretch = cls(count=int(word)) if word.isdecimal() else cls(parse_duration(text))
        except InputError as error:
            raise InputError(f"{error} Or give a count of decisions, or {endless}.") from None
        if not (stretch.count or stretch.duration):
            raise InputError(f"it must be above zero, or {endless}.")
        return stretch

    def spell(self, endless: str) -> str:
        return format_duration(self.duration) if self.duration else str(self.count or endless)


@dataclass(eq=False)
class RecalledForecasts:
    """The forecasts that a study judged, which stand in for the fits that made them."""

    times: Ints
    values: Floats
    differ: bool = False
    """Whether the last of those fits, when it was made again, gave other forecasts."""


@dataclass(frozen=True)
class Schedule:
    """When a trial's models are fitted, and on which rows."""

    start: int
    """The first out-of-sample time. Refits count from here."""
    refit: Window
    window: Window
    seed: int = 0
    recalled: RecalledForecasts | None = None

    def describe(self) -> str:
        """Say in one sentence how the models are fitted."""
        refit = self.refit
        window = self.window
        if refit.count:
            when = f"Refitted every {refit.spell('')} decisions"
        elif refit.duration:
            when = f"Refitted every {refit.spell('')}"
        else:
            when = "Fitted once, at the start"
        if not (window.count or window.duration):
            return f"{when}, on all rows whose outcome was known by then."
        extent = (
            f"last {window.count:,} rows"
            if window.count
            else f"rows of the last {window.spell('')}"
        )
        return f"{when}, on the {extent} whose outcome was known by then."
