import numpy as np
import polars as pl
import pytest
from scipy.stats import norm

import edgeproof
from edgeproof.errors import InputError
from edgeproof.rates import sabr
from edgeproof.rates.market import MarketOptions, SwaptionMarket

DATES = np.busday_offset("2020-01-01", np.arange(400))
TENORS = {"3m": 0.25, "1y": 1, "2y": 2, "5y": 5, "10y": 10, "20y": 20}
ROWS = np.arange(len(DATES))
TIME, VOL = pl.col("date"), pl.col("normal_vol_bp")


def curve_table(level=4.0):
    moves = np.random.default_rng(0).normal(0, [0.05, 0.02], (len(DATES), 2)).cumsum(axis=0)
    rates = {k: level + moves[:, 0] + moves[:, 1] * np.exp(-t / 4) for k, t in TENORS.items()}
    return pl.DataFrame({"date": DATES, **rates})


def vol_table(offsets=(0,)):
    axes = np.meshgrid(ROWS, [3, 12, 60], [1, 5, 10], offsets, indexing="ij")
    row, months, tenor, offset = (axis.ravel() for axis in axes)
    alpha = (80 + months / 6 - tenor + row / 100) / 1e4
    smile = sabr.normal_vol(0, offset / 1e4, 0, alpha, 0.2 + row / 2000, 0.5)
    grid = {"expiry_months": months, "tenor_years": tenor, "strike_offset_bp": offset}
    return pl.DataFrame({"date": DATES[row], **grid, "normal_vol_bp": 1e4 * smile})


CURVES, VOLS, CUBE = curve_table(), vol_table(), vol_table((-100, -50, 0, 50, 100))
LOGNORMAL = VOLS.with_columns(VOL / 4).rename({"normal_vol_bp": "black_vol_pct"})


@pytest.fixture
def build(tmp_path):
    def market(curves=CURVES, vols=VOLS, **options):
        curves.write_parquet(tmp_path / "curves.parquet")
        vols.write_parquet(tmp_path / "vols.parquet")
        read = (edgeproof.read(tmp_path / f"{name}.parquet") for name in ("curves", "vols"))
        return SwaptionMarket.build(*read, MarketOptions.check(options))

    return market


def test_vols_are_linear_inside_the_grid_and_flat_below_it(build):
    market = build(vols=VOLS.filter((pl.col("tenor_years") != 5) | (TIME.ne(DATES[0]))))
    assert 1e4 * market.atm_vol(0, [0, 0.1, 0.25, 3], 4) == pytest.approx([76.5, 76.5, 76.5, 82])
    assert market.vol(0, 3, 4, [-0.02, 0.02]) == pytest.approx([0.0082, 0.0082])
    assert market.funding(ROWS) == pytest.approx(CURVES["3m"].to_numpy() / 100)
    assert all(words in " ".join(market.notes) for words in ("taken as flat", "3 missing"))


def test_smiles_are_fitted_at_negative_rates(build):
    market = build(curve_table(-1.0), CUBE)
    quotes = CUBE.filter(date=DATES[300])
    months, tenor, offset, vol = quotes.drop("date").to_numpy().T
    assert 1e4 * market.vol(300, months / 12, tenor, offset / 1e4) == pytest.approx(vol, rel=1e-6)


@pytest.mark.parametrize("beta", [0, 0.5])
def test_a_given_smile_passes_through_the_quote(build, beta):
    market = build(rho=0.3, nu=0.4, beta=beta, shift=0.01)
    low, middle, high = market.vol(5, 5, 5, [-0.01, 0, 0.01])
    assert middle == pytest.approx(market.atm_vol(5, 5, 5), rel=1e-11)
    assert high > max(low, middle)


def test_lognormal_quotes_keep_their_value(build):
    market = build(vols=LOGNORMAL, shift=0.01)
    value = (market.forward(0, 1, 5) + 0.01) * (2 * norm.cdf(0.77 / 4 / 2) - 1)
    assert market.atm_vol(0, 1, 5) == pytest.approx(value * np.sqrt(2 * np.pi), rel=1e-10)


def test_correlations_are_those_of_the_last_year_smoothed_across_expiries(build):
    market = build()
    year = ROWS[(market.days >= market.days[380] - 365) & (ROWS <= 380)]
    expiries = np.append(np.arange(0, 5, 0.25), np.arange(5, 11))
    raw = [np.corrcoef(np.diff(market.forward(year, one, [[10], [1]])))[0, 1] for one in expiries]
    near = np.exp(-(((expiries - 2) / 2.5) ** 2) / 4)
    longhand = 1 - np.exp(np.polyfit(expiries - 2, np.log(1 - np.array(raw)), 1, w=near)[1])
    found = market.correlation(ROWS, 2, 10, 1)
    assert found[380] == pytest.approx(longhand, rel=1e-10)
    assert (np.isnan(found) == (market.days < market.days[0] + 91)).all()


def test_given_correlations(build, tmp_path):
    assert build(correlation="0.9").correlation([0, 9], 1, 5, 2) == pytest.approx([0.9, 0.9])
    path = tmp_path / "correlations.csv"
    path.write_text(
        "date,long_tenor,short_tenor,correlation\n2020-01-02,5,2,0.8\n2020-01-06,5,2,0.7\n"
    )
    market = build(correlation=str(path))
    expected = [np.nan, 0.8, 0.8, 0.7]
    assert market.correlation(ROWS[:4], 1, 5, 2) == pytest.approx(expected, nan_ok=True)
    with pytest.raises(InputError, match="no correlation for long_tenor 10"):
        market.correlation(0, 1, 10, 2)
    path.write_text("long_tenor,short_tenor,correlation\n5,2,80\n")
    with pytest.raises(InputError, match="row 2"):
        build(correlation=path)
    with pytest.raises(InputError, match="cannot read"):
        build(correlation=tmp_path / "absent.csv")


