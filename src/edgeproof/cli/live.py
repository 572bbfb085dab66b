"""The subcommands that give positions to hold."""

import json
import sys
from dataclasses import asdict
from io import BufferedIOBase
from pathlib import Path
from typing import Annotated, cast

import typer

from edgeproof.cli.app import app, option

Study = Annotated[Path, typer.Argument(metavar="DIR", help="A study folder.")]


@app.command()
def signal(
    study: Study,
    data: Annotated[
        list[str] | None, typer.Argument(metavar="[DATA...]", help="Newer data.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Write JSON.")] = False,
) -> None:
    """Give each trial's position to hold now."""
    from edgeproof.api.live import signal as find_signals
    from edgeproof.cli.output import console, showing_progress
    from edgeproof.report.signals import signals_view

    with showing_progress() as progress:
        found = find_signals(study, data or [], progress=progress)
    if as_json:
        typer.echo(json.dumps(list(map(asdict, found)), indent=1))
    else:
        console().print(signals_view(found))
    raise typer.Exit(int(any(one.position is None for one in found)))


@app.command()
def paper(
    study: Study,
    strategy: Annotated[str, option("SPEC", "The trial's SPEC or id.", "-s", "--strategy")],
    instrument: Annotated[str | None, option("NAME", "If the SPEC ran on several.")] = None,
) -> None:
    """Read CSV quotes from stdin, and write a JSON line for each decision."""
    from edgeproof.api.live import Paper
    from edgeproof.cli.output import showing_progress

    with showing_progress() as progress:
        live = Paper(study, strategy, instrument, progress=progress)
    if sys.stderr.isatty():
        typer.echo(f"Holding {live.position:g}. The study's verdict is {live.verdict}.", err=True)
    for decision in live.follow(cast(BufferedIOBase, sys.stdin.buffer)):
        print(json.dumps(vars(decision)), flush=True)
