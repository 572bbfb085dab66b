"""A study folder's trials, made ready to decide again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from edgeproof.errors import InputError
from edgeproof.study.folder import Kept, StudyFolder
from edgeproof.study.requests import Batch, expand
from edgeproof.study.study_file import request_of
from edgeproof.study.trials import Trial


@dataclass(frozen=True)
class Reopened:
    kept: Kept
    batch: Batch
    trial: Trial


def trials_in(folder: StudyFolder) -> tuple[list[Kept], dict[str, dict[str, Any]]]:
    """The trials that the last finished run judged, and their rows in summary.json."""
    rows = {row["trial"]: row for row in folder.finished_rows()}
    kept = [one for one in folder.kept().values() if one.trial in rows and "data" in one.request]
    if not kept:
        raise InputError(
            f"{folder.path} has no trials on prices. For a swaption study, see recommendations.csv."
        )
    return kept, rows


def why_unusable(kept: Kept) -> str | None:
    if kept.problem:
        return f"Its verdict is {kept.problem}."
    if kept.request.get("from_python"):
        return "It was an object in Python, which the folder cannot hold."
    return None


def reopen(
    folder: StudyFolder,
    kept: Kept,
    read: dict[str, Any],
    newer: Sequence[Any] = (),
    strategy: Any = None,
) -> Reopened:
    """`newer` data carries on the study's. `read` remembers series between calls.

    `strategy` stands in for the one on record, as an object from Python must.
    """
    request = request_of(kept.request, folder.path, {})
    data = {kept.instrument: [*request.data[kept.instrument], *newer]}
    strategies = request.strategies if strategy is None else [strategy]
    (batch,) = expand([replace(request, data=data, strategies=strategies)], read=read)
    if batch.trials[0].id != kept.trial:
        raise InputError(
            f"{kept.strategy} has changed since the study judged it. Run it into the study again."
        )
    return Reopened(kept, batch, batch.trials[0])
