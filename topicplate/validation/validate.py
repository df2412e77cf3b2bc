"""Is this sampler right for this model?"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from topicplate.errors import InputError, require_integer, require_seed
from topicplate.inference.gibbs import CollapsedGibbs
from topicplate.inference.method import Model
from topicplate.inference.programs.nuts import NUTS
from topicplate.models.data import Data, numeric_columns
from topicplate.models.lda import LDA
from topicplate.models.simulate import simulate
from topicplate.validation import approximation, checks
from topicplate.validation.kernels import gibbs_kernel, nuts_kernel
from topicplate.validation.references import Reference, repeated
from topicplate.validation.result import Approximation, Check, Validation
from topicplate.validation.world import World

PRIOR = 0.5  # for LDA's unset priors: at sparser ones, NumPyro's samplers are no reference
MOST_TOKENS = 8
STEPS = (50, 250, 1250)  # a chain that has not reached the posterior gets the next number


def validate(
    model: Model,
    method: Any = None,
    *,
    num_documents: int | None = None,
    vocabulary_size: int | None = None,
    metadata: Any = None,
    references: bool = True,
    seed: int = 0,
) -> Validation | Approximation:
    """Test a sampler on tiny simulated corpora, or measure an approximate method's error.

    `method` is one of ours, by default CollapsedGibbs, or your own `kernel(key, state, data)`: a
    pure JAX function that takes a dict of the latent sites and returns those that it has moved.
    A collapsible theta or phi that it leaves out is redrawn given z. `metadata` holds the
    model's covariates. `references=False` skips NumPyro's samplers, which take most of the time.
    """
    require_seed(seed)
    method = CollapsedGibbs() if method is None else method
    is_sampler = isinstance(method, CollapsedGibbs | NUTS) or not hasattr(method, "run")
    if isinstance(method, type) or not (callable(method) or hasattr(method, "run")):
        raise InputError(f"expected a method such as CollapsedGibbs(), or a kernel; not {method!r}")
    if type(model) is LDA:
        model = replace(model, alpha=model.alpha or PRIOR, eta=model.eta or PRIOR)
        if isinstance(model.eta, tuple) and vocabulary_size is None:
            vocabulary_size = len(model.eta)
    table = pd.DataFrame(metadata)
    if num_documents is None:
        num_documents = len(table) or (3 if is_sampler else 12)
    if vocabulary_size is None:
        vocabulary_size = 3 if is_sampler else 8
    require_integer("num_documents", num_documents, 1)
    require_integer("vocabulary_size", vocabulary_size, 2)
    sizes: dict[str, Any] = {"num_documents": num_documents, "vocabulary_size": vocabulary_size}
    example = simulate(model, **sizes, document_length=30, metadata=metadata, seed=seed)
    if not is_sampler:
        return approximation.measure(model, method, example.corpus, seed)

    # As many tokens as can be enumerated, but enough for documents to have pairs of them.
    num_topics = max(example.doc_topic.shape[1], 2)
    enumerable = min(int(math.log(checks.MOST_STATES, num_topics)), MOST_TOKENS)
    num_tokens = max(enumerable, 2 * num_documents if num_documents > 3 else 4)
    doc = np.arange(num_tokens) * num_documents // num_tokens
    world = World(
        model, Data(num_documents, vocabulary_size, doc, None, numeric_columns(table)), seed
    )
    return _test(world, method, references)


def _test(world: World, method: Any, use_references: bool) -> Validation:
    if isinstance(method, CollapsedGibbs):
        method = gibbs_kernel(world.program, method)
    run = world.runner(nuts_kernel(world.program) if isinstance(method, NUTS) else method)
    # Of the simulated corpora, take one with many different words, whose posterior has structure.
    draws = world.draw()
    chosen = np.argmax([len(set(words)) for words in draws["w"][:50]])
    corpus = {name: values[chosen] for name, values in draws.items()}

    invariance = [checks.enumeration(world, run, corpus), checks.geweke(world, run)]
    names = ("NUTS", "DiscreteHMCGibbs")
    samplers = [Reference(name, world, corpus) for name in names] if use_references else []
    for steps in STEPS:
        calibration, ranks = checks.calibration(world, run, steps)
        agreement = [Check(name, None, "not asked for") for name in names]
        if samplers:
            ends = run(world.with_data_of(world.draw(), repeated(corpus)), steps, False)
            agreement = [sampler.compare(world.statistics(ends)) for sampler in samplers]
        is_broken = any(check.failed for check in invariance)
        if is_broken or not any(check.failed for check in (calibration, *agreement)):
            break
    return Validation([*invariance, calibration, *agreement], ranks)
