"""What a strategy shows of itself in the report, as plain data."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Exhibit:
    title: str
    note: str


@dataclass(frozen=True)
class TableExhibit(Exhibit):
    columns: list[str]
    rows: list[list[str]]
    kind: str = "table"


@dataclass(frozen=True)
class GraphExhibit(Exhibit):
    nodes: list[dict[str, Any]]
    """Each has a `name`, a `count`, and a `lean` of +1, -1 or 0."""
    edges: list[dict[str, Any]]
    """Each has `from`, `to`, `count` and `probability`."""
    kind: str = "graph"


@dataclass(frozen=True)
class LinesExhibit(Exhibit):
    x: list[Any]
    lines: dict[str, list[float]]
    x_title: str = ""
    y_title: str = ""
    kind: str = "lines"


@dataclass(frozen=True)
class BarsExhibit(Exhibit):
    x: list[Any]
    heights: list[float]
    marked: list[bool]
    legend: tuple[str, str]
    """What marked and unmarked bars are called."""
    x_title: str = ""
    y_title: str = ""
    kind: str = "bars"


@dataclass(frozen=True)
class PaperFigures:
    """A result by a paper's own accounting. Shown beside ours; never ranks anything."""

    note: str
    figures: dict[str, float | None]
    exhibits: list[Exhibit] = field(default_factory=list)
