"""Dirichlet-multinomial regression (Mimno and McCallum 2008)."""

from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
from numpyro import plate, sample
from numpyro.distributions import Dirichlet, Normal

from topicplate.models.concentration import Concentration
from topicplate.models.data import Data
from topicplate.models.distributions import IndexedCategorical
from topicplate.models.inputs.formula import Formula
from topicplate.models.priors import alpha_prior, check_settings, eta_prior


@dataclass(frozen=True)
class CovariateLDA:
    """A document's prior is log-linear in a `formula`, such as "~ party + bs(year, df=5)".

    `alpha` is the prior of a document whose covariates are average.
    """

    num_topics: int
    formula: str
    alpha: Concentration = None
    eta: Concentration = None

    @property
    def inputs(self) -> dict[str, Any]:
        return {"x": Formula(self.formula)}

    def __call__(self, data: Data) -> None:
        x = data.covariates["x"]
        alpha = alpha_prior(self.alpha, self.num_topics)
        eta = eta_prior(self.eta, data.vocabulary_size)
        with plate("topics", self.num_topics):
            beta = sample("beta", Normal(jnp.zeros(x.shape[1])).to_event(1))
            phi = sample("phi", Dirichlet(eta))
        with plate("documents", data.num_documents):
            theta = sample("theta", Dirichlet(alpha * jnp.exp(x @ jnp.transpose(beta))))
        with plate("tokens", data.num_tokens):
            z = sample("z", IndexedCategorical(theta, data.doc))
            sample("w", IndexedCategorical(phi, z), obs=data.word)

    def __post_init__(self) -> None:
        check_settings(self)
