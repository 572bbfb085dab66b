"""Steps in a price that are no return: dividends, splits, changes of unit and of contract."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from edgeproof.arrays import Flags, Ints
from edgeproof.data.series.merging import merged
from edgeproof.data.series.splits import (
    check_unused_columns,
    least_split,
    opens_of,
    unmarked_splits,
)
from edgeproof.data.tables.numbers import as_text, is_missing
from edgeproof.data.tables.row_counts import RowCounts
from edgeproof.data.tables.table import Table
from edgeproof.errors import InputError

Part = tuple[Table, str | None, pl.DataFrame]
"""A table, the symbol that is wanted of it, and that symbol's rows."""

_EVENT = pl.Schema(
    {
        "time": pl.Int64,
        "dividend": pl.Float64,
        "split": pl.Float64,
        "roll": pl.Float64,
        "contract": pl.String,
    }
)
_ROUNDING_IN_ADJUSTED_CLOSES = 2e-5
_PAYOUTS = (-0.02, 0.15)
"""As shares of the price. A step in the adjustment outside these is a split."""


def with_events(parts: Sequence[Part], row_counts: RowCounts, *, is_fx: bool) -> pl.DataFrame:
    """The parts as one series at its traded prices, with `dividend` and `split` for every row.

    A row's `split` is what its prices, and all later ones, are multiplied by to go on from those
    before. `since` is the time of a row's own event, which may be that of a row with no price.
    """
    placed = [
        (
            table,
            _implied(table, rows).with_columns(
                place=pl.col("row").cast(pl.Int64) * len(parts) + index
            ),
        )
        for index, (table, _, rows) in enumerate(parts)
    ]
    rows = merged(placed, row_counts)

    def place_of(row: int) -> str:
        number, index = divmod(rows["place"][row], len(parts))
        return f"{parts[index][0].label}, row {number}"

    declared = pl.concat(
        _declared(table, symbol).with_columns(part=pl.lit(index))
        for index, (table, symbol, _) in enumerate(parts)
    ).sort("time")
    table = parts[0][0]
    if "contract" in rows:
        rows = _with_every_contract(rows, declared)
    elif len(rolls := declared.filter(roll=1)):
        rows = _with_numbered_contracts(rows, rolls["time"].unique().sort().to_numpy())
    rows = _with_declared(
        rows, declared.filter(pl.any_horizontal(pl.col("dividend", "split") != 0))
    )
    if not table.is_yield and table.options.jumps != "moves":
        marked = "split" in table.layout.events or "adjusted_close" in table.layout.numbers
        least = least_split(is_fx=is_fx, is_future="contract" in rows, marked=marked)
        unmarked = unmarked_splits(rows, table.options.jumps, place_of, least)
        rows = rows.with_columns(split=pl.col("split") * unmarked)
    if "contract" not in rows and table.options.jumps != "moves":
        for own, _, frame in parts:
            check_unused_columns(own, frame)
    for row in (rows["split"] != 1).arg_true():
        factor = max(rows["split"][row], 1 / rows["split"][row])
        why = f"where a split or a change of unit, by a factor of {factor:.4g}, is taken out"
        row_counts.add(why, 1, place_of(row))
    return rows.drop("place")


def keeping(rows: pl.DataFrame, kept: Flags) -> pl.DataFrame:
    """The `kept` bars. The dividend of any other goes to the next of them."""
    if "dividend" not in rows:
        return rows.filter(kept)
    paid = pl.col("dividend")
    running = rows.with_columns(paid.cum_sum()).filter(kept)
    return running.with_columns((paid - paid.shift(fill_value=0)).round(12))


def _declared(table: Table, symbol: str | None) -> pl.DataFrame:
    """`time`, `dividend`, `split`, `roll` and `contract`, even of rows that are set aside."""
    layout = table.layout
    texts = {role: layout.texts[role] for role in ("symbol", "contract") if role in layout.texts}
    rows = pl.DataFrame(schema=_EVENT)
    if not layout.events and "contract" not in texts:
        return rows
    cells = pl.concat(table.sheet.pieces({*layout.time, *(layout.events | texts).values()}, ()))
    if "symbol" in texts and len(table.symbols) > 1:
        cells = cells.filter(table.symbols_in(cells) == symbol)
    stamps = table.time_cells(cells).to_physical().cast(pl.String)
    cells = cells.filter((stamps.str.contains(r"\d") | is_missing(stamps)).fill_null(True))
    found = {"time": table.times_in(cells)}
    for role, column in layout.events.items():
        found[role] = values = table.read(role, cells).fill_nan(None)
        unread = values.is_null() & ~is_missing(cells[column].cast(pl.String))
        impossible = values.is_infinite() | ((values < 0) & (role == "split"))
        lost = unread | (impossible | (found["time"].is_null() & (values != 0))).fill_null(False)
        if lost.any():
            raise InputError(
                f"{table.label}, row {cells['row'].filter(lost)[0]}: cannot read the {role} "
                f"{str(cells[column].filter(lost)[0])!r} and its time. Mend that row."
            )
    if "contract" in texts:
        found["contract"] = as_text(cells[texts["contract"]]).replace("", None)
    rows = pl.concat([rows, pl.DataFrame(found).drop_nulls("time")], how="diagonal")
    if table.wall_zone and len(rows):
        return rows.with_columns(time=table.wall_zone.instants(rows["time"].to_numpy()))
    return rows


