"""A study's report.html."""

from collections import Counter
from collections.abc import Sequence

from edgeproof.report.charts import Json, exhibit_chart, return_charts
from edgeproof.report.comparisons import comparisons
from edgeproof.report.figures import (
    BOND_MEASURES,
    DETAILS,
    OVERVIEW,
    UNDEFINED,
    best_first,
    overview_legend,
    strategy_names,
    written,
)
from edgeproof.report.graphs import ring_graph
from edgeproof.report.pages import SIMULATED, render
from edgeproof.report.sentences import (
    set_aside_lines,
    verdict_sentence,
    worth_telling,
)
from edgeproof.study.publishing import JudgedTrial

MOST_CHARTED = 20
_ONLY_SOME_HAVE = {
    **BOND_MEASURES,
    "Filled one bar later": "late_net_return",
    "Made on spikes": "spike_return",
    "Spikes in those days": "spikes",
    "p, without the rollover": "p_without_rollover",
}


def study_page(trials: Sequence[JudgedTrial]) -> str:
    rows = [trial.row for trial in trials]
    names = strategy_names(rows)
    views, told = [], worth_telling(rows)
    for rank, index in enumerate(best_first(rows)):
        trial = trials[index]
        charted = rank < MOST_CHARTED and trial.daily is not None
        views.append(
            {
                "id": trial.row["trial"],
                "instrument": trial.row["instrument"],
                "strategy": names[index],
                "verdict": trial.row["verdict"] or "yardstick",
                "sentence": verdict_sentence(trial.row),
                "told": index in told,
                "overview": [show(trial.row) for show in OVERVIEW.values()],
                "details": _details(trial) if charted else None,
            }
        )
    return render(
        "study.html",
        banner=SIMULATED if all("simulated" in row["instrument"].lower() for row in rows) else None,
        trials=views,
        counts=Counter(view["verdict"] for view in views),
        columns=list(OVERVIEW),
        legend=overview_legend(rows),
        set_aside=set_aside_lines(rows),
        most_charted=MOST_CHARTED,
        comparisons=comparisons(trials),
        paper_tables=_paper_tables(trials, names),
    )


def _paper_tables(trials: Sequence[JudgedTrial], names: list[str]) -> list[Json]:
    """Trials that share a paper's accounting, side by side in the order in which they were run."""
    tables: dict[tuple[str, ...], list[list[str]]] = {}
    for trial, name in zip(trials, names, strict=True):
        if trial.row.get("paper"):
            figures = _paper_figures(trial.row["paper"])
            seconds = f"{trial.details['cpu_seconds']:.1f}"
            cells = [f"{name} on {trial.row['instrument']}", seconds, *figures.values()]
            tables.setdefault(("Trial", "CPU seconds", *figures), []).append(cells)
    note = (
        "These leave out what real fills cost, so they rank nothing. Any sums of money are in each "
        "instrument's own currency."
    )
    return [
        {"title": "By the paper's own accounting", "note": note, "columns": columns, "rows": rows}
        for columns, rows in tables.items()
        if len(rows) > 1
    ]


def _details(trial: JudgedTrial) -> Json:
    assert trial.daily is not None
    row, details = trial.row, trial.details
    paper = details["paper"]
    exhibits = details["exhibits"] + (paper["exhibits"] if paper else [])
    charts = return_charts(row, trial.daily, details["net_by_hour"]) if len(trial.daily) else []
    charts += [exhibit_chart(e) for e in exhibits if e["kind"] not in ("table", "graph")]
    absent = [name for name, key in _ONLY_SOME_HAVE.items() if row.get(key) is None]
    groups = {
        group: {name: show(row) for name, show in figures.items() if name not in absent}
        for group, figures in DETAILS.items()
    }
    return {
        "groups": {
            group: figures
            for group, figures in groups.items()
            if set(figures.values()) - {UNDEFINED}
        },
        "paper": paper and {"note": paper["note"], "figures": _paper_figures(paper["figures"])},
        "charts": charts,
        "tables": [exhibit for exhibit in exhibits if exhibit["kind"] == "table"],
        "graphs": [ring_graph(exhibit) for exhibit in exhibits if exhibit["kind"] == "graph"],
        "assumptions": details["assumptions"],
    }


def _paper_figures(figures: dict[str, float | None]) -> dict[str, str]:
    return {
        name.replace("_", " ").capitalize(): written(
            value, ",.0f" if abs(value or 0) > 100 else ".3g"
        )
        for name, value in figures.items()
    }
