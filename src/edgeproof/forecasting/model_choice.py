"""Races models on the user's own history, and picks the simplest that is as good as the best."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Generic, TypeAlias, TypeVar

import numpy as np
import polars as pl

from edgeproof.arrays import Floats, Ints
from edgeproof.errors import InputError
from edgeproof.forecasting import scores as measures

ROUNDS = 3
"""A model is fitted once a round."""

_CHANCE = 0.05
_CHANCE_TO_GO_ON = 0.25
"""A lead that luck gives more often than this is too small to grow into a win."""
_COVERAGES = ("coverage", "coverage_calm", "coverage_wild")
_SCHEMA = pl.Schema(
    {
        "model": pl.String(),
        **dict.fromkeys(
            ["mse", "manhattan", "manhattan_slope", "manhattan_r2", "crps", *_COVERAGES],
            pl.Float64(),
        ),
        "relative": pl.Float64(),
        "cases": pl.Int64(),
        "parameters": pl.Int64(),
        "within_noise": pl.Boolean(),
    }
)

Model = TypeVar("Model")
ToValues: TypeAlias = Callable[[Floats], Floats]
"""A function from levels to prices or rates, for any array whose last axis is the series."""
Progress: TypeAlias = Callable[[str], None]
"""A function that is called with each model's name as its turn begins."""


@dataclass(frozen=True)
class Answers:
    """What a model made of some cases. Each array has shape (cases, steps, series)."""

    central: Floats
    bins: Floats
    parameters: int | None
    crps: Floats | None = None
    covered: Floats | None = None


@dataclass(frozen=True)
class Contest(Generic[Model]):
    """Some cases with known outcomes, in time order. `truth` has shape (cases, steps, series).

    `answer` fits a fresh model for one of `rounds`, which hold the cases' numbers. A case shares
    dates with the next `overlap`. `regimes` is -1 where a case began calm, and 1 where wild. With
    `proportional`, a lead counts as a share of the two scores, so no one case drowns the rest.
    """

    measure: str
    cases: str
    truth: Floats
    true_bins: Floats
    rounds: list[Ints]
    answer: Callable[[Model, Ints], Answers]
    overlap: int = 0
    regimes: Ints | None = None
    proportional: bool = False


@dataclass(frozen=True)
class Comparison:
    table: pl.DataFrame
    """A row for each model tried. MSE and CRPS are in units of a typical one-step move.

    A model that was dropped has fewer `cases` than the rest, so it has `relative` in place of
    errors that would not compare with theirs.
    """
    chosen: str
    reason: str
    cumulative: dict[str, Floats]
    """The Manhattan distance up to each step, for each model and for two ways of guessing."""
    skipped: dict[str, str]


