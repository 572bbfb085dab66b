"""The matching of one instrument's orders against its quotes, step by step, as a broker does it."""

import numpy as np

from edgeproof.arrays import Floats, Ints, Records, compiled
from edgeproof.engine.execution.at_quotes import at_quote
from edgeproof.engine.execution.broker_state import deal, receive
from edgeproof.engine.execution.reasons import ENTRY, FLAT_AT
from edgeproof.engine.execution.within_bars import bar_moves, through_bar

QUOTE_STEP, CLOSE_STEP, RANGE_STEP, SHUT_STEP = range(4)
"""A step is a tick or a bar's open, a bar's close with no high and low, a close with them, or any
of those while orders must wait."""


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
                receive(broker, orders[arrived])
                arrived += 1
            place = min(decided - old, len(standing) - 1)
            standing[place] = broker
            for waiting in range(arrived, decided + 1):
                receive(standing[place], orders[waiting])
            held[decided - old] = 0.0 if standing[place]["closing"] else broker["position"]
            decided += 1
        if step == len(stamps):
            break
        while arrived < decided and orders[arrived]["time"] + latency < stamps[step]:
            receive(broker, orders[arrived])
            arrived += 1
        kind, shift = kinds[step], adjustments[step]
        bid, ask, spread = bids[step] + shift, asks[step] + shift, asks[step] - bids[step]
        bar = bid, ask, bid, ask, bid, ask
        if len(ranges) and step % 2:
            row = step // 2
            high_bid, high_ask = ranges[row, 0] + shift, ranges[row, 1] + shift
            bar = high_bid, high_ask, ranges[row, 2] + shift, ranges[row, 3] + shift, bid, ask
        if kind == SHUT_STEP:
            bad, good, _, _ = bar_moves(
                bar, np.sign(broker["position"]), broker["entry"], -1, False
            )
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
            made += through_bar(broker, room, inside, bar, margin, best_case, may_enter)
        elif due:
            made += at_quote(broker, room, at, (bid, ask), margin, False, False)
        if due and broker["position"]:
            deal(broker, fills[made], at, bid if broker["position"] > 0 else ask, 0.0, FLAT_AT)
            made += 1
        if kind != RANGE_STEP:
            may_enter = is_told and broker["resumes"] <= times[step]
            room = fills[made], fills[made + 1]
            now = at_quote(broker, room, at, (bid, ask), margin, may_enter, kind == QUOTE_STEP)
            made += now
            is_past = broker["position"] != 0 and (broker["stop"] >= 0 or broker["target"] <= 0)
            if now and (is_past or (len(ranges) and fills[made - 1]["reason"] == ENTRY)):
                # An open that gaps past a limit may be past its stop too, which then fills here.
                room = fills[made], fills[made + 1]
                made += at_quote(broker, room, at, (bid, ask), margin, False, False)
            if now and fills[made - 1]["rested"] and not broker["position"]:
                stopped_at = step
        for fill in range(made_before, made):
            for waiting in range(arrived, decided):
                receive(fills[fill]["left"], orders[waiting])
    return made, arrived
