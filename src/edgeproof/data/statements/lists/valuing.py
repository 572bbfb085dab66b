"""The profit of trades that a list gives only as sizes and prices."""

import re

import polars as pl

from edgeproof.data.statements.columns import currency_in
from edgeproof.data.statements.lists.accounts import MOVE
from edgeproof.data.statements.lists.blocks import Block
from edgeproof.data.statements.options import StatementOptions
from edgeproof.data.statements.vendors import CME_ROOTS, key_of
from edgeproof.data.tables.contract_ids import root_of
from edgeproof.errors import InputError
from edgeproof.market.instrument import Pair, find_pair

_DATED_FUTURE = r"(\w{1,4}) (\d\d-\d\d|[A-Z]{3} ?\d\d)"
_COINS = r"\w+/(\w+)(?::\w+)?|\w{2,}?[-_]?(USD[TC]?|BTC|ETH)"
_SHARE = r"(\w+:)?([^\W\d]+([-./& ][^\W\d]+)*|\d+(\.[A-Z]+)?)"
"""The name of a share. Other marks or digits may be a contract's, as in ES1!, /ES or US30."""
_VALUE_OF_A_DEAL = r"(net|gross|total|trade)?(amount|proceeds|value|notional|total|consideration)"
_AS_MUCH = 1.5
"""Costs and rates of exchange aside, a deal's value is within this factor of size times price."""
_FEWEST_UNITS = 100
"""A size of a currency pair that is below this may be in lots."""


def valued(
    trades: pl.DataFrame, block: Block, options: StatementOptions, currency: str | None
) -> tuple[pl.Series, str | None]:
    """Each trade's profit, and their one currency if that is known.

    A pair's profit is in its second currency. It is put in its first at the trade's exit price.
    """
    _check_sizes_are_no_money(block, trades)
    symbols = trades.group_by("symbol").agg(pl.col("size").median(), pl.col("multiplier").max())
    pairs = {symbol: find_pair(symbol or "") for symbol in symbols["symbol"]}
    priced_in = {symbol: _currency(symbol, block, options) for symbol in pairs}
    currency = currency or _common_currency(pairs, priced_in)
    points = {
        symbol: multiplier or _multiplier(symbol, size, block, options)
        for symbol, size, multiplier in symbols.iter_rows()
    }
    if currency is None and any(priced_in.values()):
        told = {f"{symbol} in {code or 'one not stated'}" for symbol, code in priced_in.items()}
        raise _in_several_currencies(block, ", ".join(sorted(told)[:6]))
    worth = pl.lit(None, pl.Float64)
    for symbol, pair in pairs.items():
        point = pl.lit(points[symbol], pl.Float64)
        if pair and pair.base == currency:
            point /= pl.col("price")
        elif priced_in[symbol] not in (currency, None):
            raise _in_several_currencies(block, f"{symbol} in {priced_in[symbol]}, not {currency}")
        worth = pl.when(pl.col("symbol").eq_missing(symbol)).then(point).otherwise(worth)
    return trades.select(MOVE * worth).to_series(), currency


def _in_several_currencies(block: Block, which: str) -> InputError:
    return InputError(
        f"{block.label} gives no profits, and its trades are not all in one currency: {which}. Add "
        "a column of profits in the account's currency."
    )


def _root(symbol: str | None) -> str | None:
    """Of a future, as in ESM4, ES 12-24 or ES DEC24."""
    dated = re.fullmatch(_DATED_FUTURE, symbol or "")
    return dated[1] if dated else root_of(symbol or "")


def _currency(symbol: str | None, block: Block, options: StatementOptions) -> str | None:
    pair = find_pair(symbol or "")
    stated = options.currencies.get(symbol or "") or options.currencies.get(_root(symbol) or "")
    return (
        stated
        or (pair and pair.quote)
        or (coins[1] or coins[2] if (coins := re.fullmatch(_COINS, symbol or "")) else None)
        or ("USD" if _root(symbol) in block.vendor.point_values else None)
    )


def _common_currency(
    pairs: dict[str | None, Pair | None], priced_in: dict[str | None, str | None]
) -> str | None:
    """One that every symbol is priced in or, being a pair, can be put in by its own price."""
    bases = {symbol: pair.base if pair else None for symbol, pair in pairs.items()}
    for currency in sorted(set(filter(None, priced_in.values()))):
        if all(currency in (priced_in[symbol], base) for symbol, base in bases.items()):
            return currency
    distinct = set(bases.values())
    return distinct.pop() if len(distinct) == 1 else None


def _multiplier(symbol: str | None, size: float, block: Block, options: StatementOptions) -> float:
    """It is 1 only where nothing suggests that the sizes count contracts."""
    root = _root(symbol)
    known = {**block.vendor.point_values, **options.multipliers}
    if stated := options.multipliers.get(symbol or "") or known.get(root or ""):
        return stated
    place = _size_place(block)
    in_lots = re.search("lot|contract", f"{block.names[place]} {block.texts(place)[0]}", re.I)
    name = symbol or ""
    if find_pair(name):
        is_contract = size < _FEWEST_UNITS
    elif name in ("", "BTC") or re.fullmatch(_COINS, name):
        is_contract = False
    else:
        is_contract = name in CME_ROOTS or not re.fullmatch(_SHARE, name)
    is_worth_otherwise = not find_pair(name) and _is_worth_size_times_price(block, name) is False
    if root or in_lots or is_contract or is_worth_otherwise:
        raise InputError(
            f"{block.label} gives no profits, and the money for one point of "
            f"{symbol or 'one unit'} is not stated. Give its multiplier in `instruments`, "
            "or add a column multiplier or profit."
        )
    return 1.0


def _size_place(block: Block) -> int:
    return (block.roles.get("size") or block.roles["amount"])[0]


def _is_worth_size_times_price(block: Block, symbol: str = "") -> bool | None:
    """By a column with the value of each deal, such as Proceeds. None if there is none."""
    size = _size_place(block)
    prices = block.roles.get("price") or block.roles.get("entry_price")
    for place, name in enumerate(block.names):
        is_value = place != size and re.fullmatch(_VALUE_OF_A_DEAL, key_of(name))
        if not (is_value and prices) or (values := block.numbers_at(place)) is None:
            continue
        ratios = (values / block.numbers(size) / block.numbers(prices[0])).abs()
        if symbol and "symbol" in block.roles:
            ratios = ratios.filter(block.texts("symbol").str.to_uppercase() == symbol)
        if isinstance(ratio := ratios.fill_nan(None).median(), float):
            return 1 / _AS_MUCH < ratio < _AS_MUCH
    return None


def _check_sizes_are_no_money(block: Block, trades: pl.DataFrame) -> None:
    """A size in the currency of the price, as in `Size (USD)`, is what was spent."""
    name = block.names[_size_place(block)]
    if block.is_chosen("size"):
        return
    symbols = trades["symbol"].fill_null("").unique()
    if currency := currency_in(name):
        are_units = symbols.str.starts_with(currency).all()
    else:
        are_pairs = all(map(find_pair, symbols))
        are_units = bool("size" in block.roles or are_pairs or _is_worth_size_times_price(block))
    if not are_units:
        raise InputError(
            f"{block.label} gives no profits, and its {name!r} may be money. Add a column size, in "
            f"shares or units. If that is what it holds, give `column=size={name}`."
        )
