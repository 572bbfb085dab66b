"""From what users name as DATA to series: files, folders, globs, `NAME=PATH` and frames."""

import glob
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from edgeproof.errors import InputError, unknown
from edgeproof.market.instrument import find_pair
from edgeproof.market.options import ReadOptions
from edgeproof.market.prices import Prices
from edgeproof.market.reading.sheets import FrameSheet, Sheet, open_sheets
from edgeproof.market.reading.tables import Table
from edgeproof.market.tenors import tenor_in

DATA_SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".pq")

Origin = Path | pl.DataFrame


@dataclass
class _Group:
    pair: str | None
    options: ReadOptions
    tables: list[tuple[Table, str | None]] = field(default_factory=list)
    origins: list[Origin] = field(default_factory=list)


def gather(data: Any, options: ReadOptions) -> list[Prices]:
    """One series for each instrument in `data`.

    `data` is a path, folder, glob or `NAME=PATH`; a frame; a series already read; a list of
    those; or a dict of them by name.
    """
    groups: dict[str, _Group] = {}
    for given, origin, own_options in _origins(data, None, options):
        for sheet in _sheets(origin):
            table = Table(sheet, own_options)
            for name, pair, symbol in _instruments(table, given, origin):
                group = groups.setdefault(name, _Group(pair, own_options))
                if all(
                    table.label != t.label or not isinstance(origin, Path) for t, _ in group.tables
                ):
                    group.tables.append((table, symbol))
                if all(
                    origin is not known and str(origin) != str(known) for known in group.origins
                ):
                    group.origins.append(origin)
    if not groups:
        raise InputError("No data was given. Name a file, a folder or a glob.")
    return [
        Prices(name, group.pair, group.tables, group.origins, group.options)
        for name, group in sorted(groups.items())
    ]


def _origins(
    data: Any, name: str | None, options: ReadOptions
) -> Iterator[tuple[str | None, Origin, ReadOptions]]:
    if isinstance(data, Prices):
        merged = ReadOptions.check(data.options.typed_values() | options.typed_values())
        yield from _origins(data.origins, name or data.name, merged)
    elif isinstance(data, str | os.PathLike):
        text = os.fspath(data)
        if isinstance(data, str) and "=" in text and not _matches(text):
            name, text = (part.strip() for part in text.split("=", 1))
        for path in _files(text):
            yield name or None, path, options
    elif isinstance(data, Mapping):
        for key, value in data.items():
            yield from _origins(value, str(key), options)
    elif isinstance(data, list | tuple):
        for item in data:
            yield from _origins(item, name, options)
    else:
        yield name, _as_polars(data), options


def _matches(text: str) -> list[Path]:
    path = Path(text).expanduser()
    if text and os.path.exists(path):  # noqa: PTH110 - Path.exists raises on an overlong name
        return [path]
    return sorted(map(Path, glob.glob(str(path), recursive=True))) if text else []  # noqa: PTH207


def _files(text: str) -> list[Path]:
    matches = _matches(text)
    if not matches:
        raise InputError(f"No file matches {text}. Check the path.")
    files = []
    for match in matches:
        inside = sorted(match.rglob("*")) if match.is_dir() else []
        files += [match] if not match.is_dir() else [p for p in inside if _is_data_file(p, match)]
    if not files:
        raise InputError(f"{text} holds no data files ({', '.join(DATA_SUFFIXES)}).")
    return files


def _is_data_file(path: Path, folder: Path) -> bool:
    hidden = any(part.startswith((".", "~$", "__")) for part in path.relative_to(folder).parts)
    inside = (folder / parent for parent in path.relative_to(folder).parents)
    in_study = any((parent / "trials" / "edgeproof.txt").exists() for parent in inside)
    return path.is_file() and not hidden and not in_study and path.suffix.lower() in DATA_SUFFIXES


def _as_polars(data: Any) -> pl.DataFrame:
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return data.lazy().collect()
    if type(data).__module__.split(".")[0] != "pandas":
        raise InputError(
            f"Cannot read data from a {type(data).__name__}. "
            "Give a path, or a Polars or pandas frame."
        )
    frame = data.to_frame(data.name or "close") if data.ndim == 1 else data
    frame = frame.set_axis([str(name) for name in frame.columns.get_level_values(0)], axis=1)
    if frame.index.dtype.kind == "M" and not {"time", "date"} & set(frame.columns.str.lower()):
        frame = frame.rename_axis("time").reset_index()
    elif any(frame.index.names) and not set(frame.index.names) & set(frame.columns):
        frame = frame.reset_index()
    return pl.DataFrame(frame)


def _sheets(origin: Origin) -> list[Sheet]:
    if isinstance(origin, Path):
        return open_sheets(origin)
    return [FrameSheet("the frame", origin.lazy())]


def _instruments(
    table: Table, given: str | None, origin: Origin
) -> list[tuple[str, str | None, str | None]]:
    """The name, currency pair and symbol of each instrument wanted from a table."""
    path = origin.absolute() if isinstance(origin, Path) else None
    stem = "data" if path is None else re.sub(r"(\.(csv|tsv|txt))?\.\w+$", "", path.name)
    if table.layout.kind == "curve":
        return _tenors(table, given, stem)
    by_name = {_symbol_name(symbol): symbol for symbol in table.symbols}
    if given and len(by_name) > 1:
        if _symbol_name(given) not in by_name:
            raise unknown(f"symbol in {table.label},", given, by_name)
        return [(given, find_pair(given), by_name[_symbol_name(given)])]
    if by_name and not given:
        several = len(by_name) > 1
        return [(n, find_pair(n), symbol if several else None) for n, symbol in by_name.items()]
    clues = [*by_name] or ([] if path is None else [path.name, *reversed(path.parent.parts)])
    pair = next(filter(None, map(find_pair, [given, *clues[:1]] if given else clues)), None)
    return [(given or pair or stem, pair, None)]


def _tenors(table: Table, given: str | None, stem: str) -> list[tuple[str, str | None, str | None]]:
    """Each tenor of a curve is an instrument. A name that ends in one picks it."""
    wanted = tenor_in(given.split()[-1]) if given else None
    if given and wanted in table.symbols:
        return [(given, None, wanted)]
    if len(table.symbols) == 1:
        return [(given or stem, None, table.symbols[0])]
    if wanted:
        raise unknown(f"tenor in {table.label},", wanted, table.symbols)
    return [(f"{given or stem} {tenor}", None, tenor) for tenor in table.symbols]


def _symbol_name(symbol: str) -> str:
    """`EUR/USD` and `eurusd` are both EURUSD. Other symbols stay as they are."""
    letters = re.sub(r"[-_/. ]|=X$", "", symbol.upper())
    return letters if find_pair(letters) == letters else symbol
