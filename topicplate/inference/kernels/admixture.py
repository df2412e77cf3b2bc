"""The M-step of PLSA and LDA: θ_dk ∝ its expected count + α_dk - 1, and φ likewise with η."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from topicplate.inference.kernels import native
from topicplate.inference.kernels.expected_counts import Cells, likelihood_and_gradient
from topicplate.inference.kernels.layout import Priors


class State(NamedTuple):
    theta: Array  # (D, K)
    phi: Array  # (V, K)


class PseudoCounts(NamedTuple):
    extra: Priors  # α - 1 and η - 1
    prior_mean: Array  # (D or 1, K), for documents with no words
    is_empty: Array  # (D, 1)


@native.jit()
def temper(state: State, temperature: Array) -> State:
    return State(*(jnp.exp(temperature * jnp.log(weights)) for weights in state))


@native.jit(donate_argnums=1)
def maximise_theta(old: Array, counts: Array, pseudo: PseudoCounts) -> tuple[Array, Array]:
    """The new theta, and the terms of the old one's log prior."""
    theta = counts + pseudo.extra.doc
    mass = native.sum_topics(theta)[:, None]
    theta = jnp.where(pseudo.is_empty | (mass == 0), pseudo.prior_mean, theta / mass)
    return theta, _log_prior(old, pseudo.extra.doc)


@native.jit(donate_argnums=1)
def maximise_phi(old: Array, counts: Array, pseudo: PseudoCounts) -> tuple[Array, Array]:
    """The same for phi. A topic that has lost every word stays as it was."""
    extra = pseudo.extra.word * pseudo.extra.is_real
    mass = (phi := counts + extra).sum(0)
    return jnp.where(mass > 0, phi / mass, old), _log_prior(old, extra)


@native.jit()
def held_out(cells: Cells, state: State) -> Array:
    # The floor keeps an unsmoothed model's zeros from making every temperature equally bad.
    return likelihood_and_gradient(cells, state.theta, state.phi + 1e-12)[0]


def _log_prior(weights: Array, extra: Array) -> Array:
    return native.sum_topics(jnp.where(extra > 0, extra * jnp.log(weights), 0))
