import gc
import os
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import settings

import edgeproof
from edgeproof.cli import main
from edgeproof.study.workers.process import THREAD_LIMITS, collect_seldom

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure():
    """Tests run side by side, so threads within one would only wait for each other.

    This reaches the processes of pytest-xdist, which start later.
    """
    os.environ.update(dict.fromkeys(THREAD_LIMITS, "1"))
    os.environ["POLARS_WARN_UNSTABLE"] = "1"  # a warning from our own code is an error


def pytest_collection_finish():
    collect_seldom()
    gc.freeze()  # or every full collection walks all that the tests have imported


@pytest.fixture(scope="session", autouse=True)
def user_state(tmp_path_factory):
    """Nothing that the tests run is remembered for the real user."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))
    os.environ.pop("COLUMNS", None)  # nor does their terminal wrap the output


@pytest.fixture(scope="session", autouse=True)
def unsynced_files():
    """No test can see a power cut, so none waits for the disk."""
    with patch("os.fsync", lambda descriptor: None):
        yield


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("EDGEPROOF_TEST_DATA", "missing"))
    if not (folder / "fx").is_dir():
        pytest.skip("needs real market data: set EDGEPROOF_TEST_DATA to its folder")
    return folder.resolve()


@pytest.fixture(scope="session")
def planted():
    """120 days of ticks in which a move of 10 pips repeats 65% of the time."""
    return edgeproof.simulate(seed=3, days=120, ticks_per_day=1000, edge=0.65)


@pytest.fixture
def tick_file(planted, tmp_path):
    planted.write_parquet(tmp_path / "eurusd.parquet")
    return tmp_path / "eurusd.parquet"


@dataclass
class Finished:
    status: int
    out: str
    err: str


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs the command in this process, in an empty folder. Strings are split at spaces."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        lists = (word.split() if isinstance(word, str) else word for word in words)
        arguments = [str(w) for word in lists for w in (word if isinstance(word, list) else [word])]
        with pytest.raises(SystemExit) as stop:
            main(arguments)
        return Finished(stop.value.code or 0, *capsys.readouterr())

    return run
