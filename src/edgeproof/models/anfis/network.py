"""The five layers, forwards and backwards. Rows run along the last axis, so loops vectorise."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from edgeproof.arrays import Floats, Ints, compiled, inlined, vectorised
from edgeproof.models.anfis.bells import bell_grades
from edgeproof.models.anfis.rules import Rules

BLOCK_ROWS = 512
MOST_KEPT_VALUES = 8_000_000
FAINT = 1e-100
"""Above this total strength, whatever underflowed in a row's products is too small to count."""


class Block(NamedTuple):
    """Some rows, scaled.

    shares
        Shape (inputs, rows): what the bells see.
    terms
        Shape (inputs + 1, rows): what the then-parts multiply. The last is all ones.
    targets
        Shape (rows,).
    """

    shares: Floats
    terms: Floats
    targets: Floats


class Firing(NamedTuple):
    """Layers 1 to 3 on a block.

    log_distances, grades
        Shape (inputs, bells of an input, rows): log |(x - c) / a|, and the memberships.
    strengths
        Shape (rules, rows), normalised.
    """

    block: Block
    log_distances: Floats
    grades: Floats
    strengths: Floats


def in_blocks(shares: Floats, standardised: Floats, targets: Floats) -> list[Block]:
    """Cut arrays of shape (rows, inputs) into pieces that stay in the processor's cache."""
    terms = np.column_stack([standardised, np.ones(len(shares))])
    cuts = (slice(start, start + BLOCK_ROWS) for start in range(0, len(shares), BLOCK_ROWS))
    return [Block(shares[cut].T.copy(), terms[cut].T.copy(), targets[cut]) for cut in cuts]


def fire(rules: Rules, block: Block) -> Firing:
    return Firing(block, *_fire(block.shares, rules.bells, rules.table))


class ForwardPass:
    """Every block's firing, to be read more than once: kept if small, and otherwise redone."""

    def __init__(self, rules: Rules, blocks: Sequence[Block]) -> None:
        self._rules, self._blocks = rules, blocks
        values = len(blocks) * BLOCK_ROWS * (len(rules.table) + 2 * rules.bells[0].size)
        self._kept = [fire(rules, block) for block in blocks] if values <= MOST_KEPT_VALUES else []

    def __iter__(self) -> Iterator[Firing]:
        return iter(self._kept or (fire(self._rules, block) for block in self._blocks))


def outputs(firing: Firing, consequents: Floats) -> Floats:
    """Layers 4 and 5. `consequents` has shape (rules, inputs + 1)."""
    return _outputs(firing.block.terms, firing.strengths, consequents)


def backward(rules: Rules, firing: Firing, consequents: Floats, gradient: Floats) -> Floats:
    """Add the gradient of half the squared error by `rules.bells`. Returns output less target."""
    return _backward(*firing.block, *firing[1:], rules.bells, rules.table, consequents, gradient)


def consequent_gradient(firing: Firing, residuals: Floats) -> Floats:
    """The gradient of half the squared error by the consequents."""
    return firing.strengths @ (firing.block.terms * residuals).T


@inlined
def _shared_bells(table: Ints, rule: int) -> int:
    """How many of a rule's first bells are those of the rule before, short of the last.

    Neighbours in a grid differ only in their last bells, so they share the work on the others.
    """
    shared = 0
    while rule and shared < table.shape[1] - 1:
        if table[rule, shared] != table[rule - 1, shared]:
            break
        shared += 1
    return shared


@compiled
def _fire(shares: Floats, bells: Floats, table: Ints) -> tuple[Floats, Floats, Floats]:
    log_distances, grades = bell_grades(shares, bells)
    inputs, rows = shares.shape
    strengths, totals = np.empty((len(table), rows)), np.zeros(rows)
    products = np.empty((inputs, rows))
    products[0] = 1.0
    for rule in range(len(table)):
        for feature in range(_shared_bells(table, rule), inputs - 1):
            grade, before = grades[feature, table[rule, feature]], products[feature]
            product = products[feature + 1]
            for row in range(rows):
                product[row] = before[row] * grade[row]
        grade, before, strength = grades[-1, table[rule, -1]], products[-1], strengths[rule]
        for row in range(rows):
            strength[row] = own = before[row] * grade[row]
            totals[row] += own
    for row in range(rows):
        if totals[row] < FAINT:
            totals[row] = _fire_in_log_space(log_distances, bells[2], table, row, strengths)
    for row in range(rows):
        totals[row] = 1 / totals[row]
    for strength in strengths:
        for row in range(rows):
            strength[row] *= totals[row]
    return log_distances, grades, strengths


@compiled
def _fire_in_log_space(
    log_distances: Floats, slopes: Floats, table: Ints, row: int, strengths: Floats
) -> float:
    """Set one row's strengths relative to its strongest rule, and return their sum."""
    strongest, total = -math.inf, 0.0
    for rule in range(len(table)):
        log_strength = 0.0
        for feature, bell in enumerate(table[rule]):
            power = 2 * slopes[feature, bell] * log_distances[feature, bell, row]
            log_strength -= np.logaddexp(0.0, power)
        strengths[rule, row] = log_strength
        strongest = max(strongest, log_strength)
    for rule in range(len(table)):
        strengths[rule, row] = math.exp(strengths[rule, row] - strongest)
        total += strengths[rule, row]
    return total


@compiled
def _outputs(terms: Floats, strengths: Floats, consequents: Floats) -> Floats:
    """Not a matrix product, whose rounding of one row depends on how many come with it."""
    output = np.zeros(terms.shape[1])
    for rule in range(len(strengths)):
        strength = strengths[rule]
        for term in range(len(terms)):
            weight, values = consequents[rule, term], terms[term]
            for row in range(len(output)):
                output[row] += strength[row] * weight * values[row]
    return output


@vectorised
def _backward(
    shares: Floats,
    terms: Floats,
    targets: Floats,
    log_distances: Floats,
    grades: Floats,
    strengths: Floats,
    bells: Floats,
    table: Ints,
    consequents: Floats,
    gradient: Floats,
) -> Floats:
    inputs, count, rows = grades.shape
    proposals = consequents @ terms
    output = np.zeros(rows)
    for rule in range(len(table)):
        strength, proposal = strengths[rule], proposals[rule]
        for row in range(rows):
            output[row] += strength[row] * proposal[row]
    residuals = output - targets

    # The error's derivative by a rule's log strength is also its share of that by each log grade.
    by_log_grade = np.zeros((inputs, count, rows))
    for rule in range(len(table)):
        strength, pull = strengths[rule], proposals[rule]
        for row in range(rows):
            pull[row] = residuals[row] * strength[row] * (pull[row] - output[row])
        for feature in range(inputs):
            total = by_log_grade[feature, table[rule, feature]]
            for row in range(rows):
                total[row] += pull[row]

    for feature in range(inputs):
        values = shares[feature]
        for bell in range(count):
            centre, width, slope = bells[:, feature, bell]
            pull, grade = by_log_grade[feature, bell], grades[feature, bell]
            logs = log_distances[feature, bell]
            by_centre = by_width = by_slope = 0.0
            for row in range(rows):
                share = pull[row] * (1 - grade[row])
                by_centre += share / (values[row] - centre) if values[row] != centre else 0.0
                by_width += share
                by_slope += share * logs[row]
            gradient[0, feature, bell] += 2 * slope * by_centre
            gradient[1, feature, bell] += 2 * slope * by_width / width
            gradient[2, feature, bell] -= 2 * by_slope
    return residuals
