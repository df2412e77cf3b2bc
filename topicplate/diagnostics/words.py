"""Which words set a topic apart."""

import numpy as np
from scipy.stats import rankdata

from topicplate.errors import InputError, require_choice, require_number
from topicplate.results.alignment import require_fit
from topicplate.results.base import CorpusResult, top_columns, top_names
from topicplate.results.fit import Fit

TINY = 1e-300


def diversity(fit: Fit, num_words: int = 25) -> float:
    """The share of all topics' top words that are distinct."""
    if not isinstance(fit, CorpusResult):
        raise InputError(f"diversity needs a fit to documents, not {type(fit).__name__}")
    words = [word for topic in fit.top_words(num_words) for word in topic]
    return len(set(words)) / len(words)


def exclusivity(fit: Fit, num_words: int = 10) -> np.ndarray:
    """For each topic, the mean over its top words of φ_kw / Σ_j φ_jw."""
    require_fit(fit, "exclusivity")
    return np.take_along_axis(_own_share(fit), top_columns(fit.topic_word, num_words), 1).mean(1)


def ranked_words(
    fit: Fit, n: int = 10, by: str = "relevance", weight: float = 0.6
) -> list[list[str]]:
    """Each topic's top words, when probability counts for `weight` and distinctness for the rest.

    "relevance" is Sievert and Shirley's, weight log φ + (1 - weight) log lift. "frex" is the
    harmonic mean of the word's ranks in probability and in exclusivity, after Bischof and Airoldi
    but from φ alone: a rare word's exclusivity is not shrunk.
    """
    require_fit(fit, "ranking words")
    require_choice("by", by, ("relevance", "frex"))
    require_number("weight", weight, 0, 1)
    if by == "relevance":
        scores = np.log(fit.topic_word + TINY) - (1 - weight) * np.log(fit.word_shares + TINY)
    else:
        common, own = (rankdata(a, "max", axis=1) for a in (fit.topic_word, _own_share(fit)))
        scores = 1 / (weight / common + (1 - weight) / own)
    return top_names(scores, fit.vocabulary, n)


def _own_share(fit: Fit) -> np.ndarray:
    return fit.topic_word / (fit.topic_word.sum(0) + TINY)
