"""Views of one program: with z summed out, and with theta and phi integrated out."""

from collections.abc import Callable, Collection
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
from topicplate.errors import InputError
from topicplate.inference.kernels import native, rising, sharded_counts, table
from topicplate.inference.kernels.expected_counts import likelihood_and_gradient, log_likelihood
from topicplate.inference.kernels.layout import from_kernel, to_kernel
from topicplate.inference.structure.log_space import in_log_space
from topicplate.inference.structure.names import ASSIGNMENTS, LIKELIHOOD
from topicplate.inference.structure.reading import read_structure
from topicplate.inference.structure.record import Structure
from topicplate.models import contract
from topicplate.models.contract import Model, Trace, Values
from topicplate.models.data import Data

type Tables = dict[str, Array]  # counts or weights for "theta", (D, K), and for "phi", (K, V)

SIDES = ("theta", "phi")


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Evidence(Data):
    """Weighted tokens, also laid out for the expected-counts kernel."""

    by_doc: Any = None  # Cells
    by_word: Any = None
    sharded: Any = None  # ShardedCells, if several devices share the documents
    rows: Any = None  # in a minibatch, which of the corpus's documents these are

    @classmethod
    def of(cls, structure: Structure, data: Data) -> Evidence:
        """Tokens that are being traced cannot be laid out, and are summed one by one."""
        if not structure.factorises or native.is_traced(data):
            return cls(**vars(data))
        counts = count_table(structure, data)
        by_doc, by_word = (table.shards(side, 1)[0] for side in (counts, counts.T.tocsr()))
        return cls(**vars(data), by_doc=by_doc, by_word=by_word)


def count_table(structure: Structure, data: Data) -> sp.csr_array:
    """The counts of weighted tokens, with the columns of `Program.by_topic`."""
    width, column = data.vocabulary_size, np.asarray(data.word)
    if structure.is_grouped:
        column = column + width * np.asarray(jax.jit(structure.groups)(data))[data.doc]
        width *= structure.sites["phi"].shape[0]
    return sp.csr_array((data.weight, (data.doc, column)), (data.num_documents, width))


def summed_out(model: Model, data: Any, *, log_space: bool = False) -> Callable[[], None]:
    """The NumPyro program, taking no arguments, whose density is the model's summed over z.

    `data` is a Corpus, or what the model takes. For NumPyro's own NUTS and guides ask for
    `log_space`, where each Dirichlet site x is computed from an unconstrained `x__raw`.
    """
    given = Data.from_cells(data, model) if isinstance(data, Corpus) else data
    structure = read_structure(model, given)
    view = partial(sum_over_z, structure, data if given is data else Evidence.of(structure, given))
    return in_log_space(view, structure.names) if log_space else view


def collapsed(model: Model, data: Any) -> Callable[[], None]:
    """The NumPyro program, taking no arguments, of z with theta and phi integrated out."""
    data = Data.from_corpus(data, model) if isinstance(data, Corpus) else data
    structure = read_structure(model, data)
    for name in sorted({*SIDES, *structure.on_tokens} - {*structure.collapsible, "z", "w"}):
        raise InputError(
            f"site {name!r} cannot be integrated out: theta and phi must be plain Dirichlets that "
            "feed only z, as theta[data.doc], and w, as phi[z]"
        )

    def view() -> None:
        flat = Categorical(logits=jnp.zeros(structure.num_topics)).expand([data.num_tokens])
        counts = count(structure, data, numpyro.sample("z", flat.mask(False)))
        terms = assignment_terms(structure, data, structure.upstream(data, SIDES), counts)
        for n in (n.astype(float) for n in counts.values()):
            terms += [rising.count_part(n), -rising.count_part(n.sum(-1))]
        numpyro.factor(structure.names.of(ASSIGNMENTS), sum(term.sum() for term in terms))

    return view


def sum_over_z(structure: Structure, data: Any) -> None:
    values = structure.values(structure.upstream(data))
    numpyro.factor(structure.names.of(LIKELIHOOD), likelihood(structure, data, values))


