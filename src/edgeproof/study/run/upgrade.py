"""The one place that knows the earlier formats of the study folder. It converts them to today's."""

import hashlib
import json
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import fields, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias
from zlib import crc32

import polars as pl

from edgeproof.errors import InputError
from edgeproof.market.zones import as_moment
from edgeproof.stats.returns import Returns
from edgeproof.strategies.specs import file_named
from edgeproof.strategies.user.code import SourceFile
from edgeproof.study.settings import Settings, settings_in_key
from edgeproof.study.store.as_json import record_of
from edgeproof.study.store.digests import digest
from edgeproof.study.store.folder import StudyFolder
from edgeproof.study.store.records import FORMAT, InputDigests, TrialRecord, part_id
from edgeproof.study.store.results import TrialResult
from edgeproof.study.store.return_tables import return_tables
from edgeproof.study.store.tables import Table, stacked, unpacked

_NOT_SETTINGS = (
    *("instrument", "data", "strategy", "resolved", "folder", "from_python", "group"),
    *("curves", "model", "vols", "table"),
)


_TRIALS_OF_A_PACK = 50

_OldTrial: TypeAlias = tuple[dict[str, Any], dict[str, pl.DataFrame | None]]
"""A record's content, and its tables. One that could not be read is None."""


def upgrade(folder: StudyFolder) -> None:
    """Convert any old trials in a locked folder. They are removed once all have been kept."""
    homes = _old_homes(folder)
    _convert(homes, folder)
    for home in homes:
        shutil.rmtree(home)


@contextmanager
def opened(path: Path) -> Iterator[StudyFolder]:
    """Open a folder to read. One that holds old trials is left as it is, and a copy converted."""
    folder = StudyFolder(path)
    if not (homes := _old_homes(folder)):
        yield folder
        return
    with TemporaryDirectory(prefix="edgeproof-") as scratch:
        for file in filter(Path.is_file, folder.trials_path.glob("[!.]*")):
            shutil.copy(file, scratch)
        copy = StudyFolder(path, trials_path=Path(scratch))
        _convert(homes, copy)
        yield copy


def _old_homes(folder: StudyFolder) -> list[Path]:
    """List the folders of formats 1 and 2, which had one for each trial."""
    return sorted(path.parent for path in folder.trials_path.glob("*/trial.json"))


def _convert(homes: Sequence[Path], folder: StudyFolder) -> None:
    converted = folder.trials.records() if homes else {}  # by an upgrade that was cut short
    waiting = [home for home in homes if home.name not in converted]
    for first in range(0, len(waiting), _TRIALS_OF_A_PACK):
        old = filter(None, map(_old_trial, waiting[first : first + _TRIALS_OF_A_PACK]))
        trials = [_as_kept_today(*trial) for trial in old]
        stacks = stacked([tables for _, tables in trials])
        for (record, _), rows in zip(trials, stacks, strict=True):
            folder.trials.keep(record, rows)
        folder.trials.flush(synced=True)


def _old_trial(home: Path) -> _OldTrial | None:
    """Read a trial. One whose record is damaged is left out, and is computed again."""
    with suppress(ValueError, LookupError, TypeError):
        old = json.loads((home / "trial.json").read_bytes())
        content, tables = (_from_format_2 if "format" in old else _from_format_1)(old, home)
        record_of(content)
        return content, tables
    return None


def _as_kept_today(
    content: dict[str, Any], old_tables: dict[str, pl.DataFrame | None]
) -> tuple[TrialRecord, dict[str, Table]]:
    record = record_of(content)
    sound = {name: table for name, table in old_tables.items() if table is not None}
    if len(sound) < len(old_tables):
        return replace(record.as_damaged(), inputs=InputDigests("", "")), {}
    tables: dict[str, Table] = {name: sound[name] for name in sound if name != "daily"}
    if "daily" in sound:
        tables |= return_tables(Returns.from_frame(sound["daily"]))
    return record, tables


def _from_format_2(old: dict[str, Any], home: Path) -> _OldTrial:
    def table(name: str, checksum: int) -> pl.DataFrame | None:
        with suppress(OSError):
            content = (home / f"{old['prefix']}-{name}.arrows").read_bytes()
            return unpacked(content) if crc32(content) == checksum else None
        return None

    tables = {name: table(name, checksum) for name, checksum in old["tables"].items()}
    result = old["result"]
    if result.get("user_written"):
        result["audited"] = old["audit"] == "full"
    return old | {"format": FORMAT, "tables": {}}, tables


