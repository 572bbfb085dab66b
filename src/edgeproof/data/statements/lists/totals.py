"""The rows of a list of trades that have no time: its totals, and nothing else with money."""

import re
from collections.abc import Iterator

import polars as pl

from edgeproof.data.statements.lists.accounts import GROSS, slack_of
from edgeproof.data.statements.lists.blocks import Report
from edgeproof.data.statements.vendors import key_of

_NET_TOTAL = r"(total)?net(total|profit|pnl|pl|profitloss|result)"
_STATISTIC = r"(?i)^(average|avg|mean|median|max|min|best|worst|largest|count|std)"


def check_totals(report: Report, entries: pl.DataFrame) -> None:
    """Money under the profits with no time must be a sum of the rows, or of the last of them."""
    for block in report.blocks:
        if not (block.profit_role and block.dated.any()):
            continue
        amounts = block.amounts(block.texts(block.profit_role))
        money = pl.DataFrame({"row": block.cells["row"], "amount": amounts})
        written = money.filter(block.dated)
        totals = money.filter(~block.dated, ~block.has_cell(_STATISTIC), amounts != 0)
        since = 0
        for row, amount in totals.iter_rows():
            sums = (each for first in (0, since) for each in _sums(written, entries, first, row))
            if all(abs(total - amount) > slack_of(entries) * (count + 1) for total, count in sums):
                above = written.filter(pl.col("row") < row)["amount"].sum()
                raise block.refusal(
                    block.cells["row"] == row,
                    block.profit_role,
                    f"has no time, and is not the total of the rows above, which is {above:,.2f}. "
                    "If it is a trade, give it a time. If it is their total, rows are missing or "
                    "edited.",
                )
            since = row


def _sums(
    written: pl.DataFrame, entries: pl.DataFrame, first: int, last: int
) -> Iterator[tuple[float, int]]:
    """What a total between these rows may be of, each with its count of rows."""
    is_top = not (written["row"] < last).any()
    between = pl.col("row") > first if is_top else pl.col("row").is_between(first, last)
    rows = written.filter(between)
    yield float(rows["amount"].sum()), len(rows)
    for kinds in (["trade", "fill"], ["trade", "fill", "cost"]):
        rows = entries.filter(between, pl.col("kind").is_in(kinds))
        yield float(rows["profit"].sum()), len(rows)
        yield float(rows.select(GROSS.net.sum()).item()), len(rows)


def net_totals(report: Report) -> list[float]:
    """The amounts that stand beside a label such as Net profit, over or under the list."""
    main = report.blocks[0]
    below = main.cells.filter(~main.dated).drop("row").iter_rows()
    rows = [list(filter(None, row)) for row in (*report.above, *below)]
    cells = [row[1] for row in rows if len(row) == 2 and re.fullmatch(_NET_TOTAL, key_of(row[0]))]
    return main.amounts(pl.Series(cells, dtype=pl.String)).drop_nulls().to_list()
