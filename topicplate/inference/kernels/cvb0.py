"""Zeroth-order collapsed variational Bayes (Asuncion, Welling, Smyth and Teh 2009).

The tokens of each non-zero cell share a distribution q over topics. With expected counts n from
which one such token has been taken out, the update is the Gibbs conditional:

    q_k ∝ (n_dk + α_k) (n_wk + η_w) / (n_k + Σ_v η_v)

The cells of one block are updated together, and blocks in turn.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from topicplate.inference.kernels import native
from topicplate.inference.kernels.expected_counts import Cells
from topicplate.inference.kernels.layout import Priors


class Counts(NamedTuple):
    doc: Array  # (D, K)
    word: Array  # (V, K)
    total: Array  # (K,)


@native.jit()
def start(cells: Cells, theta: Array, phi: Array, priors: Priors) -> tuple[Array, Counts]:
    """q ∝ θ_d φ_w, as (blocks, segments, cells, K); and tables for `recount` to fill."""
    theta *= priors.doc > 0

    def block(row: Array, column: Array) -> Array:
        weights = native.take(theta, row)[:, None] * native.take(phi, column)
        return weights / native.sum_topics(weights)[..., None]

    q = jax.lax.map(lambda indices: block(*indices), (cells.row, cells.column))
    return q, Counts(theta, phi, phi[0])


@native.jit(donate_argnums=2)
def recount(cells: Cells, q: Array, counts: Counts) -> Counts:
    """Count afresh, in tables like `counts`, which rounding errors make drift."""

    def visit(t: Array, counts: Counts) -> Counts:
        row, column, n, held = native.read_step((cells.row, cells.column, cells.weight, q), t)
        return _add(counts, row, column, n[..., None] * held)

    return native.loop(cells.num_blocks, visit, jax.tree.map(jnp.zeros_like, counts))


@native.jit(donate_argnums=(1, 2))
def one_pass(cells: Cells, q: Array, counts: Counts, priors: Priors) -> tuple[Array, Counts, Array]:
    """Update every cell. Also return each block's Σ n log (the update's normaliser)."""

    def visit(t: Array, carry: tuple[Array, Counts, Array]) -> tuple[Array, Counts, Array]:
        q, counts, normalisers = carry
        row, column, n, old = native.read_step((cells.row, cells.column, cells.weight, q), t)
        alpha = priors.doc[0] if len(priors.doc) == 1 else native.take(priors.doc, row)[:, None]
        eta = priors.word[0] if len(priors.word) == 1 else native.take(priors.word, column)
        weights = native.settle(
            (jnp.maximum(native.take(counts.doc, row)[:, None] - old, 0) + alpha)
            * (jnp.maximum(native.take(counts.word, column) - old, 0) + eta)
            / (jnp.maximum(counts.total - old, 0) + priors.total)
        )
        mass = native.sum_topics(weights)
        new = native.settle(weights * native.settle(1 / mass)[..., None])
        counts = _add(counts, row, column, n[..., None] * (new - old))
        return native.write_step(q, t, new), counts, native.write_step(normalisers, t, mass)

    first = q, counts, jnp.ones_like(cells.weight)
    q, counts, normalisers = native.loop(cells.num_blocks, visit, first)
    return q, counts, (cells.weight * jnp.log(normalisers)).sum((1, 2))


def _add(counts: Counts, row: Array, column: Array, change: Array) -> Counts:
    change = native.settle(change)
    by_segment = native.settle(sum(change[:, j] for j in range(change.shape[1])))
    return Counts(
        native.add(counts.doc, row, by_segment),
        native.add(counts.word, column, change),
        sum(by_segment, counts.total),
    )
