"""The audit: does anything decided by a time change when the data after that time does?"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from edgeproof.arrays import Flags, Floats, Ints, Records, joined, zero_where_missing
from edgeproof.errors import StrategyError
from edgeproof.market.units import DAY, HOUR, WEEK
from edgeproof.market.zones import format_time
from edgeproof.validation.altered_futures import OtherFutures
from edgeproof.validation.ties import ties_of

_TOLERANCE = 1e-6
"""A value that moves by no more than this has not changed, since rounding may differ."""
_EARLY_ROWS = 4000
"""How far past a cut the future is altered at first."""
_BEST_CALLS = 4
"""How many of the most profitable calls are each followed by a cut."""
_LENGTH_HINT = (
    " Other later prices changed nothing, so it may depend on how many rows each instrument has, "
    "which tells which of them will end."
)
_LONGEST_CLOSURE = 7 * DAY


@dataclass(frozen=True)
class Probe:
    """Something to compute again on other events. `run` gives a row for each of the last ones."""

    what: str
    run: Callable[[Records], Floats]
    cuts: int = 32
    reach: int | None = None
    """Look only at this many out-of-sample events, where a rerun is dear."""
    relative: bool = False
    """The values are of any size, so compare each column by its own."""
    others: Sequence[str] = ()
    """What any columns after the first are."""
    run_with_ending: Callable[[Records, Records], Floats] | None = None
    """Does as `run` with an ending in place of the last events, without a copy of the rest."""


@dataclass(frozen=True)
class LookAhead:
    """A value at `time` that went from `before` to `after` when the data past `cut` changed."""

    what: str
    time: int
    cut: int
    how: str
    before: float
    after: float
    by_length_alone: bool = False
    """No altered future changed anything, but a missing one did."""

    def describe(self, *, zoned: bool) -> str:
        time = format_time(self.time, zoned=zoned)
        cut = format_time(self.cut, zoned=zoned)
        before, after = (
            "missing" if np.isnan(value) else f"{value:.6g}" for value in (self.before, self.after)
        )
        sentence = (
            f"The first decision that changed is at {time}: {self.what} went from {before} to "
            f"{after} when the data after {cut} was {self.how}."
        )
        return sentence + _LENGTH_HINT if self.by_length_alone else sentence


@dataclass(frozen=True)
class Audit:
    """How many reruns an audit made, and the earliest look-ahead that it found, if any."""

    reruns: int
    finding: LookAhead | None
    needs_later_rows: bool = False
    """Whether a decision depends on there being later rows, though on none of their values."""


def audit(
    probes: Sequence[tuple[Probe, Records]],
    start: int,
    advance: Callable[[float], None] | None = None,
) -> Audit:
    """Rerun with the events cut off, and with them altered, after each of many cuts."""
    reruns = 0
    findings = []
    needs_later_rows = False
    for number, (probe, events) in enumerate(probes):
        first = bisect_left(events["time"], start)
        seen = events if probe.reach is None else events[: first + probe.reach]
        if len(seen) - first < 2:
            continue
        rerun = _Rerun(probe, seen, first)
        cuts = rerun.cuts()
        for index, cut in enumerate(cuts):
            findings += rerun.after(first + int(cut), rising=index % 2 == 0)
            if advance:
                advance((number + (index + 1) / len(cuts)) / len(probes))
            if _rest_on_values(findings) and any(
                finding.time <= seen["time"][first] for finding in findings
            ):
                break  # nothing can be earlier
        if findings and not _rest_on_values(findings) and not _foresee_an_end(findings, events):
            needs_later_rows = True
            findings = []
        reruns += rerun.finished
        if not findings and rerun.errors and len(rerun.errors) >= rerun.finished:
            raise StrategyError(
                f"it cannot be audited, as it fails on other data. {rerun.errors[0]}"
            ) from rerun.errors[0]
        if findings:
            break
        if probe.reach is None:
            rerun.check_repeats()  # so that code with side effects ends on the real data
    earliest = min(findings, key=lambda finding: finding.time, default=None)
    if earliest and not _rest_on_values(findings):
        earliest = replace(earliest, by_length_alone=True)
    return Audit(reruns, earliest, needs_later_rows)


def _rest_on_values(findings: Sequence[LookAhead]) -> bool:
    return any(finding.how == "altered" for finding in findings)


def _foresee_an_end(findings: Sequence[LookAhead], events: Records) -> bool:
    """Tell whether decisions know, well ahead, how long each of a portfolio's instruments lasts."""
    if "instrument" not in (events.dtype.names or ()):
        return False
    last_times = np.zeros(events["instrument"].max() + 1, np.int64)
    last_times[events["instrument"]] = events["time"]
    ends_early = np.ptp(last_times) > _LONGEST_CLOSURE
    return bool(ends_early and any(each.cut - each.time > _LONGEST_CLOSURE for each in findings))


