"""A list of closed trades or of fills, from any tool, as a statement."""

import polars as pl

from edgeproof.data.statements.fills import trades_of, with_open_costs_paid
from edgeproof.data.statements.lists import questions
from edgeproof.data.statements.lists.accounts import MOVE
from edgeproof.data.statements.lists.blocks import Block, Report, dated_rows
from edgeproof.data.statements.lists.currencies import currency_of
from edgeproof.data.statements.lists.entries import Entries, entries_of, with_running_total_found
from edgeproof.data.statements.lists.settling import note_on_costs, settle
from edgeproof.data.statements.lists.valuing import valued
from edgeproof.data.statements.options import StatementOptions
from edgeproof.data.statements.records import IS_CLOSED, IS_OPEN, Statement, trade_table
from edgeproof.data.statements.vocabulary import words_in
from edgeproof.data.tables.row_widths import check_widths
from edgeproof.errors import InputError
from edgeproof.settings.messages import counted


def read_trade_list(report: Report, options: StatementOptions) -> Statement:
    main, *others = map(dated_rows, report.blocks)
    _check_columns(main)
    main = with_running_total_found(main)
    blocks = [main, *others]
    parts, notes = _parts(report, blocks, options)
    listed = pl.concat(part.rows for part in parts).sort("row")
    entries, repeats = questions.without_repeats(main, listed, options)
    has_fills = (entries["kind"] == "fill").any()
    trades = questions.with_sides_checked(main, _trades(main, entries), parts[0].codes)
    questions.check_profits_are_plain(main, trades)
    questions.check_symbols_are_no_labels(main, trades)
    questions.check_rows_are_no_days(main, parts[0], trades)
    if main.profit_role is None:
        questions.check_no_profit_is_passed_over(main, parts[0], trades)
    trades, currency = _with_every_profit(main, trades, options, currency_of(blocks))
    settlement = settle(report, main, entries, trades)
    if not settlement.checks:
        questions.check_no_cost_is_passed_over(main, parts[0], trades)

    trades = settlement.reading.applied(trades)
    costs = entries.filter(pl.col("kind") == "cost").select("time", "profit")
    if has_fills and "balance" in settlement.checks:
        trades, paid = with_open_costs_paid(trades)
        costs = pl.concat([costs, paid])
    if trades["side"].is_null().all():
        gain = pl.col("profit") * (pl.col("price") - pl.col("entry_price"))
        trades = trades.with_columns(side=gain.sign().cast(pl.Int64).replace(0, None))

    if has_fills and (left := int((trades["kind"] == "open").sum())):
        notes.append(
            f"Its fills are paired from no position, and leave {counted(left, 'lot')} open."
        )
    if parts[0].costs:
        notes.append(note_on_costs(main, settlement, parts[0].costs))
    if unused := [main.names[place] for place in parts[0].unused if main.names[place]]:
        notes.append(f"These columns of numbers are not used: {', '.join(unused)}.")
    statement = Statement(
        main.vendor.name,
        trade_table(trades),
        currency=currency,
        zoned=parts[0].zoned,
        notes=[*report.notes, *notes, *repeats],
    ).bearing(costs)
    if settlement.checks and len(statement.closed):
        total = statement.net_profit + settlement.drift
        statement = statement.checked(main.label, total, slack=abs(settlement.drift))
    return statement.funded(entries.filter(pl.col("transfer") != 0), settlement.opening)


def _check_columns(block: Block) -> None:
    times = block.time_texts.keys()
    if not times & {"time", "exit_time", "sell_time"}:
        raise InputError(
            f"{block.label} is a list of trades with no exit_time. Add that column, or name it as "
            "in `column=exit_time=NAME`."
        )
    roles = block.roles.keys()
    if not block.profit_role and not (
        roles & {"size", "amount"} and roles & {"price", "exit_price", "sell_price"}
    ):
        raise InputError(
            f"{block.label} looks like a list of trades, but has no column of profits, nor sizes "
            f"and prices. Its columns are {', '.join(filter(None, block.names))}. Name one as in "
            "`column=profit=NAME`. If a column is a try's returns, give `column=try=NAME`."
        )
    if block.cells.is_empty():
        raise InputError(f"{block.label} is a list of trades with no rows that have a time.")
    for place in block.roles.get("variant", ()):
        if block.texts(place).n_unique() > 1:
            raise InputError(
                f"{block.label} has the trades of several tries, under {block.names[place]!r}. "
                f"Give one, or their returns as a table. If they are one portfolio, give "
                f"`column=symbol={block.names[place]}`."
            )


