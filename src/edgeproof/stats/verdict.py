"""One verdict for each trial, corrected for all the trials in the study."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress
from statistics import NormalDist
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from edgeproof.arrays import Flags, Floats, Ints
from edgeproof.stats.bootstrap import LEVEL, Bootstrap, Hypothesis, Significance
from edgeproof.stats.figures import figure
from edgeproof.stats.held_book import Overlap
from edgeproof.stats.looks import needed_after_looks, renewals_of_copies
from edgeproof.stats.measures import deflated_sharpe, periods_per_year, sharpe_and_error, varies
from edgeproof.stats.on_demand import OnDemand
from edgeproof.stats.returns import Doubt, Returns

POWER = 0.8
"""An edge counts as detectable if the test would find it this often."""
_PROMISING_T = 1.0
"""From this t, a trial with no edge is told how much more history would settle it."""
_HOPELESS_T = 0.9
_MOST_TRIES_TOLD = 1_000_000
FEWEST_BETS = 30
FEWEST_DAYS = 30
FEWEST_SLOW_BETS = 4
LONG_IN_THE_MARKET = 120
"""With so many active days, the test keeps its error rate on far fewer bets, as each is marked."""
FEWEST_ACTIVE_DAYS = 20
"""Flat days are no evidence, and with fewer others a resample may hold none to measure."""
COSTLY_SHARE = 1 / 3
"""Costs eat an edge only if they take this much of the profit."""

Verdict: TypeAlias = Literal[
    "edge", "unproven", "costs-eat-it", "no-edge", "too-little-data", "looks-ahead", "failed"
]
ALL_DOUBTS = "all"
"""The key in `p_doubts` of the test under all of a trial's doubts at once."""
_EVIDENCE = "Evidence, corrected for all trials"
_TOO_LITTLE_COVERED = (
    "The returns in `against` cover too few of its days to test it without them. Give at least "
    f"{FEWEST_DAYS} of its days, with {FEWEST_ACTIVE_DAYS} on which it was in the market."
)


def had_a_chance(days: int, bets: int | None) -> bool:
    """Tell whether a trial counts as an attempt, even if it traded too little to be tested."""
    return days >= FEWEST_DAYS and bets != 0


@dataclass(frozen=True)
class Evidence:
    """A trial's out-of-sample record. Without a count of `bets`, each active day is one."""

    returns: Returns
    bets: int | None = None
    renewed: float | None = None
    """If it was judged before on less data, the `renewal` of its evidence since the first time."""
    is_marked: bool = False
    """Whether its open positions are valued each day, so that a long bet shows its risk."""
    against: Overlap | None = None
    """The book that the user holds, if an edge must hold without its exposure to one."""

    @property
    def had_a_chance(self) -> bool:
        return had_a_chance(len(self.returns), self.bets)

    @cached_property
    def enough(self) -> bool:
        """Whether the trial has the days and the bets that a test needs."""
        active = self.returns.active_days
        bets = active if self.bets is None else self.bets
        is_slow = self.is_marked and active >= LONG_IN_THE_MARKET
        fewest = FEWEST_SLOW_BETS if is_slow else FEWEST_BETS
        return self.had_a_chance and bets >= fewest and not 0 < active < FEWEST_ACTIVE_DAYS

    @cached_property
    def tested_against(self) -> Overlap | None:
        """The held book, if it covers enough of the trial's days for a test."""
        overlap = self.against
        if overlap is None or len(overlap.returns) < FEWEST_DAYS or not varies(overlap.returns):
            return None
        active = np.count_nonzero(self.returns.net[overlap.covered])
        return overlap if active >= FEWEST_ACTIVE_DAYS else None


