import numpy as np
import polars as pl
import pytest

import edgeproof

DEVIATION = 0.01


@pytest.mark.parametrize("missing", [0, 3])
def test_the_bands_of_a_late_walk_cover_the_rows_that_it_missed(missing):
    """A walk that was last seen k rows ago has taken k + 1 steps by tomorrow."""
    steps = DEVIATION * np.random.default_rng(0).choice([-1, 1], (1500, 2))
    prices = 100 * np.exp(steps.cumsum(axis=0))
    prices[len(prices) - missing :, 1] = np.nan
    dates = np.busday_offset("2015-01-05", np.arange(len(prices)))
    frame = pl.DataFrame({"date": dates, "prompt": prices[:, 0], "late": prices[:, 1]})
    frame = frame.fill_nan(None)
    paths = edgeproof.scenarios(frame, 1, 4000, model="naive").frame
    assert paths["late"].log().std() == pytest.approx(DEVIATION * (missing + 1) ** 0.5, rel=0.15)
    assert paths["prompt"].log().std() == pytest.approx(DEVIATION, rel=0.15)
    bands = edgeproof.forecast(frame, 1, model="naive", quantiles=[0.16, 0.84]).frame
    low, high = bands.select("^late.+$").row(0)
    assert np.log(high / low) / 2 == pytest.approx(DEVIATION * (missing + 1) ** 0.5, rel=0.15)
