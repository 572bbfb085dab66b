"""Signals for a terminal."""

from collections.abc import Sequence
from datetime import date, timedelta

from rich.console import Group, RenderableType
from rich.text import Text

from edgeproof.report.figures import Row, moment, strategy_names, written
from edgeproof.report.terminal import table, text, verdict_text
from edgeproof.study.signals import Signal

_ON_YIELDS = "On yields, +1 gains if the yield rises, so it is short the bond."


def signals_view(signals: Sequence[Signal], trials: Sequence[Row]) -> RenderableType:
    """`trials` are the rows of summary.json."""
    by_id = {row["trial"]: row for row in trials}
    rows = [by_id[one.trial] for one in signals]
    cells: list[list[str | Text]] = []
    notes = []
    for one, row, name in zip(signals, rows, strategy_names(rows), strict=True):
        verdict = verdict_text(one.verdict or "yardstick")
        position = _position(one.position, is_yield=bool(row.get("is_yield")))
        cells.append([one.instrument, name, _as_of(one.time), verdict, position])
        # A position on yields has a note of which way it gains, which is said once below.
        said = [one.note] if one.note and not (row.get("is_yield") and one.decided_at) else []
        if one.next_move_up is not None:
            up, down = one.next_move_up, one.next_move_down
            said.append(f"It decides again when the mid reaches {up} or {down}.")
        notes += [text(f"{name} on {one.instrument}. {' '.join(said)}")] * bool(said)
    notes += [text(_ON_YIELDS)] * any(row.get("is_yield") for row in rows)
    notes.append(text("For a later time, add newer data: edgeproof signal DIR NEWER.csv", "dim"))
    if any(one.verdict not in ("edge", None) and one.position for one in signals):
        notes.append(text("Do not rely on a position whose verdict is not edge.", "yellow"))
    grid = table(["Instrument", "Strategy"], ["As of", "Verdict", "Position"], cells)
    return Group(grid, "", *notes)


def _as_of(time: str | None) -> str:
    """A day's bar closes at the next midnight, which would read as a day too late."""
    if time is None:
        return ""
    if time[11:19] == "00:00:00":
        return f"end of {date.fromisoformat(time[:10]) - timedelta(days=1)}"
    return moment(time)


def _position(position: float | None, *, is_yield: bool) -> str:
    if not position:
        return "flat" if position == 0 else written(None, "")
    side = "long" if (position > 0) != is_yield else "short"
    return f"{position:+.3g} {side}{' the bond' * is_yield}"
