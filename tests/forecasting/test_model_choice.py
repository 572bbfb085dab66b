import numpy as np
import pytest

from edgeproof.errors import InputError
from edgeproof.forecasting.masked_gaps import compare_fills, masked_gaps
from edgeproof.forecasting.rolling_origin import compare_forecasts, volatility_thirds
from edgeproof.models.generative.linear import Linear
from edgeproof.models.generative.naive import Naive
from edgeproof.models.generative.var import VAR

FORECASTERS = {"naive": Naive, "var": VAR}
FILLERS = {"linear": Linear, "var": VAR}
EVEN = np.arange(1300.0)


def walk(seed, memory=0.0, shared=0.0, dates=1300):
    random = np.random.default_rng(seed)
    changes = random.normal(size=(dates, 3)) + shared * random.normal(size=(dates, 1))
    for row in range(1, dates):
        changes[row] += memory * np.roll(changes[row - 1], 1)
    return 0.01 * changes.cumsum(axis=0)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("memory", "expected"), [(0.0, "naive"), (0.7, "var")])
def test_the_true_model_is_chosen(seed, memory, expected):
    comparison = compare_forecasts(FORECASTERS, walk(seed, memory), 3, np.exp)
    assert comparison.chosen == expected
    assert comparison.reason.startswith(expected)


@pytest.mark.parametrize(
    ("kept", "claim"),
    [
        ([], "the only model that finished all"),
        (["twin"], "the least CRPS of the models that finished all"),
        (["twin", "var"], "the least CRPS over"),
    ],
)
def test_the_reason_ranks_only_the_models_that_finished(kept, claim):
    models = {"naive": Naive, "twin": Naive, "var": VAR}
    comparison = compare_forecasts(models, walk(0, dates=400), 3, np.exp, kept=kept)
    assert comparison.table["within_noise"].null_count() == 2 - len(kept)
    assert claim in comparison.reason


def test_bands_cover_as_stated():
    tables = [
        compare_forecasts(FORECASTERS, walk(seed), 5, np.exp, kept=["var"]).table
        for seed in range(4)
    ]
    np.testing.assert_allclose(np.mean([t["coverage"] for t in tables], axis=0), 0.9, atol=0.02)


def test_no_origin_sees_later_rows():
    levels, calls = np.arange(300.0)[:, None] ** 2, []

    class Spy(Naive):
        def fit(self, levels):
            self.rows = len(levels)
            return super().fit(levels)

        def forecast(self, history, steps, quantiles, paths):
            calls.append((self.rows, len(history)))
            following = np.arange(len(history), len(history) + steps)[:, None] ** 2.0
            return np.tile(following, (len(quantiles), 1, 1))

    table = compare_forecasts({"spy": Spy}, levels, 4, np.asarray).table
    assert len(calls) == 147
    assert all(fitted <= seen for fitted, seen in calls)
    # No error means that the rows scored are exactly those that follow what it was shown.
    assert table.select("mse", "crps", "manhattan").row(0) == (0, 0, 0)


def test_sizes_and_constant_series_do_not_weigh():
    levels = walk(0, 0.3, dates=400)
    resized = np.column_stack([levels * [1e4, 1, 1e-4], np.ones(400)])
    first, second = (compare_forecasts(FORECASTERS, x, 5, np.asarray) for x in (levels, resized))
    for measure in ["mse", "crps", "coverage", "manhattan"]:
        np.testing.assert_allclose(first.table[measure], second.table[measure])


def test_short_or_flat_history_is_explained():
    short = compare_forecasts(FORECASTERS, walk(0, dates=15), 10, np.exp)
    assert (short.chosen, short.table.height) == ("naive", 0)
    assert "too little history" in short.reason
    assert "untested" in compare_forecasts(FORECASTERS, np.ones((99, 2)), 5, np.exp).reason
    flat = np.ones((99, 2))
    flat[40:42, 0] = np.nan
    assert "show no move" in compare_fills(FILLERS, flat, np.arange(99.0), np.exp, 0).reason


def test_a_refusing_model_is_skipped():
    refusing = {"bad": lambda: VAR(max_lags=-1)}
    comparison = compare_forecasts({**refusing, "var": VAR}, walk(0, dates=99), 5, np.exp)
    assert comparison.chosen == "var"
    assert "max_lags" in comparison.skipped["bad"]
    with pytest.raises(InputError, match="No model could be tried"):
        compare_forecasts(refusing, walk(0, dates=99), 5, np.exp)


