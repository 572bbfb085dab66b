"""The openings of a hold-out. Each is kept for good, and only they are corrected for there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl
from pydantic import TypeAdapter

from edgeproof.data.files.writing import replacing
from edgeproof.performance.doubts import reason_for
from edgeproof.stats.returns import Returns
from edgeproof.stats.verdict import judge
from edgeproof.study.judge import JudgedTrial, evidence_of, with_open_doubts
from edgeproof.study.store.as_json import as_json
from edgeproof.study.store.folder import StudyFolder
from edgeproof.study.store.kept_book import kept_book
from edgeproof.study.store.results import HoldoutFigures, merged


@dataclass(frozen=True)
class Opening:
    """What one trial made in the hold-out."""

    trial: str
    opened: list[str]
    """When it was opened, each time."""
    returns: dict[str, list[float]]
    """The columns of its daily returns. It has none if it looks ahead."""
    bets: int | None = None
    renewed: float | None = None
    error: str | None = None

    @staticmethod
    def columns_of(returns: Returns) -> dict[str, list[float]]:
        return returns.frame().with_columns(pl.col("date").cast(pl.Int32)).to_dict(as_series=False)

    def daily(self) -> Returns | None:
        return (
            Returns.from_frame(pl.DataFrame(self.returns).cast({"date": pl.Int32}))
            if self.returns
            else None
        )


def _path(folder: StudyFolder) -> Path:
    return folder.trials_path / "openings.json"


def openings_in(folder: StudyFolder) -> dict[str, Opening]:
    if not _path(folder).exists():
        return {}
    return TypeAdapter(dict[str, Opening]).validate_json(_path(folder).read_bytes())


def keep_opening(folder: StudyFolder, opening: Opening) -> None:
    openings = openings_in(folder) | {opening.trial: opening}
    with replacing(_path(folder)) as scratch:
        scratch.write_bytes(as_json(openings) + b"\n")


def with_openings(trials: Sequence[JudgedTrial], folder: StudyFolder) -> list[JudgedTrial]:
    """Give the trials with the verdict on the hold-out, for those that it was opened for."""
    openings = openings_in(folder)
    book = kept_book(folder)
    figures = {}
    evidence = {}
    for trial in (trial for trial in trials if trial.record.id in openings):
        record = trial.record
        opening = openings[record.id]
        figures[record.id] = HoldoutFigures(holdout_opened=opening.opened)
        if (returns := opening.daily()) is None:
            figures[record.id] = replace(
                figures[record.id], holdout_verdict="looks-ahead", holdout_reason=opening.error
            )
            continue
        figures[record.id] = replace(
            figures[record.id], holdout_return=float(returns.net.sum()), holdout_days=len(returns)
        )
        if not record.result.yardstick:
            returns = with_open_doubts(returns, record.result, record.details)
            result = replace(record.result, bets=opening.bets)
            overlap = book.on(returns.days) if book else None
            evidence[record.id] = evidence_of(returns, result, opening.renewed, overlap)
    benchmarks = sum(trial.result.yardstick for trial in trials if trial.record.id in openings)
    judgements = judge(list(evidence.values()), tries=len(openings) - benchmarks)
    for trial_id, judgement in zip(evidence, judgements, strict=True):
        figures[trial_id] = replace(
            figures[trial_id],
            holdout_verdict=judgement.verdict,
            holdout_p=judgement.p_value,
            holdout_reason=reason_for(judgement.p_doubts or {}),
        )
    return [
        replace(trial, result=merged(trial.result, figures[trial.record.id]))
        if trial.record.id in figures
        else trial
        for trial in trials
    ]
