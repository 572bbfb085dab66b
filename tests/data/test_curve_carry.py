"""A yield, a slope and a fly, against revaluing their cash flows every day."""

import numpy as np
import polars as pl
import pytest
from scipy.interpolate import CubicSpline

import edgeproof
from edgeproof import InputError
from edgeproof.market.tenors import tenor_years

CURVE = edgeproof.simulate("curves", days=800, seed=2).rename({"time": "date"})
LEGS = {
    "30y": {30: 1},
    "2s10s": {2: -1, 10: 1},
    "2s5s10s": {2: -1, 5: 2, 10: -1},
    "2s10s30s": {2: -1, 10: 2, 30: -1},
    "5s10s30s": {5: -1, 10: 2, 30: -1},
}


def held(name, curve, **options):
    return edgeproof.run({name: curve}, "buy-and-hold", spread=0, start=0, **options)[0]


def revalued(curve, legs, zero=False):
    """A payer's gain from the second date on, with each leg valued on a bootstrapped curve."""
    tenors = [tenor_years(name) for name in curve.columns[1:]]
    rates = curve.drop("date").to_numpy()[1:] / 100
    spline = CubicSpline(tenors, np.eye(len(tenors)), bc_type="natural")
    steps = np.diff(curve["date"].cast(pl.Date).to_numpy()[1:].astype(int)) / 365

    def annuity(rows, maturity):
        """Of half-yearly coupons that end then. The first period may be short."""
        total = np.zeros(len(rows))
        for back in np.arange(round(2 * maturity.max()))[::-1] / 2:
            par = at(rows, maturity - back)
            accrual = np.minimum(maturity - back, 0.5)
            total += accrual * (1 - par * total) / (1 + par * accrual)
        return total

    def at(rows, years):
        return (spline(years) * rows).sum(axis=1)

    gain = 0.0
    for years, weight in legs.items():
        whole = np.full(len(steps), float(years))
        struck = at(rates[:-1], whole)
        later = at(rates[1:], whole - steps)
        funding = rates[:-1, 0] * steps
        if zero:
            receiver = (np.expm1(struck * whole - later * (whole - steps)) - funding) / years
        else:
            value = (struck - later) * annuity(rates[1:], whole - steps) + struck * steps - funding
            receiver = value / annuity(rates[:-1], whole)
        gain -= weight * receiver.sum()
    return gain, steps.sum()


@pytest.mark.parametrize("kind", ["par", "zero"])
@pytest.mark.parametrize("name", LEGS)
def test_the_return_is_that_of_full_revaluation(name, kind):
    gain, years = revalued(CURVE, LEGS[name], zero=kind == "zero")
    trial = held(name, CURVE, curve_type=kind)
    assert abs(trial.gross_return - gain) / years < 0.5e-4
    change = sum(
        weight * (CURVE[f"{t}y"][-1] - CURVE[f"{t}y"][1]) for t, weight in LEGS[name].items()
    )
    assert trial.change_return == pytest.approx(change / 100, abs=1e-9)


@pytest.mark.parametrize(
    ("name", "first_year"),
    [("30y", 2015), ("2s5s10s", 2015), ("5s10s30s", 2015), ("2s10s30s", 2009)],
)
def test_ten_real_years_are_within_a_basis_point_a_year(real_data, name, first_year):
    curve = pl.read_parquet(real_data / "rates/ust_par_yields_1990_2024.parquet")
    decade = pl.col("date").dt.year().is_between(first_year, first_year + 9)
    curve = curve.drop("1m", "2m", "4m").filter(decade).drop_nulls()
    gain, years = revalued(curve, LEGS[name])
    assert abs(held(name, curve).gross_return - gain) / years < 1e-4


def test_roll_down_is_the_slope_at_the_tenor_though_a_neighbour_is_missing():
    years = np.array([0.25, 1, 2, 3, 5, 7, 10, 20, 30])
    names = ["3m", *(f"{tenor:g}y" for tenor in years[1:])]
    still = CURVE.select("date", **dict(zip(names, 5 - 3 * np.exp(-years / 6), strict=True)))
    still = still.with_columns(pl.when(pl.int_range(pl.len()) % 7 > 0).then("3y"))
    span = (still["date"][-1] - still["date"][1]).days / 365
    slope = 0.03 / 6 * np.exp(-10 / 6)
    assert held("10y", still).roll_down_return / span == pytest.approx(-slope, abs=0.3e-4)


