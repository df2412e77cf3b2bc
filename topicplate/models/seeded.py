"""LDA with seed words in the topics' priors (Lu, Ott, Cardie and Tsou 2011)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpyro import plate, sample
from numpyro.distributions import Dirichlet

from topicplate.errors import require_integer, require_number
from topicplate.models.concentration import LARGEST, Concentration
from topicplate.models.data import Data
from topicplate.models.distributions import IndexedCategorical
from topicplate.models.inputs.seeds import Seeds, as_groups
from topicplate.models.priors import alpha_prior, check_settings, eta_prior

FREQUENCY_SHARE = 0.25


@dataclass(frozen=True)
class SeededLDA:
    """`seeds` is {name: words} or lists of words, for the first topics; the others are free.

    `weight` is added to a seed's prior in its topic. Unset, it is a quarter of the word's count in
    the corpus, and at least one, so that seeds pull as hard in a large corpus as in a small one.
    """

    num_topics: int
    seeds: Any
    weight: float | None = None
    alpha: Concentration = None
    eta: Concentration = None

    @property
    def inputs(self) -> dict[str, Any]:
        return {"seeds": Seeds(self.seeds)}

    def __call__(self, data: Data) -> None:
        boost = np.zeros((self.num_topics, data.vocabulary_size), np.float32)
        for topic, word, frequency in data.encoding["seeds"].cells:
            boost[topic, word] = self.weight or max(FREQUENCY_SHARE * frequency, 1)
        alpha = alpha_prior(self.alpha, self.num_topics)
        eta = eta_prior(self.eta, data.vocabulary_size)
        with plate("topics", self.num_topics):
            phi = sample("phi", Dirichlet(eta + boost))
        with plate("documents", data.num_documents):
            theta = sample("theta", Dirichlet(alpha))
        with plate("tokens", data.num_tokens):
            z = sample("z", IndexedCategorical(theta, data.doc))
            sample("w", IndexedCategorical(phi, z), obs=data.word)

    def __post_init__(self) -> None:
        object.__setattr__(self, "seeds", as_groups(self.seeds))
        require_integer("num_topics, with these seeds,", self.num_topics, len(self.seeds))
        if self.weight is not None:
            require_number("weight", self.weight, 1e-8, LARGEST)
        check_settings(self)