@dataclass(frozen=True, kw_only=True)
class Judgement:
    """A trial's verdict, and the evidence for it."""

    verdict: Verdict | None = figure(
        "`edge`, `unproven`, `costs-eat-it`, `no-edge`, `too-little-data`, `looks-ahead` or "
        "`failed`. It is null for a benchmark, which is not tested."
    )
    reason: str | None = figure(
        "For an `unproven` trial, the doubt that is left open and what would settle it."
    )
    p_value: float | None = figure(
        "The p-value behind the verdict, corrected for all the study's tries. It is the largest "
        "of `p_mean`, `p_without_market`, `p_timing` and `p_against`, and an edge needs 0.05 or "
        "less."
    )
    p_mean: float | None = figure(
        "The p-value of the test that the mean net return is above zero.",
        "p, after costs",
        "p",
        _EVIDENCE,
    )
    p_without_market: float | None = figure(
        "The p-value of the net return, once a regression has taken out its exposure to "
        "buy-and-hold.",
        "p, without buy and hold",
        "p",
        _EVIDENCE,
    )
    p_timing: float | None = figure(
        "The p-value of the net return, less that of holding the trial's mean position throughout.",
        "p, of its timing",
        "p",
        _EVIDENCE,
    )
    p_against: float | None = figure(
        "The p-value of the net return, once a regression has taken out its exposure to the book "
        "given with `against`.",
        "p, without the book that you hold",
        "p",
        _EVIDENCE,
    )
    p_without_rollover: float | None = figure(
        "For intraday FX with no interest given, the p-value of the net return without the gains "
        "around 17:00 New York.",
        "p, without the rollover",
        "p",
        _EVIDENCE,
    )
    p_doubts: dict[str, float] | None = figure(
        "For a trial that passes the test, its p-value if each doubt were true, by the doubt's "
        "name. `all` is for all of them at once."
    )
    p_gross: float | None = figure(
        "The p-value that the trial would have with no costs.", "p, before costs", "p", _EVIDENCE
    )
    skipped_tests: list[str] | None = figure(
        "The tests that could not be run, as the result lacks what they need."
    )
    corrected_for: int | None = figure("The number of tries that the p-values allow for.")
    survives_tries: int | None = figure(
        "About how many independent tries the trial could be the best of and still pass, up to a "
        "million.",
        "Tries that it would survive",
        ",",
        _EVIDENCE,
    )
    more_years_needed: float | None = figure(
        "For a promising `no-edge`, the further years of data that would show an edge four times "
        "in five, if the trial went on as it has.",
        "More years to settle it",
        ".1f",
        _EVIDENCE,
    )
    overfit_probability: float | None = figure(
        "For a grid or a table of tries, how often the best try on half the days is below the "
        "median on the other half. It decides no verdict.",
        "Probability of overfitting",
        ".0%",
        _EVIDENCE,
    )
    deflated_sharpe: float | None = figure(
        "The probability that the true Sharpe ratio beats the best that luck would give in so "
        "many tries. It decides no verdict.",
        "Deflated Sharpe ratio",
        ".2f",
        _EVIDENCE,
    )
    detectable_sharpe: float | None = figure(
        "The smallest yearly Sharpe ratio that this study would show as an edge four times in "
        "five.",
        "Smallest Sharpe detectable",
        ".1f",
        _EVIDENCE,
    )


def judge(trials: Sequence[Evidence], draws: int | None = None, tries: int = 0) -> list[Judgement]:
    """Give each trial's verdict. `tries` is how many were made in all, if more than are here.

    A trial that traded too little still counts as a try: those that trade on are the lucky.
    """
    outlines = []
    attempts = 0
    calendars: dict[bytes, Ints] = {}
    for place, trial in enumerate(trials):
        attempts += trial.had_a_chance
        if trial.enough:
            outlines.append(_Outline.of(place, trial, calendars))
    judgements = [Judgement(verdict="too-little-data")] * len(trials)
    if outlines:
        study = _Study(trials, outlines, max(tries, attempts), draws)
        for outline, judgement in zip(outlines, study.judgements(), strict=True):
            judgements[outline.place] = judgement
    return judgements


