"""Judging all of a folder's trials together."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from edgeproof.performance.doubts import daily_doubts, reason_for
from edgeproof.performance.subjects import Provenance, Unquoted
from edgeproof.stats.held_book import AgainstFigures, HeldBook, Overlap, against_figures
from edgeproof.stats.on_demand import OnDemand
from edgeproof.stats.overfitting import grid_overfit
from edgeproof.stats.returns import Returns
from edgeproof.stats.verdict import Evidence, Judgement, had_a_chance, judge
from edgeproof.study.settings import OPTIONS
from edgeproof.study.store.folder import StudyFolder
from edgeproof.study.store.kept_book import kept_book
from edgeproof.study.store.records import CHECKS, TrialRecord
from edgeproof.study.store.results import Details, TrialResult, merged
from edgeproof.study.store.return_tables import DAILY
from edgeproof.threads import on_one_thread

_BEST_FIRST = (
    "edge",
    "unproven",
    "costs-eat-it",
    "no-edge",
    None,
    "too-little-data",
    "looks-ahead",
    "failed",
)
_NOT_OF_A_SIMULATION = ("too_good", "smoothed_prices", "holding_costs")
CHOICES = {"flat_at", *(name for name, option in OPTIONS.items() if option.selectable)}
"""The settings in which the trials of one grid may differ."""
_NOT_AUDITED = "Its code has not been audited. Name it in a run to audit it."
_UNJUDGED = Judgement()
_NO_BOOK = AgainstFigures()
_MOST_DAYS_HELD = 15_000_000
"""The returns of a study's first trials stay in memory, up to so many days in all."""


@dataclass(frozen=True)
class JudgedTrial:
    result: TrialResult
    record: TrialRecord
    days: int | None = None
    """How many daily returns it has, or None if it has no such series."""
    read_returns: Callable[[], Returns | None] = lambda: None
    judgement: Judgement = _UNJUDGED
    against: AgainstFigures = _NO_BOOK

    @property
    def returns(self) -> Returns | None:
        """Its returns with their open doubts, less the series that only its own charts show."""
        return self.read_returns()


def judged(
    folder: StudyFolder,
    records: Iterable[TrialRecord],
    outdated: Collection[str],
    before: Sequence[JudgedTrial] = (),
) -> list[JudgedTrial]:
    """Give every trial its verdict, in the order in which they were first run.

    What was found `before` serves if nothing that a verdict tests has changed since.
    """
    known = {trial.record.id: trial for trial in before}
    trials = []
    unchanged = True
    days_held = 0
    for record in sorted(records, key=lambda record: (record.number, record.id)):
        trial = known.get(record.id)
        if trial is None or record is not trial.record:
            old = trial
            trial = _opened(folder, record, stays=days_held < _MOST_DAYS_HELD)
            if old and _are_tested_alike(old, trial):
                trial = replace(trial, judgement=old.judgement, against=old.against)
            else:
                unchanged = False
        days_held += trial.days or 0
        trials.append(trial)
    if not unchanged or len(trials) != len(before):
        trials = _tested(trials, kept_book(folder))
    return [
        replace(trial, result=_result(trial, outdated=trial.record.id in outdated))
        for trial in trials
    ]


def _are_tested_alike(old: JudgedTrial, new: JudgedTrial) -> bool:
    """Tell whether an audit has left a trial's evidence as it was. It may have added doubts."""

    def doubts(trial: JudgedTrial) -> list[tuple[str, float]]:
        returns = trial.returns
        return [(doubt.name, doubt.gain.sum()) for doubt in returns.doubts] if returns else []

    same_end = (old.days, old.record.decided) == (new.days, new.record.decided)
    return same_end and doubts(old) == doubts(new)


