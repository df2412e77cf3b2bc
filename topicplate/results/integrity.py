"""Checking that a loaded result is one that a fit could have made.

Kernels trust every shape and index, and a table that is no distribution would give wrong answers.
"""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from topicplate.corpus.text import Preprocessing
from topicplate.errors import InputError, require_choice, require_integer, require_number
from topicplate.results.aspects import AspectFit, Aspects
from topicplate.results.base import CorpusResult, Result
from topicplate.results.fit import Fit
from topicplate.results.settings import Configured, Settings
from topicplate.results.space import LatentSpace
lazy from topicplate.corpus.weighting import TERM_WEIGHTS

ROUNDING = 1e-3  # what float32 may lose in a sum over a large vocabulary
CANCELLATION = 1e-4  # a variance is E[x²] - E[x]², and may fall below zero by this much of E[x]²
POSITIVE = math.ulp(0), math.inf
NOT_NEGATIVE = 0, math.inf
PROBABILITY = 0, 1 + ROUNDING
# What these names mean in the built-in models. A user's own sites may hold anything.
RANGES = {
    **dict.fromkeys(["alpha", "eta", "doc_concentration", "topic_concentration"], POSITIVE),
    **dict.fromkeys(["sigma", "smoothing", "drift"], NOT_NEGATIVE),
    "temperature": (POSITIVE[0], 1),
    "correlation": (-1 - ROUNDING, 1 + ROUNDING),
    "top_word_probability": PROBABILITY,
}
DISTRIBUTIONS = ("pi", "phi", "theta", "interests", "topic_share")


def require_consistent(result: Result) -> None:
    if isinstance(result, CorpusResult):
        _check_corpus(result)
    if isinstance(result, Fit):
        _check_tables(result)
        _check_draws(result)
        _check_parameters(result)
        _check_inputs(result)
    if isinstance(result, LatentSpace):
        _check_space(result)
    if isinstance(result, Aspects):
        _check_aspects(result)
    if isinstance(result, Fit | AspectFit):
        _check_runs(result)


def _check_corpus(result: CorpusResult) -> None:
    _require_labels("vocabulary", result.vocabulary, distinct=True)
    _require_labels("ids", result.ids)
    _require_table(
        "document_lengths", result.document_lengths, len(result.ids), within=NOT_NEGATIVE
    )
    if not isinstance(result.preprocessing, Preprocessing | None):
        raise InputError("its preprocessing is malformed")


def _check_tables(fit: Fit) -> None:
    num_topics, num_words = fit.topic_word.shape
    num_chains = len(fit.chain_topic_word)
    _require_distributions("topic_word", fit.chain_topic_word, num_chains, num_topics, num_words)
    _require_distributions("doc_topic", fit.doc_topic, len(fit.ids), num_topics)
    if not fit.document_lengths.any():
        raise InputError("all its documents are empty")
    for name, variance in fit.variances.items():
        require_choice("a table with variances", name, ("topic_word", "doc_topic"))
        mean, label = getattr(fit, name), f"the variance of {name}"
        _require_table(label, variance, *mean.shape)
        is_negative = variance < 0
        if (variance[is_negative] < -CANCELLATION * mean[is_negative] ** 2 - 1e-30).any():
            raise InputError(f"{label} has negative entries")
        if _is_built_in(fit):  # a user's theta need not sum to one before it is reported
            _require_within(label, variance, -1, 0.25 + ROUNDING)
    for name, share in fit.share_empty.items():
        require_choice("a table with counts", name, tuple(fit.smoothing))
        _require_table(
            f"the empty share of {name}", share, *getattr(fit, name).shape, within=(0, 1)
        )
    for name, prior in fit.smoothing.items():
        require_choice("a table with a prior", name, tuple(fit.variances))
        shape = (
            1 if n == 1 else size
            for n, size in zip(np.shape(prior), getattr(fit, name).shape, strict=False)
        )
        _require_table(f"the prior of {name}", prior, *shape, within=NOT_NEGATIVE)


