"""The matching of one instrument's orders against its quotes, step by step, as a broker does it.

Prices have their rolls and dividends taken out, so an order moves with the contract. A trade's
`entry` is multiplied by its side, and its other levels are gains from there.
"""

from math import inf, isfinite, isnan, nan

import numpy as np

from edgeproof.arrays import Floats, Ints, Record, Records, compiled

QUOTE_STEP, CLOSE_STEP, RANGE_STEP, SHUT_STEP = range(4)
"""A step is a tick or a bar's open, a bar's close with no high and low, a close with them, or any
of those while orders must wait."""

EXIT_REASONS = ("signal", "stop_loss", "take_profit", "trailing_stop", "flat_at", "end")
SIGNAL, STOP_LOSS, TAKE_PROFIT, TRAILING_STOP, FLAT_AT, END = range(len(EXIT_REASONS))
FILL_REASONS = (*EXIT_REASONS, "entry", "roll")
ENTRY, ROLL = range(len(EXIT_REASONS), len(FILL_REASONS))
_HELD = -1
TOUCH = 5e-10
"""Prices this close are equal."""

_FLOATS = "position wanted blocked size enter entry stop target trail extreme worst best tick"
BROKER = np.dtype(
    [(name, "f8") for name in _FLOATS.split()]
    + [("prices", "f8", 4), ("resting", "f8", 4), ("fixed", "f8", 3), ("shares", "f8", 3)]
    + [("levels", "f8", 2)]
    + [(name, "i8") for name in ("closing", "decided", "flattened", "resumes", "ambiguous")]
    + [(name, "i8") for name in ("sized", "held_sized", "new_target")]
)
"""All that is remembered between steps. `prices` are the entry orders last asked for, and `resting`
those that can still fill. `blocked` is the side that was stopped out, and is still wanted. `sized`
is the time of the last decision that asked for another entry, and `held_sized` what it was at the
last match. `levels` are the stop's and the target's prices, until there is a trade to take them."""

MATCH = np.dtype(
    [(name, "i8") for name in ("step", "decided", "sized", "reason", "inside", "rested")]
    + [(name, "f8") for name in ("bid", "ask", "position", "worst", "best")]
    + [("left", BROKER)]
)
"""This is the record of one fill.

`inside` is whether it fell within a bar, `rested` whether it was no market order, and `left` the
state after it, once the orders on their way have come. `reason`, `worst` and `best` are of the
trade that it closes, if any: why, and how far the price had gone against it and for it.
"""


def idle_broker() -> Records:
    broker = np.zeros(1, BROKER)
    for name in ("size", "prices", "resting", "fixed", "shares", "levels"):
        broker[name] = nan
    broker["flattened"] = broker["resumes"] = broker["decided"] = np.iinfo(np.int64).min
    return broker


@compiled
def _take_levels(broker: Record) -> None:
    """Put any prices that were given for the stop and the target in place of the trade's own."""
    side = np.sign(broker["position"])
    if not isnan(broker["levels"][0]):
        broker["stop"] = side * broker["levels"][0] - broker["entry"]
    if not isnan(broker["levels"][1]):
        broker["target"] = side * broker["levels"][1] - broker["entry"]
        broker["new_target"] = 1
    broker["levels"][:] = nan


@compiled
def _receive(broker: Record, order: Record) -> None:
    """Take in a decision that reaches the broker, and replace the orders before it."""
    prices = order["buy_stop"], order["sell_stop"], order["buy_limit"], order["sell_limit"]
    fixed = order["stop_loss"], order["take_profit"], order["trailing_stop"]
    shares = order["stop_loss_share"], order["take_profit_share"], order["trailing_stop_share"]
    enter = 0.0 if isnan(order["enter"]) else order["enter"]
    is_new = order["position"] != broker["wanted"] or enter != broker["enter"]
    is_new |= order["size"] != broker["size"] and not isnan(order["size"])
    if order["afresh"] > 0:
        is_new = True
        broker["blocked"] = 0.0
        broker["prices"][:] = nan
    for kind in range(4):
        if not abs(prices[kind] - broker["prices"][kind]) <= TOUCH:
            is_new |= not isnan(prices[kind])
            broker["resting"][kind] = broker["prices"][kind] = prices[kind]
    if is_new:
        broker["sized"] = order["time"]
        broker["levels"][:] = nan
    for kind in range(3):
        broker["fixed"][kind], broker["shares"][kind] = fixed[kind], shares[kind]
    if order["position"] != broker["wanted"]:
        broker["decided"] = order["time"]
    broker["wanted"] = order["position"]
    broker["size"] = order["size"]
    broker["enter"] = enter
    broker["tick"] = 0.0 if isnan(order["tick"]) else order["tick"]
    if order["exit"] > 0 and broker["position"]:
        broker["closing"] = 1
    if np.sign(broker["wanted"]) != broker["blocked"]:
        broker["blocked"] = 0.0
    if not (isnan(order["stop_price"]) and isnan(order["target_price"])):
        broker["levels"][0] = order["stop_price"]
        broker["levels"][1] = order["target_price"]
        stays = not isnan(broker["size"]) or broker["wanted"] * broker["position"] > 0
        if broker["position"] and stays and not broker["closing"]:
            _take_levels(broker)


