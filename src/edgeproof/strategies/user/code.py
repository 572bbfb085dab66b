"""Loading and calling a user's function."""

import ast
import hashlib
import inspect
import random
import sys
import traceback
from collections.abc import (
    Callable,
    Iterable,
    Iterator,
    Mapping,
    MutableMapping,
    MutableSequence,
    MutableSet,
)
from contextlib import AbstractContextManager, ExitStack, contextmanager, redirect_stdout
from contextvars import ContextVar
from copy import deepcopy
from dataclasses import dataclass, field
from functools import lru_cache, partial
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import polars as pl

from edgeproof.errors import InputError, StrategyError, unknown
from edgeproof.strategies.user.answers import as_it_was_given, in_order_of
from edgeproof.strategies.user.bar_strategy import BarStrategy
from edgeproof.strategies.user.blame import blamed, is_our_message, users_files
from edgeproof.strategies.user.frames import BarsView
from edgeproof.strategies.user.hidden_data.file_watch import (
    calling,
    following,
    restore_profiler,
)
from edgeproof.strategies.user.hidden_data.libraries import is_users_module
from edgeproof.strategies.user.imports import Home
from edgeproof.strategies.user.signatures import signature_of, takes_pandas
from edgeproof.strategies.user.used_code import types_in_data, used_code

Function = TypeVar("Function", bound=Callable[..., object])
_PORTFOLIO = "_edgeproof_portfolio"
_CHANGEABLE = (MutableSequence, MutableMapping, MutableSet, np.ndarray)
_KEEPING = ContextVar("keeping_random_state", default=False)


@dataclass(frozen=True)
class SourceFile:
    """A user's file as it was when the run began."""

    path: Path
    source: bytes
    digest: str
    """A digest of its code and that of the files beside it that it imports, without comments."""
    home: Home
    imported: Mapping[Path, str] = field(hash=False)
    """The files in its home that it imports, each with the name of its module or package."""
    code: tuple[str, ...] = ()
    """The code of each of those files, without comments."""

    @classmethod
    def read(cls, path: Path) -> Self:
        if not path.is_file():
            raise InputError(f"No file matches {path}. Check the path before the colon.")
        home = Home.of(path)
        imported = home.imported_by(path)
        code = tuple(map(_bare_code, [path, *imported]))
        return cls(path, path.read_bytes(), _digest(code), home, imported, code)

    def digest_for(self, name: str) -> str:
        """Give a digest of only the code that one of its functions can reach."""
        return _digest(used_code([ast.parse(code) for code in self.code], name))

    def run(self) -> dict[str, Any]:
        """Give the names of a fresh run of the file, so that no call learns from another."""
        name = f"_strategy_{self.digest[:12]}"
        name = f"{self.home.package}.{name}" if self.home.package else name
        module = module_from_spec(ModuleSpec(name, SourceFileLoader(name, str(self.path))))
        module.__file__ = str(self.path)
        sys.modules[name] = module
        names = vars(module)
        try:
            exec(_compiled(self.source, self.path), names)
        except (Exception, SystemExit) as error:
            raise blamed(InputError, error, str(self.path)) from error
        return names

    def has_only_formulas(self, known: set[str]) -> bool:
        """Tell whether no data is typed into it, or into any module loaded after the `known`."""
        loaded = (sys.modules[name] for name in sys.modules.keys() - known)
        names = (vars(module).get("__file__") for module in loaded if is_users_module(module))
        paths = {Path(name) for name in names if name and name.endswith(".py")}
        unread = paths - {self.path, *self.imported}
        return not types_in_data((*self.code, *map(_bare_code, sorted(unread))))

    def function(self, name: str) -> Callable[..., Any]:
        names = self.run()
        if name in names and not callable(names[name]):
            raise InputError(
                f"{name} in {self.path.name} is no function or class. An estimator is run from "
                "Python, by giving it to edgeproof.run."
            )
        if name not in names:
            defined = [key for key, value in names.items() if _is_defined_in(value, self.path)]
            raise unknown(f"function in {self.path.name},", name, defined)
        function: Callable[..., Any] = names[name]
        return function


def _digest(code: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(code).encode()).hexdigest()


@lru_cache(32)
def _compiled(source: bytes, path: Path) -> CodeType:
    return compile(source, path, "exec", dont_inherit=True)


