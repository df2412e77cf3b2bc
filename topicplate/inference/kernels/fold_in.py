"""Documents' weights and likelihoods under fixed topics, a batch of a CSR table at a time."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from topicplate.inference.kernels import native
from topicplate.inference.kernels.expected_counts import (
    Cells,
    blocks_needed,
    likelihood_and_gradient,
)
from topicplate.inference.kernels.layout import round_up, to_kernel
from topicplate.inference.kernels.table import roomy_cells
from topicplate.inference.kernels.threads import threads

# These are fixed, so that a document's result does not depend on which others come with it.
ITERATIONS = 40
SEGMENT_SIZE = 16

MOST_DOCUMENTS = 1024  # in a batch
BATCH_CELLS = 2**13  # on a CPU, so that the words' weights stay in the cache between iterations


def weights(
    counts: Any, phi: Array, pseudo_counts: np.ndarray, start: np.ndarray, temperature: float
) -> np.ndarray:
    """Iterate θ_d = pseudo-counts + expected counts of d. The result is not normalised."""
    task = partial(_iterate, phi=phi, temperature=temperature)
    return _in_batches(task, counts, pseudo_counts, start)[:, : start.shape[1]]


def likelihoods(counts: Any, theta: np.ndarray, phi: Array) -> np.ndarray:
    return _in_batches(partial(_score, phi=phi), counts, theta)


def _in_batches(task: Callable[..., Array], counts: Any, *tables: np.ndarray) -> np.ndarray:
    """Join `task(cells, *tables)` over batches of documents."""
    sizes = np.diff(counts.indptr)
    wanted = BATCH_CELLS / max(sizes.mean(), 1) if native.on_cpu() else MOST_DOCUMENTS
    rows = round_up(min(int(wanted), len(sizes), MOST_DOCUMENTS), 4)
    batches = [slice(start, start + rows) for start in range(0, len(sizes), rows)]
    blocks = max(blocks_needed(sizes[batch], SEGMENT_SIZE) for batch in batches)

    def run(documents: slice) -> np.ndarray:
        part = counts[documents]
        padding = (0, rows - part.shape[0]), (0, 0)
        own = (to_kernel(np.pad(table[documents], padding)) for table in tables)
        return np.asarray(task(roomy_cells(part, SEGMENT_SIZE, blocks), *own))[: part.shape[0]]

    with threads() as pool:
        return np.concatenate(list(pool.map(run, batches)), dtype=np.float64)


@native.jit(static_argnames="temperature")
def _iterate(cells: Cells, pseudo: Array, start: Array, phi: Array, temperature: float) -> Array:
    def update(_: Array, theta: Array) -> Array:
        # The expected counts do not depend on theta's scale, so it is never normalised here.
        theta = theta if temperature == 1 else jnp.exp(temperature * jnp.log(theta))
        return pseudo + theta * likelihood_and_gradient(cells, theta, phi)[1]

    return lax.fori_loop(0, ITERATIONS, update, start)


@native.jit()
def _score(cells: Cells, theta: Array, phi: Array) -> Array:
    return likelihood_and_gradient(cells, theta, phi)[0]
