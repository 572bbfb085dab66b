import pytest

from edgeproof import TrialResult
from edgeproof.performance.doubts import DOUBTS
from edgeproof.report.checks import checks


def answers(**figures):
    result = TrialResult(trial="", instrument="", strategy="", **figures)
    return [(check.answer, check.grounds) for check in checks(result)]


def test_every_doubt_is_a_question():
    assert all(doubt.check.endswith("?") for doubt in DOUBTS.values())


def test_an_answer_is_yes_only_for_a_test_that_was_run_and_passed():
    assert answers(
        p_mean=0.01,
        p_timing=0.2,
        p_doubts={"bounce": 0.06},
        skipped_tests=["p_without_market"],
        ruled_out=["interest"],
    ) == [
        ("yes", "p = 0.010"),
        ("no", "p = 0.200"),
        ("no", "p = 0.060"),
        ("not tested", ""),
        ("not tested", "ruled out"),
    ]


@pytest.mark.parametrize(
    ("figures", "expected"),
    [
        ({}, []),
        ({"audited": False}, [("not tested", "not audited")]),
        ({"audited": True}, [("yes", "")]),
        ({"audited": True, "unaudited_data": ["the column x"]}, [("yes", "in part")]),
        ({"audited": True, "verdict": "looks-ahead"}, [("no", "")]),
        ({"verdict": "edge", "sealed_from": "2020"}, [("not tested", "sealed")]),
        ({"holdout_verdict": "unproven", "holdout_p": 0.01}, [("no", "unproven")]),
        ({"holdout_verdict": "edge", "holdout_p": 0.01}, [("yes", "p = 0.010")]),
    ],
)
def test_the_audit_and_the_hold_out_are_told_as_they_were(figures, expected):
    assert answers(**figures) == expected
