"""The statements and tester reports of MetaTrader 4 and 5.

Their labels come in many languages, but the words in their rows do not. So each table is known by
the shape of its rows, and each total by its place.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

import polars as pl

from edgeproof.data.statements.cash import CashRow, are_transfers
from edgeproof.data.statements.cells import Row, number, time
from edgeproof.data.statements.fills import trades_of, with_open_costs_paid
from edgeproof.data.statements.options import Debits
from edgeproof.data.statements.records import (
    ENTRIES,
    FIRST_TIME,
    IS_CLOSED,
    IS_OPEN,
    Statement,
    rounding_of,
    trade_table,
)
from edgeproof.data.statements.vocabulary import CASH, Meaning, closes, meaning_of
from edgeproof.errors import InputError
from edgeproof.market.currencies import is_currency

_SIDES = {Meaning.BUY: 1, Meaning.SELL: -1}
_WIDEST_ROW = 16

_Entry = dict[str, object]


def read_metatrader(label: str, report: Sequence[Row], debits: Debits | None) -> Statement | None:
    """None if it is no such report."""
    rows = [row + [""] * (_WIDEST_ROW - len(row)) for row in report]
    statement = (
        _version_5(label, rows, debits)
        or _statement_4(label, rows, debits)
        or _tester_4(label, rows)
    )
    return statement and replace(statement, currency=_currency(rows))


def _amount(*cells: str) -> float:
    return sum(number(cell) or 0.0 for cell in cells)


def _size(cell: str) -> float | None:
    """A position that was closed in part has its size as `0.02 / 0.05`."""
    return number(cell.partition("/")[0])


def _side(cell: str) -> int | None:
    return _SIDES.get(meaning_of(cell) or Meaning.NOTHING)


def _unknown_word(label: str, row: Row, cell: str) -> InputError:
    return InputError(
        f"{label}: the row {' '.join(filter(None, row[:2]))} has money in it, but {cell!r} is no "
        "side or kind of row that is known. Save the report again, with the terminal in English."
    )


def _labelled(rows: Sequence[Row]) -> Iterator[list[str]]:
    """The values of each row that goes label, value, label, value."""
    for row in rows:
        cells = [cell for cell in row if cell]
        if len(cells) in (2, 4, 6) and not any(re.match(r"[-\d]", cell) for cell in cells[::2]):
            yield cells[1::2]


def _net_profit(rows: Sequence[Row]) -> float | None:
    """It is the sum of a gross profit and a gross loss, which stand beside it or below it."""
    values = [list(map(number, cells)) for cells in _labelled(rows)]
    for at, beside in enumerate(values):
        below = [cells[0] for cells in values[at : at + 3]]
        for net, won, lost in (three for three in (beside, below) if len(three) == 3):
            if net is None or won is None or lost is None or not (won or lost):
                continue
            slack = 3 * rounding_of(pl.Series([net, won, lost]))
            if won >= 0 >= lost and abs(won + lost - net) <= slack:
                return net
    return None


def _count(rows: Sequence[Row]) -> float | None:
    """The count of trades stands beside those of its shorts and its longs."""
    for total, *others in _labelled(rows):
        sides = [re.fullmatch(r"(\d+) \([\d.]+%\)", cell) for cell in others]
        if len(sides) == 2 and number(total) == sum(int(side[1]) if side else -1 for side in sides):
            return number(total)
    return None


def _currency(rows: Sequence[Row]) -> str | None:
    cells = (cell for row in rows[:400] if not any(map(time, row[:2])) for cell in row)
    codes = (re.search(r"(?:^|: |\()([A-Z]{3})(?:$|,)", cell) for cell in cells)
    return next((code[1] for code in codes if code and is_currency(code[1])), None)


def _slack(trades: pl.DataFrame) -> float:
    amounts = pl.concat([trades["profit"], trades["charges"]])
    return rounding_of(amounts) * float((amounts != 0).sum())


def _cash(
    label: str, rows: Sequence[tuple[int, CashRow]], trades: pl.DataFrame, debits: Debits | None
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The costs and the transfers among rows of cash, which each come with their time.

    Whatever comes before the first trade only sets the capital.
    """
    first = trades.select(FIRST_TIME).item()
    cash = [replace(row, meaning=Meaning.TRANSFER) if at < first else row for at, row in rows]
    largest = trades.select(pl.col("profit").abs().max()).item()
    amounts = [(at, row.amount) for at, row in rows]
    table = pl.DataFrame(amounts, {"time": pl.Int64, "profit": pl.Float64}, orient="row")
    is_transfer = pl.Series(are_transfers(label, cash, largest, debits), dtype=pl.Boolean)
    return table.filter(~is_transfer), table.filter(is_transfer).rename({"profit": "transfer"})


