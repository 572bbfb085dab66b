"""A small seeded version of the benchmark of doubts, and the ways in that it does not try."""

import json
import sqlite3
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars import col
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.tree import DecisionTreeRegressor

import edgeproof
from benchmarks.evidence import _false_profits as doubts
from benchmarks.evidence._real_edges import REAL_EDGES
from benchmarks.evidence.doubts import outcome
from edgeproof.features.bars import EveryBar
from edgeproof.performance.doubts import doubted_gains, reason_for
from markets import bars, echoing, ledger_of, recorded

REASONS = {
    "unpaid interest": "`rates`",
    "unpaid interest, under another name": "`carry`",
    "bounce": "bid-ask bounce",
    "bad prints": "bad prints",
    "unmarked rolls": "contract column",
    "the future in a file": "audit can't cut",
    "filled gaps": "filled gaps",
    "yields without carry": "roll-down",
}


@pytest.mark.parametrize("kind", REASONS)
def test_a_profit_that_nobody_could_take_is_unproven_and_says_why(kind, tmp_path):
    make, strengths = doubts.FALSE_PROFITS[kind]
    studies = (make(np.random.default_rng(seed), strengths[1], tmp_path) for seed in range(6))
    found = [judgement for study in studies for judgement in study.judged()]
    assert "edge" not in {one.verdict for one in found}
    assert any(REASONS[kind] in (reason_for(one.p_doubts or {}) or "") for one in found)


@pytest.mark.parametrize("kind", [kind for kind in REAL_EDGES if "weak" not in kind])
def test_a_real_edge_is_still_found(kind, real_data):
    edges, _, by_t_test = np.sum([outcome(REAL_EDGES[kind], seed) for seed in range(3)], axis=0)
    assert edges == by_t_test > 0


def verdict_of(data, rule, name="bond", **settings):
    (judgement,) = doubts.Study({name: data}, [rule], settings).judged()
    return judgement.verdict


@pytest.mark.parametrize("large_only", [False, True])
def test_a_reversal_is_proven_by_the_ask(large_only):
    moves = doubts.VOLATILITY * np.random.default_rng(1).standard_normal(doubts.DAYS)
    moves[1:] -= moves[:-1] * (
        0.5 * (np.abs(moves[:-1]) > 2 * doubts.VOLATILITY) if large_only else 0.2
    )
    printed = doubts.bars(100 * np.cumprod(1 + moves))
    quoted = printed.with_columns((pl.exclude("time") + 1e-4).name.prefix("ask_"))
    rule = doubts.fade_large if large_only else doubts.trend(1, -1)
    assert [verdict_of(data, rule, carry=0) for data in (printed, quoted)] == ["unproven", "edge"]


def test_a_monthly_jump_is_proven_by_the_contracts_or_by_being_a_funds(tmp_path):
    study = doubts.rolls(np.random.default_rng(1), 1, tmp_path)
    data = study.data["future"]
    rule = study.strategies[0]
    fund = {"bond": {"kind": "fund"}}
    assert verdict_of(data.with_columns(contract=0), rule) == "edge"
    assert verdict_of(data, rule, instruments=fund, carry=0) == "edge"
    assert verdict_of(data, rule, carry=0) == verdict_of(data, rule, instruments=fund) == "unproven"


@pytest.mark.parametrize(("days", "verdict"), [(doubts.DAYS, "edge"), (300, "unproven")])
def test_rates_settle_a_trend_only_for_as_long_as_they_last(tmp_path, days, verdict):
    data = doubts.interest(np.random.default_rng(0), 0.15, tmp_path).data["EURUSD"]
    path = tmp_path / "rates.parquet"
    pl.DataFrame({"time": doubts.DATES[:days], "EUR": 3.0, "USD": 3.0}).write_parquet(path)
    assert verdict_of(data, doubts.trend(20), "EURUSD", rates=path, rates_gaps="unpaid") == verdict


def test_gaps_that_impute_filled_are_no_edge():
    random = np.random.default_rng(0)
    gaps = np.convolve(random.random(doubts.DAYS) < 0.06, np.ones(6))[: doubts.DAYS] > 0
    closes = pl.Series(np.where(gaps, np.nan, 100 * doubts.walk(random)), nan_to_null=True)
    frame = edgeproof.impute(
        pl.DataFrame({"time": doubts.DATES, "bond": closes}), model="linear"
    ).frame
    flagged, bare = (
        edgeproof.run(f, "last-move", spread=0).results[0]
        for f in (frame, frame.select("time", close="bond"))
    )
    assert (flagged.verdict, bare.verdict) == ("no-edge", "unproven")


