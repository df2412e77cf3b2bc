"""The priors that the variants share: fixed by their user, or else sites of the program."""

import dataclasses
import math
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpyro import sample
from numpyro.distributions import LogNormal

from topicplate.errors import require_integer
from topicplate.models import concentration
from topicplate.models.concentration import DEFAULT_ALPHA, DEFAULT_ETA, Concentration

BY_TOPIC = {"topic_axis": -1}  # for a site's `infer`


def alpha_prior(alpha: Concentration, num_topics: int) -> Array:
    """(K,). Unset, each topic has its own."""
    if alpha is not None:
        return jnp.asarray(concentration.expand("alpha", alpha, num_topics, DEFAULT_ALPHA))
    hyperprior = LogNormal(jnp.full(num_topics, math.log(DEFAULT_ALPHA))).to_event(1)
    return jnp.asarray(sample("alpha", hyperprior, infer=BY_TOPIC))


def eta_prior(eta: Concentration, vocabulary_size: int) -> Array:
    """(V,). Unset, all words share one."""
    if eta is not None:
        return jnp.asarray(concentration.expand("eta", eta, vocabulary_size, DEFAULT_ETA))
    return jnp.full(vocabulary_size, sample("eta", LogNormal(math.log(DEFAULT_ETA))))


def check_settings(model: Any) -> None:
    """Refuse a bad number of topics, prior or input, and leave the priors hashable."""
    if hasattr(model, "num_topics"):
        require_integer("num_topics", model.num_topics, 1)
    for name, size in ("alpha", getattr(model, "num_topics", None)), ("eta", None):
        if hasattr(model, name):
            object.__setattr__(model, name, concentration.checked(name, getattr(model, name), size))
    getattr(model, "inputs", None)  # each checks its own settings as it is made


def fixed_priors(model: Any, num_topics: int, vocabulary_size: int) -> dict[str, np.ndarray]:
    """The priors that the user of a built-in model has set."""
    return {
        name: concentration.expand(name, getattr(model, name), size, 1)
        for name, size in (("alpha", num_topics), ("eta", vocabulary_size))
        if _is_built_in(model) and getattr(model, name, None) is not None
    }


def with_priors_fixed(model: Any, value: float) -> Any:
    """A built-in model with this value for the priors that its user left unset."""
    if not _is_built_in(model):
        return model
    unset = [name for name in ("alpha", "eta") if getattr(model, name, 0) is None]
    return dataclasses.replace(model, **dict.fromkeys(unset, value))


def _is_built_in(model: Any) -> bool:
    return type(model).__module__.startswith(__package__)