def _statement_4(label: str, rows: Sequence[Row], debits: Debits | None) -> Statement | None:
    """Its total is the first amount that stands alone beside a label, under the closed trades."""
    entries: list[_Entry] = []
    cash = []
    total = None
    strange = None
    for row in rows:
        filled = list(filter(None, row))
        if entries and total is None and len(filled) == 2 and number(filled[0]) is None:
            total = number(filled[1])
        if not (opened := time(row[1])):
            continue
        meaning = meaning_of(row[2]) or Meaning.NOTHING
        if meaning & CASH and Meaning.CREDIT not in meaning:
            cash.append((opened, CashRow(f"ticket {row[0]}", meaning, row[3], _amount(filled[-1]))))
        elif number(row[4]) is None and number(row[13]) is not None and _side(row[2]):
            entries.append(
                {
                    "kind": "trade" if time(row[8]) else "open",
                    "symbol": row[4].upper(),
                    "side": _side(row[2]),
                    "size": number(row[3]),
                    "entry_time": opened,
                    "time": time(row[8]),
                    "entry_price": number(row[5]),
                    "price": number(row[9]),
                    "profit": _amount(row[13]),
                    "commission": _amount(*row[10:13]),
                }
            )
        elif _amount(*row[10:14]) and not meaning & CASH:
            strange = strange or row
    if not entries:
        return None
    if strange:
        raise _unknown_word(label, strange, strange[2])
    trades = trade_table(pl.DataFrame(entries, ENTRIES))
    costs, transfers = _cash(label, cash, trades, debits)
    statement = Statement("MetaTrader 4", trades).checked(
        label, total, _count(rows), _slack(trades)
    )
    return statement.bearing(costs).funded(transfers)


def _tester_4(label: str, rows: Sequence[Row]) -> Statement | None:
    """Each row is an event of an order. One that closes it has the profit, with its swap."""
    symbol = next((cell.split()[0] for row in rows[:3] for cell in row[1:2] if cell), None)
    opened: dict[str, _Entry] = {}
    entries: list[_Entry] = []
    start = None
    # A trade that is closed for the night goes on under a new order, which does not give its side.
    rolled: dict[float | None, list[object]] = {}
    for row in rows:
        if not (at := time(row[1])) or number(row[0]) is None:
            continue
        order = row[3]
        size = number(row[4])
        price = number(row[5])
        if (profit := number(row[8])) is not None and order in opened:
            closing = {"size": size, "time": at, "price": price, "profit": profit}
            entries.append(opened[order] | closing)
            start = _amount(row[9]) - profit if start is None else start
            if row[2] == "swap close":
                rolled.setdefault(size, []).append(opened[order]["side"])
        elif (
            side := rolled[size].pop(0)
            if row[2] == "swap open" and rolled.get(size)
            else _side(row[2])
        ):
            opening = {"side": side, "entry_time": at, "entry_price": price}
            opened[order] = {"kind": "trade", "symbol": symbol} | opening
    if not entries:
        return None
    trades = trade_table(pl.DataFrame(entries, ENTRIES))
    statement = Statement("MetaTrader 4's tester", trades, start and round(start, 2))
    return statement.checked(label, _net_profit(rows), _count(rows), _slack(trades))


