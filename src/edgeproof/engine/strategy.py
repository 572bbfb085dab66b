"""What a strategy is: a clock, features, a model, and a rule from forecast to position."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any, ClassVar, Generic, Protocol, TypeVar

import numpy as np

from edgeproof.arrays import Flags, Floats, Ints, Records
from edgeproof.engine.decisions import Decisions
from edgeproof.engine.diagnostics import Diagnostic, PaperFigures
from edgeproof.features.bars import EveryBar
from edgeproof.market.calendar import Calendar
from edgeproof.market.instrument import Instrument
from edgeproof.market.quotes import Quotes
from edgeproof.market.units import Distance
from edgeproof.settings.reading import Options
from edgeproof.validation.look_ahead import Probe
from edgeproof.validation.samples import Horizon, Label, Samples, rows_by_instrument
from edgeproof.validation.schedule import Schedule, Window
from edgeproof.validation.walk_forward import DECISION, Training, WalkForward

P = TypeVar("P", bound=Options)

_AUDIT_CUTS = 12
_AUDIT_PERIODS = 3
_FEWEST_AUDIT_ROWS = 600
_MOST_AUDIT_ROWS = 3000
"""The audit of a strategy that learns covers a few refit periods, within these bounds."""


class Inputs(Enum):
    """What a strategy is shown besides its clock's own records."""

    PRICES = "prices"
    SERIES = "the series that the user named"
    ALL = "the named series, the carry, and the other columns of the instrument's file"


class Clock(Protocol):
    """Turns quotes into the events at which a strategy decides."""

    unfinished: Records
    """The record in progress, if there is one."""

    def feed(self, quotes: Quotes) -> Records:
        """Give the events that end in this piece, with `time`, `price`, `spread` and more."""


class ClockSetting(Hashable, Protocol):
    """The settings of a clock. Trials with equal settings share one clock."""

    def start(self, calendar: Calendar) -> Clock: ...


class Decider(Protocol):
    """A strategy under way, which takes events in pieces of any size."""

    def feed(self, events: Records) -> Records | Decisions:
        """Give a `DECISION` for each new event that is out of sample."""

    def remarks(self) -> list[str]:
        """Give sentences for the report on how the decisions were made."""


@dataclass(frozen=True)
class Context:
    """What a strategy is told about its trial."""

    instrument: Instrument
    bar_length: int | None = None
    """The length of the bars that it would decide on: those asked for, or else the data's own."""
    spread: Distance | None = None
    commission: Distance = Distance(0)  # noqa: RUF009 - frozen
    portfolio: tuple[Instrument, ...] = ()
    """All the instruments, for a strategy that decides on them together."""

    @property
    def instruments(self) -> tuple[Instrument, ...]:
        """Those that it decides on."""
        return self.portfolio or (self.instrument,)

    def round_trip(self, events: Records) -> Floats:
        """Give the spread and two commissions at each event, in price."""
        commission = self.instrument.gap(self.commission)
        return np.asarray(
            events["spread"] + 2 * commission.at(events["price"] - events["adjustment"])
        )


class Strategy(ABC, Generic[P]):
    """One run of one strategy on one instrument."""

    summary: ClassVar[str]
    Parameters: ClassVar[type[Options]] = Options
    default_refit: ClassVar[Window] = Window()
    default_window: ClassVar[Window] = Window()
    is_benchmark: ClassVar[bool] = False
    """A benchmark is shown in the results, but not tested."""
    slow: ClassVar[bool] = False
    """A trial usually takes longer than starting a worker does."""

    together: ClassVar[bool] = False
    """It decides on all instruments at once."""
    reads: ClassVar[Inputs] = Inputs.PRICES
    user_written: ClassVar[bool] = False
    """Its code is not under the conformance suite, so every run audits it."""

    def __init__(self, parameters: P, context: Context) -> None:
        self.parameters = parameters
        self.context = context

    def clock(self) -> ClockSetting:
        return EveryBar(self.context.bar_length)

    @property
    def may_rest_orders(self) -> bool:
        """Whether its decisions may be `ORDERS`."""
        return False

    @abstractmethod
    def start(self, schedule: Schedule) -> Decider: ...

    def probes(self, schedule: Schedule) -> list[Probe]:
        """List what an audit computes again, which by default is the positions of a fresh run."""

        def positions(events: Records) -> Floats:
            fresh = type(self)(self.parameters, self.context)
            return fresh.start(schedule).feed(events)["position"]

        return [Probe("the position", positions)]

    def diagnostics(self) -> list[Diagnostic]:
        """Give the tables and charts of the latest fit."""
        return []

    def paper_figures(self, events: Records, decisions: Decisions) -> PaperFigures | None:
        """Give the result by its paper's accounting, if it has one.

        `events` are all the clock's, and `decisions` belong to the last of them.
        """
        return None


