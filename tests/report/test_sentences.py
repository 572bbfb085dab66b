import re
from dataclasses import replace

import pytest

import edgeproof
from edgeproof.report.sentences import verdict_sentence
from markets import echoing


@pytest.fixture(scope="module")
def rows(planted):
    specs = ["smbr:delta=10pip", "smbr:delta=70pip", "buy-and-hold"]
    study = edgeproof.run({"EURUSD": planted}, specs, bars="1h", jobs=1)
    return {one.strategy: one for one in study.results}


def test_a_trial_that_traded_too_little_is_counted_among_the_tries(rows):
    assert rows["smbr:delta=70pip"].verdict == "too-little-data"
    assert "allowing for 2 trials" in verdict_sentence(rows["smbr:delta=10pip"])


@pytest.mark.parametrize(
    ("failed", "reason"),
    [
        ("p_mean", "which luck could explain"),
        ("p_without_market", "exposure to buy-and-hold"),
        ("p_timing", "luck in its timing"),
    ],
)
def test_no_edge_names_the_test_that_was_failed(rows, failed, reason):
    row = replace(rows["smbr:delta=10pip"], verdict="no-edge", p_value=0.3, **{failed: 0.3})
    assert reason in verdict_sentence(row)


def test_a_model_that_never_fits_says_how_much_history_would_do():
    bars = echoing(400)

    def trial(first):
        start = bars["time"][first].isoformat()
        return edgeproof.run({"bund": bars}, "logistic", spread="0", start=start).results[0]

    needed = int(re.search(r"least (\d+) bars before a fit", verdict_sentence(trial(50)))[1])
    assert trial(needed - 2).trades == 0 < trial(needed).trades
