"""The paper's five tables and its figures of results, and the models that our own jobs choose."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from edgeproof.arrays import Floats
from edgeproof.forecasting.scores import line_through
from edgeproof.replication.document import Block, Curve, Document, Heading, Lines, Paragraph, Table
from edgeproof.replication.markets import notes_on_data
from edgeproof.replication.qgen import printed, protocol
from edgeproof.replication.qgen.datasets import History, read_history
from edgeproof.replication.qgen.protocol import Run
from edgeproof.replication.settings import Request
from edgeproof.replication.wording import UNDEFINED, listing, number, span, stamps
from edgeproof.replication.workspace import ModelChoice, Workspace
from edgeproof.threads import on_one_thread

SEEDS = 5
_PAPER = "paper "
"""Before a measure's key, it names the paper's value of that measure."""


@dataclass(frozen=True)
class _Results:
    history: History
    runs: Sequence[Sequence[Run]]
    """By dataset, and then by seed."""

    def steps(self, key: str) -> Floats:
        """Shape (datasets, seeds, steps, series)."""
        return np.array([[run.scores[key] for run in seeds] for seeds in self.runs])

    def means(self, key: str) -> Floats:
        """Shape (datasets, series): the paper's values, or ours as means over the seeds."""
        if key.startswith(_PAPER):
            return self.printed(printed.MEANS, key)
        return np.asarray(self.steps(key).sum(axis=2).mean(axis=1))

    def deviations(self, key: str) -> Floats:
        if key.startswith(_PAPER):
            return self.printed(printed.DEVIATIONS, key)
        return np.asarray(self.steps(key).sum(axis=2).std(axis=1))

    def printed(self, values: Mapping[str, list[list[float]]], key: str) -> Floats:
        """Shape (datasets, series). NaN unless the data is the paper's."""
        datasets = self.history.datasets
        table = values.get(key.removeprefix(_PAPER))
        if table is None or self.history.stocks is None:
            return np.full((len(datasets), 2), np.nan)
        years = [printed.YEARS.index(dataset.year or 0) for dataset in datasets]
        return np.array(table)[self.history.stocks][:, years].T

    def cumulative(self, key: str) -> Floats:
        """Shape (datasets, steps, series), as a mean over the seeds."""
        return np.asarray(self.steps(key).mean(axis=1).cumsum(axis=1))

    def cases(self) -> Iterator[tuple[str, int, int]]:
        """The name of each row of a table, with its dataset and its series."""
        for series, name in enumerate(self.history.names):
            for place, dataset in enumerate(self.history.datasets):
                yield f"{name} {dataset.label}", place, series

    def wins(self, key: str, rival: str) -> str:
        """How often the circuit beats a rival, and the paper's circuit where it can be compared."""
        bar = self.means(rival)
        sentence = f"in {(self.means(key) < bar).sum()} of {bar.size} cases"
        if self.history.stocks is None:
            return sentence
        return f"{sentence}, and the paper's values do in {(self.means(_PAPER + key) < bar).sum()}"


def replicate(request: Request, work: Workspace) -> Document:
    options = request.options
    rivals = request.models(printed.RIVALS)
    history = read_history(request)
    seeds = range(options.seed, options.seed + (options.draws or SEEDS))
    runs: list[list[Run]] = []
    with on_one_thread():
        for done, dataset in enumerate(history.datasets):
            work.progress(f"Fitting the circuits, {dataset.label}", done, len(history.datasets))
            runs.append([protocol.run(history, dataset, rivals, seed) for seed in seeds])
    results = _Results(history, runs)
    choices = _our_choices(history, work, options.seed)

    def mean(key: str) -> str:
        return number(results.means(key).mean(), ".1f")

    claimed = {key: np.mean(printed.MEANS[key]) for key in ("distance qgen", "gap 1")}
    return Document(
        title="Quantum generative model",
        claim=f"Forecasts on a par with an LSTM; bin distances of {claimed['distance qgen']:.1f} "
        f"ahead and {claimed['gap 1']:.1f} in gaps",
        by_its_protocol=f"{mean('distance qgen')} ahead, where a random guess has "
        f"{mean('distance random')}; {mean('gap 1')} in gaps, where a line has {mean('gap line')}",
        by_our_rules=listing(f"`{job}` uses `{choice.model}`" for job, choice in choices.items()),
        blocks=[
            *_introduction(results),
            *notes_on_data(request, "How the data was read", history.reading),
            *_figure_1(history),
            *_figure_5(results),
            *_forecasts(results, rivals),
            _figure_7(results),
            *_gaps(results),
            Heading("Our verdict"),
            Paragraph(
                "Nothing is traded, so there is no edge to judge. Instead our own jobs try their "
                "models, at their defaults, on all these rows, and each takes the simplest that "
                "is within noise of the best."
            ),
            *(_choice_table(job, choice) for job, choice in choices.items()),
        ],
    )


