"""One table of a statement as entries, in which every row is a trade, a fill or cash."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from edgeproof.data.statements.cash import CashRow, are_transfers
from edgeproof.data.statements.columns import SHARED_ROLES, names_no_money
from edgeproof.data.statements.lists.blocks import Block
from edgeproof.data.statements.lists.row_words import RowWords, words_of
from edgeproof.data.statements.options import StatementOptions
from edgeproof.data.statements.records import CENT, ENTRIES, rounding_of, usual_size
from edgeproof.data.statements.vocabulary import (
    CASH,
    SIDES,
    Meaning,
    closes,
    dealt_side,
    position_side,
)
from edgeproof.errors import InputError
from edgeproof.market.instrument import find_pair

_FIRST_WILL_DO = ("symbol", "comment", "account", "time", "date", "equity")
_LIKE_A_NOTIONAL = 20
"""A column of costs that is this many times the usual profit is what the positions cost."""
_FEWEST_OPENINGS = 0.2
"""In a list of fills, at least this share of the rows open a position, and so have no profit."""
_DEAREST = 1 / 3
"""No fill costs this share of its worth."""
_FEWEST_STEPS = 6
_STEADY_GAP = 0.25
_A_FIGURE = r"^[-+($€£¥\u2212 ]*[\d.,' ]*\d([eE][-+]?\d+)?[-)%$€£ ]*$"
_IN_PERCENT = (
    "shows that its profits are in percent. Give them in money, or keep only a date and a column "
    "of returns."
)


@dataclass(frozen=True)
class Entries:
    rows: pl.DataFrame
    """With the columns of `ENTRIES`."""
    zoned: bool
    costs: list[str]
    """The names of the columns of costs."""
    unused: dict[int, pl.Series]
    """The columns of numbers that have no role, by their place."""
    idle: int
    """How many rows hold no money and deal nothing."""
    codes: str | None
    """The name of a column that gives sides as numbers, which only prices can bear out."""


def entries_of(
    block: Block, blocks: Sequence[Block], options: StatementOptions, *, is_open: bool = False
) -> Entries:
    """`block` has only dated rows. With `is_open`, it lists the trades that are still open."""
    _check_roles_are_single(block)
    words = words_of(block)
    rows, zoned = _plain_columns(block, blocks, is_open=is_open)
    costs = _cost_columns(block, rows["profit"])
    zeros = pl.Series(np.zeros(len(rows)))
    for role in ("commission", "swap"):
        amounts = (costs.get(place, zeros) for place in block.roles.get(role, ()))
        rows = rows.with_columns(sum(amounts, zeros).alias(role))
    unused = {at: values for at, values in _spare_numbers(block).items() if at not in words.columns}
    unused |= {place: block.numbers(place) for place in _cost_places(block) if place not in costs}
    money = pl.col("profit", "commission", "swap", "transfer").fill_null(0)
    has_money = rows.select(pl.any_horizontal(money != 0)).to_series()
    is_cash = words.has(CASH) & ~(words.has(SIDES) & (rows["size"].fill_null(1) != 0))
    is_cash |= (rows["transfer"] != 0) & (rows["profit"].fill_null(0) == 0)
    is_idle = ~is_cash & ~has_money & _deals_nothing(block, words, rows)
    is_deal = ~is_cash & ~is_idle
    words.check_known(~is_idle)
    rows = _with_sides(block, words, rows, is_deal, is_open=is_open)
    _check_deals_are_described(block, rows, is_deal)
    for place in [*unused, *block.roles.get("amount", ())] if not block.profit_role else ():
        may_be_a_price = names_no_money(block.names[place]) and (rows["size"] == 1).all()
        charges = None if may_be_a_price else _charges_within(block.numbers(place), rows)
        if charges is not None:
            rows = rows.with_columns(commission=charges - rows["swap"])
            costs[place] = unused.pop(place, charges)
    rows = _with_cash(block, words, rows, is_cash, options)
    is_credit = is_cash & words.has(Meaning.CREDIT)
    _check_credit_was_lent(block, rows.filter(is_credit))
    kept = rows.filter(~is_idle & ~is_credit)
    return Entries(
        kept.select(pl.col(name).cast(kind) for name, kind in ENTRIES.items()),
        zoned,
        [block.names[place] for place in costs],
        {place: values.filter(is_deal) for place, values in unused.items()},
        len(rows) - len(kept),
        words.codes,
    )


def _charges_within(cash: pl.Series, rows: pl.DataFrame) -> pl.Series | None:
    """What fills cost, if `cash` shows that buys paid more and sales got less than is listed."""
    worth = (rows["size"] * rows["price"] * rows["multiplier"].fill_null(1)).abs()
    charges = ((worth - cash.abs()) * rows["side"]).set(rows["kind"].ne_missing("fill"), None)
    unlisted = charges - rows["commission"] - rows["swap"]
    is_near = (charges.abs() < _DEAREST * worth).all()
    is_dearer = (unlisted <= CENT).all() and unlisted.sum() < -CENT * len(rows)
    return charges.fill_null(rows["commission"] + rows["swap"]) if is_near and is_dearer else None


def _check_credit_was_lent(block: Block, credit: pl.DataFrame) -> None:
    """A broker's credit is set aside, but it can take back no more than it lent."""
    if (credit["profit"] + credit["transfer"]).sum() < -rounding_of(credit["profit"]):
        raise InputError(
            f"{block.label}, row {credit['row'][0]}: its rows of credit take out more than they "
            "put in. If they are costs, mark them as fees. If they are margin, remove them."
        )


