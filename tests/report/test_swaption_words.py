from edgeproof.report.swaption_words import RECOMMENDATION_COLUMNS, ranking_legend


def test_a_side_against_the_forecast_is_starred_and_explained():
    against, along, unscored = rows = [
        {"side": "short", "signal": -0.9, "expected_return": 0.3},
        {"side": "short", "signal": -0.9, "expected_return": -0.3},
        {"side": "flat", "signal": 0.0, "expected_return": None},
    ]
    assert [RECOMMENDATION_COLUMNS["Side"](row) for row in rows] == ["short*", "short", "flat"]
    assert "against the forecast" in ranking_legend([against])
    assert "*" not in ranking_legend([along, unscored])
