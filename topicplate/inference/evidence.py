"""The marginal likelihood of whole documents under fixed topics, with its Monte Carlo variance."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import logsumexp

from topicplate.inference.fold_in import FoldIn
from topicplate.inference.kernels import evidence, native
from topicplate.inference.method import threads
from topicplate.inference.table import round_up

GROUPS = 4  # of particles, whose spread gives left-to-right its error
LANES = 128
ANNEALING_STEPS = 200

_left_to_right, _annealed = native.jit()(evidence.left_to_right), native.jit()(evidence.annealed)


def log_evidence(
    topics: FoldIn,
    counts: sp.csr_array,
    estimator: str,
    num_particles: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Each document's estimate of log p(w), and that estimate's variance."""
    particles, lengths = -(-num_particles // GROUPS) * GROUPS, counts.sum(1)
    alpha = native.pad_topics(topics.estimate.parameters["alpha"])
    size = max(LANES // particles, 1)  # documents in a batch
    order = np.argsort(lengths, kind="stable")  # so that a batch's are of like length
    batches = [order[start : start + size] for start in range(0, len(order), size)]

    def run(rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        longest = lengths[rows].max()
        words = np.zeros((round_up(longest, 64), size), np.int32)
        live = np.arange(len(words))[:, None] < np.pad(lengths[rows], (0, size - len(rows)))
        for column, row in enumerate(rows):
            cells = slice(*counts.indptr[row : row + 2])
            words[: lengths[row], column] = rng.permutation(
                np.repeat(counts.indices[cells], counts.data[cells])
            )
        lanes: list[Any] = [np.repeat(a, particles, 1) for a in (words, live)]
        arguments = *lanes, np.int32(longest), topics.phi, alpha, native.random_key(rng)
        if estimator == "ais":
            powers = np.linspace(0, 1, ANNEALING_STEPS + 1, dtype=np.float32)
            found = _pool_weights(
                np.asarray(_annealed(*arguments, powers), float).reshape(size, -1)
            )
        else:
            predictions = np.asarray(_left_to_right(*arguments), float)
            found = _pool_predictions(predictions.reshape(len(words), size, GROUPS, -1), live)
        return np.array(found)[:, : len(rows)]

    with threads() as pool:
        estimates, variances = np.hstack(list(pool.map(run, batches, rng.spawn(len(batches)))))
    back = np.argsort(order)
    return estimates[back] + counts @ np.log(topics.scale), variances[back]


def _pool_weights(log_weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log of the mean weight, and its variance by the delta method."""
    log_mean = logsumexp(log_weights, 1) - np.log(log_weights.shape[1])
    return log_mean, np.exp(log_weights - log_mean[:, None]).var(1, ddof=1) / log_weights.shape[1]


def _pool_predictions(predictions: np.ndarray, live: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    by_group = np.where(live[..., None], predictions.mean(3), 1)
    return np.log(by_group.mean(2)).sum(0), np.log(by_group).sum(0).var(1, ddof=1) / GROUPS
