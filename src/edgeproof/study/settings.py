"""The options of a run, each declared once for the command, for Python and for study files."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, TypeAlias

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, ValidationInfo

from edgeproof.data.carry import RatesGaps, RateUnit
from edgeproof.data.instruments_file import Instruments, checked_facts, is_rate, read_instruments
from edgeproof.errors import InputError
from edgeproof.market.clock_times import ClockTime
from edgeproof.market.contracts import parse_currency
from edgeproof.market.units import (
    DAY,
    SECOND,
    Distance,
    format_duration,
    parse_amount,
    parse_duration,
    parse_rate,
)
from edgeproof.market.zones import Zone
from edgeproof.settings.declare import FileChoices, Frame, PathLike, ReadKeywords, declared, option
from edgeproof.settings.file_options import FileOption, file_option_field
from edgeproof.settings.reading import (
    LOWER_CASE,
    BarLengthOption,
    DistanceOption,
    DurationOption,
    Options,
    ReadOptions,
    typed,
)
from edgeproof.strategies.grids import alternatives, combinations
from edgeproof.validation.schedule import Window

DEFAULT_SHARE = 0.5

Given: TypeAlias = dict[str, object]
"""The settings as they were typed, by name."""


def _start(text: str) -> float | datetime:
    text = text.strip()
    if re.fullmatch(r"0|0?\.\d+|\d\d?(\.\d+)?%", text):
        return float(text.removesuffix("%")) / (100 if "%" in text else 1)
    if match := re.fullmatch(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?)([ T].*)?)?)?", text):
        year, month, day, clock = match.groups()
        text = f"{year}-{int(month or 1):02}-{int(day or 1):02}{clock or ''}"
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = datetime.min
    if not 1800 <= moment.year < 2200:
        raise InputError(
            f"{text!r} is neither a date such as 2016-01-31 nor a share below 1 such as 0.5."
        )
    return moment


def _carry(text: str) -> str | Path:
    if is_rate(text):
        return f"{100 * parse_rate(text):.12g}%"
    if not Path(text).expanduser().is_file():
        raise InputError(f"{text!r} is neither a yearly rate such as 2.5% nor a file of date,rate.")
    return Path(text).expanduser().absolute()


def _file(text: str) -> Path:
    if not Path(text).expanduser().is_file():
        raise InputError(f"No file matches {text}. Check the path.")
    return Path(text).expanduser().absolute()


CurrencyOption: TypeAlias = Annotated[str, typed(parse_currency)]


def _lag(text: str) -> str:
    return str(ClockTime.parse(text)) if ":" in text else format_duration(parse_duration(text))


def listed(value: object) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | range) else [value]


def pairs_in(value: object) -> list[tuple[str, object]]:
    """Read pairs from a dict, or from texts such as `NAME=PATH`. A name may come several times."""
    if isinstance(value, Mapping):
        return [(str(name), entry) for name, several in value.items() for entry in listed(several)]
    parts = [str(text).partition("=") for text in listed(value)]
    if unnamed := [name for name, equals, _ in parts if not (equals and name.strip())]:
        raise InputError(f"put a name and = before {unnamed[0]!r}, as in gdp={unnamed[0]}.")
    return [(name.strip(), text.strip()) for name, _, text in parts]


def _named(parse: Callable[[str], object]) -> BeforeValidator:
    return BeforeValidator(
        lambda value: tuple(
            sorted({f"{name}={parse(str(entry))}" for name, entry in pairs_in(value)})
        )
    )


def _window(endless: str) -> tuple[BeforeValidator, PlainSerializer]:
    return typed(lambda text: Window.parse(text, endless)), PlainSerializer(
        lambda window: window.spell(endless)
    )


class ScheduleOptions(Options):
    start: Annotated[float | datetime, typed(_start)] = option(
        "WHEN",
        "The first out-of-sample time: a date, or a share of the span.",
        DEFAULT_SHARE,
        grid=True,
    )
    bars: Annotated[BarLengthOption, Field(ge=SECOND // 1000)] | None = option(
        "LENGTH",
        "Bars to decide on: 5m, 1d or 1mo, or 5m,30m for both.",
        grid=True,
        repeats=True,
        selectable=True,
    )
    refit: Annotated[Window, *_window("never")] | None = option(
        "EVERY",
        "How often to fit again: 30d, a count of decisions, or never.",
        grid=True,
        selectable=True,
    )
    window: Annotated[Window, *_window("all")] | None = option(
        "LENGTH", "What a fit sees: a duration, a count, or all.", grid=True, selectable=True
    )
    seed: Annotated[int, Field(ge=0, lt=2**63)] = option(
        "N", "Seeds every random choice.", 0, grid=True
    )


def _instruments(given: object, earlier: ValidationInfo) -> Instruments:
    """A `file_option` reaches the file if that field is declared before this one."""
    if not isinstance(given, Mapping):
        path = Path(str(given)).expanduser().absolute()
        return read_instruments(path, earlier.data.get("file_option"))
    if not all(isinstance(facts, Mapping) for facts in given.values()):
        raise InputError("give a file, or for each instrument's name a table of its facts.")
    return {str(name): checked_facts(str(name), facts) for name, facts in given.items()}


InstrumentsOption: TypeAlias = Annotated[Instruments, BeforeValidator(_instruments)]


class CostOptions(Options):
    instruments: InstrumentsOption | None = option(
        "FILE", "What each instrument is, and what it costs. inspect can start one.", path=True
    )
    capital: Annotated[float, typed(parse_amount)] | None = option(
        "AMOUNT", "Deal in whole lots of an account of this size."
    )
    spread: DistanceOption | None = option(
        "D",
        "The full spread, for data with no ask: 2pip, 1bp, 0.01, 1/64 or 0. NAME=D is for one.",
        grid=True,
        repeats=True,
    )
    commission: DistanceOption = option(
        "D",
        "For each side, as a distance in price: 0.3pip. NAME=D is for one.",
        Distance(0),
        grid=True,
        repeats=True,
    )
    latency: DurationOption = option("TIME", "From decision to order, such as 200ms.", 0, grid=True)
    carry: Annotated[str | Path, typed(_carry)] | None = option(
        "RATE",
        "What a long earns a year, such as 2.5%, or a date,rate file. NAME=RATE is for one.",
        path=True,
        repeats=True,
    )
    rates: Annotated[Path, typed(_file)] | None = option(
        "FILE", "Short rates in percent, a column for each currency: every pair's carry.", path=True
    )
    rates_unit: Annotated[RateUnit, LOWER_CASE] | None = option(
        "percent|fraction|bp", "What the numbers in that file are, if they could be either."
    )
    rates_gaps: Annotated[RatesGaps, LOWER_CASE] | None = option(
        "keep|unpaid", "Where that file has no rate: keep the last one, or count no interest."
    )
    currency: CurrencyOption | None = option(
        "CODE", "The account's currency. By default the one that all instruments share."
    )
    conversion: Annotated[tuple[str, ...], _named(_file)] = option(
        "PAIR=PATH",
        "A pair that converts a cross's profits, if it is not in DATA.",
        (),
        repeats=True,
        path=True,
        names_trial=False,
    )


def _above_zero(distance: Distance) -> Distance:
    if not distance.amount:
        raise InputError("0 would close each trade as it opens. Give a distance such as 20pip.")
    return distance


ExitDistance: TypeAlias = Annotated[DistanceOption, AfterValidator(_above_zero)]


class ExitOptions(Options):
    stop_loss: ExitDistance | None = option(
        "D", "Close a trade this far against its fill, such as 20pip.", grid=True, selectable=True
    )
    take_profit: ExitDistance | None = option(
        "D", "Close a trade this far in favour of its fill.", grid=True, selectable=True
    )
    trailing_stop: ExitDistance | None = option(
        "D", "Close a trade this far back from its best price.", grid=True, selectable=True
    )
    flat_at: Annotated[str, typed(lambda text: str(ClockTime.parse(text)))] | None = option(
        "WHEN",
        'Close out at "Fri 16:45 America/New_York"; with no day, every day.',
        grid=True,
    )


class SeriesOptions(Options):
    with_: Annotated[tuple[str, ...], _named(_file)] = option(
        "NAME=PATH", "Another series for strategies to read.", (), repeats=True, path=True
    )
    with_lag: Annotated[tuple[str, ...], _named(_lag)] = option(
        "NAME=DELAY",
        'When a series or an extra column is known: 3d, 0, or "Fri 15:30 America/New_York".',
        (),
        repeats=True,
    )
    events: Annotated[tuple[str, ...], _named(_file)] = option(
        "NAME=PATH", "A calendar of events that is known in advance.", (), repeats=True, path=True
    )
    with_tz: Annotated[tuple[str, ...], _named(lambda text: Zone.parse(text).name)] = option(
        "NAME=ZONE",
        "The clock of such a series or calendar, if it is not the data's.",
        (),
        repeats=True,
    )
    file_option: FileOption = file_option_field("vix:decimal=comma or rates:sheet=Daily")
    curves: Annotated[Path, typed(_file)] | None = option(
        "FILE", "Yield curves, for one of the bond paper's measures.", path=True, names_trial=False
    )


def _doubts(given: object) -> tuple[str, ...]:
    from edgeproof.performance.doubts import doubts_named

    return doubts_named(listed(given))


RuleOut: TypeAlias = Annotated[tuple[str, ...], BeforeValidator(_doubts)]


def rule_out_field() -> Any:
    meaning = "Your word that a doubt does not apply, such as clocks. It is said with the verdict."
    return option("DOUBT", meaning, (), repeats=True, names_trial=False)


def parse_holdout(text: str) -> datetime | int:
    """Read the time from which data is sealed, or the length of the sealed stretch."""
    if re.match(r"\s*\d{4}\b(?!\s*[a-zA-Z])", text) and isinstance(
        moment := _start(text), datetime
    ):
        return moment
    if not (length := parse_duration(text)):
        raise InputError("a length of 0 seals nothing. Give a date, or a length such as 3y.")
    return length


def _holdout(text: str) -> str:
    parse_holdout(text)
    return text.strip()


class StudyOptions(Options):
    rule_out: RuleOut = rule_out_field()
    combine: bool = option(
        "", "Add a trial of each strategy on all instruments, at equal risk.", False
    )
    blend: bool = option(
        "", "Add a trial, named blend, of all the strategies at equal risk.", False
    )
    holdout: Annotated[str, typed(_holdout)] | None = option(
        "WHEN", "Seal the data from this date, or its last stretch, such as 3y.", names_trial=False
    )
    select: Annotated[DurationOption, Field(ge=DAY)] | None = option(
        "EVERY",
        "Add a trial of each grid, which trades the settings with the best net Sharpe so far.",
    )
    timeout: Annotated[DurationOption, Field(gt=0)] | None = option(
        "TIME", "How long one trial may take, such as 10m.", names_trial=False
    )
    group: Annotated[str, typed(str.strip)] | None = option(
        "NAME", "Chart these trials together in the report.", names_trial=False
    )
    simulated: bool = option(
        "", "The data is simulated: say so, and let its edge be strong.", False, names_trial=False
    )


class Settings(ReadOptions, StudyOptions, SeriesOptions, ExitOptions, CostOptions, ScheduleOptions):
    @cached_property
    def as_typed(self) -> Given:
        return dict(self.typed_values())

    def read_options(self) -> ReadOptions:
        return ReadOptions.check({key: self.as_typed.get(key) for key in ReadOptions.model_fields})


Amount: TypeAlias = str | float | Sequence[str | float]
Duration: TypeAlias = str | int | timedelta | Sequence[str | int | timedelta]
NamedData: TypeAlias = str | Sequence[str] | Mapping[str, PathLike | Frame | Sequence[PathLike]]
NamedText: TypeAlias = str | Sequence[str] | Mapping[str, str | int]


class RunKeywords(ReadKeywords, total=False):
    """The `Settings`, as Python's keywords. A list, where one is allowed, makes a grid."""

    start: Amount | date | Sequence[date] | None
    bars: Duration | None
    refit: Duration | None
    window: Duration | None
    seed: int | Sequence[int] | None
    instruments: PathLike | Frame | Mapping[str, Mapping[str, str | float]] | None
    capital: float | str | None
    spread: Amount | Mapping[str, str | float] | None
    commission: Amount | Mapping[str, str | float] | None
    latency: Duration | None
    carry: PathLike | float | Frame | Sequence[str] | Mapping[str, PathLike | float] | None
    rates: PathLike | Frame | None
    rates_unit: RateUnit | None
    rates_gaps: RatesGaps | None
    currency: str | None
    conversion: NamedData | None
    stop_loss: Amount | None
    take_profit: Amount | None
    trailing_stop: Amount | None
    flat_at: str | Sequence[str] | None
    with_: NamedData | None
    with_lag: NamedText | None
    events: NamedData | None
    with_tz: NamedText | None
    file_option: FileChoices | None
    curves: PathLike | Frame | None
    rule_out: str | Sequence[str] | None
    combine: bool
    blend: bool
    holdout: str | date | timedelta | None
    select: str | timedelta | None
    timeout: str | timedelta | None
    group: str | None
    simulated: bool


