"""What a study found, as a whole and trial by trial."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import Any, overload

import polars as pl
from rich.console import Group, RenderableType

from edgeproof.api.results import Result
from edgeproof.api.unabridged import Unabridged
from edgeproof.errors import InputError, unknown
from edgeproof.report.terminal.console import text
from edgeproof.report.terminal.study import ranking_view, study_view
from edgeproof.settings.declare import PathLike
from edgeproof.study.judge import JudgedTrial
from edgeproof.study.store.as_json import result_of
from edgeproof.study.store.folder import StudyFolder, SummaryRow
from edgeproof.study.store.results import TrialResult, is_part
from edgeproof.study.store.snapshots import Snapshot
from edgeproof.study.swaptions.recommendations import (
    Recommender,
    ranked_trades,
    recommendation_table,
)

_FILES = (
    "decisions.parquet",
    "trades.parquet",
    "returns.parquet",
    "robustness.parquet",
    "report.html",
)
_FIGURES = {"groups", *(figure.name for figure in fields(TrialResult))}


class TrialLookupError(InputError, KeyError):
    """A key picks no trial of a study, or several."""

    def __str__(self) -> str:
        return str(self.args[0])  # a KeyError would put it in quotes


class StudyTrial:
    """One trial of a study. Each of its figures is also an attribute, as in `trial.sharpe`.

    Attributes:
        figures: Its entry of summary.json, with typed fields. The counts of its trades and its
            decisions are `figures.trades` and `figures.decisions`.

    Example:
        >>> trial = edgeproof.load("study")["last-move"]
        >>> trial.verdict, trial.returns["net_return"].sum()
    """

    def __init__(self, study: "StudyResult", figures: TrialResult) -> None:
        self._study = study
        self.figures = figures

    def __getattr__(self, name: str) -> Any:
        if name not in _FIGURES:
            raise AttributeError(f"A trial has no {name!r}. Its figures are in `figures`.")
        return getattr(self.figures, name)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *_FIGURES})

    def __repr__(self) -> str:
        return repr(self.figures)

    def _rows_of(self, name: str) -> pl.DataFrame:
        """Give its rows of one of the study's tables. Those of a book are its trades' rows."""
        table = self._study._rows_with(name, self.figures)
        ids = [self.figures.trial]
        if self.figures.trial not in table["trial"]:
            ids = [result.trial for result in self._study.results if result.book in ids]
        return table.filter(pl.col("trial").is_in(ids))

    @property
    def returns(self) -> pl.DataFrame:
        """Its `gross_return` and `net_return` on each day, as shares of the capital."""
        returns = self._study.returns
        return returns.filter(pl.col("trial") == self.figures.trial)

    @property
    def trades(self) -> pl.DataFrame:
        """Each of its trades, with their times, sides, prices and returns."""
        return self._rows_of("trades")

    @property
    def decisions(self) -> pl.DataFrame:
        """Each of its out-of-sample decisions, with their `time`, `forecast` and `position`."""
        return self._rows_of("decisions")

    @property
    def robustness(self) -> pl.DataFrame:
        """Its rows of the study's `robustness`. It has none unless it is among the best five."""
        return self._study.robustness.filter(pl.col("trial") == self.figures.trial)


