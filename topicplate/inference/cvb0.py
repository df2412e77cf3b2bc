"""CVB0 for LDA."""

from dataclasses import dataclass

import jax
import numpy as np
import scipy.sparse as sp

from topicplate.corpus.corpus import Corpus
from topicplate.errors import require_memory
from topicplate.inference import memory
from topicplate.inference.ascent import ascend, check_stopping_rule, summarise
from topicplate.inference.assignments import Draw
from topicplate.inference.chain import kernel_priors
from topicplate.inference.dirichlet import Occupied
from topicplate.inference.job import Job
from topicplate.inference.kernels import cvb0, native
from topicplate.inference.kernels.expected_counts import Cells
from topicplate.inference.method import Estimate, Model, refuse
from topicplate.inference.starts import random_start
from topicplate.inference.table import require_capacity, shards, total
from topicplate.models.concentration import compact
from topicplate.models.lda import LDA

RECOUNT_EVERY = 10
LEARN_AT = (20, 30, 40, 50)  # the passes after which unset priors are updated

_start = native.jit()(cvb0.start)
_recount = native.jit(donate_argnums=2)(cvb0.recount)
_one_pass = native.jit(donate_argnums=(1, 2))(cvb0.one_pass)


@dataclass(frozen=True)
class CVB0:
    """Approximate, and often the best fit for the time. It holds K numbers per non-zero count.

    Passes go on until the leave-one-out log likelihood changes by under `tol` per token.
    """

    max_iter: int = 300
    tol: float = 2e-4
    num_restarts: int = 1

    def __post_init__(self) -> None:
        check_stopping_rule(self.max_iter, self.tol, self.num_restarts)

    def run(self, model: Model, corpus: Corpus, job: Job) -> Estimate:
        if type(model) is not LDA:
            refuse(self, model)
        corpus.require_whole_counts("CVB0")
        job.require_one_device("CVB0")
        with native.on_host():
            return self._run(model, corpus.counts, job)

    def _run(self, model: LDA, counts: sp.csr_array, job: Job) -> Estimate:
        cells, columns = shards(counts, 1)[0], native.padded(int(model.num_topics))
        size = memory.expected_counts(counts.nnz, sum(counts.shape), columns, self.num_restarts)
        size += 4 * self.num_restarts * columns * cells.weight.size
        require_memory("CVB0", size, "CollapsedGibbs and VariationalBayes need far less")
        require_capacity(sum(counts.shape), counts.data, model.num_topics, self.num_restarts)
        ascents, means = [], []
        for rng in np.random.default_rng(job.seed).spawn(self.num_restarts):
            run = _Run(model, counts, cells, rng)
            min_iter = LEARN_AT[-1] + 1 if run.learns else 0
            min_gain = self.tol * counts.sum()
            ascents.append(ascend(run.step, None, self.max_iter, min_gain, job, min_iter, run))
            means.append(run.finish())
        summary = summarise(ascents, "leave_one_out", self.tol)
        _, doc_topic, parameters = means[summary["best_chain"]]
        topic_words = np.stack([mean[0] for mean in means])
        return Estimate(
            **summary, chain_topic_word=topic_words, doc_topic=doc_topic, parameters=parameters
        )


class _Run:
    """Holds its own state, which is too large to keep twice."""

    SAVED = ("q", "counts", "alpha", "eta", "num_passes", "rng")

    def __init__(self, model: LDA, counts: sp.csr_array, cells: Cells, rng: np.random.Generator):
        self.model, self.cells, self.rng, self.lengths = model, cells, rng, counts.sum(1)
        self.learns = model.alpha is None or model.eta is None
        self.alpha, self.eta = model.priors(counts.shape[1])
        theta, phi = map(native.pad_topics, random_start(counts, model.num_topics, rng))
        self.q, self.num_passes = _start(cells, theta, phi), 0
        self.counts = cvb0.Counts(theta, phi, jax.device_put(np.zeros(phi.shape[1], np.float32)))

    def step(self, _: None) -> tuple[float, None]:
        if self.num_passes % RECOUNT_EVERY == 0:
            self.counts = _recount(self.cells, self.q, self.counts)
        if self.num_passes in LEARN_AT and self.learns:
            self.alpha, self.eta = self._rounded().learn(self.model, self.alpha, self.eta)
        priors = kernel_priors(self.alpha, self.eta)
        self.q, self.counts, score = _one_pass(self.cells, self.q, self.counts, priors)
        self.num_passes += 1
        lengths = self.lengths[self.lengths > 0]
        return total(score) - total(lengths * np.log(lengths - 1 + self.alpha.sum())), None

    def finish(self) -> tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]:
        """Return `topic_word`, `doc_topic` and the priors. The run can still go on."""
        counts = _recount(self.cells, self.q, jax.tree.map(np.array, self.counts))
        by_doc, by_word = self._tables(counts)
        theta, phi = by_doc + self.alpha, by_word + self.eta[:, None]
        parameters = {"alpha": self.alpha, "eta": compact(self.eta)}
        return (phi / phi.sum(0)).T, theta / theta.sum(1, keepdims=True), parameters

    def _tables(self, counts: cvb0.Counts) -> list[np.ndarray]:
        return [np.array(table)[:, : self.model.num_topics] for table in counts[:2]]

    def _rounded(self) -> Draw:
        """Whole counts with the expected ones as their means. Fractions would look too smooth."""
        doc, word = (
            (n + self.rng.random(n.shape)).astype(np.int64) for n in self._tables(self.counts)
        )
        cells = [Occupied.of(table.ravel(), table.shape[1]) for table in (doc, word)]
        return Draw(cells[0], cells[1], doc.sum(1), word.sum(0))
