"""The subcommands that give positions to hold."""

import json
import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from io import BufferedIOBase
from pathlib import Path
from typing import Annotated, cast

import typer

from edgeproof.cli.app import Trust, argument, option, takes, with_given
from edgeproof.settings.messages import spelt

Study = Annotated[Path, argument("DIR")]


@takes("live.account:SignalOptions")
def signal(
    context: typer.Context,
    study: Study,
    data: Annotated[list[str] | None, argument("DATA")] = None,
    strategy: Annotated[
        list[str] | None, option("SPEC", "Give only this trial, by SPEC or id.", "-s", "--strategy")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Write JSON.")] = False,
    trust: Trust = False,
    **options: object,
) -> None:
    """Give each trial's position to hold now.

    DIR is a study folder that run made. DATA is any newer data, read with the study's options.
    """
    from edgeproof.api.live import signal as find_signals
    from edgeproof.cli.output import console, reserved_stdout, showing_progress
    from edgeproof.report.terminal.signals import signals_view
    from edgeproof.study.store.as_json import result_of
    from edgeproof.study.store.folder import StudyFolder

    with reserved_stdout() as stdout:
        with showing_progress() as progress:
            job = with_given(find_signals, context, "study", "data", "as_json")
            signals = job(study, data or [], progress=progress)
        if as_json:
            rows = [asdict(each) | {"note": each.note and spelt(each.note)} for each in signals]
            rows = [row | {"reason": row["reason"] and spelt(row["reason"])} for row in rows]
            print(json.dumps(rows, indent=1), file=stdout)
        else:
            trials = list(map(result_of, StudyFolder(study).finished_rows()))
            with redirect_stdout(stdout):
                console().print(signals_view(signals, trials))
    raise typer.Exit(int(any(each.position is None for each in signals)))


@takes("live.feed.options:FeedOptions")
@takes("live.account:AccountOptions")
def paper(
    context: typer.Context,
    study: Study,
    strategy: Annotated[str, option("SPEC", "The trial's SPEC or id.", "-s", "--strategy")],
    instrument: Annotated[str | None, option("NAME", "If the SPEC ran on several.")] = None,
    state: Annotated[
        Path | None, option("FILE", "Keeps its place, to go on after a restart.")
    ] = None,
    trust: Trust = False,
    **options: object,
) -> None:
    """Carry a trial on with live quotes, sending no orders.

    DIR is a study folder. It reads CSV from stdin, and writes a JSON line for each decision.
    """
    from edgeproof.api.live import Paper
    from edgeproof.cli.output import reserved_stdout, showing_progress

    with reserved_stdout() as stdout:
        with showing_progress() as progress:
            live = with_given(Paper, context)(progress=progress)
        if sys.stderr.isatty():
            held = ", ".join(f"{size:g} {name}" for name, size in live.positions.items())
            typer.echo(f"Holding {held}. The study's verdict is {live.verdict}.", err=True)
        live.relay(cast(BufferedIOBase, sys.stdin.buffer), stdout)


def confirm(
    study: Study,
    strategies: Annotated[
        list[str], option("SPEC", "A trial to open, by SPEC or id.", "-s", "--strategy")
    ],
    trust: Trust = False,
) -> None:
    """Open a study's hold-out for some trials.

    DIR is a study that run made with --holdout. Each trial opened raises the bar for all of them.
    """
    from edgeproof.api.holdout import confirm as open_for
    from edgeproof.cli.output import say, showing_progress
    from edgeproof.report.sentences import holdout_sentence

    with showing_progress() as progress:
        results = open_for(study, strategies, trust=trust, progress=progress).results
    opened = [result for result in results if result.holdout_opened]
    for result in opened:
        say(f"{result.strategy} on {result.instrument}.{holdout_sentence(result)}")
    raise typer.Exit(int(any(result.holdout_verdict == "looks-ahead" for result in opened)))
