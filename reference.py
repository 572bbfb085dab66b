"""Writes the manual's reference pages from the code's own declarations."""

import dataclasses
import inspect
import re
from collections.abc import Sequence
from pathlib import Path

import typer

import edgeproof
from edgeproof.cli.app import add_settings, app
from edgeproof.cli.commands import COMMANDS
from edgeproof.engine.execution.working_orders import RestingOrder
from edgeproof.live.paper_leg import Decision
from edgeproof.live.signal import Signal
from edgeproof.rates.pricing.results import Price, Total
from edgeproof.stats.figures import figures_of
from edgeproof.study.store.results import Share, TrialResult, figure_keys

_MADE = "<!-- Made by `make docs` from the code. Edit the code, not this page. -->"
_FIRST_KEYS = (
    *("strategy", "instrument", "verdict", "reason", "p_value", "net_return", "gross_return"),
    *("sharpe", "max_drawdown", "trades", "break_even_cost_bp", "days"),
)
_OTHER_RESULTS = {
    "An instrument of a portfolio": (Share, "Each entry of a trial's `instruments`."),
    "A signal": (Signal, "Each entry that `signal` gives. Sizes and orders need a capital."),
    "A decision of paper trading": (Decision, "Each line that `paper` writes."),
    "A resting order": (RestingOrder, "Each entry of `orders`, in a signal or a decision."),
    "A price": (Price, "Each trade that `price` values."),
    "A book's total": (Total, "The `total` that `price` gives for all the trades."),
}


def _table(columns: list[str], rows: list[list[str]]) -> str:
    lines = [columns, ["---"] * len(columns), *rows]
    return "\n".join(
        "| " + " | ".join(" ".join(c.split()).replace("|", r"\|") for c in row) + " |"
        for row in lines
    )


def _page(title: str, *parts: str) -> str:
    return "\n\n".join([f"# {title}", _MADE, *filter(None, parts)]) + "\n"


def options() -> str:
    for command in COMMANDS:
        add_settings(command)
    parts = [
        "Each option is also a keyword in Python, with `_` for `-`. `--with` is `with_`. The "
        "options of `run` are the keys of a study file too, except for `--jobs`, `--scheduler` and "
        "`--trust`."
    ]
    for name, command in typer.main.get_command(app).commands.items():
        rows = [
            [f"`{' '.join(filter(None, [', '.join(one.opts), one.metavar]))}`", one.help or ""]
            for one in command.params
            if one.param_type_name == "option"
        ]
        words = re.sub(r"\x08\n(.+)", r"`\1`", command.help)
        parts += [f"## {name}", words, _table(["Option", "Meaning"], rows) if rows else ""]
    return _page("Commands and options", *parts)


def _fields(kind: type, keys: Sequence[str] = ()) -> str:
    """Table some fields, or all, each with its declared meaning or the docstring under it."""
    bases = filter(dataclasses.is_dataclass, kind.__mro__)
    source = "".join(map(inspect.getsource, bases))
    meanings = dict(re.findall(r'^    (\w+): [^\n]*\n    """(.*?)"""', source, re.M | re.S))
    meanings |= {name: figure.meaning for name, figure in figures_of(kind).items()}
    names = keys or [field.name for field in dataclasses.fields(kind)]
    return _table(["Key", "Meaning"], [[f"`{name}`", meanings[name]] for name in names])


def results() -> str:
    parts = [
        "A figure that is undefined, or does not apply, is `null`.",
        "## A trial, in summary.json",
        "In Python these are the attributes of a trial's `figures`.",
        "### The keys to read first",
        _fields(TrialResult, _FIRST_KEYS),
        "All the keys follow, in the groups that a trial's `groups` gives.",
    ]
    for title, keys in figure_keys().items():
        parts += [f"### {title}", _fields(TrialResult, keys)]
    for title, (kind, source) in _OTHER_RESULTS.items():
        parts += [f"## {title}", source, _fields(kind)]
    return _page("Result keys", *parts)


def _entry(name: str, value: object, level: str) -> list[str]:
    call = ""
    if callable(value) and not dataclasses.is_dataclass(value):
        shown = [
            one.replace(annotation=one.empty)
            for one in inspect.signature(value).parameters.values()
            if one.name != "self"
        ]
        call = re.sub(r"<function (\w+) at \w+>", r"\1", f"{name}{inspect.Signature(shown)}")
    words, _, rest = (inspect.getdoc(value) or "").partition("\n\n")
    block = "\n\n".join(filter(None, [call, rest]))
    return [f"{level} {name}", words, f"```py\n{block}\n```" if block else ""]


def api() -> str:
    parts = [
        "Bad input raises `InputError`. Keywords not listed are the command's "
        "[options](options.md)."
    ]
    for name in sorted(
        set(edgeproof.__all__) - {"__version__", "models", "stats", "InputError"}, key=str.lower
    ):
        value = getattr(edgeproof, name)
        parts += _entry(name, value, "##")
        if value in (edgeproof.Paper, edgeproof.StudyResult, edgeproof.StudyTrial):
            for member, one in inspect.getmembers(value):
                if not member.startswith("_") and inspect.getdoc(one):
                    parts += _entry(f"{name}.{member}", one, "###")
    for package in ("stats", "models"):
        module = getattr(edgeproof, package)
        for name in sorted(module.__all__):
            parts += _entry(f"{package}.{name}", getattr(module, name), "##")
    return _page("Python API", *parts)


PAGES = {"options.md": options, "results.md": results, "api.md": api}

if __name__ == "__main__":
    for file, write in PAGES.items():
        (Path(__file__).parent / "docs" / "reference" / file).write_text(write(), "utf-8")
