"""From many tries to one book: the hold-out, its opening, and the blend."""

import json
import re
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import edgeproof
from edgeproof import InputError
from markets import bars, echoing

DAY = timedelta(days=1)
MARKET = echoing(2400, 0.14, lag=4, seed=1, every=DAY, contract=["H"] * 2400)
SEAL = "2027-06-01"
IS_SEALED = pl.col("time") >= pl.datetime(2027, 6, 1, time_zone="UTC")
RULES = """
import polars as pl


def echo(bars, lag=3):
    return pl.col("close").pct_change().shift(lag).sign()


def opposite(bars, lag=3):
    return -2 * echo(bars, lag)
"""
RUN = "run x.csv --spread 0.001 --start 0.2 --jobs 1 -s rules.py:echo:lag=1..4 --out"


@pytest.fixture(autouse=True)
def home(command):
    Path("rules.py").write_text(RULES)
    MARKET.write_csv("x.csv")


def published(folder):
    files = ("summary.json", "study.toml", "returns.parquet", "trades.parquet", "decisions.parquet")
    page = re.sub(r"[\d.]+(?=\s*(s\b|</td>))", "", Path(folder, "report.html").read_text())
    return [Path(folder, name).read_bytes() for name in files], len(page)


def test_nothing_in_the_folder_depends_on_the_sealed_data(command):
    command(RUN, "first --holdout", SEAL)
    spoilt = pl.when(IS_SEALED).then(pl.col(pl.Float64).reverse()).otherwise(pl.col(pl.Float64))
    rows = MARKET.with_columns(spoilt)
    pl.concat([rows, rows[-5:]])[:-40].write_csv("x.csv")
    Path("x.csv").write_text(Path("x.csv").read_text() + "2030-12-01T00:00:00+0000,,,,,H\n")
    command(RUN, "second --holdout", SEAL)
    assert published("first") == published("second")


def test_a_later_run_keeps_to_the_seal_and_cannot_move_it(command):
    command(RUN, "study --holdout 3y")
    command("run x.csv --spread 0.001 -s last-move --out study")
    ends = {
        (result.end[:10], result.sealed_from[:10]) for result in edgeproof.load("study").results
    }
    assert ends == {("2027-08-03", "2027-08-04")}
    assert "can't be moved" in command(RUN, "study --holdout 2029").err
    assert "sealed" in command("judge study/returns.parquet --out study").err
    command(RUN, "open")
    assert "already seen" in command(RUN, "open --holdout 3y").err
    assert "no hold-out" in command("confirm open -s rules.py:echo:lag=3").err


def test_confirm_judges_the_sealed_stretch_alone_and_counts_only_openings(command):
    command(RUN, "study --holdout", SEAL)
    (signal,) = edgeproof.signal("study", strategy="rules.py:echo:lag=3")
    assert (signal.time[:10], signal.return_since) == ("2030-08-04", None)
    assert "its verdict there is edge" in " ".join(
        command("confirm study -s rules.py:echo:lag=3").out.split()
    )
    study = edgeproof.load("study")
    real = study["rules.py:echo:lag=3"]
    whole = edgeproof.run("x.csv", "rules.py:echo", spread=0.001, start=real.start).returns
    sealed = whole.filter(pl.col("date") >= pl.date(2027, 6, 1))["net_return"]
    assert (real.holdout_return, real.holdout_days) == (pytest.approx(sealed.sum()), len(sealed))
    assert [trial.holdout_verdict for trial in study] == [None, None, "edge", None]
    alone = edgeproof.confirm("study", "rules.py:echo:lag=3")["rules.py:echo:lag=3"]
    assert (alone.holdout_p, len(alone.holdout_opened)) == (real.holdout_p, 2)
    edgeproof.confirm("study", "rules.py:echo:lag=1..4")
    command(RUN, "study")
    study = edgeproof.load("study")
    assert [trial.holdout_verdict for trial in study] == ["no-edge", "no-edge", "edge", "no-edge"]
    assert study[2].holdout_p > real.holdout_p or study[2].holdout_p < 0.002
    assert "with the hold-out" in Path("study/report.html").read_text()


