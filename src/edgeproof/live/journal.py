"""The state of paper trading, as a journal of all that it was fed and how much it has said."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, TypeAlias
from weakref import WeakValueDictionary

from filelock import BaseFileLock, FileLock, Timeout
from pydantic_core import from_json

from edgeproof.data.files.writing import naming
from edgeproof.errors import InputError

Quote: TypeAlias = dict[str, str | None]
JournalEntry: TypeAlias = (
    tuple[Literal["lines"], list[str]]
    | tuple[Literal["row"], Quote]
    | tuple[Literal["rows"], list[Quote]]
    | tuple[Literal["begin", "finish", "time", "giving", "given"], int]
)
"""`given` is how many decisions have been handed over in all, and `giving` how many will have been
by the very next system call."""


_MOST_IN_A_BATCH = 100_000


class Journal:
    """A line of JSON for each entry, after one that names the trial and the end of its data."""

    def __init__(self, path: Path, trial: str, ends: int) -> None:
        self._path = path
        title = json.dumps({"edgeproof paper": 1, "trial": trial, "after": ends}).encode() + b"\n"
        path.parent.mkdir(parents=True, exist_ok=True)
        self._lock: BaseFileLock | None = _lock_for(path, self)
        with path.open("a+b") as file:
            file.seek(0)
            first = file.readline(len(title) + 99)
            if not title.startswith(first):
                ours = first.startswith(title[:19])
                what = "another trial, or this one on other data" if ours else "something else"
                raise InputError(f"`state`: {path} holds {what}. Name a new file.")
            if first != title:
                file.truncate(0)
                file.write(title)

    def entries(self) -> Iterator[tuple[JournalEntry, int | None]]:
        """Give each entry, with any count of the decisions made by then.

        A last line that a kill cut short is taken away.
        """
        with self._path.open("r+b") as file:
            file.readline()
            while (line := file.readline()).endswith(b"\n"):
                try:
                    kind, content, *made = from_json(line)
                except (ValueError, TypeError):
                    raise InputError(
                        f"`state`: {self._path} is damaged. Name a new file."
                    ) from None
                yield (kind, content), next(iter(made), None)
            file.truncate(file.tell() - len(line))

    def give_up_lock(self) -> BaseFileLock | None:
        """Hand the file on. Nothing more can be added through this journal."""
        lock = self._lock
        self._lock = None
        return lock

    def add(self, entry: JournalEntry, *made: int) -> None:
        if self._lock is None:
            raise InputError(f"`state`: a newer Paper has taken over {self._path}. Use that one.")
        with naming(self._path), self._path.open("ab") as file:
            file.write(json.dumps([*entry, *made]).encode() + b"\n")
            file.flush()
            if entry[0] != "giving":
                os.fsync(file.fileno())


_WRITERS: WeakValueDictionary[Path, Journal] = WeakValueDictionary()


def _lock_for(path: Path, journal: Journal) -> BaseFileLock:
    """Make a journal its file's only writer, or two would each give every decision.

    Within one process the newer takes over, as when a notebook's cell is run again.
    """
    place = path.resolve()
    older = _WRITERS.get(place)
    lock = older.give_up_lock() if older else None
    if lock is None:
        lock = FileLock(place.with_name(f".{place.name}.lock"), thread_local=False)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise InputError(
                f"`state`: another process is paper trading with {path}. Stop that one, or name "
                "a new file."
            ) from None
    _WRITERS[place] = journal
    return lock


def in_batches(inputs: Iterable[JournalEntry]) -> Iterator[JournalEntry]:
    """Join each run of lines, or of quotes with the same columns, so that it is replayed at once.

    Telling the time only brings a decision forward, so of a run's times the last alone matters.
    """
    batch: Any = None
    layout: object = None
    clock: JournalEntry | None = None
    for entry in inputs:
        if entry[0] == "time":
            clock = entry
            continue
        its_layout = (*entry[1],) if entry[0] == "row" else entry[0]
        if batch and (its_layout != layout or len(batch[1]) >= _MOST_IN_A_BATCH):
            yield batch
            batch = None
        layout = its_layout
        if entry[0] == "row":
            batch = batch or ("rows", [])
            batch[1].append(entry[1])
        elif entry[0] == "lines":
            batch = batch or ("lines", [])
            batch[1].extend(entry[1])
        else:
            yield entry
    yield from filter(None, [batch, clock])
