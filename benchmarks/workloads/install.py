"""The last commit, installed as a user would into empty environments outside the checkout."""

import json
import math
import os
import subprocess
import sys
import time
import tomllib
import venv
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import Result, fastest, run_quietly
from edgeproof.api.demo import PLANTED

_CHECKOUT = Path(__file__).parents[2].resolve()
_GIT_URL = f"git+{_CHECKOUT.as_uri()}"
# Root writes where it likes, unless it gives that right up.
_OBEYING_MODES = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
_NETS = """
import edgeproof
bars = {"EURUSD": edgeproof.simulate("bars", days=60, bars="1h")}
study = edgeproof.run(bars, ["cnn-lstm:epochs=2", "gru-cnn:epochs=2"], refit="never", jobs=1)
assert study.ok and study.decisions["forecast"].std() > 0, study
print(*study.summary["verdict"], end="")
"""


def _installed(source: object, folder: Path, *pins: str) -> Path:
    venv.create(folder, with_pip=True)
    run_quietly([folder / "bin" / "python", "-m", "pip", "install", source, *pins])
    return folder


def _lower_bounds() -> list[str]:
    project = tomllib.loads((_CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    needs = [*project["dependencies"], *extras["cluster"], *extras["yahoo"]]
    return [need.replace(">=", "==") for need in needs]


@contextmanager
def _read_only(folder: Path) -> Iterator[None]:
    run_quietly(["chmod", "-R", "a-w", folder])
    try:
        if not _run(["touch", folder / "probe"], folder, folder).returncode:
            raise RuntimeError(f"{folder} is still writable.")
        yield
    finally:
        run_quietly(["chmod", "-R", "u+w", folder])


def _run(command: Sequence[object], at: Path, home: Path) -> subprocess.CompletedProcess[str]:
    """With none of this environment's variables, so neither its packages nor its caches."""
    bare = {"PATH": os.defpath, "HOME": str(home)}
    words = [*_OBEYING_MODES, *map(str, command)]
    return subprocess.run(words, cwd=at, env=bare, capture_output=True, text=True)


def _demo(what: str, environment: Path, home: Path) -> Result:
    with TemporaryDirectory() as folder:
        began, out = time.perf_counter(), Path(folder) / "edgeproof-demo"
        done = _run([environment / "bin" / "edgeproof", "demo"], Path(folder), home)
        seconds = time.perf_counter() - began
        if done.returncode:
            return Result(f"seconds for the demo, {what}", math.nan, done.stderr, at_most=60)
        trials = json.loads((out / "summary.json").read_text("utf-8"))["trials"]
        edges = {trial["instrument"] for trial in trials if trial["verdict"] == "edge"}
        reports = len(list(out.rglob("*.html")))
    detail = f"{reports} reports; an edge on {', '.join(edges) or 'nothing'}"
    right = edges == {PLANTED} and reports == 4
    return Result(
        f"seconds for the demo, {what}", seconds if right else math.nan, detail, at_most=60
    )


def _net(what: str, environment: Path, home: Path) -> Result:
    """The demo trains no net, so it would miss a JAX, Equinox or Optax that is too old."""
    began = time.perf_counter()
    done = _run([environment / "bin" / "python", "-c", _NETS], home, home)
    seconds = math.nan if done.returncode else time.perf_counter() - began
    return Result(f"seconds for two nets, {what}", seconds, done.stdout + done.stderr, at_most=60)


def measure() -> Iterator[Result]:
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        (home := scratch / "home").mkdir()
        run_quietly([sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", scratch, _GIT_URL])
        wheel = _installed(next(scratch.glob("*.whl")), scratch / "wheel")
        with _read_only(wheel):
            yield _demo("from a wheel, in a read-only folder", wheel, home)
            yield _demo("the same again", wheel, home)
            yield _demo("with a read-only home too", wheel, wheel)
            (seconds,) = fastest(lambda: run_quietly([wheel / "bin" / "edgeproof", "--help"]))
            yield Result("seconds for --help", seconds, at_most=0.5)
        yield _demo("from a wheel", wheel, home)
        yield _demo("from a git URL", _installed(_GIT_URL, scratch / "git"), home)
        lowest = _installed(next(scratch.glob("*.whl")), scratch / "lowest", *_lower_bounds())
        yield _demo("with every dependency at its lower bound", lowest, home)
        yield _net("with every dependency at its lower bound", lowest, home)
