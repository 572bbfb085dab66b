"""One instrument's prices, read in pieces."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import polars as pl

from edgeproof.errors import InputError
from edgeproof.market.calendar import Calendar
from edgeproof.market.instrument import Instrument, pip_of
from edgeproof.market.options import ReadOptions
from edgeproof.market.reading.streams import in_time_order
from edgeproof.market.reading.tables import Table
from edgeproof.market.tally import Tally


class Prices:
    """Ticks, trade prints or bars of one instrument, from one or more files.

    Nothing large is held until `frame` is asked for. `tally` counts the rows that the latest full
    reading set aside.
    """

    def __init__(
        self,
        name: str,
        pair: str | None,
        tables: Sequence[tuple[Table, str | None]],
        origins: Sequence[Path | pl.DataFrame],
        options: ReadOptions,
    ) -> None:
        self.origins, self.options = tuple(origins), options
        self.tally = Tally()
        self._tables = list(tables)
        first = self._tables[0][0]
        for table, _ in self._tables:
            if (table.zone is None) != (first.zone is None):
                raise InputError(
                    f"Of {first.label} and {table.label}, only one names a time zone. "
                    "Give the other's with --tz."
                )
        self.instrument = Instrument(
            name, "ticks", first.zone, pair, options.pip or pip_of(pair), has_ask=True
        )

    @property
    def name(self) -> str:
        return self.instrument.name

    @property
    def kind(self) -> str:
        """`ticks`, `trades` or `bars`."""
        return self.instrument.kind

    @property
    def calendar(self) -> Calendar:
        return Calendar(self.instrument)

    def pieces(self) -> Iterator[pl.DataFrame]:
        """The plain columns in time order. Times are in UTC, or have no zone if it is unknown."""
        tally, rows = Tally(), 0
        time = pl.col("time").cast(pl.Datetime("ns", "UTC" if self.instrument.zoned else None))
        for piece in in_time_order(self._tables, tally):
            rows += len(piece)
            yield piece.drop("row").with_columns(time)
        self.tally = tally
        if not rows:
            reasons = "; ".join(tally.lines()) or "it is empty"
            raise InputError(f"{self._tables[0][0].label} has no usable rows: {reasons}.")

    @cached_property
    def frame(self) -> pl.DataFrame:
        """All the rows at once."""
        return pl.concat(self.pieces())

    def __len__(self) -> int:
        return len(self.frame)

    def __repr__(self) -> str:
        zone = self.instrument.zone
        return f"<Prices {self.name}: {self.kind}, zone {zone.name if zone else 'unknown'}>"
