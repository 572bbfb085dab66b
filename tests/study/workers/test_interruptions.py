"""Runs that are killed, or lose a worker, end with the results of an undisturbed one."""

import errno
import json
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from zipfile import ZipFile

import psutil
import pytest
from polars.testing import assert_frame_equal

import edgeproof
from edgeproof import InputError
from edgeproof.study.store.packs import Packs
from edgeproof.study.workers import cluster
from markets import echoing

# The trial of span 4 says where it is running, and waits there for as long as it is told to.
RULE = """
import os, pathlib, time
here = pathlib.Path(__file__).parent
def rule(bars, span):
    if span == 4 and (here / "hold").exists():
        (here / "pid").write_text(str(os.getpid()))
        while (here / "hold").exists():
            time.sleep(0.02)
    return bars["close"].diff(span).sign()
"""


@pytest.fixture
def grid(tmp_path):
    (tmp_path / "rules.py").write_text(RULE)
    echoing(1600, 0.3).write_parquet(tmp_path / "bond.parquet")
    return tmp_path / "bond.parquet", f"{tmp_path}/rules.py:rule:span=1|2|3|4|5|6"


@pytest.fixture
def start():
    """Starts Python modules, and ends whichever of them are left."""
    with ExitStack() as stack:

        def launch(*words, stderr=subprocess.DEVNULL):
            arguments = [sys.executable, "-m", *map(str, words)]
            process = subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=stderr)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        yield launch


def wait_for_text(path):
    deadline = time.monotonic() + 120
    while not (path.exists() and path.read_text()):
        assert time.monotonic() < deadline, f"{path} never came"
        time.sleep(0.05)
    return path.read_text()


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def run_words(grid, out):
    return "edgeproof", "run", grid[0], "-s", grid[1], "--spread", "0", "--out", out


def assert_undisturbed(out, grid):
    found, expected = edgeproof.load(out), edgeproof.run(*grid, spread=0)
    assert found.trials == expected.trials
    assert_frame_equal(found.trades, expected.trades)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_a_killed_run_resumes(grid, tmp_path, start, how):
    (tmp_path / "hold").touch()
    run = start(*run_words(grid, tmp_path / "study"), "--jobs", "1")
    wait_for_text(tmp_path / "pid")
    deadline = time.monotonic() + 20
    packs = Packs(tmp_path / "study" / "trials")
    while len(packs.records()) < 2:  # the third may be in the batch of the one that waits
        assert time.monotonic() < deadline, "the first trials were not saved"
        time.sleep(0.05)
    workers = psutil.Process(run.pid).children(recursive=True)
    run.send_signal(how)
    assert run.wait() != 0
    deadline = time.monotonic() + 20
    while any(map(is_alive, workers)):
        assert time.monotonic() < deadline, "a worker outlived its run"
        time.sleep(0.05)
    (tmp_path / "hold").unlink()
    saved = len(packs.records())
    again = edgeproof.run(*grid, spread=0, out=tmp_path / "study")
    assert again.notices == [f"Reused {saved} trials."]
    assert_undisturbed(tmp_path / "study", grid)


def test_a_full_disk_loses_only_the_batch_in_progress(grid, tmp_path, command, monkeypatch):
    write = ZipFile.writestr
    packs = set()

    def until_full(archive, name, content):
        packs.add(archive.filename)
        if len(packs) == 2 and name.endswith(".arrows"):
            raise OSError(errno.ENOSPC, "No space left on device")
        write(archive, name, content)

    with monkeypatch.context() as patch:
        patch.setattr(ZipFile, "writestr", until_full)
        done = command(*run_words(grid, tmp_path / "study")[1:], "--jobs", "1")
    assert (done.status, ".zip: No space left" in done.err) == (2, True)
    assert edgeproof.run(*grid, spread=0, out=tmp_path / "study").notices == ["Reused 1 trial."]
    assert_undisturbed(tmp_path / "study", grid)


