"""Frames as users have them give what a plain one gives."""

import subprocess
import sys
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import edgeproof
from edgeproof import InputError
from edgeproof.data.files.frames import as_polars

DAYS = pd.bdate_range("2020-01-01", periods=50)
CLOSES = 100 + np.random.default_rng(0).standard_normal(50).cumsum()


def test_columns_convert_as_they_do_through_pyarrow():
    frame = pd.DataFrame(
        {
            "time": DAYS.tz_localize("America/New_York"),
            "utc": DAYS.as_unit("s").tz_localize("UTC"),
            "offset": DAYS.tz_localize("+01:00"),
            "day": [None, *DAYS.date[1:]],
            "text": pd.array(["a", None] * 25, "string[python]"),
            "objects": pd.Series(["a", np.nan] * 25, dtype=object),
            "close": np.where(CLOSES > 100, CLOSES, np.nan),
            "count": pd.array([1, None] * 25, "Int64"),
        }
    )
    assert_frame_equal(as_polars(frame), pl.from_pandas(frame))


def test_no_kind_of_column_needs_pyarrow():
    program = """
from decimal import Decimal
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name == "pyarrow" else find(name, *rest)
import pandas as pd
from edgeproof.data.files.frames import as_polars
days = pd.bdate_range("2020-01-01", periods=2)
columns = {
    "symbol": "IBM",
    "day": days.date,
    "stamps": pd.array(list(days), object),
    "offset": days.tz_localize("+02:00"),
    "stop": [None, None],
    "target": pd.array([1.5, None], object),
    "size": pd.array([1, None], "Int64"),
    "won": pd.array([True, None], "boolean"),
    "side": pd.Categorical(["buy", None]),
    "fee": [Decimal("1.25"), None],
}
frame = as_polars(pd.DataFrame(columns, days.tz_localize("Europe/London")))
for column in frame:
    print(column.name, *column)
print(frame.select("time", "symbol", "day", "target").dtypes)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "time_zone='Europe/London'), String, Date, Float64]" in done.stdout, done.stderr
    assert done.stdout.splitlines()[:-1] == [
        "time 2020-01-01 00:00:00+00:00 2020-01-02 00:00:00+00:00",
        "symbol IBM IBM",
        "day 2020-01-01 2020-01-02",
        "stamps 2020-01-01 00:00:00 2020-01-02 00:00:00",
        "offset 2020-01-01 00:00:00+02:00 2020-01-02 00:00:00+02:00",
        "stop None None",
        "target 1.5 None",
        "size 1 None",
        "won True None",
        "side buy None",
        "fee 1.25 None",
    ], done.stderr


@pytest.mark.parametrize(
    ("cells", "kept"),
    [
        ([1.5, "n/a", None], ["1.5", "n/a", None]),
        ([2**70, 1, None], [str(2**70), "1", None]),
        (pd.arrays.SparseArray([1.5, np.nan]), [1.5, None]),
        ([date(2020, 1, 1), datetime(2020, 1, 1, 5)], [datetime(2020, 1, 1, h) for h in (0, 5)]),
    ],
)
def test_a_column_of_mixed_or_rare_types_loses_no_cell(cells, kept):
    assert as_polars(pd.DataFrame({"cells": cells}))["cells"].to_list() == kept


def test_times_at_an_offset_of_half_an_hour_are_the_same_instants():
    hours = pd.date_range("2020-01-06", periods=50, freq="h", tz="UTC")
    found = edgeproof.read(pd.Series(CLOSES, hours.tz_convert("+05:30"))).frame
    assert_frame_equal(found, edgeproof.read(pd.Series(CLOSES, hours)).frame)


@pytest.mark.parametrize(
    ("index", "times"),
    [
        (DAYS.date, DAYS),
        (DAYS.to_period("D"), DAYS),
        (
            pd.period_range("2020-01", periods=50, freq="M"),
            pd.date_range("2020", periods=50, freq="ME"),
        ),
        (
            pd.period_range("2020", periods=50, freq="h"),
            pd.date_range("2020", periods=50, freq="h"),
        ),
    ],
)
def test_dates_and_periods_in_the_index_are_times(index, times):
    found, plain = (edgeproof.read(pd.Series(CLOSES, one)).frame for one in (index, times))
    assert_frame_equal(found, plain)


@pytest.mark.parametrize("note", [[1, 2], {"a": 1}, timedelta(1), b"x"])
def test_a_column_of_other_things_is_no_series(note):
    plain = pl.DataFrame({"date": DAYS.to_numpy(), "gold": CLOSES, "oil": CLOSES[::-1]})
    found = edgeproof.impute(plain.with_columns(note=pl.Series([note] * 50)))
    assert_frame_equal(found.frame, edgeproof.impute(plain).frame)
    assert "not taken as series: note" in " ".join(found.notes)


def test_two_columns_of_one_name_are_refused():
    with pytest.raises(InputError, match="two columns named 'close'"):
        edgeproof.read(pd.DataFrame(np.c_[CLOSES, CLOSES], DAYS, ["close", "close"]))
