"""A plain list of trades accounts for itself, or is refused. It never gives another total."""

import random
from datetime import date, timedelta

import pytest

from edgeproof import InputError
from statements import outcome, read


def listed(header, *rows):
    """Each row gets a day of its own."""
    lines = [f"2024-01-{10 + day} 15:00,{row}" for day, row in enumerate(rows)]
    return "\n".join([f"exit_time,{header}", *lines, ""])


PRICED = "side,size,entry_price,exit_price"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (listed("side,action,pnl", "buy,TAKE_PROFIT,60", "sell,STOP_LOSS,-75"), (-15, [1, -1], 0)),
        (listed("side,type,pnl", "buy,Limit,60", "buy,Stop,-75", "buy,Limit,"), (-15, [1, 1], 0)),
        (listed("type,pnl", "sell,5", "buy limit,0", "buy,-2"), (3, [-1, 1], 0)),
        (listed("side,pnl", "DEAL_TYPE_SELL,1", "Verkauf,2", "Close Short,3"), (6, [-1] * 3, 0)),
        (listed("Richtung der Order,pnl", "Kauf,1", "Verkauf,2"), (3, [1, -1], 0)),
        (listed("side,pnl", "1,1", "-1,2"), (3, [1, -1], 0)),
        (listed(f"{PRICED},pnl", "0,1,10,12,2", "1,1,10,13,-3"), (-1, [1, -1], 0)),
        (listed(f"{PRICED},pnl", "1,1,10,12,2", "0,1,10,13,-3"), (-1, [1, -1], 0)),
        (listed("symbol,pnl", "ES,1", "ES,2"), (3, [None, None], 0)),
        (listed("entry_price,exit_price,pnl", "10,12,2", "10,13,-3"), (-1, [1, -1], 0)),
        (listed("side,status,pnl", "buy,Closed,4", "sell,Open,9"), (4, [1], 1)),
        (listed("side,pnl,fee", "buy,9,-2", "buy,9,-2", "buy,9,1"), (24, [1] * 3, 0)),
        (listed("side,pnl,fee", "buy,9,2", "buy,9,2", "buy,9,-1"), (24, [1] * 3, 0)),
        (listed("type,pnl", "buy,9", "Deposit,500", "Swap,-1", "Fee,2"), (6, [1], 0)),
        (listed("side,Art,pnl", "buy,,9", ",Auszahlung,-500"), (9, [1], 0)),
        (listed("type,pnl,comment", "buy,9,", "balance,-2,?", "balance,7,?"), (7, [1], 0)),
        (listed("symbol,pnl", "COST,9", "Deposit,500", "Total,9"), (9, [None], 0)),
        (listed("symbol,pnl,note", "A,9,", ",500,Deposit by card"), (9, [None], 0)),
        (listed("side,pnl,financing_cost", "buy,9,2", "buy,9,2"), (14, [1, 1], 0)),
        (listed("side,pnl", "buy,9", "sell,-4") + "Total,,5\n", (5, [1, -1], 0)),
    ],
)
def test_words_and_signs_are_read_for_what_they_say(tmp_path, text, expected):
    assert outcome(read(tmp_path, text)) == expected


