"""A linear rule whose binary-coded weights the quantum genetic algorithm evolves."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from edgeproof.arrays import Floats
from edgeproof.models.scaling import Scale
from edgeproof.search import QuantumGA
from edgeproof.search.limits import check_positive


class QGARegressor(RegressorMixin, BaseEstimator):
    """Minimises the squared error of a weighted sum of the inputs.

    `X` has shape (rows, inputs) and `y` (rows,), in any units. Forecasts are in `y`'s.

    Source: "High-Frequency Trading in Bond Returns", section 2.1, which gives only the optimiser.

    bits
        Qubits for each weight.
    largest_weight
        The bound on each weight, with the inputs and the target in standard deviations.

    Attributes after `fit`:

    coef_, intercept_
        The rule, in the data's units.
    history_
        The least squared error by generation, as a share of the target's variance. The rule with
        no weights is in the first population, so it starts at 1 or less.

    Example:
        >>> X = np.random.default_rng(0).normal(size=(600, 3))
        >>> model = QGARegressor(random_state=0).fit(X[:500], 0.5 * X[:500, 0])
        >>> model.predict(X[500:]).shape
        (100,)
    """

    def __init__(
        self,
        population: int = 40,
        generations: int = 300,
        bits: int = 10,
        largest_weight: float = 1.0,
        random_state: Any = None,
    ) -> None:
        self.population = population
        self.generations = generations
        self.bits = bits
        self.largest_weight = largest_weight
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        search = QuantumGA(self.population, self.generations, self.bits, seed)
        check_positive("largest_weight", self.largest_weight)
        rows, targets = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        table = np.column_stack([rows, targets]).astype(float, copy=False)
        varies = np.ptp(table, axis=0) > 0
        scale = Scale.of_deviation(table)
        standard = scale.apply(table)
        # The error depends on the rows only through these, so a generation costs the same
        # however many rows there are.
        moments = standard.T @ standard / len(standard)
        between, with_target, variance = moments[:-1, :-1], moments[:-1, -1], moments[-1, -1]

        def squared_errors(weights: Floats) -> Floats:
            errors: Floats = ((weights @ between - 2 * with_target) * weights).sum(axis=1)
            return errors + float(variance)

        bound = self.largest_weight * (varies[:-1] & varies[-1])
        found = search.minimise(squared_errors, -bound, bound, initial=np.zeros(len(bound)))
        self.coef_ = found.best * scale.unit[-1] / scale.unit[:-1]
        self.intercept_ = float(scale.origin[-1] - self.coef_ @ scale.origin[:-1])
        self.history_ = found.history
        return self

    def predict(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, order="C", reset=False)
        # A matrix product would round differently for different numbers of rows.
        forecasts: Floats = (rows * self.coef_).sum(axis=1) + self.intercept_
        return forecasts
