"""Steps in a price that are no return: dividends, splits, changes of unit and of contract."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from edgeproof.arrays import Flags, Floats, Ints
from edgeproof.errors import InputError
from edgeproof.market.reading.merging import merged
from edgeproof.market.reading.tables import Table
from edgeproof.market.tally import Tally
from edgeproof.market.units import DAY

Part = tuple[Table, str | None, pl.DataFrame]
"""A table, the symbol that is wanted of it, and that symbol's rows."""

_ROUNDING_IN_ADJUSTED_CLOSES = 2e-5
_PAYOUTS = (-0.02, 0.15)
"""As shares of the price. A step in the adjustment outside these is a split."""
_FEWEST_MOVES = 10
"""With fewer, nothing can be called an unusual jump."""


def with_events(parts: Sequence[Part], tally: Tally, *, is_fx: bool) -> pl.DataFrame:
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
    rows = merged(placed, tally)

    def place_of(row: int) -> str:
        number, index = divmod(rows["place"][row], len(parts))
        return f"{parts[index][0].label}, row {number}"

    declared = pl.concat(
        table.events(symbol).with_columns(part=pl.lit(index))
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
        unmarked = _unmarked(rows, table.options.jumps, place_of, is_fx=is_fx)
        rows = rows.with_columns(split=pl.col("split") * unmarked)
    if "contract" not in rows and table.options.jumps != "moves":
        for own, _, frame in parts:
            _check_unused_columns(own, frame)
    for row in (rows["split"] != 1).arg_true():
        factor = max(rows["split"][row], 1 / rows["split"][row])
        why = f"where a split or a change of unit, by a factor of {factor:.4g}, is taken out"
        tally.add(why, 1, place_of(row))
    return rows.drop("place")


def keeping(rows: pl.DataFrame, kept: Flags) -> pl.DataFrame:
    """The `kept` bars. The dividend of any other goes to the next of them."""
    if "dividend" not in rows:
        return rows.filter(kept)
    paid = pl.col("dividend")
    running = rows.with_columns(paid.cum_sum()).filter(kept)
    return running.with_columns((paid - paid.shift(fill_value=0)).round(12))


def opens_of(rows: pl.DataFrame) -> Floats:
    """The close stands in where there is no sound open."""
    opens, close = pl.col("open" if "open" in rows else "close"), pl.col("close")
    sound = opens.is_finite() & ((opens > 0) | (close <= 0))
    return rows.select(pl.when(sound).then(opens).otherwise(close)).to_series().to_numpy()


def change_of_unit(ratios: Floats) -> Floats:
    """The power of ten, from 100 up or down, that each ratio of two prices is near; or else 1."""
    logs = np.log10(ratios)
    powers = np.rint(logs)
    return np.where((np.abs(powers) >= 2) & (np.abs(logs - powers) < 0.12), 10.0**powers, 1.0)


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
    # Vendors write a ratio either way up, and most have taken the split out of their prices.
    size = pl.lit(pl.Series(logs)).abs()
    seen = pl.when((fall.abs() - size).abs() < size / 3).then((fall.sign() * size).exp())
    implied = pl.when(pl.lit(pl.Series(paid)) < 0.1 * before).then("split")
    return rows.with_columns(
        dividend=pl.col("dividend").fill_null(0.0) + paid,
        split=pl.coalesce(seen, implied, 1.0),
        since=since,
    )


def _unmarked(
    rows: pl.DataFrame, jumps: str | None, place_of: Callable[[int], str], *, is_fx: bool
) -> Floats:
    """Splits and changes of unit that show only as a jump by a round factor in a calm series."""
    closes, splits = rows["close"].to_numpy(), rows["split"].to_numpy()
    if len(rows) < 3 or (closes <= 0).any():
        return np.ones(len(rows))
    before = np.r_[closes[0], closes[:-1]] / splits
    usual = float(np.median(np.abs(np.log(before / closes))[1:]))
    if usual > 0.1:
        return np.ones(len(rows))
    found = change_of_unit(before / closes)
    if len(rows) <= _FEWEST_MOVES or not usual:
        return found
    opens = opens_of(rows)
    gaps = before / (opens + np.abs(rows["dividend"].to_numpy()))
    whole = np.rint(np.maximum(gaps, 1 / gaps))
    factors = np.where(gaps > 1, whole, 1 / whole)
    near = np.abs(np.log(gaps / factors)) < np.clip(4 * usual, 0.03, 0.08)
    if "contract" in rows:
        near &= (rows["contract"] == rows["contract"].shift()).fill_null(False).to_numpy()
    levels = np.log(closes * np.cumprod(splits * found))
    for row in np.flatnonzero(near & (whole >= (10 if is_fx else 2)) & (found == 1)):
        lasting = np.median(levels[max(row - 3, 0) : row]) - np.median(levels[row : row + 3])
        if lasting / np.log(factors[row]) < 0.5:  # a bad print, or the way back from one
            continue
        if jumps is None:
            raise InputError(
                f"{place_of(int(row))}: the price goes from {closes[row - 1]:g} to "
                f"{opens[row]:g}, a factor of {whole[row]:g}. If that is a split, give --jumps "
                "splits, or name a column of ratios with --column split=NAME. If it is a real "
                "move, give --jumps moves."
            )
        found[row] = factors[row]
    return found


def _check_unused_columns(table: Table, rows: pl.DataFrame) -> None:
    """A column that changes only where the price jumps may well name the contract."""
    sample = table.sheet.sample
    stepwise = [at for at in table.unused if 4 * sample[at].n_unique() <= len(sample)]
    if not stepwise or len(rows) <= _FEWEST_MOVES:
        return
    cells = pl.concat(table.sheet.pieces(stepwise, ()))
    cells = rows.select("row").join(cells, "row", "left", maintain_order="left")
    closes = rows["close"].to_numpy()
    gaps, moves = np.abs(opens_of(rows)[1:] - closes[:-1]), np.abs(np.diff(closes))
    overnight = np.diff(rows["time"].to_numpy() // DAY) > 0
    for at in stepwise:
        runs = cells[at].rle_id().to_numpy()
        changed = np.diff(runs) > 0
        comes_back = cells[at].n_unique() <= runs[-1]
        if not changed.any() or comes_back or np.median(np.bincount(runs)[1:]) < 3:
            continue
        alike = ~changed & (overnight | (overnight[changed].mean() < 0.5))
        if alike.sum() >= _FEWEST_MOVES and np.median(gaps[changed]) > 2.5 * np.quantile(
            moves[alike], 0.9
        ):
            name = table.sheet.names[int(at)] or str(int(at) + 1)
            raise InputError(
                f"{table.label}, row {rows['row'][int(changed.argmax()) + 1]}: the price jumps "
                f"where the column {name!r} changes. If that names the contract, give --column "
                f"contract={int(at) + 1}. If the jumps are real moves, give --jumps moves."
            )