def _tested(trials: Sequence[JudgedTrial], book: HeldBook | None = None) -> list[JudgedTrial]:
    overlaps: dict[bytes, Overlap] = {}

    def overlap_of(returns: Returns) -> Overlap | None:
        """Set the held book on a trial's days. Each calendar is done once."""
        if not (book and returns):
            return None
        if (calendar := returns.days.tobytes()) not in overlaps:
            overlaps[calendar] = book.on(returns.days)
        return overlaps[calendar]

    def evidence(trial: JudgedTrial) -> Evidence:
        returns = _returns_of(trial)
        return evidence_of(returns, trial.record.result, trial.record.renewed, overlap_of(returns))

    tested = [
        trial for trial in trials if trial.days is not None and not trial.record.result.yardstick
    ]
    attempts = [
        trial for trial in tested if had_a_chance(trial.days or 0, trial.record.result.bets)
    ]
    grids: dict[tuple[object, ...], list[JudgedTrial]] = {}
    for trial in tested:
        grids.setdefault(grid_of(trial), []).append(trial)
    with on_one_thread():  # on a busy machine, more threads take ten times as long
        overfit = {grid: _overfit(members) for grid, members in grids.items()}
        verdicts = judge(OnDemand(evidence, tested), tries=_tries(trials, attempts))
    judgements = {}
    for trial, judgement in zip(tested, verdicts, strict=True):
        reasons = (judgement.reason, reason_for(judgement.p_doubts or {}))
        judgements[trial.record.id] = replace(
            judgement,
            reason=" ".join(filter(None, reasons)) or None,
            overfit_probability=overfit[grid_of(trial)],
        )

    def against(trial: JudgedTrial) -> AgainstFigures:
        if book and (returns := trial.returns) and (overlap := overlap_of(returns)):
            return against_figures(book.name, returns, overlap)
        return _NO_BOOK

    return [
        replace(trial, judgement=judgements.get(trial.record.id, _UNJUDGED), against=against(trial))
        for trial in trials
    ]


def _returns_of(trial: JudgedTrial) -> Returns:
    returns = trial.returns
    assert returns is not None
    return returns


def _tries(trials: Sequence[JudgedTrial], attempts: Sequence[JudgedTrial]) -> int:
    """Count the attempts, those whose results are lost, and those said to be made elsewhere."""
    lost = sum(trial.record.damaged for trial in trials)
    stated = max((int(str(trial.record.entry.get("tries", 0))) for trial in trials), default=0)
    shown = sum(bool(trial.result.imported) for trial in attempts)
    return len(attempts) + lost + max(stated - shown, 0)


def grid_of(trial: JudgedTrial) -> tuple[object, ...]:
    """Give what a trial shares with its alternatives. Other costs or another start make none."""
    result = trial.record.result
    fixed = sorted(
        (key, str(value)) for key, value in result.settings.items() if key not in CHOICES
    )
    return result.instrument, result.family, *fixed


def _overfit(grid: Sequence[JudgedTrial]) -> float | None:
    tries = [trial for trial in grid if trial.days]
    return grid_overfit(OnDemand(_returns_of, tries)) if tries else None


def _opened(folder: StudyFolder, record: TrialRecord, *, stays: bool) -> JudgedTrial:
    """Give a trial whose returns are read when needed. A damaged one has none, but was a try."""
    if not folder.trials.is_whole(record):
        record = record.as_damaged()
    if DAILY not in record.tables:
        return JudgedTrial(record.result, record)

    def read() -> Returns:
        returns = folder.trials.returns(record, charted=False)
        assert returns is not None
        provenance = Provenance(returns.gross, checked_today=record.checks >= CHECKS)
        returns = with_open_doubts(returns, record.result, record.details)
        return returns.with_doubts(daily_doubts(provenance))

    days = record.tables[DAILY].length
    return JudgedTrial(record.result, record, days, cache(read) if stays else read)


def with_open_doubts(returns: Returns, result: TrialResult, details: Details) -> Returns:
    """Give the returns with every doubt that neither the user's word nor their data settles."""
    settled = set(result.ruled_out)
    if result.simulated or details.simulated:
        settled.update(_NOT_OF_A_SIMULATION)
    doubts = returns.doubts + (() if details.quoted else daily_doubts(Unquoted(returns)))
    return replace(returns, doubts=tuple(doubt for doubt in doubts if doubt.name not in settled))


def evidence_of(
    returns: Returns,
    result: TrialResult,
    renewed: float | None = None,
    against: Overlap | None = None,
) -> Evidence:
    is_a_backtest = result.clock is not None
    return Evidence(returns, result.bets, renewed, is_marked=is_a_backtest, against=against)


def _result(trial: JudgedTrial, *, outdated: bool) -> TrialResult:
    result = merged(trial.record.result, trial.judgement, trial.against, outdated=outdated)
    if result.verdict == "edge" and result.audited is False:
        return replace(result, verdict="unproven", reason=_NOT_AUDITED)
    return result


def best_first(results: Sequence[TrialResult]) -> list[int]:
    """Give the places of the results in order of verdict, and then of the evidence for an edge."""

    def rank(place: int) -> tuple[int, float, float]:
        result = results[place]
        sharpe = -1e9 if result.sharpe is None else result.sharpe
        # Near 1, a corrected p no longer tells a winner from a loser.
        return _BEST_FIRST.index(result.verdict), min(result.p_value or 1.0, 0.95), -sharpe

    return sorted(range(len(results)), key=rank)
