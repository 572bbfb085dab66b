"""The commands in trend.toml and g10.toml run as they are written, on the data beside them."""

import json
import runpy
import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import edgeproof

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture(autouse=True)
def examples(tmp_path):
    shutil.copytree(EXAMPLES, tmp_path / "examples")


def commands_in(name):
    lines = (EXAMPLES / name).read_text().splitlines()
    return [line.partition("edgeproof ")[2] for line in lines if "   edgeproof " in line]


def with_last_days_apart():
    """Take the last three days out of each file, and give their paths."""
    newer = []
    for path in Path("examples/simulated").glob("*.parquet"):
        rows = pl.read_parquet(path)
        is_new = pl.col("time").rank("dense", descending=True) <= 3
        rows.remove(is_new).write_parquet(path)
        rows.filter(is_new).write_parquet(path.name)
        newer.append(path.name)
    return " ".join(newer)


def test_the_data_is_what_its_script_writes():
    runpy.run_path("examples/simulate_data.py", run_name="__main__")
    for path in Path("examples/simulated").glob("*.parquet"):
        assert_frame_equal(
            pl.read_parquet(path), pl.read_parquet(EXAMPLES / "simulated" / path.name)
        )


def test_the_trend_book_runs_and_gives_orders(command):
    run, signal = commands_in("trend.toml")
    signal = signal.replace("NEWER...", with_last_days_apart())
    done = command(run, "--jobs 1")
    assert done.status == 0, done.err
    (result,) = edgeproof.load("study").results
    assert (result.currency, result.verdict, result.max_margin > 0) == ("USD", "no-edge", True)
    Path("held.csv").write_text("instrument,units\nBUND,-2\nEURUSD,20000\n")
    stale = command(signal, "--json")
    assert (stale.status, {leg["withheld"] for leg in json.loads(stale.out)}) == (1, {"too_old"})
    done = command(signal.replace("3d", "99y"), "--json")
    legs = {leg["instrument"]: leg for leg in json.loads(done.out)}
    assert (done.status, len(legs), legs["BUND"]["contract"]) == (0, 13, "BUNDZ24")
    assert sum(bool(leg["units"]) for leg in legs.values()) > 10
    assert legs["BUND"]["order"] == legs["BUND"]["units"] + 2
    assert legs["EURUSD"]["order"] == legs["EURUSD"]["units"] - 20_000


def test_the_g10_blend_runs_and_is_confirmed(command):
    run, confirm = commands_in("g10.toml")
    assert command(run, "--jobs 1").status == 0
    assert "In the hold-out, from 2022" in " ".join(command(confirm).out.split())
