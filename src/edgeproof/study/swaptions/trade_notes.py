"""A recommendation's `note`: why a trade has no signal."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from edgeproof.rates.spreads import CalendarSpread
from edgeproof.strategies.swaption_signals import FEWEST_OUTCOMES, Z_RULES
from edgeproof.study.swaptions.histories import Histories

_RECENT_ROWS = 8
_FAR = 0.3


def trade_note(
    model: str,
    histories: Histories,
    name: str,
    quote: Mapping[str, float | None],
    call: Mapping[str, float | None],
) -> str | None:
    """Say why a trade is not dealt or scored.

    `quote` and `call` are the trade's row and the model's on the as-of date, or are empty.
    """
    if not quote:
        return _unpriced(histories, name)
    if histories[name].stale is not None:
        return "Not dealt: a vol that prices it is stale."
    if far := far_value(histories, name):
        return f"Withheld. {far}"
    return _unscored(model, histories.features, quote, call)


def _unpriced(histories: Histories, name: str) -> str:
    if (market := histories.market) is None:
        return "Not scored: the table has no row for it on this date."
    if not CalendarSpread.parse(name).covered(market)[-1]:
        return "Not priced: this date's quotes do not cover it."
    return "Not priced: this date's quotes give it no positive value."


def _unscored(
    model: str,
    features: list[str],
    quote: Mapping[str, float | None],
    call: Mapping[str, float | None],
) -> str | None:
    if call.get("forecast") is None:
        if lacking := [feature for feature in features if quote[feature] is None]:
            return f"Not scored: it lacks {lacking[0]} on this date."
        return "Not scored: too few of its returns are known for a first fit."
    if model not in Z_RULES and call["track_record"] is None:
        return f"No signal: a track record needs {FEWEST_OUTCOMES} outcomes of forecasts that vary."
    if model not in Z_RULES and not call["signal"] and (call["track_record"] or 0) <= 0:
        return "No signal: its track record is not above zero."
    return None


def far_value(histories: Histories, name: str) -> str | None:
    """Give a sentence if a trade's value on the as-of date is so odd that a quote may be wrong."""
    rows = histories[name].rows
    if "value" not in rows:
        return None
    today = rows.filter(date=histories.as_of)["value"].drop_nulls()
    earlier = rows.filter(pl.col("date") < histories.as_of)["value"].drop_nulls()
    if today.is_empty() or earlier.is_empty():
        return None
    usual = np.median(earlier.tail(_RECENT_ROWS).to_numpy())
    if abs(today[0] - usual) <= _FAR * abs(usual):
        return None
    return f"Its value, {today[0]:,.1f}, is far from its recent {usual:,.1f}: check the quotes."
