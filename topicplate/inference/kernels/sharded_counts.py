"""The expected-counts kernel with the documents dealt among devices.

Device n of N holds documents n, n + N, ... It finds their gradient, and its share of the words',
which `psum` adds up.
"""

from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.sharding import Mesh

from topicplate.inference.kernels import sharding
from topicplate.inference.kernels.expected_counts import Cells, likelihood_and_gradient


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class ShardedCells:
    """Every array has a leading axis of devices."""

    by_doc: Cells
    by_word: Cells
    mesh: Mesh = field(metadata={"static": True})


def gradients(cells: ShardedCells, theta: Array, phi: Array) -> tuple[Array, Array, Array]:
    """Return L (D,), and G for the documents (D, K) and for the words (V, K)."""
    size, columns = cells.mesh.size, theta.shape[1]

    def on_device(by_doc: Cells, by_word: Cells, theta: Array, phi: Array) -> Any:
        by_doc, by_word, theta = jax.tree.map(lambda a: a[0], (by_doc, by_word, theta))
        likelihood, gradient = likelihood_and_gradient(by_doc, theta, phi)
        of_words = lax.psum(likelihood_and_gradient(by_word, phi, theta)[1], sharding.AXIS)
        return likelihood[None], gradient[None], of_words[None]

    dealt = jnp.pad(theta, ((0, -len(theta) % size), (0, 0))).reshape(-1, size, columns)
    *by_doc, of_words = sharding.on_each(on_device, cells.mesh, 3, 1)(
        cells.by_doc, cells.by_word, dealt.swapaxes(0, 1), phi
    )
    likelihood, gradient = (
        a.swapaxes(0, 1).reshape(-1, *a.shape[2:])[: len(theta)] for a in by_doc
    )
    return likelihood, gradient, of_words[0]


@jax.custom_vjp
def log_likelihood(cells: ShardedCells, theta: Array, phi: Array) -> Array:
    """Σ L, for automatic differentiation."""
    return gradients(cells, theta, phi)[0].sum()


def _forward(cells: ShardedCells, theta: Array, phi: Array) -> tuple[Array, Any]:
    likelihood, *both = gradients(cells, theta, phi)
    return likelihood.sum(), both


log_likelihood.defvjp(_forward, lambda both, scale: (None, scale * both[0], scale * both[1]))