class StudyResult(Result):
    """A study as it stood when this was made. Its tables are Polars frames.

    It has a `StudyTrial` for each row of `summary`. Loop over them, or pick one by its number, its
    id or its SPEC. Where a SPEC ran on several instruments, write `study["EURUSD", "last-move"]`.

    Attributes:
        path: The study folder; None if the run was given no `out`.
        trials: The entries of summary.json, as dicts.
        notices: What was reused, recomputed or left unchecked, and what your code's errors said.
        asked: The ids of the trials that this run asked for; None for a study that was loaded.
    """

    def __init__(
        self,
        folder: StudyFolder,
        trials: Sequence[JudgedTrial] = (),
        asked: Sequence[str] | None = None,
        notices: Sequence[str] = (),
    ) -> None:
        self.path: Path | None = folder.path
        self._summary = Snapshot(folder.path / "summary.json") if trials else None
        if not trials:
            self.trials = folder.finished_rows()
        self._unabridged = Unabridged(folder)
        self.notices = list(notices)
        self.asked = asked
        self.given: Sequence[object] = ()
        """The strategies that `run` was given, which a blend of objects needs to go on."""
        self._files = {
            name: Snapshot(folder.path / name) for name in _FILES if (folder.path / name).exists()
        }
        self._judged = [trial.result for trial in trials]
        if not trials and any(row.get("book") for row in self.trials):
            records = folder.trials.records()
            trials = [
                JudgedTrial(result, records[result.trial])
                for result in self._whole
                if result.trial in records
            ]
        self._recommender = Recommender.of(trials)

    @cached_property
    def trials(self) -> list[SummaryRow]:
        assert self._summary is not None
        return list(json.loads(self._summary.read())["trials"])

    def __len__(self) -> int:
        return len(self.trials)

    def __iter__(self) -> Iterator[StudyTrial]:
        return (StudyTrial(self, result) for result in self.results)

    @overload
    def __getitem__(self, key: int | str | tuple[str, str]) -> StudyTrial: ...

    @overload
    def __getitem__(self, key: slice) -> list[StudyTrial]: ...

    def __getitem__(
        self, key: int | str | tuple[str, str] | slice
    ) -> StudyTrial | list[StudyTrial]:
        if isinstance(key, slice):
            return [StudyTrial(self, result) for result in self.results[key]]
        if not isinstance(key, str | tuple):
            return StudyTrial(self, self.results[key])
        matches = self._named(key)
        if not matches:
            known = dict.fromkeys(result.strategy for result in self.results)
            raise TrialLookupError(str(unknown("trial", str(key), known)))
        if len(matches) > 1:
            listing = ", ".join(f"{match.trial} ({match.instrument})" for match in matches[:10])
            raise TrialLookupError(
                f"{len(matches)} trials run {key}. Pick one as (instrument, SPEC), or by its id: "
                f"{listing}."
            )
        return StudyTrial(self, matches[0])

    def __contains__(self, key: object) -> bool:
        return isinstance(key, str | tuple) and bool(self._named(key))

    def _named(self, key: str | tuple[str, str]) -> list[TrialResult]:
        """List the trials with an id, a SPEC, or an instrument and a SPEC."""
        if isinstance(key, tuple):
            return [
                result for result in self.results if (result.instrument, result.strategy) == key
            ]
        by_id = [result for result in self.results if result.trial == key]
        return by_id or [result for result in self._whole if result.strategy == key]

    def _file(self, name: str) -> bytes:
        if name not in self._files:
            raise InputError(
                f"{name} is missing from {self.path}. Run its study.toml to write it again."
            )
        return self._files[name].read()

    @cached_property
    def results(self) -> list[TrialResult]:
        """The entries of summary.json, with typed fields."""
        return list(map(result_of, self.trials))

    @property
    def _whole(self) -> list[TrialResult]:
        """The results, less the entries for the single trades of a swaption book."""
        return self._judged or [result for result in self.results if not is_part(vars(result))]

    @cached_property
    def summary(self) -> pl.DataFrame:
        """One row for each trial, with a column for each figure and for each parameter.

        A parameter that is named like a figure has `param_` in front.
        """
        nested = (
            "settings",
            "parameters",
            "paper",
            "set_aside",
            "p_doubts",
            "instruments",
            "skipped_tests",
            "unaudited_data",
        )
        columns = {
            key: [row.get(key) for row in self.trials]
            for key in self.trials[0]
            if key not in nested
        }
        for key in dict.fromkeys(key for row in self.trials for key in row.get("parameters") or ()):
            values = [(row.get("parameters") or {}).get(key) for row in self.trials]
            if any(isinstance(value, str) for value in values):
                values = [value if value is None else str(value) for value in values]
            columns[f"param_{key}" if key in columns else key] = values
        return pl.DataFrame(columns, strict=False)

    def _whole_table(self, name: str) -> pl.DataFrame:
        if name in self._unabridged.tables:
            return self._unabridged.rows(name, self._whole)
        return pl.read_parquet(self._file(f"{name}.parquet"))

    def _rows_with(self, name: str, trial: TrialResult) -> pl.DataFrame:
        """Give decisions or trades that include a trial's, and of a large study no others."""
        if name not in self._unabridged.tables:
            return self.decisions if name == "decisions" else self.trades
        whole = trial if not trial.book else self[trial.book].figures
        return self._unabridged.rows(name, [whole])

    @cached_property
    def decisions(self) -> pl.DataFrame:
        """Each out-of-sample decision: `time`, `forecast` and `position`."""
        return self._whole_table("decisions")

    @cached_property
    def trades(self) -> pl.DataFrame:
        """Each trade: its times, side, prices and returns."""
        return self._whole_table("trades")

    @cached_property
    def returns(self) -> pl.DataFrame:
        """Each day's `gross_return` and `net_return`, as shares of the notional."""
        return pl.read_parquet(self._file("returns.parquet"))

    @cached_property
    def robustness(self) -> pl.DataFrame:
        """How each of the best five trials stands in each `case`, such as with double costs."""
        return pl.read_parquet(self._file("robustness.parquet"))

    @property
    def report(self) -> str:
        """The text of report.html."""
        return self._file("report.html").decode()

    @property
    def ok(self) -> bool:
        """Whether every trial that this run asked for gave a result."""
        asked = None if self.asked is None else set(self.asked)
        return not any(
            result.error for result in self._whole if asked is None or result.trial in asked
        )

    def _books(self) -> Recommender:
        if self._recommender is None:
            raise AttributeError("This study holds no swaption book.")
        return self._recommender

    @property
    def recommendations(self) -> pl.DataFrame:
        """The lead swaption model's ranked trades, as in recommendations.csv."""
        return recommendation_table(self._books().lead)

    @property
    def scores(self) -> pl.DataFrame:
        """The swaption paper's figures for each model and trade."""
        return self._books().scores

    @property
    def signals(self) -> pl.DataFrame:
        """Every swaption model's signal for each trade, on the last date."""
        return self._books().signals

    @property
    def notes(self) -> list[str]:
        """The assumptions and extrapolations behind the swaptions' prices."""
        return self._books().lead.result.set_aside

    def view(self, width: int) -> RenderableType:
        leads = [self._recommender.lead] if self._recommender else []
        rankings = (ranking_view(lead.result, ranked_trades(lead), width) for lead in leads)
        return Group(*rankings, study_view(self._whole, width))

    def _view_in_python(self, width: int) -> RenderableType:
        """Only the notices have what a failed trial's error said. The command prints them all."""
        return Group(self.view(width), *map(text, [] if self.ok else self.notices))


def folder_of(study: StudyResult | PathLike) -> Path:
    """Give the folder of a study that is given as itself or as its path."""
    if not isinstance(study, StudyResult):
        if not isinstance(study, str | os.PathLike):
            raise InputError(f"A {type(study).__name__} is neither a study nor the path of one.")
        return Path(study)
    if study.path is None:
        raise InputError("This study was run without `out`, so it has no folder to go on from.")
    return study.path
