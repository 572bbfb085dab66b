"""The subcommands that forecast several series, draw their scenarios and fill their gaps."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from edgeproof.cli.app import Command, Data, OutFile, Seed, option, with_given, with_options
from edgeproof.cli.reading import reads_data

Steps = Annotated[int, option("N", "How many rows ahead, up to 1,000.")]
Paths = Annotated[int, option("N", "How many paths, up to 100,000.")]
Quantiles = Annotated[
    str | None, option("A,B", "The bands, as 0.01,0.5,0.99. [default: 0.05,0.25,0.75,0.95]")
]


def _modelled_by(names: str) -> Callable[[Command], Command]:
    words = f"{names}, with any parameters, as qgen:layers=3,shots=1000. [default: chosen on DATA]"
    return with_options(
        model=Annotated[str | None, option("NAME", words)],
        series=Annotated[str | None, option("A,B", "Which columns or tenors. [default: all]")],
        seed=Seed,
        qasm=Annotated[Path | None, option("FILE", "Write the fitted qgen circuit as OpenQASM.")],
    )


_with_forecaster = _modelled_by("naive, markov, var, qgen or lstm")


@reads_data
@_with_forecaster
def forecast(
    context: typer.Context,
    data: Data,
    steps: Steps,
    out: OutFile,
    quantiles: Quantiles = None,
    **options: object,
) -> None:
    """Write the central path of each series, and bands around it."""
    _do(context)


@reads_data
@_with_forecaster
def scenarios(
    context: typer.Context, data: Data, steps: Steps, paths: Paths, out: OutFile, **options: object
) -> None:
    """Write joint future paths that keep the series' dependence."""
    _do(context)


@reads_data
@_modelled_by("linear, neighbours, markov, var or qgen")
def impute(context: typer.Context, data: Data, out: OutFile, **options: object) -> None:
    """Write the series with every gap filled and flagged."""
    _do(context)


def _do(context: typer.Context) -> None:
    from edgeproof.api import forecasts
    from edgeproof.cli.output import show_series, showing_progress

    job = getattr(forecasts, str(context.command.name))
    with showing_progress() as progress:
        result = with_given(job, context)(progress=progress)
    show_series(result)
