"""The table of a study's best trials, with a column for each parameter that was varied."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from edgeproof.errors import InputError
from edgeproof.market.units import parse_duration
from edgeproof.report.figures import OVERVIEW, UNDEFINED, strategy_names, verdict_name
from edgeproof.study.settings import OPTIONS
from edgeproof.study.store.results import TrialResult

_MOST_PARAMETERS = 8
"""Any further parameters stay in the strategy's name."""
_GRID_OPTIONS = [name for name, option in OPTIONS.items() if option.selectable]
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")


class ParameterCell(NamedTuple):
    text: str
    order: int | None
    """The place of its value among those of its column, or None if the trial has no value."""


@dataclass(frozen=True)
class TrialRow:
    trial: str
    instrument: str
    strategy: str
    parameters: list[ParameterCell]
    verdict: str
    figures: list[str]


@dataclass(frozen=True)
class TrialTable:
    has_instruments: bool
    """Whether its trials ran on different instruments, which then have a column."""
    parameters: list[str]
    figures: list[str]
    rows: list[TrialRow]


def trial_table(results: Sequence[TrialResult], count: int) -> TrialTable:
    """Table the first `count` results. The rest are there to tell which settings were varied."""
    choices = [_choices(result) for result in results]
    columns = _varied(results, choices)
    cells = {key: _cells(chosen.get(key) for chosen in choices) for key in columns}
    names = strategy_names(results, in_columns=columns)
    figures = {
        title: show
        for title, show in OVERVIEW.items()
        if any(show(result) != UNDEFINED for result in results[:count])
    }
    if any(result.audited is False for result in results[:count]):
        figures["Audited"] = _audited
    rows = [
        TrialRow(
            trial=result.trial,
            instrument=result.instrument,
            strategy=_without(columns, result) + name.removeprefix(result.strategy),
            parameters=[cells[key][chosen.get(key)] for key in columns],
            verdict=verdict_name(result),
            figures=[show(result) for show in figures.values()],
        )
        for result, name, chosen in zip(results[:count], names, choices, strict=False)
    ]
    has_instruments = len({result.instrument for result in results}) > 1
    return TrialTable(has_instruments, columns, list(figures), rows)


def _audited(result: TrialResult) -> str:
    return {True: "yes", False: "no", None: UNDEFINED}[result.audited]


def _choices(result: TrialResult) -> dict[str, str]:
    """Give a trial's parameters, and the options that a grid may vary, as text."""
    options = {
        key: result.settings[key]
        for key in _GRID_OPTIONS
        if key in result.settings and not isinstance(result.settings[key], list)
    }
    return {key: str(value) for key, value in (result.parameters | options).items()}


def _varied(results: Sequence[TrialResult], choices: Sequence[dict[str, str]]) -> list[str]:
    """List what differs within any one strategy. Of too many, keep what the most trials have."""
    families: dict[str, list[dict[str, str]]] = {}
    for result, chosen in zip(results, choices, strict=True):
        families.setdefault(result.family or result.strategy, []).append(chosen)
    trials = Counter[str]()
    for members in families.values():
        for key in dict.fromkeys(key for chosen in members for key in chosen):
            if len({chosen.get(key) for chosen in members}) > 1:
                trials[key] += len(members)
    # An option would hide a parameter of the same name.
    hidden = {key for result in results for key in result.parameters if key in result.settings}
    kept = {key for key, _ in trials.most_common(_MOST_PARAMETERS)} - hidden
    return [key for key in trials if key in kept]


def _cells(texts: Iterable[str | None]) -> dict[str | None, ParameterCell]:
    """Give the cell for each value of a column."""
    values = sorted({text for text in texts if text is not None}, key=_size)
    cells: dict[str | None, ParameterCell] = {None: ParameterCell(UNDEFINED, None)}
    return cells | {text: ParameterCell(text, place) for place, text in enumerate(values)}


def _size(text: str) -> tuple[str, float, str]:
    """Give a key that puts 9 before 10, 5pip before 20pip, and 30m before 1h."""
    number = _NUMBER.match(text)
    if number is None:
        return "words", 0, text
    if unit := text[number.end() :]:
        with suppress(InputError):
            return "time", parse_duration(text), text
    return unit, float(number[0]), text


def _without(columns: Sequence[str], result: TrialResult) -> str:
    """Give a trial's SPEC less the parameters that have columns."""
    if not result.family or result.parameters.keys().isdisjoint(columns):
        return result.strategy
    rest = [f"{key}={value}" for key, value in result.parameters.items() if key not in columns]
    return result.family + (f":{','.join(rest)}" if rest else "")
