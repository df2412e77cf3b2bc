"""Measuring a method that does not claim to be exact."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpyro.diagnostics import effective_sample_size

from topicplate.corpus.corpus import Corpus
from topicplate.inference.method import Model
from topicplate.inference.programs.nuts import NUTS
from topicplate.inference.programs.svi import SVI
from topicplate.results.fit import Fit
from topicplate.results.fitting import fit
from topicplate.validation.result import Approximation

DRAWS = 1000


def measure(model: Model, method: Any, corpus: Corpus, seed: int) -> Approximation:
    if isinstance(method, SVI):
        method = replace(method, num_samples=DRAWS, keep_draws=True)
    approximate = fit(model, corpus, method, seed=seed, progress=False)
    exact = fit(model, corpus, NUTS(num_samples=DRAWS, keep_draws=True), seed=seed, progress=False)
    truth = exact.draws["theta"] @ exact.draws["phi"]
    deviation = truth.std((0, 1))
    error = approximate.doc_topic @ approximate.topic_word - truth.mean((0, 1))
    return Approximation(
        bias=float(np.sqrt(np.mean((error / deviation) ** 2))),
        noise=float(np.sqrt(np.mean(1 / effective_sample_size(truth)))),
        spread=float(np.median(_deviation(approximate, seed) / deviation)),
    )


def _deviation(approximate: Fit, seed: int) -> np.ndarray:
    """The standard deviation of P(w|d) under the method's own distribution."""
    if "theta" in approximate.draws:
        theta, phi = (approximate.draws[name][approximate.best_chain] for name in ("theta", "phi"))
    elif "doc_concentration" in approximate.parameters:
        rng, masses = np.random.default_rng(seed), approximate.parameters
        theta, phi = (
            np.stack([rng.dirichlet(row, DRAWS) for row in means * masses[name][:, None]], 1)
            for means, name in (
                (approximate.doc_topic, "doc_concentration"),
                (approximate.topic_word, "topic_concentration"),
            )
        )
    else:
        return np.zeros(())
    return (theta @ phi).std(0)
