"""From one model's packages to its book's figures, the paper's scores, and its ranking."""

import polars as pl

from edgeproof.evaluation.metrics import (
    DirectionFigures,
    ReturnFigures,
    TradeFigures,
    direction_figures,
    ratio,
    return_figures,
    varies,
)
from edgeproof.evaluation.model_execution import (
    RETURNS,
    SIGNAL,
    PackageHolding,
    after,
    book_returns,
    summed,
)
from edgeproof.evaluation.verdict import FEWEST_BETS
from edgeproof.rates.spread_features import payoff_profile
from edgeproof.rates.spreads import CalendarSpread
from edgeproof.strategies.swaption_signals import Z_RULES, Signals, correlation
from edgeproof.study.results import Details, MarketFigures, Ranking, Recommendation, SwaptionFigures
from edgeproof.study.swaptions.histories import EPOCH, Histories
from edgeproof.study.swaptions.trade_notes import trade_note
from edgeproof.study.trials import Findings

FEWEST_HOLDING_PERIODS = 3
NO_MARKS = "A verdict needs each package's weekly value, which a table of returns lacks."
_PAYOFFS_SHOWN = 4


def book_findings(
    model: str,
    histories: Histories,
    signals: dict[str, Signals],
    holdings: dict[str, PackageHolding],
    days: int,
) -> Findings:
    """`days` is the holding period."""
    called, dealt, flows = (
        pl.concat(getattr(one, part) for one in holdings.values())
        for part in ("calls", "deals", "flows")
    )
    by_trade = summed(flows.with_columns(date="mark_date"), ["instrument", "date"], RETURNS)
    returns = book_returns(flows) if histories.market else None
    periods = (histories.as_of - histories.start).days / days
    # Packages that overlap are one bet, however many are dealt.
    bets = len(dealt) if periods >= FEWEST_HOLDING_PERIODS else min(len(dealt), FEWEST_BETS - 1)
    figures: list[object] = [
        _hits(called),
        TradeFigures(trades=len(dealt)),
        MarketFigures(bets=bets),
        SwaptionFigures(
            holding_periods=periods, no_verdict=None if returns is not None else NO_MARKS
        ),
    ]
    tables = {
        "decisions": _decision_table(called),
        "trades": _trade_table(dealt),
        "returns": by_trade,
    }
    if returns is not None:
        whole = returns.frame().select(pl.lit("book").alias("instrument"), "date", RETURNS)
        tables["returns"] = pl.concat([by_trade, whole])
        figures.append(return_figures(returns.days, returns.gross, returns.net))
    parts = {
        name: [
            _hits(own.calls),
            TradeFigures(trades=len(own.deals)),
            _return_figures(by_trade.filter(instrument=name), marked=returns is not None),
            paper_scores(own.calls),
        ]
        for name, own in holdings.items()
    }
    trades = ranked(model, histories, signals)
    t_statistics = {
        name: dict[str, float | None](one.t_statistics) for name, one in signals.items()
    }
    ranking = Ranking(trades, t_statistics, _payoffs(histories, trades))
    return Findings(figures, returns, Details(ranking=ranking), tables, parts)


def _decision_table(called: pl.DataFrame) -> pl.DataFrame:
    return called.select("instrument", "forecast", time=_time("date"), position=SIGNAL)


def _trade_table(dealt: pl.DataFrame) -> pl.DataFrame:
    return dealt.select(
        "instrument",
        "entry_price",
        "exit_price",
        RETURNS,
        entry_time=_time("entry_date"),
        exit_time=_time("exit_date"),
        side=SIGNAL.sign().cast(pl.Int64),
        gross_pips=pl.lit(None, pl.Float64),
        net_pips=pl.lit(None, pl.Float64),
    )


def _time(column: str) -> pl.Expr:
    return pl.col(column).cast(pl.Datetime("ns"))


def _hits(calls: pl.DataFrame) -> DirectionFigures:
    return direction_figures(calls["signal"].to_numpy(), calls["excess_return"].to_numpy())


def _return_figures(returns: pl.DataFrame, *, marked: bool) -> ReturnFigures:
    gross, net = returns["gross_return"].to_numpy(), returns["net_return"].to_numpy()
    if not marked:
        return ReturnFigures(gross_return=float(gross.sum()), net_return=float(net.sum()))
    return return_figures(returns["date"].cast(pl.Int64).to_numpy(), gross, net)


def _mean(values: pl.Series) -> float | None:
    return float(values.sum()) / values.count() if values.count() else None


def paper_scores(calls: pl.DataFrame) -> SwaptionFigures:
    """Eqs. 5 to 8, over the dates with a forecast and a known outcome. A flat date earns 0."""
    known = calls.drop_nulls(["forecast", "excess_return"])
    known = known.with_columns(net=after("cost"), paper=after("paper_cost"))
    net = known["net"].to_numpy()
    longs, shorts = known.filter(SIGNAL > 0)["net"], known.filter(SIGNAL < 0)["net"]
    rho = correlation(known["forecast"].to_numpy(), known["excess_return"].to_numpy())
    return SwaptionFigures(
        correlation=rho if rho == rho else None,
        mean_return=_mean(known["net"]),
        deviation=float(net.std()) if len(net) else None,
        information_ratio=ratio(net.mean(), net.std()) if varies(net) else None,
        paper_mean_return=_mean(known["paper"]),
        long_return=_mean(longs),
        short_return=_mean(shorts),
        longs=len(longs),
        shorts=len(shorts),
    )


def ranked(model: str, histories: Histories, signals: dict[str, Signals]) -> list[Recommendation]:
    """Every trade on the as-of date, by its signal's size. One that can't be scored is flat."""
    rows = []
    for name, history in histories.items():
        call = next(signals[name].table.filter(date=histories.as_of).iter_rows(named=True), {})
        quote = next(history.rows.filter(date=histories.as_of).iter_rows(named=True), {})
        signal = call.get("signal", 0.0)
        rows.append(
            Recommendation(
                trade=name,
                side="long" if signal > 0 else "short" if signal < 0 else "flat",
                signal=signal,
                expected_return=None if model in Z_RULES else call.get("forecast"),
                track_record=call.get("track_record"),
                value=quote.get("value"),
                strike=quote.get("strike"),
                drivers=", ".join(signals[name].drivers) or None if call else None,
                note=trade_note(model, histories, name, quote, call),
            )
        )

    def strength(row: Recommendation) -> tuple[float, float, float]:
        expected = abs(row.expected_return or 0)
        return abs(row.signal), expected * abs(row.track_record or 0), expected

    return sorted(rows, key=strength, reverse=True)


def _payoffs(
    histories: Histories, ranking: list[Recommendation]
) -> dict[str, dict[str, list[float | None]]]:
    if (market := histories.market) is None:
        return {}
    best = [row.trade for row in ranking if row.value is not None][:_PAYOFFS_SHOWN]
    day = (histories.as_of - EPOCH).days
    profiles = (payoff_profile(market, CalendarSpread.parse(name), day) for name in best)
    return {name: one.to_dict(as_series=False) for name, one in zip(best, profiles, strict=True)}
