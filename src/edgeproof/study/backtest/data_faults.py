"""The faults in a backtest's data that would make its figures or its orders wrong."""

from collections.abc import Collection

import numpy as np

from edgeproof.data.carry import RateGap
from edgeproof.engine.replay.accrual import interest_days
from edgeproof.engine.replay.recording import Recording, Recordings
from edgeproof.engine.strategy import Inputs
from edgeproof.errors import InputError
from edgeproof.study.settings import Settings


def endings(
    recording: Recording, currency: str | None, reads: Inputs, fed: Collection[str | None] = ()
) -> list[tuple[int, str]]:
    """Give the time by which each series that a trial uses has plainly ended, and a sentence."""
    data = recording.data
    ended = data.conversion_endings(currency, fed)
    return ended + (data.outside_endings() if reads != Inputs.PRICES else [])


def unpaid_gaps(recording: Recording, since: int) -> list[RateGap]:
    """Give the gaps in an instrument's rates that leave a night unpaid, from some time on."""
    carry = recording.data.carry
    if not (carry and carry.gaps):
        return []

    def among_the_marks() -> list[RateGap]:
        marks = recording.marks
        first = min(int(np.searchsorted(marks["stamp"], since)), len(marks) - 1)
        first_day, last_day = interest_days(recording.calendar, marks[[first, -1]])
        return carry.gaps_between(first_day, last_day - 1)

    return recording.cache.get((RateGap, since), among_the_marks)


def check_rates(settings: Settings, data: Recordings, start: int) -> None:
    """Refuse rates that leave some of a trial's nights unpaid, unless the user asked for that."""
    if settings.rates_gaps == "unpaid":
        return
    gaps = sorted({gap for recording in data.values() for gap in unpaid_gaps(recording, start)})
    if not gaps:
        return
    remedy = "`rates_gaps=keep` if the last rate still held"
    if late := [gap for gap in gaps if gap.is_before_any_rate]:
        gaps = late
        remedy = "a later `start`"
    raise InputError(
        f"`rates`: {gaps[-1].sentence}, so the returns would lack some interest. Add those rates, "
        f"or give {remedy}. With `rates_gaps=unpaid` the result is before that interest."
    )


def check_zones(settings: Settings, data: Recordings) -> None:
    """Refuse a zone that the weekends contradict, as days, sessions and fills all rest on it."""
    if "clocks" in settings.rule_out:
        return
    for name, recording in data.items():
        if misfit := recording.whole.zone_misfit:
            raise InputError(
                f"{name}: {misfit} Give its true zone with `tz`, and first remove any wrong offset "
                "from its times. If the zone is right and it trades at those hours, give "
                "`rule_out=clocks`."
            )
