"""The options that say how to read data, and the base of every checked set of settings."""

import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer, ValidationError

from edgeproof.errors import InputError, unknown
from edgeproof.market.sessions import Session
from edgeproof.market.units import Distance, format_duration, parse_bar_length, parse_duration
from edgeproof.market.zones import Zone
from edgeproof.settings.declare import option


def typed(parse: Callable[[str], Any]) -> BeforeValidator:
    """Check a setting as text, however it was given."""
    return BeforeValidator(lambda value: parse(str(value)))


def _duration(value: Any, parse: Callable[[str], int] = parse_duration) -> int:
    if hasattr(value, "total_seconds"):
        return round(float(value.total_seconds()) * 10**6) * 1000
    return parse(str(value))


DistanceOption = Annotated[Distance, typed(Distance.parse), PlainSerializer(str)]
DurationOption = Annotated[int, BeforeValidator(_duration), PlainSerializer(format_duration)]
BarLengthOption = Annotated[
    int,
    BeforeValidator(lambda value: _duration(value, parse_bar_length)),
    PlainSerializer(format_duration),
]
ZoneOption = Annotated[Zone, typed(Zone.parse), PlainSerializer(lambda zone: zone.name)]
LOWER_CASE = typed(lambda text: text.strip().lower())
_BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}
"""In words, each limit that pydantic can put on a number."""


class Options(BaseModel):
    """Frozen settings, checked once, that write themselves back as they would be typed."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def check(cls, given: Mapping[str, object], owner: str | None = None) -> Self:
        """`owner` names a strategy whose parameters these are; without one they are options."""
        for key in given:
            if key not in cls.model_fields:
                raise unknown(f"{owner} parameter" if owner else "setting", key, cls.model_fields)
        try:
            return cls(**{key: value for key, value in given.items() if value is not None})
        except ValidationError as error:
            first = error.errors()[0]
            reason = first["msg"].removeprefix("Value error, ").rstrip(".")
            key = str(first["loc"][0]) if first["loc"] else ""
            subject = f"{owner}: {key}" if owner else f"`{key}`"
            for name, bound in first.get("ctx", {}).items():
                if name in _BOUNDS and len(first["loc"]) == 1:
                    as_typed = cls.model_construct(**{key: bound}).model_dump(include={key})[key]
                    reason = f"it must be {_BOUNDS[name]} {as_typed}"
            if first["type"] != "value_error":
                reason += f", not {first['input']!r}"
            raise InputError(f"{subject}: {reason}." if key else f"{reason}.") from None

    def typed_values(self) -> dict[str, object]:
        """The settings that differ from their defaults."""
        return self.model_dump(mode="json", exclude_defaults=True)


def _columns(value: Any) -> tuple[str, ...]:
    if isinstance(value, dict):
        value = [f"{role}={name}" for role, name in value.items()]
    choices = [value] if isinstance(value, str) else list(map(str, value))
    if not all("=" in choice for choice in choices):
        raise InputError("write it as ROLE=NAME, such as close=Last or bid=3.")
    return tuple(sorted(part for choice in choices for part in re.split(r",(?=\w+=)", choice)))


ColumnOption = Annotated[tuple[str, ...], BeforeValidator(_columns)]


class FormatOptions(Options):
    date_order: Annotated[Literal["dmy", "mdy", "ymd"], LOWER_CASE] | None = option(
        "dmy|mdy|ymd", "For dates that fit several orders."
    )
    decimal: Annotated[Literal["point", "comma"], LOWER_CASE] | None = option(
        "point|comma", "The decimal mark, for numbers such as 1,234."
    )


class ReadOptions(FormatOptions):
    """What a file cannot tell by itself."""

    tz: ZoneOption | None = option(
        "ZONE", "The data's clock: UTC, Europe/Athens, UTC+2, or NY+7 for most brokers."
    )
    session: Annotated[Session, typed(Session.parse), PlainSerializer(str)] | None = option(
        "HOURS", 'Keep only these hours, such as "08:00-17:00 America/New_York".', grid=True
    )
    pip: Annotated[float, Field(gt=0)] | None = option(
        "SIZE", "The size of a pip, if no currency pair gives it."
    )
    yields: bool = option("", "The values are yields, in %.", False)
    column: ColumnOption = option(
        "ROLE=NAME", "Which column is which, as close=Last or bid=3.", (), repeats=True
    )
    stamp: Annotated[Literal["open", "close"], LOWER_CASE] | None = option(
        "open|close", "Which end of a bar its time is."
    )
    scale: Annotated[float, Field(gt=0)] | None = option(
        "N", "What a file's prices, or its spreads in points, are divided by."
    )
    jumps: Annotated[Literal["splits", "moves"], LOWER_CASE] | None = option(
        "splits|moves",
        "What a jump by a round factor, such as a half, is. "
        "With moves, a far high or low is real too.",
    )
    curve_type: Annotated[Literal["par", "zero"], LOWER_CASE] | None = option(
        "par|zero", "What a curve's rates are, if the file does not say. By default par."
    )
    sheet: str | None = option("NAME", "Which sheet of a workbook to read.")
