"""Calling a user's function, and pointing at their line when it goes wrong."""

import ast
import hashlib
import inspect
import random
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any, Self

import numpy as np
import polars as pl

from edgeproof.errors import InputError, StrategyError, unknown


@dataclass(frozen=True)
class SourceFile:
    """A user's file as it was when the run began."""

    path: Path
    source: bytes
    digest: str
    """Of the file, and of those beside it that it imports."""
    beside: frozenset[str]
    """The names of those modules."""

    @classmethod
    def read(cls, path: Path) -> Self:
        if not path.is_file():
            raise InputError(f"No file matches {path}. Check the path before the colon.")
        files = _with_imports(path)
        sources = [file.read_bytes().replace(b"\r\n", b"\n") for file in files]
        beside = {file.relative_to(path.parent).parts[0].removesuffix(".py") for file in files[1:]}
        digest = hashlib.sha256(b"\0".join(sources)).hexdigest()
        return cls(path, sources[0], digest, frozenset(beside))

    def function(self, name: str) -> Callable[..., Any]:
        """From a fresh run of the file, so that nothing learned in one call reaches the next."""
        module = ModuleType(f"_strategy_{self.digest[:12]}")
        module.__file__, sys.modules[module.__name__], names = str(self.path), module, vars(module)
        try:
            exec(compile(self.source, self.path, "exec"), names)
        except (Exception, SystemExit) as error:
            raise InputError(_blame(error, str(self.path))) from error
        if not callable(names.get(name)):
            own = [key for key, value in names.items() if _is_defined_in(value, self.path)]
            raise unknown(f"function in {self.path.name},", name, own)
        found: Callable[..., Any] = names[name]
        return found


def _is_defined_in(value: Any, path: Path) -> bool:
    return isinstance(value, FunctionType) and value.__code__.co_filename == str(path)


def _package(folder: Path) -> list[Path]:
    """A folder named like an installed library, such as `polars`, is not what gets imported."""
    installed = folder.name in sys.modules and not (folder / "__init__.py").exists()
    return [] if installed else sorted(folder.rglob("*.py"))


def _with_imports(path: Path) -> list[Path]:
    files = [path]
    for file in files:
        try:
            nodes = list(ast.walk(ast.parse(file.read_bytes(), str(file))))
        except SyntaxError as error:
            raise InputError(f"{file}, line {error.lineno}: {error.msg}.") from None
        imported = [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
        imported += [a.name for node in nodes if isinstance(node, ast.Import) for a in node.names]
        for name in filter(None, (dotted.split(".")[0] for dotted in imported)):
            beside = [path.parent / f"{name}.py", *_package(path.parent / name)]
            files += [found for found in beside if found.is_file() and found not in files]
    return files


@contextmanager
def _as_user(file: SourceFile | None, seed: int) -> Iterator[None]:
    """Their folder is importable, the global generators are seeded, and prints go to stderr.

    The modules beside their file are imported afresh, and forgotten afterwards.
    """
    beside = file.beside if file else frozenset()

    def take_out() -> dict[str, ModuleType]:
        names = [name for name in sys.modules if name.partition(".")[0] in beside] if beside else []
        return {name: sys.modules.pop(name) for name in names}

    path, writes, hidden = list(sys.path), sys.dont_write_bytecode, take_out()
    states = random.getstate(), np.random.get_state()  # noqa: NPY002
    sys.path[:0], sys.dont_write_bytecode = [str(file.path.parent)] if beside and file else [], True
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        take_out()
        sys.modules.update(hidden)
        sys.path[:], sys.dont_write_bytecode = path, writes
        random.setstate(states[0])
        np.random.set_state(states[1])  # noqa: NPY002


def _blame(error: BaseException, filename: str, line: int = 0) -> str:
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == filename]
    reason = (str(error).strip().splitlines() or [""])[0]
    where = f"{Path(filename).name}, line {frames[-1].lineno if frames else line}"
    quoted = f" ({frames[-1].line})" if frames and frames[-1].line else ""
    return f"{where}{quoted}: {type(error).__name__}: {reason}"


@dataclass(frozen=True)
class UserFunction:
    """A function of bars: `name` in a `file`, or an `object` given from Python."""

    name: str
    file: SourceFile | None = None
    object: Callable[..., Any] | None = None
    arguments: dict[str, Any] = field(default_factory=dict)

    def _load(self) -> Callable[..., Any]:
        function = self.file.function(self.name) if self.file else self.object
        assert function is not None
        return function

    def check_arguments(self) -> None:
        try:
            with _as_user(self.file, seed=0):
                inspect.signature(self._load()).bind("bars", **self.arguments)
        except TypeError as error:
            raise InputError(
                f"{self.name} cannot be called with the bars and the SPEC's parameters: {error}."
            ) from None

    def call(self, bars: pl.DataFrame, seed: int, convert: Callable[[Any], Any]) -> Any:
        """The result after `convert`, which raises a ValueError to say what is wrong with it."""
        with _as_user(self.file, seed):
            function = self._load()
            code = _code_of(function)
            filename = str(self.file.path) if self.file else code.co_filename if code else self.name
            line = code.co_firstlineno if code else 0
            invoke = partial(function, bars, **self.arguments)
            try:
                result = invoke()
                if isinstance(result, pl.Expr):
                    result = bars.with_columns(result.alias("_"))["_"]
                elif isinstance(result, pl.LazyFrame):
                    result = result.collect()
            except (Exception, SystemExit) as error:
                raise StrategyError(_blame(error, filename, line)) from error
            try:
                return convert(result)
            except ValueError as error:
                where = f"{Path(filename).name}, line {_returning_line(invoke, code) or line}"
                raise StrategyError(f"{where}: {self.name} returned {error}") from None


def _code_of(function: Any) -> CodeType | None:
    inner = inspect.unwrap(getattr(function, "func", function))
    return getattr(inner, "__code__", None) or getattr(type(inner).__call__, "__code__", None)


def _returning_line(invoke: Callable[[], Any], code: CodeType | None) -> int | None:
    lines = []

    def note(frame: FrameType, event: str, _: Any) -> None:
        if event == "return" and frame.f_code is code:
            lines.append(frame.f_lineno)

    before = sys.getprofile()
    sys.setprofile(note)
    try:
        invoke()
    finally:
        sys.setprofile(before)
    return lines[-1] if lines else None
