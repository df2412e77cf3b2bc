"""Exact Dirichlet draws for a whole table at once, right at any concentration in float32.

Gamma(a) = Gamma(a + 1) U^(1/a), which in logarithms does not underflow for small a. Gamma(a + 1)
is drawn by the rejection method of Marsaglia and Tsang (2000): with d = a + 2/3, a normal x and
t = x / √(9d), the proposal d (1 + t)³ is accepted with probability

    exp(x²/2 + d - d (1 + t)³ + 3d log(1 + t))  =  exp(d (3 log(1 + t) - 3t + 3t²/2 - t³))

which is over 95% on average. The second form keeps its precision when d is large.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from topicplate.inference.kernels import native

GROUP = 32  # cells, of which one is retried at a time, so that a retry costs little


def log_gamma(key: Array, a: Array) -> Array:
    """Independent draws of log Gamma(a), for a > 0."""
    keys, d = jax.random.split(key, 3), jnp.pad(a.ravel(), (0, -a.size % GROUP)) + 2 / 3
    logs, groups = _propose(keys[0], d), jnp.arange(len(d) // GROUP, dtype=jnp.int32)
    rows = enumerate(jnp.isnan(logs).reshape(GROUP, -1))
    rejected: Any = sum(row.astype(jnp.uint32) << bit for bit, row in rows)  # each group's, as bits

    def retry(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        number, logs, rejected = carry
        lowest = rejected & -rejected
        place = lax.population_count(lowest - 1).astype(jnp.int32) * len(groups) + groups
        these = native.settle(d.at[place].get(mode="clip"))
        found = _propose(jax.random.fold_in(keys[1], number), these)
        logs = logs.at[place].set(found, mode="drop")  # a group that is done points past the end
        return number + 1, logs, jnp.where(jnp.isnan(found), rejected, rejected - lowest)

    logs = lax.while_loop(lambda carry: carry[2].any(), retry, (jnp.int32(0), logs, rejected))[1]
    return logs[: a.size].reshape(a.shape) + jnp.log(_open_uniform(keys[2], a.shape)) / a


def _propose(key: Array, d: Array) -> Array:
    """The logarithm of a draw, or NaN where it is rejected."""
    u, coin = (_open_uniform(own, d.shape) for own in jax.random.split(key))
    t = lax.erf_inv(2 * u - 1) * lax.rsqrt(4.5 * d)
    log_v = 3 * jnp.log1p(t)  # NaN below t = -1, which fails the test as it should
    is_accepted = jnp.log(coin) < d * (log_v - t * (3 - t * (1.5 - t)))
    return native.settle(jnp.where(is_accepted, jnp.log(d) + log_v, jnp.nan))


def _open_uniform(key: Array, shape: tuple[int, ...]) -> Array:
    """Midpoints of the generator's grid, so neither zero nor one."""
    return native.settle(native.fast_uniform(key, shape) + jnp.float32(2.0**-24))
