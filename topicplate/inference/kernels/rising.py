"""log Γ(a + n) - log Γ(a), the Dirichlet-multinomial's term for a prior a and a count n.

NUTS needs it for a whole table at every step, and `gammaln` is slow. With the recurrence
Γ(u) = Γ(u + 3) / u (u + 1) (u + 2), Stirling's series is good to 3e-7 for every u. The part that
depends on n alone is kept apart, since it would swamp a's part in float32.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from topicplate.inference.kernels.native import settle


def count_part(n: Array) -> Array:
    return n * (jnp.log(n + 3) - 1)


@jax.custom_jvp
def prior_part(a: Array, n: Array) -> Array:
    """What remains after `count_part(n)`."""
    return _value_and_slope(a, n)[0]


@prior_part.defjvp
def _derivative(primals: tuple[Array, Array], tangents: tuple[Array, Array]) -> tuple[Array, Array]:
    value, slope = _value_and_slope(*primals)
    return value, slope * tangents[0]


def _value_and_slope(a: Array, n: Array) -> tuple[Array, Array]:
    # A prior that the rows share is worked on once, and not for every row.
    at_a, at_u = settle(_pieces(a)) if a.size < n.size else _pieces(a), _pieces(a + n)
    log_ratio = jnp.log1p(n * at_a.per_shifted)
    stirling = (a + 2.5) * log_ratio + n * jnp.log1p(a / (n + 3)) + at_u.series - at_a.series
    value = stirling + jnp.log(at_a.product / at_u.product)
    return jnp.where(n > 0, value, 0), jnp.where(n > 0, log_ratio + at_a.gap - at_u.gap, 0)


class _Pieces(NamedTuple):
    per_shifted: Array  # 1 / (u + 3)
    product: Array  # u (u + 1) (u + 2)
    series: Array  # the tail of Stirling's series at u + 3
    gap: Array  # log(u + 3) - ψ(u)


def _pieces(u: Array) -> _Pieces:
    r, product = 1 / (u + 3), u * (u + 1) * (u + 2)
    series = r * (1 / 12 - r**2 * (1 / 360 - r**2 / 1260))
    gap = r * (0.5 + r * (1 / 12 - r**2 * (1 / 120 - r**2 / 252))) + (3 * u * (u + 2) + 2) / product
    return _Pieces(r, product, series, gap)
