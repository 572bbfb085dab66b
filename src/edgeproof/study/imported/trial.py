"""A result made elsewhere, as a trial with no decisions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self, TypedDict

import numpy as np
import polars as pl
from pydantic import Field

from edgeproof.arrays import Records
from edgeproof.data.discovery import gather
from edgeproof.data.instruments_file import same_name
from edgeproof.data.sources import named_sources
from edgeproof.data.statements.files import read_results, summary_in
from edgeproof.data.statements.options import Debits, Repeats, StatementOptions, Values
from edgeproof.data.statements.records import Statement
from edgeproof.engine.targets import Advance
from edgeproof.errors import InputError
from edgeproof.market.contracts import Contract
from edgeproof.market.units import DAY, parse_amount
from edgeproof.settings.declare import ColumnChoices, FileChoices, PathLike, option
from edgeproof.settings.file_options import (
    FileOption,
    check_files_are_given,
    file_option_field,
    reading_of,
)
from edgeproof.settings.progress import Progress
from edgeproof.settings.reading import (
    LOWER_CASE,
    ColumnOption,
    FormatOptions,
    ReadOptions,
    ZoneOption,
    typed,
)
from edgeproof.study.imported.figures import series_output, statement_output
from edgeproof.study.imported.mark_to_market import marked
from edgeproof.study.planner import Plan, Planned, Planner
from edgeproof.study.settings import InstrumentsOption, RuleOut, listed, rule_out_field
from edgeproof.study.store.digests import digest
from edgeproof.study.store.folder import StudyFolder
from edgeproof.study.store.records import Entry
from edgeproof.study.store.results import TrialResult
from edgeproof.study.trial import Batch, DataSource, Trial, TrialOutput, TrialTraits

FAMILY = "made elsewhere"


class ImportSettings(FormatOptions):
    tries: Annotated[int, Field(ge=1, le=10**9)] | None = option(
        "N", "How many variants were tried in all, with those that were thrown away."
    )
    values: Annotated[Values, LOWER_CASE] | None = option(
        "fraction|percent|money|equity", "What a table holds, if that is unclear."
    )
    capital: Annotated[float, typed(parse_amount)] | None = option(
        "AMOUNT", "What profits are a share of. By default a report's first balance."
    )
    tz: ZoneOption | None = option(
        "ZONE", "The report's clock, such as NY+7. By default it is found from the quotes."
    )
    jumps: Annotated[Literal["moves"], LOWER_CASE] | None = option(
        "moves", "Jumps in equity came from trading, and are no deposits or withdrawals."
    )
    column: ColumnOption = option(
        "ROLE=NAME", "Which column is which, as profit=Result or try=Equity.", (), repeats=True
    )
    debits: Annotated[Debits, LOWER_CASE] | None = option(
        "costs|withdrawals", "What it is when money leaves the balance, and no row says why."
    )
    repeats: Annotated[Repeats, LOWER_CASE] | None = option(
        "count|once", "What to do with trades that are alike in every cell, and have no id."
    )
    rule_out: RuleOut = rule_out_field()
    sheet: str | None = option("NAME", "Which sheet of a workbook to read.")
    file_option: FileOption = file_option_field("quotes:stamp=close")
    instruments: InstrumentsOption | None = option(
        "FILE", "Each symbol's multiplier and currency, for a list that gives no profits."
    )


class ImportKeywords(TypedDict, total=False):
    """The fields of `ImportSettings`, as Python's keywords."""

    tries: int | None
    rule_out: str | Sequence[str] | None
    values: Values | None
    capital: float | str | None
    tz: str | None
    jumps: Literal["moves"] | None
    column: ColumnChoices
    file_option: FileChoices | None
    instruments: PathLike | Mapping[str, Mapping[str, str | float]] | None
    debits: Debits | None
    repeats: Repeats | None
    sheet: str | None
    date_order: Literal["dmy", "mdy", "ymd"] | None
    decimal: Literal["point", "comma"] | None


@dataclass(frozen=True, eq=False)
class ImportedTrial(Trial[TrialOutput]):
    """One try in a file of results. Its data is its own output, so it needs no engine."""

    label: str
    file_name: str
    is_benchmark: bool = False
    ruled_out: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.file_name

    @cached_property
    def key(self) -> str:
        return digest(FAMILY, self.name, self.label)[:12]

    @property
    def traits(self) -> TrialTraits:
        return TrialTraits(self.label, self.label)

    def names(self) -> TrialResult:
        return TrialResult(
            trial=self.key,
            instrument=self.name,
            strategy=self.label,
            family=FAMILY,
            yardstick=self.is_benchmark,
            imported=True,
            ruled_out=list(self.ruled_out),
        )

    def span(self, data: TrialOutput) -> tuple[int, int]:
        assert data.returns is not None
        days = data.returns.days
        return int(days[0]) * DAY, int(days[-1]) * DAY

    def compute(
        self, data: TrialOutput, advance: Advance | None = None, *, audits: bool
    ) -> TrialOutput:
        return data

    def read(self, data: TrialOutput) -> dict[str, Records]:
        """Give what it made, in a form that neither its unit nor any quotes change."""
        assert data.returns is not None
        trades = data.tables.get("trades")
        made = (
            trades["net_return"].to_numpy()
            if isinstance(trades, pl.DataFrame)
            else data.returns.net
        )
        return {self.name: np.asarray(made / (made[made != 0][:1].sum() or 1), np.float32)}


