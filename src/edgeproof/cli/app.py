"""The command's root, and the options that several subcommands share."""

from dataclasses import dataclass
from typing import Annotated, Any

import typer

from edgeproof.version import __version__

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@dataclass
class State:
    debug: bool = False


state = State()


def option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


Data = Annotated[
    list[str], typer.Argument(metavar="DATA...", help="Files, folders, globs or NAME=PATH.")
]
Bars = Annotated[str | None, option("LENGTH", "Make bars of this length, such as 5m.")]
Seed = Annotated[int | None, option("N", "Seeds every random choice. [default: 0]")]


def given(context: typer.Context, *but: str) -> dict[str, Any]:
    """The options that the user set, for the function that does the work."""
    return {
        name: value
        for name, value in context.params.items()
        if name not in but and value is not None and value is not False and value not in ((), [])
    }


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"edgeproof {__version__}")
        raise typer.Exit


@app.callback()
def root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
    debug: Annotated[bool, typer.Option("--debug", help="Show tracebacks.")] = False,
) -> None:
    """Test FX and rates strategies without look-ahead and after costs. Try: edgeproof demo"""
