"""Portfolios, equal risk, grids and selection."""

import io
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import edgeproof
from edgeproof import InputError
from markets import echoing

DAYS = np.busday_offset("2020-01-06", np.arange(300))
PAIRS = [f"{code}USD" for code in ("AUD", "EUR", "GBP", "NZD")]
PAIRS += [f"USD{code}" for code in ("CAD", "CHF", "DKK", "JPY", "MXN", "NOK", "SEK", "ZAR")]
FOLLOW = pl.col("close").diff().sign()


def long_frame(names=PAIRS):
    random = np.random.default_rng(0)
    parts = []
    for place, name in enumerate(names):
        closes = (1 + place) * np.cumprod(1 + 0.006 * random.standard_normal(len(DAYS)))
        rows = pl.DataFrame({"time": DAYS, "symbol": name, "close": closes})
        # Some start late, and each has holidays of its own.
        parts.append(rows[17 * place :].filter(pl.Series(random.random(300 - 17 * place) > 0.03)))
    return pl.concat(parts).sort("time", "symbol")


@edgeproof.portfolio
def trend(bars, span=5):
    return 1.5 * pl.col("close").diff(span).sign().over("symbol")


def _ranked(bars):
    score = pl.col("close").pct_change(5).over("symbol")
    return bars.with_columns(score=score).with_columns(position=pl.col("score").sign() / 4)


def _ranked_in_pandas(bars):
    score = bars.groupby("symbol")["close"].pct_change(5).to_numpy()
    return bars.assign(score=score, position=np.sign(score) / 4)


@pytest.mark.filterwarnings("ignore:The inplace keyword")
@pytest.mark.parametrize("by", [["time", "score"], ["symbol", "time"]])
def test_a_frame_whose_rows_were_sorted_is_matched_by_time_and_symbol(by):
    def in_polars(bars):
        return _ranked(bars).sort(by)

    def indexed(bars: pd.DataFrame):
        return _ranked_in_pandas(bars).sort_values(by)

    def numbered(bars: pd.DataFrame):
        return indexed(bars).reset_index()

    def in_place(bars: pd.DataFrame):
        bars[["score", "position"]] = _ranked_in_pandas(bars)[["score", "position"]].to_numpy()
        bars.sort_values(by, inplace=True)
        bars.dropna(subset="score", inplace=True)
        return bars

    rules = [lambda bars: _ranked(bars)["position"], in_polars, indexed, numbered, in_place]
    study = edgeproof.run(long_frame(PAIRS[:3]), [*map(edgeproof.portfolio, rules)], spread=0)
    plain, *others = study.decisions.partition_by("trial")
    assert len(others) == 4
    for found in others:
        assert_frame_equal(found.drop("trial", "strategy"), plain.drop("trial", "strategy"))


def test_a_rule_may_rename_and_index_the_frame_that_it_is_given():
    def indexed(bars: pd.DataFrame):
        positions = _ranked_in_pandas(bars)["position"].to_numpy()
        bars.index = pd.MultiIndex.from_arrays([bars.index, bars.pop("symbol")])
        return bars.assign(position=positions)

    def shortened(bars: pd.DataFrame):
        return _ranked_in_pandas(bars).assign(symbol=bars["symbol"].str[:3])

    def renamed(bars):
        positions = _ranked(bars).select("position")
        bars.columns = [name.title() for name in bars.columns]
        return positions

    rules = [lambda bars: _ranked(bars)["position"], indexed, shortened, renamed]
    found = edgeproof.run(
        long_frame(PAIRS[:3]), [*map(edgeproof.portfolio, rules)], spread=0
    ).results
    assert [(one.error, one.net_return) for one in found] == [(None, found[0].net_return)] * 4


def test_a_series_with_shuffled_numbers_is_refused_by_name():
    def shuffled(bars: pd.DataFrame):
        return _ranked_in_pandas(bars).reset_index().sort_values(["time", "score"])["position"]

    study = edgeproof.run(long_frame(PAIRS[:3]), edgeproof.portfolio(shuffled), spread=0)
    assert "rows whose numbers are shuffled" in study.results[0].error


