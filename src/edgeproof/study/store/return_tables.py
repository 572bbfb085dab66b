"""A trial's daily series as tables, apart by who reads them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from edgeproof.stats.returns import Returns
from edgeproof.study.store.tables import Arrays, Rows

MARKET = "market"
DAILY = "daily"
DOUBTS = "doubts"
CHARTED = "charted"
TESTED = (MARKET, DAILY, DOUBTS)
"""The tables that a verdict reads."""

_TABLE_OF = {
    **dict.fromkeys(("date", "market_return", "hold_return", "price"), MARKET),
    **dict.fromkeys(("gross_return", "net_return", "timing_return", "intraday_variance"), DAILY),
    **dict.fromkeys(("late_return", "return_without_best", "exposure"), CHARTED),
}
_DATED = {"date": pl.Date()}


def return_tables(returns: Returns) -> dict[str, Arrays]:
    """Split the series. Those of the market are the same for all the trials on some data."""
    tables: dict[str, dict[str, NDArray[Any]]] = {}
    for name, values in returns.columns().items():
        table = _TABLE_OF.get(name, DOUBTS)
        kept = values.astype(np.float32) if name == "exposure" else values  # it is only drawn
        tables.setdefault(table, {})[name] = kept
    return {
        name: Arrays(columns, _DATED if name == MARKET else {}) for name, columns in tables.items()
    }


def returns_in(tables: Mapping[str, Rows]) -> Returns:
    frames = [tables[name].frame() for name in (*TESTED, CHARTED) if name in tables]
    return Returns.from_frame(pl.DataFrame([column for frame in frames for column in frame]))
