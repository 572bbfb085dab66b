"""Support vector regression, with the kernel and its constants picked by a genetic algorithm."""

import warnings
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.model_selection import TimeSeriesSplit
from sklearn.svm import SVR
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from edgeproof.arrays import Floats, Ints
from edgeproof.errors import InputError
from edgeproof.models.scaling import Scale
from edgeproof.search import GeneticAlgorithm
from edgeproof.search.limits import check_count

KERNELS = ("linear", "rbf", "poly")
MOST_ROWS = 20_000
FOLDS = 2
FOLD_ROWS = 1_000
SEARCH_STEPS, FINAL_STEPS = 10, 200
"""The solver's limit for each row. Without one, a large C on noise takes minutes."""

# The genes: kernel, log10 C, epsilon, log10 of gamma times the inputs, degree, coef0.
LOWER = np.array([0.0, -2.0, 0.05, -1.5, 2.0, 0.0])
UPPER = np.array([3.0, 1.0, 1.0, 0.5, 4.0, 2.0])
STARTS = np.array(
    [
        [0.5, -1.5, 0.5, 0.0, 2.5, 1.0],
        [1.5, 0.0, 0.1, 0.0, 2.5, 1.0],
        [2.5, -0.7, 0.5, -0.2, 2.5, 0.5],
    ]
)
"""One for each kernel, so that a small population tries all. The second is `SVR`'s default."""


class Candidate(NamedTuple):
    """A chromosome, decoded into `SVR`'s settings."""

    kernel: str
    C: float
    epsilon: float
    gamma: float
    degree: int
    coef0: float

    @classmethod
    def of(cls, genes: Floats, inputs: int) -> Self:
        """The kernel gene dominates: constants that its kernel does not read are fixed."""
        kind, log_c, epsilon, log_gamma, degree, coef0 = genes.tolist()
        kernel = KERNELS[min(int(kind), len(KERNELS) - 1)]
        gamma = 1.0 if kernel == "linear" else 10**log_gamma / inputs
        polynomial = (min(int(degree), 3), coef0) if kernel == "poly" else (1, 0.0)
        return cls(kernel, 10**log_c, epsilon, gamma, *polynomial)


class SVMGARegressor(RegressorMixin, BaseEstimator):
    """An SVR on the latest rows, tuned by its squared error on folds in time order.

    Inputs and target are standardised inside the fit. The cost does not grow with the history.

    population, generations, selection
        The genetic algorithm's. "mixed" selection is elitist, roulette and Boltzmann together.
    max_rows
        The final machine learns from this many of the latest rows.
    cv
        Pairs of training and test indices, in time order; by default five expanding folds. The
        search reads the last two, and of each the 1,000 rows on either side of its boundary.

    Attributes after `fit`, in standardised units:

    best_params_, machine_
        The winning settings, and the `SVR` fitted with them.
    history_
        The least mean squared error (eq. 62), as the search went on.
    """

    machine_: SVR
    _inputs: Scale
    _target: Scale

    def __init__(
        self,
        population: int = 10,
        generations: int = 6,
        selection: str = "mixed",
        max_rows: int = 5_000,
        cv: Iterable[tuple[Ints, Ints]] | None = None,
        random_state: int | None = None,
    ) -> None:
        self.population = population
        self.generations = generations
        self.selection = selection
        self.max_rows = max_rows
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: Any) -> Self:
        check_count("max_rows", self.max_rows, 2, MOST_ROWS)
        seed = check_random_state(self.random_state).randint(2**31)
        search = GeneticAlgorithm(
            self.population, self.generations, selection=self.selection, seed=seed
        )
        rows, targets = validate_data(
            self, X, y, dtype=float, order="C", y_numeric=True, ensure_min_samples=3
        )
        latest = slice(-self.max_rows, None)
        self._inputs = Scale.of_deviation(rows[latest])
        self._target = Scale.of_deviation(targets[latest].astype(float))
        rows, targets = self._inputs.apply(rows), self._target.apply(targets.astype(float))
        folds, inputs = self._folds(len(rows)), rows.shape[1]

        @cache
        def error(candidate: Candidate) -> float:
            return float(np.mean([_fold_error(candidate, rows, targets, *fold) for fold in folds]))

        found = search.minimise(
            lambda population: np.array([error(Candidate.of(row, inputs)) for row in population]),
            LOWER,
            UPPER,
            initial=STARTS[: self.population],
        )
        self.best_params_ = Candidate.of(found.best, inputs)._asdict()
        self.history_ = np.asarray(found.history)
        self.machine_ = SVR(**self.best_params_, max_iter=FINAL_STEPS * len(rows[latest]))
        self.machine_.fit(rows[latest], targets[latest])
        return self

    def predict(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "machine_")
        rows = validate_data(self, X, dtype=float, reset=False)
        return self._target.restore(self.machine_.predict(self._inputs.apply(rows)))

    def _folds(self, count: int) -> list[tuple[Ints, Ints]]:
        if not (self.cv is None or isinstance(self.cv, Iterable)):
            raise InputError(f"cv must be pairs of training and test indices, not {self.cv!r}.")
        given = self.cv
        if given is None:
            given = TimeSeriesSplit(min(5, count - 1)).split(np.empty(count))
        pairs = [(np.sort(train), np.sort(test)) for train, test in given]
        if not pairs or not all(
            len(train) and len(test) and 0 <= train[0] <= train[-1] < test[0] <= test[-1] < count
            for train, test in pairs
        ):
            raise InputError(
                "cv needs at least one fold, each with its test rows after all its training "
                f"rows, and within the {count:,} rows. Leave it unset for such folds."
            )
        return [(train[-FOLD_ROWS:], test[:FOLD_ROWS]) for train, test in pairs[-FOLDS:]]


def _fold_error(
    candidate: Candidate, rows: Floats, targets: Floats, train: Ints, test: Ints
) -> float:
    """Whole kernel matrices from NumPy are quicker than libsvm's, made an entry at a time."""

    def kernel(left: Ints, right: Ints) -> Any:
        settings = candidate._asdict()
        return pairwise_kernels(
            rows[left], rows[right], candidate.kernel, filter_params=True, **settings
        )

    machine = SVR(
        kernel="precomputed",
        C=candidate.C,
        epsilon=candidate.epsilon,
        tol=0.01,
        max_iter=SEARCH_STEPS * len(train),
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # it is judged on what it reached
        machine.fit(kernel(train, train), targets[train])
    forecasts = machine.intercept_
    if len(machine.support_):
        forecasts = forecasts + kernel(test, train[machine.support_]) @ machine.dual_coef_[0]
    return float(np.mean((forecasts - targets[test]) ** 2))
