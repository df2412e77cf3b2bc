"""Corpora whose truth is known, and how a fit is held to it."""

import numpy as np
import scipy.sparse as sp
from scipy.optimize import linear_sum_assignment

import topicplate as tp


def unequal_topics(num_topics, seed, num_words=5000, length=130):
    """A corpus and its theta, with 100 documents for each topic.

    Topics share a Zipf curve, as those of real text do. The largest is five times the smallest.
    """
    rng, zipf = np.random.default_rng(seed), 1 / np.arange(1, num_words + 1)
    sizes = np.geomspace(1, 5, num_topics)
    phi = rng.dirichlet(0.1 * num_words * zipf / zipf.sum(), num_topics)
    theta = rng.dirichlet(sizes / sizes.mean() * min(0.1, 3 / num_topics), 100 * num_topics)
    parts = [sp.csr_array(rng.multinomial(length, t @ phi)) for t in np.split(theta, num_topics)]
    return tp.Corpus.from_counts(sp.vstack(parts)), theta


def found(fit, theta):
    """The fit's topics whose shares correlate over 0.8 with a planted one's, matched one to one."""
    planted = theta.shape[1]
    correlation = np.nan_to_num(np.corrcoef(theta.T, fit.doc_topic.T)[:planted, planted:])
    rows, columns = linear_sum_assignment(-correlation)
    return columns[correlation[rows, columns] > 0.8]


def coverage(method, num_topics, num_documents, length, num_words, seed):
    """Whether each 90% interval holds the truth, for entries under one token's worth and over."""
    rng = np.random.default_rng(seed)
    phi, theta = (
        _dirichlet(prior, shape, rng)
        for prior, shape in ((0.05, (num_topics, num_words)), (0.2, (num_documents, num_topics)))
    )
    corpus = tp.Corpus.from_counts(sp.csr_array(rng.multinomial(length, theta @ phi)))
    fit = tp.fit(tp.LDA(num_topics), corpus, method, seed=seed, progress=False)
    order = linear_sum_assignment(-np.sqrt(fit.topic_word) @ np.sqrt(phi).T)[1]
    covered = {}
    for table, truth, tokens in (
        ("topic_word", phi[order], fit.topic_sizes[:, None]),
        ("doc_topic", theta[:, order], length),
    ):
        (low, high), is_small = fit.interval(table), getattr(fit, table) * tokens < 1
        holds = (low <= truth) & (truth <= high)
        covered |= {f"small {table}": holds[is_small], f"large {table}": holds[~is_small]}
    return covered


def _dirichlet(prior, shape, rng):
    """By gammas: NumPy's own method for small priors rounds the least entries to zero."""
    draws = rng.gamma(prior, size=shape)
    return draws / draws.sum(1, keepdims=True)
