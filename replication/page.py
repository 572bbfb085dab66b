"""The page: a summary of the sections, and then each one."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

_WIDTH = 105
_UNDEFINED = "n/a"


@dataclass(frozen=True)
class Section:
    """One paper. The four short texts are its row of the summary."""

    title: str
    claim: str
    their_protocol: str
    our_rules: str
    our_data: str
    blocks: list[str]
    """Paragraphs and tables."""

    def __str__(self) -> str:
        return "\n\n".join([f"## {self.title}", *map(_wrapped, self.blocks)])


def page(sections: Sequence[Section], closing: Sequence[str]) -> str:
    rows = [
        (f"[{s.title}](#{_anchor(s.title)})", s.claim, s.their_protocol, s.our_rules, s.our_data)
        for s in sections
    ]
    summary = table(["Paper", "Its claim", "By its protocol", "By our rules", "Our data"], rows)
    making = (
        "`make replication` writes this page from the real data in `EDGEPROOF_TEST_DATA`, which is "
        "not part of the project. `python -m replication NAME...` prints single sections. A "
        "paper's protocol is followed as far as its text and our data allow. Our rules are an "
        "ordinary study, whose [verdict](../concepts/verdict.md) is corrected for that "
        "section's trials. A "
        "result on other data does not show that a paper is wrong about its own."
    )
    parts = [summary, _wrapped(making), *map(str, sections), *map(_wrapped, closing)]
    return "\n\n".join(["# Replication", *parts]) + "\n"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    cells = ([str(cell).replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def number(value: float | None, form: str = ".2f") -> str:
    if value is None or not math.isfinite(value):
        return _UNDEFINED
    return format(value, f"+z{form[1:]}" if form.startswith("+") else f"z{form}")


def percent(value: float | None, form: str = ".1%") -> str:
    return number(value, form)


def span(values: Iterable[float | None], form: str = ".2f") -> str:
    """From the least to the greatest of those that are defined."""
    known = [value for value in values if value is not None and math.isfinite(value)]
    ends = [number(min(known), form), number(max(known), form)] if known else [_UNDEFINED]
    return " to ".join(dict.fromkeys(ends))


def listing(words: Iterable[str]) -> str:
    *others, last = [*words] or ["none"]
    return f"{', '.join(others)} and {last}" if others else last


def _wrapped(block: str) -> str:
    if block.startswith(("|", "#")):
        return block
    return textwrap.fill(block, _WIDTH, break_long_words=False, break_on_hyphens=False)


def _anchor(title: str) -> str:
    return title.lower().replace(" ", "-")
