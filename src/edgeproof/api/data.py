"""Reading, converting and simulating market data."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from edgeproof.errors import InputError, unknown
from edgeproof.market.instrument import find_pair
from edgeproof.market.options import ReadOptions
from edgeproof.market.origins import spare_inputs
from edgeproof.market.prices import Prices
from edgeproof.market.sources import Series, gather, read_series
from edgeproof.market.term_structures import Vols
from edgeproof.market.writing import check_table_name, write_table
from edgeproof.study.progress import Progress, silent

SIMULATED_KINDS = ("ticks", "bars", "curves", "vols")

PathLike = str | os.PathLike[str]


def read(data: Any, **options: Any) -> Series | dict[str, Series]:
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
    data: Any, out: PathLike, *, bars: Any = None, progress: Progress = silent, **options: Any
) -> Converted:
    """Write `data` in plain columns, as bars of length `bars` if that is given, in flat memory.

    Times are written in UTC, or with no zone if theirs is unknown. Several instruments get a
    `symbol` column.
    """
    path, reading = Path(out).expanduser(), ReadOptions.check(options)
    check_table_name(path)
    spare_inputs({"--out": path}, data, reading)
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
    notices = [f"{one.name}: {line}" for one in series for line in one.tally.lines()]
    pair = series[0].instrument.pair if isinstance(series[0], Prices) else None
    if len(series) == 1 and pair and find_pair(path.name) != pair:
        notices.append(
            f"The file's name does not say {pair}. To read it as FX, write {pair}={path}."
        )
    return Converted(rows, "bars" if bars else series[0].kind, notices)


def _plain_pieces(series: Series, bars: Any) -> Iterator[pl.DataFrame]:
    if not isinstance(series, Prices):
        if bars:
            raise InputError(f"--bars is for prices, and {series.name} holds {series.kind}.")
        yield series.plain() if isinstance(series, Vols) else series.frame
        return
    for piece in _resampled(series, bars) if bars else series.pieces():
        if series.instrument.spread_is_floor:
            piece = piece.with_columns(spread_is_floor=True)
        yield (
            piece.rename({"close": "yield"}, strict=False) if series.instrument.is_yield else piece
        )


def _resampled(prices: Prices, bars: Any) -> Iterator[pl.DataFrame]:
    from edgeproof.features.resampling import resampled
    from edgeproof.study.settings import Settings

    length = Settings.check({"bars": bars}).bars
    assert length is not None
    return resampled(prices, length)


def simulate(kind: str = "ticks", *, out: PathLike | None = None, **settings: Any) -> pl.DataFrame:
    """A seeded market, written to `out` if that is given.

    `settings` are as in `TickMarket` for ticks and bars, and as in `RateMarket` for curves and
    vols, which fit together if their settings are the same.
    """
    if kind not in SIMULATED_KINDS:
        raise unknown("kind", kind, SIMULATED_KINDS)
    if out is not None:
        check_table_name(Path(out))
    frame = (_simulated_prices if kind in ("ticks", "bars") else _simulated_rates)(kind, settings)
    if out is not None:
        write_table([frame], Path(out))
    return frame


def _simulated_prices(kind: str, settings: dict[str, Any]) -> pl.DataFrame:
    from edgeproof.market.simulation import TickMarket, simulate_ticks

    length = settings.pop("bars", "5m" if kind == "bars" else None)
    frame = simulate_ticks(TickMarket.check(settings))
    if length:
        frame = pl.concat(_resampled(gather({"EURUSD": frame}, ReadOptions())[0], length))
    return frame


def _simulated_rates(kind: str, settings: dict[str, Any]) -> pl.DataFrame:
    from edgeproof.market.rate_simulation import RateMarket, simulate_curves, simulate_vols

    return (simulate_curves if kind == "curves" else simulate_vols)(RateMarket.check(settings))
