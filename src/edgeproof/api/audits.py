"""Auditing strategies for look-ahead."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, Unpack

from edgeproof.api.studies import Strategy, folder_for, saved
from edgeproof.engine.replay.recording import Recordings
from edgeproof.performance.doubts import DOUBTS
from edgeproof.settings.declare import Data
from edgeproof.settings.progress import Progress, silent
from edgeproof.strategies.user.hidden_data.file_watch import watched
from edgeproof.study.backtest.option_routing import with_options_routed
from edgeproof.study.backtest.plan import BacktestPlan
from edgeproof.study.backtest.trial import Backtest
from edgeproof.study.planner import Planner
from edgeproof.study.settings import RunKeywords, as_keywords, listed
from edgeproof.study.workers.task import failure_text
from edgeproof.threads import on_one_thread
from edgeproof.validation.look_ahead import audit as audit_probes


@dataclass(frozen=True)
class AuditResult:
    """What the audit of one strategy on one instrument found."""

    instrument: str
    strategy: str
    verdict: Literal["clean", "looks-ahead", "unproven", "failed", "too-little-data"]
    message: str


def audit(
    data: Data,
    strategies: "Strategy | Sequence[Strategy]",
    *,
    progress: Progress = silent,
    **settings: Unpack[RunKeywords],
) -> list[AuditResult]:
    """Rerun each strategy on data cut off and altered at many times. Arguments are as for `run`.

    Example:
        >>> edgeproof.audit("eurusd.parquet", "rules.py:crossover", bars="1h")[0].verdict
        'clean'
    """
    with folder_for(None) as scratch:
        given = saved({"spread": 0} | as_keywords(settings), scratch)
        plan = BacktestPlan(data, listed(strategies), with_options_routed(given, data))
        asked = dict.fromkeys(plan.expand(Planner()))
    return [
        _audited(trial, recordings, progress)
        for batch in dict.fromkeys(batch for batch, _ in asked)
        for trial, recordings in batch.load(
            [trial for its_batch, trial in asked if its_batch is batch], progress
        )
    ]


def _audited(trial: Backtest, data: Recordings, progress: Progress) -> AuditResult:
    result = partial(AuditResult, trial.name, trial.spec.label)
    start = trial.start(trial.span(data))
    try:
        with on_one_thread(), watched() as watch:
            engine = trial.engine(data, start)
            if not (probes := engine.allocator.probes(data)):
                engine.feed(data, final=True)  # it is called bar by bar, but may still open files
            outcome = audit_probes(
                probes, start, lambda share: progress(f"Auditing {trial.spec.label}", share, 1)
            )
    except Exception as error:
        return result("failed", failure_text(error))
    if outcome.finding:
        return result("looks-ahead", outcome.finding.describe(zoned=trial.names().zone is not None))
    if probes and not outcome.reruns:
        return result("too-little-data", "There are no decisions to audit after the start.")
    watch.tables += trial.spec.tables
    decisions = int((probes[0][1]["time"] >= start).sum()) if probes else 0
    _, tables = watch.findings(start, decisions)
    if tables:
        return result("unproven", f"{DOUBTS['outside_data'].reason} It reads {', '.join(tables)}.")
    if not probes:
        return result("clean", "It is called bar by bar, and never shown a later one.")
    return result("clean", f"No decision changed in {outcome.reruns} reruns.")