def _implied(table: Table, rows: pl.DataFrame) -> pl.DataFrame:
    """Adjusted closes imply the payouts and splits. Rounding in them implies none."""
    if "adjusted_close" not in rows:
        return rows
    factor = pl.col("adjusted_close") / pl.col("close")
    factor = pl.when(factor.is_finite(), factor > 0).then(factor).forward_fill()
    paid = 1 - factor.shift() / factor
    is_payout = paid.is_between(*_PAYOUTS)
    counts = is_payout & (paid.abs() > _ROUNDING_IN_ADJUSTED_CLOSES)
    counts &= "dividend" not in table.layout.events
    return rows.with_columns(
        dividend=pl.when(counts).then(paid * pl.col("close").shift()),
        split=pl.when(~is_payout).then(factor / factor.shift()),
    ).drop("adjusted_close")


def _with_every_contract(rows: pl.DataFrame, declared: pl.DataFrame) -> pl.DataFrame:
    """A file may name a contract only where it changes, and that row may have been set aside."""
    named = declared.drop_nulls("contract").select("time", latest="contract")
    named = named.with_columns(since=pl.col("time").first().over(pl.col("latest").rle_id()))
    contract = pl.coalesce(pl.col("contract").replace("", None), "latest")
    rows = rows.join_asof(named, on="time").with_columns(contract.backward_fill().fill_null(""))
    return rows.drop("latest")


def _with_numbered_contracts(rows: pl.DataFrame, flagged: Ints) -> pl.DataFrame:
    """A flag marks the new contract's first row or the old one's last: the gaps show which."""
    gaps = np.r_[0, np.abs(opens_of(rows)[1:] - rows["close"].to_numpy()[:-1]), 0]
    times = rows["time"].to_numpy()
    at, after = np.searchsorted(times, flagged), np.searchsorted(times, flagged, "right")
    firsts = after if gaps[after].sum() > gaps[at].sum() else at
    numbers = np.searchsorted(firsts, np.arange(len(rows)), "right") + 1
    return rows.with_columns(contract=pl.Series(numbers).cast(pl.String))


def split_shown(declared: pl.Expr, fall: pl.Expr) -> pl.Expr:
    """Give a declared split's ratio if a fall in price bears it out. Both are given as logs.

    Vendors write a ratio either way up, and most have taken the split out of their prices.
    """
    size = declared.abs()
    return pl.when((fall.abs() - size).abs() < size / 3).then((fall.sign() * size).exp())


def _with_declared(rows: pl.DataFrame, declared: pl.DataFrame) -> pl.DataFrame:
    """Each event goes to the first row at or after its time. Overlapping files both tell of it."""
    in_each = declared.group_by("time", "part").agg(
        pl.col("dividend").unique().sum(), pl.max("split")
    )
    once = in_each.group_by("time").agg(pl.col("dividend", "split").replace(0, None).max())
    times = rows["time"].to_numpy()
    at = np.searchsorted(times, once["time"].to_numpy())
    once, at = once.filter(at < len(rows)), at[at < len(rows)]
    paid, logs = (
        np.bincount(at, values.fill_null(0).to_numpy(), len(rows))
        for values in (once["dividend"], once["split"].log())
    )
    since = rows.get_column("since", default=rows["time"]).fill_null(rows["time"]).to_numpy()
    since = np.where(since > np.r_[times[0], times[:-1]], since, times)
    np.minimum.at(since, at, once["time"].to_numpy())
    for name in ("dividend", "split"):
        rows = rows if name in rows else rows.with_columns(pl.lit(None, pl.Float64).alias(name))
    before = pl.col("close").shift()
    fall = (before / opens_of(rows)).log()
    seen = split_shown(pl.lit(pl.Series(logs)), fall)
    implied = pl.when(pl.lit(pl.Series(paid)) < 0.1 * before).then("split")
    return rows.with_columns(
        dividend=pl.col("dividend").fill_null(0.0) + paid,
        split=pl.coalesce(seen, implied, 1.0),
        since=since,
    )
