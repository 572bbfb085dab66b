import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeproof.errors import InputError
from edgeproof.rates.options import bachelier, bachelier_vol, black

SCORES = np.linspace(-8, 8, 33)
OUT_OF_THE_MONEY = np.where(SCORES >= 0, 1, -1)


@given(st.floats(-0.02, 0.1), st.floats(0.0005, 0.03), st.floats(0.003, 30))
def test_normal_vols_come_back(forward, vol, expiry):
    strike = forward + SCORES * vol * expiry**0.5
    value = bachelier(forward, strike, vol, expiry, OUT_OF_THE_MONEY)
    found = bachelier_vol(forward, strike, value, expiry, OUT_OF_THE_MONEY)
    assert found == pytest.approx(vol, rel=1e-9)


@pytest.mark.parametrize("value", [bachelier, black])
def test_edges(value):
    assert value(0.03, [0.02, 0.03, 0.04], 0.01, 0, 1) == pytest.approx([0.01, 0, 0])
    assert value(0.03, 0.04, 0, 2, -1) == pytest.approx(0.01)
    assert np.isnan(value(0.03, 0.02, [np.nan, -0.01, 0.01], [1, 1, -1], 1)).all()
    assert np.isnan(bachelier_vol(0.03, 0.02, 0.009, 1, 1))


def test_black_refuses_negative_rates():
    with pytest.raises(InputError, match="shift"):
        black(-0.001, 0.01, 0.3, 1, 1)