def test_the_parts_of_a_changing_position_add_up_and_convexity_is_not_shown():
    def rule(bars):
        return pl.col("carry").diff().sign()

    trial = edgeproof.run({"30y": CURVE}, rule, spread=0, start=0)[0]
    bare = edgeproof.run(
        {"30y": CURVE}, lambda bars: pl.col("close").diff().sign(), spread=0, start=0, carry=0
    )[0]
    full = edgeproof.run(
        {"30y": CURVE}, lambda bars: pl.col("close").diff().sign(), spread=0, start=0
    )[0]
    assert full.change_return == pytest.approx(bare.gross_return, abs=1e-9)
    assert bare.convexity_return is None
    cut = edgeproof.run({"30y": CURVE[:500]}, rule, spread=0, start=0)[0].decisions["position"]
    assert cut.equals(trial.decisions["position"][: len(cut)])


def test_a_trial_that_is_funded_at_some_rates_is_not_reused_without_them(tmp_path):
    long_only = CURVE.drop("3m", "6m")
    options = {"curve_type": "par", "spread": 0, "start": 0, "out": tmp_path}
    rates = CURVE.select("date", USD="3m")
    edgeproof.run({"10y": long_only}, "buy-and-hold", rates=rates, **options)
    both = edgeproof.run({"10y": long_only}, "buy-and-hold", **options)
    funded = held("10y", CURVE).gross_return
    unfunded = held("10y", long_only).gross_return
    assert sorted(both.summary["gross_return"]) == pytest.approx(sorted([funded, unfunded]))


def test_a_curve_with_no_short_rate_says_so_and_takes_one():
    long_only = CURVE.drop("3m", "6m")
    assert "no rate of six months or less" in held("10y", long_only).set_aside[0]
    funded = held("10y", long_only, rates=CURVE.select("date", USD="3m"), curve_type="par")
    assert not funded.set_aside
    assert funded.gross_return == pytest.approx(held("10y", CURVE).gross_return)


def test_a_curve_that_does_not_say_par_or_zero_is_not_read_in_silence():
    assert "read as par rates" in held("10y", CURVE).set_aside[0]
    assert not held("10y", CURVE, curve_type="par").set_aside
    assert not held("10y", CURVE.with_columns(curve_type=pl.lit("zero"))).set_aside


@pytest.mark.parametrize("name", ["30y", "2s10s30s"])
def test_a_steep_still_curve_earns_carry_on_its_own_annuity(name):
    tenors = np.array([tenor_years(tenor) for tenor in CURVE.columns[1:]])
    levels = dict(zip(CURVE.columns[1:], 6 - 6 * np.exp(-tenors / 8), strict=True))
    still = CURVE[:100].select("date", **levels)
    gain, years = revalued(still, LEGS[name])
    assert abs(held(name, still).gross_return - gain) / years < 0.2e-4


def test_a_spread_names_the_tenor_that_it_lacks():
    with pytest.raises(InputError, match="2s25s needs the tenor 25y"):
        held("2s25s", CURVE)


def test_a_study_of_a_fly_on_zero_rates_runs_again_and_gives_a_signal(command):
    CURVE.write_csv("curve.csv")
    assert (
        command(
            "run 2s5s10s=curve.csv -s last-move --spread 0.5bp --curve-type zero --out fly"
        ).status
        == 0
    )
    assert edgeproof.run("fly/study.toml").notices[-1].startswith("Reused")
    (signal,) = (each for each in edgeproof.signal("fly") if each.strategy == "last-move")
    legs = "pay 5y, receive 2y and 10y" if signal.position > 0 else "pay 2y and 10y, receive 5y"
    assert legs in command("signal fly").out


def test_an_edge_on_an_unlabelled_curve_must_hold_on_zero_rates_too():
    """The 30-year rate is 8 points from funding. That pays about 70 bp a year over an annuity of
    11, but 27 over a zero-coupon bond's 30 years, and the turns cost 45."""
    noise = 0.001 * np.random.default_rng(0).standard_normal(len(CURVE)).cumsum()
    funding = 16.0 * (np.arange(len(CURVE)) // 20 % 2)
    tenors = dict.fromkeys(["1y", "2y", "5y", "10y", "20y", "30y"], 8 + noise)
    curve = CURVE.select("date", **{"3m": funding}, **tenors)

    def with_the_carry(**stated):
        def rule(bars):
            return pl.col("carry").sign()

        settings = {"spread": "3.5bp", "start": 0, "simulated": True, "rule_out": "new_issues"}
        return edgeproof.run({"30y": curve}, rule, jobs=1, **settings, **stated)[0]

    assert with_the_carry(curve_type="par").verdict == "edge"
    assert with_the_carry(curve_type="zero").net_return < 0
    unstated = with_the_carry()
    assert unstated.verdict == "unproven"
    assert unstated.p_doubts["zero_rates"] > 0.5
