"""The table of how a trial stands when one thing is changed."""

from collections.abc import Sequence

from edgeproof.engine.diagnostics import TableDiagnostic
from edgeproof.report.figures import amount, written
from edgeproof.study.robustness import Case, CaseName
from edgeproof.study.store.results import TrialResult

_MOST_NEIGHBOURS = 8
_TITLES: dict[CaseName, str] = {
    "as_run": "As it was run",
    "double_costs": "With double costs",
    "bar_late": "Filled a bar late",
    "without_best_year": "Without its best year, {}",
    "without_best_instrument": "Without its best instrument, {}",
    "calm_markets": "In calm markets",
    "wild_markets": "In wild markets",
    "neighbour": "With {}",
    "drawdown_same_length": "To expect in as long again",
    "drawdown_year": "To expect in a year",
    "drawdown_year_no_edge": "To expect in a year, with no edge",
}
_NOTE = (
    "None of these counts as a try or decides the verdict. A range to expect holds nine in ten "
    "resamples of its own days, so it knows of no worse day than it has had."
)


def robustness_table(result: TrialResult, cases: Sequence[Case]) -> TableDiagnostic:
    """Write a trial's cases. Of many neighbours, only the worst are shown."""
    neighbours = [case for case in cases if case.case == "neighbour"]
    hidden = sorted(neighbours, key=lambda case: case.net_return or 0)[_MOST_NEIGHBOURS:]
    rows = [
        [
            _TITLES[case.case].format(case.detail),
            written(case.days, ","),
            amount(result, case.net_return),
            written(case.sharpe, ".2f"),
            _drawdown(result, case),
        ]
        for case in cases
        if case not in hidden
    ]
    note = _NOTE
    if hidden:
        note += f" Of its {len(neighbours):,} neighbours, these are the worst {_MOST_NEIGHBOURS}."
    columns = [
        "Case",
        "Weeks" if result.unit == "vol" else "Days",
        "Net",
        "Sharpe",
        "Deepest drawdown",
    ]
    return TableDiagnostic("How it stands up", note, columns, rows, ["Case"])


def _drawdown(result: TrialResult, case: Case) -> str:
    if case.drawdown_low is None:
        return amount(result, case.max_drawdown, "")
    return f"{amount(result, case.drawdown_low, '')} to {amount(result, case.drawdown_high, '')}"
