"""What every inference method takes and returns."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, NoReturn, Protocol

import numpy as np
lazy import jax

from topicplate.errors import InputError
lazy from topicplate.corpus.corpus import Corpus
lazy from topicplate.inference.job import Job

type Model = Callable[[Any], None]
type Report = Callable[[int, int | None], None]  # the steps done, and in all if that is known
# For "theta" and "phi": the mean given z and its Dirichlets' masses, or a draw and None.
type Beliefs = dict[str, tuple[np.ndarray, np.ndarray | None]]

BEST_METHODS = dict.fromkeys(["PLSA", "AspectModel", "Unigram", "MixtureOfUnigrams"], "EM") | {
    "DynamicLDA": "SVI"
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Estimate:
    """The arrays that a method finds. Chains stand for restarts where the method optimises."""

    chain_topic_word: np.ndarray  # (chains, K, V)
    best_chain: int
    doc_topic: np.ndarray  # (D, K), from the best chain
    parameters: dict[str, np.ndarray] = field(default_factory=dict)  # priors and global sites
    traces: dict[str, np.ndarray] = field(default_factory=dict)  # each (chains, steps)
    converged: bool | None = None  # None for a sampler, which has no stopping rule
    # What doc_topic holds, and so how new documents are folded in: LDA's posterior "mean", a
    # "mode", the "membership" of a mixture, or the mean under a "program" that must be run.
    summary: str = "mean"
    # A sampler's draws are each (chains, draws, ...), with topics in the best chain's order.
    draws: dict[str, np.ndarray] = field(default_factory=dict)
    topic_axes: dict[str, Any] = field(default_factory=dict)  # of the draws, from the end
    top_word_columns: np.ndarray | None = None  # (K, 10): the words of "top_word_probability"
    variances: dict[str, np.ndarray] = field(default_factory=dict)  # of topic_word and doc_topic
    covariates: tuple[str, ...] = ()  # those that the program was offered
    columns_read: tuple[str, ...] = ()  # of the metadata, by the program or its inputs
    encoding: dict[str, Any] = field(default_factory=dict)  # the model's inputs, as plain data
    guide_parameters: dict[str, Any] = field(default_factory=dict)  # of a model's own guide
    is_admixture: bool = True  # whether a token takes a topic, and then a word from topic_word
    obstacle: str | None = None  # why the program cannot take new documents, if it cannot


class Method(Protocol):
    def run(self, model: Any, corpus: Corpus, job: Job) -> Estimate: ...


def best_method(model: Model) -> str:
    """The name of the method that suits a model best."""
    if hasattr(model, "guide"):
        return "SVI"
    return BEST_METHODS.get(type(model).__name__, "CollapsedGibbs")


def refuse(method: Method, model: Model) -> NoReturn:
    name = getattr(model, "__name__", type(model).__name__)
    raise InputError(
        f"{type(method).__name__} was not derived for {name}; use {best_method(model)}"
    )


def num_cores() -> int:
    return os.process_cpu_count() or 1


def threads(most: int | None = None) -> ThreadPoolExecutor:
    """A thread for each core. Kernels release the interpreter, so they run side by side."""
    device = jax.config.jax_default_device  # which JAX keeps by thread
    return ThreadPoolExecutor(
        most or num_cores(), initializer=lambda: jax.default_device(device).__enter__()
    )
