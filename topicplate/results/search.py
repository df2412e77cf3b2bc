"""Ranking documents for queries."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from topicplate.corpus.corpus import Corpus
from topicplate.corpus.matching import as_corpus, read_like
from topicplate.corpus.weighting import inverse_document_frequency, weigh
from topicplate.errors import InputError, require_choice, require_number, warn
from topicplate.results.fit import Fit
from topicplate.results.space import LatentSpace, unit_rows

type Model = Fit | LatentSpace


def search(
    models: Model | Sequence[Model] | None,
    corpus: Any,
    queries: Any,
    *,
    compare: str = "words",
    term_weight: float = 0.5,
) -> np.ndarray:
    """Score every document for every query, as (queries, documents); higher is better.

    With no model the score is the cosine of tf-idf vectors. With models it is `term_weight` times
    that, plus the rest times their average cosine. A topic model can `compare` a query with a
    document's P(w|d) (Hofmann's PLSI-U, "words") or with its P(z|d) (PLSI-Q, "topics").
    """
    require_choice("compare", compare, ("words", "topics"))
    models = [] if models is None else list(models) if isinstance(models, Sequence) else [models]
    for model in models:
        if not isinstance(model, Fit | LatentSpace):
            raise InputError(f"search takes a Fit or a LatentSpace, not {type(model).__name__}")
    require_number("term_weight", term_weight, 0, 1)
    if models and not isinstance(corpus, Corpus):
        corpus = models[0].read(corpus)
    corpus = as_corpus(corpus, min_df=0, max_df=1.0)  # a rare word is a good query
    asked = read_like(queries, corpus.vocabulary, corpus.preprocessing, corpus.word_numbers)
    matched = asked.with_vocabulary(corpus.vocabulary).counts
    is_known = np.diff(matched.indptr) > 0
    idf = inverse_document_frequency(corpus.counts)
    by_terms = (_tfidf(matched, idf) @ _tfidf(corpus.counts, idf).T).toarray()

    by_models = np.zeros_like(by_terms)
    for model in models:
        known = model.known_words(asked)
        is_known |= np.diff(known.counts.indptr) > 0
        by_models += _cosines(model, model.known_words(corpus), known, compare) / len(models)
    if not is_known.all():
        warn(f"no word of query {is_known.argmin()} is in the vocabulary, so all its scores are 0")
    return term_weight * by_terms + (1 - term_weight) * by_models if models else by_terms


def _tfidf(counts: sp.csr_array, idf: np.ndarray) -> sp.csr_array:
    return weigh(counts, "tfidf", idf, normalize=True)


def _cosines(model: Model, corpus: Corpus, queries: Corpus, compare: str) -> np.ndarray:
    if isinstance(model, LatentSpace):
        return unit_rows(model.fold_in(queries)) @ unit_rows(model.fold_in(corpus)).T
    is_training = corpus.digest() == model.corpus_digest
    theta = model.doc_topic if is_training else model.fold_in(corpus)
    theta = theta * _has_words(corpus.counts)  # a prior mean is no evidence of relevance
    idf = inverse_document_frequency(corpus.counts)
    if compare == "topics":
        weights = model.topic_word @ idf
        asked = model.fold_in(queries) * _has_words(queries.counts)
        return unit_rows(asked * weights) @ unit_rows(theta * weights).T
    # The documents' vectors θ Φ would be D x V, so their lengths come from Φ's Gram matrix.
    phi = model.topic_word * idf
    lengths = np.sqrt(np.sum(theta @ (phi @ phi.T) * theta, axis=1))
    return (_tfidf(queries.counts, idf) @ phi.T) @ theta.T / np.where(lengths > 0, lengths, 1)


def _has_words(counts: sp.csr_array) -> np.ndarray:
    return np.diff(counts.indptr)[:, None] > 0
