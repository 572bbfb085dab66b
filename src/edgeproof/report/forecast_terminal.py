"""The comparison of models in words and cells, and a job's result for a terminal."""

from rich.console import Group, RenderableType

from edgeproof.evaluation.model_choice import Comparison
from edgeproof.market.panels import Panel
from edgeproof.report.terminal import table, text
from edgeproof.study.forecasting.jobs import Future, Outcome

_MEASURES = {
    "mse": ("MSE", "{:.3f}"),
    "manhattan": ("Manhattan", "{:.2f}"),
    "manhattan_slope": ("Slope", "{:.2f}"),
    "crps": ("CRPS", "{:.3f}"),
    "coverage": ("In 90% band", "{:.0%}"),
    "parameters": ("Parameters", "{:,}"),
}
LEGEND = (
    "Lower errors are better. They are in units of a typical one-step move. "
    "MSE scores the central path, and CRPS the whole distribution. Manhattan adds up, step by "
    "step, how many quartile bins a model is off, and Slope is what it adds a step. Within noise "
    "means that the test cannot tell it from the best."
)


def comparison_cells(comparison: Comparison) -> tuple[list[str], list[list[str]]]:
    """The header and rows. Two ways of guessing come last, to judge Manhattan distances by."""
    shown = {key: how for key, how in _MEASURES.items() if comparison.table[key].count()}
    models = comparison.table["model"].to_list()
    guesses = [
        {"model": name, "manhattan": distances[-1]}
        for name, distances in comparison.cumulative.items()
        if name not in models
    ]
    rows = [
        [
            row["model"],
            *("" if row.get(k) is None else form.format(row[k]) for k, (_, form) in shown.items()),
            {True: "yes", False: "no", None: ""}[row.get("within_noise")],
        ]
        for row in [*comparison.table.to_dicts(), *guesses]
    ]
    return ["Model", *(title for title, _ in shown.values()), "Within noise"], rows


def outlook_cells(history: Panel, future: Future) -> tuple[list[str], list[list[str]]]:
    """The header and rows: where each series stands, and where it may be at the last step."""
    lowest, _, median, _, highest = future.bands[:, -1]
    rows = [
        [name, f"{now:.5g}", f"{middle:.5g}", f"{low:.5g} to {high:.5g}"]
        for name, now, middle, low, high in zip(
            history.names, history.values[-1], median, lowest, highest, strict=True
        )
    ]
    return ["Series", "Last", f"Median on {history.spelt(future.times[-1])}", "90% band"], rows


def skipped_lines(comparison: Comparison | None) -> list[str]:
    skipped = comparison.skipped if comparison else {}
    return [f"{name} was not tried. {why}" for name, why in skipped.items()]


def forecast_view(outcome: Outcome) -> RenderableType:
    comparison = outcome.choice.comparison
    parts: list[RenderableType] = [text(note) for note in outcome.notes]
    if comparison:
        header, rows = comparison_cells(comparison)
        parts += ["", table(header[:1], header[1:], rows), "", text(LEGEND, "dim")]
    parts += [text(line, "yellow") for line in skipped_lines(comparison)]
    parts += ["", text(outcome.choice.reason), text(outcome.headline, "bold")]
    if outcome.future:
        header, rows = outlook_cells(outcome.history, outcome.future)
        parts += ["", table(header[:1], header[1:], rows)]
    return Group(*parts)
