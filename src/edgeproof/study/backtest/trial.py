"""A backtest: a trial on instruments that are dealt at their quotes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path
from typing import cast

import numpy as np

from edgeproof.arrays import Records
from edgeproof.engine.accounting.account import Ledgers
from edgeproof.engine.allocation.spreads import with_spreads
from edgeproof.engine.loop import Engine
from edgeproof.engine.replay.recording import Recordings
from edgeproof.errors import InputError
from edgeproof.market.instrument import shared_zone
from edgeproof.market.units import SECOND
from edgeproof.market.zones import format_time, from_moment
from edgeproof.stats.returns import Returns
from edgeproof.strategies.specs import Scalar, Spec
from edgeproof.strategies.user.hidden_data.file_watch import Watch
from edgeproof.study.backtest.experiments import experiments
from edgeproof.study.backtest.figures import backtest_output
from edgeproof.study.backtest.setup import BacktestSetup
from edgeproof.study.settings import OPTIONS, with_paths
from edgeproof.study.store.results import TrialResult
from edgeproof.study.strategy_trial import EngineRun, Findings, StrategyTrial, traits_of
from edgeproof.study.trial import TrialOutput, TrialTraits


@dataclass(frozen=True, eq=False)
class Backtest(StrategyTrial[Recordings, Ledgers]):
    setup: BacktestSetup

    @property
    def spec(self) -> Spec:
        return self.setup.spec

    @property
    def name(self) -> str:
        return self.setup.name

    @property
    def key(self) -> str:
        return self.setup.key

    @property
    def lineage(self) -> str:
        return self.setup.lineage

    @cached_property
    def traits(self) -> TrialTraits:
        return traits_of(self.spec, self.setup.settings.timeout, selects=bool(self.setup.members))

    def names(self) -> TrialResult:
        setup = self.setup
        spec = self.spec
        shown = with_paths(setup.own_settings, lambda path: Path(str(path)).name)
        settings = {key.rstrip("_"): shown[key] for key in shown if OPTIONS[key].names_trial}
        if isinstance(stated := settings.get("instruments"), dict):
            settings["instruments"] = [
                f"{name} {column}={text}"
                for name in stated
                for column, text in stated[name].items()
            ]
        is_yield = setup.instruments[0].is_yield
        zone = shared_zone(setup.instruments)
        return TrialResult(
            trial=self.key,
            instrument=self.name,
            strategy=spec.label,
            family=spec.name,
            parameters=dict(spec.values),
            settings=cast(dict[str, Scalar | list[Scalar]], settings),
            zone=zone.name if zone else None,
            group=setup.settings.group,
            currency=setup.currency,
            unit="yield" if is_yield else "price",
            is_yield=is_yield,
            yardstick=spec.family.is_benchmark,
            user_written=spec.family.user_written,
            simulated=setup.settings.simulated,
            sealed_from=setup.settings.holdout,
            ruled_out=list(setup.settings.rule_out),
        )

    def span(self, data: Recordings) -> tuple[int, int]:
        samples = [recording.whole for recording in data.values()]
        first = min(sample.first_time for sample in samples)
        return first, max(sample.last_time for sample in samples)

    def start(self, span: tuple[int, int]) -> int:
        start = self.setup.pinned or self.setup.settings.start
        first_time, last_time = span
        if not isinstance(start, datetime):
            return (first_time + int(start * (last_time - first_time))) // SECOND * SECOND
        instrument = self.setup.instruments[0]
        time = from_moment(start, instrument.zone)
        if time > last_time:
            raise InputError(
                f"`start={start.isoformat(' ')}` is after the end of {self.name}, at "
                f"{format_time(last_time, zoned=instrument.zoned)}. Give an earlier start."
            )
        return time

    def engine(self, data: Recordings, start: int) -> Engine[Recordings, Ledgers]:
        return Engine(self.setup.allocator(start), self.setup.account(start))

    def output(self, run: EngineRun[Recordings, Ledgers]) -> TrialOutput:
        return backtest_output(self.setup, self._as_seen(run))

    def experiments(
        self, run: EngineRun[Recordings, Ledgers], returns: Returns, watch: Watch
    ) -> Findings:
        return experiments(self.setup, self._as_seen(run), returns, watch)

    def _as_seen(self, run: EngineRun[Recordings, Ledgers]) -> EngineRun[Recordings, Ledgers]:
        return replace(run, data=with_spreads(run.data, self.setup.costs))

    def read(self, data: Recordings) -> dict[str, Records]:
        read = {}
        for name, recording in data.items():
            columns = {
                f"{name} {series.name}": (series.known, series.values)
                for series in recording.series(self.spec.family.reads)
            }
            for clock in self.setup.clocks_of(name):
                events = recording.clocks[clock]
                columns[f"{name}, {clock}"] = events["time"], events["price"]
            for label, pair in columns.items():
                read[label] = recording.cache.get(("read", label), partial(_side_by_side, pair))
        return read

    def portable(self, data: Recordings) -> Recordings:
        return {name: recording.portable() for name, recording in data.items()}


def _side_by_side(columns: Sequence[Records]) -> Records:
    return np.column_stack([np.array(column).view(np.int64) for column in columns])
