"""The position that each of a study's trials holds now, and the orders that lead to it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, TypeAlias

from edgeproof.errors import InputError
from edgeproof.live.account import SignalOptions
from edgeproof.live.holdings import Holdings, read_held
from edgeproof.live.legs import Leg, ReplayedBacktest
from edgeproof.live.newer_data import newer_by_name, pairs_in_hand
from edgeproof.live.rates import RateSource
from edgeproof.live.replay import (
    LooksAheadError,
    Replayer,
    finished_records,
    matching_records,
    stand_in_for,
    why_unusable,
)
from edgeproof.live.signal import Signal, iso_time
from edgeproof.live.tickets import with_orders
from edgeproof.live.withholding import Fault, Reach, lag_behind
from edgeproof.settings.file_options import reading_of
from edgeproof.settings.progress import Progress
from edgeproof.study.backtest.loader import BacktestBatch
from edgeproof.study.backtest.trial import Backtest
from edgeproof.study.planner import Planner
from edgeproof.study.run.reopen import ChangedError, reopen
from edgeproof.study.store.folder import StudyFolder
from edgeproof.study.store.records import TrialRecord
from edgeproof.study.strategy_trial import StrategyTrial
from edgeproof.study.trial import AnyBatch, AnyTrial
from edgeproof.study.workers.task import failure_text

_Legs: TypeAlias = dict[str, list[Leg]]
"""The legs of each trial, by its id."""


def signals(
    folder: StudyFolder,
    newer: Sequence[object],
    picked: Sequence[object],
    given: Sequence[object],
    options: SignalOptions,
    progress: Progress,
    *,
    trust: bool,
) -> list[Signal]:
    """Give the signals of the trials that are `picked`, or of all if none is.

    `given` are the strategies that the study was run with from Python, if they are at hand.
    """
    everything = [record for record in finished_records(folder) if not record.result.imported]
    if not everything:
        raise InputError(
            f"{folder.path} holds only results made elsewhere, which give no position."
        )
    ids = {record.id for strategy in picked for record in matching_records(everything, strategy)}
    records = [record for record in everything if record.id in ids or not picked]
    has_capital = any(record.entry.get("capital") for record in records)
    options.check_capital(in_the_study=has_capital)
    options.check_names([*dict.fromkeys(name for each in everything for name in each.instruments)])
    files = newer_by_name(everything, newer, converts=has_capital or bool(options.capital))
    rates = RateSource(options.conversion, pairs_in_hand(folder, everything, files))
    objects = [strategy for strategy in picked if not isinstance(strategy, str)] or given
    legs: _Legs = {}
    batches = _reopened(folder, records, files, objects, legs, trust=trust)
    replayer = Replayer(folder, everything)
    for batch, trials in batches.items():
        if isinstance(batch, BacktestBatch):
            batch.gives_orders = True
        for trial, data in batch.load(list(trials), progress):
            for record in trials[trial]:
                progress("Deciding", len(legs), len(records))
                replay = _replay(replayer, record, batch, trial, data)
                legs[record.id] = (
                    [*replay.legs(options, rates)]
                    if isinstance(replay, ReplayedBacktest)
                    else replay
                )
    return _with_orders([legs[record.id] for record in _latest_versions(records, legs)], options)


def _reopened(
    folder: StudyFolder,
    records: Sequence[TrialRecord],
    newer: Mapping[str, Sequence[object]],
    objects: Sequence[object],
    legs: _Legs,
    *,
    trust: bool,
) -> dict[AnyBatch, dict[AnyTrial, list[TrialRecord]]]:
    """Plan each trial again. One that can't be planned is given a leg in `legs` that says why."""
    planner = Planner()
    share_their_data = len({str(record.files) for record in records}) == 1
    batches: dict[AnyBatch, dict[AnyTrial, list[TrialRecord]]] = {}
    for record in records:
        stand_in = stand_in_for(record, record.id, objects)
        if reason := why_unusable(record, stand_in):
            legs[record.id] = [Leg(Signal.of(record, reason))]
            continue
        try:
            batch, trial = reopen(
                folder, record, planner, trust=trust, newer=newer, strategy=stand_in
            )
            batches.setdefault(batch, {}).setdefault(trial, []).append(record)
        except InputError as error:
            if share_their_data and not (record.entry.get("folder") or stand_in):
                raise
            legs[record.id] = _changed(record, str(error))
    return batches


