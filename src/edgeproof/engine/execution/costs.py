"""The one cost model. Every fill is priced here, and nowhere else."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edgeproof.arrays import Floats, Records, joined
from edgeproof.engine.replay.kept_quotes import mids
from edgeproof.market.contracts import Contract
from edgeproof.market.instrument import Instrument
from edgeproof.market.quotes import StatedSpread

IMPACT = 1.0
"""An order for a whole day's volume moves the price by this many daily deviations, and a smaller
one by the square root of its share. Published estimates are of this order."""


@dataclass(frozen=True)
class CostModel:
    """What it costs to deal one instrument, over and above the mid."""

    instrument: Instrument
    contract: Contract

    @cached_property
    def stated_spread(self) -> StatedSpread | None:
        return StatedSpread.of(self.instrument, self.contract.spread)

    def quoted(self, quotes: Records) -> Records:
        """Give `QUOTE`s with any stated spread put around those that are still mids."""
        if self.stated_spread is None:
            return quotes
        bids = quotes["bid"]
        half = self.stated_spread.at(bids, quotes["stamp"]) * (bids == quotes["ask"]) / 2
        wider = joined(quotes)
        wider["bid"] -= half
        wider["ask"] += half
        return wider

    def per_unit(self, quotes: Records) -> Floats:
        """Give what one unit costs to buy or sell at each `QUOTE`, as a distance in price."""
        contract = self.contract
        split_factors = self.instrument.split_factors(quotes["stamp"])
        half_spread = (quotes["ask"] - quotes["bid"]) / 2
        commission = self.instrument.gap(contract.commission).at(mids(quotes), split_factors)
        fee = contract.fee / contract.money_per_point * split_factors if contract.fee else 0.0
        return np.asarray(half_spread + commission + fee)

    def impact(self, notionals: Floats, units: Floats, daily_volatility: Floats) -> Floats:
        """Give how far each order of so many units moves the price against itself."""
        if not self.contract.daily_volume:
            return np.zeros(len(units))
        participation = units / self.contract.daily_volume
        return np.asarray(IMPACT * notionals * daily_volatility * np.sqrt(participation))

    def charges_in_words(self, *, in_lots: bool) -> list[tuple[str, str]]:
        """Say what a fill pays. Each sentence has `{}` for its amount, which comes beside it."""
        contract = self.contract
        if self.instrument.has_ask:
            charges = [("Orders buy at the ask and sell at the bid.", "")]
        else:
            spread = "that bar's own" if contract.spread is None else str(contract.spread)
            charges = [("Each fill pays half of the spread, which is {}.", spread)]
        commission = f"{contract.commission} a side" if contract.commission.amount else "zero"
        charges.append(("Commission is {}.", commission))
        if contract.fee:
            money = f"{contract.fee:g} {contract.currency or ''}".strip()
            charges.append(("On each side, a unit pays a fee of {}.", money))
        if contract.markup:
            charges.append(("Either side pays a yearly mark-up of {}.", f"{contract.markup:.2%}"))
        if in_lots and contract.daily_volume:
            impact = (
                "An order moves the price by a day's volatility times the square root of its share "
                "of a daily volume of {}."
            )
            charges.append((impact, f"{contract.daily_volume:,.0f}"))
        return charges
