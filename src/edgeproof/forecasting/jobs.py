"""The three jobs: choose a model on the history, fit it, and lay out what it gives."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from statistics import NormalDist

import numpy as np
import polars as pl

from edgeproof.arrays import Floats, Ints
from edgeproof.data.panels import Panel
from edgeproof.errors import InputError
from edgeproof.forecasting import histories
from edgeproof.forecasting.joint_paths import joint_paths
from edgeproof.forecasting.masked_gaps import compare_fills
from edgeproof.forecasting.model_choice import Comparison
from edgeproof.forecasting.rolling_origin import compare_forecasts
from edgeproof.forecasting.settings import Candidate, Request, candidates
from edgeproof.forecasting.trading_time import trading_time
from edgeproof.market.next_times import next_times
from edgeproof.models.generative import FILLERS, MODELS
from edgeproof.models.generative.ends import fill_ends
from edgeproof.models.generative.protocol import in_usual_steps, inner_gaps
from edgeproof.models.generative.tenor_lines import kept_near_lines
from edgeproof.settings.messages import counted
from edgeproof.settings.progress import Progress

FAN = (0.05, 0.25, 0.5, 0.75, 0.95)
"""The quantiles that a report draws."""
MOST_VALUES = 20_000_000
"""A set of scenarios holds at most this many values: paths times steps times series."""
_START_STREAM = 2
"""It keeps the draws of a late series' start apart from the others of its seed."""
_PATHS_SHOWN = 8
_BAND_PATHS = 20_000
_PATHS_IN_A_TAIL = 20


@dataclass(frozen=True)
class Future:
    """What a model expects of the steps to come. `bands` has shape (FAN, steps, series), and
    `paths` has (a few or none, steps, series).

    `others` holds the quantiles that were asked for and are not in the fan.
    """

    times: Ints
    bands: Floats
    paths: Floats
    others: dict[float, Floats] = field(default_factory=dict)


@dataclass(frozen=True)
class Choice:
    name: str | None
    reason: str
    comparison: Comparison | None = None
    tried: dict[str, Candidate] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome:
    """The outcome of a job.

    `losses` and `entropy`, of shape (steps, series), are of each model's latest fit.
    """

    title: str
    headline: str
    frame: pl.DataFrame
    history: Panel
    future: Future | None
    choice: Choice
    losses: dict[str, Floats]
    entropy: Floats | None
    qasm: str
    notes: list[str]


def forecast(panel: Panel, request: Request, progress: Progress) -> Outcome:
    count = _paths_for_bands(request, len(panel.names))
    history, start_errors = histories.history_to_continue(panel)
    history, levels = histories.evenly_spaced(history)
    suffixes = {_suffix(chance): chance for chance in request.quantiles}
    _check_names(history, ["time"], list(suffixes))
    times = next_times(_calendar(history), history.zone, request.steps)
    choice = _forecaster(history, levels, request, progress)
    model = choice.tried[str(choice.name)]().fit(levels)
    chances = sorted({*FAN, *request.quantiles})
    quantiles = model.forecast(levels, request.steps, chances, count)
    quantile_values = _as_values(history, _widened(quantiles, chances, start_errors))
    bands = dict(zip(chances, quantile_values, strict=True))
    columns = dict(zip(history.names, bands[0.5].T, strict=True)) | {
        name + suffix: bands[chance][:, index]
        for index, name in enumerate(history.names)
        for suffix, chance in suffixes.items()
    }
    frame = pl.DataFrame({"time": history.time_column(times)} | columns)
    headline = f"The median path and its bands, by {choice.name}, {_span(history, times)}."
    others = {chance: band for chance, band in bands.items() if chance not in FAN}
    future = Future(times, np.array([bands[chance] for chance in FAN]), quantile_values[:0], others)
    return _outcome("Forecast", headline, frame, history, future, choice, request)


def _widened(quantiles: Floats, chances: list[float], start_errors: Floats) -> Floats:
    """Widen each quantile for an independent, normal error in where its series starts."""
    median = quantiles[chances.index(0.5)]
    scores = np.array([NormalDist().inv_cdf(chance) for chance in chances])[:, None, None]
    reach = np.sign(scores) * np.hypot(quantiles - median, scores * start_errors)
    return np.where(start_errors > 0, median + reach, quantiles)


