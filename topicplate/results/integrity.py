"""Checking that the parts of a loaded result fit together, since kernels trust every shape."""

from typing import Any

import numpy as np

from topicplate.corpus.text import Preprocessing
from topicplate.errors import InputError, require_number
from topicplate.results.aspects import Aspects
from topicplate.results.base import CorpusResult, Result
from topicplate.results.fit import Fit
from topicplate.results.settings import Configured, Settings
from topicplate.results.space import LatentSpace


def require_consistent(result: Result) -> None:
    if isinstance(result, Configured):
        for settings in result.model_settings, result.method_settings:
            if not isinstance(settings, Settings) or not isinstance(settings.arguments, dict):
                raise InputError("its settings are malformed")
    if isinstance(result, CorpusResult):
        _check_corpus(result)
    if isinstance(result, Fit):
        _check_fit(result)
    if isinstance(result, LatentSpace):
        _check_space(result)
    if isinstance(result, Aspects):
        _check_aspects(result)


def _check_corpus(result: CorpusResult) -> None:
    _require_labels("vocabulary", result.vocabulary)
    _require_labels("ids", result.ids)
    _require_table("document_lengths", result.document_lengths, len(result.ids))
    if not isinstance(result.preprocessing, Preprocessing | None):
        raise InputError("its preprocessing is malformed")


def _check_fit(fit: Fit) -> None:
    num_topics, num_words = fit.topic_word.shape
    _require_table("topic_word", fit.topic_word, num_topics, num_words)
    _require_table("doc_topic", fit.doc_topic, len(fit.ids), num_topics)
    for name, axis in fit.topic_axes.items():
        if name in fit.draws and (np.take(fit.draws[name].shape, axis) != num_topics).any():
            raise InputError(f"the draws of {name} do not have {num_topics:,} topics")
    if fit.summary == "program":  # whose sites have whatever shapes it gave them
        return
    prior = "pi" if fit.summary == "membership" else "alpha"
    _require_table(prior, fit.parameters.get(prior), num_topics)
    for name, variance in fit.variances.items():
        _require_table(f"the variance of {name}", variance, *getattr(fit, name).shape)


def _check_space(space: LatentSpace) -> None:
    rank, num_words = space.components.shape
    _require_table("components", space.components, rank, num_words)
    _require_table("doc_coordinates", space.doc_coordinates, len(space.ids), rank)
    _require_table("singular_values", space.singular_values, rank)
    _require_table("term_weights", space.term_weights, num_words)
    require_number("squared_norm", space.squared_norm, 0)


def _check_aspects(aspects: Aspects) -> None:
    _require_table("shares", aspects.shares, aspects.num_topics)
    if not aspects.labels or aspects.factors.keys() != aspects.labels.keys():
        raise InputError("its factors and labels are of different kinds")
    for kind, labels in aspects.labels.items():
        _require_labels(f"the labels of {kind!r}", labels)
        _require_table(f"factor {kind!r}", aspects.factors[kind], aspects.num_topics, len(labels))


def _require_labels(name: str, labels: Any) -> None:
    if not isinstance(labels, tuple) or not all(isinstance(label, str) for label in labels):
        raise InputError(f"{name} must be a list of texts")


def _require_table(name: str, table: Any, *shape: int) -> None:
    if not isinstance(table, np.ndarray) or table.dtype.kind not in "iuf" or table.size == 0:
        raise InputError(f"{name} is not an array of numbers")
    if table.shape != shape:
        raise InputError(f"{name} has shape {table.shape}, not {shape}")
    if not np.isfinite(table).all():
        raise InputError(f"{name} has entries that are not finite")