@pytest.mark.parametrize(
    ("text", "net"),
    [
        (listed("pnl,fee", "10,2", "-5,2"), 1),
        (listed("gross_pnl,fee,pnl", "10,2,8", "-5,2,-7"), 1),
        (
            listed(
                "pnl,fee,Konto", *(f"{9 - 18 * (n % 2)},2,{909 - 9 * (n % 2)}" for n in range(7))
            ),
            9,
        ),
        (listed("pnl,fee,cum_pnl", "10,2,10", "-5,2,5"), 5),
        (listed("pnl,fee,cum_pnl", "10,2,8", "-5,2,1"), 1),
        (listed("pnl,fee,balance", "10,2,1010", "-5,2,1005", "1,2,1006"), 6),
        (listed("pnl,swap,balance", "10,2.5,1007.5", "-5,2.5,1000", "1,0,1001"), 1),
        (listed("pnl,fee", "10,2", "-5,2") + "Net profit,5\n", 5),
        (listed(f"{PRICED},pnl,fee", "buy,1,10,12,98,2", "sell,1,10,11,-52,2"), 46),
        (listed(f"{PRICED},pnl,fee", "buy,1,10,12,100,2", "sell,1,10,11,-50,2"), 46),
        # The running total is of the gross profits, as the prices show.
        (listed(f"{PRICED},pnl,fee,cum_pnl", "buy,1,1,3,100,2,100", "sell,1,1,2,-50,2,50"), 46),
        (listed("symbol,pnl,cum_pnl", "A,0.33,0.33", "A,0.33,0.67", "A,0.33,1.00"), 1),
    ],
)
def test_its_sums_or_its_prices_settle_whether_the_profit_is_net(tmp_path, text, net):
    assert read(tmp_path, text).net_profit == pytest.approx(net)


def test_profits_from_prices_are_put_in_one_currency(tmp_path):
    rows = ["EURUSD,buy,10000,1.10,1.09", "USDJPY,sell,10000,151,150"]
    statement = read(tmp_path, listed(f"symbol,{PRICED}", *rows))
    assert (statement.net_profit, statement.currency) == (pytest.approx(-100 + 1e4 / 150), "USD")
    with pytest.raises(InputError, match="not all in one currency"):
        read(tmp_path, listed(f"symbol,{PRICED}", *rows, "AUDNZD,buy,10000,1.1,1.2"))


def test_fills_are_paired_first_in_first_out(tmp_path):
    fills = ["buy,2,10,0.2", "buy,2,12,0.2", "sell,3,15,0.3", "sell,3,11,0.3", "buy,1,9,0.1"]
    statement = read(tmp_path, listed("side,qty,price,fee", *fills).replace("exit_time", "time"))
    closed = statement.closed
    assert closed["profit"].to_list() == pytest.approx([2 * 5 + 3, -1, 2])
    assert closed["charges"].to_list() == pytest.approx([-0.6, -0.2, -0.2])
    assert outcome(statement) == (13, [1, 1, -1], 1)


def test_a_bots_log_may_close_with_no_side(tmp_path):
    rows = ["BUY,100,", "STOP_LOSS,98,-2", "SELL,98,", "TAKE_PROFIT,95,3"]
    text = listed("action,price,pnl", *rows).replace("exit_time", "time")
    assert outcome(read(tmp_path, text)) == (1, [1, -1], 0)


TWICE = "exit_time,symbol,pnl\n2024-01-10,A,5\n2024-01-10,A,5\n2024-01-11,A,1\n"


def test_a_trade_that_is_listed_twice_counts_once_by_its_id(tmp_path):
    with_ids = "ticket,exit_time,pnl\n7,2024-01-10,5\n{},2024-01-10,5\n"
    assert [read(tmp_path, with_ids.format(second)).net_profit for second in (7, 8)] == [5, 10]
    assert [read(tmp_path, TWICE, repeats=rule).net_profit for rule in ("once", "count")] == [6, 11]


