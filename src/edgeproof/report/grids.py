"""What a grid of trials shows: its parameters' landscape, and each strategy across instruments."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from edgeproof.evaluation.metrics import return_figures
from edgeproof.report.charts import Chart, Json, axes, heatmap, line, line_style
from edgeproof.report.figures import Row, written
from edgeproof.study.publishing import JudgedTrial

_MOST_HEATMAPS, _MOST_PORTFOLIOS = 8, 12
_RISK_DAYS, _FEWEST_RISK_DAYS = 60, 20
_YEARLY_RISK = 0.1


def _knobs(row: Row) -> tuple[str, dict[str, str]]:
    """A trial's strategy without its parameters, and those with its settings."""
    match = re.fullmatch(r"(.*):(\w+=.*)", row["strategy"])
    pairs = dict(pair.strip().partition("=")[::2] for pair in match[2].split(",")) if match else {}
    settings = {key: str(value) for key, value in row["settings"].items() if key != "start"}
    settings |= {"bars": row["bars"]} if row.get("bars") else {}
    return match[1] if match else row["strategy"], pairs | settings


def parameter_heatmaps(rows: Sequence[Row]) -> list[Chart]:
    """For each strategy with a parameter that varies: the two knobs that take the most values."""
    families: dict[str, list[tuple[Row, dict[str, str]]]] = {}
    for row in rows:
        name, knobs = _knobs(row)
        if row["sharpe"] is not None:
            families.setdefault(name, []).append((row, knobs))
    charts = []
    for name, members in families.items():
        keys = dict.fromkeys(key for _, knobs in members for key in knobs)
        frame = pl.DataFrame(
            {key: [knobs.get(key, "default") for _, knobs in members] for key in keys}
        )
        instruments = pl.Series([row["instrument"] for row, _ in members])
        # A setting that only differs between instruments, such as the spread, is no grid.
        counts = {
            key: frame.select(pl.col(key).n_unique().over(pl.lit(instruments)).max()).item()
            for key in keys
        }
        varied = sorted((key for key in keys if counts[key] > 1), key=lambda key: -counts[key])
        if not set(varied) - {"bars"}:
            continue
        labelled = [key + "=" + frame[key] for key in varied[:2]]
        cells = pl.DataFrame(
            {
                "across": labelled[0],
                "down": (labelled[1:] or [instruments])[0],
                "sharpe": [row["sharpe"] for row, _ in members],
            }
        )
        wide = cells.pivot("across", index="down", values="sharpe", aggregate_function="mean")
        note = "Each cell is the mean over its trials. Trust a broad patch more than a lone peak."
        title = f"{name}: Sharpe ratio after costs, over the grid"
        charts.append(
            heatmap(
                title, wide.columns[1:], wide["down"].to_list(), wide.drop("down").to_numpy(), note
            )
        )
    return charts[:_MOST_HEATMAPS]


def equal_risk_returns(dailies: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """`date` and `net_return` of a portfolio in which each member is scaled to the same risk.

    A member's risk on a day is the deviation of its 60 days before, so no weight looks ahead.
    """
    risk = pl.col("net_return").rolling_std(_RISK_DAYS, min_samples=_FEWEST_RISK_DAYS).shift()
    # After a flat spell the recent risk is near zero, and says little about the next trade.
    floor = pl.col("net_return").rolling_std(10**6, min_samples=_FEWEST_RISK_DAYS).shift() / 2
    daily_risk = _YEARLY_RISK / np.sqrt(252)
    scaled = pl.when(floor > 1e-12).then(
        daily_risk * pl.col("net_return") / pl.max_horizontal(risk, floor)
    )
    members = [daily.select("date", net_return=scaled).drop_nulls() for daily in dailies]
    days = pl.concat(members).group_by("date").sum().sort("date")
    live = sum(
        days["date"].is_between(m["date"][0], m["date"][-1]).cast(pl.Int64)
        for m in members
        if len(m)
    )
    return days.with_columns(pl.col("net_return") / live)


def portfolios(
    trials: Sequence[JudgedTrial], models: Sequence[str]
) -> tuple[list[Chart], list[Json]]:
    """Each strategy that ran on several instruments, as one portfolio of them."""
    members: dict[str, list[pl.DataFrame]] = {}
    several = len({trial.row["bars"] for trial in trials if trial.row.get("bars")}) > 1
    for trial, model in zip(trials, models, strict=True):
        name = f"{model}, {trial.row['bars']}" if several and trial.row.get("bars") else model
        if trial.daily is not None and len(trial.daily) > _FEWEST_RISK_DAYS:
            members.setdefault(name, []).append(trial.daily)
    found = []
    for name, dailies in members.items():
        if len(dailies) > 1 and len(days := equal_risk_returns(dailies)) > 1:
            net = days["net_return"].to_numpy()
            found.append(
                (
                    name,
                    len(dailies),
                    days,
                    return_figures(days["date"].to_physical().to_numpy(), net, net),
                )
            )
    if not found:
        return [], []
    found.sort(key=lambda item: -(item[3]["sharpe"] or 0))
    traces = [
        line(
            name,
            days["date"].cast(pl.String).to_list(),
            100 * days["net_return"].cum_sum(),
            "",
            200,
            line=line_style(index),
        )
        for index, (name, _, days, _) in enumerate(found[:_MOST_PORTFOLIOS])
    ]
    note = (
        f"Each instrument is scaled to a volatility of {_YEARLY_RISK:.0%} a year by its own "
        f"{_RISK_DAYS} days before, and they are averaged. Resizing is taken as free. "
        f"These leave out the first {_FEWEST_RISK_DAYS} days, and get no verdict."
    )
    styles = {
        "Sharpe": ("sharpe", ".2f"),
        "A year": ("annual_return", "+.1%"),
        "Maximum drawdown": ("max_drawdown", ".1%"),
    }
    rows = [
        [name, str(count), *(written(f[key], style) for key, style in styles.values())]
        for name, count, _, f in found
    ]
    chart = Chart(
        "Equal-risk portfolios across instruments",
        traces,
        axes(y_title="% after costs") | {"hovermode": "closest"},
        note,
        wide=True,
    )
    return [chart], [
        {
            "title": "Equal-risk portfolios",
            "note": "As charted above, best first.",
            "columns": ["Strategy", "Instruments", *styles],
            "rows": rows,
        }
    ]
