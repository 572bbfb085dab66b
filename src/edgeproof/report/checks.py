"""What a trial was tested for, as questions and their answers."""

from dataclasses import dataclass
from typing import Literal

from edgeproof.performance.doubts import DOUBTS
from edgeproof.report.sentences import p_words
from edgeproof.stats.bootstrap import LEVEL
from edgeproof.stats.verdict import ALL_DOUBTS
from edgeproof.study.store.results import TrialResult

_TESTS = {
    "p_mean": "Is its net profit more than luck would give, allowing for all the tries?",
    "p_without_market": "Does it beat luck without its exposure to buy-and-hold?",
    "p_timing": "Does it beat holding its average position throughout, by more than luck?",
    "p_against": "Does it beat luck without its exposure to the book that you hold?",
}
_QUESTIONS = _TESTS | {ALL_DOUBTS: "Does it hold under all those doubts at once?"}
_HOLDOUT = "Is it an edge in the hold-out?"
_AUDIT = "Did its code pass the audit for look-ahead?"


@dataclass(frozen=True)
class Check:
    question: str
    answer: Literal["yes", "no", "not tested"]
    """A yes is always in the trial's favour."""
    grounds: str = ""


def checks(result: TrialResult) -> list[Check]:
    """List a trial's tests, its doubts, the audit of its code and its hold-out."""
    p_values = {name: getattr(result, name) for name in _TESTS} | (result.p_doubts or {})
    tested = [
        Check(_question(name), "yes" if p_value <= LEVEL else "no", p_words(p_value))
        for name, p_value in p_values.items()
        if p_value is not None
    ]
    skipped = [Check(_question(name), "not tested") for name in result.skipped_tests or ()]
    waived = [Check(_question(name), "not tested", "ruled out") for name in result.ruled_out]
    return [*tested, *skipped, *waived, *_audit(result), *_holdout(result)]


def _question(name: str) -> str:
    return _QUESTIONS[name] if name in _QUESTIONS else DOUBTS[name].check


def _holdout(result: TrialResult) -> list[Check]:
    verdict = result.holdout_verdict
    if verdict is None:
        is_sealed = result.sealed_from and result.verdict and not result.holdout_opened
        return [Check(_HOLDOUT, "not tested", "sealed")] if is_sealed else []
    if verdict == "too-little-data":
        return [Check(_HOLDOUT, "not tested", "too short")]
    grounds = p_words(result.holdout_p) if verdict in ("edge", "no-edge") else verdict
    return [Check(_HOLDOUT, "yes" if verdict == "edge" else "no", grounds)]


def _audit(result: TrialResult) -> list[Check]:
    if result.audited is None:
        return []
    if not result.audited:
        return [Check(_AUDIT, "not tested", "not audited")]
    if result.verdict == "looks-ahead":
        return [Check(_AUDIT, "no")]
    return [Check(_AUDIT, "yes", "in part" if result.unaudited_data else "")]
