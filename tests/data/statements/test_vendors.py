"""Each vendor's layout, on invented numbers whose totals were worked out by hand."""

import json
import zipfile

import pytest
import xlsxwriter

import edgeproof
from edgeproof import InputError
from statements import outcome, read

NINJATRADER_TRADES = """
Trade number,Instrument,Account,Market pos.,Qty,Entry price,Exit price,Entry time,Exit time,\
Entry name,Exit name,Profit,Cum. net profit,Commission,MAE,
1,ES 03-24,Sim,Long,1,4800.00,4802.00,1/16/2024 9:45:00 AM,1/16/2024 2:10:00 PM,Buy,Sell,$95.50,\
$95.50,$4.50,$25.00,
2,ES 03-24,Sim,Short,1,4810.00,4813.00,1/17/2024 9:45:00 AM,1/17/2024 2:10:00 PM,Entry,Stop loss,\
($154.50),($59.00),$4.50,$150.00,
"""
NINJATRADER_FILLS = """
Instrument,Action,Quantity,Price,Time,ID,E/X,Position,Order ID,Name,Commission,Rate,Account,
NQ MAR24,Buy,1,17010.00,1/17/2024 3:00:00 PM,e,Exit,-,5,Close,$2.00,1,Sim,
NQ MAR24,Sell,1,17000.00,1/17/2024 9:00:00 AM,d,Entry,1 S,4,Entry,$2.00,1,Sim,
ES 03-24,Sell,1,4799.00,1/16/2024 2:00:00 PM,c,Exit,-,3,Stop1,$2.00,1,Sim,
ES 03-24,Sell,1,4804.00,1/16/2024 1:00:00 PM,b,Exit,1 L,2,Target1,$2.00,1,Sim,
ES 03-24,Buy,2,4800.00,1/16/2024 9:00:00 AM,a,Entry,2 L,1,Entry,$4.00,1,Sim,
"""
CTRADER = """
Deals
Symbol,Opening Direction,Closing Time (UTC+2),Entry price,Closing price,Closing Quantity,Net USD,\
Balance USD
GBPUSD,Buy,06 Jan 2025 16:20:31.250,1.25000,1.25100,0.5 Lots,47.00,8 047.00
XAUUSD,Sell,08 Jan 2025 11:00:00.000,2600.00,2612.00,1 Lots,-1 206.00,7 341.00
,,,,,,-1 159.00,

Transactions
ID,Time (UTC+2),Transaction type,Payment type,Gross USD,Note
TID1,07 Jan 2025 09:00:00.000,Deposit,Card,500,

Positions
Created (UTC+2),Symbol,Direction,Volume,Entry price,Swap,Net USD
09 Jan 2025 09:00:00.000,EURUSD,Buy,1 Lots,1.03000,0,-12.00

Summary
Deposit,Withdrawal,Total net,Equity
500,0,500,7 329.00

Balance
7 341.00
"""
SIERRA_CHART = """
Symbol\tTrade Type\tEntry DateTime\tExit DateTime\tEntry Price\tExit Price\tTrade Quantity\t\
Max Open Quantity\tProfit/Loss (C)\tCumulative Profit/Loss (C)\tFlatToFlat Profit/Loss (C)\t\
Commission (C)\tTotal Efficiency
MNQH4\tLong\t2024-02-12  14:09:50.516 BP\t2024-02-12  14:20:00.000 EP\t17000\t17010\t1\t1\t18.96\t\
18.96\t18.96 F\t1.04\t50.0%
MNQH4\tShort\t2024-02-13  10:00:00.000 BP\t2024-02-13  10:30:00.000 EP\t17000\t17020\t1\t1\t\
-41.04\t-22.08\t-41.04 F\t1.04\t-80.0%
"""
TRADOVATE = """
symbol,_priceFormat,_tickSize,buyFillId,sellFillId,qty,buyPrice,sellPrice,pnl,boughtTimestamp,\
soldTimestamp,duration
MESH4,-2,0.25,11,12,2,5000.00,5004.00,$40.00,02/05/2024 09:31:02,02/05/2024 09:35:10,4min 8sec
MESH4,-2,0.25,14,13,1,5013.00,5010.00,$(15.00),02/06/2024 10:02:00,02/06/2024 10:01:00,1min
"""
MYFXBOOK = """
Tags,Ticket,Open Date,Close Date,Symbol,Action,Units/Lots,SL,TP,Open Price,Close Price,Commission,\
Swap,Pips,Profit,Gain,Comment
,4,01/09/2024 08:00,,,Withdrawal,0.01,0,0,0,0,0,0,0,-200.00,0,
,3,01/05/2024 10:00,01/08/2024 18:30,USDJPY,Sell,0.10,0,0,144.00,144.30,-0.70,-1.10,-30,-22.59,-2,
,2,01/03/2024 10:00,01/03/2024 12:00,EURUSD,Buy,0.10,0,0,1.1000,1.1030,-0.70,0,30,29.30,2.9,
,1,01/02/2024 09:00,,,Deposit,0.01,0,0,0,0,0,0,0,1000.00,0,

Open Trades
Tags,Ticket,Open Date,Symbol,Action,Lots,Open Price,TP,SL,Profit,Pips,Swap
,5,01/10/2024 10:00,EURUSD,Buy,0.10,1.0900,0,0,-55.00,-55,0
"""
FLEX_QUERY = """
CurrencyPrimary,Symbol,DateTime,Quantity,TradePrice,IBCommission,FifoPnlRealized,Buy/Sell,\
Open/CloseIndicator,LevelOfDetail
USD,ESM4,20240318;093500,1,5200,-2,0,BUY,O,EXECUTION
USD,ESM4,20240318;093500,1,5200,-2,0,BUY,O,ORDER
USD,ESM4,20240318;154000,-2,5202,-4,96,SELL,C;O,EXECUTION
USD,ESM4,20240319;100000,1,5205,-2,-154,BUY,C,EXECUTION
USD,ESM4,20240320;100000,1,5205,-2,0,BUY,O,EXECUTION
"""
ACTIVITY_STATEMENT = """
Statement,Header,Field Name,Field Value
Statement,Data,Period,"March 1, 2024 - March 31, 2024"
Trades,Header,DataDiscriminator,Asset Category,Currency,Symbol,Date/Time,Quantity,T. Price,\
C. Price,Proceeds,Comm/Fee,Basis,Realized P/L,MTM P/L,Code
Trades,Data,Order,Stocks,USD,TLT,"2024-03-04, 10:00:00",100,93,93.5,-9300,-1,9301,0,50,O
Trades,Data,Order,Stocks,USD,TLT,"2024-03-14, 10:00:00",-100,94,93.9,9400,-1,-9301,98,10,C
Trades,SubTotal,,Stocks,USD,TLT,,0,,,100,-2,0,98,60,
Deposits & Withdrawals,Header,Currency,Settle Date,Description,Amount
Deposits & Withdrawals,Data,USD,2024-03-01,Electronic Fund Transfer,10000
Deposits & Withdrawals,Data,Total,,,10000
Dividends,Header,Currency,Date,Description,Amount
Dividends,Data,USD,2024-03-07,TLT Cash Dividend,30
"""
OANDA = """
TICKET,TRANSACTION DATE,TRANSACTION TYPE,DETAILS,INSTRUMENT,PRICE,UNITS,DIRECTION,\
ESTIMATED SPREAD COST,FINANCING,COMMISSION,CONVERSION FEE,PL,AMOUNT,BALANCE
1,2024-02-05 08:00:00 UTC,TRANSFER_FUNDS,CLIENT_FUNDING,,,,,,,,,,1000,1000.00
2,2024-02-05 09:00:00 UTC,LIMIT_ORDER,CLIENT_ORDER,EUR/USD,1.0800,10000,Sell,,,,,,,
3,2024-02-05 09:30:00 UTC,ORDER_FILL,LIMIT_ORDER,EUR/USD,1.0800,10000,Sell,0.6,0,0.5,0,0,,999.50
4,2024-02-05 22:00:00 UTC,DAILY_FINANCING,,,,,,,0.25,,-0.01,,,999.75
,2024-02-05 22:00:00 UTC,DAILY_FINANCING,Trade ID: 3,EUR/USD,,,,,0.25,,,,,
5,2024-02-06 08:00:00 UTC,MARGIN_CALL_ENTER,,,,,,,,,,,,
6,2024-02-06 09:00:00 UTC,ORDER_FILL,STOP_LOSS_ORDER,EUR/USD,1.0820,10000,Buy,1,0,0.5,0,-20,,979.25
"""


