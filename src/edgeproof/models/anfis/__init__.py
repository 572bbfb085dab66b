"""Jang's adaptive neuro-fuzzy inference system, as a scikit-learn regressor."""

from edgeproof.models.anfis.estimator import ANFISRegressor
from edgeproof.models.anfis.rules import check_rule_count, subtractive_clusters

__all__ = ["ANFISRegressor", "check_rule_count", "subtractive_clusters"]
