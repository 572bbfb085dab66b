"""Support vector regression, with the kernel and its constants picked by a genetic algorithm."""

import warnings
from collections.abc import Iterable
from functools import cache, reduce
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import TimeSeriesSplit
from sklearn.svm import SVR
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from edgeproof.arrays import Floats, Ints, compiled
from edgeproof.errors import InputError
from edgeproof.fast_math import exp
from edgeproof.models.relevance import Relevance, term_values
from edgeproof.models.scaling import Scale
from edgeproof.search import GeneticAlgorithm
from edgeproof.search.limits import check_count

KERNELS = ("linear", "rbf", "poly")
MOST_ROWS = 20_000
FOLDS = 2
_BEST_TERMS = 3
FOLD_ROWS = 1_000
SEARCH_STEPS, FINAL_STEPS = 10, 200
"""The solver's limit for each row. Without one, a large C on noise takes minutes."""
INPUT_CHARGE = 4.0
"""For each input read, in rows' worth of squared error, so that one must earn its place."""

# The genes: kernel, log10 C, epsilon, log10 of gamma times the inputs, degree, coef0, and the
# power to which the number of inputs is raised to give how many are read.
LOWER = np.array([0.0, -2.0, 0.05, -1.5, 2.0, 0.0, 0.0])
UPPER = np.array([3.0, 1.0, 1.0, 0.5, 4.0, 2.0, 1.25])
STARTS = np.array(
    [
        [0.5, -1.5, 0.5, 0.0, 2.5, 1.0, 1.0],
        [1.5, 0.0, 0.1, 0.0, 2.5, 1.0, 1.0],
        [2.5, -0.7, 0.5, -0.2, 2.5, 0.5, 1.0],
        [1.5, 0.0, 0.5, -0.7, 2.5, 1.0, 0.0],
        [1.5, 0.0, 0.5, 0.0, 2.5, 1.0, 0.35],
    ]
)
"""One for each kernel, so that a small population tries all, and two with few inputs. The
second is `SVR`'s default."""


class Candidate(NamedTuple):
    """A chromosome, decoded into how many inputs it reads and `SVR`'s settings."""

    inputs: int
    kernel: str
    C: float
    epsilon: float
    gamma: float
    degree: int
    coef0: float

    @classmethod
    def of(cls, genes: Floats, inputs: int) -> Self:
        """The kernel gene dominates: constants that its kernel does not read are fixed."""
        kind, log_c, epsilon, log_gamma, degree, coef0, breadth = genes.tolist()
        inputs = round(inputs ** min(breadth, 1))
        kernel = KERNELS[min(int(kind), len(KERNELS) - 1)]
        gamma = 1.0 if kernel == "linear" else 10**log_gamma / inputs
        polynomial = (min(int(degree), 3), coef0) if kernel == "poly" else (1, 0.0)
        return cls(inputs, kernel, 10**log_c, epsilon, gamma, *polynomial)

    def settings(self) -> dict[str, str | float]:
        return dict(zip(self._fields[1:], self[1:], strict=True))


class Fold(NamedTuple):
    """Its columns are terms, in order of relevance by the training rows alone."""

    rows: Floats
    targets: Floats
    test_rows: Floats
    test_targets: Floats


