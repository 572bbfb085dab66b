"""A study's report.html."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from edgeproof.engine.diagnostics import (
    BarsDiagnostic,
    GraphDiagnostic,
    LinesDiagnostic,
    TableDiagnostic,
)
from edgeproof.report.checks import Check, checks
from edgeproof.report.data_warnings import data_warnings
from edgeproof.report.figures import (
    amount,
    figure_groups,
    overview_legend,
    strategy_names,
    verdict_name,
    with_twins,
    without_folder,
    written,
)
from edgeproof.report.html.charts import Chart, Json, diagnostic_chart
from edgeproof.report.html.comparisons import comparisons
from edgeproof.report.html.graphs import ring_graph
from edgeproof.report.html.pages import SIMULATED, render
from edgeproof.report.html.privacy import without_folders
from edgeproof.report.html.robustness_table import robustness_table
from edgeproof.report.html.trial_charts import both_stretches, trial_charts
from edgeproof.report.html.trial_table import trial_table
from edgeproof.report.sentences import study_remarks, verdict_sentence, worth_telling
from edgeproof.study.judge import JudgedTrial, best_first
from edgeproof.study.robustness import Robustness
from edgeproof.study.run.openings import openings_in
from edgeproof.study.store.folder import StudyFolder
from edgeproof.study.store.results import TrialResult
from edgeproof.study.swaptions.recommendations import Recommender

MOST_CHARTED = 10
"""Only this many of the best trials get a section with charts, and as many that were confirmed."""
MOST_TABLED = 500
"""Only this many get a row and a sentence, so a large grid's page is quick to write and open."""


@dataclass(frozen=True)
class _Section:
    """All that the page shows of a charted trial."""

    checks: list[Check]
    robustness: TableDiagnostic | None
    charts: list[Chart]
    groups: dict[str, dict[str, str]]
    paper: dict[str, str]
    paper_note: str
    tables: list[TableDiagnostic]
    graphs: list[Json]
    assumptions: list[str]


@dataclass(frozen=True)
class _Verdict:
    """One trial's name and sentence."""

    id: str
    instrument: str
    strategy: str
    verdict: str
    sentence: str
    is_told: bool
    """Whether it is among the few that the page opens with."""


def study_page(trials: Sequence[JudgedTrial], folder: StudyFolder, cases: Robustness) -> bytes:
    """Give the whole page, with the trials best first."""
    results = [trial.result for trial in trials]
    order = best_first(results)
    told = worth_telling(results, order)
    tabled = order[:MOST_TABLED]
    explained = dict.fromkeys([*tabled, *told])
    shown = {place: without_folders(trials[place]) for place in with_twins(results, [*explained])}
    shown_results = [trial.result for trial in shown.values()]
    names = dict(zip(shown, strategy_names(shown_results), strict=True))
    verdicts = [
        _verdict(shown[place].result, names[place], is_told=place in told) for place in explained
    ]
    opened = [place for place in told if results[place].holdout_opened]
    sections = {
        results[place].trial: section
        for place in dict.fromkeys([*order[:MOST_CHARTED], *opened[:MOST_CHARTED]])
        if (section := _section(shown[place], folder, cases))
    }
    swaptions = None
    if recommender := Recommender.of(
        [without_folders(trial) for trial in trials if trial.result.book]
    ):
        from edgeproof.report.html.swaption_charts import swaption_sections

        swaptions = swaption_sections(recommender)
    return render(
        "study.html",
        banner=SIMULATED if all(result.simulated for result in results) else None,
        total=len(results),
        counts=Counter(verdict_name(results[place]) for place in order),
        verdicts=verdicts,
        table=trial_table(shown_results, len(tabled)),
        sections=sections,
        legend=overview_legend(shown_results[: len(tabled)]),
        warnings=data_warnings(results),
        remarks=study_remarks(results),
        imported=all(result.imported for result in results),
        most_charted=MOST_CHARTED,
        comparisons=comparisons(trials),
        paper_tables=_paper_tables([(shown[place], names[place]) for place in sorted(tabled)]),
        swaptions=swaptions,
    )


