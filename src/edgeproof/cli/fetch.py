"""The subcommand that downloads public data."""

from typing import Annotated

import typer

from edgeproof.cli.app import OutFile, argument, option, with_given


def fetch(
    context: typer.Context,
    source: Annotated[str, argument("SOURCE")],
    out: OutFile,
    names: Annotated[list[str] | None, argument("NAME")] = None,
    start: Annotated[str | None, option("DATE", "The first day. [default: the earliest]")] = None,
    end: Annotated[str | None, option("DATE", "The last day, which is included.")] = None,
    bars: Annotated[
        str | None, option("LENGTH", "For yahoo: 1m, 2m, 5m, 15m, 30m, 1h or 1d. [default: 1d]")
    ] = None,
) -> None:
    """Download yield curves or prices from a public source.

    SOURCE is ecb, fred or yahoo. Each NAME is a tenor for ecb (3m 10y), a series for fred (DGS10),
    or a symbol for yahoo (EURUSD=X).
    """
    from edgeproof.api.fetch import fetch as fetch_data
    from edgeproof.cli.output import say, showing_progress

    with showing_progress() as progress:
        progress(f"Fetching from {source}", 0, None)
        frame = with_given(fetch_data, context)()
    say(
        f"Wrote {len(frame):,} rows of {','.join(frame.columns)} to {out}, "
        f"from {frame[0, 0]} to {frame[-1, 0]}."
    )
