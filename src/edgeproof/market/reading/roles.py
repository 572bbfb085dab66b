"""Which column is which: by its name, by the user's word, or by the shape of the numbers."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from edgeproof.errors import InputError, unknown
from edgeproof.market.options import ReadOptions
from edgeproof.market.reading.headers import ROLES, plain, role_of
from edgeproof.market.reading.numbers import NumberReader
from edgeproof.market.reading.profiles import Profile
from edgeproof.market.reading.sheets import Sheet
from edgeproof.market.reading.spellings import looks_like_time
from edgeproof.market.tenors import swaption_in, tenor_in

_FIRST_OF_SEVERAL_WILL_DO = ("date", "time", "volume", "symbol", "tenor")
_TICKER = re.compile(r".* (Curncy|Comdty|Index|Equity|Govt|Corp)", re.IGNORECASE)
_FRED_RATES = re.compile(
    r"SOFR\w*|DFF|E?FEDFUNDS|EFFR|D?TB\d\w*|D?(AAA|BAA)\w*|T\d+Y\w+|MORTGAGE\w+|IR\w{8,}"
)


@dataclass(frozen=True)
class Part:
    """One series' columns. A sheet may hold several side by side."""

    roles: dict[str, str]
    symbol: str | None = None


def parts_of(sheet: Sheet, profile: Profile, options: ReadOptions) -> list[Part]:
    chosen = _chosen(sheet, options.column)
    if not any(sheet.names):
        found = {} if chosen.keys() - {"date", "time", "symbol"} else _by_shape(sheet, options)
        return [Part(_with_time(sheet, found | chosen))]
    roles = [profile.roles.get(plain(name), _role(name)) for name in sheet.names]
    roles = [None if role in chosen else role for role in roles]
    for role, column in chosen.items():
        roles[int(column)] = role
    if not {"date", "time", "close_time"} & set(roles) and _holds_times(sheet.sample["0"]):
        roles[0] = "time"

    columns = range(len(roles))
    tickers = next((row for row in sheet.titles if row[:1] == ["Ticker"] and row[2:]), None)
    dates = [
        i for i in columns if roles[i] == "date" and plain(sheet.names[i]) in ("date", "dates")
    ]
    if tickers:  # as yfinance writes them, under or over the names
        named = dict.fromkeys(filter(None, tickers[1:]))
        groups = {name: [0, *(i for i, own in enumerate(tickers) if own == name)] for name in named}
        return [Part(_gathered(sheet, roles, group), name) for name, group in groups.items()]
    if len(dates) > 1:  # as Bloomberg's add-in writes them, each series with its own dates
        spans = zip(dates, [*dates[1:], len(roles)], strict=True)
        return [p for first, end in spans for p in _named(sheet, roles, [*range(first, end)])]
    return _named(sheet, roles, [*columns])


def _role(name: str) -> str | None:
    return role_of(name) or tenor_in(name) or (f"swaption {name}" if swaption_in(name) else None)


def _named(sheet: Sheet, roles: list[str | None], columns: list[int]) -> list[Part]:
    """Where the values are headed by a ticker, or have one in a title, that says what they are."""
    found = _gathered(sheet, roles, columns)
    times = {role: at for role, at in found.items() if role in ("date", "time")}
    if found.keys() == times.keys():
        codes = {sheet.names[i]: str(i) for i in columns if _is_code(sheet, sheet.names[i])}
        parts = [
            Part(times | {"yield" if _FRED_RATES.fullmatch(code) else "close": at}, code)
            for code, at in codes.items()
        ]
        return parts or [Part(found)]
    above = [cell for row in sheet.titles for cell in row[columns[0] : columns[-1] + 1]]
    ticker = next((cell for cell in above if _TICKER.fullmatch(cell)), None)
    if ticker and (tenor := tenor_in(ticker)) and "close" in found:
        return [Part(times | {tenor: found["close"]})]
    return [Part(found, ticker)]


def _is_code(sheet: Sheet, name: str) -> bool:
    from_fred = sheet.names[0] in ("observation_date", "DATE") and re.fullmatch(
        r"[A-Z][A-Z\d]+", name
    )
    return bool(_TICKER.fullmatch(name) or (from_fred and name != "DATE"))


