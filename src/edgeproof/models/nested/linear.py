"""Least squares, backward stepwise, ridge and lasso, all from the Gram matrix of centred data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from edgeproof.arrays import Flags, Floats, compiled

Grid = Sequence[Mapping[str, float]]

SIGNIFICANCE = 0.05
"""Stepwise drops the weakest feature until every p-value is under this."""
DEPENDENT = 1e-11
"""Directions with less than this share of the variance are exact collinearity, plus rounding."""


@dataclass(frozen=True)
class LinearFit:
    features: Floats
    label: Floats
    coefficients: Floats
    kept: Flags
    ridge: float = 0.0

    def predict(self, features: Floats) -> Floats:
        return features @ self.coefficients

    def t_statistics(self) -> Floats:
        """Of least squares (or ridge) on the kept features. Zero for the rest, or if undefined."""
        result = np.zeros(len(self.kept))
        kept = self.kept & self.features.any(axis=0)
        features = self.features[:, kept]
        values, vectors = _spectrum(features)
        inverse = 1 / (values + self.ridge)
        coefficients = vectors @ (inverse * (self.label @ features @ vectors))
        shrinkage = values * inverse
        freedom = len(features) - 1 - (shrinkage * (2 - shrinkage)).sum()
        squares = np.square(self.label - features @ coefficients).sum()
        if freedom > 0.5 and squares > 0:
            variances = vectors**2 @ (shrinkage * inverse) * squares / freedom
            result[kept] = coefficients / np.sqrt(variances)
        return result


def ridge(features: Floats, label: Floats, grid: Grid, seed: int) -> list[LinearFit]:
    """One decomposition serves every penalty. With none, the least squares of least norm."""
    values, vectors = _spectrum(features)
    along, kept = label @ features @ vectors, np.ones(features.shape[1], dtype=bool)
    penalties = [settings.get("penalty", 0.0) for settings in grid]
    return [
        LinearFit(features, label, vectors @ (along / (values + x)), kept, x) for x in penalties
    ]


def lasso(features: Floats, label: Floats, grid: Grid, seed: int) -> list[LinearFit]:
    rows, penalties = len(label), np.array([settings["penalty"] for settings in grid], dtype=float)
    path = lasso_path(features.T @ features / rows, label @ features / rows, penalties)
    return [LinearFit(features, label, row, row != 0) for row in path]


def stepwise(features: Floats, label: Floats, grid: Grid, seed: int) -> list[LinearFit]:
    rows, width = features.shape
    table = np.column_stack([features, label])
    swept, kept = table.T @ table, np.zeros(width, dtype=bool)
    for column in range(width):
        # A feature that earlier ones add up to has no t-statistic, so it never enters.
        if swept[column, column] > 100 * DEPENDENT * rows and kept.sum() < rows - 2:
            _sweep(swept, column)
            kept[column] = True
    while len(columns := np.flatnonzero(kept)):
        freedom = rows - 1 - len(columns)
        noise = max(swept[-1, -1], DEPENDENT * rows) / freedom
        sizes = np.abs(swept[columns, -1]) / np.sqrt(swept[columns, columns] * noise)
        if 2 * stdtr(freedom, -sizes.min()) < SIGNIFICANCE:
            break
        weakest = int(columns[sizes.argmin()])
        _sweep(swept, weakest)
        kept[weakest] = False
    return [LinearFit(features, label, np.where(kept, swept[:-1, -1], 0.0), kept)]


@compiled
def lasso_path(gram: Floats, moments: Floats, penalties: Floats) -> Floats:
    """Shape (penalties, features): the minima of b'Gb / 2 - b'm + penalty |b|, by active sets.

    Each starts from the one before. Coordinate descent needs many thousands of passes on nearly
    collinear features; this ends at the minimum after a few small solves.
    """
    width = len(moments)
    path, coefficients, signs = np.zeros((len(penalties), width)), np.zeros(width), np.zeros(width)
    for index, penalty in enumerate(penalties):
        for _ in range(1000 * width):
            if not _descend(gram, moments, penalty, coefficients, signs):
                continue
            entering, steepest = -1, 0.0
            for column in range(width):
                slope = moments[column] - (gram[column] * coefficients).sum()
                if signs[column] == 0 and abs(slope) > max(abs(steepest), penalty + 1e-10):
                    entering, steepest = column, slope
            if entering < 0:
                break
            signs[entering] = np.sign(steepest)
        else:
            raise ArithmeticError("The lasso did not converge.")
        for column in range(width):
            path[index, column] = coefficients[column]
    return path


@compiled
def _descend(
    gram: Floats, moments: Floats, penalty: float, coefficients: Floats, signs: Floats
) -> bool:
    """Move to the minimum for these signs. False if a coefficient reached zero first, and left."""
    active = np.flatnonzero(signs)
    if len(active) == 0:
        return True
    system, right = np.empty((len(active), len(active))), np.empty(len(active))
    for i, column in enumerate(active):
        right[i] = moments[column] - penalty * signs[column]
        for j, other in enumerate(active):
            system[i, j] = gram[column, other]
        # On collinear features this gives a long step along the flat direction, until one leaves.
        system[i, i] += 1e-13
    target = np.linalg.solve(system, right)
    step, leaving = 1.0, -1
    for i, column in enumerate(active):
        if target[i] * signs[column] < 0:
            reach = coefficients[column] / (coefficients[column] - target[i])
            if reach <= step:
                step, leaving = reach, int(column)
    for i, column in enumerate(active):
        coefficients[column] += step * (target[i] - coefficients[column])
    if leaving >= 0:
        coefficients[leaving] = signs[leaving] = 0.0
    return leaving < 0


def _spectrum(features: Floats) -> tuple[Floats, Floats]:
    """The Gram matrix's eigenvalues and vectors, without its null space."""
    values, vectors = np.linalg.eigh(features.T @ features)
    real = values > DEPENDENT * len(features)
    return values[real], vectors[:, real]


def _sweep(matrix: Floats, column: int) -> None:
    """The sweep operator: add a feature to the regression, or take it out if it is in."""
    pivot = matrix[column, column]
    across, down = matrix[column] / pivot, matrix[:, column].copy()
    matrix -= np.outer(down, across)
    matrix[column], matrix[:, column] = across, -down / pivot
    matrix[column, column] = 1 / pivot
