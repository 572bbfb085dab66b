"""A discount curve for each date, with annuities and forward swap rates."""

import math
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline

from edgeproof.arrays import Floats, Ints, compiled
from edgeproof.rates.broadcasting import pointwise_on_rows

COUPON_YEARS = 0.5
_LONGEST_SWAP = 200.0
_NEWTON_STEPS = 10
_SETTLED = 1e-15
"""A date whose swaps are all priced this well takes no more steps."""


class DiscountCurves:
    """Natural cubic splines in the log of the discount factor, so forwards are smooth.

    `rates` has shape (dates, tenors), as fractions, with NaN for no quote. Par rates pay twice a
    year; zero rates compound continuously. Past a date's last quote, `reach`, the forward is
    flat. `solved` is False on dates that no curve fits, where every result is NaN.
    """

    def __init__(self, tenors: Floats, rates: Floats, kind: Literal["par", "zero"]) -> None:
        self._knots = np.concatenate([[0.0], tenors])
        self._cubics = np.full((len(rates), len(self._knots), 4), np.nan)
        quoted = np.isfinite(rates)
        self.reach: Floats = (quoted * tenors).max(axis=1)
        patterns, pattern_of = np.unique(quoted, axis=0, return_inverse=True)
        for index, pattern in enumerate(patterns):
            if not pattern.any():
                continue
            rows, own = pattern_of.ravel() == index, tenors[pattern]
            quotes = rates[rows][:, pattern]
            basis = CubicSpline([0, *own], np.eye(len(own) + 1)[:, 1:], bc_type="natural")
            logs = _par_logs(basis, own, quotes) if kind == "par" else -quotes * own
            self._cubics[rows] = np.einsum("dq,pkq->dkp", logs, _taylor(basis, self._knots))
        self.solved = np.isfinite(self._cubics).all(axis=(1, 2))

    def annuity(self, row: ArrayLike, start: ArrayLike, length: ArrayLike) -> Floats:
        """Today's value of 1 a year on the swap's fixed leg. A short period comes first."""
        return self._swaps(row, start, length)[0, ...]

    def forward(self, row: ArrayLike, start: ArrayLike, length: ArrayLike) -> Floats:
        """The par rate of the swap that runs for `length` years from `start`."""
        return self._swaps(row, start, length)[1, ...]

    def _swaps(self, row: ArrayLike, start: ArrayLike, length: ArrayLike) -> Floats:
        kernel = partial(_annuities_and_rates, self._knots, self._cubics)
        return pointwise_on_rows(kernel, len(self._cubics), row, start, length)


def _taylor(basis: CubicSpline, knots: Floats) -> Floats:
    """Shape (4, knots, quotes): each basis spline as a cubic from each knot, straight past its end.

    Knots that a date does not quote thus leave its curve as it is.
    """
    inside = np.minimum(knots, basis.x[-1])
    terms = np.stack([basis(inside, order) / math.factorial(order) for order in range(4)])
    terms[0] += terms[1] * (knots - inside)[:, None]
    terms[2:, knots >= basis.x[-1]] = 0
    return terms


def _par_logs(basis: CubicSpline, tenors: Floats, quotes: Floats) -> Floats:
    """Log discount factors that price every par swap at once, by Newton's method on all dates."""
    schedules = [np.arange(tenor, 1e-9, -COUPON_YEARS) for tenor in tenors]
    paid, swap = np.concatenate(schedules), np.repeat(range(len(tenors)), [*map(len, schedules)])
    times, time_of = np.unique(paid, return_inverse=True)
    accruals = np.zeros((len(times), len(tenors)))
    accruals[time_of, swap] = np.minimum(paid, COUPON_YEARS)
    weights = basis(times)
    slopes = (accruals[:, :, None] * weights[:, None, :]).reshape(len(times), -1)
    logs, identity = -quotes * tenors, np.eye(len(tenors))
    worst, active = np.empty(len(quotes)), np.arange(len(quotes))
    with np.errstate(all="ignore"):
        for _ in range(_NEWTON_STEPS):
            rates, guess = quotes[active], logs[active]
            discounts, last = np.exp(guess @ weights.T), np.exp(guess)
            error = rates * (discounts @ accruals) + last - 1
            worst[active] = np.abs(error).max(axis=1)
            going = worst[active] > _SETTLED
            if not len(active := active[going]):
                break
            jacobian = (discounts[going] @ slopes).reshape(-1, *identity.shape)
            jacobian *= rates[going, :, None]
            jacobian += last[going, :, None] * identity
            logs[active] -= np.clip(np.linalg.solve(jacobian, error[going, :, None])[..., 0], -1, 1)
    return np.where(worst[:, None] < 1e-11, logs, np.nan)


@compiled
def _discount(knots: Floats, cubics: Floats, row: int, years: float) -> float:
    piece = len(knots) - 1
    while piece > 0 and knots[piece] > years:
        piece -= 1
    past = years - knots[piece]
    curved = cubics[row, piece, 2] + past * cubics[row, piece, 3]
    return math.exp(cubics[row, piece, 0] + past * (cubics[row, piece, 1] + past * curved))


@compiled
def _annuities_and_rates(
    knots: Floats, cubics: Floats, rows: Ints, starts: Floats, lengths: Floats
) -> Floats:
    """A swap that is the one before it with more coupons, as in a matrix of quotes, adds those."""
    found = np.full((2, len(rows)), np.nan)
    schedule, summed, annuity = (-1, 0.0, 0.0), 0, 0.0
    for i in range(len(rows)):
        row, start, length = rows[i], starts[i], lengths[i]
        if not 0 <= length <= _LONGEST_SWAP:
            continue
        coupons = math.ceil((length - 1e-9) / COUPON_YEARS)
        first = length - (coupons - 1) * COUPON_YEARS
        if (row, start, first) != schedule or coupons < summed:
            schedule, summed, annuity = (row, start, first), 0, 0.0
        for coupon in range(summed, coupons):
            discount = _discount(knots, cubics, row, start + (first + coupon * COUPON_YEARS))
            annuity += (COUPON_YEARS if coupon else first) * discount
        end, summed = _discount(knots, cubics, row, start + length), coupons
        found[0, i], found[1, i] = annuity, (_discount(knots, cubics, row, start) - end) / annuity
    return found
