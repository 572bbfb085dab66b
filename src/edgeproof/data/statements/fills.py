"""Fills become trades here, first in, first out."""

from collections import defaultdict, deque
from dataclasses import dataclass, replace

import polars as pl

from edgeproof.data.statements.records import ENTRIES, IS_OPEN

_NO_SIZE = 1e-9
"""What is left of a fill counts as nothing below this share of it."""


@dataclass
class _Lot:
    """All or part of a fill."""

    row: int
    side: int
    size: float
    time: int
    price: float | None
    commission: float
    swap: float

    def take(self, size: float) -> "_Lot":
        """Splits off this much, with its share of the costs."""
        share = size / self.size
        part = replace(self, size=size, commission=share * self.commission, swap=share * self.swap)
        self.size -= size
        self.commission -= part.commission
        self.swap -= part.swap
        return part


def trades_of(fills: pl.DataFrame) -> pl.DataFrame:
    """A trade for each fill that closes something, and an open one for each lot that is left.

    Both tables have the columns of `ENTRIES`, and `fills` is in the order of dealing. A fill with
    no side closes whatever is held. One with no size closes the oldest lot. One that closes what
    the list never opened is a trade with no entry.
    """
    books: dict[tuple[object, ...], dict[int, deque[_Lot]]] = defaultdict(
        lambda: {1: deque(), -1: deque()}
    )
    terms: dict[tuple[object, ...], dict[str, object]] = {}
    trades = []
    for fill in fills.iter_rows(named=True):
        key: tuple[object, ...] = (fill["account"], fill["symbol"])
        terms[key] = {name: fill[name] for name in ("account", "symbol", "multiplier")}
        book = books[key]
        side = fill["side"] or (-1 if book[1] else 1)
        held = book[-side]
        size = fill["size"] or (held[0].size if held else 1.0)
        rest = _Lot(
            fill["row"], side, size, fill["time"], fill["price"], fill["commission"], fill["swap"]
        )
        must_close = fill["closes"] or (fill["profit"] and not held)
        if must_close or (held and (fill["closes"] is None or fill["profit"])):
            entries = _oldest(held, size)
            covered = sum(lot.size for lot in entries)
            is_whole = size - covered <= _NO_SIZE * size
            closing = rest.take(size if must_close or is_whole else covered)
            trade = _trade(entries, closing, is_whole=is_whole or not must_close)
            trades.append(terms[key] | trade | {"profit": fill["profit"]})
        if rest.size > _NO_SIZE * size:
            book[side].append(rest)
    for key, book in books.items():
        trades += [terms[key] | _open_trade(lot) for lots in book.values() for lot in lots]
    return pl.DataFrame(trades, ENTRIES)


def with_open_costs_paid(trades: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Takes out what it cost to open the trades that are still open, as a balance has borne it.

    The second table has those costs, with their `time` and their money in `profit`.
    """
    costs = pl.col("commission") + pl.col("swap")
    paid = trades.filter(IS_OPEN, costs != 0).select(time="entry_time", profit=costs)
    unpaid = pl.when(~IS_OPEN).then(pl.col("commission", "swap")).otherwise(0.0)
    return trades.with_columns(unpaid), paid


def _oldest(held: deque[_Lot], size: float) -> list[_Lot]:
    """Takes up to `size` out of `held`."""
    taken = []
    left = size
    while held and left > _NO_SIZE * size:
        taken.append(held[0].take(min(held[0].size, left)))
        left -= taken[-1].size
        if held[0].size <= _NO_SIZE * size:
            held.popleft()
    return taken


def _trade(entries: list[_Lot], closing: _Lot, *, is_whole: bool) -> dict[str, object]:
    """Its entry price is known only if the list has the whole of what it closes."""
    paid = [lot.size * lot.price for lot in entries if lot.price is not None]
    is_priced = is_whole and len(paid) == len(entries)
    return {
        "row": closing.row,
        "kind": "trade",
        "side": -closing.side,
        "size": closing.size,
        "entry_time": entries[0].time if entries else None,
        "time": closing.time,
        "entry_price": sum(paid) / closing.size if is_priced else None,
        "price": closing.price,
        "commission": sum(lot.commission for lot in (*entries, closing)),
        "swap": sum(lot.swap for lot in (*entries, closing)),
    }


def _open_trade(lot: _Lot) -> dict[str, object]:
    return {
        "row": lot.row,
        "kind": "open",
        "side": lot.side,
        "size": lot.size,
        "entry_time": lot.time,
        "entry_price": lot.price,
        "commission": lot.commission,
        "swap": lot.swap,
    }