def _check_draws(fit: Fit) -> None:
    num_topics, num_words = fit.topic_word.shape
    for name, draws in fit.draws.items():
        if not isinstance(draws, np.ndarray) or len(draws) != len(fit.chain_topic_word):
            raise InputError(f"the draws of {name} are not of each chain")
        axes = np.ravel(fit.topic_axes.get(name, ()))
        if any(draws.shape[axis] != num_topics for axis in axes):
            raise InputError(f"the draws of {name} do not have {num_topics:,} topics")
    if (columns := fit.top_word_columns) is None:
        return
    runs = fit.draws["topic_share"].shape[:2]
    if not isinstance(columns, np.ndarray) or columns.dtype.kind not in "iu":
        raise InputError("top_word_columns is not an array of whole numbers")
    shape = num_topics, columns.shape[-1]
    _require_table("top_word_columns", columns, *shape, within=(0, num_words - 1))
    for name, each in ("topic_share", shape[:1]), ("top_word_probability", shape):
        _require_table(f"the draws of {name}", fit.draws[name], *runs, *each, within=NOT_NEGATIVE)


def _check_parameters(fit: Fit) -> None:
    require_choice("summary", fit.summary, ("mean", "mode", "membership", "program"))
    num_topics, num_words = fit.topic_word.shape
    if fit.summary == "membership":
        _require_distributions("pi", fit.parameters.get("pi"), num_topics)
    elif fit.summary != "program":  # folding in reads alpha, less one for a mode
        limits = (1, math.inf) if fit.summary == "mode" else POSITIVE
        _require_table("alpha", fit.parameters.get("alpha"), num_topics, within=limits)
    if not _is_built_in(fit):
        return
    if np.shape(fit.parameters.get("eta", 1)) not in ((), (num_words,)):
        raise InputError("eta is neither a number nor one for each word")
    _check_sites("{}", fit.parameters)
    _check_sites("the guide's {}", fit.guide_parameters)
    # The logarithm of a probability may be minus infinity.
    _check_sites("the draws of {}", {n: a for n, a in fit.draws.items() if n[:4] != "log_"})


def _check_sites(label: str, sites: Mapping[str, Any]) -> None:
    for name, values in sites.items():
        if name in DISTRIBUTIONS:
            _require_distributions(label.format(name), values, *np.shape(values))
        elif np.size(values):
            limits = RANGES.get(name, (-math.inf, math.inf))
            _require_within(label.format(name), np.asarray(values), *limits)


def _check_inputs(fit: Fit) -> None:
    """What the model learned of the metadata, which says what rows of its tables stand for."""
    num_topics, num_words = fit.topic_word.shape
    for name, groups in fit.groups.items():
        _require_table(f"the groups of {name!r}", groups, len(fit.ids), within=NOT_NEGATIVE)
    for name, column in fit.metadata.items():
        if np.shape(column) != (len(fit.ids),):
            raise InputError(f"the column {name!r} does not have a value for each document")
    for name, saved in fit.encoding.items():
        fields = saved["fields"]
        _require_labels(f"the levels of {name}", fields.get("levels", ()))
        for scale in fields.get("scales", [fields.get("scale", 1)]):
            require_number(f"a scale of {name}", scale, *POSITIVE)
        for centre in fields.get("centres", [fields.get("centre", 0)]):
            require_number(f"a centre of {name}", centre, -math.inf)
        if not all(a < b for a, b in pairwise(fields.get("starts", ()))):
            raise InputError("its slices do not start at rising times")
        for topic, column, frequency in fields.get("cells", ()):
            if topic not in range(len(fields["levels"])) or column not in range(num_words):
                raise InputError("a seed is of no topic, or is no word")
            require_number("a seed's frequency", frequency, 0)
    if not _is_built_in(fit):
        return
    if len(fit.topic_names or ()) > num_topics:
        raise InputError("it has more names than topics")
    if fit.authors:
        _require_table("interests", fit.parameters.get("interests"), len(fit.authors), num_topics)
    if fit.slices:
        _require_table("phi", fit.parameters.get("phi"), len(fit.slices), num_topics, num_words)


