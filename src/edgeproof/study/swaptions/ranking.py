"""One model's trades on the last date, best first."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from edgeproof.rates.spread_features import payoff_profile
from edgeproof.rates.spread_history import dealing_terms
from edgeproof.rates.spreads import CalendarSpread
from edgeproof.strategies.swaption_signals import Z_RULES, Signals
from edgeproof.study.store.results import Recommendation
from edgeproof.study.swaptions.histories import EPOCH, Histories
from edgeproof.study.swaptions.trade_notes import far_value, trade_note

_PAYOFFS_SHOWN = 4


def ranked(
    model: str, histories: Histories, signals: Mapping[str, Signals], holding_days: int
) -> list[Recommendation]:
    """Rank the trades. Those with a side come first, by what their forecast leaves after costs.

    Rules with no forecast go by their signal. A trade that can't be scored is flat.
    """

    def merit(row: Recommendation) -> tuple[bool, float, float, float]:
        left = -np.inf if row.net_expected_return is None else row.net_expected_return
        return row.signal != 0, left, abs(row.signal), -np.inf if row.cost is None else -row.cost

    rows = (_recommended(model, histories, name, signals[name], holding_days) for name in histories)
    return sorted(rows, key=merit, reverse=True)


def _recommended(
    model: str, histories: Histories, name: str, signals: Signals, holding_days: int
) -> Recommendation:
    rows = histories[name].rows
    call = next(signals.table.filter(date=histories.as_of).iter_rows(named=True), {})
    priced = rows if (stale := histories[name].stale) is None else stale
    quote = next(priced.filter(date=histories.as_of).iter_rows(named=True), {})
    if far_value(histories, name):  # a forecast from a wrong quote would lead the ranking
        call = {}
    signal = call.get("signal", 0.0)
    expected = None if model in Z_RULES else call.get("forecast")
    cost = risk = None
    if quote and histories.market:
        cost, risk = dealing_terms(histories.market, CalendarSpread.parse(name), holding_days)
    elif quote:
        cost = next(iter(rows["cost"].drop_nulls().reverse()), None)
    recommendation = Recommendation(
        trade=name,
        side="long" if signal > 0 else "short" if signal < 0 else "flat",
        signal=signal,
        expected_return=expected,
        track_record=call.get("track_record"),
        value=quote.get("value"),
        strike=quote.get("strike"),
        drivers=", ".join(signals.drivers) or None if call else None,
        note=trade_note(model, histories, name, quote, call),
        cost=cost,
        vega=quote.get("vega"),
        theta=quote.get("theta"),
        correlation_risk=risk,
    )
    if expected is None:
        return recommendation
    gain = float(np.sign(signal) * expected) if signal else abs(expected)
    return replace(recommendation, net_expected_return=gain - (cost or 0.0))


def payoffs(
    histories: Histories, ranking: list[Recommendation]
) -> dict[str, dict[str, list[float | None]]]:
    if (market := histories.market) is None:
        return {}
    best = [row.trade for row in ranking if row.value is not None][:_PAYOFFS_SHOWN]
    day = (histories.as_of - EPOCH).days
    profiles = (payoff_profile(market, CalendarSpread.parse(name), day) for name in best)
    return {
        name: profile.to_dict(as_series=False) for name, profile in zip(best, profiles, strict=True)
    }
