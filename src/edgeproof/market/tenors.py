"""Tenors, such as `3m` and `10y`, as people and vendors name them."""

import re

_MONTHS_IN = {"w": 12 / 52, "m": 1.0, "y": 12.0}
_TENOR = r"(?P<count>\d+(?:[.,]\d+)?)[ _-]?(?P<unit>w|wk|week|m|mo|mth|month|y|yr|year)s?"
_NAMES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        _TENOR,
        r"(?:DGS|DFII|DSWP|GS)(?P<count>\d+)(?P<unit>M(?=O))?O?",  # FRED
        r"RIFLGFC(?P<unit>[MY])(?P<count>\d+)_N\.\w+",  # the Fed's H.15
        r"(?:.*[.(])?(?:SR|PY)_(?:(?P<years>\d+)Y(?=\d))?(?P<count>\d+)(?P<unit>[MY])\)?",  # ECB
        r"(?:[A-Z]{2}(?:SW|SA|SO|OSFR|SWE|SWAP)|GDBR|GUKG|GJGB|USGG)(?P<count>\d+)(?P<unit>M|Y)?R?"
        r"(?: +\w+)? +(?:Curncy|Index)",  # Bloomberg
    )
]
_BLOOMBERG_SWAPTION = re.compile(
    r"[A-Z]{2}(?P<style>SV|SN)A?(?P<expiry>0[A-K]|\d\d)(?P<tenor>\d\d?)(?: +\w+)? +Curncy",
    re.IGNORECASE,
)
_EXPIRY_BY_TENOR = re.compile(r"(\d+ ?[my][or]?) ?[x_ ]? ?(\d+ ?yr?)", re.IGNORECASE)


def tenor_in(name: str) -> str | None:
    """The plain spelling of the tenor that a column's name stands for."""
    match = next(filter(None, (pattern.fullmatch(name.strip()) for pattern in _NAMES)), None)
    if match is None:
        return None
    months = float(match["count"].replace(",", ".")) * _MONTHS_IN[(match["unit"] or "y")[0].lower()]
    return spell_tenor(months + 12 * int(match.groupdict().get("years") or 0))


def swaption_in(name: str) -> tuple[float, float, str | None] | None:
    """The expiry in months, the tenor in years, and `normal` or `lognormal` if the name says."""
    if match := _BLOOMBERG_SWAPTION.fullmatch(name.strip()):
        code = match["expiry"].upper()
        months = 12 * int(code) if code.isdigit() else ord(code[1]) - ord("A") + 1
        return (
            months,
            int(match["tenor"]),
            "normal" if match["style"].upper() == "SN" else "lognormal",
        )
    if match := _EXPIRY_BY_TENOR.fullmatch(name.strip()):
        expiry, tenor = (tenor_years(tenor_in(part) or "0y") for part in match.groups())
        return round(12 * expiry, 6), tenor, None
    return None


def spell_tenor(months: float) -> str:
    return f"{months / 12:g}y" if months % 12 == 0 else f"{months:.4g}m"


def tenor_years(tenor: str) -> float:
    """Of a plain spelling."""
    return float(tenor[:-1]) * _MONTHS_IN[tenor[-1]] / 12
