"""What a user's function takes. Its annotations may name what only a type checker imports."""

import ast
import inspect
import linecache
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from types import FunctionType, ModuleType
from typing import Any, ForwardRef

if sys.version_info >= (3, 14):
    from annotationlib import Format, get_annotations

    def signature_of(function: Callable[..., Any]) -> inspect.Signature:
        return inspect.signature(function, annotation_format=Format.FORWARDREF)

    def _annotations_of(function: FunctionType) -> dict[str, Any]:
        return get_annotations(function, format=Format.FORWARDREF)

else:
    signature_of = inspect.signature

    def _annotations_of(function: FunctionType) -> dict[str, Any]:
        return function.__annotations__


def takes_pandas(function: Callable[..., Any]) -> bool:
    """Tell whether its first parameter is annotated as pandas data. The annotation may be text."""
    if type(function) is FunctionType and function.__code__.co_argcount and not vars(function):
        # The usual case, and a signature is slow to make.
        annotation = _annotations_of(function).get(function.__code__.co_varnames[0])
    else:
        annotation = next(iter(signature_of(function).parameters.values())).annotation
    if isinstance(annotation, ForwardRef):
        annotation = annotation.__forward_arg__
    if isinstance(annotation, str):
        annotation = _meaning(annotation.strip("'\"").partition(".")[0], function)
    home = (
        annotation.__name__
        if isinstance(annotation, ModuleType)
        else getattr(annotation, "__module__", annotation)
    )
    return str(home).partition(".")[0] == "pandas"


def _meaning(name: str, function: Callable[..., Any]) -> object:
    """Give what a name stands for in a function's file, or else the module that it is from."""
    names = getattr(inspect.unwrap(getattr(function, "func", function)), "__globals__", {})
    if name in names:
        return names[name]
    source = "".join(linecache.getlines(names.get("__file__", "")))
    return _imports_in(source).get(name, "pandas" if name == "pd" else name)


@lru_cache(32)
def _imports_in(source: str) -> dict[str, str]:
    """Give the module that each imported name comes from, whether or not the import is run."""
    modules = {}
    with suppress(SyntaxError):  # the file is being edited
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    modules[alias.asname or alias.name] = getattr(node, "module", "") or alias.name
    return modules
