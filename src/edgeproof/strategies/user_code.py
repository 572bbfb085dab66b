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
from functools import lru_cache, partial
from pathlib import Path
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any, Self

import joblib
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

    @classmethod
    def read(cls, path: Path) -> Self:
        if not path.is_file():
            raise InputError(f"No file matches {path}. Check the path before the colon.")
        sources = [file.read_bytes().replace(b"\r\n", b"\n") for file in _with_imports(path)]
        return cls(path, sources[0], hashlib.sha256(b"\0".join(sources)).hexdigest())

    def function(self, name: str) -> Callable[..., Any]:
        names = vars(_module_of(self))
        if not callable(names.get(name)):
            own = [key for key, value in names.items() if _is_defined_in(value, self.path)]
            raise unknown(f"function in {self.path.name},", name, own)
        found: Callable[..., Any] = names[name]
        return found


def _is_defined_in(value: Any, path: Path) -> bool:
    return isinstance(value, FunctionType) and value.__code__.co_filename == str(path)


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
            beside = [path.parent / f"{name}.py", *sorted((path.parent / name).rglob("*.py"))]
            files += [found for found in beside if found.is_file() and found not in files]
    return files


@lru_cache(maxsize=32)
def _module_of(file: SourceFile) -> ModuleType:
    beside = {str(path) for path in _with_imports(file.path)[1:]} if file.path.exists() else set()
    for name, loaded in list(sys.modules.items()):
        if getattr(loaded, "__dict__", {}).get("__file__") in beside:
            del sys.modules[name]  # it may have changed since this process imported it
    module = sys.modules[f"_strategy_{file.digest[:12]}"] = ModuleType(
        f"_strategy_{file.digest[:12]}"
    )
    module.__file__ = str(file.path)
    try:
        with _as_user(file.path.parent, seed=0):
            exec(compile(file.source, file.path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(_blame(error, str(file.path))) from error
    return module


@contextmanager
def _as_user(folder: Path | None, seed: int) -> Iterator[None]:
    """Their folder is importable, the global generators are seeded, and prints go to stderr."""
    path, states = list(sys.path), (random.getstate(), np.random.get_state())  # noqa: NPY002
    sys.path[:0] = [] if folder is None else [str(folder)]
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.path[:] = path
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

    def load(self) -> Callable[..., Any]:
        function = self.file.function(self.name) if self.file else self.object
        assert function is not None
        return function

    def check_arguments(self) -> None:
        try:
            inspect.signature(self.load()).bind("bars", **self.arguments)
        except TypeError as error:
            raise InputError(
                f"{self.name} cannot be called with the bars and the SPEC's parameters: {error}."
            ) from None

    def call(self, bars: pl.DataFrame, seed: int, convert: Callable[[Any], Any]) -> Any:
        """The result after `convert`, which raises a ValueError to say what is wrong with it."""
        function = self.load()
        code = _code_of(function)
        filename = str(self.file.path) if self.file else code.co_filename if code else self.name
        line = code.co_firstlineno if code else 0
        invoke = partial(function, bars, **self.arguments)
        folder = self.file.path.parent if self.file else None
        try:
            with _as_user(folder, seed):
                result = invoke()
                if isinstance(result, pl.Expr | pl.LazyFrame):
                    result = (
                        bars.with_columns(result.alias("_"))["_"]
                        if isinstance(result, pl.Expr)
                        else result.collect()
                    )
        except (Exception, SystemExit) as error:
            raise StrategyError(_blame(error, filename, line)) from error
        try:
            return convert(result)
        except ValueError as error:
            with _as_user(folder, seed):
                line = _returning_line(invoke, code) or line
            where = f"{Path(filename).name}, line {line}"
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


def fingerprint(value: Any, seen: frozenset[int] = frozenset()) -> str:
    """Changes when a Python object's code, or a value that the code reads, changes."""
    if id(value) in seen or isinstance(value, ModuleType):
        return getattr(value, "__name__", "")
    seen |= {id(value)}
    parts: Any
    if isinstance(value, CodeType):
        parts = [value.co_code.hex(), value.co_names, value.co_consts]
    elif isinstance(value, FunctionType) and "site-packages" not in value.__code__.co_filename:
        names = _names_in(value.__code__)
        read = {name: value.__globals__[name] for name in names if name in value.__globals__}
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        parts = [value.__code__, value.__defaults__, value.__kwdefaults__, cells, read]
    elif isinstance(value, partial):
        parts = [value.func, value.args, value.keywords]
    elif hasattr(value, "get_params") and not isinstance(value, type):
        methods = [m for m in vars(type(value)).values() if isinstance(m, FunctionType)]
        parts = [type(value).__qualname__, value.get_params(deep=False), methods]
    elif isinstance(value, dict):
        parts = sorted(value.items(), key=lambda item: str(item[0]))
    elif isinstance(value, list | tuple):
        parts = value
    else:
        try:
            return str(joblib.hash(value))
        except Exception:  # what cannot be pickled is known by its type alone
            return type(value).__qualname__
    return hashlib.sha256(" ".join(fingerprint(part, seen) for part in parts).encode()).hexdigest()


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)
