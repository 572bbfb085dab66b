"""What columns are, by how their values behave, where their names do not say."""

import numpy as np
import polars as pl

from edgeproof.arrays import Flags, Floats
from edgeproof.data.files.text import RawTable
from edgeproof.data.files.time_formats import looks_like_time
from edgeproof.data.tables.layouts import ASK_OHLC, OHLC
from edgeproof.data.tables.numbers import NumberReader, is_missing
from edgeproof.errors import InputError


def filled_cells(cells: pl.Series) -> pl.Series:
    """As text, without those that say that there is no value."""
    if is_opaque(cells):
        return pl.Series(dtype=pl.String)
    return cells.filter(~is_missing(cells)).cast(pl.String).str.strip_chars()


def is_opaque(cells: pl.Series) -> bool:
    """Whether its cells are of a type that cannot be written as text."""
    return cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object, pl.Duration)


def holds_numbers(cells: pl.Series) -> bool:
    """Also true of an empty column."""
    texts = filled_cells(cells)
    figures = texts.str.contains(r"^[^\pL:]*\d[^\pL:]*([eE][-+]?\d+)?$").sum()
    return 2 * figures >= len(texts) and not is_opaque(cells)


def holds_times(cells: pl.Series) -> bool:
    texts = filled_cells(cells.drop_nulls().head(9))
    return cells.dtype in (pl.Date, pl.Datetime) or 2 * sum(map(looks_like_time, texts)) > len(
        texts
    )


def time_column(columns: list[pl.Series]) -> str | None:
    """A trade's number or a volume may pass for an epoch stamp, so the best of several is taken."""

    def merit(cells: pl.Series) -> tuple[bool, bool, bool]:
        stamps = filled_cells(cells).cast(pl.Float64, strict=False).drop_nulls()
        if stamps.is_empty() or stamps[0] < 1e8:  # written as dates
            return True, True, True
        return False, stamps.is_sorted() or stamps.is_sorted(descending=True), stamps[0] > 1e11

    best = max(filter(holds_times, columns), key=merit, default=None)
    return None if best is None else best.name


def time_roles(sheet: RawTable) -> dict[str, str]:
    """In a file with no header: the column of times, and any time of day beside it."""
    at = time_column(sheet.sample.get_columns())
    if at is None:
        return {}
    beside = sheet.sample.get_column(str(int(at) + 1), default=pl.Series([""]))
    if filled_cells(beside).head(1).str.contains(r"\d:\d\d").any():
        return {"date": at, "time": beside.name}
    return {"time": at}


def price_roles(sheet: RawTable, times: list[int], decimal: str | None) -> dict[str, str]:
    """With no header, numbers are taken for bars or quotes only if they behave as those must."""
    roles = {}
    if min(times) == 1 and filled_cells(sheet.sample["0"]).str.contains("[A-Z]").any():
        roles["symbol"] = "0"
    later = sheet.sample.get_columns()[max(times) + 1 :]
    after = [cells for cells in later if len(filled_cells(cells)) and holds_numbers(cells)][:9]
    if not after:
        return roles
    reader = NumberReader(sheet.label, pl.concat(after[:2]), decimal, sheet.separator)
    values = pl.DataFrame([reader.read(cells) for cells in after]).drop_nulls().to_numpy().T
    values = values[:, np.isfinite(values).all(axis=0)]
    names = _names(values) if values.size else ()
    if not names:
        raise InputError(
            f"{sheet.label} has no header, and its numbers are not plainly bars or quotes. Add a "
            "header, or name the columns by number, as in `column=bid=2` `column=ask=3`."
        )
    return roles | {name: cells.name for name, cells in zip(names, after, strict=False) if name}


def _names(values: Floats) -> tuple[str, ...]:
    """`values` has a row for each column."""
    near = np.median(np.abs(values - values[0]), axis=1) <= 0.1 * np.median(np.abs(values[0]))
    alike = int(np.argmin(np.append(near, False)))
    if alike >= 4 and _are_bars(values[:4]):
        for gap in (0, 1):  # the size of the bid may come between
            asks = values[4 + gap : 8 + gap]
            if len(asks) == 4 and near[4 + gap] and _are_bars(asks) and _mostly(asks >= values[:4]):
                return (*OHLC, *[""] * gap, *ASK_OHLC)
        return (*OHLC, "volume")
    if alike == 3 and _mostly(values[2] > values[1]):
        inside = (values[1] <= values[0]) & (values[0] <= values[2])
        return ("", "bid", "ask") if inside.mean() > 0.6 else ()
    if alike == 2 and _mostly(values[1] >= values[0]):
        return ("bid", "ask")
    if alike == 2 and _mostly(values[1] <= values[0]):
        return ("ask", "bid")
    sized = len(values) == 2 and alike == 1 and (values[1] % 1 == 0).all()
    return ("price", "volume") if len(values) == 1 or sized else ()


def _mostly(holds: Flags) -> bool:
    return bool(holds.mean() > 0.9)


def _are_bars(values: Floats) -> bool:
    """A settlement may lie outside the day's range, but not as often as a misplaced column."""
    opens, highs, lows, closes = values
    inside = (lows <= closes) & (closes <= highs)
    return _mostly((lows <= opens) & (opens <= highs)) and bool(inside.mean() > 0.7)


def are_one_bar(values: Floats) -> bool:
    """Whether four or more columns, in any order, lie as close together as a bar's prices do."""
    values = values[:, np.isfinite(values).all(axis=0)]
    if len(values) < 4 or values.shape[1] < 3:
        return False
    step = np.median(np.abs(np.diff(values[0])))
    near = values[np.median(np.abs(values - values[0]), axis=1) <= 3 * step]
    edges = (near == near.max(axis=0)).mean(axis=1), (near == near.min(axis=0)).mean(axis=1)
    return len(near) >= 4 and all(edge.max() > 0.9 for edge in edges)
