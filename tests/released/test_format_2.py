"""Folders of the second release open whole and can be added to, and their figures still hold."""

import json
from dataclasses import asdict
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import edgeproof
from edgeproof.performance.doubts import DOUBTS

FORMAT = 2
KINDS = ["ticks", "orders", "bars", "portfolio", "yields", "swaptions", "judged"]
REVISED = {
    "judged": ("deflated_sharpe",),
    "bars": (
        *("deflated_sharpe", "ideal_profit_ratio", "net_ideal_profit_ratio"),
        *("cost_bp", "break_even_cost_bp"),
    ),
    "portfolio": ("p_value", "p_timing", "p_gross"),
}
"""A future's returns across rolls are now ratios, and a roll's turnover is at the next bar's price.
A portfolio's timing is weighted by risk, and luck's spread of Sharpe ratios leaves out what is no
luck."""
TABLES = ["decisions", "trades", "returns"]


def assert_alike(found, expected, where=""):
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_alike(found[key], value, f"{where} {key}")
    elif isinstance(expected, list):
        for found_item, item in zip(found, expected, strict=True):
            assert_alike(found_item, item, where)
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=1e-9, abs=1e-9), where
    else:
        assert found == expected, where


@pytest.mark.parametrize("kind", KINDS)
def test_running_it_again_gives_the_frozen_outputs(kind, unchanged):
    then = edgeproof.load(kind)
    assert all([len(then), len(then.summary), repr(then), then.report])
    now = edgeproof.run(f"{kind}/study.toml", trust=True, jobs=1)
    assert now.notices[-1].endswith("this is another version of edgeproof.")
    # A swaption's dates and correlations have changed, and a yield earns convexity.
    # The changelog has the upgrade steps.
    if kind in ("swaptions", "yields"):
        columns = ("trial", "instrument", "time")
        assert_frame_equal(now.decisions[columns], then.decisions[columns])
        return
    revised = ("detectable_sharpe", *REVISED.get(kind, ()))
    frozen = [{key: row[key] for key in row if key not in revised} for row in then.trials]
    assert_alike(unchanged(now.trials), unchanged(frozen))
    for table in TABLES:
        tables = (unchanged(getattr(study, table)) for study in (now, then))
        assert_frame_equal(*tables, rel_tol=1e-9, abs_tol=1e-9)


@pytest.mark.parametrize("kind", KINDS)
def test_it_keeps_its_trials_when_added_to(kind, without_blanks):
    then = edgeproof.load(kind)
    Path("eurusd.parquet").rename("EURUSD-new.parquet")
    for path in [*Path().glob("[a-z]*.parquet"), *Path().glob("*.csv"), *Path().glob("*/data/*")]:
        path.unlink()
    now = edgeproof.run("EURUSD-new.parquet", "last-move", bars="1h", out=kind)
    assert len(now) == len(then) + 1
    for old in then:
        assert now[old.trial].net_return == old.net_return
        for table in TABLES:
            kept = getattr(now[old.trial], table).select(pl.col(pl.Float64))
            assert_frame_equal(kept, without_blanks(getattr(old, table)).select(pl.col(pl.Float64)))


def test_signal_and_paper_give_the_frozen_outputs(unchanged):
    signals = [
        *edgeproof.signal("ticks", "today.csv"),
        *edgeproof.signal("orders", "today.csv", trust=True),
        *edgeproof.signal("bars", trust=True),
        *edgeproof.signal("portfolio", trust=True),
    ]
    # A swaption's value has changed, so its book gives no signal until the study is run again.
    assert {signal.position for signal in edgeproof.signal("swaptions")} == {None}
    paper = []
    for study, strategy in (("ticks", "smbr:delta=10pip"), ("orders", "rules.py:breakout")):
        with Path("today.csv").open("rb") as feed:
            paper += edgeproof.Paper(study, strategy).follow(feed)
    for name, rows in (("signals", signals), ("paper", paper)):
        frozen = json.loads(Path(f"{name}.json").read_text())
        kept = [row for row in frozen if row.get("instrument") not in ("1y1y1y", "1y2y3y")]
        for row in (row for row in kept if row.get("verdict") == "edge"):
            row.update(verdict="unproven", reason=DOUBTS["earlier_version"].reason)
        assert_alike(unchanged(map(asdict, rows)), unchanged(kept))
