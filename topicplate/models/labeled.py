"""Labeled LDA (Ramage, Hall, Nallapati and Manning 2009)."""

from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
from numpyro import plate, sample
from numpyro.distributions import Dirichlet

from topicplate.errors import require_integer
from topicplate.models.concentration import CLOSED, DEFAULT_PRIOR, Concentration
from topicplate.models.data import Data
from topicplate.models.distributions import IndexedCategorical
from topicplate.models.inputs.columns import Labels
from topicplate.models.priors import alpha_prior, check_settings, eta_prior


@dataclass(frozen=True)
class LabeledLDA:
    """A topic for each label in the column `labels`, then `num_shared` that are open to all.

    A document uses only its own labels' topics. One with no labels, as every new one, uses any.
    """

    labels: str
    num_shared: int = 0
    alpha: Concentration = DEFAULT_PRIOR  # documents with one label say nothing about it
    eta: Concentration = None

    @property
    def inputs(self) -> dict[str, Any]:
        return {"labels": Labels(self.labels)}

    def __call__(self, data: Data) -> None:
        labels, num_labels = data.covariates["labels"], len(data.encoding["labels"].levels)
        topics = jnp.arange(num_labels + self.num_shared)
        is_open = (
            (labels[..., None] == topics).any(1) | (topics >= num_labels) | (labels[:, :1] < 0)
        )
        alpha = alpha_prior(self.alpha, len(topics))
        eta = eta_prior(self.eta, data.vocabulary_size)
        with plate("topics", len(topics)):
            phi = sample("phi", Dirichlet(eta))
        with plate("documents", data.num_documents):
            theta = sample("theta", Dirichlet(jnp.where(is_open, alpha, CLOSED)))
        with plate("tokens", data.num_tokens):
            z = sample("z", IndexedCategorical(theta, data.doc))
            sample("w", IndexedCategorical(phi, z), obs=data.word)

    def __post_init__(self) -> None:
        require_integer("num_shared", self.num_shared, 0)
        check_settings(self)
