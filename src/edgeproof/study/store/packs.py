"""The files in `trials/`. Each holds a batch of trials: their records, and their stacked tables.

A pack is a zip file, which has a checksum for each member. It is written once and never changed.
A trial's record is the one in the latest pack that has one.
"""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile

import polars as pl
from numpy.typing import NDArray

from edgeproof.data.files.writing import replacing
from edgeproof.errors import InputError
from edgeproof.stats.returns import Returns
from edgeproof.study.store.as_json import as_json, record_of
from edgeproof.study.store.records import FORMAT, Place, TrialRecord
from edgeproof.study.store.return_tables import CHARTED, DAILY, TESTED
from edgeproof.study.store.tables import REPEATS, TIMES, Rows, row_by_row, unpacked

_RECORDS = "trials.jsonl"
_DROPPED = "dropped.txt"
_DAMAGE = (BadZipFile, OSError, EOFError, LookupError, ValueError, RuntimeError)
_STACKS_KEPT = 24
"""So many stacks stay unpacked, as the trials of one are read one after another."""


class _Listing(NamedTuple):
    """The ids of the trials that a pack has records of, and of those that it takes away."""

    kept: set[str]
    dropped: set[str]


class _Stack:
    """An unpacked stack of tables."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame = frame

    @cached_property
    def arrays(self) -> dict[str, NDArray[Any]]:
        return {column.name: column.to_numpy() for column in self.frame}


class Packs:
    """The trials of a study. What is kept counts once it has been flushed."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._listings: dict[int, _Listing] = {}
        self._homes: dict[str, int] = {}
        """The pack that holds each trial's record."""
        self._sound: dict[tuple[int, int], bool] = {}
        self._new_records: dict[str, TrialRecord] = {}
        self._new_stacks: dict[int, tuple[int, bytes]] = {}
        self._new_drops: set[str] = set()
        self._replaces = False
        self._stack = lru_cache(_STACKS_KEPT)(self._unpacked)
        self.bytes_written = 0

    def _file(self, pack: int) -> Path:
        return self._path / f"{pack:06}.zip"

    def numbers(self) -> list[int]:
        return sorted(int(file.stem) for file in self._path.glob("*.zip") if file.stem.isdecimal())

    @cached_property
    def _next(self) -> int:
        return max(self.numbers(), default=0) + 1

    def records(self) -> dict[str, TrialRecord]:
        """Give every trial whose record can be read, by id, in the order of first running."""
        records: dict[str, TrialRecord] = {}
        for pack in self.numbers():
            for record in self._read(pack):
                records[record.id] = record
                self._homes[record.id] = pack
            for dropped in self._listings[pack].dropped if pack in self._listings else ():
                records.pop(dropped, None)
        in_order = sorted(records.values(), key=lambda record: (record.number, record.id))
        return {record.id: record for record in in_order}

    def _read(self, pack: int) -> Iterator[TrialRecord]:
        """Give a pack's records, or none if it is damaged."""
        try:
            with ZipFile(self._file(pack)) as archive:
                contents = [json.loads(line) for line in archive.read(_RECORDS).splitlines()]
                dropped = set(archive.read(_DROPPED).decode().split())
        except _DAMAGE:
            return
        self._listings[pack] = _Listing(set(), dropped)
        for content in contents:
            if content["format"] > FORMAT:
                raise InputError(
                    f"A newer version of edgeproof wrote to {self._path.parent}. Upgrade edgeproof."
                )
            with suppress(ValueError):
                record = record_of(content)
                self._listings[pack].kept.add(record.id)
                yield record

    def keep(self, record: TrialRecord, tables: Mapping[str, Rows] | None = None) -> TrialRecord:
        """Put a trial in the next pack. Give its record, with the places of any new `tables`."""
        if tables is not None:
            places = {name: self._place_of(rows) for name, rows in tables.items()}
            record = replace(record, tables=places)
        self._replaces |= record.id in self._homes
        self._new_records[record.id] = record
        self._new_drops.discard(record.id)
        return record

    def _place_of(self, rows: Rows) -> Place:
        new = len(self._new_stacks), rows.stack
        number, _ = self._new_stacks.setdefault(id(rows.stack), new)
        self._sound[self._next, number] = True
        return Place(self._next, number, rows.first, rows.length)

    def drop(self, record: TrialRecord) -> None:
        self._new_records.pop(record.id, None)
        self._new_drops.add(record.id)

    def flush(self, *, synced: bool = False) -> None:
        """Write the next pack.

        New trials need not be `synced` to the disk, as what a power cut spoils is computed again.
        """
        if not (self._new_records or self._new_drops):
            return
        pack = self._next
        with (
            replacing(self._file(pack), synced=synced or self._replaces) as scratch,
            ZipFile(scratch, "w") as archive,
        ):
            archive.writestr(_RECORDS, b"\n".join(map(as_json, self._new_records.values())))
            archive.writestr(_DROPPED, "\n".join(sorted(self._new_drops)))
            for number, stack in self._new_stacks.values():
                archive.writestr(f"{number}.arrows", stack)
        self.bytes_written += self._file(pack).stat().st_size
        self._listings[pack] = _Listing(set(self._new_records), self._new_drops)
        self._homes |= dict.fromkeys(self._new_records, pack)
        self._new_records = {}
        self._new_stacks = {}
        self._new_drops = set()
        self._replaces = False
        self._next += 1

    def tidy(self, records: Sequence[TrialRecord]) -> None:
        """Remove the packs that later ones have replaced. `records` are all the study's."""
        in_use = {self._homes.get(record.id) for record in records}
        in_use |= {place.pack for record in records for place in record.tables.values()}
        still_listed: set[str] = set()
        for pack, listing in sorted(self._listings.items()):
            if pack in in_use or listing.dropped & still_listed:
                still_listed |= listing.kept
            else:
                self._file(pack).unlink(missing_ok=True)

    def move_to(self, path: Path) -> None:
        for file in map(self._file, self.numbers()):
            shutil.move(file, path)

    def _bytes(self, pack: int, stack: int) -> bytes:
        if pack == self._next and self._new_stacks:
            return list(self._new_stacks.values())[stack][1]
        with ZipFile(self._file(pack)) as archive:
            return archive.read(f"{stack}.arrows")

    def _unpacked(self, pack: int, stack: int) -> _Stack:
        return _Stack(unpacked(self._bytes(pack, stack)))

    def is_whole(self, record: TrialRecord) -> bool:
        """Tell whether a trial's tables are as they were written."""
        stacks = [(place.pack, place.stack) for place in record.tables.values()]
        for stack in set(stacks) - self._sound.keys():
            try:
                self._bytes(*stack)
                self._sound[stack] = True
            except _DAMAGE:
                self._sound[stack] = False
        return all(self._sound[stack] for stack in stacks)

    def stored(self, record: TrialRecord, name: str) -> pl.DataFrame:
        """Give one of a trial's tables as it is kept."""
        place = record.tables[name]
        return self._stack(place.pack, place.stack).frame.slice(place.first, place.length)

    def table(self, record: TrialRecord, name: str) -> pl.DataFrame:
        """Give one of a trial's tables, with all its rows."""
        table = self.stored(record, name)
        return row_by_row(table, self.stored(record, TIMES)) if REPEATS in table else table

    def returns(self, record: TrialRecord, *, charted: bool = True) -> Returns | None:
        """Give a trial's daily series, with or without those that only its own charts show."""
        if DAILY not in record.tables:
            return None
        columns: dict[str, NDArray[Any]] = {}
        for table in (*TESTED, CHARTED) if charted else TESTED:
            if place := record.tables.get(table):
                rows = slice(place.first, place.first + place.length)
                arrays = self._stack(place.pack, place.stack).arrays
                columns |= {name: values[rows] for name, values in arrays.items()}
        return Returns.from_columns(columns)
