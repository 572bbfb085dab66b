import numpy as np
import pytest
from scipy import stats

from edgeproof.evaluation.metrics import (
    deflated_sharpe,
    direction_figures,
    return_figures,
    trade_figures,
)
from edgeproof.evaluation.ranks import compare_ranks, rank_gap
from edgeproof.evaluation.trades import TRADE


def weekdays(count):
    return np.busday_offset("2020-01-06", np.arange(count)).astype(np.int64)


def test_figures_agree_with_longhand():
    net = np.array([-0.01, 0.03, -0.02, -0.02, 0.01, 0.04, 0.01])
    figures = return_figures(weekdays(7), net + 0.001, net)
    periods = 6 / 8 * 365.25
    assert figures.periods_per_year == periods
    assert figures.sharpe == pytest.approx(net.mean() / net.std(ddof=1) * periods**0.5)
    assert figures.sortino == pytest.approx(net.mean() / (0.0009 / 7) ** 0.5 * periods**0.5)
    assert figures.max_drawdown == pytest.approx(0.04)
    assert figures.max_drawdown_days == 6  # from Tuesday's peak to the next Monday
    assert figures.calmar == pytest.approx(net.mean() * periods / 0.04)
    assert figures.gross_return == pytest.approx(0.047)


def test_a_first_loss_is_a_drawdown():
    assert return_figures(weekdays(2), np.zeros(2), np.array([-0.1, 0.05])).max_drawdown == 0.1


@pytest.mark.parametrize("level", [0.001, 0.0])
def test_returns_that_do_not_vary_have_no_sharpe_ratio(level):
    returns = np.full(250, level)
    figures = return_figures(weekdays(250), returns, returns)
    assert [getattr(figures, key) for key in ("sharpe", "sharpe_low", "sortino", "calmar")] == [
        None
    ] * 4
    assert deflated_sharpe(returns, 5, 0.01) is None


def test_the_sharpe_interval_covers_the_truth_95_times_in_100():
    random, days = np.random.default_rng(0), weekdays(500)
    covered = 0
    for _ in range(1000):
        net = 0.1 + 1 - random.exponential(1, 500)
        figures = return_figures(days, net, net)
        truth = 0.1 * figures.periods_per_year**0.5
        covered += figures.sharpe_low < truth < figures.sharpe_high
    assert 930 < covered < 970


def test_the_deflated_sharpe_ratio_uses_a_kurtosis_of_three_for_normal_returns():
    returns = 0.5 + stats.norm.ppf((np.arange(2000) + 0.5) / 2000)
    sharpe, gamma = returns.mean() / returns.std(ddof=1), 0.5772156649
    luck = 0.3 * ((1 - gamma) * stats.norm.ppf(0.9) + gamma * stats.norm.ppf(1 - 0.1 / np.e))
    right, wrong = (
        stats.norm.cdf((sharpe - luck) * 1999**0.5 / (1 + (kurtosis - 1) / 4 * sharpe**2) ** 0.5)
        for kurtosis in (3, 0)
    )
    assert deflated_sharpe(returns, 10, 0.09) == pytest.approx(right, abs=2e-4)
    assert abs(right - wrong) > 0.01


def test_hit_rate_counts_only_positions_with_a_known_change():
    figures = direction_figures(
        np.array([1, -0.5, 1, 0, 1, 1]), np.array([2, -1, -1, 1, 0, np.nan])
    )
    assert (figures.decisions, figures.hit_rate, figures.unchanged_share) == (
        6,
        2 / 3,
        0.25,
    )


def test_trade_figures():
    trades = np.zeros(3, TRADE)
    trades["gross_points"] = trades["gross_return"] = [0.0012, -0.0003, 0.0006]
    trades["net_points"] = trades["net_return"] = trades["gross_points"] - 0.0002
    trades["turnover"] = trades["turnover_units"] = 2
    figures = trade_figures(trades, 0.0001)
    expected = {"winning_rate": 2 / 3, "profit_factor": 2.8, "net_pips": 9, "cost_pips": 2}
    expected |= {"break_even_cost_pips": 5, "break_even_cost_bp": 5}
    assert {key: getattr(figures, key) for key in expected} == pytest.approx(expected)
    assert trade_figures(trades[:0], None).profit_factor is None


def test_the_gap_between_two_mean_ranks():
    z, p = rank_gap(np.array([4.86]), 3.23, models=14, cases=35)
    assert (round(z[0], 2), round(p[0], 3)) == (1.63, 0.052)


def test_friedman_and_holm():
    scores = np.random.default_rng(0).integers(0, 6, (20, 4)) + np.array([0, 3, 1, 2])
    comparison = compare_ranks(scores)
    assert (comparison.friedman, comparison.friedman_p) == pytest.approx(
        tuple(stats.friedmanchisquare(*scores.T))
    )
    assert comparison.mean_ranks.argmin() == 1
    assert comparison.holm[[0, 2, 3]] == pytest.approx(comparison.p_values[[0, 2, 3]] * [3, 2, 1])
