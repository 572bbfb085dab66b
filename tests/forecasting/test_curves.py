"""Gap filling and scenarios on a curve, whose tenors start late, stop early and move together."""

import re
from itertools import combinations

import numpy as np
import polars as pl
import pytest

import edgeproof

ROW = pl.int_range(pl.len())
FLY = 100 * (2 * pl.col("7y") - pl.col("5y") - pl.col("10y"))


def planted_curve(rows=3000):
    """A level and a slope that wander, and a fly that reverts with a half-life of two weeks."""
    random = np.random.default_rng(0)
    level, slope = random.normal(0, [0.06, 0.02], (rows, 2)).cumsum(axis=0).T
    bend = np.zeros(rows)
    for row in range(1, rows):
        bend[row] = 0.93 * bend[row - 1] + random.normal(0, 0.004)
    rates = {f"{t}y": 9 + level + slope * (t - 7) / 5 + bend * (t == 7) for t in (5, 7, 10)}
    return pl.DataFrame({"date": np.busday_offset("2010-01-04", np.arange(rows)), **rates})


@pytest.fixture(scope="module")
def treasuries(real_data):
    return pl.read_parquet(real_data / "rates/ust_par_yields_1990_2024.parquet")


def fly_paths(result, steps):
    return result.frame.select(FLY).to_numpy().reshape(-1, steps)


@pytest.mark.parametrize("dead", [ROW < 300, ROW >= 700])
@pytest.mark.parametrize("names", [{}, {"5y": "a", "7y": "b", "10y": "c"}])
def test_a_series_that_starts_late_or_stops_early_follows_the_others(dead, names):
    curve = planted_curve(1000)
    holed = curve.with_columns(pl.when(~dead).then("7y")).rename(names)
    filled = edgeproof.impute(holed, yields=True).frame[names.get("7y", "7y")]
    held = edgeproof.impute(holed, yields=True, model="linear").frame[names.get("7y", "7y")]
    assert (filled - curve["7y"]).abs().max() < 0.08 < 0.5 < (held - curve["7y"]).abs().max()


@pytest.mark.parametrize("rows", [1, 5, 60])
def test_the_future_starts_from_today_though_a_tenors_feed_is_dead(rows):
    curve = planted_curve(1000).with_columns(pl.exclude("date") + 0.3 * (ROW == 999))
    holed = curve.with_columns(pl.when(1000 - rows > ROW).then("7y"))
    ahead = edgeproof.forecast(holed, 1, model="naive").frame
    assert ahead["time"][0].date() > curve["date"][-1]
    assert ahead["7y"][0] == pytest.approx(curve["7y"][-1], abs=0.03)
    paths = fly_paths(edgeproof.scenarios(holed, 20, 200, model="naive"), 20)
    real = curve.select(FLY).to_series().to_numpy()
    assert paths[:, 0].mean() == pytest.approx(real[-1], abs=6)
    assert np.diff(paths).std() == pytest.approx(np.diff(real).std(), rel=0.25)


def test_a_dead_treasury_feed_is_filled_within_5_bp(treasuries):
    holed = treasuries.with_columns(pl.when(pl.len() - 60 > ROW).then("7y"))
    filled = edgeproof.impute(holed, model="neighbours").frame
    assert (filled["7y"] - treasuries["7y"]).tail(60).abs().max() < 0.05
    early = filled.filter(pl.col("time").dt.year() < 2021)
    outside = pl.max_horizontal(
        pl.col("4m") - pl.max_horizontal("3m", "6m"), pl.min_horizontal("3m", "6m") - pl.col("4m")
    )
    assert early.select(outside.max()).item() < 0.01


@pytest.mark.parametrize("model", ["naive", "markov", "var"])
def test_a_planted_fly_keeps_its_daily_move_and_its_range(model):
    curve = planted_curve()
    real = curve.select(FLY).to_series().to_numpy()
    paths = fly_paths(edgeproof.scenarios(curve, 250, 500, model=model), 250)
    assert np.diff(paths).std() == pytest.approx(np.diff(real).std(), rel=0.2)
    assert paths[:, -1].std() == pytest.approx((real[250:] - real[:-250]).std(), rel=0.35)


