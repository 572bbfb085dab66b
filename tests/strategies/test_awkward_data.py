"""Too little history, or a price that never moves, gives a verdict and never a missing position."""

import numpy as np
import pytest

import edgeproof
from edgeproof.strategies.registry import STRATEGIES
from markets import bars, echoing


@pytest.mark.parametrize(
    "frame", [echoing(40), bars(np.full(900, 100.0))], ids=["short", "constant"]
)
def test_every_strategy_gets_a_verdict(frame):
    study = edgeproof.run(frame, list(STRATEGIES), spread="1bp", pip=0.01, jobs=1)
    assert set(study.summary["verdict"]) == {"too-little-data", None}
    assert study.decisions["position"].is_between(-1, 1).fill_null(False).all()
    assert "too little history to learn from" in study.report or len(frame) > 40
