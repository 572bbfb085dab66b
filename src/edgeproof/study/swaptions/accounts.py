"""From one model's signals to its deals, its weekly book, and the paper's scores."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from edgeproof.evaluation.luck import swings, timing_returns
from edgeproof.evaluation.metrics import direction_figures, ratio, return_figures, varies
from edgeproof.strategies.swaption_signals import Z_RULES, Signals, correlation
from edgeproof.study.swaptions.histories import Histories
from edgeproof.study.swaptions.trade_notes import trade_note

_BASIS_POINT = 1e-4
_RETURNS = pl.col("gross_return", "net_return")
_SIGNAL = pl.col("signal")


@dataclass(frozen=True)
class BookAccount:
    tables: dict[str, pl.DataFrame]
    """`decisions`, `trades` and `returns` by `instrument`; and the whole book's `daily`."""
    figures: dict[str, Any]
    trade_figures: dict[str, dict[str, Any]]


def book_account(histories: Histories, signals: dict[str, Signals], days: int) -> BookAccount:
    """`days` is the holding period."""
    # A week's packages overlap with those of all the other weeks of a holding period.
    size = _BASIS_POINT / (len(histories.trades) * days / 7)
    calls, deals, marks = [], [], []
    for name, history in histories.trades.items():
        outcomes = history.rows.filter("dealt").select(
            "date", "excess_return", "^(paper_)?cost$", "known_on"
        )
        own = signals[name].table.join(outcomes, "date").sort("date")
        calls.append(own := own.with_columns(instrument=pl.lit(name)))
        if history.marks is None or history.fills is None:
            deals.append(_deals_in_table(own))
            continue
        marks.append(marked := _marked(own, history.marks, size))
        totals = marked.group_by("instrument", "date", "signal").agg(_RETURNS.sum())
        deals.append(totals.join(history.fills, "date").sort("date"))
    called, dealt = pl.concat(calls), pl.concat(deals).filter(_SIGNAL != 0)
    flows = pl.concat(marks) if marks else dealt.with_columns(mark_date="exit_date")
    returns = _summed(flows.with_columns(date="mark_date"), ["instrument", "date"], _RETURNS)
    tables = {
        "decisions": called.select("instrument", "forecast", time=_time("date"), position=_SIGNAL),
        "trades": dealt.select(
            "instrument",
            "entry_price",
            "exit_price",
            _RETURNS,
            entry_time=_time("entry_date"),
            exit_time=_time("exit_date"),
            side=_SIGNAL.sign().cast(pl.Int64),
            gross_pips=pl.lit(None, pl.Float64),
            net_pips=pl.lit(None, pl.Float64),
        ),
        "returns": returns,
    }
    figures = _hits(called) | {"trades": len(dealt)}
    if marks:
        daily = tables["daily"] = _book(flows.with_columns(date="mark_date"))
        whole = daily.select(pl.lit("book").alias("instrument"), "date", _RETURNS)
        tables["returns"] = pl.concat([returns, whole])
        figures |= _return_figures(daily)
    trade_figures = {}
    for name, own in zip(histories.trades, calls, strict=True):
        own_returns = returns.filter(instrument=name)
        trade_figures[name] = (
            _hits(own)
            | {"trades": len(dealt.filter(instrument=name))}
            | (
                _return_figures(own_returns)
                if marks
                else own_returns.select(_RETURNS.sum()).row(0, named=True)
            )
            | paper_scores(own)
        )
    return BookAccount(tables, figures, trade_figures)


def _book(flows: pl.DataFrame) -> pl.DataFrame:
    """The whole book by week, for the verdict. Its exposure is its packages' mean signal."""
    weekly = _summed(flows.with_columns(held=1), ["date"], pl.col("^(.*_return|signal|held)$"))
    gross, market = weekly["gross_return"].to_numpy(), weekly["market_return"].to_numpy()
    exposure = (weekly["signal"] / weekly["held"]).to_numpy()
    return weekly.drop("signal", "held").with_columns(
        rollover_return=0.0,
        timing_return=timing_returns(gross, market, exposure),
        swings=swings(gross, market),
    )


