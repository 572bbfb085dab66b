"""Writing the files that users read."""

import io
import json
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import polars as pl
import tomli_w

from edgeproof.evaluation.orders import ORDER_COLUMNS
from edgeproof.market.writing import replacing, write_table
from edgeproof.study.digests import as_parquet
from edgeproof.study.folder import StudyFolder, as_json
from edgeproof.study.judging import JudgedTrial
from edgeproof.study.records import FORMAT, TrialRecord
from edgeproof.study.results import TrialResult
from edgeproof.study.swaptions.recommendations import recommendation_table
from edgeproof.version import __version__

_TIME = pl.Datetime("ns", "UTC")
_FLOAT = pl.Float64()
_KEYS = {"trial": pl.String(), "instrument": pl.String(), "strategy": pl.String()}
TABLES: dict[str, dict[str, pl.DataType]] = {
    "decisions": {"time": _TIME, "forecast": _FLOAT, "position": _FLOAT},
    "trades": (
        {"entry_time": _TIME, "exit_time": _TIME, "side": pl.Int64()}
        | dict.fromkeys(["entry_price", "exit_price", "gross_return", "net_return"], _FLOAT)
        | dict.fromkeys(["gross_pips", "net_pips"], _FLOAT)
        | {"exit_reason": pl.String()}
        | dict.fromkeys(["worst_excursion", "best_excursion", "worst_pips", "best_pips"], _FLOAT)
    ),
    "returns": {"date": pl.Date(), "gross_return": _FLOAT, "net_return": _FLOAT}
    | {"intraday_variance": _FLOAT, "bets": pl.Int64()},
}


def lead_first(trials: Sequence[JudgedTrial], preferred: Sequence[str]) -> list[JudgedTrial]:
    """The trial whose ranking is published comes first in every file, so that readers know it."""
    ranked = [trial.record.id for trial in trials if trial.result.book]
    lead = next((one for one in [*preferred, *ranked] if one in ranked), None)
    return sorted(trials, key=lambda trial: trial.record.id != lead)


def summary_results(trials: Sequence[JudgedTrial]) -> list[TrialResult]:
    parts = [
        replace(part, outdated=one.result.outdated) for one in trials for part in one.record.parts
    ]
    return [*(trial.result for trial in trials), *parts]


def publish(folder: StudyFolder, trials: Sequence[JudgedTrial], report: str) -> None:
    """All are written before any replaces the old one, and summary.json does so last."""
    records = [trial.record for trial in trials]
    with ExitStack() as stack:

        def scratch(name: str) -> Path:
            return stack.enter_context(replacing(folder.path / name))

        rows = ",\n".join(json.dumps(as_json(result)) for result in summary_results(trials))
        summary = f'{{"format": {FORMAT}, "version": "{__version__}", "trials": [\n{rows}\n]}}\n'
        scratch("summary.json").write_text(summary, "utf-8")
        scratch("report.html").write_text(report, "utf-8")
        study = {"format": FORMAT, "trials": [record.entry for record in records]}
        scratch("study.toml").write_text(tomli_w.dumps(study), "utf-8")
        for name, schema in TABLES.items():
            _write(_joined(folder, records, name, schema), scratch(f"{name}.parquet"))
        if trials[0].result.book:
            write_table([recommendation_table(trials[0])], scratch("recommendations.csv"))


def _write(table: pl.LazyFrame, path: Path) -> None:
    """Names are written from their codes, which is several times as fast, and read back as text."""
    as_text = pl.DataFrame(schema=dict(table.collect_schema()) | _KEYS)
    declared = pl.read_parquet_metadata(io.BytesIO(as_parquet(as_text)))
    table.sink_parquet(path, compression="lz4", statistics=False, metadata=declared)


def _joined(
    folder: StudyFolder, records: Sequence[TrialRecord], table: str, schema: dict[str, pl.DataType]
) -> pl.LazyFrame:
    """A column has one type, so if any trial's zone is unknown, no time is written with one."""
    if any(record.result.zone is None for record in records):
        schema = {name: pl.Datetime("ns") if t == _TIME else t for name, t in schema.items()}
    results = [one for record in records for one in (record.result, *record.parts)]
    names = {key: {getattr(one, key) for one in results} for key in _KEYS}
    names["instrument"].update(name for record in records for name in record.instruments)
    codes, parts = {key: pl.Enum(sorted(some)) for key, some in names.items()}, []
    for record in records:
        own = next((name for name in (table, "daily") if name in record.tables), None)
        if own is None:
            continue
        result = record.result
        keys = {key: pl.lit(getattr(result, key), codes[key]) for key in _KEYS}
        if own != "daily" and (len(record.instruments) > 1 or record.parts):
            keys["instrument"] = pl.col("instrument").cast(codes["instrument"])
        if own != "daily" and record.parts:
            ids = {one.instrument: one.trial for one in (result, *record.parts)}
            keys["trial"] = pl.col("instrument").replace_strict(ids, return_dtype=codes["trial"])
        rows = pl.scan_parquet(folder.table_path(record, own), glob=False)
        if table == "returns":  # with these two, the file alone gives the test of the mean again
            whole = pl.col("instrument") == result.instrument if own != "daily" else pl.lit(True)
            rows = rows.with_columns(
                bets=pl.when(whole).then(
                    pl.lit(result.bets if result.bets is not None else result.active_days, pl.Int64)
                )
            )
        present = rows.collect_schema()
        kinds = schema | {name: _FLOAT for name in ORDER_COLUMNS if name in present}
        columns = (
            pl.col(name).to_physical().cast(t) for name, t in kinds.items() if name in present
        )
        parts.append(rows.select(*(value.alias(key) for key, value in keys.items()), *columns))
    return pl.concat([pl.LazyFrame(schema=codes | schema), *parts], how="diagonal")
