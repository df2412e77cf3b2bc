"""Measuring a method that does not claim to be exact."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpyro.diagnostics import effective_sample_size

from topicplate.corpus.corpus import Corpus
from topicplate.inference.methods.nuts import NUTS
from topicplate.inference.methods.svi import SVI
from topicplate.models.contract import Model
from topicplate.results.fit import Fit
from topicplate.results.fitting import fit
from topicplate.validation.result import Approximation

DRAWS = 1000


def measure(model: Model, method: Any, corpus: Corpus, seed: int) -> Approximation:
    if isinstance(method, SVI):
        method = replace(method, num_samples=DRAWS, keep_draws=True)
    approximate = fit(model, corpus, method, seed=seed, progress=False)
    exact = fit(model, corpus, NUTS(num_samples=DRAWS, keep_draws=True), seed=seed, progress=False)
    truth = _word_probabilities(exact)
    deviation = truth.std((0, 1))
    error = approximate.doc_topic @ approximate.topic_word - truth.mean((0, 1))
    return Approximation(
        bias=float(np.sqrt(np.mean((error / deviation) ** 2))),
        noise=float(np.sqrt(np.mean(1 / effective_sample_size(truth)))),
        spread=float(np.median(_deviation(approximate, seed) / deviation)),
    )


def _word_probabilities(fitted: Fit) -> np.ndarray:
    """theta @ phi for each chain and draw. Like `topic_word`, phi is averaged over any slices."""
    phi = fitted.draws["phi"]
    return fitted.draws["theta"] @ (phi if phi.ndim == 4 else phi.mean(2))


def _deviation(approximate: Fit, seed: int) -> np.ndarray:
    """The standard deviation of P(w|d) under the method's own distribution."""
    if "theta" in approximate.draws:
        return _word_probabilities(approximate)[approximate.best_chain].std(0)
    if "doc_concentration" not in approximate.parameters:  # a point
        return np.zeros(())
    rng = np.random.default_rng(seed)

    def draw(means: np.ndarray, masses: np.ndarray) -> np.ndarray:
        return np.stack([rng.dirichlet(row, DRAWS) for row in means * masses[:, None]], 1)

    theta = draw(approximate.doc_topic, approximate.parameters["doc_concentration"])
    phi = draw(approximate.topic_word, approximate.parameters["topic_concentration"])
    return (theta @ phi).std(0)
