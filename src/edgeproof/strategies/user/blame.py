"""Pointing at the user's line when their code raises an error.

The error's text may hold a password, and a study folder gets passed around. So a message has only
the line's number and the error's type. The text and the line are notes, which the terminal shows.
"""

import traceback
from pathlib import Path
from typing import TypeVar

from edgeproof.errors import InputError, StrategyError
from edgeproof.strategies.user.hidden_data.libraries import in_a_library

Blamed = TypeVar("Blamed", bound=Exception)


def blamed(kind: type[Blamed], error: BaseException, filename: str, line: int = 0) -> Blamed:
    """Make an error of this `kind` that names the last line of a file that was run."""
    stack = traceback.extract_tb(error.__traceback__)
    frames = [frame for frame in stack if frame.filename == filename]
    where = f"{Path(filename).name}, line {frames[-1].lineno if frames else line}"
    blame = kind(f"{where}: {type(error).__name__}")
    if text := str(error).strip():
        blame.add_note(f"{type(error).__name__}: {text.splitlines()[0]}")
    if frames and frames[-1].line:
        blame.add_note(f"{where}: {frames[-1].line}")
    return blame


def users_files(error: BaseException) -> list[str]:
    """List the user's files that an error has come up through, with the innermost last."""
    names = (frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__))
    return [name for name in names if not in_a_library(name)]


def is_our_message(error: BaseException) -> bool:
    """Tell whether edgeproof worded an error, with none of the user's code in between."""
    return isinstance(error, InputError | StrategyError) and not users_files(error)


def notes_on(error: BaseException) -> list[str]:
    """Give the notes of an error, or else those of the error that it was raised from."""
    notes: list[str] = getattr(error, "__notes__", [])
    return notes or (notes_on(error.__cause__) if error.__cause__ else [])
