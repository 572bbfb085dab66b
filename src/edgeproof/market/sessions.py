"""Trading hours."""

import re
from dataclasses import dataclass
from typing import Self

from edgeproof.arrays import Flags, Ints
from edgeproof.errors import InputError
from edgeproof.market.units import DAY, HOUR, MINUTE
from edgeproof.market.zones import Zone


@dataclass(frozen=True)
class Session:
    """From `opens` until `closes` each day, past midnight if need be. Without a `zone`, the hours
    are on the data's own clock."""

    opens: int
    closes: int
    zone: Zone | None

    @classmethod
    def parse(cls, text: str) -> Self:
        clock = r"([01]?\d|2[0-4])(?::?([0-5]\d))?"
        match = re.fullmatch(rf"{clock} ?(?:-|to) ?{clock}(?:[ ,@]+(.+))?", text.strip())
        times = (
            [int(match[i]) * HOUR + int(match[i + 1] or 0) * MINUTE for i in (1, 3)]
            if match
            else []
        )
        if not match or max(times) > DAY or times[0] == times[1]:
            raise InputError(
                f'{text!r} is not a session. Write it like "08:00-17:00 Europe/London".'
            )
        return cls(times[0], times[1], Zone.parse(match[5]) if match[5] else None)

    def __str__(self) -> str:
        hours = "-".join(
            f"{t // HOUR:02}:{t % HOUR // MINUTE:02}" for t in (self.opens, self.closes)
        )
        return f"{hours} {self.zone.name}" if self.zone else hours

    def holds(self, times: Ints, length: int, own_zone: Zone | None) -> Flags:
        """Whether each row, lasting `length`, lies wholly inside."""
        zone = self.zone or own_zone
        since_open = ((zone.wall(times) if zone else times) - self.opens) % DAY
        return since_open + max(length, 1) <= ((self.closes - self.opens) % DAY or DAY)
