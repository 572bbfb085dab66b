"""Every trade's history of features and returns, priced here or taken from a desk's table."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

import numpy as np
import polars as pl

from edgeproof.arrays import Records
from edgeproof.errors import InputError, unknown
from edgeproof.market.units import DAY, DAYS_PER_YEAR
from edgeproof.rates.dates import dates_note
from edgeproof.rates.market import SwaptionMarket
from edgeproof.rates.spread_features import FEATURES
from edgeproof.rates.spread_history import latest_row, spread_history
from edgeproof.rates.spreads import DEFAULT_TRADES, CalendarSpread
from edgeproof.settings.progress import Progress
from edgeproof.strategies.swaption_signals import WARM_UP_YEARS, package_events
from edgeproof.study.swaptions.desk_table import read_desk_table
from edgeproof.study.swaptions.markets import load_market, up_to
from edgeproof.study.swaptions.settings import SwaptionData, SwaptionSettings
from edgeproof.validation.samples import NOT_YET, Samples

EPOCH = date(1970, 1, 1)
_WEEKS_A_YEAR = 52
_FEWEST_ROWS_A_YEAR = 12


@dataclass(frozen=True)
class TradeHistory:
    rows: pl.DataFrame
    """The columns are `date`, the features, `excess_return, cost, paper_cost, known_on`, and
    `dealt`, which is false for a last row between two trade dates."""
    features: list[str]
    marks: pl.DataFrame | None = None
    fills: pl.DataFrame | None = None
    stale: pl.DataFrame | None = None
    """The last date's row, if stale quotes keep it out of `rows`."""

    def events(self, clock: object = None, reads: object = None) -> Records:
        """Give an event for each row, whatever the clock."""
        return package_events(self.samples())

    @cached_property
    def fingerprint(self) -> Records:
        """The dates and features, without the last digits that a sum's order can change."""
        samples = self.samples()
        return np.asarray(
            np.nan_to_num(np.column_stack([samples.time // DAY, samples.features])), np.float32
        )

    def samples(self) -> Samples:
        times = self.rows["date"].cast(pl.Int64).to_numpy() * DAY
        known = (self.rows["known_on"].cast(pl.Int64) * DAY).fill_null(NOT_YET)
        return Samples(
            time=times,
            features=self.rows.select(pl.col(self.features).cast(pl.Float64)).to_numpy(order="c"),
            label=self.rows["excess_return"].cast(pl.Float64).to_numpy(),
            label_known_at=known.to_numpy(),
            events=times.astype([("time", "i8")]),
        )


@dataclass(frozen=True, eq=False)
class Histories(Mapping[str, TradeHistory]):
    trades: dict[str, TradeHistory]
    features: list[str]
    rows_per_year: int
    start: date
    as_of: date
    notes: list[str]
    market: SwaptionMarket | None

    def __getitem__(self, name: str) -> TradeHistory:
        return self.trades[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.trades)

    def __len__(self) -> int:
        return len(self.trades)


def load_histories(inputs: SwaptionData, progress: Progress) -> Histories:
    return _from_table(inputs) if "table" in inputs.sources else _priced(inputs, progress)


def _priced(inputs: SwaptionData, progress: Progress) -> Histories:
    settings = inputs.settings
    spreads = {s.name: s for s in map(CalendarSpread.parse, settings.trades)} or {
        spread.name: spread for spread in DEFAULT_TRADES
    }
    progress("Building curves and vol surfaces", 0, None)
    market, notes = load_market(inputs.sources, settings)
    last_day = int(market.days[-1])
    as_of = EPOCH + timedelta(last_day)
    trades = {}
    set_aside = 0
    for done, (name, spread) in enumerate(spreads.items()):
        progress("Pricing trades", done, len(spreads))
        history = spread_history(market, spread, settings.holding_days)
        rows = history.table.with_columns(dealt=True)
        stale = None
        if as_of not in rows["date"]:
            latest = latest_row(market, spread, history, last_day).with_columns(dealt=False)
            stale = latest if spread.is_stale(market, np.array([-1])).any() else None
            rows = pl.concat([rows, latest], how="diagonal_relaxed") if stale is None else rows
        trades[name] = TradeHistory(rows, [*FEATURES], history.marks, history.fills, stale)
        set_aside += history.set_aside
    notes += market.notes
    uncovered = ~np.array([spread.covered(market) for spread in spreads.values()])
    lacking = f"{uncovered.any(axis=1).sum():,} of the trades went unpriced for lack of quotes"
    notes += dates_note(market.days[uncovered.any(axis=0)], lacking)
    if set_aside:
        notes.append(f"{set_aside:,} packages had no positive value, and were set aside.")
    years = 0.25 + WARM_UP_YEARS + 2 * settings.holding_days / DAYS_PER_YEAR
    shortfall = (
        f"That takes about {years:.1f} years of curves and vols, and they share "
        f"{(last_day - market.days[0]) / DAYS_PER_YEAR:.1f}."
    )
    if set_aside:
        shortfall += (
            f" {set_aside:,} packages had no positive value and were set aside, as happens when "
            "`correlation` is too low."
        )
    start = _start(trades, _WEEKS_A_YEAR, settings, as_of, notes, shortfall)
    return Histories(trades, [*FEATURES], _WEEKS_A_YEAR, start, as_of, notes, market)


def _from_table(inputs: SwaptionData) -> Histories:
    settings = inputs.settings
    table, features, notes = read_desk_table(inputs.sources["table"], settings.cost)
    names = table["trade"].unique(maintain_order=True).to_list()
    for name in settings.trades:
        if name not in names:
            raise unknown("trade", name, names)
    table = table.filter(pl.col("trade").is_in(settings.trades or names))
    unwind = pl.col("date") + timedelta(settings.holding_days)
    if settings.as_of:
        table = up_to(table, pl.col("date"), settings.as_of, "the table")
        table = table.with_columns(pl.when(unwind <= settings.as_of).then("excess_return"))
    table = table.with_columns(
        known_on=pl.when(pl.col("excess_return").is_not_null()).then(unwind),
        paper_cost=pl.lit(None, pl.Float64),
        dealt=True,
    )
    days = table["date"].unique().sort()
    rows_per_year = max(int((days < days[0] + timedelta(364)).sum()), _FEWEST_ROWS_A_YEAR)
    trades = {
        str(name): TradeHistory(rows.drop("trade"), features)
        for (name,), rows in table.partition_by("trade", as_dict=True).items()
    }
    notes.append(
        f"Features and returns are the table's own. Each return is taken as known "
        f"{settings.holding_days} days after its date, and each feature on its date."
    )
    if gaps := table.select(pl.any_horizontal(pl.col(features).is_null()).sum()).item():
        notes.append(f"{gaps:,} rows lack a feature, and were neither learned from nor traded.")
    years = WARM_UP_YEARS + settings.holding_days / DAYS_PER_YEAR
    shortfall = (
        f"That takes about {years:.1f} years of rows, and the table has "
        f"{(days[-1] - days[0]).days / DAYS_PER_YEAR:.1f}."
    )
    start = _start(trades, rows_per_year, settings, days[-1], notes, shortfall)
    return Histories(trades, features, rows_per_year, start, days[-1], notes, None)


def _start(
    trades: dict[str, TradeHistory],
    rows_per_year: int,
    settings: SwaptionSettings,
    as_of: date,
    notes: list[str],
    shortfall: str,
) -> date:
    """Give the day asked for, but none earlier than the first on which any trade can be fitted."""
    needed = WARM_UP_YEARS * rows_per_year
    most = 0
    firsts = []
    for history in trades.values():
        rows = history.samples()
        whole = np.isfinite(rows.features).all(axis=1) & np.isfinite(rows.label)
        known = np.sort(rows.label_known_at[whole & (rows.label_known_at <= rows.time[-1:].sum())])
        most = max(most, len(known))
        if len(known) >= needed:
            firsts.append(int(rows.time[np.searchsorted(rows.time, known[needed - 1])]))
    if not firsts:
        raise InputError(
            f"The history is too short. A first fit needs {needed} dates with every feature and "
            f"a known return, and no trade has more than {most}. {shortfall} Give a longer "
            "history, or a shorter `holding`."
        )
    first = EPOCH + timedelta(min(firsts) // DAY)
    if settings.start and settings.start > as_of:
        raise InputError(
            f"`start={settings.start}` is after the last date, {as_of}. Give an earlier start."
        )
    if settings.start and settings.start < first:
        notes.append(f"No model can be fitted by {settings.start}, so the start is {first}.")
    return max(settings.start or first, first)
