"""Orders that a broker would refuse, or fill at once."""

import numpy as np

from edgeproof.arrays import Floats, Records, on_grid
from edgeproof.engine.decisions import Decisions
from edgeproof.engine.execution.broker_state import TOUCH
from edgeproof.engine.execution.costs import CostModel
from edgeproof.engine.orders import ENTRIES, EXITS
from edgeproof.errors import InputError, StrategyError
from edgeproof.market.instrument import Instrument
from edgeproof.market.units import Distance
from edgeproof.market.zones import format_time

_LIKE_A_PRICE = 0.05
"""Distances that are usually within this share of the price itself were meant as prices."""
_LARGEST_BARE_SHARE = 0.05
"""In FX, a distance with no unit that is this share of the price, and 1 or more, was in pips."""
_MARKS_SAMPLED = 1000
_MOST_PIPS = 500
"""A distance beyond this is a way to say never."""


def check_exit(name: str, distance: Distance, costs: CostModel, marks: Records) -> None:
    """Refuse a setting that is inside the usual spread, or that has lost its unit."""
    instrument = costs.instrument
    marks = costs.quoted(marks[:: len(marks) // _MARKS_SAMPLED + 1].copy())
    price = float(np.median(marks["bid"]))
    spread = float(np.median(marks["ask"] - marks["bid"]))
    gap = float(instrument.gap(distance).at(np.array(price)))
    if not distance.unit and _is_like_pips(gap, price, instrument):
        raise InputError(
            f"`{name}={distance}` has no unit, so it is a distance in price, and {instrument.name} "
            f"is near {price:.5g}. Write {distance}pip if that is meant."
        )
    if name != "take_profit" and gap <= spread + TOUCH:
        raise InputError(
            f"`{name}={distance}` is inside the spread of {instrument.name}, which is usually "
            f"{spread:.3g}, so trades would be stopped as they open. Widen it."
        )


def _is_like_pips(gap: float, price: float, instrument: Instrument) -> bool:
    return instrument.is_fx and gap >= max(1, _LARGEST_BARE_SHARE * price)


def order_remarks(orders: Decisions, events: Records, instrument: Instrument) -> list[str]:
    """Remark on orders that are wrong at the prices of their decisions. Refuse if most are."""
    if not orders.columns.keys() & {*ENTRIES, *EXITS}:
        return []
    mid = events["price"].copy()
    spread = events["spread"].copy()
    remarks = []
    for name in (*ENTRIES, *EXITS):
        if name in orders.columns:
            check = _entry_remark if name in ENTRIES else _exit_remark
            if remark := check(name, orders, mid, spread, instrument):
                remarks.append(remark)
    return remarks


def _entry_remark(
    name: str, orders: Decisions, mid: Floats, spread: Floats, instrument: Instrument
) -> str | None:
    """Check that one kind of entry order is placed on its own side of the market."""
    prices = orders[name]
    placed = ~np.isnan(prices) & (prices != np.append(np.nan, prices[:-1]))
    above = name in ("buy_stop", "sell_limit")
    room = on_grid((prices - mid) * (1 if above else -1))[placed]
    if (room < 0).sum() > len(room) / 2:
        row = np.flatnonzero(placed)[np.argmax(room < 0)]
        raise StrategyError(
            f"its {name} is on the wrong side of the market {(room < 0).sum():,} times in "
            f"{len(room):,}: first {prices[row]:.6g} at "
            f"{format_time(orders.times[row], zoned=instrument.zoned)}, when the price was "
            f"{mid[row]:.6g}. A {name} is a price {'above' if above else 'below'} the market."
        )
    is_stop = name in ("buy_stop", "sell_stop")
    near = int((room <= spread[placed] / 2 * (1 if is_stop else -1)).sum())
    if not near:
        return None
    fills = "at the next quote" if is_stop else "at its own price"
    return (
        f"{near:,} of {len(room):,} {name} orders were placed on the wrong side of the market or "
        f"inside the spread. Such an order fills {fills}; some brokers would refuse it."
    )


def _exit_remark(
    name: str, orders: Decisions, mid: Floats, spread: Floats, instrument: Instrument
) -> str | None:
    """Check that one kind of exit is a distance in price, and that a stop clears the spread."""
    given = ~np.isnan(orders[name])
    distances = orders[name][given]
    if not len(distances):
        return None
    prices = np.abs(mid[given])
    varies = bool(np.ptp(distances))
    if varies and np.median(np.abs(distances / prices - 1)) < _LIKE_A_PRICE:
        raise StrategyError(
            f"its {name} looks like a price, as in {distances[0]:.6g}. Give the distance from "
            "the fill."
        )
    usual = float(np.median(distances))
    price = float(np.median(prices))
    typed = 1 < usual <= _MOST_PIPS and (usual > price or not varies)
    if typed and _is_like_pips(usual, price, instrument):
        raise StrategyError(
            f"its {name} of {usual:.6g} is a distance in price, and {instrument.name} is near "
            f"{price:.5g}. If that is in pips, multiply it by the size of a pip."
        )
    if name == "take_profit":
        return None
    inside = int((on_grid(distances - spread[given]) <= 0).sum())
    if inside > len(distances) / 2:
        raise StrategyError(
            f"its {name} of {usual:.6g} is inside the spread of {np.median(spread[given]):.6g}, "
            "so trades would be stopped as they open. Widen it."
        )
    return f"At {inside:,} decisions the {name} was inside the spread." if inside else None