OPTIONS = declared(Settings)


def as_keywords(given: Mapping[str, object]) -> Given:
    """Give the settings that are set, as keywords.

    `with` is a word of Python's own, so its keyword is `with_`.
    """
    return {key + "_" * (key == "with"): value for key, value in given.items() if value is not None}


def with_paths(given: Mapping[str, object], change: Callable[[object], object]) -> Given:
    """Give the settings, with each file or frame among them changed."""
    changed = dict(given)
    for key, value in given.items():
        if key == "instruments" and isinstance(value, Mapping):
            changed[key] = {name: _with_carry_path(value[name], change) for name in value}
        elif key == "carry":
            changed[key] = _with_carry_paths(value, change)
        elif key in OPTIONS and OPTIONS[key].path and OPTIONS[key].repeats:
            try:
                changed[key] = [f"{name}={change(source)}" for name, source in pairs_in(value)]
            except InputError as error:
                raise InputError(f"`{key}`: {error}") from None
        elif key in OPTIONS and OPTIONS[key].path and not is_rate(value):
            changed[key] = change(value)
    return changed


def _with_carry_path(facts: object, change: Callable[[object], object]) -> object:
    """Give an instrument's facts with any file of its carry changed."""
    if not isinstance(facts, Mapping) or is_rate(facts.get("carry") or ""):
        return facts
    return {**facts, "carry": str(change(facts["carry"]))}


