"""Holidays and day counts, from QuantLib. It is loaded only when one is first needed."""

from collections import Counter
from collections.abc import Iterable
from datetime import date, timedelta
from functools import cache

import numpy as np

from edgeproof.arrays import Ints

_SERIAL_OF_1970 = 25_569
_FIRST_DAY = -25_000
_LAST_DAY = 83_000
"""QuantLib knows the years from 1901 to 2199. These are days since 1970 within them."""
_SETTLEMENT = {
    "USD": "UnitedStates.FederalReserve", "EUR": "TARGET", "GBP": "UnitedKingdom", "JPY": "Japan",
    "CHF": "Switzerland", "CAD": "Canada", "AUD": "Australia", "NZD": "NewZealand",
    "ARS": "Argentina", "BRL": "Brazil", "CLP": "Chile", "CNH": "HongKong", "CNY": "China.IB",
    "CZK": "CzechRepublic", "DKK": "Denmark", "HKD": "HongKong", "HRK": "Croatia", "HUF": "Hungary",
    "IDR": "Indonesia", "ILS": "Israel", "INR": "India", "ISK": "Iceland", "KRW": "SouthKorea",
    "MXN": "Mexico", "MYR": "Malaysia", "NOK": "Norway", "PHP": "Philippines", "PLN": "Poland",
    "RON": "Romania", "RSD": "Serbia", "RUB": "Russia", "SAR": "SaudiArabia", "SEK": "Sweden",
    "SGD": "Singapore", "THB": "Thailand", "TRY": "Turkey", "TWD": "Taiwan", "UAH": "Ukraine",
    "ZAR": "SouthAfrica", "XAU": "UnitedKingdom", "XAG": "UnitedKingdom", "XPT": "UnitedKingdom",
    "XPD": "UnitedKingdom",
}  # fmt: skip
"""The calendar on which each currency settles. One that QuantLib lacks settles on every weekday."""
_ACTUAL_365 = [
    "AUD",
    "CAD",
    "GBP",
    "HKD",
    "ILS",
    "INR",
    "JPY",
    "KRW",
    "MYR",
    "NZD",
    "PLN",
    "RUB",
    "SGD",
    "THB",
    "TWD",
    "ZAR",
]
"""The currencies whose overnight rates count actual days over 365. The rest count them over 360."""
_MARKETS = (
    *("UnitedStates.NYSE", "UnitedStates.GovernmentBond", "UnitedStates.FederalReserve", "TARGET"),
    *("UnitedKingdom.Exchange", "Germany.Xetra", "Japan", "Switzerland", "Canada.TSX"),
    *("Australia.ASX", "HongKong"),
)
_YEARS_OF_EVIDENCE = 4
_MOST_HOLIDAYS_WORKED = 0.25
"""A market may keep a calendar though it has rows on this share of its holidays."""


@cache
def _holidays(calendar: str, decade: int) -> Ints:
    """Give a calendar's weekday holidays in one stretch of 3,650 days, as days since 1970."""
    import QuantLib

    country, _, market = calendar.partition(".")
    kind = getattr(QuantLib, country, QuantLib.WeekendsOnly)  # an older QuantLib lacks a few
    first, last = np.clip([3650 * decade, 3650 * decade + 3649], _FIRST_DAY, _LAST_DAY).tolist()
    if first == last:
        return np.empty(0, np.int64)
    chosen = kind(getattr(kind, market)) if market else kind()
    dates = chosen.holidayList(*(QuantLib.Date(day + _SERIAL_OF_1970) for day in (first, last)))
    days = np.array([date.serialNumber() - _SERIAL_OF_1970 for date in dates], np.int64)
    return days[np.is_busday(days.astype("datetime64[D]"))]


