"""Writing the files that users read."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import tomli_w

from edgeproof.data.files.writing import replacing
from edgeproof.study.judge import JudgedTrial, best_first
from edgeproof.study.run.study_tables import TABLES, StudyTable, rows_in
from edgeproof.study.store.as_json import as_json
from edgeproof.study.store.folder import StudyFolder
from edgeproof.study.store.kept_book import KEPT_BOOK
from edgeproof.study.store.records import FORMAT, TrialRecord
from edgeproof.study.store.results import TrialResult
from edgeproof.version import __version__

MOST_ROWS = 2_000_000
"""Past this, the decisions are only the rows that change, and the trades only the best trials'."""


def summary_results(trials: Sequence[JudgedTrial]) -> list[TrialResult]:
    """List the entries of summary.json: every trial, and then those of their instruments."""
    parts = [
        replace(part, outdated=trial.result.outdated)
        for trial in trials
        for part in trial.record.parts
    ]
    return [*(trial.result for trial in trials), *parts]


def publish(
    folder: StudyFolder,
    trials: Sequence[JudgedTrial],
    documents: Mapping[str, Callable[[Path], object]],
) -> None:
    """Write the summary, the tables and other `documents`, each by its name and its writer.

    All are written before any replaces the old one, and summary.json does so last.
    """
    records = [trial.record for trial in trials]
    abridged = [
        name
        for name in ("decisions", "trades")
        if sum(rows_in(record, name) for record in records) > MOST_ROWS
    ]
    with ExitStack() as stack:

        def scratch(name: str) -> Path:
            return stack.enter_context(replacing(folder.path / name, synced=not folder.scratch))

        _write_summary(summary_results(trials), abridged, scratch("summary.json"))
        for name, write in documents.items():
            write(scratch(name))
        study = {"format": FORMAT, "trials": [record.entry for record in records]}
        if (folder.path / KEPT_BOOK).exists():
            study["against"] = KEPT_BOOK
        scratch("study.toml").write_text(tomli_w.dumps(study), "utf-8")
        for name in TABLES:
            shown = _best_that_fit(trials) if name == "trades" and name in abridged else records
            table = StudyTable(folder.trials, records, name)
            table.write(shown, scratch(f"{name}.parquet"), abridged=name in abridged)


def _write_summary(results: Sequence[TrialResult], abridged: Sequence[str], path: Path) -> None:
    """Write summary.json, with a line for its head and one for each trial."""
    head = as_json({"format": FORMAT, "version": __version__, "abridged": abridged})
    with path.open("wb") as file:
        file.write(head.removesuffix(b"}") + b',"trials":[')
        for place, result in enumerate(results):
            file.write((b",\n" if place else b"\n") + as_json(result))
        file.write(b"\n]}\n")


def _best_that_fit(trials: Sequence[JudgedTrial]) -> list[TrialRecord]:
    """Give the best trials whose trades fit in the file, and at least one, in the study's order."""
    ranked = best_first([trial.result for trial in trials])
    rows = np.cumsum([rows_in(trials[place].record, "trades") for place in ranked])
    fitting = max(int(np.searchsorted(rows, MOST_ROWS, side="right")), 1)
    return [trials[place].record for place in sorted(ranked[:fitting])]
