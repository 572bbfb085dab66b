"""Digests of settings, data and the program, by which a study knows what has changed."""

import hashlib
import io
import json
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


def seed_of(*parts: Any) -> int:
    return int(digest(*parts)[:15], 16)


def as_parquet(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.rechunk().write_parquet(buffer)
    return buffer.getvalue()


def digest_of(origin: Path | pl.DataFrame) -> str:
    if isinstance(origin, pl.DataFrame):
        return hashlib.sha256(as_parquet(origin)).hexdigest()
    with origin.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def program_digest() -> str:
    """Of the source itself, as an install from git can change without a new version number."""
    return digest([digest_of(p) for p in sorted(Path(__file__).parents[1].rglob("*.py"))])
