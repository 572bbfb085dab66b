"""Calling users' code so that each row's answer rests on prices as a trader saw them that day.

By definition that takes one call for each stretch between rolls, dividends and splits. Most rules
do not care about the scale of prices. Where a rescaling shows that, one call serves them all.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import zip_longest

import numpy as np

from edgeproof.arrays import Floats, Ints, Records
from edgeproof.errors import StrategyError
from edgeproof.market.instrument import Instrument
from edgeproof.strategies.user.adjustments import Adjustments, Scale
from edgeproof.strategies.user.frames import BarsView, FrameCache

_TOLERANCE = 1e-7
_DEGREES = (0, 1, -1)
"""A column that is free of scale is multiplied by one of these powers of the prices' factor: a
position by the first, a stop's distance by the second, and a size by risk in points by the last."""


class AsTraded:
    """A user's function, called on bars in the terms of each row's own day.

    `call` gives an array of shape (rows, columns) for a view of some bars, row for row with the
    view. Only the rows from `start` on need to be right.
    """

    def __init__(
        self, call: Callable[[BarsView], Floats], instruments: Sequence[Instrument], start: int
    ) -> None:
        self._call = call
        self._instruments = instruments
        self._start = start
        self._rows_tested = 0
        self._degrees: Ints | None = None
        self._stretches: dict[tuple[int, int], Floats] = {}
        self._stretches_of: FrameCache | None = None

    def __call__(self, bars: Records, ending: Records | None = None) -> Floats:
        """Give its answers, in traded prices. With an `ending`, only the rows before it count."""
        cache = FrameCache.of(bars, self._instruments)
        adjustments = cache.adjustments
        if not adjustments.any or (len(bars) <= adjustments.starts[1:2]).any():
            return self._answer(bars, ending)
        if adjustments.is_shifted:
            return self._by_stretch(bars, ending, cache)
        if ending is None and len(bars) > self._rows_tested:
            continuous = self._answer(bars)
            self._degrees = self._free_degrees(bars, continuous, adjustments)
            self._rows_tested = len(bars)
        elif self._degrees is not None:
            continuous = self._answer(bars, ending)
        if self._degrees is None:
            return self._by_stretch(bars, ending, cache)
        for column in np.flatnonzero(self._degrees[: continuous.shape[1]]):
            continuous[:, column] /= adjustments.divisors[: len(bars)] ** self._degrees[column]
        return continuous

    def _answer(
        self, bars: Records, ending: Records | None = None, scale: Scale | None = None
    ) -> Floats:
        view = BarsView(bars, self._instruments, ending, scale)
        answer = self._call(view)
        return answer if view.order is None else answer[np.argsort(view.order)]

    def _free_degrees(
        self, bars: Records, continuous: Floats, adjustments: Adjustments
    ) -> Ints | None:
        """Give each column's degree if rescaling shows it to be free of scale, or else None."""
        fits = np.ones((len(_DEGREES), continuous.shape[1]), dtype=bool)
        rescalings = partial(_rescalings, bars, adjustments, len(self._instruments))
        for powers in adjustments.cache.latest(_rescalings, len(bars), rescalings):
            try:
                rescaled = self._answer(bars, scale=Scale.of_continuous(powers))
            except StrategyError:  # it may refuse prices that are unlike any that it knows
                return None
            if rescaled.shape != continuous.shape:
                return None
            same = (rescaled.view(np.int64) == continuous.view(np.int64)).all(axis=0)
            factors = np.array(powers)[adjustments.owners[: len(bars)] if len(powers) > 1 else 0]
            for column in range(continuous.shape[1]):
                for place, degree in enumerate(_DEGREES):
                    if same[column]:
                        fits[place, column] &= degree == 0
                    elif fits[place, column]:
                        restored = rescaled[:, column] / factors**degree
                        fits[place, column] = _agree(restored, continuous[:, column])
            if not fits.any(axis=0).all():
                return None
        return np.array([_DEGREES[place] for place in fits.argmax(axis=0)])

    def _by_stretch(self, bars: Records, ending: Records | None, cache: FrameCache) -> Floats:
        """Call it once for each stretch, on the bars up to that stretch's end.

        The answers for whole stretches are kept, so an audit's rerun makes one call and no more.
        """
        if self._stretches_of is not cache:
            self._stretches = {}
            self._stretches_of = cache
        real = len(bars) - (0 if ending is None else len(ending))
        wanted = min(int(np.searchsorted(cache.times[:real], self._start)), real - 1)
        starts = cache.adjustments.starts
        ends = np.minimum(np.append(starts[1:], len(bars)), len(bars))
        parts = {}
        for first, end in zip(starts.tolist(), ends.tolist(), strict=True):
            if end <= wanted or first >= real:
                continue
            scale = cache.adjustments.scale_at(min(end, real) - 1)
            if end < real:
                if (first, end) not in self._stretches:
                    self._stretches[first, end] = self._answer(bars[:end], None, scale)[
                        first:
                    ].copy()
                parts[first, end] = self._stretches[first, end]
            else:
                altered = ending[: end - real] if ending is not None and end > real else None
                parts[first, end] = self._answer(bars[:end], altered, scale)[first:]
        answers = np.full((len(bars), max(part.shape[1] for part in parts.values())), np.nan)
        for (first, end), part in parts.items():
            answers[first:end, : part.shape[1]] = part
        return answers

    def from_time(self, start: int) -> None:
        """Ask only for the rows from a later time on, as a live trial needs only its new ones."""
        self._start = start