class _Rerun:
    """One probe's values on the real events, and its reruns on others to compare with them."""

    def __init__(self, probe: Probe, events: Records, first: int) -> None:
        self._probe = probe
        self._events = events
        self._first = first
        self._futures = OtherFutures.of(events)
        # The shortest history goes first, so that a model cached by the first call knows no future.
        with suppress(StrategyError):
            self._run(events[: self._with_equals(first) + 1])
        self.values = self._run(events)
        self._tolerance: Floats | float = _TOLERANCE
        if probe.relative:
            sizes = np.where(np.isfinite(self.values), np.abs(self.values), 0)
            self._tolerance *= sizes.mean(axis=0)
        self.finished = 0
        self.errors: list[StrategyError] = []
        self.check_repeats()

    def check_repeats(self) -> None:
        if self._differences(self._run(self._events)).any():
            raise StrategyError(
                "it gives different results on the same data, so it cannot be audited. "
                "Seed its random numbers, and keep no state between calls."
            )

    def _with_equals(self, row: int) -> int:
        """Give the last row of a portfolio that becomes known together with this one."""
        if "instrument" not in (self._events.dtype.names or ()):
            return row
        return bisect_right(self._events["time"], self._events["time"][row]) - 1

    def cuts(self) -> Ints:
        """Choose the rows to cut after, counted from the first that is out of sample."""
        events = self._events[self._first :]
        cuts = _cuts(self.values, self._probe.cuts, _earlier_rows(events))
        if self._probe.reach is None:
            cuts = np.union1d(cuts, _luckiest(_gains(self.values[:, 0], events), events["time"]))
        return np.unique([self._with_equals(self._first + cut) - self._first for cut in cuts])

    def after(self, cut: int, *, rising: bool) -> list[LookAhead]:
        """Rerun with the events after `cut` cut off, and then with them altered."""
        if cut + 1 == len(self._events):
            return []
        findings = self._compare(cut)
        # Unless that showed something, the next few thousand rows are future enough.
        reach = len(self._events) if findings else cut + _EARLY_ROWS
        altered = self._compare(cut, self._futures.after(cut, reach, rising=rising))
        if findings and not altered:
            altered = self._compare(cut, self._futures.after(cut, reach, rising=not rising))
        return findings + altered

    def _compare(self, cut: int, ending: Records | None = None) -> list[LookAhead]:
        """Rerun with the events after `cut` cut off, or with an `ending` in their place."""
        how = "cut off" if ending is None else "altered"
        more = 0 if ending is None else len(ending)
        try:
            values = self._run(self._events[: cut + 1 + more], ending)[: cut + 1 - self._first]
        except StrategyError as error:  # too short a history for it, perhaps
            self.errors.append(error)
            return []
        self.finished += 1
        differences = self._differences(values)
        if differences.any():
            differences &= ~self._ties[: len(values)]
        if not differences.any():
            return []
        row, column = np.argwhere(differences)[0]
        time, until = self._events["time"][[self._first + row, cut]].tolist()
        what = (self._probe.what, *self._probe.others)[column if self._probe.others else 0]
        return [LookAhead(what, time, until, how, self.values[row, column], values[row, column])]

    @cached_property
    def _ties(self) -> Flags:
        return ties_of(self._run, self._events, self.values)

    def _run(self, events: Records, ending: Records | None = None) -> Floats:
        if ending is None:
            values = self._probe.run(events)
        elif self._probe.run_with_ending:
            values = self._probe.run_with_ending(events, ending)
        else:
            values = self._probe.run(joined(events[: len(events) - len(ending)], ending))
        values = values[len(values) - (len(events) - self._first) :]
        return values.reshape(len(values), -1)

    def _differences(self, values: Floats) -> Flags:
        if values.shape[1] != self.values.shape[1]:
            raise StrategyError("the number of its features changes with the data.")
        expected = self.values[: len(values)]
        differs: Flags = values.view(np.int64) != expected.view(np.int64)
        if not differs.any():  # bit for bit, which is far quicker to tell
            return differs
        same = np.isclose(values, expected, 0, self._tolerance, equal_nan=True)
        return np.asarray(~same)


