"""The trials that share one dataset, and the one pass over each of its instruments."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

import numpy as np
import polars as pl

from edgeproof.data.carry import Carry, ShortRates
from edgeproof.data.dataset import Dataset
from edgeproof.data.instruments_file import facts_of
from edgeproof.data.prices import Prices
from edgeproof.data.tables.table import LEFT_OUT
from edgeproof.engine.replay.recorder import NoRoomError, Recorder
from edgeproof.engine.replay.recording import Recording, Recordings
from edgeproof.engine.strategy import ClockSetting, Inputs
from edgeproof.errors import InputError
from edgeproof.market.calendar import bar_closes
from edgeproof.market.contracts import Contract
from edgeproof.market.quotes import Columns, columns_of
from edgeproof.market.zones import as_moment
from edgeproof.settings.progress import Progress
from edgeproof.strategies.specs import Spec, absolute_folder
from edgeproof.study.backtest.data_faults import check_rates, check_zones, endings, unpaid_gaps
from edgeproof.study.backtest.setup import BacktestSetup
from edgeproof.study.backtest.side_files import (
    carry_of,
    check_file_options,
    column_lags,
    converters,
    options_for,
    outside_tables,
    yield_curves,
)
from edgeproof.study.backtest.trial import Backtest
from edgeproof.study.settings import Settings, parse_holdout, with_paths
from edgeproof.study.simulated import was_simulated
from edgeproof.study.store.folder import StudyFolder
from edgeproof.study.store.records import Entry
from edgeproof.study.trial import Batch, DataSource

_MOST_BYTES_KEPT = 300_000_000
_MOST_BYTES_OF_A_PASS = 150_000_000
"""Trials whose clocks need more than this between them share several passes, and not one."""

_ROWS_OF_A_TAIL = 5000

_Key: TypeAlias = tuple[str, bool, int | None]
"""An instrument, whether its spread is stated, and when it can no longer be converted."""
_Wanted: TypeAlias = set[tuple[ClockSetting, int]]


def dataset_of(series: Sequence[Prices], settings: Settings) -> Dataset:
    check_file_options(settings)
    if settings.carry and settings.rates:
        raise InputError("`carry` and `rates` both give the carry. Keep one.")
    rates = None
    if settings.rates:
        with options_for("rates", settings) as options:
            rates = ShortRates.read(settings.rates, options, settings.rates_unit)
        rates = replace(rates, hold_through_gaps=settings.rates_gaps == "keep")
        if settings.holdout and isinstance(seal := parse_holdout(settings.holdout), datetime):
            rates = rates.before(seal.date() + timedelta(days=1))
    stated = {prices.name: facts_of(settings.instruments, prices.name) for prices in series}
    return Dataset(
        {prices.name: prices for prices in (*converters(settings), *series)},
        carry_of(settings.carry, settings) if settings.carry else None,
        rates,
        yield_curves(settings.curves, settings) if settings.curves else None,
        outside_tables(settings),
        carries={
            name: carry_of(facts["carry"], settings)
            for name, facts in stated.items()
            if "carry" in facts
        },
        markups={
            name: Carry.flat(facts["markup"]) for name, facts in stated.items() if "markup" in facts
        },
        kinds={name: Contract(name).stating(facts).kind for name, facts in stated.items()},
        column_lags=column_lags(series, settings),
    )


@dataclass(frozen=True)
class Pass:
    """A finished pass over one instrument, which live quotes can carry on."""

    recorder: Recorder
    recording: Recording
    wanted: _Wanted
    tail: pl.DataFrame
    """The last rows."""
    contracts: list[str]
    """The code of each of a future's contracts, in order."""
    data_ends: int
    """When its last row became known, even if that was too late to be converted and recorded."""

    @cached_property
    def size(self) -> int:
        """About how many bytes it holds, with what trials will work out from it."""
        recording = self.recording
        arrays = recording.marks, recording.dealable, *recording.clocks.values()
        return 4 * sum(array.nbytes for array in arrays)


