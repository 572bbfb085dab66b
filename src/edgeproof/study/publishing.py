"""Judging all of a folder's trials together, and writing the files that users read."""

from dataclasses import asdict, dataclass
from typing import Any

import polars as pl
import tomli_w

from edgeproof.errors import InputError
from edgeproof.evaluation.verdict import Evidence, Judgement, judge
from edgeproof.market.writing import replacing, write_text
from edgeproof.market.zones import as_moment
from edgeproof.study.digests import digest
from edgeproof.study.folder import FORMAT, Kept, StudyFolder, write_json
from edgeproof.version import __version__

_TIME = pl.Datetime("ns", "UTC")
_FLOAT = pl.Float64()
_KEYS = {"trial": pl.String(), "instrument": pl.String(), "strategy": pl.String()}
_TABLES: dict[str, dict[str, pl.DataType]] = {
    "decisions": {"time": _TIME, "forecast": _FLOAT, "position": _FLOAT},
    "trades": (
        {"entry_time": _TIME, "exit_time": _TIME, "side": pl.Int64()}
        | dict.fromkeys(["entry_price", "exit_price", "gross_return", "net_return"], _FLOAT)
        | dict.fromkeys(["gross_pips", "net_pips"], _FLOAT)
    ),
    "returns": {"date": pl.Date(), "gross_return": _FLOAT, "net_return": _FLOAT},
}
_ALWAYS_PRESENT = ("decisions", "trades", "hit_rate", "gross_return", "net_return", "sharpe")
_NOT_SETTINGS = (
    "instrument",
    "data",
    "strategy",
    "resolved",
    "folder",
    "from_python",
    "group",
    "curves",
)


@dataclass(frozen=True)
class JudgedTrial:
    """`row` is its entry in summary.json. `daily` is None if it has no result."""

    row: dict[str, Any]
    details: dict[str, Any]
    daily: pl.DataFrame | None


def publish(folder: StudyFolder, outdated: set[str]) -> list[JudgedTrial]:
    """Judge the trials, and write the folder's files."""
    kept = whole_trials(folder)
    daily = {trial.trial: folder.daily(trial) for trial in kept if not trial.problem}
    tested = [t for t in kept if not t.problem and not t.figures["yardstick"]]
    evidence = [
        Evidence(daily[t.trial], t.figures["trades"], t.figures["before_carry"]) for t in tested
    ]
    judgements = {t.trial: found for t, found in zip(tested, judge(evidence), strict=True)}
    rows = [
        summary_row(t, judgements.get(t.trial)) | {"outdated": t.trial in outdated} for t in kept
    ]
    rows = write_files(folder, kept, rows)
    return [
        JudgedTrial(row, trial.details, daily.get(trial.trial))
        for row, trial in zip(rows, kept, strict=True)
    ]


def whole_trials(folder: StudyFolder) -> list[Kept]:
    kept = list(folder.kept().values())
    if broken := [trial for trial in kept if not folder.is_whole(trial)]:
        raise InputError(
            f"The tables of {broken[0].strategy} on {broken[0].instrument} are missing from "
            f"{folder.path}, and it cannot be recomputed. Run that trial into the folder again."
        )
    return kept


def write_files(
    folder: StudyFolder, kept: list[Kept], rows: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    """Write study.toml, the tables, and last of all summary.json. Returns its rows."""
    every_key = dict.fromkeys(key for row in rows for key in row)
    rows = [every_key | row for row in rows]

    blocks = [f"[[trials]]\n{_toml(trial.request)}" for trial in kept]
    write_text("\n".join([f"format = {FORMAT}\n", *blocks]), folder.path / "study.toml")
    for name, schema in _TABLES.items():
        with replacing(folder.path / f"{name}.parquet") as scratch:
            _joined(folder, kept, name, schema).sink_parquet(scratch)
    summary = {"format": FORMAT, "version": __version__, "trials": rows}
    write_json(summary, folder.path / "summary.json")
    return rows


def part_id(book: Kept, instrument: str) -> str:
    """The id of one trade's rows within a swaption book."""
    return book.trial if instrument == book.instrument else digest(book.trial, instrument)[:12]


def _toml(entry: dict[str, Any]) -> str:
    return tomli_w.dumps(entry).replace("\n[resolved]\n", "[trials.resolved]\n")


def summary_row(kept: Kept, judgement: Judgement | None) -> dict[str, Any]:
    zoned = kept.zone is not None
    return (
        {"trial": kept.trial, "instrument": kept.instrument, "strategy": kept.strategy}
        | asdict(judgement or Judgement(""))
        | {"verdict": judgement.verdict if judgement else kept.problem, "error": kept.error}
        | dict.fromkeys(_ALWAYS_PRESENT)
        | {key: value for key, value in kept.figures.items() if key != "identity"}
        | {
            "start": as_moment(kept.start, zoned=zoned).isoformat(),
            "end": as_moment(kept.span[1], zoned=zoned).isoformat(),
            "zone": kept.zone,
            "group": kept.request.get("group"),
            "settings": {k: v for k, v in kept.request.items() if k not in _NOT_SETTINGS},
            "set_aside": kept.set_aside,
        }
    )


def _joined(
    folder: StudyFolder, kept: list[Kept], table: str, schema: dict[str, pl.DataType]
) -> pl.LazyFrame:
    """A column has one type, so if any trial's zone is unknown, no time is written with one."""
    if any(trial.zone is None for trial in kept):
        schema = {name: pl.Datetime("ns") if t == _TIME else t for name, t in schema.items()}
    parts = [
        pl.scan_parquet(
            folder.table_path(trial, trial.returns_table if table == "returns" else table),
            glob=False,
        ).select(
            *_keys(trial),
            *(pl.col(name).to_physical().cast(dtype) for name, dtype in schema.items()),
        )
        for trial in kept
        if not trial.problem
    ]
    return pl.concat([pl.LazyFrame(schema=_KEYS | schema), *parts])


def _keys(trial: Kept) -> list[pl.Expr]:
    keys = {key: pl.lit(getattr(trial, key)) for key in _KEYS}
    if trial.is_book:
        ids = {name: part_id(trial, name) for name in [trial.instrument, *trial.details["trades"]]}
        keys["instrument"] = pl.col("instrument")
        keys["trial"] = pl.col("instrument").replace_strict(ids, return_dtype=pl.String)
    return [value.alias(key) for key, value in keys.items()]