def _marked(calls: pl.DataFrame, marks: pl.DataFrame, size: float) -> pl.DataFrame:
    gain, cost = size * pl.col("gain"), size * pl.col("cost")
    return marks.join(
        calls.select("instrument", "date", "signal"), "date", maintain_order="left"
    ).with_columns(
        gross_return=_SIGNAL * gain,
        net_return=_SIGNAL * gain - _SIGNAL.abs() * cost,
        market_return=gain,
        hold_return=gain - cost,
    )


def _deals_in_table(calls: pl.DataFrame) -> pl.DataFrame:
    return calls.drop_nulls("excess_return").with_columns(
        entry_date="date",
        exit_date="known_on",
        entry_price=pl.lit(None, pl.Float64),
        exit_price=pl.lit(None, pl.Float64),
        gross_return=_SIGNAL * pl.col("excess_return"),
        net_return=_after("cost"),
    )


def _after(cost: str) -> pl.Expr:
    return _SIGNAL * pl.col("excess_return") - _SIGNAL.abs() * pl.col(cost)


def _summed(flows: pl.DataFrame, keys: list[str], columns: pl.Expr) -> pl.DataFrame:
    """Each group is summed in the rows' order, so that every run gives the same last digit."""
    totals = flows.select(*keys, columns).with_columns(columns.cum_sum().over(keys))
    return totals.unique(keys, keep="last").sort(keys)


def _time(column: str) -> pl.Expr:
    return pl.col(column).cast(pl.Datetime("ns"))


def _hits(calls: pl.DataFrame) -> dict[str, Any]:
    return direction_figures(calls["signal"].to_numpy(), calls["excess_return"].to_numpy())


def _return_figures(returns: pl.DataFrame) -> dict[str, Any]:
    days = returns["date"].cast(pl.Int64).to_numpy()
    gross, net = returns["gross_return"].to_numpy(), returns["net_return"].to_numpy()
    return return_figures(days, gross, net)


def paper_scores(calls: pl.DataFrame) -> dict[str, Any]:
    """Eqs. 5 to 8, over the dates with a forecast and a known outcome. A flat date earns 0."""
    known = calls.drop_nulls(["forecast", "excess_return"])
    known = known.with_columns(net=_after("cost"), paper=_after("paper_cost"))
    net = known["net"].to_numpy()
    longs, shorts = known.filter(_SIGNAL > 0)["net"], known.filter(_SIGNAL < 0)["net"]
    return {
        "correlation": correlation(known["forecast"].to_numpy(), known["excess_return"].to_numpy()),
        "mean_return": known["net"].mean(),
        "deviation": known["net"].std(ddof=0),
        "information_ratio": ratio(net.mean(), net.std()) if varies(net) else None,
        "paper_mean_return": known["paper"].mean(),
        "long_return": longs.mean(),
        "short_return": shorts.mean(),
        "longs": len(longs),
        "shorts": len(shorts),
    }


def ranked(model: str, histories: Histories, signals: dict[str, Signals]) -> list[dict[str, Any]]:
    """Every trade on the as-of date, by its signal's size. One that can't be scored is flat."""
    rows = []
    for name, history in histories.trades.items():
        call = next(signals[name].table.filter(date=histories.as_of).iter_rows(named=True), {})
        quote = next(history.rows.filter(date=histories.as_of).iter_rows(named=True), {})
        signal = call.get("signal", 0.0)
        rows.append(
            {
                "trade": name,
                "side": "long" if signal > 0 else "short" if signal < 0 else "flat",
                "signal": signal,
                "expected_return": None if model in Z_RULES else call.get("forecast"),
                "track_record": call.get("track_record"),
                "value": quote.get("value"),
                "strike": quote.get("strike"),
                "drivers": ", ".join(signals[name].drivers) or None if call else None,
                "note": trade_note(model, histories, name, quote, call),
            }
        )

    def strength(row: dict[str, Any]) -> tuple[float, float, float]:
        expected = abs(row["expected_return"] or 0)
        return abs(row["signal"]), expected * abs(row["track_record"] or 0), expected

    return sorted(rows, key=strength, reverse=True)
