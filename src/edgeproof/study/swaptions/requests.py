"""What a swaption study is asked to do: books, each one model with its data and settings."""

import re
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field

from edgeproof.errors import InputError, unknown
from edgeproof.market.options import LOWER_CASE, DurationOption, ReadOptions, typed
from edgeproof.market.origins import Named, named_origins
from edgeproof.market.units import DAY, WEEK
from edgeproof.models.nested import MODELS
from edgeproof.rates.market import MarketOptions
from edgeproof.rates.spreads import DEFAULT_TRADES, CalendarSpread
from edgeproof.strategies.swaption_signals import BASELINES
from edgeproof.study.digests import digest, digest_of, program_digest
from edgeproof.study.folder import StudyFolder
from edgeproof.study.requests import listed

DEFAULT_MODEL = "lasso"
SOURCES = ("vols", "curves", "table")
MOST_TRADES = 500


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text.strip()[:10])
    except ValueError:
        raise InputError(f"cannot read {text!r} as a date. Write it like 2024-01-31.") from None


def _names(value: Any) -> tuple[str, ...]:
    parts = (part.strip() for text in listed(value) for part in str(text).split(","))
    return tuple(dict.fromkeys(part for part in parts if part))


def _canonical(trades: Sequence[str]) -> list[str]:
    """One spelling and one order, so that the same trades make the same book."""
    spreads = {*map(CalendarSpread.parse, trades)}
    return [] if spreads == {*DEFAULT_TRADES} else [s.name for s in sorted(spreads, key=astuple)]


class SwaptionSettings(MarketOptions):
    start: Annotated[date, typed(_day)] | None = None
    as_of: Annotated[date, typed(_day)] | None = None
    trades: Annotated[tuple[str, ...], BeforeValidator(_names), Field(max_length=MOST_TRADES)] = ()
    holding: DurationOption = 365 * DAY
    seed: Annotated[int, Field(ge=0)] = 0
    date_order: Annotated[Literal["dmy", "mdy", "ymd"], LOWER_CASE] | None = None
    decimal: Annotated[Literal["point", "comma"], LOWER_CASE] | None = None

    @property
    def holding_days(self) -> int:
        return self.holding // DAY

    def read_options(self) -> ReadOptions:
        return ReadOptions(date_order=self.date_order, decimal=self.decimal)


@dataclass(frozen=True, eq=False)
class Inputs:
    """The data and settings that several models share."""

    sources: dict[str, list[Named]]
    """`vols` and `curves`, or `table`."""
    settings: SwaptionSettings

    @classmethod
    def check(cls, given: dict[str, Any]) -> Self:
        data = {key: given[key] for key in SOURCES if given.get(key) is not None}
        if set(data) not in ({"vols", "curves"}, {"table"}):
            raise InputError("Give both --vols and --curves, or else --table alone.")
        asked = {key: value for key, value in given.items() if key not in SOURCES}
        settings = SwaptionSettings.check(asked)
        if settings.trades:
            del asked["trades"]
            names = sorted(settings.trades) if "table" in data else _canonical(settings.trades)
            settings = SwaptionSettings.check(asked | ({"trades": names} if names else {}))
        if settings.holding < WEEK or settings.holding % DAY:
            raise InputError("--holding must be whole days and at least a week, such as 6mo or 1y.")
        if "table" in data and (
            unused := {*settings.typed_values()} & {*MarketOptions.model_fields}
        ):
            option = min(unused).replace("_", "-")
            raise InputError(f"--{option} is for pricing, and --table is already priced. Drop it.")
        if isinstance(file := settings.correlation, Path) and not file.expanduser().is_file():
            raise InputError(f"--correlation {file} is neither a number nor a file. Check it.")
        options = settings.read_options()
        return cls({key: [*named_origins(item, options)] for key, item in data.items()}, settings)

    @cached_property
    def digests(self) -> dict[str, str]:
        """What a kept book must have been made from, to be used again."""
        contents = {
            key: sorted(digest_of(origin) for item in named for origin in item.origins)
            for key, named in self.sources.items()
        }
        file = self.correlation_file
        return {"data": digest(contents, file and digest_of(file)), "program": program_digest()}

    @property
    def correlation_file(self) -> Path | None:
        given = self.settings.correlation
        return given.expanduser().resolve() if isinstance(given, Path) else None

    def entry(self, folder: StudyFolder) -> dict[str, Any]:
        """For study.toml."""
        entry: dict[str, Any] = {key: [] for key in self.sources}
        for key, named in self.sources.items():
            for item in named:
                stem = re.sub(r"\W+", "-", item.name or key)[:40]
                for origin in item.origins:
                    content = "" if isinstance(origin, Path) else int(digest_of(origin)[:15], 16)
                    entry[key].append(folder.data_path(origin, f"{stem}-{content}"))
        file = self.correlation_file
        return entry | self.settings.typed_values() | ({"correlation": str(file)} if file else {})


@dataclass(frozen=True)
class Book:
    """One model on every trade: the unit that is kept and judged."""

    model: str
    inputs: Inputs
    named: bool = True
    """False for a baseline that only came along, and may be dropped if the data can't serve it."""

    @cached_property
    def id(self) -> str:
        """Depends on what was asked for, and not on the data's content or path."""
        values = self.inputs.settings.typed_values()
        if file := self.inputs.correlation_file:
            values["correlation"] = file.name
        values["trades"] = sorted(values.get("trades", ()))
        return digest(self.model, sorted(self.inputs.sources), values)[:12]


def books_for(models: Any, inputs: Inputs) -> list[Book]:
    """The lead model first, then the others named, then the baselines."""
    names: list[str] = []
    for name in map(str.lower, _names(models) or [DEFAULT_MODEL]):
        if name not in (known := [*MODELS, *BASELINES, "all"]):
            raise unknown("model", name, known)
        names += [DEFAULT_MODEL, *MODELS] if name == "all" else [name]
    return [Book(name, inputs, name in names) for name in dict.fromkeys([*names, *BASELINES])]


def books_of_entries(
    entries: Sequence[dict[str, Any]], home: Path, overrides: dict[str, Any]
) -> list[Book]:
    """From the `[[trials]]` blocks of a study file, whose paths count from `home`."""
    shared: dict[str, Inputs] = {}
    books: dict[str, Book] = {}
    for entry in entries:
        given = {key: value for key, value in entry.items() if key != "model"}
        for key in {*given} & {*SOURCES}:
            given[key] = [home / Path(str(text)).expanduser() for text in listed(given[key])]
        if isinstance(name := given.get("correlation"), str) and (home / name).is_file():
            given["correlation"] = str(home / name)
        if (key := digest(given)) not in shared:
            shared[key] = Inputs.check(given | overrides)
        for book in books_for(entry.get("model", ()), shared[key]):
            books[book.id] = book if book.named else books.get(book.id, book)
    return sorted(books.values(), key=lambda book: not book.named)
