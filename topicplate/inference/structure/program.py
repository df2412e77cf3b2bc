"""A model and its sites, and the ways in which inference runs it."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from numpyro import handlers

from topicplate.inference.structure.names import Names
from topicplate.models import contract
from topicplate.models.contract import Model, Site, Trace, Values
from topicplate.models.data import Data


@dataclass(frozen=True, eq=False, repr=False)
class Program:
    model: Model
    sites: dict[str, Site]
    sample: Any  # the documents, with only a few of their tokens
    is_grouped: bool  # whether each document reads one of several tables of topics, phi[group, z]

    @cached_property
    def names(self) -> Names:
        return Names(self.sites)

    @cached_property
    def latents(self) -> list[str]:
        """The continuous ones."""
        return [name for name, site in self.sites.items() if site.is_latent and name != "z"]

    @cached_property
    def on_tokens(self) -> list[str]:
        return [n for n, s in self.sites.items() if s.kind == "sample" and "tokens" in s.plates]

    @cached_property
    def responses(self) -> list[str]:
        """Observed sites that feed nothing. A factor is not among them: its size is zero."""
        observed = (name for name, site in self.sites.items() if site.is_observed and site.size)
        return [name for name in observed if name not in self.on_tokens and not self.children(name)]

    @property
    def has_z(self) -> bool:
        return "z" in self.sites

    @property
    def z_by_token(self) -> bool:
        return "z" in self.on_tokens

    @property
    def num_topics(self) -> int:
        return self.sites["z"].num_values if self.has_z else self.sites["theta"].shape[1]

    def of_kind(self, kind: str) -> list[str]:
        return [name for name, site in self.sites.items() if site.kind == kind]

    def sources(self, name: str) -> frozenset[str]:
        return contract.sources(self.sites, name)

    def children(self, name: str) -> set[str]:
        return contract.children(self.sites, name)

    def is_constant(self, name: str) -> bool:
        """Whether a site's distribution is free of other sites."""
        return not self.sources(name) & self.sites.keys()

    def reads_tokens(self, name: str) -> bool:
        return bool(self.sources(name) & {"z", *self.on_tokens, contract.DOC, contract.WORD})

    def is_global(self, name: str) -> bool:
        return name != "theta" and not {"documents", "tokens"} & set(self.sites[name].plates)

    def run(self, data: Any, values: Values, z: Any = 0) -> Trace:
        """Trace the model at these values, with z set to an array or to one topic throughout."""
        if isinstance(data, Data):
            data = data.with_tokens(data.doc, data.word)
        if self.has_z:
            size = data.num_tokens if self.z_by_token else data.num_documents
            values = {**values, "z": jnp.broadcast_to(z, (size,))}
        return contract.run(self.model, data, values)

    def upstream(self, data: Any, collapsed: Collection[str] = ()) -> Trace:
        """Run the model for the handlers outside, which see no token, z or collapsed site."""
        data = data.with_tokens(jnp.zeros(1, int)) if isinstance(data, Data) else data
        stand_ins = {name: _uniform(self.sites[name].shape, name, data) for name in collapsed}
        if self.has_z:
            size = data.num_tokens if self.z_by_token else data.num_documents
            stand_ins["z"] = jnp.zeros(size, int)
        hidden = [name for name in self.sites if not self._is_upstream(name, collapsed)]
        trace = handlers.trace(contract.fix(self.model, stand_ins))
        handlers.block(trace, hide=[*hidden, "tokens"])(data)
        return {name: site for name, site in trace.trace.items() if name in self.sites}

    def upstream_at(self, data: Any, values: Values, collapsed: Collection[str] = ()) -> Trace:
        with handlers.block():
            return contract.fix(self.upstream, values)(data, collapsed)

    def values(self, trace: Trace) -> dict[str, Array]:
        return {name: site["value"] for name, site in trace.items() if name not in self.on_tokens}

    def unobserved(self, trace: Trace, collapsed: Collection[str] = ()) -> dict[str, Array]:
        """The values worth reporting: not the data, nor anything that follows from a stand-in."""
        return {
            name: site["value"]
            for name, site in trace.items()
            if self._is_upstream(name, collapsed) and not self.sites[name].is_observed
        }

    def token_log_probs(self, data: Any, values: Values, z: Any = 0) -> Array:
        trace = self.run(data, values, z)
        return jnp.asarray(sum(contract.log_prob(trace[name]) for name in self.on_tokens))

    def log_probs_by_topic(self, data: Any, values: Values) -> Array:
        """(K, tokens): `token_log_probs` with z at each topic in turn."""
        return jax.vmap(partial(self.token_log_probs, data, values))(jnp.arange(self.num_topics))

    def by_document(self, data: Any, values: Values, name: str) -> Array:
        """A discrete site's distribution for each document; just one, if all share it."""
        each = data.with_tokens(jnp.arange(data.num_documents)) if isinstance(data, Data) else data
        return jnp.asarray(contract.unexpanded(self.run(each, values)[name]["fn"]).probs)

    def by_topic(self, data: Any, values: Values, name: str) -> Array:
        """A token's site's distribution for each topic. Groups lie side by side, (K, G V)."""
        token = (
            data.with_tokens(jnp.zeros(1, int)) if isinstance(data, Data) else data.take(slice(1))
        )
        if self.is_grouped and name == "w":
            table = contract.unexpanded(self.run(token, values)["w"]["fn"]).table
            return jnp.moveaxis(table, 1, 0).reshape(self.num_topics, -1)

        def given(topic: Array) -> Array:
            return jnp.ravel(contract.unexpanded(self.run(token, values, topic)[name]["fn"]).probs)

        return jax.vmap(given)(jnp.arange(self.num_topics))

    def weights(self, data: Data, values: Values, side: str) -> Array:
        """What tokens use in the role of "theta", (D, K), or of "phi", (K, V).

        The first has all that a token's sites other than w contribute, such as PLSA's d.
        """
        if side == "phi":
            return self.by_topic(data, values, "w")
        weights = self.by_document(data, values, "z")
        if "d" in self.on_tokens and "z" in self.sources("d"):
            weights *= self.by_topic(data, values, "d").T
        elif "d" in self.on_tokens:
            weights *= self.by_document(data, values, "d")[:, None]
        return jnp.broadcast_to(weights, (data.num_documents, self.num_topics))

    def groups(self, data: Data) -> Array:
        """The table of topics that each document reads."""
        each = data.with_tokens(jnp.arange(data.num_documents))
        fn = contract.unexpanded(contract.run(self.model, each, {}, jax.random.key(0))["w"]["fn"])
        return fn.index[0] % len(fn.table)

    def _is_upstream(self, name: str, collapsed: Collection[str]) -> bool:
        is_hidden = name == "z" or name in collapsed or "tokens" in self.sites[name].plates
        return not (is_hidden or self.reads_tokens(name) or self.sources(name) & set(collapsed))


def _uniform(shape: tuple[int, ...], name: str, data: Data) -> Array:
    rows = data.num_documents if name == "theta" else shape[0]
    return jnp.full((rows, shape[1]), 1 / shape[1])
