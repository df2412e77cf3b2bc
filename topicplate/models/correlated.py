"""The correlated topic model (Blei and Lafferty 2007), with the prevalence covariates of the
structural topic model (Roberts, Stewart and Airoldi 2016)."""

from dataclasses import dataclass
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from jax import Array
from numpyro import deterministic, plate, sample
from numpyro.distributions import Dirichlet, LKJCholesky, LogNormal, Normal

from topicplate.errors import require_integer
from topicplate.models.concentration import Concentration
from topicplate.models.data import Data
from topicplate.models.distributions import CorrelatedNormal, IndexedCategorical
from topicplate.models.inputs.formula import Formula
from topicplate.models.priors import check_settings, eta_prior


@dataclass(frozen=True)
class CorrelatedLDA:
    """theta is the softmax of a multivariate normal, whose mean may follow a `formula`."""

    num_topics: int
    formula: str = "~ 1"
    eta: Concentration = None

    topic_axes: ClassVar = {"correlation": (-2, -1)}

    @property
    def inputs(self) -> dict[str, Any]:
        return {"x": Formula(self.formula)}

    def __call__(self, data: Data) -> None:
        x = jnp.pad(data.covariates["x"], ((0, 0), (1, 0)), constant_values=1)  # an intercept
        eta = eta_prior(self.eta, data.vocabulary_size)
        with plate("topics", self.num_topics):
            beta = sample("beta", Normal(jnp.zeros(x.shape[1])).to_event(1))
            sigma = sample("sigma", LogNormal(0.5, 0.5))
            phi = sample("phi", Dirichlet(eta))
        root = jnp.expand_dims(sigma, 1) * sample("cholesky", LKJCholesky(self.num_topics, 2.0))
        deterministic("correlation", centred_correlation(root))
        with plate("documents", data.num_documents):
            mean = x @ jnp.transpose(beta)
            logits = sample(
                "logits",
                CorrelatedNormal(mean, root),
                infer={"logits_of": "theta", "topic_axis": -1},
            )
            theta = deterministic("theta", jax.nn.softmax(logits))
        with plate("tokens", data.num_tokens):
            z = sample("z", IndexedCategorical(theta, data.doc))
            sample("w", IndexedCategorical(phi, z), obs=data.word)

    def __post_init__(self) -> None:
        require_integer("num_topics", self.num_topics, 2)
        check_settings(self)


def centred_correlation(root: Array) -> Array:
    """Of the logits less their mean. The softmax ignores that mean, so no data can inform it."""
    centred = root - root.mean(0)
    rows = centred / jnp.linalg.norm(centred, axis=1, keepdims=True)
    return rows @ rows.T
