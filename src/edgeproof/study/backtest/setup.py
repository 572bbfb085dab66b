"""What a backtest was asked to do, and the parts of the engine that follow from that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, partial
from typing import Any, TypeAlias

from edgeproof.data.instruments_file import facts_of
from edgeproof.engine.accounting.account import InstrumentAccount, QuotedAccount
from edgeproof.engine.allocation.blend import Blend
from edgeproof.engine.allocation.each_alone import EachAlone
from edgeproof.engine.allocation.equal_risk import EqualRisk
from edgeproof.engine.allocation.exits import WithExits
from edgeproof.engine.allocation.selection import Selection
from edgeproof.engine.allocation.spreads import WithSpreads
from edgeproof.engine.allocation.together import Together
from edgeproof.engine.execution.broker import ExecutionConfig
from edgeproof.engine.execution.costs import CostModel
from edgeproof.engine.execution.flat_times import check_flat_time
from edgeproof.engine.execution.order_checks import check_exit
from edgeproof.engine.loop import Engine
from edgeproof.engine.orders import EXITS
from edgeproof.engine.replay.recording import Recordings
from edgeproof.engine.strategy import ClockSetting, Context, Inputs, LearningStrategy, Strategy
from edgeproof.engine.targets import Allocator
from edgeproof.features.bars import EveryBar
from edgeproof.market.clock_times import ClockTime
from edgeproof.market.contracts import Contract, account_currency
from edgeproof.market.instrument import Instrument
from edgeproof.market.units import Distance, PriceGap
from edgeproof.market.zones import from_moment
from edgeproof.strategies.specs import Spec
from edgeproof.strategies.user.bar_by_bar import BarByBar, OwnBars, SideBySide
from edgeproof.strategies.user.bar_desk import BarDesk
from edgeproof.study.settings import OPTIONS, Given, SeriesOptions, Settings, settings_in_key
from edgeproof.study.store.digests import digest, seed_of
from edgeproof.validation.schedule import RecalledForecasts, Schedule

_LONGEST_NAME = 40

JudgedForecasts: TypeAlias = Callable[["BacktestSetup", Sequence[str]], RecalledForecasts | None]
"""A function that gives the forecasts that a study holds of a trial, on some of its instruments."""


@dataclass(frozen=True, eq=False)
class BacktestSetup:
    """One strategy, with its settings, on some instruments."""

    spec: Spec
    instruments: tuple[Instrument, ...]
    settings: Settings
    pinned: datetime | None = None
    """The time that a share of the span stood for in an earlier run, to use again."""
    combined: bool = False
    """Whether its strategy runs on each instrument alone, at equal risk."""
    members: tuple["BacktestSetup", ...] = ()
    """The grid that it selects from, or the strategies that it blends."""
    blends: bool = False
    is_judged_in_part: bool = False
    """Whether only its hold-out is to be judged, which may pass though the whole does not."""

    @property
    def is_portfolio(self) -> bool:
        return self.combined or self.spec.family.together

    @cached_property
    def name(self) -> str:
        names = [instrument.name for instrument in self.instruments]
        joined = "+".join(names)
        if len(names) > 1 and len(joined) > _LONGEST_NAME:
            return f"{len(names)} instruments"
        return joined

    @cached_property
    def key(self) -> str:
        return self._digest_with(self.spec.identity)

    @cached_property
    def lineage(self) -> str:
        return self._digest_with(self.spec.lineage) if self.spec.lineage else self.key

    def _digest_with(self, strategy: str) -> str:
        values = settings_in_key(self.own_settings)
        if isinstance(start := self.settings.start, datetime):
            values["start"] = from_moment(start, self.instruments[0].zone)
        names = "+".join(instrument.name for instrument in self.instruments)
        return digest(names, strategy, values)[:12]

    @cached_property
    def own_settings(self) -> Given:
        """The settings as they were typed, less those that change nothing for this trial.

        A setting in which a selection's members differ is a list.
        """
        unused = self._unused_settings()
        typed = self.settings.as_typed
        values = {key: value for key, value in typed.items() if key not in unused}
        for key in (key for key in typed if self.members and OPTIONS[key].selectable):
            tried = [*dict.fromkeys(str(member.settings.as_typed[key]) for member in self.members)]
            if len(tried) > 1:
                values[key] = tried
        rows = {name: facts_of(self.settings.instruments, name) for name in self.contracts}
        if stated := {name: dict(facts) for name, facts in rows.items() if facts}:
            values["instruments"] = stated
        return values

    def _unused_settings(self) -> set[str]:
        family = self.spec.family
        unused = {"timeout", "instruments"}
        if self.blends:
            return unused | {"combine", "select"}
        unused.add("blend")
        if not self.combined:
            unused.add("combine")
        if not self.members:
            unused.add("select")
        for key, default in (("refit", family.default_refit), ("window", family.default_window)):
            if not issubclass(family, LearningStrategy) or getattr(self.settings, key) == default:
                unused.add(key)
        if all(
            self.bar_length(instrument) in (None, instrument.bar_length)
            for instrument in self.instruments
        ):
            unused.add("bars")
        if family.reads == Inputs.PRICES:
            unused |= {*SeriesOptions.model_fields} - {"curves"}
        if not any(instrument.is_fx or instrument.is_yield for instrument in self.instruments):
            unused |= {"rates", "rates_unit", "rates_gaps"}
        return unused

    @property
    def may_decide_on_carry(self) -> bool:
        """Whether it is shown the carry, or weighs its members by returns that include it."""
        return bool(self.members) or self.spec.family.reads == Inputs.ALL

    @property
    def varied_settings(self) -> list[str]:
        """The settings in which a selection's members differ."""
        return [
            key
            for key, value in self.own_settings.items()
            if OPTIONS[key].selectable and isinstance(value, list)
        ]

    @cached_property
    def currency(self) -> str | None:
        """The currency of its returns, if that is known."""
        return account_currency([*self.contracts.values()], self.settings.currency)

    @cached_property
    def contracts(self) -> dict[str, Contract]:
        return {
            instrument.name: contract_of(instrument, self.settings)
            for instrument in self.instruments
        }

    @cached_property
    def costs(self) -> dict[str, CostModel]:
        return {
            instrument.name: CostModel(instrument, self.contracts[instrument.name])
            for instrument in self.instruments
        }

    def strategy(self, instrument: Instrument) -> Strategy[Any]:
        """Give a fresh run of the strategy."""
        contract = self.contracts[instrument.name]
        portfolio = self.instruments if self.spec.family.together else ()
        share_a_length = len({member.bar_length for member in portfolio}) < 2
        length = self.settings.bars or (instrument.bar_length if share_a_length else None)
        return self.spec.build(
            Context(instrument, length, contract.spread, contract.commission, portfolio)
        )

    @cached_property
    def clocks(self) -> dict[str, ClockSetting]:
        """The clock of each instrument. A selection has its first member's."""
        return {
            instrument.name: self.strategy(instrument).clock() for instrument in self.instruments
        }

    def clocks_of(self, name: str) -> set[ClockSetting]:
        """Give every clock on which it may decide on one instrument."""
        return {setup.clocks[name] for setup in self.members or [self]}

    def wanted(self, name: str) -> set[tuple[ClockSetting, int]]:
        """Give what the pass over one instrument must keep: each clock, with its latency."""
        return {(clock, self.settings.latency) for clock in self.clocks_of(name)}

    def bar_length(self, instrument: Instrument) -> int | None:
        """Give the length of the bars that it decides on, or None if it has another clock."""
        clock = self.clocks[instrument.name]
        return clock.length or instrument.bar_length if isinstance(clock, EveryBar) else None

    def schedule(self, start: int) -> Schedule:
        """Seed fits by the study's seed and the strategy, so that costs never move a forecast."""
        family = self.spec.family
        settings = self.settings
        return Schedule(
            start,
            settings.refit or family.default_refit,
            settings.window or family.default_window,
            seed_of(settings.seed, self.spec.identity),
        )

    @cached_property
    def exits(self) -> dict[str, Distance]:
        """The stops and targets that its settings give."""
        return {name: given for name in EXITS if (given := getattr(self.settings, name))}

    @property
    def flat_at(self) -> ClockTime | None:
        return ClockTime.parse(self.settings.flat_at) if self.settings.flat_at else None

    @cached_property
    def may_rest_orders(self) -> bool:
        if self.exits or self.flat_at or self.strategy(self.instruments[0]).may_rest_orders:
            return True
        return any(member.may_rest_orders for member in self.members)

    @property
    def sees_its_fills(self) -> bool:
        """Whether it, or any of its members, is called bar by bar."""
        return any(issubclass(setup.spec.family, OwnBars) for setup in self.members or [self])

    def check_exits(self, data: Recordings) -> None:
        """Refuse stops and close-outs that make no sense at an instrument's prices and hours."""
        for instrument, recording in data.items():
            if self.flat_at:
                times = recording.marks["time"]
                check = partial(check_flat_time, self.flat_at, recording.calendar, times)
                recording.cache.get((check_flat_time, self.settings.flat_at), check)
            for name, distance in self.exits.items():
                check_exit(name, distance, self.costs[instrument], recording.marks)

    def _execution(self, start: int) -> ExecutionConfig:
        return ExecutionConfig(start, self.settings.latency, self.currency, self.flat_at)

    def account(
        self, start: int, *, best_case: bool = False, in_lots: bool = True
    ) -> QuotedAccount:
        """Give a fresh account, which deals from `start` on, and in lots if it has a capital."""
        capital = self.settings.capital if in_lots else None
        config = replace(self._execution(start), best_case=best_case, capital=capital)
        return QuotedAccount(
            {
                name: InstrumentAccount(costs, config, self.clocks_of(name))
                for name, costs in self.costs.items()
            }
        )

    def allocator(self, start: int, judged: JudgedForecasts | None = None) -> Allocator[Recordings]:
        """Give a fresh allocator, which decides from `start` on.

        With the forecasts that a study `judged`, models are fitted only for what is new.
        """
        if self.members:
            engines = {
                self._label_of(member): Engine(
                    member.allocator(start, judged), member.account(start, in_lots=not self.blends)
                )
                for member in self.members
            }
            if self.blends:
                return Blend(engines, start)
            return Selection(engines, start, self.settings.select or 0)
        allocator = self._without_exits(self.schedule(start), judged)
        allocator = WithExits(allocator, self._gaps) if self.exits else allocator
        return WithSpreads(allocator, self.costs)

    @cached_property
    def _gaps(self) -> dict[str, dict[str, PriceGap]]:
        return {
            instrument.name: {name: instrument.gap(given) for name, given in self.exits.items()}
            for instrument in self.instruments
        }

    def _without_exits(
        self, schedule: Schedule, judged: JudgedForecasts | None
    ) -> Allocator[Recordings]:
        def recalling(*names: str) -> Schedule:
            if not (judged and isinstance(first, LearningStrategy) and first.is_dear_to_fit):
                return schedule
            return replace(schedule, recalled=judged(self, names))

        strategies = {instrument.name: self.strategy(instrument) for instrument in self.instruments}
        first = strategies[self.instruments[0].name]
        alone: Allocator[Recordings]
        if self.spec.family.together:
            if isinstance(first, OwnBars):
                return self._bar_by_bar(first, [*strategies], schedule)
            return Together([*strategies], first, recalling(*strategies))
        if isinstance(first, OwnBars):
            alone = SideBySide([self._bar_by_bar(first, [name], schedule) for name in strategies])
        else:
            alone = EachAlone({name: (strategies[name], recalling(name)) for name in strategies})
        return EqualRisk(alone, strategies) if self.combined else alone

    def _bar_by_bar(self, strategy: OwnBars, names: list[str], schedule: Schedule) -> BarByBar:
        config = self._execution(schedule.start)
        desks = {name: BarDesk(self.costs[name], config, self._gaps[name]) for name in names}
        return BarByBar(strategy, desks, schedule, {name: self.clocks[name] for name in names})

    def _label_of(self, member: "BacktestSetup") -> str:
        settings = (f"{key}={member.settings.as_typed[key]}" for key in self.varied_settings)
        return " ".join([member.spec.label, *settings])


def contract_of(instrument: Instrument, settings: Settings) -> Contract:
    """Give what the data shows of an instrument, with what the settings state."""
    implied = Contract.implied_by(instrument)
    for_all = replace(implied, spread=settings.spread, commission=settings.commission)
    return for_all.stating(facts_of(settings.instruments, instrument.name))
