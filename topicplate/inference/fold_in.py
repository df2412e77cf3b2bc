"""Topic proportions of new documents, with the topics held fixed."""

from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from jax import Array, lax

from topicplate.corpus.corpus import Corpus
from topicplate.inference.em import mixture
from topicplate.inference.kernels import native
from topicplate.inference.kernels.expected_counts import (
    Cells,
    blocks_needed,
    likelihood_and_gradient,
)
from topicplate.inference.method import Estimate, threads
from topicplate.inference.table import padded_cells, round_up
from topicplate.models.concentration import CLOSED

# These are fixed, so that a document's result does not depend on which others come with it.
ITERATIONS = 40
SEGMENT_SIZE = 16

MOST_DOCUMENTS = 1024  # in a batch
BATCH_CELLS = 2**13  # on a CPU, so that the words' weights stay in the cache between iterations


class FoldIn:
    """Iterates θ_d ∝ pseudo-counts + expected counts of d, tempered as the fit was.

    Pseudo-counts of α approximate the posterior mean, and those of α - 1 find the mode.
    """

    def __init__(self, estimate: Estimate) -> None:
        self.estimate, self.topic_word = estimate, estimate.chain_topic_word[estimate.best_chain]
        # Only EM tempers. Elsewhere a parameter of that name is one of a program's own sites.
        is_em = estimate.summary == "mode"
        self.temperature = float(estimate.parameters.get("temperature", 1)) if is_em else 1.0
        # Only a word's relative weights matter, and scaled to one they cannot underflow.
        self.scale = np.maximum(self.topic_word.max(0), np.finfo(np.float64).tiny)
        self.phi = native.pad_topics((self.topic_word / self.scale).T)
        self.tempered_phi = self.phi if self.temperature == 1 else self.phi**self.temperature

    def __call__(self, corpus: Corpus) -> np.ndarray:
        if self.estimate.summary == "membership":
            return self._mixture(corpus.counts)[1]
        return self.proportions(corpus.counts, self.estimate.parameters["alpha"])

    def complete(self, seen: Corpus, unseen: Corpus) -> np.ndarray:
        """Each document's log likelihood of its `unseen` tokens, given its `seen` ones."""
        if self.estimate.summary == "membership":  # the two halves share one topic
            return self._mixture(seen.counts + unseen.counts)[0] - self._mixture(seen.counts)[0]
        return self.likelihood(unseen.counts, self(seen))

    def proportions(self, counts: sp.csr_array, alpha: np.ndarray) -> np.ndarray:
        """`alpha` is (K,), or has a row for each document."""
        alpha = np.broadcast_to(alpha, (counts.shape[0], len(self.topic_word)))
        extra = -1 if self.estimate.summary == "mode" else 0

        def infer(cells: Cells, documents: slice, rows: int) -> Array:
            pseudo = _padded(alpha[documents] + extra, rows)
            is_open = _padded(alpha[documents] > CLOSED, rows)
            return _iterate(cells, self.tempered_phi, pseudo, is_open, self.temperature)

        theta = _in_batches(infer, counts)[:, : alpha.shape[1]]
        is_blank = (np.diff(counts.indptr) == 0) | ~theta.any(1)
        theta[is_blank] = alpha[is_blank]
        return theta / theta.sum(1, keepdims=True)

    def likelihood(self, counts: sp.csr_array, theta: np.ndarray) -> np.ndarray:
        def score(cells: Cells, documents: slice, rows: int) -> Array:
            return _score(cells, _padded(theta[documents], rows), self.phi)

        return _in_batches(score, counts) + counts @ np.log(self.scale)

    def _mixture(self, counts: sp.csr_array) -> tuple[np.ndarray, np.ndarray]:
        state = mixture.State(self.estimate.parameters["pi"], self.topic_word.T)
        return mixture.responsibilities(counts, state)


def _padded(table: np.ndarray, rows: int) -> Array:
    return native.pad_topics(np.pad(table, ((0, rows - len(table)), (0, 0))))


def _in_batches(task: Callable[[Cells, slice, int], Array], counts: sp.csr_array) -> np.ndarray:
    """Join `task(cells, documents, rows)` over batches, each padded to `rows` documents."""
    sizes = np.diff(counts.indptr)
    wanted = BATCH_CELLS / max(sizes.mean(), 1) if native.on_cpu() else MOST_DOCUMENTS
    # Sizes are rounded up coarsely, so that few of them are ever compiled.
    rows = round_up(min(int(wanted), len(sizes), MOST_DOCUMENTS), 4)
    batches = [slice(start, start + rows) for start in range(0, len(sizes), rows)]
    blocks = max(blocks_needed(sizes[batch], SEGMENT_SIZE) for batch in batches)

    def run(documents: slice) -> np.ndarray:
        part = counts[documents]
        cells = padded_cells(part, SEGMENT_SIZE, blocks)
        return np.asarray(task(cells, documents, rows))[: part.shape[0]]

    with threads() as pool:
        return np.concatenate(list(pool.map(run, batches)), dtype=np.float64)


@native.jit(static_argnames="temperature")
def _iterate(cells: Cells, phi: Array, pseudo: Array, start: Array, temperature: float) -> Array:
    def update(_: Array, theta: Array) -> Array:
        # The expected counts do not depend on theta's scale, so it is normalised only at the end.
        theta = theta if temperature == 1 else jnp.exp(temperature * jnp.log(theta))
        return pseudo + theta * likelihood_and_gradient(cells, theta, phi)[1]

    return lax.fori_loop(0, ITERATIONS, update, start)


@native.jit()
def _score(cells: Cells, theta: Array, phi: Array) -> Array:
    return likelihood_and_gradient(cells, theta, phi)[0]
