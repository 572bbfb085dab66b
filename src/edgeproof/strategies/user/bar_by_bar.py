"""Calling a user's class bar by bar, with its orders matched as it goes."""

import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import pairwise, repeat
from typing import Any, NamedTuple

import numpy as np

from edgeproof.arrays import Floats, Ints, Records, joined, run_starts
from edgeproof.engine.allocation.together import StackedEvents
from edgeproof.engine.decisions import Decisions
from edgeproof.engine.replay.kept_quotes import middles
from edgeproof.engine.replay.recording import Recording, Recordings
from edgeproof.engine.strategy import ClockSetting, Decider, Inputs, Strategy
from edgeproof.engine.targets import Advance, Targets
from edgeproof.errors import StrategyError
from edgeproof.market.instrument import Instrument
from edgeproof.strategies.user.adjustments import Adjustments, owners_of, split_factors_of
from edgeproof.strategies.user.bar_books import Books, Deal
from edgeproof.strategies.user.bar_desk import BarDesk, WatchedAccount
from edgeproof.strategies.user.bar_strategy import BarStrategy
from edgeproof.strategies.user.code import UserFunction
from edgeproof.strategies.user.functions import FunctionParameters
from edgeproof.strategies.user.hidden_data.file_watch import following
from edgeproof.strategies.user.single_bars import bars_of
from edgeproof.validation.look_ahead import Probe
from edgeproof.validation.schedule import Schedule

_BARS_FOLLOWED = 200
"""The files that libraries open are looked for during so many bars, as looking is slow."""
_BARS_AT_ONCE = 50_000


class OwnBars(Strategy[FunctionParameters]):
    summary = "A class that is called for each bar, and sees its own account."
    user_written = True
    reads = Inputs.ALL

    @property
    def may_rest_orders(self) -> bool:
        return True

    def start(self, schedule: Schedule) -> Decider:
        raise TypeError("It needs its fills, so only `BarByBar` can run it.")


class OwnPortfolioBars(OwnBars):
    summary = "A class that is called for each bar of every instrument."
    together = True


class _Seen(NamedTuple):
    """Bars that a rule has been shown, with all that its accounts then held."""

    events: Records
    days: Ints
    deals: dict[tuple[str, int], list[Deal]]
    """The fills that came before each bar, by its instrument and its row there."""