def _gathered(sheet: Sheet, roles: list[str | None], columns: list[int]) -> dict[str, str]:
    found: dict[str, str] = {}
    for index in columns:
        role = roles[index]
        if role in found and role not in _FIRST_OF_SEVERAL_WILL_DO:
            raise InputError(
                f"{sheet.label} has two columns for {role}: {sheet.names[int(found[role])]!r} and "
                f"{sheet.names[index]!r}. Remove one, or pick one with --column {role}={index + 1}."
            )
        if role:
            found.setdefault(role, str(index))
    return found


def _chosen(sheet: Sheet, choices: tuple[str, ...]) -> dict[str, str]:
    chosen = {}
    names = [name.strip().lower() for name in sheet.names]
    for choice in choices:
        typed, _, name = (part.strip() for part in choice.partition("="))
        role = typed.lower() if typed.lower() in ROLES else tenor_in(typed)
        if role is None:
            raise unknown("--column role", typed, ROLES)
        if name.lower() in names:
            chosen[role] = str(names.index(name.lower()))
        elif name.isdecimal() and 1 <= int(name) <= len(names):
            chosen[role] = str(int(name) - 1)
        else:
            numbers = map(str, range(1, len(names) + 1))
            raise unknown(
                f"column in {sheet.label},", name, [*filter(None, sheet.names)] or numbers
            )
    # A tenor's column holds yields, however it was picked.
    if "close" in chosen and tenor_in(sheet.names[int(chosen["close"])]):
        chosen["yield"] = chosen.pop("close")
    return chosen


def _holds_times(cells: pl.Series) -> bool:
    texts = cells.drop_nulls().head(9).cast(pl.String).str.strip_chars()
    return cells.dtype.is_temporal() or 2 * sum(map(looks_like_time, texts)) > len(texts)


def _with_time(sheet: Sheet, roles: dict[str, str]) -> dict[str, str]:
    """In a file with no header: the first column of times, and any time of day beside it."""
    at = next((i for i, cells in enumerate(sheet.sample) if _holds_times(cells)), None)
    if at is None or roles.keys() & {"date", "time"}:
        return roles
    beside = sheet.sample.get_column(str(at + 1), default=pl.Series([""])).drop_nulls().head(1)
    if beside.cast(pl.String).str.contains(r"\d:\d\d").any():
        return roles | {"date": str(at), "time": str(at + 1)}
    return roles | {"time": str(at)}


def _by_shape(sheet: Sheet, options: ReadOptions) -> dict[str, str]:
    """With no header, numbers are taken for bars or quotes only if they behave as those must."""
    times = [int(at) for at in _with_time(sheet, {}).values()] or [0]
    roles = (
        {"symbol": "0"} if min(times) == 1 and sheet.sample["0"].str.contains("[A-Z]").any() else {}
    )
    after = [cells for cells in sheet.sample.get_columns()[max(times) + 1 :] if cells.count()][:5]
    if not after:
        return roles
    reader = NumberReader(sheet.label, pl.concat(after[:2]), options.decimal, sheet.separator)
    values = pl.DataFrame([reader.read(cells) for cells in after]).drop_nulls().to_numpy().T
    alike = 0
    if values.size:
        apart = np.median(np.abs(values - values[0]), axis=1) > 0.1 * np.median(np.abs(values[0]))
        alike = int(np.argmax(np.append(apart, True)))
    names: tuple[str, ...] = ()
    if alike >= 4:
        highest, lowest = values[1] >= values[:4].max(axis=0), values[2] <= values[:4].min(axis=0)
        names = ("open", "high", "low", "close", "volume") * int(np.mean(highest & lowest) > 0.9)
    elif alike == 2:
        for order, sides in ((1, ("bid", "ask")), (-1, ("ask", "bid"))):
            names = names or sides * int(np.mean(order * (values[1] - values[0]) >= 0) > 0.9)
    elif len(after) == 1:
        names = ("price",)
    if not names:
        raise InputError(
            f"{sheet.label} has no header, and its numbers are not plainly bars or quotes. Add a "
            "header, or name the columns by number, as in --column bid=2 --column ask=3."
        )
    return roles | {name: cells.name for name, cells in zip(names, after, strict=False)}
