"""The one currency that a list's money is in."""

from collections.abc import Sequence

from edgeproof.data.statements.columns import currency_in, is_money
from edgeproof.data.statements.lists.blocks import Block
from edgeproof.errors import InputError
from edgeproof.market.currencies import is_currency

_A_MARK = "([$€£¥]|[A-Z]{3,4}$)"


def currency_of(blocks: Sequence[Block]) -> str | None:
    """None if it is not stated. Amounts in several currencies can't be added, and stop the run."""
    main = blocks[0]
    role = main.profit_role
    currency = role and currency_in(main.name_of(role))
    if not currency:
        codes = _codes(blocks, "currency")
        _check_is_one(main, "trades", codes, main.roles.get("currency"))
        for place in main.spare_places if role and not codes else ():
            if all(map(is_money, named := set(main.texts(place).drop_nulls()))):
                _check_is_one(main, "trades", named, [place])
        marks = set(main.texts(role).str.extract(_A_MARK).drop_nulls()) if role else set()
        _check_is_one(main, "trades", marks, None)
        currency = next(filter(is_currency, codes | marks), None)
    if of_costs := _codes(blocks, "cost_currency"):
        of_profits = currency or next(filter(is_money, sorted(of_costs)), "its own currency")
        places = main.roles.get("cost_currency")
        _check_is_one(main, "profits and costs", of_costs | {of_profits}, places)
    return currency or None


def _codes(blocks: Sequence[Block], role: str) -> set[str]:
    columns = (block.texts(place) for block in blocks for place in block.roles.get(role, ()))
    return {code.upper() for column in columns for code in column.drop_nulls().unique()}


def _check_is_one(block: Block, what: str, currencies: set[str], places: list[int] | None) -> None:
    if len(currencies) > 1:
        remedy = places and f" If they already are, give `column=ignore={block.names[places[0]]}`."
        raise InputError(
            f"{block.label} has {what} in {', '.join(sorted(currencies))}, which can't be added. "
            f"Put them in one currency.{remedy or ''}"
        )
