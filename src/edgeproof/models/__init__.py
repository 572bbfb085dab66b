"""scikit-learn estimators on arrays, usable with no other part of edgeproof."""

from edgeproof.models.anfis import ANFISRegressor
from edgeproof.models.states import (
    SMBMAClassifier,
    SMBRClassifier,
    SMBTRClassifier,
    binary_average,
    break_even_probability,
    lagged_moves,
)

__all__ = [
    "ANFISRegressor",
    "SMBMAClassifier",
    "SMBRClassifier",
    "SMBTRClassifier",
    "binary_average",
    "break_even_probability",
    "lagged_moves",
]
