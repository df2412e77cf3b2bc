"""ProdLDA (Srivastava and Sutton 2017): topics multiply as experts, and a network is the guide."""

from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array
from numpyro import deterministic, param, plate, sample
from numpyro.distributions import Normal

from topicplate.errors import require_integer
from topicplate.models.data import Data
from topicplate.models.distributions import ProductOfExperts
from topicplate.models.priors import check_settings


@dataclass(frozen=True)
class ProdLDA:
    """P(w | d) is softmax(theta_d · beta). phi is what a document of one topic would use."""

    num_topics: int
    hidden_size: int = 100

    def __call__(self, data: Data) -> None:
        background = sample("background", Normal(jnp.zeros(data.vocabulary_size), 2).to_event(1))
        with plate("topics", self.num_topics):
            beta = sample("beta", Normal(background, 3).to_event(1), infer={"logits_of": "phi"})
            deterministic("phi", jax.nn.softmax(beta))
        with plate("documents", data.num_documents):
            prior = Normal(jnp.zeros(self.num_topics)).to_event(1)
            logits = sample("logits", prior, infer={"topic_axis": -1})
            theta = deterministic("theta", jax.nn.softmax(logits))
        with plate("tokens", data.num_tokens):
            sample("w", ProductOfExperts(theta, beta, data.doc), obs=data.word)

    def guide(self, data: Data) -> None:
        """From a document's words to its logits. The other sites get the default guide."""
        words = param("words", partial(_weights, data.vocabulary_size, self.hidden_size))
        lengths = data.embed(jnp.ones((data.vocabulary_size, 1)))
        hidden = jax.nn.softplus(data.embed(jnp.asarray(words)) / jnp.sqrt(1 + lengths))
        features = jnp.hstack([hidden - jnp.log(2), jnp.log1p(lengths) / 5, jnp.ones_like(lengths)])
        output = features @ param(
            "output", partial(_weights, features.shape[1], 2 * self.num_topics)
        )
        loc, spread = jnp.split(output / jnp.sqrt(self.hidden_size), 2, axis=1)
        with plate("documents", data.num_documents):
            sample("logits", Normal(loc * (lengths > 0), jax.nn.sigmoid(spread - 1)).to_event(1))

    def __post_init__(self) -> None:
        require_integer("hidden_size", self.hidden_size, 1)
        check_settings(self)


def _weights(rows: int, columns: int, key: Array) -> Array:
    return 0.1 * jax.random.normal(key, (rows, columns))
