"""Run the named benchmarks, or all of them. Exits with 1 if any misses its target."""

import os
import platform
import sys
from importlib import import_module

BENCHMARKS = (
    "sweeps",
    "jobs",
    "commands",
    "ticks",
    "noise",
    "calibration",
    "doubts",
    "stops",
    "books",
    "accounts",
    "soak",
    "limits",
    "anfis",
    "fills",
    "reading",
    "bonds",
    "forecasters",
    "nets",
    "sabr",
    "lasso",
    "swaptions",
    "qgen",
    "forecasts",
    "live",
    "cores",
    "install",
)


def main(names: list[str]) -> int:
    if strangers := set(names) - {*BENCHMARKS, "nautilus"}:  # which needs its own environment
        sys.exit(f"Unknown benchmark {strangers.pop()}. Choose from: {', '.join(BENCHMARKS)}.")
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    missed = 0
    for name in names or BENCHMARKS:
        print(f"\n{name}", flush=True)
        for result in import_module(f"benchmarks.{name}").measure():
            print(f"  {result}", flush=True)
            missed += not result.met
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
