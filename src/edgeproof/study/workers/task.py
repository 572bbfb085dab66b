"""A batch of trials, from their data to their tables and figures, in whichever process runs it."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeAlias

import numpy as np

from edgeproof.engine.orders import ORDER_COLUMNS
from edgeproof.engine.targets import Advance
from edgeproof.errors import InputError, StrategyError
from edgeproof.strategies.user.blame import is_our_message, notes_on
from edgeproof.strategies.user.code import keeping_random_state
from edgeproof.study.store.results import Details, TrialResult, merged
from edgeproof.study.store.return_tables import return_tables
from edgeproof.study.store.tables import Rows, Table, stacked
from edgeproof.study.trial import AnyTrial
from edgeproof.threads import on_one_thread
from edgeproof.validation.look_ahead import LookAhead

TrialData: TypeAlias = object
"""A trial's own data, which a worker only hands on to it."""

BATCH_SECONDS = 0.5
"""A batch takes no further trial after so long, so that a kill loses little."""
_MOST_CELLS = 3_000_000
"""Nor does it once its tables hold so many numbers."""


@dataclass(frozen=True)
class Task:
    trial: AnyTrial
    audits: bool = False
    expected: tuple[str, str | None] | None = None
    """The `decided` and `settings_read` of a result in hand. If they hold, nothing more is done."""


@dataclass(frozen=True)
class Outcome:
    """Everything about a trial that does not depend on the study's other trials."""

    result: TrialResult
    start: int
    span: tuple[int, int]
    parts: list[TrialResult] = field(default_factory=list)
    details: Details = field(default_factory=Details)
    tables: dict[str, Rows] = field(default_factory=dict)
    order_columns: list[str] = field(default_factory=list)
    decided: str = ""
    settings_read: str = ""
    as_expected: bool = False
    error_notes: str | None = None
    """What the user's error said, and its line. They are never kept, as they may hold a secret."""
    seconds: float = 0.0
    """How long it took, by which the rest of the work is shared out."""


_Computed: TypeAlias = tuple[Outcome, Mapping[str, Table]]
"""An outcome, and the tables that it does not have yet."""


def failure_text(error: BaseException) -> str:
    """Give all that an error says, for the terminal."""
    return "\n".join([_message(error), *notes_on(error)])


def _message(error: BaseException) -> str:
    is_ours = isinstance(error, InputError | StrategyError)
    return str(error) if is_ours else f"{type(error).__name__}: {error}"


def failed(trial: AnyTrial, data: TrialData, error: BaseException) -> Outcome:
    """Give the outcome of a trial that raised an error. Its result has no words of a user's."""
    message = _message(error)
    notes = notes_on(error)
    if trial.traits.user_written and not is_our_message(error):
        notes = [f"{trial.traits.label}: {message}", *notes]
        message = type(error).__name__
    return replace(unfinished(trial, data, message), error_notes="\n".join(notes) or None)


def unfinished(trial: AnyTrial, data: TrialData, error: str | None = None) -> Outcome:
    """Give what is known without running the trial. With an `error`, it has failed."""
    span = trial.span(data)
    result = trial.heading(span)
    if error:
        result = merged(result, error=error, verdict="failed")
    return Outcome(result, trial.start(span), span)


def compute(
    tasks: Sequence[Task],
    data: TrialData,
    advance: Callable[[Task, float], None] | None = None,
    *,
    debug: bool = False,
) -> list[Outcome]:
    """Run the first of some tasks, as many as there is time for, and stack their tables.

    An error fails its trial alone, unless `debug` asks for it to be raised.
    """
    outcomes = []
    tables = []
    cells = 0
    batch_began = time.monotonic()
    with keeping_random_state(), np.errstate(over="ignore", invalid="ignore"):
        for task in tasks:
            began = time.monotonic()
            outcome, its_tables = _tried(task, data, advance and partial(advance, task), debug)
            outcomes.append(replace(outcome, seconds=time.monotonic() - began))
            tables.append(its_tables)
            cells += sum(len(table) * len(table.columns) for table in its_tables.values())
            if time.monotonic() - batch_began > BATCH_SECONDS or cells > _MOST_CELLS:
                break
    return [
        replace(outcome, tables=rows)
        for outcome, rows in zip(outcomes, stacked(tables), strict=True)
    ]


def _tried(task: Task, data: TrialData, advance: Advance | None, debug: bool) -> _Computed:
    trial = task.trial
    try:
        with on_one_thread():
            if task.expected and trial.still_decides(data, *task.expected):
                return replace(unfinished(trial, data), as_expected=True), {}
            return _computed(task, data, advance)
    except Exception as error:
        if debug:
            raise
        return failed(trial, data, error), {}


def _computed(task: Task, data: TrialData, advance: Advance | None) -> _Computed:
    began = time.process_time()
    bare = unfinished(task.trial, data)
    output = task.trial.compute(data, advance, audits=task.audits)
    if isinstance(output, LookAhead):
        error = output.describe(zoned=bare.result.zone is not None)
        result = merged(bare.result, verdict="looks-ahead", error=error, audited=True)
        return replace(bare, result=result), {}
    tables = dict(output.tables)
    if output.returns is not None:
        if not np.isfinite(np.square(output.returns.net).sum()):
            raise InputError(
                "its returns are too large to be real. Look for a wild price in the data."
            )
        tables |= return_tables(output.returns)
    decision_columns = tables["decisions"].columns if "decisions" in tables else ()
    outcome = replace(
        bare,
        result=merged(bare.result, *output.figures),
        parts=[
            merged(bare.result, *figures, instrument=name) for name, figures in output.parts.items()
        ],
        details=replace(output.details, cpu_seconds=time.process_time() - began),
        order_columns=[name for name in ORDER_COLUMNS if name in decision_columns],
        decided=output.decided,
        settings_read=output.settings_read,
    )
    return outcome, tables