def _check_runs(fit: Fit | AspectFit) -> None:
    if not all(map(_is_well_formed, (fit.model_settings, fit.method_settings))):
        raise InputError("its settings are malformed")
    given = {n: value for n, value in fit.model_settings.arguments.items() if value is not None}
    _check_sites("the setting {}", {name: given[name] for name in RANGES if name in given})
    if given.get("num_topics", fit.num_topics) != fit.num_topics:
        raise InputError(f"its model does not have {fit.num_topics:,} topics")
    require_integer("best_chain", fit.best_chain, 0)
    for name, trace in fit.traces.items():  # in which NaN fills out a shorter run
        if trace.dtype.kind not in "biuf" or trace.ndim != 2 or len(trace) <= fit.best_chain:
            raise InputError(f"the trace of {name} does not have a row of numbers for each run")


def _check_space(space: LatentSpace) -> None:
    rank, num_words = space.components.shape
    _require_table("components", space.components, rank, num_words)
    _require_table("doc_coordinates", space.doc_coordinates, len(space.ids), rank)
    values = space.singular_values
    _require_table("singular_values", values, rank, within=NOT_NEGATIVE)
    _require_table("term_weights", space.term_weights, num_words, within=NOT_NEGATIVE)
    require_choice("weighting", space.weighting, TERM_WEIGHTS)
    require_number("squared_norm", space.squared_norm, 0)
    if (np.diff(values) > 0).any() or values @ values > (1 + ROUNDING) * space.squared_norm:
        raise InputError("its singular values rise, or pass the norm of its table")
    lengths = np.einsum("kv,kv->k", space.components, space.components)
    if (abs(lengths - 1) > ROUNDING)[values > ROUNDING * values[0]].any():  # the rest are noise
        raise InputError("its components are not of length one")


def _check_aspects(aspects: Aspects) -> None:
    num_topics = aspects.num_topics
    _require_distributions("shares", aspects.shares, num_topics)
    if not aspects.labels or aspects.factors.keys() != aspects.labels.keys():
        raise InputError("its factors and labels are of different kinds")
    for kind, labels in aspects.labels.items():
        # Two documents may have one id, but a table of tuples names each entity once.
        _require_labels(f"the labels of {kind!r}", labels, isinstance(aspects, AspectFit))
        _require_distributions(f"factor {kind!r}", aspects.factors[kind], num_topics, len(labels))


def _is_well_formed(settings: Any) -> bool:
    return isinstance(settings, Settings) and isinstance(settings.arguments, dict)


def _is_built_in(result: Configured) -> bool:
    return _is_well_formed(result.model_settings) and result.model_settings.is_complete


def _require_labels(name: str, labels: Any, distinct: bool = False) -> None:
    if not isinstance(labels, tuple) or not all(isinstance(label, str) for label in labels):
        raise InputError(f"{name} must be a list of texts")
    if distinct and len(set(labels)) < len(labels):
        raise InputError(f"there are repeats in {name}")


def _require_distributions(name: str, table: Any, *shape: int) -> None:
    """Along the last axis."""
    _require_table(name, table, *shape, within=NOT_NEGATIVE)
    if abs(table.sum(-1, np.float64) - 1).max() > ROUNDING:
        raise InputError(f"{name} has probabilities that do not sum to one")


def _require_table(
    name: str, table: Any, *shape: int, within: tuple[float, float] = (-math.inf, math.inf)
) -> None:
    if not isinstance(table, np.ndarray) or table.dtype.kind not in "iuf" or table.size == 0:
        raise InputError(f"{name} is not an array of numbers")
    if table.shape != shape:
        raise InputError(f"{name} has shape {table.shape}, not {shape}")
    _require_within(name, table, *within)


def _require_within(name: str, table: np.ndarray, low: float, high: float) -> None:
    extremes = float(table.min()), float(table.max())  # NaN spreads to both
    if not all(map(math.isfinite, extremes)):
        raise InputError(f"{name} has entries that are not finite")
    for value in extremes:
        if not low <= value <= high:
            raise InputError(f"{name} has the impossible entry {value:g}")
