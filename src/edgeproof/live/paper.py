"""A trial carried on past its study: the backtest's own engine, fed small pieces."""

import math
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import polars as pl

from edgeproof.data.prices import Prices
from edgeproof.live.account import AccountOptions
from edgeproof.live.feed.faults import FeedFaults
from edgeproof.live.paper_leg import Decision, PaperLeg
from edgeproof.live.rates import RateSource
from edgeproof.live.replay import Replayer
from edgeproof.live.sizing import order_sizers
from edgeproof.live.standing import broker_of
from edgeproof.market.quotes import Columns, Quoter
from edgeproof.market.units import Distance
from edgeproof.market.zones import Zone
from edgeproof.settings.progress import Progress
from edgeproof.study.backtest.loader import BacktestBatch
from edgeproof.study.backtest.trial import Backtest
from edgeproof.study.store.records import TrialRecord


class LiveTrial:
    """Replays the study's data, and then takes new pieces."""

    def __init__(
        self,
        replayer: Replayer,
        record: TrialRecord,
        batch: BacktestBatch,
        trial: Backtest,
        account: AccountOptions,
        rates: RateSource,
        closed: Sequence[int],
        complain: Callable[[str], None],
        progress: Progress,
    ) -> None:
        setup = trial.setup
        batch.gives_orders = True
        ((_, data),) = batch.load([trial], progress)
        run = replayer.run(record, trial, data)
        sizers = order_sizers(setup, record.result, data, account, rates)
        self._batch = batch
        self._trial = trial
        self._passes = batch.passes(trial)
        self._engine = run.engine
        self.faults = FeedFaults(setup, data, closed, complain)
        self.legs = {
            name: PaperLeg(
                broker_of(run.engine, name),
                setup.clocks_of(name),
                run.postings[name],
                self._passes[name].contracts,
                account.restated(setup.contracts[name]).tick,
                sizers.get(name),
            )
            for name in data
        }
        for name, leg in self.legs.items():
            if record.result.sealed_from:
                leg.keep_sealed()
            leg.start(run.targets.decisions[name], data[name])
            self._passes[name].recorder.keeps_path = (
                leg.rests_orders or setup.sees_its_fills or not len(run.targets)
            )
        conversions = [sizer.conversion for sizer in sizers.values()]
        conversions += [each.data.conversions.get(setup.currency or "") for each in data.values()]
        self._rates = {rate for each in conversions if each for rate in each.histories}
        self.at_the_close()

    @property
    def histories(self) -> list[tuple[Prices, pl.DataFrame]]:
        """Each instrument's series with its last rows, which a feed must carry on."""
        series = self._batch.dataset.instruments
        return [(series[name], finished.tail) for name, finished in self._passes.items()]

    @property
    def zone(self) -> Zone | None:
        """The clock on which a time with no zone is read."""
        return self._trial.setup.instruments[0].zone

    def feed(self, pieces: Mapping[str, Columns]) -> list[Decision]:
        """Take the new rows of some of its instruments, and give the decisions that follow.

        A row that may lead to an order with no decision is fed by itself, so that the order is
        the same in pieces of any size.
        """
        self.faults.check(pieces)
        turns = {time for name in pieces for time in self.legs[name].turning_times(pieces[name])}
        if not turns:
            return self._feed_piece(pieces)
        cuts = sorted(turns | {time + 1 for time in turns})
        decisions = []
        for since, until in pairwise([-math.inf, *cuts, math.inf]):
            parts = {name: _between(piece, since, until) for name, piece in pieces.items()}
            decisions += self._feed_piece(
                {name: part for name, part in parts.items() if len(part["time"])}
            )
        return decisions

    def _feed_piece(self, pieces: Mapping[str, Columns]) -> list[Decision]:
        for name, piece in pieces.items():
            self.legs[name].note_contracts(piece)
            self._extend_rates(name, piece)
        news = {name: self._passes[name].recorder.feed(piece) for name, piece in pieces.items()}
        if not any(news.values()):
            return []
        data = {
            name: news.get(name) or finished.recorder.nothing()
            for name, finished in self._passes.items()
        }
        targets, ledgers = self._engine.feed(data)
        decisions = []
        for name, leg in self.legs.items():
            decisions += leg.feed(targets.decisions[name], data[name], ledgers[name])
        decisions = [*map(self.faults.without_unknown_profit, decisions)]
        decisions += self.at_the_close()
        return _with_rolls_netted(sorted(decisions, key=lambda decision: decision.time))

    def _extend_rates(self, name: str, piece: Columns) -> None:
        """Carry on each rate that is the price of one of the instruments in the feed."""
        instrument = self._passes[name].recording.instrument
        for rate in self._rates:
            if rate.pair == instrument.pair:
                quotes = Quoter(instrument, Distance(0)).feed(piece)
                rate.extend(quotes.time, (quotes.bid + quotes.ask) / 2)

    def at(self, now: int) -> list[Decision]:
        """Give the decisions that are due by a time, with no new row."""
        decisions = self.at_the_close(now)
        restarts = [decision for leg in self.legs.values() for decision in leg.at(now)]
        return [*decisions, *map(self.faults.without_unknown_profit, restarts)]

    def at_the_close(self, now: int | None = None) -> list[Decision]:
        """Decide on a day's bar when the market shuts, and not when the next row proves it."""
        closing = self._batch.unfinished(self._trial, now)
        if closing is None:
            return []
        targets = self._engine.peek(closing)
        return [
            self.faults.without_unknown_profit(decision)
            for name, leg in self.legs.items()
            for decision in leg.foretell(targets.decisions[name], closing[name])
        ]


def _with_rolls_netted(decisions: list[Decision]) -> list[Decision]:
    """Let each roll open what is decided before the next quote, so that nothing is dealt twice."""
    netted: list[Decision] = []
    openings: dict[str, int] = {}
    for decision in decisions:
        if decision.roll:
            openings[decision.instrument] = len(netted)
        elif (place := openings.get(decision.instrument)) is not None:
            netted[place] = replace(
                netted[place],
                position=decision.position,
                orders=decision.orders,
                units=decision.units,
                order=decision.units,
            )
            decision = replace(decision, order=decision.order and 0.0)
        netted.append(decision)
    return netted


def _between(piece: Columns, since: float, until: float) -> Columns:
    rows = slice(bisect_left(piece["time"], since), bisect_left(piece["time"], until))
    return {name: column[rows] for name, column in piece.items()}
