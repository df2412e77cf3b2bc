"""Latent semantic analysis: weigh the counts, and truncate their SVD. It needs no JAX."""

from typing import Any

from topicplate.corpus.matching import as_corpus, is_matrix
from topicplate.corpus.weighting import TERM_WEIGHTS, weigh
from topicplate.errors import InputError, require_choice, require_integer
from topicplate.inference.svd import truncated_svd
from topicplate.results.base import warn_of_empty_documents
from topicplate.results.space import LatentSpace


def lsa(
    corpus: Any, num_topics: int, *, weighting: str | None = None, normalize: bool | None = None
) -> LatentSpace:
    """Find the latent space of a Corpus, of texts or of any real matrix.

    `weighting` is "tfidf", "logentropy" or "count", which leaves the numbers as they are. Unset,
    it is "tfidf", except for a bare matrix that cannot be counts: one with negative or fractional
    entries. `normalize` scales each document to unit length; unset, all but "count" do.
    """
    require_integer("num_topics", num_topics, 1)
    is_bare, corpus = is_matrix(corpus), as_corpus(corpus, signed=True)
    corpus.require_words()
    counts = corpus.counts
    is_signed = counts.data.min() < 0
    if weighting is None:
        weighting = "count" if is_bare and (is_signed or counts.dtype.kind == "f") else "tfidf"
    require_choice("weighting", weighting, TERM_WEIGHTS)
    if is_signed and weighting != "count":
        raise InputError(f'{weighting} weights need counts, not negative numbers; use "count"')
    if num_topics > min(counts.shape):
        raise InputError(
            f"num_topics is {num_topics:,}, but a table of {len(corpus):,} documents by "
            f"{counts.shape[1]:,} words has at most {min(counts.shape):,} dimensions"
        )
    normalize = weighting != "count" if normalize is None else bool(normalize)
    term_weights = TERM_WEIGHTS[weighting](counts)
    weighted = weigh(counts, weighting, term_weights, normalize)
    left, values, right = truncated_svd(weighted, num_topics)
    left[corpus.empty_documents] = 0
    if not is_bare:
        warn_of_empty_documents(corpus, "lie at the origin")
    return LatentSpace(
        doc_coordinates=left * values,
        singular_values=values,
        components=right,
        squared_norm=float(weighted.data @ weighted.data),
        weighting=weighting,
        term_weights=term_weights,
        normalize=normalize,
        **LatentSpace.remember(corpus),
    )
