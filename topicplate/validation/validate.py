"""Is this sampler right for this model?"""

import math
from typing import Any

import numpy as np

from topicplate.corpus.counting import checked_table
from topicplate.errors import InputError, require_integer, require_seed
from topicplate.inference.drivers.devices import Devices
from topicplate.inference.drivers.protocol import Optimiser, Sampler
from topicplate.inference.methods.choice import require_suited
from topicplate.inference.methods.em import MAP_ALPHA
from topicplate.inference.methods.gibbs import CollapsedGibbs
from topicplate.models.contract import Model, require_model
from topicplate.models.data import Data
from topicplate.models.inputs.encoding import blank_corpus, vocabulary_for
from topicplate.models.priors import holding_priors
from topicplate.models.simulate import simulate
from topicplate.results.settings import Settings
from topicplate.validation import approximation, checks
from topicplate.validation.kernels import kernel_of
from topicplate.validation.references import Reference, repeated
from topicplate.validation.result import Approximation, Check, Validation
from topicplate.validation.world import Kernel, World

PRIOR = 0.5  # for unset priors: at sparser ones, NumPyro's samplers are no reference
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
    devices: int = 1,
    seed: int = 0,
) -> Validation | Approximation:
    """Test a sampler on tiny simulated corpora, or measure an approximate method's error.

    `method` is one of ours, by default CollapsedGibbs, or your own: its `init`, `step` and `read`
    are run as `fit` runs them. It may also be a bare `kernel(key, state, data)`, a pure JAX
    function that takes a dict of the latent sites and returns those that it has moved.
    A collapsible theta or phi that it leaves out is redrawn given z. `metadata` holds the
    model's covariates. `references=False` skips NumPyro's samplers, which take most of the time.
    `devices` shares each corpus among that many, for PartiallyCollapsedGibbs.
    """
    require_model(model)
    require_seed(seed)
    method = CollapsedGibbs() if method is None else method
    is_sampler, name, shared = (
        not isinstance(method, Optimiser),
        Settings.of(model).name,
        Devices(devices, alone=True),
    )
    if isinstance(method, type) or not (
        callable(method) or isinstance(method, Sampler | Optimiser)
    ):
        raise InputError(f"expected a method such as CollapsedGibbs(), or a kernel; not {method!r}")
    if devices > 1 and not isinstance(method, Sampler):
        raise InputError("only a sampler can be validated on several devices")
    # Under 1, a prior has no mode for EM to find.
    model = holding_priors(model, MAP_ALPHA if getattr(method, "finds_mode", False) else PRIOR)
    if num_documents is None:
        num_documents = len(checked_table(metadata)) or (3 if is_sampler else 12)
    if vocabulary_size is None:
        vocabulary_size = vocabulary_for(model, 3 if is_sampler else 8)
    require_integer("num_documents", num_documents, 1)
    require_integer("vocabulary_size", vocabulary_size, 2)
    sizes: dict[str, Any] = {"num_documents": num_documents, "vocabulary_size": vocabulary_size}
    example = simulate(model, **sizes, document_length=30, metadata=metadata, seed=seed)
    if not is_sampler:
        return approximation.measure(model, method, example.corpus, seed)

    doc = _few_tokens(num_documents, example.doc_topic.shape[1])
    blank = blank_corpus(model, num_documents, vocabulary_size, metadata)
    world = World(model, Data.of_tokens(blank, model, doc, None), seed)
    if isinstance(method, Sampler):
        require_suited(method, world.structure, shared, name)
        method = kernel_of(method, world.structure, shared)
    return _test(world, method, references)


def _few_tokens(num_documents: int, num_topics: int) -> np.ndarray:
    """Each token's document: as many as can be enumerated, but enough to make pairs in one."""
    enumerable = min(int(math.log(checks.MOST_STATES, max(num_topics, 2))), MOST_TOKENS)
    num_tokens = max(enumerable, 2 * num_documents if num_documents > 3 else 4)
    return np.arange(num_tokens) * num_documents // num_tokens


def _test(world: World, kernel: Kernel, use_references: bool) -> Validation:
    run = world.runner(kernel)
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
