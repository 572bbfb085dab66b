"""A swaption study's report.html."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from edgeproof.arrays import Floats
from edgeproof.errors import InputError
from edgeproof.rates.spreads import CalendarSpread
from edgeproof.report.charts import (
    BLUE,
    GREY,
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
from edgeproof.report.figures import written
from edgeproof.report.pages import SIMULATED, render
from edgeproof.report.ranks import rank_tables
from edgeproof.report.swaption_words import (
    BOOK_COLUMNS,
    BOOK_LEGEND,
    RECOMMENDATION_COLUMNS,
    book_sentence,
    caution,
    ranking_legend,
)
from edgeproof.study.swaptions.results import SwaptionStudy

_SCORES = {
    "information_ratio": "Information ratio",
    "mean_return": "Mean return after costs",
    "correlation": "Correlation of forecast and outcome",
}


def swaption_page(study: SwaptionStudy) -> str:
    models, _, ratios = _pivoted(study.scores, "model", "trade", "information_ratio")
    return render(
        "swaptions.html",
        banner=SIMULATED if study.simulated else None,
        as_of=study.as_of,
        caution=caution(study),
        signals=_signal_charts(study),
        ranking=_ranking(study),
        books=[
            {
                "model": row["strategy"],
                "verdict": row["verdict"],
                "sentence": book_sentence(row),
            }
            for row in study.books
        ],
        book_table=_book_table(study),
        book_charts=_book_charts(study),
        score_charts=[
            _heatmap(title, study.scores, "model", "trade", key)
            for key, title in _SCORES.items()
            if study.scores[key].count()
        ],
        score_tables=[
            *rank_tables(models, ratios.T, "information ratio", "trades"),
            _score_table(study),
        ],
        driver_charts=[*_t_charts(study), *_side_charts(study), *_payoff_charts(study)],
        notes=study.notes,
    )


def _ranking(study: SwaptionStudy) -> Json:
    rows = study.recommendations.to_dicts()
    shown = {name: show for name, show in RECOMMENDATION_COLUMNS.items() if any(map(show, rows))}
    return {
        "title": "Ranking",
        "note": ranking_legend(rows),
        "columns": list(shown),
        "words": ["Main drivers", "Note"],
        "rows": [[show(row) for show in shown.values()] for row in rows],
    }


def _pivoted(
    frame: pl.DataFrame, down: str, across: str, key: str
) -> tuple[list[str], list[str], Floats]:
    wide = frame.pivot(across, index=down, values=key)
    wide = wide.filter(pl.any_horizontal(pl.exclude(down).is_not_null())) if len(wide) else wide
    return wide[down].to_list(), wide.columns[1:], wide.drop(down).cast(pl.Float64).to_numpy()


def _heatmap(
    title: str, frame: pl.DataFrame, down: str, across: str, key: str, note: str = ""
) -> Chart:
    rows, columns, values = _pivoted(frame, down, across, key)
    return heatmap(title, columns, rows, values, note, reach=1 if key == "signal" else None)


def _signal_charts(study: SwaptionStudy) -> list[Chart]:
    signals = study.signals.fill_null(0.0)
    if signals.is_empty():
        return []
    note = "From -1, fully short (orange), to 1, fully long (blue)."
    charts = [_heatmap("Signals of every model", signals, "model", "trade", "signal", note)]
    lead = signals.filter(model=study.lead_model)
    try:
        trades = [CalendarSpread.parse(name) for name in lead["trade"]]
    except InputError:  # a desk's own table may name its trades as it likes
        return charts
    grid = lead.with_columns(
        expiry=pl.Series([f"{trade.expiry:g}y expiry" for trade in trades], dtype=pl.String),
        swap=pl.Series([f"{trade.forward:g}y{trade.swap:g}y" for trade in trades], dtype=pl.String),
    )
    title = f"Signals of {study.lead_model}, by expiry and forward swap"
    return [_heatmap(title, grid, "expiry", "swap", "signal", note), *charts] if trades else charts


def _book_table(study: SwaptionStudy) -> Json:
    return {
        "title": "Books",
        "note": BOOK_LEGEND,
        "columns": ["Model", *BOOK_COLUMNS],
        "rows": [
            [row["strategy"], *(show(row) for show in BOOK_COLUMNS.values())] for row in study.books
        ],
    }


def _book_charts(study: SwaptionStudy) -> list[Chart]:
    def path(name: str, weekly: pl.DataFrame, key: str, colour: str, **style: Json) -> Json:
        dates = weekly["date"].cast(pl.String).to_list()
        return line(name, dates, 1e4 * weekly[key].cum_sum(), colour, 600, **style)

    books = {model: weekly for model, weekly in study.weekly.items() if len(weekly)}
    charts, layout = [], axes(y_title="bp of vol")
    if (lead := books.get(study.lead_model)) is not None:
        parts = (
            ("Long everything", "hold", GREY),
            ("Before costs", "gross", PALE),
            ("After costs", "net", BLUE),
        )
        traces = [path(name, lead, f"{key}_return", colour) for name, key, colour in parts]
        charts.append(Chart(f"The book of {study.lead_model}", traces, layout, tall=True))
    if len(books) > 1:
        traces = [
            path(model, weekly, "net_return", "", line=line_style(i))
            for i, (model, weekly) in enumerate(books.items())
        ]
        charts.append(
            Chart("Every book, after costs", traces, layout | {"hovermode": "closest"}, tall=True)
        )
    return charts


def _score_table(study: SwaptionStudy) -> Json:
    styles = {
        "Correlation": ("correlation", "+.2f"),
        "Mean return": ("mean_return", "+.1%"),
        "Deviation": ("deviation", ".1%"),
        "Information ratio": ("information_ratio", "+.2f"),
        "Mean return at the paper's cost": ("paper_mean_return", "+.1%"),
    }
    rows = study.scores.filter(model=study.lead_model).to_dicts()
    return {
        "title": f"Each trade under {study.lead_model}",
        "note": "The paper charges the package's net vega, a small part of what its legs cost. "
        "That figure ranks nothing.",
        "columns": ["Trade", *styles],
        "rows": [
            [row["trade"], *(written(row[key], style) for key, style in styles.values())]
            for row in rows
        ],
    }


def _t_charts(study: SwaptionStudy) -> list[Chart]:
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


def _side_charts(study: SwaptionStudy) -> list[Chart]:
    lead = study.scores.filter(model=study.lead_model)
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
    return [Chart(f"Long against short, under {study.lead_model}", traces, layout, wide=True)]


def _payoff_charts(study: SwaptionStudy) -> list[Chart]:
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
        for trade, profile in study.payoffs.items()
    ]
