"""Term weights for latent semantic analysis and for matching terms."""

from collections.abc import Callable

import numpy as np
lazy import scipy.sparse as sp


def inverse_document_frequency(counts: sp.csr_array) -> np.ndarray:
    """1 + log((1 + D) / (1 + documents with the word)): never zero, never infinite."""
    frequency = np.bincount(counts.indices, minlength=counts.shape[1])
    return 1 + np.log((1 + counts.shape[0]) / (1 + frequency))


def entropy_weight(counts: sp.csr_array) -> np.ndarray:
    """1 - (entropy of the word's spread over documents) / log(1 + D)."""
    share = counts.data / counts.sum(0)[counts.indices]
    entropy = -np.bincount(counts.indices, share * np.log(share), counts.shape[1])
    return 1 - entropy / np.log(1 + counts.shape[0])


TERM_WEIGHTS: dict[str, Callable[[sp.csr_array], np.ndarray]] = {
    "tfidf": inverse_document_frequency,
    "logentropy": entropy_weight,
    "count": lambda counts: np.ones(counts.shape[1]),
}


def weigh(
    counts: sp.csr_array, weighting: str, term_weights: np.ndarray, normalize: bool
) -> sp.csr_array:
    """Apply the weights, and scale each document to unit length if asked."""
    local = np.log1p(counts.data) if weighting == "logentropy" else counts.data
    parts = local * term_weights[counts.indices], counts.indices, counts.indptr
    weighted = sp.csr_array(parts, counts.shape)
    if normalize:
        weighted.data /= np.repeat(np.sqrt(weighted.power(2).sum(1)), np.diff(counts.indptr))
    return weighted
