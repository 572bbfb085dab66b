"""What a list of trades leaves in doubt, which is asked and never guessed."""

import re

import polars as pl

from edgeproof.data.statements.columns import names_a_fee, names_no_money
from edgeproof.data.statements.lists.accounts import MOVE, agreement_of_sides
from edgeproof.data.statements.lists.blocks import Block
from edgeproof.data.statements.lists.entries import Entries
from edgeproof.data.statements.options import StatementOptions
from edgeproof.data.statements.records import IS_CLOSED, usual_size
from edgeproof.data.statements.tries import is_running
from edgeproof.data.statements.vendors import PLAIN_LIST
from edgeproof.data.statements.vocabulary import TRANSFERS, cash_meaning_in
from edgeproof.errors import InputError
from edgeproof.market.units import DAY
from edgeproof.settings.messages import counted

_LEAST_AGREEMENT = 0.9
"""Unlisted costs may turn small gains into losses, but not a tenth of all the money."""
_LARGEST_COST = 5
"""A column of more than this many times the usual profit is no cost."""
_FEWEST_STEPS = 4
_IN_STEP = 0.99
_MOST_OUTCOMES = 3
"""A win, a loss or neither."""
_A_COUNT = r"(?i)trades|deals|fills|orders|(?<!ac)count"
_SAME_TRADE = ("account", "symbol", "side", "size", "entry_time", "time", "price", "profit")


def without_repeats(
    block: Block, entries: pl.DataFrame, options: StatementOptions
) -> tuple[pl.DataFrame, list[str]]:
    """A row that repeats another with its id counts once. With no id, the user must say."""
    facts = entries.select("id", "kind", "transfer", *_SAME_TRADE)
    repeated = ~facts.to_struct().is_first_distinct()
    if not repeated.any() or options.repeats == "count":
        return entries, []
    named = [str(place) for place, name in enumerate(block.names) if name]
    copies = block.cells.filter(~pl.struct(named).is_first_distinct())["row"]
    is_copy = entries["row"].is_in(copies.cast(pl.Int64).implode())
    in_doubt = is_copy & entries["id"].is_null() & (not block.vendor.distinct)
    if in_doubt.any() and options.repeats is None:
        raise InputError(
            f"{block.label}, row {entries['row'].filter(in_doubt)[0]} repeats another in every "
            "cell, and has no id. If such rows are different trades, give `repeats=count`. If they "
            "are one trade listed twice, give `repeats=once`."
        )
    dropped = in_doubt | (repeated & entries["id"].is_not_null())
    note = f"Counted once, as they repeat another: {counted(int(dropped.sum()), 'row')}."
    return entries.filter(~dropped), [note] * dropped.any()


def with_sides_checked(block: Block, trades: pl.DataFrame, codes: str | None) -> pl.DataFrame:
    """Tools differ in what 0 and 1 stand for, so only the prices can tell."""
    agreement = agreement_of_sides(trades)
    if codes and agreement is not None and agreement <= 1 - _LEAST_AGREEMENT:
        return trades.with_columns(-pl.col("side"))
    if codes and (agreement or 0) < _LEAST_AGREEMENT:
        raise InputError(
            f"{block.label}, row {trades['row'][0]}: {codes!r} gives sides as 0 or 1, and tools "
            "differ in which is a buy. Write them as buy and sell."
        )
    if agreement is not None and agreement < 0.5:
        raise InputError(
            f"{block.label}: most of its profits have the other sign than their sides and prices "
            "give. If the side is that of the closing deal, give `column=closing_side=NAME`. If "
            "the prices are swapped, give `column=entry_price=NAME` `column=exit_price=NAME`."
        )
    return trades


def check_no_profit_is_passed_over(block: Block, part: Entries, trades: pl.DataFrame) -> None:
    """A column that follows the trades' moves may be their profit under a name that is unknown."""
    deals = part.rows.filter(pl.col("kind").is_in(["trade", "open", "fill"])).select("row")
    moves = trades.filter(IS_CLOSED).select("row", move=MOVE)
    for place, values in part.unused.items():
        name = block.names[place]
        both = deals.with_columns(value=values).join(moves, "row").drop_nulls()
        has_both_signs = (both["value"] > 0).any() and (both["value"] < 0).any()
        in_step = both.select((pl.col("value") * pl.col("move") > 0).mean()).item() or 0
        is_share = re.search(r"(?i)%|pct|percent|return|ratio|pips|points|ticks", name)
        if not is_share and (has_both_signs or not names_no_money(name)) and in_step > 0.5:
            raise InputError(
                f"{block.label} has no column that is known as a profit, but {name!r} may be it. "
                f"Say which with `column=profit={name}` or `column=ignore={name}`."
            )


