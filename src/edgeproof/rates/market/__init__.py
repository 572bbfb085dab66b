"""A history of curves, vols and correlations: all that a swaption's value depends on."""

from edgeproof.rates.market.options import MarketOptions
from edgeproof.rates.market.swaption_market import SwaptionMarket

__all__ = ["MarketOptions", "SwaptionMarket"]
