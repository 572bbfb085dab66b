"""The options for reading data, which every subcommand that takes DATA has."""

import inspect
from typing import Annotated, Any

import typer

from edgeproof.cli.app import Command, option, with_options

_DATA = (
    "DATA is files, folders or globs. NAME=PATH names the instrument, or picks one from a file "
    "of several: EURUSD=export.csv, TLT=etfs.csv, 10y=yields.csv."
)


def _text(metavar: str, words: str) -> Any:
    return Annotated[str | None, option(metavar, words)]


DateOrder = Annotated[str | None, option("dmy|mdy|ymd", "For dates that fit several orders.")]
Decimal = Annotated[
    str | None, option("point|comma", "The decimal mark, for numbers such as 1,234.")
]
_with_reading = with_options(
    tz=_text("ZONE", "The data's clock: UTC, Europe/Athens, UTC+2, or NY+7 for most brokers."),
    session=_text("HOURS", 'Keep only these hours, such as "08:00-17:00 America/New_York".'),
    pip=_text("SIZE", "The size of a pip, if no currency pair gives it."),
    yields=Annotated[bool | None, typer.Option("--yields", help="The values are yields, in %.")],
    column=Annotated[
        list[str] | None, option("ROLE=NAME", "Which column is which, as close=Last or bid=3.")
    ],
    date_order=DateOrder,
    decimal=Decimal,
    stamp=_text("open|close", "Which end of a bar its time is. [default: open]"),
    scale=_text("N", "What a file's prices, or its spreads in points, are divided by."),
    jumps=_text("splits|moves", "What a jump by a round factor, such as a half, is."),
    sheet=_text("NAME", "Which sheet of a workbook to read."),
)


def reads_data(command: Command) -> Command:
    """Add the options for reading, and say what DATA may be."""
    command.__doc__ = f"{inspect.getdoc(command)}\n\n{_DATA}"
    return _with_reading(command)
