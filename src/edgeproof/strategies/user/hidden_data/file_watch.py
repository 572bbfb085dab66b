"""Noticing the files that users' code opens, with Python's `open` or without it."""

import glob
import hashlib
import inspect
import os
import re
import sys
import zoneinfo
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from pathlib import Path
from types import FrameType
from typing import Any

from edgeproof.strategies.user.hidden_data.held_numbers import scrambled
from edgeproof.strategies.user.hidden_data.libraries import in_a_library, is_loading_a_library
from edgeproof.strategies.user.hidden_data.tables import HeldTable, table_in_file, tables_held

_READERS = re.compile(r"read|scan|load|open|from_|connect|dataset|sql|query|execute|^__init__$")
"""Matches the names of library functions that may open a file."""
_OPENINGS = ("open", "sqlite3.connect", "socket.connect")
_QUOTED = re.compile(r"""['"]([^'"]+)['"]""")
_CODE_SUFFIXES = (".py", ".pyc", ".pyi", ".so", ".pyd", ".dll", ".dylib", ".nbi", ".nbc")
_SYSTEM = ("/proc/", "/sys/", "/etc/", "/usr/share/", "/usr/lib/")
"""Where libraries look up the machine's cores, certificates and the like."""
_LONGEST_PATH = 1000
"""A text of this many characters is not taken for a path."""
_MOST_PATHS = 100
"""How many items of a list, or files of a folder or a glob, are noted."""
_MOST_BYTES_DIGESTED = 2**22


@dataclass
class Watch:
    """What one trial's code has read and held."""

    read: set[str] = field(default_factory=set)
    written: set[str] = field(default_factory=set)
    tables: list[HeldTable] = field(default_factory=list)
    calls: int = 0
    rows: int = -1
    """The most rows that any call has been given."""
    functions: dict[str, tuple[object, bool]] = field(default_factory=dict)
    """Each function that has been called, with its arguments, and whether it is of formulas."""
    scrambles_from: int | None = None
    """For an experiment, the first out-of-sample time. What a function holds is then scrambled."""

    def _files(self) -> dict[Path, str]:
        files = {}
        for path in map(Path, sorted(self.read)):
            with suppress(OSError):  # then users' code could not read it either
                if path.is_file():
                    files[path] = _content(path)
        return files

    def findings(self, start: int, decisions: int) -> tuple[str, list[str]]:
        """Give a digest of the settings files, and name the tables that may hold the future."""
        files = {
            path: (content, table_in_file(path, content)) for path, content in self._files().items()
        }
        tables = [*self.tables, *(table for _, table in files.values())]
        suspects = [table.name for table in tables if table.may_hold_the_future(start, decisions)]
        settings = sorted(
            content for path, (content, table) in files.items()
            if table.name not in suspects and str(path) not in self.written
        )  # fmt: skip
        return " ".join(content[:16] for content in settings), list(dict.fromkeys(suspects))

    def note(self, path: object, *, written: bool = False) -> None:
        """Note a file that was opened, unless it is code, or a library's or the system's."""
        if (
            isinstance(path, str | bytes | os.PathLike)
            and 0 < len(text := os.fsdecode(path)) < _LONGEST_PATH
        ):
            whole = os.path.abspath(os.path.expanduser(text))  # noqa: PTH100, PTH111 - quicker
            if not (
                whole.startswith((*_SYSTEM, *(folder + os.sep for folder in zoneinfo.TZPATH)))
                or whole.endswith(_CODE_SUFFIXES)
                or "__pycache__" in whole
                or in_a_library(whole)
            ):
                (self.written if written else self.read).add(whole)

    def note_named(self, value: object) -> None:
        """Note a path, folder or glob that is given to a library, or quoted in a query."""
        if isinstance(value, list | tuple):
            for item in value[:_MOST_PATHS]:
                self.note_named(item)
        elif isinstance(value, str | os.PathLike) and "\0" not in (text := os.fsdecode(value)):
            for name in filter(re.compile(r"[./\\]\w").search, [text, *_QUOTED.findall(text)]):
                pattern = f"{name}/**" if os.path.isdir(name) else name  # noqa: PTH112
                matches = glob.iglob(pattern, recursive=True)  # noqa: PTH207
                for path in [name, *islice(matches, _MOST_PATHS)]:
                    self.note(path)


_WATCH: ContextVar[Watch | None] = ContextVar("watch", default=None)
_IN_USERS_CODE: list[Watch] = []
_IN_HOOK = ContextVar("in_hook", default=False)
"""Telling whose a file is opens other files, which the hook must pass over."""


@contextmanager
def watched() -> Iterator[Watch]:
    """Give a `Watch` that gathers what is read within each `following` of this block."""
    watch = Watch()
    token = _WATCH.set(watch)
    try:
        yield watch
    finally:
        _WATCH.reset(token)


def note_tables_of(function: object) -> None:
    """Note the tables that a function holds, if this is the trial's first call of it."""
    watch = _WATCH.get()
    if watch and watch.calls <= 1:
        watch.tables += tables_held(function)


