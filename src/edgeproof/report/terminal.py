"""Results for a terminal. Users' names go in as `Text`, so none is read as markup."""

import re
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from edgeproof.report.figures import OVERVIEW, Row, best_first, overview_legend, strategy_names
from edgeproof.report.sentences import (
    set_aside_lines,
    verdict_sentence,
    worth_telling,
)

_COLOURS = {
    "edge": "bold green",
    "costs-eat-it": "yellow",
    "looks-ahead": "bold red",
    "failed": "bold red",
}


def text(words: object, style: str = "") -> Text:
    """Shown as it is, less the control characters that could drive a terminal."""
    return Text(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "\ufffd", str(words)), style)


def verdict_text(verdict: str) -> Text:
    return text(verdict, _COLOURS.get(verdict, ""))


def table(
    names: Sequence[str], figures: Sequence[str], rows: Iterable[Sequence[str | Text]]
) -> Table:
    """Columns of `names` wrap when space is short; those of `figures` never do."""
    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for name in names:
        grid.add_column(text(name), overflow="fold")
    for name in figures:
        grid.add_column(text(name), justify="right", no_wrap=True)
    for row in rows:
        grid.add_row(*(cell if isinstance(cell, Text) else text(cell) for cell in row))
    return grid


def study_view(rows: list[Row], width: int) -> RenderableType:
    names, order = strategy_names(rows), best_first(rows)
    shown = [name for name in OVERVIEW if width >= 110 or name not in ("Gross", "Hit rate")]
    overview = table(
        ["Instrument", "Strategy"],
        ["Verdict", *shown],
        (
            [
                rows[i]["instrument"],
                names[i],
                verdict_text(rows[i]["verdict"] or "yardstick"),
                *(OVERVIEW[name](rows[i]) for name in shown),
            ]
            for i in order
        ),
    )
    told = worth_telling(rows)
    parts = [text(f"\n{overview_legend(rows)}", "dim")]
    parts += [
        text(f"\n{names[i]} on {rows[i]['instrument']}. ", "bold")
        + text(verdict_sentence(rows[i]), "not bold")
        for i in told
    ]
    if len(told) < len(rows):
        parts.append(text("\nThe report explains every verdict.", "dim"))
    if set_aside := set_aside_lines(rows):
        parts.append(text("\n" + "\n".join(set_aside), "yellow"))
    return Group(overview, *parts)
