"""Targets, and the allocators that get them from strategies."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, TypeAlias

import numpy as np

from edgeproof.arrays import Floats, Ints, Records, as_rows, run_lengths, run_starts
from edgeproof.evaluation.audit import Probe
from edgeproof.evaluation.schedule import Schedule
from edgeproof.evaluation.strategy import ClockSetting, Decider, Reads, Strategy

_SLICES_OF_A_SLOW_TRIAL = 50


@dataclass(frozen=True)
class Targets:
    """What a strategy wants at each decision: for each instrument, its `DECISION`s in order."""

    decisions: dict[str, Records]

    def __len__(self) -> int:
        return sum(map(len, self.decisions.values()))

    @cached_property
    def changes(self) -> dict[str, Ints]:
        """The first row, and those that differ from the one before in more than their time."""
        return {name: _changes(decisions) for name, decisions in self.decisions.items()}

    def positions(self, name: str) -> Floats:
        """Of each decision. From its changes, as that spares reading all the records."""
        decisions, rows = self.decisions[name], self.changes[name]
        return np.asarray(decisions["position"][rows].repeat(run_lengths(rows, len(decisions))))


def _changes(decisions: Records) -> Ints:
    """Bit for bit, so that what is missing equals itself."""
    cells, width = np.ascontiguousarray(decisions).view(np.int64), decisions.itemsize // 8
    differs = np.ones(len(cells), dtype=bool)
    np.not_equal(cells[width:], cells[:-width], out=differs[width:])
    differs[::width] = False
    rows = np.flatnonzero(differs) // width
    return rows[run_starts(rows)]


class Known(Protocol):
    """What has become known of one instrument."""

    def events(self, clock: ClockSetting, reads: Reads = ...) -> Records: ...


Market: TypeAlias = Mapping[str, Any]
"""By instrument, a piece of what is `Known`, in the form that the trial's execution values."""

Advance: TypeAlias = Callable[[float], None]
"""Told what share of slow work is done."""


class Allocator(Protocol):
    """Decides for a whole portfolio, and keeps its state between pieces."""

    def feed(self, market: Market, advance: Advance | None = None) -> Targets: ...

    def probes(self, market: Market) -> list[tuple[Probe, Records]]:
        """What an audit computes again, and on which records."""

    def remarks(self) -> list[str]:
        """Sentences for the report on how the decisions were made."""


def seen_by(strategy: Strategy[Any], known: Known) -> Records:
    return known.events(strategy.clock(), strategy.reads)


class EachAlone:
    """Runs a strategy on each instrument, which sees nothing of the others."""

    def __init__(self, runs: Mapping[str, tuple[Strategy[Any], Schedule]]) -> None:
        self._runs = runs
        self.strategies = {name: strategy for name, (strategy, _) in runs.items()}
        self.deciders: dict[str, Decider] = {
            name: strategy.start(schedule) for name, (strategy, schedule) in runs.items()
        }

    def feed(self, market: Market, advance: Advance | None = None) -> Targets:
        decisions = {}
        for done, (name, (strategy, _)) in enumerate(self._runs.items()):
            slices = (
                max(_SLICES_OF_A_SLOW_TRIAL // len(market), 1) if advance and strategy.slow else 1
            )
            parts, events = [], seen_by(strategy, market[name])
            for piece in np.array_split(events, slices) if slices > 1 else [events]:
                parts.append(self.deciders[name].feed(piece))
                if advance:
                    advance((done + len(parts) / slices) / len(market))
            decisions[name] = parts[0] if slices == 1 else np.concatenate(parts)
        return Targets(decisions)

    def probes(self, market: Market) -> list[tuple[Probe, Records]]:
        return [
            (probe, seen_by(strategy, market[name]))
            for name, (strategy, schedule) in self._runs.items()
            for probe in strategy.probes(schedule)
        ]

    def remarks(self) -> list[str]:
        return list(dict.fromkeys(line for one in self.deciders.values() for line in one.remarks()))


def _widened(records: Records, common: np.dtype[Any]) -> Records:
    """With NaN in the fields that only other instruments have."""
    if records.dtype == common:
        return records
    wide = np.empty(len(records), common)
    for name in common.names or ():
        wide[name] = records[name] if name in (records.dtype.names or ()) else np.nan
    return wide


class Together:
    """Runs one strategy on all instruments' records at once, in the order that they became known.

    Each record gains `instrument`, its place in `names`.
    """

    def __init__(self, names: Sequence[str], strategy: Strategy[Any], schedule: Schedule) -> None:
        self._names, self._strategy, self._schedule = names, strategy, schedule
        self._decider = strategy.start(schedule)
        self._audited: list[tuple[Market, Records]] = []

    def _stacked(self, market: Market) -> Records:
        if self._audited and (last := self._audited.pop())[0] is market:
            return last[1]
        parts = [seen_by(self._strategy, market[name]) for name in self._names]
        fields = dict(field[:2] for part in parts for field in part.dtype.descr)
        common, ends = np.dtype([*fields.items()]), np.cumsum([len(part) for part in parts])
        places = np.empty(ends[-1], np.int64)
        times = np.concatenate([part["time"] for part in parts])
        places[np.argsort(times, kind="stable")] = np.arange(len(places))
        stacked = np.empty(len(places), [*fields.items(), ("instrument", "i8")])
        rows = stacked.view([("own", f"V{common.itemsize}"), ("instrument", "i8")])["own"]
        for number, (part, own) in enumerate(zip(parts, np.split(places, ends[:-1]), strict=True)):
            rows[own], stacked["instrument"][own] = as_rows(_widened(part, common)), number
        return stacked

    def feed(self, market: Market, advance: Advance | None = None) -> Targets:
        stacked = self._stacked(market)
        decisions = self._decider.feed(stacked)
        owners = stacked["instrument"][len(stacked) - len(decisions) :]
        ends = np.cumsum(np.bincount(owners, minlength=len(self._names)))
        parts = np.split(decisions.take(np.argsort(owners, kind="stable")), ends[:-1])
        return Targets(dict(zip(self._names, parts, strict=True)))

    def probes(self, market: Market) -> list[tuple[Probe, Records]]:
        self._audited = [(market, stacked := self._stacked(market))]
        return [(probe, stacked) for probe in self._strategy.probes(self._schedule)]

    def remarks(self) -> list[str]:
        return self._decider.remarks()
