"""Do a topic's top words occur together? (Mimno et al. 2011; Röder, Both and Hinneburg 2015)"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import scipy.sparse as sp

from topicplate.corpus.corpus import Corpus
from topicplate.corpus.counting import Tokens, positions
from topicplate.corpus.matching import as_corpus, read_like
from topicplate.errors import InputError, require_choice, require_integer
from topicplate.results.base import CorpusResult

WINDOWS = {"umass": None, "npmi": 10, "cv": 110}
EPSILON = 1e-12  # stands in for a probability of zero, as in Röder et al.

type Shares = Callable[[np.ndarray], np.ndarray]  # words -> P(both), with P(one) on the diagonal


def coherence(
    fit: Any, corpus: Any, measure: str = "npmi", *, num_words: int = 10, window: int | None = None
) -> np.ndarray:
    """Each topic's coherence in a reference corpus; higher is better, and never NaN.

    `fit` may also be lists of words. "umass" counts documents; "npmi" and "cv" count sliding
    windows of 10 and 110 tokens. A pair with a word that the corpus lacks scores as badly as one
    whose words never meet. "umass" is Röder et al.'s form: the mean over pairs, with 1e-12 added
    to shares, where Mimno et al. sum and add 1 to counts.
    """
    require_choice("measure", measure, WINDOWS)
    require_integer("num_words", num_words, 2)
    if isinstance(fit, CorpusResult):
        corpus, topics = fit.known_words(corpus), fit.top_words(num_words)
    else:
        topics = [words[:num_words] for words in _word_lists(fit)]
        corpus, topics = _reference(corpus, topics)
    corpus.require_words()
    if min(map(len, topics), default=0) < 2:
        raise InputError("coherence needs topics of two or more words")
    places = positions((word for words in topics for word in words), corpus.vocabulary)
    wanted, local = np.unique(places, return_inverse=True)
    if measure == "umass":
        shares = _in_documents(corpus, wanted)
    elif corpus.tokens is None:
        raise InputError(f'{measure} needs the order of the tokens, which counts lack; use "umass"')
    else:
        window = WINDOWS[measure] if window is None else window
        require_integer("window", window, 2)
        shares = _in_windows(corpus.tokens, wanted, window or 0)
    score = {"umass": _umass, "npmi": _mean_npmi, "cv": _cv}[measure]
    return np.array(
        [score(shares(words)) for words in np.split(local, np.cumsum(list(map(len, topics)))[:-1])]
    )


def _reference(documents: Any, topics: list[list[str]]) -> tuple[Corpus, list[list[str]]]:
    """The corpus, and the topics in its letter case.

    Raw texts keep every word. A Corpus of texts gets back the topics' words that it dropped.
    """
    corpus = as_corpus(documents, stop_words=None, min_length=1, min_df=0, max_df=1.0)
    if corpus.preprocessing is not None and corpus.preprocessing.lowercase:
        topics = [[word.lower() for word in words] for words in topics]
    missing = sorted({word for words in topics for word in words}.difference(corpus.vocabulary))
    if corpus.texts is None or not missing:
        return corpus, topics
    vocabulary = (*corpus.vocabulary, *missing)
    return read_like(corpus, vocabulary, None).with_vocabulary(vocabulary), topics


def _word_lists(topics: Any) -> list[list[str]]:
    """Letters or numbers would be taken for words that the corpus lacks, and scored."""

    def is_list(thing: Any) -> bool:
        return isinstance(thing, Iterable) and not isinstance(thing, str)

    if is_list(topics):
        lists: list[Any] = [list(words) if is_list(words) else [None] for words in topics]
        if all(isinstance(word, str) for words in lists for word in words):
            return lists
    raise InputError("coherence needs a fit to documents, or a list of words for each topic")


def _umass(together: np.ndarray) -> float:
    later, earlier = np.tril_indices(len(together), -1)
    alone = np.diag(together)[earlier]
    return np.log((together[later, earlier] + EPSILON) / np.where(alone > 0, alone, 1)).mean()


def _npmi(together: np.ndarray) -> np.ndarray:
    apart = np.outer(np.diag(together), np.diag(together))
    with np.errstate(divide="ignore", invalid="ignore"):
        values = np.log((together + EPSILON) / apart) / -np.log(together + EPSILON)
    return np.select([apart == 0, together == 1], [-1, 1], values)


def _mean_npmi(together: np.ndarray) -> float:
    return _npmi(together)[np.triu_indices(len(together), 1)].mean()


def _cv(together: np.ndarray) -> float:
    """The mean cosine between each word's vector of NPMI and the whole topic's."""
    vectors = _npmi(together) * (np.diag(together) > 0)[:, None]
    lengths = np.linalg.norm(vectors, axis=1) * np.linalg.norm(vectors.sum(0))
    return np.mean(vectors @ vectors.sum(0) / np.where(lengths > 0, lengths, 1))


def _in_documents(corpus: Corpus, wanted: np.ndarray) -> Shares:
    counts = corpus.counts
    local = np.full(counts.shape[1], -1, np.int32)
    local[wanted[wanted >= 0]] = np.flatnonzero(wanted >= 0)
    cells = np.flatnonzero((local >= 0)[counts.indices])
    parts = (
        np.ones(len(cells), bool),
        local[counts.indices[cells]],
        np.searchsorted(cells, counts.indptr),
    )
    by_word = sp.csr_array(parts, (len(corpus), len(wanted))).tocsc()

    def shares(words: np.ndarray) -> np.ndarray:
        present = np.zeros((len(words), -(-len(corpus) // 64) * 64), bool)
        for row, word in zip(present, words, strict=True):
            row[by_word.indices[by_word.indptr[word] : by_word.indptr[word + 1]]] = True
        bits = np.packbits(present, 1).view(np.uint64)
        return np.bitwise_count(bits[:, None] & bits).sum(2) / len(corpus)

    return shares


def _in_windows(tokens: Tokens, wanted: np.ndarray, window: int) -> Shares:
    """The windows that hold a word form intervals, so we measure those and never slide.

    Windows are numbered through the corpus. A document shorter than one is a single window.
    """
    per_document = np.maximum(np.diff(tokens.offsets) - window + 1, 1)
    first_window = np.cumsum(per_document) - per_document
    at = np.flatnonzero(np.isin(tokens.words, wanted))
    at = at[np.argsort(tokens.words[at], kind="stable")]
    doc = np.searchsorted(tokens.offsets, at, side="right") - 1
    place = at - tokens.offsets[doc]
    starts = first_window[doc] + np.maximum(place - window + 1, 0)
    ends = first_window[doc] + np.minimum(place + 1, per_document[doc])
    bounds = [np.searchsorted(tokens.words[at], wanted, side) for side in ("left", "right")]

    def intervals(word: int) -> np.ndarray:
        """Start, end, start, end, ... with none overlapping, from an empty one at 0."""
        own = slice(bounds[0][word], bounds[1][word])
        end = np.append(0, ends[own])
        return np.column_stack([np.append(0, np.maximum(starts[own], end[:-1])), end]).ravel()

    def shares(words: np.ndarray) -> np.ndarray:
        edges = [intervals(word).astype(float) for word in words]
        together = np.zeros((len(words), len(words)))
        for i, mine in enumerate(edges):
            covered = np.cumsum(np.diff(mine, prepend=0) * (np.arange(len(mine)) % 2))
            for j, theirs in enumerate(edges[: i + 1]):
                before = np.interp(theirs, mine, covered)  # my windows before each of their edges
                together[i, j] = together[j, i] = np.rint(before[1::2].sum() - before[::2].sum())
        return together / per_document.sum()

    return shares
