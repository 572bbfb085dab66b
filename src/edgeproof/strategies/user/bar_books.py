"""The running sums behind the account that a bar-by-bar rule is shown."""

import math
from typing import NamedTuple

import numpy as np

from edgeproof.arrays import Floats
from edgeproof.engine.execution.reasons import FILL_REASONS
from edgeproof.market.instrument import Instrument
from edgeproof.strategies.user.bar_strategy import Account, Fill

_YIELDS_NOTIONAL = 100.0


class Deal(NamedTuple):
    """A fill on the engine's scale."""

    position: float
    level: float
    spread: float
    reason: float
    cost_per_unit: float


class Books:
    """One instrument's units and cash, which follow its fills from bar to bar."""

    def __init__(self, instrument: Instrument) -> None:
        self._instrument = instrument
        self.account = Account(self)
        self.row = 0
        """How many bars the rule has been shown."""
        self._levels = np.zeros(1)
        self._row_of_first_level = 0
        self.shift = 0.0
        self.ratio = 1.0
        """A price is shown as its level less the `shift`, times this."""
        self._day = 0
        self.empty()

    def empty(self) -> None:
        """Start again with no position and no profit."""
        self.account.position = 0.0
        self.units = 0.0
        self.entry = 0.0
        self.opened = 0
        self.yesterday = 0.0
        self._cash = 0.0

    def take_levels(self, levels: Floats) -> None:
        """Take the closes of the next bars, so that moving on is only a matter of `row`."""
        self._levels = np.append(self.level, levels)
        self._row_of_first_level = self.row

    @property
    def level(self) -> float:
        return self._levels.item(self.row - self._row_of_first_level)

    @property
    def profit(self) -> float:
        return self._cash + self.units * self.level

    def shown(self, level: float) -> float:
        return (level - self.shift) * self.ratio

    def enter_day(self, day: int) -> None:
        """Note the trading day of the next bar."""
        if day != self._day:
            self._day = day
            self.yesterday = self.profit

    def post(self, deal: Deal) -> Fill:
        """Enter a fill, and give it as the rule is told of it."""
        before = self.account.position
        notional = _YIELDS_NOTIONAL if self._instrument.is_yield else deal.level - self.shift
        units = deal.position / notional
        bought = units - self.units
        paid = deal.level + math.copysign(deal.spread / 2, bought)
        self._cash -= bought * deal.level + abs(bought) * deal.cost_per_unit
        if deal.position * before <= 0:
            self.entry = paid
            self.opened = self.row
        elif abs(units) > abs(self.units):
            self.entry += (paid - self.entry) * bought / units
        self.account.position = deal.position
        self.units = units
        return Fill(
            self._instrument.name,
            round(self.shown(paid), 9),
            deal.position - before,
            deal.position,
            FILL_REASONS[int(deal.reason)],
        )
