"""How many bytes a fit will take on disk, told before it is made.

These count the large tables only, and so err low: a fit that has room is not turned away.
"""

from typing import Any

import numpy as np

from topicplate.corpus.store import Store
from topicplate.corpus.tuples import Tuples
from topicplate.inference.method import best_method

SAMPLERS = ("CollapsedGibbs", "PartiallyCollapsedGibbs")
WITHOUT_VARIANCES = ("EM", "CVB0")
MIXTURES = ("Unigram", "MixtureOfUnigrams")
WITHOUT_THETA = (*MIXTURES, "AuthorLDA", "ProdLDA")  # in their state


def result_size(model: Any, corpus: Any, method: Any = None, processes: int = 1) -> float:
    """Of one process's file. For LSA, `model` is the rank. With no `method`, it is the usual."""
    if isinstance(corpus, Tuples):
        return 8.0 * model.num_topics * sum(map(len, corpus.labels.values()))
    documents, words = len(corpus) // processes, len(corpus.vocabulary)
    labels = 16.0 * documents + sum(len(word) + 4 for word in corpus.vocabulary)
    if isinstance(model, int):
        return labels + 8.0 * min(model, documents, words) * (documents + words)
    usual = "VariationalBayes" if isinstance(corpus, Store) else best_method(model)
    name = usual if method is None else type(method).__name__
    runs = 2 if method is None and name in SAMPLERS else _num_runs(method)
    by_topic = (4 if isinstance(corpus, Store) else 8) * documents + 8 * runs * words
    if name not in WITHOUT_VARIANCES:
        by_topic += 4 * (documents + words)
    return labels + float(_num_topics(model)) * by_topic


def checkpoint_size(model: Any, corpus: Any, method: Any) -> float:
    """At the end of the run, when it is largest."""
    name, topics = type(method).__name__, float(_num_topics(model))
    if isinstance(corpus, Tuples):
        return _num_runs(method) * 2 * result_size(model, corpus)
    rows = len(corpus.vocabulary) + len(corpus) * (type(model).__name__ not in WITHOUT_THETA)
    if name in SAMPLERS:  # the tokens' topics and their counts, and two sums of the draws
        size = 4 * corpus.counts.sum(dtype=np.float64) + 17 * topics * rows
    elif name == "CVB0":
        size = 4 * topics * (corpus.counts.nnz + rows)
    elif name == "SVI":  # a mean and a scale, with Adam's two moments of each
        size = 24 * topics * rows
    elif type(model).__name__ in MIXTURES:  # two states in float64
        size = 16 * topics * rows
    else:  # two in float32
        size = (4 if isinstance(corpus, Store) else 8) * topics * rows
    return _num_runs(method) * size


def _num_topics(model: Any) -> int:
    return getattr(model, "num_topics", 1)  # some programs learn it from the data


def _num_runs(method: Any) -> int:
    return getattr(method, "num_chains", getattr(method, "num_restarts", 1))
