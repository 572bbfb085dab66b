"""A desk's own table of features and returns, which stands in for our pricer."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from edgeproof.data.files.archives import open_tables
from edgeproof.data.files.text import FrameTable
from edgeproof.data.sources import Named
from edgeproof.data.tables.numbers import NumberReader, is_missing
from edgeproof.data.tables.times import TimeReader
from edgeproof.errors import InputError
from edgeproof.market.units import DAY

_NEEDED = ("date", "trade", "return")
_RESERVED = ("excess_return", "paper_cost", "known_on", "row", "signal", "forecast", "track_record")


def read_desk_table(
    named: Sequence[Named], cost: float | None
) -> tuple[pl.DataFrame, list[str], list[str]]:
    """Read a desk's table, and give its rows, the names of its features, and notes.

    The rows have `date, trade, excess_return, cost` and the features. `cost` is that of every
    row, for a table with no such column.
    """
    sheets = [
        sheet
        for item in named
        for origin in item.data_sources
        for sheet in (
            open_tables(origin)
            if isinstance(origin, Path)
            else [FrameTable("the table", origin.lazy(), "table")]
        )
    ]
    if len(sheets) != 1:
        raise InputError(f"`table` must be one table, and {len(sheets)} were given. Join them.")
    sheet = sheets[0]
    options = named[0].options
    label = sheet.label
    names = [name.strip().lower() for name in sheet.names]
    if missing := [name for name in _NEEDED if name not in names]:
        raise InputError(
            f"{label} has no {missing[0]} column. It needs date, trade, return and the features."
        )
    if clash := [name for name in names if name in _RESERVED or (name and names.count(name) > 1)]:
        raise InputError(f"{label}: the column name {clash[0]!r} is already taken. Rename it.")
    if "cost" in names and cost is not None:
        raise InputError(f"{label} has a cost column, and `cost` is given too. Keep one.")
    if "cost" not in names and cost is None:
        raise InputError(
            f"{label} has no cost column, and costs are never assumed to be zero. Add one, or give "
            "a share of the entry value as `cost=2%`. If its returns are net, give `cost=0`."
        )
    places = {str(place): name for place, name in enumerate(names) if name}
    if sheet.sample.is_empty():
        raise InputError(f"{label} has no rows.")
    cells = pl.concat(sheet.pieces(list(places), ())).rename(places)
    cells = cells.filter(pl.any_horizontal(pl.exclude("row").is_not_null()))

    def refuse(bad: pl.Series, problem: str) -> None:
        if bad.any():
            raise InputError(f"{label}, row {cells['row'].filter(bad)[0]}: {problem}.")

    written = cells["date"]
    if isinstance(written.dtype, pl.Datetime):
        written = written.dt.date()
    times = TimeReader(label, written, options.date_order, lambda: iter([written])).read(written)
    table = pl.DataFrame(
        {
            "date": (times // DAY).cast(pl.Date),
            "trade": cells["trade"].cast(pl.String).str.strip_chars(),
        }
    )
    refuse(table["date"].is_null(), "cannot read the date")
    refuse(table["trade"].fill_null("").is_in(["", "book"]), "name the trade, other than 'book'")
    refuse(table.is_duplicated(), "this trade has two rows for one date. Keep one")

    notes = []
    for name in (name for name in places.values() if name not in ("date", "trade")):
        texts = cells[name].cast(pl.String)
        reader = NumberReader(label, texts, options.decimal, sheet.separator)
        numbers = reader.read(cells[name] if cells[name].dtype.is_numeric() else texts)
        in_percent = texts.str.contains("%").fill_null(False).to_numpy()
        numbers = numbers.fill_nan(None) / pl.Series(1 + 99.0 * in_percent)
        if not numbers.count() and name not in ("return", "cost"):
            notes.append(f"The table's column {name!r} holds no numbers, and was not used.")
            continue
        unread = (numbers.is_null() & ~is_missing(texts)) | numbers.is_infinite().fill_null(False)
        refuse(unread, f"{name} is not a finite number. Mend it, or leave it empty")
        table = table.with_columns(numbers.alias(name))
    if "cost" in table:
        refuse(table["cost"] < 0, "cost is below zero. Give it as a share of the entry value")
        refuse(table["cost"].is_null() & table["return"].is_not_null(), "the return has no cost")
    else:
        table = table.with_columns(cost=cost)
        notes.append(f"Each package costs {100 * (cost or 0):g}% of its entry value, as given.")
    features = [name for name in table.columns if name not in (*_NEEDED, "cost")]
    if not features:
        raise InputError(f"{label} has no features. Add a column of numbers to forecast from.")
    return table.rename({"return": "excess_return"}).sort("date"), features, notes