@compiled
def _on_tick(distance: float, start: float, tick: float) -> float:
    """Give the distance up from `start` that ends on the nearest tick, and is not zero."""
    if not tick or not isfinite(distance):
        return distance
    rounded = np.rint((start + distance) / tick) * tick - start
    return float(rounded if rounded > TOUCH else rounded + tick)


@compiled
def _levels(broker: Record, side: float, price: float) -> tuple[float, float, float]:
    """Give the stop, target and trailing distance of a trade entered at a price, as gains."""
    fixed = broker["fixed"]
    shares = broker["shares"]
    tick = broker["tick"]
    stop = shares[0] * abs(price) if isnan(fixed[0]) else fixed[0]
    target = shares[1] * abs(price) if isnan(fixed[1]) else fixed[1]
    trail = shares[2] * abs(price) if isnan(fixed[2]) else fixed[2]
    return (
        -inf if isnan(stop) else -_on_tick(stop, -side * price, tick),
        inf if isnan(target) else _on_tick(target, side * price, tick),
        inf if isnan(trail) else _on_tick(trail, 0.0, tick),
    )


@compiled
def _deal(
    broker: Record,
    fill: Record,
    at: tuple[int, bool, float, float],
    price: float,
    position: float,
    reason: int,
) -> None:
    """Deal to a new `position` at `price`, and record it in `fill`.

    `at` holds the step, whether it is within a bar, the spread and the adjustment.
    """
    step, inside, spread, adjustment = at
    before, side = np.sign(broker["position"]), np.sign(position)
    fill["step"], fill["inside"], fill["decided"] = step, inside, broker["decided"]
    fill["bid"] = price - spread * (position > broker["position"]) - adjustment
    fill["ask"], fill["position"], fill["reason"] = fill["bid"] + spread, position, reason
    fill["sized"] = broker["held_sized"] = broker["sized"]
    gain = before * price - broker["entry"]
    fill["worst"], fill["best"] = min(broker["worst"], gain), max(broker["best"], gain)
    broker["position"], broker["closing"] = position, 0
    broker["new_target"] *= side == before
    if reason in (STOP_LOSS, TAKE_PROFIT, TRAILING_STOP) and np.sign(broker["wanted"]) == before:
        broker["blocked"] = before
    if side and side != before:
        broker["entry"], broker["enter"] = side * price, 0.0
        broker["stop"], broker["target"], broker["trail"] = _levels(
            broker, side, price - adjustment
        )
        broker["extreme"] = broker["worst"] = broker["best"] = 0.0
        broker["resting"][:] = nan
        _take_levels(broker)
        if inside:  # one that is on the wrong side of the fill closes the trade where it opened
            broker["stop"] = min(broker["stop"], 0.0)
            broker["target"] = max(broker["target"], 0.0)
    fill["rested"], fill["left"] = reason != SIGNAL, broker


@compiled
def _within(
    moves: tuple[float, float, float, float],
    levels: tuple[float, float, float],
    extreme: float,
    margin: float,
    best_case: bool,
) -> tuple[int, float]:
    """Give why and where a bar ends a trade, or else `_HELD` and the bar's close.

    All prices are gains since the entry. `moves` are the worst and the best that count, the best
    that there may have been, and the last.
    """
    bad, good, reach, last = moves
    stop, target, trail = levels
    line, raised = max(stop, extreme - trail), min(reach, target) - trail
    why = TRAILING_STOP if line > stop + TOUCH else STOP_LOSS
    if best_case and good >= target + margin:
        return TAKE_PROFIT, target
    if best_case and raised > line and (bad <= line + TOUCH or last <= raised + TOUCH):
        return TRAILING_STOP, raised
    if bad <= line + TOUCH:
        return why, line
    # The price may have risen just far enough to drag the stop up to the bar's worst.
    if not best_case and bad <= raised + TOUCH:
        return TRAILING_STOP, bad
    return (TAKE_PROFIT, target) if good >= target + margin else (_HELD, last)


