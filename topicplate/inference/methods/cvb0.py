"""CVB0 for LDA."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import jax
import numpy as np
from jax import Array

from topicplate.errors import require_memory
from topicplate.inference import dirichlet, memory
from topicplate.inference.dirichlet import Dirichlets
from topicplate.inference.drivers.devices import Devices
from topicplate.inference.drivers.protocol import (
    STATIC,
    Optimiser,
    Reading,
    Stopping,
    Traced,
    pytree,
    start_is_called_init,
)
from topicplate.inference.drivers.starts import Start, kernel_priors
from topicplate.inference.kernels import cvb0, native
from topicplate.inference.kernels.expected_counts import Cells
from topicplate.inference.kernels.layout import Priors, from_kernel, to_kernel, total
from topicplate.inference.kernels.table import shards
from topicplate.inference.methods.gibbs_base import improved_priors, learned_sites
from topicplate.inference.structure.record import Structure
from topicplate.inference.structure.views import SIDES

RECOUNT_EVERY = 10
LEARN_AT = (20, 30, 40, 50)  # the passes after which learned priors are updated


@dataclass(frozen=True)
class Problem:
    structure: Structure
    cells: Cells
    lengths: np.ndarray


@pytree
class Shares:
    problem: Problem = field(metadata=STATIC)
    q: Array
    counts: cvb0.Counts
    priors: dict[str, np.ndarray]
    laid_out: Priors
    num_passes: int = 0


@start_is_called_init
@dataclass(frozen=True)
class CVB0(Optimiser):
    """Approximate, and often the best fit for the time. It holds K numbers per non-zero count.

    Passes go on until the leave-one-out log likelihood changes by under `tol` per token.
    `init="random"` starts at random, and not from the SVD.
    """

    max_iter: int = 300
    tol: float = 2e-4
    num_restarts: int = 1
    start: str | None = None

    needs_whole_counts: ClassVar = True
    needs_cpu: ClassVar = True

    def check(self, structure: Structure) -> str | None:
        return structure.unlike_lda()

    def prepare(self, structure: Structure, corpus: Any, devices: Devices) -> Problem:
        counts, cells = corpus.counts, shards(corpus.counts, 1)[0]
        sizes = counts.nnz, cells.weight.size, sum(counts.shape), structure.num_topics
        size = memory.cvb0(*sizes, self.num_restarts)
        require_memory("CVB0", size, "CollapsedGibbs and VariationalBayes need far less")
        memory.require(0, counts.data)
        return Problem(structure, cells, counts.sum(1))

    def stopping(self, data: Problem) -> Stopping:
        return Stopping(self.max_iter, min_iter=LEARN_AT[-1] + 2 if data.structure.learned else 0)

    def init(self, key: Array, structure: Structure, data: Problem, start: Start) -> Shares:
        priors = {name: structure.priors[name] for name in SIDES}
        laid_out, weights = kernel_priors(*priors.values()), map(to_kernel, start.weights())
        q, counts = cvb0.start(data.cells, *weights, laid_out)
        return Shares(data, q, counts, priors, laid_out)

    def step(self, key: Array, state: Shares, data: Problem) -> tuple[Shares, Traced]:
        if state.num_passes % RECOUNT_EVERY == 0:
            state = replace(state, counts=cvb0.recount(data.cells, state.q, state.counts))
        if state.num_passes in LEARN_AT and data.structure.learned:
            rng, tables = native.generator(key), _tables(state, state.counts)
            whole = {name: dirichlet.rounded(t.prior, t.counts, rng) for name, t in tables.items()}
            priors = improved_priors(data.structure, whole)
            state = replace(state, priors=priors, laid_out=kernel_priors(*priors.values()))
        q, counts, score = cvb0.one_pass(data.cells, state.q, state.counts, state.laid_out)
        masses = np.maximum(data.lengths - 1, 0) + state.priors["theta"].sum(1)
        traced = {"leave_one_out": total(score) - total(data.lengths * np.log(masses))}
        return replace(state, q=q, counts=counts, num_passes=state.num_passes + 1), traced

    def read(self, state: Shares) -> Reading:
        counts = cvb0.recount(state.problem.cells, state.q, jax.tree.map(np.array, state.counts))
        means = {name: table.mean() for name, table in _tables(state, counts).items()}
        return means | learned_sites(state.problem.structure, state.priors)


def _tables(state: Shares, counts: cvb0.Counts) -> dict[str, Dirichlets]:
    doc, word = (from_kernel(n, state.problem.structure.num_topics).copy() for n in counts[:2])
    return {
        n: Dirichlets(state.priors[n], own) for n, own in zip(SIDES, (doc, word.T), strict=True)
    }
