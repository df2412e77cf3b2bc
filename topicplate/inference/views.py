"""The view of a program with its topic assignments summed out."""

from collections.abc import Callable, Collection
from typing import Any

import jax
import jax.numpy as jnp
import numpyro
from jax import Array
from numpyro import handlers

from topicplate.inference.method import Model
from topicplate.models import contract
from topicplate.models.contract import Site, Values


def summed_out(model: Model) -> Callable[[Any], None]:
    """Return the program whose density is that of `model` summed over z."""

    def view(data: Any) -> None:
        sites = contract.read_sites(model, data)
        values = run_upstream(model, sites, data)
        numpyro.factor("likelihood", enumerated_likelihood(model, sites, values, data))

    return view


def run_upstream(
    model: Model, sites: dict[str, Site], data: Any, collapsed: Collection[str] = ()
) -> Values:
    """Run the program for the handlers outside, which see neither tokens nor z."""
    hidden = {
        name
        for name, site in sites.items()
        if "tokens" in site.plates or "z" in {name} | contract.sources(sites, name)
    }
    stand_ins = {"z": jnp.zeros(sites["z"].shape, int)} if "z" in sites else {}
    trace = handlers.trace(contract.fix(model, stand_ins))
    handlers.block(trace, hide=[*hidden, "tokens"])(data)
    return {
        n: trace.trace[n]["value"]
        for n in sites
        if n not in hidden and sites[n].kind != "deterministic"
    }


def enumerated_likelihood(model: Model, sites: dict[str, Site], values: Values, data: Any) -> Array:
    weight = 1 if data.weight is None else data.weight

    def terms(z: Values) -> tuple[Array, Array]:
        trace = contract.run(model, data, {**values, **z})
        on_tokens = (n for n, s in sites.items() if s.kind == "sample" and "tokens" in s.plates)
        return sum(contract.log_prob(trace[name]) for name in on_tokens), trace

    if "z" not in sites:
        return jnp.sum(weight * terms({})[0])
    by_document = sites["z"].plates == ("documents",)

    def given(topic: Array) -> Array:
        by_token, trace = terms({"z": jnp.full(sites["z"].shape, topic)})
        if by_document:
            return contract.log_prob(trace["z"]).at[data.doc].add(weight * by_token)
        return by_token

    table = jax.vmap(given)(jnp.arange(model.num_topics))
    return jnp.sum((1 if by_document else weight) * jax.nn.logsumexp(table, 0))
