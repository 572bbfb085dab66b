"""What is traded: its name, its currency pair, and the shape of its data."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from edgeproof.arrays import Floats, Ints
from edgeproof.errors import InputError
from edgeproof.market.units import DAY, Distance, PriceGap
from edgeproof.market.zones import UTC_ZONE, Zone

Kind = Literal["ticks", "trades", "bars"]

# Each currency's pip, where it is the second of a pair. None: brokers disagree, so we ask.
_PIPS: dict[str, float | None] = {
    code: pip
    for pip, codes in (
        (0.0001, "AED AUD BGN BRL CAD CHF CNH CNY DKK EUR GBP HKD HRK ILS MXN MYR NOK NZD PEN PLN"),
        (0.0001, "QAR RON SAR SEK SGD TRY USD ZAR"),
        (0.01, "JPY HUF"),
        (None, "ARS BHD CLP COP CZK EGP IDR INR ISK JOD KES KRW KWD KZT LKR MAD NGN OMR PHP PKR"),
        (None, "RSD RUB THB TND TWD UAH VND XAG XAU XPD XPT"),
    )
    for code in codes.split()
}
_METALS = ("XAG", "XAU", "XPD", "XPT")
_LARGEST_BARE_COST = 0.5
"""From here up, a cost on FX or yields that has no unit is more likely in pips or bp."""
_CODE = f"({'|'.join(_PIPS)})"
_PAIRS = (
    re.compile(rf"(?<![A-Z]){_CODE}[-_/. ]?{_CODE}(?![A-Z])"),
    re.compile(rf"(?<![A-Z]){_CODE}{_CODE}(?!T(?![A-Z]))"),  # EURUSDm, but not Tether's EURUSDT
    re.compile(rf"{_CODE}{_CODE}(?![A-Z])"),
)


class Pair(str):
    """A currency pair's six letters. A price is so much of the quote for one of the base."""

    __slots__ = ()

    @property
    def base(self) -> str:
        return self[:3]

    @property
    def quote(self) -> str:
        return self[3:]

    @property
    def currencies(self) -> tuple[str, str]:
        return self.base, self.quote

    @property
    def inverse(self) -> "Pair":
        return Pair(self.quote + self.base)


def find_pair(text: str) -> Pair | None:
    """Find the pair of ISO currency codes in a name, such as `EURUSD` in `eur_usd-2017`."""
    for pattern in _PAIRS:
        for match in pattern.finditer(text.upper()):
            if match[1] != match[2]:
                return Pair(match[1] + match[2])
    against_dollar = re.search(rf"(?<![A-Z]){_CODE}=X(?![A-Z])", text.upper())  # as at Yahoo
    if against_dollar and against_dollar[1] != "USD":
        return Pair(f"USD{against_dollar[1]}")
    return None


def pip_of(pair: Pair | None) -> float | None:
    """Give the customary pip of a currency pair, if it has one."""
    return None if pair is None or pair.base in _METALS else _PIPS[pair.quote]


@dataclass(frozen=True)
class Instrument:
    """The facts about a series that hold for all its rows."""

    name: str
    kind: Kind
    zone: Zone | None
    """The data's clock. None if unknown: times are then wall-clock readings."""
    pair: Pair | None = None
    pip: float | None = None
    bar_length: int | None = None
    has_ask: bool = False
    has_spread: bool = False
    closes_only: bool = False
    is_yield: bool = False
    """Values are yields in percent, not prices."""
    has_contracts: bool = False
    dated_by_end: bool = False
    """Bars longer than a day carry the date of their last day, as month-end closes do."""
    spread_is_floor: bool = False
    """The data's `spread` is the least in each bar, which is not what an order pays."""
    short_bars: tuple[tuple[int, int], ...] = ()
    """The time of day and the length of each bar that a session's edge cuts short."""
    splits: list[tuple[int, float]] = field(default_factory=list, compare=False)
    """For each split or change of unit, a time within the first bar after it, and what the traded
    prices from then on are multiplied by to go on from the first ones."""

    def add_split(self, bar_opens: int, factor: float) -> None:
        """Note the latest split, by the first bar after it. A live feed may bring a new one."""
        self.splits.append((bar_opens + min(self.bar_length or 0, DAY) // 4, factor))

    @property
    def split_factor(self) -> float:
        """What the latest traded prices are multiplied by."""
        return self.splits[-1][1] if self.splits else 1.0

    def split_factors(self, times: Ints) -> Floats | float:
        """Give what the traded prices are multiplied by, at bars' middles or closes."""
        if not self.splits:
            return 1.0
        since, factors = zip(*self.splits, strict=True)
        return np.array([1.0, *factors])[np.searchsorted(since, times, side="right")]

    def split_factor_at(self, time: int) -> float:
        return float(self.split_factors(np.array(time)))

    @property
    def is_fx(self) -> bool:
        return self.pair is not None

    @property
    def zoned(self) -> bool:
        return self.zone is not None

    @property
    def spread_example(self) -> str:
        """How a spread on this instrument is written."""
        if self.is_yield:
            return "`spread=0.5bp`, in basis points of yield"
        return "`spread=1pip`" if self.pip else "`spread=0.01`, or 1bp of the price"

    def gap(self, distance: Distance) -> PriceGap:
        """Convert a distance that the user typed into this instrument's own units."""
        if distance.unit == "bp":
            if self.is_yield:
                return PriceGap(fixed=distance.amount / 100)
            return PriceGap(share=distance.amount / 10_000)
        if distance.unit == "pip" and distance.amount:
            if self.pip is None:
                raise InputError(
                    f"The size of a pip is unknown for {self.name}, so {distance} has no meaning. "
                    "Write it in bp or as a price, as in smbr:delta=20bp or `spread=0.01`. If this "
                    "is FX, name the pair (EURUSD=FILE) or give `pip`."
                )
            return PriceGap(fixed=distance.amount * self.pip)
        return PriceGap(fixed=distance.amount)

    def cost(self, distance: Distance) -> PriceGap:
        """Convert a cost as `gap` does, but refuse a number that seems to have lost its unit."""
        amount = distance.amount
        unit, size = ("bp", 0.01) if self.is_yield else ("pip", pip_of(self.pair) and self.pip)
        if size and not distance.unit and amount >= _LARGEST_BARE_COST:
            raise InputError(
                f"A cost of {amount:g} has no unit, so on {self.name} it would be "
                f"{amount / size:,.0f} {unit}s. Write {amount:g}{unit}, or "
                f"{amount / size:.0f}{unit} if that is meant."
            )
        return self.gap(distance)


def shared_zone(instruments: Iterable[Instrument]) -> Zone | None:
    """Give the clock that they all keep, or else UTC. None if the clock of any is unknown."""
    zones = {instrument.zone for instrument in instruments}
    if None in zones:
        return None
    return zones.pop() if len(zones) == 1 else UTC_ZONE
