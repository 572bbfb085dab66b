"""What the ten bond forecasters share: their schedule, their settings and their exhibits."""

from abc import abstractmethod
from typing import Any, TypeVar

from edgeproof.evaluation.exhibits import Exhibit
from edgeproof.evaluation.schedule import Stretch
from edgeproof.strategies.estimators import EstimatorStrategy, FeatureParameters

P = TypeVar("P", bound=FeatureParameters)


class BondForecaster(EstimatorStrategy[P]):
    """Fitted once on all the history before the start, as in the paper."""

    default_refit = Stretch()
    default_window = Stretch()
    fewest_rows = 200
    slow = True

    def settings(self) -> dict[str, Any]:
        """The parameters that belong to the estimator."""
        return self.parameters.model_dump(exclude={"lags"})

    def exhibits(self) -> list[Exhibit]:
        return [] if self.model is None else self.model_exhibits()

    @abstractmethod
    def model_exhibits(self) -> list[Exhibit]:
        """Of `model`, which is fitted."""
