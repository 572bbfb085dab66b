"""What is read from a result made elsewhere."""

from dataclasses import dataclass, field, replace
from typing import Self, cast

import numpy as np
import polars as pl

from edgeproof.arrays import Floats, Ints
from edgeproof.errors import InputError

ENTRIES = {
    "row": pl.Int64(),
    "kind": pl.String(),
    "id": pl.String(),
    "account": pl.String(),
    "symbol": pl.String(),
    "side": pl.Int64(),
    "closes": pl.Boolean(),
    "size": pl.Float64(),
    "multiplier": pl.Float64(),
    "entry_time": pl.Int64(),
    "time": pl.Int64(),
    "entry_price": pl.Float64(),
    "price": pl.Float64(),
    "profit": pl.Float64(),
    "commission": pl.Float64(),
    "swap": pl.Float64(),
    "transfer": pl.Float64(),
    "running_profit": pl.Float64(),
    "balance": pl.Float64(),
    "equity": pl.Float64(),
}
"""The rows of a statement, whatever its layout. `kind` is trade, open, fill, cost or transfer.
`time` and `price` are those of a fill, or of a trade's exit. Money paid out is below zero."""

IS_CLOSED = pl.col("kind") == "trade"
IS_OPEN = pl.col("kind") == "open"
FIRST_TIME = pl.min_horizontal("entry_time", "exit_time").min()
"""When the first of some trades began."""

CENT = 0.01


def rounding_of(amounts: pl.Series) -> float:
    """The most that one of these amounts may have lost to rounding: half a cent, or half a yen."""
    return 0.5 if (amounts.drop_nulls() % 1 == 0).all() else CENT / 2


def usual_size(amounts: pl.Series) -> float | None:
    """Their mean size, whatever their signs. None if there are none."""
    return cast(float | None, amounts.abs().mean())


def trade_table(entries: pl.DataFrame) -> pl.DataFrame:
    """The open and closed trades among `entries`. Anything but `profit` may be unknown.

    `charges` are commission, fees and swap, to add to `profit`. An open trade has no `exit_time`.
    """
    return entries.filter(IS_CLOSED | IS_OPEN).select(
        pl.col("symbol", "side", "size", "entry_time"),
        exit_time=pl.when(IS_CLOSED).then("time"),
        entry_price="entry_price",
        exit_price="price",
        profit=pl.col("profit").fill_null(0),
        charges=pl.col("commission").fill_null(0) + pl.col("swap").fill_null(0),
    )


@dataclass(frozen=True, eq=False)
class Statement:
    """An account's trades. Money is in its currency, and times are on its own clock."""

    tool: str
    trades: pl.DataFrame
    capital: float | None = None
    currency: str | None = None
    zoned: bool = False
    notes: list[str] = field(default_factory=list)

    @property
    def closed(self) -> pl.DataFrame:
        return self.trades.drop_nulls("exit_time").sort("exit_time", maintain_order=True)

    @property
    def net_profit(self) -> float:
        return round(float((self.closed["profit"] + self.closed["charges"]).sum()), 8)

    def adds_up(self, total: float, slack: float = 0.0) -> bool:
        """`slack` is what its rows may have lost to rounding."""
        return abs(self.net_profit - total) <= CENT + slack + 1e-9 * abs(total)

    def checked(
        self, label: str, total: float | None, count: float | None = None, slack: float = 0.0
    ) -> Self:
        """Against the report's own net profit and count. It then has that very total."""
        closed = len(self.closed)
        if total is None:
            raise InputError(f"{label} has no total to check its trades against. Save it whole.")
        # Where the count differs too, a small gap may be a missing trade, and not rounding.
        if not self.adds_up(total, slack if count in (None, closed) else 0.0):
            stated = f"{total:,.2f}" + (f" from {count:,.0f}" if count is not None else "")
            raise InputError(
                f"{label}: its {closed:,} closed trades add up to {self.net_profit:,.2f}, but its "
                f"own total is {stated}. Rows may be missing or edited: save the report again."
            )
        drift = pl.col("exit_time").is_not_null() * (total - self.net_profit) / max(closed, 1)
        note = f"Its {closed:,} closed trades add up to its own total of {total:,.2f}."
        trades = self.trades.with_columns(pl.col("profit") + drift)
        return replace(self, trades=trades, notes=[note, *self.notes])

    def bearing(self, costs: pl.DataFrame) -> Self:
        """With costs that belong to no one trade. Each is charged to the next trade that closes.

        `costs` has `time`, and the money in `profit`.
        """
        closed = self.closed
        if costs.is_empty() or closed.is_empty():
            return self
        places = closed["exit_time"].search_sorted(costs["time"]).clip(upper_bound=len(closed) - 1)
        added = np.bincount(places.to_numpy(), costs["profit"].to_numpy(), len(closed))
        still_open = self.trades.filter(pl.col("exit_time").is_null())
        trades = pl.concat([closed.with_columns(pl.col("charges") + added), still_open])
        note = f"Financing, fees and the like outside its trades add {added.sum():,.2f}."
        return replace(self, trades=trades, notes=[*self.notes, note])

    def funded(self, transfers: pl.DataFrame, opening: float = 0.0) -> Self:
        """With its capital, which is what was there at the first trade.

        `transfers` has `time` and `transfer`, and `opening` is the balance before them all.
        """
        first = self.trades.select(FIRST_TIME).item()
        capital = opening + float(transfers.filter(pl.col("time") <= first)["transfer"].sum())
        notes = list(self.notes)
        if len(transfers):
            total = transfers["transfer"].sum()
            notes.append(f"Deposits and withdrawals come to {total:,.2f}, and are no profit.")
        return replace(self, capital=round(capital, 8) if capital > CENT else None, notes=notes)


@dataclass(frozen=True, eq=False)
class ReturnSeries:
    """One try's returns by time, as fractions; or as money if it is `in_money`."""

    times: Ints
    net: Floats
    gross: Floats
    in_money: bool = False
    from_equity: bool = False
    closed_only: bool = False
    """It is an account's balance, which leaves out its open trades."""
    variance: Floats | None = None
    bets: int | None = None
    is_benchmark: bool = False
    notes: list[str] = field(default_factory=list)