class BarByBar:
    """Runs one instance of a user's class on some instruments, in the order of their bars."""

    def __init__(
        self,
        strategy: OwnBars,
        desks: Mapping[str, BarDesk],
        schedule: Schedule,
        clocks: Mapping[str, ClockSetting],
    ) -> None:
        self._clocks = clocks
        self._strategy = strategy
        self._code: UserFunction = strategy.parameters.function
        self._names = list(desks)
        self._desks = list(desks.values())
        self._instruments = [desk.instrument for desk in self._desks]
        self._schedule = schedule
        self._rule: BarStrategy | None = None
        self._seen: list[_Seen] = []
        self._terms = [(0.0, 1.0)] * len(desks)
        self._random_state: tuple[Any, Any] | None = None

    def feed(self, data: Recordings, advance: Advance | None = None) -> Targets:
        parts = [data[name].events(self._clocks[name], Inputs.ALL) for name in self._names]
        for name, desk in zip(self._names, self._desks, strict=True):
            desk.feedback.begin(data[name])
        if any(map(len, parts)):  # live, most quotes finish no bar
            self._call_on(*self._events_and_days(parts, data), advance)
        targets = {}
        for place, desk in enumerate(self._desks):
            desk.keep_late_fills()
            times = parts[place]["time"]
            targets[self._names[place]] = desk.decisions(times[times >= self._schedule.start])
        return Targets(targets)

    def _events_and_days(self, parts: list[Records], data: Recordings) -> tuple[Records, Ints]:
        """Give all the instruments' bars in the order of their times, and the day of each."""
        if not self._strategy.together:
            return parts[0], _days_of(parts[0], data[self._names[0]])
        stacked = StackedEvents(parts)
        days = np.empty(len(stacked.events), np.int64)
        for name, rows in zip(self._names, stacked.rows, strict=True):
            days[rows] = _days_of(stacked.events[rows], data[name])
        return stacked.events, days

    def _call_on(self, events: Records, days: Ints, advance: Advance | None) -> None:
        with self._as_the_user() as make:
            for first, end in pairwise([*self._breaks(events), len(events)]):
                with following(-1, closely=not first):
                    self._walk(events[first:end], days[first:end], make)
                if advance:
                    advance(end / len(events))

    def _breaks(self, events: Records) -> list[int]:
        """Give the rows at which the prices change their terms, the start, and some more."""
        factors = split_factors_of(events, self._instruments)
        breaks = [0, _BARS_FOLLOWED, int(np.searchsorted(events["time"], self._schedule.start))]
        breaks += range(0, len(events), _BARS_AT_ONCE)
        for place in range(len(self._desks)):
            rows = np.flatnonzero(owners_of(events) == place)
            for terms in (events["adjustment"][rows], factors[rows]):
                breaks += rows[run_starts(terms)].tolist()
        return sorted({row for row in breaks if row < len(events)})

    @contextmanager
    def _as_the_user(self) -> Iterator[Callable[[], BarStrategy]]:
        """Give a function that makes the rule. The random generators go on from where they were."""
        with self._code.instances(self._schedule.seed) as make:
            if self._random_state:
                random.setstate(self._random_state[0])
                np.random.set_state(self._random_state[1])  # noqa: NPY002
            yield make
            self._random_state = random.getstate(), np.random.get_state()  # noqa: NPY002

    def _walk(self, events: Records, days: Ints, make: Callable[[], BarStrategy]) -> None:
        """Call the rule on some bars, of which only the first can be in new terms."""
        owners = owners_of(events)
        factors = split_factors_of(events, self._instruments)
        terms = float(events["adjustment"][0]), float(factors[0])
        if self._rule is None or terms != self._terms[owners[0]]:
            self._terms[owners[0]] = terms
            self._desks[owners[0]].enter_stretch(int(events["time"][0]), *terms)
            self._rule = self._rebuilt(make(), events[:1])
        rule = self._rule
        on_bar = rule.on_bar
        self._seen.append(_Seen(events, days, {}))
        bars = bars_of(events, self._instruments, 1 / factors)
        for bar, desk, row in zip(bars, *self._turns(events, days), strict=True):
            if row >= desk.due:
                self._attend(rule, bar, desk, row)
                continue
            desk.books.row = row
            answer = on_bar(bar, desk.account)
            if answer is not None and answer != desk.plain_position:
                self._answer(desk, answer, sees_its_fills=False)

    def _turns(self, events: Records, days: Ints) -> tuple[Iterable[BarDesk], Iterable[int]]:
        """Hand each desk its bars. Give the desk of each bar, and its row there."""
        if len(self._desks) == 1:
            return repeat(self._desks[0], len(events)), self._desks[0].take_bars(events, days)
        owners = owners_of(events)
        rows = np.empty(len(events), np.int64)
        for place, desk in enumerate(self._desks):
            is_its = owners == place
            rows[is_its] = desk.take_bars(events[is_its], days[is_its])
        return map(self._desks.__getitem__, owners.tolist()), rows.tolist()

    def _attend(self, rule: BarStrategy, bar: object, desk: BarDesk, row: int) -> None:
        """Call the rule on a bar, after all that has happened to its account since the last."""
        time = desk.time_of(row)
        desk.books.enter_day(desk.day_of(row))
        for deal in desk.deals_until(time):
            self._seen[-1].deals.setdefault((desk.instrument.name, row), []).append(deal)
            rule.on_fill(desk.books.post(deal))
            desk.note_fill(deal.reason)
        if time >= self._schedule.start and not desk.has_started:
            desk.start(time)
        desk.books.row = row
        if desk.has_news:
            watched = WatchedAccount(desk.account)
            answer = rule.on_bar(bar, watched)  # type: ignore[arg-type]
            hears_fills = type(rule).on_fill is not BarStrategy.on_fill
            self._answer(desk, answer, sees_its_fills=hears_fills or watched.was_read)
        elif (answer := rule.on_bar(bar, desk.account)) not in (None, desk.plain_position):
            self._answer(desk, answer, sees_its_fills=False)
        else:
            desk.plan_ahead()

    def _answer(self, desk: BarDesk, answer: object, *, sees_its_fills: bool) -> None:
        try:
            desk.answer(desk.time_of(desk.books.row), answer, sees_its_fills=sees_its_fills)
        except ValueError as error:
            raise StrategyError(f"{self._code.name}.on_bar returned {error}") from None
        desk.plan_ahead()

    def _rebuilt(self, rule: BarStrategy, latest: Records) -> BarStrategy:
        """Show a fresh rule all the bars and fills so far, in the terms of the `latest` bar.

        What it remembers of earlier prices is then as a trader would see them today.
        """
        if not self._seen:
            return rule
        events = joined(*(seen.events for seen in self._seen), latest)
        owners = owners_of(events)
        shown = joined(events)
        shown["adjustment"], ratios = _todays_terms(events, self._instruments)
        all_books = [Books(instrument) for instrument in self._instruments]
        for place, books in enumerate(all_books):
            books.take_levels(events["price"][owners == place])
        deals = {key: deals for seen in self._seen for key, deals in seen.deals.items()}
        days = np.concatenate([seen.days for seen in self._seen])
        columns = days, owners, events["time"], shown["adjustment"], ratios
        bars = bars_of(shown, self._instruments, ratios)
        waiting = set(range(len(all_books)))
        for day, place, time, shift, ratio, bar in zip(
            *(column.tolist() for column in columns), bars, strict=False
        ):
            books = all_books[place]
            books.shift = shift
            books.ratio = ratio
            books.enter_day(day)
            for deal in deals.get((self._names[place], books.row + 1), ()):
                rule.on_fill(books.post(deal))
            if place in waiting and time >= self._schedule.start:
                waiting.remove(place)
                books.empty()
            books.row += 1
            rule.on_bar(bar, books.account)
        return rule

    def probes(self, data: Recordings) -> list[tuple[Probe, Records]]:
        """List nothing, as it is never shown a later bar."""
        return []

    def remarks(self) -> list[str]:
        return ["It was called bar by bar, and never shown a later one."]


