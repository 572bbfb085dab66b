"""What users' code gives back, as numbers that go row for row with its bars."""

from typing import Any

import numpy as np
import polars as pl

from edgeproof.arrays import Floats


def in_order_of(result: Any, given: Any) -> Any:
    """Put a result in the order of the frame it was made from, if its index or columns say how."""
    if isinstance(result, dict):
        return {name: in_order_of(values, given) for name, values in result.items()}
    if isinstance(given, pl.DataFrame):
        return _by_columns(result, given) if isinstance(result, pl.DataFrame) else result
    return _by_index(result, given) if hasattr(result, "iloc") else result


def as_it_was_given(before: Any, after: Any) -> Any:
    """Give the pandas frame that a result must match, as it was `before` or `after` the call.

    The code may have sorted or thinned it in place. If it has other times, it is taken as it is.
    """
    if after.index.nlevels > 1:
        return after
    same_times = after.index.is_(before.index) or after.index.isin(before.index).all()
    return before if same_times else after


def _by_columns(result: pl.DataFrame, given: pl.DataFrame) -> pl.DataFrame:
    """Order a Polars result by its times and symbols. If those are not the bars', it stays."""
    time = "time_utc" if "time_utc" in given and "time_utc" in result else "time"
    keys = [time, "symbol"] if "symbol" in given else [time]
    if len(result) != len(given) or any(
        result.schema.get(key) != given.schema[key] for key in keys
    ):
        return result
    if result[keys].equals(given[keys]):
        return result
    order = pl.arg_sort_by(keys, maintain_order=True)
    result_order = result.select(order).to_series()
    given_order = given.select(order).to_series()
    rows = result_order.gather(given_order.arg_sort())
    return result[rows] if result[rows, keys].equals(given[keys]) else result


def _by_index(result: Any, given: Any) -> Any:
    """Order a pandas result by its index, and refuse one whose order can't be told."""
    columns = getattr(result, "columns", ())
    numbered = result.index.dtype.kind == "i"
    if numbered and "time" in columns and result["time"].isin(given.index).all():
        result = result.set_index("time")
    index = result.index
    wanted = given.index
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
    if not (index.is_unique and wanted.is_unique and (wanted.get_indexer(index) >= 0).all()):
        raise ValueError("rows in another order, or with other times. Keep the frame's index.")
    return result.reindex(wanted)


def as_numbers(result: Any, rows: int) -> Floats:
    """Convert a result to an array of shape (rows, columns), with NaN for what is missing."""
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
        length = f"a length of {len(numbers):,}" if numbers.ndim else "a single value"
        raise ValueError(f"{length} for {rows:,} bars. Return one row for each bar.")
    return numbers.reshape(rows, -1)


def _of_series(series: pl.Series) -> Floats:
    """Convert a series to NumPy. Polars is slow with nulls, which are mostly a warm-up's."""
    warm_up = series.null_count()
    rest = series.slice(warm_up)
    if rest.has_nulls() or series.dtype.is_nested():
        return series.to_numpy(writable=True)
    return np.concatenate([np.full(warm_up, np.nan), rest.to_numpy()])
