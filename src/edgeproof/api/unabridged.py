"""The rows that a large study's files leave out, read from its trials when they are asked for."""

import json
import shutil
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from weakref import finalize

import polars as pl

from edgeproof.errors import InputError
from edgeproof.study.run.study_tables import StudyTable
from edgeproof.study.store.folder import StudyFolder
from edgeproof.study.store.packs import Packs
from edgeproof.study.store.records import TrialRecord
from edgeproof.study.store.results import TrialResult


class Unabridged:
    """Reads a folder's trials. Those of a scratch folder are kept for as long as this is."""

    def __init__(self, folder: StudyFolder) -> None:
        self.tables = _abridged_in(folder.path / "summary.json")
        """The names of the tables whose files lack some rows."""
        self._path = folder.trials_path
        if self.tables and folder.scratch:
            self._path = Path(mkdtemp(prefix="edgeproof-"))
            finalize(self, shutil.rmtree, self._path, ignore_errors=True)
            folder.trials.move_to(self._path)

    @cached_property
    def _records(self) -> dict[str, TrialRecord]:
        return Packs(self._path).records()

    def rows(self, table: str, results: Sequence[TrialResult]) -> pl.DataFrame:
        """Give all the rows of some trials, unless the folder no longer has them as they were."""
        packs = Packs(self._path)
        records = []
        for result in (result for result in results if not result.error):
            record = self._records.get(result.trial)
            if not (record and _made(record.result) == _made(result) and packs.is_whole(record)):
                raise InputError(
                    f"The {table} of so large a study are read from its folder, where "
                    f"{result.strategy} has changed since. Open the folder again with `load`."
                )
            records.append(record)
        return StudyTable(packs, list(self._records.values()), table).frame(records)


def _made(result: TrialResult) -> tuple[object, ...]:
    return result.decisions, result.trades, result.net_return


def _abridged_in(summary: Path) -> list[str]:
    """Read them from the head of summary.json, as all of it takes long to parse."""
    with summary.open("rb") as file:
        head = file.readline()
    content = head + b"]}" if head.rstrip().endswith(b'"trials":[') else summary.read_bytes()
    return list(json.loads(content).get("abridged", ()))
