"""What a vendor's list of trades means without saying. Adding a vendor is adding an entry here."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from edgeproof.data.statements.vocabulary import words_in


@dataclass(frozen=True)
class Vendor:
    """A list is this vendor's if it has every column in `header`.

    Columns are named as `key_of` spells them.
    """

    name: str
    header: str = ""
    roles: dict[str, str] = field(default_factory=dict)
    """What columns mean here, where their names do not say."""
    is_net: bool | None = None
    """Whether its profits are already after its costs. The file's own sums overrule this."""
    signed_sizes: bool = False
    """A size below zero is a short or a sale, and any other is a long or a purchase."""
    date_order: str | None = None
    marks: str | None = None
    """A pattern for what it writes after a time, which is no part of it."""
    fills: str | None = None
    """The only kind of row that is a fill, in a log that also has orders and notices."""
    keep: tuple[str, str] | None = None
    """A column, and a pattern for its cell. Other rows only repeat these in more or less detail."""
    sections: tuple[str, ...] = ()
    """The tables to read, where each line starts with its table's name and Header or Data."""
    distinct: bool = False
    """Rows that are alike are different trades."""
    point_values: dict[str, float] = field(default_factory=dict)
    """Dollars for one point of each future, by its root."""


CME_POINT_VALUES = {
    root: value
    for value, roots in (
        (0.1, "MBT MET"),
        (0.5, "MYM"),
        (2, "MNQ"),
        (5, "MES YM M2K BTC"),
        (10, "MGC"),
        (20, "NQ"),
        (50, "ES RTY PL"),
        (100, "GC MCL EMD ZM"),
        (1_000, "CL ZB ZN ZF UB TN SIL"),
        (2_000, "ZT"),
        (5_000, "SI"),
        (6_250, "M6B"),
        (10_000, "NG M6A"),
        (12_500, "M6E"),
        (25_000, "HG"),
        (42_000, "RB HO"),
        (62_500, "6B"),
        (100_000, "6A 6C 6N"),
        (125_000, "6E 6S"),
        (500_000, "6M"),
        (12_500_000, "6J"),
    )
    for root in roots.split()
}
CME_ROOTS = {*CME_POINT_VALUES, "ZC", "ZS", "ZW", "LE", "HE", "QM"}
"""Grains and livestock may be priced in cents or in dollars, so their point values are asked."""
_INTERACTIVE_BROKERS = Vendor("Interactive Brokers", is_net=True, signed_sizes=True, distinct=True)

VENDORS = (
    Vendor("TradingView", "trade# type signal", {"trade#": "id"}, is_net=True),
    Vendor("TradingView", "tradenumber type signal", is_net=True),
    Vendor("NinjaTrader", "marketpos entryname exitname", is_net=True),
    Vendor(
        "NinjaTrader",
        "instrument action ex orderid",
        {"ex": "effect", "rate": "ignore"},
        point_values=CME_POINT_VALUES,
    ),
    Vendor("cTrader", "openingdirection"),
    Vendor("Sierra Chart", "tradetype entrydatetime maxopenquantity", marks=r"\s+[BE]P$"),
    Vendor(
        "Tradovate",
        "buyfillid sellfillid",
        {"buyfillid": "id", "sellfillid": "id", "pairedqty": "size", "contract": "symbol"}
        | dict.fromkeys(("timestamp", "tradedate", "product"), "ignore"),
        date_order="mdy",
    ),
    Vendor(
        "freqtrade",
        "pair openrate closerate stakeamount",
        {"profitabs": "profit", "closeprofitabs": "profit", "amount": "size"}
        | dict.fromkeys(("feeopen", "feeclose", "feeopencost", "feeclosecost"), "ignore")
        | dict.fromkeys(("opentimestamp", "closetimestamp", "fundingfees"), "ignore")
        | dict.fromkeys(("closeprofit", "realizedprofit"), "ignore"),
        is_net=True,
    ),
    Vendor(
        "Myfxbook",
        "opendate closedate action pips profit gain",
        {"gain": "ignore"},
        is_net=True,
        date_order="mdy",
    ),
    replace(
        _INTERACTIVE_BROKERS,
        header="fifopnlrealized",
        roles={"fifopnlrealized": "profit", "currencyprimary": "currency"}
        | dict.fromkeys(("cost", "closeprice", "opendatetime", "transactiontype"), "ignore")
        | dict.fromkeys(("ordertype", "description"), "ignore"),
        keep=("levelofdetail", "EXECUTION"),
    ),
    replace(
        _INTERACTIVE_BROKERS,
        header="header datadiscriminator tprice",
        roles={"tprice": "price"},
        keep=("datadiscriminator", "Order"),
        sections=(
            "Trades",
            "Deposits & Withdrawals",
            "Fees",
            "Interest",
            "Dividends",
            "Withholding Tax",
        ),
    ),
    Vendor(
        "OANDA",
        "ticket transactiontype details pl balance",
        # Its profit is already after these.
        dict.fromkeys(("estimatedspreadcost", "spreadcost", "conversionfee"), "ignore"),
        is_net=False,
        fills="ORDER_FILL",
        keep=("ticket", ".+"),
    ),
    Vendor("backtesting.py", "entrybar exitbar pnl", is_net=True, signed_sizes=True, distinct=True),
    Vendor("vectorbt", "avgentryprice entryfees pnl", {"column": "variant"}, is_net=True),
    Vendor("raptorbt", "entryidx exitidx pnl returnpct direction", is_net=True),
)
PLAIN_LIST = Vendor("a list of trades")


def key_of(name: str) -> str:
    """A column's name with no case, spaces or punctuation."""
    return "".join(words_in(name)) + "#" * name.rstrip().endswith("#")


def vendor_of(names: Sequence[str]) -> Vendor:
    keys = set(map(key_of, names))
    return next((vendor for vendor in VENDORS if {*vendor.header.split()} <= keys), PLAIN_LIST)
