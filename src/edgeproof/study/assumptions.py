"""What a trial's figures rest on, in sentences for the report."""

import numpy as np

from edgeproof.evaluation.tape import Tape, waits_out_rollover
from edgeproof.market.carry import Carry
from edgeproof.market.units import format_duration
from edgeproof.market.zones import format_time
from edgeproof.study.trials import Trial


def assumptions(trial: Trial, tape: Tape, start: int, carry: Carry | None) -> list[str]:
    instrument = trial.instrument
    first, last, since = (
        format_time(time, zoned=instrument.zoned)
        for time in (tape.first_time, tape.last_time, start)
    )
    return [
        f"{tape.rows:,} {instrument.kind} from {first} to {last}. Out of sample from {since}.",
        f"A decision is made at the end of {trial.tape_request.clock}: {len(tape.points):,} in "
        "all the data.",
        *_fills(trial, tape),
        _carry(tape, carry),
        _days(tape),
        "A position of 1 gains when the yield rises. Returns are changes in yield, as on a "
        "duration of one year."
        if instrument.is_yield
        else "Returns are on a constant notional, and add up without compounding. The size of an "
        "order does not move the price.",
    ]


def _fills(trial: Trial, tape: Tape) -> list[str]:
    instrument, settings = trial.instrument, trial.settings
    delay = f" plus {format_duration(settings.latency)}" if settings.latency else ""
    if instrument.kind == "bars":
        where = "the next bar's " + ("close" if instrument.closes_only else "open")
        where += f", or the one nearest the decision{delay}" if delay else ""
    else:
        row = "tick" if instrument.kind == "ticks" else "print"
        where = f"the first {row} stamped later than the decision{delay}"
    if instrument.has_ask:
        price = "buying at its ask and selling at its bid"
        price += " (so --spread does not enter the fills)" if settings.spread else ""
    elif settings.spread is None:
        price = "paying half of that bar's own spread each way"
    else:
        price = f"paying half of a spread of {settings.spread} each way"
    commission = f"{settings.commission} a side" if settings.commission.amount else "zero"
    sentences = [f"Orders fill at {where}, {price}. Commission is {commission}."]
    if instrument.kind == "trades":
        sentences.append(
            "A print far from the last few is held back until later prints confirm it, and is "
            "used only from then."
        )
    if waits_out_rollover(tape.calendar):
        sentences.append(
            "These bars have no ask, so orders wait out 16:45 to 18:15 New York"
            + ("." if instrument.zoned else ", found from the weekly open.")
        )
    if rolls := int(tape.marks["rolls"][-1]):
        sentences.append(
            f"The jumps at {rolls:,} contract rolls are taken out. A position held across one "
            "pays a round trip."
        )
    if np.ptp(tape.marks["adjustment"]) and not rolls:
        sentences.append("Dividends are counted: earned when long, and paid when short.")
    return sentences


def _carry(tape: Tape, carry: Carry | None) -> str:
    calendar = tape.calendar
    if carry is not None:
        return f"Carry is {carry.label}, earned when long and paid when short, at each day's end."
    if not calendar.rolls_over:
        return "No carry or funding is counted."
    if calendar.knows_rollover:
        return "No carry is counted, so an edge must hold without the gains around 17:00 New York."
    return (
        "No carry is counted, and the hour of the rollover is unknown without --tz, so an edge "
        "must hold without the gains of its best hour of the day."
    )


def _days(tape: Tape) -> str:
    zone, ending = tape.calendar.instrument.zone, tape.calendar.day_ends
    if zone is None:
        return f"The time zone is unknown. Days end at {ending} on the data's own clock."
    return f"Days end at {ending}. Hours are on the data's clock, {zone.name}."
