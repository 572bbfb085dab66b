"""From a study to the positions to hold now."""

import sys
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from io import BufferedIOBase
from pathlib import Path
from typing import TYPE_CHECKING, TextIO, Unpack

import polars as pl

from edgeproof.api.study_result import StudyResult, folder_of
from edgeproof.engine.execution.working_orders import RestingOrder
from edgeproof.errors import InputError
from edgeproof.live.account import AccountKeywords, AccountOptions, SignalKeywords, SignalOptions
from edgeproof.live.feed.options import FeedKeywords, FeedOptions
from edgeproof.live.journal import Journal
from edgeproof.live.newer_data import pairs_in_hand
from edgeproof.live.paper import LiveTrial
from edgeproof.live.paper_leg import Decision
from edgeproof.live.rates import RateSource
from edgeproof.live.replay import (
    Replayer,
    finished_records,
    matching_records,
    stand_in_for,
    why_unusable,
)
from edgeproof.live.session import PaperSession
from edgeproof.live.signal import Signal
from edgeproof.live.signals import signals
from edgeproof.market.zones import from_moment
from edgeproof.settings.declare import Data, PathLike
from edgeproof.settings.messages import spelt
from edgeproof.settings.progress import Progress, silent
from edgeproof.stats.verdict import Verdict
from edgeproof.study.backtest.loader import BacktestBatch
from edgeproof.study.backtest.trial import Backtest
from edgeproof.study.planner import Planner
from edgeproof.study.run.reopen import reopen
from edgeproof.study.run.upgrade import opened
from edgeproof.study.settings import listed
from edgeproof.study.store.folder import StudyFolder
from edgeproof.study.store.records import TrialRecord

if TYPE_CHECKING:
    from edgeproof.api.studies import Strategy


def signal(
    study: StudyResult | PathLike,
    data: Data = (),
    *,
    strategy: "Strategy | Sequence[Strategy]" = (),
    trust: bool = False,
    progress: Progress = silent,
    **account: Unpack[SignalKeywords],
) -> list[Signal]:
    """For each trial in a study folder, and each of its instruments, the position to hold now.

    Args:
        study: A study, or its folder. It is not changed.
        data: Any newer data, which may overlap the study's.
        strategy: The SPEC or id of each trial to give, or the very object that was given to
            `run`. By default all are given.
        trust: Run the Python files that the study names, though you never have.
        progress: Called with what is being done, how much is done, and the total if known.
        account: To size orders: `capital=100_000`, `currency="USD"`, `target_vol="10%"` and so on.

    Example:
        >>> [(one.strategy, one.position) for one in edgeproof.signal("study", "today.csv")]
    """
    options = SignalOptions.check(account)
    with opened(folder_of(study)) as folder:
        given = study.given if isinstance(study, StudyResult) else ()
        return signals(
            folder, listed(data), listed(strategy), given, options, progress, trust=trust
        )


class PaperKeywords(FeedKeywords, AccountKeywords, total=False):
    """How to read the feed, and the account to size the orders for."""


def _to_stderr(message: str) -> None:
    print(spelt(message), file=sys.stderr, flush=True)