@pytest.mark.parametrize("apart", [False, True], ids=["one table", "a table each"])
def test_a_late_series_costs_the_others_none_of_their_rows(apart):
    random = np.random.default_rng(1)
    moves = random.normal(0, 0.05, (2000, 2))
    moves[100:1500:50, 0] = 1.0  # jumps that only the early rows have
    table = planted_curve(2000).select("date", a=moves[:, 0].cumsum(), b=moves[:, 1].cumsum())
    late = table.with_columns(pl.when(ROW > 1800).then("b"))
    data = [late["date", "a"], late["date", "b"].drop_nulls()] if apart else late
    result = edgeproof.scenarios(data, 1, 4000, model="naive:volatility=false", yields=True)
    assert "All 2,000 rows are learned from" in " ".join(result.notes)
    assert result.frame.select(pl.col("a", "b").std()).row(0) == pytest.approx(
        moves.std(0), rel=0.2
    )


def test_a_treasury_fly_moves_as_the_real_one(treasuries):
    result = edgeproof.scenarios(treasuries, 250, 500, model="naive")
    real = treasuries.select(FLY).to_series().to_numpy()
    paths = fly_paths(result, 250)
    assert "All 8,757 rows are learned from" in " ".join(result.notes)
    assert np.diff(paths).std() == pytest.approx(np.nanstd(np.diff(real)), rel=0.25)
    assert np.quantile(np.abs(paths[:, -1] - real[-1]), 0.99) < np.nanmax(
        np.abs(real[250:] - real[:-250])
    )


def root_mean_square(values):
    return np.sqrt(np.nanmean(values**2))


def spread_ratios(curve, result, steps):
    """For each slope and fly, the paths' move over history's: in the first step, and in all."""
    ratios = {}
    for weights in ([-1, 1], [-1, 2, -1]):
        for names in combinations(curve.columns[1:], len(weights)):
            real = curve.select(names).to_numpy() @ weights
            moves = (result.frame.select(names).to_numpy() @ weights).reshape(-1, steps) - real[-1]
            ratios["".join(names)] = [
                root_mean_square(moves[:, span - 1]) / root_mean_square(real[span:] - real[:-span])
                for span in (1, steps)
            ]
    return ratios


@pytest.mark.parametrize("model", ["naive", "var"])
@pytest.mark.parametrize("file", ["ecb_aaa_spot_2004_2025", "usd_libor_swaps_2001_2021"])
def test_every_real_slope_and_fly_keeps_to_its_history(real_data, file, model):
    curve = pl.read_parquet(real_data / f"rates/{file}.parquet")
    curve = curve.select(curve.columns[:7])
    ratios = spread_ratios(curve, edgeproof.scenarios(curve, 250, 1000, model=model), 250)
    assert np.array(list(ratios.values())) == pytest.approx(1, abs=0.2)


def test_the_flies_of_bills_that_start_late_keep_to_their_history(treasuries):
    result = edgeproof.scenarios(treasuries, 250, 1000, model="naive")
    ratios = spread_ratios(treasuries, result, 250)
    assert ratios.pop("1m2m3m") == pytest.approx([1, 1], abs=0.25)
    # Its 550 rows hold barely two years, so a year's move is known only roughly.
    assert ratios["3m4m6m"][0] == pytest.approx(1, abs=0.1)
    assert ratios["3m4m6m"][1] == pytest.approx(1, abs=0.5)
    long = [both for name, both in ratios.items() if "2m" not in name and "4m" not in name]
    assert np.array(long) == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("steps", [1, 2, 3, 30])
@pytest.mark.parametrize("names", [{}, {"5y": "c", "7y": "a", "10y": "b"}])
def test_a_curve_widens_in_turbulence_and_does_not_count_on_calm(steps, names):
    def first_step(recent_size):
        size = pl.when(ROW >= 1400).then(recent_size).otherwise(1)
        curve = planted_curve(1500).with_columns(
            (pl.exclude("date").diff().fill_null(0) * size).cum_sum() + 9
        )
        curve = curve.rename(names)
        result = edgeproof.scenarios(curve, steps, 1000, model="naive", yields=True)
        return spread_ratios(curve, result, steps)["".join(curve.columns[1:])][0]

    assert first_step(0.2) == pytest.approx(1, abs=0.1)
    assert first_step(4) > 2


