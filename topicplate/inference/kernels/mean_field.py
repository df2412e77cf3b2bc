"""The pieces of mean-field variational Bayes for LDA (Blei, Ng and Jordan 2003).

q(θ_d) = Dirichlet(γ_d) and q(φ_k) = Dirichlet(λ_k). The best q(z) is then proportional to
exp(E log θ_dk + E log φ_kw), so the expected-counts kernel serves with those as its weights.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array
from jax.scipy.special import digamma, gammaln

from topicplate.inference.kernels import native

LOWEST_LOG_WEIGHT = -50.0  # below a row's largest; exp(E log θ) underflows at sparse priors


class Factor(NamedTuple):
    """What the E-step and the ELBO need of q(θ) or q(φ)."""

    weights: Array  # (rows, K): exp(E log - shift)
    shift: Array  # (rows,)
    log_sums: Array  # (K,): Σ E log over the rows, from which priors are learned
    negative_kl: tuple[Array, Array]  # terms that sum to -KL(q || prior)


def factor(concentration: Array, prior: Array, is_real: Array, axis: int) -> Factor:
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
