"""Digests of settings, data and the program, by which a study knows what has changed."""

import hashlib
import io
import json
import time
from functools import cache, lru_cache
from pathlib import Path

import polars as pl

_SETTLING_NANOSECONDS = 2 * 10**9
"""A file that was written more recently may change again within one tick of its clock."""


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


def seed_of(*parts: object) -> int:
    return int(digest(*parts)[:15], 16)


def as_parquet(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.rechunk().write_parquet(buffer)
    return buffer.getvalue()


def digest_of(origin: Path | bytes) -> str:
    """Give a digest of some bytes, or of the content of a file."""
    if isinstance(origin, bytes):
        return hashlib.sha256(origin).hexdigest()
    status = origin.stat()
    now = time.time_ns()
    settled = now - status.st_ctime_ns > _SETTLING_NANOSECONDS
    version = status.st_mtime_ns, status.st_ctime_ns, status.st_size, 0 if settled else now
    return _file_digest(origin, *version)


@lru_cache(256)
def _file_digest(path: Path, *version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def program_digest() -> str:
    """Give a digest of edgeproof's source, as an install from git can change within a version."""
    files = sorted(Path(__file__).parents[2].rglob("*.py"), key=Path.as_posix)
    source = b"\0".join(file.read_bytes() for file in files)
    return hashlib.sha256(source.replace(b"\r\n", b"\n")).hexdigest()
