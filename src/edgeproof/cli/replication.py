"""The subcommand that reruns a paper."""

from pathlib import Path
from typing import Annotated

import typer

from edgeproof.cli.app import Data, Jobs, argument, option, takes, with_given
from edgeproof.cli.reading import reads_data


@takes("replication.settings:ReplicationOptions")
@reads_data
@takes("study.swaptions.settings:PricingSettings")
def replicate(
    context: typer.Context,
    paper: Annotated[str, argument("PAPER")],
    data: Data,
    out: Annotated[Path, option("DIR", "A folder for the page and its study.")],
    jobs: Jobs = None,
    **options: object,
) -> None:
    """Rerun a paper on your data, and set its tables beside ours.

    PAPER is state-models (FX ticks), anfis (FX ticks, or bars of 1m or 5m), bonds (trades, or bars
    of up to 1h), swaptions (a file of vols and one of curves) or qgen (two daily series). The
    options for pricing, such as --rho and --as-of, are for swaptions.

    \b
    edgeproof replicate qgen GOOG.csv IBM.csv --out qgen
    """
    from edgeproof.api.replication import replicate as rerun
    from edgeproof.cli.output import console, report_line, say, showing_progress

    with showing_progress() as progress:
        result = with_given(rerun, context)(progress=progress)
    screen = console()
    screen.print(result.view(screen.width))
    say(f"\n{report_line(result.path)}")
    raise typer.Exit(0 if result.ok else 1)
