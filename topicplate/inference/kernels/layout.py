"""The way into the kernels and out again.

Kernels hold a table in float32 with its topics last, padded with zeros to a width that fills whole
vectors. Outside this package such a table is only handed on.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from topicplate.inference.kernels import native


class Priors(NamedTuple):
    """An axis of length one is shared by all."""

    doc: Array  # (D or 1, K): alpha, or theta if it is given; 0 for padded and closed topics
    word: Array  # (V or 1, K or 1): eta, or phi if it is given
    total: Array  # (K,): eta summed over the words
    is_real: Array  # (K,): False for padded topics
    # (V,): a row of `word` that equals each word's own. A few shared rows stay in the cache.
    word_row: Array | None = None


def width(num_topics: int) -> int:
    """The number of columns that kernels give to that many topics: every fold comes out even."""
    if num_topics > native.WIDE:
        return 4 * width(-(-num_topics // 4))
    return num_topics + -num_topics % native.fold_width(num_topics)


def to_kernel(table: Any) -> Array:
    """From a table with its topics last. JAX's own arrays keep their precision."""
    *rows, num_topics = table.shape
    if not isinstance(table, np.ndarray):
        return jnp.pad(table, [(0, 0)] * len(rows) + [(0, width(num_topics) - num_topics)])
    padded = np.zeros((*rows, width(num_topics)), np.float32)
    padded[..., :num_topics] = table
    return jax.device_put(padded)


def from_kernel(table: Any, num_topics: int) -> Any:
    return native.host(table)[..., :num_topics]


def priors(alpha: Any, eta: Any) -> Priors:
    """From alpha (D or 1, K) and eta (K or 1, V), or from theta and phi in their place."""
    xp, num_topics = (
        np if isinstance(alpha, np.ndarray) and isinstance(eta, np.ndarray) else jnp,
        alpha.shape[1],
    )
    is_real = np.arange(width(num_topics)) < num_topics
    total = eta.sum(1) if len(eta) == 1 else xp.pad(eta.sum(1), (0, len(is_real) - num_topics))
    total = xp.where(is_real, total, 1).astype(np.float32)
    doc, word = to_kernel(alpha.astype(np.float32)), eta.T.astype(np.float32)
    if len(eta) == 1:
        is_even = xp is np and (word == word[0]).all()
        return jax.device_put(Priors(doc, word[:1] if is_even else word, total, is_real))
    least, rows = word.sum(1).argmin(), xp.arange(len(word), dtype=np.int32)
    shared = xp.where((word == word[least]).all(1), rows[least], rows)  # as all but the seeds' are
    return jax.device_put(Priors(doc, to_kernel(word), total, is_real, shared))


def round_up(size: int, smallest: int, growth: float = 4) -> int:
    """One of a few sizes, so that few are ever compiled."""
    while smallest < size:
        smallest = int(smallest * growth)
    return smallest


def total(values: Any) -> float:
    """Sum in double precision: objectives are compared to more digits than float32 holds."""
    return float(np.asarray(values).sum(dtype=np.float64))
