"""The copy that a study folder keeps of the book that its trials are judged against."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from edgeproof.data.files.writing import replacing
from edgeproof.errors import InputError
from edgeproof.stats.held_book import HeldBook
from edgeproof.study.store.folder import StudyFolder

_FILE = "against.parquet"
KEPT_BOOK = f"trials/{_FILE}"
"""Its path from the study folder."""


def is_kept_book(path: Path) -> bool:
    return path.parts[-2:] == Path(KEPT_BOOK).parts


def read_kept_book(path: Path) -> HeldBook:
    try:
        table = pl.read_parquet(path.read_bytes())
        days = table["date"].to_numpy().astype(np.int64)
        return HeldBook(table["book"][0], days, table["return"].to_numpy())
    except (pl.exceptions.PolarsError, IndexError):
        raise InputError(f"{path} is damaged. Give `against` again, or `against=none`.") from None


def kept_book(folder: StudyFolder) -> HeldBook | None:
    """Give the book that a folder's trials are judged against, if it has one."""
    path = folder.trials_path / _FILE
    return read_kept_book(path) if path.exists() else None


@contextmanager
def keeping_book(folder: StudyFolder, book: HeldBook | None) -> Iterator[None]:
    """Make this the folder's book, or leave it with none. A run that stops restores the old one."""
    path = folder.trials_path / _FILE
    before = path.read_bytes() if path.exists() else None
    if book is None:
        path.unlink(missing_ok=True)
    else:
        dates = pl.Series(book.days.astype(np.int32)).cast(pl.Date)
        table = pl.DataFrame({"date": dates, "return": book.returns, "book": book.name})
        with replacing(path, synced=not folder.scratch) as scratch:
            table.write_parquet(scratch)
    try:
        yield
    except BaseException:
        if before is None:
            path.unlink(missing_ok=True)
        else:
            with replacing(path) as scratch:
                scratch.write_bytes(before)
        raise
