"""Which kind of result a file or a frame holds."""

from dataclasses import replace
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path

import numpy as np
import polars as pl

from edgeproof.data.files.archives import is_workbook, open_tables
from edgeproof.data.files.text import FrameTable, RawTable, decoded
from edgeproof.data.series.dated import DatedTable
from edgeproof.data.statements.cells import Row, is_page, report_rows
from edgeproof.data.statements.columns import PROFITS, chosen_roles, roles_of
from edgeproof.data.statements.lists.blocks import (
    Report,
    dated_rows,
    header_of,
    recognised,
    report_in,
)
from edgeproof.data.statements.lists.trade_lists import read_trade_list
from edgeproof.data.statements.metatrader import read_metatrader
from edgeproof.data.statements.options import StatementOptions
from edgeproof.data.statements.records import ReturnSeries, Statement
from edgeproof.data.statements.return_tables import is_of_a_study, read_returns
from edgeproof.data.statements.tradingview import (
    summary_of,
    with_a_row_for_each_trade,
    with_summary,
)
from edgeproof.data.statements.tries import is_running
from edgeproof.data.statements.vendors import PLAIN_LIST, vendor_of
from edgeproof.data.tables.shapes import filled_cells
from edgeproof.errors import InputError

_LARGEST_SUMMARY_BYTES = 20_000
_WIDEST_PAGE = 100
_OF_A_DEAL = {"size", "id", "commission", "swap"}
_OF_A_TRADE = {"entry_time", "entry_date", "buy_time", "entry_price", "exit_price"}


def summary_in(origin: Path | pl.DataFrame) -> dict[str, str]:
    """TradingView's summary, if the file is one. It has totals, and no trades."""
    if not isinstance(origin, Path) or origin.suffix.lower() != ".csv":
        return {}
    if not 0 < origin.stat().st_size < _LARGEST_SUMMARY_BYTES:
        return {}
    lines = decoded(str(origin), origin.read_bytes()).splitlines()
    return summary_of([line.replace('"', "").split(",") for line in lines])


def read_results(
    origin: Path | pl.DataFrame, options: StatementOptions, summary: dict[str, str]
) -> Statement | dict[str, ReturnSeries]:
    """`summary` is from another file, for a list from TradingView."""
    reading = options.reading
    if isinstance(origin, pl.DataFrame):
        sheets: list[RawTable] = [FrameTable("the frame", origin.lazy(), "")]
    else:
        rows = report_rows(origin) if is_page(origin) or is_workbook(origin) else []
        if not reading.column and (statement := read_metatrader(str(origin), rows, options.debits)):
            return statement
        summary = summary_of(rows) or summary
        if is_page(origin):
            sheets = [_as_sheet(origin, rows)] if any(rows) else []
        else:
            sheets = open_tables(origin, reading.sheet, partial(recognised, options=reading))
    reports = [report for sheet in sheets if (report := _list_of_trades(sheet, options))]
    if len(reports) > 1:
        remedy = "Pick one with `sheet`" if is_workbook(Path(str(origin))) else "Give one of them"
        lists = ", ".join(report.blocks[0].label for report in reports)
        raise InputError(f"{origin} has several lists of trades: {lists}. {remedy}.")
    if reports and reports[0].blocks[0].vendor.name == "TradingView":
        trades = with_a_row_for_each_trade(reports[0].blocks[0])
        statement = read_trade_list(replace(reports[0], blocks=[trades]), options)
        return with_summary(trades.label, statement, summary)
    if reports:
        return read_trade_list(reports[0], options)
    if isinstance(origin, Path) and is_page(origin):
        raise InputError(
            f"{origin} has no trades of MetaTrader 4 or 5, nor any other list of them. Save its "
            "report or statement whole, or give a CSV file of trades or returns."
        )
    if isinstance(origin, Path):
        return read_returns(DatedTable.read(origin, reading), options)
    return read_returns(DatedTable(sheets[0], reading), options)


def _as_sheet(path: Path, rows: list[Row]) -> RawTable:
    columns = islice(zip_longest(*rows), _WIDEST_PAGE)
    cells = pl.DataFrame([pl.Series(str(at), texts, pl.String) for at, texts in enumerate(columns)])
    return FrameTable.without_header(str(path), cells, path.name)


def _holds_fractions(cells: pl.Series) -> bool:
    """Whether nearly all are between -1 and 1, on both sides of zero, as returns are."""
    texts = filled_cells(cells)
    is_fraction = texts.str.contains(r"^-?(0[.,]\d{3}|\d[.,]\d+e-)")
    return is_fraction.sum() > 0.8 * len(texts) and texts.str.starts_with("-").any()


def _list_of_trades(sheet: RawTable, options: StatementOptions) -> Report | None:
    """None if its columns are not those of trades, and so may be tries."""
    _, names = header_of(sheet, options.reading)
    if not names or is_of_a_study(names):
        return None
    given = {choice.partition("=")[0].strip().lower() for choice in options.reading.column}
    if "try" in given:
        return None
    vendor = vendor_of(names)
    places = roles_of(names, vendor, chosen_roles(sheet.label, names, options.reading.column))
    # A factor may be named market or size, and a try entry or exit.
    roles = {
        role
        for role, (place, *_) in places.items()
        if role in PROFITS or not _holds_fractions(sheet.sample[str(place)])
    }
    has_profit = bool(roles & {*PROFITS})
    if (
        vendor is not PLAIN_LIST
        or given & {*PROFITS}
        or roles & _OF_A_TRADE
        or roles & {"side", "closing_side"}
        or (has_profit and roles & {"kind", "symbol", "exit_time", "exit_date"})
        or (roles & {"kind", "symbol"} and roles & {"price", "size"})
    ):
        return report_in(sheet, options.reading)
    is_alone = sum(map(bool, names)) <= 2
    if not has_profit or not (roles & _OF_A_DEAL or (is_alone and not options.values)):
        return None
    # What is left are trades, unless the profits are returns or a running total.
    report = report_in(sheet, options.reading)
    block = dated_rows(report.blocks[0])
    role = str(block.profit_role)
    if block.cells.is_empty() or block.texts(role).str.contains("%").any():
        return None
    profits = block.numbers(role).drop_nulls().to_numpy()
    are_fractions = (np.abs(profits) < 1).all() and not np.allclose(profits, profits.round(2))
    return None if is_running(profits) or (are_fractions and not is_alone) else report