class BacktestBatch(Batch[Backtest, Recordings]):
    def __init__(self, dataset: Dataset) -> None:
        super().__init__()
        self.dataset = dataset
        self.gives_orders = False
        """Whether it is loaded only for today's orders, which need no rates for earlier years."""
        self._passes: dict[_Key, Pass] = {}
        self._keys_of: dict[Backtest, tuple[_Key, ...]] = {}
        self._data_ends: dict[str, int] = {}

    def _series(self, setup: BacktestSetup) -> list[Prices]:
        return [self.dataset.instruments[instrument.name] for instrument in setup.instruments]

    def _converters(self, setup: BacktestSetup) -> list[Prices]:
        """List the other instruments whose prices convert a trial's profits."""
        pairs: set[str | None] = set()
        for instrument in setup.instruments:
            conversions = self.dataset.data_of(instrument.name).conversions
            if conversion := conversions.get(setup.currency or ""):
                pairs.update(history.pair for history in conversion.histories)
        pairs -= {instrument.pair for instrument in setup.instruments}
        series = self.dataset.instruments.values()
        return [prices for prices in series if prices.instrument.pair in pairs]

    def data_sources(self, trial: Backtest) -> list[DataSource]:
        series = [*self._series(trial.setup), *self._converters(trial.setup)]
        sources: list[DataSource] = [source for prices in series for source in prices.data_sources]
        with_paths(trial.setup.own_settings, lambda path: sources.append(Path(str(path))))
        return sources

    def entry(self, trial: Backtest, folder: StudyFolder, start: int, earlier: Entry) -> Entry:
        def paths(prices: Prices) -> list[str]:
            return [self.place(source, folder) for source in prices.data_sources]

        setup = trial.setup
        series = self._series(setup)
        entry: Entry = {"instrument": trial.name, "data": paths(series[0])}
        if len(series) > 1:
            entry = {"data": {prices.name: paths(prices) for prices in series}}
        entry |= _blend_keys(setup, folder) if setup.blends else _strategy_keys(trial.spec, folder)
        settings = with_paths(setup.own_settings, lambda path: folder.relative(Path(str(path))))
        if converters := self._converters(setup):
            settings["conversion"] = [
                f"{prices.name}={path}" for prices in converters for path in paths(prices)
            ]
        entry |= {key.rstrip("_"): value for key, value in settings.items()}
        if read_apart := [prices for prices in series if prices.options != series[0].options]:
            entry["reading"] = {prices.name: prices.options.typed_values() for prices in read_apart}
        entry["start"] = resolved = as_moment(start, zoned=setup.instruments[0].zoned).isoformat()
        if not isinstance(setup.settings.start, datetime):
            # The share names the trial, so that new data recomputes it and does not make another.
            entry["resolved"] = {"share": setup.settings.start, "to": resolved}
        return entry

    def load(
        self, trials: Sequence[Backtest], progress: Progress
    ) -> Iterator[tuple[Backtest, Recordings]]:
        wanted: dict[_Key, _Wanted] = {}
        groups: dict[tuple[_Key, ...], list[Backtest]] = {}
        resting: set[_Key] = set()
        for trial in trials:
            keys = self._keys(trial)
            groups.setdefault(keys, []).append(trial)
            resting.update(keys if trial.setup.may_rest_orders else ())
            for key in keys:
                wanted.setdefault(key, set()).update(trial.setup.wanted(key[0]))
        for keys, group in groups.items():
            for served, data in self._in_passes(group, wanted, resting, progress):
                for trial in served:
                    start = trial.start(trial.span(data))  # refuse a late start before any work
                    check_zones(trial.setup.settings, data)
                    if not self.gives_orders:
                        check_rates(trial.setup.settings, data, start)
                    trial.setup.check_exits(data)
                yield from ((trial, data) for trial in served)
            self._let_go(keep=len(keys))

    def _let_go(self, keep: int) -> None:
        """Forget the oldest passes while they hold too much, but not the last few."""
        passes = self._passes
        while len(passes) > keep and sum(kept.size for kept in passes.values()) > _MOST_BYTES_KEPT:
            del passes[next(iter(passes))]

    def _in_passes(
        self,
        group: Sequence[Backtest],
        wanted_by_all: dict[_Key, _Wanted],
        resting: set[_Key],
        progress: Progress,
    ) -> Iterator[tuple[list[Backtest], Recordings]]:
        """Make one pass that serves every trial or, with no room, one for half as many clocks."""
        keys = self._keys(group[0])
        alike: dict[object, list[Backtest]] = {}
        for trial in group:
            clocks = tuple(frozenset(trial.setup.wanted(key[0])) for key in keys)
            alike.setdefault(clocks, []).append(trial)
        waiting = list(alike.values())
        at_once = len(waiting)
        serves_all = True
        while lots := waiting[:at_once]:
            needed = {
                key: set().union(*(lot[0].setup.wanted(key[0]) for lot in lots)) for key in keys
            }
            wanted = {key: wanted_by_all[key] for key in keys} if serves_all else needed
            is_least = len(lots) == 1 and wanted == needed
            room = math.inf if is_least else _MOST_BYTES_OF_A_PASS / len(keys)
            try:
                passes = [
                    self._pass(
                        key,
                        wanted[key],
                        lots[0][0].setup,
                        room,
                        progress,
                        keeps_path=key in resting,
                    )
                    for key in keys
                ]
            except NoRoomError:
                at_once = math.ceil(len(lots) / 2)
                serves_all = False
                continue
            del waiting[:at_once]
            data = {key[0]: made.recording for key, made in zip(keys, passes, strict=True)}
            yield [trial for lot in lots for trial in lot], data

    def _keys(self, trial: Backtest) -> tuple[_Key, ...]:
        """Give the key of each of a trial's passes. They stay when a live feed extends a rate."""
        if trial not in self._keys_of:
            self._keys_of[trial] = self._new_keys(trial.setup)
        return self._keys_of[trial]

    def _new_keys(self, setup: BacktestSetup) -> tuple[_Key, ...]:
        return tuple(
            (
                instrument.name,
                setup.costs[instrument.name].stated_spread is not None,
                self.dataset.data_of(instrument.name).converts_until(setup.currency),
            )
            for instrument in setup.instruments
        )

    def _pass(
        self,
        key: _Key,
        wanted: _Wanted,
        setup: BacktestSetup,
        room: float,
        progress: Progress,
        *,
        keeps_path: bool,
    ) -> Pass:
        """Give a pass. A new one shows the spread of this `setup`, and serves any other too."""
        kept = self._passes.pop(key, None)
        if not (kept and wanted <= kept.wanted and (kept.recording.path or not keeps_path)):
            name, _, until = key
            spread = setup.contracts[name].spread
            prices = self.dataset.instruments[name]
            data = self.dataset.data_of(name)
            recorder = Recorder(prices.calendar, spread, wanted, data, keeps_path=keeps_path)
            reader = _PieceReader(prices, until, progress)
            recording = recorder.record(reader, room)
            tail = reader.last_piece.tail(_ROWS_OF_A_TAIL).rechunk()
            kept = Pass(recorder, recording, wanted, tail, reader.contracts, reader.last_time)
        self._passes[key] = kept
        self._data_ends[key[0]] = kept.data_ends
        return kept

    def passes(self, trial: Backtest) -> dict[str, Pass]:
        """Give the passes of the trial that has just been loaded."""
        return {key[0]: self._passes[key] for key in self._keys(trial)}

    def unfinished(self, trial: Backtest, now: float | None = None) -> Recordings | None:
        """Give the bars in progress where the data ends, if they are over, or are by `now`."""
        data = {name: made.recorder.unfinished(now) for name, made in self.passes(trial).items()}
        waiting = (
            data[name].clocks[clock] for name in data for clock in trial.setup.clocks_of(name)
        )
        return data if any(map(len, waiting)) else None

    def is_simulated(self, trial: Backtest) -> bool:
        return all(
            prices.instrument.kind == "bars" and was_simulated(prices.frame["close"])
            for prices in self._series(trial.setup)
        )

    def set_aside(self, trial: Backtest, data: Recordings) -> list[str]:
        """List what was dropped or repaired. What is not true of all its instruments names one."""
        setup = trial.setup
        reads = trial.spec.family.reads
        concerned: dict[str, list[str]] = {}
        for name, recording in data.items():
            prices = self.dataset.instruments[name]
            shown = reads == Inputs.ALL and prices.other_columns.width > 1
            lines = [line for line in prices.row_counts.lines() if not (shown and LEFT_OUT in line)]
            lines += [*recording.whole.warnings, *recording.data.notes]
            ended = endings(recording, setup.currency, reads)
            lines += [line for due, line in ended if due <= self._data_ends[name]]
            lines += [
                f"{gap.sentence}. No interest is counted there, so an edge must hold without the "
                "slow drift in spot"
                for gap in unpaid_gaps(recording, trial.start(trial.span(data)))
            ]
            if prices.instrument.has_ask and setup.contracts[name].spread is not None:
                lines.append(
                    "Its own bid and ask give the cost of each fill, so `spread` is not used "
                    "there. To add to that cost, give `commission`."
                )
            for line in dict.fromkeys(lines):
                concerned.setdefault(line, []).append(name)
        return [
            told
            for line, names in concerned.items()
            for told in (
                [line] if len(names) == len(data) else [f"{name}: {line}" for name in names]
            )
        ]


