"""The test of many trials at once: step-down max-t on a stationary bootstrap of dates."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from edgeproof.arrays import Floats, Ints, compiled

DRAWS = 10_000
_CELLS_AT_ONCE = 2_000_000
_SEED = 20_240_229
"""Fixed, so that a borderline verdict can't be won by trying other seeds."""


@dataclass(frozen=True)
class Family:
    """One hypothesis for each column: that its mean is above zero.

    Both arrays have shape (dates, trials), with NaN where a trial has no such date. With `market`,
    the mean is the intercept of a regression on it, fitted again in every resample.
    """

    returns: Floats
    market: Floats | None = None
    widening: Floats | float = 1.0
    """By column, how much wider the mean's error is known to be than these returns show."""


@dataclass(frozen=True)
class Significance:
    t: Floats
    p_values: Floats
    """Corrected for all the columns. NaN where the returns do not vary."""
    critical_t: float
    """What the best trial's t must reach at 5%."""


def mean_block_length(dates: int) -> float:
    """Short samples get short blocks: long ones leave too few to tell luck from skill."""
    return max(1.0, float(dates ** (1 / 3)) / 2 - 0.5)


def max_t_test(families: list[Family], draws: int = DRAWS, others: int = 0) -> list[Significance]:
    """Romano and Wolf's test of each family, all on the same resampled dates.

    `others` is how many more tries were made. Each counts as independent noise on these dates.
    """
    dates = len(families[0].returns)
    statistics = [_Studentised(family) for family in families]
    resampled: list[list[Floats]] = [[] for _ in families]
    for counts in _resamples(dates, draws):
        for statistic, found in zip(statistics, resampled, strict=True):
            found.append(statistic.under_null(counts))
    best_other = _best_of_noise(others, dates, draws)
    return [
        _step_down(statistic.observed, np.concatenate(found), best_other)
        for statistic, found in zip(statistics, resampled, strict=True)
    ]


def _best_of_noise(tries: int, dates: int, draws: int) -> Floats:
    """For each resample, the largest t among so many series of normal noise."""
    if not tries:
        return np.full(draws, -np.inf)
    from scipy.special import stdtrit

    uniforms = np.random.default_rng([_SEED, 1]).random(draws)
    return np.asarray(stdtrit(dates - 1, uniforms ** (1 / tries)))


def _resamples(dates: int, draws: int) -> Iterator[Floats]:
    """Shape (some draws, dates): how often each date was drawn."""
    random = np.random.default_rng(_SEED)
    at_once = max(1, _CELLS_AT_ONCE // dates)
    for done in range(0, draws, at_once):
        uniforms = random.random((min(at_once, draws - done), dates))
        yield _count_dates(uniforms, 1 / mean_block_length(dates))


@compiled
def _count_dates(uniforms: Floats, restart: float) -> Floats:
    draws, dates = uniforms.shape
    counts = np.zeros((draws, dates))
    for draw in range(draws):
        date = int(uniforms[draw, 0] * dates)
        counts[draw, date] += 1
        for uniform in uniforms[draw, 1:]:
            date = int(uniform / restart * dates) if uniform < restart else date + 1
            date = date if date < dates else 0
            counts[draw, date] += 1
    return counts


class _Studentised:
    """Each column's t, from sums that one matrix product gives for many resamples at once."""

    def __init__(self, family: Family) -> None:
        present = ~np.isnan(family.returns)
        returns = _to_unit_size(family.returns)
        market = _to_unit_size(family.market) if family.market is not None else None
        # Centre first, so that a deviation is never the small difference of large sums.
        self._centre = returns.sum(axis=0) / np.maximum(present.sum(axis=0), 1)
        centred = (returns - self._centre) * present
        terms = [present.astype(float), centred, centred**2]
        if market is not None:
            terms += [market, market**2, market * centred]
        self._terms = np.hstack(terms)
        self._trials = returns.shape[1]
        mean, error = self._estimate(np.ones((1, len(returns))))
        self._mean = mean[0]
        t = np.where(error[0] > 1e-8, self._mean / np.maximum(error[0], 1e-8), np.nan)
        trending = _missed_dependence(centred, present.sum(axis=0))
        self.observed = t / np.maximum(trending, family.widening)

    def under_null(self, counts: Floats) -> Floats:
        """Every resample gets its own deviation; a fixed one finds edges in noise."""
        mean, error = self._estimate(counts)
        return np.asarray((mean - self._mean) / np.maximum(error, 1e-12))

    def _estimate(self, counts: Floats) -> tuple[Floats, Floats]:
        sums = (counts @ self._terms).reshape(len(counts), -1, self._trials).swapaxes(0, 1)
        size = np.where(sums[0] > 2, sums[0], np.nan)
        mean = sums[1] / size
        variance, freedom, leverage = sums[2] / size - mean**2, size - 1, 0.0
        if len(sums) > 3:
            drift = sums[3] / size
            swing = sums[4] / size - drift**2
            swing = np.where(swing > 1e-12, swing, np.inf)
            beta = (covariance := sums[5] / size - drift * mean) / swing
            mean, variance = mean - beta * drift, variance - beta * covariance
            freedom, leverage = size - 2, drift**2 / swing
        return mean + self._centre, np.sqrt(np.maximum(variance, 0) * (1 + leverage) / freedom)


def _missed_dependence(centred: Floats, sizes: Ints) -> Floats:
    """How much wider the mean's error is than blocks show, where returns clearly trend.

    Each cut between blocks loses some serial correlation. This restores it as for an AR(1).
    """
    total = np.maximum((centred**2).sum(axis=0), 1e-300)
    correlation = np.minimum((centred[1:] * centred[:-1]).sum(axis=0) / total, 0.95)
    correlation = np.where(correlation > 2 / np.sqrt(np.maximum(sizes, 1)), correlation, 0.0)
    kept = correlation * (1 - 1 / mean_block_length(len(centred)))
    return np.asarray(np.sqrt((1 + correlation) / (1 - correlation) * (1 - kept) / (1 + kept)))


def _to_unit_size(values: Floats) -> Floats:
    filled = np.nan_to_num(values)
    size = np.abs(filled).max(axis=0)
    return np.asarray(filled / np.where(size > 1e-15, size, np.inf))


def _step_down(observed: Floats, resampled: Floats, best_other: Floats) -> Significance:
    tested = np.flatnonzero(~np.isnan(observed))
    p_values = np.full(len(observed), np.nan)
    if not len(tested):
        return Significance(observed, p_values, np.nan)
    weakest_first = tested[np.argsort(observed[tested], kind="stable")]
    maxima = np.fmax(np.fmax.accumulate(resampled[:, weakest_first], axis=1), best_other[:, None])
    beaten = (1 + (maxima >= observed[weakest_first]).sum(axis=0)) / (1 + len(resampled))
    p_values[weakest_first] = np.maximum.accumulate(beaten[::-1])[::-1]
    return Significance(observed, p_values, float(np.nanquantile(maxima[:, -1], 0.95)))
