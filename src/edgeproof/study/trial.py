"""A trial of any kind, and the batch that reads its data.

The runner, the workers and the folder know trials only by what is declared here.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeAlias, TypeVar

import polars as pl

from edgeproof.arrays import Records
from edgeproof.engine.targets import Advance
from edgeproof.market.zones import as_moment
from edgeproof.settings.progress import Progress
from edgeproof.stats.returns import Returns
from edgeproof.study.store.digests import digest_of
from edgeproof.study.store.folder import StudyFolder
from edgeproof.study.store.records import Entry
from edgeproof.study.store.results import Details, TrialResult, merged
from edgeproof.study.store.tables import Table
from edgeproof.study.store.trust import recall
from edgeproof.validation.look_ahead import LookAhead

Data = TypeVar("Data")
"""What one kind of trial is computed from."""

DataSource = Path | pl.DataFrame


@dataclass(frozen=True)
class TrialTraits:
    """What a study must know of a trial's strategy in order to schedule it and to count it."""

    label: str
    """The SPEC as it was typed, with any grid expanded."""
    identity: str
    """A text that is equal for SPECs that mean the same."""
    grid: str = ""
    """The SPEC that it was expanded from."""
    user_written: bool = False
    """Its code is the user's own, so it is audited, and may read anything."""
    runs_a_file: bool = False
    """Its code is in a user's file, which may crash or hang the process that runs it."""
    source: int = 0
    """The id of the Python object that it was given as, if any."""
    slow: bool = False
    """It usually takes longer than starting a worker does."""
    learns: bool = False
    """Its decisions depend on where the out-of-sample period starts."""
    selects: bool = False
    """It picks among other strategies, so there is nothing to audit until it has run."""
    timeout: int | None = None


@dataclass(frozen=True)
class TrialOutput:
    """All that a finished run of a trial shows, short of a verdict."""

    figures: Sequence[object]
    """Groups of figures, each with some of a `TrialResult`'s fields."""
    returns: Returns | None
    details: Details
    tables: Mapping[str, Table]
    """`decisions`, any `TIMES`, and `trades`; and `returns`, if it is more than the trial's own."""
    parts: Mapping[str, Sequence[object]] = field(default_factory=dict)
    """The figures of each instrument that has an entry of its own in summary.json."""
    decided: str = ""
    """A digest of its decisions, if it made any."""
    settings_read: str = ""
    """A digest of the files that its code opened."""


class Trial(ABC, Generic[Data]):
    """One try at an edge. It is sent to workers, so it holds none of its data."""

    @property
    @abstractmethod
    def name(self) -> str:
        """The name of its instrument or its portfolio."""

    @property
    @abstractmethod
    def key(self) -> str:
        """A digest of what was asked for, and not of the data's content or path."""

    @property
    def lineage(self) -> str:
        """Its key, but for any code in its file that it does not use."""
        return self.key

    @property
    @abstractmethod
    def traits(self) -> TrialTraits: ...

    @abstractmethod
    def names(self) -> TrialResult:
        """Give what is known of it before any data is read."""

    @abstractmethod
    def span(self, data: Data) -> tuple[int, int]:
        """Give the first and the last time of its data."""

    def start(self, span: tuple[int, int]) -> int:
        """Give the first out-of-sample time."""
        return span[0]

    @abstractmethod
    def read(self, data: Data) -> dict[str, Records]:
        """Give what its result rests on, row by row, so that added rows can be told from others."""

    @abstractmethod
    def compute(
        self, data: Data, advance: Advance | None = None, *, audits: bool
    ) -> TrialOutput | LookAhead:
        """Run it from its start to the end of the data, unless an audit finds that it cheats."""

    def still_decides(self, data: Data, decided: str, settings_read: str | None) -> bool:
        """Tell whether it would give the same digests again, without working out any figure."""
        return False

    def heading(self, span: tuple[int, int]) -> TrialResult:
        """Give what is known of it once its data is, and before it has run."""
        names = self.names()
        zoned = names.zone is not None
        start = as_moment(self.start(span), zoned=zoned).isoformat()
        end = as_moment(span[1], zoned=zoned).isoformat()
        return merged(names, start=start, end=end, settings=names.settings | {"start": start})

    def filed_as(self, result: TrialResult, trial_id: str) -> TrialResult:
        """Give its result under the id that the study has found for it."""
        return merged(result, trial=trial_id)

    def portable(self, data: Data) -> Data:
        """Give its data in a form that can be sent to another machine."""
        return data


AnyTrial: TypeAlias = Trial[Any]
"""A trial for code that hands it its data, and never looks into that."""

_Trial = TypeVar("_Trial", bound=AnyTrial)


class Batch(ABC, Generic[_Trial, Data]):
    """The trials that share their data."""

    def __init__(self) -> None:
        self.notices: list[str] = []
        self._places: dict[int, str] = {}

    def options(self) -> object:
        """Give the options that change a result, and yet make no new try."""
        return None

    def place(self, source: DataSource, folder: StudyFolder) -> str:
        """Give the path from the folder to one of its files, or to where a frame is saved."""
        if isinstance(source, Path):
            return folder.relative(source)
        if id(source) not in self._places:
            self._places[id(source)] = folder.relative(source)
        return self._places[id(source)]

    @abstractmethod
    def data_sources(self, trial: _Trial) -> Sequence[DataSource]:
        """List every file or frame that the trial's result rests on."""

    @abstractmethod
    def entry(self, trial: _Trial, folder: StudyFolder, start: int, earlier: Entry) -> Entry:
        """Give the `[[trials]]` block that runs it again. `earlier` is its block until now."""

    @abstractmethod
    def load(self, trials: Sequence[_Trial], progress: Progress) -> Iterator[tuple[_Trial, Data]]:
        """Give each of some of its trials with its data, less any that the data can't serve."""

    def is_simulated(self, trial: _Trial) -> bool:
        """Tell whether a trial's data is known to be edgeproof's own simulation."""
        return all(
            isinstance(source, Path) and recall("simulated", digest_of(source))
            for source in self.data_sources(trial)
        )

    def set_aside(self, trial: _Trial, data: Data) -> list[str]:
        """Say what was dropped or repaired on the way from the files to `data`."""
        return []


AnyBatch: TypeAlias = Batch[Any, Any]
