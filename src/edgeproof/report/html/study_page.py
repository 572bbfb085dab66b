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
from edgeproof.report.figures import (
    OVERVIEW,
    amount,
    figure_groups,
    overview_legend,
    strategy_names,
    verdict_name,
    written,
)
from edgeproof.report.html.charts import Chart, Json, diagnostic_chart
from edgeproof.report.html.comparisons import comparisons
from edgeproof.report.html.graphs import ring_graph
from edgeproof.report.html.pages import SIMULATED, render
from edgeproof.report.html.privacy import without_folders
from edgeproof.report.html.robustness_table import robustness_table
from edgeproof.report.html.trial_charts import both_stretches, trial_charts
from edgeproof.report.sentences import (
    checks,
    set_aside_lines,
    study_remarks,
    verdict_sentence,
    worth_telling,
)
from edgeproof.study.judge import JudgedTrial, best_first
from edgeproof.study.robustness import Robustness
from edgeproof.study.run.openings import openings_in
from edgeproof.study.store.folder import StudyFolder
from edgeproof.study.store.results import TrialResult
from edgeproof.study.swaptions.recommendations import Recommender

MOST_CHARTED = 10
"""Only this many of the best trials get a section with charts."""


@dataclass(frozen=True)
class _Section:
    """All that the page shows of a charted trial."""

    checks: list[tuple[str, str]]
    robustness: TableDiagnostic | None
    charts: list[Chart]
    groups: dict[str, dict[str, str]]
    paper: dict[str, str]
    paper_note: str
    tables: list[TableDiagnostic]
    graphs: list[Json]
    assumptions: list[str]


@dataclass(frozen=True)
class _Row:
    """One trial's line in the page's table."""

    id: str
    instrument: str
    strategy: str
    verdict: str
    sentence: str
    told: bool
    overview: list[str]
    details: _Section | None


def study_page(trials: Sequence[JudgedTrial], folder: StudyFolder, cases: Robustness) -> bytes:
    """Give the whole page, with the trials best first."""
    trials = [without_folders(trial) for trial in trials]
    results = [trial.result for trial in trials]
    names = strategy_names(results)
    told = worth_telling(results)
    rows = []
    for rank, index in enumerate(best_first(results)):
        result = results[index]
        rows.append(
            _Row(
                id=result.trial,
                instrument=result.instrument,
                strategy=names[index],
                verdict=verdict_name(result),
                sentence=verdict_sentence(result),
                told=index in told,
                overview=[show(result) for show in OVERVIEW.values()],
                details=_section(trials[index], folder, cases) if rank < MOST_CHARTED else None,
            )
        )
    sections = None
    if recommender := Recommender.of(trials):
        from edgeproof.report.html.swaption_charts import swaption_sections

        sections = swaption_sections(recommender)
    return render(
        "study.html",
        banner=SIMULATED if all(result.simulated for result in results) else None,
        trials=rows,
        counts=Counter(row.verdict for row in rows),
        columns=list(OVERVIEW),
        legend=overview_legend(results),
        set_aside=set_aside_lines(results),
        remarks=study_remarks(results),
        imported=all(result.imported for result in results),
        most_charted=MOST_CHARTED,
        comparisons=comparisons(trials),
        paper_tables=_paper_tables(trials, names),
        swaptions=sections,
    )


def _paper_tables(trials: Sequence[JudgedTrial], names: list[str]) -> list[TableDiagnostic]:
    """Set the trials that share a paper's accounting side by side, in the order of running."""
    tables: dict[tuple[str, ...], list[list[str]]] = {}
    for trial, name in zip(trials, names, strict=True):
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
    tables = _share_tables(trial.result)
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
            f"{share.mean_exposure:+.2f}",
            amount(result, share.net_return),
            written(share.profit_share, ".0%"),
            written(share.cost_share, ".0%"),
        ]
        for share in result.instruments or ()
    ]
    columns = [
        "Instrument",
        "Trades",
        "Mean position",
        "Net",
        "Share of the net",
        "Share of the costs",
    ]
    return [TableDiagnostic("By instrument", "", columns, rows)] if rows else []


def _paper_figures(figures: dict[str, float | None]) -> dict[str, str]:
    return {
        name.replace("_", " ").capitalize(): written(
            value, ",.0f" if abs(value or 0) > 100 else ".3g"
        )
        for name, value in figures.items()
    }
