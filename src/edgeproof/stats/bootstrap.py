"""The test of many trials at once: step-down max-t on a stationary bootstrap of dates.

Romano, J. P. and M. Wolf (2005), "Stepwise multiple testing as formalized data snooping",
Econometrica 73(4), 1237-1282. Politis, D. N. and J. P. Romano (1994), "The stationary bootstrap",
Journal of the American Statistical Association 89(428), 1303-1313.
"""

from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, pairwise
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from edgeproof.arrays import Flags, Floats, Ints, dot
from edgeproof.stats.looks import after_looks

LEVEL = 0.05
FEWEST_DRAWS = 1000
DRAWS = 10_000
_DRAWS_AT_ONCE = 250
_MOST_IN_A_BLOCK = 1000
_CELLS_OF_A_BLOCK = 6_000_000
_FEWEST_TO_STOP_EARLY = 100
"""A brief test of so many trials stops after any batch of draws that settles that they all fail."""
_CELLS_AT_ONCE = 1_000_000
_SMALLEST_ERROR = 1e-8
"""Returns of unit size whose mean has a smaller standard error do not vary, and are not tested."""
_HIGHEST_CORRELATION = 0.95
"""The cap on a serial correlation, which keeps the widening of an error finite."""
_SETTLED = 4.0
"""Draws stop once every p-value at stake is this many of its standard errors from the level."""
_SEED = 20_240_229
"""Fixed, so that a borderline verdict can't be won by trying other seeds."""

Singles = NDArray[np.float32]


@dataclass(frozen=True)
class Hypothesis:
    """The claim that `returns` have a mean above zero. `dates` are their places among all dates.

    With `market`, the mean is the intercept of a regression on it, fitted again in every resample.
    """

    dates: Ints
    returns: Floats
    market: Floats | None = None
    widening: float = 1.0
    """How much wider the mean's error is known to be than these returns show."""
    renewed: float | None = None
    """If it has been looked at before, the `renewal` since its first look."""


@dataclass(frozen=True)
class Significance:
    """The outcome of a test, with a t statistic and a p-value for each hypothesis."""

    t: Floats
    p_values: Floats
    """Corrected for all the hypotheses. NaN where the returns do not vary."""
    critical_t: float
    """What the best trial's t must reach at 5%."""


def mean_block_length(dates: int) -> float:
    """Short samples get short blocks: long ones leave too few to tell luck from skill."""
    return max(1.0, float(dates ** (1 / 3)) / 2 - 0.5)


