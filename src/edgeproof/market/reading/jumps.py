"""Jumps in a price that no column explains, and that may be no real move."""

from collections.abc import Callable

import numpy as np
import polars as pl

from edgeproof.arrays import Floats
from edgeproof.errors import InputError
from edgeproof.market.reading.tables import Table
from edgeproof.market.units import DAY

_FEWEST_MOVES = 10
"""With fewer, nothing can be called an unusual jump."""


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


def unmarked_splits(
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
                f"{opens[row]:g}, a factor of {whole[row]:g}. If that is a split, give "
                "`jumps=splits`, or name a column of ratios with `column=split=NAME`. If it is "
                "a real "
                "move, give `jumps=moves`."
            )
        found[row] = factors[row]
    return found


def check_unused_columns(table: Table, rows: pl.DataFrame) -> None:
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
                f"where the column {name!r} changes. If that names the contract, give "
                f"`column=contract={int(at) + 1}`. If the jumps are real moves, give `jumps=moves`."
            )