def test_two_runs_into_one_folder_take_turns(grid, tmp_path, start):
    (tmp_path / "hold").touch()
    first = start(*run_words((grid[0], grid[1].replace("|5|6", "")), tmp_path / "study"))
    wait_for_text(tmp_path / "pid")

    def let_go(doing, *_):
        if doing.startswith("Waiting"):
            (tmp_path / "hold").unlink()

    edgeproof.run(
        grid[0], grid[1].replace("1|2|3|4|", ""), spread=0, out=tmp_path / "study", progress=let_go
    )
    assert first.wait() == 0
    assert_undisturbed(tmp_path / "study", grid)


def test_a_lost_workers_trials_are_run_again(grid, tmp_path, start):
    local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    start("dask", "scheduler", *local, "--port", 0, "--scheduler-file", tmp_path / "scheduler.json")
    address = json.loads(wait_for_text(tmp_path / "scheduler.json"))["address"]
    workers = [
        start("dask", "worker", address, *local, "--nthreads", 1, "--no-nanny") for _ in range(2)
    ]
    (tmp_path / "hold").touch()
    run = start(*run_words(grid, tmp_path / "study"), "--scheduler", address)
    busy = int(wait_for_text(tmp_path / "pid"))
    (victim,) = (worker for worker in workers if worker.pid == psutil.Process(busy).ppid())
    victim.kill()
    victim.wait()
    (tmp_path / "hold").unlink()
    assert run.wait(120) == 0
    assert_undisturbed(tmp_path / "study", grid)


def test_a_lost_scheduler_is_one_line(grid, tmp_path, start):
    local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    file = tmp_path / "scheduler.json"
    scheduler = start("dask", "scheduler", *local, "--port", 0, "--scheduler-file", file)
    address = json.loads(wait_for_text(file))["address"]
    start("dask", "worker", address, *local, "--nthreads", 1, "--no-nanny")
    (tmp_path / "hold").touch()
    with (tmp_path / "errors").open("w") as errors:
        run = start(*run_words(grid, tmp_path / "study"), "--scheduler", address, stderr=errors)
    wait_for_text(tmp_path / "pid")
    scheduler.kill()
    assert run.wait(120) == 2
    lines = (tmp_path / "errors").read_text().splitlines()
    assert [line for line in lines if not line.startswith(("Running", "Waiting"))] == [
        f"Error: The scheduler at {address} was lost. Run again to go on from here."
    ]


def test_an_unreachable_scheduler_is_a_clear_error(grid, monkeypatch):
    monkeypatch.setattr(cluster, "_SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            edgeproof.run(*grid, spread=0, scheduler=f"tcp://127.0.0.1:{unused.getsockname()[1]}")


@pytest.fixture
def local_cluster():
    from distributed import LocalCluster

    options = {"processes": False, "protocol": "tcp://", "dashboard_address": None}
    with LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", **options) as found:
        yield found


def test_a_trial_that_exits_on_a_cluster_fails_no_other(grid, tmp_path, local_cluster):
    (tmp_path / "rules.py").write_text(
        RULE.replace('span == 4 and (here / "hold").exists()', "span == 2 and os._exit(1)")
    )
    study = edgeproof.run(*grid, spread=0, scheduler=local_cluster.scheduler_address)
    assert [one.verdict == "failed" for one in study.results] == [False, True, *[False] * 4]


def test_a_cluster_that_loses_every_worker_ends_the_run(grid, local_cluster, monkeypatch):
    def lose_them(doing, *_):
        if doing.startswith("Running") and local_cluster.workers:
            local_cluster.scale(0)

    monkeypatch.setattr(cluster, "_SECONDS_FOR_A_WORKER", 1)
    with pytest.raises(InputError, match="has had no workers"):
        edgeproof.run(
            *grid, spread=0, scheduler=local_cluster.scheduler_address, progress=lose_them
        )


def test_another_version_of_dask_is_named(grid, local_cluster, monkeypatch):
    from distributed import Client

    real = Client.get_versions

    def older(client):
        found = real(client)
        found["scheduler"]["packages"]["distributed"] = "2024.1.0"
        return found

    monkeypatch.setattr(Client, "get_versions", older)
    with pytest.raises(InputError, match=r"2024\.1\.0 on the scheduler"):
        edgeproof.run(*grid, spread=0, scheduler=local_cluster.scheduler_address)
