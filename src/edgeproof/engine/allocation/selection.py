"""Walk-forward selection: trade whichever of a grid's settings has done best so far."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from edgeproof.arrays import Ints, Records, run_starts
from edgeproof.engine.accounting.account import Ledgers
from edgeproof.engine.allocation.track_record import FEWEST_DAYS_ON_RECORD, TrackRecord
from edgeproof.engine.decisions import NO_DECISIONS, Decisions
from edgeproof.engine.loop import Engine
from edgeproof.engine.replay.kept_quotes import MARK_EVERY
from edgeproof.engine.replay.recording import Recordings
from edgeproof.engine.targets import Advance, Targets
from edgeproof.market.units import format_duration
from edgeproof.validation.look_ahead import Probe


@dataclass(frozen=True, eq=False)
class _MemberDecisions:
    """A member's decisions in a piece, kept as their changes so that a large grid's all fit."""

    times: Ints
    periods: Ints
    changes: Ints
    changed: Decisions

    def during(self, period: int) -> Decisions:
        since, until = np.searchsorted(self.periods, [period, period + 1])
        latest = np.searchsorted(self.changes, np.arange(since, until), "right") - 1
        return replace(self.changed.at(latest), times=self.times[since:until])


class Selection:
    """Runs every member on paper. Each period, it follows the one with the best net Sharpe ratio.

    Until any has a record, it is flat. A switch is dealt at the new member's next decision.
    """

    def __init__(
        self, members: Mapping[str, Engine[Recordings, Ledgers]], start: int, every: int
    ) -> None:
        self._members = members
        self._every = max(every // MARK_EVERY, 1) * MARK_EVERY
        self._origin = start // MARK_EVERY * MARK_EVERY
        self._records = {label: TrackRecord() for label in members}
        self.chosen: dict[int, str | None] = {}
        """The member that is followed in each period."""

    def _period(self, times: Ints) -> Ints:
        return (times - self._origin) // self._every

    def feed(self, data: Recordings, advance: Advance | None = None) -> Targets:
        offered: dict[str, dict[str, _MemberDecisions]] = {name: {} for name in data}
        clocks: dict[str, list[tuple[Ints, Ints]]] = {name: [] for name in data}
        for done, (label, engine) in enumerate(self._members.items()):
            targets, ledgers = engine.feed(data)
            for name, decisions in targets.decisions.items():
                clock = self._among(clocks[name], decisions.times)
                offered[name][label] = _MemberDecisions(
                    *clock, decisions.changes, decisions.changed
                )
            for ledger in ledgers.values():
                self._records[label].add_ledger(ledger, self._period)
            if advance:
                advance((done + 1) / len(self._members))
        return Targets({name: self._follow(members) for name, members in offered.items()})

    def _among(self, clocks: list[tuple[Ints, Ints]], times: Ints) -> tuple[Ints, Ints]:
        """Give some times with their periods, as the members on one clock share them."""
        for clock in clocks:
            if np.array_equal(clock[0], times):
                return clock
        clocks.append((times, self._period(times)))
        return clocks[-1]

    def _follow(self, members: dict[str, _MemberDecisions]) -> Decisions:
        first = next(iter(members))
        has_orders = any(member.changed.has_orders for member in members.values())
        clocks = {id(member.periods): member.periods for member in members.values()}.values()
        periods = np.unique(np.concatenate([clock[run_starts(clock)] for clock in clocks])).tolist()
        self._choose([period for period in periods if period not in self.chosen])
        parts = [replace(NO_DECISIONS, has_orders=has_orders)]
        for period in periods:
            part = members[self.chosen[period] or first].during(period)
            flat = Decisions(part.times, {"position": np.zeros(len(part))})
            parts.append(part if self.chosen[period] else flat)
        return Decisions.joined(parts)

    def _choose(self, periods: list[int]) -> None:
        """Pick the member to follow in each period. A tie goes to the first by name."""
        best = np.full(len(periods), -np.inf)
        leaders = np.full(len(periods), None)
        for label in sorted(self._records) if periods else ():
            sharpes = self._records[label].sharpes_before(np.array(periods))
            leaders[sharpes > best] = label
            best = np.maximum(best, sharpes)
        self.chosen |= zip(periods, leaders.tolist(), strict=True)

    def probes(self, data: Recordings) -> list[tuple[Probe, Records]]:
        """List the probes of the members that it has followed."""
        followed: Sequence[str] = sorted(filter(None, set(self.chosen.values())))
        return [
            probe for label in followed for probe in self._members[label].allocator.probes(data)
        ]

    def remarks(self) -> list[str]:
        counts = Counter(filter(None, self.chosen.values())).most_common(5)
        most = ", ".join(f"{label} ({count})" for label, count in counts) or "none"
        return [
            f"Every {format_duration(self._every)} it turns to whichever of {len(self._members):,} "
            f"settings has the best net Sharpe ratio so far, once there are "
            f"{FEWEST_DAYS_ON_RECORD} days to go by. Those chosen most often: {most}."
        ]
