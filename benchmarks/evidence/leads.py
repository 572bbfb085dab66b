"""How much of a planted lead `qgen` finds beside `markov`, and what weight it takes on noise."""

from collections.abc import Iterator, Sequence

import numpy as np

from benchmarks.measuring import Result
from edgeproof.arrays import Floats
from edgeproof.models.generative.chains import ChainModel
from edgeproof.models.generative.markov import Markov
from edgeproof.models.generative.qgen import QGen

LEADS = (0.2, 0.25, 0.3, 0.5, 0.8)
ROWS = 2_000
SEEDS = range(5000, 5020)
NOISE_SEEDS = range(6000, 6200)
_UNSEEN_ROWS = 50_000


def measure() -> Iterator[Result]:
    for lead in LEADS:
        share = share_of_markov(lead, SEEDS)
        yield Result(f"a lead of {lead}, share of what markov finds", share, at_least=0.85)
    weights = np.array([_weights_on_noise(seed) for seed in NOISE_SEEDS])
    for name, column, limit in zip(("qgen", "markov"), weights.T, (0.2, np.inf), strict=True):
        detail = f"above 0 in {np.count_nonzero(column)} of {len(column)}"
        yield Result(f"{name}'s greatest weight on noise", column.max(), detail, at_most=limit)


def with_lead(lead: float, rows: int, seed: int) -> Floats:
    """Two series of changes, where the second follows the first a step later.

    The seed also sets the lead's sign, and whether their shocks are correlated on the same date.
    """
    random = np.random.default_rng(seed)
    together = 0.5 * (seed % 2)
    sign = (-1) ** (seed // 2)
    changes = random.multivariate_normal([0, 0], [[1, together], [together, 1]], rows)
    changes[1:, 1] = sign * lead * changes[:-1, 0] + np.sqrt(1 - lead**2) * changes[1:, 1]
    return changes


def share_of_markov(lead: float, seeds: Sequence[int]) -> float:
    """`qgen`'s R² for the follower's next change on new rows, over `markov`'s. Each is a sum over
    the seeds."""
    totals = np.zeros(2)
    for seed in seeds:
        changes = with_lead(lead, ROWS + _UNSEEN_ROWS, seed)
        levels = changes[:ROWS].cumsum(axis=0)
        models = (QGen(random_state=seed), Markov())
        totals += [_r_squared(model.fit(levels), changes[ROWS:]) for model in models]
    return float(totals[0] / totals[1])


def _r_squared(model: ChainModel, changes: Floats) -> float:
    """Against the model's own mean, so that a weight of zero scores zero."""
    bins = model.bins_
    values = bins.means_[1][bins.split(np.arange(len(bins.shares_)))[:, 1]]
    forecasts = (model.chain_ @ values)[bins.states(changes[:-1])]
    outcomes = changes[1:, 1]
    plain = np.mean((outcomes - bins.shares_ @ values) ** 2)
    return float(1 - np.mean((outcomes - forecasts) ** 2) / plain)


def _weights_on_noise(seed: int) -> list[float]:
    levels = with_lead(0, ROWS, seed).cumsum(axis=0)
    return [model.fit(levels).memory_ for model in (QGen(random_state=seed), Markov())]
