from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeproof.features.directional_changes import DirectionalChanges
from edgeproof.features.isom import ISOM
from edgeproof.market.units import HOUR, MINUTE
from edgeproof.market.zones import NEW_YORK
from markets import nanoseconds


def test_events_and_overshoots_by_hand():
    prices = [100, 100.5, 101, 103, 102.5, 101.97, 101, 100, 100.9, 101]
    events = DirectionalChanges(0.01).feed(range(10), prices)
    assert events[["time", "direction", "extreme_time"]].tolist() == [
        (2, 1, 0),
        (5, -1, 3),
        (9, 1, 7),
    ]
    assert events["overshoot"] == pytest.approx([np.nan, 2, 1.97], nan_ok=True)


@given(st.integers(0, 999), st.integers(1, 9), st.integers(1, 7))
def test_events_agree_with_a_search_from_each_confirmation(seed, threshold, pieces):
    points = np.cumsum(np.random.default_rng(seed).integers(-3, 4, 300))
    expected, since, direction = [], 0, 0
    for row, point in enumerate(points):
        fell = direction >= 0 and points[since : row + 1].max() - point >= threshold
        rose = direction <= 0 and point - points[since : row + 1].min() >= threshold
        if fell or rose:
            since, direction = row, -1 if fell else 1
            expected.append((row, direction))
    finder = DirectionalChanges(0, threshold / 1e4)
    found = [
        finder.feed(rows, 1.1 + points[rows] / 1e4)
        for rows in np.array_split(np.arange(300), pieces)
    ]
    assert np.concatenate(found)[["time", "direction"]].tolist() == expected


def test_bins_follow_daylight_saving():
    isom = ISOM(30 * MINUTE, NEW_YORK)
    news = np.array(
        [nanoseconds(datetime(2024, 1, 5, 13, 30)), nanoseconds(datetime(2024, 7, 5, 12, 30))]
    )
    isom.add(news, news)
    assert dict(zip(isom.labels(), isom.counts, strict=True))["08:30"] == 2


def test_active_bins_are_above_the_mean_of_those_that_are_open():
    isom = ISOM(HOUR)
    isom.add(np.repeat([9, 10, 11], [2, 3, 7]) * HOUR, np.array([9, 10, 11]) * HOUR)
    assert np.flatnonzero(isom.active()).tolist() == [11]
    assert np.flatnonzero(isom.active(above=2)).tolist() == [10, 11]
