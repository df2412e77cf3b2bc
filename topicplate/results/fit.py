"""A fitted model."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from topicplate.corpus.text import Preprocessing
from topicplate.errors import require_integer, warn
from topicplate.files import PathLike
from topicplate.inference.method import Estimate
from topicplate.results import storage
from topicplate.results.display import topic_lines
from topicplate.results.settings import Settings

if TYPE_CHECKING:
    from topicplate.corpus.corpus import Corpus
    from topicplate.inference.fold_in import FoldIn

TOPICS_IN_REPR = 20


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit(Estimate):
    """What `fit` returns and `load` opens. Row i of `doc_topic` is document i of the corpus."""

    model_settings: Settings
    method_settings: Settings
    seed: int
    vocabulary: tuple[str, ...]
    preprocessing: Preprocessing | None
    ids: tuple[str, ...]
    document_lengths: np.ndarray

    @cached_property
    def model(self) -> Any:
        return self.model_settings.build()

    @cached_property
    def method(self) -> Any:
        return self.method_settings.build()

    @property
    def topic_word(self) -> np.ndarray:
        """(K, V), rows summing to one. From the best chain alone: chains find different modes."""
        return self.chain_topic_word[self.best_chain]

    @property
    def num_topics(self) -> int:
        return self.doc_topic.shape[1]

    @property
    def alpha(self) -> np.ndarray | None:
        return self.parameters.get("alpha")

    @property
    def eta(self) -> np.ndarray | None:
        return self.parameters.get("eta")

    @cached_property
    def topic_shares(self) -> np.ndarray:
        """Each topic's share of the corpus: `doc_topic` averaged with the lengths as weights."""
        return self.document_lengths @ self.doc_topic / self.document_lengths.sum()

    @property
    def empty_documents(self) -> np.ndarray:
        """The rows of `doc_topic` that had no words, and so hold the prior mean."""
        return np.flatnonzero(self.document_lengths == 0)

    def top_words(self, n: int = 10) -> list[list[str]]:
        """Each topic's `n` most probable words, in order."""
        return [[self.vocabulary[word] for word in row] for row in top_columns(self.topic_word, n)]

    def transform(self, documents: Any) -> np.ndarray:
        """Topic proportions (D, K) of a Corpus, texts, token lists or a matrix of counts."""
        corpus = self.read(documents).with_vocabulary(self.vocabulary)
        warn_of_empty_documents(corpus, "no words that the model knows")
        return self.fold_in(corpus.counts)

    def read(self, documents: Any) -> "Corpus":
        """Read documents as the training ones were read. Unknown words are still there."""
        from topicplate.corpus.matching import read_like

        return read_like(documents, self.vocabulary, self.preprocessing)

    @cached_property
    def fold_in(self) -> "FoldIn":
        from topicplate.inference.fold_in import FoldIn

        return FoldIn(self.topic_word, self.parameters["alpha"])

    def save(self, path: PathLike) -> None:
        storage.write(path, self)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def __repr__(self) -> str:
        empty = len(self.empty_documents)
        lines = [
            f"{self.model_settings} by {self.method_settings}",
            f"{len(self.ids):,} documents{f' ({empty:,} empty)' if empty else ''}, "
            f"{len(self.vocabulary):,} words, {self.document_lengths.sum():,.0f} tokens",
        ]
        lines += topic_lines(self.topic_shares, self.top_words(8))[: 1 + TOPICS_IN_REPR]
        if self.num_topics > TOPICS_IN_REPR:
            lines.append(f"     and {self.num_topics - TOPICS_IN_REPR:,} more topics")
        return "\n".join(lines)


def top_columns(weights: np.ndarray, n: int) -> np.ndarray:
    """The columns of each row's `n` largest weights, largest first; ties go by column."""
    require_integer("the number of words", n, 1)
    n = min(n, weights.shape[1])

    def top(row: np.ndarray) -> np.ndarray:
        candidates = np.flatnonzero(row >= np.partition(row, -n)[-n])
        return candidates[np.argsort(-row[candidates], kind="stable")[:n]]

    return np.array([top(row) for row in weights])


def warn_of_empty_documents(corpus: "Corpus", lack: str) -> None:
    empty = corpus.empty_documents
    if len(empty):
        ids = ", ".join(repr(corpus.ids[row]) for row in empty[:5]) + ", ..." * (len(empty) > 5)
        share = f"{len(empty):,} of {len(corpus):,}"
        warn(f"{share} documents have {lack}, and get the prior mean: {ids}")


def load(path: PathLike) -> Fit:
    """Open a saved model."""
    return storage.read(path, [Fit])