def _parts(
    report: Report, blocks: list[Block], options: StatementOptions
) -> tuple[list[Entries], list[str]]:
    """The entries of `blocks`, which have only dated rows, and notes on what is not used."""
    parts = []
    notes = []
    for block, whole in zip(blocks, report.blocks, strict=True):
        title = words_in(block.title)
        has_trades = block.profit_role and block.roles.keys() & {"side", "kind", "symbol", "size"}
        if has_trades and len(whole.cells) and not block.time_texts:
            raise InputError(
                f"{block.label}, row {whole.cells['row'][0]}: this table has trades, but no column "
                "of times that is known. Head that column Time, or remove the table."
            )
        if block.cells.is_empty():
            continue
        if block is not blocks[0] and "orders" in title and not block.profit_role:
            notes.append(f"Its table {block.title!r} holds no money, and is not used.")
            continue
        check_widths(block.sheet, block.names[: len(block.sheet.names)], block.cells)
        has_exits = block.time_texts.keys() >= blocks[0].time_texts.keys()
        is_open = (
            block is not blocks[0] and not has_exits and bool({"open", "positions"} & {*title})
        )
        parts.append(entries_of(block, blocks, options, is_open=is_open))
        is_like_main = has_exits and block.profit_role in (blocks[0].profit_role, None)
        if not (
            is_open or is_like_main or parts[-1].rows["kind"].is_in(["cost", "transfer"]).all()
        ):
            raise InputError(
                f"{block.label}, row {block.cells['row'][0]}: this table has other columns than "
                "the list of trades, and is not one of open trades or of cash. Remove it."
            )
    if idle := sum(part.idle for part in parts):
        notes.append(f"Set aside as orders, notices or credit: {counted(idle, 'row')}.")
    return parts, notes


def _trades(block: Block, entries: pl.DataFrame) -> pl.DataFrame:
    trades = entries.filter(IS_CLOSED | IS_OPEN)
    if len(backwards := trades.filter(pl.col("time") < pl.col("entry_time"))) * 2 > len(trades):
        raise InputError(
            f"{block.label}, row {backwards['row'][0]}: the trade ends before it starts. Name the "
            "columns, as in `column=entry_time=NAME` `column=exit_time=NAME`."
        )
    fills = entries.filter(pl.col("kind") == "fill")
    if fills.is_empty():
        return trades
    if len(gaining := fills.filter(~pl.col("closes"), pl.col("profit") != 0)):
        raise InputError(
            f"{block.label}, row {gaining['row'][0]}: this row opens a trade, but has a profit. "
            "Keep each profit only on the row that closes its trade."
        )
    steps = fills["time"].diff()
    if (steps < 0).sum() > (steps > 0).sum():
        fills = fills.reverse()
    paired = trades_of(fills.sort("time", maintain_order=True))
    unopened = paired.filter(pl.col("entry_time").is_null()).drop("entry_time")
    stranded = paired.filter(IS_OPEN).select("account", "symbol", "entry_time")
    odd = unopened.join(stranded, ["account", "symbol"], nulls_equal=True)
    if len(odd := odd.filter(pl.col("entry_time") < pl.col("time"))):
        raise InputError(
            f"{block.label}, row {odd['row'].min()!s}: this fill closes a position, but is on the "
            "side of the one that is held. Each fill needs the side that it was dealt on."
        )
    return pl.concat([trades, paired])


def _with_every_profit(
    block: Block, trades: pl.DataFrame, options: StatementOptions, currency: str | None
) -> tuple[pl.DataFrame, str | None]:
    """From prices, if the list states none."""
    if role := block.profit_role:
        has_moved = (MOVE != 0).any().over("symbol") & (IS_CLOSED.sum().over("symbol") > 1)
        is_silent = (pl.col("profit").fill_null(0) == 0).all().over("symbol") & has_moved
        if len(blank := trades.filter(IS_CLOSED, pl.col("profit").is_null() | is_silent)):
            raise InputError(
                f"{block.label}, row {blank['row'][0]}: a closed trade has no profit. Fill it in, "
                f"or to work all out from prices give `column=ignore={block.name_of(role)}`."
            )
        return trades, currency
    if len(unknown := trades.filter(IS_CLOSED, MOVE.is_null() | pl.col("size").is_null())):
        raise InputError(
            f"{block.label}, row {unknown['row'][0]}: with no profit, a trade needs a side, a "
            "size, an entry price and an exit price. Add what it lacks, or a column of profits."
        )
    profits, currency = valued(trades, block, options, currency)
    return trades.with_columns(profit=profits), currency