def with_running_total_found(block: Block) -> Block:
    """A column with no role that moves by each row's profit is a running total, or a balance."""
    role = block.profit_role
    if role is None or block.roles.keys() & {"balance", "running_profit", "equity"}:
        return block
    for place, levels in _spare_numbers(block).items() if len(block.cells) >= _FEWEST_STEPS else ():
        profits = block.numbers(role)
        for order in (slice(None), slice(None, None, -1)):
            gaps = (levels[order].diff() - profits[order]).drop_nulls().to_numpy()
            # Costs leave a gap, but one that varies far less than the profits do.
            if len(gaps) and gaps.std() < _STEADY_GAP * profits.drop_nulls().to_numpy().std():
                from_zero = (2 * profits.abs() >= abs(levels[order].drop_nulls()[0])).any()
                total = "running_profit" if from_zero else "balance"
                return replace(block, roles=block.roles | {total: [place]})
    return block


def _check_roles_are_single(block: Block) -> None:
    for role, places in block.roles.items():
        differ = any(not block.texts(place).equals(block.texts(places[0])) for place in places[1:])
        if differ and role not in (*SHARED_ROLES, *_FIRST_WILL_DO, "size"):
            first, second = (block.names[place] for place in places[:2])
            raise InputError(
                f"{block.label} has two columns for {role}: {first!r} and {second!r}. Pick one, "
                f"as in `column={role}={first}`."
            )


