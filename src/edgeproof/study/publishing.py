"""Writing the files that users read."""

import io
import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import polars as pl
import tomli_w
from polars.io.plugins import register_io_source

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
    kinds = {key: pl.Enum(sorted(some)) for key, some in names.items()}
    coded = {key: kind.categories.cast(kind).alias(key) for key, kind in kinds.items()}
    places = {key: {name: at for at, name in enumerate(one)} for key, one in coded.items()}
    owners = [(record, table if table in record.tables else "daily") for record in records]
    owners = [(record, own) for record, own in owners if own in record.tables]
    if table == "decisions":
        present = {
            name
            for record, own in owners
            for name in pl.scan_parquet(folder.table_path(record, own), glob=False).collect_schema()
        }
        schema = schema | {name: _FLOAT for name in ORDER_COLUMNS if name in present}

    def pieces(*_: object) -> Iterator[pl.DataFrame]:
        for record, own in owners:
            rows = folder.table(record, own)
            if table == "returns":
                rows = _with_bets(rows, record.result, whole=own == "daily")
            keys = _keys(rows, record, places, whole=own == "daily")
            yield pl.DataFrame(
                [coded[key].gather(at) for key, at in keys.items()]
                + [
                    rows[name].to_physical().cast(kind)
                    if name in rows.columns
                    else pl.Series(name, dtype=kind).clear(len(rows))
                    for name, kind in schema.items()
                ]
            )

    # One trial at a time: a union of thousands of scans takes many minutes and gigabytes.
    return register_io_source(pieces, schema=kinds | schema)


def _with_bets(rows: pl.DataFrame, result: TrialResult, *, whole: bool) -> pl.DataFrame:
    """With these and the variance, the file alone gives the test of the mean again."""
    bets = pl.lit(result.bets if result.bets is not None else result.active_days, pl.Int64)
    own = pl.lit(True) if whole else pl.col("instrument") == result.instrument
    return rows.with_columns(bets=pl.when(own).then(bets))


def _keys(
    rows: pl.DataFrame, record: TrialRecord, places: dict[str, dict[str, int]], *, whole: bool
) -> dict[str, pl.Series]:
    """Each row's trial, instrument and strategy, as places among the study's names."""
    keys = {
        key: pl.Series([at[getattr(record.result, key)]], dtype=pl.UInt32).new_from_index(
            0, len(rows)
        )
        for key, at in places.items()
    }
    if not whole and (len(record.instruments) > 1 or record.parts):
        named = rows["instrument"].cast(pl.String)
        keys["instrument"] = named.replace_strict(places["instrument"], return_dtype=pl.UInt32)
        if record.parts:
            results = (record.result, *record.parts)
            ids = {one.instrument: places["trial"][one.trial] for one in results}
            keys["trial"] = named.replace_strict(ids, return_dtype=pl.UInt32)
    return keys
