"""The matching of resting orders between a bar's open and its close, from its high and low."""

import numpy as np

from edgeproof.arrays import Record, compiled
from edgeproof.engine.execution.broker_state import TOUCH, deal, entry_depth, exit_levels
from edgeproof.engine.execution.reasons import ENTRY, HELD, STOP_LOSS, TAKE_PROFIT, TRAILING_STOP


@compiled
def _within(
    moves: tuple[float, float, float, float],
    levels: tuple[float, float, float],
    extreme: float,
    margin: float,
    best_case: bool,
) -> tuple[int, float]:
    """Give why and where a bar ends a trade, or else `HELD` and the bar's close.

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
    return (TAKE_PROFIT, target) if good >= target + margin else (HELD, last)


@compiled
def bar_moves(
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
        by_stop = entry_depth(broker["resting"][stop], stop, bid, ask, margin)
        by_limit = entry_depth(broker["resting"][limit], limit, bid, ask, margin)
        if by_stop >= 0 or by_limit >= 0:
            kind = stop if by_stop >= 0 and not by_limit > by_stop else limit
            side, price = 1.0 - 2 * (kind % 2), broker["resting"][kind]
            moves = bar_moves(bar, side, side * price, kind, best_case)
            levels = exit_levels(broker, side, price - adjustment)
            gain = _within(moves, levels, 0.0, margin, best_case)[1]
            if chosen < 0 or (gain > gained) == best_case:
                chosen, gained = kind, gain
    return chosen, gained


@compiled
def through_bar(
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
        deal(broker, fills[0], at, broker["resting"][kind], position, ENTRY)
        made = 1
    side, entry = np.sign(broker["position"]), broker["entry"]
    levels, extreme = (broker["stop"], broker["target"], broker["trail"]), broker["extreme"]
    moves = bar_moves(bar, side, entry, kind, best_case)
    reason, gain = _within(moves, levels, extreme, margin, best_case)
    broker["new_target"] = 0
    if kind < 0 and reason != HELD:
        other_gain = _within(moves, levels, extreme, margin, not best_case)[1]
        broker["ambiguous"] += abs(other_gain - gain) > TOUCH
    if reason in (HELD, TAKE_PROFIT):
        broker["worst"] = min(broker["worst"], moves[0])
    if reason == HELD:
        broker["extreme"], broker["best"] = max(extreme, moves[1]), max(broker["best"], moves[1])
        return made
    deal(broker, fills[made], at, side * (entry + gain), 0.0, reason)
    return made + 1
