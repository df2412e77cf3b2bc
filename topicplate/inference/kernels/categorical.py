"""Drawing a column from each row of weights, by inverting the distribution function.

`cumsum` along a row is slow. So we sum the columns in groups, draw a group (in the same way, if
there are still many), and then a column within it. Every running sum then adds one number for each
row, which is one vector operation.
"""

from collections.abc import Callable
from itertools import accumulate

import jax.numpy as jnp
from jax import Array

from topicplate.inference.kernels import native
from topicplate.inference.kernels.native import columns_of, settle, take

BELOW_ONE = 1 - 2.0**-23

type WeightsAt = Callable[[Array], Array]  # from columns, (n, rows), to their weights


def draw(weights: Array, uniform: Array, weights_at: WeightsAt | None = None) -> Array:
    """Draw from (rows, `layout.width(K)`) weights. A column of weight zero is never drawn.

    Weights too many for the cache are summed as they are computed and never stored, if
    `weights_at` can work out again the few that the search needs.
    """
    if weights_at is None or (native.on_cpu() and weights.shape[1] <= native.WIDE):
        return _search(settle(weights), uniform)[0]
    return _search(weights, uniform, weights_at)[0]


def _search(
    weights: Array, uniform: Array, weights_at: WeightsAt | None = None
) -> tuple[Array, Array]:
    """Return the column that `uniform` of the total falls in, and how far into it."""
    rows, columns = weights.shape
    if columns <= 8 or columns % 8:
        masses = columns_of(weights)
        return _locate(masses, uniform * sum(masses[1:], masses[0]))
    sums, group_stride, member_stride = native.sum_groups(weights)
    group, target = _search(sums, uniform)
    members = member_stride * jnp.arange(columns // sums.shape[1], dtype=jnp.int32)[:, None]
    if weights_at is None:
        first = settle(jnp.arange(rows, dtype=jnp.int32) * columns + group_stride * group)
        candidates = take(weights.ravel(), first + members)
    else:
        candidates = weights_at(settle(group_stride * group + members))
    member, target = _locate(list(settle(candidates)), target)
    return settle((group_stride * group + member_stride * member, target))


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
