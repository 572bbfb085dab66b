"""The types of the arguments that name data, and of the keywords that say how to read it."""

import os
from collections.abc import Mapping, Sequence
from typing import Literal, Protocol, TypeAlias, TypedDict

import polars as pl

from edgeproof.market.prices import Prices
from edgeproof.market.term_structures import Curves, Vols

PathLike: TypeAlias = str | os.PathLike[str]


class Frame(Protocol):
    """A frame or series of Polars or pandas."""

    def __arrow_c_stream__(self) -> object: ...


Source: TypeAlias = PathLike | Frame | pl.LazyFrame | Prices | Curves | Vols
Data: TypeAlias = Source | Sequence[Source] | Mapping[str, Source | Sequence[Source]]
"""A path, folder, glob or `NAME=PATH`; a frame; what `read` gave; or a list or dict of those."""


class ReadKeywords(TypedDict, total=False):
    """What a file cannot tell by itself. Each is as the command's option of that name."""

    tz: str | None
    pip: float | None
    session: str | None
    yields: bool
    column: str | Sequence[str] | dict[str, str | int]
    stamp: Literal["open", "close"] | None
    scale: float | None
    jumps: Literal["splits", "moves"] | None
    sheet: str | None
    date_order: Literal["dmy", "mdy", "ymd"] | None
    decimal: Literal["point", "comma"] | None
