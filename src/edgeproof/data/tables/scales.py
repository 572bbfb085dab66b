"""What each column of numbers is divided by, to give a price or a rate in percent."""

import re

import numpy as np
import polars as pl

from edgeproof.data.files.text import RawTable
from edgeproof.data.tables.layouts import Layout
from edgeproof.data.tables.numbers import NumberReader
from edgeproof.data.tables.shapes import filled_cells
from edgeproof.data.tables.vendors import Profile
from edgeproof.errors import InputError
from edgeproof.market.rate_names import in_basis_points

_SPREAD_UNIT = re.compile(r"(?<![a-z])(pips?|points?|pts|ticks|bps?)(?![a-z])", re.IGNORECASE)


def divisors(
    sheet: RawTable, profile: Profile, layout: Layout, reader: NumberReader, scale: float | None
) -> dict[str, float]:
    """By column. Beside prices that have decimals, `scale` is for the spread alone."""
    if profile.scaled or layout.kind in ("vols", "rates"):
        return {}
    spread = layout.numbers.get("spread")
    columns = [at for role, at in layout.numbers.items() if role not in ("volume", "spread")]
    prices = pl.concat(reader.read(sheet.sample[at]) for at in columns).drop_nulls().to_numpy()
    whole = bool(len(prices) and np.isfinite(prices).all() and not (prices % 1).any())
    found = {}
    if spread and (scale or profile.spread_in_points):
        found[spread] = scale or 10.0 ** _decimals(sheet, layout.numbers["close"], reader)
    elif spread and (unit := _SPREAD_UNIT.search(sheet.names[int(spread)])):
        raise InputError(
            f"{sheet.label}: the spread is in {unit[0]}. Say what to divide it by to get a "
            "price, such as `scale=10000`."
        )
    if scale and (not spread or (whole and not profile.spread_in_points)):
        by: float | None = scale
    else:
        fixed = profile.fixed_point
        by = fixed if fixed and whole and np.median(np.abs(prices)) >= fixed / 1000 else None
    if by:
        paid = [at for role, at in layout.events.items() if role == "dividend"]
        return found | dict.fromkeys([*columns, *paid], by)
    titles = (cell for row in sheet.titles for cell in row)
    all_bp = any(re.search(r"(?i)unit|^\w+ +index$", t) and in_basis_points(t) for t in titles)
    return found | {at: 100.0 for at in columns if all_bp or in_basis_points(sheet.names[int(at)])}


def _decimals(sheet: RawTable, column: str, reader: NumberReader) -> int:
    """The most that any price has. A broker may have added one in the course of the file."""
    written = filled_cells(sheet.sample[column]).str.extract(r"[.,](\d+)$").str.len_chars()
    decimals = written[0] if written.n_unique() == 1 and written[0] else 0
    for piece in sheet.pieces([column], [column] * reader.plain):
        decimals = decimals_of(reader.read(piece[column]), decimals)
    return int(decimals)


def decimals_of(prices: pl.Series, fewest: int = 0) -> int:
    """How many decimals it takes to write all these prices."""
    values = prices.filter(prices.is_finite()).to_numpy()
    decimals = fewest
    while decimals < 9 and np.count_nonzero(np.abs(values - values.round(decimals)) > 1e-10):
        decimals += 1
    return decimals
