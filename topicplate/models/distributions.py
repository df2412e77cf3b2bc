"""The distribution of topics and words."""

from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from jax import Array, lax
from numpyro.distributions import Distribution, constraints


class IndexedCategorical(Distribution):
    """`Categorical(table[index])`, without building that array.

    With a row for every token it would take tokens x vocabulary numbers. A table with several
    leading axes takes an index for each, as in `IndexedCategorical(phi, year[data.doc], z)`.
    """

    arg_constraints: ClassVar[dict[str, Any]] = {}
    pytree_data_fields = ("table", "index")
    has_enumerate_support = True

    def __init__(self, table: Array, *index: Array) -> None:
        self.table, self.index = jnp.asarray(table), jnp.broadcast_arrays(*index)
        super().__init__(batch_shape=self.index[0].shape)

    @property
    def support(self) -> constraints.Constraint:
        return constraints.integer_interval(0, self.table.shape[-1] - 1)

    @property
    def probs(self) -> Array:
        return self.table[*self.index]

    def log_prob(self, value: Any, intermediates: Any = None) -> Array:
        return jnp.log(self.table[*self.index, value])

    def sample(self, key: Any, sample_shape: tuple[int, ...] = ()) -> Array:
        size = self.table.shape[-1]
        # A parallel prefix sum can rise by a rounding error at a probability of zero.
        cumulative = lax.cummax(
            jnp.where(self.table > 0, jnp.cumsum(self.table, -1), 0), self.table.ndim - 1
        )
        uniform = jax.random.uniform(key, sample_shape + self.batch_shape, cumulative.dtype)
        target = uniform * cumulative[*self.index, -1]
        drawn = jnp.zeros(uniform.shape, jnp.int32)
        for bit in reversed(range((size - 1).bit_length())):  # a binary search of each row
            ahead = jnp.minimum(drawn + 2**bit, size - 1)
            drawn = jnp.where(cumulative[*self.index, ahead - 1] <= target, ahead, drawn)
        return drawn

    def enumerate_support(self, expand: bool = True) -> Array:
        values = jnp.arange(self.table.shape[-1]).reshape(-1, *(1,) * len(self.batch_shape))
        return jnp.broadcast_to(values, (len(values), *self.batch_shape)) if expand else values
