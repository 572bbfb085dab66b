"""Column names: what each one means, and which row of a file holds them."""

import re
from dataclasses import dataclass

from edgeproof.errors import InputError
from edgeproof.market.reading.spellings import looks_like_time

_ALIASES = {
    "time": "time timestamp datetime gmttime localtime timeutc utctime timestamputc datetimeutc "
    "timegmt ts",
    "date": "date dates day",
    "symbol": "symbol ticker pair instrument",
    "bid": "bid bidprice bidpx pxbid",
    "ask": "ask askprice askpx pxask offer offerprice",
    "open": "open openprice pxopen bidopen openbid o",
    "high": "high highprice pxhigh bidhigh highbid h",
    "low": "low lowprice pxlow bidlow lowbid l",
    "close": "close closeprice bidclose closebid c",
    **{f"ask_{edge}": f"ask{edge} {edge}ask" for edge in ("open", "high", "low", "close")},
    "price": "price last",
    "adjusted_close": "adjclose adjustedclose",
    "volume": "volume quantity size qty",
    "spread": "spread",
    "contract": "contract",
    "dividend": "dividend dividends",
    "yield": "yield",
    "rate": "rate carry",
    "rate_percent": "percent ratepct ratepercent",
}
_ROLES = {alias: role for role, aliases in _ALIASES.items() for alias in aliases.split()}


def plain(name: str) -> str:
    """A column name without its case, spaces and punctuation."""
    return re.sub(r"[^a-z0-9]", "", name.lower())


def role_of(name: str) -> str | None:
    """The plain column that a header cell stands for."""
    role = _ROLES.get(plain(name))
    return "rate_percent" if role == "rate" and "%" in name else role


@dataclass(frozen=True)
class Header:
    names: list[str]
    titles: list[list[str]]
    rows: int
    """How many rows come before the data."""


def find_header(label: str, rows: list[list[str]]) -> Header:
    """Among the rows above the first dated one with values, the one with the most known names."""
    widest = max(map(len, rows))
    first = next((i for i, row in enumerate(rows) if _is_data(row)), len(rows))
    scores = [(sum(role_of(cell) is not None for cell in row), i) for i, row in enumerate(rows)]
    known, at = max(scores[:first], default=(0, -1))
    if first == len(rows) and not known:
        raise InputError(
            f"{label} has no row with a time and a price. Give it a header such as time,bid,ask."
        )
    if not known:
        at = next((i for i in reversed(range(first)) if len(rows[i]) >= len(rows[first])), -1)
        if at < 0 or not all(rows[at][1 : len(rows[first])]):
            return Header([""] * widest, rows[:first], first)
    data = next((i for i in range(at + 1, first) if any(map(_has_digit, rows[i][:1]))), first)
    names = rows[at] + [""] * (widest - len(rows[at]))
    return Header(names, rows[:at] + rows[at + 1 : data], data if data < len(rows) else at + 1)


def _has_digit(cell: str) -> bool:
    return cell[:1].isdigit()


def _is_data(row: list[str]) -> bool:
    numbers = sum(bool(re.fullmatch(r"[-+$]?[\d.,' +/-]*\d[%+]?", cell)) for cell in row)
    times = [cell for cell in row if looks_like_time(cell)]
    return bool(times) and numbers > sum(":" not in cell and " " not in cell for cell in times[:1])