def test_a_rule_that_only_resizes_makes_bets():
    def resized(frame):
        return 1 + 0.5 * pl.col("close").diff().sign()

    (found,) = edgeproof.run(echoing(2400, 0.3), resized, spread=0, simulated=True).results
    assert (found.trades, found.bets > 200, found.verdict) == (1, True, "edge")


def test_a_spread_that_ticks_do_not_need_is_spoken_of(planted):
    assert "`spread` is not used" in repr(
        edgeproof.run({"EURUSD": planted}, "smbr:delta=10pip", spread="1pip")
    )


FRAME = echoing(1600)
FUTURE = FRAME.select(
    pl.col("time").dt.cast_time_unit("ns"), ahead=pl.col("close").diff().shift(-1).sign()
)
BY_TIME = dict(FUTURE.rows())
AS_PANDAS, AS_ARRAY = FUTURE.to_pandas().set_index("time"), FUTURE["ahead"].to_numpy()


class Holder:
    def __init__(self, table):
        self.table = table

    def __call__(self, frame):
        return self.table["ahead"][: len(frame)]


def closing_over(table):
    return lambda frame: table.lazy().collect()["ahead"][: len(frame)]


@pytest.mark.parametrize(
    "rule",
    [
        lambda frame: frame.join(FUTURE, "time", "left", maintain_order="left")["ahead"],
        lambda frame: [BY_TIME.get(time) for time in frame["time"]],
        lambda frame: AS_PANDAS["ahead"].to_numpy()[: len(frame)],
        lambda frame: AS_ARRAY[: len(frame)],
        lambda frame, table=FUTURE: table["ahead"][: len(frame)],
        partial(lambda frame, table: table["ahead"][: len(frame)], table=FUTURE),
        closing_over(FUTURE),
        closing_over(FUTURE.lazy()),
        Holder(FUTURE),
        Holder(FUTURE).__call__,
    ],
)
def test_a_table_held_in_python_is_noticed(rule):
    (found,) = edgeproof.run(FRAME, rule, spread=0, simulated=True).results
    assert (found.verdict, bool(found.unaudited_data)) == ("unproven", True)


def lags(frame):
    changes = frame["close"].diff()
    return np.column_stack([changes.shift(lag).fill_null(0) for lag in range(3)])


def test_a_model_that_was_fitted_beforehand_is_noticed_unless_it_is_fitted_again():
    model = DecisionTreeRegressor(random_state=0).fit(lags(FRAME), FUTURE["ahead"].fill_null(0))

    def predicts(frame):
        return model.predict(lags(frame))

    def trained(early):
        return clone(model).fit(lags(early), early["close"].diff().shift(-1).sign().fill_null(0))

    def refits(frame):
        return trained(frame.head(700)).predict(lags(frame))

    frozen, fresh = (edgeproof.Forecaster(one, lags) for one in (FrozenEstimator(model), model))
    found = edgeproof.run(
        FRAME, [predicts, frozen, refits, fresh], spread=0, simulated=True
    ).results
    assert [one.verdict for one in found] == ["unproven", "unproven", "no-edge", "no-edge"]
    assert [bool(one.unaudited_data) for one in found] == [True, True, False, False]


@pytest.mark.parametrize(
    ("column", "verdict"),
    [
        (pl.col("close").shift(-1) / pl.col("close") - 1, "unproven"),
        (pl.col("close").diff(5).shift(-5).sign(), "unproven"),
        (pl.col("close").shift(-2), "unproven"),
        (
            pl.col("close").diff().shift(-1) + np.random.default_rng(1).normal(0, 0.2, 1600),
            "unproven",
        ),
    ],
)
def test_a_column_of_later_prices_in_the_bars_is_noticed(column, verdict):
    def rule(frame):
        is_price = pl.col("x").abs() > 50
        return pl.when(is_price).then(pl.col("x") - pl.col("close")).otherwise("x").sign()

    (found,) = edgeproof.run(FRAME.with_columns(x=column), rule, spread=0, simulated=True).results
    assert (found.verdict, found.unaudited_data, found.set_aside) == (verdict, ["the column x"], [])


