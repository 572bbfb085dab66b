"""The subcommands that run studies."""

from pathlib import Path
from typing import Annotated, Any

import typer

from edgeproof.cli.app import Bars, Data, Jobs, Seed, argument, given, option, state
from edgeproof.cli.reading import reads_data
from edgeproof.errors import InputError

Strategies = Annotated[
    list[str] | None,
    option(
        "SPEC",
        'A name, "name:key=a|b,key=c" (a|b is a grid) or file.py:function. Repeat it for several. '
        "See edgeproof strategies.",
        "-s",
        "--strategy",
    ),
]
Start = Annotated[
    str | None,
    option("WHEN", "The first out-of-sample time: a date, or a share of the span. [default: 0.5]"),
]
Refit = Annotated[
    str | None, option("EVERY", "How often to fit again: 30d, a count of decisions, or never.")
]
Window = Annotated[str | None, option("LENGTH", "What a fit sees: a duration, a count, or all.")]
Spread = Annotated[
    str | None, option("D", "The full spread, for data with no ask: 2pip, 1bp, 0.01, 1/64 or 0.")
]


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
    commission: Annotated[
        str | None, option("D", "For each side, as a distance in price: 0.3pip. [default: 0]")
    ] = None,
    latency: Annotated[str | None, option("TIME", "From decision to order, such as 200ms.")] = None,
    carry: Annotated[
        str | None, option("RATE", "What a long earns a year, such as 2.5%, or a date,rate file.")
    ] = None,
    curves: Annotated[
        str | None, option("FILE", "Yield curves, for one of the bond paper's measures.")
    ] = None,
    seed: Seed = None,
    jobs: Jobs = None,
    scheduler: Annotated[str | None, option("ADDRESS", "Run the trials on a Dask cluster.")] = None,
    **options: Any,
) -> None:
    """Test strategies on DATA, and say whether each edge is real.

    A trial is one strategy on one instrument. Given a STUDY.toml in place of DATA, it runs that.

    \b
    edgeproof run eurusd.csv -s smbr:delta=10pip --spread 1pip --out fx
    edgeproof run bund.csv -s qga -s buy-and-hold --spread 0.01 --out bonds
    """
    from edgeproof.api.studies import run as run_study
    from edgeproof.cli.output import show_study, showing_progress

    options = given(context, "data", "strategies")
    if out is None and not data[0].lower().endswith(".toml"):
        raise InputError("--out is missing. Name a folder for the study, such as --out study.")
    with showing_progress() as progress:
        result = run_study(data, strategies or [], progress=progress, debug=state.debug, **options)
    show_study(result)
    raise typer.Exit(0 if result.ok else 1)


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
    **options: Any,
) -> None:
    """Check strategies for look-ahead.

    Exits with 1 if any has it.
    """
    from edgeproof.api.audits import audit as audit_strategies
    from edgeproof.cli.output import say, showing_progress

    with showing_progress() as progress:
        options = given(context, "data", "strategies")
        results = audit_strategies(data, strategies or [], progress=progress, **options)
    for result in results:
        style = "" if result.verdict == "clean" else "red"
        say(f"{result.strategy} on {result.instrument}: {result.verdict}. {result.message}", style)
    raise typer.Exit(int(any(result.verdict != "clean" for result in results)))


def strategies(names: Annotated[list[str] | None, argument("NAME")] = None) -> None:
    """List the strategies, with their parameters and defaults.

    Give a NAME to see just that one.
    """
    from edgeproof.api.catalogue import describe_strategies
    from edgeproof.cli.output import say

    for strategy in describe_strategies(names or []):
        say(strategy.name, "bold")
        say(f"  {strategy.summary}")
        for name, default, meaning in strategy.parameters:
            setting = f"{name} {default}" if name.startswith("--") else f"{name}={default}"
            say(f"    {setting:<22} {meaning}")
        say("")
