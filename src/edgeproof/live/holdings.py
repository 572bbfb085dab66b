"""The file of what an account holds now."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

import numpy as np
import polars as pl

from edgeproof.arrays import Flags, Floats
from edgeproof.data.files.headers import plain
from edgeproof.data.series.dated import DatedTable
from edgeproof.data.statements.vocabulary import Meaning, meaning_of, position_side, words_in
from edgeproof.data.tables.contract_ids import root_of
from edgeproof.errors import InputError
from edgeproof.market.currencies import is_currency
from edgeproof.market.instrument import find_pair
from edgeproof.settings.reading import ReadOptions

_NAMES_A_SIDE = {"side", "direction", "buy", "sell", "long", "short"}
_SNAPSHOT_TIMES = {"date", "time", "datetime", "timestamp", "asof", "reportdate"}
_ON_A_YIELD = {"pay": 1, "receive": -1}
_FOR_PEOPLE = ("account", "broker", "exchange", "name", "description", "note", "notes", "comment")
_GROUPED_OR_DECIMAL = r"^\s*[-+]?[1-9]\d{0,2}[.,]\d{3}\s*$"
_NOT_HELD = Meaning.CLOSE | Meaning.ORDER | Meaning.VOID
_NEARLY_THE_SAME = 0.8


@dataclass
class Holdings:
    """The units held in each instrument, by the code of their contract, or else by None."""

    units: dict[str, dict[str | None, float]] = field(default_factory=dict)
    strangers: list[str] = field(default_factory=list)
    """What is held, and is in no trial."""

    def of(self, name: str) -> dict[str | None, float]:
        return dict(self.units.get(name, {}))


def held_name(name: str) -> str:
    return find_pair(name) or name.strip().upper()


def read_held(
    path: Path, codes: Mapping[str, Sequence[str]], yields: Collection[str], options: ReadOptions
) -> Holdings:
    """Read what is held of some instruments, which are given with the codes of their contracts.

    Rows for one instrument add up. A name that is nearly one of theirs is refused.
    """
    file = path.expanduser()
    if not file.is_file():
        raise InputError(f"`held`: no file matches {path}. Check the path.")
    holdings = Holdings()
    if re.fullmatch(rb"\W*instrument\W+units\W*", file.read_bytes()[:99], re.IGNORECASE):
        return holdings
    table = DatedTable.read(file, options)
    table.names = table.names_by_role(("instrument", "units", "contract", "side"))
    places = {plain(name): place for place, name in table.names.items()}
    if not {"instrument", "units"} <= places.keys():
        raise InputError(
            f"`held`: {path} needs the columns instrument and units. "
            "Name another as in `column=units=NAME`."
        )
    rows = [f"`held`: {path}, row {row}" for row in table.cells["row"]]
    texts = _texts(table, places["instrument"])
    contracts = _texts(table, places["contract"]) if "contract" in places else [""] * len(rows)
    owners = [_owner(*row, codes) for row in zip(rows, texts, contracts, strict=True)]
    on_yields = np.array([name in yields for name, _ in owners], dtype=bool)
    for header in _SNAPSHOT_TIMES & places.keys():
        if len(set(owners)) < len(owners) and len(set(_texts(table, places[header]))) > 1:
            raise InputError(
                f"`held`: {path} has an instrument under several dates. Keep only the latest list, "
                f"or remove the column {table.names[places[header]]} if its rows add up."
            )
    units = _units(table, places["units"], rows)
    others = [places[key] for key in places if key not in ("instrument", "units", "contract")]
    _check_all_are_open(table, others, rows)
    units = _signed(table, others, units, on_yields, rows)
    for row, text, (name, code), amount in zip(rows, texts, owners, units.tolist(), strict=True):
        if np.isnan(amount) != (not text):
            raise InputError(f"{row} needs both an instrument and its units.")
        if name in codes:
            by_code = holdings.units.setdefault(name, {})
            by_code[code] = by_code.get(code, 0.0) + amount
        elif text and name not in holdings.strangers:
            holdings.strangers.append(name)
    return holdings


def _texts(table: DatedTable, place: str) -> list[str]:
    return table.cells[place].cast(pl.String).fill_null("").str.strip_chars().to_list()


def _owner(
    row: str, text: str, contract: str, codes: Mapping[str, Sequence[str]]
) -> tuple[str, str | None]:
    """Give the instrument that a row is about, and the code of its contract if it names one."""
    name = held_name(text)
    spelt = {held_name(known): known for known in codes}
    if name in spelt and not (contract and codes[spelt[name]]):
        return spelt[name], None
    by_root = [known for known in codes if name in (root_of(each.upper()) for each in codes[known])]
    if name not in spelt and len(by_root) == 1:
        return _owner(row, by_root[0], contract, codes)
    code = (contract if name in spelt else text).upper()
    candidates = [spelt[name]] if name in spelt else list(codes)
    owners = {known: each for known in candidates for each in codes[known] if each.upper() == code}
    if len(owners) == 1:
        return owners.popitem()
    for known in candidates:
        roots = {held_name(known), *(root_of(each.upper()) for each in codes[known])} - {None}
        if name in spelt or known in owners or root_of(code) in roots:
            latest = (
                f"Its data ends in {codes[known][-1]}."
                if codes[known]
                else "Its data has no codes."
            )
            raise InputError(
                f"{row} has {contract or text!r}, which is no contract that is known to be of "
                f"{known}. {latest} Write the code as the data does, or only {known}."
            )
    if (pair := find_pair(name)) and pair.inverse in spelt:
        raise InputError(f"{row} has {name}. Give it as {pair.inverse}.")
    near = [known for known in spelt if name in known.split() or known in _words_in_capitals(text)]
    near = near or get_close_matches(name, spelt, 1, _NEARLY_THE_SAME)
    if near and not pair:
        raise InputError(f"{row} has {text!r}. If that is {near[0]}, name it so.")
    return name, None


def _words_in_capitals(text: str) -> list[str]:
    return [word.upper() for word in words_in(text)]


def _units(table: DatedTable, place: str, rows: Sequence[str]) -> Floats:
    """Read the units. A number such as 20.000 may be twenty or twenty thousand, and is refused."""
    for row, text in zip(rows, _texts(table, place), strict=True):
        is_unclear = table.cells[place].dtype == pl.String and not table.options.decimal
        if is_unclear and re.match(_GROUPED_OR_DECIMAL, text):
            raise InputError(
                f"{row} has {text} units, which may be thousands or have decimals. "
                f"Write {re.sub('[.,]', '', text)} or {text}0."
            )
    return table.column(place)


def _check_all_are_open(table: DatedTable, places: Sequence[str], rows: Sequence[str]) -> None:
    """Refuse a list that also has orders or closed trades, which are not held."""
    for place in (place for place in places if plain(table.names[place]) not in _FOR_PEOPLE):
        for row, cell in zip(rows, _texts(table, place), strict=True):
            if len(cell) > 1 and (meaning_of(cell) or Meaning.NOTHING) & _NOT_HELD:
                raise InputError(
                    f"{row}: its {table.names[place]} is {cell!r}, so it may be no open position. "
                    "Keep only the rows that are held, and remove that column."
                )


def _signed(
    table: DatedTable, places: Sequence[str], units: Floats, on_yields: Flags, rows: Sequence[str]
) -> Floats:
    """Give the units with their signs. A broker's list may give the side in a column of its own."""
    columns = {table.names[place]: _texts(table, place) for place in places}
    sides = {header: _sides(cells, on_yields) for header, cells in columns.items()}
    telling = [header for header in columns if _tells_the_side(header, columns[header])]
    if not telling and not (units < 0).any():
        telling = [header for header in columns if _may_tell_the_side(header, columns[header])]
    signed = units
    for header in telling:
        side = sides[header]
        unclear = (np.isnan(side) & (units > 0)) | ((side > 0) & (signed < 0))
        unclear |= (side < 0) & (signed > 0) & (header != telling[0])
        for row in np.flatnonzero(unclear).tolist():
            raise InputError(
                f"{rows[row]}: its {header}, {columns[header][row]!r}, and its units leave the "
                "side unclear. Write long or short, or on a yield pay or receive. Or remove that "
                "column, and give the units a sign."
            )
        signed = np.where(side < 0, -np.abs(units), units)
    return signed


