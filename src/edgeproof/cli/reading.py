"""The options for reading data, which every subcommand that takes DATA has."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from edgeproof.cli.app import option


def _text(metavar: str, words: str) -> tuple[Any, None]:
    return Annotated[str | None, option(metavar, words)], None


_OPTIONS: dict[str, tuple[Any, Any]] = {
    "tz": _text("ZONE", "The data's clock: UTC, Europe/Athens, UTC+2, or NY+7 for brokers."),
    "session": _text("HOURS", 'Keep only these hours, such as "08:00-17:00 America/New_York".'),
    "pip": _text("SIZE", "The size of a pip, if no currency pair gives it."),
    "yields": (Annotated[bool, typer.Option("--yields", help="The values are yields.")], False),
    "column": (
        Annotated[
            list[str] | None, option("ROLE=NAME", "Which column is which, as close=Last or bid=3.")
        ],
        None,
    ),
    "date_order": _text("dmy|mdy|ymd", "For dates that fit several orders."),
    "decimal": _text("point|comma", "The decimal mark, for numbers such as 1,234."),
    "stamp": _text("open|close", "Which end of a bar its time is. [default: open]"),
    "scale": _text("N", "What a file's whole-number prices or spreads are divided by."),
    "sheet": _text("NAME", "Which sheet of a workbook to read."),
}


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Put the options for reading in the place of a command's `**reading`."""
    signature = inspect.signature(command)
    own = [p for p in signature.parameters.values() if p.kind != p.VAR_KEYWORD]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind)
        for name, (kind, default) in _OPTIONS.items()
    ]
    command.__signature__ = signature.replace(parameters=[*own, *added])  # type: ignore[attr-defined]
    command.__annotations__ = {p.name: p.annotation for p in (*own, *added)}
    return command
