"""A study folder's trials, made ready to decide again."""

import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress

import polars as pl

from edgeproof.engine.orders import ENTRIES
from edgeproof.errors import InputError
from edgeproof.settings.messages import counted
from edgeproof.stats.looks import renewal
from edgeproof.stats.verdict import FEWEST_DAYS
from edgeproof.study.planner import Planned, Planner
from edgeproof.study.run.kinds import plan_of
from edgeproof.study.store.as_json import result_of
from edgeproof.study.store.digests import digest
from edgeproof.study.store.folder import StudyFolder
from edgeproof.study.store.records import InputDigests, TrialRecord
from edgeproof.study.store.results import TrialResult, is_part

_NAMES_OF_A_TRIAL = (
    *("trial", "instrument", "strategy", "family", "settings"),
    *("zone", "start", "end", "book", "unit"),
    *("looks", "days", "bets"),
)
_TOLERANCE = 1e-6
"""Decisions that differ by no more than this are the same, since rounding may differ."""


class ChangedError(InputError):
    """A trial is no longer the one that the study judged."""


def records_with_stand_ins(folder: StudyFolder) -> dict[str, TrialRecord]:
    """Give a folder's records, with a stand-in for each lost one, made from the published files."""
    records = folder.trials.records()
    rows = [row for row in folder.summary_rows() or [] if not is_part(row)]
    if not (lost := [place for place, row in enumerate(rows) if row["trial"] not in records]):
        return records
    entries = []
    with suppress(OSError, ValueError, LookupError):
        entries = tomllib.loads((folder.path / "study.toml").read_text("utf-8"))["trials"]
    if len(entries) != len(rows):
        raise InputError(
            f"{folder.path} lists {counted(len(lost), 'trial')} missing from its trials folder and "
            "from study.toml. Restore them, or run into a new folder."
        )
    for place in lost:
        old = result_of(rows[place])
        records[old.trial] = TrialRecord(
            result=TrialResult(**{name: getattr(old, name) for name in _NAMES_OF_A_TRIAL}),
            key=old.trial,
            number=place,
            entry=entries[place],
            inputs=InputDigests("", ""),
            # When its first look was is lost, so it is taken to have been as early as can be.
            renewed=renewal((0, FEWEST_DAYS), (0, old.days or 0)) if old.looks > 1 else None,
            start=0,
            span=(0, 0),
        ).as_damaged()
    return dict(sorted(records.items(), key=lambda item: item[1].number))


def reopen(
    folder: StudyFolder,
    record: TrialRecord,
    planner: Planner,
    *,
    pinned: bool = True,
    trust: bool = False,
    newer: Mapping[str, Sequence[object]] | None = None,
    strategy: object = None,
) -> Planned:
    """Plan a folder's trial again from its record.

    `newer` data carries on the study's. `strategy` stands in for an object from Python. If it is
    not `pinned`, a start that was a share of the span moves with the data.
    """
    # The trials of a grid of objects all have that grid for their stand-in.
    rest = {key: value for key, value in record.entry.items() if key != "strategy"}
    asked = digest(record.entry if strategy is None else [rest, id(strategy)])
    if asked not in planner.expansions:
        plan = plan_of(record.entry, folder, {}, trust=trust)
        plan = plan.carried_on(newer or {}, strategy, pinned=pinned)
        planner.expansions[asked] = plan.expand(planner)
    for batch, trial in planner.expansions[asked]:
        if record.key == trial.key or record.lineage == trial.lineage:
            return batch, trial
    raise ChangedError(
        f"{record.result.strategy} has changed since the study judged it. Run it into the study "
        "again."
    )


def same_decisions(before: pl.DataFrame, after: pl.DataFrame, *, whole: bool) -> bool:
    """Tell whether two tables of decisions agree at the times that both have.

    If `whole`, those must be all the times `before`. The last decision before is passed over, as
    its bar may have been revised.
    """
    keys = [name for name in ("instrument", "time") if name in before and name in after]
    targets = [name for name in before.columns if name not in (*keys, "instrument", "forecast")]
    if set(ENTRIES) & set(targets):  # its positions came of its fills
        targets.remove("position")
    after = after.with_columns(
        **{name: pl.lit(None, pl.Float64) for name in targets if name not in after}
    )
    time = pl.col("time").to_physical()
    # Rows that share their keys are matched by their order.
    row = pl.int_range(pl.len())
    is_new = pl.any_horizontal(pl.col(keys).ne_missing(pl.col(keys).shift()))
    repeat = row - (row * is_new).cum_max()
    before, after = (
        _with_plain_text(table).with_columns(time, repeat=repeat) for table in (before, after)
    )
    before = before.filter(time < time.max().over(keys[:-1] or pl.lit(0)))
    both = before.join(after, [*keys, "repeat"])
    other = [pl.col(f"{name}_right") for name in targets]
    agree = [
        ((pl.col(name) - right).abs() <= _TOLERANCE) | pl.col(name).eq_missing(right)
        for name, right in zip(targets, other, strict=True)
    ]
    return (len(both) == len(before) or not whole) and bool(
        both.select(pl.all_horizontal(agree).fill_null(False).all()).item()
    )


def _with_plain_text(table: pl.DataFrame) -> pl.DataFrame:
    return table.cast({name: pl.String for name, kind in table.schema.items() if kind == pl.Enum})