def _our_choices(history: History, work: Workspace, seed: int) -> dict[str, ModelChoice]:
    holed = history.prices.copy()
    for dataset in history.datasets:
        holed[dataset.rows][printed.GAP] = np.nan

    def frame(prices: Floats) -> pl.DataFrame:
        columns = dict(zip(history.names, prices.T, strict=True))
        return pl.DataFrame({"time": history.time_column} | columns).fill_nan(None)[history.used]

    shared = {"seed": seed, "progress": work.progress}
    return {
        "forecast": work.product.forecast(frame(history.prices), printed.STEPS, **shared),
        "impute": work.product.impute(frame(holed), **shared),
    }


def _introduction(results: _Results) -> Iterator[Block]:
    history = results.history
    seeds = len(results.runs[0])
    earned = span(run.earned_weight for runs in results.runs for run in runs)
    yield Paragraph(
        "With fewer parameters, the circuit forecasts GOOG and IBM ten days ahead about as well as "
        "an LSTM (Table 1), follows their trend (Table 2), and fills ten-day gaps (Table 4). "
        "Figures 2 to 4 draw the circuit, and hold no result.",
        "Claim.",
    )
    others = "This is not the paper's data, so its values are shown only as means."
    notes = [*history.notes, *[others] * (history.stocks is None)]
    yield Paragraph(" ".join(notes), f"{listing(history.names)}.")
    yield Paragraph(
        "A fit on each dataset, with four bins a series, one layer, a loss over ten steps and no "
        "scaling by volatility. The circuit is used alone. Blended with the plain frequencies, its "
        f"forecasts would have earned it a weight of {earned}, out of 1. Each step is measured "
        "once, from the last known state, and a bin stands for its training mean. The paper "
        "states neither those two details nor its loss. The rivals give their central path. Our "
        f"cells hold the mean over {seeds} seed{'s' * (seeds > 1)}, with any deviation in "
        "brackets. Less is better throughout.",
        "Its protocol.",
    )


def _figure_1(history: History) -> Iterator[Block]:
    times = stamps(history.times[history.used])
    prices = history.prices[history.used]
    changes = np.diff(history.levels(prices), axis=0)
    levels = {name: Curve(times, prices[:, at]) for at, name in enumerate(history.names)}
    yield Lines("Figure 1a: the series", levels)
    moves = {name: Curve(times[1:], changes[:, at]) for at, name in enumerate(history.names)}
    yield Lines("Figure 1b: their changes, in logs for prices", moves)


def _by_step(values: Floats) -> Curve:
    return Curve(range(1, len(values) + 1), values)


def _figure_5(results: _Results) -> Iterator[Block]:
    firsts = list(zip(results.history.datasets, (seeds[0] for seeds in results.runs), strict=True))
    for model, losses in firsts[0][1].losses.items():
        if len(losses):
            curves = {dataset.label: _by_step(run.losses[model]) for dataset, run in firsts}
            yield Lines(
                f"Figure 5: the loss of {model}", curves, "epoch", "loss", "The first seed."
            )


def _figure_7(results: _Results) -> Lines:
    curves = {
        dataset.label: _by_step(np.mean([run.entropy for run in seeds], axis=0))
        for dataset, seeds in zip(results.history.datasets, results.runs, strict=True)
    }
    note = (
        "The most is 2. It describes the circuit, and is no measure of how the series depend on "
        "each other."
    )
    title = f"Figure 7: the entropy between {results.history.names[0]} and the other qubits"
    return Lines(title, curves, "step", "bits", note)


def _table(
    results: _Results, title: str, columns: Mapping[str, str], form: str, note: str
) -> Table:
    means = [results.means(key) for key in columns.values()]
    deviations = [results.deviations(key) for key in columns.values()]
    rows = []
    for name, dataset, series in results.cases():
        cells = [
            number(mean[dataset, series], form)
            + f" ({deviation[dataset, series]:{form}})" * bool(deviation[dataset, series] > 1e-9)
            for mean, deviation in zip(means, deviations, strict=True)
        ]
        rows.append([name, *cells])
    overall = [float(mean.mean()) for mean in means]
    for place, key in enumerate(columns.values()):
        if key.startswith(_PAPER) and results.history.stocks is None:
            overall[place] = float(np.mean(printed.MEANS[key.removeprefix(_PAPER)]))
    rows.append(["Mean", *(number(value, form) for value in overall)])
    return Table(title, ["Dataset", *columns], rows, note)


