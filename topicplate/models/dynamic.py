"""The dynamic topic model (Blei and Lafferty 2006), with one Dirichlet prior for all times."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from numpyro import deterministic, plate, sample
from numpyro.distributions import Dirichlet, Normal

from topicplate.errors import require_number
from topicplate.models.concentration import DEFAULT_PRIOR, Concentration
from topicplate.models.data import Data
from topicplate.models.distributions import IndexedCategorical
from topicplate.models.inputs.cells import numbers, typed
from topicplate.models.inputs.columns import Slices
from topicplate.models.priors import alpha_prior, check_settings


@dataclass(frozen=True)
class DynamicLDA:
    """Each word's logit in each topic takes a random walk over the slices of the column `time`.

    `slices` is their number, or where each starts. `drift` is the standard deviation of a step.
    """

    num_topics: int
    time: str
    slices: Any = 10
    drift: float = 0.3
    alpha: Concentration = DEFAULT_PRIOR

    @property
    def inputs(self) -> dict[str, Any]:
        return {"time": Slices(self.time, self.slices)}

    def __call__(self, data: Data) -> None:
        num_slices, zeros = len(data.encoding["time"].starts), jnp.zeros(data.vocabulary_size)
        alpha = alpha_prior(self.alpha, self.num_topics)
        background = sample("background", Normal(zeros, 2).to_event(1))
        with plate("topics", self.num_topics):
            level = sample("level", Normal(background, 2).to_event(1), infer={"logits_of": "phi"})
            with plate("slices", num_slices):
                waves = sample("wave", Normal(zeros).to_event(1))
                walk = self.drift * jnp.tensordot(walk_basis(num_slices), waves, 1)
                phi = deterministic("phi", jax.nn.softmax(level + walk))
        with plate("documents", data.num_documents):
            theta = sample("theta", Dirichlet(alpha))
        with plate("tokens", data.num_tokens):
            z = sample("z", IndexedCategorical(theta, data.doc))
            time = data.covariates["time"][data.doc]
            sample("w", IndexedCategorical(phi, time, z), obs=data.word)

    def __post_init__(self) -> None:
        if np.ndim(self.slices):
            starts = numbers(typed(pd.Series(self.slices, name="slices")))
            object.__setattr__(self, "slices", tuple(starts.tolist()))
        require_number("drift", self.drift, 1e-6, 10)
        check_settings(self)


def walk_basis(num_slices: int) -> np.ndarray:
    """Takes standard normals to a random walk about its own mean.

    The columns are the walk's principal components, whose posteriors are far less entangled than
    those of its steps. The last is zero, since `level` stands for the mean.
    """
    slices, waves = np.arange(num_slices)[:, None] + 0.5, np.arange(1, num_slices + 1)
    angles = np.pi * waves / num_slices
    return np.cos(slices * angles) / (np.sqrt(2 * num_slices) * np.sin(angles / 2))
