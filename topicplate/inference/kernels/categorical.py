"""Drawing a column from each row of weights, by inverting the distribution function.

`cumsum` along a row is slow. So we sum the columns that are equal modulo a width, draw one of
those residues (in the same way, if there are still many), and then a column within it. Every
running sum then adds one number for each row, which is one vector operation.
"""

from itertools import accumulate

import jax.numpy as jnp
from jax import Array

from topicplate.inference.kernels.native import columns_of, fold, fold_width, settle, take

BELOW_ONE = 1 - 2.0**-23


def draw(weights: Array, uniform: Array) -> Array:
    """Draw from (rows, `padded(K)`) weights. A column of weight zero is never drawn."""
    return _search(settle(weights), uniform)[0]


def _search(weights: Array, uniform: Array) -> tuple[Array, Array]:
    """Return the column that `uniform` of the total falls in, and how far into it."""
    rows, columns = weights.shape
    if columns <= 8:
        masses = columns_of(weights)
        return _locate(masses, uniform * sum(masses[1:], masses[0]))
    width = fold_width(columns)
    residue, target = _search(fold(weights, width), uniform)
    first = settle(jnp.arange(rows, dtype=jnp.int32) * columns + residue)
    places = first + jnp.arange(0, columns, width, dtype=jnp.int32)[:, None]
    quotient, target = _locate(list(settle(take(weights.ravel(), places))), target)
    return settle((residue + width * quotient, target))


def _locate(masses: list[Array], target: Array) -> tuple[Array, Array]:
    """Find the first mass whose running sum exceeds the target, and what is left of the target."""
    *running, total = accumulate(masses)
    # Rounding can carry the target to the total, where it would run on into the zero weights.
    target = jnp.minimum(target, total * BELOW_ONE)
    index, passed = jnp.zeros(target.shape, jnp.int32), jnp.zeros_like(target)
    for subtotal in running:
        index += subtotal <= target
        passed = jnp.where(subtotal <= target, subtotal, passed)
    return settle((index, target - passed))
