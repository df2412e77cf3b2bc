"""What is read off a draw of the assignments: its log joint, and posterior means."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from topicplate.inference.dirichlet import (
    AddUp,
    Occupied,
    alone,
    learn,
    log_rising,
    log_rising_by_group,
)
from topicplate.inference.labels import MATCHING_WORDS, partners
from topicplate.models.lda import LDA


class Margins(NamedTuple):
    lengths: np.ndarray  # of this process's documents
    frequencies: np.ndarray  # of the words, in the whole corpus


class Draw(NamedTuple):
    """The counts of one draw of z."""

    doc: Occupied
    word: Occupied
    lengths: np.ndarray  # (D,) tokens in each document
    totals: np.ndarray  # (K,) tokens in each topic

    def log_joint(self, alpha: np.ndarray, eta: np.ndarray, add_up: AddUp = alone) -> float:
        """log p(w, z), with theta and phi integrated out."""
        of_docs = log_rising_by_group(alpha, self.doc.topic, self.doc.size)
        return float(
            add_up(of_docs - log_rising(alpha.sum(), self.lengths))
            + log_rising_by_group(eta, self.word.row, self.word.size)
            - log_rising(eta.sum(), self.totals)
        )

    def learn(
        self, model: LDA, alpha: np.ndarray, eta: np.ndarray, add_up: AddUp = alone
    ) -> tuple[np.ndarray, np.ndarray]:
        """Update the priors that the model leaves unset: alpha by topic, eta as one number."""
        if model.alpha is None:
            alpha = learn(alpha, self.doc.topic, self.doc.size, self.lengths, add_up=add_up)
        if model.eta is None:
            one_group = np.zeros_like(self.word.row)
            eta = np.full(
                len(eta), learn(eta[:1], one_group, self.word.size, self.totals, len(eta))
            )
        return alpha, eta


class PosteriorMean:
    """The average over one chain's draws of E[theta | z] and E[phi | z].

    On a small corpus a chain swaps the labels of whole topics, and a plain average would blur
    them. So, if the labels mean nothing, each draw is first matched to the average so far.
    """

    SAVED = ("num_draws", "doc_counts", "doc_squares", "word_shares", "word_squares")
    SAVED += ("alpha_sum", "alpha_squares", "per_total", "per_square")  # type: ignore[assignment]

    def __init__(self, alpha: np.ndarray, eta: np.ndarray, margins: Margins, relabel: bool) -> None:
        self.alpha, self.eta, self.relabel, self.num_draws = alpha, eta, relabel, 0
        self.lengths = margins.lengths
        self.frequent = np.sort(np.argsort(-margins.frequencies, kind="stable")[:MATCHING_WORDS])
        self.is_frequent = np.isin(np.arange(len(eta)), self.frequent)
        # Counts and priors are summed apart, so that a draw touches only its occupied cells.
        # With prior a and mass b, the second moment is (n (n + 2a + 1) + a (a + 1)) / b (b + 1).
        self.doc_counts, self.doc_squares = np.zeros((2, len(self.lengths), len(alpha)))
        self.word_shares, self.word_squares = np.zeros((2, len(eta), len(alpha)))
        self.alpha_sum, self.alpha_squares, self.per_total, self.per_square = np.zeros(
            (4, len(alpha))
        )

    def add(self, draw: Draw) -> np.ndarray:
        """Return the label that each of the draw's topics was given."""
        num_topics, doc, word = len(self.alpha), draw.doc, draw.word
        mass = draw.totals + self.eta.sum()
        shares = word.size / mass[word.topic]
        matched = self.relabel and self.num_draws > 0
        label = self._match(word, shares) if matched else np.arange(num_topics)
        in_doc, in_word = (cells.row * num_topics + label[cells.topic] for cells in (doc, word))
        for table, cells, values in (
            (self.doc_counts, in_doc, doc.size.astype(np.float64)),
            (self.doc_squares, in_doc, doc.size * (doc.size + 2 * self.alpha[doc.topic] + 1)),
            (self.word_shares, in_word, shares),
            (
                self.word_squares,
                in_word,
                shares * (word.size + 2 * self.eta[word.row] + 1) / (mass[word.topic] + 1),
            ),
        ):
            np.add.at(table.ravel(), cells, values)
        self.alpha_sum[label] += self.alpha
        self.alpha_squares[label] += self.alpha * (self.alpha + 1)
        self.per_total[label] += 1 / mass
        self.per_square[label] += 1 / (mass * (mass + 1))
        self.num_draws += 1
        return label

    def variances(self) -> dict[str, np.ndarray]:
        mass = (self.lengths + self.alpha.sum())[:, None]
        theta = (self.doc_squares + self.alpha_squares) / (self.num_draws * mass * (mass + 1))
        doc_topic = (theta - self.doc_topic() ** 2).astype(np.float32)
        phi = self.word_squares.T + np.outer(self.per_square, self.eta * (self.eta + 1))
        phi /= self.num_draws
        phi -= self.topic_word() ** 2
        return {"doc_topic": doc_topic, "topic_word": phi.astype(np.float32)}

    def doc_topic(self) -> np.ndarray:
        totals = self.num_draws * (self.lengths + self.alpha.sum())
        return (self.doc_counts + self.alpha_sum) / totals[:, None]

    def topic_word(self) -> np.ndarray:
        return (self.word_shares.T + np.outer(self.per_total, self.eta)) / self.num_draws

    def mean_alpha(self) -> np.ndarray:
        """alpha under the matched labels: alpha itself, unless topics swapped."""
        mean = self.alpha_sum / self.num_draws
        return self.alpha if np.allclose(mean, self.alpha, rtol=1e-12, atol=0) else mean

    def _match(self, word: Occupied, shares: np.ndarray) -> np.ndarray:
        """The labels that maximise the topics' Bhattacharyya overlap with the average."""
        cells = np.flatnonzero(self.is_frequent[word.row])
        starts = np.append(np.searchsorted(word.row[cells], self.frequent), len(cells))
        average = np.sqrt(self.word_shares[self.frequent], dtype=np.float32)
        roots = np.sqrt(shares[cells] / self.num_draws, dtype=np.float32)
        return partners(sp.csc_array((roots, word.topic[cells], starts), average.T.shape) @ average)
