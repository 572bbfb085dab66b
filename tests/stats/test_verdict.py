import numpy as np
import pytest
from arch.bootstrap import StationaryBootstrap
from scipy import stats
from scipy.signal import lfilter

from edgeproof.performance.doubts import reason_for
from edgeproof.stats.bootstrap import Bootstrap, Hypothesis, mean_block_length
from edgeproof.stats.returns import Doubt, Returns
from edgeproof.stats.verdict import Evidence, judge


def noise(seed, days=250):
    draws = np.random.default_rng(seed).standard_normal(days)
    return 0.005 * (draws - draws.mean()) / draws.std(ddof=1)


def with_t(t, seed, days=250):
    return noise(seed, days) + t * 0.005 / days**0.5


def evidence(gross, cost=0.0, market=None, first=0, trades=100, timing=None, swings=1, **doubts):
    days = np.busday_offset("2020-01-06", first + np.arange(len(gross))).astype(int)
    returns = Returns(
        days,
        gross,
        gross - cost,
        market=noise(999, len(gross)) if market is None else market,
        timing=gross if timing is None else timing,
        variance=np.full(len(gross), swings * np.var(gross)),
        doubts=tuple(Doubt.of_gain(name, gain + 0 * gross) for name, gain in doubts.items()),
    )
    return Evidence(returns, trades)


def max_t_test(returns, draws=10_000, market=None):
    """Each column is a trial, with NaN on the dates that it lacks."""
    dates = [np.flatnonzero(~np.isnan(own)) for own in returns.T]
    family = [Hypothesis(at, own[at], market) for at, own in zip(dates, returns.T, strict=True)]
    return Bootstrap(len(returns), draws=draws).test(family)


def verdicts(*trials):
    return [judgement.verdict for judgement in judge(trials, draws=2000)]


def test_each_verdict():
    assert verdicts(
        evidence(with_t(5, 1)),
        evidence(with_t(5, 2), cost=0.0015),
        evidence(with_t(1, 3)),
        evidence(with_t(5, 4), trades=29),
        evidence(with_t(5, 5, days=29)),
    ) == ["edge", "costs-eat-it", "no-edge", "too-little-data", "too-little-data"]


def test_the_twentieth_try_is_judged_as_the_twentieth():
    lucky = evidence(with_t(2.2, 0))
    assert verdicts(lucky) == ["edge"]
    assert verdicts(lucky, *(evidence(noise(seed)) for seed in range(1, 20)))[0] == "no-edge"
    assert verdicts(*[lucky] * 20)[0] == "edge"


def test_riding_a_rising_market_is_no_edge():
    market = with_t(6, 1)
    assert verdicts(
        evidence(0.8 * market + 0.2 * noise(2), market=market), evidence(market, market=market)
    ) == ["no-edge", "no-edge"]


def test_without_carry_an_edge_must_hold_away_from_the_rollover():
    gross, at_rollover = with_t(6, 1), 6 * 0.005 / 250**0.5
    (doubted,) = judge([evidence(gross, rollover=at_rollover)])
    assert (doubted.verdict, "`rates`" in reason_for(doubted.p_doubts)) == ("unproven", True)
    assert doubted.p_value < 0.05 < doubted.p_without_rollover
    assert verdicts(evidence(gross, rollover=at_rollover / 6), evidence(gross)) == ["edge"] * 2


def test_doubts_that_each_leave_an_edge_are_also_tested_together():
    half = 3 * 0.005 / 250**0.5
    (found,) = judge([evidence(with_t(6, 1), bounce=half, bad_prints=half)])
    assert (found.verdict, "together" in reason_for(found.p_doubts)) == ("unproven", True)
    assert found.p_doubts["bounce"] < 0.05 < found.p_doubts["all"]


@pytest.mark.parametrize(("share", "verdict"), [(0.2, "no-edge"), (0.6, "costs-eat-it")])
def test_costs_eat_an_edge_only_if_they_take_much_of_it(share, verdict):
    gross = with_t(1.9, 0)
    (found,) = judge([evidence(gross, cost=share * gross.mean())])
    assert (found.p_gross < 0.05 < found.p_value, found.verdict) == (True, verdict)


def test_a_test_that_the_returns_cannot_serve_is_skipped_and_named():
    returns = with_t(5, 1)
    (found,) = judge([Evidence(Returns(np.arange(250), returns, returns))])
    assert (found.verdict, found.p_timing) == ("edge", None)
    assert found.skipped_tests == ["p_without_market", "p_timing"]


def test_draws_stop_early_only_where_the_verdict_is_settled():
    clear, close = (judge([evidence(with_t(t, 0))])[0].p_mean for t in (6, 1.7))
    assert clear == 1 / 1001
    assert close == pytest.approx(judge([evidence(with_t(1.7, 0))], 10_000)[0].p_mean, abs=0.012)


@pytest.mark.parametrize("level", [0.001, 0.0])
def test_returns_that_do_not_vary_cannot_be_tested(level):
    flat, other = judge([evidence(np.full(250, level)), evidence(with_t(5, 1))], draws=2000)
    assert (flat.verdict, flat.p_value, other.verdict) == ("no-edge", None, "edge")


def test_absent_dates_are_missing_and_not_zero():
    short = with_t(2.5, 1, days=60)
    returns = np.column_stack([np.r_[np.full(190, np.nan), short], noise(2)])
    assert max_t_test(returns, 100).t[0] == pytest.approx(2.5)


def test_the_order_of_trials_changes_nothing():
    trials = [evidence(with_t(t, t), first=10 * t) for t in range(4)]
    forwards, backwards = judge(trials, 2000), judge(trials[::-1], 2000)[::-1]
    assert [j.p_value for j in forwards] == [j.p_value for j in backwards]


