"""A plain list of trades, with one row for each."""

import re

import numpy as np
import polars as pl

from edgeproof.errors import InputError
from edgeproof.market.instrument import find_pair
from edgeproof.market.reading.dated import DatedTable
from edgeproof.market.statements.records import TRADES, Statement

_WHEN = "(time|date|datetime|timestamp|datetime|at)"
_ROLES = {
    "entry_time": rf"(entry|open|opening|opened|start){_WHEN}|opened",
    "exit_time": rf"(exit|close|closing|closed|end){_WHEN}|closed|time|date|datetime|timestamp",
    "entry_price": "(avg)?(entry|open|opening)price|entry",
    "exit_price": "(avg)?(exit|close|closing)price|exit",
    "profit": "(net|reali[sz]ed)?(profit|pnl|pl|profitloss)(usd|eur|gbp|jpy|chf)?|netreturn",
    "side": "side|type|direction|action",
    "size": "size|lots?|volume|qty|quantity|units|contracts",
    "symbol": "symbol|instrument|item|pair|ticker|market",
}
_CHARGES = "commissions?|fees?|taxes|swaps?"
_NOT_TRADES = "balance|deposit|withdraw|credit|transfer|limit|stop|cancel"


def _plain(name: str) -> str:
    return re.sub(r"[^a-z%]", "", name.lower())


def _places(table: DatedTable) -> dict[str, str]:
    names = {at: _plain(name) for at, name in table.names.items()}
    found = {}
    for role, pattern in _ROLES.items():
        fits = [at for at, name in names.items() if re.fullmatch(pattern, name)]
        if fits:  # a net profit before a gross one, and an exit's time before any other
            found[role] = max(fits, key=lambda at: ("net" in names[at], len(names[at])))
    return found


def is_trade_list(table: DatedTable) -> bool:
    places = _places(table)
    if "entry_time" in places and "exit_time" in places:
        return True
    in_money = "profit" in places and _plain(table.names[places["profit"]]) != "netreturn"
    return in_money and (len(table.names) == 2 or bool(places.keys() & {"side", "symbol", "size"}))


def read_trade_list(table: DatedTable) -> Statement:
    """Commission and fees count against a profit whatever their sign, unless that is named net."""
    places, rows = _places(table), len(table.cells)
    if "exit_time" not in places:
        raise InputError(f"{table.label} is a list of trades with no exit_time. Add that column.")
    stamps = {
        role: table.stamps(table.cells[places[role]])
        for role in ("entry_time", "exit_time")
        if role in places
    }
    columns = {role: pl.Series([None] * rows, dtype=kind) for role, kind in TRADES.items()}
    columns |= {role: found.values for role, found in stamps.items()}
    for role in places.keys() & {"entry_price", "exit_price", "profit", "size"}:
        columns[role] = pl.Series(table.column(places[role]), nan_to_null=True)
    for role in places.keys() & {"side", "symbol"}:
        columns[role] = table.cells[places[role]].cast(pl.String).str.strip_chars()
    symbols = columns["symbol"].drop_nulls().unique()
    columns["symbol"] = columns["symbol"].replace(
        {one: find_pair(one) or one.upper() for one in symbols}
    )
    words = columns["side"].cast(pl.String).str.to_lowercase().fill_null("")
    dealt = ~words.str.contains(_NOT_TRADES) & (
        columns["entry_time"].is_not_null() | columns["exit_time"].is_not_null()
    )
    is_short = words.str.contains("^(s|-)") | (columns["size"] < 0).fill_null(False)
    columns["side"], columns["size"] = 1 - 2 * is_short.cast(pl.Int64), columns["size"].abs()
    if "profit" not in places:
        if not {"entry_price", "exit_price", "size"} <= places.keys():
            raise InputError(
                f"{table.label} needs a profit column, or else size, entry_price and exit_price."
            )
        columns["profit"] = (
            columns["side"] * columns["size"] * (columns["exit_price"] - columns["entry_price"])
        )
    charges, notes = np.zeros(rows), []
    for at, name in table.names.items():
        if (
            re.fullmatch(_CHARGES, _plain(name))
            and "net" not in table.names.get(places.get("profit", ""), "").lower()
        ):
            amounts = np.nan_to_num(table.column(at))
            charges += amounts if "swap" in name.lower() else -np.abs(amounts)
            notes.append(
                f"Its profits are taken to be before its {name}. If they are after, name them "
                "net_profit."
            )
    if (blank := dealt & columns["profit"].is_null() & columns["exit_time"].is_not_null()).any():
        raise InputError(
            f"{table.label}, row {table.cells['row'].filter(blank)[0]}: a closed trade has no "
            "profit. Fill it in."
        )
    if left_out := rows - int(dealt.sum()):
        notes.append(f"{left_out:,} rows are deposits, orders or totals, and are no trades.")
    trades = (
        pl.DataFrame(columns | {"charges": charges})
        .filter(dealt)
        .with_columns(pl.col("profit").fill_null(0))
    )
    return Statement("a list of trades", trades, zoned=stamps["exit_time"].zoned, notes=notes)
