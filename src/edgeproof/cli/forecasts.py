"""The subcommands that forecast several series, draw their scenarios and fill their gaps."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edgeproof.cli.app import Data, Seed, app, given, option
from edgeproof.cli.data import OutFile
from edgeproof.cli.reading import reads_data

if TYPE_CHECKING:
    from edgeproof.api.forecasts import SeriesResult

_CHOSEN = "with any parameters, as qgen:layers=3,shots=1000. [default: chosen on DATA]"
Steps = Annotated[int, option("N", "How many rows ahead, up to 1,000.")]
Model = Annotated[str | None, option("NAME", f"naive, markov, var, qgen or lstm, {_CHOSEN}")]
Filler = Annotated[str | None, option("NAME", f"linear, markov, var or qgen, {_CHOSEN}")]
Series = Annotated[str | None, option("A,B", "Which columns or tenors. [default: all]")]
Qasm = Annotated[Path | None, option("FILE", "Write the fitted qgen circuit as OpenQASM.")]


@app.command()
@reads_data
def forecast(
    context: typer.Context,
    data: Data,
    steps: Steps,
    out: OutFile,
    model: Model = None,
    series: Series = None,
    seed: Seed = None,
    qasm: Qasm = None,
    **reading: Any,
) -> None:
    """Write the central path of each series, and bands around it."""
    from edgeproof.api.forecasts import forecast as job

    _do(job, context, data)


@app.command()
@reads_data
def scenarios(
    context: typer.Context,
    data: Data,
    steps: Steps,
    paths: Annotated[int, option("N", "How many paths, up to 100,000.")],
    out: OutFile,
    model: Model = None,
    series: Series = None,
    seed: Seed = None,
    qasm: Qasm = None,
    **reading: Any,
) -> None:
    """Write joint future paths that keep the series' dependence."""
    from edgeproof.api.forecasts import scenarios as job

    _do(job, context, data)


@app.command()
@reads_data
def impute(
    context: typer.Context,
    data: Data,
    out: OutFile,
    model: Filler = None,
    series: Series = None,
    seed: Seed = None,
    qasm: Qasm = None,
    **reading: Any,
) -> None:
    """Write the series with every gap filled and flagged."""
    from edgeproof.api.forecasts import impute as job

    _do(job, context, data)


def _do(job: Callable[..., "SeriesResult"], context: typer.Context, data: list[str]) -> None:
    from edgeproof.cli.output import showing_progress

    with showing_progress() as progress:
        result = job(data, progress=progress, **given(context, "data"))
    show_series(result)


def show_series(result: "SeriesResult") -> None:
    from edgeproof.cli.output import console, say

    console().print(result.view())
    say(f"\nWrote {', '.join(map(str, result.files))}")
