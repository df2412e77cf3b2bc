"""A model, with what its trace proves about it: whether z sums out, and what collapses."""

from collections.abc import Collection
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpyro import handlers
from numpyro.distributions import biject_to

from topicplate.errors import InputError
from topicplate.inference.method import Model
from topicplate.models import contract
from topicplate.models.contract import Trace, Values
from topicplate.models.data import Data
from topicplate.models.lda import LDA

SAMPLE_TOKENS = 61


class Program:
    """A claim about structure must hold both in the dependencies and at a random point."""

    def __init__(self, model: Model, data: Any, masked: bool = False) -> None:
        """If `masked`, the responses will be left out, and may be missing."""
        self.model = model
        sample = _some_tokens(data) if isinstance(data, Data) else data
        self.sites = contract.checked_sites(model, sample)
        self.latents = [n for n, site in self.sites.items() if site.is_latent and n != "z"]
        self.on_tokens = [
            n for n, site in self.sites.items() if site.kind == "sample" and "tokens" in site.plates
        ]
        self.responses = [  # a factor is an observed site of size zero
            n
            for n, site in self.sites.items()
            if site.is_observed and site.size and n not in self.on_tokens
        ]
        read = (self.sources(n) for n in self.sites if not (masked and n in self.responses))
        prefix = contract.COVARIATE
        self.needed_covariates = {
            s.removeprefix(prefix) for s in set().union(*read) if s.startswith(prefix)
        }
        for name in sorted(self.needed_covariates):
            if (missing := np.flatnonzero(~np.isfinite(data.covariates[name]))).size:
                raise InputError(f"covariate {name!r} is missing or infinite in row {missing[0]}")
        self.has_z = "z" in self.sites
        self.z_by_token = "z" in self.on_tokens
        self.num_topics = self.sites["z"].num_values if self.has_z else self.sites["theta"].shape[1]
        if self.has_z and (strays := sorted(self.children("z") - set(self.on_tokens))):
            raise InputError(f"z cannot be summed out: it feeds site {strays[0]!r}, not a token's")
        # Whether a token's probability is (its document's weights) · (its word's weights).
        self.factorises, self.collapsible = False, frozenset[str]()
        if isinstance(data, Data) and self.z_by_token:
            self._find_structure(sample)

    def sources(self, name: str) -> frozenset[str]:
        return contract.sources(self.sites, name)

    def children(self, name: str) -> set[str]:
        return contract.children(self.sites, name)

    def is_constant(self, name: str) -> bool:
        """Whether a site's distribution is free of other sites."""
        return not self.sources(name) & self.sites.keys()

    def require_no_params(self, user: str) -> None:
        for name in (n for n, site in self.sites.items() if site.kind == "param"):
            raise InputError(f"{user} cannot learn the param {name!r}; give it a prior, or use SVI")

    def run(self, data: Any, values: Values, z: Any = 0) -> Trace:
        """Trace the model at these values, with z set to an array or to one topic throughout."""
        if self.has_z:
            size = data.num_tokens if self.z_by_token else data.num_documents
            values = {**values, "z": jnp.broadcast_to(z, (size,))}
        return contract.run(self.model, data, values)

    def upstream(self, data: Any, collapsed: Collection[str] = ()) -> Trace:
        """Run the model for the handlers outside, which see no token, z or collapsed site."""
        data = with_tokens(data, jnp.zeros(1, int)) if isinstance(data, Data) else data
        stand_ins = {name: _uniform(self.sites[name].shape, name, data) for name in collapsed}
        if self.has_z:
            stand_ins["z"] = jnp.zeros(
                data.num_tokens if self.z_by_token else data.num_documents, int
            )
        hidden = [
            name
            for name, site in self.sites.items()
            if "tokens" in site.plates or stand_ins.keys() & ({name} | self.sources(name))
        ]
        trace = handlers.trace(contract.fix(self.model, stand_ins))
        handlers.block(trace, hide=[*hidden, "tokens"])(data)
        return {name: site for name, site in trace.trace.items() if name in self.sites}

    def values(self, trace: Trace) -> dict[str, Array]:
        return {name: site["value"] for name, site in trace.items() if name not in self.on_tokens}

    def unobserved(self, trace: Trace) -> dict[str, Array]:
        """The values worth reporting: not the data, nor anything that follows from a stand-in z."""
        return {
            name: value
            for name, value in self.values(trace).items()
            if not self.sites[name].is_observed
            and "z" not in self.sources(name)
            and "tokens" not in self.sites[name].plates
        }

    def token_log_probs(self, data: Any, values: Values, z: Any = 0) -> Array:
        trace = self.run(data, values, z)
        return jnp.asarray(sum(contract.log_prob(trace[name]) for name in self.on_tokens))

    def doc_weights(self, data: Data, values: Values) -> Array:
        """(D, K): what a token's sites other than w contribute, given its document and topic."""
        probe = with_tokens(data, jnp.arange(data.num_documents))
        weights = self.run(probe, values)["z"]["fn"].probs
        for name in sorted(set(self.on_tokens) - {"z", "w"}):  # such as PLSA's d

            def given(topic: Array, name: str = name) -> Array:
                return jnp.exp(contract.log_prob(self.run(probe, values, topic)[name]))

            weights *= jax.vmap(given, out_axes=1)(jnp.arange(self.num_topics))
        return jnp.broadcast_to(weights, (data.num_documents, self.num_topics))

    def word_weights(self, data: Data, values: Values) -> Array:
        """(K, V): the distribution of w given each topic."""
        topics = jnp.arange(self.num_topics)
        weights = self.run(with_tokens(data, 0 * topics), values, topics)["w"]["fn"].probs
        return jnp.broadcast_to(weights, (self.num_topics, data.vocabulary_size))

    def as_lda(self, data: Data) -> LDA | None:
        """The built-in model that this one is, if it is plain LDA however it was typed."""
        others = {n for n, site in self.sites.items() if site.kind != "deterministic"}
        if len(self.collapsible) < 2 or others != {"theta", "phi", "z", "w"}:
            return None
        if self.sources("theta") or self.sources("phi"):
            return None

        @jax.jit
        def concentrations() -> list[Any]:
            trace = self.upstream(data, self.collapsible)
            return [contract.concentration_of(trace[name]) for name in ("theta", "phi")]

        alpha, eta = (np.array(a, np.float64).reshape(-1, a.shape[-1]) for a in concentrations())
        is_shared = (alpha == alpha[0]).all() and (eta == eta[0]).all()
        return LDA(self.num_topics, alpha[0], eta[0]) if is_shared else None

    def _find_structure(self, sample: Data) -> None:
        ignores_document = not self.sources("w") & {contract.DOC, *self.on_tokens} - {"z"}
        agrees = jax.device_get(jax.jit(self._compare, static_argnums=1)(sample, ignores_document))
        if not agrees["token by token"]:
            raise InputError(
                "a token's sites 'z' and 'w' depend on the other tokens, so z cannot be summed out"
            )
        self.factorises = bool(agrees.get("factorises"))
        self.collapsible = frozenset(
            name
            for name, child in (("theta", "z"), ("phi", "w"))
            if self.factorises
            and agrees[name]
            and self.sites[name].is_dirichlet
            and self.sites[name].is_latent
            and self.children(name) == {child}
            and self.sources(child) & self.sites.keys() <= {name, "z"}
        )

    def _compare(self, sample: Data, ignores_document: bool) -> dict[str, Array]:
        rng = np.random.default_rng(0)

        def anywhere(site: dict[str, Any]) -> Any:
            if site["type"] != "sample" or site["name"] not in self.latents:
                return None
            shape = self.sites[site["name"]].shape
            if self.sites[site["name"]].is_dirichlet:  # widely spread, to show up a small addition
                spread = jax.random.uniform(jax.random.key(rng.integers(2**31)), shape)
                return jax.nn.softmax(10 * spread)
            transform = biject_to(site["fn"].support)
            return transform(jnp.asarray(rng.uniform(-1, 1, transform.inverse_shape(shape))))

        def close(a: Array, b: Array, tolerance: float) -> Array:
            return (
                jnp.allclose(a, b, tolerance, 0, equal_nan=True)
                if a.shape == b.shape
                else jnp.array(False)
            )

        program = handlers.substitute(self.model, substitute_fn=anywhere)
        z, tokens = (
            rng.integers(self.num_topics, size=sample.num_tokens),
            jnp.arange(sample.num_tokens),
        )
        values = self.values(
            contract.run(program, sample, {"z": jnp.asarray(z)}, jax.random.key(0))
        )
        together = jnp.exp(self.token_log_probs(sample, values, z))

        def alone(token: Array) -> Array:
            single = with_tokens(sample, sample.doc[token][None], sample.word[token][None])
            return jnp.exp(self.token_log_probs(single, values, jnp.asarray(z)[token])[0])

        agrees = {"token by token": close(together, jax.lax.map(alone, tokens), 1e-3)}
        trace = self.run(sample, values)
        if ignores_document and all(hasattr(trace[name]["fn"], "probs") for name in "zw"):
            theta, phi = self.doc_weights(sample, values), self.word_weights(sample, values)
            product = theta[sample.doc, z] * phi[z, sample.word]
            agrees["factorises"] = close(together, product, 1e-3)
            agrees["theta"], agrees["phi"] = (
                close(theta, values["theta"], 1e-5),
                close(phi, values["phi"], 1e-5),
            )
        return agrees


def with_tokens(data: Data, doc: Any, word: Any = None) -> Data:
    """The same documents with another list of tokens."""
    word = jnp.zeros_like(doc) if word is None else word
    return Data(data.num_documents, data.vocabulary_size, doc, word, data.covariates)


def _some_tokens(data: Data) -> Data:
    chosen = np.linspace(0, data.num_tokens - 1, min(SAMPLE_TOKENS, data.num_tokens)).astype(int)
    return with_tokens(data, np.asarray(data.doc)[chosen], np.asarray(data.word)[chosen])


def _uniform(shape: tuple[int, ...], name: str, data: Data) -> Array:
    rows = data.num_documents if name == "theta" else shape[0]
    return jnp.full((rows, shape[1]), 1 / shape[1])
