"""Reading, converting and simulating market data."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Unpack

import polars as pl

from edgeproof.api.outputs import check_replaceable, note_written
from edgeproof.data.discovery import Series, gather, read_series
from edgeproof.data.files.writing import check_table_name, write_table
from edgeproof.data.prices import Prices
from edgeproof.data.sources import spare_inputs
from edgeproof.errors import InputError, unknown
from edgeproof.market.instrument import find_pair
from edgeproof.market.units import DAY
from edgeproof.settings.declare import Data, PathLike, ReadKeywords
from edgeproof.settings.progress import Progress, silent
from edgeproof.settings.reading import ReadOptions
from edgeproof.study.simulated import note_simulated
from edgeproof.study.store.digests import digest_of
from edgeproof.study.store.trust import recall, remember

SIMULATED_KINDS = ("ticks", "bars", "curves", "vols")
_MOST_SIMULATED_BARS = 3_000_000

Length = str | timedelta


def read(data: Data, **options: Unpack[ReadKeywords]) -> Series | dict[str, Series]:
    """The `Prices`, `Curves` or `Vols` in a file, folder, glob or frame.

    If there are several, a dict of them by name. `options` are the command's options for reading,
    such as `tz="Europe/Athens"`.
    """
    series = read_series(data, ReadOptions.check(options))
    return series[0] if len(series) == 1 else {one.name: one for one in series}


@dataclass(frozen=True)
class Converted:
    rows: int
    kind: str
    notices: list[str]


def convert(
    data: Data,
    out: PathLike,
    *,
    bars: Length | None = None,
    progress: Progress = silent,
    **options: Unpack[ReadKeywords],
) -> Converted:
    """Write `data` in plain columns, as bars of length `bars` if that is given, in flat memory.

    Times are written in UTC, or with no zone if theirs is unknown. Several instruments get a
    `symbol` column. Only a file that edgeproof wrote is replaced.
    """
    path, reading = Path(out).expanduser(), ReadOptions.check(options)
    check_table_name(path)
    spare_inputs({"`out`": path}, data, reading)
    check_replaceable(path)
    series = read_series(data, reading)
    if len(series) > 1 and not all(isinstance(one, Prices) for one in series):
        raise InputError(
            f"{series[0].name} and {series[-1].name} can't share a file. Convert them one at a "
            "time, or join them under one name with NAME=PATH."
        )

    def pieces() -> Iterator[pl.DataFrame]:
        schema, rows = None, 0
        for one in series:
            for piece in _plain_pieces(one, bars):
                piece = piece.with_columns(symbol=pl.lit(one.name)) if len(series) > 1 else piece
                if piece.schema != (schema := schema or piece.schema):
                    raise InputError(
                        f"{series[0].name} and {one.name} differ in their columns or zones. "
                        "Convert them one at a time."
                    )
                rows += len(piece)
                progress(f"Writing {one.name}", rows, None)
                yield piece

    rows = write_table(pieces(), path)
    note_written(path)
    notices = [f"{one.name}: {line}" for one in series for line in one.row_counts.lines()]
    pair = series[0].instrument.pair if isinstance(series[0], Prices) else None
    if len(series) == 1 and pair and find_pair(path.name) != pair:
        notices.append(
            f"The file's name does not say {pair}. To read it as FX, write {pair}={path}."
        )
    return Converted(rows, "bars" if bars else series[0].kind, notices)


def _plain_pieces(series: Series, bars: Length | None) -> Iterator[pl.DataFrame]:
    if not isinstance(series, Prices):
        if bars:
            raise InputError(f"`bars` is for prices, and {series.name} holds {series.kind}.")
        yield series.plain()
        return
    from edgeproof.features.resampling import resampled

    for piece in resampled(series, _bar_length(bars)) if bars else series.pieces():
        if series.instrument.spread_is_floor:
            piece = piece.with_columns(spread_is_floor=True)
        yield (
            piece.rename({"close": "yield"}, strict=False) if series.instrument.is_yield else piece
        )


def _bar_length(bars: object) -> int:
    from edgeproof.study.settings import Settings

    return Settings.check({"bars": bars}).bars or 0


def simulate(
    kind: str = "ticks",
    *,
    out: PathLike | None = None,
    seed: int | None = None,
    days: int | None = None,
    first_day: str | date | None = None,
    edge: float | None = None,
    ticks_per_day: int | None = None,
    spread: str | float | None = None,
    delta: str | float | None = None,
    bars: Length | None = None,
) -> pl.DataFrame:
    """A seeded market whose truth is known.

    Args:
        kind: `ticks`, `bars`, `curves` or `vols`. Curves and vols with the same settings fit.
        out: A .csv or .parquet file. Only a file that was itself simulated is replaced.
        seed: The default is 0.
        days: Trading days. The default is 250, or 3,120 for curves and vols.
        first_day: The first date.
        edge: For prices, the chance that a move of `delta` repeats the last; 0.5 is no edge. For
            vols, the share by which they swing about fair ones; 0 is no edge.
        ticks_per_day: The default is 5,000.
        spread: At busy hours. The default is `"0.6pip"`.
        delta: The size of the planted moves. The default is `"10pip"`.
        bars: Their length. The default is `"5m"`.

    Example:
        >>> ticks = edgeproof.simulate("ticks", days=20, edge=0.6)
    """
    if kind not in SIMULATED_KINDS:
        raise unknown("kind", kind, SIMULATED_KINDS)
    path = None if out is None else Path(out).expanduser()
    if path:
        check_table_name(path)
        if path.is_file() and path.stat().st_size and not recall("simulated", digest_of(path)):
            raise InputError(
                f"{path} is there already, and is not data that was simulated here. Name a new "
                "file, or delete that one first."
            )
    given = {"seed": seed, "days": days, "first_day": first_day, "edge": edge, "bars": bars}
    given |= {"ticks_per_day": ticks_per_day, "spread": spread, "delta": delta}
    settings: dict[str, object] = {key: value for key, value in given.items() if value is not None}
    frame = (_simulated_prices if kind in ("ticks", "bars") else _simulated_rates)(kind, settings)
    note_simulated(frame)
    if path:
        write_table([frame], path)
        remember("simulated", digest_of(path))
    return frame


def _simulated_prices(kind: str, settings: dict[str, object]) -> pl.DataFrame:
    from edgeproof.data.simulation.fx import TickMarket, simulate_ticks
    from edgeproof.features.resampling import resampled

    bars = settings.pop("bars", "5m" if kind == "bars" else None)
    market = TickMarket.check(settings)
    if bars is None:
        return simulate_ticks(market)
    length = _bar_length(bars)
    if market.days * min(market.ticks_per_day, DAY / length) > _MOST_SIMULATED_BARS:
        raise InputError(
            f"That is past the limit of {_MOST_SIMULATED_BARS:,} bars. Ask for fewer days, or "
            "longer bars."
        )
    return pl.concat(
        resampled(gather({"EURUSD": simulate_ticks(market)}, ReadOptions())[0], length)
    )


def _simulated_rates(kind: str, settings: dict[str, object]) -> pl.DataFrame:
    from edgeproof.data.simulation.rates import RateMarket, simulate_curves, simulate_vols

    return (simulate_curves if kind == "curves" else simulate_vols)(RateMarket.check(settings))
