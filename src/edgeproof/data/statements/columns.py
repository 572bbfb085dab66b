"""Which column of a list of trades is which: by the user's word, the vendor, or its name."""

import re
from collections.abc import Sequence
from functools import cache

from edgeproof.data.files.headers import column_named
from edgeproof.data.statements.vendors import Vendor, key_of
from edgeproof.data.statements.vocabulary import words_in
from edgeproof.errors import InputError, unknown
from edgeproof.market.currencies import is_currency

_ENTRY = "(entry|open|opening|opened|start|eroffnungs?|einstiegs?)"
_EXIT = "(exit|close|closing|closed|end|schluss|ausstiegs?)"
_CLOCK = "(time|datetime|dateandtime|timestamp|ts|at|zeit)"
_PRICE = "(price|px|rate|kurs|preis)"
_PROFIT = (
    "(profit|pnl|pl|pandl|profitloss|profitandloss|gainloss|gewinn|gewinnverlust|benefice"
    "|beneficio|ganancia|lucro|profitto|zysk|winst|прибыль|盈亏|損益)"
)
_CLOSED = "(reali[sz]ed|closed|trade)?"

_NAMES = {
    "entry_time": f"{_ENTRY}{_CLOCK}|opened",
    "entry_date": f"{_ENTRY}(date|datum)|dateopened|dated(ouverture|entree)|fecha(de)?apertura",
    "exit_time": f"{_EXIT}{_CLOCK}|closed",
    "exit_date": f"{_EXIT}(date|datum)|dateclosed|datede(cloture|sortie)|fecha(de)?cierre",
    "time": f"(fill|trade|execution|transaction)?{_CLOCK}|created|heure|hora|czas|время",
    "date": "(trade|transaction|settle)?date|day|datum|fecha|дата",
    "buy_time": f"(buy|bought){_CLOCK}",
    "sell_time": f"(sell|sold){_CLOCK}",
    "entry_price": f"(avg|average)?{_ENTRY}{_PRICE}|entry",
    "exit_price": f"(avg|average)?{_EXIT}{_PRICE}|exit",
    "price": "(avg|average)?(fill|filled|trade|execution|exec)?(price|px)|kurs|preis|prix|precio",
    "buy_price": "(buy|bought)price",
    "sell_price": "(sell|sold)price",
    "profit": f"{_CLOSED}{_PROFIT}",
    "net_profit": f"net({_CLOSED}{_PROFIT})?|{_CLOSED}{_PROFIT}net|netto{_PROFIT}?",
    "gross_profit": f"gross({_CLOSED}{_PROFIT})?|{_CLOSED}{_PROFIT}gross|brutto{_PROFIT}?",
    "running_profit": f"(cum|cumul|cumulative|running)(net|total)?{_PROFIT}|runningtotal"
    f"|{_PROFIT}(cum|cumulative)|cumulative",
    "balance": "(account|cash|running|ending)?balance(after)?|saldo|solde|kontostand|баланс",
    "equity": "(account)?equity|capital(after)?",
    "amount": "amount|betrag|montant",
    "deposit": "deposits?|(deposits?withdrawals?)|transfers?|(net)?(cash)?flows?",
    "withdrawal": "withdrawals?",
    "side": "side|(trade|position|opening|open|entry)?(direction|side)|buysell|bs|longshort|ls"
    "|marketpos(ition)?|richtung|seite|sens|lado",
    "closing_side": f"{_EXIT}(direction|side)",
    "kind": "(trade|transaction|order|deal)?(type|typ|tipo)|action|kind|operation|тип",
    "status": "(trade|order)?(status|state)",
    "effect": "openclose(indicator)?|entryexit|inout|positioneffect",
    "is_short": "isshort",
    "is_open": "isopen",
    "size": "(trade|position|closing|closed|filled|lot)?(size|volume|qty|quantity)(qty)?|lots?"
    "|units(lots)?|contracts|shares|menge|volumen|quantite|cantidad|объем",
    "multiplier": "multiplier|pointvalue|contractsize",
    "symbol": "symbol[eo]?|instrument|item|(currency)?pair|ticker|market|asset|символ",
    "terms": "strike(price)?|(expiry|expiration|maturity)(date)?|putcall|callput|optiontype",
    "currency": f"{_PROFIT}?(currency|ccy)",
    "cost_currency": "(ib)?(fee|commission)(currency|ccy|coin|asset)",
    "id": "id|ticket|deal|(exit)?(trade|deal|exec|execution|fill|transaction)(id|number|no)",
    "account": "account(id|number|name)?",
    "comment": "comments?|notes?|description|kommentar|commentaire",
}
_INTEREST = "swaps?|financing|funding|rollover|interest|storage|zinsen|своп"
_FEE = (
    "commissions?|comm|fees?|tax|taxes|levy|costs?|charges?|slippage|brokerage|kommission(en)?"
    "|provision(en)?|gebuhr(en)?|kosten|frais|comision(es)?|comissao|commission[ei]|prowizja"
    "|комиссия|手续费|手数料"
)
_QUALIFIER = (
    "total|ib|broker|exchange|clearing|regulatory|transaction|trading|trade|txn|spread|entry|exit"
    "|open|close|overnight|other|and|paid|amount|est|estimated|nfa|ip|sec|routing|platform"
)
_NO_MONEY = (
    "%|pct|percent|ratio|rate|returns?|pips?|points|pts|ticks|r|price|px|level|stop|sl|tp|s|t"
    "|target|limit|high|low|open|close|bid|ask|id|idx|index|no|number|num|ticket|order|magic|bars?"
    "|duration|days?|hours?|minutes|seconds|held|hold|holding|time|year|month|week|weekday|tenor"
    "|mae|mfe|etd|drawdown|dd|runup|excursion|max|min|peak|risk|reward|margin|leverage|notional"
    "|value|stake|proceeds|basis|position|exposure|weight|rsi|atr|adx|sma|ema|ma|macd|vwap|std|vol"
    "|volatility|z|zscore|score|signal|confidence|probability|prob|prediction|threshold|win|count"
    "|rank|unnamed|trades|unreali[sz]ed|floating"
)

