"""The command as a process of its own: its stdout, its files and Ctrl-C."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import edgeproof
from markets import echoing

BARS = echoing(400)
COMMAND = [sys.executable, "-m", "edgeproof"]
NOISY = """
import atexit, os
atexit.register(os.write, 1, b"at the exit\\n")
def rule(bars):
    os.write(1, b"noise\\n")
    return bars["close"].diff().sign()
"""


@pytest.fixture(autouse=True)
def bars(command):
    BARS[:380].write_csv("bond.csv")


def test_what_a_rule_writes_to_the_descriptor_of_stdout_goes_to_stderr():
    Path("noisy.py").write_text(NOISY)
    run = ["run", "bond.csv", "--spread", "0", "--out", "study", "-s", "noisy.py:rule"]
    subprocess.run([*COMMAND, *run], capture_output=True, check=True)
    done = subprocess.run([*COMMAND, "signal", "study", "--json"], capture_output=True)
    assert (len(json.loads(done.stdout)), b"noise" in done.stderr) == (1, True)
    paper = [*COMMAND, "paper", "study", "-s", "noisy.py:rule"]
    done = subprocess.run(paper, input=BARS[380:].write_csv().encode(), capture_output=True)
    assert len([json.loads(line) for line in done.stdout.splitlines()]) == 20
    assert b"noise" in done.stderr


def test_a_state_file_serves_one_paper_at_a_time(command):
    edgeproof.run("bond.csv", "last-move", spread=0, out="study")
    words = ["paper", "study", "-s", "last-move", "--state", "state"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, *words], **pipes) as first:
        first.stdin.write(BARS[380:390].write_csv().encode())
        first.stdin.flush()
        assert json.loads(first.stdout.readline())["number"] == 1
        second = command(words)
        first.kill()
    assert (second.status, "another process is paper trading" in second.err) == (2, True)
    older = edgeproof.Paper("study", "last-move", state="state")
    newer = edgeproof.Paper("study", "last-move", state="state")
    with pytest.raises(edgeproof.InputError, match="a newer Paper"):
        older.quotes(BARS[390:])
    assert newer.quotes(BARS[390:])[-1].number == 20


@pytest.mark.skipif(sys.platform == "win32", reason="signals a group of processes")
@pytest.mark.parametrize("seconds", [0, 0.1, 0.3])
def test_ctrl_c_while_it_starts_is_one_line(seconds):
    Path("slow.py").write_text("import time\ndef rule(bars):\n    time.sleep(60)\n")
    words = ["run", "bond.csv", "--spread", "0", "--out", "study", "-s", "slow.py:rule"]
    with subprocess.Popen([*COMMAND, *words], stderr=subprocess.PIPE, process_group=0) as run:
        while not psutil.Process(run.pid).children():  # a worker is the first thing that it starts
            assert run.poll() is None
            time.sleep(0.001)
        time.sleep(seconds)
        os.killpg(run.pid, signal.SIGINT)
        assert (run.stderr.read(), run.wait()) == (b"Interrupted.\n", 130)


@pytest.mark.skipif(sys.platform == "win32", reason="has no signal to raise")
def test_ctrl_c_in_code_that_a_library_generated_has_the_same_status():
    """Dataclasses and named tuples are made by `exec`, so much of the start is spent there."""
    Path("starting.py").write_text(
        "from edgeproof.cli import commands, main\n"
        "commands.dispatch = lambda *_: exec('import signal; signal.raise_signal(2)')\n"
        "main()\n"
    )
    done = subprocess.run([sys.executable, "-m", "starting"], capture_output=True)
    assert (done.stderr, done.returncode) == (b"Interrupted.\n", 130)


def test_the_entry_point_loads_no_library_before_it_can_catch_ctrl_c():
    program = "import sys, edgeproof.cli; print({'typer', 'rich', 'numpy'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", program]).strip() == b"set()"


@pytest.mark.parametrize(
    "words",
    [
        "convert bond.csv",
        "forecast bond.csv --steps 2 --model naive",
        "scenarios bond.csv --steps 2 --paths 3 --model naive",
        "impute bond.csv --model linear",
    ],
)
def test_out_replaces_only_what_edgeproof_wrote(command, words):
    assert [command(words, "--out out.csv").status for _ in range(2)] == [0, 0]
    edited = Path("out.csv").read_text() + "my own row\n"
    Path("out.csv").write_text(edited)
    done = command(words, "--out out.csv")
    assert (done.status, "out.csv is there already" in done.err) == (2, True)
    assert Path("out.csv").read_text() == edited
