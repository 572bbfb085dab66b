"""Showing a strategy the spread that its trial states."""

from collections.abc import Mapping
from dataclasses import dataclass

from edgeproof.arrays import Records
from edgeproof.engine.execution.costs import CostModel
from edgeproof.engine.replay.recording import Recordings
from edgeproof.engine.targets import Advance, Allocator, Targets
from edgeproof.validation.look_ahead import Probe


def with_spreads(data: Recordings, costs: Mapping[str, CostModel]) -> Recordings:
    return {name: data[name].with_spread(costs[name].stated_spread) for name in data}


@dataclass(frozen=True)
class WithSpreads:
    """Trials that differ in their spread share one recording, and each is shown its own."""

    inner: Allocator[Recordings]
    costs: Mapping[str, CostModel]

    def feed(self, data: Recordings, advance: Advance | None = None) -> Targets:
        return self.inner.feed(with_spreads(data, self.costs), advance)

    def probes(self, data: Recordings) -> list[tuple[Probe, Records]]:
        return self.inner.probes(with_spreads(data, self.costs))

    def remarks(self) -> list[str]:
        return self.inner.remarks()