def _side_of(cell: str) -> int | None:
    meaning = meaning_of(cell)
    return position_side(meaning) if meaning else _ON_A_YIELD.get(cell.lower())


def _sides(cells: Sequence[str], on_yields: Flags) -> Floats:
    """Give 1 or -1 for each cell, or NaN where it names no side for certain."""
    # Alone, 1 is a buy to some brokers and a sale to others. To be long a bond is to receive.
    numbers = {"-1": -1, "+1": 1} | ({"1": 1} if "-1" in cells else {})
    sides = [
        _ON_A_YIELD.get(cell.lower()) if is_yield else numbers.get(cell) or _side_of(cell)
        for cell, is_yield in zip(cells, on_yields, strict=True)
    ]
    return np.array(sides, dtype=float)


def _tells_the_side(header: str, cells: Sequence[str]) -> bool:
    if plain(header) in _FOR_PEOPLE:
        return False
    return bool(_NAMES_A_SIDE & set(words_in(header))) or any(map(_side_of, cells))


def _may_tell_the_side(header: str, cells: Sequence[str]) -> bool:
    """Tell whether a column that is not understood could be the side in some other words."""
    values = set(cells) - {""}
    if plain(header) in _FOR_PEOPLE or not 0 < len(values) <= 2:
        return False
    is_a_code = [re.fullmatch(r"[-+]?[012]|\D+", value) for value in values]
    return all(is_a_code) and not all(map(is_currency, values))
