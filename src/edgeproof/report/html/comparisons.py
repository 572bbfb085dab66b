"""A study's trials side by side: across instruments, bar lengths and groups."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from edgeproof.engine.diagnostics import TableDiagnostic
from edgeproof.market.units import parse_duration
from edgeproof.performance.bond_paper import BondFigures
from edgeproof.report.figures import is_bond_forecaster, without_folder
from edgeproof.report.html.charts import (
    Chart,
    Json,
    axes,
    heatmap,
    label,
    line,
    line_style,
    rounded,
)
from edgeproof.report.html.grids import parameter_heatmaps
from edgeproof.report.html.ranks import rank_tables
from edgeproof.report.html.trial_charts import dates_of
from edgeproof.stats.figures import figures_of
from edgeproof.stats.returns import mean_returns
from edgeproof.stats.verdict import FEWEST_DAYS
from edgeproof.study.judge import JudgedTrial
from edgeproof.study.store.results import TrialResult, merged

_MOST_LINES = 16
_MOST_GROUPS = 8
_SIDE_LEGEND = {"legend": {"orientation": "v", "font": {"size": 10}}, "hovermode": "closest"}
_COIN = "coin_adjusted_sign_ratio"
_BOND_MEASURES = {
    key: figure.title
    for key, figure in figures_of(BondFigures).items()
    if figure.title and key != _COIN
}
_MOST_RANKED = 50


@dataclass
class Comparisons:
    charts: list[Chart] = field(default_factory=list)
    tables: list[TableDiagnostic] = field(default_factory=list)


def comparisons(trials: Sequence[JudgedTrial]) -> Comparisons:
    """Make the charts and tables that set the trials against each other."""
    finished = [trial for trial in trials if trial.days and not trial.result.book]
    compared = Comparisons()
    rows = [
        merged(trial.result, sharpe=None) if (trial.days or 0) < FEWEST_DAYS else trial.result
        for trial in finished
    ]
    if not rows:
        return compared
    is_few = len({row.strategy for row in rows}) <= _MOST_RANKED
    has_lengths = len({row.bars for row in rows}) > 1
    has_groups = any(row.group for row in rows)
    models = _model_names(rows) if is_few or has_lengths or has_groups else []
    cases = _case_names(rows) if is_few else []
    if 1 < len(set(models)) <= _MOST_RANKED and len(set(cases)) > 1:
        sharpes = _grid(models, cases, [row.sharpe for row in rows])
        marks = _grid(models, cases, [" *" if row.verdict == "edge" else "" for row in rows], "")
        note = f"A star marks an edge. An empty cell was not run, or has under {FEWEST_DAYS} days."
        compared.charts.append(
            heatmap(
                "Sharpe ratio after costs",
                _distinct(cases),
                _distinct(models),
                sharpes,
                note,
                marks,
            )
        )
        tested = [model for model in _distinct(models) if not rows[models.index(model)].yardstick]
        scores = np.array(sharpes, dtype=float)[[model in tested for model in _distinct(models)]].T
        compared.tables += rank_tables(tested, scores, "Sharpe ratio after costs", "series")
    compared.charts += parameter_heatmaps(rows)
    if has_lengths:
        compared.charts += _by_bar_length(rows, models)
    if has_groups:
        compared.charts += _by_group(finished, models)
    return compared


def _distinct(names: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(names))


def _model_names(rows: list[TrialResult]) -> list[str]:
    """Name each row by its SPEC, numbered if that has several trials on the same bars."""
    seen: dict[tuple[Any, ...], int] = {}
    names = []
    for row in rows:
        spec = without_folder(row.strategy)
        key = spec, row.instrument, row.bars
        seen[key] = seen.get(key, 0) + 1
        names.append(spec + (f" (try {seen[key]})" if seen[key] > 1 else ""))
    return names


def _case_names(rows: list[TrialResult]) -> list[str]:
    """Name each row by its instrument, with the length of its bars if it ran on several."""
    lengths: dict[str, set[str]] = {}
    for row in rows:
        lengths.setdefault(row.instrument, set()).update(filter(None, [row.bars]))
    return [
        row.instrument + (f" {row.bars or 'moves'}" if len(lengths[row.instrument]) > 1 else "")
        for row in rows
    ]


def _grid(
    down: list[str], across: list[str], values: list[Any], empty: Any = None
) -> list[list[Any]]:
    cells = dict(zip(zip(down, across, strict=True), values, strict=True))
    columns = _distinct(across)
    return [[cells.get((row, column), empty) for column in columns] for row in _distinct(down)]


def _by_bar_length(rows: list[TrialResult], models: list[str]) -> list[Chart]:
    """Chart each measure by bar length, on the instruments that ran on several lengths."""
    measures = {"sharpe": "Sharpe ratio after costs"} | (
        _BOND_MEASURES if any(map(is_bond_forecaster, rows)) else {}
    )
    keys = ["instrument", "bars", _COIN, *measures]
    schema = dict.fromkeys(keys[:2], pl.String()) | dict.fromkeys(keys[2:], pl.Float64())
    frame = pl.DataFrame(
        [[getattr(row, key) for key in keys] for row in rows], schema, orient="row"
    )
    frame = frame.with_columns(model=pl.Series(models)).drop_nulls("bars")
    frame = frame.filter(pl.col("bars").n_unique().over("instrument") > 1)
    lengths = sorted(frame["bars"].unique(), key=parse_duration)
    charts = []

    def trace(name: str, part: pl.DataFrame, key: str, style: Json) -> Json:
        means = dict(part.group_by("bars").agg(pl.col(key).mean()).iter_rows())
        values = rounded([means.get(length) for length in lengths])
        return {
            "name": label(name),
            "x": lengths,
            "y": values,
            "mode": "lines+markers",
            "line": style,
        }

    for key, title in measures.items():
        if frame[key].count():
            names = _distinct(frame["model"].to_list())[:_MOST_LINES]
            traces = [
                trace(name, frame.filter(model=name), key, line_style(index))
                for index, name in enumerate(names)
            ]
            if key == "adjusted_sign_ratio":
                traces.append(trace("a coin", frame, _COIN, {"color": "black", "width": 3}))
            note = "Each point is a mean over the instruments that ran on several lengths."
            charts.append(
                Chart(
                    f"{title}, by bar length",
                    traces,
                    axes("bar length", type="category") | _SIDE_LEGEND,
                    note,
                    tall=True,
                )
            )
    return charts


def _by_group(trials: list[JudgedTrial], models: list[str]) -> list[Chart]:
    """Chart each model's cumulative profit within each group of trials."""
    groups = _distinct([trial.result.group for trial in trials if trial.result.group])
    charts = []
    for group in groups[:_MOST_GROUPS]:
        members: dict[str, list[JudgedTrial]] = {}
        for model, trial in zip(models, trials, strict=True):
            if trial.result.group == group:
                members.setdefault(model, []).append(trial)
        traces = []
        for index, model in enumerate(list(members)[:_MOST_LINES]):
            mean = mean_returns([trial.returns for trial in members[model] if trial.returns])
            profit = 100 * np.cumsum(mean.net)
            traces.append(line(model, dates_of(mean), profit, "", most=200, line=line_style(index)))
        note = "Each day, the mean net return of the group's trials of that model."
        charts.append(
            Chart(
                f"Cumulative net profit: {group}",
                traces,
                axes(y_title="% of notional") | _SIDE_LEGEND,
                note,
                tall=True,
            )
        )
    return charts
