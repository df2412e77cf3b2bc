"""Simulating a model's responses: the sites, besides the tokens', that observe a covariate."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import jax
import numpy as np
from numpyro.primitives import Messenger

from topicplate.errors import InputError
from topicplate.models import contract
from topicplate.models.data import Data


def response_columns(model: Callable[..., Any], data: Data) -> dict[str, str]:
    """For each response, the covariate that it observes. Refuse a model that cannot be drawn."""
    marks = {name: np.full(a.shape, 2 + n) for n, (name, a) in enumerate(data.covariates.items())}
    one_token = replace(data, covariates=marks).with_tokens(np.zeros(1, int))
    columns = {}
    for name, site in contract.checked_sites(model, one_token).items():
        if site.is_weighted:
            raise InputError(f"site {name!r} is a factor, scaled or masked: it cannot be simulated")
        if site.is_observed and "tokens" not in site.plates:
            trace = jax.jit(
                lambda n=name: contract.run(model, one_token, {}, jax.random.key(0))[n]["value"]
            )
            matches = [column for column, mark in marks.items() if np.array_equal(trace(), mark)]
            if not matches:
                raise InputError(f"site {name!r} can be simulated only if it observes a covariate")
            columns[name] = matches[0]
    return columns


class unobserve(Messenger):
    """Make the named sites draw their values."""

    def __init__(self, fn: Callable[..., Any], names: Collection[str]) -> None:
        self.names = names
        super().__init__(fn)

    def process_message(self, msg: dict[str, Any]) -> None:
        if msg["type"] == "sample" and msg["name"] in self.names:
            msg["value"], msg["is_observed"] = None, False
