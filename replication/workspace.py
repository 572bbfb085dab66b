"""Where a replication finds its data and keeps its studies."""

import sys
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import tomli_w

import edgeproof
from replication.page import listing

_QUIET_SECONDS = 30

Trial: TypeAlias = dict[str, Any]
"""An entry of summary.json."""


@dataclass
class Workspace:
    data: Path
    scratch: Path
    jobs: int | None = None
    began: float = field(default_factory=time.monotonic)
    last_said: float = 0.0

    def say(self, doing: str) -> None:
        self.last_said = time.monotonic()
        minutes, seconds = divmod(int(self.last_said - self.began), 60)
        print(f"{minutes:2}:{seconds:02}  {doing}", file=sys.stderr, flush=True)

    def progress(self, doing: str, done: float, total: float | None) -> None:
        if total and time.monotonic() - self.last_said > _QUIET_SECONDS:
            self.say(f"  {doing}: {done / total:.0%}")

    def study(self, name: str, blocks: Sequence[dict[str, Any]]) -> edgeproof.StudyResult:
        """Run the `[[trials]]` blocks of a study file, and judge them together."""
        self.say(f"Running the study {name}")
        file = self.scratch / f"{name}.toml"
        file.write_text(tomli_w.dumps({"out": name, "trials": blocks}), "utf-8")
        return whole(edgeproof.run(file, jobs=self.jobs, progress=self.progress))


Result = TypeVar("Result", bound=edgeproof.StudyResult)


def whole(study: Result) -> Result:
    """A page with a failed trial left out would report on a different study."""
    for trial in study.trials:
        if trial["error"]:
            raise RuntimeError(f"{trial['strategy']} on {trial['instrument']}: {trial['error']}")
    return study


def verdicts(trials: Iterable[Trial]) -> str:
    """The count of each verdict, with `edge` named even if there is none."""
    counts = Counter(trial["verdict"] for trial in trials if trial["verdict"])
    edges = counts.pop("edge", 0)
    rest = [f"{count} `{verdict}`" for verdict, count in sorted(counts.items())]
    return listing([f"{edges} `edge`", *rest])
