"""A book or benchmark that the user already holds, set beside a trial's returns."""

import math
from dataclasses import dataclass

import numpy as np

from edgeproof.arrays import Flags, Floats, Ints
from edgeproof.stats.figures import figure
from edgeproof.stats.measures import periods_per_year, sharpe_and_error, varies
from edgeproof.stats.returns import Returns

_GROUP = "Beside the book that you hold"


@dataclass(frozen=True, eq=False)
class Overlap:
    """A held book on one trial's calendar."""

    covered: Flags
    """Whether the book has a return for each of the trial's days."""
    returns: Floats
    """The book's return on each covered day."""

    def of(self, daily: Floats) -> Floats:
        """Give a trial's series on the covered days, less any net loss on the other days.

        So what the trial did where the book is unknown may count against it, and never for it.
        """
        loss = min(float(daily[~self.covered].sum()), 0.0)
        return daily[self.covered] + loss / len(self.returns)


@dataclass(frozen=True, eq=False)
class HeldBook:
    """The returns that a study's trials are judged against. Their unit does not matter."""

    name: str
    days: Ints
    """The days, counted from 1970-01-01, in order."""
    returns: Floats

    def on(self, days: Ints) -> Overlap:
        """Add up the book's returns over each of a trial's periods, which end on these `days`.

        A period is covered if the book has a return in it, had begun by its first business day,
        and had not ended before its last.
        """
        usual_length = int(np.median(np.diff(days))) if len(days) > 1 else 1
        bounds = np.concatenate([days[:1] - usual_length, days])
        rows = np.searchsorted(self.days, bounds, side="right")
        totals = np.concatenate([[0.0], np.cumsum(self.returns)])
        firsts = np.busday_offset((bounds[:-1] + 1).astype("datetime64[D]"), 0, "forward")
        lasts = np.busday_offset(days.astype("datetime64[D]"), 0, "backward")
        covered = np.diff(rows) > 0
        covered &= firsts.astype(np.int64) >= self.days[0]
        covered &= lasts.astype(np.int64) <= self.days[-1]
        return Overlap(covered, np.diff(totals[rows])[covered])


@dataclass(frozen=True, kw_only=True)
class AgainstFigures:
    """How a trial stands beside the held book, on the days that both have."""

    against: str | None = figure("The name of the book that you hold, as given with `against`.")
    against_days: int | None = figure(
        "The number of the trial's days that your book's returns cover.",
        "Days in common",
        ",",
        _GROUP,
    )
    against_correlation: float | None = figure(
        "The correlation of the trial's net returns with those of your book.",
        "Correlation",
        ".2f",
        _GROUP,
    )
    against_sharpe: float | None = figure(
        "Your book's yearly Sharpe ratio on the days that it shares with the trial.",
        "The book's Sharpe",
        ".2f",
        _GROUP,
    )
    against_sharpe_with: float | None = figure(
        "The yearly Sharpe ratio of your book and the trial together, at equal risk.",
        "With this trial, at equal risk",
        ".2f",
        _GROUP,
    )


def against_figures(name: str, returns: Returns, overlap: Overlap) -> AgainstFigures:
    """Give the correlation with the book of this `name`, and its Sharpe ratio with the trial."""
    book = overlap.returns
    net = returns.net[overlap.covered]
    if not (varies(book) and varies(net)):
        return AgainstFigures(against=name, against_days=len(book))
    scale = math.sqrt(periods_per_year(returns.days[overlap.covered]) or 0)
    alone = sharpe_and_error(book)
    together = sharpe_and_error(book / book.std() + net / net.std())
    return AgainstFigures(
        against=name,
        against_days=len(book),
        against_correlation=float(np.corrcoef(book, net)[0, 1]),
        against_sharpe=alone and alone[0] * scale,
        against_sharpe_with=together and together[0] * scale,
    )