def test_masked_gaps_are_like_the_real_ones():
    levels = walk(0)
    levels[100:107, 1] = levels[500:502] = np.nan
    gaps = masked_gaps(levels, EVEN, seed=0)
    assert {(len(gap.hidden), *gap.hidden.sum(axis=0)) for gap in gaps} == {
        (7, 0, 7, 0),
        (2, 2, 2, 2),
    }
    rows = np.concatenate([np.arange(gap.start - 1, gap.rows.stop + 1) for gap in gaps])
    assert (np.diff(rows) > 0).all()
    assert all(np.isfinite(levels[gap.rows, gap.series]).all() for gap in gaps)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("columns", "expected"), [([0], "var"), ([0, 1, 2], "linear")])
def test_other_series_help_only_if_they_are_there(seed, columns, expected):
    levels = walk(seed, shared=2.0)
    levels[200:205, columns] = np.nan
    assert compare_fills(FILLERS, levels, EVEN, np.exp, seed).chosen == expected


def test_trial_gaps_last_as_long_as_the_real_ones():
    levels = walk(0)
    levels[500:750, 1] = levels[::97, 0] = np.nan
    lengths = [len(gap.hidden) for gap in masked_gaps(levels, EVEN, 0) if gap.series == 1]
    assert len(lengths) >= 2
    assert set(lengths) == {250}

    one_blank_row, times = walk(0), EVEN + 40 * (EVEN > 600)
    one_blank_row[600, 0] = np.nan
    gaps = masked_gaps(one_blank_row, times, 0)
    assert np.median([len(gap.hidden) for gap in gaps]) == 41


def test_the_contest_fills_in_time():
    times = np.random.default_rng(0).integers(1, 9, 300).cumsum().astype(float)
    levels = 0.1 * times[:, None]
    levels[[50, 120]] = np.nan
    table = compare_fills({"linear": Linear}, levels, times, np.asarray, 0).table
    assert table["mse"][0] == pytest.approx(0, abs=1e-20)


def test_a_model_that_cannot_win_is_fitted_once_unless_it_is_kept():
    fits = []

    class Biased(Naive):
        def fit(self, levels):
            fits.append(len(levels))
            return super().fit(levels)

        def forecast(self, history, steps, quantiles, paths):
            return super().forecast(history, steps, quantiles, paths) + 0.01

    models = {"naive": Naive, "biased": Biased}
    row = compare_forecasts(models, walk(0), 2, np.exp).table.row(1, named=True)
    assert (len(fits), row["cases"], row["within_noise"]) == (1, 80, None)
    assert row["relative"] > 1.1
    assert row["crps"] is None
    row = compare_forecasts(models, walk(0), 2, np.exp, ["biased"]).table.row(1, named=True)
    assert (len(fits), row["cases"], row["within_noise"]) == (4, 240, False)
    assert fits[0] == max(fits)


def test_each_series_has_its_own_calm_and_wild_thirds():
    sizes = np.repeat([[1.0, 3], [2, 1], [3, 2]], 100, axis=0)
    thirds = volatility_thirds(sizes.cumsum(axis=0), np.array([80, 90, 180, 190, 280, 290]))
    assert thirds.T.tolist() == [[-1, -1, 0, 0, 1, 1], [1, 1, -1, -1, 0, 0]]


def test_bands_that_ignore_volatility_show_it_in_the_calm_and_wild_thirds():
    sizes = np.tile(np.repeat([1.0, 2, 4], 200), 4)[:, None]
    levels = (sizes * np.random.default_rng(0).normal(size=(2400, 3))).cumsum(axis=0)
    models = {"scaled": Naive, "flat": lambda: Naive(volatility=False)}
    table = compare_forecasts(models, levels, 2, np.asarray, ["flat"]).table
    scaled, flat = table.select("coverage_calm", "coverage_wild").rows()
    assert scaled == pytest.approx((0.9, 0.9), abs=0.045)
    assert flat[0] > 0.96
    assert flat[1] < 0.85


def test_a_line_across_a_long_hole_is_not_within_noise_of_the_neighbours():
    levels = walk(0, shared=10.0)
    levels[500:620, 0] = np.nan
    assert compare_fills(FILLERS, levels, EVEN, np.exp, 0).chosen == "var"
