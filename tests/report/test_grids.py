import numpy as np
import polars as pl
import pytest

from edgeproof.report.grids import equal_risk_returns, parameter_heatmaps


def test_each_member_of_a_portfolio_is_scaled_by_its_own_past_risk():
    dates = np.busday_offset("2020-01-06", np.arange(200))
    returns = np.random.default_rng(0).standard_normal((2, 200)) * [[0.001], [0.05]]
    found = equal_risk_returns([pl.DataFrame({"date": dates, "net_return": r}) for r in returns])
    scaled = returns[:, 150] / returns[:, 90:150].std(axis=1, ddof=1) * 0.1 / 252**0.5
    assert len(found) == 180
    assert found["net_return"][130] == pytest.approx(scaled.mean())


def test_a_grids_cell_is_the_mean_over_instruments():
    rows = [
        {
            "instrument": name,
            "strategy": f"smbr:delta={d}pip,m={m}",
            "settings": {"spread": name},
            "sharpe": d + m + more,
        }
        for name, more in (("a", 0.0), ("b", 1.0))
        for d in (10, 20, 30)
        for m in (1, 2)
    ]
    (chart,) = parameter_heatmaps(rows)
    (trace,) = chart.traces
    assert (trace["x"][0], trace["y"]) == ("delta=10pip", ["m=1", "m=2"])
    assert trace["z"] == [[11.5, 21.5, 31.5], [12.5, 22.5, 32.5]]
