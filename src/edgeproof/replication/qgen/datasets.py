"""Two series on one calendar, cut into the years that the paper fits one at a time."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from edgeproof.arrays import Flags, Floats, Ints
from edgeproof.data.panels import Panel, read_panel
from edgeproof.errors import InputError
from edgeproof.replication.qgen import printed
from edgeproof.replication.settings import Request
from edgeproof.replication.wording import day, listing
from edgeproof.settings.messages import counted

ROWS_A_YEAR = 252
_ROWS_OF_A_DAILY_YEAR = range(240, 367)
_MOST_RESTATED_GOOG = 300
"""In the paper's years GOOG traded above 660, which is under 95 once restated for its split."""


@dataclass(frozen=True)
class Dataset:
    """The rows of one fit: the paper's D20yy."""

    label: str
    rows: slice
    year: int | None = None
    """If it is one of the paper's years."""


@dataclass(frozen=True)
class History:
    names: list[str]
    times: Ints
    time_column: pl.Series
    prices: Floats
    """Shape (dates, 2), with no gap."""
    logged: Flags
    """Which series are differenced in logs. Rates are differenced as they are."""
    datasets: list[Dataset]
    stocks: list[int] | None
    """If these are the paper's two stocks, the place of each series in its tables."""
    notes: list[str]
    """How the datasets were chosen, and what was done to the prices."""
    reading: list[str]
    """How the files were read."""

    def levels(self, prices: Floats) -> Floats:
        return np.log(prices, out=prices.copy(), where=self.logged)

    def to_prices(self, levels: Floats) -> Floats:
        return np.exp(levels, out=levels.copy(), where=self.logged)

    @property
    def used(self) -> slice:
        """The rows from the first dataset to the last."""
        return slice(self.datasets[0].rows.start, self.datasets[-1].rows.stop)


def read_history(request: Request) -> History:
    panel = read_panel(request.data, request.reading, request.options.series)
    if len(panel.names) != 2:
        remedy = "Give a second." if len(panel.names) < 2 else "Pick two with `series`."
        raise InputError(
            f"The paper's circuit models two series, and the data has {len(panel.names)}: "
            f"{listing(panel.names)}. {remedy}"
        )
    whole = ~np.isnan(panel.values).any(axis=1)
    lacking = counted(int((~whole).sum()), "row")
    notes = [] if whole.all() else [f"We leave out {lacking} where one series is missing."]
    panel = panel.rows(whole)
    datasets, how = _datasets(panel)
    stocks = _stocks(panel.names) if datasets[0].year else None
    if stocks is None:
        prices = np.exp(panel.levels, out=panel.levels.copy(), where=panel.logged)
        notes += ["Rolls, splits and dividends are taken out."] * bool(panel.events)
    else:
        prices = panel.values.copy()
        google = stocks.index(0)
        if prices[datasets[0].rows, google].min() > _MOST_RESTATED_GOOG:
            prices[:, google] /= printed.GOOG_SPLIT
            notes.append(
                f"{panel.names[google]} is divided by {printed.GOOG_SPLIT} for its later split, "
                "since the paper's errors fit only that scale."
            )
    for dataset in datasets:
        for name, values in zip(panel.names, prices[dataset.rows].T, strict=True):
            if not np.ptp(values):
                raise InputError(f"{name} never moves in {dataset.label}. Give another series.")
    times = panel.times
    return History(
        panel.names,
        times,
        panel.time_column(times),
        prices,
        panel.logged,
        datasets,
        stocks,
        [how, *notes],
        panel.notes,
    )


def _stocks(names: list[str]) -> list[int] | None:
    words = [re.findall(r"[A-Z]+", name.upper()) for name in names]
    tickers = [[{"GOOGLE": "GOOG"}.get(word, word) for word in name] for name in words]
    for order in ([0, 1], [1, 0]):
        if all(printed.STOCKS[place] in name for place, name in zip(order, tickers, strict=True)):
            return order
    return None


def _datasets(panel: Panel) -> tuple[list[Dataset], str]:
    """The paper's years that the data has whole, or else its last five runs of a year's rows."""
    count = len(panel.times)
    years = panel.times.astype("datetime64[ns]").astype("datetime64[Y]").astype(int) + 1970
    datasets = []
    for year in printed.YEARS:
        first, stop = map(int, np.searchsorted(years, [year, year + 1]))
        if stop - first in _ROWS_OF_A_DAILY_YEAR and stop + printed.STEPS <= count:
            datasets.append(Dataset(str(year), slice(first, stop), year))
    if datasets:
        which = listing(dataset.label for dataset in datasets)
        return datasets, (
            f"Of the paper's years, the data has {which} whole, with {printed.STEPS} rows after."
        )
    runs = min((count - printed.STEPS) // ROWS_A_YEAR, len(printed.YEARS))
    if runs < 1:
        raise InputError(
            f"{listing(panel.names)} have {count:,} rows in common. The paper's protocol needs "
            f"{ROWS_A_YEAR + printed.STEPS}: a year of {ROWS_A_YEAR} to fit, and {printed.STEPS} "
            "to forecast. Give a longer history."
        )
    end = count - printed.STEPS
    for first in range(end - runs * ROWS_A_YEAR, end, ROWS_A_YEAR):
        label = f"from {panel.spelt(panel.times[first])}"
        datasets.append(Dataset(label, slice(first, first + ROWS_A_YEAR)))
    return datasets, (
        f"The data has none of the paper's years, 2016 to 2020, as a whole year of daily rows. So "
        f"each dataset is a run of {ROWS_A_YEAR} rows, and the last ends on "
        f"{day(panel.times[end - 1])}, {printed.STEPS} rows before the data does."
    )
