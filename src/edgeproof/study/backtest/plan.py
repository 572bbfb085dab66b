"""What a run is asked to do: data, strategies and settings, expanded into trials."""

from collections import deque
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from edgeproof.data.instruments_file import facts_of, same_name
from edgeproof.data.prices import Prices
from edgeproof.engine.replay.recorder import Recorder
from edgeproof.engine.strategy import Inputs
from edgeproof.errors import InputError, unknown
from edgeproof.features.bars import makes_up
from edgeproof.market.contracts import check_one_currency
from edgeproof.market.instrument import Instrument
from edgeproof.market.quotes import Quoter
from edgeproof.market.units import format_duration
from edgeproof.market.zones import as_moment, from_moment
from edgeproof.strategies.grids import check_trial_count
from edgeproof.strategies.specs import Spec, file_named, parse_specs
from edgeproof.study.backtest.loader import BacktestBatch, dataset_of
from edgeproof.study.backtest.setup import BacktestSetup, contract_of
from edgeproof.study.backtest.stated_facts import read_as_stated, reading_of, with_facts_gathered
from edgeproof.study.backtest.trial import Backtest
from edgeproof.study.planner import Plan, Planned, Planner
from edgeproof.study.settings import (
    OPTIONS,
    SeriesOptions,
    Settings,
    listed,
    pairs_in,
    parse_holdout,
    settings_grid,
)
from edgeproof.study.store.digests import digest
from edgeproof.study.store.trust import allow_to_run

_OF_THE_DATASET = (
    *("carry", "rates", "rates_unit", "rates_gaps", "conversion", "instruments"),
    *SeriesOptions.model_fields,
)


