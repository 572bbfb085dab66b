"""A trial carried on past its study: the backtest's own engine, fed small pieces."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from edgeproof.arrays import Records
from edgeproof.evaluation.execution import QuoteExecution
from edgeproof.evaluation.recording import Recording
from edgeproof.evaluation.targets import Market, Targets
from edgeproof.market.quotes import Columns
from edgeproof.market.zones import as_moment
from edgeproof.study.folder import StudyFolder
from edgeproof.study.progress import Progress
from edgeproof.study.quoted_batches import QuotedBatch
from edgeproof.study.quoted_trials import QuotedTrial
from edgeproof.study.records import TrialRecord
from edgeproof.study.signals import replayed


@dataclass(frozen=True)
class Decision:
    time: str
    """When it was made, in ISO 8601."""
    position: float
    forecast: float | None
    price: float
    """The mid that it was made on."""
    profit: float
    """The instrument's net return since the study's data ended, marked at `price`."""
    total_profit: float
    """The same since the study's start."""
    instrument: str


class LiveTrial:
    """Replays the study's data, then takes new pieces."""

    def __init__(
        self,
        folder: StudyFolder,
        record: TrialRecord,
        batch: QuotedBatch,
        trial: QuotedTrial,
        progress: Progress,
    ) -> None:
        ((_, market),) = batch.load([trial], progress)
        self._batch, self._trial = batch, trial
        self.passes = batch.passes(trial)
        self._engine, targets, self._holdings = replayed(folder, record, trial, market)
        assert isinstance(self._engine.execution, QuoteExecution)
        self._before = self._engine.execution.profits
        self.positions = dict.fromkeys(market, 0.0)
        self._foretold: dict[str, tuple[int, float]] = {}
        for name, decisions in targets.decisions.items():
            self.positions[name] = float(decisions["position"][-1]) if len(decisions) else 0.0
        self._at_the_close()

    def feed(self, pieces: Mapping[str, Columns]) -> list[Decision]:
        """The new rows of some of its instruments."""
        news = {name: self.passes[name].recorder.feed(piece) for name, piece in pieces.items()}
        if not any(news.values()):
            return []
        market = {
            name: news.get(name) or one.recorder.nothing() for name, one in self.passes.items()
        }
        targets, holdings = self._engine.feed(market)
        self._holdings |= {name: holding for name, holding in holdings.items() if len(holding.net)}
        decisions = self._decisions(targets, market) + self._at_the_close()
        return sorted(decisions, key=lambda decision: decision.time)

    def _at_the_close(self) -> list[Decision]:
        """A day's bar is decided on when the market shuts, and not when the next row proves it."""
        closing = self._batch.unfinished(self._trial, only_if_over=True)
        return self._decisions(self._engine.peek(closing), closing) if closing else []

    def _decisions(self, targets: Targets, market: Market) -> list[Decision]:
        found = []
        for name, decisions in targets.decisions.items():
            if not len(decisions):
                continue
            events = self._events(market[name], decisions)
            prices = np.round(events["price"] - events["adjustment"], 9).tolist()
            totals = self._holdings[name].profit_at(events).tolist()
            zoned = market[name].calendar.instrument.zoned
            for decision, price, total in zip(decisions, prices, totals, strict=True):
                time, forecast, position = decision.item()[:3]
                if self._foretold.get(name) != (time, position) or "open_time" not in (
                    events.dtype.names or ()
                ):
                    moment, gained = (
                        as_moment(time, zoned=zoned).isoformat(),
                        round(total - self._before[name], 12),
                    )
                    found.append(
                        Decision(
                            moment,
                            position,
                            None if np.isnan(forecast) else forecast,
                            price,
                            gained,
                            round(total, 12),
                            name,
                        )
                    )
                self._foretold[name], self.positions[name] = (time, position), position
        return found

    def _events(self, recording: Recording, decisions: Records) -> Records:
        """Those that the decisions were made on."""
        clocks = [
            recording.clocks[clock]
            for clock, _ in self._trial.wanted(recording.calendar.instrument.name)
        ]
        if len(clocks) == 1:
            return clocks[0][-len(decisions) :]
        events = np.sort(np.concatenate(clocks), order="time")
        return events[np.searchsorted(events["time"], decisions["time"])]
