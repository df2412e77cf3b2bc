"""Posterior predictive checks (Mimno and Blei 2011).

Given the tokens' topics, the model says that a token's word is independent of its document. So
shuffling the words within each topic replicates the data, with every margin held fixed.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import xlogy

from topicplate.errors import InputError, require_seed
from topicplate.inference.kernels import native, sweep
from topicplate.models.data import Data
from topicplate.results.alignment import require_fit
from topicplate.results.fit import Fit

REPLICATES = 30
MOST_TOKENS = 400_000  # a larger corpus is checked on a random sample of its documents
ALARM = 5.0  # standard deviations of the replicates


@dataclass(frozen=True, repr=False)
class PredictiveCheck:
    """Each table has the `observed` value, the replicates' `expected` one, and the `deviance`."""

    topics: pd.DataFrame  # the mutual information of words and documents in each topic, in nats
    overall: pd.DataFrame  # that averaged over topics, and the share of tokens that are repeats

    @property
    def passed(self) -> bool:
        return bool((self.overall["deviance"] < ALARM).all())

    def __repr__(self) -> str:
        verdict = (
            "no misfit found"
            if self.passed
            else "words clump in documents more than the topics explain"
        )
        return f"{verdict}\n{self.overall.round(3).to_string()}"


def predictive_check(fit: Fit, documents: Any, *, seed: int = 0) -> PredictiveCheck:
    """Compare the documents with replicates drawn from the fit."""
    require_fit(fit, "a predictive check")
    require_seed(seed)
    if not fit.is_admixture:
        raise InputError("a predictive check needs words that are drawn from one table of topics")
    corpus, rng = fit.known_words(documents), np.random.default_rng(seed)
    corpus.require_words()
    corpus.require_whole_counts("a predictive check")
    order = rng.permutation(len(corpus))
    lengths = corpus.counts.sum(1)[order]
    rows = np.sort(order[np.cumsum(lengths) - lengths < MOST_TOKENS])
    if corpus.counts[rows].sum() > 100 * MOST_TOKENS:
        raise InputError("a document is too long for a predictive check")
    sample = corpus[rows]
    theta = fit.doc_topic[rows] if corpus.digest() == fit.corpus_digest else fit.fold_in(sample)
    data = Data.from_corpus(sample)
    z = sweep.assign(data.doc, data.word, theta, fit.topic_word, native.random_key(rng))
    table = _against_shuffles(data, z, fit.num_topics, rng)
    overall = table[fit.num_topics :].set_axis(["mutual information", "burstiness"])
    return PredictiveCheck(table[: fit.num_topics].rename_axis("topic"), overall)


def _against_shuffles(
    data: Data, z: np.ndarray, num_topics: int, rng: np.random.Generator
) -> pd.DataFrame:
    """A row for each topic's mutual information, one for their mean, and one for burstiness."""
    by_topic = np.argsort(z, kind="stable")
    z, doc, word = (a[by_topic].astype(np.int64) for a in (z, data.doc, data.word))
    num_words, sizes = data.vocabulary_size, np.bincount(z, minlength=num_topics)

    def concentration(cell: np.ndarray) -> np.ndarray:
        """Σ n log n over each topic's cells."""
        cells, n = np.unique(cell * num_topics + z, return_counts=True)
        return np.bincount(cells % num_topics, xlogy(n, n), num_topics)

    margins = xlogy(sizes, sizes) - concentration(doc) - concentration(word)

    def statistics(word: np.ndarray) -> np.ndarray:
        cell = doc * num_words + word
        information = concentration(cell) + margins
        repeats = np.mean(np.diff(np.sort(cell), prepend=-1) == 0)
        return np.append(information / np.maximum(sizes, 1), [information.sum() / len(z), repeats])

    parts = np.split(word, np.cumsum(sizes)[:-1])
    replicates = [
        statistics(np.concatenate([rng.permutation(part) for part in parts]))
        for _ in range(REPLICATES)
    ]
    table = pd.DataFrame({"observed": statistics(word), "expected": np.mean(replicates, 0)})
    # One coincidence more or less is noise, even if no replicate happened to vary.
    grain = 1 / np.append(np.maximum(sizes, 1), [len(z), len(z)])
    deviation = np.maximum(np.std(replicates, 0, ddof=1), grain)
    return table.assign(deviance=(table["observed"] - table["expected"]) / deviation)
