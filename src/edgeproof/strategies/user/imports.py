"""Finding the user's other modules that their file imports, and the folders that hold them."""

import ast
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple, Self

from edgeproof.errors import InputError


class Imports(NamedTuple):
    """What one file's import statements name."""

    names: list[str]
    """The first part of each name."""
    level: int
    """The most dots that a relative import begins with."""

    @classmethod
    def of(cls, file: Path) -> Self:
        try:
            nodes = list(ast.walk(ast.parse(file.read_bytes(), str(file))))
        except SyntaxError as error:
            raise InputError(f"{file}, line {error.lineno}: {error.msg}.") from None
        froms = [node for node in nodes if isinstance(node, ast.ImportFrom)]
        dotted = [node.module for node in froms if node.module]
        dotted += [
            alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names
        ]
        level = max((node.level for node in froms), default=0)
        return cls([name.partition(".")[0] for name in dotted], level)


class Home(NamedTuple):
    """Where a user's file finds their other modules."""

    folders: tuple[Path, ...]
    """Its own folder, that of the file it is a link to, and the one that holds its package."""
    package: str = ""
    """The dotted name of the package that it is in, if it imports from that."""

    @classmethod
    def of(cls, path: Path) -> Self:
        target = path.resolve()
        folders = (path.parent, target.parent) if path.is_symlink() else (path.parent,)
        if (top := _top_package(target)) is None:
            return cls(folders)
        package = ".".join(target.parent.relative_to(top.parent).parts)
        return cls((*folders, top.parent), package)

    def modules_named(self, name: str) -> list[Path]:
        """List the files of the module or package that `import name` finds in these folders."""
        for folder in self.folders:
            module = folder / f"{name}.py"
            if found := [module] * module.is_file() + _package(folder / name):
                return found
        return []

    def imported_by(self, path: Path) -> dict[Path, str]:
        """Give the files that a file imports, directly or through each other, with their names."""
        files = [path]
        found: dict[Path, str] = {}
        own = [self.package.partition(".")[0]] if self.package else []
        for file in files:
            for name in [*own, *Imports.of(file).names]:
                new = [module for module in self.modules_named(name) if module not in files]
                files += new
                found |= dict.fromkeys(new, name)
        return found


def _package(folder: Path) -> list[Path]:
    """List a package's files. A folder named like an installed library is not what is imported."""
    installed = folder.name in sys.modules and not (folder / "__init__.py").exists()
    return [] if installed else [file for file in sorted(folder.rglob("*.py")) if file.is_file()]


def _top_package(file: Path) -> Path | None:
    """Give the outermost folder of a package that a file both lies in and imports from."""
    imports = Imports.of(file)
    parents: Sequence[Path] = file.parents[:-1]
    reached = [folder for folder in parents if _is_imported(folder, imports.names, file)]
    reached += parents[: imports.level]
    if not reached:
        return None
    top = min(reached, key=lambda folder: len(folder.parts))
    while imports.level and (top.parent / "__init__.py").is_file():
        top = top.parent
    return top


def _is_imported(folder: Path, names: Sequence[str], file: Path) -> bool:
    """A folder may only share its name with a library, or with a module beside the file."""
    if folder.name not in names or Home((file.parent,)).modules_named(folder.name):
        return False
    if (folder / "__init__.py").is_file():
        return True
    spec = find_spec(folder.name)
    return spec is None or spec.origin is None