@compiled
def _moves(
    bar: tuple[float, float, float, float, float, float],
    side: float,
    entry: float,
    kind: int,
    best_case: bool,
) -> tuple[float, float, float, float]:
    """Give a bar's moves for `_within`. `kind` is the entry order that filled in it, or -1.

    After a stop entry the bar's best is still to come, and its worst may be past. After a limit
    entry it is the other way round.
    """
    high_bid, high_ask, low_bid, low_ask, bid, ask = bar
    bad, reach, last = (low_bid, high_bid, bid) if side > 0 else (-high_ask, -low_ask, -ask)
    bad, reach, last = bad - entry, reach - entry, last - entry
    if best_case and 0 <= kind < 2:
        bad = min(last, bid - ask)
    return bad, max(last, bid - ask) if kind >= 2 and not best_case else reach, reach, last


@compiled
def _depth(price: float, kind: int, bid: float, ask: float, margin: float) -> float:
    """Give how far a quote is past an entry order: below zero, or NaN, if it does not fill it."""
    past = ask - price if kind % 2 == 0 else price - bid
    return past + TOUCH if kind < 2 else -past - margin


@compiled
def _first_entry(
    broker: Record,
    bar: tuple[float, float, float, float, float, float],
    terms: tuple[float, float],
    best_case: bool,
) -> tuple[int, float]:
    """Give the entry order that a bar fills, or -1, and what it has gained by the bar's end."""
    margin, adjustment = terms
    chosen, gained = -1, 0.0
    for stop, limit, bid, ask in ((0, 3, bar[0], bar[1]), (1, 2, bar[2], bar[3])):
        by_stop = _depth(broker["resting"][stop], stop, bid, ask, margin)
        by_limit = _depth(broker["resting"][limit], limit, bid, ask, margin)
        if by_stop >= 0 or by_limit >= 0:
            kind = stop if by_stop >= 0 and not by_limit > by_stop else limit
            side, price = 1.0 - 2 * (kind % 2), broker["resting"][kind]
            moves = _moves(bar, side, side * price, kind, best_case)
            levels = _levels(broker, side, price - adjustment)
            gain = _within(moves, levels, 0.0, margin, best_case)[1]
            if chosen < 0 or (gain > gained) == best_case:
                chosen, gained = kind, gain
    return chosen, gained


@compiled
def _through_bar(
    broker: Record,
    fills: tuple[Record, Record],
    at: tuple[int, bool, float, float],
    bar: tuple[float, float, float, float, float, float],
    margin: float,
    best_case: bool,
    may_enter: bool,
) -> int:
    """Match orders from a bar's open to its close, and give the number of fills."""
    made, kind, terms = 0, -1, (margin, at[3])
    if not broker["position"]:
        kind, gain = _first_entry(broker, bar, terms, best_case) if may_enter else (-1, 0.0)
        if kind < 0:
            return 0
        other, other_gain = _first_entry(broker, bar, terms, not best_case)
        broker["ambiguous"] += other != kind or abs(other_gain - gain) > TOUCH
        position = (1 - 2 * (kind % 2)) * broker["size"]
        _deal(broker, fills[0], at, broker["resting"][kind], position, ENTRY)
        made = 1
    side, entry = np.sign(broker["position"]), broker["entry"]
    levels, extreme = (broker["stop"], broker["target"], broker["trail"]), broker["extreme"]
    moves = _moves(bar, side, entry, kind, best_case)
    reason, gain = _within(moves, levels, extreme, margin, best_case)
    broker["new_target"] = 0
    if kind < 0 and reason != _HELD:
        other_gain = _within(moves, levels, extreme, margin, not best_case)[1]
        broker["ambiguous"] += abs(other_gain - gain) > TOUCH
    if reason in (_HELD, TAKE_PROFIT):
        broker["worst"] = min(broker["worst"], moves[0])
    if reason == _HELD:
        broker["extreme"], broker["best"] = max(extreme, moves[1]), max(broker["best"], moves[1])
        return made
    _deal(broker, fills[made], at, side * (entry + gain), 0.0, reason)
    return made + 1


