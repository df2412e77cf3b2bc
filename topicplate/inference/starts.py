"""Starting points for document weights (D, K) and word weights (V, K). Scale is immaterial."""

import numpy as np
import scipy.sparse as sp
from threadpoolctl import threadpool_limits

from topicplate.inference.devices import Devices
from topicplate.inference.svd import truncated_svd

type Weights = tuple[np.ndarray, np.ndarray]

VARIMAX_STEPS = 50


def random_start(
    counts: sp.csr_array, num_topics: int, rng: np.random.Generator, devices: Devices | None = None
) -> Weights:
    """Processes that share the documents each get their rows of the start that one would."""
    devices = devices or Devices(alone=True)

    def pass_over(rows: int) -> None:
        for first in range(0, rows, 4096):
            rng.random((min(rows - first, 4096), num_topics), np.float32)

    before, after = devices.span(counts.shape[0])
    pass_over(before)
    theta = rng.random((counts.shape[0], num_topics), np.float32) + 0.01
    pass_over(after)
    phi = rng.random((counts.shape[1], num_topics), np.float32) + 0.01
    totals = devices.sum(counts.sum(0))
    return theta, phi * (totals / totals.sum() + 1e-3 / len(totals)).astype(np.float32)[:, None]


def svd_start(counts: sp.csr_array, num_topics: int, rng: np.random.Generator) -> Weights:
    """The singular vectors, rotated until each has few large entries (Rohe and Zeng's varimax).

    A random start tends to merge some topics and split others; this seldom does. It has a little
    noise added, since EM never moves a weight off zero.
    """
    rank = min(num_topics, *counts.shape)
    rows, columns = (np.sqrt(total + total.mean()) for total in (counts.sum(1), counts.sum(0)))
    with threadpool_limits(1, "blas"):  # or its rounding would depend on the number of cores
        left, _, right = truncated_svd(sp.csr_array(counts / rows[:, None] / columns), rank)
        rotation = _varimax(left)
        rotation *= np.where(((left @ rotation) ** 3).sum(0) < 0, -1, 1)  # large entries positive
        sides = left @ rotation, right.T @ rotation * columns[:, None]
    start = []
    for side, noise in zip(sides, random_start(counts, num_topics, rng), strict=True):
        weights = np.pad(side.clip(0), ((0, 0), (0, num_topics - rank)))
        start.append(0.1 * noise / noise.sum(0) + weights / weights.sum(0).clip(1e-30))
    return start[0], start[1]


def _varimax(vectors: np.ndarray) -> np.ndarray:
    """The rotation of orthonormal columns that maximises their fourth powers."""
    scaled, rotation = (vectors * len(vectors) ** 0.5).astype(np.float32), np.eye(vectors.shape[1])
    for _ in range(VARIMAX_STEPS):
        rotated = scaled @ rotation.astype(np.float32)
        left, _, right = np.linalg.svd(scaled.T @ (rotated * (rotated**2 - 1)))
        rotation = left @ right
    return rotation
