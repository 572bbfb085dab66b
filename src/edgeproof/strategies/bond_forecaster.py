"""What the ten bond forecasters share: their schedule, and their paper's measures."""

from typing import TypeVar

from edgeproof.evaluation.schedule import Stretch
from edgeproof.strategies.estimators import EstimatorStrategy, FeatureParameters

P = TypeVar("P", bound=FeatureParameters)


class BondForecaster(EstimatorStrategy[P]):
    """Fitted once on all the history before the start, as in the paper."""

    default_refit = Stretch()
    default_window = Stretch()
    fewest = 200
    slow = True
