"""The options that say how to read data, and the base of every checked set of settings."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer, ValidationError

from edgeproof.errors import InputError, unknown
from edgeproof.market.units import Distance, format_duration, parse_duration
from edgeproof.market.zones import Zone


def typed(parse: Callable[[str], Any]) -> BeforeValidator:
    """Check a setting as text, however it was given."""
    return BeforeValidator(lambda value: parse(str(value)))


def _duration(value: Any) -> int:
    if hasattr(value, "total_seconds"):
        return round(float(value.total_seconds()) * 10**6) * 1000
    return parse_duration(str(value))


DistanceOption = Annotated[Distance, typed(Distance.parse), PlainSerializer(str)]
DurationOption = Annotated[int, BeforeValidator(_duration), PlainSerializer(format_duration)]
ZoneOption = Annotated[Zone, typed(Zone.parse), PlainSerializer(lambda zone: zone.name)]
LOWER_CASE = typed(lambda text: text.strip().lower())


class Options(BaseModel):
    """Frozen settings, checked once, that write themselves back as they would be typed."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def check(cls, given: dict[str, Any], owner: str | None = None) -> Self:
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
            subject = f"{owner}: {key}" if owner else "--" + key.replace("_", "-")
            if first["type"] != "value_error":
                reason += f", not {first['input']!r}"
            raise InputError(f"{subject.rstrip(': -')}: {reason}.") from None

    def typed_values(self) -> dict[str, Any]:
        """The settings that differ from their defaults."""
        return self.model_dump(mode="json", exclude_defaults=True)


class ReadOptions(Options):
    """What a file cannot tell by itself."""

    tz: ZoneOption | None = None
    pip: Annotated[float, Field(gt=0)] | None = None
    yields: bool = False
    date_order: Annotated[Literal["dmy", "mdy", "ymd"], LOWER_CASE] | None = None
    decimal: Annotated[Literal["point", "comma"], LOWER_CASE] | None = None
