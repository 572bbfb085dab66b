"""The swaption recommender's eleven models, each tuned on folds of its own training rows."""

from edgeproof.models.nested.families import CADENCE, MODELS
from edgeproof.models.nested.regressor import NestedRegressor

__all__ = ["CADENCE", "MODELS", "NestedRegressor"]
