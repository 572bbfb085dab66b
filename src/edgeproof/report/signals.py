"""Signals for a terminal."""

from collections.abc import Iterable, Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from edgeproof.report.figures import written
from edgeproof.report.terminal import table, text, verdict_text
from edgeproof.study.signals import Signal


def signals_view(signals: Sequence[Signal]) -> RenderableType:
    rows: Iterable[list[str | Text]] = (
        [
            one.instrument,
            one.strategy,
            (one.time or "")[:19].replace("T", " ") + " UTC" * (one.time or "").endswith("+00:00"),
            verdict_text(one.verdict or "yardstick"),
            "flat" if one.position == 0 else written(one.position, "+.3g"),
        ]
        for one in signals
    )
    notes = []
    for one in signals:
        if one.note or one.next_move_up is not None:
            move = f"Its next move ends at a mid of {one.next_move_up} or {one.next_move_down}."
            said = " ".join(filter(None, [one.note, None if one.next_move_up is None else move]))
            notes.append(text(f"{one.strategy} on {one.instrument}. {said}"))
    if any(one.verdict not in ("edge", None) and one.position for one in signals):
        notes.append(text("Only a trial whose verdict is edge has shown one.", "yellow"))
    grid = table(["Instrument", "Strategy", "Last quote"], ["Verdict", "Position"], rows)
    return Group(grid, *([text("")] if notes else []), *notes)
