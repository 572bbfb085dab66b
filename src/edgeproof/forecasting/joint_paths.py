"""A model's paths, with the spreads between related series kept true to their history."""

import numpy as np

from edgeproof.arrays import Floats, Ints
from edgeproof.data.panels import Panel
from edgeproof.forecasting.curve_shapes import CurveShape, tied_rates
from edgeproof.forecasting.histories import curves_in
from edgeproof.forecasting.settings import Request
from edgeproof.forecasting.tight_spreads import TightSpreads
from edgeproof.models.generative import PathModel

_FEWEST_PATHS = 400
"""So many are drawn, however few are wanted, to see how far the model's spreads move."""


def joint_paths(
    model: PathModel, history: Panel, levels: Floats, request: Request
) -> tuple[Floats, list[str]]:
    """Give future levels of shape (paths, steps, series), and a note on each correction."""
    curves = tied_rates(levels, ~history.logged, curves_in(history))
    on_curve = np.zeros(levels.shape[1], dtype=bool)
    for columns in curves:
        on_curve[columns] = True
    spreads = TightSpreads.of(levels, on_curve)
    if not curves and not spreads.tight:
        return model.sample(levels, request.steps, request.paths), []
    moves = model.sample(levels, request.steps, max(request.paths, _FEWEST_PATHS)) - levels[-1]
    notes = []
    if curves:
        shapes = [
            CurveShape.of(levels[:, columns], request.steps, from_today=model.volatility)
            for columns in curves
        ]
        moves = _with_curves(moves, curves, shapes, np.random.default_rng([request.seed, 1]))
        notes += [_curve_note(history, *curve) for curve in zip(curves, shapes, strict=True)]
    if spreads.tight:
        moves = spreads.kept_in(moves)
        tied = ", ".join(history.names[column] for column in sorted(spreads.tight))
        notes.append(
            f"The other series explain nearly all of the moves of {tied}. What is left of each "
            "is given the size and the reversion that it has had in the past."
        )
    return levels[-1] + moves[: request.paths], notes


def _with_curves(
    moves: Floats, curves: list[Ints], shapes: list[CurveShape], random: np.random.Generator
) -> Floats:
    """Give a model's `moves` from today, with each curve's drawn again through its filter.

    A random sign for each step takes out the model's memory, which the filter would double. Every
    series shares the sign, and so keeps its correlations. A curve drifts only in parallel.
    """
    changes = np.diff(moves, axis=1, prepend=0)
    drift = changes.mean(axis=0)
    changes -= drift
    changes *= random.choice([-1, 1], (*changes.shape[:2], 1))
    for columns, shape in zip(curves, shapes, strict=True):
        changes[..., columns] = shape.filtered(changes[..., columns], random)
        drift[:, columns] = drift[:, columns].mean(axis=1, keepdims=True)
    changes += drift
    return np.asarray(changes.cumsum(axis=1))


def _curve_note(history: Panel, columns: Ints, shape: CurveShape) -> str:
    names = np.array(history.names)[columns]
    note = (
        f"{', '.join(names)} are drawn as one curve, whose tenors, slopes and flies move as far "
        "as they have over the whole history, in one step and in many."
    )
    rows = np.isfinite(history.values[:, columns]).sum(axis=0)
    if late := ", ".join(names[2 * rows < rows.max()]):
        note += (
            f" The short history of {late} sets the spreads to the nearest tenors, and the longer "
            "histories set the rest."
        )
    of_level, of_spreads = shape.turbulence[0]
    if (shape.turbulence != 1).any():
        note += (
            f" Today the tenors are {of_level:.2f} times as volatile as that, and the spreads "
            f"{of_spreads:.2f} times. The paths widen for a multiple above 1, and do not count on "
            "a calm lasting. A forecast's bands follow today's volatility both ways."
        )
    return note