class _Record:
    """One model's errors in every cell, with NaN in the cases that it has not met."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.squared, self.bins, self.crps, self.covered = np.full((4, *shape), np.nan)
        self.scores = np.full(shape[0], np.nan)
        self.parameters: int | None = None
        self.rounds = 0

    def add(self, cases: Ints, truth: Floats, answers: Answers) -> None:
        self.squared[cases] = errors = measures.squared_errors(truth, answers.central)
        self.bins[cases] = answers.bins
        if answers.crps is not None:
            self.crps[cases] = errors = answers.crps
            self.covered[cases] = answers.covered
        self.scores[cases] = measures.mean_of_known(errors, axis=(1, 2))
        if not self.rounds:
            self.parameters = answers.parameters
        self.rounds += 1

    def lead_over(self, other: "_Record", proportional: bool) -> Floats:
        lead = other.scores - self.scores
        if proportional:
            lead /= other.scores + self.scores + 1e-9
        return np.asarray(lead[~np.isnan(lead)])


def typical_moves(levels: Floats, spread: Floats, to_values: ToValues) -> Floats:
    """Give what a change of `spread` is worth at `levels`.

    NaN leaves out a series that never moves.
    """
    moves = np.abs(to_values(levels + spread) - to_values(levels - spread)) / 2
    return np.where(moves > 0, moves, np.nan)


def finite(levels: Floats) -> Floats:
    if not np.isfinite(levels).all():
        raise InputError("It gave values that are not finite.")
    return levels


def untried(models: Mapping[str, object], why: str) -> Comparison:
    first = next(iter(models))
    reason = f"{first} is used untested, as the first choice: {why}."
    skipped = dict.fromkeys(models, f"{why.capitalize()}.")
    return Comparison(pl.DataFrame(schema=_SCHEMA), first, reason, {}, skipped)


def race(
    models: Mapping[str, Model],
    contest: Contest[Model],
    kept: Collection[str],
    progress: Progress | None,
) -> Comparison:
    """Compare `models`, which are in order of preference, on the cases of a contest.

    Those in `kept` run every round, whatever they score.
    """
    records: dict[str, _Record] = {}
    finishers: dict[str, _Record] = {}
    skipped = {}
    for name, model in models.items():
        if progress:
            progress(name)
        leader = None if name in kept or not finishers else finishers[_best(finishers)]
        try:
            records[name] = _run(model, contest, leader)
        except InputError as refusal:
            skipped[name] = str(refusal)
            continue
        if records[name].rounds == len(contest.rounds):
            finishers[name] = records[name]
    if not records:
        causes = " ".join(f"{name}: {why}" for name, why in skipped.items())
        raise InputError(f"No model could be tried. {causes}")

    best = _best(finishers)
    first = next(iter(finishers))
    # Any of the rivals could have come first by luck, so they share the chance of a false lead.
    chance = _CHANCE / max(len(records) - 1, 1)
    rounding = 1e-9 * (1 + np.nanmean(records[best].scores))
    close = {}
    for name, record in finishers.items():
        lead = records[best].lead_over(record, contest.proportional)
        margin = measures.noise_margin(lead, contest.overlap, chance) + rounding
        close[name] = bool(lead.mean() <= margin)
    chosen = next(name for name in close if close[name])
    reason = _reason(chosen, best, list(finishers), len(records) > len(finishers), contest)
    cumulative = {
        name: measures.cumulative_manhattan(contest.true_bins, record.bins)
        for name, record in finishers.items()
    }
    rows = [
        {"model": name, "within_noise": close.get(name)}
        | _measures(record, records[first], cumulative.get(name), contest.regimes)
        for name, record in records.items()
    ]
    cumulative |= measures.manhattan_baselines(contest.true_bins)
    table = pl.DataFrame(rows, schema=_SCHEMA)
    return Comparison(table, chosen, reason, cumulative, skipped)


def _reason(
    chosen: str, best: str, finishers: list[str], some_dropped: bool, contest: Contest[Model]
) -> str:
    """Say why a model was chosen. One that was dropped met fewer cases, and so has no rank."""
    cases = f"{len(contest.truth)} {contest.cases}"
    if len(finishers) == 1:
        return f"{chosen} is the first choice, and the only model that finished all {cases}."
    among = "of the models that finished all" if some_dropped else "over"
    lead = f"the least {contest.measure} {among} {cases}"
    if chosen != best:
        return f"{best} had {lead}, but {chosen} is within noise of it, and so is preferred."
    if chosen == finishers[0]:
        return f"{chosen} is the first choice, and had {lead}."
    return f"{chosen} had {lead}, and no simpler one was within noise of it."


def _run(model: Model, contest: Contest[Model], leader: _Record | None) -> _Record:
    """Score a model round after round, for as long as it might still overtake `leader`."""
    record = _Record(contest.truth.shape)
    for cases in contest.rounds:
        record.add(cases, contest.truth[cases], contest.answer(model, cases))
        if leader and len(lead := record.lead_over(leader, contest.proportional)):
            margin = measures.noise_margin(lead, contest.overlap, _CHANCE_TO_GO_ON)
            if lead.mean() <= (margin if np.isfinite(margin) else 0):
                break
    return record


def _best(records: Mapping[str, _Record]) -> str:
    return min(records, key=lambda name: float(np.nanmean(records[name].scores)))


def _measures(
    record: _Record, first: _Record, cumulative: Floats | None, regimes: Ints | None
) -> dict[str, float | int | None]:
    """Give a model's row of the comparison. `cumulative` is None if it was dropped."""
    mean = measures.mean_of_known
    met = ~np.isnan(record.scores)
    figures = {"relative": record.scores[met].sum() / (first.scores[met].sum() or np.nan)}
    if cumulative is not None:
        figures["mse"] = mean(mean(record.squared, axis=(1, 2)))
        figures["crps"] = mean(mean(record.crps, axis=(1, 2)))
        figures["manhattan"] = cumulative[-1]
        figures["manhattan_slope"], figures["manhattan_r2"] = measures.line_through(cumulative)
    if regimes is not None:
        parts = (np.ones_like(regimes), regimes < 0, regimes > 0)
        for key, part in zip(_COVERAGES, parts, strict=True):
            figures[key] = mean(np.where(part, record.covered, np.nan))
    known = {key: float(value) for key, value in figures.items() if not np.isnan(value)}
    return {**known, "cases": int(met.sum()), "parameters": record.parameters}