class ImportedBatch(Batch[ImportedTrial, TrialOutput]):
    """The tries in one file."""

    def __init__(
        self, name: str, files: Sequence[DataSource], quotes: object, settings: ImportSettings
    ) -> None:
        """After the file itself, `files` may hold TradingView's summary of it."""
        super().__init__()
        self._name = name
        self._files = files
        self._settings = settings
        reading = {
            k: v for k, v in settings.typed_values().items() if k in ReadOptions.model_fields
        }
        summary = summary_in(files[-1]) if len(files) > 1 else {}
        facts = {same_name(symbol): row for symbol, row in (settings.instruments or {}).items()}
        contracts = [Contract(symbol).stating(row) for symbol, row in facts.items()]
        options = StatementOptions(
            ReadOptions.check(reading),
            settings.values,
            settings.debits,
            settings.repeats,
            {contract.name: contract.multiplier for contract in contracts if contract.multiplier},
            {contract.name: contract.currency for contract in contracts if contract.currency},
        )
        record = read_results(files[0], options, summary)
        check_files_are_given(
            settings.file_option,
            ["quotes"] * (quotes is not None) + ["instruments"] * bool(settings.instruments),
        )
        with reading_of(
            "quotes", settings.file_option, settings, tz=reading.get("tz")
        ) as of_quotes:
            self._quotes = [] if quotes is None else gather(quotes, of_quotes)
        self._benchmarks = set[str]()
        self.notes = list[str]()
        if isinstance(record, Statement):
            if record.closed.is_empty():
                raise InputError(f"{name} has no closed trades to judge.")
            marks = marked(record, self._quotes, settings.tz) if self._quotes else None
            self._outputs = {
                record.tool: statement_output(record, settings.capital or record.capital, marks)
            }
            self.notes += [
                f"{name}: {line}" for line in (*record.notes, *(marks.notes if marks else ()))
            ]
        elif self._quotes:
            raise InputError(f"`quotes` is for a list of trades, and {name} holds returns.")
        else:
            self._outputs = {label: series_output(series) for label, series in record.items()}
            self._benchmarks = {label for label, series in record.items() if series.is_benchmark}
            self.notes += dict.fromkeys(
                f"{name}: {line}" for series in record.values() for line in series.notes
            )

    def trials(self) -> list[ImportedTrial]:
        return [
            ImportedTrial(label, self._name, label in self._benchmarks, self._settings.rule_out)
            for label in self._outputs
        ]

    def data_sources(self, trial: ImportedTrial) -> list[DataSource]:
        return [
            *self._files,
            *(origin for prices in self._quotes for origin in prices.data_sources),
        ]

    def options(self) -> object:
        return {
            key: value
            for key, value in self._settings.typed_values().items()
            if key not in ("tries", "rule_out")
        }

    def entry(self, trial: ImportedTrial, folder: StudyFolder, start: int, earlier: Entry) -> Entry:
        entry: Entry = {
            "results": [self.place(file, folder) for file in self._files],
            "instrument": self._name,
        }
        if self._quotes:
            entry["quotes"] = {
                prices.name: [self.place(origin, folder) for origin in prices.data_sources]
                for prices in self._quotes
            }
        # Tries that were once stated still count, until another number is.
        stated = {"tries": earlier["tries"]} if earlier.get("tries") else {}
        return entry | stated | self._settings.typed_values()

    def load(
        self, trials: Sequence[ImportedTrial], progress: Progress
    ) -> Iterator[tuple[ImportedTrial, TrialOutput]]:
        return ((trial, self._outputs[trial.label]) for trial in trials)


@dataclass(frozen=True)
class ImportPlan(Plan):
    results: object
    quotes: object
    settings: Mapping[str, object]

    @classmethod
    def of_entry(cls, entry: Entry, home: StudyFolder) -> Self:
        def located(texts: object) -> list[Path]:
            return [home.locate(str(text)) for text in listed(texts)]

        given = entry.get("quotes")
        results = located(entry["results"])
        quotes = (
            {name: located(texts) for name, texts in given.items()}
            if isinstance(given, dict)
            else given and located(given)
        )
        settings = {k: v for k, v in entry.items() if k not in ("results", "quotes", "instrument")}
        return cls(
            {entry["instrument"]: results} if "instrument" in entry else results, quotes, settings
        )

    def expand(self, planner: Planner) -> list[Planned]:
        settings = ImportSettings.check(self.settings)
        files = [
            (named.name, file)
            for named in named_sources(self.results, ReadOptions())
            for file in named.data_sources
        ]
        summaries = [file for _, file in files if summary_in(file)]
        if summaries and (len(summaries), len(files)) != (1, 2):
            raise InputError(
                f"{summaries[0]} is TradingView's summary, which has totals and no trades. Give it "
                "together with its list of trades, and with nothing else."
            )
        added = []
        for name, origin in (
            pair for pair in files if not any(pair[1] is summary for summary in summaries)
        ):
            name = name or (origin.stem if isinstance(origin, Path) else "returns")
            key = FAMILY, name, origin if isinstance(origin, Path) else id(origin)
            if key not in planner.batches:
                planner.batches[key] = ImportedBatch(
                    name, [origin, *summaries], self.quotes, settings
                )
            batch = planner.batches[key]
            assert isinstance(batch, ImportedBatch)
            added += [planner.add(batch, trial) for trial in batch.trials()]
            for notice in batch.notes:
                planner.note(notice)
        return added