def test_a_masked_array_and_a_dict_of_series_say_what_they_mean():
    def plain(bars):
        return (bars["close"].diff() > 0).fill_null(False)

    def masked(bars):
        return np.ma.masked_array(np.ones(len(bars)), ~plain(bars).to_numpy())

    def backwards(bars: pd.DataFrame):
        return {"position": (bars["close"].diff() > 0)[::-1]}

    study = edgeproof.run(long_frame(PAIRS[:1]), [plain, masked, backwards], spread=0)
    first, *others = (one["position"].to_list() for one in study.decisions.partition_by("trial"))
    assert others == [first, first]


def test_a_book_of_twelve_pairs_equals_a_longhand_sum():
    frame, expected = long_frame(), {}
    for name in PAIRS:
        prices = frame.filter(symbol=name)["close"].to_numpy()
        wanted = np.r_[np.zeros(6), 1.5 * np.sign(prices[5:] - prices[:-5])][: len(prices)]
        dollars = position = units = entry = 0.0
        for price, target in zip(prices, [*wanted[:-1], 0], strict=True):
            if target != position:
                rate = 1 if name.endswith("USD") else 1 / price
                bought = target / (price * rate) - units
                dollars += (units * (price - entry) - abs(bought) * price * 1e-4) * rate
                position, units, entry = target, units + bought, price
        expected[name] = dollars
    study = edgeproof.run(frame, trend, spread="2bp", start=0)
    (book,) = study.results
    assert {one.instrument: one.net_return for one in book.instruments} == pytest.approx(expected)
    assert (
        book.net_return
        == pytest.approx(sum(expected.values()))
        == study.returns["net_return"].sum()
    )
    assert (book.currency, book.instrument) == ("USD", "12 instruments")
    assert sum(one.cost_share for one in book.instruments) == pytest.approx(1)
    assert dict(
        study.trades.group_by("instrument").agg(pl.col("net_return").sum()).rows()
    ) == pytest.approx(expected)


def test_a_steepener_equals_a_longhand_sum():
    random = np.random.default_rng(0)
    two, ten = (level + np.cumsum(random.normal(0, 0.04, 300)) for level in (2, 3))
    curve = pl.DataFrame({"time": DAYS, "3m": 1.0, "2y": two, "10y": ten})

    @edgeproof.portfolio
    def steepener(bars):
        return pl.col("symbol").replace_strict({"2y": -1, "10y": 1})

    # A natural cubic spline through three points bends most at the middle one, and not at its ends.
    short_chord = (two - 1) / (2 - 0.25)
    long_chord = (ten - two) / (10 - 2)
    bend = 3 * (long_chord - short_chord) / (10 - 0.25)
    slope_at_two = short_chord + bend * (2 - 0.25) / 3
    slope_at_ten = long_chord + bend * (10 - 2) / 6

    def payer(rate, years, slope):
        duration = 0.0
        for end in np.arange(1, 2 * years + 1) / 2:
            par = 1 + short_chord * (end - 0.25) if end < 2 else two + long_chord * (end - 2)
            duration += 0.5 * (1 - par / 100 * duration) / (1 + par / 200)
        drag = (rate - 1) / duration + slope
        # Each day's change is worth the annuity at the new yield, over the duration that sized it.
        gains = (np.diff(rate) * duration[1:] / duration[:-1])[1:]
        return (gains.sum() - (drag[1:-1] * np.diff(DAYS[1:]).astype(int)).sum() / 365) / 100

    (book,) = edgeproof.run({"2y": curve, "10y": curve}, steepener, spread="0.5bp", start=0).results
    expected = payer(ten, 10, slope_at_ten) - payer(two, 2, slope_at_two) - 1e-4
    assert book.net_return == pytest.approx(expected)


def test_a_portfolio_of_one_equals_the_plain_trial():
    data, settings = {"EURUSD": echoing(2400, 0.2)}, {"spread": "1pip", "carry": "3%"}
    plain = edgeproof.run(data, lambda bars: FOLLOW, **settings)
    alone = edgeproof.run(data, edgeproof.portfolio(lambda bars: FOLLOW.over("symbol")), **settings)
    for table in ("summary", "decisions", "trades", "returns"):
        assert_frame_equal(*(getattr(study, table).drop("trial") for study in (plain, alone)))


