"""The faults in a live feed, or in the series beside it, at which paper trading stops."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from edgeproof.arrays import Ints
from edgeproof.data.carry import RateGap
from edgeproof.engine.replay.accrual import interest_days
from edgeproof.engine.replay.kept_quotes import middles
from edgeproof.engine.replay.recording import Recording, Recordings
from edgeproof.engine.strategy import Inputs
from edgeproof.errors import InputError
from edgeproof.live.holes import HoleFinder
from edgeproof.live.paper_leg import Decision
from edgeproof.live.withholding import lacking_rates
from edgeproof.market.calendar import bar_closes
from edgeproof.market.quotes import Columns
from edgeproof.study.backtest.setup import BacktestSetup


class FeedFaults:
    """Checks each piece before a trial decides on it, as `signal` checks its newer data."""

    def __init__(
        self,
        setup: BacktestSetup,
        history: Recordings,
        closed: Sequence[int],
        complain: Callable[[str], None],
    ) -> None:
        self._setup = setup
        self._history = history
        last_marks = {name: recording.marks[-1] for name, recording in history.items()}
        self._latest = {name: int(mark["stamp"]) for name, mark in last_marks.items()}
        self._holes = {
            name: HoleFinder(history[name], int(mark["time"]), closed)
            for name, mark in last_marks.items()
        }
        reads_series = setup.spec.family.reads != Inputs.PRICES
        self._endings = {
            name: recording.data.outside_endings() if reads_series else []
            for name, recording in history.items()
        }
        self._complain = complain
        self._skipped: dict[str, list[int]] = {name: [] for name in history}
        self._unpaid_from: dict[str, str] = {}

    def note_skipped(self, times: Mapping[str, Sequence[int]]) -> None:
        """Hear of the lines that were skipped. One alone between two rows leaves no hole."""
        for name in times:
            self._skipped[name] += times[name]

    def _with_skipped(self, name: str, stamps: Ints) -> Ints:
        """Add the stamp of the first skipped line in each pause, and forget those that are past."""
        if not self._skipped[name]:
            return stamps
        times = np.sort(self._skipped[name])
        skipped = middles(times, bar_closes(self._history[name].instrument, times))
        self._skipped[name] = times[skipped > stamps[-1]].tolist()
        skipped = skipped[(skipped > stamps[0]) & (skipped < stamps[-1])]
        places, firsts = np.unique(np.searchsorted(stamps, skipped), return_index=True)
        return np.insert(stamps, places, skipped[firsts])

    def check(self, pieces: Mapping[str, Columns]) -> None:
        """Raise an error if some new rows can't be decided on, and else go on from their end."""
        latest = {}
        for name, piece in pieces.items():
            recording = self._history[name]
            closes = bar_closes(recording.instrument, piece["time"])
            stamps = np.append(self._latest[name], middles(piece["time"], closes))
            ended = (f"{line}." for due, line in self._endings[name] if due <= closes[-1])
            fault = next(ended, None) or self._holes[name].first_in(
                self._with_skipped(name, stamps)
            )
            gap = _gap_in_rates(recording, stamps)
            if gap and self._setup.may_decide_on_carry:
                fault = fault or lacking_rates(gap)
            if fault:
                raise InputError(f"Nothing more is decided on {name}. {fault}")
            if gap and name not in self._unpaid_from:
                self._unpaid_from[name] = str(np.datetime64(max(gap.first, 0), "D"))
                self._complain(f"{gap.sentence}, so no more profits of {name} are given.")
            latest[name] = int(stamps[-1])
        self._latest |= latest

    def without_unknown_profit(self, decision: Decision) -> Decision:
        """Leave a decision's profit out, if the interest on some night before it is not known."""
        since = self._unpaid_from.get(decision.instrument)
        if since is None or decision.time < since:
            return decision
        return replace(decision, profit=None, total_profit=None)


def _gap_in_rates(recording: Recording, stamps: Ints) -> RateGap | None:
    carry = recording.data.carry
    if not (carry and carry.gaps):
        return None
    ends = recording.marks[[-1, -1]]
    ends["time"] = ends["stamp"] = stamps[[0, -1]]
    first, last = interest_days(recording.calendar, ends)
    return next(iter(carry.gaps_between(first, last)), None)
