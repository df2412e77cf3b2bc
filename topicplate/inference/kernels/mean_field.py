"""The pieces of mean-field variational Bayes for LDA (Blei, Ng and Jordan 2003).

q(θ_d) = Dirichlet(γ_d) and q(φ_k) = Dirichlet(λ_k). The best q(z) is then proportional to
exp(E log θ_dk + E log φ_kw), so the expected-counts kernel serves with those as its weights.
"""

from concurrent.futures import Executor
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy.special import digamma, gammaln

from topicplate.inference.kernels import native, table
from topicplate.inference.kernels.expected_counts import Cells, likelihood_and_gradient
from topicplate.inference.kernels.layout import Priors, from_kernel, to_kernel

LOWEST_LOG_WEIGHT = -50.0  # below a row's largest; exp(E log θ) underflows at sparse priors
FEWEST_TO_SHARE = 1024  # documents, for a minibatch to be worth two threads


class Factor(NamedTuple):
    """What the E-step and the ELBO need of q(θ) or q(φ)."""

    weights: Array  # (rows, K): exp(E log - shift)
    shift: Array  # (rows,)
    log_sums: Array  # (K,): Σ E log over the rows, from which priors are learned
    negative_kl: tuple[Array, Array]  # terms that sum to -KL(q || prior)


class Local(NamedTuple):
    """For each document of a minibatch."""

    gamma: Any
    elbo: Any
    expected_log: Any  # of θ


@native.jit()
def of_documents(gamma: Array, priors: Priors) -> Factor:
    return _factor(gamma, priors.doc, priors.doc > 0, 1)


@native.jit()
def of_words(lambda_: Array, priors: Priors) -> Factor:
    return _factor(lambda_, priors.word, priors.is_real, 0)


@native.jit(donate_argnums=(0, 1))
def add_priors(doc: Array, word: Array, priors: Priors) -> tuple[Array, Array]:
    return jnp.where(priors.doc > 0, doc + priors.doc, 0), word + priors.word * priors.is_real


def smoothed_step(
    counts: table.Table, gamma: Array, lambda_: Array, priors: Priors
) -> tuple[Array, Array]:
    """Update γ and λ with the means of θ and φ in place of exp(E log)."""
    return add_priors(*counts.expect(gamma, _word_weights(lambda_, priors, True)[0])[1:], priors)


def fit_documents(
    batch: Any,
    gamma: np.ndarray,
    alpha: np.ndarray,
    lambda_: Array,
    priors: Priors,
    iterations: int,
    smoothed: bool,
    size: int,
    pool: Executor,
) -> tuple[Local, tuple[Array, ...]]:
    """Update the γ of a CSR `batch` of at most `size` documents, whose priors are `alpha`.

    Also return the words' expected counts, in parts.
    """
    phi, shift = _word_weights(lambda_, priors, smoothed)
    rows = size if size < FEWEST_TO_SHARE else -(-size // 2)

    def fit_part(first: int) -> tuple[Local, Array]:
        def own(by_document: np.ndarray) -> Array:
            return to_kernel(np.resize(by_document[first : first + rows], (rows, gamma.shape[1])))

        part = batch[first : first + rows]
        by_doc = table.roomy_cells(part, table.DOC_SEGMENT, growth=1.25)
        by_word = table.roomy_cells(part.T.tocsr(), table.WORD_SEGMENT, growth=1.25)
        prior = own(alpha) if len(priors.doc) > 1 else priors.doc
        local, counts = _fit(
            by_doc, by_word, own(gamma), phi, prior, np.int32(iterations), smoothed
        )
        found, elbo, expected_log = (np.asarray(a)[: part.shape[0]] for a in local)
        found, expected_log = (from_kernel(a, gamma.shape[1]) for a in (found, expected_log))
        return Local(found, elbo + part @ np.asarray(shift), expected_log), counts

    parts, counts = zip(*pool.map(fit_part, range(0, batch.shape[0], rows)), strict=True)
    return Local(*map(np.concatenate, zip(*parts, strict=True))), counts


@native.jit()
def blend(lambda_: Array, counts: list[Array], priors: Priors, scale: Array, rate: Array) -> Array:
    """A natural-gradient step (Hoffman, Blei and Bach 2010)."""
    return (1 - rate) * lambda_ + rate * (priors.word * priors.is_real + scale * sum(counts))


def _factor(concentration: Array, prior: Array, is_real: Array, axis: int) -> Factor:
    """Summarise Dirichlets that run along `axis` of a (rows, K) table. `prior` broadcasts."""
    mass = _sum(concentration * is_real, axis)
    prior_mass = _sum(prior * is_real, axis) if axis else prior.mean(0) * len(concentration)
    safe, prior = jnp.where(is_real, concentration, 1), jnp.where(is_real, prior, 1)
    expected_log = native.settle(jnp.where(is_real, digamma(safe) - digamma(mass), 0))
    by_cell = gammaln(safe) - gammaln(prior) - (safe - prior) * expected_log
    by_dirichlet = jnp.where(mass > 0, gammaln(prior_mass) - gammaln(mass), 0)
    shift = jnp.where(is_real, expected_log, -jnp.inf).max(1)
    weights = jnp.exp(jnp.maximum(expected_log - shift[:, None], LOWEST_LOG_WEIGHT))
    return Factor(
        jnp.where(is_real, weights, 0),
        shift,
        expected_log.sum(0),
        (native.sum_topics(by_cell), by_dirichlet),
    )


def _sum(table: Array, axis: int) -> Array:
    return native.sum_topics(table)[..., None] if axis else table.sum(0)


@native.jit(static_argnums=2)
def _word_weights(lambda_: Array, priors: Priors, smoothed: bool) -> tuple[Array, Array]:
    if not smoothed:
        return of_words(lambda_, priors)[:2]
    mass = lambda_.sum(0)
    return lambda_ / jnp.where(mass > 0, mass, 1), jnp.zeros(len(lambda_))


@native.jit(static_argnums=6)
def _fit(
    by_doc: Cells,
    by_word: Cells,
    gamma: Array,
    phi: Array,
    alpha: Array,
    iterations: Array,
    smoothed: bool,
) -> tuple[Local, Array]:
    """The ELBO lacks the shifts of `phi`."""

    def local_step(_: Array, gamma: Array) -> Array:
        theta = gamma if smoothed else _factor(gamma, alpha, alpha > 0, 1).weights
        return alpha + theta * likelihood_and_gradient(by_doc, theta, phi)[1]

    gamma = lax.fori_loop(0, iterations, local_step, gamma * (alpha > 0))
    doc = _factor(gamma, alpha, alpha > 0, 1)
    theta, (by_cell, by_dirichlet) = gamma if smoothed else doc.weights, doc.negative_kl
    shifts = (gamma.sum(1) - alpha.sum(1)) * doc.shift
    elbo = likelihood_and_gradient(by_doc, theta, phi)[0] + shifts + by_cell + by_dirichlet[:, 0]
    expected_log = digamma(gamma) - digamma(gamma.sum(1, keepdims=True))
    return Local(gamma, elbo, expected_log), phi * likelihood_and_gradient(by_word, phi, theta)[1]