def _rescalings(bars: Records, adjustments: Adjustments, count: int) -> list[list[float]]:
    """Give the factors, by instrument, of the fewest rescalings that show a rule free of scale.

    Where powers of two would need others besides, the furthest stretches' own terms may do alone.
    """
    choices = [_test_powers(adjustments, len(bars), count)]
    if count == 1:
        divisors = adjustments.divisors[: len(bars)]
        furthest = float(divisors.max()), float(divisors.min())
        choices.append([[1 / divisor] for divisor in furthest if divisor != 1])
    complete = (tests + _reaching_traded_prices(bars, adjustments, tests) for tests in choices)
    return min(complete, key=len)


def _test_powers(adjustments: Adjustments, rows: int, count: int) -> list[list[float]]:
    """Give the factors, by instrument, of each rescaling to try.

    They are powers of two, which change no digit of a sum, and reach past every stretch's own
    terms. A portfolio's differ from one instrument to the next, so that comparing levels shows.
    """
    divisors = adjustments.divisors[:rows]
    down = math.ceil(math.log2(divisors.max()))
    up = math.ceil(-math.log2(divisors.min()))
    if count == 1:
        return [[2.0**exponent] for exponent in (-down, up) if exponent]
    radix = math.ceil(math.sqrt(count))
    return [
        [2.0 ** -(max(down, 1) + place % radix) for place in range(count)],
        [2.0 ** (max(up, 1) + place // radix) for place in range(count)],
    ]


def _reaching_traded_prices(
    bars: Records, adjustments: Adjustments, tests: list[list[float]]
) -> list[list[float]]:
    """Give more rescalings, until each level that has traded is within the range of one of them.

    A rule that heeds only a narrow band of prices would otherwise never be shown that band.
    """
    traded = bars["price"] - bars["adjustment"]
    owners = adjustments.owners[: len(bars)]
    divisors = adjustments.divisors[: len(bars)]
    more = []
    for place in range(len(tests[0]) if tests else 0):
        rows = owners == place if len(tests[0]) > 1 else slice(None)
        continuous = traded[rows] * adjustments.factors[: len(bars)][rows]
        levels = continuous / divisors[rows]
        low = continuous.min(initial=np.inf)
        high = continuous.max(initial=0)
        unseen = np.ones(len(levels), dtype=bool)
        factors = [1.0, *(powers[place] for powers in tests)]
        extra: list[float] = []
        while True:
            for factor in factors:
                unseen &= (levels < factor * low * (1 - _TOLERANCE)) | (
                    levels > factor * high * (1 + _TOLERANCE)
                )
            if not unseen.any():
                break
            factors = [float(levels[unseen].min() / low)]
            extra += factors
        more.append(extra)
    return [list(factors) for factors in zip_longest(*more, fillvalue=1.0)]


def _agree(values: Floats, expected: Floats) -> bool:
    finite = np.isfinite(expected)
    usual = float(np.abs(expected[finite]).mean()) if finite.any() else 0.0
    return bool(np.allclose(values, expected, _TOLERANCE, _TOLERANCE * usual, equal_nan=True))
