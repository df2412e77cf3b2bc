"""Running a model forward."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import numpy as np
from numpyro import handlers

from topicplate.corpus.columns import find_column
from topicplate.corpus.corpus import Corpus
from topicplate.corpus.counting import Tokens
from topicplate.errors import InputError, require_integer, require_memory, require_seed
from topicplate.models.contract import require_model
from topicplate.models.data import Data
from topicplate.models.inputs.columns import Response
from topicplate.models.inputs.encoding import blank_corpus
from topicplate.models.priors import holding_priors
from topicplate.models.responses import response_columns, unobserve


class Simulation(NamedTuple):
    corpus: Corpus
    sites: dict[str, np.ndarray]  # the value of every site of the program

    @property
    def topic_word(self) -> np.ndarray:
        return self.sites["phi"]

    @property
    def doc_topic(self) -> np.ndarray:
        return self.sites["theta"]


def simulate(
    model: Callable[[Data], None],
    *,
    num_documents: int,
    document_length: int | Sequence[int],
    vocabulary_size: int,
    metadata: Any = None,
    seed: int = 0,
) -> Simulation:
    """Draw a corpus, and all that lies behind it. The length is one number or one per document.

    `metadata` is a table of the covariates that the model reads; those of its `inputs` that it
    lacks are made up. A column that a site observes is replaced by that site's draws.
    """
    require_model(model)
    require_integer("num_documents", num_documents, 1)
    require_integer("vocabulary_size", vocabulary_size, 1)
    require_seed(seed)
    lengths = _checked_lengths(document_length, num_documents)
    blank = blank_corpus(model, num_documents, vocabulary_size, metadata)
    doc = np.repeat(np.arange(num_documents), lengths)
    data, model = Data.of_tokens(blank, model, doc, None), holding_priors(model)
    responses = response_columns(model, data)

    @jax.jit
    def run(key: jax.Array, data: Data) -> dict[str, jax.Array]:
        trace = handlers.trace(handlers.seed(unobserve(model, responses), key)).get_trace(data)
        kinds = ("sample", "deterministic")
        return {name: site["value"] for name, site in trace.items() if site["type"] in kinds}

    sites = jax.tree.map(np.array, run(jax.random.key(seed), data))
    doc = sites.get("d", data.doc)  # a model may draw the documents too
    offsets = np.concatenate([[0], np.cumsum(np.bincount(doc, minlength=num_documents))])
    tokens = Tokens(sites["w"][np.argsort(doc, kind="stable")], offsets)
    drawn = {column: sites[name] for name, column in responses.items()}
    for name, response in data.encoding.of_kind(Response).items():
        column = find_column("the metadata", blank.metadata, [response.column], required=True)
        drawn[column] = response.decode(drawn.pop(name, data.covariates[name]))
    table = blank.metadata.assign(**drawn)
    counts = tokens.count(vocabulary_size)
    return Simulation(replace(blank, counts=counts, tokens=tokens, metadata=table), sites)


def _checked_lengths(given: int | Sequence[int], num_documents: int) -> np.ndarray:
    lengths = np.asarray(given)
    if lengths.shape not in ((), (num_documents,)) or lengths.dtype.kind not in "iu":
        raise InputError("document_length must be a whole number, or one for each document")
    require_integer("document_length", lengths.min().item(), 0)
    num_tokens = lengths.mean() * num_documents
    require_integer("the number of tokens", round(num_tokens), 1)
    require_memory(f"a corpus of {num_tokens:,.0f} tokens", 60 * num_tokens, "simulate fewer")
    return np.broadcast_to(lengths, num_documents)
