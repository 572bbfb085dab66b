"""A list of trades must account for itself. Its own sums and prices settle what is unclear."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from edgeproof.data.statements.records import IS_CLOSED, rounding_of
from edgeproof.errors import InputError

MOVE = pl.col("side") * (pl.col("price") - pl.col("entry_price")) * pl.col("size").fill_null(1.0)
"""What a trade made in units of price."""

_CLEARLY_BETTER = 9.0
"""Prices settle a reading whose squared error is this many times less than any other's."""


@dataclass(frozen=True)
class Reading:
    """How often a row's commission and its swap are still to be added to its profit."""

    commission: int
    swap: int

    @property
    def net(self) -> pl.Expr:
        costs = self.commission * pl.col("commission") + self.swap * pl.col("swap")
        return pl.col("profit").fill_null(0) + costs

    def applied(self, entries: pl.DataFrame) -> pl.DataFrame:
        """With each profit before its costs, so that the three add up to the net."""
        commission = pl.col("commission") * (self.commission or 1)
        swap = pl.col("swap") * (self.swap or 1)
        gross = pl.when(pl.col("profit").is_not_null()).then(self.net - commission - swap)
        return entries.with_columns(profit=gross, commission=commission, swap=swap)


GROSS = Reading(1, 1)
NET = Reading(0, 0)
AS_SIGNED = (GROSS, NET, Reading(0, 1), Reading(1, 0))
READINGS = (*AS_SIGNED, Reading(1, -1), Reading(-1, 1), Reading(-1, -1))


@dataclass(frozen=True)
class Agreement:
    """The readings under which a column of running totals follows from the rows."""

    readings: list[Reading]
    opening: float
    """The column's value before the first row."""
    drift: float
    """How much more it gained than the rounded rows did."""


def slack_of(entries: pl.DataFrame) -> float:
    """What one row's sum may have lost to rounding."""
    columns = ("profit", "commission", "swap", "running_profit", "balance")
    has_costs = [(entries[name] != 0).any() for name in ("commission", "swap")]
    return rounding_of(pl.concat(entries[name] for name in columns)) * (1 + sum(has_costs))


def agreement_with(label: str, name: str, role: str, entries: pl.DataFrame) -> Agreement | None:
    """Checks the rows against the column `name`, which has the role of a balance or the like.

    Equity may include open trades, so it is None where that does not agree.
    """
    slack = slack_of(entries)
    transfer = pl.col("transfer") * (role != "running_profit")
    closest = None
    for rows in _orders(entries, role):
        for account in (pl.lit(0), pl.col("account"))[: 1 + (entries["account"].n_unique() > 1)]:
            fitting = {}
            for reading in READINGS:
                gaps = _gaps(rows, pl.col(role), reading.net + transfer, account, slack)
                wrong = gaps.filter("is_wrong")
                if wrong.is_empty():
                    fitting[reading] = gaps
                elif closest is None or len(wrong) < len(closest):
                    closest = wrong
            if fitting:
                return _agreement(fitting, role, slack)
    if role == "equity" or closest is None:
        return None
    row = closest.row(0, named=True)
    raise InputError(
        f"{label}, row {row['row']}: its {name!r} moves by {row['gap']:+,.2f} more than the rows "
        "account for. A trade, a cost or a deposit may be missing. Add it, or to judge the rows "
        f"as they are give `column=ignore={name}`."
    )


def _orders(entries: pl.DataFrame, role: str) -> Iterator[pl.DataFrame]:
    """The orders in which the column may have been added up."""
    for rows in (entries, entries.reverse()):
        yield rows
        yield rows.sort("time", maintain_order=True)
    # Trades that close together may each show the total after them all.
    yield entries.sort("time").with_columns(
        pl.when(pl.col("time").is_last_distinct()).then(role).alias(role)
    )


def _gaps(
    rows: pl.DataFrame, level: pl.Expr, money: pl.Expr, account: pl.Expr, slack: float
) -> pl.DataFrame:
    """The rows that give the level, each with how far it has moved apart from the money."""
    rows = rows.with_columns(group=account, money=money).with_columns(
        level=level,
        rest=(level - pl.col("money").cum_sum()).over("group"),
        count=pl.int_range(pl.len()).over("group") + 1,
    )
    rows = rows.drop_nulls("rest").with_columns(gap=pl.col("rest").diff().over("group"))
    allowed = slack * (pl.col("count").diff().over("group") + 2) + 1e-9 * level.abs()
    return rows.with_columns(is_wrong=(pl.col("gap").abs() > allowed).fill_null(False))


def _agreement(fitting: dict[Reading, pl.DataFrame], role: str, slack: float) -> Agreement:
    """Costs may be too small to show in one row, so the readings that drift least are kept."""
    ends = {
        reading: gaps.group_by("group")
        .agg(opening=pl.col("rest").first(), drift=pl.col("gap").sum())
        .sum()
        .row(0, named=True)
        for reading, gaps in fitting.items()
    }
    errors = {
        reading: abs(end["drift"]) + abs(end["opening"]) * (role == "running_profit")
        for reading, end in ends.items()
    }
    readings = [reading for reading in errors if errors[reading] <= min(errors.values()) + slack]
    best = ends[min(errors, key=errors.__getitem__)]
    return Agreement(readings, best["opening"], best["drift"])


def by_prices(trades: pl.DataFrame, readings: Sequence[Reading]) -> Reading | None:
    """The reading under which each symbol's profits before costs are in step with its prices.

    None if the prices do not clearly favour one.
    """
    priced = trades.filter(IS_CLOSED).with_columns(move=MOVE)
    priced = priced.drop_nulls(["move", "profit"]).filter(pl.len().over("symbol") > 1)
    # A rate of exchange blurs a large profit more than a small one.
    scale = pl.col("profit").abs() + pl.col("commission").abs() + pl.col("swap").abs() + 1e-9
    move = pl.col("move") / scale
    errors = {}
    for reading in readings:
        rows = priced.with_columns(gross=reading.applied(priced)["profit"])
        gross = pl.col("gross") / scale
        worth = ((gross * move).sum() / (move**2).sum()).over("symbol").fill_nan(0)
        errors[reading] = rows.select(((gross - worth * move) ** 2).sum()).item()
    rounding = priced.select(((slack_of(trades) / scale).clip(0, 1) ** 2).sum()).item() / 12
    best = min(errors, key=errors.__getitem__)
    total = priced.select(best.net.sum()).item()
    rivals = [
        error
        for reading, error in errors.items()
        if not np.isclose(priced.select(reading.net.sum()).item(), total, rtol=1e-12)
    ]
    is_clear = rivals and min(rivals) > _CLEARLY_BETTER * max(errors[best], rounding)
    return best if is_clear else None


def agreement_of_sides(trades: pl.DataFrame) -> float | None:
    """The share of trades whose profit has the sign that their side and prices give.

    A result that is no larger than its costs tells nothing. None if no trade tells.
    """
    is_clear = pl.col("profit").abs() > pl.col("commission").abs() + pl.col("swap").abs()
    telling = trades.filter(IS_CLOSED, is_clear, MOVE != 0)
    weight = pl.col("profit").abs()
    share = (weight * (MOVE * pl.col("profit") > 0)).sum() / weight.sum()
    return float(telling.select(share).item()) if len(telling) else None
