"""What a program's trace says about it: its sites, their plates and what depends on what."""

import hashlib
import math
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpyro import handlers
from numpyro.distributions import (
    Dirichlet,
    Distribution,
    ExpandedDistribution,
    MaskedDistribution,
    Unit,
)
from numpyro.ops.provenance import eval_provenance
from numpyro.primitives import Messenger

from topicplate.errors import InputError
from topicplate.models.data import Data
from topicplate.models.distributions import IndexedCategorical, ProductOfExperts

type Model = Callable[[Any], None]
type Values = Mapping[str, Any]
type Trace = dict[str, dict[str, Any]]

KINDS = ("sample", "deterministic", "param")
DOC, WORD, COVARIATE = "data.doc", "data.word", "data.covariates."


@dataclass(frozen=True)
class Site:
    name: str
    kind: str
    shape: tuple[int, ...]
    plates: tuple[str, ...]
    is_observed: bool = False
    topic_axis: int | None = None  # counted from the end
    logits_of: str | None = None  # "theta" or "phi", whose logarithm is a good start for it
    num_values: int = 0  # of a discrete latent
    is_discrete: bool = False
    is_indexed: bool = False
    is_dirichlet: bool = False
    is_learned: bool = False  # declared by `priors.learned`
    is_weighted: bool = False  # a factor, or scaled or masked
    parents: frozenset[str] = frozenset()  # sites, and DOC, WORD or COVARIATE + a column
    observes: frozenset[str] = frozenset()  # the same, for the value given as obs

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_latent(self) -> bool:
        return self.kind == "sample" and not self.is_observed


class fix(Messenger):
    """Give sample and param sites these values, whether or not they are observed."""

    def __init__(self, fn: Callable[..., Any], values: Values) -> None:
        self.values = values
        super().__init__(fn)

    def process_message(self, msg: dict[str, Any]) -> None:
        if msg["type"] in ("sample", "param") and msg["name"] in self.values:
            msg["value"] = self.values[msg["name"]]


def run(model: Callable[..., Any], data: Any, values: Values, key: Any = None) -> Trace:
    """Trace a program at these values, unseen by any handler outside. `key` draws the rest."""
    program = fix(model, values)
    with handlers.block():
        trace = handlers.trace(program if key is None else handlers.seed(program, key))
        return {name: site for name, site in trace.get_trace(data).items() if site["type"] in KINDS}


def log_prob(site: dict[str, Any]) -> jax.Array:
    value = site["fn"].log_prob(site["value"])
    return value if site["scale"] is None else site["scale"] * value


def unexpanded(fn: Distribution) -> Any:
    """A distribution as it was before plates broadcast it."""
    while isinstance(fn, ExpandedDistribution):
        fn = fn.base_dist
    return fn


def is_dirichlet(site: dict[str, Any]) -> bool:
    return type(unexpanded(site["fn"])) is Dirichlet and site.get("scale") is None


def concentration_of(site: dict[str, Any]) -> jax.Array:
    return jnp.asarray(unexpanded(site["fn"]).concentration)


def read_sites(model: Callable[..., Any], data: Any) -> dict[str, Site]:
    """Describe every site, in the order of the program. Nothing is computed."""
    sites: dict[str, Site] = {}

    def survey(data: Any) -> dict[str, Any]:
        trace = run(model, data, {}, jax.random.key(0))
        sites.update({name: _describe(site) for name, site in trace.items()})
        return {name: site["value"] for name, site in trace.items()}

    inputs = jax.eval_shape(survey, data)
    if isinstance(data, Data):
        inputs |= {COVARIATE + name: column for name, column in data.covariates.items()}
        inputs |= {DOC: data.doc, WORD: data.word}

    def outputs(inputs: Values) -> dict[str, Any]:
        given = data
        if isinstance(data, Data):
            covariates = {name: inputs[COVARIATE + name] for name in data.covariates}
            given = replace(data, doc=inputs[DOC], word=inputs[WORD], covariates=covariates)
        with handlers.block():
            trace = handlers.trace(cut := _cut(model, inputs)).get_trace(given)
        samples = (site for site in trace.values() if site["type"] == "sample")
        parents = cut.computed | {site["name"]: log_prob(site) for site in samples}
        return {"parents": parents, "observes": cut.observed}

    for field, found in provenance(outputs, inputs).items():
        for name, tree in found.items():
            names: Any = frozenset[str]().union(*jax.tree.leaves(tree)) - {name}
            sites[name] = replace(sites[name], **{field: names})
    return sites


