"""Topic proportions of new documents, with the topics held fixed."""

import numpy as np
import scipy.sparse as sp
from scipy.special import logsumexp

from topicplate.corpus.corpus import Corpus
from topicplate.inference.kernels import fold_in
from topicplate.inference.kernels.layout import to_kernel
from topicplate.models.concentration import CLOSED

TINY = np.finfo(np.float64).tiny


class FoldIn:
    """Iterates θ_d ∝ pseudo-counts + expected counts of d.

    Pseudo-counts of α approximate the posterior mean. After EM, which has a `temperature`, those
    of α - 1 find the mode, tempered as the fit was.
    """

    def __init__(self, topic_word: np.ndarray, alpha: np.ndarray, temperature: float | None = None):
        self.topic_word, self.alpha = topic_word, alpha
        self.temperature, self.extra = temperature or 1.0, 0 if temperature is None else -1
        # Only a word's relative weights matter, and scaled to one they cannot underflow.
        self.scale = np.maximum(topic_word.max(0), TINY)
        self.phi = to_kernel((topic_word / self.scale).T)
        self.tempered_phi = self.phi if self.temperature == 1 else self.phi**self.temperature

    def __call__(self, corpus: Corpus) -> np.ndarray:
        return self.proportions(corpus.counts, self.alpha)

    def complete(self, seen: Corpus, unseen: Corpus) -> np.ndarray:
        """Each document's log likelihood of its `unseen` tokens, given its `seen` ones."""
        scaled = fold_in.likelihoods(unseen.counts, self(seen), self.phi)
        return scaled + unseen.counts @ np.log(self.scale)

    def proportions(self, counts: sp.csr_array, alpha: np.ndarray) -> np.ndarray:
        """`alpha` is (K,), or has a row for each document."""
        shape = counts.shape[0], len(self.topic_word)
        alpha, pseudo, is_open = (
            np.broadcast_to(table, shape) for table in (alpha, alpha + self.extra, alpha > CLOSED)
        )
        theta = fold_in.weights(counts, self.tempered_phi, pseudo, is_open, self.temperature)
        is_blank = (np.diff(counts.indptr) == 0) | ~theta.any(1)
        theta[is_blank] = alpha[is_blank]
        return theta / theta.sum(1, keepdims=True)


class Memberships:
    """The same for a mixture, in which a document has one topic. It is exact."""

    def __init__(self, topic_word: np.ndarray, pi: np.ndarray) -> None:
        self.log_phi, self.log_pi = (np.log(np.maximum(p, TINY)) for p in (topic_word.T, pi))

    def __call__(self, corpus: Corpus) -> np.ndarray:
        return self.posterior(corpus.counts)[1]

    def complete(self, seen: Corpus, unseen: Corpus) -> np.ndarray:
        return self.posterior(seen.counts + unseen.counts)[0] - self.posterior(seen.counts)[0]

    def posterior(
        self, counts: sp.csr_array, temperature: float = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each document's log likelihood, and P(z | d) (D, K). SciPy does this product well."""
        log_joint = temperature * (counts @ self.log_phi + self.log_pi)
        log_marginal = logsumexp(log_joint, 1)
        return log_marginal / temperature, np.exp(log_joint - log_marginal[:, None])