def _plain_columns(
    block: Block, blocks: Sequence[Block], *, is_open: bool
) -> tuple[pl.DataFrame, bool]:
    """The columns that need no vocabulary, and whether the times are in UTC."""
    roles = block.roles
    blank = pl.DataFrame(schema=ENTRIES).clear(len(block.cells))
    columns = {"row": block.cells["row"]}
    stamps = {role: block.times(role, blocks) for role in block.time_texts}
    columns |= {role: times for role, (times, _) in stamps.items()}
    for role in roles.keys() & {"symbol", "account"}:
        columns[role] = block.texts(role)
    for role in roles:
        if role.endswith("price") or role in ("multiplier", "running_profit", "balance", "equity"):
            columns[role] = block.numbers(role)
    if sizes := roles.get("size") or roles.get("amount"):
        filled = [place for place in sizes if "filled" in block.names[place].lower()]
        columns["size"] = block.numbers((filled or sizes)[0])
    if profit := block.profit_role:
        block.check_no_row(block.texts(profit).str.contains("%"), profit, _IN_PERCENT)
        columns["profit"] = block.numbers(profit)
    if "id" in roles:
        ids = pl.concat_str(map(str, roles["id"]), separator=" ")
        columns["id"] = block.cells.select(ids).to_series()
    columns["transfer"] = sum(
        (block.numbers(place).fill_null(0) for place in roles.get("deposit", ())),
        blank["transfer"].fill_null(0),
    ) - sum(block.numbers(place).fill_null(0).abs() for place in roles.get("withdrawal", ()))
    rows = blank.with_columns(**columns)
    symbols = rows["symbol"].drop_nulls().unique()
    rows = rows.with_columns(pl.col("symbol").replace({name: _spelt(name) for name in symbols}))
    if "terms" in roles and not profit:  # so that only fills of one contract are paired
        terms = (block.texts(place) for place in roles["terms"])
        whole = pl.concat_str("symbol", *map(pl.lit, terms), separator=" ", ignore_nulls=True)
        rows = rows.with_columns(symbol=whole.replace("", None))
    zoned = any(is_zoned for _, is_zoned in stamps.values())
    return _with_ends(rows, set(columns), is_open=is_open), zoned


def _spelt(symbol: str) -> str:
    """A pair has one spelling. What follows it, as in EURUSD.pro, may mark another contract."""
    symbol = unicodedata.normalize("NFKC", symbol).rstrip(".")
    pair = find_pair(symbol)
    return pair if pair and pair == re.sub(r"[\W_]", "", symbol.upper()) else symbol.upper()


def _with_ends(rows: pl.DataFrame, given: set[str], *, is_open: bool) -> pl.DataFrame:
    """With the entry in `entry_time` and `entry_price`, and the exit in `time` and `price`."""
    if {"buy_time", "sell_time"} <= given:
        is_long = (pl.col("buy_time") <= pl.col("sell_time")).fill_null(
            pl.col("sell_time").is_null()
        )
        rows = rows.with_columns(side=pl.when(is_long).then(1).otherwise(-1))
        for part in ("time", "price"):
            if {f"buy_{part}", f"sell_{part}"} <= given:
                bought = f"buy_{part}"
                sold = f"sell_{part}"
                rows = rows.with_columns(
                    pl.when(is_long).then(bought).otherwise(sold).alias(f"entry_{part}"),
                    pl.when(is_long).then(sold).otherwise(bought).alias(part),
                )
        return rows
    for part in ("time", "price"):
        if f"entry_{part}" not in given and (is_open or f"exit_{part}" in given):
            rows = rows.with_columns(pl.col(part).alias(f"entry_{part}"))
        if f"exit_{part}" in given:
            rows = rows.with_columns(pl.col(f"exit_{part}").alias(part))
    return rows


def _spare_numbers(block: Block) -> dict[int, pl.Series]:
    """The columns with no role that hold nothing but numbers, by their place."""
    fits = {at: block.texts(at).str.contains(_A_FIGURE) for at in block.spare_places}
    numbers = {at: block.numbers_at(at) for at in fits if fits[at].any() and fits[at].all()}
    return {place: values for place, values in numbers.items() if values is not None}


def _cost_places(block: Block) -> list[int]:
    return [*block.roles.get("commission", ()), *block.roles.get("swap", ())]


