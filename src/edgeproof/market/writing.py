"""Writing files so that a failure part-way leaves the old ones as they were."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from edgeproof.errors import InputError

SCRATCH_PREFIX = ".writing-"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path that becomes `path`, in one step, if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=path.parent) as folder:
        scratch = Path(folder) / path.name
        yield scratch
        for file in scratch.iterdir() if scratch.is_dir() else [scratch]:
            with file.open("r+b") as written:
                os.fsync(written.fileno())
        scratch.replace(path)


def write_text(text: str, path: Path) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, "utf-8")


def check_table_name(path: Path) -> None:
    if path.suffix.lower() not in (".parquet", ".csv") or path.is_dir():
        raise InputError(f"--out must name a .parquet or .csv file, not {path}.")


def write_table(pieces: Iterable[pl.DataFrame], path: Path) -> int:
    """Write pieces with the same columns as one Parquet or CSV file. Returns the row count."""
    check_table_name(path)
    rows = 0
    with replacing(path) as scratch:
        if path.suffix.lower() == ".csv":
            with scratch.open("wb") as file:
                for index, piece in enumerate(pieces):
                    _for_csv(piece).write_csv(file, include_header=index == 0)
                    rows += len(piece)
            return rows
        parts = []
        for index, piece in enumerate(pieces):
            parts.append(scratch.with_name(f"part-{index}"))
            piece.write_parquet(parts[-1], compression="lz4")
            rows += len(piece)
        pl.scan_parquet(parts, glob=False).sink_parquet(scratch)
    return rows


def _for_csv(piece: pl.DataFrame) -> pl.DataFrame:
    """Times in ISO 8601, and text that a spreadsheet would run as a formula made harmless."""
    times = [
        pl.col(name).dt.to_string("%Y-%m-%dT%H:%M:%S%.f" + ("%:z" if dtype.time_zone else ""))
        for name, dtype in piece.schema.items()
        if isinstance(dtype, pl.Datetime)
    ]
    formula = r"^(\s*[=+\-@]|[\t\r])"
    names = pl.Series(piece.columns).str.replace(formula, "'$1")
    safe = piece.with_columns(pl.col(pl.String).str.replace(formula, "'$1"), *times)
    return safe.rename(dict(zip(piece.columns, names, strict=True)))
