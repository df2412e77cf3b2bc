"""Starting points for document weights (D, K) and word weights (V, K). Scale is immaterial."""

import numpy as np
import scipy.sparse as sp

from topicplate.inference.svd import truncated_svd

type Weights = tuple[np.ndarray, np.ndarray]


def random_start(counts: sp.csr_array, num_topics: int, rng: np.random.Generator) -> Weights:
    theta, phi = (rng.random((size, num_topics), np.float32) + 0.01 for size in counts.shape)
    frequency = counts.sum(0) / counts.sum() + 1e-3 / counts.shape[1]
    return theta, phi * frequency.astype(np.float32)[:, None]


def svd_start(counts: sp.csr_array, num_topics: int, rng: np.random.Generator) -> Weights:
    """The larger non-negative half of each singular pair, as in NNDSVD, plus a little noise.

    The noise matters: EM never moves a weight off zero.
    """
    rank = min(num_topics, *counts.shape)
    left, _, right = truncated_svd(counts.sqrt(), rank)
    halves = [[np.maximum(sign * side, 0) for side in (left, right.T)] for sign in (1, -1)]
    plus, minus = (np.linalg.norm(a, axis=0) * np.linalg.norm(b, axis=0) for a, b in halves)
    start = []
    for positive, negative, noise in zip(
        *halves, random_start(counts, num_topics, rng), strict=True
    ):
        squares = np.where(plus >= minus, positive, negative) ** 2  # undoes the square root
        start.append(0.1 * noise / noise.sum(0) + np.pad(squares, ((0, 0), (0, num_topics - rank))))
    return start[0], start[1]


STARTS = {"random": random_start, "svd": svd_start}
