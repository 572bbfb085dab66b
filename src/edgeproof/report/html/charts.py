"""Charts as Plotly's JSON. Built by hand, because importing its Python layer takes a second."""

import html
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from edgeproof.arrays import Floats, Ints
from edgeproof.engine.diagnostics import BarsDiagnostic, LinesDiagnostic

BLUE = "#1f66b3"
ORANGE = "#d9711c"
GREY = "#8a8f98"
PALE = "#9dc1e6"
PALETTE = (BLUE, ORANGE, "#2a9d6f", "#9a57b5", "#c23b52", "#8c6d31", "#17a2b8", GREY)
MOST_POINTS = 600
_MOST_NUMBERED = 24
"""A heatmap with more columns than this has a colour scale in place of numbers."""
_MOST_LEVEL_LABELS = 16
"""A heatmap with more columns than this has their labels turned upright."""
_MOST_SPACED = 50
"""A heatmap with more rows or columns than this has no gaps between them, which would hide it."""
_DEEPEST_QUANTILE = 0.98
_MOST_BARS = 1500
_MOST_PLACES = 22
"""A float holds no larger power of ten exactly."""

Json = dict[str, object]


@dataclass(frozen=True)
class Chart:
    title: str
    traces: list[Json]
    layout: Json
    note: str = ""
    wide: bool = False
    tall: bool = False


def label(words: object) -> str:
    """Escape text for a label, since Plotly reads tags there and the text may be a user's."""
    return html.escape(str(words), quote=False)


def thinned(values: Floats, most: int = MOST_POINTS) -> Ints:
    """Choose at most `most` indices: both ends, and the highest and lowest of each stretch."""
    if len(values) <= most:
        return np.arange(len(values))
    edges = np.linspace(0, len(values), most // 2).astype(int)
    rows = np.minimum(edges[:-1, None] + np.arange(np.diff(edges).max()), edges[1:, None] - 1)
    extremes = [edges[:-1] + pick(values[rows], axis=1) for pick in (np.argmin, np.argmax)]
    return np.unique(np.concatenate([[0, len(values) - 1], *extremes]))


def rounded(values: Any) -> list[float | None]:
    """List values to six digits or to whole numbers, with None for any that is not finite."""
    exact = np.asarray(values, dtype=float)
    with np.errstate(all="ignore"):
        places = np.clip(5 - np.floor(np.log10(np.abs(exact))), 0, _MOST_PLACES)
        short = np.round(exact * 10**places) / 10**places
    return list(np.where(np.isfinite(short), short.astype(object), np.array(None)).tolist())


def line(
    name: str, x: Sequence[Any], y: Any, colour: str, most: int = MOST_POINTS, **style: Any
) -> Json:
    values = np.asarray(y, dtype=float)
    kept = thinned(values, most)
    return {
        "name": label(name),
        "x": [x[index] for index in kept],
        "y": rounded(values[kept]),
        "mode": "lines",
        "line": {"color": colour, "width": 1.7},
    } | style


def line_style(index: int) -> Json:
    return {
        "color": PALETTE[index % len(PALETTE)],
        "width": 1.6,
        "dash": "dot" if index >= len(PALETTE) else "solid",
    }


def axes(x_title: str = "", y_title: str = "", **x_axis: Any) -> Json:
    return {
        "xaxis": {"title": {"text": label(x_title)}} | x_axis,
        "yaxis": {"title": {"text": label(y_title)}},
    }


def heatmap(
    title: str,
    across: Sequence[str],
    down: Sequence[str],
    values: Any,
    note: str,
    marks: Any = None,
    reach: float | None = None,
    *,
    keeps_empty_columns: bool = False,
) -> Chart:
    """Make a heatmap that is blue above zero and orange below, and deepest from `reach`.

    By default that is set so that one wild cell does not wash out the rest. `marks` are texts to
    put after the cells' numbers.
    """
    grid = np.array(values, dtype=float)
    filled = ~np.isnan(grid).all(axis=0) | keeps_empty_columns
    grid = grid[:, filled]
    across = list(compress(across, filled))
    sizes = np.abs(grid[np.isfinite(grid)])
    reach = reach or (float(np.quantile(sizes, _DEEPEST_QUANTILE)) if len(sizes) else 0) or 1
    texts = [["" if np.isnan(value) else f"{value:z.2f}" for value in row] for row in grid]
    if marks is not None:
        texts = np.char.add(np.array(texts, str), np.array(marks)[:, filled]).tolist()
    trace: Json = {
        "type": "heatmap",
        "x": list(map(label, across)),
        "y": list(map(label, down)),
        "z": [rounded(row) for row in grid],
        "text": texts,
        "texttemplate": "%{text}" if len(across) <= _MOST_NUMBERED else "",
        "hovertemplate": "%{y}, %{x}: %{text}<extra></extra>",
        "colorscale": [[0, "#dd7a22"], [0.5, "#ffffff"], [1, "#3d82cb"]],
        "zmin": -reach,
        "zmax": reach,
        "xgap": int(len(across) <= _MOST_SPACED),
        "ygap": int(len(down) <= _MOST_SPACED),
        "showscale": len(across) > _MOST_NUMBERED,
        "colorbar": {"thickness": 10, "outlinewidth": 0},
    }
    layout = {
        "xaxis": {
            "type": "category",
            "side": "top",
            "tickangle": -90 if len(across) > _MOST_LEVEL_LABELS else "auto",
        },
        "yaxis": {"type": "category", "autorange": "reversed", "showgrid": False},
        "hovermode": "closest",
        "height": min(130 + 26 * len(down), 1400),
    }
    return Chart(title, [trace], layout, note, wide=True)


def signed_bars(x: Sequence[Any], y: Floats) -> list[Json]:
    colours = [BLUE if value >= 0 else ORANGE for value in y]
    return [
        {"type": "bar", "name": "", "x": list(x), "y": rounded(y), "marker": {"color": colours}}
    ]


def diagnostic_chart(diagnostic: LinesDiagnostic | BarsDiagnostic) -> Chart:
    """Draw a strategy's own chart."""
    titles = diagnostic.x_title, diagnostic.y_title
    if isinstance(diagnostic, BarsDiagnostic):
        shown = thinned(np.array(diagnostic.heights, dtype=float), _MOST_BARS)
        bars: list[Json] = [
            {
                "type": "bar",
                "name": label(name),
                "x": [label(diagnostic.x[bar]) for bar in shown],
                "y": [
                    diagnostic.heights[bar] if diagnostic.marked[bar] == marked else None
                    for bar in shown
                ],
                "marker": {"color": colour},
            }
            for name, marked, colour in zip(
                diagnostic.legend, (True, False), (BLUE, "#c5cad1"), strict=True
            )
        ]
        layout = axes(*titles, type="category", nticks=13) | {"barmode": "overlay", "bargap": 0.05}
        return Chart(diagnostic.title, bars, layout, diagnostic.note, wide=True)
    traces = [
        line(name, diagnostic.x, values, PALETTE[index % len(PALETTE)])
        for index, (name, values) in enumerate(diagnostic.lines.items())
    ]
    return Chart(diagnostic.title, traces, axes(*titles), diagnostic.note)
