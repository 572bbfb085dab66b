"""A trial: one strategy, with all its settings, on one instrument."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from edgeproof.errors import InputError
from edgeproof.evaluation.schedule import Schedule
from edgeproof.evaluation.strategy import Context, LearningStrategy, Strategy
from edgeproof.evaluation.tape import TapeRequest
from edgeproof.features.bars import EveryBar
from edgeproof.market.instrument import Instrument
from edgeproof.market.units import SECOND
from edgeproof.market.zones import format_time, from_moment
from edgeproof.strategies.specs import Spec
from edgeproof.study.digests import digest, seed_of
from edgeproof.study.named_rates import NamedRates
from edgeproof.study.settings import Settings


@dataclass(frozen=True)
class Trial:
    """`pinned` is the time that a share of the span stood for in an earlier run, to use again."""

    instrument: Instrument
    spec: Spec
    settings: Settings
    rates: NamedRates
    pinned: datetime | None = None

    @cached_property
    def id(self) -> str:
        """Depends on what was asked for, and not on the data's content or path."""
        values = self.own_settings()
        for only_shown in ("group", "curves"):  # these change no decision and no return
            values.pop(only_shown, None)
        if isinstance(self.settings.start, datetime):
            values["start"] = from_moment(self.settings.start, self.instrument.zone)
        if self.settings.carry and not isinstance(self.settings.carry, str):
            values["carry"] = self.settings.carry.name
        return digest(self.instrument.name, self.spec.identity, values)[:12]

    def own_settings(self) -> dict[str, Any]:
        """The settings as typed, less those that change nothing for this strategy."""
        values = self.settings.typed_values()
        family = self.spec.family
        learns = issubclass(family, LearningStrategy)
        for key, default in (("refit", family.default_refit), ("window", family.default_window)):
            if not learns or getattr(self.settings, key) == default:
                values.pop(key, None)
        if self.bar_length in (None, self.instrument.bar_length):
            values.pop("bars", None)
        return values

    def strategy(self) -> Strategy[Any]:
        """A fresh run of the strategy."""
        settings = self.settings
        bars = settings.bars or self.instrument.bar_length
        return self.spec.build(Context(self.instrument, bars, settings.spread, settings.commission))

    @property
    def bar_length(self) -> int | None:
        """Of the bars that it decides on; None if it has another clock."""
        clock = self.tape_request.clock
        return clock.length if isinstance(clock, EveryBar) else None

    @cached_property
    def tape_request(self) -> TapeRequest:
        return TapeRequest(self.strategy().clock(), self.settings.spread, self.settings.latency)

    def start(self, first_time: int, last_time: int) -> int:
        """The first out-of-sample time, on data with this span."""
        start = self.pinned or self.settings.start
        if not isinstance(start, datetime):
            return (first_time + int(start * (last_time - first_time))) // SECOND * SECOND
        time = from_moment(start, self.instrument.zone)
        if time > last_time:
            raise InputError(
                f"--start {start.isoformat(' ')} is after the end of {self.instrument.name}, at "
                f"{format_time(last_time, zoned=self.instrument.zoned)}. Give an earlier start."
            )
        return time

    def schedule(self, start: int) -> Schedule:
        """Fits are seeded by the study's seed and the strategy, so costs never move a forecast."""
        family, settings = self.spec.family, self.settings
        return Schedule(
            start,
            settings.refit or family.default_refit,
            settings.window or family.default_window,
            seed_of(settings.seed, self.spec.identity),
        )
