import numpy as np
import pandas as pd
import polars as pl
import pytest

import edgeproof
from edgeproof import InputError
from edgeproof.settings.declare import ReadKeywords
from edgeproof.settings.reading import ReadOptions

SMALL_QGEN = "qgen:ancillas=1,epochs=10,horizon=3"


def walks(rows=200, names=("a", "b"), seed=0):
    """Prices whose log changes have a deviation of 1% and a correlation of 0.8."""
    covariance = 1e-4 * (0.8 + 0.2 * np.eye(len(names)))
    changes = np.random.default_rng(seed).multivariate_normal([0] * len(names), covariance, rows)
    dates = pd.bdate_range("2020-01-06", periods=rows, name="date")
    return pd.DataFrame(100 * np.exp(changes.cumsum(axis=0)), dates, list(names))


def test_a_forecast_continues_the_weekdays_with_bands_of_the_true_width(command):
    prices = walks(1000)
    prices.to_csv("in.csv")
    done = command("forecast in.csv --steps 9 --out ahead.csv --model var")
    assert done.status == 0
    assert "random guess" in done.out
    ahead = pd.read_csv("ahead.csv", index_col="time", parse_dates=True)
    assert f"{ahead['a_q05'].iloc[-1]:.5g} to {ahead['a_q95'].iloc[-1]:.5g}" in done.out
    assert list(ahead)[:6] == ["a", "b", "a_q05", "a_q25", "a_q75", "a_q95"]
    assert list(ahead.index) == list(pd.bdate_range(prices.index[-1], periods=10)[1:])
    assert ahead["b"].iloc[0] == pytest.approx(prices["b"].iloc[-1], rel=0.003)
    width = np.log(ahead["a_q95"] / ahead["a_q05"]).iloc[-1]
    assert width == pytest.approx(2 * 1.645 * 0.01 * 3, rel=0.15)
    again = edgeproof.impute("ahead.csv").frame
    assert again.columns == ["time", "a", "b", "a_filled", "b_filled"]


def test_quantiles_name_their_columns_and_match_the_normal_law(command):
    walks(1500).to_csv("in.csv")
    done = command("forecast in.csv --steps 4 --out o.csv --model naive --quantiles 0.975,0.01,0.5")
    last = pl.read_csv("o.csv").row(-1, named=True)
    assert list(last)[:6] == ["time", "a", "b", "a_q01", "a_q50", "a_q97.5"]
    assert last["a_q50"] == last["a"]
    moves = np.log([last["a_q01"] / last["a"], last["a_q97.5"] / last["a"]])
    np.testing.assert_allclose(moves, [-2.326 * 0.02, 1.96 * 0.02], rtol=0.15)
    assert f"{last['a_q01']:.5g}" in done.out
    assert edgeproof.impute("o.csv").frame.columns == ["time", "a", "b", "a_filled", "b_filled"]
    assert all(title in done.out for title in ("Calm", "Wild", "R²"))
    assert edgeproof.forecast(walks(9), 1, quantiles=0.001).frame.columns[3] == "a_q00.1"


def test_a_change_across_months_of_missing_rows_is_not_one_days():
    prices = walks(900, ["a"])
    prices.iloc[-3:] *= 1.2
    result = edgeproof.forecast(prices.drop(prices.index[-400:-3]), 1, model="naive")
    low, median, high = result.frame.select("a_q05", "a", "a_q95").row(0)
    assert median == pytest.approx(prices["a"].iloc[-1])
    assert np.log(high / low) == pytest.approx(2 * 1.645 * 0.01, rel=0.15)
    assert "skips ahead in 1 place" in " ".join(result.notes)


@pytest.mark.parametrize("horizon", [1, 12])
def test_the_entropy_chart_has_five_steps_whatever_the_horizon(horizon):
    result = edgeproof.forecast(walks(40), 1, model=f"qgen:ancillas=1,epochs=2,horizon={horizon}")
    assert result._outcome.entropy.shape == (5, 2)