@compiled
def _exit_passed(broker: Record, price: float, margin: float) -> int:
    """Give the stop or the target of the open trade that a price has reached, or else `_HELD`."""
    gain = np.sign(broker["position"]) * price - broker["entry"]
    line = max(broker["stop"], broker["extreme"] - broker["trail"])
    if gain <= line + TOUCH:
        return TRAILING_STOP if line > broker["stop"] + TOUCH else STOP_LOSS
    return TAKE_PROFIT if gain >= broker["target"] + margin else _HELD


@compiled
def _market_orders(
    broker: Record,
    fills: tuple[Record, Record],
    at: tuple[int, bool, float, float],
    quote: tuple[float, float],
    margin: float,
    may_enter: bool,
) -> int:
    """Deal any market orders that have arrived, and count the fills.

    An exit at a price that is past the trade's stop or target is named for that.
    """
    bid, ask = quote
    made = 0
    has_entries = not isnan(broker["size"])
    ends = broker["closing"] or (not has_entries and broker["wanted"] * broker["position"] <= 0)
    if broker["position"] and ends:
        price = bid if broker["position"] > 0 else ask
        passed = _exit_passed(broker, price, margin)
        if broker["closing"] or passed != _HELD:
            _deal(broker, fills[0], at, price, 0.0, SIGNAL if passed == _HELD else passed)
            fills[0]["rested"] = 0
            made = 1
    position = wanted = broker["position"]
    if not has_entries:
        wanted = broker["wanted"] if may_enter and not broker["blocked"] else 0.0
    elif may_enter and not position:
        wanted = broker["enter"] * broker["size"]
    if wanted == position:
        return made
    _deal(broker, fills[made], at, ask if wanted > position else bid, wanted, SIGNAL)
    broker["worst"] = min(broker["worst"], (bid - ask) * (wanted * position <= 0))
    return made + 1


@compiled
def _exit_orders(
    broker: Record,
    fill: Record,
    at: tuple[int, bool, float, float],
    quote: tuple[float, float],
    margin: float,
) -> int:
    """Test the open trade's stops and target at a quote, and count the fills."""
    side = np.sign(broker["position"])
    price = quote[0] if side > 0 else quote[1]
    reason = _exit_passed(broker, price, margin)
    if reason == _HELD:
        gain = side * price - broker["entry"]
        broker["new_target"] = 0
        broker["extreme"] = max(broker["extreme"], gain)
        broker["worst"] = min(broker["worst"], gain)
        broker["best"] = max(broker["best"], gain)
        return 0
    # A new target that the market had passed already meets the market.
    if reason == TAKE_PROFIT and not broker["new_target"]:
        price = side * (broker["entry"] + broker["target"])
    _deal(broker, fill, at, price, 0.0, reason)
    return 1


@compiled
def _entry_orders(
    broker: Record,
    fill: Record,
    at: tuple[int, bool, float, float],
    quote: tuple[float, float],
    margin: float,
) -> int:
    """Fill the entry order that a quote is furthest past, if there is one, and count the fills."""
    bid, ask = quote
    first = -1
    deepest = 0.0
    for kind in range(4):
        depth = _depth(broker["resting"][kind], kind, bid, ask, margin)
        if depth >= deepest:
            first = kind
            deepest = depth
    if first < 0:
        return 0
    price = broker["resting"][first] if first >= 2 else bid if first else ask
    _deal(broker, fill, at, price, (1 - 2 * (first % 2)) * broker["size"], ENTRY)
    broker["worst"] = (-ask if first % 2 else bid) - broker["entry"]
    return 1


@compiled
def _at_quote(
    broker: Record,
    fills: tuple[Record, Record],
    at: tuple[int, bool, float, float],
    quote: tuple[float, float],
    margin: float,
    may_enter: bool,
    takes_orders: bool,
) -> int:
    """Match market orders and then those that rest, and count the fills.

    The market orders were sent before the quote, and one that ends a trade cancelled its exits.
    """
    stays = 0.0 if takes_orders and broker["closing"] else broker["position"]
    made = _market_orders(broker, fills, at, quote, margin, may_enter) if takes_orders else 0
    if stays * broker["position"] > 0:
        return made + _exit_orders(broker, fills[made], at, quote, margin)
    if not broker["position"] and may_enter and broker["size"] > 0:
        return made + _entry_orders(broker, fills[made], at, quote, margin)
    return made


