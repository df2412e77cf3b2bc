"""Topic proportions of new documents, with the topics held fixed."""

from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from jax import Array, lax

from topicplate.inference.kernels import native
from topicplate.inference.kernels.expected_counts import (
    Cells,
    blocks_needed,
    likelihood_and_gradient,
    pack,
)
from topicplate.inference.method import threads

# These are fixed, so that a document's result does not depend on which others come with it.
ITERATIONS = 50
SEGMENT_SIZE = 16
BATCH = 1024


class FoldIn:
    """Iterates θ_d ∝ α + (expected counts of d), which approximates the posterior mean."""

    def __init__(self, topic_word: np.ndarray, alpha: np.ndarray) -> None:
        self.num_topics = len(topic_word)
        # Only a word's relative weights matter, and scaled to one they cannot underflow.
        self.scale = np.maximum(topic_word.max(0), np.finfo(np.float64).tiny)
        self.phi = native.pad_topics((topic_word / self.scale).T)
        self.alpha = native.pad_topics(alpha)

    def __call__(self, counts: sp.csr_array) -> np.ndarray:
        def infer(cells: Cells, _: slice, rows: int) -> Array:
            return _iterate(cells, self.phi, self.alpha, rows)

        theta = _in_batches(infer, counts)[:, : self.num_topics]
        return theta / theta.sum(1, keepdims=True)

    def log_likelihood(self, counts: sp.csr_array, theta: np.ndarray) -> np.ndarray:
        """Σ_w n_dw log θ_d · φ_w for each document."""

        def score(cells: Cells, documents: slice, rows: int) -> Array:
            padding = (0, rows - len(theta[documents])), (0, 0)
            return _score(cells, native.pad_topics(np.pad(theta[documents], padding)), self.phi)

        return _in_batches(score, counts) + counts @ np.log(self.scale)


def _in_batches(task: Callable[[Cells, slice, int], Array], counts: sp.csr_array) -> np.ndarray:
    """Join `task(cells, documents, rows)` over batches, each padded to `rows` documents."""
    batches = [slice(start, start + BATCH) for start in range(0, counts.shape[0], BATCH)]
    # Sizes are rounded up coarsely, so that few of them are ever compiled.
    sizes = np.diff(counts.indptr)
    rows = _round_up(len(sizes[:BATCH]), 4)
    capacity = _round_up(max(blocks_needed(sizes[batch], SEGMENT_SIZE) for batch in batches), 64)

    def run(documents: slice) -> np.ndarray:
        part = counts[documents]
        cells = pack(part.indptr, part.indices, part.data, SEGMENT_SIZE, capacity)
        return np.asarray(task(cells, documents, rows))[: part.shape[0]]

    with threads() as pool:
        return np.concatenate(list(pool.map(run, batches)), dtype=np.float64)


def _round_up(size: int, smallest: int) -> int:
    while smallest < size:
        smallest *= 4
    return smallest


@native.jit(static_argnames="rows")
def _iterate(cells: Cells, phi: Array, alpha: Array, rows: int) -> Array:
    def update(_: Array, theta: Array) -> Array:
        # The expected counts do not depend on theta's scale, so it is normalised only at the end.
        return alpha + theta * likelihood_and_gradient(cells, theta, phi)[1]

    return lax.fori_loop(0, ITERATIONS, update, jnp.tile(jnp.sign(alpha), (rows, 1)))


@native.jit()
def _score(cells: Cells, theta: Array, phi: Array) -> Array:
    return likelihood_and_gradient(cells, theta, phi)[0]
