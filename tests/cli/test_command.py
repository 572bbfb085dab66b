import subprocess
import sys

import pytest

import edgeproof
from edgeproof.api.demo import swaption_demo
from edgeproof.cli import output


def test_simulate_then_run(command):
    assert (
        command("simulate ticks --days 80 --ticks-per-day 900 --edge 0.7 --out a.csv").status == 0
    )
    done = command("run EURUSD=a.csv -s smbr:delta=10pip --out study")
    assert done.status == 0
    assert "The edge is real" in done.out
    assert "before carry" in done.out
    assert edgeproof.load("study").summary["verdict"].to_list() == ["edge"]


def test_the_demo_finds_the_planted_edge_and_rejects_the_other(command):
    done = command("demo --out shown")
    assert done.status == 0
    assert "This data is simulated" in done.out
    study = edgeproof.load("shown")
    assert "on simulated data" in study.report
    verdicts = {
        (row["instrument"], row["verdict"]) for row in study.trials if "smb" in row["strategy"]
    }
    assert verdicts == {
        ("simulated EURUSD with an edge", "edge"),
        ("simulated EURUSD with no edge", "no-edge"),
    }
    assert edgeproof.load("shown/portfolio").summary["verdict"].to_list() == ["edge", "unproven"]
    again = swaption_demo("shown/swaptions")
    assert "on simulated data" in again.report
    assert again.notices == ["Reused 5 trials."]


def test_strategies_lists_parameters_and_defaults(command):
    listing = command("strategies").out
    assert all(
        word in listing for word in ("smbr", "smbtr", "smbma", "delta=25pip", "m=3", "n=unset")
    )
    assert "smbtr" not in command("strategies smbr").out


def test_help_lists_the_commands_in_order_of_need_and_cuts_none_short(command):
    lines = command("--help").out.split("Commands:")[1].strip().splitlines()
    assert [line.split()[0] for line in lines[:4]] == ["demo", "inspect", "run", "signal"]
    assert not any(line.endswith("...") for line in lines)
    assert all("Options:" in command(line.split()[0], "--help").out for line in lines)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-s smbrr", "Did you mean 'smbr'?"),
        ("-s smbr:detla=1pip", "Did you mean 'delta'?"),
        ("-s smbr:m=x", "smbr: m: Input should be a valid integer"),
        ("-s smbr:m=40", "limit of 65,536 states"),
        ("-s smbr:delta=0", "delta must be above zero"),
        ("-s smbr:delta", "key=value"),
        ("-s smbr:m=1,m=2", "sets m twice"),
        ("", "No strategy"),
        ("-s smbr --start 2031-01-01", "is after the end of EURUSD"),
        ("-s smbr --start 01/02/2020", "--start"),
        ("-s smbr --start 1.5", "--start"),
        ("-s smbr --refit often", "--refit"),
        ("-s smbr --commission -1pip", "--commission"),
        ("-s smbr --latency 200", "--latency"),
        ("-s smbr --carry 5", "percent sign"),
        ("-s smbr --tz Mars/Olympus", "Unknown time zone"),
        ("-s smbr --jobs 0", "--jobs"),
        ("-s smbr --select 1s", "--select: it must be at least 1d, not '1s'."),
        ("-s smbr --pip 0", "--pip: it must be above 0"),
        ("-s smbr absent.csv", "No file matches absent.csv"),
    ],
)
def test_bad_input_gets_one_message(command, tick_file, words, message):
    done = command("run", tick_file, words, "--out study")
    assert done.status == 2
    assert message in done.err
    assert done.err.count("\n") == 1
    assert not (tick_file.parent / "study").exists()


def test_rows_set_aside_are_told(command, planted):
    planted.with_columns(bid=planted["bid"].scatter([5, 9], 2.0)).write_csv("eurusd.csv")
    done = command("run eurusd.csv -s smbr --out study")
    assert "2 rows set aside: crossed quote, bid above ask (first at eurusd.csv, row 7)" in done.out
    assert "2 rows set aside" in edgeproof.load("study").report


def test_long_work_reports_progress(command, tick_file, monkeypatch):
    monkeypatch.setattr(output, "_SECONDS_BETWEEN_LOG_LINES", 0)
    assert "Reading EURUSD 120,000 rows" in command("run", tick_file, "-s smbr --out study").err


def test_debug_shows_the_traceback(command):
    with pytest.raises(edgeproof.InputError):
        command("run absent.csv -s smbr --out study --debug")


def imported_by(*words):
    arguments = [sys.executable, "-X", "importtime", "-m", "edgeproof", *map(str, words)]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    return {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}


def test_heavy_imports_are_lazy(tick_file, tmp_path):
    assert not imported_by("--help") & {"numpy", "polars", "numba", "scipy", "sklearn", "jax"}
    used = imported_by("run", tick_file, "-s", "smbr", "--out", tmp_path / "study")
    assert "polars" in used
    assert "jax" not in used