def test_scenarios_keep_the_dependence_and_follow_the_seed():
    def draw(seed):
        return edgeproof.scenarios(walks(600), 3, 2000, model="var", seed=seed).frame

    frame = draw(1)
    assert frame.columns == ["path", "time", "a", "b"]
    moves = frame.select(pl.col("a", "b").log().diff().over("path")).drop_nulls()
    assert np.corrcoef(moves.to_numpy().T)[0, 1] == pytest.approx(0.8, abs=0.06)
    assert frame.equals(draw(1))
    assert not frame.equals(draw(2))


@pytest.mark.parametrize("model", ["linear", "neighbours", "markov", "var", SMALL_QGEN])
def test_impute_flags_every_gap_and_touches_nothing_else(command, model):
    holed = walks().mask(np.random.default_rng(1).random((200, 2)) < 0.08)
    holed.iloc[:2, 0] = holed.iloc[-1, 1] = holed.iloc[50] = np.nan
    holed.to_csv("in.csv")
    done = command(f"impute in.csv --out out.csv --model {model}")
    assert "beyond its first value" in done.out
    out = pl.read_csv("out.csv")
    values, gaps = out.select("a", "b").to_numpy(), holed.isna().to_numpy()
    np.testing.assert_array_equal(out.select("a_filled", "b_filled").to_numpy(), gaps)
    np.testing.assert_array_equal(values[~gaps], holed.to_numpy()[~gaps])
    np.testing.assert_allclose(values, walks().to_numpy(), rtol=0.04)
    assert (values[0, 0] == holed["a"].dropna().iloc[0]) == (model == "linear")


def test_without_a_model_the_comparison_finds_that_the_other_series_helps(command):
    holed = walks(400)
    holed.iloc[20::20, 0] = np.nan
    result = edgeproof.impute(holed)
    assert result.comparison["model"].to_list() == ["neighbours", "linear", "markov", "var", "qgen"]
    assert result.model != "linear"
    assert "Entanglement in qgen" in result.report
    assert result.reason in repr(result).replace("\n", "")


def test_different_calendars_are_aligned_and_explained():
    a, b = walks()["a"], walks()["b"].drop(walks().index[[10, 11, -1]])
    result = edgeproof.forecast({"a": a, "b": b}, 1, model="naive")
    assert "b lacks 2 times" in " ".join(result.notes)
    assert "starts from the last one" in " ".join(result.notes)
    assert result.frame["time"][0] > a.index[-1]
    assert result.frame["a"][0] == pytest.approx(a.iloc[-1])
    moves = np.log(walks()).diff().dropna()
    followed = np.polyfit(moves["a"], moves["b"], 1)[0] * moves["a"].iloc[-1]
    assert np.log(result.frame["b"][0] / b.iloc[-1]) == pytest.approx(followed, rel=0.2)
    filled = edgeproof.impute({"a": a, "b": b}, model="linear").frame
    assert filled["b_filled"].arg_true().to_list() == [10, 11, 199]


def test_a_series_that_ended_long_ago_is_not_carried():
    prices = walks()
    prices.iloc[150:, 1] = np.nan
    result = edgeproof.forecast(prices, 1, model="naive")
    assert result.frame["time"][0] == prices.index[150]
    assert "50 later rows are not used" in " ".join(result.notes)


@pytest.mark.parametrize("model", ["naive", "markov", "var", SMALL_QGEN])
def test_a_constant_series_stays_constant(model):
    frame = edgeproof.scenarios(walks(60).assign(b=3.3), 4, 5, model=model).frame
    assert frame["b"].unique().to_list() == [3.3]
    assert frame["a"].n_unique() > 5


def test_one_short_series_gets_the_simplest_model_and_a_shorter_one_a_message():
    result = edgeproof.forecast(walks(8, ["a"]), 3)
    assert (result.model, result.comparison, len(result.frame)) == ("naive", None, 3)
    with pytest.raises(InputError, match="2 steps with every value"):
        edgeproof.forecast(walks(3), 3)


