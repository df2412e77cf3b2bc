"""The space that latent semantic analysis finds (Deerwester et al. 1990)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from scipy.sparse import csr_array

from topicplate.errors import InputError, require_integer, require_memory, require_number
from topicplate.results.base import CorpusResult, top_columns, top_names, warn_of_empty_documents
lazy from topicplate.corpus.corpus import Corpus
lazy from topicplate.corpus.matching import read_like
lazy from topicplate.corpus.weighting import weigh


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LatentSpace(CorpusResult):
    """The best rank-K approximation U S Vᵀ of the weighted table of documents by words."""

    doc_coordinates: np.ndarray  # U S, (D, K)
    singular_values: np.ndarray  # S, (K,)
    components: np.ndarray  # Vᵀ, (K, V), with orthonormal rows
    squared_norm: float  # of the weighted table
    weighting: str
    term_weights: np.ndarray
    normalize: bool

    DOCUMENT_TABLE = "doc_coordinates"
    WORD_TABLE = "components"

    def __post_init__(self) -> None:
        self._require_shapes(self.doc_coordinates, self.components)

    @property
    def term_coordinates(self) -> np.ndarray:
        """V S, (V, K)."""
        return self.components.T * self.singular_values

    @property
    def topic_shares(self) -> np.ndarray:
        """Each dimension's share of the table's squared norm. They sum to one only at full rank."""
        return self.singular_values**2 / self.squared_norm

    def top_words(self, n: int = 10) -> list[list[str]]:
        """The words with the largest loadings in each dimension."""
        return top_names(self.components, self.vocabulary, n)

    def transform(self, documents: Any) -> np.ndarray:
        """Fold documents in. Training documents get their `doc_coordinates` back."""
        corpus = self.known_words(documents)
        warn_of_empty_documents(corpus, "lie at the origin")
        return self.fold_in(corpus)

    def fold_in(self, corpus: Corpus) -> np.ndarray:
        return self._weighted(corpus) @ self.components.T

    def predicted_share(self, documents: Any) -> float:
        """The share of held-out documents' squared norm that the space predicts; at most 1.

        Plain reconstruction improves with every dimension, since each cell helps to predict
        itself. Here a cell is predicted from the rest of its row, so dimensions of noise cost.
        """
        weighted = self._weighted(self.known_words(documents))
        if weighted.nnz == 0:
            raise InputError("the documents have no words that the model knows")
        # Cell (d, w) adds leverage_w X_dw to its own reconstruction C Vᵀ. Without that, the errors
        # are X (1 + leverage) - C Vᵀ, whose squared norm is expanded so that X stays sparse.
        leverage, coordinates = np.sum(self.components**2, 0), weighted @ self.components.T
        target = weighted * (1 + leverage)
        overlap = np.vdot(target @ self.components.T, coordinates)
        error = target.power(2).sum() - 2 * overlap + np.sum(coordinates**2)
        return float(1 - error / weighted.power(2).sum())

    def read(self, documents: Any) -> Corpus:
        signed = self.weighting == "count"
        return read_like(
            documents, self.vocabulary, self.preprocessing, self.word_numbers, signed=signed
        )

    def reconstruct(self, rank: int | None = None, documents: Any = slice(None)) -> np.ndarray:
        """The weighted table, or some of its rows, from the first `rank` dimensions; dense."""
        rank, coordinates = self._checked(rank), self.doc_coordinates[documents]
        size = 8 * coordinates[..., 0].size * len(self.vocabulary)
        require_memory("the reconstruction", size, "ask for some documents at a time")
        return coordinates[..., :rank] @ self.components[:rank]

    def reconstruction_error(self, rank: int | None = None) -> float:
        """The Frobenius norm of what `reconstruct` leaves out."""
        kept = np.sum(self.singular_values[: self._checked(rank)] ** 2)
        return float(np.sqrt(max(self.squared_norm - kept, 0)))

    def similar_terms(self, term: str, n: int = 10) -> list[tuple[str, float]]:
        """The `n` other terms nearest to `term`, with their cosines."""
        require_integer("n", n, 1)
        if term not in self.vocabulary:
            raise InputError(f"{term!r} is not in the vocabulary")
        place, directions = self.vocabulary.index(term), unit_rows(self.term_coordinates)
        cosines = directions @ directions[place]
        nearest = [word for word in top_columns(cosines[None], n + 1)[0] if word != place]
        return [(self.vocabulary[word], float(cosines[word])) for word in nearest[:n]]

    def describe(self) -> str:
        return f"LSA of rank {self.num_topics}, weighted by {self.weighting}\n{super().describe()}"

    def _weighted(self, corpus: Corpus) -> csr_array:
        return weigh(corpus.counts, self.weighting, self.term_weights, self.normalize)

    def _checked(self, rank: int | None) -> int:
        rank = self.num_topics if rank is None else rank
        require_integer("rank", rank, 1)
        require_number("rank", rank, 1, self.num_topics)
        return rank


def unit_rows(matrix: np.ndarray) -> np.ndarray:
    """Rows scaled to length one. Rows that are only rounding noise become zero."""
    lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
    return matrix / np.where(lengths > 1e-10 * lengths.max(), lengths, np.inf)