class LearningStrategy(Strategy[P]):
    """A strategy whose model is refitted by the walk-forward engine, as its `Learner`."""

    is_dear_to_fit: ClassVar[bool] = True
    """Going live, it takes the judged forecasts for its old fits, so `positions` needs no fit."""

    @property
    def label(self) -> Label | None:
        """Where the return that it learns begins, if the user has said."""
        return None

    @property
    @abstractmethod
    def lookback(self) -> int:
        """How many earlier events of its instrument a row's features may read."""

    @property
    def horizon(self) -> int:
        """How many events the return that it learns spans."""
        return 1

    def horizon_of(self, instrument: Instrument) -> Horizon:
        """Give the return that it learns.

        An order is filled at the first price of the next bar. On a file of only closes that is a
        whole row after the price just seen, so there the return begins at the fill by default.
        """
        label = self.label or ("from-fill" if instrument.closes_only else "next-bar")
        if label == "from-fill" and isinstance(self.clock(), EveryBar):
            return Horizon(self.horizon, delay=1, price="open")
        return Horizon(self.horizon)

    @abstractmethod
    def features(self, events: Records) -> Floats:
        """Give an array of shape (events, features), with NaN where too few events came before."""

    @abstractmethod
    def fit(self, training: Training) -> None: ...

    @abstractmethod
    def forecast(self, features: Floats) -> Floats: ...

    @property
    def fewest_rows(self) -> int:
        return 1

    def observe(self, events: Records) -> None:
        return None

    def trains_on(self, rows: Samples) -> Flags:
        return np.ones(len(rows), dtype=bool)

    def positions(self, events: Records, forecasts: Floats) -> Floats:
        return np.sign(forecasts)

    def start(self, schedule: Schedule) -> Decider:
        return _Learning(self, schedule)

    def probes(self, schedule: Schedule) -> list[Probe]:
        """List fewer cuts, over the first few periods only, since every rerun fits again."""
        reach = _AUDIT_PERIODS * (schedule.refit.count or 0)
        reach = min(max(reach, _FEWEST_AUDIT_ROWS), _MOST_AUDIT_ROWS) * len(
            self.context.instruments
        )
        return [replace(probe, cuts=_AUDIT_CUTS, reach=reach) for probe in super().probes(schedule)]


class _Learning:
    """Turns events into samples for the engine, and labels each once its horizon has passed."""

    def __init__(self, strategy: LearningStrategy[Any], schedule: Schedule) -> None:
        self._strategy = strategy
        self._schedule = schedule
        self._instruments = strategy.context.instruments
        self._horizons = [strategy.horizon_of(instrument) for instrument in self._instruments]
        self._engine = WalkForward(strategy, schedule, pooled=strategy.together)
        self._recent: Records | None = None
        self._restated = 0
        """How many of the recent events go to the engine again, as some still wait for a label."""

    def feed(self, events: Records) -> Records:
        if not len(events):
            return np.empty(0, DECISION)
        restated = self._restated
        wanted = restated + len(events)
        if self._recent is not None:
            events = np.concatenate([self._recent, events])
        if self._strategy.together:
            labels, known_at = self._label_portfolio(events)
        else:
            labels, known_at = self._label_instrument(events)
        time = np.ascontiguousarray(events["time"])
        samples = Samples(time, self._strategy.features(events), labels, known_at, events)
        return self._engine.feed(samples[-wanted:], restated)

    def _label_instrument(self, events: Records) -> tuple[Floats, Ints]:
        """Give the labels and when they are known, and keep what the next piece needs."""
        (horizon,) = self._horizons
        self._restated = min(horizon.end, len(events))
        self._recent = events[-(self._strategy.lookback + horizon.end) :]
        return horizon.labels(events, self._instruments[0]), horizon.known_at(events)

    def _label_portfolio(self, events: Records) -> tuple[Floats, Ints]:
        """Do the same for a portfolio, where each row is labelled by its own instrument's."""
        labels = np.empty(len(events))
        known_at = np.empty(len(events), np.int64)
        groups = rows_by_instrument(events, len(self._instruments))
        first_waiting = len(events)
        for rows, instrument, horizon in zip(
            groups, self._instruments, self._horizons, strict=True
        ):
            labels[rows] = horizon.labels(events[rows], instrument)
            known_at[rows] = horizon.known_at(events[rows])
            first_waiting = int(rows[-horizon.end :].min(initial=first_waiting))
        kept = np.ones(len(events), dtype=bool)
        for rows in groups:
            settled = int(rows.searchsorted(first_waiting))
            kept[rows[: max(settled - self._strategy.lookback, 0)]] = False
        self._restated = len(events) - first_waiting
        self._recent = events[kept]
        return labels, known_at

    def remarks(self) -> list[str]:
        remarks = [self._schedule.describe()]
        if self._strategy.together:
            remarks.append("One model learned from the rows of all the instruments.")
        if (length := self._strategy.horizon) > 1:
            remarks.append(f"A row's outcome is the return over {length:,} bars.")
        if self._strategy.label == "from-fill":
            remarks.append("An outcome begins at the next bar's first price, where orders fill.")
        elif any(horizon.delay for horizon in self._horizons):
            remarks.append(
                "Where there are only closes, an outcome begins at the next close, "
                "as that is where the order is filled."
            )
        if unfitted := self._engine.unfitted_decisions:
            remarks.append(
                f"{unfitted:,} decisions took no position, because fewer than "
                f"{self._strategy.fewest_rows:,} rows were there to learn from. "
                "Start later, or give more history or a longer `window`."
            )
        return remarks