class SideBySide:
    """Runs a bar-by-bar rule on each instrument, which sees nothing of the others."""

    def __init__(self, runs: Sequence[BarByBar]) -> None:
        self._runs = runs

    def feed(self, data: Recordings, advance: Advance | None = None) -> Targets:
        decisions: dict[str, Decisions] = {}
        for run in self._runs:
            decisions |= run.feed(data, advance).decisions
        return Targets(decisions)

    def probes(self, data: Recordings) -> list[tuple[Probe, Records]]:
        return []

    def remarks(self) -> list[str]:
        return self._runs[0].remarks()


def _days_of(bars: Records, recording: Recording) -> Ints:
    return recording.calendar.days(middles(bars["open_time"], bars["time"]))


def _todays_terms(events: Records, instruments: Sequence[Instrument]) -> tuple[Floats, Floats]:
    """Give the shift and the ratio that show each bar as a trader saw it after the last."""
    adjustments = Adjustments(events, instruments)
    if not adjustments.any:
        return events["adjustment"], np.ones(len(events))
    today = adjustments.scale_at(len(events) - 1)
    ratios = adjustments.factors / np.array(today.divisors)[adjustments.owners]
    if adjustments.is_shifted:
        return np.array(today.shifts)[adjustments.owners], ratios
    return events["adjustment"], ratios
