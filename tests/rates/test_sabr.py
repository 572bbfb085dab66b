import numpy as np
import pytest
import QuantLib as ql
from hypothesis import given
from hypothesis import strategies as st

from edgeproof.errors import InputError
from edgeproof.rates import sabr
from edgeproof.rates.sabr_calibration import calibrate

OFFSETS = np.array([-200, -100, -50, -25, -10, 0, 10, 25, 50, 100, 200]) / 1e4


def test_normal_sabr_at_a_negative_forward_is_continuous():
    strikes = -0.002 + np.array([-1e-9, -1e-13, 0, 1e-17, 1e-13, 1e-9])
    vols = sabr.normal_vol(-0.002, strikes, 1, 0.006, 0.2, 0.4)
    assert vols == pytest.approx(0.0060752, abs=1e-10)


def test_a_negative_expansion_is_refused():
    with pytest.raises(InputError, match=r"turns negative with rho 0\.9 and nu 3 at 10 years"):
        sabr.normal_vol(0.02, 0.02, 10, 0.006, 0.9, 3)


def test_beta_zero_matches_the_formula_longhand():
    offsets = OFFSETS[OFFSETS != 0]
    z = -0.5 / 0.007 * offsets
    x = np.log((np.sqrt(1 + 0.6 * z + z * z) + z + 0.3) / 1.3)
    longhand = 0.007 * z / x * (1 + (2 - 3 * 0.09) / 24 * 0.25 * 4)
    assert sabr.normal_vol(0, offsets, 4, 0.007, -0.3, 0.5) == pytest.approx(longhand, rel=1e-12)


@given(st.floats(-0.005, 0.06), st.floats(0.01, 1), st.floats(-0.8, 0.8), st.floats(0.01, 0.8))
def test_shifted_vols_agree_with_quantlib(forward, beta, rho, nu):
    alpha, strikes = 0.007 / (forward + 0.03) ** beta, forward + OFFSETS
    theirs = [
        ql.shiftedSabrVolatility(k, forward, 5, alpha, beta, nu, rho, 0.03, ql.Normal)
        for k in strikes
    ]
    found = sabr.normal_vol(forward, strikes, 5, alpha, rho, nu, beta, 0.03)
    assert found == pytest.approx(theirs, rel=1e-8)


def fit(vols, beta):
    ones = np.ones(len(vols))
    return calibrate(np.array([0]), 0.01 * ones, 0.01 + OFFSETS, vols, 2 * ones, beta, 0.03)


@given(st.sampled_from([0, 0.5]), st.floats(-0.7, 0.7), st.floats(0.1, 1.2))
def test_calibration_finds_planted_parameters(beta, rho, nu):
    alpha = 0.008 / 0.04**beta
    found = fit(sabr.normal_vol(0.01, 0.01 + OFFSETS, 2, alpha, rho, nu, beta, 0.03), beta)
    assert [*found.alpha, *found.rho, *found.nu] == pytest.approx([alpha, rho, nu], abs=1e-5)


@pytest.mark.parametrize("wild", [0, 3, 10])
def test_one_wild_quote_does_not_bend_the_fit(wild):
    vols = sabr.normal_vol(0.01, 0.01 + OFFSETS, 2, 0.008, 0.3, 0.5)
    vols[wild] /= 20
    found = fit(vols, 0)
    assert [*found.rho, *found.nu] == pytest.approx([0.3, 0.5], abs=0.02)
