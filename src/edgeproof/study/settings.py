"""The settings of a trial, other than its strategy's parameters."""

import re
from datetime import datetime
from pathlib import Path
from typing import Annotated

from pydantic import Field, PlainSerializer

from edgeproof.errors import InputError
from edgeproof.evaluation.schedule import Stretch
from edgeproof.market.carry import Carry
from edgeproof.market.options import DistanceOption, DurationOption, ReadOptions, typed
from edgeproof.market.units import SECOND, Distance, parse_rate

DEFAULT_SHARE = 0.5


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
    bars: Annotated[DurationOption, Field(ge=SECOND // 1000)] | None = None
    spread: DistanceOption | None = None
    commission: DistanceOption = Distance(0)
    latency: DurationOption = 0
    carry: Annotated[str | Path, typed(_carry)] | None = None
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0

    def read_options(self) -> ReadOptions:
        values = self.typed_values()
        return ReadOptions.check({key: values.get(key) for key in ReadOptions.model_fields})

    def load_carry(self) -> Carry | None:
        if isinstance(self.carry, Path):
            return Carry.read(self.carry, self)
        return None if self.carry is None else Carry.flat(self.carry)