class _Outline(NamedTuple):
    """What is kept of a tested trial, as the returns of a large study do not fit in memory."""

    place: int
    days: Ints
    """Trials with the same days share this array."""
    has_costs: bool
    is_costly: bool
    doubts: tuple[str, ...]
    sharpe: float | None
    is_tested_against: bool

    @classmethod
    def of(cls, place: int, trial: Evidence, calendars: dict[bytes, Ints]) -> "_Outline":
        returns = trial.returns
        estimate = sharpe_and_error(returns.net)
        return cls(
            place,
            calendars.setdefault(returns.days.tobytes(), returns.days),
            bool((returns.gross != returns.net).any()),
            _is_costly(returns),
            tuple(doubt.name for doubt in returns.doubts),
            estimate and estimate[0] * math.sqrt(_periods_a_year(returns)),
            trial.tested_against is not None,
        )


@dataclass(frozen=True)
class _PValues:
    """The corrected p-values of all the tested trials, with one entry in each array for each."""

    mean: Floats
    without_market: Floats
    timing: Floats
    against: Floats | None
    net: Floats
    """The largest of those, which decides whether there is an edge."""
    gross: Floats
    without_rollover: Floats
    under_doubts: dict[str, Floats]


class _Study:
    """The trials that have enough data, tested together on the same resampled dates."""

    def __init__(
        self, trials: Sequence[Evidence], outlines: list[_Outline], tries: int, draws: int | None
    ) -> None:
        self._all_trials = trials
        self._outlines = outlines
        self._tries = tries
        returns = OnDemand(lambda outline: trials[outline.place].returns, outlines)
        self._renewals_as_copies = renewals_of_copies(returns)
        calendars = {id(outline.days): outline.days for outline in outlines}
        every_day = np.unique(np.concatenate(list(calendars.values())))
        places = {key: np.searchsorted(every_day, days) for key, days in calendars.items()}
        self._dates = [places[id(outline.days)] for outline in outlines]
        self._bootstrap = Bootstrap(len(every_day), tries - len(outlines), draws)
        self._names = ["mean", "without_market", "timing"]
        if any(outline.is_tested_against for outline in outlines):
            self._names.append("against")

    def _trial(self, index: int) -> Evidence:
        trial = self._all_trials[self._outlines[index].place]
        if (renewed := self._renewals_as_copies[index]) is None:
            return trial
        return replace(trial, renewed=max(renewed, trial.renewed or 0.0))

    def _tests(
        self,
        at_stake: Flags | None = None,
        doubted: Callable[[Doubt], bool] | None = None,
        *,
        gross: bool = False,
        count: int | None = None,
    ) -> list[Significance]:
        """Test the mean, the mean without the market, and the timing, as if some doubts were true.

        If the user holds a book, also test the mean without that. The verdicts `at_stake` turn on
        passing them all. By default they are every trial's, and the test of the mean is made in
        full, as it gives the size of edge that could be shown.
        """

        def hypothesis(test: str, index: int) -> Hypothesis:
            trial = self._trial(index)
            dates = self._dates[index]
            returns = trial.returns
            tested = returns.gross if gross else returns.net
            market = returns.market if test == "without_market" else None
            if test == "timing" and returns.timing is not None:
                tested = returns.timing if gross else returns.timing + (tested - returns.gross)
            for doubt in returns.doubts:
                if doubted and doubted(doubt):
                    tested = tested - (doubt.timing if test == "timing" else doubt.gain)
                    market = None if market is None else market - doubt.market
            if test == "against" and (overlap := trial.tested_against):
                dates = dates[overlap.covered]
                tested = overlap.of(tested)
                market = overlap.returns
            return Hypothesis(dates, tested, market, returns.hidden_risk, trial.renewed)

        outcomes = []
        for test in self._names[:count]:
            family = OnDemand(partial(hypothesis, test), range(len(self._outlines)))
            outcomes.append(self._bootstrap.test(family, at_stake))
            passes = outcomes[-1].p_values <= LEVEL
            at_stake = passes if at_stake is None else at_stake & passes
        return outcomes

    def _under_doubts(self, passes: Flags) -> dict[str, Floats]:
        """Test again under each doubt of the trials that pass, as no other can change a verdict."""
        passed = list(compress(self._outlines, passes))
        names = sorted({name for outline in passed for name in outline.doubts})
        p_values = {name: _largest(self._tests(passes, _named(name))) for name in names}
        if any(len(outline.doubts) > 1 for outline in passed):
            p_values[ALL_DOUBTS] = _largest(self._tests(passes, lambda doubt: doubt.gain.sum() > 0))
        return p_values

    def _p_values(self, tests: list[Significance]) -> _PValues:
        """Take the p-values of the `tests`, and test again before costs and under doubts."""
        outlines = self._outlines
        is_tested = ~np.isnan(tests[0].p_values)
        # Returns that vary, but only as the market does, have nothing left to show.
        mean, without_market, timing, *against = (
            np.where(is_tested, np.nan_to_num(test.p_values, nan=1.0), np.nan) for test in tests
        )
        net = np.max([mean, without_market, timing, *against], axis=0)
        passes = net <= LEVEL
        gross = net
        if any(outline.has_costs for outline in outlines):
            are_costly = [outline.is_costly for outline in outlines]
            before_costs = self._tests(~passes & are_costly, gross=True)
            gross = np.where(np.isnan(before_costs[0].p_values), np.nan, _largest(before_costs))
        under_doubts = self._under_doubts(passes)
        without_rollover = np.full(len(outlines), np.nan)
        if any("rollover" in outline.doubts for outline in outlines):
            without_rollover = _largest(self._tests(passes, _named("rollover"), count=1))
        return _PValues(
            mean,
            without_market,
            timing,
            against[0] if against else None,
            net,
            gross,
            without_rollover,
            under_doubts,
        )

    def _sharpe_variance(self) -> float:
        """Give the variance across the trials of their yearly Sharpe ratios."""
        sharpes = sorted(outline.sharpe for outline in self._outlines if outline.sharpe is not None)
        return float(np.var(sharpes, ddof=1)) if len(sharpes) > 1 else 0.0

    def judgements(self) -> list[Judgement]:
        tests = self._tests()
        p_values = self._p_values(tests)
        weakest_ts = np.nan_to_num([test.t for test in tests]).min(axis=0).tolist()
        critical_t = tests[0].critical_t
        sharpe_variance = self._sharpe_variance()
        return [
            self._judgement(index, p_values, weakest_t, critical_t, sharpe_variance)
            for index, weakest_t in enumerate(weakest_ts)
        ]

    def _judgement(
        self, index: int, p: _PValues, weakest_t: float, critical_t: float, sharpe_variance: float
    ) -> Judgement:
        """Judge one trial. The best of the study's passes if its t reaches `critical_t`."""
        trial = self._trial(index)
        needed_t = critical_t + NormalDist().inv_cdf(POWER)
        returns = trial.returns
        periods = _periods_a_year(returns)
        doubts = [doubt.name for doubt in returns.doubts]
        if len(doubts) > 1:
            doubts.append(ALL_DOUBTS)
        survives = _tries_survived(weakest_t, len(returns))
        if p.net[index] <= LEVEL:
            p_doubts = {name: float(p.under_doubts[name][index]) for name in doubts}
            survives = max(survives, self._tries)
        else:
            p_doubts = None
            survives = min(survives, self._tries - 1)
        doubted = any(p_value > LEVEL for p_value in (p_doubts or {}).values())
        overlap = trial.tested_against
        uncovered = trial.against is not None and overlap is None
        verdict = _verdict(returns, p.net[index], p.gross[index], doubted=doubted or uncovered)
        more_years = 0.0
        if verdict == "no-edge" and weakest_t >= _PROMISING_T:
            more_years = ((needed_t / weakest_t) ** 2 - 1) * len(returns) / periods
        needs = {"p_without_market": returns.market, "p_timing": returns.timing}
        skipped = [test for test, series in needs.items() if series is None]
        if uncovered:
            skipped.append("p_against")
        if trial.renewed is not None and math.isfinite(critical_t):
            needed_t += needed_after_looks(critical_t, trial.renewed) - critical_t
        detectable = needed_t * returns.hidden_risk * math.sqrt(periods / len(returns))
        share_left = _share_beyond(returns.market, returns.net)
        if overlap:
            beyond_book = _share_beyond(overlap.returns, returns.net[overlap.covered])
            share_left = min(share_left, beyond_book * math.sqrt(overlap.covered.mean()))
        detectable /= share_left
        # Trials also differ by their costs and merits, and that part of their spread is no luck.
        variance_by_luck = 1 / len(returns)
        if self._tries == len(self._outlines):  # trials that are alike differ by less
            variance_by_luck = min(variance_by_luck, sharpe_variance / periods)
        return Judgement(
            verdict=verdict,
            reason=_TOO_LITTLE_COVERED if uncovered and verdict == "unproven" else None,
            survives_tries=survives,
            more_years_needed=more_years if more_years > 0 else None,
            p_value=_defined(p.net[index]),
            p_mean=_defined(p.mean[index]),
            p_without_market=None if returns.market is None else _defined(p.without_market[index]),
            p_timing=None if returns.timing is None else _defined(p.timing[index]),
            p_against=_defined(p.against[index]) if overlap and p.against is not None else None,
            p_without_rollover=(
                _defined(p.without_rollover[index]) if "rollover" in doubts else None
            ),
            p_doubts=p_doubts,
            p_gross=_defined(p.gross[index]),
            skipped_tests=skipped or None,
            corrected_for=self._tries,
            deflated_sharpe=deflated_sharpe(returns.net, self._tries, variance_by_luck),
            detectable_sharpe=_defined(detectable),
        )


