"""The charts of one trial."""

import math
from calendar import month_abbr
from itertools import compress

import numpy as np
import polars as pl

from edgeproof.arrays import Flags, Floats
from edgeproof.market.calendar import month_of
from edgeproof.report.html.charts import (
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
    rounded,
    signed_bars,
)
from edgeproof.stats.measures import drawdowns, rolling_sharpe
from edgeproof.stats.returns import Returns
from edgeproof.study.judge import JudgedTrial
from edgeproof.study.store.results import Share, TrialResult

_UNITS = {"yield": (1e4, "bp of yield"), "vol": (1e4, "bp of vol"), "money": (1, "money")}
_MOST_TRADES_MARKED = 300
_SHORTEST_WINDOW = 20
"""The rolling Sharpe ratio looks back a year, or a third of the data, but never less than this."""
_MOST_SHARES_IN_NARROW_CHART = 8


def unit_of(result: TrialResult) -> tuple[float, str]:
    """Give what a trial's returns are multiplied by for a chart, and the unit that results."""
    if result.unit in _UNITS:
        return _UNITS[result.unit]
    share = "% of capital" if result.capital else "% of notional"
    return 100, f"{share}, in {result.currency}" if result.currency else share


def dates_of(returns: Returns) -> list[str]:
    return pl.Series(returns.days).cast(pl.Date).cast(pl.String).to_list()


