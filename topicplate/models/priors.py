"""The priors of the built-in models: set by their user, or else left to be learned."""

import math
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax import Array
from numpyro import sample
from numpyro.distributions import LogNormal
from numpyro.primitives import Messenger

from topicplate.errors import require_integer
from topicplate.models import concentration
from topicplate.models.concentration import DEFAULT_PRIOR, Concentration

BY_TOPIC = {"topic_axis": -1}  # for a site's `infer`


def learned(name: str, num_topics: int | None = None) -> Array:
    """Declare a concentration that the data must decide: one number, or one for each topic.

    It is a site with a log-normal prior whose median is 0.1. A method that has an update for it
    finds its best value, and the others infer it with the rest of the program.
    """
    shape = () if num_topics is None else (num_topics,)
    hyperprior = LogNormal(jnp.full(shape, math.log(DEFAULT_PRIOR))).to_event(len(shape))
    return jnp.asarray(
        sample(name, hyperprior, infer={"learned": True, **(BY_TOPIC if shape else {})})
    )


def alpha_prior(alpha: Concentration, num_topics: int) -> Array:
    """(K,). Unset, each topic learns its own."""
    if alpha is None:
        return learned("alpha", num_topics)
    return jnp.asarray(concentration.expand("alpha", alpha, num_topics))


def eta_prior(eta: Concentration, vocabulary_size: int) -> Array:
    """(V,). Unset, all words learn one."""
    if eta is None:
        return jnp.full(vocabulary_size, learned("eta"))
    return jnp.asarray(concentration.expand("eta", eta, vocabulary_size))


def check_settings(model: Any) -> None:
    """Refuse a bad number of topics, prior or input, and leave the priors hashable."""
    if hasattr(model, "num_topics"):
        require_integer("num_topics", model.num_topics, 1)
    for name, size in ("alpha", getattr(model, "num_topics", None)), ("eta", None):
        if hasattr(model, name):
            object.__setattr__(model, name, concentration.checked(name, getattr(model, name), size))
    getattr(model, "inputs", None)  # each checks its own settings as it is made


class holding_priors(Messenger):
    """The model with a constant in place of each learned prior, for when there is no data."""

    def __init__(self, fn: Callable[..., Any], value: float = DEFAULT_PRIOR) -> None:
        self.value = value
        super().__init__(fn)

    def process_message(self, msg: dict[str, Any]) -> None:
        if msg["type"] == "sample" and msg["infer"].get("learned"):
            msg["value"], msg["stop"] = jnp.full(msg["fn"].shape(), self.value), True

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__.get("fn"), name)  # such as its `inputs` and `guide`
