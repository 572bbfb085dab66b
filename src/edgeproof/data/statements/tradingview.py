"""TradingView's list, which gives each trade in two rows, and the summary that may come with it."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from edgeproof.data.statements.cells import Row, number
from edgeproof.data.statements.lists.blocks import Block
from edgeproof.data.statements.lists.row_words import words_of
from edgeproof.data.statements.records import Statement, rounding_of
from edgeproof.data.statements.vendors import key_of
from edgeproof.data.statements.vocabulary import closes
from edgeproof.errors import InputError


def summary_of(rows: Sequence[Row]) -> dict[str, str]:
    """Each row's first value by its label, in lower case. Empty unless it is a summary."""
    values = {row[0].lower(): row[1] for row in reversed(rows) if len(row) > 1 and row[1]}
    return values if {"net profit", "gross profit"} <= values.keys() else {}


def with_a_row_for_each_trade(block: Block) -> Block:
    """Each row of an exit takes the time and the price of its entry, and is then a whole trade."""
    if absent := {"id", "time", "price", "running_profit"} - block.roles.keys():
        raise InputError(
            f"{block.label} is from TradingView, but has no {min(absent)} column. Name it, as in "
            f"`column={min(absent)}=NAME`."
        )
    block = block.where(block.texts("id").str.contains(r"^\d"))
    if block.cells.is_empty():
        raise InputError(f"{block.label} is from TradingView, but has no trades.")
    words = words_of(block)
    words.check_known(block.cells["row"].is_not_null())
    is_exit = words.mapped(closes, pl.Boolean())
    trade, time, price = (str(block.place_of(role)) for role in ("id", "time", "price"))
    entries = block.cells.filter(~is_exit)
    exits = block.cells.filter(is_exit)
    if entries[trade].is_duplicated().any() or not entries[trade].sort().equals(
        exits[trade].sort()
    ):
        raise InputError(
            f"{block.label}: each trade needs one row for its entry and one for its exit. Export "
            "it again."
        )
    signal = str(list(map(key_of, block.names)).index("signal"))
    is_open = pl.any_horizontal(pl.col(signal, time).str.contains("(?i)^open$").fill_null(False))
    width = len(block.names)
    opened = entries.select(trade, **{str(width): time, str(width + 1): price})
    return replace(
        block,
        names=[*block.names, block.name_of("time"), block.name_of("price")],
        roles=block.roles | {"entry_time": [width], "entry_price": [width + 1]},
        cells=exits.with_columns(pl.when(~is_open).then(time)).join(opened, trade),
    )


def with_summary(label: str, statement: Statement, summary: dict[str, str]) -> Statement:
    """Checked against the summary, and with its symbol and its capital."""
    if (printed := number(summary.get("net profit", ""))) is None:
        return statement
    closed = len(statement.closed)
    count = number(summary.get("total closed trades") or summary.get("total trades", ""))
    # Its net profit also bears the commission on any trade that is still open.
    opening = 2 * (number(summary.get("commission paid", "")) or 0) / max(closed, 1)
    rounding = rounding_of(statement.trades["profit"]) * closed
    statement.checked(label, printed, count, rounding + opening * (len(statement.trades) - closed))
    symbol = summary.get("symbol", "").rpartition(":")[2] or None
    return replace(
        statement,
        trades=statement.trades.with_columns(symbol=pl.lit(symbol, pl.String)),
        capital=number(summary.get("initial capital", "")),
        notes=[*statement.notes, f"Its summary gives a net profit of {printed:,.2f}."],
    )
