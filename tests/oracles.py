"""Slow, plain answers that share no code with the kernels."""

import itertools

import jax
import numpy as np
from numpyro import handlers
from scipy import stats
from scipy.optimize import linear_sum_assignment
from scipy.special import gammaln, softmax

LEVEL = 1e-3  # the chance that one statistical check fails a correct sampler


def assignments(num_topics, num_tokens):
    return np.array(list(itertools.product(range(num_topics), repeat=num_tokens)))


def state_numbers(z, num_topics):
    """Where each row of z stands in `assignments`."""
    return np.ravel_multi_index(tuple(np.asarray(z).T), (num_topics,) * z.shape[1])


def program_log_joint(model, data):
    """log p(z, w) of every z, with the Dirichlet sites integrated out, from the program's trace.

    For conjugate x, p(z, w) = p(x, z, w) / p(x | z, w) at any point x.
    """
    with jax.enable_x64():
        prior = handlers.trace(handlers.seed(model, 0)).get_trace(data)
        shapes = {name: prior[name]["value"].shape for name in ("theta", "phi")}
        point = {name: np.full(shape, 1 / shape[-1]) for name, shape in shapes.items()}

        def joint(z):
            trace = handlers.trace(handlers.substitute(model, {**point, "z": z})).get_trace(data)
            sites = [site for site in trace.values() if site["type"] == "sample"]
            return sum(site["fn"].log_prob(site["value"]).sum() for site in sites)

        states = assignments(shapes["phi"][0], data.num_tokens)
        log_joint = np.array(jax.jit(jax.vmap(joint))(states))
        for number, z in enumerate(states):
            for name, cells in ("theta", (data.doc, z)), ("phi", (z, data.word)):
                fn = prior[name]["fn"]
                posterior = np.zeros(shapes[name]) + np.array(
                    getattr(fn, "base_dist", fn).concentration
                )
                np.add.at(posterior, cells, 1)
                log_joint[number] -= np.sum(
                    gammaln(posterior.sum(1))
                    + ((posterior - 1) * np.log(point[name]) - gammaln(posterior)).sum(1)
                )
    return log_joint


def urn_posterior(doc, word, alpha, eta, theta_given=False, phi_given=False):
    """p(z | w) by drawing the tokens one by one from Pólya urns; alpha is (D, K), eta (V, K)."""
    log_joint = []
    for z in assignments(alpha.shape[1], len(doc)):
        by_doc, by_word, total = alpha.copy(), eta.copy(), 0.0
        for d, w, k in zip(doc, word, z, strict=True):
            total += np.log(
                by_doc[d, k] * by_word[w, k] / (1 if phi_given else by_word[:, k].sum())
            )
            by_doc[d, k] += not theta_given
            by_word[w, k] += not phi_given
        log_joint.append(total)
    return softmax(log_joint)


def priors_of(model, num_words):
    """An LDA's alpha (1, K) and eta (1, V)."""
    return np.full((1, model.num_topics), model.alpha, float), np.full(
        (1, num_words), model.eta, float
    )


def goodness_of_fit(numbers, probabilities):
    """The chi-square p-value of independent draws, with rare outcomes pooled."""
    observed = np.bincount(numbers, minlength=len(probabilities))
    expected = np.asarray(probabilities) / np.sum(probabilities) * len(numbers)
    order = np.argsort(expected)
    rare = max(np.sum(expected < 10), np.searchsorted(np.cumsum(expected[order]), 10) + 1)
    pooled = [np.append(a[order[rare:]], a[order[:rare]].sum()) for a in (observed, expected)]
    return stats.chisquare(*pooled).pvalue


def matched_distances(found, truth):
    """Total variation between each true topic and its partner among those found."""
    distances = abs(truth[:, None] - found[None]).sum(-1) / 2
    return distances[linear_sum_assignment(distances)]
