"""The study folder: where each trial is kept as it finishes."""

import json
import math
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import polars as pl
from filelock import FileLock, Timeout

from edgeproof.errors import InputError
from edgeproof.market.writing import SCRATCH_PREFIX, replacing, write_text
from edgeproof.study.digests import as_parquet

FORMAT = 1
_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")


@dataclass(frozen=True)
class Kept:
    """A finished trial, as `trials/<id>/trial.json` holds it."""

    trial: str
    number: int
    """Its place in the order of first running."""
    instrument: str
    strategy: str
    zone: str | None
    request: dict[str, Any]
    """Its entry in study.toml."""
    inputs: dict[str, str]
    """Digests of the `data` and the `program` that made it."""
    start: int
    span: list[int]
    problem: str | None
    error: str | None
    figures: dict[str, Any]
    details: dict[str, Any]
    set_aside: list[str]
    files: str
    """The prefix of its tables' file names. New tables never overwrite those still in use."""

    @property
    def is_book(self) -> bool:
        """A swaption model on all its trades. Its tables name each row's `instrument`."""
        return "model" in self.request

    @property
    def returns_table(self) -> str:
        return "returns" if self.is_book else "daily"


def write_json(value: Any, path: Path) -> None:
    write_text(json.dumps(_defined(value), indent=1, allow_nan=False) + "\n", path)


def _defined(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _defined(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_defined(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_text("utf-8"))
    except ValueError:
        raise InputError(f"{path} is damaged. Restore it, or run into a new folder.") from None


class StudyFolder:
    """`trials/` is the record. The files beside it are made from it after each run."""

    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().absolute()
        self._trials = self.path / "trials"
        self._marker = self._trials / "edgeproof.txt"

    @property
    def holds_study(self) -> bool:
        published = ("study.toml", "summary.json", "returns.parquet")
        return self._marker.exists() or all((self.path / name).exists() for name in published)

    def summary(self) -> dict[str, Any] | None:
        path = self.path / "summary.json"
        if not path.exists():
            return None
        summary: dict[str, Any] = _read_json(path)
        if not isinstance(summary, dict) or summary.get("format") != FORMAT:
            raise InputError(
                f"{path} is not in study format {FORMAT}, the one that this version of edgeproof "
                "reads. If a newer version wrote it, upgrade edgeproof."
            )
        return summary

    @contextmanager
    def locked(self, on_wait: Callable[[], None]) -> Iterator[None]:
        """Hold the folder against other runs. One that ends up with no trial is left as found."""
        if self.path.is_file():
            raise InputError(f"--out {self.path} is a file. Name a folder for the study.")
        existed = self.path.exists()
        others = [p for p in self.path.glob("*") if p.name not in (*_LITTER, "trials")]
        if (others or any(self._trials.glob("*"))) and not self.holds_study:
            raise InputError(
                f"{self.path} holds other files and no study. Give --out an empty or new folder."
            )
        was_study = self.holds_study
        self._mark()
        lock = FileLock(self._trials / ".lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            on_wait()
            lock.acquire()
            self._mark()  # the run before may have come to nothing, and tidied up
        try:
            for pattern in ("", "data/", "trials/*/"):
                for leftover in self.path.glob(f"{pattern}{SCRATCH_PREFIX}*"):
                    shutil.rmtree(leftover)
            yield
        finally:
            if not was_study and not any(self._trials.glob("*/trial.json")):
                for made in (self._trials, self.path / "data") if existed else (self.path,):
                    shutil.rmtree(made, ignore_errors=True)
            lock.release()

    def _mark(self) -> None:
        self._trials.mkdir(parents=True, exist_ok=True)
        if not self._marker.exists():
            self._marker.write_text("edgeproof keeps each finished trial of the study here.\n")

    def kept(self) -> dict[str, Kept]:
        """Every finished trial by id, in the order of first running."""
        trials = []
        for path in self._trials.glob("*/trial.json"):
            try:
                trials.append(Kept(**_read_json(path)))
            except TypeError:
                raise InputError(f"{path} is not a trial that this version can read.") from None
        return {kept.trial: kept for kept in sorted(trials, key=lambda k: (k.number, k.trial))}

    @property
    def holds_swaptions(self) -> bool:
        return any(kept.is_book for kept in self.kept().values())

    def check_kind(self, *, swaptions: bool) -> None:
        """A swaption book's weekly returns can't be judged together with a price's daily ones."""
        if self.kept() and self.holds_swaptions != swaptions:
            held, wanted = ("prices", "swaptions") if swaptions else ("swaptions", "prices")
            raise InputError(
                f"{self.path} holds a study of {held}. Give --out another folder for {wanted}."
            )

    def keep(self, kept: Kept, tables: dict[str, pl.DataFrame] | None = None) -> None:
        """Without `tables`, those already there stay."""
        for name, table in (tables or {}).items():
            with replacing(self.table_path(kept, name)) as scratch:
                table.write_parquet(scratch)
        write_json(asdict(kept), self._trials / kept.trial / "trial.json")
        for path in (self._trials / kept.trial).glob("*.parquet"):
            if not path.name.startswith(kept.files):
                path.unlink()

    def table_path(self, kept: Kept, name: str) -> Path:
        return self._trials / kept.trial / f"{kept.files}-{name}.parquet"

    def finished_rows(self) -> list[dict[str, Any]]:
        """The trials in summary.json, which only a finished run writes."""
        summary = self.summary() if self.holds_study else None
        if summary is None:
            raise InputError(f"{self.path} holds no finished study. Make one with edgeproof run.")
        return list(summary["trials"])

    def daily(self, kept: Kept) -> pl.DataFrame:
        return pl.read_parquet(self.table_path(kept, "daily"), glob=False)

    def data_path(self, origin: Path | pl.DataFrame, name: str) -> str:
        """Where the data is, for study.toml. A frame has no file, so it is saved under `name`."""
        path = origin if isinstance(origin, Path) else self.path / "data" / f"{name}.parquet"
        if not (isinstance(origin, Path) or path.exists()):
            with replacing(path) as scratch:
                scratch.write_bytes(as_parquet(origin))
        path, home = path.resolve(), self.path.resolve()
        return str(path.relative_to(home) if path.is_relative_to(home) else path)

    def is_whole(self, kept: Kept) -> bool:
        tables = ["decisions", "trades", kept.returns_table]
        tables += ["daily"] if kept.details.get("marked") else []
        return bool(kept.problem) or all(self.table_path(kept, name).exists() for name in tables)
