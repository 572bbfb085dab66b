"""What users' code gives back, as numbers that go row for row with its bars."""

from typing import Any

import numpy as np
import polars as pl

from edgeproof.arrays import Floats


def in_order_of(result: Any, given: Any) -> Any:
    """Row for row with the frame that it was made from, if its index or its columns say how."""
    if isinstance(result, dict):
        return {name: in_order_of(values, given) for name, values in result.items()}
    if isinstance(given, pl.DataFrame):
        return _by_columns(result, given) if isinstance(result, pl.DataFrame) else result
    return _by_index(result, given) if hasattr(result, "iloc") else result


def as_it_was_given(before: Any, after: Any) -> Any:
    """A pandas frame may be sorted or thinned in place. One given other times is taken as it is."""
    if after.index.nlevels > 1:
        return after
    same_times = after.index.is_(before.index) or after.index.isin(before.index).all()
    return before if same_times else after


def _by_columns(result: pl.DataFrame, given: pl.DataFrame) -> pl.DataFrame:
    """One whose times are not those of the bars stays as it is."""
    time = "time_utc" if "time_utc" in given and "time_utc" in result else "time"
    keys = [time, *["symbol"] * ("symbol" in given)]
    if len(result) != len(given) or any(result.schema.get(k) != given.schema[k] for k in keys):
        return result
    if result[keys].equals(given[keys]):
        return result
    own, wanted = (
        one.select(pl.arg_sort_by(keys, maintain_order=True)).to_series() for one in (result, given)
    )
    rows = own.gather(wanted.arg_sort())
    return result[rows] if result[rows, keys].equals(given[keys]) else result


def _by_index(result: Any, given: Any) -> Any:
    columns = getattr(result, "columns", ())
    numbered = result.index.dtype.kind == "i"
    if numbered and "time" in columns and result["time"].isin(given.index).all():
        result = result.set_index("time")
    index, wanted = result.index, given.index
    if index.dtype.kind == "i" and not index.is_monotonic_increasing:
        raise ValueError(
            "rows whose numbers are shuffled, so their order is unclear. If they are in the order "
            "of the bars, end with .to_numpy(). If their numbers are, end with .sort_index()."
        )
    if index.dtype.kind != "M" and index.nlevels == 1:
        return result
    named = "symbol" in given and "symbol" in columns and index.nlevels == 1
    if named and result["symbol"].isin(given["symbol"]).all():
        if index.equals(wanted) and result["symbol"].equals(given["symbol"]):
            return result
        result = result.set_index("symbol", append=True)
        index = result.index
    elif index.equals(wanted):
        return result
    if "symbol" in given and index.nlevels == 2:
        wanted = given.set_index("symbol", append=True).index
        wanted = wanted if index.levels[0].dtype.kind == "M" else wanted.swaplevel()
    if not (index.is_unique and wanted.is_unique and index.isin(wanted).all()):
        raise ValueError("rows in another order, or with other times. Keep the frame's index.")
    return result.reindex(wanted)


def as_numbers(result: Any, rows: int) -> Floats:
    """Shape (rows, columns), with NaN for what is missing."""
    if result is None:
        raise ValueError("nothing. It needs a return statement.")
    try:
        if isinstance(result, pl.Series):
            numbers = _of_series(result.cast(pl.Float64))
        elif isinstance(result, pl.DataFrame):
            numbers = result.cast(pl.Float64).to_numpy(writable=True)
        elif hasattr(result, "iloc"):
            numbers = result.to_numpy(dtype=float, copy=True, na_value=np.nan)
        elif hasattr(result, "mask") and isinstance(result, np.ndarray):
            numbers = np.ma.filled(result.astype(float), np.nan)
        else:
            numbers = np.array(result, dtype=float)
    except (TypeError, ValueError, pl.exceptions.PolarsError):
        raise ValueError(f"a {type(result).__name__} that does not hold numbers.") from None
    if numbers.ndim == 0 or len(numbers) != rows:
        found = f"a length of {len(numbers):,}" if numbers.ndim else "a single value"
        raise ValueError(f"{found} for {rows:,} bars. Return one row for each bar.")
    return numbers.reshape(rows, -1)


def _of_series(series: pl.Series) -> Floats:
    """Polars is slow to convert one with nulls, and they are mostly those of a warm-up."""
    rest = series.slice(warm_up := series.null_count())
    if rest.has_nulls() or series.dtype.is_nested():
        return series.to_numpy(writable=True)
    return np.concatenate([np.full(warm_up, np.nan), rest.to_numpy()])