@dataclass(frozen=True)
class BacktestPlan(Plan):
    """Every strategy on every instrument in `data`, with the same settings."""

    data: object
    strategies: Sequence[object]
    settings: Mapping[str, object]
    folder: Path = field(default_factory=Path.cwd)
    """Where a user's strategy file is looked for."""
    pinned: datetime | None = None
    trusted: bool = True
    """Whether it is the user who names its Python files, and not some study folder."""
    reading: Mapping[str, Mapping[str, object]] = field(default_factory=dict)
    """The options of those instruments that are read with options of their own."""
    in_a_file: bool = False
    """Whether it is one block of a study file, whose settings may be meant for other blocks."""

    def expand(self, planner: Planner) -> list[Planned]:
        grids = self._grids()
        gathered, named = with_facts_gathered(dict(self.settings))
        checked = [(given, Settings.check(given)) for given in settings_grid(gathered)]
        check_trial_count(sum(map(len, grids)) * len(checked))
        lengths = {settings.bars for _, settings in checked}
        on_each = sum(len(grid) for grid in grids if not grid[0].family.together)
        planned = []
        partners: dict[str, tuple[BacktestBatch, list[BacktestSetup]]] = {}
        rivals: dict[Hashable, tuple[BacktestBatch, list[BacktestSetup]]] = {}
        for given, shared in checked:
            batch, series = self._batch(planner, shared)
            check_trial_count(len(checked) * len(series) * on_each)
            self._check_names(series, shared, named, planner)
            series = [
                each for each in series if not _too_coarse(each, shared.bars, lengths, planner)
            ]
            legs = {
                prices.instrument: Settings.check(given | prices.options.typed_values())
                for prices in series
            }
            _check_costs(series, shared)
            fixed = repr({key: given[key] for key in given if not OPTIONS[key].selectable})
            for place, setup in self._setups(grids, legs):
                _check_setup(batch, setup)
                planned.append(planner.add(batch, Backtest(setup)))
                key = place, setup.instruments, setup.combined, fixed
                rivals.setdefault(key, (batch, []))[1].append(setup)
            if shared.blend:
                partners.setdefault(fixed, (batch, []))[1].extend(self._to_blend(grids, legs))
        for batch, members in partners.values():
            blend = _blending(members)
            _check_setup(batch, blend)
            planned.append(planner.add(batch, Backtest(blend)))
        if checked[0][1].select:
            selections = [(batch, _selecting(members)) for batch, members in rivals.values()]
            selections = [(batch, setup) for batch, setup in selections if len(setup.members) > 1]
            if not selections:
                raise InputError("`select` needs a grid to choose from, such as rule.py:f:n=2..20.")
            planned += [planner.add(batch, Backtest(setup)) for batch, setup in selections]
        return planned

    def seal_asked(self) -> datetime | int | None:
        asked = self.settings.get("holdout")
        holdout = Settings.check({"holdout": asked}).holdout
        return parse_holdout(holdout) if holdout else None

    def data_ends(self, planner: Planner) -> datetime:
        gathered, _ = with_facts_gathered(dict(self.settings))
        _, series = self._batch(
            planner, Settings.check(settings_grid(gathered)[0] | {"holdout": None})
        )
        last = max(int(deque(prices.pieces(), 1)[0]["time"].to_physical()[-1]) for prices in series)
        return as_moment(last, zoned=False)

    def sealed(self, seal: datetime) -> "BacktestPlan":
        return replace(self, settings={**self.settings, "holdout": seal.isoformat()})

    def carried_on(
        self, newer: Mapping[str, Sequence[object]], strategy: object, *, pinned: bool
    ) -> "BacktestPlan":
        if not isinstance(self.data, dict):
            return self
        settings = dict(self.settings)
        if pinned:  # to go on from the study's own start is to go on through its hold-out
            settings.pop("holdout", None)
        if rates := listed(settings.get("conversion", [])):
            names = dict.fromkeys(name for name, _ in pairs_in(rates))
            more = [f"{name}={file}" for name in names for file in newer.get(name, ())]
            settings["conversion"] = [*rates, *more]
        return replace(
            self,
            data={name: [*listed(self.data[name]), *newer.get(name, ())] for name in self.data},
            strategies=self.strategies if strategy is None else listed(strategy),
            settings=settings,
            pinned=self.pinned if pinned else None,
        )

    def _grids(self) -> list[list[Spec]]:
        """Give the SPECs that each strategy stands for."""
        if not self.strategies:
            raise InputError("No strategy was given. Add one; `edgeproof strategies` lists them.")
        for given in self.strategies:
            text = getattr(given, "strategy", given)
            if isinstance(text, str) and (file := file_named(text, self.folder)):
                allow_to_run(file, named=self.trusted)
        return [parse_specs(given, self.folder) for given in self.strategies]

    def _check_names(
        self, series: Sequence[Prices], settings: Settings, named: list[str], planner: Planner
    ) -> None:
        """Let no fact go unused in silence because its instrument's name is spelt another way."""
        names = {same_name(prices.name): prices.name for prices in series}
        for name in (name for name in named if same_name(name) not in names):
            if not self.in_a_file:
                raise unknown("instrument", name, names.values())
        if settings.instruments is None or "instruments" not in self.settings:
            return
        rows = set(map(same_name, settings.instruments))
        if lacking := [name for key, name in names.items() if key not in rows]:
            message = f"`instruments` has no row for {', '.join(lacking[:10])}"
            if len(lacking) == len(names) and not self.in_a_file:
                raise InputError(f"{message}. Name its rows so, or give the data as NAME=PATH.")
            planner.note(f"{message}.")

    def _batch(self, planner: Planner, settings: Settings) -> tuple[BacktestBatch, list[Prices]]:
        options = settings.read_options()
        stated = settings.instruments or {}
        kinds = {name: (facts.get("kind"), reading_of(facts)) for name, facts in stated.items()}
        read = digest(_names(self.data), options.typed_values(), self.reading, kinds)
        if read not in planner.series:
            planner.series[read] = read_as_stated(self.data, options, stated, self.reading)
        if settings.holdout and isinstance(seal := parse_holdout(settings.holdout), datetime):
            whole = planner.series[read]
            read = digest(read, seal)
            if read not in planner.series:
                time = from_moment(seal, whole[0].instrument.zone)
                left = (prices.before(time) for prices in whole)
                planner.series[read] = [prices for prices in left if prices is not None]
            if not planner.series[read]:
                raise InputError("`holdout` would seal all of the data. Give a later date.")
        key = read, digest([settings.as_typed.get(name) for name in _OF_THE_DATASET])
        if key not in planner.batches:
            planner.batches[key] = BacktestBatch(dataset_of(planner.series[read], settings))
        batch = planner.batches[key]
        assert isinstance(batch, BacktestBatch)
        return batch, planner.series[read]

    def _setups(
        self, grids: list[list[Spec]], legs: dict[Instrument, Settings]
    ) -> Iterator[tuple[int, BacktestSetup]]:
        """Give each trial's setup, with the place of its strategy among those given."""
        specs = [(place, spec) for place, grid in enumerate(grids) for spec in grid]
        for instrument, settings in legs.items():
            for place, spec in specs:
                if not spec.family.together:
                    yield place, BacktestSetup(spec, (instrument,), settings, self.pinned)
        for settings in list(legs.values())[:1]:
            if settings.combine and len(legs) < 2:
                raise InputError("`combine` needs two instruments or more.")
            for place, spec in specs:
                if spec.family.together or settings.combine:
                    combined = not spec.family.together
                    yield place, BacktestSetup(spec, (*legs,), settings, self.pinned, combined)

    def _to_blend(
        self, grids: list[list[Spec]], legs: dict[Instrument, Settings]
    ) -> Iterator[BacktestSetup]:
        """Give each strategy but the benchmarks, as it trades all the instruments."""
        settings = next(iter(legs.values()))
        if len(legs) > 1:  # it combines them whether or not that is asked for
            settings = Settings.check(settings.as_typed | {"combine": True})
        for spec in (spec for grid in grids for spec in grid if not spec.family.is_benchmark):
            combined = len(legs) > 1 and not spec.family.together
            yield BacktestSetup(spec, (*legs,), settings, self.pinned, combined)