class SVMGARegressor(RegressorMixin, BaseEstimator):
    """An SVR on the latest rows, tuned by its squared error on folds in time order.

    `X` has shape (rows, inputs) and `y` (rows,), in any units. Forecasts are in `y`'s.

    Source: "High-Frequency Trading in Bond Returns", appendix 1.3, eqs. 60 to 62.

    Inputs and target are standardised inside the fit. The cost does not grow with the history.
    A kernel weighs all its inputs alike, so the search also picks how many of the most relevant
    it reads. A pair that is among the three best terms is one more input, as its product.

    population, generations, selection
        The genetic algorithm's. "mixed" selection is elitist, roulette and Boltzmann together.
    max_rows
        The final machine learns from this many of the latest rows.
    cv
        Pairs of training and test indices, in time order; by default five expanding folds. The
        search reads the last two, and of each the 1,000 rows on either side of its boundary.

    Attributes after `fit`, in standardised units:

    terms_, best_params_, machine_
        The winner's inputs and settings, and the `SVR` fitted with them. An input is a pair of
        columns that are multiplied, or one column given twice.
    offset_
        Added to the machine's forecasts, so that their mean is the target's. An SVR's own
        intercept is akin to a median, which prices on a grid of ticks put far from the mean.
    history_
        The least mean squared error (eq. 62) with its charge for inputs, as the search went on.

    Example:
        >>> X = np.random.default_rng(0).normal(size=(600, 3))
        >>> model = SVMGARegressor(random_state=0).fit(X[:500], X[:500, 0] * X[:500, 1])
        >>> model.predict(X[500:]).shape
        (100,)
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
        folds = [self._fold(rows, targets, *pair) for pair in self._pairs(len(rows))]
        inputs = rows.shape[1] + _BEST_TERMS  # at most, if all of those are products
        tested = sum(len(fold.test_targets) for fold in folds)

        @cache
        def error(candidate: Candidate) -> float:
            charge = 1 + INPUT_CHARGE * candidate.inputs / tested
            return charge * float(np.mean([_fold_error(candidate, fold) for fold in folds]))

        with config_context(assume_finite=True, skip_parameter_validation=True):  # checked above
            found = search.minimise(
                lambda genes: np.array([error(Candidate.of(row, inputs)) for row in genes]),
                LOWER,
                UPPER,
                initial=STARTS[: self.population],
            )
        winner = Candidate.of(found.best, inputs)
        self.best_params_, self.history_ = winner.settings(), np.asarray(found.history)
        rows, targets = rows[latest], targets[latest]
        self.terms_ = _ranked_terms(rows, targets)[: winner.inputs]
        rows = term_values(rows, self.terms_)
        self.machine_ = SVR(**self.best_params_, max_iter=FINAL_STEPS * len(rows))
        self.machine_.fit(rows, targets)
        self.offset_ = float(np.mean(targets - self.machine_.predict(rows)))
        return self

    def predict(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "machine_")
        rows = validate_data(self, X, dtype=float, reset=False)
        read = term_values(self._inputs.apply(rows), self.terms_)
        return self._target.restore(self.machine_.predict(read) + self.offset_)

    def _fold(self, rows: Floats, targets: Floats, train: Ints, test: Ints) -> Fold:
        known = train[-self.max_rows :]
        terms = _ranked_terms(rows[known], targets[known])
        train, test = known[-FOLD_ROWS:], test[:FOLD_ROWS]
        training, testing = (term_values(rows[part], terms) for part in (train, test))
        return Fold(training, targets[train], testing, targets[test])

    def _pairs(self, count: int) -> list[tuple[Ints, Ints]]:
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
        return pairs[-FOLDS:]


def _ranked_terms(rows: Floats, targets: Floats) -> Ints:
    """Shape (terms, 2): the few best terms, and then every other column, by relevance."""
    relevance = Relevance(rows)
    best = relevance.best_terms(targets, _BEST_TERMS).tolist()
    columns = ([column, column] for column in relevance.ranking(targets))
    return np.array([*best, *(term for term in columns if term not in best)])


def _kernel(candidate: Candidate, rows: Floats, others: Floats) -> Floats:
    """A whole matrix is quicker than libsvm's, made an entry at a time."""
    products = rows @ others.T
    if candidate.kernel == "rbf":
        _to_gaussians(products, (rows**2).sum(axis=1), (others**2).sum(axis=1), candidate.gamma)
    elif candidate.kernel == "poly":
        products *= candidate.gamma
        products += candidate.coef0
    return np.asarray(reduce(np.multiply, [products] * candidate.degree))  # quicker than a power


@compiled
def _to_gaussians(products: Floats, squares: Floats, others: Floats, gamma: float) -> None:
    for row in range(len(products)):
        line = products[row]
        for at in range(len(line)):
            line[at] = max(-gamma * max(squares[row] + others[at] - 2 * line[at], 0.0), -700.0)
        for at in range(len(line)):
            line[at] = exp(line[at])


def _fold_error(candidate: Candidate, fold: Fold) -> float:
    rows, test_rows = fold.rows[:, : candidate.inputs], fold.test_rows[:, : candidate.inputs]
    machine = SVR(
        kernel="precomputed",
        C=candidate.C,
        epsilon=candidate.epsilon,
        tol=0.01,
        max_iter=SEARCH_STEPS * len(rows),
    )
    among_training = _kernel(candidate, rows, rows)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # it is judged on what it reached
        machine.fit(among_training, fold.targets)
    forecasts = fold.targets.mean()
    if len(machine.support_):
        centre = among_training.mean(axis=0)[machine.support_]
        to_support = _kernel(candidate, test_rows, rows[machine.support_])
        forecasts += (to_support - centre) @ machine.dual_coef_[0]
    return float(np.mean((forecasts - fold.test_targets) ** 2))