def _from_format_1(old: dict[str, Any], home: Path) -> _OldTrial:
    entry = old["request"]
    figures = old["figures"]
    details = old["details"]
    result, parts = _results(old)
    names = ["decisions", "trades"]
    names += ["returns"] if "model" in entry else []
    names += ["daily"] if details.get("marked", True) else []
    names = [] if old["problem"] else names
    tables = {name: _table(home / f"{old['files']}-{name}.parquet") for name in names}
    old_identity = figures.get("identity", "")
    identity = _todays_identity(old_identity, entry)
    record = {
        "result": result,
        "parts": parts,
        "key": old["trial"] if identity == old_identity else _todays_key(old, identity),
        "number": old["number"],
        "identity": identity,
        "entry": entry,
        "files": [path for key in ("data", "vols", "table") for path in entry.get(key, [])],
        "inputs": old["inputs"],
        "settings_read": None,
        "checks": 0,
        "start": old["start"],
        "span": old["span"],
        "details": _details(details),
    }
    return record, tables


def _results(old: dict[str, Any]) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Give the trial's entry of summary.json, and those of a swaption book's trades."""
    entry = old["request"]
    figures = old["figures"]
    is_book = "model" in entry
    zoned = old["zone"] is not None
    shared = {
        "strategy": old["strategy"],
        "family": re.sub(r":\w+=.*", "", old["strategy"]),
        "start": as_moment(old["start"], zoned=zoned).isoformat(),
        "end": as_moment(old["span"][1], zoned=zoned).isoformat(),
        "zone": old["zone"],
        "settings": {key: value for key, value in entry.items() if key not in _NOT_SETTINGS},
        "unit": "vol" if is_book else "yield" if figures.get("is_yield") else "price",
        "book": old["trial"] if is_book else None,
        "simulated": old["details"].get("simulated", False),
    }
    known = {figure.name for figure in fields(TrialResult)}
    result = {key: value for key, value in figures.items() if key in known} | shared
    result |= {key: old[key] for key in ("trial", "instrument", "error", "set_aside")}
    result["audited"] = figures.get("user_written") or None
    result["verdict"] = old["problem"]
    result["group"] = entry.get("group")
    result["bets"] = 1 if is_book and figures["holding_periods"] < 3 else figures.get("trades")
    parts = [
        part | shared | {"trial": part_id(old["trial"], name), "instrument": name}
        for name, part in old["details"].get("trades", {}).items()
    ]
    return result, parts


def _details(details: dict[str, Any]) -> dict[str, Any]:
    for shown in filter(None, [details, details.get("paper")]):
        shown["diagnostics"] = shown.pop("exhibits", [])
    if "ranking" in details:
        extras = {key: details[key] for key in ("t_statistics", "payoffs")}
        details["ranking"] = {"trades": details["ranking"]} | extras
    return details


def _table(path: Path) -> pl.DataFrame | None:
    """Give a table with today's names, or None if it can't be read."""
    try:
        table = pl.read_parquet(path.read_bytes())
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        return None
    return table.rename({"swings": "intraday_variance"}, strict=False)


def _todays_identity(identity: str, entry: dict[str, str]) -> str:
    """Know a user's file by its code, where it was known by its text. It is read, and never run."""
    path = "folder" in entry and file_named(entry["strategy"], Path(entry["folder"]))
    with suppress(InputError):
        if path and path.is_file():
            source = SourceFile.read(path)
            texts = [file.read_bytes().replace(b"\r\n", b"\n") for file in [path, *source.imported]]
            then = hashlib.sha256(b"\0".join(texts)).hexdigest()
            return identity.replace(then, source.digest)
    return identity


def _todays_key(old: dict[str, Any], identity: str) -> str:
    entry = old["request"]
    values = {key: value for key, value in entry.items() if key in Settings.model_fields}
    values["start"] = entry["resolved"]["share"] if "resolved" in entry else old["start"]
    return digest(old["instrument"], identity, settings_in_key(values))[:12]
