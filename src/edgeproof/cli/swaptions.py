"""The subcommand that ranks swaption trades."""

from pathlib import Path
from typing import Annotated

import typer

from edgeproof.cli.app import Seed, app, given, option, state
from edgeproof.cli.studies import show


@app.command()
def swaptions(
    context: typer.Context,
    out: Annotated[Path, option("DIR", "The study folder. A second run adds to it.")],
    vols: Annotated[str | None, option("FILE", "A history of swaption vols.")] = None,
    curves: Annotated[str | None, option("FILE", "A history of par or zero curves.")] = None,
    table: Annotated[
        str | None, option("FILE", "Instead, your own date, trade, return and features.")
    ] = None,
    models: Annotated[
        list[str] | None,
        option("NAME", "A model, or all. The first leads. [default: lasso]", "--model"),
    ] = None,
    trades: Annotated[
        list[str] | None,
        option("TRADE", "Expiry, forward and swap, such as 1y2y3y. [default: 35]", "--trade"),
    ] = None,
    holding: Annotated[
        str | None, option("TIME", "How long a trade is held. [default: 1y]")
    ] = None,
    start: Annotated[
        str | None, option("DATE", "The first out-of-sample date. [default: the first fit]")
    ] = None,
    as_of: Annotated[str | None, option("DATE", "Use no data after this date.")] = None,
    curve_type: Annotated[str | None, option("TYPE", "par or zero.")] = None,
    vol_type: Annotated[str | None, option("TYPE", "normal or lognormal.")] = None,
    rho: Annotated[float | None, option("X", "SABR's rho, for vols with no smile.")] = None,
    nu: Annotated[float | None, option("X", "SABR's vol of vol, for vols with no smile.")] = None,
    beta: Annotated[float | None, option("X", "SABR's beta.")] = None,
    shift: Annotated[float | None, option("X", "Of lognormal vols and SABR: 0.02 for 2%.")] = None,
    correlation: Annotated[
        str | None, option("X", "Of swap rates: a number or a file. [default: estimated]")
    ] = None,
    date_order: Annotated[
        str | None, option("ORDER", "dmy, mdy or ymd, if dates can't tell.")
    ] = None,
    decimal: Annotated[str | None, option("MARK", "point or comma, if numbers can't tell.")] = None,
    seed: Seed = None,
    jobs: Annotated[int | None, option("N", "How many cores to use. [default: all]")] = None,
) -> None:
    """Price and rank mid-curve calendar spreads, and say whether to trust the ranking."""
    from edgeproof.api.swaptions import swaptions as recommend
    from edgeproof.cli.output import showing_progress

    with showing_progress() as progress:
        result = recommend(progress=progress, debug=state.debug, **given(context))
    show(result)
    raise typer.Exit(0 if result.ok else 1)
