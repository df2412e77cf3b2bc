"""The E-step of the aspect model, in which a tuple has weight Π_m φ_m[x_m, k] in topic k."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import xlogy

from topicplate.inference.kernels import native

BLOCK = 64


def in_blocks(entities: np.ndarray, weight: np.ndarray) -> tuple[Array, Array]:
    """Lay out tuples, (tuples, kinds), for `expect`."""
    padding = 0, -len(weight) % BLOCK
    entities = np.pad(entities, (padding, (0, 0))).reshape(-1, BLOCK, entities.shape[1])
    weight = np.pad(weight, padding).reshape(-1, BLOCK).astype(np.float32)
    return jax.device_put((entities.transpose(0, 2, 1), weight))


@native.jit()
def expect(entities: Array, weight: Array, factors: list[Array]) -> tuple[Array, list[Array]]:
    """Return each block's log likelihood, and the expected counts for each factor (size, K).

    `entities` is (blocks, kinds, tuples) and `weight` is (blocks, tuples).
    """

    def visit(t: Array, carry: tuple[Array, list[Array]]) -> tuple[Array, list[Array]]:
        likelihood, counts = carry
        block, n = native.read_step((entities, weight), t)
        q, log_p = jnp.ones((), jnp.float32), jnp.zeros_like(n)
        for factor, x in zip(factors, block, strict=True):
            # Normalising after each factor keeps a product of many from underflowing.
            q = native.settle(q * native.take(factor, x))
            mass = native.sum_topics(q)
            q, log_p = q / jnp.where(mass > 0, mass, 1)[:, None], log_p + xlogy(n, mass)
        expected = native.settle(n[:, None] * q)
        counts = [native.add(table, x, expected) for table, x in zip(counts, block, strict=True)]
        return native.write_step(likelihood, t, log_p), counts

    start = jnp.zeros_like(weight), [jnp.zeros_like(factor) for factor in factors]
    likelihood, counts = native.loop(len(weight), visit, start)
    return likelihood.sum(1), counts
