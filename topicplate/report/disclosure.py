"""What a report may tell. One made without documents tells nothing that only a few of them have."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from topicplate.results.base import top_columns
from topicplate.results.fit import Fit
from topicplate.results.space import LatentSpace

FEWEST_DOCUMENTS = 2, 5  # one in twenty, within these limits
CLOSED_SHARE = 1e-12  # a document has less than this of a label that it does not carry


@dataclass(frozen=True)
class Disclosure:
    """`fewest` documents must share a word, label or value for it to be told; 0 tells all."""

    fewest: int
    columns: np.ndarray  # of the words that may be told

    @classmethod
    def full(cls, result: Fit | LatentSpace) -> Disclosure:
        return cls(0, np.arange(len(result.vocabulary)))

    @classmethod
    def without_documents(cls, result: Fit | LatentSpace) -> Disclosure:
        fewest = int(np.clip(len(result.ids) // 20, *FEWEST_DOCUMENTS))
        return cls(fewest, np.flatnonzero(_documents_with_word(result).round() >= fewest))

    def top_columns(self, weights: np.ndarray, n: int) -> np.ndarray:
        """The `n` words of most weight in each row, of those that may be told."""
        if not self.columns.size:
            return np.zeros((len(weights), 0), int)
        return self.columns[top_columns(weights[:, self.columns], n)]

    def tells(self, value: Any, column: np.ndarray) -> bool:
        return int(np.count_nonzero(column == value)) >= self.fewest

    def topic_names(self, fit: Fit) -> list[str]:
        """Seeds' names are the user's own, but labels come from the documents."""
        names = list(fit.topic_names or [""] * fit.num_topics)
        if not (num_labels := len(fit.learned("Labels", "levels"))):
            return names
        carries = fit.doc_topic[:, :num_labels] > CLOSED_SHARE
        counts = carries[~carries.all(1)].sum(0)  # every topic is open to one with no label
        for topic in np.flatnonzero(counts < self.fewest):
            names[topic] = ""
        return names


def _documents_with_word(result: Fit | LatentSpace) -> np.ndarray:
    """For each word, about how many documents have it at most, as far as the result shows."""
    documents = len(result.ids)
    if isinstance(result, Fit):  # its tokens, less those that the prior adds in each topic
        eta = result.parameters.get("eta", np.zeros(0))
        added = float(eta) - (result.summary == "mode") if np.ndim(eta) == 0 else 0
        masses = result.topic_shares * result.document_lengths.sum()
        masses += added * len(result.vocabulary)
        return masses @ result.topic_word - added * result.num_topics
    if result.weighting == "tfidf":
        return (1 + documents) * np.exp(1 - result.term_weights) - 1
    if result.weighting == "logentropy":
        return (1 + documents) ** (1 - result.term_weights)
    return np.full(len(result.vocabulary), documents)
