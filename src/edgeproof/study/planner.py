"""What a run is asked to do, expanded into trials of any kind."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TypeAlias

from edgeproof.data.prices import Prices
from edgeproof.errors import InputError
from edgeproof.strategies.grids import check_trial_count
from edgeproof.study.trial import AnyBatch, AnyTrial

Planned: TypeAlias = tuple[AnyBatch, AnyTrial]


@dataclass
class Planner:
    """Gathers the trials of any number of plans. Each is listed once, and each file read once."""

    batches: dict[Hashable, AnyBatch] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    series: dict[str, list[Prices]] = field(default_factory=dict)
    expansions: dict[str, list[Planned]] = field(default_factory=dict)
    """The trials of each block of a folder that has been planned again."""
    _seen: dict[Hashable, Planned] = field(default_factory=dict)

    def add(self, batch: AnyBatch, trial: AnyTrial) -> Planned:
        """List a trial, or give the equal one that is listed already.

        Objects from Python that look alike may yet differ, so they are kept apart.
        """
        sources = {
            str(source.resolve()) if isinstance(source, Path) else str(id(source))
            for source in batch.data_sources(trial)
        }
        key = trial.key, *sorted(sources), trial.traits.source
        if key not in self._seen:
            self._seen[key] = batch, trial
            check_trial_count(len(self._seen))
        return self._seen[key]

    def note(self, notice: str) -> None:
        if notice not in self.notices:
            self.notices.append(notice)


class Plan(ABC):
    """A request for some trials of one kind."""

    @abstractmethod
    def expand(self, planner: Planner) -> list[Planned]:
        """List its trials, and check all that can be checked before the data is read through."""

    def seal_asked(self) -> datetime | int | None:
        """Give the time from which it asks to seal the data, or the length that it asks to seal."""
        return None

    def data_ends(self, planner: Planner) -> datetime:
        """Give the last time in the data of a plan that asks to seal some length of it."""
        raise NotImplementedError

    def sealed(self, seal: datetime) -> "Plan":
        """Give the plan without any data from a time on."""
        raise InputError(
            f"The study is sealed from {seal:%Y-%m-%d}, and only a backtest can keep to that. "
            "Give another `out`."
        )

    def carried_on(
        self, newer: Mapping[str, Sequence[object]], strategy: object, *, pinned: bool
    ) -> "Plan":
        """Give the plan with `newer` data after its own, by instrument, if it can take any.

        `strategy` stands in for an object from Python, which no study file can hold. Unless it is
        `pinned`, a start that was a share of the span moves with the data.
        """
        return self