def calling(
    name: str, function: object, arguments: dict[str, object], *, has_only_formulas: bool
) -> AbstractContextManager[None]:
    """Note a function that is called in this block, and scramble it if this is an experiment.

    One that is fresh from a file that `has_only_formulas` can hold data only by reading some.
    """
    if (watch := _WATCH.get()) is None:
        return nullcontext()
    held = [function, arguments]
    is_of_formulas = has_only_formulas and not any(map(os.path.isfile, watch.read))
    watch.functions[name] = held, is_of_formulas
    if watch.scrambles_from is None:
        return nullcontext()
    return scrambled(held, watch.scrambles_from, trusts_formulas=is_of_formulas)


@contextmanager
def following(rows: int = 0, *, closely: bool = False) -> Iterator[None]:
    """Note the files that users' code opens within this block.

    Libraries that open files themselves show only by their arguments. Looking at those is slow, so
    it is done for each call with more `rows` than any before, or if it is asked for `closely`.
    """
    if (watch := _WATCH.get()) is None:
        yield
        return
    _install_hook()
    watch.calls += 1
    profiler = sys.getprofile()
    follows = closely or rows > watch.rows or (not rows and watch.calls <= 2)
    watch.rows = max(watch.rows, rows)
    _IN_USERS_CODE.append(watch)
    if follows:
        sys.setprofile(_on_call)
    try:
        yield
    finally:
        if follows:
            restore_profiler(profiler)
        _IN_USERS_CODE.pop()


def restore_profiler(profiler: Any) -> None:
    """Put back an earlier profiler. cProfile's is an object, which only its own method restores."""
    sys.setprofile(profiler if callable(profiler) else None)
    if hasattr(profiler, "enable"):
        profiler.enable()


@cache
def _may_read(name: str, file: str) -> bool:
    return bool(_READERS.search(name)) and in_a_library(file)


def _on_call(frame: FrameType, event: str, called: object) -> None:
    """As a profiler, note the arguments of each call that may read a file."""
    if event == "call":
        if _may_read(frame.f_code.co_name, frame.f_code.co_filename) and _is_given_paths(frame):
            _note_all(list(frame.f_locals.values()))
    elif event == "c_call" and not in_a_library(frame.f_code.co_filename) and _reads(called):
        # The arguments of compiled code can't be seen, so take every text at hand.
        named = [frame.f_globals.get(name) for name in frame.f_code.co_names]
        _note_all([*frame.f_code.co_consts, *frame.f_locals.values(), *named])


def _is_given_paths(frame: FrameType) -> bool:
    """Tell whether a reader's arguments matter. Python's own modules report what they open."""
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    if package in sys.stdlib_module_names or is_loading_a_library(frame):
        return False
    caller = frame.f_back
    is_called_by_user = caller is not None and not in_a_library(caller.f_code.co_filename)
    return is_called_by_user or frame.f_code.co_name != "__init__"


def _note_all(values: list[object]) -> None:
    """An error here would be raised in the user's code. An object may be only half made."""
    for value in values:
        with suppress(Exception):
            _IN_USERS_CODE[-1].note_named(value)


def _reads(compiled: object) -> bool:
    """Tell whether a compiled function may read a file. Python's own `open` needs no guessing."""
    module = (
        getattr(compiled, "__module__", None)
        or type(getattr(compiled, "__self__", None)).__module__
    )
    is_named_as_reader = bool(_READERS.search(getattr(compiled, "__name__", "")))
    return is_named_as_reader and module not in ("io", "_io", "builtins")


@cache
def _install_hook() -> None:
    sys.addaudithook(_on_event)


def _on_event(event: str, arguments: tuple[object, ...]) -> None:
    """As an audit hook, note the files, databases and sockets that users' code opens."""
    if not _IN_USERS_CODE or event not in _OPENINGS or _IN_HOOK.get():
        return
    token = _IN_HOOK.set(True)
    try:
        _note_opening(_IN_USERS_CODE[-1], event, arguments)
    finally:
        _IN_HOOK.reset(token)


def _note_opening(watch: Watch, event: str, arguments: tuple[object, ...]) -> None:
    if event == "open" and not is_loading_a_library(inspect.currentframe()):
        flags = arguments[2] if isinstance(arguments[2], int) else 0
        is_written = bool(flags & (os.O_WRONLY | os.O_TRUNC | os.O_APPEND))
        watch.note(arguments[0], written=is_written)
    elif event == "sqlite3.connect":
        watch.note(arguments[0])
    elif event == "socket.connect":
        watch.tables.append(HeldTable.unknown("the network"))


def _content(path: Path) -> str:
    """Give a digest of the start of a file, whatever its line endings."""
    with path.open("rb") as file:
        head = file.read(_MOST_BYTES_DIGESTED)
    return hashlib.sha256(head.replace(b"\r\n", b"\n")).hexdigest()
