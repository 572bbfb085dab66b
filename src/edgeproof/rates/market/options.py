"""What a user may say about a market's curves, vols and correlations."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from edgeproof.rates.curves.conventions import CONVENTIONS, ConventionName
from edgeproof.rates.curves.discount import CurveType
from edgeproof.rates.units import VolType
from edgeproof.settings.declare import option
from edgeproof.settings.reading import LOWER_CASE, Options


class MarketOptions(Options):
    """How to read curves and vols, and what to assume where they are silent.

    `shift` is a fraction, so 2% is 0.02. `correlation` is a number from -1 to 1, or a CSV file.

    Example:
        >>> options = MarketOptions(rho=-0.2, nu=0.4, correlation=0.95)
    """

    convention: Annotated[ConventionName, LOWER_CASE] | None = option(
        "NAME", f"The swaps' calendar and day counts: {', '.join(CONVENTIONS)}."
    )
    curve_type: CurveType | None = option("TYPE", "par or zero, if the file does not say.")
    vol_type: VolType | None = option("TYPE", "normal or lognormal, likewise.")
    rho: Annotated[float, Field(gt=-1, lt=1)] | None = option(
        "X", "SABR's rho, for vols with no smile."
    )
    nu: Annotated[float, Field(ge=0, le=10)] | None = option(
        "X", "SABR's vol of vol, for vols with no smile."
    )
    beta: Annotated[float, Field(ge=0, le=1)] = option("X", "SABR's beta.", 0.0)
    shift: Annotated[float, Field(ge=0, le=0.1)] = option(
        "X", "Of lognormal vols and SABR: 0.02 for 2%.", 0.0
    )
    correlation: float | Path | None = option(
        "X", "Of swap rates: a number or a file. By default it is estimated."
    )

    @field_validator("correlation", mode="before")
    @classmethod
    def _number_or_file(cls, given: Any) -> Any:
        try:
            number = float(given)
        except (TypeError, ValueError):
            return given
        if not -1 <= number <= 1:
            raise ValueError(f"give a number from -1 to 1, or a file, not {given}")
        return number

    @model_validator(mode="after")
    def _whole_smile(self) -> Self:
        if self.rho is not None and self.nu is None:
            raise ValueError("`rho` has no effect without `nu`: give both")
        return self
