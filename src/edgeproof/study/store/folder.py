"""The study folder: where each trial is kept as it finishes."""

import json
import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from edgeproof.data.files.writing import SCRATCH_PREFIX, naming, replacing
from edgeproof.errors import InputError
from edgeproof.study.store.digests import as_parquet
from edgeproof.study.store.packs import Packs
from edgeproof.study.store.records import FORMAT
from edgeproof.study.store.trust import recall, remember

_PUBLISHED = (
    "report.html",
    "summary.json",
    "recommendations.csv",
    "decisions.parquet",
    "trades.parquet",
    "returns.parquet",
    "robustness.parquet",
)
_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")

SummaryRow: TypeAlias = dict[str, Any]
"""An entry of summary.json, as it was read. `result_of` gives it types."""


class StudyFolder:
    """A study on disk. `trials/` is the record, and the files beside it are made from that."""

    def __init__(
        self, path: Path, *, scratch: bool = False, trials_path: Path | None = None
    ) -> None:
        """A `scratch` folder will be removed, so nothing in it waits for the disk.

        `trials_path` is a copy of `trials/` to use in its place.
        """
        self.scratch = scratch
        self.path = path.expanduser().absolute()
        self.trials_path = trials_path or self.path / "trials"
        self._marker = self.trials_path / "edgeproof.txt"
        self._places: dict[Path, str] = {}
        self._frames: dict[int, tuple[pl.DataFrame, bytes]] = {}
        self.trials = Packs(self.trials_path)

    @property
    def holds_study(self) -> bool:
        published = ("study.toml", "summary.json", "returns.parquet")
        return self._marker.exists() or all((self.path / name).exists() for name in published)

    def summary_rows(self) -> list[SummaryRow] | None:
        """Give the entries of summary.json, or None if no finished run has written it."""
        path = self.path / "summary.json"
        try:
            summary = json.loads(path.read_bytes())
            if summary["format"] not in range(1, FORMAT + 1):
                raise InputError(
                    f"{path} is in study format {summary['format']}, and this version of edgeproof "
                    f"reads up to {FORMAT}. If a newer version wrote it, upgrade edgeproof."
                )
            return list(summary["trials"])
        except InputError:
            raise
        except (OSError, ValueError, LookupError, TypeError):  # the next run writes it again
            return None

    def finished_rows(self) -> list[SummaryRow]:
        rows = self.summary_rows() if self.holds_study else None
        if rows is None:
            raise InputError(f"{self.path} holds no finished study. Make one with edgeproof run.")
        return rows

    @contextmanager
    def locked(self, on_wait: Callable[[], None]) -> Iterator[None]:
        """Hold the folder against other runs. One that ends up with no trial is left as found."""
        from filelock import FileLock, Timeout

        if self.path.is_file():
            raise InputError(f"`out`: {self.path} is a file. Name a folder for the study.")
        existed = self.path.exists()
        others = [path for path in self.path.glob("*") if path.name not in (*_LITTER, "trials")]
        if (others or any(self.trials_path.glob("*"))) and not self.holds_study:
            raise InputError(
                f"{self.path} holds other files and no study. Give `out` an empty or new folder."
            )
        was_study = self.holds_study
        self._mark()
        lock = FileLock(self.trials_path / ".lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            on_wait()
            lock.acquire()
            self._mark()  # the run before may have come to nothing, and tidied up
        try:
            self._remove_leftovers()
            if not self.scratch:
                remember("homes", self._token, str(self.path.resolve()))
            yield
        finally:
            lock.release()
            if not was_study and not self.trials.numbers():
                for made in (self.trials_path, self.path / "data") if existed else (self.path,):
                    shutil.rmtree(made, ignore_errors=True)

    def _remove_leftovers(self) -> None:
        """Remove the scratch files of a run that was cut short."""
        for pattern in ("", "data/", "trials/"):
            for leftover in self.path.glob(f"{pattern}{SCRATCH_PREFIX}*"):
                if leftover.is_dir():
                    shutil.rmtree(leftover)
                else:
                    leftover.unlink()

    def spare(self, inputs: Iterable[object]) -> None:
        """Refuse to run on a file that the run would replace."""
        for path in {
            source for source in inputs if isinstance(source, Path) and source.name in _PUBLISHED
        }:
            if path.resolve().parent == self.path.resolve():
                raise InputError(
                    f"{path} is an input, and the study would replace it. Give another `out`."
                )

    def _mark(self) -> None:
        """Mark the folder as a study, with a token by which it is known if it moves."""
        self.trials_path.mkdir(parents=True, exist_ok=True)
        if "#" not in self._token:
            text = (
                "edgeproof keeps each finished trial here. This is study "
                f"#{secrets.token_hex(8)}.\n"
            )
            with naming(self._marker):
                self._marker.write_text(text)

    @property
    def _token(self) -> str:
        return self._marker.read_text(errors="replace") if self._marker.exists() else ""

    def as_parquet(self, frame: pl.DataFrame) -> bytes:
        """Give a frame's bytes, which are kept until it is saved, as making them is slow."""
        if id(frame) not in self._frames:
            self._frames[id(frame)] = frame, as_parquet(frame)
        return self._frames[id(frame)][1]

    def relative(self, origin: Path | pl.DataFrame) -> str:
        """Give the data's path from the folder. A frame has no file, so it is saved there."""
        if isinstance(origin, pl.DataFrame):
            content = self.as_parquet(origin)
            del self._frames[id(origin)]
            path = self.path / "data" / f"{int(sha256(content).hexdigest()[:15], 16)}.parquet"
            if not path.exists():
                with replacing(path, synced=not self.scratch) as scratch:
                    scratch.write_bytes(content)
            return f"data/{path.name}"
        if origin not in self._places:
            try:
                place = Path(os.path.relpath(origin.resolve(), self.path.resolve()))
            except ValueError:  # on another drive
                place = origin.resolve()
            self._places[origin] = place.as_posix()
        return self._places[origin]

    @cached_property
    def _homes(self) -> list[Path]:
        earlier = recall("homes", self._token) if "#" in self._token else []
        return [self.path.resolve(), *map(Path, reversed(earlier))]

    def locate(self, name: str) -> Path:
        """Find a path from the folder, or from where this user had the folder before it moved."""
        places = [Path(os.path.normpath(home / Path(name).expanduser())) for home in self._homes]
        return next((place for place in places if place.exists()), places[0])
