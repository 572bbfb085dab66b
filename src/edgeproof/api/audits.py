"""Auditing strategies for look-ahead."""

from dataclasses import dataclass
from typing import Any

from threadpoolctl import threadpool_limits

from edgeproof.evaluation.audit import audit as audit_probes
from edgeproof.study.computing import failure_text
from edgeproof.study.progress import Progress, silent
from edgeproof.study.requests import Request, expand, listed
from edgeproof.study.workers import taped_trials


@dataclass(frozen=True)
class AuditResult:
    instrument: str
    strategy: str
    verdict: str
    """`clean`, `looks-ahead`, `failed`, or `too-little-data`."""
    message: str


def audit(
    data: Any, strategies: Any, *, progress: Progress = silent, **settings: Any
) -> list[AuditResult]:
    """Rerun each strategy on data cut off and altered at many points. Arguments as for `run`."""
    given = {"spread": 0} | {key: value for key, value in settings.items() if value is not None}
    results = []
    for trial, tape in taped_trials(expand([Request(data, listed(strategies), given)]), progress):
        start = trial.start(tape.first_time, tape.last_time)

        def advance(share: float, label: str = trial.spec.label) -> None:
            progress(f"Auditing {label}", share, 1)

        try:
            with threadpool_limits(1):
                probes = trial.strategy().probes(trial.schedule(start))
                found = audit_probes(probes, tape.points, start, advance)
        except Exception as error:
            verdict, message = "failed", failure_text(error)
        else:
            verdict, message = "clean", f"No decision changed in {found.reruns} reruns."
            if found.finding:
                verdict, message = (
                    "looks-ahead",
                    found.finding.describe(zoned=trial.instrument.zoned),
                )
            elif not found.reruns:
                verdict, message = (
                    "too-little-data",
                    "There are no decisions to audit after the start.",
                )
        results.append(AuditResult(trial.instrument.name, trial.spec.label, verdict, message))
    return results