def _periods_a_year(returns: Returns) -> float:
    return periods_per_year(returns.days) or 1.0


def _share_beyond(market: Floats | None, net: Floats) -> float:
    """Give the share of an edge's t that is left once a market's return is taken out."""
    if market is None or not (np.ptp(market) and np.ptp(net)):
        return 1.0
    return math.sqrt(max(1 - np.corrcoef(net, market)[0, 1] ** 2, 1e-4))


def could_pass(net: Floats) -> bool:
    """Tell whether some returns are good enough for any study to pass them.

    Dear doubts are worked out only for those that are.
    """
    return bool(net.sum() > _HOPELESS_T * net.std() * math.sqrt(len(net)))


def _tries_survived(t: float, days: int) -> int:
    """Give how many independent tries a t would still pass after, from a normal approximation.

    The correction is that of Šidák, Z. (1967), "Rectangular confidence regions for the means of
    multivariate normal distributions", Journal of the American Statistical Association 62(318),
    626-633. The approximation of Student's t is 26.7.8 in Abramowitz, M. and I. A. Stegun (1964),
    Handbook of Mathematical Functions, National Bureau of Standards.
    """
    z = t * (1 - 1 / (4 * days)) / math.sqrt(1 + t * t / (2 * days))
    chance = min(max(math.erfc(z / math.sqrt(2)) / 2, 1e-12), 0.5)
    return min(int(math.log1p(-LEVEL) / math.log1p(-chance)), _MOST_TRIES_TOLD)


def _verdict(returns: Returns, p_net: float, p_gross: float, *, doubted: bool) -> Verdict:
    if p_net <= LEVEL:
        return "unproven" if doubted else "edge"
    return "costs-eat-it" if p_gross <= LEVEL and _is_costly(returns) else "no-edge"


def _is_costly(returns: Returns) -> bool:
    profit = returns.gross.sum()
    return bool(profit - returns.net.sum() >= COSTLY_SHARE * profit)


def _named(name: str) -> Callable[[Doubt], bool]:
    return lambda doubt: doubt.name == name


def _largest(tests: list[Significance]) -> Floats:
    """Give each trial's largest p-value in some tests. One that is undefined counts as 1."""
    return np.asarray(np.nan_to_num([test.p_values for test in tests], nan=1.0).max(axis=0))


def _defined(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
