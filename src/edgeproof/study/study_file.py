"""Study files: TOML that says which trials to run. A study folder's study.toml is one too."""

import glob
import tomllib
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from edgeproof.errors import InputError, unknown
from edgeproof.market.zones import as_moment
from edgeproof.study.folder import FORMAT, StudyFolder
from edgeproof.study.requests import Request, listed
from edgeproof.study.settings import Settings, settings_grid
from edgeproof.study.trials import Trial

_TRIAL_KEYS = ("instrument", "data", "strategy", "strategies", "folder", "resolved", "from_python")
_FILE_KEYS = ("format", "out", "trials")


@dataclass(frozen=True)
class StudyFile:
    path: Path
    entries: list[dict[str, Any]]
    """Its blocks. Keys at the top are defaults for them."""
    out: str | None

    @property
    def home(self) -> Path:
        return self.path.absolute().parent

    @property
    def folder(self) -> Path | None:
        if self.out is not None:
            return self.home / Path(self.out).expanduser()
        return self.home if StudyFolder(self.home).holds_study else None

    @property
    def is_of_swaptions(self) -> bool:
        return any("vols" in entry or "table" in entry for entry in self.entries)

    def requests(self, overrides: dict[str, Any]) -> list[Request]:
        try:
            return [request_of(entry, self.home, overrides) for entry in self.entries]
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from None


def read_study_file(path: Path) -> StudyFile:
    try:
        content = _keys(tomllib.loads(path.read_text("utf-8-sig")))
    except FileNotFoundError:
        raise InputError(f"No file matches {path}. Check the path.") from None
    except UnicodeError:
        raise InputError(f"{path} is not in UTF-8, as TOML must be. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f'{path} is not valid TOML: {error}. Text goes in quotes, as in spread = "2pip".'
        ) from None
    try:
        if content.get("format", FORMAT) != FORMAT:
            raise InputError(f"format must be {FORMAT}. If a newer edgeproof wrote it, upgrade.")
        defaults = {key: value for key, value in content.items() if key not in _FILE_KEYS}
        entries = listed(content.get("trials", [{}]))
        if not all(isinstance(entry, dict) for entry in entries):
            raise InputError("each trial is a block that starts with [[trials]].")
        # An object that was given from Python is on record here, but only Python can run it.
        entries = [defaults | _keys(entry) for entry in entries if not entry.get("from_python")]
        file = StudyFile(path, entries, str(content["out"]) if "out" in content else None)
        if not file.is_of_swaptions:
            _check_keys(content, _FILE_KEYS)
        if not entries:
            raise InputError("it has no trial that can be run from a file.")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return file


def request_of(entry: dict[str, Any], home: Path, overrides: dict[str, Any]) -> Request:
    """One `[[trials]]` block. Its paths count from `home`."""
    _check_keys(entry, ())
    if not entry.get("data"):
        raise InputError('data is missing. Add a line such as data = "EURUSD.csv".')
    settings = {key: value for key, value in entry.items() if key not in _TRIAL_KEYS}
    for key in ("carry", "curves"):
        if isinstance(name := settings.get(key), str) and (home / name).is_file():
            settings[key] = str(home / name)
    pinned, resolved = None, entry.get("resolved")
    if isinstance(resolved, dict) and resolved.get("to") == entry.get("start"):
        settings["start"] = resolved.get("share")
        pinned = None if "start" in overrides else datetime.fromisoformat(str(resolved["to"]))
    data: Any = [_from_home(str(text), home) for text in listed(entry["data"])]
    strategies = [*listed(entry.get("strategies", [])), *listed(entry.get("strategy", []))]
    for combination in settings_grid(settings | overrides):
        Settings.check(combination)
    return Request(
        {entry["instrument"]: data} if "instrument" in entry else data,
        [str(text) for text in strategies],
        settings | overrides,
        home / str(entry.get("folder", "")),
        pinned,
    )


def entry_of(trial: Trial, paths: list[str], start: int) -> dict[str, Any]:
    """The `[[trials]]` block that runs `trial` again."""
    resolved = as_moment(start, zoned=trial.instrument.zoned).isoformat()
    entry: dict[str, Any] = {
        "instrument": trial.instrument.name,
        "data": paths,
        "strategy": trial.spec.label,
    }
    if trial.spec.family.user_written:
        entry |= {"folder": str(trial.spec.folder)} if trial.spec.folder else {"from_python": True}
    entry |= trial.own_settings() | {"start": resolved}
    if not isinstance(trial.settings.start, datetime):
        # The share names the trial, so that new data recomputes it and does not make another.
        entry["resolved"] = {"share": trial.settings.start, "to": resolved}
    return entry


def _keys(table: dict[str, Any]) -> dict[str, Any]:
    return {key.strip().lower().replace("-", "_"): value for key, value in table.items()}


def _check_keys(table: dict[str, Any], also: tuple[str, ...]) -> None:
    known = [*also, *_TRIAL_KEYS, *Settings.model_fields]
    for key in table:
        if key not in known:
            raise unknown("key", key, known)


def _from_home(text: str, home: Path) -> str:
    name, equals, rest = text.partition("=")
    if equals and "/" not in name and not (home / text).exists():
        return f"{name}={_from_home(rest, home)}"
    path = Path(text).expanduser()
    return str(home / path if (home / path).exists() else glob.escape(str(home)) / path)
