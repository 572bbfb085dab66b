"""The subcommands that run studies."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edgeproof.cli.app import (
    Bars,
    Data,
    Seed,
    app,
    given,
    option,
    state,
)
from edgeproof.cli.reading import reads_data
from edgeproof.errors import InputError

if TYPE_CHECKING:
    from edgeproof.api.studies import StudyResult

Strategies = Annotated[
    list[str] | None,
    option(
        "SPEC", "name, name:key=value,... (a|b is a grid) or file.py:function.", "-s", "--strategy"
    ),
]
Start = Annotated[
    str | None,
    option("WHEN", "The first out-of-sample time: a date, or a share of the span. [default: 0.5]"),
]
Refit = Annotated[str | None, option("EVERY", "A duration, a count of decisions, or never.")]
Window = Annotated[str | None, option("LENGTH", "What a fit sees: a duration, a count, or all.")]
Spread = Annotated[
    str | None, option("D", "For data with no ask: 2pip, 1bp or 0.0002; 0 is allowed.")
]


@app.command()
def demo(
    out: Annotated[Path, option("DIR", "The study folder. [default: edgeproof-demo]")] = Path(
        "edgeproof-demo"
    ),
) -> None:
    """Run studies on simulated data: FX with and without a planted edge, swaptions, a forecast."""
    from edgeproof.api.demo import (
        EXPLANATION,
        FORECAST_EXPLANATION,
        SWAPTION_EXPLANATION,
        forecast_demo,
        swaption_demo,
    )
    from edgeproof.api.demo import demo as run_demo
    from edgeproof.cli.forecasts import show_series
    from edgeproof.cli.output import say, showing_progress

    say(EXPLANATION + "\n", "yellow")
    with showing_progress() as progress:
        result = run_demo(out, progress)
    show(result)
    say(f"\n{SWAPTION_EXPLANATION}\n", "yellow")
    with showing_progress() as progress:
        ranked = swaption_demo(out / "swaptions", progress)
    show(ranked)
    say(f"\n{FORECAST_EXPLANATION}\n", "yellow")
    with showing_progress() as progress:
        ahead = forecast_demo(out / "forecast" / "forecast.csv", progress)
    show_series(ahead)
    raise typer.Exit(0 if result.ok and ranked.ok else 1)


@app.command()
@reads_data
def run(
    context: typer.Context,
    data: Data,
    strategies: Strategies = None,
    out: Annotated[Path | None, option("DIR", "The study folder. A second run adds to it.")] = None,
    start: Start = None,
    refit: Refit = None,
    window: Window = None,
    bars: Annotated[
        list[str] | None, option("LENGTH", "Bars to decide on: 5m, or 5m,30m for both.")
    ] = None,
    spread: Spread = None,
    commission: Annotated[str | None, option("D", "For each side of a deal. [default: 0]")] = None,
    latency: Annotated[str | None, option("TIME", "From decision to order, such as 200ms.")] = None,
    carry: Annotated[
        str | None, option("RATE", "What a long earns a year, such as 2.5%, or a date,rate file.")
    ] = None,
    curves: Annotated[
        str | None, option("FILE", "Yield curves, for the ideal profit ratio over them.")
    ] = None,
    seed: Seed = None,
    jobs: Annotated[int | None, option("N", "How many cores to use. [default: all]")] = None,
    scheduler: Annotated[str | None, option("ADDRESS", "Run the trials on a Dask cluster.")] = None,
    **reading: Any,
) -> None:
    """Run strategies on DATA, or run a STUDY.toml, and say whether each edge is real."""
    from edgeproof.api.studies import run as run_study
    from edgeproof.cli.output import showing_progress

    options = given(context, "data", "strategies")
    if out is None and not data[0].lower().endswith(".toml"):
        raise InputError("--out is missing. Name a folder for the study, such as --out study.")
    with showing_progress() as progress:
        result = run_study(data, strategies or [], progress=progress, debug=state.debug, **options)
    show(result)
    raise typer.Exit(0 if result.ok else 1)


@app.command()
@reads_data
def audit(
    context: typer.Context,
    data: Data,
    strategies: Strategies = None,
    start: Start = None,
    refit: Refit = None,
    window: Window = None,
    bars: Bars = None,
    spread: Spread = None,
    seed: Seed = None,
    **reading: Any,
) -> None:
    """Check strategies for look-ahead. Exits with 1 if any has it."""
    from edgeproof.api.audits import audit as audit_strategies
    from edgeproof.cli.output import say, showing_progress

    with showing_progress() as progress:
        options = given(context, "data", "strategies")
        results = audit_strategies(data, strategies or [], progress=progress, **options)
    for result in results:
        style = "" if result.verdict == "clean" else "red"
        say(f"{result.strategy} on {result.instrument}: {result.verdict}. {result.message}", style)
    raise typer.Exit(int(any(result.verdict != "clean" for result in results)))


@app.command()
def strategies() -> None:
    """List every strategy, its parameters and their defaults."""
    from edgeproof.api.catalogue import describe_strategies
    from edgeproof.cli.output import say

    for strategy in describe_strategies():
        say(strategy.name, "bold")
        say(f"  {strategy.summary}")
        for name, default, meaning in strategy.parameters:
            setting = f"{name} {default}" if name.startswith("--") else f"{name}={default}"
            say(f"    {setting:<22} {meaning}")
        say("")


def show(result: "StudyResult") -> None:
    from edgeproof.cli.output import console, say

    screen = console()
    screen.print(result.view(screen.width))
    say("\n".join(["", *result.notices, f"Report: {result.path}/report.html"]))
