"""The part of a report that shows what swaption books recommend."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from edgeproof.arrays import Floats
from edgeproof.engine.diagnostics import TableDiagnostic
from edgeproof.errors import InputError
from edgeproof.rates.spreads import CalendarSpread
from edgeproof.report.figures import written
from edgeproof.report.html.charts import (
    BLUE,
    ORANGE,
    PALE,
    Chart,
    Json,
    axes,
    heatmap,
    label,
    line,
    line_style,
    rounded,
)
from edgeproof.report.html.ranks import rank_tables
from edgeproof.report.html.trial_charts import dates_of, histogram
from edgeproof.report.swaption_words import (
    RECOMMENDATION_COLUMNS,
    caution,
    ranking_legend,
    ranking_rows,
)
from edgeproof.study.swaptions.recommendations import Recommender, as_of, ranked_trades

_SCORES = {
    "information_ratio": "Information ratio",
    "mean_return": "Mean return after costs",
    "correlation": "Correlation of forecast and outcome",
}


@dataclass(frozen=True)
class Sections:
    as_of: date
    caution: str
    signals: list[Chart]
    ranking: TableDiagnostic
    score_charts: list[Chart]
    score_tables: list[TableDiagnostic]
    driver_charts: list[Chart]
    notes: list[str]


def swaption_sections(study: Recommender) -> Sections:
    scores = study.scores
    models, _, ratios = _pivoted(scores, "model", "trade", "information_ratio")
    heatmaps = [
        _heatmap(title, scores, "model", "trade", key)
        for key, title in _SCORES.items()
        if scores[key].count()
    ]
    return Sections(
        as_of(study.lead),
        caution(study.lead.result),
        _signal_charts(study),
        _ranking(study),
        [*_book_charts(study), *heatmaps],
        [*rank_tables(models, ratios.T, "information ratio", "trades"), _score_table(study)],
        [*_t_charts(study), *_histograms(study), *_side_charts(study), *_payoff_charts(study)],
        study.lead.result.set_aside,
    )


def _ranking(study: Recommender) -> TableDiagnostic:
    trades = ranked_trades(study.lead)
    shown = [name for name, show in RECOMMENDATION_COLUMNS.items() if any(map(show, trades))]
    return TableDiagnostic(
        "Ranking",
        ranking_legend(trades),
        ["Rank", *shown],
        ranking_rows(trades, shown),
        ["Main drivers", "Note"],
    )


def _pivoted(
    frame: pl.DataFrame, down: str, across: str, key: str
) -> tuple[list[str], list[str], Floats]:
    wide = frame.pivot(across, index=down, values=key, aggregate_function="first")
    wide = wide.filter(pl.any_horizontal(pl.exclude(down).is_not_null())) if len(wide) else wide
    return wide[down].to_list(), wide.columns[1:], wide.drop(down).cast(pl.Float64).to_numpy()


def _heatmap(
    title: str, frame: pl.DataFrame, down: str, across: str, key: str, note: str = ""
) -> Chart:
    rows, columns, values = _pivoted(frame, down, across, key)
    return heatmap(title, columns, rows, values, note, reach=1 if key == "signal" else None)


def _signal_charts(study: Recommender) -> list[Chart]:
    signals = study.signals.fill_null(0.0)
    if signals.is_empty():
        return []
    note = "From -1, fully short (orange), to 1, fully long (blue)."
    charts = [_heatmap("Signals of every model", signals, "model", "trade", "signal", note)]
    lead = signals.filter(model=study.lead.result.strategy)
    try:
        trades = [CalendarSpread.parse(name) for name in lead["trade"]]
    except InputError:  # a desk's own table may name its trades as it likes
        return charts
    grid = lead.with_columns(
        expiry=pl.Series([f"{trade.expiry:g}y expiry" for trade in trades], dtype=pl.String),
        swap=pl.Series([f"{trade.forward:g}y{trade.swap:g}y" for trade in trades], dtype=pl.String),
    )
    title = f"Signals of {study.lead.result.strategy}, by expiry and forward swap"
    return [_heatmap(title, grid, "expiry", "swap", "signal", note), *charts] if trades else charts


def _book_charts(study: Recommender) -> list[Chart]:
    traces = [
        line(
            book.result.strategy,
            dates_of(book.returns),
            1e4 * np.cumsum(book.returns.net),
            "",
            line=line_style(i),
        )
        for i, book in enumerate(study.peers)
        if book.returns
    ]
    layout = axes(y_title="bp of vol") | {"hovermode": "closest"}
    return [Chart("Every book, after costs", traces, layout, wide=True)] * (len(traces) > 1)


def _score_table(study: Recommender) -> TableDiagnostic:
    styles = {
        "Correlation": ("correlation", "+.2f"),
        "Mean return": ("mean_return", "+.1%"),
        "Deviation": ("deviation", ".1%"),
        "Information ratio": ("information_ratio", "+.2f"),
        "Mean return at the paper's cost": ("paper_mean_return", "+.1%"),
    }
    rows = study.scores.filter(model=study.lead.result.strategy).to_dicts()
    return TableDiagnostic(
        f"Each trade under {study.lead.result.strategy}",
        "The paper charges the package's net vega, a small part of what its legs cost. That "
        "figure ranks nothing.",
        ["Trade", *styles],
        [
            [row["trade"], *(written(row[key], style) for key, style in styles.values())]
            for row in rows
        ],
    )


def _t_charts(study: Recommender) -> list[Chart]:
    if study.t_statistics.is_empty():
        return []
    total = pl.col("t").abs().sum().over("trade")
    shares = study.t_statistics.with_columns((pl.col("t") / total).fill_nan(0.0))
    note = "From each trade's latest linear fit, as shares of their total size. Blank is unused."
    return [
        _heatmap("Normalised t-statistics of the features", shares, "feature", "trade", "t", note)
    ]


def _bars(name: str, x: Sequence[str], y: pl.Series, colour: str) -> Json:
    return {
        "type": "bar",
        "name": name,
        "x": list(map(label, x)),
        "y": rounded(100 * y.cast(pl.Float64).to_numpy()),
        "marker": {"color": colour},
    }


def _histograms(study: Recommender) -> list[Chart]:
    ranking = study.lead.record.details.ranking
    model = study.lead.result.strategy
    if not (ranking and ranking.returns):
        return []
    returns = 100 * np.array(ranking.returns)
    rates = 100 * np.array(ranking.success_rates)
    return [
        histogram(f"Returns of {model}'s calls, after costs", returns, "% of the value", "calls"),
        histogram("Trades by their success rate", rates, "calls that gained, %", "trades"),
    ]


def _side_charts(study: Recommender) -> list[Chart]:
    lead = study.scores.filter(model=study.lead.result.strategy)
    traces = [
        _bars(
            f"{side.capitalize()} ({int(np.nansum(lead[f'{side}s'].to_numpy())):,} closed)",
            lead["trade"].to_list(),
            lead[f"{side}_return"],
            colour,
        )
        for side, colour in (("long", BLUE), ("short", ORANGE))
    ]
    layout = axes(y_title="mean return after costs, %", type="category")
    return [
        Chart(f"Long against short, under {study.lead.result.strategy}", traces, layout, wide=True)
    ]


def _payoff_charts(study: Recommender) -> list[Chart]:
    ranking = study.lead.record.details.ranking
    cases = (
        ("Vol up", "vol_up", PALE),
        ("Vol as now", "value", BLUE),
        ("Vol down", "vol_down", ORANGE),
    )
    return [
        Chart(
            f"Profit of a long {trade} at its first expiry",
            [
                line(name, rounded(profile["rate"]), profile[key], colour)
                for name, key, colour in cases
            ],
            axes("forward swap rate, %", "bp of notional"),
        )
        for trade, profile in (ranking.payoffs if ranking else {}).items()
    ]