ROLES = (*_NAMES, "commission", "swap", "variant", "try", "ignore")
PROFITS = ("net_profit", "profit", "gross_profit")
WORD_ROLES = ("side", "closing_side", "kind", "status", "effect")
_OF_MONEY = ("commission", "swap", "deposit", "withdrawal")
SHARED_ROLES = ("id", "terms", "try", "ignore", *_OF_MONEY, *WORD_ROLES)
"""Several columns may have each of these."""


def currency_in(name: str) -> str | None:
    """The currency that a column is in, as in `Net USD`."""
    words = [word.upper() for word in words_in(name)]
    return next(filter(is_money, words[1:]), None)


def is_money(code: str) -> bool:
    """Whether it is a currency, or a coin that stands for the dollar."""
    return code in ("USDT", "USDC") or (len(code) == 3 and is_currency(code))


@cache
def role_by_name(name: str) -> str | None:
    """Every word must fit, or `open_interest` and `profit_pct` would be money."""
    bare = re.sub(r"(?i)[(\[ _](utc|gmt)[-+:\d ]*[)\]]?$|\(c\)$", "", name.strip(' "'))
    words = words_in(bare)
    words = words[:1] + tuple(
        word for word in words[1:] if not (is_money(word.upper()) or word in ("in", "dollars"))
    )
    if words == ("open", "interest"):
        return None
    key = "".join(words)
    for role, pattern in _NAMES.items():
        if re.fullmatch(pattern, key):
            return role
    rest = [word for word in words if not re.fullmatch(f"{_FEE}|{_INTEREST}", word)]
    if len(rest) == len(words) or not all(re.fullmatch(_QUALIFIER, word) for word in rest):
        return None
    is_a_charge = any(re.fullmatch(f"{_FEE}|paid", word) for word in words)
    return "commission" if is_a_charge else "swap"


def names_no_money(name: str) -> bool:
    """Whether the name is that of something else than an amount paid, such as a rate or a count."""
    words = words_in(re.sub(r"\d", " ", name))
    return not words or any(re.fullmatch(_NO_MONEY, word) for word in words)


def names_a_fee(name: str) -> bool:
    """Whether the name has to do with a fee, though it may be that of its rate."""
    words = words_in(name)
    return "basis" not in words and any(re.fullmatch(_FEE, word) for word in words)


def known_names(cells: Sequence[str]) -> int:
    """How many different roles the cells of a row name."""
    wordy = (cell for cell in cells if cell.lstrip(' "')[:1].isalpha())
    return len(set(map(role_by_name, wordy)) - {None})


def chosen_roles(label: str, names: Sequence[str], choices: Sequence[str]) -> dict[int, str]:
    """The roles that the user gave, by the place of each column."""
    chosen: dict[int, str] = {}
    for choice in choices:
        role, _, name = (part.strip() for part in choice.partition("="))
        role = role.lower()
        if role not in ROLES:
            raise unknown("role for `column`,", role, ROLES)
        taken = role in chosen.values() and role not in SHARED_ROLES
        if chosen.setdefault(column_named(label, names, name), role) != role or taken:
            raise InputError(f"`column={choice}` clashes with another `column`. Drop one.")
    return chosen


def roles_of(names: Sequence[str], vendor: Vendor, chosen: dict[int, str]) -> dict[str, list[int]]:
    """The places of the columns that have each role."""
    stated = set(chosen.values()) - set(SHARED_ROLES)
    if "side" in chosen.values():
        stated.add("side")
    if stated & {*PROFITS}:
        stated |= {*PROFITS}
    roles: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        role = vendor.roles.get(key_of(name)) or role_by_name(name)
        role = chosen.get(place, "ignore" if role in stated else role)
        if role:
            roles.setdefault(role, []).append(place)
    for part in ("time", "date", "price"):
        _tell_entry_from_exit(names, roles, part)
    return roles


def _tell_entry_from_exit(names: Sequence[str], roles: dict[str, list[int]], part: str) -> None:
    """MetaTrader and its like head both with one name, such as Price, and put the entry first.

    Two names, such as Price and Avg Price, are two facts about one deal.
    """
    ends = [f"entry_{part}", f"exit_{part}"]
    keys = [key_of(names[place]) for place in roles.get(part, ())]
    if len(keys) == 2 and keys[0] == keys[1] and not roles.keys() & set(ends):
        roles.update({end: [place] for end, place in zip(ends, roles.pop(part), strict=True)})
