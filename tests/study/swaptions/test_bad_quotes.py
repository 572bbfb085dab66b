"""The recommender on corrupt quotes and incomplete days."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import edgeproof
from edgeproof.rates.market import MarketOptions, SwaptionMarket
from edgeproof.rates.spread_history import spread_history
from edgeproof.rates.spreads import CalendarSpread

VOLS, CURVES = (edgeproof.simulate(kind, seed=3, days=800) for kind in ("vols", "curves"))
TIME, VOL = pl.col("time"), pl.col("normal_vol_bp")
EXPIRY, TENOR = pl.col("expiry_months"), pl.col("tenor_years")
DAYS = CURVES["time"]
LAST, POINT = TIME.eq(DAYS[-1]), (EXPIRY == 24) & (TENOR == 1)
ROWS = np.arange(len(DAYS))


def scaled(frame, column, where, factor):
    return frame.with_columns(column * pl.when(where).then(factor).otherwise(1.0))


def build(vols=VOLS, curves=CURVES):
    return SwaptionMarket.build(edgeproof.read(curves), edgeproof.read(vols), MarketOptions())


def said(market, words):
    return " ".join(note for note in market.notes if words in note)


def recommend(vols, out=None):
    options = {"trades": ["1y1y1y"], "holding": "4w", "models": "mean", "jobs": 1}
    return edgeproof.swaptions(vols, CURVES, out=out, **options)


@pytest.mark.parametrize(("factor", "days"), [(100, 1), (0.01, 1), (3, 10)])
def test_a_gross_vol_is_set_aside_for_as_long_as_it_lasts(factor, days):
    market = build(scaled(VOLS, VOL, POINT & TIME.ge(DAYS[-days]), factor))
    assert market.atm_vol(ROWS, 2, 1) == pytest.approx(build().atm_vol(ROWS, 2, 1), rel=0.05)
    assert f"neighbours: {days}." in said(market, "Vols set aside")


@pytest.mark.parametrize("factor", [0.01, 100])
def test_a_gross_rate_is_set_aside(factor):
    market = build(curves=scaled(CURVES, pl.col("3y"), LAST, factor))
    assert market.forward(-1, 0, 3) == pytest.approx(CURVES["3y"][-1] / 100, abs=5e-4)
    assert "neighbours: 1." in said(market, "Rates set aside")


def test_a_move_of_the_whole_market_gets_through():
    curves = CURVES.with_columns(pl.exclude("time") + 2 * LAST)
    market = build(scaled(VOLS, VOL, LAST, 2.1), curves)
    assert market.atm_vol(-1, 2, 1) == pytest.approx(2.1 * build().atm_vol(-1, 2, 1))
    assert not said(market, "set aside")


def test_lesser_jumps_are_counted_and_kept():
    market = build(scaled(VOLS, VOL, POINT & TIME.eq(DAYS[-5]), 1.5))
    assert market.atm_vol(-5, 2, 1) == pytest.approx(1.5 * build().atm_vol(-5, 2, 1))
    assert "as quoted: 1." in said(market, "jump")


def test_a_value_far_from_its_recent_ones_gets_no_side(tmp_path):
    assert "far from" not in str(recommend(VOLS).recommendations["note"][0])
    study = recommend(scaled(VOLS, VOL, POINT & LAST, 1.5), tmp_path)
    for shown in (study.recommendations["note"][0], study.report, repr(study)):
        assert "far from its recent" in shown
    assert study.recommendations.select("side", "expected_return").row(0) == ("flat", None)
    assert {signal.withheld for signal in edgeproof.signal(study)} == {"wild"}


@pytest.mark.parametrize("kept", [EXPIRY <= 3, EXPIRY >= 60, TENOR.max() == TENOR])
def test_an_incomplete_last_day_prices_nothing(kept):
    study = recommend(VOLS.filter(~LAST | kept))
    row = study.recommendations.row(0, named=True)
    assert (row["side"], row["value"], row["expected_return"]) == ("flat", None, None)
    assert "do not cover" in row["note"]
    assert said(study, "went unpriced")


def test_history_reads_no_uncovered_day_and_no_later_one():
    thin = TIME.is_between(DAYS[300], DAYS[306])
    vols = scaled(VOLS, VOL, POINT & TIME.eq(DAYS[290]), 100).filter(~thin | (EXPIRY <= 12))
    trade = CalendarSpread.parse("1y1y1y")
    whole = spread_history(build(vols), trade, 28)
    moved = spread_history(build(scaled(vols, VOL, thin, 1.2)), trade, 28)
    for name in ("table", "marks", "fills"):
        assert_frame_equal(getattr(whole, name), getattr(moved, name))
    for day in DAYS[[290, 303, 308]]:
        cut = spread_history(build(*(f.filter(TIME.le(day)) for f in (vols, CURVES))), trade, 28)
        known = cut.table.columns[:16]
        assert_frame_equal(cut.table[known], whole.table[known].head(len(cut.table)))
        assert_frame_equal(cut.marks, whole.marks.filter(pl.col("mark_date") <= day))
