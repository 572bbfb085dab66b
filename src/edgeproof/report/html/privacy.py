"""A report gets passed around, so it names a file and not where its owner keeps it."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from edgeproof.strategies.specs import absolute_folder
from edgeproof.study.judge import JudgedTrial

_FOLDERS = re.compile(
    r"""(?<=['"])(?:[A-Za-z]:)?[\\/][^'"]*[\\/] | (?<!\S)(?:[A-Za-z]:)?[\\/]\S*[\\/]""", re.VERBOSE
)
"""This matches the folders of an absolute path in a message. A path in quotes may have spaces."""


def without_folders(trial: JudgedTrial) -> JudgedTrial:
    """Take the folders out of the name of a user's file, and out of what their code raised."""
    result = trial.result
    details = trial.record.details
    if result.error and result.user_written:
        result = replace(result, error=_FOLDERS.sub("", result.error))
    if folder := absolute_folder(result.strategy):
        result = replace(
            result,
            strategy=result.strategy.removeprefix(folder),
            family=result.family and result.family.removeprefix(folder),
        )
        lines = [line.replace(folder, "") for line in details.assumptions]
        trial = replace(
            trial, record=replace(trial.record, details=replace(details, assumptions=lines))
        )
    return replace(trial, result=result)


def naming_files_alone(note: str, files: Iterable[Path]) -> str:
    """Take the folders of these files out of a note, where their paths are absolute."""
    for file in files:
        if file.is_absolute():
            note = note.replace(str(file), file.name)
    return note