def provenance(function: Callable[[Values], Any], inputs: Values) -> Any:
    """In place of each array that `function(inputs)` returns, the names of the inputs it reads."""
    # NumPyro takes them as keywords, among which a site's name could meet one of its own.
    names = {f"input{number}": name for number, name in enumerate(inputs)}
    found = eval_provenance(
        lambda **given: function({name: given[key] for key, name in names.items()}),
        **{key: inputs[name] for key, name in names.items()},
    )
    return jax.tree.map(lambda keys: frozenset(names[key] for key in keys), found)


def sources(sites: Mapping[str, Site], name: str) -> frozenset[str]:
    """What a site's density is computed from, looking through deterministic sites."""
    site, found = sites[name], set[str]()
    for parent in site.parents if "tokens" in site.plates else site.parents | site.observes:
        through = parent in sites and sites[parent].kind == "deterministic"
        found |= sources(sites, parent) if through else {parent}
    return frozenset(found)


def children(sites: Mapping[str, Site], name: str) -> set[str]:
    """The sample sites whose distributions read this site."""
    return {n for n, site in sites.items() if site.kind == "sample" and name in sources(sites, n)}


def require_model(model: object) -> None:
    if isinstance(model, type) or not callable(model):
        raise InputError(f"the first argument must be a model, such as LDA(20); not {model!r}")


def checked_sites(model: Callable[..., Any], data: Any) -> dict[str, Site]:
    """Read the sites, and refuse a program that is no topic model, naming the site at fault."""
    with _explaining_failure(data):
        sites = read_sites(model, data)
    if isinstance(data, Data):
        _check_contract(sites, data)
    return sites


def fingerprint(model: Callable[..., Any], data: Any) -> str:
    """A digest of what a program computes. Its source would miss the values that it closes over."""
    sites: list[Site] = []

    def unknown(site: dict[str, Any]) -> Any:
        if site["type"] != "sample" or site["is_observed"]:
            return None
        zeros = jnp.zeros(site["fn"].shape(), int if site["fn"].support.is_discrete else float)
        return jax.lax.optimization_barrier(zeros)

    def densities(data: Any) -> list[Any]:
        trace = run(handlers.substitute(model, substitute_fn=unknown), data, {}, 0).values()
        sites.extend(map(_describe, trace))
        return [log_prob(site) if site["type"] == "sample" else site["value"] for site in trace]

    with _explaining_failure(data):
        traced = jax.make_jaxpr(densities)(data)
    digest = hashlib.sha256(re.sub("0x[0-9a-f]+", "", f"{sites}{traced}").encode())
    for constant in _constants(traced):
        is_key = jax.dtypes.issubdtype(jax.typeof(constant).dtype, jax.dtypes.prng_key)
        digest.update(np.ascontiguousarray(jax.random.key_data(constant) if is_key else constant))
    return digest.hexdigest()


def _constants(traced: Any) -> Iterator[Any]:
    """The arrays that a jaxpr holds at any depth, which its text leaves out."""
    yield from getattr(traced, "consts", ())
    for equation in traced.eqns:
        yield from (given.val for given in equation.invars if hasattr(given, "val"))
        for inner in jax.tree.leaves(equation.params):
            yield from _constants(inner) if hasattr(inner, "eqns") else ()


@contextmanager
def _explaining_failure(data: Any) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except OverflowError:
        raise InputError(
            "a table of the model is past 2^31 cells, or 8 GB; use fewer topics"
        ) from None
    except (AssertionError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"the model fails on a sample of {data.num_tokens} tokens ({error!r}). It must run on "
            "any list of tokens and documents, taking sizes and numeric covariates from `data`"
        ) from error


def _check_contract(sites: Mapping[str, Site], data: Data) -> None:
    for name in ("phi", "theta", "w"):
        if name not in sites:
            raise InputError(f"the model has no site {name!r}; its sites are {list(sites)}")
    theta, phi, w = sites["theta"], sites["phi"], sites["w"]
    if len(theta.shape) != 2 or theta.shape[0] != data.num_documents:
        raise InputError(
            f"site 'theta' must be (documents, topics) with {data.num_documents:,} documents, "
            f"not {theta.shape}"
        )
    if phi.shape[-2:] != (expected := (theta.shape[1], data.vocabulary_size)) or len(phi.shape) > 3:
        raise InputError(f"site 'phi' must be (topics, words), here {expected}; not {phi.shape}")
    if w.observes != {WORD} or w.plates != ("tokens",) or w.shape != (data.num_tokens,):
        raise InputError("site 'w' must have obs=data.word, in the plate 'tokens' and no other")
    if theta.is_latent and "documents" not in theta.plates:
        raise InputError("site 'theta' must be drawn in the plate 'documents'")
    for site in sites.values():
        _check_site(site, sites)


