"""The swaption paper's arithmetic against longhand values, and its Table 6."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import edgeproof
from edgeproof import InputError
from edgeproof.market.units import DAY
from edgeproof.models.nested.families import FAMILIES
from edgeproof.replication.swaptions import protocol
from edgeproof.settings.progress import silent
from edgeproof.strategies.swaption_signals import trade_signals
from edgeproof.study.swaptions.histories import load_histories
from edgeproof.study.swaptions.settings import SwaptionData
from edgeproof.validation.inner_folds import learnable
from edgeproof.validation.samples import NOT_YET, Samples
from markets import echoing

SETTINGS = {"trades": ["1y2y3y"], "holding": "6mo"}


@pytest.fixture
def weekly():
    times = 7 * DAY * np.arange(5)
    known = np.append(times[:4] + 365 * DAY, NOT_YET)
    return Samples(times, np.ones((5, 1)), np.array([0.1, -0.2, 0.3, 0.4, np.nan]), known, times)


@pytest.fixture(scope="module")
def rates():
    return {kind: edgeproof.simulate(kind, days=1050) for kind in ("curves", "vols")}


@pytest.fixture(scope="module")
def histories(rates):
    return load_histories(SwaptionData.check(rates | SETTINGS), silent)


def test_open_trades_are_learned_from_but_never_the_present_one(weekly):
    assert not learnable(weekly, weekly.time[2]).any()
    opened = protocol.with_open_trades(weekly)
    assert learnable(opened, weekly.time[2]).tolist() == [True, True, False, False, False]


def test_unrelated_returns_are_the_known_ones_reversed(weekly):
    np.testing.assert_array_equal(protocol.unrelated(weekly).label, [0.4, 0.3, -0.2, 0.1, np.nan])


def test_the_scores(weekly):
    dates = pl.Series(7 * np.arange(5)).cast(pl.Date)
    calls = {"date": dates, "forecast": [1.0, -2, 3, 4, 9], "signal": [1.0, -1, 0.5, 0, 1]}
    record = protocol.Record.of(pl.DataFrame(calls, strict=False), weekly, np.full(5, 0.02))
    net = np.array([0.08, 0.18, 0.14, 0])
    assert record.correlation == pytest.approx(1)
    assert record.mean_return == pytest.approx(0.1)
    assert record.information_ratio == pytest.approx(0.1 / np.sqrt(np.mean((net - 0.1) ** 2)))


def test_a_studys_forecasts_give_the_signals_of_a_walk_by_the_papers_rule(rates, histories):
    study = edgeproof.swaptions(**rates, models="linear", jobs=1, **SETTINGS)
    rows = histories["1y2y3y"].samples()
    holding = SwaptionData.check(rates | SETTINGS).settings.holding
    for model in ("linear", "z-carry"):
        reused = protocol.papers_signals(study.decisions, model, "1y2y3y", rows, holding)
        walked = trade_signals(
            model, rows, histories.features, start=0, seed=0, holding=holding, rule="paper"
        ).table.drop_nulls("forecast")[:-1]  # the last row lies between two trade dates
        assert reused["date"].to_list() == walked["date"].to_list()
        assert reused["signal"].to_numpy() == pytest.approx(walked["signal"].to_numpy())
        assert reused["signal"].abs().max() > 0.3


def test_table_6_ranks_all_fifteen_and_the_naive_model_repeats_last_week(rates, histories):
    result = edgeproof.replicate("swaptions", list(rates.values()), jobs=1, **SETTINGS)
    table = result.tables["Table 6: ranks, with open trades"]
    assert len(table) == 15
    assert table["Our rank"].cast(float).sum() == sum(range(1, 16))
    assert table.filter(Model="lasso")["Paper's rank"].item() == "3.23"
    rows = histories["1y2y3y"].rows.drop_nulls("excess_return")
    bounds = np.quantile(rows["excess_return"], [0.05, 0.95])
    returns = rows.drop_nulls("return_lag_3")["excess_return"].clip(*bounds)[103:]
    naive = table.filter(Model="naive")["Correlation"].item()
    assert naive == f"{np.corrcoef(returns[:-1], returns[1:])[0, 1]:+.2f}"


@pytest.mark.parametrize(("days", "tables"), [(1130, []), (1400, ["ranks, with open trades"])])
def test_models_that_have_not_yet_traded_are_not_ranked(days, tables):
    data = [edgeproof.simulate(kind, days=days) for kind in ("vols", "curves")]
    result = edgeproof.replicate("swaptions", data, models="lasso", trades="1y1y1y", jobs=1)
    assert [title[9:] for title in result.tables if title.startswith("Table 6: ")] == tables
    assert "too short" in result.document.by_its_protocol
    assert "Give three holding periods" in result.report


def test_data_that_covers_the_papers_dates_is_cut_to_them():
    data = [edgeproof.simulate(k, days=2900, first_day="2006-01-02") for k in ("vols", "curves")]
    result = edgeproof.replicate("swaptions", data, models="linear", trades="1y1y1y", jobs=1)
    first, last = result.tables["Tables 1 and 4: the trades"]["Ours"][1].split(" to ")
    assert "2006-09-01" <= first < "2007-01-01"
    assert last == "2016-09-30"
    opened, closed = (
        float(result.tables[f"Table 6: ranks, {way}"].filter(Model="naive")["Correlation"].item())
        for way in ("with open trades", "without open trades")
    )
    assert opened > closed + 0.3


def test_data_that_will_not_do_gets_a_remedy(rates):
    with pytest.raises(InputError, match=r"takes about 4\.\d years.* they share 4\.0"):
        edgeproof.replicate("swaptions", rates, trades="1y2y3y")
    with pytest.raises(InputError, match="holds no curves"):
        edgeproof.replicate("swaptions", rates["vols"])
    with pytest.raises(InputError, match="holds bars"):
        edgeproof.replicate("swaptions", [*rates.values(), echoing(50)])


def test_a_model_that_fails_is_named_and_left_out_of_the_ranks(rates, monkeypatch):
    def fail(*_):
        raise ArithmeticError("no fit")

    monkeypatch.setitem(FAMILIES, "tree", replace(FAMILIES["tree"], learn=fail))
    result = edgeproof.replicate("swaptions", rates, models="linear,tree", jobs=1, **SETTINGS)
    assert [failure.split()[:2] for failure in result.failures] == [["`tree`", "failed"]]
    assert len(result.tables["Table 6: ranks, with open trades"]) == 5
