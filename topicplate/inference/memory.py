"""What each method adds to the process's memory at its peak, in bytes.

The coefficients are fitted to measured peaks, and tests/inference/test_peaks.py holds them to
those. `rows` are documents and words.
"""

import numpy as np

from topicplate.errors import InputError, require_memory
from topicplate.inference.kernels.layout import width
from topicplate.inference.kernels.threads import num_cores

COMPILER = 250e6  # for the kernels
PROGRAM_COMPILER = 250e6  # more, for a program's gradients
NUTS_STATE = 240  # for each number that a chain moves


def require(size: float, weights: np.ndarray | None = None) -> None:
    """Refuse a fit that memory cannot hold, or whose weights float32 cannot carry."""
    if weights is not None and not 1e-10 <= weights.max() <= 1e10:
        raise InputError(
            f"the largest weight is {weights.max():g}; rescale so that it lies from 1e-10 to 1e10"
        )
    require_memory("this fit", size, "use fewer topics, chains or words")


def sampling(
    tokens: float, shape: tuple[int, int], topics: int, chains: int, draws_phi: bool
) -> float:
    at_once = min(chains, num_cores())
    by_token = 44 + 6 * chains + 28 * at_once
    by_document = 58 + 19 * chains + 8 * at_once * draws_phi
    by_word = 18 + 33 * chains + 36 * at_once * draws_phi
    return (
        COMPILER + by_token * tokens + width(topics) * (by_document * shape[0] + by_word * shape[1])
    )


def expected_counts(non_zeros: int, rows: int, topics: int, restarts: int) -> float:
    """EM and variational Bayes."""
    return COMPILER + 36 * non_zeros + (14 + 24 * restarts) * rows * width(topics)


def tempering(non_zeros: int, rows: int, topics: int, restarts: int) -> float:
    """EM that holds tokens out to choose a temperature."""
    search = 24 * non_zeros + 20 * rows * width(topics) + _freed(rows * width(topics))
    return expected_counts(non_zeros, rows, topics, restarts) + search


def mixture(non_zeros: int, rows: int, topics: int, restarts: int) -> float:
    return expected_counts(non_zeros, rows, topics, restarts) + 8 * rows * width(topics)


def aspects(non_zeros: int, rows: int, topics: int, restarts: int) -> float:
    return COMPILER + 24 * non_zeros + (30 + 24 * restarts) * rows * width(topics)


def cvb0(non_zeros: int, slots: int, rows: int, topics: int, restarts: int) -> float:
    return expected_counts(non_zeros, rows, topics, restarts) + 4 * restarts * slots * width(topics)


def streaming(
    non_zeros: int, shape: tuple[int, int], sampled: int, topics: int, restarts: int
) -> float:
    """Variational Bayes from a store, which starts on a sample of so many counts and documents."""
    by_topic = restarts * width(topics) * (8 * shape[0] + 80 * shape[1])
    return (
        by_topic + 120 * shape[0] + 24 * non_zeros + expected_counts(non_zeros, sampled, topics, 1)
    )


def program(non_zeros: int, latents: int, copies: int) -> float:
    """SVI and NUTS, which hold so many `copies` of each latent number."""
    return PROGRAM_COMPILER + 50 * non_zeros + 4 * copies * latents + _freed(latents)


def svd(non_zeros: int, shape: tuple[int, int], rank: int, solver: str) -> float:
    if solver == "dense":
        return 36 * shape[0] * shape[1] + 40 * min(shape) ** 2
    return 60 * non_zeros + (28 if solver == "gram" else 48) * rank * sum(shape)


def _freed(cells: int) -> float:
    """Tables of under 32 MB, which the allocator keeps once they are let go."""
    return min(24 * cells, 150e6)
