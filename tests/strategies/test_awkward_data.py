"""Too little history, or a price that never moves, gives a verdict and never a missing position."""

import numpy as np

import edgeproof
from edgeproof.strategies.registry import STRATEGIES
from markets import bars, echoing


def judged(frame):
    study = edgeproof.run(frame, list(STRATEGIES), spread="1bp", pip=0.01, jobs=1)
    assert set(study.summary["verdict"]) == {"too-little-data", None}
    assert len(study.decisions) > 0
    assert study.decisions["position"].is_between(-1, 1).fill_null(False).all()
    return study


def test_a_short_history_is_named_as_the_cause():
    assert "too little history to learn from" in judged(echoing(40)).report


def test_nothing_is_made_or_forecast_on_a_price_that_never_moves():
    study = judged(bars(np.full(900, 100.0)))
    assert set(study.summary["gross_return"]) == {0}
    assert study.summary["net_return"].max() <= 0
    assert set(study.decisions["forecast"].drop_nulls().drop_nans()) == {0}
