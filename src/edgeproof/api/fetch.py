"""Downloading public market data."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import polars as pl

from edgeproof.api.outputs import check_replaceable, note_written
from edgeproof.data.fetching.dukascopy import fetch_dukascopy
from edgeproof.data.fetching.ecb import fetch_ecb
from edgeproof.data.fetching.fred import fetch_fred
from edgeproof.data.fetching.publication import with_curve_type, with_known_at
from edgeproof.data.fetching.spans import Span
from edgeproof.data.fetching.yahoo import fetch_yahoo
from edgeproof.data.files.writing import check_table_name, write_table
from edgeproof.errors import InputError, unknown
from edgeproof.settings.progress import Progress, silent

SOURCES = ("dukascopy", "ecb", "fred", "yahoo")


@dataclass(frozen=True)
class Fetched:
    """A download, whose rows are read only when they are asked for: ticks may not fit in memory."""

    pieces: Sequence[pl.LazyFrame]
    notices: Sequence[str] = ()

    @property
    def rows(self) -> pl.LazyFrame:
        return pl.concat(self.pieces)


def fetch(
    source: str,
    names: str | Sequence[str] = (),
    *,
    out: str | os.PathLike[str] | None = None,
    start: str | date | None = None,
    end: str | date | None = None,
    bars: str | None = None,
    progress: Progress = silent,
) -> pl.DataFrame:
    """Public data in columns that `read` takes, written to `out` if that is given.

    `source` is dukascopy, ecb, fred or yahoo. `names` are currency pairs for dukascopy, tenors for
    ecb, series ids for fred and symbols for yahoo. `start` and `end` are both included. `bars` is
    the length of Yahoo's bars, `1d` by default. If any name fails, this raises `InputError` and
    writes nothing. Trading hours that Dukascopy has no ticks for are counted in a warning.
    """
    fetched = fetch_lazily(source, names, out, start, end, bars, progress)
    for notice in fetched.notices:
        warnings.warn(notice, stacklevel=2)
    return fetched.rows.collect()


def fetch_lazily(
    source: str,
    names: str | Sequence[str] = (),
    out: str | os.PathLike[str] | None = None,
    start: str | date | None = None,
    end: str | date | None = None,
    bars: str | None = None,
    progress: Progress = silent,
) -> Fetched:
    """As `fetch`, without holding all the rows at once."""
    source = source.lower()
    if source not in SOURCES:
        raise unknown("source", source, SOURCES)
    if bars and source != "yahoo":
        raise InputError(f"`bars` is only for yahoo. Leave it out for {source}.")
    if out is not None:
        check_table_name(Path(out))
        check_replaceable(Path(out))
    span = Span.check({"start": start, "end": end})
    wanted = (names if isinstance(names, str) else " ".join(names)).replace(",", " ").split()
    progress(f"Fetching from {source}", 0, None)
    if source == "dukascopy":
        fetched = Fetched(*fetch_dukascopy(wanted, span, progress))
    elif source == "yahoo":
        fetched = Fetched([fetch_yahoo(wanted, span, bars or "1d").lazy()])
    else:
        fetched = Fetched([(fetch_ecb if source == "ecb" else fetch_fred)(wanted, span).lazy()])
    if out is not None:
        pieces = (piece.collect() for piece in fetched.pieces)
        if source in ("ecb", "fred"):
            pieces = (with_known_at(piece, source, wanted) for piece in pieces)
            pieces = (with_curve_type(piece, source) for piece in pieces)
        write_table(pieces, Path(out))
        note_written(Path(out))
    return fetched
