"""What all results have in common."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from topicplate.corpus.text import Preprocessing
from topicplate.errors import InputError, require_integer, warn
from topicplate.files import PathLike
from topicplate.results import storage
from topicplate.results.display import topic_lines

if TYPE_CHECKING:
    from topicplate.corpus.corpus import Corpus

TOPICS_IN_REPR = 20


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result:
    """Something that has topics, and can be saved."""

    @property
    def topic_shares(self) -> np.ndarray:
        raise NotImplementedError

    @property
    def num_topics(self) -> int:
        return len(self.topic_shares)

    def top_words(self, n: int = 10) -> list[list[str]]:
        raise NotImplementedError

    def describe(self) -> str:
        raise NotImplementedError

    def save(self, path: PathLike) -> None:
        storage.write(path, self)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __repr__(self) -> str:
        lines = topic_lines(self.topic_shares, self.top_words(8))[: 1 + TOPICS_IN_REPR]
        if self.num_topics > TOPICS_IN_REPR:
            lines.append(f"      and {self.num_topics - TOPICS_IN_REPR:,} more topics")
        return "\n".join([self.describe(), *lines])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CorpusResult(Result):
    """A result that remembers how its corpus was read. It holds no document's text."""

    vocabulary: tuple[str, ...]
    preprocessing: Preprocessing | None
    ids: tuple[str, ...]
    document_lengths: np.ndarray
    corpus_digest: str

    @staticmethod
    def remember(corpus: "Corpus") -> dict[str, Any]:
        return {
            "vocabulary": corpus.vocabulary,
            "preprocessing": corpus.preprocessing,
            "ids": corpus.ids,
            "document_lengths": abs(corpus.counts).sum(1),
            "corpus_digest": corpus.digest(),
        }

    @property
    def empty_documents(self) -> np.ndarray:
        """The training documents that had no words."""
        return np.flatnonzero(self.document_lengths == 0)

    def read(self, documents: Any) -> "Corpus":
        """Read documents as the training ones were read. Unknown words are still there."""
        from topicplate.corpus.matching import read_like

        return read_like(documents, self.vocabulary, self.preprocessing)

    def known_words(self, documents: Any) -> "Corpus":
        """Read documents into the model's own vocabulary."""
        return self.read(documents).with_vocabulary(self.vocabulary)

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


def warn_of_empty_documents(corpus: "Corpus", fate: str) -> None:
    empty = corpus.empty_documents
    if len(empty):
        ids = ", ".join(repr(corpus.ids[row]) for row in empty[:5]) + ", ..." * (len(empty) > 5)
        share = f"{len(empty):,} of {len(corpus):,}"
        warn(f"{share} documents have no words that the model knows, and {fate}: {ids}")