def scenarios(panel: Panel, request: Request, progress: Progress) -> Outcome:
    steps = request.steps
    count = request.paths
    if (size := count * steps * len(panel.names)) > MOST_VALUES:
        raise InputError(
            f"`paths` times `steps` times the series is {size:,}, and the limit is "
            f"{MOST_VALUES:,}. Ask for fewer."
        )
    history, start_errors = histories.history_to_continue(panel)
    history, levels = histories.evenly_spaced(history)
    _check_names(history, ["path", "time"], [])
    times = next_times(_calendar(history), history.zone, steps)
    choice = _forecaster(history, levels, request, progress)
    model = choice.tried[str(choice.name)]().fit(levels)
    paths, notes = joint_paths(model, history, levels, request)
    history = history.rows(slice(None), *notes)
    if start_errors.any():
        random = np.random.default_rng([request.seed, _START_STREAM])
        paths = paths + start_errors * random.standard_normal((count, 1, len(start_errors)))
    paths = _as_values(history, paths)
    frame = pl.DataFrame(
        {"path": np.arange(count).repeat(steps), "time": history.time_column(np.tile(times, count))}
        | {name: paths[..., index].ravel() for index, name in enumerate(history.names)}
    )
    headline = f"{counted(count, 'joint path')}, by {choice.name}, {_span(history, times)}."
    future = Future(times, np.quantile(paths, FAN, axis=0), paths[:_PATHS_SHOWN].copy())
    return _outcome("Scenarios", headline, frame, history, future, choice, request)


def impute(panel: Panel, request: Request, progress: Progress) -> Outcome:
    tried, named = candidates(FILLERS, request)
    history = histories.history_to_fill(panel, alone=named == "linear")
    beside = list(history.side_columns())
    _check_names(history, ["time", *(column.name for column in beside)], ["_filled"])
    levels = history.levels
    times = trading_time(history.times, history.zone)
    gaps = np.isnan(history.values)
    values = history.values
    choice = Choice(None, "No gap lies between two values, so no model was needed.", None, tried)
    filled = levels
    if inner_gaps(levels).any():
        fill = cache(lambda name, makers=tried: makers[name]().fill(levels, times))
        tried = tried if named else _neighbours_first(tried, fill("linear"), fill("neighbours"))
        kept = list(tried) if named else ["linear"]
        comparison = compare_fills(
            tried, levels, times, history.to_values, request.seed, kept, _told(progress, tried)
        )
        choice = _chosen(comparison, tried, named, progress)
        filled = fill(choice.name)
        if choice.name == "neighbours":
            filled = kept_near_lines(levels, filled, histories.curves_in(history))
    if named != "linear":
        steps = in_usual_steps(times, len(levels))
        filled, trials = fill_ends(levels, filled, steps, histories.curves_in(history))
        history = history.rows(slice(None), *(histories.end_note(history, each) for each in trials))
    values = np.where(gaps, _as_values(history, filled), values)
    if request.circuit and choice.name != "qgen":  # its latest fit saw only part of the history
        tried["qgen"]().fill(levels, times)
    frame = pl.DataFrame(
        {"time": history.time_column(history.times)}
        | dict(zip(history.names, histories.with_ends_held(values).T, strict=True))
        | {f"{name}_filled": flags for name, flags in zip(history.names, gaps.T, strict=True)}
    ).hstack(beside)
    by = f", by {choice.name}" if choice.name else ""
    headline = f"Filled and flagged {counted(gaps.sum(), 'cell')} of {gaps.size:,}{by}."
    return _outcome("Filled gaps", headline, frame, history, None, choice, request)


def _suffix(chance: float) -> str:
    """Give the ending of a quantile's column: `_q05` for 0.05, and `_q97.5` for 0.975."""
    return "_q" + f"{100 * chance:011.8f}".rstrip("0").rstrip(".")