def _bare_code(path: Path) -> str:
    """Give a file's code without its comments, docstrings and layout."""
    tree = ast.parse(path.read_bytes())
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [statement for statement in body if not _is_bare_constant(statement)]
    return ast.unparse(tree)


def _is_bare_constant(statement: ast.AST) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _is_defined_in(value: Any, path: Path) -> bool:
    return isinstance(value, FunctionType) and value.__code__.co_filename == str(path)


@contextmanager
def keeping_random_state() -> Iterator[None]:
    """Leave the global generators as they began. That is slow, so only the outermost does it."""
    if _KEEPING.get():
        yield
        return
    token = _KEEPING.set(True)
    python_state = random.getstate()
    numpy_state = np.random.get_state()  # noqa: NPY002
    try:
        yield
    finally:
        _KEEPING.reset(token)
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002


@contextmanager
def _as_user(file: SourceFile | None, seed: int, rows: int = 0) -> Iterator[set[str]]:
    """Run a user's code with its folder importable, the generators seeded, and prints on stderr.

    The user's modules, in any folder, are imported afresh and forgotten afterwards. The block is
    given the names of the modules that were loaded before it.
    """
    beside = frozenset(file.imported.values() if file else ())
    loaded = {package for package in beside if package in sys.modules}
    names = [name for name in sys.modules if name.partition(".")[0] in loaded] if loaded else []
    hidden = {name: sys.modules.pop(name) for name in names}
    known = set(sys.modules if file else ())
    import_path = list(sys.path)
    dont_write_bytecode = sys.dont_write_bytecode
    folders = list(map(str, file.home.folders)) if file else []
    # Unless it names a module there, what lies beside it must not hide a library.
    sys.path[:] = [*folders, *sys.path] if beside else [*sys.path, *folders]
    sys.dont_write_bytecode = True
    try:
        with keeping_random_state(), redirect_stdout(sys.stderr):
            random.seed(seed)
            np.random.seed(seed % 2**32)  # noqa: NPY002
            with following(rows):
                yield known
    finally:
        _forget((sys.modules.keys() - known) if file else set(), beside)
        sys.modules.update(hidden)
        sys.path[:] = import_path
        sys.dont_write_bytecode = dont_write_bytecode


@contextmanager
def running(file: SourceFile | None, seed: int, kind: type[Exception]) -> Iterator[None]:
    """Run a user's code, and raise any error of its own as this `kind`, with its line."""
    with _as_user(file, seed):
        try:
            yield
        except (Exception, SystemExit) as error:
            if is_our_message(error):
                raise
            innermost = traceback.extract_tb(error.__traceback__)[-1].filename
            raise blamed(kind, error, str(file.path) if file else innermost) from error


def _forget(imported: set[str], beside: frozenset[str]) -> None:
    """Unload the user's modules. A package with compiled ones stays: they can't load twice."""
    files = {name: str(getattr(sys.modules[name], "__file__", "")) for name in imported}
    kept = {
        name.partition(".")[0] for name, file in files.items() if file.endswith((".so", ".pyd"))
    }
    for name in imported:
        package = name.partition(".")[0]
        if package in beside or (package not in kept and is_users_module(sys.modules[name])):
            del sys.modules[name]


def portfolio(function: Function) -> Function:
    """Mark a function that decides on all instruments at once, as one trial.

    It gets one long frame, sorted by `time` and `symbol`, and returns a position for each row: a
    share of the trial's capital, or on yields a duration.

    Example:
        >>> @edgeproof.portfolio
        ... def momentum(bars):
        ...     change = pl.col("close").pct_change(60).over("symbol")
        ...     return bars.with_columns(change=change).select(pl.col("change").sign() / 10)
    """
    setattr(function, _PORTFOLIO, True)
    return function


class Shape(NamedTuple):
    """How a user's code is called."""

    is_portfolio: bool
    is_bar_by_bar: bool


def is_bar_by_bar(code: object) -> bool:
    return isinstance(code, type) and issubclass(code, BarStrategy)