def _strategy_keys(spec: Spec, folder: StudyFolder) -> Entry:
    """Give the keys of a `[[trials]]` block that name its strategy."""
    if spec.folder and (home := absolute_folder(spec.label)):
        label = spec.label.removeprefix(home)
        return {"strategy": label, "folder": folder.relative(Path(home)), "absolute": True}
    if spec.folder:
        return {"strategy": spec.label, "folder": folder.relative(spec.folder)}
    return {"strategy": spec.label} | ({"from_python": True} if spec.from_python else {})


def _blend_keys(setup: BacktestSetup, folder: StudyFolder) -> Entry:
    specs = [member.spec for member in setup.members]
    entry: Entry = {"strategies": list(dict.fromkeys(spec.grid for spec in specs))}
    if homes := [spec.folder for spec in specs if spec.folder]:
        entry["folder"] = folder.relative(homes[0])
    return entry | ({"from_python": True} if any(spec.from_python for spec in specs) else {})


class _PieceReader:
    """Gives a series' pieces up to any time `until`, and notes what a live feed must go on from."""

    def __init__(self, prices: Prices, until: int | None, progress: Progress) -> None:
        self._prices = prices
        self._until = until
        self._progress = progress
        self.last_piece = pl.DataFrame()
        self.contracts: list[str] = []
        self.last_time = 0

    def __iter__(self) -> Iterator[Columns]:
        prices = self._prices
        rows = 0
        for piece in prices.pieces():
            rows += len(piece)
            self._progress(f"Reading {prices.name}", rows, None)
            times = piece["time"].to_physical().to_numpy()
            self.last_time = int(bar_closes(prices.instrument, times[-1:])[0])
            if self._until is not None and self.last_time > self._until:
                known = bar_closes(prices.instrument, times)
                piece = piece.head(int(np.searchsorted(known, self._until, side="right")))
            if len(piece):
                self.last_piece = piece
                self.contracts = with_new_contracts(
                    self.contracts, piece.get_column("contract", default=None)
                )
                yield columns_of(piece)
        if self.last_piece.is_empty():
            raise InputError(f"The rates that convert {prices.name} end before its prices begin.")


def with_new_contracts(codes: list[str], column: pl.Series | None) -> list[str]:
    """Give the codes of a future's contracts so far, with any that a further piece rolls into."""
    if column is None:
        return codes
    runs = column.rle().struct.field("value").to_list()
    return codes + runs[1:] if codes[-1:] == runs[:1] else codes + runs
