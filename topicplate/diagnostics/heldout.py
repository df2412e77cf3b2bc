"""How well a fit predicts documents that it has not seen."""

from dataclasses import replace
from typing import Any

import numpy as np

from topicplate.corpus.counting import hold_out
from topicplate.errors import InputError, require_seed
from topicplate.results.fit import Fit


def perplexity(fit: Fit, documents: Any, *, seed: int = 0) -> float:
    """Perplexity by document completion; lower is better.

    Each document's proportions are inferred from a random half of its tokens, and the other half
    is scored. Words outside the model's vocabulary are left out.
    """
    require_seed(seed)
    if not isinstance(fit, Fit):
        raise InputError(
            f"{type(fit).__name__} gives documents no probabilities, so it has no perplexity"
        )
    corpus = fit.known_words(documents)
    seen, unseen = hold_out(corpus.counts, 0.5, np.random.default_rng(seed))
    if unseen.nnz == 0:
        raise InputError("the documents have too few words that the model knows to hold any out")
    halves = (replace(corpus, counts=half, tokens=None, texts=None) for half in (seen, unseen))
    log_likelihood = fit.fold_in.complete(*halves)
    return float(np.exp(-log_likelihood / unseen.sum()))