def _paths_for_bands(request: Request, series: int) -> int:
    """Choose how many paths to draw.

    Some must lie beyond the furthest quantile, and more are drawn where memory allows.
    """
    tail = min(FAN[0], request.quantiles[0], 1 - request.quantiles[-1])
    needed = round(_PATHS_IN_A_TAIL / tail)
    room = MOST_VALUES // (request.steps * series)
    if needed > room:
        raise InputError(
            f"A tail of {tail:.3g} takes {needed:,} paths, and there is room for {room:,}. Ask "
            "for milder quantiles, fewer steps or fewer series."
        )
    return max(needed, min(_BAND_PATHS, room // 2))


def _neighbours_first(
    tried: dict[str, Candidate], line: Floats, bent: Floats
) -> dict[str, Candidate]:
    """Where related series bend the line, `neighbours` is the fill to beat. Else it is the line.

    Its slopes rest on every change in the history, which says far more than a few long trials can.
    """
    rest = {name: model for name, model in tried.items() if name != "neighbours"}
    if np.allclose(line, bent, rtol=1e-12, atol=1e-15, equal_nan=True):
        return rest
    return {"neighbours": tried["neighbours"]} | rest


def _calendar(history: Panel) -> Ints:
    """Give the history's times, less those that only say that the market was shut."""
    return history.times[~np.isnan(history.values).all(axis=1)]


def _span(history: Panel, times: Ints) -> str:
    first = history.spelt(times[0])
    last = history.spelt(times[-1])
    return f"for {counted(len(times), 'step')} from {first} to {last}"


def _check_names(history: Panel, fixed: list[str], suffixes: list[str]) -> None:
    made = [name + suffix for name in history.names for suffix in ["", *suffixes]]
    name, count = Counter([*fixed, *made]).most_common(1)[0]
    if count > 1:
        raise InputError(f"The result would have two columns named {name!r}. Rename that series.")


def _forecaster(history: Panel, levels: Floats, request: Request, progress: Progress) -> Choice:
    tried, named = candidates(MODELS, request)
    comparison = compare_forecasts(
        tried,
        levels,
        request.steps,
        history.to_values,
        kept=list(tried) if named else [],
        progress=_told(progress, tried),
    )
    choice = _chosen(comparison, tried, named, progress)
    if request.circuit and choice.name != "qgen":  # its latest fit saw only part of the history
        tried["qgen"]().fit(levels)
    return choice


def _told(progress: Progress, tried: dict[str, Candidate]) -> Callable[[str], None]:
    return lambda name: progress(f"Trying {name}", list(tried).index(name), len(tried))


def _chosen(
    comparison: Comparison, tried: dict[str, Candidate], named: str | None, progress: Progress
) -> Choice:
    name = named or comparison.chosen
    reason = comparison.reason
    if named and len(comparison.table) > 1:
        reason = f"{named} is used, as asked. On the history, {reason}"
    elif named:
        reason = f"{named} is used, as asked."
    progress(f"Fitting {name}", 0, None)
    return Choice(name, reason, comparison if len(comparison.table) else None, tried)


def _as_values(history: Panel, levels: Floats) -> Floats:
    """Convert levels to prices or rates.

    A constant series keeps its value exactly, which the way through logs would not.
    """
    with np.errstate(over="ignore"):
        values = history.to_values(levels)
    if np.isinf(values).any():
        raise InputError("The model's values overflow. Ask for fewer steps, or another `model`.")
    return np.where(histories.constant(history), np.nanmax(history.values, axis=0), values)


def _outcome(
    title: str,
    headline: str,
    frame: pl.DataFrame,
    history: Panel,
    future: Future | None,
    choice: Choice,
    request: Request,
) -> Outcome:
    qasm = choice.tried["qgen"].latest.to_qasm() if request.circuit else ""
    fitted = {
        name: maker.latest
        for name, maker in choice.tried.items()
        if len(getattr(maker.latest, "losses_", ()))
    }
    losses = {name: model.losses_ for name, model in fitted.items()}
    entropy = None
    if qgen := fitted.get("qgen"):
        entropy = np.column_stack([qgen.entropy(at) for at in range(len(history.names))])
    notes = [*history.notes, *histories.treatment(history)]
    if qgen and choice.name == "qgen":
        headline += f" {qgen.describe_weight()}"
    elif qgen:
        notes.append(f"In its last test on the history, {qgen.describe_weight()}")
    return Outcome(title, headline, frame, history, future, choice, losses, entropy, qasm, notes)