def test_the_market_is_removed_as_a_regression_would():
    market = with_t(3, 1)
    returns = 0.5 * market + with_t(1.5, 2)
    fit = stats.linregress(market, returns)
    result = max_t_test(returns[:, None], 100, market)
    assert result.t[0] == pytest.approx(fit.intercept / fit.intercept_stderr)


def test_p_values_agree_with_a_longhand_step_down_on_another_bootstrap():
    returns = np.column_stack([with_t(t, seed, 120) for seed, t in enumerate([2.4, 1.9, 1.0])])

    def t_of(sample):
        return sample.mean(axis=0) / sample.std(axis=0, ddof=1) * 120**0.5

    bootstrap = StationaryBootstrap(mean_block_length(120), returns - returns.mean(axis=0), seed=1)
    null = bootstrap.apply(t_of, 8000)
    expected = [(null[:, k:].max(axis=1) >= t_of(returns)[k]).mean() for k in range(3)]
    assert max_t_test(returns).p_values == pytest.approx(expected, abs=0.015)


@pytest.mark.parametrize("skewed", [False, True])
def test_noise_is_called_an_edge_at_the_stated_rate(skewed):
    found = 0
    for seed in range(200):
        random = np.random.default_rng(seed)
        draws = 1 - random.exponential(1, (20, 60)) if skewed else random.standard_normal((20, 60))
        found += any(j.verdict == "edge" for j in judge([evidence(r) for r in draws], draws=500))
    low, high = stats.binom.interval(0.99, 200, 0.05)
    assert low <= found <= high


def test_an_edge_of_the_detectable_size_is_found_four_times_in_five():
    reach = judge([evidence(noise(0))])[0].detectable_sharpe / 261**0.5
    draws = np.random.default_rng(0).standard_normal((150, 250))
    found = sum(judge([evidence(reach + r)], draws=500)[0].verdict == "edge" for r in draws)
    assert 105 <= found <= 135


def test_a_trial_active_on_a_few_days_is_not_judged_and_spoils_no_other():
    sparse = np.zeros(250)
    sparse[[3, 90]] = -0.01, -0.02
    assert verdicts(evidence(with_t(5, 1)), evidence(sparse)) == ["edge", "too-little-data"]


def test_trending_noise_is_not_called_an_edge_more_often():
    found = 0
    for seed in range(150):
        draws = lfilter(
            [1], [1, -0.4], np.random.default_rng(seed).standard_normal((250, 5)), axis=0
        )
        found += (max_t_test(draws, 400).p_values <= 0.05).any()
    assert found <= stats.binom.ppf(0.99, 150, 0.05)


def test_trials_that_traded_too_little_count_as_tries():
    lucky = evidence(with_t(2.2, 0))
    stuck = [evidence(noise(seed), trades=5) for seed in range(1, 20)]
    alone, among = judge([lucky])[0], judge([lucky, *stuck])[0]
    assert (alone.verdict, among.verdict, among.corrected_for) == ("edge", "no-edge", 20)
    assert among.p_mean == pytest.approx(1 - stats.t.cdf(2.2, 249) ** 20, abs=0.015)


def test_trials_that_could_never_have_been_an_edge_do_not():
    never_traded, too_short = evidence(np.zeros(250), trades=0), evidence(noise(1, days=29))
    found = judge([evidence(with_t(2.2, 0)), *[never_traded, too_short] * 10], draws=2000)[0]
    assert (found.verdict, found.corrected_for) == ("edge", 1)


def test_an_edge_must_beat_holding_its_mean_position():
    (found,) = judge([evidence(with_t(5, 1), timing=with_t(1, 2))], draws=2000)
    assert found.verdict == "no-edge"
    assert found.p_value == found.p_timing == judge([evidence(with_t(1, 2))], 2000)[0].p_mean


def test_dips_sat_out_within_the_day_count_as_risk():
    (calm,), (rough,) = (judge([evidence(with_t(3, 1), swings=s)]) for s in (0.5, 9))
    assert (calm.verdict, rough.verdict) == ("edge", "no-edge")
    assert rough.p_mean == judge([evidence(with_t(1, 1))])[0].p_mean
    assert rough.detectable_sharpe == pytest.approx(3 * calm.detectable_sharpe)


def test_a_brief_test_of_many_trials_agrees_with_the_full_one():
    returns, dates = np.random.default_rng(3).normal(size=(120, 400)), np.arange(400)
    for lift in (0.0, 0.25):
        returns[0] += lift
        family = [Hypothesis(dates, one) for one in returns]
        brief, full = (
            Bootstrap(400).test(family, one).p_values for one in (np.ones(120, bool), None)
        )
        assert brief == pytest.approx(full, abs=1e-12 if lift else 0.1)
        assert (full[0] < 0.05) == bool(lift)


def test_only_a_p_value_at_stake_is_drawn_for_at_length():
    returns, dates = np.random.default_rng(3).normal(size=(2, 400)), np.arange(400)
    returns -= returns.mean(axis=1, keepdims=True)
    returns[0] += 1.96 / 20 * returns[0].std()
    family = [Hypothesis(dates, one) for one in returns]
    full, first, second = (
        Bootstrap(400).test(family, at_stake).p_values[0]
        for at_stake in (None, np.array([True, False]), np.array([False, True]))
    )
    assert first == full == pytest.approx(round(full * 10_001) / 10_001)
    assert second == Bootstrap(400, draws=1000).test(family).p_values[0] != full
