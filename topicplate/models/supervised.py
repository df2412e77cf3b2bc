"""Supervised LDA (Blei and McAuliffe 2007), with the response on theta and not on the mean of z."""

from dataclasses import dataclass
from typing import Any

from numpyro import plate, sample
from numpyro.distributions import Bernoulli, Dirichlet, LogNormal, Normal

from topicplate.models.concentration import Concentration
from topicplate.models.data import Data
from topicplate.models.distributions import IndexedCategorical
from topicplate.models.inputs.columns import Response
from topicplate.models.priors import alpha_prior, check_settings, eta_prior


@dataclass(frozen=True)
class SupervisedLDA:
    """The column `response` is regressed on theta: by logistic regression if it has two values,
    and else by linear regression after it is standardised."""

    num_topics: int
    response: str
    alpha: Concentration = None
    eta: Concentration = None

    @property
    def inputs(self) -> dict[str, Any]:
        return {"y": Response(self.response)}

    def __call__(self, data: Data) -> None:
        is_binary = bool(data.encoding["y"].levels)
        alpha = alpha_prior(self.alpha, self.num_topics)
        eta = eta_prior(self.eta, data.vocabulary_size)
        sigma = None if is_binary else sample("sigma", LogNormal(-0.5, 0.5))
        with plate("topics", self.num_topics):
            beta = sample("beta", Normal(0, 5 if is_binary else 2))
            phi = sample("phi", Dirichlet(eta))
        with plate("documents", data.num_documents):
            theta = sample("theta", Dirichlet(alpha))
            mean = theta @ beta
            response = Bernoulli(logits=mean) if sigma is None else Normal(mean, sigma)
            sample("y", response, obs=data.covariates["y"])
        with plate("tokens", data.num_tokens):
            z = sample("z", IndexedCategorical(theta, data.doc))
            sample("w", IndexedCategorical(phi, z), obs=data.word)

    def __post_init__(self) -> None:
        check_settings(self)
