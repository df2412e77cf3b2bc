"""Latent Dirichlet allocation (Blei, Ng and Jordan 2003), with a prior on the topics."""

from dataclasses import dataclass

from numpyro import plate, sample
from numpyro.distributions import Dirichlet

from topicplate.models.concentration import Concentration
from topicplate.models.data import Data
from topicplate.models.distributions import IndexedCategorical
from topicplate.models.priors import alpha_prior, check_settings, eta_prior


@dataclass(frozen=True)
class LDA:
    """`alpha` is a number or one per topic, `eta` a number or one per word. Unset is learned."""

    num_topics: int
    alpha: Concentration = None
    eta: Concentration = None

    def __call__(self, data: Data) -> None:
        alpha = alpha_prior(self.alpha, self.num_topics)
        eta = eta_prior(self.eta, data.vocabulary_size)
        with plate("topics", self.num_topics):
            phi = sample("phi", Dirichlet(eta))
        with plate("documents", data.num_documents):
            theta = sample("theta", Dirichlet(alpha))
        with plate("tokens", data.num_tokens):
            z = sample("z", IndexedCategorical(theta, data.doc))
            sample("w", IndexedCategorical(phi, z), obs=data.word)

    def __post_init__(self) -> None:
        check_settings(self)