@pytest.mark.parametrize(
    "leak",
    [
        pl.col("close").pct_change().shift(-1).over("symbol").sign(),
        (pl.col("close") > pl.col("close").mean().over("symbol")),
        pl.col("close").shift(-4) > pl.col("close"),
    ],
)
def test_a_portfolio_that_reads_later_rows_looks_ahead(leak):
    (found,) = edgeproof.audit(long_frame(PAIRS[:3]), edgeproof.portfolio(lambda bars: leak))
    assert found.verdict == "looks-ahead"


def test_a_portfolio_may_read_across_one_time_but_not_a_bar_that_closes_later():
    across = edgeproof.portfolio(lambda bars: pl.col("close") / pl.col("close").sum().over("time"))
    hourly, daily = (
        echoing(1200, start=datetime(2024, 1, 1, tzinfo=UTC)),
        echoing(50, every=timedelta(days=1), start=datetime(2024, 1, 1, tzinfo=UTC)),
    )
    assert edgeproof.audit(long_frame(PAIRS[:3]), across)[0].verdict == "clean"
    assert edgeproof.audit({"a": hourly, "b": daily}, across)[0].verdict == "looks-ahead"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (long_frame(["EURUSD", "GBPJPY"]), "share no currency.*`currency=USD`"),
        (
            {
                "bond": echoing(50),
                "ten": echoing(50).select("time", pl.col("close").alias("yield")),
            },
            "ten is a yield and bond is a price",
        ),
        ({"a": echoing(50), "b": echoing(50, start=datetime(2024, 1, 1))}, "b has none"),
    ],
)
def test_a_portfolio_that_cannot_be_added_up_says_why(data, message):
    with pytest.raises(InputError, match=message):
        edgeproof.run(data, trend, spread=0)


def test_combined_instruments_carry_equal_risk():
    def market(seed, size):
        return echoing(1500, 0.2, seed=seed, every=timedelta(days=1)).select(
            "time", close=100 * (pl.col("close") / 100) ** size
        )

    study = edgeproof.run(
        {"calm": market(1, 1), "wild": market(2, 10)}, lambda bars: FOLLOW, spread=0, combine=True
    )
    book = study.results[-1]
    sizes = (
        study.decisions.filter(trial=book.trial)
        .group_by("instrument")
        .agg(pl.col("position").abs().mean())
    )
    assert dict(sizes.rows())["calm"] / dict(sizes.rows())["wild"] == pytest.approx(10, rel=0.1)
    assert book.annual_volatility == pytest.approx(0.1 / 2**0.5, rel=0.1)
    assert (book.corrected_for, book.settings["combine"]) == (3, True)


def test_a_portfolio_goes_live_leg_by_leg(tmp_path):
    (tmp_path / "rule.py").write_text(
        "import edgeproof, polars as pl\n@edgeproof.portfolio\ndef rule(bars):\n"
        "    bars = bars.with_columns(move=pl.col('close').pct_change().over('symbol'))\n"
        "    return bars.select(pl.col('move').rank().over('time') / 4)\n"
    )
    frame, spec, settings = (
        long_frame(PAIRS[2:6]),
        f"{tmp_path}/rule.py:rule",
        {"spread": "1bp", "start": "2020-06-01"},
    )
    early, late = (
        frame.filter(pl.col("time") <= DAYS[250].item()),
        frame.filter(pl.col("time") > DAYS[250].item()),
    )
    first = edgeproof.run(early, spec, out=tmp_path / "study", **settings)
    whole = edgeproof.run(frame, spec, **settings).decisions.sort("time", "instrument")
    last = dict(whole.group_by("instrument").last()["instrument", "position"].rows())
    assert {one.instrument: one.position for one in edgeproof.signal(first.path, late)} == last
    at_once, singly = edgeproof.Paper(first.path, spec), edgeproof.Paper(first.path, spec)
    found = list(at_once.follow(io.BytesIO(late.write_csv().encode())))
    assert [(one.instrument, one.position) for one in found] == whole[len(first.decisions) :][
        "instrument", "position"
    ].rows()
    assert at_once.positions == last
    by_row = [one for row in late.to_dicts() for one in singly.quote(**row)]
    assert [(one.position, one.profit) for one in by_row[:150]] == [
        pytest.approx((one.position, one.profit)) for one in found[:150]
    ]


