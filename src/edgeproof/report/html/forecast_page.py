"""The report of a forecast, of scenarios, or of filled gaps."""

import re
from pathlib import Path

import numpy as np

from edgeproof.arrays import Floats, Ints
from edgeproof.data.panels import Panel
from edgeproof.forecasting.jobs import Future, Outcome
from edgeproof.forecasting.model_choice import Comparison
from edgeproof.report.html.charts import (
    BLUE,
    GREY,
    ORANGE,
    PALETTE,
    Chart,
    Json,
    axes,
    line,
    line_style,
    rounded,
    thinned,
)
from edgeproof.report.html.pages import SIMULATED, render
from edgeproof.report.html.privacy import naming_files_alone
from edgeproof.report.terminal.forecasts import comparison_cells, outlook_cells, skipped_lines

_MOST_MARKS = 3000


def is_forecast_page(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(
            re.search(rb"<title>edgeproof (Forecast|Scenarios|Filled gaps)", file.read(999))
        )


def forecast_page(outcome: Outcome, *, simulated: bool) -> str:
    history = outcome.history
    future = outcome.future
    comparison = outcome.choice.comparison
    return render(
        "forecasts.html",
        banner=SIMULATED if simulated else None,
        title=outcome.title,
        headline=outcome.headline,
        series_charts=[
            _fan(history, future, index)
            if future
            else _filled(history, outcome.frame.get_column(name).to_numpy(), index)
            for index, name in enumerate(history.names)
        ],
        outlook=future and outlook_cells(history, future),
        reason=outcome.choice.reason,
        comparison_tables=comparison_cells(comparison) if comparison else [],
        skipped=skipped_lines(comparison),
        comparison_charts=_manhattan(comparison) if comparison else [],
        training_charts=_training(outcome),
        notes=[naming_files_alone(note, history.files) for note in outcome.notes],
    ).decode()


def _stamps(times: Ints) -> list[str]:
    return list(map(str, np.datetime_as_string(times.astype("datetime64[ns]"), "auto")))


def _fan(history: Panel, future: Future, index: int) -> Chart:
    shown = slice(-max(60, 3 * len(future.times)), None)
    seen = ~np.isnan(past := history.values[shown, index])
    ahead = _stamps(np.append(history.times[-1], future.times))

    def from_now(name: str, values: Floats, colour: str, width: float, **style: object) -> Json:
        drawn = {"color": colour, "width": width}
        return (
            line(name, ahead, np.append(past[-1], values), colour, len(ahead), line=drawn) | style
        )

    lowest, low, median, high, highest = future.bands[..., index]
    traces = [line("History", _stamps(history.times[shown][seen]), past[seen], "#30363d")]
    for name, bottom, top, shade in (("90%", lowest, highest, 0.15), ("50%", low, high, 0.25)):
        band = f"{name} band"
        traces += [
            from_now(band, bottom, BLUE, 0, showlegend=False),
            from_now(band, top, BLUE, 0, fill="tonexty", fillcolor=f"rgba(31,102,179,{shade})"),
        ]
    traces += [
        from_now("Some paths", path, ORANGE, 0.7, showlegend=count == 0, hoverinfo="skip")
        for count, path in enumerate(future.paths[..., index])
    ]
    traces.append(from_now("Median", median, BLUE, 2))

    return Chart(history.names[index], traces, axes(), wide=index < len(history.names) % 2)


def _filled(history: Panel, values: Floats, index: int) -> Chart:
    gaps = np.flatnonzero(np.isnan(history.values[:, index]))
    marked = gaps[:: len(gaps) // _MOST_MARKS + 1]
    marks: Json = {
        "name": "Filled",
        "x": _stamps(history.times[marked]),
        "y": rounded(values[marked]),
        "mode": "markers",
        "marker": {"color": ORANGE, "size": 5},
    }
    kept = thinned(values, 2000)
    whole = line("Series", _stamps(history.times[kept]), values[kept], BLUE, len(kept))
    note = f"{len(gaps):,} of {len(values):,} values are filled."
    return Chart(history.names[index], [whole, marks], axes(), note, wide=True)


def _manhattan(comparison: Comparison) -> list[Chart]:
    """Chart the cumulative Manhattan distance, unless one step would only repeat the table."""
    if all(len(distances) < 2 for distances in comparison.cumulative.values()):
        return []
    models = comparison.table["model"].to_list()
    traces = [
        line(name, range(len(distances) + 1), np.append(0, distances), GREY)
        | {"line": line_style(index) | ({} if name in models else {"dash": "dot"})}
        for index, (name, distances) in enumerate(comparison.cumulative.items())
    ]
    note = "The dotted lines use no model. One that runs beside them has learned little."
    return [Chart("Cumulative Manhattan distance", traces, axes("step", "bins"), note, wide=True)]


def _training(outcome: Outcome) -> list[Chart]:
    def which_fit(name: str) -> str:
        return "" if name == outcome.choice.name else " It was not chosen; this is its last fit."

    charts = [
        Chart(
            f"Loss of {name}",
            [line("Loss", range(len(losses)), losses, BLUE)],
            axes("epoch", "loss"),
            f"On the rows that it learned from.{which_fit(name)}",
        )
        for name, losses in outcome.losses.items()
    ]
    if outcome.entropy is not None:
        steps = range(1, len(outcome.entropy) + 1)
        traces = [
            line(name, steps, outcome.entropy[:, index], PALETTE[index % len(PALETTE)])
            for index, name in enumerate(outcome.history.names)
        ]
        note = (
            "The von Neumann entropy between each series' qubits and all the others. It describes "
            "the circuit, and is no measure of how the series depend on each other."
        )
        charts.append(Chart("Entanglement in qgen", traces, axes("step", "bits"), note))
    return charts