def _verdict(result: TrialResult, name: str, *, is_told: bool) -> _Verdict:
    return _Verdict(
        id=result.trial,
        instrument=result.instrument,
        strategy=name,
        verdict=verdict_name(result),
        sentence=verdict_sentence(result),
        is_told=is_told,
    )


def _paper_tables(named: Sequence[tuple[JudgedTrial, str]]) -> list[TableDiagnostic]:
    """Set the trials that share a paper's accounting side by side, in the order of running."""
    tables: dict[tuple[str, ...], list[list[str]]] = {}
    for trial, name in named:
        if trial.result.paper:
            figures = _paper_figures(trial.result.paper)
            seconds = f"{trial.record.details.cpu_seconds:.1f}"
            cells = [f"{name} on {trial.result.instrument}", seconds, *figures.values()]
            tables.setdefault(("Trial", "CPU seconds", *figures), []).append(cells)
    note = (
        "These leave out what real fills cost, so they rank nothing. Any sums of money are in each "
        "instrument's own currency."
    )
    title = "By the paper's own accounting"
    return [
        TableDiagnostic(title, note, [*columns], rows)
        for columns, rows in tables.items()
        if len(rows) > 1
    ]


def _section(trial: JudgedTrial, folder: StudyFolder, cases: Robustness) -> _Section | None:
    returns = folder.trials.returns(trial.record)
    if returns is None:
        return None
    details = trial.record.details
    paper = details.paper
    charts = []
    if len(returns):
        has_trades = "trades" in trial.record.tables
        trades = folder.trials.table(trial.record, "trades") if has_trades else pl.DataFrame()
        charts = trial_charts(trial, returns, trades)
        opening = openings_in(folder).get(trial.record.id)
        if opening and (sealed := opening.daily()):
            charts.insert(0, both_stretches(trial.result, returns, sealed))
    tables = _share_tables(trial.result) + _correlation_tables(trial.result)
    graphs = []
    for diagnostic in [*details.diagnostics, *(paper.diagnostics if paper else [])]:
        if isinstance(diagnostic, LinesDiagnostic | BarsDiagnostic):
            charts.append(diagnostic_chart(diagnostic))
        elif isinstance(diagnostic, TableDiagnostic):
            tables.append(diagnostic)
        elif isinstance(diagnostic, GraphDiagnostic):
            graphs.append(ring_graph(diagnostic))
    its_cases = cases.get(trial.result.trial)
    return _Section(
        checks=checks(trial.result),
        robustness=robustness_table(trial.result, its_cases) if its_cases else None,
        charts=charts,
        groups=figure_groups(trial.result),
        paper=_paper_figures(paper.figures) if paper else {},
        paper_note=paper.note if paper else "",
        tables=tables,
        graphs=graphs,
        assumptions=details.assumptions,
    )


def _share_tables(result: TrialResult) -> list[TableDiagnostic]:
    """Give the table of a portfolio's instruments, or nothing for any other trial."""
    rows = [
        [
            share.instrument,
            f"{share.trades:,}",
            f"{share.mean_exposure:+z.2f}",
            amount(result, share.gross_return),
            amount(result, -share.cost + 0.0),
            amount(result, share.net_return),
        ]
        for share in result.instruments or ()
    ]
    columns = ["Instrument", "Trades", "Mean position", "Gross", "Costs", "Net"]
    note = "The instruments' returns add up to the portfolio's."
    return [TableDiagnostic("By instrument", note, columns, rows)] if rows else []


def _correlation_tables(result: TrialResult) -> list[TableDiagnostic]:
    """Give the table of a blend's strategies, or nothing for any other trial."""
    table = result.correlations or {}
    rows = [
        [
            f"{number}. {without_folder(name)}",
            *(written(table[name].get(other), ".2f") for other in table),
        ]
        for number, name in enumerate(table, 1)
    ]
    columns = ["Strategy", *(str(number) for number in range(1, len(table) + 1))]
    title = "Correlations of its strategies' daily returns"
    return [TableDiagnostic(title, "", columns, rows, ["Strategy"])] if rows else []


def _paper_figures(figures: dict[str, float | None]) -> dict[str, str]:
    return {
        name.replace("_", " ").capitalize(): written(
            value, ",.0f" if abs(value or 0) > 100 else ".3g"
        )
        for name, value in figures.items()
    }