def _earlier_rows(events: Records) -> Ints:
    """Give each row's previous row of the same instrument, or itself if it is the first."""
    rows = np.arange(len(events))
    if "instrument" not in (events.dtype.names or ()):
        return np.maximum(rows - 1, 0)
    order = np.argsort(events["instrument"], kind="stable")
    follows = np.flatnonzero(np.diff(events["instrument"][order]) == 0)
    rows[order[follows + 1]] = order[follows]
    return rows


def _gains(values: Floats, events: Records) -> Floats:
    """Give what each row's value made of its instrument's next change."""
    if "instrument" not in (events.dtype.names or ()):
        return zero_where_missing(values[:-1] * np.diff(events["price"]))
    earlier = _earlier_rows(events)
    gains = np.zeros(len(events))
    gains[earlier] = np.nan_to_num(values[earlier] * (events["price"] - events["price"][earlier]))
    return gains[:-1]


def _cuts(values: Floats, count: int, earlier: Ints) -> Ints:
    """Choose rows to cut after: the first few, some evenly spread, and many where values change.

    A rule that peeks only now and then shows it where it acts, and seldom anywhere else.
    """
    random = np.random.default_rng(0)
    rows = len(values)
    filled = np.nan_to_num(values)
    changes = np.flatnonzero((filled != filled[earlier]).any(axis=1))
    chosen = [np.arange(2), np.linspace(0, rows - 2, count // 4).astype(int), changes[:2]]
    # Each kind of change gets its share of the cuts, however rare it is.
    kinds = 3 * np.sign(filled[earlier[changes], 0]) + np.sign(filled[changes, 0])
    groups = [changes[kinds == kind] for kind in np.unique(kinds)]
    spare = count - count // 4 - 4
    chosen += [random.permutation(group)[: max(spare // len(groups), 1)] for group in groups]
    cuts = np.unique(np.concatenate(chosen))
    return np.asarray(cuts[cuts < rows - 1])


def _luckiest(gains: Floats, times: Ints) -> Ints:
    """Choose rows to cut after: the best calls, and some at the times of day and week that do best.

    A peek that is worth anything makes right calls, even if it happens only once a day.
    """
    best = np.flatnonzero(gains >= np.sort(gains)[-_BEST_CALLS:].min(initial=np.inf))
    chosen = [best[np.argsort(-gains[best], kind="stable")[:_BEST_CALLS]]]
    for period in (HOUR, DAY, WEEK):
        _, slots = np.unique(times[:-1] % period, return_inverse=True)
        score = np.bincount(slots, np.sign(gains)) / np.sqrt(np.bincount(slots, gains != 0) + 1)
        for slot in np.argsort(-score, kind="stable")[:2]:
            right = np.flatnonzero((slots == slot) & (gains > 0))
            chosen.append(right[:: max(len(right) // 2, 1)][:2])
    return np.concatenate(chosen)
