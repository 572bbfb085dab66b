"""The settings of a trial, other than its strategy's parameters."""

import math
import re
from datetime import datetime
from itertools import product
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PlainSerializer

from edgeproof.errors import InputError
from edgeproof.evaluation.schedule import Stretch
from edgeproof.market.options import (
    BarLengthOption,
    DistanceOption,
    DurationOption,
    ReadOptions,
    typed,
)
from edgeproof.market.units import SECOND, Distance, parse_rate
from edgeproof.strategies.specs import check_trial_count

DEFAULT_SHARE = 0.5
_MAY_BE_SEVERAL = {
    "bars",
    "spread",
    "commission",
    "latency",
    "refit",
    "window",
    "start",
    "seed",
    "session",
}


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
    if re.fullmatch(r"[-+\d.,e %]*", text):
        return f"{100 * parse_rate(text):.12g}%"
    if not Path(text).expanduser().is_file():
        raise InputError(f"{text!r} is neither a yearly rate such as 2.5% nor a file of date,rate.")
    return Path(text).expanduser().absolute()


def _file(text: str) -> Path:
    if not Path(text).expanduser().is_file():
        raise InputError(f"No file matches {text}. Check the path.")
    return Path(text).expanduser().absolute()


def settings_grid(given: dict[str, Any]) -> list[dict[str, Any]]:
    """Every combination, where a setting is a list or is written `a|b`."""
    choices = {key: [value] for key, value in given.items()}
    for key in choices.keys() & _MAY_BE_SEVERAL:
        several = given[key] if isinstance(given[key], list | tuple) else [given[key]]
        marks = "[|,]" if key == "bars" else "[|]"
        choices[key] = [
            part
            for one in several
            for part in (re.split(marks, one) if isinstance(one, str) else [one])
        ]
        if not choices[key]:
            raise InputError(f"{key} is an empty list. Give a value, or leave it out.")
    check_trial_count(math.prod(map(len, choices.values())))
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


class Settings(ReadOptions):
    start: Annotated[float | datetime, typed(_start)] = DEFAULT_SHARE
    refit: (
        Annotated[
            Stretch,
            typed(lambda text: Stretch.parse(text, "never")),
            PlainSerializer(lambda stretch: stretch.spell("never")),
        ]
        | None
    ) = None
    window: (
        Annotated[
            Stretch,
            typed(lambda text: Stretch.parse(text, "all")),
            PlainSerializer(lambda stretch: stretch.spell("all")),
        ]
        | None
    ) = None
    bars: Annotated[BarLengthOption, Field(ge=SECOND // 1000)] | None = None
    spread: DistanceOption | None = None
    commission: DistanceOption = Distance(0)
    latency: DurationOption = 0
    carry: Annotated[str | Path, typed(_carry)] | None = None
    curves: Annotated[Path, typed(_file)] | None = None
    group: Annotated[str, typed(str.strip)] | None = None
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0

    def read_options(self) -> ReadOptions:
        values = self.typed_values()
        return ReadOptions.check({key: values.get(key) for key in ReadOptions.model_fields})