@compiled
def match(
    steps: tuple[Ints, Ints, Ints, Ints, Floats, Floats, Floats, Floats],
    orders: Records,
    flats: Ints,
    terms: tuple[int, int, float, bool],
    brokers: Records,
    held: Floats,
    standing: Records,
    fills: Records,
) -> tuple[int, int]:
    """Match orders at each step, and count the `MATCH`s and the orders that reached the broker.

    Args:
        steps: Each one's kind, stamp, time, the time up to which it serves `flats`, bid, ask and
            adjustment; and for each bar, its high bid, high ask, low bid and low ask.
        orders: The `ORDERS` that have not reached the broker.
        flats: Shape (times, 2): when to close out, and when to trade again.
        terms: The first of `orders` that is new, the latency, how far a price must pass a limit,
            and whether a bar's unknown order of events is read in the best case.
        brokers: One `BROKER`, which is carried on.
        held: For each of `orders` that is new, is given the position, unless that is being closed.
        standing: Likewise the `BROKER` as that decision leaves it; or if it has one row, the last.
        fills: Is given the fills.
    """
    kinds, stamps, times, dues, bids, asks, adjustments, ranges = steps
    old, latency, margin, best_case = terms
    broker, count, decided = brokers[0], len(orders), old
    made = arrived = flat = 0
    stopped_at = -2
    for step in range(len(stamps) + 1):
        while decided < count and (step == len(stamps) or orders[decided]["time"] < stamps[step]):
            while not latency and step < len(stamps) and arrived <= decided:
                _receive(broker, orders[arrived])
                arrived += 1
            place = min(decided - old, len(standing) - 1)
            standing[place] = broker
            for waiting in range(arrived, decided + 1):
                _receive(standing[place], orders[waiting])
            held[decided - old] = 0.0 if standing[place]["closing"] else broker["position"]
            decided += 1
        if step == len(stamps):
            break
        while arrived < decided and orders[arrived]["time"] + latency < stamps[step]:
            _receive(broker, orders[arrived])
            arrived += 1
        kind, shift = kinds[step], adjustments[step]
        bid, ask, spread = bids[step] + shift, asks[step] + shift, asks[step] - bids[step]
        bar = bid, ask, bid, ask, bid, ask
        if len(ranges) and step % 2:
            row = step // 2
            high_bid, high_ask = ranges[row, 0] + shift, ranges[row, 1] + shift
            bar = high_bid, high_ask, ranges[row, 2] + shift, ranges[row, 3] + shift, bid, ask
        if kind == SHUT_STEP:
            bad, good, _, _ = _moves(bar, np.sign(broker["position"]), broker["entry"], -1, False)
            broker["worst"], broker["best"] = min(broker["worst"], bad), max(broker["best"], good)
            continue
        # Entry orders are sent once a stop or a target is known to have filled: after its bar.
        is_told = kind == QUOTE_STEP or stopped_at != step - 1
        was_open, due = broker["resumes"] <= times[step - (kind == RANGE_STEP)], False
        while flat < len(flats) and flats[flat, 0] <= dues[step]:
            if flats[flat, 0] > broker["flattened"]:
                broker["flattened"], broker["resumes"], due = flats[flat, 0], flats[flat, 1], True
            flat += 1
        made_before = made
        # A slice of `fills` would be counted as a reference, which takes longer than the step.
        at, room = (step, False, spread, shift), (fills[made], fills[made + 1])
        if kind == RANGE_STEP:
            may_enter = was_open and is_told and broker["size"] > 0
            inside = step, True, spread, shift
            made += _through_bar(broker, room, inside, bar, margin, best_case, may_enter)
        elif due:
            made += _at_quote(broker, room, at, (bid, ask), margin, False, False)
        if due and broker["position"]:
            _deal(broker, fills[made], at, bid if broker["position"] > 0 else ask, 0.0, FLAT_AT)
            made += 1
        if kind != RANGE_STEP:
            may_enter = is_told and broker["resumes"] <= times[step]
            room = fills[made], fills[made + 1]
            now = _at_quote(broker, room, at, (bid, ask), margin, may_enter, kind == QUOTE_STEP)
            made += now
            is_past = broker["position"] != 0 and (broker["stop"] >= 0 or broker["target"] <= 0)
            if now and (is_past or (len(ranges) and fills[made - 1]["reason"] == ENTRY)):
                # An open that gaps past a limit may be past its stop too, which then fills here.
                room = fills[made], fills[made + 1]
                made += _at_quote(broker, room, at, (bid, ask), margin, False, False)
            if now and fills[made - 1]["rested"] and not broker["position"]:
                stopped_at = step
        for fill in range(made_before, made):
            for waiting in range(arrived, decided):
                _receive(fills[fill]["left"], orders[waiting])
    return made, arrived
