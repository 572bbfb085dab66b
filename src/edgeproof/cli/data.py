"""The subcommands that make and examine data."""

from pathlib import Path
from typing import Annotated, Any

import typer

from edgeproof.cli.app import Bars, Data, Seed, app, given, option
from edgeproof.cli.reading import reads_data

OutFile = Annotated[Path, option("FILE", "A .parquet or .csv file.")]


@app.command()
@reads_data
def convert(
    context: typer.Context, data: Data, out: OutFile, bars: Bars = None, **reading: Any
) -> None:
    """Write DATA in plain columns, as Parquet or CSV."""
    from edgeproof.api.data import convert as convert_data
    from edgeproof.cli.output import say, showing_progress

    with showing_progress() as progress:
        done = convert_data(data, progress=progress, **given(context, "data"))
    say("\n".join([f"Wrote {done.rows:,} rows of {done.kind} to {out}.", *done.notices]))


@app.command()
def simulate(
    context: typer.Context,
    kind: Annotated[str, typer.Argument(metavar="KIND", help="ticks, bars, curves or vols")],
    out: OutFile,
    seed: Seed = None,
    bars: Annotated[str | None, option("LENGTH", "Of bars. [default: 5m]")] = None,
    days: Annotated[
        int | None, option("N", "Trading days. [default: 250; curves and vols: 3120]")
    ] = None,
    ticks_per_day: Annotated[int | None, option("N", "[default: 5000]")] = None,
    first_day: Annotated[
        str | None, option("DATE", "[default: 2020-01-06; curves and vols: 2012-01-02]")
    ] = None,
    spread: Annotated[str | None, option("D", "At busy hours. [default: 0.6pip]")] = None,
    edge: Annotated[
        float | None,
        option(
            "P",
            "Plant an edge: the chance that a move repeats the last (0.5 is none), or "
            "the share by which vols swing about fair ones (0 is none). [default: none]",
        ),
    ] = None,
    delta: Annotated[str | None, option("D", "The size of those moves. [default: 10pip]")] = None,
) -> None:
    """Write a seeded market with no edge, or with a planted one."""
    from edgeproof.api.data import simulate as simulate_market
    from edgeproof.cli.output import say

    frame = simulate_market(**given(context))
    other = {"curves": "vols", "vols": "curves"}.get(kind)
    hint = f"The same settings give the {other} that fit." if other else "Its pip is 0.0001."
    say(f"Wrote {len(frame):,} rows of simulated {kind} to {out}. {hint}")