def _slopes(results: _Results, title: str, columns: Mapping[str, str]) -> Table:
    rows = []
    for name, dataset, series in results.cases():
        cells = []
        for key in columns.values():
            if key.startswith(_PAPER):
                slope = results.printed(printed.SLOPES, key)[dataset, series]
                fit = results.printed(printed.R_SQUARED, key)[dataset, series]
            else:
                slope, fit = line_through(results.cumulative(key)[dataset, :, series])
            cells.append(
                UNDEFINED if np.isnan(slope) else f"{number(slope)} ({number(fit, '.3f')})"
            )
        rows.append([name, *cells])
    note = (
        "In brackets is R². A running sum of distances is nearly straight whatever made them, so "
        "a high R² is no sign of skill."
    )
    return Table(title, ["Dataset", *columns], rows, note)


def _accumulation(results: _Results, title: str, key: str, chance: str, series: int) -> Lines:
    curves = {
        dataset.label: _by_step(sums[:, series])
        for dataset, sums in zip(results.history.datasets, results.cumulative(key), strict=True)
    }
    curves["A random bin"] = _by_step(results.cumulative(chance)[..., series].mean(axis=0))
    return Lines(title, curves, "step", "cumulative distance, in bins")


def _forecasts(results: _Results, rivals: Sequence[str]) -> Iterator[Block]:
    errors = {}
    for name in ("qgen", *rivals):
        errors[f"Paper's `{name}`"] = f"{_PAPER}error {name}"
        errors[f"Our `{name}`"] = f"error {name}"
    errors["No change"] = "error no change"
    note = f"The circuit beats no change {results.wins('error qgen', 'error no change')}."
    form = ".3f"
    if results.history.stocks is None:
        note += " The paper's means are in its own stocks' squared dollars."
        form = ".4g"
    yield _table(results, "Table 1: mean squared error of the forecasts", errors, form, note)

    ours = {"Paper": f"{_PAPER}distance qgen", "Ours": "distance qgen"}
    ours["A random bin"] = "distance random"
    note = f"The circuit beats a random bin {results.wins('distance qgen', 'distance random')}."
    columns = ours | {"A middle bin": "distance middle"}
    yield _table(results, "Table 2: Manhattan distance of the forecasts", columns, ".2f", note)
    for series, name in enumerate(results.history.names):
        title = f"Figure 6: the distance of the forecasts, {name}"
        yield _accumulation(results, title, "distance qgen", "distance random", series)
    yield _slopes(results, "Table 3: slope of the forecasts' cumulative distance", ours)


def _gaps(results: _Results) -> Iterator[Block]:
    ours = {}
    for layers in printed.LAYERS:
        ours[f"Paper, L = {layers}"] = f"{_PAPER}gap {layers}"
        ours[f"Ours, L = {layers}"] = f"gap {layers}"
    ours["A random bin"] = "gap random"
    columns = ours | {"Left edge held": "gap held", "A straight line": "gap line"}
    note = (
        "Rows 50 to 59 of each dataset, counted from 0, are hidden. The bins are of price levels, "
        "and the circuit, of L layers, starts from the left edge. With one layer it beats holding "
        f"that edge {results.wins('gap 1', 'gap held')}."
    )
    yield _table(results, "Table 4: Manhattan distance in the gaps", columns, ".2f", note)
    for layers in printed.LAYERS:
        title = f"Figure 8: the distance in the gaps, {results.history.names[0]}, L = {layers}"
        yield _accumulation(results, title, f"gap {layers}", "gap random", 0)
    yield _slopes(results, "Table 5: slope of the cumulative distance in the gaps", ours)


def _choice_table(job: str, choice: ModelChoice) -> Block:
    if choice.comparison is None:
        return Paragraph(choice.reason, f"By our rules: {job}.")
    standing = {True: "yes", False: "no", None: "dropped early"}
    scores = choice.comparison.select("model", "relative", "within_noise").iter_rows()
    rows = [
        [f"`{model}`", number(relative, ".3f"), standing[close], "chosen" * (model == choice.model)]
        for model, relative, close in scores
    ]
    score = "CRPS" if job == "forecast" else "MSE"
    columns = ["Model", f"{score}, over the first model's", "Within noise of the best", "Verdict"]
    sentences = [choice.reason, *(note for note in choice.notes if "circuit" in note)]
    if choice.comparison["within_noise"].has_nulls():
        sentences.append("A model that was dropped early is scored on fewer tests than the rest.")
    if choice.circuit_weight is not None:
        sentences.append(f"The circuit's weight in it is {choice.circuit_weight:.2f}.")
    return Table(f"By our rules: {job}", columns, rows, " ".join(sentences))