def test_a_rule_may_import_col_by_name(tmp_path):
    def rule(frame):
        return col("close").diff().sign()

    (path := tmp_path / "rules.py").write_text(
        "from polars import col\ndef rule(bars):\n    return col('close').diff().sign()\n"
    )
    in_python, in_a_file = edgeproof.run(FRAME, [rule, f"{path}:rule"], spread=0).results
    assert in_python.net_return == in_a_file.net_return != 0
    assert (in_python.error, in_python.unaudited_data, in_a_file.unaudited_data) == (None,) * 3


@pytest.mark.parametrize(
    "reading",
    [
        "pl.read_csv(HERE / 'other.csv')['ahead']",
        "pl.scan_parquet(f'{HERE}/oth*.parquet').collect()['ahead']",
        "AT_IMPORT['ahead']",
        "pd.read_parquet(HERE / 'other.parquet')['ahead']",
        "np.load(HERE / 'other.npy')",
        "pd.read_sql('select * from t', sqlite3.connect(HERE / 'other.db'))['ahead']",
        "list(json.loads((HERE / 'other.json').read_text()).values())",
    ],
)
def test_a_table_read_from_a_file_is_noticed(reading, tmp_path):
    FUTURE.write_csv(tmp_path / "other.csv")
    FUTURE.write_parquet(tmp_path / "other.parquet")
    np.save(tmp_path / "other.npy", AS_ARRAY)
    with sqlite3.connect(tmp_path / "other.db") as database:
        AS_PANDAS.to_sql("t", database)
    (tmp_path / "other.json").write_text(json.dumps({str(k): v for k, v in BY_TIME.items()}))
    loaded = "AT_IMPORT = pl.read_parquet(HERE / 'other.parquet')\n" * ("IMPORT" in reading)
    (tmp_path / "rule.py").write_text(
        "import json, pathlib, sqlite3, numpy as np, pandas as pd, polars as pl\n"
        f"HERE = pathlib.Path(__file__).parent\n{loaded}"
        f"def rule(bars):\n    return {reading}[: len(bars)]\n"
    )
    (found,) = edgeproof.audit(FRAME, f"{tmp_path}/rule.py:rule")
    assert (found.verdict, "other." in found.message) == ("unproven", True)


def test_a_table_that_a_cache_holds_is_noticed_in_every_run(tmp_path):
    FUTURE.write_parquet(tmp_path / "other.parquet")
    load = cache(lambda: pl.read_parquet(tmp_path / "other.parquet"))

    def rule(frame):
        return load()["ahead"][: len(frame)]

    assert [
        edgeproof.run(FRAME, rule, spread=0, simulated=True).results[0].verdict for _ in range(2)
    ] == ["unproven"] * 2


def test_settings_small_tables_and_the_past_are_no_doubt(tmp_path):
    frame, hours = echoing(2400, 0.3), dict.fromkeys(range(24), 1.0)
    early, holidays = frame[:500], list(pd.date_range("2020-01-01", periods=10))
    (tmp_path / "settings.json").write_text('{"size": 0.5, "since": "2020-01-01"}')

    def rule(rows):
        size = json.loads(Path(tmp_path, "settings.json").read_text())["size"]
        (tmp_path / "log.txt").write_text(str(rows["time"].to_list()))
        return pl.col("close").diff().sign() * size * hours[0] * bool(len(early) + len(holidays))

    assert edgeproof.run(frame, rule, spread=0, simulated=True).results[0].verdict == "edge"


def test_the_last_close_of_marked_rolls_raises_no_doubt():
    closes = echoing(2400, 0.3)["close"].to_numpy()
    found = edgeproof.run(bars(closes, contract=np.arange(2400) // 400), "last-move", spread=0)
    assert "unmarked_rolls" not in found.results[0].p_doubts


def test_a_filled_gap_is_taken_from_the_market_as_well_as_from_the_trial():
    closes = echoing(300)["close"].to_numpy().copy()
    closes[100:141] = np.linspace(closes[100], closes[140], 41)
    ledger = ledger_of(recorded(bars(closes), EveryBar(None), "bond", spread="0"), [1.0])
    doubted = doubted_gains(ledger)["filled_prices"]
    # The first step of the line repeats no step before it.
    assert doubted.gain.sum() == pytest.approx((closes[140] - closes[101]) / closes[0])
    assert doubted.market.sum() == pytest.approx(closes[140] / closes[101] - 1, rel=0.01)