def test_a_blend_equals_a_longhand_sum_at_equal_risk(command):
    MARKET.with_columns(pl.col("time").dt.truncate("1d")).write_csv("x.csv")
    specs = ["rules.py:echo", "rules.py:opposite:lag=1"]
    *members, blend = edgeproof.run(
        "x.csv", specs, spread=0, start="2025-01-01", blend=True, jobs=1
    )
    days = (blend.decisions["time"] - blend.decisions["time"][0]).dt.total_days().to_numpy()
    expected = np.zeros(len(days))
    for member in members:
        net = member.returns["net_return"].to_numpy()
        risks = [net[: day // 28 * 28].std() * 365.25**0.5 if day >= 28 else np.inf for day in days]
        expected += (
            member.decisions["position"].to_numpy() * np.minimum(0.1 / np.array(risks), 10) / 2
        )
    assert blend.decisions["position"].to_numpy() == pytest.approx(expected, abs=1e-5)
    both = np.corrcoef(*(member.returns["net_return"] for member in members))[0, 1]
    assert blend.correlations[specs[0]][specs[1]] == pytest.approx(both, abs=1e-3)


def test_positions_that_offset_each_other_cost_nothing():
    specs = ["rules.py:echo", "rules.py:opposite"]
    echo, _, blend = edgeproof.run("x.csv", specs, spread=0.0001, blend=True, jobs=1)
    assert blend.gross_return - blend.net_return < 0.05 * (echo.gross_return - echo.net_return)


def test_a_blend_of_a_portfolio_is_confirmed_and_gives_one_list_of_orders(command):
    echoing(2400, seed=7, every=DAY, contract=["H"] * 2400).write_csv("y.csv")
    words = "run x.csv y.csv --spread 0.001 --jobs 1 -s rules.py:echo -s last-move -s buy-and-hold"
    assert command(words, "--blend --holdout 2y --out study").status == 0
    assert "In the hold-out" in command("confirm study -s blend").out
    orders = json.loads(command("signal study -s blend --capital 1e6 --multiplier 10 --json").out)
    assert [(row["instrument"], row["order"] is not None) for row in orders] == [
        ("x", True),
        ("y", True),
    ]
    assert "Reused 7 trials" in command("run study/study.toml").out
    with pytest.raises(InputError, match="two strategies"):
        edgeproof.run("x.csv", "last-move", spread=0, blend=True)


def test_a_hold_out_is_doubted_though_the_whole_could_not_pass():
    moves = 0.004 * np.random.default_rng(0).standard_normal(2400)
    is_sealed = MARKET.select(IS_SEALED).to_series().to_numpy()
    trending = np.where(np.arange(2400) // 100 % 2, 0.001, -0.001)
    frame = bars(100 * np.cumprod(1 + moves + trending * np.where(is_sealed, 1, -1.3)), every=DAY)
    rule = lambda _: pl.int_range(pl.len()) // 100 % 2 * 2 - 1  # noqa: E731
    edgeproof.run({"fund": frame}, rule, spread=0, start=0, holdout=SEAL, out="study")
    (trial,) = edgeproof.confirm("study", rule)
    assert (trial.holdout_verdict, "unmarked_rolls" in trial.holdout_reason) == ("unproven", True)


def test_a_blend_of_objects_is_confirmed_through_the_study_that_holds_them():
    rules = [lambda _: pl.col("close").diff(4).sign(), lambda _: pl.col("close").diff(9).sign()]
    study = edgeproof.run("x.csv", rules, spread=0, blend=True, holdout=SEAL, out="study")
    with pytest.raises(InputError, match="the study that run gave"):
        edgeproof.confirm("study", "blend")
    assert edgeproof.confirm(study, "blend")["blend"].holdout_days > 1000
    assert edgeproof.Paper(study, "blend").position


@pytest.mark.parametrize(("top", "option"), [("blend = true", ""), ("", "--blend")])
def test_a_blend_spans_the_blocks_of_a_study_file(command, top, option):
    MARKET.write_parquet("x.parquet")
    blocks = [f'[[trials]]\nstrategy = "{name}"' for name in ("last-move", "logistic")]
    Path("book.toml").write_text("\n".join([top, 'data = "x.parquet"', "spread = 0", *blocks]))
    assert command(f"run book.toml --out study {option}").status == 0
    assert list(edgeproof.load("study")["blend"].correlations) == ["last-move", "logistic"]


def test_a_blend_that_is_also_combined_can_be_followed():
    data = {"x": MARKET, "y": MARKET.with_columns(pl.col(pl.Float64).reverse())}
    specs = ["last-move", "logistic"]
    study = edgeproof.run(data, specs, spread=0, blend=True, combine=True, out="study")
    assert None not in [each.position for each in edgeproof.signal(study.path, strategy="blend")]


def test_a_rule_that_looks_ahead_only_in_the_hold_out_is_not_followed_after_that_is_seen():
    def rule(frame):
        changes = pl.col("close").diff()
        return frame.select(pl.when(IS_SEALED).then(changes.shift(-1)).otherwise(changes).sign())

    study = edgeproof.run({"x": MARKET}, rule, spread=0, holdout=SEAL, out="study")
    assert edgeproof.confirm(study, rule)[0].holdout_verdict == "looks-ahead"
    (signal,) = edgeproof.signal(study)
    assert (signal.position, signal.verdict) == (None, "looks-ahead")
