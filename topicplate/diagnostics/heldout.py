"""How well topics predict documents that they were not fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from topicplate.corpus.corpus import Corpus
from topicplate.corpus.counting import hold_out, numbered
from topicplate.corpus.matching import as_corpus, read_like
from topicplate.errors import InputError, require_choice, require_integer, require_seed
from topicplate.inference.evidence import annealed, left_to_right
from topicplate.inference.fold_in import FoldIn
from topicplate.models import concentration
from topicplate.results.base import Result
from topicplate.results.fit import Fit

ESTIMATORS = ("completion", "left-to-right", "ais")


@dataclass(frozen=True, eq=False, repr=False)
class HeldOut:
    estimator: str
    by_document: np.ndarray  # log likelihoods
    lengths: np.ndarray  # the tokens scored in each document
    unknown_tokens: float  # left out, since the topics do not have their words
    monte_carlo_error: float  # of `log_likelihood`, bias included; completion has none

    @property
    def log_likelihood(self) -> float:
        return float(self.by_document.sum())

    @property
    def perplexity(self) -> float:
        return float(np.exp(-self.log_likelihood / self.lengths.sum()))

    @property
    def standard_error(self) -> float:
        """Of the perplexity, had other documents been held out."""
        return self.perplexity * ratio_error(self.by_document, self.lengths)

    def __repr__(self) -> str:
        return (
            f"perplexity {self.perplexity:,.1f} ± {self.standard_error:,.1f} by {self.estimator}, "
            f"on {self.lengths.sum():,.0f} tokens; {self.unknown_tokens:,.0f} unknown ones left out"
        )


def ratio_error(values: np.ndarray, lengths: np.ndarray) -> float:
    """The standard error of Σ values / Σ lengths, with documents as the sample."""
    size = np.count_nonzero(lengths)
    if size < 2 or not np.isfinite(values).all():
        return np.inf
    residuals = values - lengths * values.sum() / lengths.sum()
    return float(np.sqrt(residuals @ residuals * size / (size - 1)) / lengths.sum())


def perplexity(fit: Any, documents: Any, *, seed: int = 0) -> float:
    """Perplexity by document completion; lower is better. `heldout` says more."""
    return heldout(fit, documents, seed=seed).perplexity


def heldout(
    fit: Any,
    documents: Any,
    estimator: str = "completion",
    *,
    alpha: Any = None,
    vocabulary: Sequence[str] | None = None,
    num_particles: int = 16,
    seed: int = 0,
) -> HeldOut:
    """Score documents under a Fit, or under another library's (K, V) matrix of topics.

    "completion" infers proportions from a random half of each document and scores the other half.
    "left-to-right" and "ais" estimate LDA's probability of whole documents. A bare matrix takes an
    `alpha` (by default 0.1), and a `vocabulary` unless it is a DataFrame or its columns are those
    of a Corpus or matrix of documents.
    """
    require_seed(seed)
    require_choice("estimator", estimator, ESTIMATORS)
    require_integer("num_particles", num_particles, 1)
    if isinstance(fit, Fit):
        if alpha is not None or vocabulary is not None:
            raise InputError("alpha and vocabulary go with a bare matrix; a Fit has its own")
        read, topics, words = fit.read(documents), fit.fold_in, fit.vocabulary
    else:
        read, topics, words = _bare(fit, documents, alpha, vocabulary)
    corpus, rng = read.with_vocabulary(words), np.random.default_rng(seed)
    unknown = float(read.counts.sum() - corpus.counts.sum())
    seen, scored = (
        hold_out(corpus.counts, 0.5, rng) if estimator == "completion" else (None, corpus.counts)
    )
    if scored.nnz == 0:
        raise InputError("the documents have too few words that the model knows to hold any out")
    if estimator == "completion":
        halves = (replace(corpus, counts=half, tokens=None, texts=None) for half in (seen, scored))
        return HeldOut(estimator, topics.complete(*halves), scored.sum(1), unknown, 0)
    if isinstance(fit, Fit) and not fit.is_lda:
        raise InputError(
            f'{estimator} integrates over LDA\'s prior; score this model by "completion"'
        )
    assert isinstance(topics, FoldIn)
    corpus.require_whole_counts(estimator)
    estimate = annealed if estimator == "ais" else left_to_right
    by_document, error = estimate(topics, scored, num_particles, rng)
    return HeldOut(estimator, by_document, scored.sum(1), unknown, error)


def _bare(
    matrix: Any, documents: Any, alpha: Any, vocabulary: Sequence[str] | None
) -> tuple[Corpus, FoldIn, tuple[str, ...]]:
    if isinstance(matrix, Result):
        raise InputError(
            f"{type(matrix).__name__} gives documents no probabilities, so it has no perplexity"
        )
    named = Corpus.from_counts(matrix, vocabulary)  # a row for each topic
    table, words = named.counts.toarray().astype(np.float64), named.vocabulary
    if not table.any(1).all():
        raise InputError(f"topic {table.any(1).argmin()} of the matrix is all zeros")
    if vocabulary is None and words == numbered(len(words)):
        documents = _with_columns(documents, len(words))
        words = documents.vocabulary
    is_known = table.any(0)
    prior = concentration.expand("alpha", concentration.checked("alpha", alpha), len(table))
    topics = (table / table.sum(1, keepdims=True))[:, is_known]
    known = tuple(word for word, kept in zip(words, is_known, strict=True) if kept)
    return read_like(documents, words, None), FoldIn(topics, prior), known


def _with_columns(documents: Any, width: int) -> Corpus:
    """Documents whose columns can stand for those of a matrix that names none."""
    corpus = as_corpus(documents)
    if corpus.tokens is not None and not isinstance(documents, Corpus):
        raise InputError("texts do not say which word each column is; give the matrix's vocabulary")
    if len(corpus.vocabulary) != width:
        raise InputError(
            f"there are {width:,} columns for {len(corpus.vocabulary):,} words; give a vocabulary"
        )
    return corpus
