"""Each kernel's plain twin: the equation, a token at a time, with no padding and no tricks.

Nothing but the tests runs these. They hold each kernel to its twin, and the twin to the program.
Token i is word `word[i]` of document `doc[i]`. `alpha` and `theta` are (D, K), and `eta` and `phi`
are (K, V).
"""

import numpy as np
from numpy import ndarray as Array


def expected_counts(
    doc: Array, word: Array, weight: Array, theta: Array, phi: Array
) -> tuple[float, Array, Array]:
    """r_k ∝ θ_dk φ_kw. Return the log likelihood, n_dk and n_kw."""
    log_likelihood, n_dk, n_kw = 0.0, np.zeros(theta.shape), np.zeros(phi.shape)
    for d, w, x in zip(doc, word, weight, strict=True):
        r = theta[d] * phi[:, w]
        log_likelihood += x * np.log(r.sum())
        n_dk[d] += x * r / r.sum()
        n_kw[:, w] += x * r / r.sum()
    return log_likelihood, n_dk, n_kw


def conditional(i: int, r: Array, doc: Array, word: Array, alpha: Array, eta: Array) -> Array:
    """p(z_i = k | the other tokens) ∝ (m_dk + α_dk) (m_kw + η_kw) / (m_k + Σ_v η_kv).

    Row j of `r` is token j's distribution over topics: all on z_j in Gibbs, and spread in CVB0.
    """
    d, w, others = doc[i], word[i], np.arange(len(r)) != i
    m_dk, m_kw, m_k = (r[others & among].sum(0) for among in (doc == d, word == w, True))
    weights = (m_dk + alpha[d]) * (m_kw + eta[:, w]) / (m_k + eta.sum(1))
    return weights / weights.sum()


def sweep(z: Array, doc: Array, word: Array, alpha: Array, eta: Array, uniform: Array) -> Array:
    """Collapsed Gibbs (Griffiths and Steyvers 2004)."""
    z, one_hot = z.copy(), np.eye(alpha.shape[1])
    for i, u in enumerate(uniform):
        z[i] = np.searchsorted(conditional(i, one_hot[z], doc, word, alpha, eta).cumsum(), u)
    return z


def partial_sweep(
    z: Array, doc: Array, word: Array, alpha: Array, phi: Array, uniform: Array
) -> Array:
    """p(z_i = k | φ, the other tokens) ∝ (m_dk + α_dk) φ_kw (Magnusson et al. 2018)."""
    z = z.copy()
    for i, (d, w, u) in enumerate(zip(doc, word, uniform, strict=True)):
        m_dk = np.bincount(z[(doc == d) & (np.arange(len(z)) != i)], minlength=len(phi))
        weights = (m_dk + alpha[d]) * phi[:, w]
        z[i] = np.searchsorted(weights.cumsum(), u * weights.sum())
    return z


def cvb0(r: Array, doc: Array, word: Array, alpha: Array, eta: Array) -> Array:
    """Each token's distribution becomes its Gibbs conditional (Asuncion et al. 2009)."""
    return np.array([conditional(i, r, doc, word, alpha, eta) for i in range(len(r))])


def aspects(entities: Array, weight: Array, factors: list[Array]) -> tuple[float, list[Array]]:
    """r_k ∝ Π_m φ_m[x_m, k]. Return the log likelihood, and each factor's expected counts."""
    log_likelihood, counts = 0.0, [np.zeros(factor.shape) for factor in factors]
    for row, x in zip(entities, weight, strict=True):
        r = np.prod([factor[entity] for factor, entity in zip(factors, row, strict=True)], 0)
        log_likelihood += x * np.log(r.sum())
        for table, entity in zip(counts, row, strict=True):
            table[entity] += x * r / r.sum()
    return log_likelihood, counts