def trial_charts(trial: JudgedTrial, returns: Returns, trades: pl.DataFrame) -> list[Chart]:
    """Draw every chart that a trial has the data for."""
    result = trial.result
    dates = dates_of(returns)
    scale, unit = unit_of(result)
    net = scale * returns.net
    charts = [_equity(returns, dates, scale, unit)]
    if returns.price is not None and len(trades):
        charts.append(_price_and_trades(returns.price, dates, trades))
    charts.append(
        Chart(
            "Drawdown after costs",
            [line("Drawdown", dates, -drawdowns(net), ORANGE, fill="tozeroy")],
            axes(y_title=unit),
        )
    )
    window = max(min(round(result.periods_per_year or 1), len(net) // 3), _SHORTEST_WINDOW)
    if len(net) > window:
        sharpe = rolling_sharpe(net, window) * math.sqrt(result.periods_per_year or 1)
        title = f"Sharpe ratio over the last {window} {'weeks' if result.unit == 'vol' else 'days'}"
        charts.append(
            Chart(
                title, [line("Sharpe", dates[window - 1 :], sharpe, BLUE)], axes(y_title="yearly")
            )
        )
    if len(trades) > 1:
        charts.append(
            histogram(
                "Trades by their result after costs",
                scale * trades["net_return"].to_numpy(),
                unit,
                "trades",
            )
        )
    if (by_hour := trial.record.details.net_by_hour) is not None:
        hour = f"hour, {result.zone or 'on the clock of the data'}"
        charts.append(
            Chart(
                "Net profit by hour of day",
                signed_bars(range(24), scale * np.array(by_hour)),
                axes(hour, unit, dtick=3),
            )
        )
    if result.instruments and returns.exposure is not None:
        held = [line("Exposure", dates, returns.exposure, BLUE, fill="tozeroy")]
        charts.append(
            Chart("Exposure, long and short added up", held, axes(y_title="times the capital"))
        )
        charts.append(_shares(result.instruments, scale, unit))
    return [*charts, _monthly(returns, net, unit)]


def both_stretches(result: TrialResult, judged: Returns, sealed: Returns) -> Chart:
    """Draw the equity in the study, and how it went on in the hold-out."""
    scale, unit = unit_of(result)
    equity = np.cumsum(scale * np.concatenate([judged.net, sealed.net]))
    lines = [
        line("In the study", dates_of(judged), equity[: len(judged)], BLUE),
        line("In the hold-out", dates_of(sealed), equity[len(judged) :], ORANGE),
    ]
    return Chart("Equity after costs, with the hold-out", lines, axes(y_title=unit), wide=True)


def _equity(returns: Returns, dates: list[str], scale: float, unit: str) -> Chart:
    lines = [
        line("Before costs", dates, np.cumsum(scale * returns.gross), PALE),
        line("After costs", dates, np.cumsum(scale * returns.net), BLUE),
    ]
    if returns.hold is not None and returns.hold.std() > 0:
        size = returns.net.std() / returns.hold.std() or 1.0
        lines.insert(
            0,
            line(
                "Buy and hold, at the same risk",
                dates,
                np.cumsum(scale * size * returns.hold),
                GREY,
            ),
        )
    if returns.late is not None:
        dotted = {"color": ORANGE, "width": 1.3, "dash": "dot"}
        lines.append(
            line(
                "After costs, filled one bar later",
                dates,
                np.cumsum(scale * returns.late),
                ORANGE,
                line=dotted,
            )
        )
    return Chart("Equity", lines, axes(y_title=unit), wide=True)


def _price_and_trades(price: Floats, dates: list[str], trades: pl.DataFrame) -> Chart:
    shown = trades.tail(_MOST_TRADES_MARKED)

    times = {end: shown[f"{end}_time"].dt.to_string("%Y-%m-%d %H:%M") for end in ("entry", "exit")}

    def marks(name: str, rows: Flags, end: str, symbol: str, colour: str) -> Json:
        return {
            "name": name,
            "x": list(compress(times[end].to_list(), rows)),
            "y": rounded(shown[f"{end}_price"].to_numpy()[rows]),
            "mode": "markers",
            "marker": {"symbol": symbol, "color": colour, "size": 7},
        }

    first = 0
    note = ""
    if len(shown) < len(trades):
        first = int(np.searchsorted(dates, str(shown["entry_time"][0])[:10]))
        note = f"The last {len(shown)} of {len(trades):,} trades."
    # A trade that ends by turning round is marked by the next one's entry alone.
    exits = shown["exit_time"].to_numpy()
    closed = ~np.isnat(exits) & (exits != np.roll(shown["entry_time"].to_numpy(), -1))
    sides = shown["side"].to_numpy()
    closes = [f"{date} 23:59" for date in dates[max(first - 1, 0) :]]
    traces = [
        line("Price at the day's end", closes, price[-len(closes) :], GREY),
        marks("Bought", sides > 0, "entry", "triangle-up", BLUE),
        marks("Sold short", sides < 0, "entry", "triangle-down", ORANGE),
        marks("Closed", closed, "exit", "x-thin-open", "#1c2128"),
    ]
    return Chart("Price and trades", traces, axes() | {"hovermode": "closest"}, note, wide=True)


def histogram(title: str, values: Floats, unit: str, counted: str) -> Chart:
    """Draw a histogram whose outermost bars take in the wildest hundredth on each side."""
    values = values[np.isfinite(values)]
    low, high = (
        np.quantile(values, [0.01, 0.99]) if len(values) > 100 else (values.min(), values.max())
    )
    width = (high - low) / min(40, 5 + len(values) // 5) or abs(high) or 1.0
    # Zero is an edge, so that no bar holds both gains and losses.
    edges = width * np.arange(np.floor(low / width), np.floor(high / width) + 2)
    counts = np.histogram(np.clip(values, max(low, edges[0]), high), edges)[0]
    middles = (edges[1:] + edges[:-1]) / 2
    bars = {"type": "bar", "name": "", "x": rounded(middles), "y": counts.tolist()}
    colours = {"marker": {"color": [BLUE if middle >= 0 else ORANGE for middle in middles]}}
    return Chart(title, [bars | colours], axes(unit, counted) | {"bargap": 0.05})


def _monthly(returns: Returns, net: Floats, unit: str) -> Chart:
    months = month_of(returns.days)
    first = months[0] // 12
    places = months - 12 * first
    size = 12 * (months[-1] // 12 - first + 1)
    grid = np.where(
        np.bincount(places, minlength=size) > 0, np.bincount(places, net, size), np.nan
    ).reshape(-1, 12)
    years = [
        f"{1970 + first + row} ({total:+.1f})" for row, total in enumerate(np.nansum(grid, axis=1))
    ]
    return heatmap(
        "Net return by month",
        list(month_abbr)[1:],
        years,
        grid,
        f"In {unit}. Each year's total follows its name.",
        keeps_empty_columns=True,
    )


def _shares(shares: list[Share], scale: float, unit: str) -> Chart:
    names = [label(share.instrument) for share in shares]
    traces: list[Json] = [
        {
            "type": "bar",
            "name": name,
            "x": names,
            "y": rounded(scale * np.array(values)),
            "marker": {"color": colour},
        }
        for name, values, colour in (
            ("Net profit", [share.net_return for share in shares], BLUE),
            ("Costs", [-share.cost for share in shares], ORANGE),
        )
    ]
    return Chart(
        "Each instrument's profit and costs",
        traces,
        axes(y_title=unit, type="category"),
        wide=len(shares) > _MOST_SHARES_IN_NARROW_CHART,
    )
