"""From a statement or a series of returns to the `Returns` that the verdict takes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from edgeproof.arrays import Floats, Ints, run_starts
from edgeproof.data.statements.records import ReturnSeries, Statement
from edgeproof.market.units import DAY
from edgeproof.market.zones import as_datetimes
from edgeproof.performance.doubts import daily_doubts
from edgeproof.performance.subjects import ImportedSeries, ImportedTrades
from edgeproof.stats.closed_trades import NET
from edgeproof.stats.intraday_variance import intraday_variance, lasting_share, timing_returns
from edgeproof.stats.measures import TradeFigures, ratio, return_figures
from edgeproof.stats.returns import Returns
from edgeproof.study.imported.mark_to_market import Marked
from edgeproof.study.store.results import Details, ImportFigures, MarketFigures
from edgeproof.study.trial import TrialOutput

_FURTHEST_AHEAD_OF_UTC = 14 * DAY // 24


def _dates(times: Ints) -> Ints:
    """Give the day that each row is about.

    A daily row that is stamped at a midnight east of Greenwich, or at the evening's open, falls on
    the day before in UTC. Its week then seems to start on Sunday, which tells it from a close.
    """
    plain = times // DAY
    ahead = (times + _FURTHEST_AHEAD_OF_UTC) // DAY

    def weekdays(days: Ints) -> int:
        return int(np.is_busday(days.astype("datetime64[D]")).sum())

    steps = np.diff(ahead)
    is_daily = (steps > 0).all() and 2 * (steps == 1).sum() > len(steps)
    return ahead if is_daily and weekdays(ahead) > weekdays(plain) else plain


def series_output(series: ReturnSeries) -> TrialOutput:
    dates = _dates(series.times)
    starts = run_starts(dates)
    gross, net = (np.add.reduceat(values, starts) for values in (series.gross, series.net))
    days = dates[starts]
    variance = series.variance
    if len(starts) < len(series.times):
        variance = np.add.reduceat(
            intraday_variance(series.gross, lasting_share(series.gross)), starts
        )
    doubts = daily_doubts(ImportedSeries(days, net, series.from_equity, series.closed_only))
    returns = Returns(days, gross, net, variance=variance, doubts=doubts)
    market_figures = MarketFigures(bets=series.bets, unit="money" if series.in_money else "price")
    figures = [return_figures(returns.days, gross, net), market_figures]
    return TrialOutput(figures, returns, Details(series.notes), {})


def statement_output(
    statement: Statement, capital: float | None, marked: Marked | None
) -> TrialOutput:
    """Work out the returns and figures of a list of trades.

    With no `capital`, returns are in money.
    """
    closed = statement.closed
    scale = 1 / (capital or 1.0)
    exits = closed["exit_time"].to_numpy()
    net = closed.select(NET).to_series().to_numpy()
    stamps = np.concatenate([statement.trades["entry_time"].drop_nulls().to_numpy(), exits])
    days = _days(stamps // DAY, exits // DAY)

    def daily(times: Ints, amounts: Floats) -> Floats:
        places = np.minimum(np.searchsorted(days, times // DAY), len(days) - 1)
        return np.bincount(places, amounts * scale, len(days)).astype(float)

    profit = closed["profit"].to_numpy()
    returns = Returns(
        days,
        daily(exits, profit),
        daily(exits, net),
        variance=daily(exits, scale * (profit - profit.mean()) ** 2),
    )
    still_open = statement.trades.filter(pl.col("exit_time").is_null())
    floating = float(still_open.select(NET.sum()).item())
    is_valued = still_open.is_empty() or (still_open["profit"] != 0).any()
    whole = marked is not None and sum(symbol.trades for symbol in marked.marks) == len(
        statement.trades
    )
    off_quotes = None
    if marked:
        returns = _with_marks(returns, marked, daily, scale) if marked.marks else returns
        times = statement.trades["exit_time"].fill_null(statement.trades["entry_time"]).to_numpy()
        off_quotes = times, marked.outside_gains
    doubts = daily_doubts(ImportedTrades(closed, floating, whole, off_quotes, daily))
    figures = [
        return_figures(days, returns.gross, returns.net),
        TradeFigures(
            trades=len(net),
            winning_rate=ratio((net > 0).sum(), len(net)),
            profit_factor=ratio(net[net > 0].sum(), -net[net < 0].sum()),
        ),
        MarketFigures(
            bets=len(np.unique(exits)),
            unit="price" if capital else "money",
            currency=statement.currency,
        ),
        ImportFigures(
            net_profit=statement.net_profit,
            capital=capital,
            open_trades=len(statement.trades) - len(net),
            open_profit=round(floating, 8) if is_valued else None,
            fills_off_quotes=marked.outside if marked else None,
        ),
    ]
    unit = (
        f"shares of a capital of {capital:,.2f}"
        if capital
        else "in money, as no `capital` is known"
    )
    notes = [f"Read as from {statement.tool}. Returns are {unit}.", *statement.notes]
    notes += marked.notes if marked else []
    details = Details(notes, quoted=bool(marked and marked.marks))
    return TrialOutput(
        figures,
        replace(returns, doubts=doubts),
        details,
        {"trades": _trade_table(statement, scale)},
    )


def _days(stamps: Ints, exits: Ints) -> Ints:
    """Give every weekday from the first trade to the last, or every day if weekends are traded."""
    days = np.arange(stamps.min(), stamps.max() + 1)
    at_weekends = ~np.is_busday(exits.astype("datetime64[D]"))
    if at_weekends.mean() > 0.1:
        return days
    return np.asarray(days[np.is_busday(days.astype("datetime64[D]")) | (days == days[-1])])


def _with_marks(
    returns: Returns, marked: Marked, daily: Callable[[Ints, Floats], Floats], scale: float
) -> Returns:
    marks = marked.marks
    count = len(marked.marks)

    def total(values: list[Floats]) -> Floats:
        return np.asarray(
            np.sum(
                [
                    daily(symbol.times, amounts)
                    for symbol, amounts in zip(marks, values, strict=True)
                ],
                axis=0,
            )
        )

    unrealised = total([symbol.changes for symbol in marks])
    gains = [symbol.changes + symbol.realised for symbol in marks]
    pairs = list(zip(marks, gains, strict=True))
    timing = total(
        [timing_returns(gain, symbol.market, symbol.exposure) - gain for symbol, gain in pairs]
    )
    return replace(
        returns,
        gross=returns.gross + unrealised,
        net=returns.net + unrealised,
        market=total([symbol.market / count / scale for symbol in marks]),
        timing=returns.gross + unrealised + timing,
        variance=total(
            [
                scale * intraday_variance(gain, lasting_share(symbol.market))
                for symbol, gain in pairs
            ]
        ),
    )


def _trade_table(statement: Statement, scale: float) -> pl.DataFrame:
    closed = statement.closed.with_columns(pl.col("entry_time").fill_null(pl.col("exit_time")))
    return closed.select(
        *(
            as_datetimes(closed[name].to_numpy(), zoned=False).alias(name)
            for name in ("entry_time", "exit_time")
        ),
        "side",
        "entry_price",
        "exit_price",
        gross_return=scale * pl.col("profit"),
        net_return=scale * NET,
    )
