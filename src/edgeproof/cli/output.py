"""Messages, results and progress."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from rich.console import Console
from rich.progress import BarColumn, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bars

from edgeproof.report.terminal.console import text
from edgeproof.settings.progress import Progress

if TYPE_CHECKING:
    from edgeproof.api.forecasts import SeriesResult
    from edgeproof.api.study_result import StudyResult

_SECONDS_BETWEEN_LOG_LINES = 5
_WIDTH_OF_A_LOG = 160


def console(*, stderr: bool = False) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    return Console(
        stderr=stderr, width=None if stream.isatty() or "COLUMNS" in os.environ else _WIDTH_OF_A_LOG
    )


def say(message: str, style: str = "") -> None:
    console().print(text(message, style), soft_wrap=True)


def complain(message: str) -> None:
    console(stderr=True).print(
        text("Error: ", "bold red") + text(message, "not bold default"), soft_wrap=True
    )


def report_line(folder: Path | None) -> str:
    return f"Report: {Path(folder or '', 'report.html')}"


@contextmanager
def reserved_stdout() -> Iterator[TextIO]:
    """Give the only way to stdout. Whatever else is written there goes to stderr.

    The descriptor is never put back, since compiled code may flush its buffers at the exit.
    """
    stream: TextIO = sys.stdout
    if sys.stdout is sys.__stdout__:
        stream.flush()
        reserved = os.dup(stream.fileno())
        os.dup2(sys.stderr.fileno(), stream.fileno())
        stream = open(reserved, "w", encoding=stream.encoding, errors="replace", closefd=False)  # noqa: SIM115
    with redirect_stdout(sys.stderr):
        yield stream
    stream.flush()


def show_study(result: "StudyResult") -> None:
    screen = console()
    screen.print(result.view(screen.width))
    say("\n".join(["", *result.notices, report_line(result.path)]))


def show_series(result: "SeriesResult") -> None:
    screen = console()
    screen.print(result.view(screen.width))
    say(f"\nWrote {', '.join(map(str, result.files))}")


def _count(done: float, total: float | None) -> str:
    return f"{done / total:.0%} of {total:,.0f}" if total else f"{done:,.0f} rows" if done else ""


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """Show progress as a live bar on a terminal, or as a line every few seconds in a log."""
    screen = console(stderr=True)
    if not screen.is_terminal:
        last = time.monotonic()

        def log(doing: str, done: float, total: float | None) -> None:
            nonlocal last
            if time.monotonic() - last >= _SECONDS_BETWEEN_LOG_LINES:
                last = time.monotonic()
                screen.print(text(f"{doing} {_count(done, total)}"), soft_wrap=True)

        yield log
        return
    label = TextColumn("{task.description}", markup=False)
    with Bars(
        SpinnerColumn(), label, BarColumn(), TimeElapsedColumn(), console=screen, transient=True
    ) as bars:
        task = bars.add_task("Starting", total=None)

        def draw(doing: str, done: float, total: float | None) -> None:
            bars.tasks[0].total = total  # `update` can't go back to an unknown total
            description = text(f"{doing} {_count(done, total)}").plain
            bars.update(task, description=description, completed=min(done, 0.999 * (total or 0)))

        yield draw
