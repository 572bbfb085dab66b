"""One trial, from its tape to its tables and figures."""

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from edgeproof.arrays import Records, on_grid
from edgeproof.errors import InputError, StrategyError
from edgeproof.evaluation.accounts import Account, Bookkeeper
from edgeproof.evaluation.audit import audit
from edgeproof.evaluation.metrics import direction_figures, return_figures, trade_figures
from edgeproof.evaluation.samples import next_returns
from edgeproof.evaluation.sign_measures import pesaran_timmermann
from edgeproof.evaluation.strategy import Decider, LearningStrategy
from edgeproof.evaluation.tape import Tape
from edgeproof.evaluation.verdict import active_days
from edgeproof.market.instrument import Instrument
from edgeproof.market.units import DAY, format_duration
from edgeproof.market.zones import as_datetimes
from edgeproof.study.assumptions import assumptions
from edgeproof.study.bar_figures import bond_measures
from edgeproof.study.trials import Trial

_SLICES_OF_A_SLOW_TRIAL = 50


@dataclass(frozen=True)
class Outcome:
    """Everything about a trial that does not depend on the study's other trials."""

    start: int
    span: tuple[int, int]
    problem: str | None = None
    """`failed` or `looks-ahead`, with the reason in `error`."""
    error: str | None = None
    figures: dict[str, Any] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    """For the report alone."""
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    """About the data."""


def compute(
    trial: Trial, tape: Tape, advance: Callable[[float], None] | None = None, *, debug: bool = False
) -> Outcome:
    """`advance` is told what share of a slow trial is done."""
    span = tape.first_time, tape.last_time
    start, carry = trial.start(*span), trial.rates.carry
    finished = partial(Outcome, start, span, warnings=tape.warnings)
    strategy = trial.strategy()
    instrument, schedule, began = trial.instrument, trial.schedule(start), time.process_time()
    audited = []
    learner = strategy if isinstance(strategy, LearningStrategy) else None
    try:
        # One thread, so that sums are taken in the same order with any number of workers.
        with threadpool_limits(1):
            if strategy.user_written:
                found = audit(strategy.probes(schedule), tape.points, start, advance)
                if found.finding:
                    return finished("looks-ahead", found.finding.describe(zoned=instrument.zoned))
                audited = [
                    f"No decision changed in {found.reruns} reruns on data cut off or altered."
                ]
            decider = strategy.start(schedule)
            slices = _SLICES_OF_A_SLOW_TRIAL if strategy.slow else 1
            decisions = _decide(decider, tape.points, slices, advance)
            exhibits = strategy.exhibits()
            paper = strategy.paper_figures(tape.points, decisions)
    except Exception as error:
        if debug:
            raise
        return finished("failed", failure_text(error))

    first = len(tape.points) - len(decisions)
    positions = np.ascontiguousarray(decisions["position"])
    outcomes = next_returns(tape.points[first:], instrument)
    bookkeeper = Bookkeeper(tape, start, instrument.gap(trial.settings.commission), carry)
    account = bookkeeper.settle(tape.fills[first:], positions)
    figures = {
        **direction_figures(positions, outcomes),
        **pesaran_timmermann(positions, outcomes),
        **trade_figures(account.trades, instrument.pip),
        **_daily_figures(account),
        **_spike_figures(account, tape.spiked[tape.spiked["time"] >= start]),
        "buy_and_hold_return": float(account.daily["hold_return"].sum()),
        "points": len(tape.points),
        "active_days": active_days(account.daily),
        "clock": str(trial.tape_request.clock),
        "undecided": int(np.isnan(decisions["forecast"]).sum()) if learner else 0,
        "warm_up": learner.lookback + learner.fewest_rows + 1 if learner else 0,
        "before_carry": instrument.is_fx and carry is None,
        "is_yield": instrument.is_yield,
        "paper": paper and paper.figures,
    }
    daily = account.daily
    if trial.bar_length:
        figures |= bond_measures(tape, positions, outcomes, daily, trial.rates.curves)
        figures["bars"] = format_duration(trial.bar_length)
        late = bookkeeper.settle(tape.fills[first + 1 :], positions)
        delayed = _daily_figures(late)
        figures |= {f"late_{key}": delayed[key] for key in ("gross_return", "net_return", "sharpe")}
        daily = daily.join(
            late.daily.select("date", late_return="net_return"),
            "date",
            "left",
            maintain_order="left",
        )
    details = {
        "assumptions": [*assumptions(trial, tape, start, carry), *decider.remarks(), *audited],
        "cpu_seconds": time.process_time() - began,
        "net_by_hour": account.net_by_hour.tolist() if (instrument.bar_length or 0) < DAY else None,
        "exhibits": [asdict(exhibit) for exhibit in exhibits],
        "paper": paper and asdict(paper),
    }
    tables = {
        "decisions": _decision_table(decisions, instrument),
        "trades": _trade_table(account.trades, instrument),
        "daily": daily.fill_null(0.0),
    }
    return finished(figures=figures, details=details, tables=tables)


def failure_text(error: Exception) -> str:
    plain = isinstance(error, InputError | StrategyError)
    return str(error) if plain else f"{type(error).__name__}: {error}"


def _decide(
    decider: Decider, points: Records, slices: int, advance: Callable[[float], None] | None
) -> Records:
    decisions = []
    for index, piece in enumerate(np.array_split(points, slices)):
        decisions.append(decider.feed(piece))
        if advance:
            advance((index + 1) / slices)
    return np.concatenate(decisions)


def _daily_figures(account: Account) -> dict[str, Any]:
    daily = account.daily
    days = daily["date"].to_physical().to_numpy().astype(np.int64)
    return return_figures(days, daily["gross_return"].to_numpy(), daily["net_return"].to_numpy())


def _spike_figures(account: Account, spiked: Records) -> dict[str, Any]:
    gross = float(account.daily["gross_return"].sum())
    return {
        "spikes": int(spiked["first"].sum()),
        "spike_return": account.spike_return,
        "spike_share": account.spike_return / gross if gross > 0 else None,
    }


def _decision_table(decisions: Records, instrument: Instrument) -> pl.DataFrame:
    return pl.DataFrame(
        [
            as_datetimes(decisions["time"], zoned=instrument.zoned),
            pl.Series("forecast", decisions["forecast"].copy(), nan_to_null=True),
            pl.Series("position", decisions["position"].copy()),
        ]
    )


def _trade_table(trades: Records, instrument: Instrument) -> pl.DataFrame:
    pip = instrument.pip or np.nan
    return pl.DataFrame(
        {
            "entry_time": as_datetimes(trades["entry_time"], zoned=instrument.zoned),
            "exit_time": as_datetimes(trades["exit_time"], zoned=instrument.zoned),
            "side": trades["side"].copy(),
            "entry_price": on_grid(trades["entry_price"]),
            "exit_price": on_grid(trades["exit_price"]),
            "gross_return": trades["gross_return"].copy(),
            "net_return": trades["net_return"].copy(),
            "gross_pips": np.round(trades["gross_points"] / pip, 6),
            "net_pips": np.round(trades["net_points"] / pip, 6),
        },
        nan_to_null=True,
    )