class Paper:
    """One of a study's trials, carried on with live quotes. It sends no orders.

    Args:
        study: A study, or its folder. Its data is the history.
        strategy: The trial's SPEC or id, or the very object that was given to `run`.
        instrument: Which one, if the strategy ran on several.
        state: A file in which to keep its place. If that is there, it goes on from where it was.
            Another process is refused it meanwhile.
        trust: Run the Python file that the study names, though you never have.
        complain: Told of each quote that is skipped.
        options: How to read the feed where it differs from the data, such as `decimal="comma"`;
            and the account where it differs from the study's, such as `capital=100_000`.

    Example:
        >>> paper = edgeproof.Paper("study", "smbr:delta=10pip")
        >>> paper.quote("2024-01-08 10:00:01", bid=1.0950, ask=1.0951)
    """

    def __init__(
        self,
        study: StudyResult | PathLike,
        strategy: "Strategy",
        instrument: str | None = None,
        *,
        state: PathLike | None = None,
        trust: bool = False,
        complain: Callable[[str], None] = _to_stderr,
        progress: Progress = silent,
        **options: Unpack[PaperKeywords],
    ) -> None:
        given = dict(options)
        sizing = {key: given.pop(key) for key in AccountOptions.model_fields if key in given}
        account = AccountOptions.check(sizing)
        feed_options = FeedOptions.check(given)
        with opened(folder_of(study)) as folder:
            records = finished_records(folder)
            record = _only_trial(records, strategy, instrument)
            objects = study.given if isinstance(study, StudyResult) else ()
            stand_in = stand_in_for(record, strategy, objects)
            batch, trial = _reopened(folder, record, stand_in, trust=trust)
            account.check_capital(in_the_study=bool(trial.setup.settings.capital))
            account.check_names(record.instruments)
            rates = RateSource(account.conversion, pairs_in_hand(folder, records, {}))
            replayer = Replayer(folder, records)
            self._live = LiveTrial(
                replayer,
                record,
                batch,
                trial,
                account,
                rates,
                feed_options.closed,
                complain,
                progress,
            )
        if note := replayer.notes.get(record.id):
            complain(note)
        self.trial: str = record.id
        self.verdict: Verdict | None = Signal.of(record).verdict
        journal = state and Journal(Path(state).expanduser(), record.id, record.span[1])
        self._session = PaperSession(self._live, journal or None, complain, feed_options)

    @property
    def positions(self) -> dict[str, float]:
        """The position to hold now in each instrument."""
        return {name: leg.position for name, leg in self._live.legs.items()}

    @property
    def position(self) -> float:
        """The position to hold now, for a trial on one instrument."""
        if len(self.positions) > 1:
            raise AttributeError("A portfolio has a position in each instrument: see `positions`.")
        return next(iter(self.positions.values()))

    @property
    def orders(self) -> dict[str, tuple[RestingOrder, ...]]:
        """The orders that should be resting now in each instrument."""
        return {name: leg.orders for name, leg in self._live.legs.items()}

    @property
    def units(self) -> dict[str, float | None]:
        """With a capital, the whole lots to hold now in each instrument."""
        return {name: leg.units for name, leg in self._live.legs.items()}

    def quote(self, time: datetime | str | float, **columns: float | str | None) -> list[Decision]:
        """Take one row in plain columns, such as `bid` and `ask`. Gives any new decisions."""
        cells = {"time": time, **columns}
        texts = {name: None if value is None else str(value) for name, value in cells.items()}
        self._session.take(("row", texts))
        return self._session.hand_over()

    def quotes(self, rows: pl.DataFrame) -> list[Decision]:
        """As `quote`, for many rows at once, which is far quicker."""
        self._session.take(("begin", 0))
        self._session.take(("lines", rows.write_csv().splitlines()))
        return self._session.hand_over()

    def at(self, time: datetime) -> list[Decision]:
        """Tell it the time, so that it decides on a bar at its close and not at the next quote.

        Every quote before that time must have been given.
        """
        self._session.take(("time", from_moment(time, self._live.zone)))
        return self._session.hand_over()

    def follow(self, stream: BufferedIOBase) -> Iterator[Decision]:
        """Read CSV, header first, until it ends. Whatever has arrived is decided on at once.

        A decision counts as given once the next is asked for, or the loop is left.
        """
        return self._session.follow(stream)

    def relay(self, stream: BufferedIOBase, out: TextIO) -> None:
        """As `follow`, but write each decision to `out` as a line of JSON, as the command does."""
        self._session.relay(stream, out)


def _only_trial(
    records: Sequence[TrialRecord], strategy: object, instrument: str | None
) -> TrialRecord:
    matches = matching_records(records, strategy, instrument)
    if len(matches) > 1:
        listing = ", ".join(f"{match.id} ({match.result.instrument})" for match in matches[:10])
        raise InputError(
            f"{len(matches)} trials run {strategy}. Pick one with `instrument`, or give its id "
            f"from summary.json as the strategy: {listing}."
        )
    return matches[0]


def _reopened(
    folder: StudyFolder, record: TrialRecord, stand_in: object, *, trust: bool
) -> tuple[BacktestBatch, Backtest]:
    result = record.result
    if reason := why_unusable(record, stand_in):
        raise InputError(f"{result.strategy} on {result.instrument} cannot go live. {reason}")
    batch, trial = reopen(folder, record, Planner(), trust=trust, strategy=stand_in)
    if not (isinstance(batch, BacktestBatch) and isinstance(trial, Backtest)):
        raise InputError(
            f"{result.strategy} has no feed of quotes. For its positions, use edgeproof signal."
        )
    return batch, trial
