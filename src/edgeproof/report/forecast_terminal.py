"""The comparison of models in words and cells, and a job's result for a terminal."""

from rich.console import Group, RenderableType

from edgeproof.evaluation.model_choice import Comparison
from edgeproof.report.terminal import table, text
from edgeproof.study.forecasting.jobs import Outcome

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
    "Manhattan adds up, step by step, how many quartile bins a model is off."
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
    return Group(*parts, "", text(outcome.choice.reason), text(outcome.headline, "bold"))
