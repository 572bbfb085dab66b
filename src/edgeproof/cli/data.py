"""The subcommands that convert and simulate data."""

from typing import Annotated

import typer

from edgeproof.cli.app import Bars, Data, OutFile, Seed, argument, option, with_given
from edgeproof.cli.reading import reads_data


@reads_data
def convert(
    context: typer.Context, data: Data, out: OutFile, bars: Bars = None, **options: object
) -> None:
    """Write DATA in plain columns, as Parquet or CSV."""
    from edgeproof.api.data import convert as convert_data
    from edgeproof.cli.output import say, showing_progress

    with showing_progress() as progress:
        done = with_given(convert_data, context, "data")(data, progress=progress)
    say("\n".join([f"Wrote {done.rows:,} rows of {done.kind} to {out}.", *done.notices]))


def simulate(
    context: typer.Context,
    kind: Annotated[str, argument("KIND")],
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
    """Write a seeded market with no edge, or with a planted one.

    KIND is ticks, bars, curves or vols.
    """
    from edgeproof.api.data import simulate as simulate_market
    from edgeproof.cli.output import say
    from edgeproof.market.instrument import find_pair

    frame = with_given(simulate_market, context)()
    other = {"curves": "vols", "vols": "curves"}.get(kind)
    hint = f" The same settings give the {other} that fit." if other else ""
    if not (other or find_pair(out.stem)):
        hint = f" To read it as FX, write EURUSD={out}."
    say(f"Wrote {len(frame):,} rows of simulated {kind} to {out}.{hint}")