def check_no_cost_is_passed_over(block: Block, part: Entries, trades: pl.DataFrame) -> None:
    """With nothing to check the profits against, unknown amounts of money may be costs."""
    if block.profit_role == "net_profit" or block.vendor is not PLAIN_LIST:
        return
    bears_no_costs = block.profit_role is None and not part.costs
    largest_cost = _LARGEST_COST * (usual_size(trades["profit"]) or 0)
    for place, values in part.unused.items():
        name = block.names[place]
        size = usual_size(values)
        if bears_no_costs and names_a_fee(name) and names_no_money(name) and size:
            raise InputError(
                f"{block.label}: its column {name!r} may be the rate of a cost. Add what was paid "
                f"as a column commission. If it is something else, give `column=ignore={name}`."
            )
        is_known = names_no_money(name) or place in block.roles.get("commission", ())
        if not is_known and size and size <= largest_cost:
            raise InputError(
                f"{block.label}: its column {name!r} may be a cost. Say what it is with "
                f"`column=commission={name}`, `column=swap={name}` or `column=ignore={name}`. If "
                "the profits are after all costs, name their column with `column=net_profit=NAME`."
            )


def check_profits_are_plain(block: Block, trades: pl.DataFrame) -> None:
    """A column of profits may really be their running total, or have left out their signs."""
    role = block.profit_role
    if role is None:
        return
    name = block.name_of(role)
    profits = trades.filter(IS_CLOSED)["profit"].drop_nulls()
    if not block.is_chosen(role) and (is_running(profits.to_numpy()) or _steps_with_prices(trades)):
        raise InputError(
            f"{block.label}: its {name!r} moves like a running total. Give a column of each "
            f"trade's own profit. If that is what it holds, give `column={role}={name}`."
        )
    if (profits < 0).any():
        return
    agreement = agreement_of_sides(trades)
    if agreement is not None and agreement < _LEAST_AGREEMENT:
        raise InputError(
            f"{block.label} has losses by its prices. Write them below zero in {name}."
        )
    is_in_doubt = agreement is None and block.vendor is PLAIN_LIST
    for place in set(range(len(block.names))) - set(block.roles.get("ignore", ())):
        texts = block.texts(place)
        lost = texts.str.contains("(?i)^(loss|lost|loser)$")
        if is_in_doubt and place in block.spare_places and texts.n_unique() <= _MOST_OUTCOMES:
            lost |= texts.is_duplicated() & texts.ne_missing(texts[0])
        why = f"may mark a loss, but no {name} is below zero. Write losses below zero, or give "
        why += f"`column=ignore={block.names[place]}`."
        block.check_no_row(lost & (block.numbers(role) > 0), place, why)


def _steps_with_prices(trades: pl.DataFrame) -> bool:
    """Whether it is the steps between the profits that follow the prices, and not the profits."""
    closed = trades.filter(IS_CLOSED).sort("time", maintain_order=True)
    rows = closed.select("profit", step=pl.col("profit").diff(), move=MOVE).drop_nulls()
    if len(rows) < _FEWEST_STEPS:
        return False
    fits = rows.select(pl.corr("step", "move"), pl.corr("profit", "move"))
    return bool(fits["step"][0] > _IN_STEP > fits["profit"][0])


def check_rows_are_no_days(block: Block, part: Entries, trades: pl.DataFrame) -> None:
    """With one row a day, no sides and a column of counts, each row may add up many trades."""
    is_daily = trades["time"].is_unique().all() and (trades["time"] % DAY == 0).all()
    is_bare = all(trades[role].is_null().all() for role in ("side", "price", "entry_time", "id"))
    role = block.profit_role
    for place, counts in part.unused.items() if role and is_daily and is_bare else ():
        name = block.names[place]
        if re.search(_A_COUNT, name) and counts.is_duplicated().any() and (counts > 1).any():
            raise InputError(
                f"{block.label} may have a row for each day, with a count in {name!r}. If so, name "
                "its result after costs with `column=try=NAME`. If each row is one trade, give "
                f"`column=ignore={name}`."
            )


def check_symbols_are_no_labels(block: Block, trades: pl.DataFrame) -> None:
    """With no side or size to show a trade, words such as `Initial capital` may label cash."""
    if "symbol" not in block.roles:
        return
    is_phrase = pl.col("symbol").str.contains(r"^\pL+( \pL+)+:?$")
    is_bare = pl.all_horizontal(pl.col("side", "size", "price").is_null())
    others = pl.col("profit").filter(~(is_phrase & is_bare)).abs().max()
    sized = trades.with_columns(is_largest=pl.col("profit").abs() > others)
    phrases = sized.filter(is_phrase, is_bare).select("row", "symbol", "is_largest")
    for row, symbol, is_largest in phrases.iter_rows():
        if is_largest or cash_meaning_in(symbol) & TRANSFERS or "BALANCE" in symbol:
            name = block.name_of("symbol")
            why = "may be no trade. If it is cash, write Deposit or Withdrawal there. If it is a "
            why += f"trade, give `column=ignore={name}`, or add a column of sides."
            raise block.refusal(block.cells["row"] == row, "symbol", why)
