"""EM for PLSA and LDA, in which P(w|d) = Σ_k θ_dk φ_kw.

E-step:     q(k | d, w) ∝ (θ_dk φ_kw)^β
M-step:     θ_dk ∝ Σ_w n_dw q + α_k - 1,    φ_kw ∝ Σ_d n_dw q + η_w - 1
objective:  (1/β) Σ_dw n_dw log Σ_k (θ_dk φ_kw)^β + log p(θ) + log p(φ)

At temperature β = 1 the objective is the log joint density. No step lowers it at any β.
"""

from concurrent.futures import Executor

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from jax import Array

from topicplate.inference.devices import Devices
from topicplate.inference.dirichlet import log_normaliser
from topicplate.inference.kernels import native
from topicplate.inference.kernels.admixture import PseudoCounts, State, maximise_phi, maximise_theta
from topicplate.inference.starts import Weights
from topicplate.inference.table import Table, total


class Admixture:
    def __init__(
        self,
        counts: sp.csr_array,
        doc_extra: np.ndarray,
        word_extra: np.ndarray,
        pool: Executor,
        devices: Devices,
    ) -> None:
        """`doc_extra` (K,) is α - 1 and `word_extra` (V,) is η - 1."""
        self.table, self.num_topics = Table(counts, pool, devices), len(doc_extra)
        alpha, is_empty = 1 + doc_extra, np.diff(counts.indptr) == 0
        self.pseudo = PseudoCounts(
            native.pad_topics(doc_extra),
            jax.device_put(word_extra[:, None].astype(np.float32)),
            native.pad_topics(alpha / alpha.sum()),
            jax.device_put(is_empty[:, None]),
        )
        self.constant = devices.sum(counts.shape[0]) * log_normaliser(alpha)
        self.constant += self.num_topics * log_normaliser(1 + word_extra)

    def start(self, weights: Weights) -> State:
        theta, phi = weights
        theta = theta / theta.sum(1, keepdims=True)
        prior_mean = np.asarray(self.pseudo.prior_mean)[: self.num_topics]
        theta[np.ravel(self.pseudo.is_empty)] = prior_mean
        return State(native.pad_topics(theta), native.pad_topics(phi / phi.sum(0, np.float64)))

    def step(self, state: State, temperature: float = 1) -> tuple[float, State]:
        weights = state if temperature == 1 else _temper(state, np.float32(temperature))
        log_likelihood, *counts = self.table.expect(*weights)

        def maximise(side: int) -> tuple[Array, float]:
            following, log_prior = _MAXIMISE[side](state[side], counts[side], self.pseudo)
            return following, total(log_prior)

        (theta, of_docs), (phi, of_words) = self.table.pool.map(maximise, (0, 1))
        objective = self.table.devices.sum(log_likelihood / temperature + of_docs, shared=of_words)
        return objective + self.constant, State(theta, phi)

    def read(self, state: State) -> tuple[np.ndarray, np.ndarray]:
        """`doc_topic` and `topic_word`."""
        theta, phi = (np.asarray(a)[:, : self.num_topics].astype(np.float64) for a in state)
        return theta / theta.sum(1, keepdims=True), (phi / phi.sum(0)).T


@native.jit()
def _temper(state: State, temperature: Array) -> State:
    return State(*(jnp.exp(temperature * jnp.log(weights)) for weights in state))


_MAXIMISE = [native.jit(donate_argnums=1)(side) for side in (maximise_theta, maximise_phi)]
