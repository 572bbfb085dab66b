"""The data and settings of swaption books."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass
from datetime import date, timedelta
from os import PathLike
from pathlib import Path
from typing import Annotated, Literal, Self, TypedDict

from pydantic import BeforeValidator, Field

from edgeproof.data.sources import Named, named_sources
from edgeproof.errors import InputError
from edgeproof.market.units import DAY, WEEK
from edgeproof.rates.curves.conventions import ConventionName
from edgeproof.rates.market import MarketOptions
from edgeproof.rates.spreads import DEFAULT_TRADES, CalendarSpread
from edgeproof.settings.declare import option
from edgeproof.settings.reading import LOWER_CASE, DurationOption, FormatOptions, ReadOptions, typed
from edgeproof.study.settings import RuleOut, listed, rule_out_field

SOURCES = ("vols", "curves", "discount_curves", "table")
MOST_TRADES = 500


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text.strip()[:10])
    except ValueError:
        raise InputError(f"cannot read {text!r} as a date. Write it like 2024-01-31.") from None


def _cost(text: str) -> float:
    number = text.strip().removesuffix("%")
    with suppress(ValueError):
        share = float(number) / (100 if "%" in text else 1)
        if 0 <= share < 1:
            return share
    raise InputError("write a share of the entry value, below 100%, such as 2% or 0.02.")


def names_in(value: object) -> tuple[str, ...]:
    parts = (part.strip() for text in listed(value) for part in str(text).split(","))
    return tuple(dict.fromkeys(part for part in parts if part))


def _canonical(trades: Sequence[str]) -> list[str]:
    """Give trades one spelling and one order, so that the same trades make the same book."""
    spreads = {*map(CalendarSpread.parse, trades)}
    return [] if spreads == {*DEFAULT_TRADES} else [s.name for s in sorted(spreads, key=astuple)]


class PricingKeywords(TypedDict, total=False):
    """The fields of `PricingSettings`, as Python's keywords."""

    as_of: str | date | None
    convention: ConventionName | None
    curve_type: Literal["par", "zero"] | None
    vol_type: Literal["normal", "lognormal"] | None
    rho: float | None
    nu: float | None
    beta: float | None
    shift: float | None
    correlation: float | str | PathLike[str] | None
    date_order: Literal["dmy", "mdy", "ymd"] | None
    decimal: Literal["point", "comma"] | None


class SwaptionKeywords(PricingKeywords, total=False):
    """The fields of `SwaptionSettings`, as Python's keywords."""

    trades: str | Sequence[str] | None
    holding: str | timedelta | None
    cost: float | str | None
    start: str | date | None
    signal_rule: Literal["record", "paper"] | None
    seed: int | None
    timeout: str | timedelta | None
    simulated: bool
    rule_out: str | Sequence[str] | None


class PricingSettings(FormatOptions, MarketOptions):
    as_of: Annotated[date, typed(_day)] | None = option("DATE", "Use no data after this date.")

    def read_options(self) -> ReadOptions:
        return ReadOptions(date_order=self.date_order, decimal=self.decimal)


class SwaptionSettings(PricingSettings):
    trades: Annotated[tuple[str, ...], BeforeValidator(names_in), Field(max_length=MOST_TRADES)] = (
        option(
            "TRADE",
            "Expiry, forward and swap, as 1y2y3y. By default the paper's 35.",
            (),
            repeats=True,
        )
    )
    holding: DurationOption = option("TIME", "How long a trade is held.", 365 * DAY)
    cost: Annotated[float, typed(_cost)] | None = option(
        "SHARE", "For a table with no cost column: entry and unwind, as 2% of the entry value."
    )
    start: Annotated[date, typed(_day)] | None = option(
        "DATE", "The first out-of-sample date. By default the first fit."
    )
    signal_rule: Annotated[Literal["record", "paper"], LOWER_CASE] = option(
        "record|paper",
        "record sizes a signal by its track record. paper also trades against a negative one.",
        "record",
    )
    seed: Annotated[int, Field(ge=0)] = option("N", "Seeds every random choice.", 0)
    timeout: Annotated[DurationOption, Field(gt=0)] | None = option(
        "TIME", "How long one model may take."
    )
    simulated: bool = option("", "Say in the report that the data is simulated.", False)
    rule_out: RuleOut = rule_out_field()

    @property
    def holding_days(self) -> int:
        return self.holding // DAY


@dataclass(frozen=True, eq=False)
class SwaptionData:
    """The data and settings that several models share."""

    sources: dict[str, list[Named]]
    """The sources of `vols`, `curves` and any `discount_curves`, or that of `table`."""
    settings: SwaptionSettings

    @classmethod
    def check(cls, given: Mapping[str, object]) -> Self:
        data = {key: given[key] for key in SOURCES if given.get(key) is not None}
        if set(data) not in ({"vols", "curves"}, {"vols", "curves", "discount_curves"}, {"table"}):
            raise InputError("Give both `vols` and `curves`, or else `table` alone.")
        asked = {key: value for key, value in given.items() if key not in SOURCES}
        settings = SwaptionSettings.check(asked)
        if settings.trades:
            del asked["trades"]
            names = sorted(settings.trades) if "table" in data else _canonical(settings.trades)
            settings = SwaptionSettings.check(asked | ({"trades": names} if names else {}))
        if settings.holding < WEEK or settings.holding % DAY:
            raise InputError("`holding` must be whole days and at least a week, such as 6mo or 1y.")
        if "table" in data and (
            unused := {*settings.typed_values()} & {*MarketOptions.model_fields}
        ):
            option = min(unused)
            raise InputError(f"`{option}` is for pricing, and `table` is already priced. Drop it.")
        if "table" not in data and settings.cost is not None:
            raise InputError("`cost` is for a `table`. Priced trades pay for their vega. Drop it.")
        if isinstance(file := settings.correlation, Path) and not file.expanduser().is_file():
            raise InputError(f"`correlation={file}` is neither a number nor a file. Check it.")
        options = settings.read_options()
        return cls({key: [*named_sources(item, options)] for key, item in data.items()}, settings)

    @property
    def correlation_file(self) -> Path | None:
        given = self.settings.correlation
        return given.expanduser().resolve() if isinstance(given, Path) else None
