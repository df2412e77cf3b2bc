"""The E-step of every model in which a cell's probability is a dot product of weights.

For a table n with row weights θ (R, K) and column weights φ (C, K), and p_rc = θ_r · φ_c:

    log likelihood   L_r  = Σ_c n_rc log p_rc
    its gradient     G_rk = Σ_c n_rc φ_ck / p_rc
    expected counts  θ_rk G_rk

The columns' counts come from the same kernel on the transposed table. That computes p twice, but
neither pass writes to scattered rows, and the two can run on different cores.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import xlogy

from topicplate.inference.kernels import native

BLOCK_CELLS = 64  # their columns' weights stay in the first-level cache between two uses
JOINED_BLOCKS = 2**13  # a GPU takes this many as one, to fill its cores
SMALLEST = 1e-25  # under a division only, so that an impossible cell adds nothing, not NaN


class Cells(NamedTuple):
    """The non-zeros, in segments that each lie within one row, padded with weight zero."""

    row: Array  # (blocks, segments)
    column: Array  # (blocks, segments, cells)
    weight: Array  # (blocks, segments, cells)
    num_blocks: Array  # how many hold anything: spare ones let tables share compiled code


def blocks_needed(row_sizes: np.ndarray, segment_size: int) -> int:
    return int(-(-(-(-row_sizes // segment_size)).sum() * segment_size // BLOCK_CELLS))


def pack(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, segment_size: int, capacity: int = 1
) -> Cells:
    """Lay out a CSR table in at least `capacity` blocks."""
    sizes = np.diff(indptr)
    segments = -(-sizes // segment_size)
    used = blocks_needed(sizes, segment_size)
    joined = 1 if native.on_cpu() else min(max(used, capacity), JOINED_BLOCKS)
    shape = -(-max(used, capacity) // joined), joined * BLOCK_CELLS // segment_size, segment_size
    row, column = np.zeros(shape[:2], np.int32), np.zeros(shape, np.int32)
    weight = np.zeros(shape, np.float32)
    row_starts = (np.cumsum(segments) - segments) * segment_size
    places = np.arange(len(data)) + np.repeat(row_starts - indptr[:-1], sizes)
    row.ravel()[: segments.sum()] = np.repeat(np.arange(len(sizes)), segments)
    column.ravel()[places], weight.ravel()[places] = indices, data
    return Cells(*jax.device_put((row, column, weight, np.int32(-(-used // joined)))))


def likelihood_and_gradient(cells: Cells, theta: Array, phi: Array) -> tuple[Array, Array]:
    """Return L (R,) and G (R, K). K must be padded."""
    if native.on_cpu() and theta.shape[1] > 64:  # wider rows, so half as many fit the cache
        halves = (a.reshape(2 * len(a), -1, *a.shape[2:]) for a in cells[:3])
        cells = Cells(*halves, 2 * cells.num_blocks)  # type: ignore[call-arg]

    def visit(t: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        probability, gradient = carry
        row, column, n = native.read_step((cells.row, cells.column, cells.weight), t)
        theta_r, phi_c = native.settle((native.take(theta, row), native.take(phi, column)))
        p = native.sum_topics(theta_r[:, None] * phi_c)
        ratio = native.settle(n / jnp.maximum(p, SMALLEST))
        first, *rest = (ratio[:, j, None] * phi_c[:, j] for j in range(n.shape[1]))
        return native.write_step(probability, t, p), native.add(gradient, row, sum(rest, first))

    start = jnp.ones(cells.weight.shape, theta.dtype), jnp.zeros_like(theta)
    probability, gradient = native.loop(cells.num_blocks, visit, start)
    by_segment = xlogy(cells.weight, probability).sum(-1)
    return native.add(jnp.zeros(len(theta), theta.dtype), cells.row, by_segment), gradient


@jax.custom_vjp
def log_likelihood(by_row: Cells, by_column: Cells, theta: Array, phi: Array) -> Array:
    """Σ L, for automatic differentiation, which would itself keep K numbers for every cell."""
    return likelihood_and_gradient(by_row, theta, phi)[0].sum()


def _forward(by_row: Cells, by_column: Cells, theta: Array, phi: Array) -> tuple[Array, Any]:
    likelihood, gradient = likelihood_and_gradient(by_row, theta, phi)
    return likelihood.sum(), (gradient, by_column, theta, phi)


def _backward(saved: Any, scale: Array) -> tuple[None, None, Array, Array]:
    gradient, by_column, theta, phi = saved
    return None, None, scale * gradient, scale * likelihood_and_gradient(by_column, phi, theta)[1]


log_likelihood.defvjp(_forward, _backward)