@pytest.mark.parametrize(
    ("text", "message", "remedy", "net"),
    [
        (TWICE, "row 3 repeats another", {"repeats": "once"}, 6),
        (listed("side,pnl", "buy,1", "up,2"), "row 3: 'up' under", {"column": "ignore=side"}, 3),
        (listed("side,pnl", "0,1", "1,2"), "sides as 0 or 1", {"column": "ignore=side"}, 3),
        (listed("side,pnl", "buy,1", ",500"), "row 3: the blank under 'side'", None, None),
        (listed("side,pnl", "buy,1", "buy,"), "row 3: a closed trade has no profit", None, None),
        (listed("side,pnl", "buy,1", "buy,2") + "Total,,9\n", "row 4: '9' under", None, None),
        (
            listed("type,pnl", "buy,9", "balance,-400"),
            "400.00 leaves the balance",
            {"debits": "withdrawals"},
            9,
        ),
        (
            listed("side,pnl,Spesen", "buy,9,2", "buy,9,3"),
            "'Spesen' may be a cost",
            {"column": "commission=Spesen"},
            13,
        ),
        (
            listed(f"{PRICED},Ertrag", "buy,1,10,12,100", "sell,1,10,11,-50"),
            "'Ertrag' may be it",
            {"column": "profit=Ertrag"},
            50,
        ),
        (
            listed(f"{PRICED},pnl", "sell,1,10,12,2", "buy,1,10,11,-1"),
            "the other sign",
            {"column": "closing_side=side"},
            1,
        ),
        (
            listed("side,pnl,balance", "buy,9,109", "buy,1,110", "buy,2,82"),
            "row 4: its 'balance' moves by -30.00",
            {"column": "ignore=balance"},
            12,
        ),
        (listed("symbol,pnl", "A,9", ",500"), "row 3: the blank under 'symbol'", None, None),
        (listed("id,a,b,pnl", "1,x,y,9", "2,x,y,3", "3,,,500"), "row 4: the blank", None, None),
        (listed("symbol,pnl", "A,9", "A,-1,250.00"), "row 3 has more cells", None, None),
        (listed("symbol,pnl,how", "A,9,win", "A,4,loss"), "Write losses below zero", None, None),
        (listed("symbol,pnl", *(f"A,{n * n}" for n in range(21))), "like a running", None, None),
        (listed("pnl,fee,fee coin", "9,1,BNB", "4,1,BNB"), "costs in BNB", None, None),
        (
            listed("type,price,pnl", "Entry long,1,9", "Exit long,2,9").replace("exit_", ""),
            "row 2: this row opens a trade, but has a profit",
            None,
            None,
        ),
        (listed(f"symbol,{PRICED}", "ESM4,buy,1,10,12"), "one point of ESM4", None, None),
    ],
)
def test_a_refusal_names_the_cell_and_its_remedy_works(tmp_path, text, message, remedy, net):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)
    assert remedy is None or read(tmp_path, text, **remedy).net_profit == net


def test_column_names_every_role(tmp_path):
    text = "a,b,c,d,e,f,g\n2024-01-10,2024-01-11,sell,X,9,1,-0.5\n"
    roles = ["entry_time", "exit_time", "side", "symbol", "profit", "commission", "swap"]
    statement = read(tmp_path, text, column=dict(zip(roles, "abcdefg", strict=True)))
    assert outcome(statement) == (7.5, [-1], 0)


NAMES = {
    "id": ["Ticket", "Trade ID", "Nr"],
    "entry_time": ["Open Time", "EntryTime", "Eröffnungszeit", "Début"],
    "exit_time": ["Close Time", "exit_date", "Schlusszeit", "Fin"],
    "symbol": ["Symbol", "Instrument", "Valeur"],
    "side": ["Type", "Side", "Market pos.", "Richtung", "Kierunek"],
    "size": ["Lots", "Qty", "Menge", "Taille"],
    "entry_price": ["Open Price", "Avg Entry Price", "Einstieg"],
    "exit_price": ["Close Price", "exit", "Ausstieg"],
    "commission": ["Commission", "Fees", "Gebühren", "Spesen"],
    "swap": ["Swap", "Financing", "Zinsen", "Report"],
    "profit": ["Profit", "P&L", "Gain/Loss in Dollars", "Gewinn", "Ergebnis"],
    "balance": ["Balance", "Saldo", "Stand"],
}
SIDES = [("buy", "sell"), ("Long", "Short"), ("Kauf", "Verkauf"), ("B", "S"), ("1", "-1")]
SIDES += [("0", "1"), ("DEAL_TYPE_BUY", "DEAL_TYPE_SELL"), ("Close Long", "Close Short")]
SIDES += [("hoch", "runter")]
DEPOSITS = ["Deposit", "Einzahlung", "balance", "Zugang"]


