"""Clocks and gauges for the benchmarks."""

import contextlib
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

EDGEPROOF = [sys.executable, "-m", "edgeproof"]


@dataclass(frozen=True)
class Result:
    what: str
    value: float
    detail: str = ""
    at_least: float = -math.inf
    at_most: float = math.inf

    @property
    def met(self) -> bool:
        return self.at_least <= self.value <= self.at_most

    def __str__(self) -> str:
        bounds = (("at least", self.at_least), ("at most", self.at_most))
        target = " and ".join(f"{word} {x:.4g}" for word, x in bounds if math.isfinite(x))
        status = ("ok" if self.met else "MISSED") if target else ""
        notes = "; ".join(filter(None, [self.detail, target and f"target {target}"]))
        return f"{status:<6} {self.what}: {self.value:.4g}" + (f" ({notes})" if notes else "")


def market_data() -> Path:
    folder = Path(os.environ.get("EDGEPROOF_TEST_DATA", ""))
    if not (folder / "fx").is_dir():
        sys.exit("This benchmark needs real data. Set EDGEPROOF_TEST_DATA to its folder.")
    return folder.absolute()


def fastest(*jobs: Callable[[], object], rounds: int = 5) -> list[float]:
    """Each job's best time in seconds. They take turns, after one round to warm up."""
    best = [math.inf] * len(jobs)
    for timed in range(rounds + 1):
        for index, job in enumerate(jobs):
            began = time.perf_counter()
            job()
            if timed:
                best[index] = min(best[index], time.perf_counter() - began)
    return best


def run_quietly(command: Sequence[object]) -> None:
    subprocess.run([str(word) for word in command], check=True, capture_output=True)


def time_and_memory(
    command: Sequence[object], statuses: Sequence[int] = (0,)
) -> tuple[float, float]:
    """Seconds, and the peak resident megabytes summed over the command's processes."""
    began, peak = time.perf_counter(), 0
    process = psutil.Popen(
        [str(word) for word in command], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.05)
    if process.returncode not in statuses:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return time.perf_counter() - began, peak / 1e6
