"""What inference returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Estimate:
    """The arrays that a method finds. Chains stand for restarts where the method optimises."""

    chain_topic_word: np.ndarray  # (chains, K, V)
    best_chain: int
    doc_topic: np.ndarray  # (D, K), from the best chain
    parameters: dict[str, np.ndarray] = field(default_factory=dict)  # priors and global sites
    traces: dict[str, np.ndarray] = field(default_factory=dict)  # each (chains, steps)
    converged: bool | None = None  # None for a Gibbs run whose warm-up its user set
    # What doc_topic holds, and so how new documents are folded in: LDA's posterior "mean", a
    # "mode", the "membership" of a mixture, or the mean under a "program" that must be run.
    summary: str = "mean"
    # A sampler's draws are each (chains, draws, ...), with topics in the best chain's order.
    draws: dict[str, np.ndarray] = field(default_factory=dict)
    topic_axes: dict[str, Any] = field(default_factory=dict)  # of the draws, from the end
    top_word_columns: np.ndarray | None = None  # (K, 10): the words of "top_word_probability"
    variances: dict[str, np.ndarray] = field(default_factory=dict)  # of topic_word and doc_topic
    # For each of those that has intervals, its Dirichlet prior, with one row if all share it.
    smoothing: dict[str, np.ndarray] = field(default_factory=dict)
    share_empty: dict[str, np.ndarray] = field(default_factory=dict)  # of the draws, by entry
    covariates: tuple[str, ...] = ()  # those that the program was offered
    columns_read: tuple[str, ...] = ()  # of the metadata, by the program or its inputs
    encoding: dict[str, Any] = field(default_factory=dict)  # the model's inputs, as plain data
    guide_parameters: dict[str, Any] = field(default_factory=dict)  # of a model's own guide
    is_admixture: bool = True  # whether a token takes a topic, and then a word from topic_word
    draws_documents: bool = False  # as PLSA does, which gives a new one no probability
    obstacle: str | None = None  # why the program cannot take new documents, if it cannot
