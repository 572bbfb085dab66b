"""Whether a vendor's column of ids names contracts, instruments, or nothing that lasts."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from edgeproof.market.reading.layouts import Layout
from edgeproof.market.units import DAY


def with_ids_understood(layout: Layout, stamped: Iterable[tuple[pl.Series, pl.Series]]) -> Layout:
    """Contracts follow one another, and instruments run side by side. Ids that are new each day,
    as those of some shares are, are neither. `stamped` gives the ids and their times in pieces."""
    in_pieces = pl.concat(
        pl.DataFrame({"id": ids, "time": times})
        .group_by("id")
        .agg(first=pl.min("time"), last=pl.max("time"))
        for ids, times in stamped
    )
    spans = in_pieces.drop_nulls().filter(pl.col("id") != "").group_by("id")
    ends = spans.agg(pl.min("first"), pl.max("last")).sort("first")
    first, last = ends["first"].to_numpy(), ends["last"].to_numpy()
    shared = np.minimum(last[1:], last[:-1]) - first[1:]
    shorter = np.minimum((last - first)[1:], (last - first)[:-1])
    texts = dict(layout.texts)
    column = texts.pop("contract")
    if "symbol" not in texts and (2 * shared > shorter).any():
        return replace(layout, texts=texts | {"symbol": column})
    daily = len(first) > 2 and (last - first < DAY).all() and np.ptp(first) > DAY
    return replace(layout, texts=texts) if daily else layout
