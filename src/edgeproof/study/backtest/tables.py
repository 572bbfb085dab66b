"""The decisions and the trades of a backtest, as its study folder keeps them."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np
import polars as pl

from edgeproof.arrays import on_grid, run_lengths
from edgeproof.engine.accounting.account import Ledgers
from edgeproof.engine.accounting.ledger import InstrumentLedger
from edgeproof.engine.accounting.trades import trade_excursions
from edgeproof.engine.decisions import Decisions, constant
from edgeproof.engine.execution.reasons import EXIT_REASONS
from edgeproof.engine.replay.recording import Recordings
from edgeproof.study.store.tables import REPEATS, Arrays

_REASONS = pl.Enum(EXIT_REASONS)
_TIME = {True: pl.Datetime("ns", "UTC"), False: pl.Datetime("ns")}
"""The type of a time, by whether its zone is known."""


def decision_times(data: Recordings, decisions: Mapping[str, Decisions]) -> Arrays:
    zoned = next(iter(data.values())).instrument.zoned
    times = np.concatenate([decisions[name].times for name in decisions])
    return Arrays({"time": times}, {"time": _TIME[zoned]})


def tables_of(decisions: Mapping[str, Decisions], ledgers: Ledgers) -> dict[str, Arrays]:
    return {
        "decisions": _joined({name: _runs(decisions[name]) for name in decisions}),
        "trades": _joined({name: _trades(ledger) for name, ledger in ledgers.items()}),
    }


def _joined(by_instrument: Mapping[str, Arrays]) -> Arrays:
    """Join each instrument's table. The rows of a portfolio name their instrument."""
    tables = list(by_instrument.values())
    if len(tables) == 1:
        return tables[0]
    columns = {
        name: np.concatenate(
            [table.columns.get(name, constant(np.nan, len(table))) for table in tables]
        )
        for name in dict.fromkeys(name for table in tables for name in table.columns)
    }
    columns["instrument"] = np.arange(len(tables), dtype=np.uint32).repeat([*map(len, tables)])
    return Arrays(columns, {**tables[0].types, "instrument": _names(*by_instrument)})


@lru_cache(16)
def _names(*instruments: str) -> pl.Enum:
    """Give the same object each time, by which tables are known to stack."""
    return pl.Enum(instruments)


def _runs(decisions: Decisions) -> Arrays:
    """Give each run of equal decisions once, with its length."""
    repeats = run_lengths(decisions.changes, len(decisions)).astype(np.uint32)
    return Arrays({REPEATS: repeats, **decisions.changed.pruned().columns})


def _trades(ledger: InstrumentLedger) -> Arrays:
    trades = ledger.trades
    instrument = ledger.valuation.calendar.instrument
    worst, best = trade_excursions(trades, ledger.fills, ledger.valuation)
    worth = 100.0 if instrument.is_yield else np.abs(trades["entry_price"])
    kept = "entry_time", "exit_time", "side", "gross_return", "net_return"
    columns = {name: trades[name] for name in kept}
    for end, fill in (("entry", "opened"), ("exit", "closed")):
        stamps = ledger.fills.quotes["stamp"][trades[fill]]
        columns[f"{end}_price"] = on_grid(trades[f"{end}_price"] / instrument.split_factors(stamps))
    columns["worst_excursion"] = on_grid(worst) / worth
    columns["best_excursion"] = on_grid(best) / worth
    if pip := instrument.pip:
        points = {kind: trades[f"{kind}_points"] for kind in ("gross", "net")}
        points |= {"worst": worst, "best": best}
        columns |= {f"{name}_pips": np.round(values / pip, 6) for name, values in points.items()}
    columns["exit_reason"] = ledger.fills.reason[trades["closed"]].astype(np.uint32)
    time = _TIME[instrument.zoned]
    return Arrays(columns, {"entry_time": time, "exit_time": time, "exit_reason": _REASONS})
