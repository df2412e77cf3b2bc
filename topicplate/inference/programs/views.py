"""Views of one program: with z summed out, and with theta and phi integrated out."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import scipy.sparse as sp
from jax import Array
from numpyro.distributions import Categorical

from topicplate.corpus.corpus import Corpus
from topicplate.errors import InputError, require_memory
from topicplate.inference import memory, table
from topicplate.inference.kernels import native, rising, sharded_counts
from topicplate.inference.kernels.expected_counts import likelihood_and_gradient, log_likelihood
from topicplate.inference.method import Method, Model, refuse
from topicplate.inference.programs.log_space import in_log_space
from topicplate.inference.programs.names import ASSIGNMENTS, LIKELIHOOD
from topicplate.inference.programs.program import Program
from topicplate.models import contract
from topicplate.models.contract import Trace, Values
from topicplate.models.data import Data

type Tables = dict[str, Array]  # counts or weights for "theta", (D, K), and for "phi", (K, V)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Evidence(Data):
    """Weighted tokens, also laid out for the expected-counts kernel."""

    by_doc: Any = None  # Cells
    by_word: Any = None
    sharded: Any = None  # ShardedCells, if several devices share the documents
    rows: Any = None  # in a minibatch, which of the corpus's documents these are

    @classmethod
    def of(cls, program: Program, data: Data) -> Evidence:
        """Lay out tokens that are `from_cells`."""
        if not program.factorises:
            return cls(**vars(data))
        counts = count_table(program, data)
        by_doc, by_word = (table.shards(side, 1)[0] for side in (counts, counts.T.tocsr()))
        return cls(**vars(data), by_doc=by_doc, by_word=by_word)


def count_table(program: Program, data: Data) -> sp.csr_array:
    """The counts, with the columns of `Program.word_weights`."""
    width, column = data.vocabulary_size, np.asarray(data.word)
    if program.is_grouped:
        column = column + width * np.asarray(jax.jit(program.groups)(data))[data.doc]
        width *= program.sites["phi"].shape[0]
    return sp.csr_array((data.weight, (data.doc, column)), (data.num_documents, width))


def summed_out(model: Model, data: Any, *, log_space: bool = False) -> Callable[[], None]:
    """The NumPyro program, taking no arguments, whose density is the model's summed over z.

    `data` is a Corpus, or what the model takes. For NumPyro's own NUTS and guides ask for
    `log_space`, where each Dirichlet site x is computed from an unconstrained `x__raw`.
    """
    given = Data.from_cells(data, model) if isinstance(data, Corpus) else data
    program = Program(model, given)
    view = partial(sum_over_z, program, data if given is data else Evidence.of(program, given))
    return in_log_space(view, program.names) if log_space else view


def collapsed(model: Model, data: Any) -> Callable[[], None]:
    """The NumPyro program, taking no arguments, of z with theta and phi integrated out."""
    data = Data.from_corpus(data, model) if isinstance(data, Corpus) else data
    program = Program(model, data)
    for name in sorted({"theta", "phi"} - program.collapsible):
        raise InputError(
            f"site {name!r} cannot be integrated out: theta and phi must be plain Dirichlets that "
            "feed only z, as theta[data.doc], and w, as phi[z]"
        )

    def view() -> None:
        flat = Categorical(logits=jnp.zeros(program.num_topics)).expand([data.num_tokens])
        z = numpyro.sample("z", flat.mask(False))
        trace = program.upstream(data, program.collapsible)
        counts = count(program, data, z)
        terms = assignment_terms(program, data, trace, counts) + count_terms(program, counts)
        numpyro.factor(program.names.of(ASSIGNMENTS), sum(term.sum() for term in terms))

    return view


def sum_over_z(program: Program, data: Any) -> None:
    values = program.values(program.upstream(data))
    numpyro.factor(program.names.of(LIKELIHOOD), likelihood(program, data, values))


def likelihood(program: Program, data: Any, values: Values) -> Array:
    """log p(tokens | the continuous sites)."""
    if program.factorises and isinstance(data, Evidence):
        theta, phi = kernel_weights(program, data, values)
        if data.sharded is not None:
            return sharded_counts.log_likelihood(data.sharded, theta, phi)
        return log_likelihood(data.by_doc, data.by_word, theta, phi)
    return _enumerated(program, data, values).sum()


def likelihood_by_document(program: Program, data: Evidence, values: Values) -> Array:
    if program.factorises:
        return likelihood_and_gradient(data.by_doc, *kernel_weights(program, data, values))[0]
    terms = _enumerated(program, data, values)
    is_by_token = program.z_by_token or not program.has_z
    return jax.ops.segment_sum(terms, data.doc, data.num_documents) if is_by_token else terms


def _enumerated(program: Program, data: Any, values: Values) -> Array:
    """The log likelihood of each token, or of each document if z is drawn once for it."""
    weight = 1 if data.weight is None else data.weight
    if not program.has_z:
        return weight * program.token_log_probs(data, values)
    by_topic = program.log_probs_by_topic(data, values)
    if program.z_by_token:
        return weight * jax.nn.logsumexp(by_topic, 0)
    topics = jnp.arange(program.num_topics)
    prior = jax.vmap(lambda k: contract.log_prob(program.run(data, values, k)["z"]))(topics)
    return jax.nn.logsumexp(prior.at[:, data.doc].add(weight * by_topic), 0)


def continuous_program(method: Method, model: Model, corpus: Corpus) -> tuple[Program, Evidence]:
    """The program for a method that never draws z, and so cannot report a theta made from it."""
    counts = corpus.counts  # before the program is tried, which takes memory too
    table.require_capacity(sum(counts.shape), counts.data, getattr(model, "num_topics", 1))
    program = Program(model, data := Data.from_cells(corpus, model))
    if "z" in program.sources("theta"):
        refuse(method, model)
    return program, Evidence.of(program, data)


def require_capacity(program: Program, data: Data, copies: int) -> None:
    """Refuse a job too large for memory; `copies` is how often a method holds each latent."""
    latents = sum(program.sites[name].size for name in program.latents)
    size = memory.program(data.num_tokens, latents, copies)
    remedy = "use fewer topics or words"
    if not program.factorises:  # every token is then tried in every topic
        row = 1 if program.sites["w"].is_indexed else data.vocabulary_size
        size += 24 * data.num_tokens * row * (program.num_topics if program.has_z else 1)
        remedy = "site 'w' is not a lookup in one table of topics; use IndexedCategorical for it"
    require_memory("this program", size, remedy)


def kernel_weights(program: Program, data: Data, values: Values) -> tuple[Array, Array]:
    theta, phi = program.doc_weights(data, values), program.word_weights(data, values)
    return native.pad(theta), native.pad(phi.T)


def count(program: Program, data: Data, z: Array) -> Tables:
    topics = program.num_topics
    return {
        "theta": jnp.zeros((data.num_documents, topics), int).at[data.doc, z].add(1),
        "phi": jnp.zeros((topics, data.vocabulary_size), int).at[z, data.word].add(1),
    }


def assignment_terms(
    program: Program, data: Data, trace: Trace, counts: Tables, sides: Any = ("theta", "phi")
) -> list[Array]:
    """Arrays that sum, with `count_terms`, to log p(z, w | upstream); or theta's or phi's part."""
    terms = []
    for name in sorted(sides):
        n = counts[name].astype(float)
        if name in program.collapsible:
            prior = jnp.asarray(contract.concentration_of(trace[name]))
            terms.append(rising.prior_part(prior, n))
            terms.append(-rising.prior_part(prior.sum(-1), n.sum(-1)))
        else:
            terms.append(n * jnp.log(jnp.where(n > 0, weights(program, data, trace, name), 1)))
    return terms


def count_terms(program: Program, counts: Tables) -> list[Array]:
    """The terms of log p(z, w | upstream) that depend on z alone."""
    tables = [counts[name].astype(float) for name in sorted(program.collapsible)]
    return [term for n in tables for term in (rising.count_part(n), -rising.count_part(n.sum(-1)))]


def weights(program: Program, data: Data, trace: Trace, name: str) -> Array:
    """What the tokens use in the role of theta or of phi."""
    read = program.doc_weights if name == "theta" else program.word_weights
    return read(data, program.values(trace))


def conditional_beliefs(
    program: Program, trace: Trace, counts: Tables
) -> dict[str, tuple[Array, Array]]:
    """The mean and the mass of each collapsible site's Dirichlets, given the counts."""
    posteriors = {n: contract.concentration_of(trace[n]) + counts[n] for n in program.collapsible}
    return {n: (a / a.sum(-1, keepdims=True), a.sum(-1)) for n, a in posteriors.items()}


def draw_collapsed(program: Program, trace: Trace, counts: Tables, key: Array) -> Tables:
    """Draw each collapsible site given the counts."""
    keys = jax.random.split(key, 2)
    return {
        name: jnp.maximum(
            jax.random.dirichlet(key, contract.concentration_of(trace[name]) + counts[name]), 1e-30
        )
        for name, key in zip(sorted(program.collapsible), keys, strict=False)
    }