def _check_site(site: Site, sites: Mapping[str, Site]) -> None:
    name = site.name
    if name == "z" and site.plates not in (("tokens",), ("documents",)):
        raise InputError("site 'z' must be in the plate 'tokens' or 'documents', and no other")
    if name == "z" and (not site.is_latent or site.num_values != sites["theta"].shape[1]):
        raise InputError("site 'z' must be a latent with one value for each column of 'theta'")
    if site.is_latent and name != "z" and (site.is_discrete or "tokens" in site.plates):
        raise InputError(
            f"site {name!r} is a latent that is discrete or in the plate 'tokens'; only 'z' may be"
        )
    if site.kind != "sample":
        return
    if site.logits_of and site.shape not in (
        sites[n].shape[-2:] for n in ("theta", "phi") if n == site.logits_of
    ):
        raise InputError(f"site {name!r} can be the logits only of a theta or phi of its own shape")
    if site.is_observed and "tokens" in site.plates and name not in ("w", "d"):
        raise InputError(f"site {name!r} is in the plate 'tokens', where only 'w' and 'd' are seen")
    # Views run the program on other lists of tokens, where a summary of the list would change.
    forbidden = {WORD} if "tokens" in site.plates else {WORD, DOC}
    if read := sorted(forbidden & sources(sites, name)):
        raise InputError(
            f"site {name!r} is computed from {read[0]}; work such summaries "
            "out beforehand, and pass them as covariates"
        )


class _cut(Messenger):
    """Note what each site computes or observes, and pass a fresh input on in its place."""

    def __init__(self, fn: Callable[..., Any], inputs: Values) -> None:
        self.inputs, self.computed, self.observed = inputs, dict[str, Any](), dict[str, Any]()
        super().__init__(fn)

    def process_message(self, msg: dict[str, Any]) -> None:
        if msg["type"] == "deterministic":
            self.computed[msg["name"]] = msg["value"]
        elif msg.get("is_observed"):
            self.observed[msg["name"]] = msg["value"]
        if msg["type"] in KINDS:
            msg["value"] = self.inputs[msg["name"]]


def _describe(site: dict[str, Any]) -> Site:
    plates = tuple(frame.name for frame in reversed(site.get("cond_indep_stack", [])))
    shape = np.shape(site["value"]) if site["type"] != "param" else ()
    described = Site(site["name"], site["type"], shape, plates, topic_axis=_topic_axis(site))
    if site["type"] != "sample":
        return described
    is_topic = site["name"] == "z" and site["fn"].has_enumerate_support
    return replace(
        described,
        is_observed=site["is_observed"],
        logits_of=site["infer"].get("logits_of"),
        num_values=len(site["fn"].enumerate_support(False)) if is_topic else 0,
        is_discrete=site["fn"].support.is_discrete,
        is_indexed=isinstance(unexpanded(site["fn"]), IndexedCategorical | ProductOfExperts),
        is_dirichlet=is_dirichlet(site),
        is_learned=bool(site["infer"].get("learned")),
        is_weighted=site["scale"] is not None
        or isinstance(unexpanded(site["fn"]), Unit | MaskedDistribution),
    )


def _topic_axis(site: dict[str, Any]) -> int | None:
    """By the site's name, by the plate 'topics', or as declared in `infer`; never by its size."""
    declared = {"theta": -1, "phi": -2}.get(site["name"], site.get("infer", {}).get("topic_axis"))
    if declared is not None:
        return declared if declared < 0 else declared - np.ndim(site["value"])
    frames = site.get("cond_indep_stack", [])
    for frame in (frame for frame in frames if frame.name == "topics"):
        if site["type"] == "sample":
            return frame.dim - site["fn"].event_dim
        if len(frames) == 1 and np.shape(site["value"])[:1] == (frame.size,):
            return -np.ndim(site["value"])  # a computed value has its plate's axis first
    return None
