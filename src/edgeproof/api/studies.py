"""Running a study, and its result."""

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import polars as pl
from rich.console import RenderableType

from edgeproof.api.results import Result
from edgeproof.errors import InputError
from edgeproof.market.writing import write_text
from edgeproof.report.study_page import study_page
from edgeproof.report.terminal import study_view
from edgeproof.study.folder import StudyFolder
from edgeproof.study.progress import Progress, silent
from edgeproof.study.publishing import publish
from edgeproof.study.requests import Request, expand, listed
from edgeproof.study.run_log import RunLog
from edgeproof.study.runner import update
from edgeproof.study.study_file import read_study_file


class StudyResult(Result):
    """A study as it stood when this was made. Its tables are Polars frames.

    Attributes:
        path: The study folder; None if the run was given no `out`.
        trials: The entries of summary.json.
        decisions, trades, returns: The folder's tables.
        notices: What was reused, recomputed or left unchecked.
    """

    def __init__(self, folder: StudyFolder, log: RunLog | None = None) -> None:
        self.path: Path | None = folder.path
        self.trials = folder.finished_rows()
        self.notices = log.notices if log else []
        self._asked = log.asked if log else [row["trial"] for row in self.trials]
        # Held compressed until asked for, so that a later run can't change them under us.
        names = ("decisions.parquet", "trades.parquet", "returns.parquet", "report.html")
        self._files = {name.split(".")[0]: (folder.path / name).read_bytes() for name in names}

    @cached_property
    def summary(self) -> pl.DataFrame:
        """One row for each trial."""
        nested = ("settings", "paper", "set_aside")
        rows = [{k: v for k, v in row.items() if k not in nested} for row in self.trials]
        return pl.DataFrame(rows, infer_schema_length=None)

    @cached_property
    def decisions(self) -> pl.DataFrame:
        return pl.read_parquet(self._files["decisions"])

    @cached_property
    def trades(self) -> pl.DataFrame:
        return pl.read_parquet(self._files["trades"])

    @cached_property
    def returns(self) -> pl.DataFrame:
        return pl.read_parquet(self._files["returns"])

    @property
    def report(self) -> str:
        return self._files["report"].decode()

    @property
    def ok(self) -> bool:
        """Whether every trial that this run asked for gave a result."""
        return not any(row["error"] for row in self.trials if row["trial"] in self._asked)

    def view(self, width: int) -> RenderableType:
        return study_view(self.trials, width)


_Study = TypeVar("_Study", bound=StudyResult)


def run(
    data: Any,
    strategies: Any = (),
    *,
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    debug: bool = False,
    **settings: Any,
) -> StudyResult:
    """Run every strategy on every instrument in `data`, and judge the trials together.

    Args:
        data: A path, folder, glob or `NAME=PATH`; a Polars or pandas frame; what `read` gave; a
            list of those, or a dict of them by name. Or the path of a study file.
        strategies: A SPEC, a function of bars, a scikit-learn estimator or a `Forecaster`; or a
            list of those.
        out: The study folder, which may hold earlier trials. Without it nothing is kept.
        jobs: How many cores to use; by default all.
        scheduler: The address of a Dask scheduler, to run the trials on its workers instead.
        progress: Called with what is being done, how much is done, and the total if known.
        debug: Raise a trial's error, instead of giving it the verdict `failed`.
        settings: The command's options, such as `start="2016-01-01"` or `spread="2pip"`.
    """
    check_jobs(jobs)
    given = {key: value for key, value in settings.items() if value is not None}
    specs = listed(strategies)
    requests, folder = [Request(data, specs, given)], None if out is None else Path(out)
    if study_file := _study_file(data):
        if specs:
            raise InputError(
                f"{study_file} names its own strategies. Add yours there, not with -s."
            )
        file = read_study_file(study_file)
        requests = [] if file.is_of_swaptions else file.requests(given)
        if (folder := folder or file.folder) is None:
            raise InputError(
                f'{study_file} names no study folder. Give --out, or add out = "study".'
            )
        if file.is_of_swaptions:
            from edgeproof.api.swaptions import run_swaption_file

            if scheduler:
                raise InputError("A swaption study runs on one machine. Leave --scheduler out.")
            return run_swaption_file(file, given, folder, jobs, progress, debug=debug)
    return run_into(
        folder,
        lambda path: _run_requests(
            requests, path, jobs, progress, scheduler=scheduler, debug=debug
        ),
    )


def run_into(out: str | os.PathLike[str] | None, job: Callable[[Path], _Study]) -> _Study:
    """Without `out`, the job runs in a scratch folder that is then removed."""
    if out is not None:
        return job(Path(out))
    with TemporaryDirectory(prefix="edgeproof-") as scratch:
        result = job(Path(scratch))
    result.path = None
    return result


def check_jobs(jobs: int | None) -> None:
    if jobs is not None and jobs < 1:
        raise InputError("--jobs must be at least 1.")


def _run_requests(
    requests: Sequence[Request],
    path: Path,
    jobs: int | None,
    progress: Progress,
    *,
    scheduler: str | None,
    debug: bool,
) -> StudyResult:
    skipped: list[str] = []
    batches = expand(requests, skipped)
    folder = StudyFolder(path)
    with folder.locked(lambda: progress("Waiting for another run into this folder", 0, None)):
        folder.check_kind(swaptions=False)
        log = update(folder, batches, jobs, progress, scheduler=scheduler, debug=debug)
        log.notices[:0] = skipped
        progress("Judging the trials", 0, None)
        write_text(study_page(publish(folder, log.outdated)), folder.path / "report.html")
        return StudyResult(folder, log)


def load(path: str | os.PathLike[str]) -> StudyResult:
    """The result in a study folder, without running anything."""
    folder = StudyFolder(Path(path))
    if folder.holds_swaptions:
        from edgeproof.api.swaptions import SwaptionResult

        return SwaptionResult(folder)
    return StudyResult(folder)


def _study_file(data: Any) -> Path | None:
    only = data[0] if isinstance(data, list | tuple) and len(data) == 1 else data
    named = isinstance(only, str | os.PathLike) and Path(only).suffix.lower() == ".toml"
    return Path(only).expanduser() if named else None
