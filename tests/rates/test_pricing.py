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


def priced(trade, vols=None, rate=0.04, **options):
    given = {"correlation": 0.97, "curve_type": "zero"} | options
    return edgeproof.price(
        trade, market()[0] if vols is None else vols, market(rate=rate)[1], **given
    )[0]


def test_a_calendar_spread_that_would_be_worth_nothing_is_not_priced():
    assert priced("1y2y3y").value > 0
    with pytest.raises(InputError, match=r"1y2y3y would have no positive value.*`correlation`"):
        priced("1y2y3y", correlation=-0.9)


def in_quantlib(leg, kinds, move=0.0, vol=0.0, days=0):
    expiry = (date.fromisoformat(leg.expiry) - DAYS[-1]).days / 365
    deviation = (leg.vol + vol) / 1e4 * (expiry - days / 365) ** 0.5
    strike, forward = leg.strike / 100, leg.forward / 100 + move / 1e4
    return 1e4 * sum(
        ql.bachelierBlackFormula(k, strike, forward, deviation, leg.annuity) for k in kinds
    )


BOTH = ql.Option.Call, ql.Option.Put
LEGS = [
    [(1, BOTH[:1])],
    [(1, BOTH[1:])],
    [(1, BOTH)],
    [(1, BOTH[:1])],
    [(1, BOTH), (-1, BOTH)],
]


@pytest.mark.parametrize(("trade", "terms"), [*zip(TRADES, LEGS, strict=True)])
def test_values_equal_quantlibs_and_sensitivities_equal_its_bumps(trade, terms):
    found = priced(trade, notional="25m")

    def value(**bump):
        pairs = zip(found.legs, terms, strict=True)
        return sum(sign * in_quantlib(leg, kinds, **bump) for leg, (sign, kinds) in pairs)

    assert found.value == pytest.approx(value(), rel=1e-9)
    assert found.amount == pytest.approx(2500 * value())
    assert found.forward_delta == pytest.approx(
        (value(move=0.1) - value(move=-0.1)) / 0.2, abs=1e-6
    )
    assert found.vega == pytest.approx((value(vol=0.1) - value(vol=-0.1)) / 0.2, rel=1e-5)
    assert found.theta == pytest.approx((value(days=1) - value(days=-1)) / 2, rel=1e-4)
    at = f"{trade.split('@')[0]}@{found.strike!r}%"
    down, up = (priced(at, rate=0.04 + move).value for move in (-1e-4, 1e-4))
    assert found.delta == pytest.approx((up - down) / 2, abs=1e-4)
    assert found.gamma == pytest.approx(up - 2 * found.value + down, rel=1e-3)
    assert found.correlation_risk == pytest.approx(
        priced(at, correlation=0.95).value - found.value, abs=1e-8
    )