def disguised_statement(draw):
    """A right statement with its names, order, words and signs drawn at random, and its total."""
    words = draw.choice(SIDES)
    is_net = draw.random() < 0.5
    charge_sign = draw.choice([1, -1])
    short_sign = draw.choice([1, -1])
    balance = 10_000.0
    total = 0.0
    rows = []
    for number in range(12):
        day = date(2024, 3, 1) + timedelta(number)
        row = {"id": number + 100, "entry_time": f"{day} 09:00", "exit_time": f"{day} 16:00"}
        if number == 5 and draw.random() < 0.5:
            balance += 700
            rows.append(
                row | {"side": draw.choice(DEPOSITS), "profit": 700, "balance": f"{balance:.2f}"}
            )
            continue
        side = draw.choice([1, -1])
        size = draw.randint(1, 3)
        pips = draw.randint(-40, 40)
        swap = draw.choice([0, -0.85, 0.35]) * size
        gross = 10 * side * size * pips
        net = gross - 3.5 * size + swap
        total += net
        balance += net
        row |= {
            "symbol": "EURUSD",
            "side": words[side < 0],
            "size": size * (short_sign if side < 0 else 1),
        }
        row |= {"entry_price": "1.1000", "exit_price": f"{1.1 + pips / 1e4:.4f}"}
        row |= {"commission": charge_sign * 3.5 * size, "swap": f"{swap:.2f}"}
        rows.append(
            row | {"profit": f"{net if is_net else gross:.2f}", "balance": f"{balance:.2f}"}
        )
    roles = [role for role in NAMES if role != "balance" or draw.random() < 0.6]
    draw.shuffle(roles)
    # Most names are known ones, or nearly every statement would be refused.
    header = [draw.choice(NAMES[role][: None if draw.random() < 0.4 else -1]) for role in roles]
    separator = draw.choice(",;\t")
    lines = [[str(row.get(role, "")) for role in roles] for row in rows[:: draw.choice([1, -1])]]
    return "".join(separator.join(line) + "\n" for line in [header, *lines]), total


def test_a_disguised_statement_gives_its_total_or_is_refused(tmp_path):
    right = 0
    for seed in range(150):
        text, total = disguised_statement(random.Random(seed))
        try:
            statement = read(tmp_path, text)
        except InputError:
            continue
        assert statement.net_profit == pytest.approx(total, abs=0.005), text
        right += 1
    assert right > 60


@pytest.mark.parametrize(
    ("profits", "total"),
    [
        (['"-1,020,000"', '"1,000"', "500"], -1_018_500),
        (["-1.020.000", "1.000", "500"], -1_018_500),
        (['"1,02,000.50"', "-500"], 101_500.5),
        (["1'200", "-500", "2'150"], 2_850),
        (["\u2013120.50", "20"], -100.5),
    ],
)
def test_money_is_read_however_its_thousands_and_its_sign_are_written(tmp_path, profits, total):
    rows = [f"EURUSD,{profit}" for profit in profits]
    assert read(tmp_path, listed("symbol,profit", *rows)).net_profit == total


def test_a_dated_subtotal_is_no_trade(tmp_path):
    text = listed("symbol,profit", "A,10", "A,-30", "Daily total,-20", "B,5", "Daily total,5")
    assert read(tmp_path, text).net_profit == -15


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["symbol,profit", "Starting balance,5", "A,-30"], "may be no trade"),
        (["symbol,profit", "Initial capital,5000", "A,-30"], "may be no trade"),
        ([f"{PRICED},fee", "buy,100,100,112,0.1%"], "is a rate"),
        ([f"{PRICED},fee_rate", "buy,100,100,112,0.001"], "the rate of a cost"),
        (["side,size,price,avg price", "buy,10,100,99", "sell,10,90,92"], "two columns for price"),
        (["side,amount,price", "buy,1000,100", "sell,900,90"], "may be money"),
        (["side,Size (USD),price", "buy,1000,100", "sell,900,90"], "may be money"),
        (["side,size,price,proceeds", "buy,2,3.5,-700", "sell,2,2.5,500"], "for one point"),
        (
            [f"{PRICED},pnl"]
            + [f"buy,1,100,{100 + move},{total}" for move, total in [(9, 9), (-2, 7), (3, 10)]]
            + [f"buy,1,100,{100 + move},{total}" for move, total in [(-1, 9), (4, 13)]],
            "running total",
        ),
    ],
)
def test_a_number_that_may_be_something_else_is_a_question(tmp_path, lines, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, listed(*lines).replace("exit_time", "time"))


