"""Fills with equity over a million bars, beside vectorbt."""

from collections.abc import Iterator

import numpy as np
import vectorbt

from benchmarks.measuring import Result, fastest
from edgeproof.data.dataset import InstrumentData
from edgeproof.engine.accounting.ledger import Book, InstrumentLedger
from edgeproof.engine.execution.broker import ExecutionConfig, InstrumentBroker
from edgeproof.engine.execution.costs import CostModel
from edgeproof.engine.execution.matches import Matches
from edgeproof.engine.execution.reasons import SIGNAL
from edgeproof.engine.replay.kept_quotes import QUOTE
from edgeproof.engine.replay.recording import Recording
from edgeproof.engine.replay.valuation import Valuation
from edgeproof.market.calendar import Calendar
from edgeproof.market.contracts import Contract
from edgeproof.market.instrument import Instrument
from edgeproof.market.units import DAY

BARS = 1_000_000
HALF_SPREAD = 0.5e-4


def measure() -> Iterator[Result]:
    random = np.random.default_rng(0)
    opens = 1.2 * np.exp(np.cumsum(2e-4 * random.standard_normal(BARS)))
    turns = random.random(BARS) < 0.2
    held = random.choice([-1.0, -0.5, 0.0, 1.0], BARS)[
        np.maximum.accumulate(np.arange(BARS) * turns)
    ]
    orders = np.where(np.diff(held, prepend=0.0) != 0, held, np.nan)
    quotes = np.zeros(BARS, QUOTE)
    quotes["bid"], quotes["ask"] = opens * (1 - HALF_SPREAD), opens * (1 + HALF_SPREAD)
    quotes["sequence"] = np.arange(BARS)
    instrument = Instrument("fund", "bars", None, bar_length=DAY)
    recording = Recording(Calendar(instrument), InstrumentData(), {}, quotes, quotes)
    valuation = Valuation.of(recording, 0, None, None)
    costs = CostModel(instrument, Contract.implied_by(instrument))
    matches = Matches(quotes, valuation.marks.rows_of(quotes), held, np.full(BARS, SIGNAL, np.int8))
    sizes = orders / opens

    def ours() -> np.ndarray:
        fills = InstrumentBroker(costs, ExecutionConfig(0)).fill(matches, valuation)
        return InstrumentLedger.post(fills, valuation, Book()).equity

    def theirs() -> np.ndarray:
        portfolio = vectorbt.Portfolio.from_orders(
            opens, sizes, size_type="targetamount", slippage=HALF_SPREAD, init_cash=1000.0
        )
        return portfolio.value().to_numpy() - 1000

    yield Result("largest gap in equity", np.abs(ours() - theirs()).max(), at_most=1e-8)
    mine, peer = fastest(ours, theirs, rounds=25)
    detail = f"{1e3 * mine:.1f} ms against {1e3 * peer:.0f} ms"
    yield Result("times faster than warm vectorbt", peer / mine, detail, at_least=20)
