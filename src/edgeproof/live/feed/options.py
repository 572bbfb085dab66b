"""The options that say how to read a live feed."""

from typing import Annotated, Literal, TypedDict

from pydantic import Field

from edgeproof.live.holes import ClosedDays, ClosedOption, closed_field
from edgeproof.settings.declare import ColumnChoices, option
from edgeproof.settings.reading import LOWER_CASE, ColumnOption, FormatOptions, ZoneOption


class FeedOptions(FormatOptions):
    """How to read a feed, where that differs from the study's data."""

    tz: ZoneOption | None = option("ZONE", "The feed's clock, if it is not the data's.")
    column: ColumnOption = option(
        "ROLE=NAME", "Which column is which, as close=Last or bid=3.", (), repeats=True
    )
    stamp: Annotated[Literal["open", "close"], LOWER_CASE] | None = option(
        "open|close", "Which end of a bar its time is."
    )
    scale: Annotated[float, Field(gt=0)] | None = option("N", "What its prices are divided by.")
    closed: ClosedOption = closed_field()


class FeedKeywords(TypedDict, total=False):
    """The fields of `FeedOptions`, as Python's keywords."""

    tz: str | None
    column: ColumnChoices
    stamp: Literal["open", "close"] | None
    scale: float | None
    closed: ClosedDays | None
    date_order: Literal["dmy", "mdy", "ymd"] | None
    decimal: Literal["point", "comma"] | None