def test_the_forward_and_the_annuity_are_those_of_the_zero_curve():
    curves = pl.DataFrame({"date": DAYS} | {f"{t}y": 4.0 for t in TENORS})
    (found,) = edgeproof.price("2y5y:payer", market()[0], curves, curve_type="zero")
    coupons = [date(2026 + half // 2, 1 + 6 * (half % 2), 12) for half in range(11)]
    times = (np.busday_offset(coupons, 0, "following") - np.datetime64(DAYS[-1])).astype(int) / 365
    discounts = np.exp(-0.04 * times)
    annuity = np.diff(times) @ discounts[1:]
    assert (found.annuity, found.vol) == pytest.approx((annuity, 91))
    assert found.forward == pytest.approx(100 * (discounts[0] - discounts[-1]) / annuity)
    assert found.breakevens == pytest.approx([found.strike + found.value / annuity / 100])
    (aged,) = edgeproof.price(
        f"1y5y:payer@{found.strike!r}%", market()[0], curves, curve_type="zero"
    )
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
        ("2023-06-16x5y", {}, "expired on 2023-06-16"),
        ("2024-02-30x5y", {}, "is not a trade"),
        ("1y2y3y:pay", {}, "is not a trade"),
        ("50y:pay", {}, "over twice as far out as the curve"),
        ("2023-06-16x5y:pay", {}, "needs its fixed rate"),
        ("2013-06-17x5y:pay@2%", {}, "ended on 2018-06-18"),
        ("2024-06-17x2029-09-01:payer", {}, "not a whole number of months"),
        ("2024-06-17x2029-06-21:payer", {}, "whole months end on 2029-06-18"),
        ("2024-06-17x2024-06-14:pay", {}, "must end after it starts"),
        ("1y5y", {"convention": "usd"}, "usd-sofr"),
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


BOOK = {
    "1y5y:payer@4.25%": 25e6,
    "1y2y3y@4%": -1e8,
    "2024-09-18x7y:receiver@3.9%": -5e7,
    "18m1y2y:payer@4.5%": 2e9,
    "10y:receive@4.1%": 1e7,
    "2y5y:pay@4%": 3e7,
}


def with_smile(vols):
    wings = [
        vols.with_columns(
            pl.col("normal_vol_bp") + offset / 50 + offset**2 / 2000, strike_offset_bp=offset
        )
        for offset in (-100, -50, 0, 50, 100)
    ]
    return pl.concat(wings).filter(date=DAYS[-1])


@pytest.mark.parametrize("shape", [lambda vols: vols, with_smile], ids=["flat", "smile"])
def test_a_books_buckets_add_up_to_a_bump_of_its_files(shape):
    book = pl.DataFrame({"trade": list(BOOK), "notional": list(BOOK.values())})

    def valued(**bump):
        vols, curves = market(**bump)
        return edgeproof.price(book, shape(vols), curves, correlation=0.97, convention="eur-estr")

    prices = valued()
    total = prices.total
    assert prices.frame["amount"].to_list() == pytest.approx(
        [
            price.value * notional / 1e4
            for price, notional in zip(prices, BOOK.values(), strict=True)
        ]
    )
    dv01 = (valued(rate=0.0401).total.amount - valued(rate=0.0399).total.amount) / 2
    vega = (valued(vol=1).total.amount - valued(vol=-1).total.amount) / 2
    assert (total.dv01, total.vega_amount) == pytest.approx((dv01, vega), rel=2e-3)
    assert sum(total.dv01_buckets.values()) == pytest.approx(total.dv01, rel=1e-5)
    assert sum(total.vega_buckets.values()) == pytest.approx(total.vega_amount, rel=1e-5)
    assert [*prices[0].vega_buckets] == ["1y x 5y"]


@pytest.mark.parametrize(
    "text",
    [
        "trade,notional\n2025-01-13x5y:payer@4.25%,-25m\n",
        'Trade,Notional,Desk\n1y5y payer @4.25%,"(25,000,000)",London\n,,\n',
        "trade;notional;strike;expiry\n2y5y:payer;-25000000;4,25;13.01.2025\n",
        "trade,notional,strike,expiry\n5y:payer,-2.5e7,4.25%,2025-01-13\n",
        "trade;notional\n1y5y:payer@4.25%;-25.000.000\n",
        "trade;notional;strike\n1y5y:payer;-25.000k;4,250\n",
        "id,trade,notional,ccy,dealt,delta,lot\n7,2025-01-13x5y:payer@4.25%,-25m,USD,2023-01-13,0.4,1\n",
    ],
)
def test_a_book_as_desks_save_it(text, tmp_path):
    (tmp_path / "book.csv").write_text(text, "utf-8-sig")
    expected = -priced("1y5y:payer@4.25%", notional="25m").amount
    assert priced(str(tmp_path / "book.csv")).amount == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("trade,size\n1y5y,5\n", "needs one column named notional"),
        ("trade,notional\n1y5y,5\n1y5y:call,5\n", "row 3: '1y5y:call' is not a trade"),
        ("trade,notional\n1y5y,5\n2y5y,\n", "row 3: give a notional"),
        ("trade,notional,side\n1y5y,5,sell\n", "notional below zero"),
        ("trade,notional,strike\n1y5y,5,0.0425\n", "may be a fraction"),
        ("trade,notional,strike\n1y5y@4%,5,4.25\n", "given twice"),
        ("trade;notional\n1y5y;100.000\n", "decimals or thousands"),
        ("trade;notional\n1y5y;100,000\n", "decimals or thousands"),
        ('trade,notional\n1y5y,"1,000,000"\n1y5y,"1,5m"\n', "give a notional"),
        ("trade,notional,way\n1y5y,5,1\n1y5y,5,-1\n", "row 3: the column 'way' .* side"),
        ("trade,notional,x\n1y5y,5,Buy\n1y5y,5,Sell\n1y5y,5,unwound\n", "side or kind"),
        ("trade,notional,leg\n5y:pay,5,Rec Fixed\n", "side or kind"),
        ("trade,notional,effective\n5y:pay@2%,5,2022-03-15\n", "count from today"),
        ("trade,notional,dealt\n1y5y@4%,5,15-Mar-23\n", "count from today"),
        ("trade,notional,coupon\n5y:pay@2%,5,2\n5y:pay,5,3.25\n", "row 3: .* at the money"),
        ("trade,notional,ccy\n1y5y,5,USD\n1y5y,5,eur\n", "row 3: .* another currency"),
    ],
)
def test_a_bad_book_names_its_cause(text, message, tmp_path):
    (tmp_path / "book.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        priced(tmp_path / "book.csv")


def test_a_book_in_another_currency_than_its_convention_is_refused():
    book = pl.DataFrame({"id": [1, 2], "trade": "1y5y", "notional": 1e6, "currency": "EUR"})
    assert priced(book, convention="eur-estr").value > 0
    with pytest.raises(InputError, match="another currency"):
        priced(book, convention="usd-sofr")


def test_a_price_says_when_one_file_holds_it_back_to_an_earlier_date():
    price = priced("1y5y", market()[0].filter(pl.col("date") <= DAYS[2]))
    assert "go on to 2024-01-12, but the last date with both" in " ".join(price.notes)
    assert "go on to" not in " ".join(priced("1y5y").notes)


def test_a_mid_curves_swap_starts_on_its_date():
    dated = priced("2025-01-13x2027-01-20x3y:payer@4%", convention="usd-sofr")
    assert (dated.start, dated.end) == ("2027-01-20", "2030-01-22")
    spread = priced("2025-01-13x2027-01-15x3y@4%", convention="usd-sofr")
    sold = spread.legs[1]
    alone = priced(sold.trade.removeprefix("short "), convention="usd-sofr")
    assert (spread.legs[0].expiry, alone.value) == ("2027-01-15", pytest.approx(-sold.value))


def test_a_swap_past_the_curve_says_what_was_extrapolated():
    assert priced("1y20y:pay").inputs["curve"].startswith("extrapolated past 20y")
    assert priced("20y:pay").inputs["curve"].startswith("interpolated")
    assert priced("20y:pay").value == pytest.approx(0, abs=1e-9)


def test_an_at_the_money_history_and_a_cube_go_together():
    history = market()[0]
    cube = with_smile(market(vol=2)[0])
    for vols in ([history, cube], [cube, history]):
        price = priced("1y5y:payer@atm+50bp", vols)
        assert price.vol == pytest.approx(93 + 2 + 1 + 1.25)
        assert "disagree on 24 vols" in " ".join(price.notes)
        assert priced("1y5y", vols, as_of=DAYS[2]).vol == pytest.approx(93)


def test_a_matrix_of_vols_takes_its_date_from_as_of():
    vols = market()[0].filter(date=DAYS[0])
    matrix = vols.pivot("tenor", index="expiry", values="normal_vol_bp", aggregate_function="first")
    assert priced("1y5y", matrix, as_of=DAYS[-1], vol_type="normal").value == priced("1y5y").value


def test_zero_rates_that_were_read_first_stay_zero_rates():
    vols, curves = market()
    zeros = edgeproof.read(curves.with_columns(curve_type=pl.lit("zero")))
    assert edgeproof.price("1y5y", vols, zeros)[0].forward == priced("1y5y").forward


@pytest.mark.parametrize(
    ("book", "message"),
    [
        ({"trade": ["1y5y:payer"], "strike": [425]}, "a strike of 425%"),
        ({"trade": ["1y5y:receiver@-25%"]}, "a strike of -25%"),
        ({"trade": ["2023-11-15x5y:pay@4%"], "fixing": [410]}, "a fixing of 410%"),
        ({"trade": ["5y:pay@4%"], "expiry": ["2027-03-15"]}, "its start or its end"),
        ({"trade": ["1y5y"] * 3, "style": ["European", "European", "Bermudan"]}, "can't be priced"),
        ({"trade": ["1y5y"], "settlement": ["Cash"]}, "can't be priced"),
    ],
)
def test_a_book_is_not_priced_as_another_trade(book, message):
    with pytest.raises(InputError, match=message):
        priced(pl.DataFrame(book).with_columns(notional=1e6))


def test_a_forward_swap_takes_a_date_for_its_first_period():
    book = pl.DataFrame({"trade": ["1y5y:pay@4%"], "expiry": ["2025-03-17"], "notional": [1e6]})
    assert priced(book).amount == priced("2025-03-17x5y:pay@4%").amount


def test_missing_vols_or_curves_are_asked_for():
    vols, curves = market()
    with pytest.raises(InputError, match="Give `vols`"):
        edgeproof.price("5y:pay", None, curves)
    with pytest.raises(InputError, match="Give `curves`"):
        edgeproof.price("1y5y", vols, None)
