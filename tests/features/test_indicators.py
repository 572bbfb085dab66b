import numpy as np
import pandas as pd
import pytest

from edgeproof.features.indicators import indicators
from edgeproof.features.scaling import Scaling


def test_indicators_agree_with_pandas():
    returns = pd.Series(np.random.default_rng(0).standard_normal(600))
    price = returns.cumsum()
    line = price.ewm(span=12, adjust=False).mean() - price.ewm(span=26, adjust=False).mean()
    ups, downs = (
        part.rolling(14).mean() for part in (returns.clip(lower=0), -returns.clip(upper=0))
    )
    found = indicators(returns.to_numpy())[200:].T
    # The averages are cut off where 1% of the weight is left.
    assert found[0] == pytest.approx(line[200:], abs=0.08)
    assert found[1] == pytest.approx((line - line.ewm(span=9, adjust=False).mean())[200:], abs=0.04)
    assert 50 * (1 + found[2]) == pytest.approx((100 - 100 / (1 + ups / downs))[200:])
    assert found[3] == pytest.approx((returns**2).rolling(20).mean()[200:] ** 0.5)


def test_new_rows_are_scaled_and_clipped_by_the_training_rows_alone():
    # The 0.2% tails of 1, 2, 3 end at 1.004 and 2.996, which leaves a deviation of 0.8132.
    scaling = Scaling.learn(np.array([[1.0], [2.0], [3.0]]))
    scaled = scaling.apply(np.array([[2.0], [2.5], [4000.0], [-7.0]]))
    assert scaled[:, 0] == pytest.approx([0, 0.6148, 1.2247, -1.2247], abs=1e-4)


def test_one_wild_training_row_does_not_set_the_scale():
    rows = np.r_[np.tile([-1.0, 1.0], 500), 1e6][:, None]
    assert Scaling.learn(rows).apply(rows[:2])[:, 0] == pytest.approx([-1, 1], abs=0.01)


def test_a_constant_column_scales_to_zero():
    rows = np.full((50, 1), 0.1)
    assert Scaling.learn(rows).apply(rows) == pytest.approx(0, abs=1e-12)
