"""The audit: does anything decided by a time change when the data after that time does?"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from edgeproof.arrays import Flags, Floats, Ints, Records
from edgeproof.errors import StrategyError
from edgeproof.market.units import DAY, HOUR, WEEK
from edgeproof.market.zones import format_time

_TOLERANCE = 1e-6
_LENGTH_HINT = (
    " Other later prices changed nothing, so it may depend on how many rows there are: through "
    "len(), several runs of random numbers, or rounding in a transform of the whole series."
)


@dataclass(frozen=True)
class Probe:
    """Something to compute again on other points. `run` gives a row for each of the last ones."""

    what: str
    run: Callable[[Records], Floats]
    cuts: int = 32
    reach: int | None = None
    """Look only at this many out-of-sample points, where a rerun is dear."""
    relative: bool = False
    """The values are of any size, so compare each column by its own."""


@dataclass(frozen=True)
class Finding:
    what: str
    time: int
    cut: int
    how: str
    before: float
    after: float
    by_length_alone: bool = False
    """No altered future changed anything, but a missing one did."""

    def describe(self, *, zoned: bool) -> str:
        at, cut = (format_time(time, zoned=zoned) for time in (self.time, self.cut))
        before, after = (
            "missing" if np.isnan(v) else f"{v:.6g}" for v in (self.before, self.after)
        )
        return (
            f"The first decision that changed is at {at}: {self.what} went from {before} to "
            f"{after} when the data after {cut} was {self.how}."
        ) + _LENGTH_HINT * self.by_length_alone


@dataclass(frozen=True)
class Audit:
    reruns: int
    finding: Finding | None


def audit(
    probes: Sequence[Probe],
    points: Records,
    start: int,
    advance: Callable[[float], None] | None = None,
) -> Audit:
    """Rerun with the points cut off, and with them altered, after each of many cuts."""
    first = int(np.searchsorted(points["time"], start))
    reruns, findings = 0, []
    for number, probe in enumerate(probes):
        seen = points if probe.reach is None else points[: first + probe.reach]
        if len(seen) - first < 2:
            continue
        rerun = _Rerun(probe, seen, first)
        cuts = _cuts(rerun.values, probe.cuts)
        if probe.reach is None:
            cuts = np.union1d(cuts, _luckiest(rerun.values[:, 0], seen[first:]))
        for index, cut in enumerate(cuts):
            findings += rerun.after(first + int(cut), rising=index % 2 == 0)
            if advance:
                advance((number + (index + 1) / len(cuts)) / len(probes))
            if any(finding.time <= seen["time"][first] for finding in findings):
                break  # nothing can be earlier
        reruns += rerun.finished
        if not findings and rerun.errors and len(rerun.errors) >= rerun.finished:
            raise StrategyError(
                f"it cannot be audited, as it fails on other data. {rerun.errors[0]}"
            )
    earliest = min(findings, key=lambda finding: finding.time, default=None)
    if earliest and all(finding.how == "cut off" for finding in findings):
        earliest = replace(earliest, by_length_alone=True)
    return Audit(reruns, earliest)


class _Rerun:
    def __init__(self, probe: Probe, points: Records, first: int) -> None:
        self._probe, self._points, self._first = probe, points, first
        # The shortest history goes first, so that a model cached by the first call knows no future.
        with suppress(StrategyError):
            self._run(points[: first + 1])
        self.values = self._run(points)
        finite = np.where(np.isfinite(self.values), np.abs(self.values), 0)
        self._tolerance = _TOLERANCE * (finite.mean(axis=0) if probe.relative else 1.0)
        self.finished = 0
        self.errors: list[StrategyError] = []
        if self._differences(self._run(points)).any():
            raise StrategyError(
                "it gives different results on the same data, so it cannot be audited. "
                "Seed its random numbers, and keep no state between calls."
            )

    def after(self, cut: int, *, rising: bool) -> list[Finding]:
        findings, times = [], self._points["time"]
        for how, points in (
            ("cut off", self._points[: cut + 1]),
            ("altered", _altered(self._points, cut, rising=rising)),
        ):
            try:
                values = self._run(points)[: cut + 1 - self._first]
            except StrategyError as error:  # too short a history for it, perhaps
                self.errors.append(error)
                continue
            self.finished += 1
            for row, column in np.argwhere(self._differences(values))[:1]:
                before, after = self.values[row, column], values[row, column]
                at = int(times[self._first + row])
                findings.append(Finding(self._probe.what, at, int(times[cut]), how, before, after))
        return findings

    def _run(self, points: Records) -> Floats:
        values = self._probe.run(points)
        values = values[len(values) - (len(points) - self._first) :]
        return values.reshape(len(values), -1)

    def _differences(self, values: Floats) -> Flags:
        if values.shape[1] != self.values.shape[1]:
            raise StrategyError("the number of its features changes with the data.")
        same = np.isclose(values, self.values[: len(values)], 0, self._tolerance, equal_nan=True)
        return np.asarray(~same)


def _cuts(values: Floats, count: int) -> Ints:
    """Rows to cut after: the first few, some evenly spread, and many where the values change.

    A rule that peeks only now and then shows it where it acts, and seldom anywhere else.
    """
    random = np.random.default_rng(0)
    rows, filled = len(values), np.nan_to_num(values)
    changes = np.flatnonzero((filled[1:] != filled[:-1]).any(axis=1)) + 1
    chosen = [np.arange(2), np.linspace(0, rows - 2, count // 4).astype(int), changes[:2]]
    # Each kind of change gets its share of the cuts, however rare it is.
    kinds = 3 * np.sign(filled[changes - 1, 0]) + np.sign(filled[changes, 0])
    groups = [changes[kinds == kind] for kind in np.unique(kinds)]
    spare = count - count // 4 - 4
    chosen += [random.permutation(group)[: max(spare // len(groups), 1)] for group in groups]
    cuts = np.unique(np.concatenate(chosen))
    return np.asarray(cuts[cuts < rows - 1])


def _luckiest(values: Floats, points: Records) -> Ints:
    """Rows to cut after: the best calls, and some at the times of day and week that do best.

    A peek that is worth anything makes right calls, even if it happens only once a day.
    """
    gains = np.nan_to_num(np.nan_to_num(values[:-1]) * np.diff(points["price"]))
    chosen = [np.argsort(-gains, kind="stable")[:4]]
    for period in (HOUR, DAY, WEEK):
        _, slots = np.unique(points["time"][:-1] % period, return_inverse=True)
        score = np.bincount(slots, np.sign(gains)) / np.sqrt(np.bincount(slots, gains != 0) + 1)
        for slot in np.argsort(-score, kind="stable")[:2]:
            right = np.flatnonzero((slots == slot) & (gains > 0))
            chosen.append(right[:: max(len(right) // 2, 1)][:2])
    return np.concatenate(chosen)


def _altered(points: Records, cut: int, *, rising: bool) -> Records:
    """Another future: a jump, then the same steps mirrored and larger, on other volumes."""
    altered = points.copy()
    later, names = altered[cut + 1 :], points.dtype.names or ()
    last, span = points["price"][cut], np.ptp(points["price"]) or 1.0
    # Bounded, so that prices that were positive stay so.
    room = min(span, 0.4 * last) if points["price"].min() > 0 else span
    side = 1 if rising else -1

    def moved(prices: Floats) -> Floats:
        return np.asarray(last + room * (side - np.tanh(1.5 * (prices - last) / room)))

    if "high" in names:
        later["high"], later["low"] = moved(later["low"]), moved(later["high"])
        later["open"] = moved(later["open"])
        later["volume"] = (later["volume"][::-1] + 1) * (30 if rising else 0.03)
    if "direction" in names:
        later["direction"] *= -1
        later["duration"] = 3 * later["duration"][::-1]
    later["price"] = moved(later["price"])
    later["spread"] *= 3
    return altered
