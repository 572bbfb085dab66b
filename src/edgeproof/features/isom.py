"""The intraday seasonality observation model: events counted by time of day."""

import numpy as np

from edgeproof.arrays import Flags, Ints
from edgeproof.errors import InputError
from edgeproof.market.units import DAY, SECOND
from edgeproof.market.zones import Zone, as_moment


class ISOM:
    """A running count of events in bins of `bin_length` nanoseconds.

    Bins start at midnight on the clock of `zone`, so they follow its daylight saving. Without a
    zone, times are taken as they read. A length that does not divide a day leaves a short last bin.
    """

    def __init__(self, bin_length: int, zone: Zone | None = None) -> None:
        if not SECOND <= bin_length <= DAY:
            raise InputError("An ISOM bin must be from 1s to 1d long.")
        self.bin_length, self.zone = bin_length, zone
        self.counts = np.zeros(-(-DAY // bin_length), dtype=np.int64)
        self._open = np.zeros(len(self.counts), dtype=bool)

    def bins(self, times: Ints) -> Ints:
        return (times if self.zone is None else self.zone.wall(times)) % DAY // self.bin_length

    def add(self, event_times: Ints, quote_times: Ints) -> None:
        """Count events. `quote_times` show in which bins the market is open at all."""
        self.counts += np.bincount(self.bins(event_times), minlength=len(self.counts))
        self._open[self.bins(quote_times)] = True

    def active(self, above: int | None = None) -> Flags:
        """The bins with more events than `above`; by default, than the mean of the open bins."""
        mean = self.counts.sum() / max(self._open.sum(), 1)
        return np.asarray(self.counts > (mean if above is None else above))

    def labels(self) -> list[str]:
        style = "%H:%M:%S" if self.bin_length % (60 * SECOND) else "%H:%M"
        return [
            as_moment(time, zoned=False).strftime(style) for time in range(0, DAY, self.bin_length)
        ]
