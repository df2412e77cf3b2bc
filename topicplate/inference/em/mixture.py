"""EM for the mixture of unigrams. Its E-step is one sparse product, which SciPy does well."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.special import logsumexp, xlogy

from topicplate.inference.dirichlet import log_normaliser
from topicplate.inference.starts import Weights

TINY = np.finfo(np.float64).tiny


class State(NamedTuple):
    pi: np.ndarray  # (K,)
    phi: np.ndarray  # (V, K)


def responsibilities(
    counts: sp.csr_array, state: State, temperature: float = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Each document's log likelihood, and P(z | d) (D, K)."""
    log_pi, log_phi = (np.log(np.maximum(probabilities, TINY)) for probabilities in state)
    log_joint = temperature * (counts @ log_phi + log_pi)
    log_marginal = logsumexp(log_joint, 1)
    return log_marginal / temperature, np.exp(log_joint - log_marginal[:, None])


class Mixture:
    def __init__(self, counts: sp.csr_array, num_topics: int, smoothing: float) -> None:
        self.counts, self.smoothing = counts.astype(np.float64), smoothing
        self.constant = log_normaliser(np.ones(num_topics))
        self.constant += num_topics * log_normaliser(np.full(counts.shape[1], 1 + smoothing))

    def start(self, weights: Weights) -> State:
        return self._maximise(weights[0] / weights[0].sum(1, np.float64, keepdims=True))

    def step(self, state: State, temperature: float) -> tuple[float, State]:
        log_likelihood, posterior = responsibilities(self.counts, state, temperature)
        log_prior = xlogy(self.smoothing, state.phi).sum() + self.constant
        return log_likelihood.sum() + log_prior, self._maximise(posterior)

    def read(self, state: State) -> tuple[np.ndarray, np.ndarray]:
        return responsibilities(self.counts, state)[1], state.phi.T

    def _maximise(self, posterior: np.ndarray) -> State:
        phi = self.counts.T @ posterior + max(self.smoothing, TINY)
        return State(posterior.mean(0), phi / phi.sum(0))