def _with_carry_paths(carry: object, change: Callable[[object], object]) -> object:
    """Change each file in a carry, which may be for all instruments or given by name."""
    if isinstance(carry, Mapping):
        return {name: _with_carry_paths(value, change) for name, value in carry.items()}
    if isinstance(carry, list | tuple):
        return [_with_carry_paths(value, change) for value in carry]
    if isinstance(carry, str) and "=" in carry and not Path(carry).is_file():
        name, _, value = carry.partition("=")
        return f"{name}={_with_carry_paths(value, change)}"
    return carry if is_rate(carry) else change(carry)


def settings_grid(given: Mapping[str, object]) -> list[Given]:
    """Give every combination, where a setting is a list or is written `a|b` or `a..b`."""
    choices = {key: [value] for key, value in given.items()}
    for key in (key for key in given if key in OPTIONS and OPTIONS[key].grid):
        texts = (
            choice.replace(",", "|") if key == "bars" and isinstance(choice, str) else choice
            for choice in listed(given[key])
        )
        choices[key] = [
            part
            for choice in texts
            for part in (alternatives(choice) if isinstance(choice, str) else [choice])
        ]
        if not choices[key]:
            raise InputError(f"`{key}` is an empty list. Give a value, or leave it out.")
    return combinations(choices)


def settings_in_key(values: Mapping[str, object]) -> Given:
    """Give the settings that can change a decision or a return, with no file's path among them."""
    kept = {key: values[key] for key in values if key not in OPTIONS or OPTIONS[key].names_trial}
    if kept.get("start") == DEFAULT_SHARE:
        del kept["start"]
    if "carry" in kept:
        kept["carry"] = Path(str(kept["carry"])).name
    if "instruments" in kept:
        kept |= with_paths({"instruments": kept["instruments"]}, lambda path: Path(str(path)).name)
    for key in kept.keys() & {"with_", "events"}:
        kept[key] = sorted({name for name, _ in pairs_in(kept[key])})
    return kept | dict.fromkeys(kept.keys() & {"rates"}, True)