def test_a_pandas_function_gets_a_frame_indexed_by_time():
    def in_pandas(bars: pd.DataFrame):
        assert isinstance(bars.index, pd.DatetimeIndex)
        return np.sign(bars.close.diff(5).dropna())

    @edgeproof.portfolio
    def as_a_book(bars: "pd.DataFrame"):
        wide = bars.pivot(columns="symbol", values="close").apply(lambda own: own.dropna().diff(5))
        return 1.5 * np.sign(wide).stack().dropna()

    for data, rules in (
        (echoing(300), [in_pandas, lambda _: pl.col("close").diff(5).sign()]),
        (long_frame(PAIRS[:3]), [as_a_book, trend]),
    ):
        ours, theirs = edgeproof.run(data, rules, spread=0).decisions.partition_by("trial")
        assert ours["position"].equals(theirs["position"])


def test_ranges_and_grids_make_the_same_trials_with_their_parameters_as_columns(tmp_path):
    (tmp_path / "rule.py").write_text(
        "def rule(bars, n, days=1.0):\n    return days * bars['close'].diff(n).sign()\n"
    )

    def rule(bars, n, days=1.0):
        return days * bars["close"].diff(n).sign()

    strategies = (
        f"{tmp_path}/rule.py:rule:n=2..4,days=0.5..1.0:0.5",
        edgeproof.grid(rule, n=range(2, 5), days=np.array([0.5, 1])),
    )
    typed, made = (
        edgeproof.run(echoing(300), one, spread=0).summary["n", "param_days", "net_return"]
        for one in strategies
    )
    assert_frame_equal(typed, made)
    assert typed["n", "param_days"].rows()[:3] == [(2, 0.5), (2, 1.0), (3, 0.5)]
    moves = edgeproof.run(
        echoing(300), edgeproof.grid("smbr:delta=10..30:10bp", m=[1, 2]), spread=0
    )
    assert moves.summary["delta"].unique(maintain_order=True).to_list() == ["10bp", "20bp", "30bp"]


@pytest.mark.parametrize(
    ("pairs", "message"), [("m=9..2", "not a range"), ("m=1..900000000", "limit for a study")]
)
def test_a_bad_range_is_refused_at_once(pairs, message):
    with pytest.raises(InputError, match=message):
        edgeproof.run(echoing(50), f"smbr:{pairs}", spread=0)


def test_selection_trades_the_best_settings_so_far(tmp_path):
    (tmp_path / "rule.py").write_text(
        "def rule(bars, lag):\n    return bars['close'].diff().shift(lag).sign()\n"
    )
    frame = echoing(400, 0.12, lag=2, every=timedelta(days=1), start=datetime(2020, 1, 1))
    settings = {"spread": "1bp", "start": "2020-02-01", "select": "30d", "out": tmp_path / "study"}
    study = edgeproof.run(frame, f"{tmp_path}/rule.py:rule:lag=0..3", **settings)
    *members, chosen = (study.decisions.filter(trial=one.trial) for one in study.results)
    returns = [
        study.returns.filter(trial=one.trial)["net_return"].to_numpy() for one in study.results
    ]
    expected = [0.0] * 30
    for first in range(30, len(chosen), 30):
        best = np.argmax([net[:first].mean() / net[:first].std() for net in returns[:4]])
        expected += members[best]["position"][first : first + 30].to_list()
    assert chosen["position"].to_list() == expected
    assert study.results[-1].corrected_for == 5
    assert edgeproof.run(study.path / "study.toml").notices == ["Reused 5 trials."]
    assert edgeproof.signal(study.path)[-1].position == expected[-1]


def test_the_g10_example_runs(real_data, command):
    example = f"{edgeproof.__path__[0]}/../../examples/g10.py:carry_momentum"
    data, rates = (
        real_data / "fx" / "spot_daily_h10.parquet",
        real_data / "fx" / "policy_rates_daily_bis.csv",
    )
    assert (
        command(
            "run",
            data,
            "--rates",
            rates,
            "-s",
            example,
            "--rates-gaps keep --spread 2bp --out study",
        ).status
        == 0
    )
    (book,) = edgeproof.load("study").results
    assert (book.currency, len(book.instruments), book.verdict) == ("USD", 12, "no-edge")
