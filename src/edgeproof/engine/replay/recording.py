"""What a pass leaves of an instrument's data: all that its trials need, and little else."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np
from numpy.lib.recfunctions import repack_fields

from edgeproof.arrays import Floats, Records, joined
from edgeproof.data.dataset import InstrumentData, until_overdue
from edgeproof.data.exogenous import Series, with_series
from edgeproof.engine.decisions import Decisions
from edgeproof.engine.replay.cache import Cache
from edgeproof.engine.replay.excursions import Ranges
from edgeproof.engine.replay.kept_quotes import QUOTE
from edgeproof.engine.replay.quote_store import PricePath
from edgeproof.engine.strategy import ClockSetting, Inputs
from edgeproof.market.calendar import Calendar
from edgeproof.market.instrument import Instrument
from edgeproof.market.quotes import StatedSpread


@dataclass(frozen=True)
class FullSample:
    """What only the whole series shows. No strategy may see it."""

    rows: int
    first_time: int
    last_time: int
    spiked: Records
    """The `SPIKED` quotes."""
    opens: Floats
    """Every bar's open, as a mid without the jumps at rolls. Ticks and prints have none."""
    closes: Floats
    """Every bar's close, in the same form."""
    ranges: Ranges
    """The highs and lows between the quotes that an order could meet."""
    warnings: list[str]
    """Sentences on prints that were never used."""
    zone_misfit: str | None
    """How its weekends contradict its zone, if they do."""


@dataclass(frozen=True, eq=False)
class Recording:
    """What is left of a piece of one instrument's data, or of all of it."""

    calendar: Calendar
    data: InstrumentData
    clocks: dict[ClockSetting, Records]
    """The events of each clock: the decision times, with what is known at each."""
    dealable: Records
    """The quotes that a market order could meet."""
    marks: Records
    """The last quote of each quarter of an hour, and the last so far, for valuing positions."""
    rolls: Records = field(default_factory=lambda: np.empty(0, QUOTE))
    """The first row of each new futures contract, as it stands when it becomes known."""
    full_sample: FullSample | None = None
    """It is None for a live piece."""
    path: PricePath | None = None
    """Every quote, if a trial may have resting orders."""
    spread: StatedSpread | None = None
    """If its prices are mids, the stated spread that its events show."""
    cache: Cache = field(default_factory=Cache, init=False)

    @property
    def instrument(self) -> Instrument:
        return self.calendar.instrument

    @property
    def whole(self) -> FullSample:
        """The full sample, for code that is only ever given a whole series."""
        assert self.full_sample is not None
        return self.full_sample

    @property
    def is_adjusted(self) -> bool:
        """Whether any roll or dividend has been taken out of its prices."""
        return self.cache.get("is_adjusted", lambda: bool(np.ptp(self.marks["adjustment"])))

    def portable(self) -> "Recording":
        """Give a recording that another machine can use, with no quotes left in a local file."""
        return replace(self, path=self.path and self.path.in_memory())

    def with_spread(self, spread: StatedSpread | None) -> "Recording":
        """Give it with another stated spread at each event. The two share one cache."""
        if spread is None or spread == self.spread:
            return self

        def all_clocks() -> dict[ClockSetting, Records]:
            return {clock: spread.put_on(joined(events)) for clock, events in self.clocks.items()}

        clocks = self.cache.latest(StatedSpread, spread, all_clocks)
        seen = replace(self, clocks=clocks, spread=spread)
        vars(seen)["cache"] = self.cache
        return seen

    def series(self, reads: Inputs) -> tuple[Series, ...]:
        """Give the other series that a strategy with these inputs is shown."""
        if reads == Inputs.PRICES:
            return ()
        return self.data.outside if reads == Inputs.SERIES else self.data.own + self.data.outside

    def events(self, clock: ClockSetting, reads: Inputs = Inputs.PRICES) -> Records:
        """Give a clock's events, each with the latest known value of the other series."""

        def with_values() -> Records:
            shown = [
                until_overdue(series) if series in self.data.outside else series
                for series in self.series(reads)
            ]
            return with_series(self.clocks[clock], shown)

        return self.cache.get((clock, reads), with_values, [self.clocks[clock]])

    def events_behind(self, decisions: Decisions, clocks: Collection[ClockSetting]) -> Records:
        """Give the event that each of this piece's decisions was made on, on one of `clocks`."""
        events = self.events_on(clocks)
        if len(clocks) == 1:
            return events[len(events) - len(decisions) :]
        return events[np.searchsorted(events["time"], decisions.times)]

    def events_on(self, clocks: Collection[ClockSetting]) -> Records:
        """Give the events of one or more clocks, in time order."""
        if len(clocks) == 1:
            return self.clocks[next(iter(clocks))]
        parts = [self.clocks[clock] for clock in clocks]
        names = [set(part.dtype.names or ()) for part in parts]
        shared = [name for name in parts[0].dtype.names or () if name in set.intersection(*names)]
        return np.sort(
            np.concatenate([repack_fields(part[shared]) for part in parts]), order="time"
        )


Recordings: TypeAlias = Mapping[str, Recording]
"""The data of a trial on quotes, by instrument."""
