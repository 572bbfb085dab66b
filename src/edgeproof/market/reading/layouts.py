"""Which column is which, and so what kind of data a sheet holds."""

from dataclasses import dataclass

from edgeproof.errors import InputError
from edgeproof.market.reading.headers import role_of
from edgeproof.market.reading.sheets import Sheet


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


def find_layout(sheet: Sheet) -> Layout:
    roles: dict[str, str] = {}
    for index, name in enumerate(sheet.names):
        role = role_of(name)
        if role in roles:
            raise InputError(f"{sheet.label} has two columns for {role}. Remove or rename one.")
        if role:
            roles[role] = str(index)
    time = tuple(roles[role] for role in ("date", "time") if role in roles)
    texts = {role: roles[role] for role in ("symbol",) if role in roles}
    for kind, required in (
        ("ticks", ("bid", "ask")),
        ("rates", ("rate",)),
        ("rates", ("rate_percent",)),
    ):
        if time and all(role in roles for role in required):
            return Layout(kind, time, {role: roles[role] for role in required}, required, texts)
    missing = [role for role in ("bid", "ask") if role not in roles] if time else ["time"]
    found = ", ".join(name for name in sheet.names if name) or "no header"
    raise InputError(
        f"{sheet.label} has no {' or '.join(missing)} column (found: {found}). "
        "Ticks need time,bid,ask."
    )
