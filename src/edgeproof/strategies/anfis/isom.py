"""`anfis-isom`: the same system, learning and trading only at the active times of day."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from edgeproof.arrays import Flags, Floats, Ints, Records, on_grid
from edgeproof.engine.diagnostics import BarsDiagnostic, Diagnostic
from edgeproof.engine.strategy import Context
from edgeproof.errors import InputError
from edgeproof.features.directional_changes import DirectionalChanges
from edgeproof.features.isom import ISOM
from edgeproof.features.time_of_day import trading_zone
from edgeproof.market.units import DAY, MINUTE, Distance, format_duration
from edgeproof.settings.reading import LOWER_CASE, DistanceOption, DurationOption, ZoneOption
from edgeproof.strategies.anfis.fit import AnfisParameters
from edgeproof.strategies.anfis.trading import AnfisStrategy
from edgeproof.validation.samples import Samples


class IsomParameters(AnfisParameters):
    threshold: DistanceOption = Field(Distance(5, "bp"), description="the size of an event")
    events: Annotated[Literal["directional-change", "bar-move"], LOWER_CASE] = Field(
        "directional-change", description="directional-change, or bar-move for any one large bar"
    )
    bin: DurationOption | None = Field(None, description="a bin's length; unset, a bar's or 5m")
    count: int | None = Field(None, ge=0, description="active above this count; unset, the mean")
    zone: ZoneOption | None = Field(
        None, description="the bins' clock; unset, New York for FX and else the data's"
    )


class AnfisIsom(AnfisStrategy[IsomParameters]):
    summary = "ANFIS that learns and trades only at the times of day with most directional changes."
    Parameters = IsomParameters

    def __init__(self, parameters: IsomParameters, context: Context) -> None:
        super().__init__(parameters, context)
        instrument, bars = context.instrument, context.bar_length or MINUTE
        if bars >= DAY:
            raise InputError("anfis-isom looks for active times of day, so it needs intraday bars.")
        if parameters.zone and not instrument.zoned:
            raise InputError(
                f"anfis-isom: bins in {parameters.zone.name} need the zone of {instrument.name}. "
                "Give it with `tz`."
            )
        if not parameters.threshold.amount:
            raise InputError("anfis-isom: threshold must be above zero.")
        length = max(bars, 5 * MINUTE) if parameters.bin is None else parameters.bin
        self._isom = ISOM(length, parameters.zone or trading_zone(instrument))
        self._threshold = instrument.gap(parameters.threshold)
        self._changes = DirectionalChanges(self._threshold.share, self._threshold.fixed)
        fills_late = instrument.closes_only and self.horizon_of(instrument).delay
        self._wait = (instrument.bar_length or 0) if fills_late else 0
        self._last_price = np.nan
        self._active = self._isom.active()

    def observe(self, bars: Records) -> None:
        """An event belongs to the bin in which its bar opens."""
        times, prices = np.ascontiguousarray(bars["open_time"]), bars["price"]
        if self.parameters.events == "directional-change":
            events = self._changes.feed(times, prices)["time"]
        else:
            chain = np.append(self._last_price, prices)
            events = times[
                on_grid(np.abs(np.diff(chain))) > on_grid(self._threshold.at(chain[:-1]))
            ]
            self._last_price = chain[-1]
        self._isom.add(events, times)
        self._active = self._isom.active(self.parameters.count)

    def trains_on(self, rows: Samples) -> Flags:
        return self._in_active_bins(rows.time)

    def positions(self, bars: Records, forecasts: Floats) -> Floats:
        active = self._in_active_bins(bars["time"])
        return super().positions(bars, np.where(active, forecasts, np.nan))

    def _in_active_bins(self, decided_at: Ints) -> Flags:
        """A decision belongs to the bin in which the return that it forecasts begins."""
        return self._active[self._isom.bins(decided_at + self._wait)]

    def diagnostics(self) -> list[Diagnostic]:
        isom = self._isom
        clock = isom.zone.name if isom.zone else "the clock of the data"
        profile = BarsDiagnostic(
            "ISOM profile",
            f"Events of {self.parameters.threshold} in bins of {format_duration(isom.bin_length)}, "
            "over all the data before the latest fit. It trades in the active bins only.",
            isom.labels(),
            isom.counts.astype(float).tolist(),
            self._active.tolist(),
            ("Active", "Quiet"),
            f"time of day, {clock}",
            "events",
        )
        return [profile, *super().diagnostics()]