def likelihood(structure: Structure, data: Any, values: Values) -> Array:
    """log p(tokens | the continuous sites)."""
    if getattr(data, "by_doc", None) is None or not structure.factorises:
        return _enumerated(structure, data, values).sum()
    theta, phi = _kernel_weights(structure, data, values)
    if data.sharded is not None:
        return sharded_counts.log_likelihood(data.sharded, theta, phi)
    return log_likelihood(data.by_doc, data.by_word, theta, phi)


def likelihood_by_document(structure: Structure, data: Evidence, values: Values) -> Array:
    if structure.factorises:
        return likelihood_and_gradient(data.by_doc, *_kernel_weights(structure, data, values))[0]
    terms = _enumerated(structure, data, values)
    is_by_token = structure.z_by_token or not structure.has_z
    return jax.ops.segment_sum(terms, data.doc, data.num_documents) if is_by_token else terms


def _enumerated(structure: Structure, data: Any, values: Values) -> Array:
    """The log likelihood of each token, or of each document if z is drawn once for it."""
    weight = 1 if data.weight is None else data.weight
    if not structure.has_z:
        return weight * structure.token_log_probs(data, values)
    by_topic = structure.log_probs_by_topic(data, values)
    if structure.z_by_token:
        return weight * jax.nn.logsumexp(by_topic, 0)
    topics = jnp.arange(structure.num_topics)
    prior = jax.vmap(lambda k: contract.log_prob(structure.run(data, values, k)["z"]))(topics)
    return jax.nn.logsumexp(prior.at[:, data.doc].add(weight * by_topic), 0)


def _kernel_weights(structure: Structure, data: Data, values: Values) -> tuple[Array, Array]:
    theta, phi = (structure.weights(data, values, side) for side in SIDES)
    return to_kernel(theta), to_kernel(phi.T)


def count(structure: Structure, data: Data, z: Array) -> Tables:
    topics = structure.num_topics
    return {
        "theta": jnp.zeros((data.num_documents, topics), int).at[data.doc, z].add(1),
        "phi": jnp.zeros((topics, data.vocabulary_size), int).at[z, data.word].add(1),
    }


def expected_count(structure: Structure, data: Evidence, values: Values) -> Tables:
    """The mean of `count` over z, given the continuous sites."""
    theta, phi = _kernel_weights(structure, data, values)
    by_doc = theta * likelihood_and_gradient(data.by_doc, theta, phi)[1]
    by_word = phi * likelihood_and_gradient(data.by_word, phi, theta)[1]
    by_doc, by_word = (from_kernel(n, structure.num_topics) for n in (by_doc, by_word))
    return {"theta": by_doc, "phi": by_word.T}


def assignment_terms(
    structure: Structure, data: Data, trace: Trace, counts: Tables, sides: Collection[str] = SIDES
) -> list[Array]:
    """Arrays that sum to log p(z, w | upstream), less what depends on z alone."""
    terms = []
    for name in sorted(sides):
        n = counts[name].astype(float)
        if name in structure.collapsible:
            prior = contract.concentration_of(trace[name])
            terms += [rising.prior_part(prior, n), -rising.prior_part(prior.sum(-1), n.sum(-1))]
        else:
            weights = structure.weights(data, structure.values(trace), name)
            terms.append(n * jnp.log(jnp.where(n > 0, weights, 1)))
    return terms


def concentrations(structure: Structure, trace: Trace) -> Tables:
    """The prior of each collapsible site, with one row if all share it."""
    return {n: jnp.atleast_2d(contract.concentration_of(trace[n])) for n in structure.collapsible}


def draw_collapsed(structure: Structure, trace: Trace, counts: Tables, key: Array) -> Tables:
    """Draw each collapsible site given the counts."""
    priors, keys = concentrations(structure, trace), jax.random.split(key, 2)
    return {
        name: jnp.maximum(jax.random.dirichlet(key, priors[name] + counts[name]), 1e-30)
        for name, key in zip(sorted(priors), keys, strict=False)
    }
