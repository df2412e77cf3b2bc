"""A model, with what its trace proves about it: whether z sums out, and what collapses."""

from collections.abc import Collection
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpyro import handlers

from topicplate.errors import InputError, require_memory
from topicplate.inference.method import Model
from topicplate.inference.programs.names import Names
from topicplate.inference.programs.probe import Findings, probe
from topicplate.models import contract
from topicplate.models.contract import COVARIATE, Trace, Values
from topicplate.models.data import Data
from topicplate.models.distributions import IndexedCategorical
from topicplate.models.lda import LDA

SAMPLE_TOKENS = 61
PROBE_COPIES = 8  # of each site, while the program is tried


class Program:
    """A claim about structure must hold both in the dependencies and at a random point."""

    def __init__(self, model: Model, data: Any, masked: bool = False) -> None:
        """If `masked`, the responses will be left out, and may be missing."""
        self.model = model
        sample = _some_tokens(data) if isinstance(data, Data) else data
        self.sites = contract.checked_sites(model, sample)
        self.names = Names(self.sites)
        size = 4 * PROBE_COPIES * sum(site.size for site in self.sites.values())
        require_memory("this program", size, "use fewer topics or words")
        self.latents = [n for n, site in self.sites.items() if site.is_latent and n != "z"]
        self.on_tokens = [
            n for n, site in self.sites.items() if site.kind == "sample" and "tokens" in site.plates
        ]
        self.responses = [  # observed sites that feed nothing; a factor's has size zero
            n
            for n, site in self.sites.items()
            if site.is_observed and site.size and n not in self.on_tokens and not self.children(n)
        ]
        self.has_z = "z" in self.sites
        self.z_by_token = "z" in self.on_tokens
        self.num_topics = self.sites["z"].num_values if self.has_z else self.sites["theta"].shape[1]
        if self.has_z and (strays := sorted(self.children("z") - set(self.on_tokens))):
            raise InputError(f"z cannot be summed out: it feeds site {strays[0]!r}, not a token's")
        # Whether a token's probability is (its document's weights) · (its word's weights).
        self.factorises, self.collapsible = False, frozenset[str]()
        # If so, whether each document reads one of several tables of topics, as phi[group, z].
        self.is_grouped = isinstance(data, Data) and self._finds_groups(sample)
        self.uses_theta = False  # as it stands, for the document's weights
        self.tied: list[str] = []  # sites that change with the documents' number or order
        self.needed_covariates: set[str] = set()
        if isinstance(data, Data):
            findings = probe(self, sample)
            self.is_defined = findings["defined"]
            self.check_covariates(data, masked)
            self._adopt(findings)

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

    def log_probs_by_topic(self, data: Any, values: Values) -> Array:
        """(K, tokens): `token_log_probs` with z at each topic in turn."""
        return jax.vmap(partial(self.token_log_probs, data, values))(jnp.arange(self.num_topics))

    def doc_weights(self, data: Data, values: Values) -> Array:
        """(D, K): what a token's sites other than w contribute, given its document and topic."""
        each = data.with_tokens(jnp.arange(data.num_documents))
        weights = contract.unexpanded(self.run(each, values)["z"]["fn"]).probs
        for name in sorted(set(self.on_tokens) - {"z", "w"}):  # such as PLSA's d

            def given(topic: Array, name: str = name) -> Array:
                return jnp.exp(contract.log_prob(self.run(each, values, topic)[name]))

            weights *= jax.vmap(given, out_axes=1)(jnp.arange(self.num_topics))
        return jnp.broadcast_to(weights, (data.num_documents, self.num_topics))

    def word_weights(self, data: Data, values: Values) -> Array:
        """(K, V): the distribution of w given each topic. Groups lie side by side, (K, G V)."""
        topics = jnp.arange(self.num_topics)
        fn = contract.unexpanded(self.run(data.with_tokens(0 * topics), values, topics)["w"]["fn"])
        if self.is_grouped:
            return jnp.moveaxis(fn.table, 1, 0).reshape(self.num_topics, -1)
        return jnp.broadcast_to(fn.probs, (self.num_topics, data.vocabulary_size))

    def groups(self, data: Data) -> Array:
        """The table of topics that each document reads."""
        each = data.with_tokens(jnp.arange(data.num_documents))
        fn = contract.unexpanded(contract.run(self.model, each, {}, jax.random.key(0))["w"]["fn"])
        return fn.index[0] % len(fn.table)

    def _finds_groups(self, sample: Data) -> bool:
        """Whether w looks up phi itself, by a first index that no site can change."""
        if len(self.sites["phi"].shape) != 3 or not self.z_by_token:
            return False

        def first_index(values: Values) -> Any:
            trace = contract.run(self.model, sample, values)
            fn = contract.unexpanded(trace["w"]["fn"])
            is_lookup = isinstance(fn, IndexedCategorical) and fn.table is trace["phi"]["value"]
            return fn.index[0] if is_lookup else values["z"]

        shapes = jax.eval_shape(
            lambda: {
                name: site["value"]
                for name, site in contract.run(self.model, sample, {}, jax.random.key(0)).items()
                if site["type"] != "deterministic"
            }
        )
        return not contract.provenance(first_index, shapes)

    def as_lda(self, data: Data) -> LDA | None:
        """The built-in model that this one is, if it is plain LDA however it was typed."""
        others = {n for n, site in self.sites.items() if site.kind != "deterministic"}
        if len(self.collapsible) < 2 or others != {"theta", "phi", "z", "w"}:
            return None
        priors = {} if data.encoding.inputs else self.constant_priors(data)
        return LDA(self.num_topics, **priors) if len(priors) == 2 else None

    def constant_priors(self, data: Data) -> dict[str, np.ndarray]:
        """alpha if all of theta's rows have one Dirichlet that reads nothing; eta if phi's do."""
        sites = {
            prior: name
            for prior, name in (("alpha", "theta"), ("eta", "phi"))
            if self.sites[name].is_dirichlet and not self.sources(name)
        }

        @jax.jit
        def concentrations() -> dict[str, Array]:
            one_token = data.with_tokens(jnp.zeros(1, int))
            trace = contract.run(self.model, one_token, {}, jax.random.key(0))
            return {prior: contract.concentration_of(trace[name]) for prior, name in sites.items()}

        found = concentrations() if sites else {}
        rows = {n: np.array(a, np.float64).reshape(-1, a.shape[-1]) for n, a in found.items()}
        return {name: table[0] for name, table in rows.items() if (table == table[0]).all()}

    def require_independent_documents(self, purpose: str, allow_unplated: bool) -> None:
        """Refuse if a document's density changes with its place or its company."""
        for name in self.tied:
            is_local = name == "theta" or bool(
                {"documents", "tokens"} & set(self.sites[name].plates)
            )
            if is_local or not allow_unplated:
                raise InputError(
                    f"{purpose} needs documents that stand alone, but site {name!r} changes with "
                    "their number or order. Put what is per document in the plate 'documents', "
                    "and read it from data.covariates, with no summary over documents"
                )

    def check_covariates(self, data: Data, masked: bool) -> None:
        for name in self.sites:
            if masked and name in self.responses:
                continue
            read = {
                s.removeprefix(COVARIATE) for s in self.sources(name) if s.startswith(COVARIATE)
            }
            self.needed_covariates |= read
            if name in self.responses and self.is_defined[name]:  # it masks what is missing
                continue
            for column in sorted(read):
                if (missing := np.nonzero(~np.isfinite(data.covariates[column]))[0]).size:
                    raise InputError(
                        f"covariate {column!r} is missing or infinite in row {missing[0]}"
                    )

    def _adopt(self, findings: Findings) -> None:
        for name in (n for n, holds in findings["token by token"].items() if not holds):
            raise InputError(f"site {name!r} depends on the other tokens or on their number")
        self.tied = [name for name, holds in findings["by document"].items() if not holds]
        self.factorises = bool(findings["weights"].get("product"))
        self.is_grouped &= self.factorises
        self.uses_theta = self.factorises and bool(findings["weights"]["theta"])
        self.collapsible = frozenset(
            name
            for name, child in (("theta", "z"), ("phi", "w"))
            if self.factorises
            and findings["weights"][name]
            and self.sites[name].is_dirichlet
            and self.sites[name].is_latent
            and self.children(name) == {child}
            and self.sources(child) & self.sites.keys() <= {name, "z"}
        )


def _some_tokens(data: Data) -> Data:
    """Tokens from all over the corpus; at least two, so that one can be tried without another."""
    doc, word = (np.asarray(a) if len(a) else np.zeros(1, np.int32) for a in (data.doc, data.word))
    chosen = np.linspace(0, len(doc) - 1, np.clip(len(doc), 2, SAMPLE_TOKENS)).astype(int)
    return data.with_tokens(doc[chosen], word[chosen])


def _uniform(shape: tuple[int, ...], name: str, data: Data) -> Array:
    rows = data.num_documents if name == "theta" else shape[0]
    return jnp.full((rows, shape[1]), 1 / shape[1])
