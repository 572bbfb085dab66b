"""One pass over an instrument's data, which keeps what strategies see and the quotes near it."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from edgeproof.arrays import Records, joined
from edgeproof.data.dataset import InstrumentData
from edgeproof.data.quality.prints import PrintFilter
from edgeproof.data.quality.spikes import SPIKED, SpikeFinder
from edgeproof.data.quality.zone_check import check_zone
from edgeproof.engine.replay.excursions import Ranges, ranges_from
from edgeproof.engine.replay.kept_quotes import (
    MARK_EVERY,
    QUOTE,
    DealableQuotes,
    joined_marks,
    marks_of,
    rolls_of,
)
from edgeproof.engine.replay.quote_store import PricePath
from edgeproof.engine.replay.recording import FullSample, Recording
from edgeproof.engine.strategy import ClockSetting
from edgeproof.market.calendar import Calendar
from edgeproof.market.next_times import next_times
from edgeproof.market.quotes import Columns, Quoter, Quotes
from edgeproof.market.units import HOUR, MINUTE, Distance

_QUIET_BEFORE_THE_CLOSE = 5 * MINUTE
_MARKS_OF_EVIDENCE = 40_000
"""The hours that a market keeps are judged by this many of its latest marks."""


class NoRoomError(Exception):
    """A pass would keep more than it was given room for."""


class Recorder:
    """Runs the clocks of all an instrument's trials, over pieces of any size."""

    def __init__(
        self,
        calendar: Calendar,
        spread: Distance | None,
        wanted: Iterable[tuple[ClockSetting, int]],
        data: InstrumentData | None = None,
        *,
        keeps_path: bool = False,
    ) -> None:
        """`wanted` lists each clock, with the latency of the orders that are made on it."""
        instrument = calendar.instrument
        self._calendar = calendar
        self._data = data or InstrumentData()
        self._wanted = set(wanted)
        self._clocks = {setting: setting.start(calendar) for setting, _ in self._wanted}
        self._quoter = Quoter(instrument, spread)
        self._dealable = DealableQuotes(calendar)
        self._prints = PrintFilter(instrument) if instrument.kind == "trades" else None
        self._latest_mark = np.empty(0, QUOTE)
        self._recent_marks = np.empty(0, QUOTE)
        self._no_events: dict[ClockSetting, Records] = {}
        self.keeps_path = keeps_path

    def feed(self, piece: Columns) -> Recording | None:
        """Record a live piece. Give None if no trial could act on it or be valued by it."""
        piece = self._prints.feed(piece) if self._prints else piece
        if not len(piece["time"]):
            return None
        quarter = self._latest_mark["stamp"] // MARK_EVERY
        quotes = self._quoter.feed(piece)
        recording = self._record(quotes)
        if self.keeps_path:
            recording = replace(recording, path=PricePath(quotes))
        kept = recording.dealable, recording.rolls, *recording.clocks.values()
        has_news = self.keeps_path or any(map(len, kept))
        same_quarter = (self._latest_mark["stamp"] // MARK_EVERY == quarter).any()
        if same_quarter and not has_news and not self._at_a_close:
            return None
        if self._has_long_bars or any(map(_are_long_bars, recording.clocks.values())):
            recent = self._recent_marks[-_MARKS_OF_EVIDENCE:]
            self._recent_marks = joined_marks([recent, recording.marks])
        return recording

    def _record(self, quotes: Quotes, room: float = math.inf) -> Recording:
        clocks = {}
        for setting, clock in self._clocks.items():
            clocks[setting] = self._with_spread(clock.feed(quotes))
            room -= clocks[setting].nbytes
            if room < 0:
                raise NoRoomError
        if not self._no_events:
            self._no_events = {setting: events[:0].copy() for setting, events in clocks.items()}
        rolls = rolls_of(quotes, self._latest_mark)
        arrivals = (
            sent["time"] + latency
            for setting, latency in self._wanted
            for sent in (clocks[setting], rolls)
        )
        marks = joined_marks([self._latest_mark, marks_of(quotes)])
        self._latest_mark = marks[-1:].copy()
        dealable = self._dealable.feed(quotes, arrivals)
        return self._recording(clocks, dealable, marks, rolls)

    def _with_spread(self, events: Records) -> Records:
        spread = self._quoter.stated_spread
        return spread.put_on(events) if spread else events

    def _recording(
        self,
        clocks: dict[ClockSetting, Records],
        dealable: Records,
        marks: Records,
        rolls: Records,
        whole: FullSample | None = None,
        path: PricePath | None = None,
    ) -> Recording:
        spread = self._quoter.stated_spread
        return Recording(
            self._calendar, self._data, clocks, dealable, marks, rolls, whole, path, spread
        )

    def record(self, pieces: Iterable[Columns], room: float = math.inf) -> Recording:
        """Record a whole series, which has at least one row. More may be fed afterwards.

        It gives up soon after its clocks' events and their quotes pass `room` bytes.
        """
        spike_finder = SpikeFinder(self._calendar.instrument)
        spiked = [np.empty(0, SPIKED)]
        opens = [np.empty(0)]
        closes = [np.empty(0)]
        parts = []
        ranges = []
        path = PricePath()
        rows = first_time = last_time = 0
        for piece in pieces:
            first_time = first_time if rows else int(piece["time"][0])
            last_time = int(piece["time"][-1])
            rows += len(piece["time"])
            piece = self._prints.feed(piece) if self._prints else piece
            if not len(piece["time"]):
                continue
            spiked.append(spike_finder.feed(piece))
            quotes = self._quoter.feed(piece)
            part = self._record(quotes, room)
            parts.append(part)
            ranges.append(ranges_from(quotes, part.dealable["sequence"] // 2))
            room -= sum(kept.nbytes for kept in (ranges[-1], part.dealable, *part.clocks.values()))
            if self.keeps_path:
                path.add(quotes)
            if bars := quotes.bars:
                opens.append((bars.open_bid + bars.open_ask) / 2 + quotes.adjustment)
                closes.append((quotes.bid + quotes.ask) / 2 + quotes.adjustment)
        self._recent_marks = marks = joined_marks([part.marks for part in parts])
        self._calendar = self._calendar.with_weekly_opens(marks["time"] - 1)
        return self._recording(
            {clock: joined(*(part.clocks[clock] for part in parts)) for clock in self._clocks},
            joined(*(part.dealable for part in parts)),
            marks,
            joined(*(part.rolls for part in parts)),
            FullSample(
                rows,
                first_time,
                last_time,
                np.concatenate(spiked),
                np.concatenate(opens),
                np.concatenate(closes),
                Ranges(joined(*ranges), are_mids=self._quoter.stated_spread is not None),
                self._prints.lines() if self._prints else [],
                self._zone_misfit(marks),
            ),
            path if self.keeps_path else None,
        )

    def _zone_misfit(self, marks: Records) -> str | None:
        instrument = self._calendar.instrument
        if not instrument.zoned:
            return None
        times = marks["time"]
        check = check_zone(instrument, times[:-1], times[1:] - (instrument.bar_length or 0))
        return check.message if check and not check.fits else None

    @property
    def _has_long_bars(self) -> bool:
        """Whether a bar of over an hour is in progress on any clock."""
        return any(_are_long_bars(clock.unfinished) for clock in self._clocks.values())

    @property
    def _at_a_close(self) -> bool:
        """Whether the last quote could be the last before the market shuts."""
        slack = 0 if self._calendar.instrument.bar_length else _QUIET_BEFORE_THE_CLOSE
        return self._has_long_bars and -int(self._latest_mark["time"][0]) % MARK_EVERY <= slack

    def unfinished(self, now: float | None) -> Recording:
        """Give the bars in progress that are due to close by `now`.

        Without that time, give those for which the next row falls in a later bar, by the hours
        that the series has kept.
        """
        recording = self.nothing()
        reopens = self._reopens() if now is None else now
        for setting, clock in self._clocks.items():
            if len(bar := clock.unfinished) and bar["time"][0] <= reopens:
                recording.clocks[setting] = self._with_spread(bar.copy())
        return recording

    def nothing(self) -> Recording:
        """Give a piece with no rows."""
        none = self._latest_mark[:0]
        return self._recording(dict(self._no_events), none, none, none, path=PricePath())

    def _reopens(self) -> float:
        """Give the time at which the next row is due, if the market has shut."""
        if len(self._recent_marks) < 3 or not self._at_a_close:
            return -np.inf
        instrument = self._calendar.instrument
        marks = self._recent_marks[-_MARKS_OF_EVIDENCE:]
        coarse = (instrument.bar_length or 0) >= MARK_EVERY
        quarters = marks["stamp"] // MARK_EVERY * MARK_EVERY
        opens = 2 * marks["stamp"] - marks["time"] if coarse else quarters
        coming = int(next_times(opens, instrument.zone, 1)[0])
        return coming if coarse or coming > opens[-1] + MARK_EVERY else -np.inf


def _are_long_bars(events: Records) -> bool:
    """Tell whether there are some events, and they are bars of over an hour."""
    if not len(events) or "open_time" not in (events.dtype.names or ()):
        return False
    return bool(events["time"][0] - events["open_time"][0] > HOUR)
