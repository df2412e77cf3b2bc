"""One score for every library: completion perplexity of a bare topic matrix, in plain NumPy."""

import numpy as np
import scipy.sparse as sp
from scipy.optimize import linear_sum_assignment


def split(counts, seed=0):
    """Hold out a tenth of the documents (600 at most), and halve each one's tokens at random."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(counts.shape[0])
    test_rows, train_rows = np.split(order, [min(len(order) // 10, 600)])
    train = counts[np.sort(train_rows)]
    trained_words = train.sum(0) > 0
    return train[:, trained_words], *halve(counts[test_rows][:, trained_words], rng)


def halve(counts, rng):
    seen = counts.copy()
    seen.data = rng.binomial(counts.data, 0.5)
    seen.eliminate_zeros()
    return seen, counts - seen


def perplexity(topic_word, seen, unseen, doc_topic=None):
    """Score `unseen` under `doc_topic`, or under proportions fitted to `seen` with alpha 0.1."""
    phi = np.asarray(topic_word, np.float64)
    phi = (phi / phi.sum(1, keepdims=True)).T
    seen, unseen = seen.tocoo(), unseen.tocoo()

    def probabilities(theta, cells):
        return np.einsum("nk,nk->n", theta[cells.row], phi[cells.col])

    theta = np.ones((seen.shape[0], phi.shape[1])) if doc_topic is None else doc_topic
    for _ in range(40 if doc_topic is None else 0):
        ratios = sp.csr_array((seen.data / probabilities(theta, seen), seen.coords), seen.shape)
        theta = theta * (ratios @ phi) + 0.1
    theta = theta / theta.sum(1, keepdims=True)
    return np.exp(-unseen.data @ np.log(probabilities(theta, unseen)) / unseen.data.sum())


def npmi(topic_word, counts):
    """The mean over topics of the NPMI of their ten top words, counted by documents."""
    present, scores = sp.csc_array(counts > 0, dtype=float), []
    for words in np.argsort(-topic_word)[:, :10]:
        both = (present[:, words].T @ present[:, words]).toarray() / counts.shape[0] + 1e-12
        pairs = np.log(both / np.outer(both.diagonal(), both.diagonal())) / -np.log(both)
        scores.append(pairs[np.triu_indices(10, 1)])
    return np.mean(scores)


def recurs(topic_word, other):
    """For each topic, whether its one-to-one match has a Bhattacharyya coefficient of 0.8."""
    overlap = np.sqrt(topic_word) @ np.sqrt(other).T
    return overlap[linear_sum_assignment(-overlap)] >= 0.8
