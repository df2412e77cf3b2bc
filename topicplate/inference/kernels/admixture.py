"""The M-step of PLSA and LDA: θ_dk ∝ its expected count + α_k - 1, and φ likewise with η."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from topicplate.inference.kernels import native


class State(NamedTuple):
    theta: Array  # (D, K)
    phi: Array  # (V, K)


class PseudoCounts(NamedTuple):
    doc: Array  # (K,) α - 1
    word: Array  # (V, 1) η - 1
    prior_mean: Array  # (K,) for documents with no words; 0 for padded topics
    is_empty: Array  # (D, 1)


def maximise_theta(old: Array, counts: Array, pseudo: PseudoCounts) -> tuple[Array, Array]:
    """The new theta, and the terms of the old one's log prior."""
    theta = counts + pseudo.doc
    mass = native.sum_topics(theta)[:, None]
    theta = jnp.where(pseudo.is_empty | (mass == 0), pseudo.prior_mean, theta / mass)
    return theta, _log_prior(old, pseudo.doc)


def maximise_phi(old: Array, counts: Array, pseudo: PseudoCounts) -> tuple[Array, Array]:
    """The same for phi. A topic that has lost every word stays as it was."""
    extra = pseudo.word * (pseudo.prior_mean > 0)
    mass = (phi := counts + extra).sum(0)
    return jnp.where(mass > 0, phi / mass, old), _log_prior(old, extra)


def _log_prior(weights: Array, extra: Array) -> Array:
    return native.sum_topics(jnp.where(extra > 0, extra * jnp.log(weights), 0))
