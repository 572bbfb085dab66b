"""A swaption study's recommendations, as they are written out."""

from collections.abc import Callable, Sequence

from edgeproof.report.figures import written
from edgeproof.study.store.results import Recommendation, TrialResult


def _against_forecast(trade: Recommendation) -> bool:
    return trade.signal * (trade.expected_return or 0) < 0


def ranking_legend(trades: Sequence[Recommendation]) -> str:
    against = (
        " * The side is against the forecast, because the record is below zero: on this trade the "
        "model has tended to be wrong."
    )
    return (
        "1y2y3y is an expiry of 1y, on a 3y swap that starts 2y later. Long buys the later "
        "straddle and sells the mid-curve one. The record is the correlation of past forecasts "
        "with their outcomes. The signal grows with the forecast and the record. The ranking is "
        "by what the forecast leaves after costs."
    ) + against * any(map(_against_forecast, trades))


RECOMMENDATION_COLUMNS: dict[str, Callable[[Recommendation], str]] = {
    "Trade": lambda trade: trade.trade,
    "Side": lambda trade: trade.side + "*" * _against_forecast(trade),
    "Signal": lambda trade: written(trade.signal, "+.2f"),
    "Forecast if long": lambda trade: written(trade.expected_return, "+.1%"),
    "Cost": lambda trade: written(trade.cost, ".1%"),
    "Left": lambda trade: written(trade.net_expected_return, "+.1%"),
    "Record": lambda trade: written(trade.track_record, "+.2f"),
    "Value, bp": lambda trade: written(trade.value, ",.1f"),
    "Strike, %": lambda trade: written(trade.strike, ".2f"),
    "Vega, bp": lambda trade: written(trade.vega, "+.2f"),
    "Theta, bp": lambda trade: written(trade.theta, "+.3f"),
    "Correlation -0.02, bp": lambda trade: written(trade.correlation_risk, "+.1f"),
    "Main drivers": lambda trade: (trade.drivers or "").replace("_", " "),
    "Note": lambda trade: trade.note or "",
}


def ranking_rows(trades: Sequence[Recommendation], columns: Sequence[str]) -> list[list[str]]:
    """Give a row of cells for each trade, which starts with its rank."""
    return [
        [str(rank), *(RECOMMENDATION_COLUMNS[name](trade) for name in columns)]
        for rank, trade in enumerate(trades, 1)
    ]


def caution(lead: TrialResult) -> str:
    """Give the words that stand beside the ranking, so that no one takes it for more than it is."""
    if lead.verdict == "failed":
        return f"{lead.strategy} failed, so there is no ranking."
    if lead.verdict == "edge":
        return f"These are {lead.strategy}'s trades, and its book has shown an edge."
    why = {
        None: "They have no verdict",
        "too-little-data": "Its book is too short to judge",
        "unproven": "Its book's profit rests on doubtful quotes",
    }.get(lead.verdict, "Its book has shown no edge after costs")
    return f"These are {lead.strategy}'s trades. {why}: do not rely on them."