@pytest.mark.parametrize(
    "symbol", ["ES", "/ESH24", "CME_MINI:ES1!", "ES=F", "US30", "AAPL 240621C00190000"]
)
def test_what_may_be_a_contract_needs_its_multiplier(tmp_path, symbol):
    with pytest.raises(InputError, match="for one point"):
        read(tmp_path, listed(f"symbol,{PRICED}", f"{symbol},buy,2,100,90"))


@pytest.mark.parametrize("symbol", ["AAPL", "BRK.B", "NYSE:F", "7203.T", "M&M", "BTC", "ETH/USDT"])
def test_a_share_or_a_coin_needs_no_multiplier(tmp_path, symbol):
    assert read(tmp_path, listed(f"symbol,{PRICED}", f"{symbol},buy,2,100,90")).net_profit == -20


def test_fills_of_different_expiries_are_not_paired(tmp_path):
    rows = ["buy,5000,202403", "sell,5060,202406", "sell,4990,202403"]
    text = listed("symbol,size,multiplier,side,price,expiry", *(f"ES,1,50,{row}" for row in rows))
    assert outcome(read(tmp_path, text.replace("exit_time", "time"))) == (-500, [1], 1)


def test_credit_is_set_aside_only_if_it_was_lent(tmp_path):
    text = "date,type,pnl\n2024-03-01,credit,{}\n2024-03-04,buy,30\n2024-03-05,credit,-20\n"
    assert read(tmp_path, text.format(20)).net_profit == 30
    with pytest.raises(InputError, match="take out more than they put in"):
        read(tmp_path, text.format(0))


def fills(header, *rows):
    return listed(f"side,qty,price,{header}", *rows).replace("exit_time", "time")


@pytest.mark.parametrize(
    ("text", "net"),
    [
        (fills("Net Amount", "buy,10,50,-502", "sell,10,53,528"), 26),
        (fills("Amount", "buy,10,50,-500", "sell,10,53,529"), 29),
        (fills("Endbetrag", "sell,10,50,498", "buy,10,53,532"), -34),
        (fills("fee,Total", "buy,10,50,1,502", "sell,10,53,1,528"), 26),
        (fills("fee,Amount", "buy,10,50,1,501", "sell,10,53,1,529"), 28),
        (fills("fee,Amount", "buy,10,50,1,500", "sell,10,53,1,530"), 28),
        (fills("limit", "buy,1,50,51", "sell,1,53,52"), 3),
    ],
)
def test_the_cash_of_a_fill_shows_costs_that_no_column_lists(tmp_path, text, net):
    assert read(tmp_path, text).net_profit == pytest.approx(net)


@pytest.mark.parametrize(
    ("text", "message", "answer", "net"),
    [
        (
            listed("side,Ausgang,pnl", "buy,G,5", "buy,V,3", "sell,V,2"),
            "'V' under 'Ausgang' may mark a loss",
            "ignore=Ausgang",
            10,
        ),
        (
            listed(f"{PRICED},pnl", "buy,1,10,15,5", "buy,1,10,7,3"),
            "has losses by its prices",
            "ignore=pnl",
            2,
        ),
        (listed("pnl,Settled in", "5,USD", "-700,JPY"), "JPY, USD", "ignore=Settled in", -695),
        (
            fills("Outcome", "buy,1,40,Canceled", "buy,1,50,Filled", "sell,1,53,Filled"),
            "row 2: 'Canceled' under 'Outcome' may be a status",
            "status=Outcome",
            3,
        ),
    ],
)
def test_words_under_an_unknown_name_may_change_the_total(tmp_path, text, message, answer, net):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)
    assert read(tmp_path, text, column=answer).net_profit == net
