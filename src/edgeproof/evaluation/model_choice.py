"""Tries models on the user's own history, and picks the simplest that is as good as the best."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np
import polars as pl

from edgeproof.arrays import Flags, Floats, Ints
from edgeproof.errors import InputError
from edgeproof.evaluation import forecast_measures as measures
from edgeproof.models.generative.protocol import Filler, SeriesModel, inner_gaps

BAND = (0.05, 0.95)
"""The quantiles between which coverage is counted."""

_CHANCE = 0.05
_FITS = 3
_MOST_ORIGINS = 90
_MOST_GAPS_A_FIT = 40
_LEAST_TRAINING = 20
_QUANTILES = np.array([0.5, *BAND, *measures.even_probabilities(50)])
_SCHEMA = pl.Schema(
    {
        "model": pl.String(),
        **dict.fromkeys(["mse", "manhattan", "manhattan_slope", "crps", "coverage"], pl.Float64()),
        "parameters": pl.Int64(),
        "within_noise": pl.Boolean(),
    }
)

Model = TypeVar("Model")
ToValues: TypeAlias = Callable[[Floats], Floats]
Progress: TypeAlias = Callable[[str], None]
"""Called with each model's name as its turn begins."""


@dataclass(frozen=True)
class Comparison:
    table: pl.DataFrame
    """A row for each model tried. MSE and CRPS are in units of a typical one-step move."""
    chosen: str
    reason: str
    cumulative: dict[str, Floats]
    """The Manhattan distance up to each step, for each model and for two ways of guessing."""
    skipped: dict[str, str]


@dataclass(frozen=True)
class _Scored:
    scores: Floats
    """One for each origin or gap, in time order. The choice rests on these."""
    cumulative: Floats
    row: dict[str, Any]


def rolling_origins(levels: Floats, steps: int) -> Ints:
    """Whole rows, spread evenly over the later half, with `steps` rows after each."""
    whole = np.asarray(np.isfinite(levels).all(axis=1))
    rows = np.flatnonzero(whole)
    learnable = np.cumsum(whole & np.append(False, whole[:-1]))[rows]
    rows = rows[learnable >= max(_LEAST_TRAINING, learnable.max(initial=0) // 2)]
    rows = rows[rows + steps < len(levels)]
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), _MOST_ORIGINS)).astype(np.int64)]


def compare_forecasts(
    models: Mapping[str, Callable[[], SeriesModel]],
    levels: Floats,
    steps: int,
    to_values: ToValues,
    progress: Progress | None = None,
) -> Comparison:
    """Choose by CRPS on rolling origins. `models` are simplest first."""
    if steps < 1:
        raise InputError(f"steps is {steps}. Make it at least 1.")
    origins = rolling_origins(levels, steps)
    if not len(origins):
        return _untried(models, f"there is too little history to test {steps} steps ahead")
    blocks = np.array_split(origins, min(_FITS, len(origins)))
    paths = levels[origins[:, None] + np.arange(steps + 1)]
    pasts = [np.diff(levels[: origin + 1], axis=0) for origin in origins]
    edges = [measures.quartile_edges(past) for past in pasts]
    spreads = np.array([np.sqrt(np.nanmean(past**2, axis=0)) for past in pasts])
    units = _typical_moves(paths[:, :1], spreads[:, None], to_values)
    truth = _values(paths[:, 1:], to_values) / units
    if np.isnan(truth).all():
        return _untried(models, "no series moves in the history that a test would learn from")

    def bins_of(future: Floats) -> Floats:
        changes = np.diff(future, axis=1, prepend=paths[:, :1])
        return np.array([measures.binned(*pair) for pair in zip(changes, edges, strict=True)])

    true_bins = np.where(np.isnan(truth), np.nan, bins_of(paths[:, 1:]))

    def score(make: Callable[[], SeriesModel]) -> _Scored:
        forecasts = []
        for block in blocks:
            model = make().fit(levels[: block[0] + 1])
            forecasts += [model.forecast(levels[: at + 1], steps, _QUANTILES) for at in block]
        quantiles = np.stack(forecasts, axis=1)
        values = _values(_finite(quantiles), to_values) / units
        scores = measures.mean_of_known(measures.crps(truth, values[3:]), axis=(1, 2))
        row = {
            "mse": float(measures.mean_of_known(measures.squared_errors(truth, values[0]))),
            "crps": float(measures.mean_of_known(scores)),
            "coverage": float(measures.mean_of_known(measures.covered(truth, *values[1:3]))),
            "parameters": model.n_parameters_,
        }
        return _Scored(scores, measures.cumulative_manhattan(true_bins, bins_of(quantiles[0])), row)

    overlap = np.max(np.searchsorted(origins, origins + steps) - np.arange(len(origins))) - 1
    test = f"CRPS over {len(origins)} past origins"
    return _choose(models, score, true_bins, int(overlap), test, progress)