def _cost_columns(block: Block, profits: pl.Series) -> dict[int, pl.Series]:
    """The columns of costs by their place, with charges below zero.

    One that is what the positions cost, or that is the sum of the others, is left out.
    """
    notional = _LIKE_A_NOTIONAL * (usual_size(profits) or np.inf)
    chosen = " ".join(block.options.column).lower()
    costs = {}
    for place in _cost_places(block):
        name = block.names[place]
        why = "is a rate. Give what was paid in money. If the profits are after it, give "
        block.check_no_row(
            block.texts(place).str.contains("%"), place, f"{why}`column=ignore={name}`."
        )
        amounts = block.numbers(place).fill_null(0)
        may_be_notional = "cost" in name.lower() and f"={name.lower()}" not in chosen
        if not (may_be_notional and (usual_size(amounts) or 0) > notional):
            is_swap = place in block.roles.get("swap", ())
            costs[place] = amounts if is_swap else _as_charges(block, name, amounts)
    for place, amounts in costs.items():
        others = {at: other for at, other in costs.items() if at != place}
        may_be_sum = len(others) > 1 or (others and "total" in block.names[place].lower())
        if may_be_sum and np.allclose(amounts, sum(others.values()), atol=0.005 * len(costs)):
            return others
    return costs


def _as_charges(block: Block, name: str, amounts: pl.Series) -> pl.Series:
    """Most of a column's commissions are charges, whichever their sign. The others are rebates."""
    usual_sign = np.sign(amounts.sign().to_numpy().sum() or amounts.to_numpy().sum())
    is_checked = block.roles.keys() & {"balance", "running_profit", "net_profit"}
    if usual_sign * amounts.sum() < 0 and not is_checked:
        raise InputError(
            f"{block.label}: it is unclear which sign of {name!r} is a charge. Write charges below "
            f"zero and rebates above, and give `column=swap={name}` to add them as they stand."
        )
    return -amounts if usual_sign > 0 else amounts


def _deals_nothing(block: Block, words: RowWords, rows: pl.DataFrame) -> pl.Series:
    """Of rows with no money in them: whether each is an order or a notice, and no trade."""
    if block.vendor.fills:
        return block.texts("kind").ne_missing(block.vendor.fills)
    is_idle = words.has(Meaning.VOID) | rows["size"].eq_missing(0)
    if block.profit_role and not _has_one_time(block):
        is_idle |= words.resting | (
            words.has(Meaning.ORDER) & rows["profit"].is_null() & rows["time"].is_not_null()
        )
    return is_idle


def _has_one_time(block: Block) -> bool:
    has_two_prices = "entry_price" in block.roles or "exit_price" in block.roles
    return block.time_texts.keys() == {"time"} and not has_two_prices


def _are_fills(block: Block, words: RowWords, deals: pl.DataFrame) -> bool:
    """Fills have one time and one price, and those that open a position have no profit."""
    has_sides = words.has(SIDES).any() or words.codes or (deals["size"] < 0).any()
    if not _has_one_time(block) or not (has_sides or block.vendor.signed_sizes):
        return False
    if block.vendor.fills or block.vendor.signed_sizes or "effect" in block.roles:
        return True
    # A log of entries and exits has about as many of each. A list of trades has few still open.
    if words.has(Meaning.CLOSE).any() and (
        words.has(Meaning.OPEN).any() or "status" in block.roles
    ):
        return words.has(Meaning.OPEN).sum() >= 2 * _FEWEST_OPENINGS * len(deals)
    if "price" not in block.roles and not words.has(Meaning.OPEN).any():
        return deals["profit"].null_count() >= _FEWEST_OPENINGS * len(deals)
    return (deals["profit"].fill_null(0) == 0).sum() >= _FEWEST_OPENINGS * len(deals)


