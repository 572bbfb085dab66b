"""Trials' tables come back from their stacks as they were."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from edgeproof.study.store.tables import (
    REPEATS,
    TIMES,
    Arrays,
    changes_only,
    stacked,
    whole_table,
)


@pytest.mark.parametrize("rows", [0, 1, 500])
def test_a_table_comes_back_as_it_was_kept(rows):
    steps = np.random.default_rng(rows).integers(-(10**15), 10**15, rows)
    time = pl.Series("time", np.cumsum(steps)).cast(pl.Datetime("ns", "UTC"))
    side = (pl.int_range(pl.len()) // 7 % 3 - 1).cast(pl.Float64)
    table = time.to_frame().with_columns(
        position=side, forecast=pl.when(side > 0).then(0.5), instrument=pl.lit("A")
    )
    runs = table.select(pl.struct(pl.exclude("time")).rle()).to_series().struct.unnest()
    runs = runs.unnest("value").rename({"len": REPEATS})
    assert len(runs) == -(-rows // 7)
    _, plain, in_runs = stacked(
        [
            {"decisions": table[:3]},
            {"decisions": table},
            {"decisions": runs, TIMES: table[["time"]]},
        ]
    )
    assert_frame_equal(whole_table(plain, "decisions"), table)
    assert_frame_equal(whole_table(in_runs, "decisions"), table)
    assert_frame_equal(changes_only(runs, table[["time"]]), table[::7])


def test_trials_share_a_stack_and_a_table_that_they_share_is_kept_once():
    market = np.arange(5.0)
    trials = [
        {"market": Arrays({"price": market}), "daily": Arrays({"net": np.full(rows, rows / 2)})}
        for rows in (3, 0, 4)
    ]
    first, second, third = stacked(trials)
    assert first["market"] == second["market"] == third["market"]
    assert first["daily"].stack is third["daily"].stack
    assert [each["daily"].frame()["net"].to_list() for each in (first, second, third)] == [
        [1.5] * 3,
        [],
        [2.0] * 4,
    ]
