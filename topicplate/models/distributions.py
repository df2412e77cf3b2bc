"""Distributions that NumPyro has only in forms too large or too slow for a real corpus."""

from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from jax import Array, lax
from numpyro.distributions import Distribution, constraints

ROWS_AT_ONCE, CELLS_AT_ONCE = 256, 2**24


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


class ProductOfExperts(Distribution):
    """`Categorical(logits=(weights @ experts)[index])`, holding a few rows of that at a time."""

    arg_constraints: ClassVar[dict[str, Any]] = {}
    pytree_data_fields = ("weights", "experts", "index")

    def __init__(self, weights: Any, experts: Any, index: Array) -> None:
        self.weights, self.experts, self.index = map(jnp.asarray, (weights, experts, index))
        super().__init__(batch_shape=self.index.shape)

    @property
    def support(self) -> constraints.Constraint:
        return constraints.integer_interval(0, self.experts.shape[1] - 1)

    def log_prob(self, value: Any, intermediates: Any = None) -> Array:
        weights, index = self.weights, self.index
        if index.size < len(weights):
            weights, index = weights[index], jnp.arange(index.size)
        if len(weights) <= max(ROWS_AT_ONCE, CELLS_AT_ONCE // self.experts.shape[1]):
            return jax.nn.log_softmax(weights @ self.experts)[index, value]
        normalise = jax.checkpoint(lambda row: jax.nn.logsumexp(row @ self.experts))
        log_totals = lax.map(normalise, weights, batch_size=ROWS_AT_ONCE)
        return (weights[index] * self.experts.T[value]).sum(-1) - log_totals[index]

    def sample(self, key: Any, sample_shape: tuple[int, ...] = ()) -> Array:
        table = jax.nn.softmax(self.weights @ self.experts)
        return IndexedCategorical(table, self.index).sample(key, sample_shape)


class CorrelatedNormal(Distribution):
    """`MultivariateNormal(loc, scale_tril=root)` for many rows that share one root.

    NumPyro's solves a triangular system, where this multiplies by an inverse taken once.
    """

    arg_constraints: ClassVar[dict[str, Any]] = {}
    pytree_data_fields = ("loc", "root")
    support = constraints.real_vector

    def __init__(self, loc: Array, root: Array) -> None:
        self.loc, self.root = loc, root
        super().__init__(loc.shape[:-1], loc.shape[-1:])

    def log_prob(self, value: Any, intermediates: Any = None) -> Array:
        inverse = jax.scipy.linalg.solve_triangular(self.root, jnp.eye(len(self.root)), lower=True)
        squares = jnp.square((value - self.loc) @ inverse.T).sum(-1)
        return -0.5 * squares - jnp.log(jnp.sqrt(2 * jnp.pi) * jnp.diagonal(self.root)).sum()

    def sample(self, key: Any, sample_shape: tuple[int, ...] = ()) -> Array:
        return self.loc + jax.random.normal(key, self.shape(sample_shape)) @ self.root.T
