"""The decisions and the trades of a run on quotes, as its study folder keeps them."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from edgeproof.arrays import Ints, Records, on_grid, run_lengths
from edgeproof.evaluation.execution import Holding
from edgeproof.evaluation.matching import EXIT_REASONS
from edgeproof.evaluation.recording import Recording
from edgeproof.evaluation.strategy import ClockSetting
from edgeproof.evaluation.targets import Targets
from edgeproof.market.instrument import Instrument
from edgeproof.market.zones import as_datetimes
from edgeproof.study.trial_tables import REPEATS, TIMES, Table, packed_times

_REASONS = pl.Series("exit_reason", EXIT_REASONS, pl.Enum(EXIT_REASONS))


def quoted_tables(
    market: Mapping[str, Recording],
    targets: Targets,
    holdings: Mapping[str, Holding],
    clock: ClockSetting | None,
) -> dict[str, Table]:
    """`clock` is that of all its decisions, if it has one clock and one instrument."""
    instruments = {name: market[name].calendar.instrument for name in holdings}
    decisions = targets.decisions
    shared = market[next(iter(holdings))].shared if clock else {}
    if (key := (TIMES, clock, len(targets))) not in shared:
        times = (as_datetimes(decisions[n]["time"], zoned=i.zoned) for n, i in instruments.items())
        shared[key] = packed_times(pl.concat(times))
    return {
        TIMES: shared[key],
        "decisions": _stacked({n: _runs(decisions[n], targets.changes[n]) for n in holdings}),
        "trades": _stacked({n: _trades(holdings[n], one) for n, one in instruments.items()}),
    }


def _stacked(tables: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """The rows of a portfolio name their instrument."""
    if len(tables) == 1:
        return next(iter(tables.values()))
    names = pl.Enum(list(tables))
    named = (table.with_columns(instrument=pl.lit(name, names)) for name, table in tables.items())
    return pl.concat(named, how="diagonal")


def _runs(decisions: Records, changes: Ints) -> pl.DataFrame:
    firsts = decisions.take(changes)
    columns = {name: firsts[name].copy() for name in (decisions.dtype.names or ())[1:]}
    return pl.DataFrame(
        [pl.Series(REPEATS, run_lengths(changes, len(decisions)).astype(np.uint32))]
        + [
            pl.Series(name, values, nan_to_null=name != "position")
            for name, values in columns.items()
            if name == "position" or not np.isnan(values).all()
        ]
    )


def _trades(holding: Holding, instrument: Instrument) -> pl.DataFrame:
    trades, exits, pip = holding.trades, holding.exits, instrument.pip
    worth = 100.0 if instrument.is_yield else np.abs(trades["entry_price"])
    columns = {name: trades[name].copy() for name in ("side", "gross_return", "net_return")}
    columns |= {name: on_grid(trades[name]) for name in ("entry_price", "exit_price")}
    columns |= {f"{end}_excursion": on_grid(exits[end]) / worth for end in ("worst", "best")}
    if pip:
        points = {kind: trades[f"{kind}_points"] for kind in ("gross", "net")}
        points |= {end: exits[end] for end in ("worst", "best")}
        columns |= {f"{name}_pips": np.round(values / pip, 6) for name, values in points.items()}
    return pl.DataFrame(
        [
            *(
                as_datetimes(trades[name], zoned=instrument.zoned).alias(name)
                for name in ("entry_time", "exit_time")
            ),
            *(pl.Series(name, values, nan_to_null=True) for name, values in columns.items()),
            _REASONS[exits["reason"].astype(np.uint32)],
        ]
    )
