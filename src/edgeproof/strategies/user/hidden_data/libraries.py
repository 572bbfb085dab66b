"""Telling a library's files from the user's, by what Python and its installers have recorded."""

import csv
import os
import site
import sys
import sysconfig
from functools import cache, lru_cache
from importlib.metadata import distributions
from pathlib import Path
from types import FrameType, ModuleType


@cache
def _pythons_folders() -> frozenset[Path]:
    """Give the folders that this Python loads itself from and installs into, and edgeproof's."""
    names = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    names += [*site.getsitepackages(), site.getusersitepackages()]
    # Windows lists the environment's root too, which may be the user's project.
    folders = {*map(Path, names), Path(__file__).parents[3]} - {Path(sys.prefix)}
    return frozenset(folders | {folder.resolve() for folder in folders})


@lru_cache(256)
def _installed_in(folder: Path) -> frozenset[str]:
    """Give the files that installers have recorded as put in a folder, as paths from there."""
    records = (package.read_text("RECORD") or "" for package in distributions(path=[str(folder)]))
    return frozenset(row[0] for record in records for row in csv.reader(record.splitlines()) if row)


@lru_cache(4096)
def in_a_library(name: str) -> bool:
    """Tell whether a file belongs to Python, to edgeproof, or to a package installed anywhere."""
    if name.startswith("<"):
        return name.startswith("<frozen")
    path = Path(os.path.abspath(name))  # noqa: PTH100 - a link may lead out of its package
    return not _pythons_folders().isdisjoint(path.parents) or any(
        path.relative_to(folder).as_posix() in _installed_in(folder) for folder in path.parents
    )


def is_users_module(module: object) -> bool:
    if not isinstance(module, ModuleType):
        return False
    file = vars(module).get("__file__")
    return not in_a_library(file) if file else vars(module).get("__name__") == "__main__"


def is_users_class(kind: type) -> bool:
    return is_users_module(sys.modules.get(kind.__module__))


def is_loading_a_library(frame: FrameType | None) -> bool:
    """Tell whether a frame works for a library that is being imported, and not for the user."""
    while frame and in_a_library(frame.f_code.co_filename):
        if frame.f_code.co_name == "<module>":
            return True
        if frame.f_globals.get("__package__") == "edgeproof.strategies.user":
            break  # this is where a library's function was called on the user's behalf
        frame = frame.f_back
    return False
