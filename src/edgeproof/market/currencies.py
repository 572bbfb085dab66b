"""The currency that a result is in, and the rates that convert into it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgeproof.arrays import Floats, Ints
from edgeproof.errors import InputError
from edgeproof.market.instrument import Instrument, find_pair


def is_currency(code: str) -> bool:
    pair = code + ("EUR" if code == "USD" else "USD")
    return find_pair(pair) == pair


def account_currency(instruments: Sequence[Instrument], given: str | None) -> str | None:
    """The one given, or else the one that all pairs share. None if there are no pairs."""
    pairs = [instrument.pair for instrument in instruments if instrument.pair]
    if given or not pairs:
        return given
    for currency in (pairs[0][3:], pairs[0][:3]):
        if all(currency in (pair[:3], pair[3:]) for pair in pairs):
            return currency
    raise InputError(
        f"{', '.join(pairs)} share no currency, so their profits can't be added. Name the "
        "account's with `currency=USD`."
    )


def converting_pairs(pair: str | None, currency: str | None) -> list[str]:
    """Any one of these converts a pair's profits. Empty if its own price does."""
    if pair is None or currency is None or currency in (pair[:3], pair[3:]):
        return []
    return [name for own in (pair[3:], pair[:3]) for name in (own + currency, currency + own)]


@dataclass(frozen=True, eq=False)
class Conversion:
    """From the quote currency of `pair` into `currency`, by its own price or by that of `via`."""

    pair: str
    currency: str
    via: str | None = None
    known: Ints | None = None
    prices: Floats | None = None

    def at(self, times: Ints, mids: Floats) -> Floats:
        """What one unit of the quote currency is worth, when the pair trades at `mids`."""
        if self.via is None or self.known is None or self.prices is None:
            return 1 / mids
        latest = np.searchsorted(self.known, times, side="right") - 1
        if len(times) and latest.min() < 0:
            raise InputError(
                f"{self.via} begins too late to convert {self.pair} into {self.currency}. Give "
                "more of it, or a later `start`."
            )
        worth = self.prices[latest] ** (1 if self.via[3:] == self.currency else -1)
        return worth if self.pair[3:] in (self.via[:3], self.via[3:]) else worth / mids
