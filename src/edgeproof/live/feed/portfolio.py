"""One live feed for all the instruments of a trial, told apart by its `symbol` column."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
import polars as pl

from edgeproof.data.prices import Prices
from edgeproof.live.feed.options import FeedOptions
from edgeproof.live.feed.parser import Feed
from edgeproof.market.quotes import Columns

Rows: TypeAlias = dict[str, Columns]
"""The new rows of each instrument, by its name."""


class PortfolioFeed:
    """A portfolio's feed holds a bar back until every instrument has had its turn at that time.

    That is so once all have sent a bar for it, or any has sent a later one.
    """

    def __init__(
        self,
        series: Sequence[tuple[Prices, pl.DataFrame]],
        complain: Callable[[str], None],
        reading: FeedOptions,
    ) -> None:
        """Each of `series` comes with its last rows."""
        instruments = [prices.instrument for prices, _ in series]
        self._feeds = {
            prices.name: Feed(prices, tail, complain, instruments, reading)
            for prices, tail in series
        }
        self._waits = len(series) > 1 and all(
            instrument.kind == "bars" for instrument in instruments
        )
        self._held: Rows = {}

    def text(self, lines: list[str]) -> Rows:
        """Read the stream's next lines."""
        return self._ready({name: feed.text(lines) for name, feed in self._feeds.items() if lines})

    def begin(self) -> None:
        """Begin a new stream, which has a header of its own."""
        for feed in self._feeds.values():
            feed.begin()

    def quotes(self, quotes: Sequence[Mapping[str, object]]) -> Rows:
        """Read rows that are given by the same column names."""
        return self._ready({name: feed.quotes(quotes) for name, feed in self._feeds.items()})

    def finish(self) -> Rows:
        self._waits = False
        return self._ready({name: feed.finish() for name, feed in self._feeds.items()})

    def take_skipped_times(self) -> dict[str, list[int]]:
        """Give the times of the lines that were skipped for their prices, since the last call."""
        skipped = {name: feed.skipped_times for name, feed in self._feeds.items()}
        for feed in self._feeds.values():
            feed.skipped_times = []
        return skipped

    def _ready(self, news: Mapping[str, Columns | None]) -> Rows:
        held = self._held
        for name, rows in news.items():
            if rows is not None:
                earlier = held.get(name)
                held[name] = (
                    {key: np.concatenate([earlier[key], rows[key]]) for key in rows}
                    if earlier
                    else rows
                )
        if not self._waits or not held:
            self._held = {}
            return held
        lasts = [int(rows["time"][-1]) for rows in held.values()]
        until = max(lasts) + (len(lasts) == len(self._feeds) and min(lasts) == max(lasts))
        ready = dict[str, Columns]()
        self._held = {}
        for name, rows in held.items():
            count = int(np.searchsorted(rows["time"], until))
            for target, part in ((ready, slice(count)), (self._held, slice(count, None))):
                if len(rows["time"][part]):
                    target[name] = {key: values[part] for key, values in rows.items()}
        return ready
