"""The author-topic model (Rosen-Zvi, Griffiths, Steyvers and Smyth 2004)."""

from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
from numpyro import deterministic, plate, sample
from numpyro.distributions import Dirichlet

from topicplate.models.concentration import Concentration
from topicplate.models.data import Data
from topicplate.models.distributions import IndexedCategorical
from topicplate.models.inputs.columns import Members
from topicplate.models.priors import BY_TOPIC, alpha_prior, check_settings, eta_prior


@dataclass(frozen=True)
class AuthorLDA:
    """Each token is by one of the document's `authors`, and takes a topic from their `interests`.

    That choice of author is summed out, so theta is the mean of the authors' interests.
    """

    num_topics: int
    authors: str
    alpha: Concentration = None
    eta: Concentration = None

    @property
    def inputs(self) -> dict[str, Any]:
        return {"authors": Members(self.authors)}

    def __call__(self, data: Data) -> None:
        authors = data.covariates["authors"]  # (D, most authors), padded with -1
        shares = (authors >= 0) / (authors >= 0).sum(1, keepdims=True)
        alpha = alpha_prior(self.alpha, self.num_topics)
        eta = eta_prior(self.eta, data.vocabulary_size)
        with plate("topics", self.num_topics):
            phi = sample("phi", Dirichlet(eta))
        with plate("authors", len(data.encoding["authors"].levels)):
            interests = jnp.asarray(sample("interests", Dirichlet(alpha), infer=BY_TOPIC))
        with plate("documents", data.num_documents):
            theta = deterministic("theta", (shares[..., None] * interests[authors]).sum(1))
        with plate("tokens", data.num_tokens):
            z = sample("z", IndexedCategorical(theta, data.doc))
            sample("w", IndexedCategorical(phi, z), obs=data.word)

    def __post_init__(self) -> None:
        check_settings(self)