class Bootstrap:
    """Romano and Wolf's test. Every family is tested on the same resampled dates.

    `others` is how many more tries were made. Each counts as independent noise on these dates.
    Without a number of `draws`, it makes as many as could change a verdict.
    """

    def __init__(self, dates: int, others: int = 0, draws: int | None = None) -> None:
        self._dates = dates
        self._fewest = draws or FEWEST_DRAWS
        self._most = draws or DRAWS
        self._best_other = _best_of_noise(others, dates, self._most)

    def test(self, family: Sequence[Hypothesis], at_stake: Flags | None = None) -> Significance:
        """Test a family of hypotheses, which may be made as they are read.

        If only those `at_stake` can change a verdict, the test is brief: its critical value and
        the p-values that decide nothing may be rough.
        """
        size = len(family)
        may_stop = (
            at_stake is not None and size >= _FEWEST_TO_STOP_EARLY and self._fewest < self._most
        )
        statistics = _Family(family, self._dates)
        batches = self._ts_under_the_null(statistics, may_stop=may_stop)
        first_batch = next(batches)
        observed = statistics.observed
        p_values = np.full(size, np.nan)
        tested = np.flatnonzero(~np.isnan(observed))
        if not len(tested):
            return Significance(observed, p_values, np.nan)
        weakest_first = tested[np.argsort(observed[tested], kind="stable")]
        deciding = slice(None) if at_stake is None else at_stake[weakest_first]
        times_beaten = np.zeros(len(tested))
        largest_ts = []
        drawn = 0
        for null_ts in chain([first_batch], batches):
            maxima = np.fmax.accumulate(null_ts[:, weakest_first], axis=1)
            maxima = np.fmax(maxima, self._best_other[drawn : drawn + len(null_ts), None])
            times_beaten += (maxima >= observed[weakest_first]).sum(axis=0)
            drawn += len(null_ts)
            largest_ts.append(maxima[:, -1].copy())
            # The step down: no hypothesis gets a smaller p-value than a stronger one has.
            corrected = np.maximum.accumulate(((1 + times_beaten) / (1 + drawn))[::-1])[::-1]
            margin = _SETTLED * np.sqrt(LEVEL * (1 - LEVEL) / drawn)
            ends_a_round = drawn % self._fewest == 0
            if ends_a_round and (np.abs(corrected[deciding] - LEVEL) > margin).all():
                break
            if may_stop and drawn >= _DRAWS_AT_ONCE and corrected.min() > LEVEL + margin:
                break
        p_values[weakest_first] = corrected
        critical_t = float(np.nanquantile(np.concatenate(largest_ts), 1 - LEVEL))
        return Significance(observed, p_values, critical_t)

    def _ts_under_the_null(self, family: "_Family", *, may_stop: bool) -> Iterator[Singles]:
        """Yield each hypothesis's t in each resample, in batches of shape (draws, hypotheses).

        A reading of the family serves up to a round of draws, or at first fewer if it `may_stop`.
        """
        for round_ in range(self._most // self._fewest):
            counts, _ = _round(self._dates, self._fewest, round_)
            edges = [*range(0, self._fewest, FEWEST_DRAWS), self._fewest]
            if may_stop and not round_:
                edges.insert(1, _DRAWS_AT_ONCE)
            for first, end in pairwise(edges):
                null_ts = family.under_null(counts[first:end].astype(np.float32))
                yield from np.split(null_ts, range(_DRAWS_AT_ONCE, end - first, _DRAWS_AT_ONCE))


class _Family:
    """Hypotheses in blocks that fit in memory. Of several, each reading makes each anew."""

    def __init__(self, hypotheses: Sequence[Hypothesis], dates: int) -> None:
        self._hypotheses = hypotheses
        self._dates = dates
        self._width = max(min(_CELLS_OF_A_BLOCK // dates, _MOST_IN_A_BLOCK), 1)
        self._only_block: _Studentised | None = None
        self.observed = np.empty(len(hypotheses))
        """Each hypothesis's t, once the family has been read."""

    def _block_from(self, first: int) -> "_Studentised":
        hypotheses = self._hypotheses[first : first + self._width]
        return _Studentised(hypotheses, len(hypotheses), self._dates)

    def under_null(self, counts: Singles) -> Singles:
        null_ts = np.empty((len(counts), len(self._hypotheses)), np.float32)
        for first in range(0, len(self._hypotheses), self._width):
            block = self._only_block or self._block_from(first)
            if len(self._hypotheses) <= self._width:
                self._only_block = block
            self.observed[first : first + self._width] = block.observed
            null_ts[:, first : first + self._width] = block.under_null(counts)
        return null_ts


@lru_cache(DRAWS // FEWEST_DRAWS)
def _round(dates: int, draws: int, number: int) -> tuple[NDArray[np.uint8], np.random.Generator]:
    """Give the counts of one round of draws, and the generator as the round leaves it.

    All studies with the same number of dates share them.
    """
    if number:
        random = deepcopy(_round(dates, draws, number - 1)[1])
    else:
        random = np.random.default_rng(_SEED)
    sizes = np.diff(np.arange(0, draws, max(1, _CELLS_AT_ONCE // dates)), append=draws)
    return np.concatenate([_draw(dates, size, random) for size in sizes]), random


def _draw(dates: int, draws: int, random: np.random.Generator) -> NDArray[np.uint8]:
    """Count how often each date is drawn in each resample, in shape (draws, dates).

    A block adds one to the count from its first date on, and takes it off after its last.
    """
    restarts = random.random((draws, dates), np.float32) < 1 / mean_block_length(dates)
    restarts[:, 0] = True
    begins = np.flatnonzero(restarts)
    lengths = np.diff(begins, append=restarts.size)
    rows = begins // dates
    firsts = random.integers(dates, size=len(begins))
    wraps, ends = np.divmod(firsts + lengths, dates)
    steps = np.bincount(rows * dates + firsts, minlength=restarts.size)
    steps -= np.bincount(rows * dates + ends, minlength=restarts.size)
    steps = steps.reshape(draws, dates)
    steps[:, 0] += np.bincount(rows[wraps > 0], minlength=draws)
    return np.cumsum(steps, axis=1).astype(np.uint8)


@lru_cache(1)
def _best_of_noise(tries: int, dates: int, draws: int) -> Floats:
    """Give, for each resample, the largest t among `tries` series of normal noise."""
    if not tries:
        return np.full(draws, -np.inf)
    uniforms = np.random.default_rng([_SEED, 1]).random(draws) ** (1 / tries)
    z = np.array([NormalDist().inv_cdf(u) for u in np.clip(uniforms, 1e-12, 1 - 1e-12).tolist()])
    # Student's quantile by Cornish and Fisher's series, which spares the import of SciPy.
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
    )
    return np.asarray(z + sum(term / (dates - 1) ** power for power, term in enumerate(terms, 1)))


class _Setting:
    """A set of dates with the market's returns on them, which many trials may share."""

    def __init__(self, hypothesis: Hypothesis, all_dates: int, place: int) -> None:
        dates = hypothesis.dates
        market = hypothesis.market
        span = dates[-1] - dates[0] + 1
        self.place = place
        self.where = slice(dates[0], dates[-1] + 1) if span == len(dates) else dates
        self.block = max(mean_block_length(all_dates) * len(dates) / span, 1.0)
        self.market = np.zeros(len(dates)) if market is None else _to_unit_size(market)
        terms = np.array([np.ones(len(dates)), self.market, self.market**2])
        self.sums = terms.sum(axis=1)
        self.columns = np.zeros((3, all_dates), np.float32)
        self.columns[:, self.where] = terms


class _Studentised:
    """Each hypothesis's t, from sums that one matrix product gives for many resamples at once.

    A t needs six sums. Three are the trial's: of its returns, of their squares, and of their
    products with the market. Three are its setting's: of ones, of the market, and of its squares.
    """

    def __init__(self, family: Iterable[Hypothesis], count: int, dates: int) -> None:
        self._regresses = np.zeros(count, dtype=bool)
        # A part that is never written takes no memory.
        self._trial_terms = np.zeros((3, count, dates), np.float32)
        self._setting_of = np.empty(count, np.int64)
        self._centre = np.empty(count)
        settings: dict[bytes, _Setting] = {}
        sums = np.zeros((6, count))
        widening = np.empty(count)
        renewals = {}
        last = None
        for index, hypothesis in enumerate(family):
            market = hypothesis.market
            if not last or hypothesis.dates is not last.dates or market is not last.market:
                key = hypothesis.dates.tobytes() + (b"" if market is None else market.tobytes())
                if key not in settings:
                    settings[key] = _Setting(hypothesis, dates, len(settings))
                setting = settings[key]
            last = hypothesis
            self._regresses[index] = market is not None
            # Centre first, so that a deviation is never the small difference of large sums.
            centred = _to_unit_size(hypothesis.returns)
            self._centre[index] = centred.sum() / len(centred)
            centred -= self._centre[index]
            factors: list[float | Floats] = [1.0, centred]
            if market is not None:
                factors.append(setting.market)
            for part, factor in enumerate(factors):
                terms = centred * factor
                self._trial_terms[part, index, setting.where] = terms
                sums[part, index] = terms.sum()
            sums[3:, index] = setting.sums
            self._setting_of[index] = setting.place
            if hypothesis.renewed is not None:
                renewals[index] = hypothesis.renewed
            widening[index] = max(_missed_dependence(centred, setting.block), hypothesis.widening)
        if not self._regresses.any():
            self._trial_terms = self._trial_terms[:2]
        self._setting_terms = np.stack([setting.columns for setting in settings.values()], axis=1)
        self._mean, error = self._estimate(*sums)
        t = self._mean / np.maximum(error, _SMALLEST_ERROR)
        self.observed = np.where(error > _SMALLEST_ERROR, t, np.nan) / widening
        for index, renewed in renewals.items():
            self.observed[index] = after_looks(float(self.observed[index]), renewed)

    def under_null(self, counts: Singles) -> Floats:
        """Give each hypothesis's t in each resample, measured from its observed mean.

        Every resample gets its own deviation, since a fixed one finds edges in noise.
        """
        trial_sums = [counts @ terms.T for terms in self._trial_terms]
        if len(trial_sums) == 2:  # no hypothesis has a market
            trial_sums.append(np.zeros(1))
        setting_sums = [(counts @ terms.T)[:, self._setting_of] for terms in self._setting_terms]
        mean, error = self._estimate(*trial_sums, *setting_sums)
        return np.asarray((mean - self._mean) / np.maximum(error, 1e-12))

    def _estimate(self, *sums: NDArray[np.floating]) -> tuple[Floats, Floats]:
        """Give the mean, or a regression's intercept, and its standard error from the six sums."""
        total, squares, products, size, market, market_squares = sums
        size = np.where(size > 2, size, np.nan)
        mean = total / size
        variance = squares / size - mean**2
        leverage = 0.0
        if len(self._trial_terms) > 2:
            market_mean = market / size
            market_variance = market_squares / size - market_mean**2
            market_variance = np.where(market_variance > 1e-9, market_variance, np.inf)
            covariance = products / size - market_mean * mean
            beta = covariance / market_variance
            mean = mean - beta * market_mean
            variance = variance - beta * covariance
            leverage = market_mean**2 / market_variance
        freedom = size - 1 - self._regresses
        return mean + self._centre, np.sqrt(np.maximum(variance, 0) * (1 + leverage) / freedom)


def _missed_dependence(centred: Floats, block: float) -> float:
    """Give how much wider the mean's error is than blocks show, where returns clearly trend.

    Each cut between blocks loses some serial correlation. This restores it as for an AR(1).
    """
    correlation = dot(centred[1:], centred[:-1]) / max(dot(centred, centred), 1e-300)
    correlation = min(correlation, _HIGHEST_CORRELATION)
    if correlation <= 2 / np.sqrt(len(centred)):
        return 1.0
    kept = correlation * (1 - 1 / block)
    return float(np.sqrt((1 + correlation) / (1 - correlation) * (1 - kept) / (1 + kept)))


def _to_unit_size(values: Floats) -> Floats:
    size = max(values.max(), -values.min())
    return np.asarray(values * (1 / size) if size > 1e-15 else np.zeros(len(values)))
