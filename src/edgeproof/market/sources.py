"""Sorting the tables in users' data into series, one for each instrument."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from edgeproof.errors import InputError, unknown
from edgeproof.market.instrument import find_pair
from edgeproof.market.options import ReadOptions
from edgeproof.market.origins import Origin, named_origins
from edgeproof.market.prices import Prices, holds_vols
from edgeproof.market.reading.archives import open_sheets
from edgeproof.market.reading.dukascopy import bi5_sheets
from edgeproof.market.reading.sheets import FrameSheet, Sheet, stem_of
from edgeproof.market.reading.tables import Table, tables_in
from edgeproof.market.tenors import tenor_in, tenor_years
from edgeproof.market.term_structures import Curves, Vols, is_vol_matrix

Series = Prices | Curves | Vols
_Instrument = tuple[str, str | None, str | None]
"""A name, its currency pair, and the symbol or tenor to pick from a table."""


@dataclass(frozen=True)
class _Source:
    given: str | None
    sheet: Sheet
    origins: list[Origin]
    options: ReadOptions

    @property
    def stem(self) -> str:
        return stem_of(self.sheet)


@dataclass
class _Group:
    pair: str | None
    options: ReadOptions
    tables: list[tuple[Table, str | None]] = field(default_factory=list)
    origins: dict[Any, Origin] = field(default_factory=dict)


def gather(data: Any, options: ReadOptions) -> list[Prices]:
    """What can be traded in `data`. Each tenor of a curve is a series of yields."""
    sources = list(_sources(data, options))
    for source in sources:
        if is_vol_matrix(source.sheet):
            raise holds_vols(source.sheet.label)
    return _prices([(source, tables_in(source.sheet, source.options)) for source in sources])


def read_series(data: Any, options: ReadOptions) -> list[Series]:
    """Everything in `data`, each as its own type."""
    series: list[Series] = []
    priced, dated = [], dict[tuple[str, str | None], list[tuple[_Source, Table]]]()
    for source in _sources(data, options):
        if is_vol_matrix(source.sheet):
            series.append(Vols.of_matrix(source.given or source.stem, source.sheet, source.options))
            continue
        tables = tables_in(source.sheet, source.options)
        picked = source.given and tenor_in(source.given.split()[-1])
        for table in tables:
            if table.layout.kind == "vols" or (table.layout.kind == "curve" and not picked):
                # Yearly files differ only in digits.
                family = re.sub(r"[\d\W_]+", "", source.stem.lower())
                dated.setdefault((table.layout.kind, source.given or family), []).append(
                    (source, table)
                )
        placed = [table for group in dated.values() for _, table in group]
        priced.append((source, [table for table in tables if table not in placed]))
    for (kind, _), group in dated.items():
        name, tables = group[0][0].given or group[0][0].stem, [table for _, table in group]
        series.append(Curves(name, tables) if kind == "curve" else Vols.of_tables(name, tables))
    return [*_prices(priced), *series]


def _sources(data: Any, options: ReadOptions) -> Iterator[_Source]:
    seen: set[tuple[str | None, Path]] = set()
    trees: dict[tuple[str | None, ReadOptions], list[Path]] = {}
    named = list(named_origins(data, options))
    if not named:
        raise InputError("No data was given. Name a file, a folder or a glob.")
    for item in named:
        for origin in item.origins:
            if not isinstance(origin, Path):
                yield _Source(
                    item.name,
                    FrameSheet("the frame", origin.lazy(), "data"),
                    [origin],
                    item.options,
                )
            elif (key := (item.name, origin.resolve())) not in seen:
                seen.add(key)
                if origin.suffix.lower() == ".bi5":
                    trees.setdefault((item.name, item.options), []).append(origin)
                    continue
                for sheet in open_sheets(origin, item.options.sheet):
                    yield _Source(item.name, sheet, [origin], item.options)
    for (name, own_options), paths in trees.items():
        for tree in bi5_sheets(paths, own_options.scale):
            yield _Source(name, tree, [*tree.paths], own_options)


def instruments_in(data: Any, options: ReadOptions) -> dict[str, tuple[bool, list[Origin]]]:
    """Without reading it through: whether each instrument is named by more than its file's stem,
    and where it is."""
    sources = list(_sources(data, options))
    stems = {source.stem for source in sources if source.given is None}
    groups = _groups([(source, tables_in(source.sheet, source.options)) for source in sources])
    return {
        name: (bool(group.pair) or name not in stems, [*group.origins.values()])
        for name, group in groups.items()
    }


def _prices(found: list[tuple[_Source, list[Table]]]) -> list[Prices]:
    return [
        Prices(name, group.pair, group.tables, [*group.origins.values()], group.options)
        for name, group in sorted(_groups(found).items(), key=lambda item: _place(item[0]))
    ]


def _place(name: str) -> tuple[str, float]:
    """By name, but a curve's tenors from short to long."""
    curve, _, last = name.rpartition(" ")
    return (curve, tenor_years(tenor)) if (tenor := tenor_in(last)) else (name, 0.0)


