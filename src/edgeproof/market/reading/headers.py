"""Column names: what each one means, and which row of a file holds them."""

import re
from dataclasses import dataclass

from edgeproof.errors import InputError
from edgeproof.market.reading.spellings import looks_like_time
from edgeproof.market.tenors import tenor_in

_EDGES = ("open", "high", "low", "close")
_ALIASES = {
    "time": "time timestamp datetime gmttime localtime timeutc utctime timestamputc datetimeutc "
    "timegmt ts opentime executiontime",
    "date": "date dates day observationdate timeperiod tradedate",
    "close_time": "closetime",
    "symbol": "symbol ticker pair instrument cusip isin",
    "bid": "bid bidprice bidpx pxbid",
    "ask": "ask askprice askpx pxask offer offerprice",
    **{edge: f"{edge} {edge}price px{edge} bid{edge} {edge}bid {edge[0]}" for edge in _EDGES},
    **{f"ask_{edge}": f"ask{edge} {edge}ask" for edge in _EDGES},
    "price": "price last",
    "adjusted_close": "adjclose adjustedclose",
    "volume": "volume vol v tickvol tickvolume tickqty quantity size qty pxvolume",
    "spread": "spread",
    "contract": "contract",
    "dividend": "dividend dividends",
    "status": "status",
    "side": "side",
    "contra_party": "contraparty contrapartytype",
    "yield": "yield",
    "rate": "rate carry",
    "rate_percent": "percent ratepct ratepercent",
    "value": "value obsvalue",
    "tenor": "tenor maturity datatypefm",
    "expiry": "expiry",
    "expiry_months": "expirymonths",
    "tenor_years": "tenoryears",
    "strike_offset_bp": "strikeoffsetbp",
    "forward_pct": "forwardpct",
    "normal_vol_bp": "normalvolbp normalvol",
    "black_vol_pct": "blackvolpct blackvol lognormalvol",
    "vol": "volatility impliedvol",
}
_ALIASES["close"] += " pxlast lastprice closelast lsttrdlstprxx lsttrdlstpx"
ROLES = tuple(_ALIASES)
_BY_ALIAS = {alias: role for role, aliases in _ALIASES.items() for alias in aliases.split()}


def plain(name: str) -> str:
    """A column name without its case, spaces, punctuation and any note in brackets."""
    return re.sub(r"(?<=.)\(.*\)|[^a-z0-9]", "", name.lower())


def role_of(name: str) -> str | None:
    """The plain column that a header cell stands for."""
    role = _BY_ALIAS.get(plain(name))
    if "%" in name and role not in ("yield", "black_vol_pct", "vol"):
        return "rate_percent" if role == "rate" else None
    return role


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
    scores = [
        (sum(bool(role_of(cell) or tenor_in(cell)) for cell in row), i)
        for i, row in enumerate(rows[:first])
    ]
    known, at = max(scores, default=(0, -1))
    if first == len(rows) and not known:
        raise InputError(
            f"{label} has no row with a time and a price. Give it a header such as time,bid,ask."
        )
    if not known:
        at = next((i for i in reversed(range(first)) if len(rows[i]) >= len(rows[first])), -1)
        if at < 0 or not all(rows[at][1 : len(rows[first])]):
            return Header([""] * widest, rows[:first], first)
    data = next((i for i in range(at + 1, first) if _has_figures(rows[i])), first)
    names = rows[at] + [""] * (widest - len(rows[at]))
    return Header(names, rows[:at] + rows[at + 1 : data], data if data < len(rows) else at + 1)


def _has_figures(row: list[str]) -> bool:
    figures = [cell[:1].isdigit() for cell in row]
    return any(figures[:1]) or sum(figures) > 1


def _is_data(row: list[str]) -> bool:
    numbers = sum(bool(re.fullmatch(r"[-+$]?[\d.,' +/-]*\d[%+]?", cell)) for cell in row)
    times = [cell for cell in row if looks_like_time(cell)]
    return bool(times) and numbers > sum(":" not in cell and " " not in cell for cell in times[:1])
