"""The subcommand that ranks swaption trades."""

from pathlib import Path
from typing import Annotated

import typer

from edgeproof.cli.app import Jobs, Seed, given, option, state
from edgeproof.cli.reading import DateOrder, Decimal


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
        option(
            "NAME",
            "linear, stepwise, ridge, lasso, kernel-ridge, knn, tree, forest, boosting, mlp, svr, "
            "or all. Of several, the first makes the ranking. [default: lasso]",
            "--model",
        ),
    ] = None,
    trades: Annotated[
        list[str] | None,
        option(
            "TRADE", "Expiry, forward and swap, as 1y2y3y. [default: the paper's 35]", "--trade"
        ),
    ] = None,
    holding: Annotated[
        str | None, option("TIME", "How long a trade is held. [default: 1y]")
    ] = None,
    start: Annotated[
        str | None, option("DATE", "The first out-of-sample date. [default: the first fit]")
    ] = None,
    as_of: Annotated[str | None, option("DATE", "Use no data after this date.")] = None,
    curve_type: Annotated[
        str | None, option("TYPE", "par or zero, if the file does not say.")
    ] = None,
    vol_type: Annotated[str | None, option("TYPE", "normal or lognormal, likewise.")] = None,
    rho: Annotated[float | None, option("X", "SABR's rho, for vols with no smile.")] = None,
    nu: Annotated[float | None, option("X", "SABR's vol of vol, for vols with no smile.")] = None,
    beta: Annotated[float | None, option("X", "SABR's beta.")] = None,
    shift: Annotated[float | None, option("X", "Of lognormal vols and SABR: 0.02 for 2%.")] = None,
    correlation: Annotated[
        str | None, option("X", "Of swap rates: a number or a file. [default: estimated]")
    ] = None,
    date_order: DateOrder = None,
    decimal: Decimal = None,
    seed: Seed = None,
    jobs: Jobs = None,
) -> None:
    """Rank swaption trades, and say whether to trust the ranking.

    The trades are mid-curve calendar spreads. Held for a year, they need a little over four years
    of vols and curves for a first fit, and about three more for a verdict.

    \b
    edgeproof swaptions --vols vols.csv --curves swaps.csv --out study
    """
    from edgeproof.api.swaptions import swaptions as recommend
    from edgeproof.cli.output import show_study, showing_progress

    with showing_progress() as progress:
        result = recommend(progress=progress, debug=state.debug, **given(context))
    show_study(result)
    raise typer.Exit(0 if result.ok else 1)
