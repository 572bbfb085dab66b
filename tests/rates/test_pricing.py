"""`price`, against QuantLib and against bumps of its own inputs."""

import json
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
import QuantLib as ql

import edgeproof
from edgeproof import InputError

DAYS = [date(2024, 1, 1) + timedelta(day) for day in range(12) if day % 7 < 5]
TENORS = [1, 2, 3, 5, 7, 10, 20]
TRADES = ["1y5y:payer", "2y3y:receiver@3.5%", "18m4y", "1y2y3y:payer@atm+25bp", "1y2y3y"]


def market(vol=0.0, rate=0.04):
    curves = pl.DataFrame({"date": DAYS} | {f"{t}y": 100 * rate + t / 50 for t in TENORS})
    rows = [
        (day, f"{e}y", f"{t}y", 100.0 - 2 * e - t + vol)
        for day in DAYS
        for e in (1, 2, 3, 5)
        for t in TENORS[:6]
    ]
    return pl.DataFrame(rows, ["date", "expiry", "tenor", "normal_vol_bp"], orient="row"), curves


def priced(trade, vols=None, **options):
    given = {"correlation": 0.97, "curve_type": "zero"} | options
    return edgeproof.price(trade, market()[0] if vols is None else vols, market()[1], **given)[0]


def in_quantlib(leg, expiry, kinds, move=0.0, vol=0.0, days=0):
    deviation = (leg.vol + vol) / 1e4 * (expiry - days / 365) ** 0.5
    strike, forward = leg.strike / 100, leg.forward / 100 + move / 1e4
    return 1e4 * sum(
        ql.bachelierBlackFormula(k, strike, forward, deviation, leg.annuity) for k in kinds
    )


BOTH = ql.Option.Call, ql.Option.Put
LEGS = [
    [(1, 1, BOTH[:1])],
    [(1, 2, BOTH[1:])],
    [(1, 1.5, BOTH)],
    [(1, 1, BOTH[:1])],
    [(1, 3, BOTH), (-1, 1, BOTH)],
]


@pytest.mark.parametrize(("trade", "terms"), [*zip(TRADES, LEGS, strict=True)])
def test_values_equal_quantlibs_and_sensitivities_equal_its_bumps(trade, terms):
    found = priced(trade, notional="25m")

    def value(**bump):
        pairs = zip(found.legs, terms, strict=True)
        return sum(
            sign * in_quantlib(leg, expiry, kinds, **bump) for leg, (sign, expiry, kinds) in pairs
        )

    assert found.value == pytest.approx(value(), rel=1e-9)
    assert found.amount == pytest.approx(2500 * value())
    assert found.delta == pytest.approx((value(move=0.1) - value(move=-0.1)) / 0.2, abs=1e-6)
    assert found.gamma == pytest.approx(value(move=1) - 2 * value() + value(move=-1), rel=1e-3)
    assert found.vega == pytest.approx((value(vol=0.1) - value(vol=-0.1)) / 0.2, rel=1e-5)
    assert found.theta == pytest.approx((value(days=1) - value(days=-1)) / 2, rel=1e-4)
    at = f"{trade.split('@')[0]}@{found.strike!r}%"
    assert found.correlation_risk == pytest.approx(
        priced(at, correlation=0.95).value - found.value, abs=1e-8
    )


def test_the_forward_and_the_annuity_are_those_of_the_zero_curve():
    curves = pl.DataFrame({"date": DAYS} | {f"{t}y": 4.0 for t in TENORS})
    (found,) = edgeproof.price("2y5y:payer", market()[0], curves, curve_type="zero")
    annuity = 0.5 * np.exp(-0.04 * np.arange(2.5, 7.1, 0.5)).sum()
    assert (found.annuity, found.vol) == pytest.approx((annuity, 91))
    assert found.forward == pytest.approx(200 * (np.exp(0.02) - 1))
    assert found.breakevens == pytest.approx([found.strike + found.value / annuity / 100])
    (aged,) = edgeproof.price("1y5y:payer", market()[0], curves, curve_type="zero")
    assert found.carry == pytest.approx(aged.value - found.value)


def test_it_says_which_inputs_were_not_quoted():
    point = (pl.col("expiry") == "3y") & (pl.col("tenor") == "3y") & (pl.col("date") > DAYS[3])
    drift = pl.when(point).then(3).otherwise((pl.col("date") - DAYS[0]).dt.total_days())
    vols = market()[0].with_columns(pl.col("normal_vol_bp") + drift / 10)
    found = (
        priced("1y2y3y", vols).inputs | priced("18m4y", vols).inputs | priced("3m5y", vols).inputs
    )
    assert [found[f"vol {one}"] for one in ("3y x 3y", "1y x 5y", "18m x 4y", "3m x 5y")] == [
        "stale",
        "quoted",
        "interpolated",
        "held flat",
    ]
    assert found["correlation"] == "given"


@pytest.mark.parametrize(
    ("trade", "options", "message"),
    [
        ("10y5y", {}, "the grid of quotes stops at 5y"),
        ("1y5y10y", {}, "the grid of quotes stops"),
        ("1y5y:call", {}, "is not a trade"),
        ("1y5y@4", {}, "is not a trade"),
        ("1y2y3y", {"correlation": None}, "needs a correlation"),
        ("1y5y", {"as_of": "2024-03-01"}, "The last date that has both is 2024-01-12"),
        ("1y5y", {"notional": "-5"}, "not an amount"),
    ],
)
def test_bad_input_names_its_cause(trade, options, message):
    with pytest.raises(InputError, match=message):
        priced(trade, **options)


def test_the_command_gives_the_recommenders_own_value(command):
    for kind in ("vols", "curves"):
        edgeproof.simulate(kind, days=1000, out=f"{kind}.parquet")
    files, day = "--vols vols.parquet --curves curves.parquet", "--as-of 2015-09-18"
    command("swaptions --trade 1y2y3y --holding 13w --model mean --out study", files, day)
    ranked = pl.read_csv("study/recommendations.csv").row(0, named=True)
    (found,) = json.loads(command("price 1y2y3y --json", files, day).out)
    for key in ("value", "strike", "vega", "theta", "correlation_risk"):
        assert found[key] == pytest.approx(ranked[key], rel=1e-9)
    assert found["inputs"]["correlation"] == "estimated"
    assert "Break-evens" in command("price 1y2y3y 1y5y:payer", files).out
