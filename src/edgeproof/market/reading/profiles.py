"""What a vendor's files mean without saying. Adding a format is adding an entry here."""

import re
from dataclasses import dataclass, field

from edgeproof.market.reading.headers import plain
from edgeproof.market.reading.sheets import Sheet


@dataclass(frozen=True)
class Profile:
    """Any one of `header`, `row` and `file` picks the profile."""

    name: str
    header: str | None = None
    """Column names that must all be there, as `plain` spells them."""
    row: str | None = None
    """A pattern for the first row of a file with no header, with commas between its cells."""
    file: str | None = None
    """A pattern found in the file's name."""

    roles: dict[str, str | None] = field(default_factory=dict)
    """What columns mean here, where that differs from their names. None leaves one out."""
    zone: str | None = None
    date_order: str | None = None
    epoch_is_wall_clock: bool = False
    spread_in_points: bool = False
    quotes_carry_forward: bool = False
    """An empty bid or ask means that it has not changed."""
    one_symbol: bool = False
    yields: bool = False
    void: tuple[str, ...] = ()
    """Values of the `status` column that take a row back."""
    pads_closed_hours: bool = False
    """While the market is shut it writes flat bars with no volume."""
    compounding: str | None = None
    """Of a curve: `par` or `zero`."""

    def fits(self, sheet: Sheet) -> bool:
        if self.file and re.search(self.file, sheet.file_name, re.IGNORECASE):
            return True
        if any(sheet.names):
            return bool(self.header) and {*(self.header or "").split()} <= {
                *map(plain, sheet.names)
            }
        first = next((row for row in sheet.sample.head(20).iter_rows() if row[0]), ())
        return bool(self.row and re.fullmatch(self.row, ",".join(filter(None, first))))


_NEW_YORK = "America/New_York"

PROFILES = (
    Profile("Dukascopy .bi5", file=r"\.bi5$", pads_closed_hours=True),
    # HistData's site says that it ignores daylight saving. Its files do not.
    Profile(
        "HistData",
        row=r"\d{8} \d{6}(\d{3})?,[\d.,]+,0",
        file=r"^(DAT|HISTDATA_COM)_(ASCII|MT|XLSX)_",
        zone=_NEW_YORK,
    ),
    Profile("TrueFX", row=r"[A-Z]{3}/[A-Z]{3},\d{8} [\d:.]+,[\d.,]+", zone="UTC", one_symbol=True),
    Profile("MetaTrader 4", row=r"\d{4}\.\d\d\.\d\d,\d\d:\d\d,[\d.,]+"),
    Profile("Binance", row=r"\d{13}(\d{3})?(,[\d.]+){11}"),
    Profile(
        "MetaTrader 5 bars", header="tickvol spread", roles={"vol": None}, spread_in_points=True
    ),
    Profile(
        "MetaTrader 5 bars",
        header="tickvolume spread",
        spread_in_points=True,
        epoch_is_wall_clock=True,
    ),
    Profile(
        "MetaTrader 5 ticks",
        header="timemsc bid ask",
        roles={"time": None, "timemsc": "time"},
        epoch_is_wall_clock=True,
    ),
    Profile("MetaTrader 5 ticks", header="date time bid ask last", quotes_carry_forward=True),
    Profile("Dukascopy", header="gmttime", date_order="dmy", pads_closed_hours=True),
    Profile("Dukascopy", header="localtime", date_order="dmy", pads_closed_hours=True),
    Profile("Dukascopy", header="time ask bid askvolume bidvolume", date_order="dmy"),
    Profile("FXCM", header="bidopen askopen tickqty", zone="UTC"),
    Profile(
        "FINRA TRACE",
        header="cusip status price",
        zone=_NEW_YORK,
        date_order="mdy",
        void=("cancel", "cancelled", "canceled", "reversal"),
    ),
    Profile("yfinance", header="adjclose stocksplits"),
    # Without an adjusted close beside them, its prices already include the dividends.
    Profile("yfinance", header="dividends stocksplits", roles={"dividends": None}),
    Profile("Investing.com yields", file=r"bond.yield.historical", yields=True),
    Profile("TradingView yields", file=r"^TVC_[A-Z]{2}\d\dM?Y", yields=True),
    Profile("US Treasury", header="date 3mo 10yr", date_order="mdy", compounding="par"),
    Profile("ECB", header="date timeperiod", compounding="zero"),
    Profile("ECB", header="timeperiod obsvalue datatypefm", compounding="zero"),
    Profile("Fed H.15", header="timeperiod", compounding="par"),
    Profile("FRED", header="observationdate", compounding="par"),
)
_BY_NAMES_ALONE = Profile("a plain table")


def profile_of(sheet: Sheet) -> Profile:
    return next((profile for profile in PROFILES if profile.fits(sheet)), _BY_NAMES_ALONE)
