"""What all results have in common."""

from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar

import numpy as np
lazy import pandas as pd

from topicplate.corpus.text import Preprocessing
from topicplate.errors import InputError, require_integer, warn
from topicplate.files import PathLike
from topicplate.results import storage
from topicplate.results.display import topic_lines
from topicplate.results.notebook import topics_html
lazy from topicplate.corpus.corpus import Corpus
lazy from topicplate.corpus.matching import read_like
lazy from topicplate.results import frames

TOPICS_IN_REPR = 20
WORDS_IN_REPR = 8


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result:
    """Something that has topics, and can be saved."""

    @property
    def topic_shares(self) -> np.ndarray:
        raise NotImplementedError

    @property
    def num_topics(self) -> int:
        return len(self.topic_shares)

    @property
    def topic_names(self) -> tuple[str, ...] | None:
        """A name for each topic, or None where topics have only numbers."""
        return None

    def top_words(self, n: int = 10) -> list[list[str]]:
        raise NotImplementedError

    def describe(self) -> str:
        raise NotImplementedError

    def save(self, path: PathLike) -> None:
        storage.write(path, self)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __repr__(self) -> str:
        lines = [self.describe(), *topic_lines(*self._first_topics())]
        if rest := self._other_topics():
            lines.append(f"      {rest}")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return topics_html(self.describe(), *self._first_topics(), self._other_topics())

    def _first_topics(self) -> tuple[list[float], list[list[str]], tuple[str, ...] | None]:
        shown, names = slice(TOPICS_IN_REPR), self.topic_names
        words = self.top_words(WORDS_IN_REPR)
        return self.topic_shares[shown].tolist(), words[shown], names and names[shown]

    def _other_topics(self) -> str:
        hidden = self.num_topics - TOPICS_IN_REPR
        return f"and {hidden:,} more topics" if hidden > 0 else ""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CorpusResult(Result):
    """A result that remembers how its corpus was read. It holds no document's text."""

    vocabulary: tuple[str, ...]
    preprocessing: Preprocessing | None
    ids: tuple[str, ...]
    document_lengths: np.ndarray
    corpus_digest: str
    word_numbers: np.ndarray | None = None  # as `Corpus.word_numbers`

    # The attributes that hold the (D, K) and the (K, V) table.
    DOCUMENT_TABLE: ClassVar[str] = "doc_topic"
    WORD_TABLE: ClassVar[str] = "topic_word"

    @staticmethod
    def remember(corpus: Corpus) -> dict[str, Any]:
        return {
            "vocabulary": corpus.vocabulary,
            "preprocessing": corpus.preprocessing,
            "ids": corpus.ids,
            "document_lengths": corpus.lengths(),
            "corpus_digest": corpus.digest(),
            "word_numbers": corpus.word_numbers,
        }

    @property
    def empty_documents(self) -> np.ndarray:
        """The training documents that had no words."""
        return np.flatnonzero(self.document_lengths == 0)

    def read(self, documents: Any) -> Corpus:
        """Read documents as the training ones were read. Unknown words are still there."""
        return read_like(documents, self.vocabulary, self.preprocessing, self.word_numbers)

    def known_words(self, documents: Any) -> Corpus:
        """Read documents into the model's own vocabulary."""
        known = self.read(documents).with_vocabulary(self.vocabulary)
        return replace(known, word_numbers=self.word_numbers)

    def transform(self, documents: Any) -> np.ndarray:
        raise NotImplementedError

    def topic_word_frame(self) -> pd.DataFrame:
        """Topics by words: probabilities, or LSA's loadings."""
        return frames.topics_by_words(
            getattr(self, self.WORD_TABLE), self.topic_names, self.vocabulary
        )

    def doc_topic_frame(self) -> pd.DataFrame:
        """The training documents, by id, by topics: proportions, or LSA's coordinates."""
        return frames.documents_by_topics(
            getattr(self, self.DOCUMENT_TABLE), self.topic_names, self.ids
        )

    def transform_frame(self, documents: Any) -> pd.DataFrame:
        """`transform`, with rows labelled by the documents' ids or their pandas index."""
        corpus = self.known_words(documents)
        ids = frames.index_of(documents, default=corpus.ids)
        return frames.documents_by_topics(self.transform(corpus), self.topic_names, ids)

    def top_words_frame(self, n: int = 10) -> pd.DataFrame:
        """`top_words` in long form: a row for each topic and rank, with the word and its weight."""
        weights = getattr(self, self.WORD_TABLE)
        return frames.ranked(weights, self.topic_names, self.vocabulary, top_columns(weights, n))

    def describe(self) -> str:
        empty = len(self.empty_documents)
        return (
            f"{len(self.ids):,} documents{f' ({empty:,} empty)' if empty else ''}, "
            f"{len(self.vocabulary):,} words, {self.document_lengths.sum():,.0f} tokens"
        )

    def _require_shapes(self, doc_topic: np.ndarray, topic_word: np.ndarray) -> None:
        if topic_word.shape != (doc_topic.shape[1], len(self.vocabulary)):
            raise InputError("the topics do not match the vocabulary")  # kernels would overrun


def top_names(weights: np.ndarray, names: tuple[str, ...], n: int) -> list[list[str]]:
    return [[names[column] for column in row] for row in top_columns(weights, n)]


def top_columns(weights: np.ndarray, n: int) -> np.ndarray:
    """The columns of each row's `n` largest weights, largest first; ties go by column."""
    require_integer("the number to list", n, 1)
    n = min(n, weights.shape[1])

    def top(row: np.ndarray) -> np.ndarray:
        candidates = np.flatnonzero(row >= np.partition(row, -n)[-n])
        return candidates[np.argsort(-row[candidates], kind="stable")[:n]]

    return np.array([top(row) for row in weights])


def warn_of_empty_documents(corpus: Corpus, fate: str) -> None:
    empty = corpus.empty_documents
    if len(empty):
        ids = ", ".join(repr(corpus.ids[row]) for row in empty[:5]) + ", ..." * (len(empty) > 5)
        share = f"{len(empty):,} of {len(corpus):,}"
        warn(f"{share} documents have no words that the model knows, and {fate}: {ids}")