def _with_sides(
    block: Block, words: RowWords, rows: pl.DataFrame, is_deal: pl.Series, *, is_open: bool
) -> pl.DataFrame:
    """With each deal's kind and side, and a size that is above zero."""
    are_fills = not is_open and _are_fills(block, words, rows.filter(is_deal))
    sides = words.mapped(dealt_side if are_fills else position_side, pl.Int64())
    effects = words.mapped(closes, pl.Boolean())
    if (sides.is_not_null() & is_deal).any():
        words.check_sided(is_deal & sides.is_null() & ~(effects.fill_null(False) & are_fills))
    elif block.vendor.signed_sizes or (rows["size"].filter(is_deal) < 0).any():
        sides = rows["size"].sign().cast(pl.Int64)
    else:
        sides = rows["side"]
    if are_fills:
        kind = pl.lit("fill")
    else:
        kind = pl.when(words.still_open | rows["time"].is_null() | is_open).then(pl.lit("open"))
        kind = kind.otherwise(pl.lit("trade"))
    return rows.with_columns(
        kind=pl.when(is_deal).then(kind), side=sides, closes=effects, size=pl.col("size").abs()
    )


def _check_deals_are_described(block: Block, rows: pl.DataFrame, is_deal: pl.Series) -> None:
    """A row that has money, but no side and none of the details of the others, may be cash."""
    bare = is_deal & rows["side"].is_null() & rows["symbol"].is_null() & rows["size"].is_null()
    cells = block.cells.filter(is_deal)
    usual = [at for at in range(len(block.names)) if 2 * cells[str(at)].count() > len(cells)]
    blanks = {at: bare & block.texts(at).is_null() for at in usual}
    lacking = sum((blank.cast(pl.Int64) for blank in blanks.values()), bare.cast(pl.Int64) * 0)
    place = next((at for at, blank in blanks.items() if (blank & (lacking > 1)).any()), None)
    if "symbol" in block.roles and rows["symbol"].count() and bare.any():
        place = block.roles["symbol"][0]
    if place is not None:
        why = "is filled in on other rows. If the row is no trade, mark it as a deposit or a fee."
        raise block.refusal(bare & block.texts(place).is_null(), place, why)


def _with_cash(
    block: Block, words: RowWords, rows: pl.DataFrame, is_cash: pl.Series, options: StatementOptions
) -> pl.DataFrame:
    """With each row of cash as a cost, in `profit`, or as a transfer."""
    money = pl.col("commission") + pl.col("swap")
    stated = rows["profit"].replace(0, None)
    if "amount" in block.roles:
        stated = stated.fill_null(block.numbers("amount").replace(0, None))
    # A cost may stand both under its own name and as the row's profit.
    amounts = rows.select(
        pl.when(stated.abs() == money.abs()).then(stated).otherwise(stated.fill_null(0) + money)
    ).to_series()
    is_fee = is_cash & words.has(Meaning.FEE) & ~words.has(Meaning.INCOME)
    is_paid = words.has(Meaning.WITHDRAWAL) & ~words.has(Meaning.DEPOSIT | Meaning.FEE)
    if not (amounts.filter(is_fee) < 0).any():
        is_paid |= is_fee
    amounts = (-amounts.abs()).zip_with(is_paid, amounts)
    comments = pl.Series([""] * len(rows))
    if "comment" in block.roles:
        comments = block.texts("comment").fill_null("")
    places = is_cash.arg_true()
    cash = [
        CashRow(f"row {rows['row'][at]}", Meaning(words.values[at]), comments[at], amounts[at])
        for at in places
    ]
    results = np.abs(rows["profit"].filter(~is_cash).drop_nulls().to_numpy())
    is_transfer = np.zeros(len(rows), bool)
    is_transfer[places] = are_transfers(block.label, cash, results.max(initial=0), options.debits)
    moved = pl.lit(pl.Series(is_transfer))
    return rows.with_columns(
        pl.when(~is_cash).then(pl.col("commission", "swap")).otherwise(0.0),
        kind=pl.when(moved).then(pl.lit("transfer")).otherwise(pl.col("kind").fill_null("cost")),
        time=pl.when(is_cash).then(pl.coalesce("time", "entry_time")).otherwise("time"),
        profit=pl.when(moved).then(0.0).when(is_cash).then(amounts).otherwise("profit"),
        transfer=pl.col("transfer") + pl.when(moved).then(amounts).otherwise(0.0),
    )
