"""Which column is which, and so what kind of data a sheet holds."""

from dataclasses import dataclass

from edgeproof.errors import InputError
from edgeproof.market.reading.headers import role_of
from edgeproof.market.reading.sheets import Sheet
from edgeproof.market.tenors import tenor_in

OHLC = ("open", "high", "low", "close")
ASK_OHLC = tuple(f"ask_{name}" for name in OHLC)
_BAR_EXTRAS = ("volume", "spread", "dividend", "adjusted_close")


@dataclass(frozen=True)
class Layout:
    """Plain column names, each mapped to its column in the sheet."""

    kind: str
    time: tuple[str, ...]
    """One column, or a date and a time of day."""
    numbers: dict[str, str]
    required: tuple[str, ...]
    """The numbers without which a row is of no use."""
    texts: dict[str, str]
    yields: bool = False


def named_roles(sheet: Sheet) -> dict[str, str]:
    """The sheet's columns by what their names say."""
    roles: dict[str, str] = {}
    for index, name in enumerate(sheet.names):
        role = role_of(name) or tenor_in(name)
        if role in roles:
            raise InputError(
                f"{sheet.label} has two columns for {role}: {sheet.names[int(roles[role])]!r} and "
                f"{name!r}. Remove or rename one."
            )
        if role:
            roles[role] = str(index)
    return roles


def time_columns(sheet: Sheet, roles: dict[str, str]) -> tuple[str, ...]:
    time = tuple(roles[role] for role in ("date", "time") if role in roles)
    if not time:
        raise _missing(sheet, "time")
    return time


def find_layout(sheet: Sheet, roles: dict[str, str], *, date_only: bool) -> Layout:
    """A lone price is a trade print if it has a time of day, and otherwise a day's close."""
    time = time_columns(sheet, roles)

    def layout(kind: str, required: tuple[str, ...], *extras: str, yields: bool = False) -> Layout:
        if absent := [role for role in required if role not in roles]:
            raise _missing(sheet, " or ".join(absent))
        numbers = {role: roles[role] for role in (*required, *extras) if role in roles}
        labels = ("symbol", "contract") if kind == "bars" else ("symbol",)
        texts = {role: roles[role] for role in labels if role in roles}
        return Layout(kind, time, numbers, required, texts, yields)

    if "close" not in roles and ("bid" in roles and "ask" in roles):
        return layout("ticks", ("bid", "ask"))
    yields = False
    if "close" not in roles:
        if "price" in roles and not date_only and "open" not in roles:
            return layout("trades", ("price",), "volume")
        if stand_in := next((r for r in ("price", "adjusted_close", "yield") if r in roles), None):
            roles = {("close" if role == stand_in else role): at for role, at in roles.items()}
            yields = stand_in == "yield"
    if "close" in roles:
        prices = tuple(role for role in OHLC if role in roles)
        if "ask_close" in roles:
            prices += tuple(f"ask_{role}" for role in prices)
        return layout("bars", prices, *_BAR_EXTRAS, yields=yields)
    if tenors := [role for role in roles if tenor_in(role)]:
        return layout("curve", (), *tenors, yields=True)
    for rate in ("rate", "rate_percent"):
        if rate in roles:
            return layout("rates", (rate,))
    if "bid" in roles or "ask" in roles:
        return layout("ticks", ("bid", "ask"))
    raise _missing(sheet, "close" if "open" in roles else "price")


def _missing(sheet: Sheet, role: str) -> InputError:
    found = ", ".join(name for name in sheet.names[:20] if name) or "no header"
    return InputError(
        f"{sheet.label} has no {role} column (found: {found}). Ticks need time,bid,ask; "
        "trades time,price; and bars time,open,high,low,close."
    )
