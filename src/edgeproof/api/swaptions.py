"""The swaption recommender, and its result."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rich.console import RenderableType

from edgeproof.api.studies import StudyResult, check_jobs, run_into
from edgeproof.errors import InputError
from edgeproof.market.writing import write_text
from edgeproof.report.swaption_page import swaption_page
from edgeproof.report.swaption_terminal import swaption_view
from edgeproof.study.folder import StudyFolder
from edgeproof.study.progress import Progress, silent
from edgeproof.study.run_log import RunLog
from edgeproof.study.study_file import StudyFile
from edgeproof.study.swaptions.publishing import publish, published_study
from edgeproof.study.swaptions.requests import Book, Inputs, books_for, books_of_entries
from edgeproof.study.swaptions.running import update


class SwaptionResult(StudyResult):
    """A `StudyResult` in which the instrument is a trade, or `book` for all of a model's trades.

    Attributes:
        recommendations: The lead model's ranked trades, as in recommendations.csv.
        scores: The paper's figures for each model and trade.
        signals: Every model's signal for each trade, on the as-of date.
        notes: The assumptions and extrapolations behind the prices.
    """

    def __init__(self, folder: StudyFolder, log: RunLog | None = None) -> None:
        super().__init__(folder, log)
        self._study = study = published_study(folder, self.trials)
        self.recommendations, self.scores = study.recommendations, study.scores
        self.signals, self.notes = study.signals, study.notes

    def view(self, width: int) -> RenderableType:
        return swaption_view(self._study, width)


def swaptions(
    vols: Any = None,
    curves: Any = None,
    *,
    table: Any = None,
    models: str | Sequence[str] = (),
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    progress: Progress = silent,
    debug: bool = False,
    **settings: Any,
) -> SwaptionResult:
    """Price, score and rank mid-curve calendar spreads, and judge each model's book.

    Args:
        vols, curves: Histories of swaption vols and of curves: paths, frames, or what `read` gave.
        table: Instead of those, a desk's own `date, trade, return`, features and optional `cost`.
        models: Names, or `all`. The first leads; by default lasso. The baselines always run.
        out: The study folder, which may hold earlier books. Without it nothing is kept.
        jobs: How many cores to use; by default all.
        progress: Called with what is being done, how much is done, and the total if known.
        debug: Raise a model's error, instead of giving it the verdict `failed`.
        settings: The command's options, such as `as_of="2024-06-28"` or `trades=["1y2y3y"]`.
    """
    check_jobs(jobs)
    inputs = Inputs.check(settings | {"vols": vols, "curves": curves, "table": table})
    books = books_for(models, inputs)
    return run_into(out, lambda path: _run_books(books, path, jobs, progress, debug=debug))


def run_swaption_file(
    file: StudyFile,
    overrides: dict[str, Any],
    out: Path,
    jobs: int | None,
    progress: Progress,
    *,
    debug: bool,
) -> SwaptionResult:
    try:
        books = books_of_entries(file.entries, file.home, overrides)
    except InputError as error:
        raise InputError(f"{file.path}: {error}") from None
    return _run_books(books, out, jobs, progress, debug=debug)


def _run_books(
    books: list[Book], path: Path, jobs: int | None, progress: Progress, *, debug: bool
) -> SwaptionResult:
    folder = StudyFolder(path)
    with folder.locked(lambda: progress("Waiting for another run into this folder", 0, None)):
        log = update(folder, books, jobs, progress, debug=debug)
        progress("Judging the books", 0, None)
        page = swaption_page(published_study(folder, publish(folder, log)))
        write_text(page, folder.path / "report.html")
        return SwaptionResult(folder, log)