@pytest.mark.parametrize(
    ("tool", "text", "expected"),
    [
        ("NinjaTrader", NINJATRADER_TRADES, (-59, [1, -1], 0)),
        ("NinjaTrader", NINJATRADER_FILLS, (200 - 50 - 200 - 12, [1, 1, -1], 0)),
        ("cTrader", CTRADER, (-1159, [1, -1], 1)),
        ("Sierra Chart", SIERRA_CHART, (-22.08, [1, -1], 0)),
        ("Tradovate", TRADOVATE, (25, [1, -1], 0)),
        ("Myfxbook", MYFXBOOK, (6.71, [1, -1], 1)),
        ("Interactive Brokers", FLEX_QUERY, (-58, [1, -1], 1)),
        ("Interactive Brokers", ACTIVITY_STATEMENT, (128, [1], 0)),
        ("OANDA", OANDA, (-20.75, [-1], 0)),
    ],
    ids=lambda value: value if len(value) < 20 and isinstance(value, str) else "",
)
def test_a_vendor_is_known_by_its_content_and_gives_its_total(tmp_path, tool, text, expected):
    statement = read(tmp_path, text, "anything.txt")
    assert (statement.tool, outcome(statement)) == (tool, expected)


def test_a_list_may_be_a_page_or_a_workbook(tmp_path):
    rows = [line.split(",") for line in CTRADER.splitlines()]
    page = "".join("<tr><td>" + "<td>".join(row) for row in rows)
    assert outcome(read(tmp_path, f"<table>{page}</table>", "list.html")) == (-1159, [1, -1], 1)
    with xlsxwriter.Workbook(tmp_path / "list.xlsx") as book:
        book.add_worksheet("Cover").write(0, 0, "My account")
        sheet = book.add_worksheet("History")
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    assert edgeproof.judge(tmp_path / "list.xlsx").results[0].net_profit == -1159


