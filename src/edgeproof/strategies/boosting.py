"""`boosting`, the standard non-linear learner that the papers' forecasters have to beat."""

from pydantic import Field

from edgeproof.engine.diagnostics import Diagnostic, LinesDiagnostic
from edgeproof.engine.strategy import Inputs
from edgeproof.models.boosted_trees import MOST_TREES, BoostedTreesRegressor
from edgeproof.strategies.bond_forecaster import BondForecaster
from edgeproof.strategies.estimators import FeatureParameters


class BoostingParameters(FeatureParameters):
    time_of_day: bool = Field(True, description="whether it also reads the time of day")
    trees: int = Field(300, ge=1, le=MOST_TREES, description="the most trees that are tried")
    depth: int = Field(3, ge=1, le=16, description="the most splits on the way to a leaf")
    learning_rate: float = Field(0.05, gt=0, le=1, description="each tree's weight")


class Boosting(BondForecaster[BoostingParameters]):
    """Fitted on the same schedule as the bond forecasters, so that they compare fairly."""

    summary = "Gradient-boosted trees on past returns, indicators and the time of day."
    Parameters = BoostingParameters
    reads = Inputs.SERIES

    def estimator(self) -> BoostedTreesRegressor:
        return self.configured(BoostedTreesRegressor)

    def model_diagnostics(self) -> list[Diagnostic]:
        errors = self.model.checking_errors_
        curve = LinesDiagnostic(
            "Error by number of trees",
            "On the latest quarter of the latest fit's rows, where forecasting their mean scores "
            f"1. The fit kept {self.model.booster_.n_iter_} trees.",
            list(range(1, len(errors) + 1)),
            {"latest quarter": errors.tolist()},
            "trees",
            "squared error over variance",
        )
        return [curve]
