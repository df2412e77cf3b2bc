"""What each method adds to the process's memory at its peak, in bytes.

The coefficients are fitted to measured peaks, and tests/inference/test_peaks.py holds them to
those. `rows` are documents and words, and `columns` are the topics as the kernels pad them.
"""

from topicplate.inference.method import num_cores

COMPILER = 250e6  # for the kernels
PROGRAM_COMPILER = 250e6  # more, for a program's gradients
NUTS_STATE = 240  # for each number that a chain moves


def sampling(
    tokens: float, shape: tuple[int, int], columns: int, chains: int, draws_phi: bool
) -> float:
    at_once = min(chains, num_cores())
    by_token = 44 + 6 * chains + 28 * at_once
    by_document, by_word = 40 + 19 * chains, 18 + 33 * chains + 22 * at_once * draws_phi
    return COMPILER + by_token * tokens + columns * (by_document * shape[0] + by_word * shape[1])


def expected_counts(non_zeros: int, rows: int, columns: int, restarts: int) -> float:
    """EM and variational Bayes."""
    return COMPILER + 36 * non_zeros + (14 + 24 * restarts) * rows * columns


def tempering(non_zeros: int, rows: int, columns: int, restarts: int) -> float:
    """EM that holds tokens out to choose a temperature."""
    search = 24 * non_zeros + 12 * rows * columns + _freed(rows * columns)
    return expected_counts(non_zeros, rows, columns, restarts) + search


def mixture(non_zeros: int, rows: int, columns: int, restarts: int) -> float:
    """It compiles nothing."""
    return 30e6 + 20 * non_zeros + (32 + 24 * restarts) * rows * columns


def aspects(tuples: int, rows: int, columns: int, restarts: int) -> float:
    return COMPILER + 24 * tuples + (30 + 24 * restarts) * rows * columns


def program(non_zeros: int, latents: int, copies: int) -> float:
    """SVI and NUTS, which hold so many `copies` of each latent number."""
    return PROGRAM_COMPILER + 30 * non_zeros + 4 * copies * latents + _freed(latents)


def svd(non_zeros: int, shape: tuple[int, int], rank: int, solver: str) -> float:
    if solver == "dense":
        return 36 * shape[0] * shape[1] + 40 * min(shape) ** 2
    return 60 * non_zeros + (28 if solver == "gram" else 48) * rank * sum(shape)


def _freed(cells: int) -> float:
    """Tables of under 32 MB, which the allocator keeps once they are let go."""
    return min(24 * cells, 150e6)
