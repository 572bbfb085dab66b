"""Forecasts, scenarios and gap filling for several related series."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Unpack

import polars as pl
from rich.console import RenderableType

from edgeproof.api.outputs import check_replaceable, note_written
from edgeproof.api.results import Result
from edgeproof.data.files.writing import check_table_name, write_table, write_text
from edgeproof.data.panels import Panel, read_panel
from edgeproof.data.sources import spare_inputs
from edgeproof.errors import InputError
from edgeproof.forecasting import jobs
from edgeproof.forecasting.histories import check_size
from edgeproof.forecasting.jobs import Outcome
from edgeproof.forecasting.settings import Request
from edgeproof.report.html.forecast_page import forecast_page, is_forecast_page
from edgeproof.report.terminal.forecasts import forecast_view
from edgeproof.settings.declare import Data, PathLike, ReadKeywords
from edgeproof.settings.progress import Progress, silent
from edgeproof.settings.reading import ReadOptions
from edgeproof.threads import on_one_thread


class SeriesResult(Result):
    """What `forecast`, `scenarios` and `impute` give.

    Attributes:
        frame: The table that is written to `out`.
        model: The name of the model that made it; None if there was no inner gap to fill.
        reason: Why that model.
        circuit_weight: If `qgen` made it, the circuit's weight in it, from 0 to 1. Otherwise None.
        comparison: A row for each model tried on the history; None if none could be.
        notes: How the data was read, aligned and differenced.
        files: What was written.
    """

    def __init__(self, outcome: Outcome, *, simulated: bool = False) -> None:
        self._outcome, self._simulated = outcome, simulated
        self.frame, choice = outcome.frame, outcome.choice
        self.model, self.reason = choice.name, choice.reason
        self.comparison = choice.comparison.table if choice.comparison else None
        self.circuit_weight: float | None = (
            choice.tried["qgen"].latest.memory_ if choice.name == "qgen" else None
        )
        self.notes = outcome.notes
        self.files: list[Path] = []

    @cached_property
    def report(self) -> str:
        return forecast_page(self._outcome, simulated=self._simulated)

    def view(self, width: int) -> RenderableType:
        return forecast_view(self._outcome)


def forecast(
    data: Data,
    steps: int,
    *,
    quantiles: str | float | Sequence[float] | None = None,
    out: PathLike | None = None,
    model: str | None = None,
    series: str | Sequence[str] = (),
    seed: int | None = None,
    qasm: PathLike | None = None,
    progress: Progress = silent,
    **options: Unpack[ReadKeywords],
) -> SeriesResult:
    """`time`, each series' median path, and a column for each quantile, such as `GOOG_q05`.

    Args:
        data: Files or frames, as for `read`.
        steps: How many rows ahead.
        quantiles: Each between 0 and 1. The default is 0.05, 0.25, 0.75 and 0.95.
        out: A .csv or .parquet file for the table. The report is written beside it.
        model: A name with any parameters, such as `"qgen:layers=3"`. By default one is chosen.
        series: Which columns or tenors. The default is all.
        seed: Seeds every random choice. The default is 0.
        qasm: A file for the fitted `qgen` circuit, as OpenQASM.
        progress: Is told of each stage.
        options: How to read `data`.
    """
    request = _request(model, seed, qasm, steps=steps, quantiles=quantiles)
    return _do(jobs.forecast, request, data, options, series, out, qasm, progress)


def scenarios(
    data: Data,
    steps: int,
    paths: int,
    *,
    out: PathLike | None = None,
    model: str | None = None,
    series: str | Sequence[str] = (),
    seed: int | None = None,
    qasm: PathLike | None = None,
    progress: Progress = silent,
    **options: Unpack[ReadKeywords],
) -> SeriesResult:
    """So many joint `paths`, as `path`, `time` and each series. The rest is as for `forecast`."""
    request = _request(model, seed, qasm, steps=steps, paths=paths)
    return _do(jobs.scenarios, request, data, options, series, out, qasm, progress)


def impute(
    data: Data,
    *,
    out: PathLike | None = None,
    model: str | None = None,
    series: str | Sequence[str] = (),
    seed: int | None = None,
    qasm: PathLike | None = None,
    progress: Progress = silent,
    **options: Unpack[ReadKeywords],
) -> SeriesResult:
    """`time`, each series with its gaps filled, and flags such as `GOOG_filled`.

    The arguments are as for `forecast`.
    """
    return _do(jobs.impute, _request(model, seed, qasm), data, options, series, out, qasm, progress)


def simulated_forecast(
    data: Data, steps: int, model: str, out: PathLike | None, progress: Progress
) -> SeriesResult:
    """Its report says that the data is simulated."""
    request = _request(model, None, None, steps=steps)
    return _do(jobs.forecast, request, data, {}, (), out, None, progress, simulated=True)


def _request(model: str | None, seed: int | None, qasm: PathLike | None, **own: object) -> Request:
    return Request.check(own | {"model": model, "seed": seed, "circuit": qasm is not None})


def _do(
    job: Callable[[Panel, Request, Progress], Outcome],
    request: Request,
    data: Data,
    options: ReadKeywords,
    series: str | Sequence[str],
    out: PathLike | None,
    qasm: PathLike | None,
    progress: Progress,
    *,
    simulated: bool = False,
) -> SeriesResult:
    reading = ReadOptions.check(dict(options))
    paths = _outputs(out, qasm)
    spare_inputs(paths, data, reading)
    if (page := paths.get("The report")) and page.is_file() and not is_forecast_page(page):
        raise InputError(
            f"The report would go to {page}, which holds something else. Give `out` another "
            "name, or move that file."
        )
    named = [path for what, path in paths.items() if what != "The report"]
    if not simulated:  # the demo writes into a study folder of its own
        for path in named:
            check_replaceable(path)
    wanted = series.split(",") if isinstance(series, str) else series
    names = [name.strip() for name in wanted if name.strip()]
    panel = read_panel(data, reading, names, as_quoted=job is jobs.impute)
    check_size(panel)
    with on_one_thread():
        outcome = job(panel, request, progress)
    result = SeriesResult(outcome, simulated=simulated)
    texts = {"`qasm`": outcome.qasm}
    if "`out`" in paths:
        texts["The report"] = result.report
        write_table([_for_file(result.frame, paths["`out`"])], paths["`out`"])
    for what in texts.keys() & paths.keys():
        write_text(texts[what], paths[what])
    for path in named:
        note_written(path)
    result.files = list(paths.values())
    return result


def _outputs(out: PathLike | None, qasm: PathLike | None) -> dict[str, Path]:
    paths = {}
    if out is not None:
        table = Path(out).expanduser()
        check_table_name(table)
        paths = {"`out`": table, "The report": table.with_suffix(".html")}
    if qasm is not None:
        circuit = Path(qasm).expanduser()
        if circuit.resolve() in map(Path.resolve, paths.values()):
            raise InputError(f"`qasm={circuit}` is where the table or report goes. Name another.")
        paths["`qasm`"] = circuit
    return paths


def _for_file(frame: pl.DataFrame, path: Path) -> pl.DataFrame:
    """In a CSV file, dates need no midnight after them."""
    time = frame["time"]
    dates_only = time.dtype == pl.Datetime("ns", None) and (time == time.dt.truncate("1d")).all()
    return frame.cast({"time": pl.Date}) if dates_only and path.suffix.lower() == ".csv" else frame
