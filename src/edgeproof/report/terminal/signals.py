"""Signals for a terminal."""

from collections.abc import Sequence
from datetime import date, timedelta

from rich.console import Group, RenderableType
from rich.text import Text

from edgeproof.engine.execution.working_orders import RestingOrder
from edgeproof.live.signal import YIELD_SIDE, Signal
from edgeproof.market.curve_spreads import curve_spread
from edgeproof.report.figures import amount, moment, strategy_names, written
from edgeproof.report.sentences import users_word
from edgeproof.report.terminal.console import table, text, verdict_text
from edgeproof.settings.messages import counted
from edgeproof.study.store.results import TrialResult

_ON_YIELDS = "On yields, +1 gains if the yield rises, so it is short the bond."


def signals_view(signals: Sequence[Signal], trials: Sequence[TrialResult]) -> RenderableType:
    results = {trial.trial: trial for trial in trials}
    names = dict(zip(results, strategy_names(trials), strict=True))
    # What is said of a whole trial is taken from its first leg that is not being closed for a roll.
    speakers = {signal.trial: signal for signal in signals[::-1] if signal.price is not None}
    positions: list[list[str | Text]] = []
    tickets: list[list[str | Text]] = []
    remarks: dict[tuple[str, str, str], list[str]] = {}
    for signal in signals:
        trial = results[signal.trial]
        name = names[signal.trial] + " (combined)" * bool(trial.settings.get("combine"))
        dealt = " ".join(filter(None, [signal.instrument, signal.contract]))
        verdict = verdict_text(signal.verdict or ("benchmark" if trial.yardstick else "none"))
        position = _position(signal.position, is_yield=bool(trial.is_yield))
        if signal.position and (legs := curve_spread(signal.instrument.rpartition(" ")[2])):
            position = f"{signal.position:+.3g} {_legs_in_words(legs, signal.position)}"
        position = "withheld" if signal.withheld else position
        positions.append([dealt, name, _as_of(signal.time), verdict, position])
        if signal.units is not None:
            tickets.append([dealt, name, verdict, *_ticket(signal)])
        said = {signal.instrument: _of_a_leg(signal)}
        if speakers.get(signal.trial) is signal:
            said[trial.instrument] = [*said.get(trial.instrument, []), *_of_a_trial(signal, trial)]
        for subject, sentences in said.items():
            if sentences:
                remarks.setdefault((signal.trial, name, " ".join(sentences)), []).append(subject)
    notes = [
        text(f"{name} on {', '.join(dict.fromkeys(instruments))}. {sentences}")
        for (_, name, sentences), instruments in remarks.items()
    ]
    if any(results[signal.trial].is_yield for signal in signals):
        notes.append(text(_ON_YIELDS))
    notes.append(text("For a later time, add newer data: edgeproof signal DIR NEWER.csv", "dim"))
    if any(signal.verdict not in ("edge", None) and signal.position for signal in signals):
        notes.append(text("Do not rely on a position whose verdict is not edge.", "yellow"))
    tables: list[RenderableType] = [
        table(["Instrument", "Strategy"], ["As of", "Verdict", "Position"], positions)
    ]
    if tickets:
        headings = ["Verdict", "Quote's age", "Hold", "Leverage", "Order"]
        tables += ["", table(["Instrument", "Strategy"], headings, tickets)]
    return Group(*tables, "", *notes)


def _of_a_leg(signal: Signal) -> list[str]:
    """Give the sentences on one instrument's position and orders."""
    # Which way a position on yields gains is said once for all.
    said = [note] if (note := (signal.note or "").removeprefix(YIELD_SIDE).strip()) else []
    if signal.next_move_up is not None:
        levels = f"{signal.next_move_up} or {signal.next_move_down}"
        said.append(f"It decides again when the mid reaches {levels}.")
    if signal.orders:
        said.append(f"Orders to rest: {'; '.join(map(_order, signal.orders))}.")
    return said


def _of_a_trial(signal: Signal, trial: TrialResult) -> list[str]:
    """Give the sentences on a whole trial, whose figures any of its legs carries."""
    said = [users_word(trial).strip()] if trial.ruled_out else []
    if signal.days_since:
        fits = "in line" if signal.in_line else "not in line"
        said.append(
            f"In {counted(signal.days_since, 'day')} since the study it has made "
            f"{amount(trial, signal.return_since)}, which is {fits} with its backtest."
        )
    if signal.scale is not None:
        scaled = f"Its positions are scaled by {signal.scale:.3g}, and its"
        said.append(
            f"{'Its' if signal.scale == 1 else scaled} worst drawdown so far would have been "
            f"{signal.worst_drawdown:,.0f} {signal.currency or 'in money'}."
        )
    return said


def _unit(signal: Signal, count: float | None) -> str:
    unit = signal.unit or ""
    return unit.removesuffix("s") if count in (1, -1) else unit


def _ticket(signal: Signal) -> list[str]:
    hours = signal.age_hours or 0
    order = signal.order or 0
    lots = "" if signal.lots is None else f" ({signal.lots:+,.2f} lots)"
    verbs = ("pay", "receive") if signal.unit == "DV01" else ("buy", "sell")
    return [
        f"{hours:.1f} hours" if hours < 48 else f"{hours / 24:,.0f} days",
        f"{signal.units:+,.12g} {_unit(signal, signal.units)}{lots}",
        f"{signal.leverage:.2f}",
        f"{verbs[order < 0]} {abs(order):,.12g} {_unit(signal, order)}" if order else "none",
    ]


def _order(order: RestingOrder) -> str:
    kind = order.type.replace("_", " ")
    if order.price is None:
        return f"{kind} {order.distance:.9g} from the fill"
    trails = f", trailing by {order.distance:.9g}" if order.distance else ""
    action = "" if kind.startswith(str(order.side)) else f" to {order.side}"
    return (
        f"{kind}{action} {order.size if order.units is None else order.units:,.9g} at "
        f"{order.price:.10g}{trails}"
    )


def _as_of(time: str | None) -> str:
    """Write the time of a signal.

    A day's bar closes at the next midnight, which would read as a day too late.
    """
    if time is None:
        return ""
    if time[11:19] == "00:00:00":
        return f"end of {date.fromisoformat(time[:10]) - timedelta(days=1)}"
    return moment(time)


def _legs_in_words(legs: dict[str, int], position: float) -> str:
    sides = (
        " and ".join(tenor for tenor, weight in legs.items() if side * weight * position > 0)
        for side in (1, -1)
    )
    return "pay {}, receive {}".format(*sides)


def _position(position: float | None, *, is_yield: bool) -> str:
    if not position:
        return "flat" if position == 0 else written(None, "")
    side = "long" if (position > 0) != is_yield else "short"
    return f"{position:+.3g} {side}{' the bond' * is_yield}"