def _between(calendar: str, first: int, last: int) -> Ints:
    decades = range(first // 3650, max(last, first) // 3650 + 1)
    days = np.concatenate([_holidays(calendar, decade) for decade in decades])
    return days[(days >= first) & (days <= last)]


def settlement_days(currencies: Iterable[str], first: int, last: int) -> np.busdaycalendar:
    """Give the days from `first` to `last` on which all of some currencies settle."""
    calendars = (_SETTLEMENT[currency] for currency in currencies if currency in _SETTLEMENT)
    shut = [day for calendar in calendars for day in _between(calendar, first, last).tolist()]
    return np.busdaycalendar(holidays=np.array(shut, "datetime64[D]"))


@cache
def days_in_year(currency: str) -> float:
    """Give the days over which a currency's overnight rate accrues in full."""
    import QuantLib

    counter = QuantLib.Actual365Fixed() if currency in _ACTUAL_365 else QuantLib.Actual360()
    day = QuantLib.Date(_SERIAL_OF_1970)
    return float(round(1 / counter.yearFraction(day, day + 1)))


def coming_holidays(days: Ints, until: int) -> Ints:
    """Give the holidays up to `until` that a daily series on these `days` can be expected to keep.

    It keeps the whole calendar of the market that explains most of its missing days, and any
    other yearly holiday that it has missed twice and never opened on.
    """
    last = int(days[-1])
    first = max(int(days[0]), last - 365 * _YEARS_OF_EVIDENCE)
    recent = days[days >= first].astype("datetime64[D]")
    if np.is_busday(recent).sum() >= np.busday_count(recent[0], np.datetime64(last + 1, "D")):
        return np.empty(0, np.int64)
    seen = set(days.tolist())
    coming = set[int]()
    most_explained = 1
    whole_calendar: list[int] = []
    for market in _MARKETS:
        past = _between(market, first, last).tolist()
        ahead = _between(market, last + 1, int(until)).tolist()
        worked = {rule for day in past if day in seen for rule in _yearly_rules(day)}
        if not worked and len(past) > most_explained:
            most_explained = len(past)
            whole_calendar = ahead
        missed = Counter(rule for day in past for rule in _yearly_rules(day) if rule not in worked)
        coming.update(day for day in ahead if any(missed[rule] > 1 for rule in _yearly_rules(day)))
    return np.array(sorted(coming.union(whole_calendar)), np.int64)


def possible_holidays(days: Ints, first: int, last: int) -> Ints:
    """Give the weekdays from `first` to `last` that a market open on earlier `days` may keep.

    They are the holidays of each calendar that it has mostly kept, those that most markets share,
    and any that it keeps each year.
    """
    since = max(int(days[0]), int(days[-1]) - 365 * _YEARS_OF_EVIDENCE)
    shut = coming_holidays(days, last).tolist()
    shared = Counter(day for market in _MARKETS for day in _between(market, first, last).tolist())
    shut += [day for day, markets in shared.items() if 2 * markets > len(_MARKETS)]
    for calendar in {*_MARKETS, *_SETTLEMENT.values(), "UnitedStates.Settlement"}:
        worked = np.isin(_between(calendar, since, int(days[-1])), days)
        if worked.sum() <= _MOST_HOLIDAYS_WORKED * len(worked):
            shut += _between(calendar, first, last).tolist()
    return np.unique(np.array(shut, np.int64))


def _yearly_rules(day: int) -> list[tuple[object, ...]]:
    """List the rules that could set a holiday on this day each year.

    They are its date, its place among its month's weekdays, and a weekday in the Easter season.
    """
    holiday = date(1970, 1, 1) + timedelta(day)
    weekday = holiday.weekday()
    rules: list[tuple[object, ...]] = [(holiday.month, holiday.day)]
    if (3, 20) <= (holiday.month, holiday.day) <= (4, 26):
        return [*rules, ("Easter", weekday)]
    is_last = (holiday + timedelta(7)).month != holiday.month
    rules.append((holiday.month, weekday, (holiday.day - 1) // 7))
    return [*rules, (holiday.month, weekday, "last")] if is_last else rules
