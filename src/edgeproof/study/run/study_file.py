"""Study files: TOML that says which trials to run. A study folder's study.toml is one too."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from edgeproof.errors import InputError
from edgeproof.strategies.specs import file_named
from edgeproof.study.planner import Plan
from edgeproof.study.run.against import NO_BOOK, Against, against_apart
from edgeproof.study.run.kinds import plan_of
from edgeproof.study.settings import Given, listed
from edgeproof.study.store.digests import digest
from edgeproof.study.store.folder import StudyFolder
from edgeproof.study.store.records import FORMAT, STUDY_FILE_KEYS, Entry


@dataclass(frozen=True)
class StudyFile:
    """A study file as it was read."""

    path: Path
    entries: list[Entry]
    """Its blocks. Keys at the top are defaults for them."""
    out: str | None
    against: Against = Against()  # noqa: RUF009 - frozen
    blends: bool = False
    """Whether it asks at its top for a blend, which then spans its blocks."""

    @property
    def home(self) -> StudyFolder:
        """The folder that the file is in, from which its paths count."""
        return StudyFolder(self.path.absolute().parent)

    @property
    def folder(self) -> Path | None:
        """Where the study goes, if the file says so or is already in one."""
        if self.out is not None:
            return self.home.path / Path(self.out).expanduser()
        return self.home.path if self.home.holds_study else None

    def plans(self, overrides: Given, *, trust: bool = False) -> list[Plan]:
        """Plan each block. A file in a study folder may be another's, so its code needs `trust`."""
        home = self.home
        blends = overrides.get("blend", self.blends)
        entries = _with_strategies_gathered(self.entries) if blends else self.entries
        try:
            return [
                plan_of(entry, home, overrides, trust=trust or not home.holds_study)
                for entry in entries
            ]
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from None


def read_study_file(path: Path) -> StudyFile:
    try:
        text = path.read_text("utf-8-sig")
        content = _keys(tomllib.loads(text))
    except FileNotFoundError:
        raise InputError(f"No file matches {path}. Check the path.") from None
    except UnicodeError:
        raise InputError(f"{path} is not in UTF-8, as TOML must be. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        advice = 'Text goes in quotes, as in spread = "2pip".'
        if re.search(r'"[^"\n]*\\[^"\\]', text):
            advice = (
                "Put a path with backslashes in single quotes, as in data = "
                "'C:\\Users\\me\\fx.csv'."
            )
        raise InputError(f"{path} is not valid TOML: {error}. {advice}") from None
    try:
        if content.get("format", FORMAT) not in range(1, FORMAT + 1):
            raise InputError(f"format must be {FORMAT}. If a newer edgeproof wrote it, upgrade.")
        defaults = {key: value for key, value in content.items() if key not in STUDY_FILE_KEYS}
        blocks = listed(content.get("trials", [{}]))
        if not all(isinstance(block, dict) for block in blocks):
            raise InputError("each trial is a block that starts with [[trials]].")
        # An object that was given from Python is on record here, but only Python can run it.
        entries = [defaults | _keys(block) for block in blocks if not block.get("from_python")]
        if not entries:
            raise InputError("it has no trial that can be run from a file.")
        against, entries = _with_book_apart(content, entries, StudyFolder(path.absolute().parent))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    out = str(content["out"]) if "out" in content else None
    return StudyFile(path, entries, out, against, blends=content.get("blend") is True)


def _with_strategies_gathered(entries: list[Entry]) -> list[Entry]:
    """Join the blocks that differ in nothing but their strategies."""
    keys = ("strategies", "strategy")
    alike: dict[str, list[Entry]] = {}
    for entry in entries:
        rest = {key: value for key, value in entry.items() if key not in keys}
        alike.setdefault(digest(rest), []).append(entry)
    gathered = []
    for first, *others in alike.values():
        if others:
            named = (entry.get(key, []) for entry in (first, *others) for key in keys)
            strategies = [strategy for given in named for strategy in listed(given)]
            first = {key: first[key] for key in first if key not in keys}
            first["strategies"] = strategies
        gathered.append(first)
    return gathered


def _with_book_apart(
    content: Entry, entries: list[Entry], home: StudyFolder
) -> tuple[Against, list[Entry]]:
    """Take `against` out of the blocks. It is for the whole study, wherever it is written."""
    names = {str(table["against"]) for table in (content, *entries) if "against" in table}
    if len(names) > 1:
        raise InputError("a study is judged against one book. Give against once, at the top.")
    source = next((name if name == NO_BOOK else home.locate(name) for name in names), None)
    split = [against_apart(source, entry) for entry in entries]
    against = max((against for against, _ in split), key=lambda against: len(against.choices))
    blocks = [{key: block[key] for key in block if key != "against"} for _, block in split]
    return against, blocks


def _keys(table: Mapping[str, object]) -> Entry:
    return {key.strip().lower().replace("-", "_"): value for key, value in table.items()}


def names_users_code(entry: Entry) -> bool:
    """Tell whether a block's strategy is a Python file, or was an object in Python."""
    keys = entry.keys() & {"strategy", "strategies", "model"}
    named = (str(text) for key in keys for text in listed(entry[key]))
    return any(entry.get("from_python") or file_named(text, Path()) for text in named)