def _version_5(label: str, rows: Sequence[Row], debits: Debits | None) -> Statement | None:
    """Its totals are over its deals. Its table of positions pairs them better, if it agrees."""
    dated = [row for row in rows if time(row[0])]
    is_fill = [bool(row[2] and number(row[1]) and _is_direction(row[4])) for row in dated]
    if not any(is_fill):
        return None
    first = rows.index(dated[is_fill.index(True)])
    header = next((at for at in reversed(range(first)) if _is_header(rows[at])), None)
    if header is None:
        return None
    deals = list(takewhile(lambda row: time(row[0]), filter(any, rows[header + 1 :])))
    # A history has a column of fees, which a tester's report lacks.
    profit = max(at for at, cell in enumerate(rows[header]) if cell) - 2
    fills, cash = _deals(label, deals, profit)
    paired, paid = with_open_costs_paid(trades_of(fills))
    positions = pl.DataFrame(_positions(dated), ENTRIES)
    still_open = positions.filter(IS_OPEN)
    if len(still_open):
        paired = pl.concat([paired.filter(IS_CLOSED), still_open])
    trades = trade_table(paired)
    if trades.is_empty():
        return None
    costs, transfers = _cash(label, cash, trades, debits)
    opening = _amount(deals[0][profit + 1]) - _amount(*deals[0][8 : profit + 1])
    total = _net_profit(rows)
    if total is None and not _count(rows):
        moved = sum(row.amount for _, row in cash)
        total = round(_amount(deals[-1][profit + 1]) - opening - moved, 8)
    statement = Statement("MetaTrader 5", trades).bearing(paid)
    by_position = Statement("MetaTrader 5", trade_table(positions)).bearing(paid)
    if len(by_position.closed) == len(statement.closed) and by_position.adds_up(
        statement.net_profit
    ):
        statement = by_position
    # Its total leaves out the rows of type balance, and may or may not have the other costs.
    typed = [row.amount for _, row in cash if Meaning.BALANCE not in row.meaning]
    if total is not None and not statement.adds_up(total) and statement.adds_up(total - sum(typed)):
        total -= sum(typed)
    statement = statement.checked(label, total, _count(rows), _slack(trades))
    return statement.bearing(costs).funded(transfers, opening)


def _is_direction(cell: str) -> bool:
    return bool((meaning_of(cell) or Meaning.NOTHING) & (Meaning.OPEN | Meaning.CLOSE))


def _is_header(row: Row) -> bool:
    return sum(map(bool, row)) > 9 and not time(row[0])


def _deals(
    label: str, deals: Sequence[Row], profit: int
) -> tuple[pl.DataFrame, list[tuple[int, CashRow]]]:
    """The fills, and the rows of cash with their times. `profit` is the place of that column."""
    fills: list[_Entry] = []
    cash = []
    for row in deals:
        at = time(row[0]) or 0
        meaning = meaning_of(row[3]) or Meaning.NOTHING
        money = _amount(*row[8 : profit + 1])
        if _side(row[3]) and _is_direction(row[4]):
            fills.append(
                {
                    "symbol": row[2],
                    "side": _side(row[3]),
                    "closes": closes(meaning_of(row[4]) or Meaning.NOTHING),
                    "size": _size(row[5]),
                    "time": at,
                    "price": number(row[6]),
                    "profit": _amount(row[profit]),
                    "commission": _amount(*row[8:profit]),
                    "swap": 0.0,
                }
            )
        elif meaning & CASH and Meaning.CREDIT not in meaning:
            cash.append((at, CashRow(f"deal {row[1]}", meaning, row[profit + 2], money)))
        elif money and not meaning & CASH:
            raise _unknown_word(label, row, row[4] if _side(row[3]) else row[3])
    return pl.DataFrame(fills, ENTRIES), cash


def _positions(rows: Sequence[Row]) -> Iterator[_Entry]:
    """A history lists them, closed and open. An order has two sizes, and no profit."""
    for row in rows:
        closed = time(row[8])
        if not _side(row[3]) or _size(row[4]) is None or number(row[9 if closed else 8]) is None:
            continue
        yield {
            "kind": "trade" if closed else "open",
            "symbol": row[2],
            "side": _side(row[3]),
            "size": _size(row[4]),
            "entry_time": time(row[0]),
            "time": closed,
            "entry_price": number(row[5]),
            "price": number(row[9 if closed else 8]),
            "profit": _amount(row[12] if closed else row[10] or row[11]),
            "commission": _amount(*row[10:12]) if closed else _amount(row[9]),
        }