@pytest.mark.parametrize("cut", [1, 120, 250])
def test_later_quotes_change_nothing(build, cut):
    late = TIME.ge(DATES[200])
    vols = CUBE.filter(late | ((pl.col("strike_offset_bp") == 0) & (pl.col("expiry_months") > 3)))
    curves = CURVES.with_columns(pl.when(late).then(pl.col("5y", "20y")))

    def values(market):
        row, expiry = ROWS[:cut, None], np.array([0.1, 0.6, 3.3])
        vol, correlation = market.vol(row, expiry, 4, 0.01), market.correlation(row, expiry, 9, 2)
        return np.array([market.forward(row, expiry, 9), vol, correlation])

    early = (table.filter(TIME.lt(DATES[cut])) for table in (curves, vols))
    whole = values(build(curves, vols, rho=0.1, nu=0.3))
    np.testing.assert_allclose(values(build(*early, rho=0.1, nu=0.3)), whole, rtol=1e-10)


RATES = pl.col(*TENORS)
SPRING = TIME.is_between(DATES[50], DATES[100])


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"curves": CURVES.with_columns(RATES / 100)}, "look like fractions"),
        ({"curves": CURVES.with_columns(RATES * 100)}, "like basis points"),
        ({"curves": CURVES.with_columns(RATES / (1 + 99 * SPRING))}, "unit seems to change"),
        ({"vols": VOLS.with_columns(VOL / 100)}, "wrong unit"),
        ({"vols": VOLS.with_columns(VOL * 100)}, "wrong unit"),
        ({"vols": LOGNORMAL.with_columns(pl.col("black_vol_pct") / 100)}, "in percent"),
        ({"vols": VOLS.rename({"normal_vol_bp": "black_vol_pct"})}, "look normal"),
        ({"vols": VOLS.with_columns(VOL / 4)}, "look lognormal"),
        ({"vols": LOGNORMAL.rename({"black_vol_pct": "vol"})}, "would suit either"),
        ({"vol_type": "lognormal"}, "labels its vols normal"),
        ({"vols": VOLS.filter(~SPRING)}, "missing from vols"),
        ({"curves": CURVES.filter(~SPRING)}, "missing from curves"),
        ({"vols": VOLS.with_columns(TIME.dt.offset_by("5y"))}, "no dates in common"),
        ({"vols": CUBE.filter(pl.col("strike_offset_bp") != 0)}, "no at-the-money"),
        ({"correlation": 90}, "from -1 to 1"),
        ({"rho": 0.2}, "without `nu`"),
    ],
)
def test_bad_input_names_its_cause(build, given, cause):
    with pytest.raises(InputError, match=cause):
        build(**given)


def test_the_user_may_insist_on_vols_of_an_odd_size(build):
    market = build(vols=VOLS.with_columns(VOL / 4), vol_type="normal")
    assert market.atm_vol(0, 1, 5) == pytest.approx(0.0077 / 4)


def test_bad_dates_are_left_out_and_counted(build):
    curves = CURVES.with_columns(pl.when(TIME.ne(DATES[7])).then(pl.col("5y", "10y", "20y")))
    vols = VOLS.filter(TIME.ne(DATES[3])).with_columns(VOL * (1 + 99 * (TIME.eq(DATES[9]))))
    market = build(curves, vols)
    assert (market.days == np.delete(DATES, [3, 7, 9]).astype(int)).all()
    assert all(str(day) in " ".join(market.notes) for day in DATES[[3, 7, 9]])


def test_a_grid_too_small_names_the_trade(build):
    market = build(CURVES.drop("20y"))
    market.require("fits", 5, 5)
    for expiry, tenor, cause in [(6, 1, "expiry of 6y"), (1, 11, "tenor of 11y"), (5, 6, "curve")]:
        with pytest.raises(InputError, match=f"trade big needs .*{cause}"):
            market.require("big", expiry, tenor)


def real(folder, *names):
    return [edgeproof.read(folder / f"rates/{name}.parquet") for name in names]


def test_real_smiles_survive_their_wild_days(real_data):
    files = real(real_data, "ust_par_yields_1990_2024", "usd_sofr_smile_cubes_2024")
    market = SwaptionMarket.build(*files, MarketOptions())
    grid = np.ix_(range(len(market.days)), [0.1, 1, 2, 5, 10, 30], [1, 5, 10], [-0.01, 0.01])
    shape = market.vol(*grid) / market.atm_vol(*grid[:3])
    assert 0.7 < shape.min() < 0.95 < 1.05 < shape.max() < 1.5
    assert any("set aside" in note for note in market.notes)


def test_real_lognormal_vols_are_not_taken_for_normal(real_data):
    files = real(real_data, "usd_libor_swaps_2001_2021", "usd_libor_atm_black_with_forwards_2016")
    assert 0.006 < SwaptionMarket.build(*files, MarketOptions()).atm_vol(0, 5, 5) < 0.01
    files[1].style = "normal"
    with pytest.raises(InputError, match="look lognormal"):
        SwaptionMarket.build(*files, MarketOptions())