def _changed(record: TrialRecord, note: str) -> list[Leg]:
    """Give the leg of a trial that is not the one that was judged, and so has no verdict."""
    return [Leg(replace(Signal.of(record, note), verdict=None, reason=None))]


def _replay(
    replayer: Replayer,
    record: TrialRecord,
    batch: AnyBatch,
    trial: AnyTrial,
    data: object,
) -> ReplayedBacktest | list[Leg]:
    """Run a trial on. One that is no backtest, or that fails, has nothing to size."""
    assert isinstance(trial, StrategyTrial)
    try:
        run = replayer.run(record, trial, data)
        if isinstance(batch, BacktestBatch) and isinstance(trial, Backtest):
            return ReplayedBacktest(record, batch, trial, run, replayer.notes.get(record.id, ""))
    except LooksAheadError as error:
        return [Leg(replace(Signal.of(record, str(error)), verdict="looks-ahead", reason=None))]
    except ChangedError as error:
        return _changed(record, str(error))
    except Exception as error:
        return _changed(record, f"It failed: {failure_text(error)}")
    signal = replace(Signal.of(record), time=iso_time(record, trial.span(data)[1]))
    return [
        Leg(replace(signal, instrument=name).deciding(record, decisions), fault=_wild(data, name))
        for name, decisions in run.targets.decisions.items()
    ]


def _wild(data: object, trade: str) -> Fault | None:
    """Give the fault of a swaption package whose value may come of a wrong quote."""
    from edgeproof.study.swaptions.histories import Histories
    from edgeproof.study.swaptions.trade_notes import far_value

    far = far_value(data, trade) if isinstance(data, Histories) else None
    return Fault("wild", far) if far else None


def _latest_versions(records: Sequence[TrialRecord], legs: _Legs) -> Iterator[TrialRecord]:
    """Leave out each trial that gives no position, if another version of it is there."""
    results = (record.result for record in records)
    versions = [
        (result.instrument, result.strategy, str(result.settings | {"start": 0}))
        for result in results
    ]
    works = [legs[record.id][0].signal.position is not None for record in records]
    working = set(compress(versions, works))
    last_place = {version: place for place, version in enumerate(versions)}
    for place, version in enumerate(versions):
        if works[place] or (version not in working and last_place[version] == place):
            yield records[place]


def _with_orders(trials: Sequence[Sequence[Leg]], options: SignalOptions) -> list[Signal]:
    """Withhold the legs whose data is at fault, and net the others against what is held."""
    reaches = {leg.signal.instrument: leg.reach for legs in trials for leg in legs if leg.reach}
    # Trials that ran apart may cover different years, so only an update shows one to be behind.
    moved_on = [reach for reach in reaches.values() if reach.has_moved_on]
    holdings = None
    if options.held:
        codes = {leg.signal.instrument: leg.codes for legs in trials for leg in legs}
        yields = [name for name, reach in reaches.items() if reach.instrument.is_yield]
        with reading_of("held", options.file_option) as reading:
            holdings = read_held(options.held, codes, yields, reading)
    signals = []
    for legs in trials:
        others = [*moved_on, *(leg.reach for leg in legs if leg.reach)]
        for leg in legs:
            signals += _signals_of(leg, others, holdings)
    if holdings and holdings.strangers:
        names = ", ".join(sorted(holdings.strangers)[:10])
        signals[-1] = signals[-1].noting(f"No order is given for {names}, which no trial trades.")
    return signals


def _signals_of(leg: Leg, others: Sequence[Reach], holdings: Holdings | None) -> list[Signal]:
    signal = leg.signal
    if fault := (leg.reach and lag_behind(leg.reach, others)) or leg.fault:
        return [_withheld(signal, fault)]
    if leg.sizer:
        held = holdings.of(signal.instrument) if holdings else None
        return with_orders(signal, leg.sizer, held, leg.left)
    if leg.left and signal.position:
        return [signal.noting(f"It has rolled from {leg.left} into {signal.contract}.")]
    return [signal]


def _withheld(signal: Signal, fault: Fault) -> Signal:
    nothing: dict[str, Any] = dict.fromkeys(
        (
            "position",
            "units",
            "lots",
            "dv01",
            "leverage",
            "orders",
            "next_move_up",
            "next_move_down",
        )
    )
    return replace(signal, **nothing, withheld=fault.kind).noting(
        "No order is given.", fault.sentence
    )
