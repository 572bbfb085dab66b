"""What a study folder keeps of each finished trial."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, TypeAlias
from weakref import ref

import polars as pl

from edgeproof.arrays import Records
from edgeproof.study.store.digests import digest, digest_of, program_digest
from edgeproof.study.store.results import Details, TrialResult

FORMAT = 3
CHECKS = 2
"""The version of the doubts. It goes up when a trial from before could pass where today's fails."""

_DAMAGED = "its files in the folder are damaged. Name it in a run to compute it again."

STUDY_FILE_KEYS = ("format", "out", "against", "trials")
"""The keys of a study file that are no settings of a trial."""

Entry: TypeAlias = dict[str, object]
"""A `[[trials]]` block of a study file."""


class Place(NamedTuple):
    """Where one of a trial's tables is: its pack, the stack in that, and its rows there."""

    pack: int
    stack: int
    first: int
    length: int


@dataclass(frozen=True)
class InputDigests:
    """Digests of what made a result."""

    data: str
    program: str
    options: str = ""


@dataclass(frozen=True)
class Prefix:
    """The first rows of something that a strategy read.

    The last may yet be revised, so it is left out.
    """

    rows: int
    digest: str


class Prefixes:
    """Digests of prefixes, remembered for the trials that share their data."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, int], tuple[ref[Records], Prefix]] = {}

    def _prefix(self, rows: Records, count: int) -> Prefix:
        key = id(rows), count
        if key not in self._known or self._known[key][0]() is not rows:
            content = hashlib.sha256(rows[:count].tobytes()).hexdigest()[:16]
            self._known[key] = (ref(rows), Prefix(count, content))
        return self._known[key][1]

    def of(self, read: Mapping[str, Records]) -> dict[str, Prefix]:
        """Give the prefix of each series that was read, which is all its rows but the last."""
        return {name: self._prefix(rows, max(len(rows) - 1, 0)) for name, rows in read.items()}

    def continues(self, read: Mapping[str, Records], history: Mapping[str, Prefix]) -> bool:
        """Tell whether `read` is what `history` was taken of, with any rows added at the end."""
        return read.keys() == history.keys() and all(
            len(read[name]) >= old.rows and self._prefix(read[name], old.rows) == old
            for name, old in history.items()
        )


@dataclass(frozen=True, kw_only=True)
class TrialRecord:
    """A finished trial, as a pack in `trials/` holds it."""

    format: int = FORMAT
    result: TrialResult
    """Its figures. They have no verdict, unless it failed or looks ahead."""
    parts: list[TrialResult] = field(default_factory=list)
    """Entries of summary.json for each of its instruments."""
    key: str
    """A digest of what was asked for.

    Trials with one key differ in their data, or in what their code read.
    """
    number: int
    """Its place in the order of first running."""
    identity: str = ""
    """The identity of its strategy, which is equal for SPECs that mean the same."""
    entry: Entry
    files: list[str] = field(default_factory=list)
    """The files that `inputs.data` is the digest of."""
    inputs: InputDigests
    history: dict[str, Prefix] | None = None
    """The start of each series that it read, or None if only their span was noted."""
    settings_read: str | None = ""
    """The digests of the files that its code opened, or None if they were not noted."""
    decided: str = ""
    """A digest of its decisions."""
    lineage: str = ""
    """Its key, but for the code in its file that it does not use."""
    renewed: float | None = None
    """If it has had several looks, the `renewal` of its evidence since the first."""
    checks: int = 1
    """The `CHECKS` that it was put through."""
    damaged: bool = False
    """Whether its files are lost or spoilt, so that it counts as a try but has no result."""
    start: int
    span: tuple[int, int]
    details: Details = field(default_factory=Details)
    tables: dict[str, Place] = field(default_factory=dict)
    order_columns: list[str] = field(default_factory=list)
    """The columns of resting orders that its decisions have."""

    @property
    def id(self) -> str:
        return self.result.trial

    @property
    def has_result(self) -> bool:
        return self.result.error is None

    @property
    def instruments(self) -> list[str]:
        """The instruments that it holds positions in."""
        shares = self.result.instruments or self.parts
        return [share.instrument for share in shares] or [self.result.instrument]

    def as_damaged(self) -> "TrialRecord":
        result = replace(self.result, verdict="failed", error=_DAMAGED)
        return replace(self, result=result, parts=[], tables={}, damaged=True)


class Digests:
    """Takes each file's digest once in a run, before it is read, in case it changes meanwhile."""

    def __init__(self, as_bytes: Callable[[pl.DataFrame], bytes]) -> None:
        self._as_bytes = as_bytes
        self._known: dict[object, tuple[Path | pl.DataFrame, str]] = {}

    def of(self, source: Path | pl.DataFrame) -> str:
        key = source if isinstance(source, Path) else id(source)
        if key not in self._known:
            self._known[key] = (
                source,
                digest_of(source if isinstance(source, Path) else self._as_bytes(source)),
            )
        return self._known[key][1]

    def inputs(self, sources: Sequence[Path | pl.DataFrame]) -> InputDigests:
        return InputDigests(digest(sorted(set(map(self.of, sources)))), program_digest())


def part_id(trial: str, instrument: str) -> str:
    """Give the id of one instrument's own entry in summary.json."""
    return digest(trial, instrument)[:12]
