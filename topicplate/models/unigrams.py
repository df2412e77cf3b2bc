"""The two baselines of Blei, Ng and Jordan (2003). `smoothing` is added to each word's count."""

from dataclasses import dataclass

import jax.numpy as jnp
from numpyro import deterministic, plate, sample
from numpyro.distributions import Categorical, Dirichlet

from topicplate.errors import require_integer
from topicplate.models.concentration import check_smoothing, pseudo_count
from topicplate.models.data import Data
from topicplate.models.distributions import IndexedCategorical

SMOOTHING = 0.1  # more than PLSA's: a document has no second topic to explain a stray word


@dataclass(frozen=True)
class Unigram:
    """Every word comes from one distribution."""

    smoothing: float | None = None

    def __call__(self, data: Data) -> None:
        eta = 1 + pseudo_count(self.smoothing, data.unit, SMOOTHING)
        with plate("topics", 1):
            phi = sample("phi", Dirichlet(jnp.full(data.vocabulary_size, eta)))
        deterministic("theta", jnp.ones((data.num_documents, 1)))
        with plate("tokens", data.num_tokens):
            sample("w", IndexedCategorical(phi, jnp.zeros_like(data.doc)), obs=data.word)

    def __post_init__(self) -> None:
        check_smoothing(self.smoothing)

    @property
    def num_topics(self) -> int:
        return 1


@dataclass(frozen=True)
class MixtureOfUnigrams:
    """Each document has one topic, and all its words come from that."""

    num_topics: int
    smoothing: float | None = None

    def __call__(self, data: Data) -> None:
        eta = 1 + pseudo_count(self.smoothing, data.unit, SMOOTHING)
        pi = sample("pi", Dirichlet(jnp.ones(self.num_topics)))
        with plate("topics", self.num_topics):
            phi = sample("phi", Dirichlet(jnp.full(data.vocabulary_size, eta)))
        with plate("documents", data.num_documents):
            z = sample("z", Categorical(pi))
        deterministic("theta", jnp.eye(self.num_topics)[z])
        with plate("tokens", data.num_tokens):
            sample("w", IndexedCategorical(phi, z[data.doc]), obs=data.word)

    def __post_init__(self) -> None:
        require_integer("num_topics", self.num_topics, 1)
        check_smoothing(self.smoothing)
