"""A trial carried on past its study, by the backtest's own clock, features and fills."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from edgeproof.arrays import Floats, Records
from edgeproof.evaluation.accounts import interest
from edgeproof.evaluation.ledger import Ledger, Marks
from edgeproof.evaluation.tape import QUOTE, Recorder
from edgeproof.market.quotes import Columns, columns_of
from edgeproof.market.zones import as_moment
from edgeproof.study.progress import Progress
from edgeproof.study.reopening import Reopened


@dataclass(frozen=True)
class Decision:
    time: str
    """When it was made, in ISO 8601."""
    position: float
    forecast: float | None
    price: float
    """The mid that it was made on."""
    profit: float
    """The net return since the study's data ended, with what is open marked at `price`."""
    total_profit: float
    """The same since the study's start."""


class LiveTrial:
    """Replays the study's data, then takes new pieces. `tail` is the last piece of that data."""

    def __init__(self, again: Reopened, progress: Progress) -> None:
        trial, prices = again.trial, again.batch.prices
        self._request, self._zoned = trial.tape_request, trial.instrument.zoned
        self._recorder = Recorder(prices.calendar, [self._request])
        self._decider = trial.strategy().start(trial.schedule(again.kept.start))
        self._start, self._carry = again.kept.start, trial.rates.carry
        commission = trial.instrument.gap(trial.settings.commission)
        self._ledger = Ledger(commission, is_yield=trial.instrument.is_yield)
        self._positions, self._fills = np.empty(0), np.empty(0, QUOTE)
        self._in_sample = 0  # orders from before the start, whose fills are not dealt
        self._last_mark, self._carried = np.empty(0, QUOTE), 0.0

        news, rows, self.tail = [], 0, pl.DataFrame()
        for self.tail in prices.pieces():
            rows += len(self.tail)
            progress(f"Replaying {prices.name}", rows, None)
            news.append(self._recorder.feed(columns_of(self.tail))[self._request])
        points, fills, marks = (np.concatenate(parts) for parts in zip(*news, strict=True))
        marks = np.concatenate([marks, self._recorder.latest(self._request)])
        self._calendar = prices.calendar.with_weekly_opens(marks["time"] - 1)
        decisions, equity = self._advance(points, fills, marks)
        self.position = float(decisions["position"][-1]) if len(decisions) else 0.0
        self._before = float(equity[-1]) if len(equity) else 0.0

    def feed(self, piece: Columns) -> list[Decision]:
        points, fills, marks = self._recorder.feed(piece)[self._request]
        if not (len(points) or len(fills) or len(marks)):
            return []
        decisions, equity = self._advance(points, fills, marks)
        points = points[len(points) - len(decisions) :]
        self.position = float(decisions["position"][-1]) if len(decisions) else self.position
        prices = np.round(points["price"] - points["adjustment"], 9).tolist()
        return [
            Decision(
                as_moment(time, zoned=self._zoned).isoformat(),
                position,
                None if np.isnan(forecast) else forecast,
                price,
                round(total - self._before, 12),
                round(total, 12),
            )
            for (time, forecast, position), price, total in zip(
                decisions.tolist(), prices, equity.tolist(), strict=False
            )
        ]

    def _advance(self, points: Records, fills: Records, marks: Records) -> tuple[Records, Floats]:
        """The new decisions; the net return at each, and then at the last mark of all."""
        decisions = self._decider.feed(points)
        self._in_sample += len(points) - len(decisions)
        skipped = min(self._in_sample, len(fills))
        self._in_sample -= skipped
        self._fills = np.concatenate([self._fills, _by_stamp(fills[skipped:])])
        self._positions = np.append(self._positions, decisions["position"])

        # Value the book at each decision as well, so that its profit can't depend on the pieces.
        own = _as_marks(points[len(points) - len(decisions) :])
        since = max([self._start, *self._last_mark["sequence"]])
        quotes = np.concatenate([own, _by_stamp(marks[marks["stamp"] > since])])
        if not len(quotes):
            return decisions, np.empty(0)
        order = np.argsort(quotes["sequence"], kind="stable")
        quotes = quotes[order]
        earned = interest(self._calendar, self._carry, np.concatenate([self._last_mark, quotes]))
        valued = Marks.of(quotes, self._carried + earned[-len(quotes) :])
        self._last_mark, self._carried = quotes[-1:], float(valued.carried[-1])
        due = int(np.searchsorted(self._fills["sequence"], quotes["sequence"][-1], side="right"))
        dealt, self._fills = self._fills[:due], self._fills[due:]
        positions, self._positions = self._positions[:due], self._positions[due:]
        equity, _ = self._ledger.feed(valued, dealt, valued.rows_of(dealt), positions)
        return decisions, np.append(equity[np.argsort(order)[: len(own)]], equity[-1])


def _by_stamp(quotes: Records) -> Records:
    """Points have no row numbers, so here quotes are ordered by their stamps."""
    ordered = quotes.copy()
    ordered["sequence"] = quotes["stamp"]
    return ordered


def _as_marks(points: Records) -> Records:
    marks = np.empty(len(points), QUOTE)
    mids = points["price"] - points["adjustment"]
    marks["sequence"] = marks["time"] = points["time"]
    marks["stamp"] = points["time"] - ("open_time" in (points.dtype.names or ()))
    marks["bid"], marks["ask"] = mids - points["spread"] / 2, mids + points["spread"] / 2
    marks["adjustment"], marks["rolls"] = points["adjustment"], points["rolls"]
    return marks