def test_a_price_keeps_its_correlation_with_a_curve():
    curve = planted_curve()
    noise = np.random.default_rng(5).normal(0, 0.006, len(curve)).cumsum()
    table = [curve, curve.select("date", bond=100 * (pl.Series(noise) - 0.1 * curve["10y"]).exp())]
    paths = edgeproof.scenarios(table, 20, 2000, model="naive").frame
    moves = paths.select(pl.col("bond").log(), "10y").to_numpy().reshape(-1, 20, 2)
    real = np.corrcoef(np.diff(np.log(table[1]["bond"])), np.diff(curve["10y"]))[0, 1]
    assert np.corrcoef(moves[:, -1].T)[0, 1] == pytest.approx(real, abs=0.1)


def test_a_tight_spread_of_prices_keeps_its_range():
    prices = planted_curve().select(
        "date",
        a=(pl.col("5y") / 10).exp(),
        b=(pl.col("10y") / 10).exp(),
        c=(pl.col("7y") / 10).exp(),
    )
    spread = pl.col("c").log() - 0.6 * pl.col("a").log() - 0.4 * pl.col("b").log()
    real = prices.select(spread).to_series().to_numpy()
    paths = edgeproof.scenarios(prices, 250, 500, model="naive").frame.select(spread).to_numpy()
    assert paths.reshape(-1, 250)[:, -1].std() == pytest.approx(
        (real[250:] - real[:-250]).std(), rel=0.35
    )


@pytest.mark.parametrize("tenor", ["3m", "1y", "5y", "10y", "30y"])
def test_a_dead_feed_is_no_worse_than_its_spread_held_and_its_bound_holds(real_data, tenor):
    curve = pl.read_parquet(real_data / "rates/ecb_aaa_spot_2004_2025.parquet")
    nearest = {"3m": "1y", "1y": "3m", "5y": "10y", "10y": "5y", "30y": "10y"}[tenor]
    misses = []
    held_misses = []
    within = []
    for rows in range(1000, len(curve), 220):
        cut = curve[:rows]
        result = edgeproof.impute(cut.with_columns(pl.when(rows - 60 > ROW).then(tenor)))
        errors = (result.frame[tenor] - cut[tenor]).to_numpy()[-60:]
        spread = (cut[tenor] - cut[nearest]).to_numpy()
        misses.append(root_mean_square(errors))
        held_misses.append(root_mean_square(spread[-60:] - spread[-61]))
        bound = float(re.search(r"stayed within (\S+) bp", " ".join(result.notes))[1]) / 100
        within.append(np.abs(errors).max() <= bound)
    assert np.mean(misses) < np.mean(held_misses)
    assert np.mean(within) >= 0.75


@pytest.mark.parametrize("tenors", [("1m", "2m", "3m"), ("3m", "4m", "6m")])
def test_a_years_hole_in_a_bill_is_filled_about_as_well_as_by_its_line(treasuries, tenors):
    bills = treasuries.tail(550)
    low, body, high = tenors
    holed = bills.with_columns(pl.when(~ROW.is_between(200, 449)).then(body))
    share = (int(body[0]) - int(low[0])) / (int(high[0]) - int(low[0]))
    line = (1 - share) * bills[low] + share * bills[high]
    misses = [
        root_mean_square((fill - bills[body]).to_numpy()[200:450])
        for fill in (edgeproof.impute(holed).frame[body], line)
    ]
    assert misses[0] < misses[1] + 0.01


def test_a_tenor_of_a_few_weeks_costs_the_others_none_of_their_history(treasuries):
    curve = treasuries.with_columns(pl.when(pl.len() - 20 <= ROW).then("4m"))
    result = edgeproof.scenarios(curve, 250, 500, model="naive")
    assert "All 8,757 rows are learned from" in " ".join(result.notes)
    ratios = spread_ratios(curve.select("date", "3m", "2y", "5y", "7y", "10y"), result, 250)
    assert np.array(list(ratios.values())) == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("steps", [1, 250])
def test_rows_about_a_month_apart_on_no_fixed_day_have_a_future(steps):
    curve = planted_curve(6000).filter(ROW % 30 > 0).gather_every(21)
    times = edgeproof.scenarios(curve, steps, 1, model="naive").frame["time"].dt.date()
    gaps = np.diff([curve["date"][-1], *times])
    assert len(gaps) == steps
    assert all(0 < gap.days < 36 for gap in gaps)
