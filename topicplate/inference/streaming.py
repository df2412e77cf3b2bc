"""Variational Bayes on a corpus that stays on disk."""

from concurrent.futures import Executor
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from topicplate.corpus.store import Store
from topicplate.errors import require_memory
from topicplate.inference import dirichlet, memory
from topicplate.inference.ascent import Ascent
from topicplate.inference.job import Job, require_unfinished
from topicplate.inference.kernels import native
from topicplate.inference.mean_field import Batch, Problem, State, factor, kernel_priors
from topicplate.inference.table import total
from topicplate.models.lda import LDA
lazy from topicplate.inference.variational import VariationalBayes

SAMPLE_CELLS = 4_000_000  # of the documents whose topics, found in memory, are the start
MOST_DOCUMENTS = 50_000
SAMPLE_WARMUP = 20
BATCH_CELLS = 1_500_000  # by default; a step also costs time in proportion to V x K


class Tally(NamedTuple):
    """Of the pass so far."""

    num_batches: int
    elbo: float
    doc_sums: np.ndarray


class Streaming(Problem):
    """Passes of natural-gradient steps. γ is updated in place: it is the largest thing held.

    The ELBO of a pass is an estimate, since it scores each document under λ as it was at its turn.
    The first pass is of smoothed EM, and has none.
    """

    def __init__(
        self,
        settings: VariationalBayes,
        model: LDA,
        store: Store,
        rng: np.random.Generator,
        job: Job,
        pool: Executor,
    ) -> None:
        super().__init__(settings, model, len(store), rng, job, pool)
        usual = int(np.clip(len(store) * BATCH_CELLS / store.num_cells, 1, MOST_DOCUMENTS))
        self.store, self.size = store, min(settings.batch_size or usual, len(store))
        columns = settings.num_restarts * native.padded(int(model.num_topics))
        size = columns * (8 * len(store) + 80 * len(store.vocabulary)) + 120.0 * len(store)
        cells = min(SAMPLE_CELLS, store.num_cells)
        size += memory.expected_counts(cells, len(store) * cells // store.num_cells, columns, 1)
        require_memory("this fit", size, "use fewer topics or words")

    def ascend(self) -> Ascent[State]:
        min_gain, first = self.settings.tol * self.store.num_tokens, self._start()

        def has_settled(trace: list[float]) -> bool:
            """One small gain is enough, as a pass holds many steps."""
            return len(trace) > 2 and abs(trace[-1] - trace[-2]) < min_gain

        entropy = int(self.rng.integers(2**63))
        nothing = Tally(0, 0.0, np.zeros(self.model.num_topics))
        with self.job.stage((first, nothing, list[float]())) as stage:
            del first
            state, tally, trace = stage.state
            require_unfinished(len(trace) - 1, self.settings.max_iter)
            while len(trace) <= self.settings.max_iter and not has_settled(trace):
                rng = np.random.default_rng([entropy, len(trace)])
                batches = self.store.batches(self.size, rng)
                for rows, batch in islice(batches, tally.num_batches, None):
                    state, tally = self._visit(state, tally, rows, batch, is_first=not trace)
                    stage.reach((state, tally, trace))
                    self.job.tick()
                alpha, eta = kernel_priors(state)
                word = factor(state.lambda_, eta, alpha > 0, 0)
                if trace and self.model.alpha is None:
                    mean_log = tally.doc_sums / len(self.store)
                    state = state._replace(alpha=dirichlet.maximise(state.alpha, mean_log))
                if self.model.eta is None:
                    state = self._learn_eta(state, np.random.default_rng([entropy, len(trace), 1]))
                trace.append(tally.elbo + sum(map(total, word.negative_kl)) if trace else np.nan)
                tally = nothing
                stage.reach((state, tally, trace))
        return Ascent(state, trace[1:], has_settled(trace))

    def _visit(
        self, state: State, tally: Tally, rows: np.ndarray, batch: sp.csr_array, is_first: bool
    ) -> tuple[State, Tally]:
        # In the first pass, mean-field updates would freeze the words that the sample lacked.
        gamma = None if is_first else state.gamma[rows]
        state, local = self.natural_step(state, batch, self.size, is_first, gamma)
        state.gamma[rows] = local.gamma[:, : self.model.num_topics]
        sums = local.expected_log[:, : self.model.num_topics].sum(0, np.float64)
        elbo = tally.elbo + total(local.elbo)
        return state, Tally(tally.num_batches + 1, elbo, tally.doc_sums + sums)

    def _learn_eta(self, state: State, rng: np.random.Generator) -> State:
        """From the counts, rounded at random. The ELBO's own update would take dozens of passes."""
        old = np.float32(state.eta[0])
        counts = np.asarray(state.lambda_)[:, : self.model.num_topics] - old
        counts = (counts + rng.random(counts.shape, np.float32)).astype(np.int32)
        sizes = counts[counts > 0].astype(np.int64)
        if not sizes.size:  # weights that are all tiny
            return state
        eta = dirichlet.learn(state.eta[:1], 0 * sizes, sizes, counts.sum(0), len(counts))
        is_real = kernel_priors(state)[0] > 0
        lambda_ = (state.lambda_ - old).clip(0) + np.float32(eta[0]) * is_real
        return state._replace(lambda_=lambda_, eta=np.full(len(counts), eta))

    def _start(self) -> State:
        store = self.store
        size = int(np.ceil(len(store) * min(SAMPLE_CELLS / store.num_cells, 1)))
        sample = next(store.batches(size, self.rng))[1]
        warmup = self.settings.num_warmup
        settings = replace(self.settings, num_warmup=SAMPLE_WARMUP if warmup is None else warmup)
        batch = Batch(settings, self.model, sample, self.rng, self.job, self.pool)
        state = batch.warm_up(batch.first_state(settings.init or "svd"))
        alpha, eta = kernel_priors(state)
        prior, scale = eta * (alpha > 0), float(store.num_tokens / max(sample.sum(), 1e-30))
        return state._replace(
            gamma=np.zeros((len(store), self.model.num_topics), np.float32),
            lambda_=prior + (state.lambda_ - prior) * scale,
            num_steps=max(size // self.size, 1),  # so that the first minibatch does not erase it
        )
