"""The one training loop of all the nets, and their predictions.

No shape that JAX sees depends on the number of rows, so a refit compiles nothing.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jax.flatten_util import ravel_pytree
from numpy.typing import NDArray

from edgeproof.arrays import Floats
from edgeproof.errors import InputError
from edgeproof.models.nets.gates import Gated, closing_pull, step_gates
from edgeproof.models.nets.runtime import configure
from edgeproof.search.limits import check_count, check_positive

configure()

Net = TypeVar("Net", bound=eqx.Module)

VALIDATION_SHARE = 0.2
_BATCHES_A_CALL = 32
_ROWS_A_PREDICTION = 64
_DIRECTION = optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam())


@dataclass(frozen=True)
class Trained(Generic[Net]):
    net: Net
    """With the mean weights of the epoch that had the least validation loss."""
    training_losses: Floats
    """The mean over each epoch's rows, taken while the weights were changing."""
    validation_losses: Floats


class _Progress(NamedTuple):
    """On one vector of weights Adam is a few kernels, where it would be a few for each layer."""

    weights: Array
    adam: optax.OptState
    steps: Array
    """This and the sums are of the present epoch."""
    summed_weights: Array
    summed_loss: Array

    @classmethod
    def at(cls, weights: Array, adam: optax.OptState) -> "_Progress":
        zero = jnp.zeros((), jnp.float32)
        return cls(weights, adam, zero, jnp.zeros_like(weights), zero)


def split(rows: int) -> tuple[slice, slice]:
    """The rows to learn from, and the latest ones to validate on. A lone row does both."""
    held = math.ceil(VALIDATION_SHARE * rows)
    return slice(0, max(rows - held, 1)), slice(rows - held, rows)


def train(
    net: Net,
    loss: Callable[[Net, Array, Array], Array],
    inputs: NDArray[Any],
    targets: NDArray[Any],
    *,
    epochs: int,
    learning_rate: float,
    batch_size: int,
    patience: int,
    seed: int,
) -> Trained[Net]:
    """Adam on shuffled batches, until `patience` epochs bring no better validation loss.

    Rows are in time order along the first axis. `loss(net, inputs, targets)` gives one loss for
    each row of a batch. Define it at module level: JAX compiles once for each function object.
    Every floating-point array in `net` is learned, in single precision. An epoch is judged by the
    mean of its steps' weights, which is free of the last few batches' noise.
    """
    for name, value in (("epochs", epochs), ("batch_size", batch_size), ("patience", patience)):
        check_count(name, value, 1)
    check_positive("learning_rate", learning_rate)
    inputs, targets = _single(inputs), _single(targets)
    learned, held = split(len(inputs))
    random = np.random.default_rng(seed)
    progress = _fresh_progress(net)
    rates = np.float32(learning_rate), np.float32(closing_pull(learned.stop / batch_size))
    best, least, best_epoch = None, math.inf, 0
    training_losses, validation_losses = [], []
    for epoch in range(epochs):
        order = random.permutation(learned.stop)
        for first in range(0, len(order), _BATCHES_A_CALL * batch_size):
            rows = order[first : first + _BATCHES_A_CALL * batch_size]
            batches = np.resize(rows, (_BATCHES_A_CALL, batch_size))
            real = np.arange(batches.size).reshape(batches.shape) < len(rows)
            progress = _descend(
                loss, net, progress, inputs[batches], targets[batches], real, *rates
            )
        training_losses.append(float(progress.summed_loss) / len(order))
        net, progress = _close_epoch(net, progress)
        validation_losses.append(_in_batches(loss, net, inputs[held], targets[held]).mean())
        if validation_losses[-1] < least:
            best, least, best_epoch = net, validation_losses[-1], epoch
        if epoch - best_epoch >= patience:
            break
    if best is None:
        raise InputError("The loss is not finite. Scale the data, or lower learning_rate.")
    return Trained(best, np.array(training_losses), np.array(validation_losses))


