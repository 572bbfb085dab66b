"""The strategies' parameters, and one fit with them."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from edgeproof.arrays import Floats
from edgeproof.models.anfis import ANFISRegressor
from edgeproof.models.anfis.least_squares import MOST_UNKNOWNS
from edgeproof.models.anfis.rules import CLUSTER_CLIP
from edgeproof.models.scaling import Winsoriser
from edgeproof.settings.reading import LOWER_CASE, Options
from edgeproof.strategies.labels import LabelOption
from edgeproof.validation.samples import Samples

_MOST_EPOCHS = 80
_PATIENCE = 5
_FEWEST_CLUSTERS = 4
_GRID_CLIP = 0.1
"""A grid's outer bells start at this quantile from each end. At the extremes of returns, they
would leave every ordinary row firing the rules alike."""
_WILD_TAIL = 0.002


class AnfisParameters(Options):
    epochs: int | None = Field(
        None, ge=1, le=10_000, description="passes over the rows; unset, chosen on checking rows"
    )
    inputs: Annotated[Literal["changes", "levels"], LOWER_CASE] = Field(
        "changes", description="changes in price, or levels as in the paper"
    )
    lags: int = Field(4, ge=1, le=64, description="how many inputs")
    memberships: int = Field(2, ge=1, description="bells for each input, in a grid of rules")
    rules: Annotated[Literal["grid", "subtractive"], LOWER_CASE] = Field(
        "grid", description="grid, or subtractive for one rule to a cluster"
    )
    learning: Annotated[
        Literal["hybrid", "gradient", "least-squares-then-gradient", "sequential"], LOWER_CASE
    ] = Field("hybrid", description="hybrid, gradient, least-squares-then-gradient or sequential")
    ridge: float | None = Field(
        None, gt=0, description="the penalty on the linear parts; unset, chosen on checking rows"
    )
    rule: Annotated[Literal["hold", "trigger"], LOWER_CASE] = Field(
        "hold", description="hold, or trigger to turn only past an earlier forecast"
    )
    dead_band: bool = Field(False, description="skip forecasts smaller than a round trip's cost")
    label: LabelOption = None


class Fit:
    """An ANFIS on inputs and returns of unit size.

    Changes are winsorised, so that a bad print neither sets a slope nor is extrapolated. Levels
    are read as they are, as in the paper.
    """

    def __init__(
        self, settings: AnfisParameters, rows: Samples, check: Samples | None = None
    ) -> None:
        linear = settings.memberships**settings.lags * (settings.lags + 1)
        if settings.rules == "grid" and linear > MOST_UNKNOWNS:
            rows = rows[-MOST_UNKNOWNS:]  # least squares then has an unknown for each row
        self.settings = settings
        self.rows = rows
        self.centre = rows.features.mean()
        self.size = rows.features.std() or 1.0
        self.unit = float(np.sqrt(np.mean(rows.label**2))) or 1.0
        labels = rows.label
        self._wild = None
        if settings.inputs == "changes":
            self._wild = Winsoriser.learn(labels[:, None], _WILD_TAIL)
            labels = self._wild.clip(labels)
        self.model = _estimator(settings)
        checking = () if check is None else (self._scaled(check.features), check.label / self.unit)
        self.model.fit(self._scaled(rows.features), labels / self.unit, *checking)

    def _scaled(self, features: Floats) -> Floats:
        tamed = self._wild.clip(features) if self._wild else features
        return np.asarray((tamed - self.centre) / self.size)

    def forecast(self, features: Floats) -> Floats:
        return np.asarray(self.unit * self.model.predict(self._scaled(features)))


def _estimator(settings: AnfisParameters) -> ANFISRegressor:
    grid_clip = _GRID_CLIP if settings.inputs == "changes" else 0.0
    return ANFISRegressor(
        n_memberships=settings.memberships,
        rules=settings.rules,
        learning=settings.learning,
        epochs=settings.epochs or _MOST_EPOCHS,
        patience=None if settings.epochs else _PATIENCE,
        ridge=settings.ridge,
        clip=CLUSTER_CLIP if settings.rules == "subtractive" else grid_clip,
        fewest_rules=_FEWEST_CLUSTERS,
    )
