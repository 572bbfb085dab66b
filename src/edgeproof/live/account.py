"""The account that orders are sized for, and the options of `signal`."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, TypedDict

from pydantic import BeforeValidator

from edgeproof.data.instruments_file import facts_of, same_name
from edgeproof.errors import InputError, unknown
from edgeproof.live.holes import ClosedDays, ClosedOption, closed_field
from edgeproof.market.contracts import Contract
from edgeproof.market.currencies import is_currency
from edgeproof.market.instrument import find_pair
from edgeproof.market.units import parse_amount, parse_duration, parse_rate
from edgeproof.settings.declare import FileChoices, PathLike, option
from edgeproof.settings.file_options import FileOption, check_files_are_given, file_option_field
from edgeproof.settings.reading import Options, typed
from edgeproof.study.settings import CurrencyOption, Duration, InstrumentsOption, listed, pairs_in

_LARGEST_VOLATILITY = 2.0


def _volatility(text: str) -> float:
    if not 0 < (rate := parse_rate(text)) <= _LARGEST_VOLATILITY:
        raise InputError(f"{text!r} is not a yearly volatility such as 10%.")
    return rate


def _multipliers(given: object) -> dict[str, dict[str, str]]:
    """Give the facts that each multiplier states, by its instrument, or by "" if it is for any."""
    are_named = isinstance(given, Mapping) or all("=" in str(text) for text in listed(given))
    stated = {}
    for name, text in pairs_in(given) if are_named else [("", text) for text in listed(given)]:
        amount, currency = re.split(r"\s*(?=[A-Z]{3}$|$)", str(text).strip().upper(), maxsplit=1)
        if currency and not is_currency(currency):
            raise InputError(f"{text!r} is not the money for one point, such as 1000 or 1000EUR.")
        facts = {"multiplier": f"{parse_amount(amount):.12f}"}
        stated[name and same_name(name)] = facts | {"currency": currency} if currency else facts
    return stated


def _rates(given: object) -> dict[str, float]:
    rates = {find_pair(name): parse_amount(str(rate)) for name, rate in pairs_in(given)}
    if None in rates:
        raise InputError("write a pair and its price, such as GBPUSD=1.27.")
    return {str(pair): rate for pair, rate in rates.items()}


class AccountOptions(Options):
    capital: Annotated[float, typed(parse_amount)] | None = option(
        "AMOUNT", "Size the positions for this much money. By default the study's."
    )
    currency: CurrencyOption | None = option("CODE", "Of the capital. By default each trial's own.")
    target_vol: Annotated[float, typed(_volatility)] | None = option(
        "RATE", "Scale each trial to this yearly volatility, such as 10%."
    )
    file_option: FileOption = file_option_field("held:decimal=comma or instruments:sheet=FX")
    instruments: InstrumentsOption | None = option(
        "FILE", "Facts for the orders that the study was not given, such as a lot or a tick."
    )
    multiplier: Annotated[dict[str, dict[str, str]], BeforeValidator(_multipliers)] | None = option(
        "NAME=N", "A future's money for one point, such as BUND=1000EUR.", repeats=True
    )
    conversion: Annotated[dict[str, float], BeforeValidator(_rates)] | None = option(
        "PAIR=PRICE", "A rate into the account's currency, such as GBPUSD=1.27.", repeats=True
    )

    def restated(self, contract: Contract) -> Contract:
        """Give one of the study's contracts, with what these options state of it."""
        multipliers = self.multiplier or {}
        for_any = {} if contract.kind in ("pair", "yield") else multipliers.get("", {})
        contract = contract.stating(facts_of(self.instruments, contract.name))
        return contract.stating(multipliers.get(same_name(contract.name), for_any))

    def check_capital(self, *, in_the_study: bool) -> None:
        """Refuse the options that size positions, if there is no capital to size them from."""
        unused = self.model_fields_set & {
            "currency",
            "target_vol",
            "multiplier",
            "conversion",
            "held",
        }
        unused = {key for key in unused if getattr(self, key) is not None}
        if unused and not (self.capital or in_the_study):
            raise InputError(f"`{min(unused)}` sizes the positions, so it needs `capital` too.")

    def check_names(self, names: Sequence[str]) -> None:
        """Refuse facts that are about none of a study's instruments."""
        files = [key for key in ("held", "instruments") if getattr(self, key, None)]
        check_files_are_given(self.file_option, files)
        known = set(map(same_name, names))
        for name in sorted((self.multiplier or {}).keys() - {"", *known}):
            raise unknown("instrument in `multiplier`,", name, names)
        if self.instruments and not known & set(map(same_name, self.instruments)):
            raise InputError(
                f"`instruments` has no row for {', '.join(names[:10])}. Name its rows so."
            )


class SignalOptions(AccountOptions):
    held: Path | None = option("FILE", "What is held now, as instrument,units.")
    max_age: Annotated[int, typed(parse_duration)] | None = option(
        "TIME", "Give no order on a quote that is older than this, such as 3d."
    )
    closed: ClosedOption = closed_field()


class AccountKeywords(TypedDict, total=False):
    """The `AccountOptions`, as Python's keywords."""

    capital: float | str | None
    currency: str | None
    target_vol: float | str | None
    file_option: FileChoices | None
    instruments: PathLike | Mapping[str, Mapping[str, str | float]] | None
    multiplier: float | str | Sequence[str] | Mapping[str, float | str] | None
    conversion: str | Sequence[str] | Mapping[str, float] | None


class SignalKeywords(AccountKeywords, total=False):
    """The `SignalOptions`, as Python's keywords."""

    held: PathLike | None
    max_age: Duration | None
    closed: ClosedDays | None