@dataclass(frozen=True)
class UserFunction:
    """A function of bars: `name` in a `file`, or an `object` given from Python."""

    name: str
    file: SourceFile | None = None
    object: Callable[..., Any] | None = None
    arguments: Mapping[str, Any] = field(default_factory=dict)

    def _load(self) -> Callable[..., Any]:
        function = self.file.function(self.name) if self.file else self.object
        assert function is not None
        return function

    def _calling(
        self, loaded: Any, arguments: dict[str, Any], known: set[str]
    ) -> AbstractContextManager[None]:
        has_only_formulas = bool(self.file and self.file.has_only_formulas(known))
        return calling(str(id(self)), loaded, arguments, has_only_formulas=has_only_formulas)

    def check(self, grid: Iterable[Mapping[str, Any]]) -> "Shape":
        """Refuse arguments that it can't take, and tell how it is to be called."""
        with _as_user(self.file, seed=0):
            function = self._load()
        by_bar = is_bar_by_bar(function)
        try:
            signature = signature_of(function)
            for arguments in grid:
                signature.bind(*() if by_bar else ("bars",), **arguments)
        except TypeError as error:
            given = "the SPEC's parameters" if by_bar else "the bars and the SPEC's parameters"
            raise InputError(f"{self.name} cannot be called with {given}: {error}.") from None
        wrapped = getattr(function, "func", None)
        return Shape(hasattr(function, _PORTFOLIO) or hasattr(wrapped, _PORTFOLIO), by_bar)

    @contextmanager
    def instances(self, seed: int) -> Iterator[Callable[[], BarStrategy]]:
        """Give a function that makes a bar-by-bar rule, and blame any error on the user's line."""
        with _as_user(self.file, seed, rows=-1) as known, ExitStack() as stack:

            def make() -> BarStrategy:
                stack.close()
                made = self._load()
                arguments = dict(self.arguments)
                stack.enter_context(self._calling(made, arguments, known))
                rule: BarStrategy = _with_its_own_attributes(made)(**arguments)
                return rule

            try:
                yield make
            except (Exception, SystemExit) as error:
                if is_our_message(error):
                    raise
                innermost = [self.name, *users_files(error)][-1]
                filename = str(self.file.path) if self.file else innermost
                raise blamed(StrategyError, error, filename) from error

    def call(self, bars: BarsView, seed: int, convert: Callable[[Any], Any]) -> Any:
        """Call it on the bars, and `convert` its result. A ValueError there says what is wrong."""
        with _as_user(self.file, seed, len(bars)) as known, ExitStack() as stack:
            function = self._load()
            arguments = dict(self.arguments)
            stack.enter_context(self._calling(function, arguments, known))
            code = _code_of(function)
            filename = code.co_filename if code else self.name
            if self.file:
                filename = str(self.file.path)
            line = code.co_firstlineno if code else 0
            is_pandas = takes_pandas(function)
            given: Any = bars.pandas() if is_pandas else bars.polars()
            before = given.copy(deep=False) if is_pandas else given.clone()
            invoke = partial(function, given, **arguments)
            try:
                result = invoke()
                if isinstance(result, pl.Expr):
                    result = bars.polars().with_columns(result.alias("_"))["_"]
                elif isinstance(result, pl.LazyFrame):
                    result = result.collect()
            except (Exception, SystemExit, pl.exceptions.PanicException) as error:
                raise blamed(StrategyError, error, filename, line) from error
            try:
                return convert(
                    in_order_of(result, as_it_was_given(before, given) if is_pandas else before)
                )
            except ValueError as error:
                where = f"{Path(filename).name}, line {_returning_line(invoke, code) or line}"
                raise StrategyError(f"{where}: {self.name} returned {error}") from None


def _with_its_own_attributes(rule: Any) -> Any:
    """Give a subclass with copies of the lists and arrays that are written in a class's body.

    Otherwise what one trial adds to them would be there for the next.
    """
    attributes = inspect.getmembers_static(rule)
    copies = {
        name: deepcopy(value)
        for name, value in attributes
        if isinstance(value, _CHANGEABLE) and not name.startswith("__")
    }
    return type(rule.__name__, (rule,), copies) if copies else rule


def _code_of(function: Any) -> CodeType | None:
    inner = inspect.unwrap(getattr(function, "func", function))
    return getattr(inner, "__code__", None) or getattr(type(inner).__call__, "__code__", None)


def _returning_line(invoke: Callable[[], Any], code: CodeType | None) -> int | None:
    """Call a function again, to find the line from which it returns."""
    lines = []

    def note(frame: FrameType, event: str, _: Any) -> None:
        if event == "return" and frame.f_code is code:
            lines.append(frame.f_lineno)

    before = sys.getprofile()
    sys.setprofile(note)
    try:
        invoke()
    finally:
        restore_profiler(before)
    return lines[-1] if lines else None