def test_the_circuit_is_written_and_names_stay_text(command, tmp_path):
    walks(80, ["<b>x</b>", "=1+1"]).to_csv("in.csv")
    done = command(f"forecast in.csv --steps 2 --out out.csv --model {SMALL_QGEN} --qasm c.qasm")
    assert done.status == 0
    assert (tmp_path / "c.qasm").read_text().count("qubit q") == 5
    assert "'=1+1" in pl.read_csv("out.csv").columns
    page = (tmp_path / "out.html").read_text("utf-8")
    assert "Loss of qgen" in page
    assert "<b>x</b>" not in page


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("impute in.csv --out in.csv", "one of the inputs"),
        ("forecast in.html --steps 1 --out in.parquet", "one of the inputs"),
        ("scenarios in.csv --steps 1 --paths 1 --out o.csv --qasm in.csv", "one of the inputs"),
        ("impute in.csv --out o.csv --qasm o.html", "where the table or report goes"),
        ("forecast in.csv --steps 1001 --out o.csv", "--steps"),
        ("scenarios in.csv --steps 1000 --paths 100000 --out o.csv", "the limit is 20,000,000"),
        ("forecast in.csv --steps 1 --out o.csv --model qgen", "the limit is 10"),
        ("forecast in.csv --steps 1 --out o.csv --quantiles 5,95", "between 0 and 1"),
        ("forecast in.csv --steps 1 --out o.csv --quantiles low", "between 0 and 1"),
        ("forecast in.csv --steps 9 --out o.csv --quantiles 1e-6", "milder quantiles"),
        ("forecast in.csv --steps 1 --out o.csv --model qgen:layer=2", "Did you mean 'layers'"),
        ("forecast in.csv --steps 1 --out o.csv --model qgen:layers=x", "qgen: layers"),
        ("forecast in.csv --steps 1 --out o.csv --model var --qasm c.qasm", "var has none"),
        ("impute in.csv --out o.csv --model lstm", "Choose from: linear"),
        ("impute in.csv --out o.csv --series a,z", "Unknown series 'z'"),
    ],
)
def test_bad_requests_are_refused_and_write_nothing(command, tmp_path, words, complaint):
    text = walks(60, "abdefg").to_csv()
    for name in ("in.csv", "in.html"):
        (tmp_path / name).write_text(text)
    done = command(words)
    assert (done.status, complaint in done.err) == (2, True), done.err
    assert [path.read_text() for path in tmp_path.iterdir()] == [text, text]


def test_every_option_for_reading_is_a_typed_keyword():
    assert ReadKeywords.__annotations__.keys() == ReadOptions.model_fields.keys()


def test_real_shares_start_from_their_traded_closes(real_data):
    files = [real_data / "equities" / f"{name}.csv" for name in ("GOOG", "IBM")]
    frame = edgeproof.forecast(files, 1, model="naive").frame
    closes = [pl.read_csv(file)["Close"][-1] for file in files]
    assert frame.select("GOOG", "IBM").row(0) == pytest.approx(closes)


def test_real_negative_rates_use_plain_differences(real_data):
    curve = pl.read_parquet(real_data / "rates" / "ecb_aaa_spot_2004_2025.parquet")
    known = curve.filter(pl.col("date").dt.year().is_between(2018, 2020))
    result = edgeproof.scenarios(known, 5, 100, series="1y,5y,10y", model="markov")
    assert result.frame["1y"].max() < 0
    assert (
        "Plain differences, for rates and for values that reach zero: 1y, 5y, 10y." in result.notes
    )


def test_the_demo_says_that_it_is_simulated(tmp_path):
    from edgeproof.api.demo import forecast_demo

    result = forecast_demo(tmp_path / "forecast.csv")
    assert (result.model, len(result.frame)) == ("qgen", 20)
    assert "on simulated data" in result.report


@pytest.mark.parametrize("job", ["forecast", "scenarios", "impute"])
def test_the_report_names_a_file_and_not_its_folder(job, tmp_path):
    folder = tmp_path / "a private desk"
    folder.mkdir()
    prices = walks()
    prices.iloc[50, 0] = np.nan
    prices.iloc[[0, 2, 1, *range(3, len(prices))]].to_csv(folder / "in.csv")
    sizes = {"forecast": [3], "scenarios": [3, 10], "impute": []}[job]
    report = getattr(edgeproof, job)(folder / "*.csv", *sizes, model="var").report
    assert "in.csv, read as" in report
    assert "in.csv, row" in report
    assert "private desk" not in report