def _blending(setups: list[BacktestSetup]) -> BacktestSetup:
    """Give the trial that holds all of some strategies. It stands on the one that reads most."""
    members = {member.key: member for member in setups}
    if len(members) < 2:
        raise InputError("`blend` needs two strategies or more on the same data.")
    if setups[0].exits or setups[0].flat_at:
        raise InputError("`blend` nets positions, so it can't take stops, targets or `flat_at`.")

    def reach(member: BacktestSetup) -> tuple[bool, int, bool]:
        family = member.spec.family
        return family.together, list(Inputs).index(family.reads), family.user_written

    widest = max(setups, key=reach)
    spec = replace(
        widest.spec,
        label="blend",
        name="blend",
        grid="blend",
        identity=digest("blend", sorted(members)),
        lineage=digest("blend", sorted(member.lineage for member in members.values())),
        values={},
        tables=tuple(dict.fromkeys(table for member in setups for table in member.spec.tables)),
    )
    return replace(widest, spec=spec, members=tuple(members.values()), blends=True)


def _selecting(members: list[BacktestSetup]) -> BacktestSetup:
    """Give the trial that selects among a grid's."""
    distinct = {member.key: member for member in members}
    first = members[0]
    tables = tuple(dict.fromkeys(table for member in members for table in member.spec.tables))
    spec = replace(
        first.spec,
        label=first.spec.grid,
        identity=digest(sorted(distinct)),
        lineage=digest(sorted(member.lineage for member in distinct.values())),
        values={},
        tables=tables,
    )
    return replace(first, spec=spec, members=tuple(distinct.values()))


def _check_setup(batch: BacktestBatch, setup: BacktestSetup) -> None:
    """Refuse a trial that lacks a fact, or whose instruments can't be held in one account."""
    by_kind = {instrument.is_yield: instrument.name for instrument in setup.instruments[::-1]}
    if len(by_kind) > 1:
        raise InputError(
            f"{by_kind[True]} is a yield and {by_kind[False]} is a price, so they can't share a "
            "portfolio. Run them apart."
        )
    by_clock = {instrument.zoned: instrument.name for instrument in setup.instruments[::-1]}
    if len(by_clock) > 1:
        raise InputError(
            f"{by_clock[True]} has a time zone and {by_clock[False]} has none, so they can't share "
            "a portfolio. Give it with `tz`, or in the column tz of `instruments`."
        )
    if setup.settings.capital:
        check_one_currency([*setup.contracts.values()], setup.currency)
    for name, contract in setup.contracts.items():
        calendar = batch.dataset.instruments[name].calendar
        Recorder(calendar, contract.spread, setup.wanted(name))  # it may refuse
        batch.dataset.convert(contract, setup.currency)
        if contract.fee or setup.settings.capital or (contract.margin and contract.margin.money):
            contract.money_per_point  # noqa: B018 - it may refuse


def _too_coarse(
    prices: Prices, length: int | None, lengths: set[int | None], planner: Planner
) -> bool:
    """Tell whether an instrument skips one of several lengths of bar, which it can't make."""
    shortest = prices.instrument.bar_length or 1
    impossible = sorted(other for other in lengths if other and not makes_up(shortest, other))
    if length not in impossible or len(impossible) == len(lengths):
        return False
    skipped = ", ".join(map(format_duration, impossible))
    planner.note(f"{prices.name} has bars of {format_duration(shortest)}, so it skips {skipped}.")
    return True


def _check_costs(series: Sequence[Prices], settings: Settings) -> None:
    for prices in series:
        instrument = prices.instrument
        contract = contract_of(instrument, settings)
        try:
            Quoter(instrument, contract.spread)
        except InputError as error:
            from edgeproof.data.inspection.customer_costs import customer_cost

            estimate = customer_cost(prices) if contract.spread is None else None
            raise InputError(f"{error} {estimate or ''}".strip()) from None
        instrument.cost(contract.commission)
        if contract.spread is not None:
            instrument.gap(contract.spread)
    for key in ("spread", "commission"):
        _check_shared_cost(key, [prices.instrument for prices in series], settings)


def _check_shared_cost(key: str, instruments: Sequence[Instrument], settings: Settings) -> None:
    """Refuse one distance in price for instruments whose prices are known to differ in scale."""
    distance = getattr(settings, key)
    if distance is None or distance.unit or not distance.amount:
        return
    scales = {
        (instrument.pip, contract_of(instrument, settings).tick): instrument.name
        for instrument in instruments
        if key not in facts_of(settings.instruments, instrument.name)
        and not (key == "spread" and instrument.has_ask)
    }
    if len(scales) > 1:
        first, second, *_ = scales.values()
        raise InputError(
            f"`{key}={distance}` is a distance in price, which means one thing on {first} and "
            f"another on {second}. Give it in bp, for each as `{key}={first}={distance}`, or in "
            "`instruments`."
        )


def _names(data: object) -> object:
    """Give something that is equal for the same files, or for the very same objects."""
    if isinstance(data, Mapping):
        return {str(name): _names(item) for name, item in data.items()}
    if isinstance(data, list | tuple):
        return [_names(item) for item in data]
    return str(data) if isinstance(data, str | Path) else id(data)
