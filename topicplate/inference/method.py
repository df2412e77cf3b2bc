"""What every inference method takes and returns."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

if TYPE_CHECKING:
    from topicplate.corpus.corpus import Corpus

type Model = Callable[[Any], None]
type Report = Callable[[int, int], None]  # called with the steps done and the steps in all


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Estimate:
    """The arrays that a method finds. Chains stand for restarts where the method optimises."""

    chain_topic_word: np.ndarray  # (chains, K, V)
    best_chain: int
    doc_topic: np.ndarray  # (D, K), from the best chain
    parameters: dict[str, np.ndarray] = field(default_factory=dict)  # priors and global sites
    traces: dict[str, np.ndarray] = field(default_factory=dict)  # each (chains, steps)
    converged: bool | None = None  # None for a sampler, which has no stopping rule


class Method(Protocol):
    def run(self, model: Any, corpus: "Corpus", seed: int, report: Report) -> Estimate: ...


def num_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def threads() -> ThreadPoolExecutor:
    """A thread for each core. Kernels release the interpreter, so they run side by side."""
    return ThreadPoolExecutor(num_cores())
