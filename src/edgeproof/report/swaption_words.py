"""A swaption study's verdicts and recommendations, as they are written out."""

from collections.abc import Callable

from edgeproof.report.figures import Row, p_value, written
from edgeproof.report.sentences import p_words
from edgeproof.study.swaptions.results import SwaptionStudy


def vol_points(value: float | None) -> str:
    return written(None if value is None else 1e4 * value, "+,.2f")


def _against_forecast(row: Row) -> bool:
    return bool((row["signal"] or 0) * (row["expected_return"] or 0) < 0)


def ranking_legend(rows: list[Row]) -> str:
    against = (
        " * The side is against the forecast, because the record is below zero: on this trade the "
        "model has tended to be wrong."
    )
    return (
        "1y2y3y is an expiry of 1y, on a 3y swap that starts 2y later. Long buys the later "
        "straddle and sells the mid-curve one. The record is the correlation of past forecasts "
        "with their outcomes. The signal is the forecast times the record, as a share of that "
        "trade's largest in the last holding period."
    ) + against * any(map(_against_forecast, rows))


BOOK_LEGEND = (
    "A book deals every trade each week at the next day's quotes, sized by its signal and gross "
    "vega. Profit is in basis points of normal vol, with a full book's gross vega as 1."
)
BOOK_COLUMNS: dict[str, Callable[[Row], str]] = {
    "p": lambda row: p_value(row.get("p_value")),
    "Trades": lambda row: written(row.get("trades"), ","),
    "Gross, bp": lambda row: vol_points(row.get("gross_return")),
    "Net, bp": lambda row: vol_points(row.get("net_return")),
    "Sharpe": lambda row: written(row.get("sharpe"), ".2f"),
}
RECOMMENDATION_COLUMNS: dict[str, Callable[[Row], str]] = {
    "Rank": lambda row: str(row["rank"]),
    "Trade": lambda row: str(row["trade"]),
    "Side": lambda row: str(row["side"]) + "*" * _against_forecast(row),
    "Signal": lambda row: written(row["signal"], "+.2f"),
    "Forecast if long": lambda row: written(row["expected_return"], "+.1%"),
    "Record": lambda row: written(row["track_record"], "+.2f"),
    "Value, bp": lambda row: written(row["value"], ",.1f"),
    "Strike, %": lambda row: written(row["strike"], ".2f"),
    "Main drivers": lambda row: str(row["drivers"] or ""),
    "Note": lambda row: str(row["note"] or ""),
}


def book_sentence(row: Row) -> str:
    verdict = row["verdict"]
    if verdict == "failed":
        return f"It failed: {row['error']}"
    if verdict is None or row.get("net_return") is None:
        return "It has no verdict, which needs weekly values that a table of returns lacks."
    result = f"its book made {vol_points(row['net_return'])} bp of vol after costs"
    if verdict == "too-little-data":
        return (
            f"Too little data to judge: {result}, in {row['trades']:,} trades over "
            f"{row['holding_periods']:.1f} holding periods. A verdict needs 3 holding periods, "
            "30 trades, and 20 weeks in the market."
        )
    tested = row["corrected_for"]
    odds = "its returns do not vary" if row["p_value"] is None else p_words(row["p_value"])
    odds += f", allowing for {tested} models" * (tested > 1)
    if verdict == "edge":
        return f"The edge is real at model prices: {result}, which luck hardly explains ({odds})."
    if verdict == "costs-eat-it":
        gross = vol_points(row["gross_return"])
        return f"There is an edge before costs ({gross} bp), but costs eat it: {result}."
    reach = row["detectable_sharpe"]
    return f"No edge was found: {result} ({odds})." + (
        f" This much data could have shown an edge from a Sharpe ratio of about {reach:.1f}."
        if reach
        else ""
    )


def caution(study: SwaptionStudy) -> str:
    """What stands beside the ranking, so that no one takes it for more than it is."""
    verdict = next(row["verdict"] for row in study.books if row["strategy"] == study.lead_model)
    if verdict == "edge":
        return f"These are {study.lead_model}'s trades, and its book has shown an edge."
    why = {
        None: "They have no verdict",
        "too-little-data": "Its book is too short to judge",
    }.get(verdict, "Its book has shown no edge after costs")
    return f"These are {study.lead_model}'s trades. {why}: do not rely on them."