@dataclass(frozen=True)
class MaskedGap:
    start: int
    series: int
    """The one that is scored."""
    hidden: Flags
    """Shape (length, series): its cells, and those of other series that go missing with it."""

    @property
    def rows(self) -> slice:
        return slice(self.start, self.start + len(self.hidden))


def masked_gaps(levels: Floats, gap_lengths: Sequence[int] | Ints, seed: int) -> list[MaskedGap]:
    """Observed stretches to hide, in time order. They share no date, and fill up to 30% of all.

    Each takes one of `gap_lengths`. A real gap nearest that length gives its series, and which
    others are missing with it. A length that fits nowhere is halved until it does.
    """
    random, missing = np.random.default_rng(seed), np.isnan(levels)
    dates, width = levels.shape
    turns = np.diff(inner_gaps(levels).T.astype(np.int64), prepend=0, append=0)
    (columns, starts), stops = np.nonzero(turns == 1), np.nonzero(turns == -1)[1]
    free, room = np.ones(dates, dtype=bool), 0.3 * dates
    gaps: list[MaskedGap] = []
    for wanted in random.choice(gap_lengths, _FITS * _MOST_GAPS_A_FIT) if len(gap_lengths) else []:
        if len(starts):
            misfit = np.abs(stops - starts - wanted)
            like = random.choice(np.flatnonzero(misfit == misfit.min()))
            series, pattern = int(columns[like]), missing[starts[like] : stops[like]]
        else:
            series = int(random.integers(width))
            pattern = np.arange(width)[None] == series
        needed = ~pattern.all(axis=0) | (np.arange(width) == series)
        blocked = np.cumsum(np.append(False, ~free | missing[:, needed].any(axis=1)))
        length = min(int(wanted), dates // 10)
        while length > 0 and not np.any(blocked[length + 2 :] == blocked[: -length - 2]):
            length //= 2
        if 0 < length <= room:
            edge = random.choice(np.flatnonzero(blocked[length + 2 :] == blocked[: -length - 2]))
            free[edge : edge + length + 2], room = False, room - length
            hidden = pattern[np.arange(length) * len(pattern) // length]
            gaps.append(MaskedGap(int(edge) + 1, series, hidden))
    return sorted(gaps, key=lambda gap: gap.start)


def compare_fills(
    models: Mapping[str, Callable[[], Filler]],
    levels: Floats,
    gap_lengths: Sequence[int] | Ints,
    to_values: ToValues,
    seed: int,
    progress: Progress | None = None,
) -> Comparison:
    """Choose by MSE on gaps masked on purpose. `models` are simplest first."""
    gaps = masked_gaps(levels, gap_lengths, seed)
    if not gaps:
        return _untried(models, "there is no stretch of history in which to mask such gaps")
    rounds = [levels.copy() for _ in range(min(_FITS, len(gaps)))]
    for index, gap in enumerate(gaps):
        rounds[index % _FITS][gap.rows][gap.hidden] = np.nan

    def in_gaps(filled: list[Floats]) -> Floats:
        cells = np.full((len(gaps), max(len(gap.hidden) for gap in gaps), levels.shape[1]), np.nan)
        for index, gap in enumerate(gaps):
            found = filled[index % _FITS][gap.rows, gap.series]
            cells[index, : len(found), gap.series] = _finite(found)
        return cells

    hidden = in_gaps([levels] * _FITS)
    spread = np.sqrt(measures.mean_of_known(np.diff(levels, axis=0) ** 2, axis=0))
    units = _typical_moves(levels[[gap.start - 1 for gap in gaps]][:, None], spread, to_values)
    truth = _values(hidden, to_values) / units
    if np.isnan(truth).all():
        return _untried(models, "the series with gaps show no move from one date to the next")
    edges = measures.quartile_edges(np.where(np.isnan(levels).all(axis=0), 0, levels))
    true_bins = np.where(np.isnan(truth), np.nan, measures.binned(hidden, edges))

    def score(make: Callable[[], Filler]) -> _Scored:
        fillers = [make() for _ in rounds]
        filled = in_gaps([each.fill(masked) for each, masked in zip(fillers, rounds, strict=True)])
        errors = measures.squared_errors(truth, _values(filled, to_values) / units)
        scores = measures.mean_of_known(errors, axis=(1, 2))
        row = {
            "mse": float(measures.mean_of_known(scores)),
            "parameters": getattr(fillers[-1], "n_parameters_", None),
        }
        bins = measures.binned(filled, edges)
        return _Scored(scores, measures.cumulative_manhattan(true_bins, bins), row)

    return _choose(models, score, true_bins, 0, f"MSE over {len(gaps)} masked gaps", progress)


def _values(levels: Floats, to_values: ToValues) -> Floats:
    return to_values(levels.reshape(-1, levels.shape[-1])).reshape(levels.shape)


def _typical_moves(levels: Floats, spread: Floats, to_values: ToValues) -> Floats:
    """What a change of `spread` is worth at `levels`. NaN leaves out a series that never moves."""
    moves = np.abs(_values(levels + spread, to_values) - _values(levels - spread, to_values)) / 2
    return np.where(moves > 0, moves, np.nan)


def _finite(levels: Floats) -> Floats:
    if not np.isfinite(levels).all():
        raise InputError("It gave values that are not finite.")
    return levels


def _untried(models: Mapping[str, object], why: str) -> Comparison:
    simplest = next(iter(models))
    reason = f"{simplest} is used untested, as the simplest model: {why}."
    skipped = dict.fromkeys(models, f"{why.capitalize()}.")
    return Comparison(pl.DataFrame(schema=_SCHEMA), simplest, reason, {}, skipped)


def _choose(
    models: Mapping[str, Model],
    score: Callable[[Model], _Scored],
    true_bins: Floats,
    overlap: int,
    test: str,
    progress: Progress | None,
) -> Comparison:
    tried, skipped = {}, {}
    for name, make in models.items():
        if progress:
            progress(name)
        try:
            tried[name] = score(make)
        except InputError as refusal:
            skipped[name] = str(refusal)
    if not tried:
        causes = " ".join(f"{name}: {why}" for name, why in skipped.items())
        raise InputError(f"No model could be tried. {causes}")
    scores = {name: each.scores[~np.isnan(each.scores)] for name, each in tried.items()}
    best = min(scores, key=lambda name: scores[name].mean())
    # Any of the rivals could have come first by luck, so they share the chance of a false lead.
    chance = _CHANCE / max(len(tried) - 1, 1)
    rounding = 1e-9 * (1 + scores[best].mean())
    rows = []
    for name, each in tried.items():
        behind = scores[name] - scores[best]
        margin = measures.noise_margin(behind, overlap, chance) + rounding
        rows.append(
            {
                "model": name,
                **each.row,
                "manhattan": float(each.cumulative[-1]),
                "manhattan_slope": measures.cumulative_slope(each.cumulative),
                "within_noise": bool(behind.mean() <= margin),
            }
        )
    chosen = next(row["model"] for row in rows if row["within_noise"])
    if chosen != best:
        reason = (
            f"{chosen} is the simplest model within noise of {best}, which had the least {test}."
        )
    elif chosen == rows[0]["model"]:
        reason = f"{chosen} is the simplest model tried, and had the least {test}."
    else:
        reason = f"{chosen} had the least {test}, and no simpler model was within noise of it."
    cumulative = {name: each.cumulative for name, each in tried.items()}
    cumulative |= measures.manhattan_baselines(true_bins)
    return Comparison(pl.DataFrame(rows, schema=_SCHEMA), chosen, reason, cumulative, skipped)
