"""Probabilistic latent semantic analysis (Hofmann 1999)."""

from dataclasses import dataclass

import jax.numpy as jnp
from numpyro import deterministic, plate, sample
from numpyro.distributions import Categorical, Dirichlet

from topicplate.errors import require_choice, require_integer
from topicplate.models.concentration import check_smoothing, pseudo_count
from topicplate.models.data import Data
from topicplate.models.distributions import IndexedCategorical


@dataclass(frozen=True)
class PLSA:
    """A model of (document, word) pairs, in either of two equivalent factorisations.

    asymmetric:  P(d, w) = P(d) Σ_z P(z|d) P(w|z)
    symmetric:   P(d, w) = Σ_z P(z) P(d|z) P(w|z)

    All priors are flat, except that `smoothing` is added to every word's count in every topic so
    that no word is impossible. Zero gives maximum likelihood.
    """

    num_topics: int
    factorisation: str = "asymmetric"
    smoothing: float | None = None

    def __call__(self, data: Data) -> None:
        eta = 1 + pseudo_count(self.smoothing, data.unit)
        topics = plate("topics", self.num_topics)
        with topics:
            phi = sample("phi", Dirichlet(jnp.full(data.vocabulary_size, eta)))
        over_documents = Dirichlet(jnp.ones(data.num_documents))
        over_topics = Dirichlet(jnp.ones(self.num_topics))

        if self.factorisation == "asymmetric":
            rho = sample("rho", over_documents)  # P(d)
            with plate("documents", data.num_documents):
                theta = sample("theta", over_topics)  # P(z|d)
            with plate("tokens", data.num_tokens):
                d = sample("d", Categorical(rho), obs=data.doc)
                z = sample("z", IndexedCategorical(theta, d))
                sample("w", IndexedCategorical(phi, z), obs=data.word)
        else:
            pi = sample("pi", over_topics)  # P(z)
            with topics:
                psi = sample("psi", over_documents)  # P(d|z)
            deterministic("theta", pi * psi.T / (pi @ psi)[:, None])
            with plate("tokens", data.num_tokens):
                z = sample("z", Categorical(pi))
                # d comes after z here, so a simulation has to draw it too.
                sample("d", IndexedCategorical(psi, z), obs=None if data.word is None else data.doc)
                sample("w", IndexedCategorical(phi, z), obs=data.word)

    def __post_init__(self) -> None:
        require_integer("num_topics", self.num_topics, 1)
        require_choice("factorisation", self.factorisation, ("asymmetric", "symmetric"))
        check_smoothing(self.smoothing)
