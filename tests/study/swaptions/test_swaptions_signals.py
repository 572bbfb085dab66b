"""The recommender on a desk's table, where every number can be worked out longhand."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import edgeproof
from edgeproof.strategies import swaption_signals

WEEKS = 230
HELD = 13
FIRST = 104 + HELD - 1
DATES = [date(2015, 1, 7) + timedelta(weeks=week) for week in range(WEEKS)]


def one_trade(name, seed):
    random = np.random.default_rng(seed)
    features = dict(
        zip(
            ["breakeven_width", "carry_at_expiry", "skew", "vega"],
            random.normal(size=(4, WEEKS)),
            strict=True,
        )
    )
    returns = 0.05 - 0.2 * features["skew"] + 0.05 * random.normal(size=WEEKS)
    returns[-HELD:] = np.nan
    features["skew"][-1] = 1.2 * (-1) ** seed
    columns = {"date": DATES, "trade": name, "return": returns, "cost": 0.01, **features}
    return pl.DataFrame(columns).fill_nan(None)


TABLE = pl.concat([one_trade("a", 0), one_trade("=b", 1)])
A = TABLE.filter(trade="a")


def recommend(table=TABLE, **options):
    return edgeproof.swaptions(table=table, **({"holding": "13w", "jobs": 1} | options))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return recommend(out=tmp_path_factory.mktemp("desk"))


def calls(study, model):
    return study.decisions.filter(strategy=model, instrument="a")


def test_a_planted_dependence_is_found_and_named(study):
    ranking = {row["trade"]: row for row in study.recommendations.to_dicts()}
    assert [ranking[name]["side"] for name in ("a", "=b")] == ["short", "long"]
    assert ranking["a"]["expected_return"] == pytest.approx(0.05 - 0.2 * 1.2, abs=0.04)
    for row in ranking.values():
        assert row["drivers"].split(", ")[0] == "skew"
        assert row["track_record"] > 0.9


def test_mean_and_naive_use_only_returns_known_by_then(study):
    returns = A["return"].to_numpy()
    known = [returns[: week - HELD + 1] for week in range(FIRST, WEEKS)]
    assert calls(study, "mean")["time"][0].date() == DATES[FIRST]
    assert calls(study, "mean")["forecast"].to_list() == pytest.approx([k.mean() for k in known])
    assert calls(study, "naive")["forecast"].to_list() == [k[-1] for k in known]


@pytest.mark.parametrize(
    ("model", "feature"), [("z-breakeven", "breakeven_width"), ("z-carry", "carry_at_expiry")]
)
def test_z_score_rules_match_longhand(study, model, feature):
    column = A[feature]
    scores = ((column - column.rolling_mean(53)) / column.rolling_std(53))[FIRST:]
    expected = [0 if abs(z) < 1 else max(-1, min(1, z / 3)) for z in scores]
    assert calls(study, model)["position"].to_list() == pytest.approx(expected)


@pytest.mark.parametrize("model", ["lasso", "naive"])
@pytest.mark.parametrize("rule", ["record", "paper"])
def test_the_signal_and_the_scores_match_longhand(study, model, rule):
    study = recommend(signal_rule=rule) if rule == "paper" else study
    forecasts, outcomes = calls(study, model)["forecast"].to_numpy(), A["return"].to_numpy()[FIRST:]
    weighted, signals = [], []
    for week, forecast in enumerate(forecasts):
        known = week - HELD + 1
        rho = np.corrcoef(forecasts[:known], outcomes[:known])[0, 1] if known >= 13 else 0
        weighted.append(forecast * rho if rule == "paper" else forecast)
        size = weighted[-1] and weighted[-1] / max(map(abs, weighted[-HELD - 1 :]))
        signals.append(size if rule == "paper" else size * max(rho, 0))
    assert calls(study, model)["position"].to_list() == pytest.approx(signals)
    trades = study.trades.filter(strategy=model, instrument="a")
    assert trades["net_return"].sum() == pytest.approx(
        (signals * outcomes - 0.01 * np.abs(signals))[:-HELD].sum()
    )
    outcomes = np.clip(outcomes, *np.nanquantile(A["return"].to_numpy(), [0.05, 0.95]))
    net = (signals * outcomes - 0.01 * np.abs(signals))[:-HELD]
    score = study.scores.filter(model=model, trade="a").row(0, named=True)
    assert score["mean_return"] == pytest.approx(net.mean())
    assert score["information_ratio"] == (
        pytest.approx(net.mean() / net.std()) if net.any() else None
    )
    assert score["correlation"] == pytest.approx(
        np.corrcoef(forecasts[:-HELD], outcomes[:-HELD])[0, 1]
    )


def test_inner_folds_learn_from_a_year_of_labels_known_before_them(monkeypatch):
    folds, real = [], swaption_signals.NestedRegressor

    def watched(model, cv, *rest):
        folds.append(cv)
        return real(model, cv, *rest)

    monkeypatch.setattr(swaption_signals, "NestedRegressor", watched)
    recommend(A, start=DATES[-2])
    assert [len(cv) for cv in folds] == [5, 5]
    assert len(folds[0][0][0]) == 52
    assert all(test[0] - train[-1] == HELD for cv in folds for train, test in cv)


def test_a_table_has_no_verdict_and_says_why(study):
    books = [row for row in study.trials if row["instrument"] == "book"]
    assert [row["strategy"] for row in books] == ["lasso", *swaption_signals.BASELINES]
    assert all(row["verdict"] is None and "weekly" in row["no_verdict"] for row in books)
    assert "no verdict" in study.report
    assert "'=b" in (study.path / "recommendations.csv").read_text()


def test_a_slow_model_ignores_later_rows_and_the_number_of_cores():
    options = {"models": "tree", "start": DATES[180]}
    whole, cut = recommend(jobs=2, **options), recommend(as_of=DATES[215], **options)
    earlier = whole.decisions.filter(pl.col("time").dt.date() <= DATES[215])
    assert earlier.filter(strategy="tree")["position"].abs().sum() > 0
    assert_frame_equal(earlier.drop("trial"), cut.decisions.drop("trial"), check_exact=True)


def test_a_model_that_raises_fails_alone(command, monkeypatch):
    def broken(*_):
        raise FloatingPointError("overflow")

    monkeypatch.setattr(swaption_signals, "NestedRegressor", broken)
    TABLE.write_csv("desk.csv")
    done = command("swaptions --table desk.csv --holding 13w --out study --jobs 1")
    assert done.status == 1
    assert "FloatingPointError: overflow" in done.out
    study = edgeproof.load("study")
    assert study.summary.filter(verdict="failed")["strategy"].to_list() == ["lasso"]
    assert set(study.decisions["strategy"]) == set(swaption_signals.BASELINES)
    assert study.recommendations.is_empty()


def test_a_rule_without_its_feature_is_left_out_unless_named():
    table = A.drop("carry_at_expiry")
    assert "z-carry needs" in " ".join(recommend(table, models="mean").notices)
    with pytest.raises(edgeproof.InputError, match="column named carry_at_expiry"):
        recommend(table, models="z-carry")


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (A.drop("return"), {}, "no return column"),
        (A.clear(), {}, "no rows"),
        (A.select("date", "trade", "return", "cost"), {}, "no features"),
        (pl.concat([A, A[-1:]]), {}, "two rows for one date"),
        (A.with_columns(vega=pl.Series(["1.5", "oops"] * 115)), {}, "row 2: vega is not a"),
        (A.with_columns(cost=-0.1), {}, "cost is below zero"),
        (A.with_columns(trade=pl.lit("book")), {}, "other than 'book'"),
        (A[:100], {}, r"too short.* about 2\.2 years .* has 1\.9"),
        (A, {"models": "laso"}, "Did you mean 'lasso'"),
        (A, {"trades": "c"}, "Unknown trade"),
        (A, {"as_of": "2001-01-01"}, "before the table begins"),
        (A, {"as_of": "soon"}, "`as_of`: cannot read"),
        (A, {"start": "2040-01-01"}, "after the last date"),
        (A, {"holding": "5m"}, "at least a week"),
        (A, {"nu": 0.3}, "already priced"),
        (A.drop("cost"), {}, "costs are never assumed to be zero"),
        (A, {"cost": "1%"}, "Keep one"),
        (A.drop("cost"), {"cost": 2}, "below 100%"),
        (A, {"vols": A}, "or else `table` alone"),
        (A, {"jobs": 0}, "at least 1"),
    ],
)
def test_bad_input_is_refused_and_leaves_no_folder(table, options, message, tmp_path):
    with pytest.raises(edgeproof.InputError, match=message):
        recommend(table, out=tmp_path / "study", **options)
    assert not (tmp_path / "study").exists()


def test_a_cost_that_is_given_is_charged_as_a_column_of_it_is():
    in_the_table = recommend(A, models="mean")
    given = recommend(A.drop("cost"), models="mean", cost="1%")
    assert given.recommendations.equals(in_the_table.recommendations)
    assert given.results[0].mean_return == in_the_table.results[0].mean_return


def test_a_percent_sign_in_the_table_divides_by_a_hundred():
    signed = A.with_columns(
        pl.format("{}%", 100 * pl.col(name)).alias(name) for name in ("return", "cost")
    )
    plain, found = (
        recommend(one).recommendations.select("expected_return", "cost") for one in (A, signed)
    )
    assert found.row(0) == pytest.approx(plain.row(0))
