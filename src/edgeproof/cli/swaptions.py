"""The subcommand that ranks swaption trades."""

from pathlib import Path
from typing import Annotated

import typer

from edgeproof.cli.app import Jobs, Scheduler, given, option, state, takes


@takes("study.swaptions.settings:SwaptionSettings")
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
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    **options: object,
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
