"""ANFIS on subtractive clusters, with the radii picked by the double-chain quantum GA."""

import math
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from edgeproof.arrays import Floats
from edgeproof.models.anfis import ANFISRegressor
from edgeproof.models.anfis.estimator import MOST_EPOCHS
from edgeproof.models.scaling import Scale
from edgeproof.search import DoubleChainQuantumGA
from edgeproof.search.limits import check_count

LEAST_RADIUS, USUAL_RADIUS, MOST_RADIUS = 0.15, 0.5, 2.0
SEARCH_ROWS = 3_000
LATER_SHARE = 0.5


class ANFISQGARegressor(RegressorMixin, BaseEstimator):
    """Evolves a cluster radius for each input, and then trains an ANFIS with those radii.

    Rows are in time order. The search reads the latest 3,000: a candidate is clustered and
    solved by least squares on their earlier half, and scored on the later.

    population, generations
        The quantum GA's effort. Each chromosome holds two candidates.
    epochs, ridge
        Those of `ANFISRegressor`. Only the winner runs the epochs, on every row.

    Attributes after `fit`:

    radii_
        One for each input, in shares of its range.
    anfis_
        The fitted `ANFISRegressor`, with its rules.
    history_
        The least mean squared error over the target's variance, as the search went on.
    """

    anfis_: ANFISRegressor

    def __init__(
        self,
        population: int = 10,
        generations: int = 6,
        epochs: int = 10,
        ridge: float = 10.0,
        random_state: int | None = None,
    ) -> None:
        self.population = population
        self.generations = generations
        self.epochs = epochs
        self.ridge = ridge
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: Any) -> Self:
        check_count("epochs", self.epochs, 1, MOST_EPOCHS)
        seed = check_random_state(self.random_state).randint(2**31)
        search = DoubleChainQuantumGA(self.population, self.generations, seed=seed)
        rows, targets = validate_data(self, X, y, dtype=float, y_numeric=True, ensure_min_samples=2)
        latest, answers = rows[-SEARCH_ROWS:], targets[-SEARCH_ROWS:].astype(float)
        answers = Scale.of_deviation(answers).apply(answers)
        cut = len(latest) - math.ceil(LATER_SHARE * len(latest))

        @cache
        def error(*radii: float) -> float:
            candidate = self._anfis(np.array(radii), epochs=1).fit(latest[:cut], answers[:cut])
            return float(np.mean((candidate.predict(latest[cut:]) - answers[cut:]) ** 2))

        each = np.ones(rows.shape[1])
        found = search.minimise(
            lambda population: np.array([error(*radii) for radii in population]),
            LEAST_RADIUS * each,
            MOST_RADIUS * each,
            initial=USUAL_RADIUS * each[None],
        )
        self.radii_, self.history_ = found.best, np.asarray(found.history)
        self.anfis_ = self._anfis(self.radii_, self.epochs).fit(rows, targets)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "anfis_")
        return self.anfis_.predict(validate_data(self, X, dtype=float, reset=False))

    def _anfis(self, radii: Floats, epochs: int) -> ANFISRegressor:
        return ANFISRegressor(rules="subtractive", radius=radii, epochs=epochs, ridge=self.ridge)
