"""First weights for documents and words: from the singular vectors, or at random."""

import numpy as np
import scipy.sparse as sp

from topicplate.inference.drivers.devices import Devices
from topicplate.inference.kernels.table import counter
from topicplate.inference.labels import partners
from topicplate.inference.svd import one_blas_thread, rough_svd
from topicplate.models.concentration import CLOSED

type Weights = tuple[np.ndarray, np.ndarray]  # of documents (D, K) and words (V, K), at any scale

VARIMAX_STEPS, VARIMAX_TOLERANCE = 100, 1e-5
VARIMAX_WORDS = 2000  # or ten for each topic; the others add little to the fourth powers
FLOOR = 0.1  # of each topic is spread over everything, since EM never moves a weight off zero
EM_STEPS = 30
RARE = 0.3  # of the mean frequency: rarer words count for less in the SVD
# What EM adds to each count, as a share of the mean count. So much smoothing leaves few modes.
DOC_SMOOTHING, WORD_SMOOTHING = 0.05, 0.15


def found_topics(
    counts: sp.csr_array,
    priors: tuple[np.ndarray, np.ndarray],
    emphasis: np.ndarray,
    rng: np.random.Generator,
) -> Weights:
    """Smoothed expected counts, by EM from the rotated SVD. Document d counts `emphasis[d]` times.

    The program's `priors`, alpha (D or 1, K) and eta (K or 1, V), say which topic goes where.
    """
    (alpha, eta), is_open = priors, priors[0] > CLOSED
    num_topics, is_used = alpha.shape[1], counts.sum(0) > 0
    if not is_used.any():  # a sample of a store that is nearly all empty
        return np.ones((counts.shape[0], num_topics)), np.ones((counts.shape[1], num_topics))
    with one_blas_thread():
        if is_open.all():
            theta, phi = _placed(_rotated_svd(counts, num_topics, emphasis, rng), alpha, eta)
        else:  # labels say where the topics are
            theta, phi = random_topics(counts, num_topics, rng)
        by_topic = counts.sum(dtype=float) / num_topics
        doc_prior = np.float32(DOC_SMOOTHING * by_topic / np.count_nonzero(counts.sum(1))) * is_open
        seeds = (eta - eta.min(0)).T.astype(np.float32)
        by_used_word = np.float32(WORD_SMOOTHING * by_topic / is_used.sum())
        word_prior = by_used_word * is_used[:, None] + seeds
        count = counter(_scaled(counts, emphasis), num_topics, Devices(alone=True))
        theta *= is_open
        for _ in range(EM_STEPS):
            by_doc, by_word = count(theta, phi / phi.sum(0))
            theta, phi = by_doc + doc_prior * emphasis[:, None], by_word + word_prior
    return theta / emphasis[:, None], phi + 1e-6 * word_prior.max(0)


def random_topics(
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


def _rotated_svd(
    counts: sp.csr_array, num_topics: int, emphasis: np.ndarray, rng: np.random.Generator
) -> Weights:
    """The singular vectors, rotated until each has few large words (Rohe and Zeng's varimax).

    Square roots keep a word that one document repeats from taking a vector for itself.
    """
    roots = _scaled(counts, np.float32([1 / counts.data.max()])).sqrt()
    rows, columns = (
        np.sqrt(totals + share * totals.sum() / np.count_nonzero(totals))
        for totals, share in ((roots.sum(1), 1), (roots.sum(0), RARE))
    )
    roots.data /= columns[roots.indices]
    left, right = rough_svd(_scaled(roots, np.sqrt(emphasis) / rows), num_topics)
    rotation = _varimax(right)
    sides = left @ rotation, right @ rotation * columns[:, None]
    theta, phi = random_topics(counts, num_topics, rng)  # these stay where the rank falls short
    evenly = np.ones(len(theta)), counts.sum(0)
    for start, side, floor in zip((theta, phi), sides, evenly, strict=True):
        totals = side.clip(0, out=side).sum(0)
        found = np.flatnonzero(totals > 0)
        start /= start.sum(0)
        start[:, found] = side[:, found] / totals[found]
        start += (FLOOR * floor / floor.sum())[:, None]
    return theta, phi


def _varimax(vectors: np.ndarray) -> np.ndarray:
    """The rotation that maximises the columns' fourth powers, with their large entries positive."""
    rank = vectors.shape[1]
    longest = np.argsort(-np.einsum("vk,vk->v", vectors, vectors), kind="stable")
    rotated = vectors = vectors[longest[: max(VARIMAX_WORDS, 10 * rank)]]
    rotation, score = np.eye(rank, dtype=np.float32), 0.0
    for _ in range(VARIMAX_STEPS):
        left, values, right = np.linalg.svd(vectors.T @ (rotated * rotated * rotated))
        rotated = vectors @ (rotation := left @ right)
        if values.sum() <= score * (1 + VARIMAX_TOLERANCE):
            break
        score = values.sum()
    return np.where((rotated**3).sum(0) < 0, -rotation, rotation)


def _placed(weights: Weights, alpha: np.ndarray, eta: np.ndarray) -> Weights:
    """Number the topics so that the priors' density is highest: a seeded topic gets its seeds."""
    theta, phi = weights
    fits = np.zeros((theta.shape[1], theta.shape[1]))
    for table, prior in (theta, alpha), (phi, eta.T):
        if (excess := prior - prior.min(1, keepdims=True)).any():
            fits += np.broadcast_to(excess, table.shape).T @ np.log(table + 1e-30)
    order = partners(fits)
    return theta[:, order], phi[:, order]


def _scaled(counts: sp.csr_array, by_row: np.ndarray) -> sp.csr_array:
    """In float32, sharing the indices."""
    factors = np.repeat(np.broadcast_to(by_row, counts.shape[0]), np.diff(counts.indptr))
    data = np.multiply(counts.data, factors, dtype=np.float32)
    return sp.csr_array((data, counts.indices, counts.indptr), counts.shape)