def _groups(found: list[tuple[_Source, list[Table]]]) -> dict[str, _Group]:
    groups: dict[str, _Group] = {}
    offered: dict[str, list[tuple[_Source, Table, _Instrument]]] = {}
    for source, tables in found:
        file = source.origins[0]
        key = f"{source.given} {file if isinstance(file, Path) else id(file)}"
        for table in tables:
            offered.setdefault(key, []).extend(
                (source, table, own) for own in _offers(source, table)
            )
    for offers in offered.values():
        for source, table, (name, pair, symbol) in _wanted(offers):
            group = groups.setdefault(name, _Group(pair, source.options))
            group.tables.append((table, symbol))
            group.origins |= {o if isinstance(o, Path) else id(o): o for o in source.origins}
    return groups


def _offers(source: _Source, table: Table) -> list[_Instrument]:
    """The instruments in a table, by the names that they have if the user gives none."""
    if table.layout.kind == "curve":
        return [(f"{source.stem} {tenor}", None, tenor) for tenor in table.symbols]
    if table.symbols:
        names = {symbol: symbol_name(symbol) for symbol in table.symbols}
        return [(name, find_pair(name), symbol) for symbol, name in names.items()]
    clues = [source.sheet.file_name]
    if isinstance(file := source.origins[0], Path):
        # A given name overrules the folders, which may be misleading.
        clues += [file.name, *([] if source.given else reversed(file.absolute().parent.parts))]
    pair = next(filter(None, map(find_pair, clues)), None)
    return [(pair or source.stem, pair, None)]


def _wanted(
    offers: list[tuple[_Source, Table, _Instrument]],
) -> list[tuple[_Source, Table, _Instrument]]:
    """Of one file's instruments: all; or, under a given name, the one that it picks or renames."""
    first, table, _ = offers[0]
    given, names = first.given, dict.fromkeys(name for _, _, (name, _, _) in offers)
    tenors = table.layout.kind == "curve"
    if given is None:
        return (
            [(first, table, (first.stem, None, offers[0][2][2]))]
            if tenors and len(offers) == 1
            else offers
        )
    tenor = tenor_in(given.split()[-1]) if tenors else None
    picked = [o for o in offers if (o[2][2] == tenor if tenors else o[2][0] == symbol_name(given))]
    if not picked and len(names) > 1:
        if tenors and not tenor:
            return [(s, t, (f"{given} {symbol}", None, symbol)) for s, t, (_, _, symbol) in offers]
        if tenors or table.symbols or len({pair for _, _, (_, pair, _) in offers}) > 1:
            raise unknown(f"instrument in {table.label},", given, names)
    return [
        (s, t, (given, find_pair(given) or pair, symbol))
        for s, t, (_, pair, symbol) in picked or offers
    ]


def symbol_name(symbol: str) -> str:
    """`EUR/USD`, `eurusd` and `EURUSD=X` are all EURUSD. Other symbols stay as they are."""
    letters = re.sub(r"=X$| CURNCY$|[-_/. ]", "", symbol.upper())
    return letters if find_pair(letters) == letters else symbol