def apply(function: Callable[[Net, Array], Array], net: Net, inputs: NDArray[Any]) -> Floats:
    """`function(net, batch)` for every row, with the same bits however the rows are split.

    Define `function` at module level. It gives one value, or one array, for each row.
    """
    return _in_batches(function, net, _single(inputs))


def _single(values: NDArray[Any]) -> NDArray[Any]:
    return values.astype(np.float32, copy=False) if values.dtype.kind == "f" else values


def _in_batches(function: Callable[..., Array], net: eqx.Module, *columns: NDArray[Any]) -> Floats:
    count = len(columns[0])
    leaves, structure = jax.tree.flatten(net)
    arrays = [leaf if eqx.is_array(leaf) else None for leaf in leaves]
    others = tuple(None if eqx.is_array(leaf) else leaf for leaf in leaves)
    outputs = []
    for first in range(0, max(count, 1), _ROWS_A_PREDICTION):
        # The padding repeats real rows, so it holds nothing that the net can't take.
        batch = [
            np.resize(column[first:][:_ROWS_A_PREDICTION], (_ROWS_A_PREDICTION, *column.shape[1:]))
            for column in columns
        ]
        outputs.append(_evaluate(function, structure, others, arrays, batch))
    return np.concatenate(outputs, dtype=np.float64)[:count]


# Plain jit on plain lists, as taking a net apart at each call would cost as much as a batch.
@partial(jax.jit, static_argnums=(0, 1, 2))
def _evaluate(
    function: Callable[..., Array], structure: Any, others: Any, arrays: Any, batch: list[Array]
) -> Array:
    leaves = [
        other if array is None else array for array, other in zip(arrays, others, strict=True)
    ]
    return function(jax.tree.unflatten(structure, leaves), *batch)


@eqx.filter_jit
def _fresh_progress(net: eqx.Module) -> _Progress:
    weights, _ = ravel_pytree(eqx.filter(net, eqx.is_inexact_array))
    return _Progress.at(weights, _DIRECTION.init(weights))


@eqx.filter_jit
def _close_epoch(net: Net, progress: _Progress) -> tuple[Net, _Progress]:
    """The net with the epoch's mean weights, and the start of the next epoch."""
    arrays, rest = eqx.partition(net, eqx.is_inexact_array)
    mean = ravel_pytree(arrays)[1](progress.summed_weights / progress.steps)
    return eqx.combine(mean, rest), _Progress.at(progress.weights, progress.adam)


@eqx.filter_jit
def _descend(
    loss: Callable[[Net, Array, Array], Array],
    net: Net,
    progress: _Progress,
    inputs: NDArray[Any],
    targets: NDArray[Any],
    real: NDArray[np.bool_],
    learning_rate: np.float32,
    pull: np.float32,
) -> _Progress:
    """One step for each batch that has a `real` row. `net` gives only the weights' layout."""
    arrays, rest = eqx.partition(net, eqx.is_inexact_array)
    _, unravel = ravel_pytree(arrays)

    def step(index: Array, now: _Progress) -> _Progress:
        batch, wanted, counted = (jnp.asarray(each)[index] for each in (inputs, targets, real))

        def summed_loss(arrays: Any) -> Array:
            return jnp.where(counted, loss(eqx.combine(arrays, rest), batch, wanted), 0).sum()

        value, gradient = jax.value_and_grad(summed_loss)(unravel(now.weights))
        direction, adam = _DIRECTION.update(ravel_pytree(gradient)[0] / len(counted), now.adam)
        weights = now.weights - learning_rate * direction
        if isinstance(net, Gated):
            gates = slice(net.gates.size)  # its first field
            taken = optax.tree_utils.tree_get(adam, "count")
            moved = step_gates(now.weights[gates], direction[gates], taken, learning_rate, pull)
            weights = weights.at[gates].set(moved)
        return _Progress(
            weights, adam, now.steps + 1, now.summed_weights + weights, now.summed_loss + value
        )

    finished: _Progress = jax.lax.fori_loop(0, real[:, 0].sum(), step, progress)
    return finished
