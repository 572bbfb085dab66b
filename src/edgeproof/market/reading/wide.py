"""A sheet as named series on its own dates. A missing value stays, as a gap."""

import re
from dataclasses import dataclass, replace

import polars as pl

from edgeproof.errors import InputError
from edgeproof.market.instrument import find_pair
from edgeproof.market.options import ReadOptions
from edgeproof.market.reading.headers import role_of
from edgeproof.market.reading.merging import whole
from edgeproof.market.reading.numbers import is_missing
from edgeproof.market.reading.profiles import profile_of
from edgeproof.market.reading.roles import Part, parts_of
from edgeproof.market.reading.sheets import Sheet, stem_of
from edgeproof.market.reading.tables import Table
from edgeproof.market.tally import Tally
from edgeproof.market.tenors import tenor_in

_TIMES = ("date", "time", "close_time")
_VALUES = {"close", "price", "adjusted_close", "yield"}
_BESIDE_A_CLOSE = {"close", "price", "adjusted_close", "volume", "dividend", "spread"}
_BAND_OR_FLAG = re.compile(r"(.+)_(q\d\d|filled)")


@dataclass(frozen=True)
class Column:
    """One series from one table. `rows` has `row`, `time` and `value`."""

    name: str
    is_rate: bool
    table: Table
    rows: pl.DataFrame


def columns_in(sheet: Sheet, options: ReadOptions, tally: Tally, notes: list[str]) -> list[Column]:
    """The closes of a table of bars; otherwise every column of numbers."""
    profile = profile_of(sheet)
    parts = parts_of(sheet, profile, options)
    roles = parts[0].roles
    times = {role: at for role, at in roles.items() if role in _TIMES}
    others = [at for at in sheet.sample.columns if at not in times.values()]
    picked = any(
        choice.partition("=")[0].strip().lower() not in _TIMES for choice in options.column
    )
    named = {role_of(sheet.names[int(at)]) for at in others if sheet.names[int(at)]}
    if (
        picked
        or parts[0].symbol
        or len(parts) > 1
        or not any(sheet.names)
        or roles.keys() & {"symbol", "tenor"}
        or any(roles.keys() >= pair for pair in ({"open", "close"}, {"bid", "ask"}))
        or (named & _VALUES and (len(named) == 1 or named <= _BESIDE_A_CLOSE))
    ):
        tables = [Table(sheet, profile, part, options) for part in parts]
        return [column for table in tables for column in _closes(table, tally)]

    headers = _series_headers(sheet, others, notes)
    # A curve is the layout whose rows need no value, so the columns pass for tenors at first.
    as_tenors = {f"{count}y": at for count, at in enumerate(headers.values(), 1)}
    table = Table(sheet, profile, Part(times | as_tenors), options)
    numbers = {f"value for {name!r}": at for name, at in headers.items()}
    table.layout = replace(table.layout, numbers=numbers)
    rows = whole(table, None, tally)
    all_rates = options.yields or profile.yields
    return [
        Column(name, all_rates or _names_a_rate(name), table, _values(rows, role))
        for name, role in zip(headers, numbers, strict=True)
    ]


def _names_a_rate(name: str) -> bool:
    return bool(tenor_in(name)) or role_of(name) in ("yield", "rate", "rate_percent")


def _values(rows: pl.DataFrame, role: str) -> pl.DataFrame:
    return rows.select("row", "time", value=rows[role]).with_columns(
        pl.when(pl.col("value").is_finite()).then("value")
    )


def _series_headers(sheet: Sheet, columns: list[str], notes: list[str]) -> dict[str, str]:
    headers: dict[str, str] = {}
    left_out = []
    for at in columns:
        name, cells = sheet.names[int(at)].strip(), sheet.sample[at]
        texts = cells.filter(~is_missing(cells)).cast(pl.String)
        figures = texts.str.contains(r"^[^\pL:]*\d[^\pL:]*([eE][-+]?\d+)?\s*$").sum()
        made_from = _BAND_OR_FLAG.fullmatch(name)
        if name == "path" and texts.n_unique() < len(texts):
            raise InputError(
                f"{sheet.label} holds scenarios, with a history for each path. Keep the rows of "
                "one path, and remove the column path."
            )
        if not name or 2 * figures < len(texts) or (made_from and made_from[1] in sheet.names):
            left_out += [name or f"column {int(at) + 1}"] * bool(len(texts))
        elif headers.setdefault(name, at) != at:
            raise InputError(f"{sheet.label} has two columns named {name!r}. Rename one.")
    if not headers:
        raise InputError(
            f"{sheet.label} has no named column of numbers. Give it a header such as time,a,b."
        )
    if left_out:
        notes.append(f"{sheet.label}: not taken as series: {', '.join(left_out)}.")
    return headers


def _closes(table: Table, tally: Tally) -> list[Column]:
    layout = table.layout
    if layout.kind == "curve":
        rows = whole(table, None, tally)
        return [Column(tenor, True, table, _values(rows, tenor)) for tenor in table.symbols]
    role = next((role for role in ("close", "price") if role in layout.numbers), None)
    if role is None:
        raise InputError(
            f"{table.label} holds {layout.kind}, and these jobs need one value for each time. "
            "Make bars with edgeproof convert --bars 1h, or pick one with --column close=NAME."
        )
    table.layout = replace(layout, numbers={role: layout.numbers[role]}, required=())
    symbols: list[str | None] = [*table.symbols] or [None]
    return [
        Column(
            symbol or find_pair(table.sheet.file_name) or stem_of(table.sheet),
            table.is_yield,
            table,
            _values(whole(table, symbol, tally), role),
        )
        for symbol in symbols
    ]