def test_a_balance_gives_the_capital_and_a_header_gives_the_zone(tmp_path):
    statement = read(tmp_path, CTRADER)
    assert (statement.capital, statement.currency, statement.zoned) == (8000, "USD", True)
    assert statement.closed["exit_time"].cast(int)[1] == 1_736_326_800 * 10**9  # 09:00 UTC


def test_a_future_that_the_vendor_does_not_list_needs_its_multiplier(tmp_path):
    text = NINJATRADER_FILLS.replace("NQ MAR24", "FDAX 03-24")
    with pytest.raises(InputError, match="one point of FDAX 03-24"):
        read(tmp_path, text)
    (facts := tmp_path / "facts.csv").write_text('Root,multiplier,currency\nfdax,"25,000",USD\n')
    options = ["instruments:decimal=comma", "instruments:column=instrument=Root"]
    study = edgeproof.judge(
        tmp_path / "list.csv", instruments=facts, file_option=options, out=tmp_path / "study"
    )
    assert study[0].net_profit == 200 - 50 - 250 - 12
    assert edgeproof.run(tmp_path / "study" / "study.toml")[0].net_profit == study[0].net_profit


def test_freqtrade_is_read_from_its_json_and_its_zip(tmp_path):
    fixed = {"pair": "BTC/USDT", "stake_amount": 100, "amount": 0.002, "open_rate": 50_000}
    fixed |= {"fee_open": 0.001, "fee_close": 0.001, "is_open": False, "orders": [{"cost": 1}]}
    trades = [
        fixed
        | {"open_date": f"2024-01-0{day} 10:00:00+00:00", "close_rate": 51_000}
        | {"close_date": f"2024-01-0{day} 12:00:00+00:00", "close_timestamp": 1, "is_short": short}
        | {"profit_ratio": profit / 100, "profit_abs": profit}
        for day, short, profit in ((2, False, 1.798), (3, True, -2.202))
    ]
    per_pair = [{"key": "BTC/USDT", "trades": 2, "profit_total_abs": -0.404}]
    result = {"strategy": {"Mine": {"trades": trades, "results_per_pair": per_pair}}}
    statement = read(tmp_path, json.dumps(result | {"strategy_comparison": per_pair}), "a.json")
    assert (statement.tool, outcome(statement)) == ("freqtrade", (-0.40, [1, -1], 0))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(tmp_path / "a.json", "a.json")
        archive.writestr("a_config.json", "{}")
    assert edgeproof.judge(tmp_path / "a.zip").results[0].net_profit == pytest.approx(-0.404)


def test_vectorbts_open_trade_is_open_and_its_tries_are_not_added_up(tmp_path):
    text = """
Exit Trade Id,Column,Size,Entry Timestamp,Avg Entry Price,Entry Fees,Exit Timestamp,\
Avg Exit Price,Exit Fees,PnL,Return,Direction,Status,Position Id
0,0,10,2024-01-02,100,1,2024-01-05,103,1,28,0.028,Long,Closed,0
1,0,10,2024-01-08,104,1,2024-01-12,100,0,39,0.037,Short,Open,1
"""
    assert outcome(read(tmp_path, text)) == (28, [1], 1)
    with pytest.raises(InputError, match="several tries"):
        read(tmp_path, text.replace("1,0,10", "1,1,10"))


TRADINGVIEW = """Trade #,Type,Signal,Date/Time,Price USD,Contracts,Profit USD,Cum. Profit USD
3,Exit Long,Open,,,,,
3,Entry Long,Buy,2024-03-06 10:00,103,1,,
2,Exit Short,Close,2024-03-05 12:00,103,2,-4.2,5.7
2,Entry Short,Sell,2024-03-05 10:00,101,2,-4.2,5.7
1,Exit Long,Close,2024-03-04 12:00,110,1,9.9,9.9
1,Entry Long,Buy,2024-03-04 10:00,100,1,9.9,9.9
"""


def test_tradingviews_two_rows_are_one_trade(tmp_path):
    statement = read(tmp_path, TRADINGVIEW)
    assert (statement.net_profit, len(statement.trades)) == (5.7, 3)
    assert statement.closed.select("side", "entry_price").rows() == [(1, 100), (-1, 101)]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [(1, "has no trades"), (5, "earlier trades are missing"), (6, "one row for its entry")],
)
def test_tradingviews_list_must_be_whole(tmp_path, lines, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, "".join(TRADINGVIEW.splitlines(True)[:lines]))
