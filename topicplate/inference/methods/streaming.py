"""Variational Bayes on a corpus that stays on disk."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from topicplate.corpus.store import Store
from topicplate.inference import dirichlet
from topicplate.inference.drivers.devices import Devices
from topicplate.inference.drivers.starts import Start
from topicplate.inference.kernels import mean_field
from topicplate.inference.kernels.layout import from_kernel, to_kernel, total
from topicplate.inference.methods.mean_field import Ascent, Batch, Problem, Q
from topicplate.inference.structure.record import Structure

SAMPLE_CELLS = 4_000_000  # of the documents whose topics, found in memory, are the start
MOST_DOCUMENTS = 50_000
SAMPLE_WARMUP = 20
BATCH_CELLS = 1_500_000  # by default; a step also costs time in proportion to V x K


class Tally(NamedTuple):
    """Of the pass so far."""

    number: int
    num_batches: int
    elbo: float
    doc_sums: np.ndarray


class Streaming(Problem):
    """Passes of natural-gradient steps. γ is updated in place: it is the largest thing held.

    The ELBO of a pass is an estimate, since it scores each document under λ as it was at its turn.
    The first pass is of smoothed EM, and has none.
    """

    def __init__(self, settings: Any, structure: Structure, store: Store, devices: Devices) -> None:
        super().__init__(settings, structure, np.diff(store.indptr), devices)
        usual = int(np.clip(len(store) * BATCH_CELLS / store.num_cells, 1, MOST_DOCUMENTS))
        self.store, self.size = store, min(settings.batch_size or usual, len(store))
        self.passes: dict[tuple[int, int], Iterator[Any]] = {}

    def first(self, start: Start) -> Ascent:
        store, topics, warmup = self.store, self.structure.num_topics, self.settings.num_warmup
        size = int(np.ceil(len(store) * min(SAMPLE_CELLS / store.num_cells, 1)))
        sample = next(store.batches(size, start.rng))[1]
        batch = Batch(self.settings, self.structure, sample, self.devices)
        q = batch.at(start.weights(sample))
        for _ in range(SAMPLE_WARMUP if warmup is None else warmup):
            q = batch.smooth(q, 0)
        q = q._replace(
            gamma=np.zeros((len(store), topics), np.float32),
            lambda_=self._lambda(
                self._counts(q) * (store.num_tokens / max(sample.sum(), 1e-30)), q
            ),
            num_steps=max(size // self.size, 1),  # so that the first minibatch does not erase it
        )
        return Ascent(self, q, Tally(0, 0, 0.0, np.zeros(topics)), int(start.rng.integers(2**63)))

    def step(self, state: Ascent) -> tuple[Ascent, float | None]:
        """One minibatch, or the end of a pass. `state.following` is the tally."""
        q, tally = state.current, state.following
        if (which := (state.entropy, tally.number)) not in self.passes:
            batches = self.store.batches(self.size, np.random.default_rng(which))
            self.passes = {which: islice(batches, tally.num_batches, None)}
        for rows, batch in islice(self.passes[which], 1):
            # In the first pass, mean-field updates would freeze the words that the sample lacked.
            gamma = q.gamma[rows] if tally.number else None
            q, local = self.natural_step(q, rows, batch, self.size, not tally.number, gamma)
            q.gamma[rows] = local.gamma
            sums = tally.elbo + total(local.elbo), tally.doc_sums + local.expected_log.sum(0, float)
            return replace(
                state, current=q, following=Tally(tally.number, tally.num_batches + 1, *sums)
            ), None
        elbo = tally.elbo + sum(map(total, mean_field.of_words(q.lambda_, q.laid_out).negative_kl))
        q = self.learn(q, theta=tally.doc_sums / len(self.store)) if tally.number else q
        if "phi" in self.structure.learned:
            q = self._learn_eta(q, np.random.default_rng([*which, 1]))
        following = Tally(tally.number + 1, 0, 0.0, 0 * tally.doc_sums)
        return replace(state, current=q, following=following), elbo if tally.number else None

    def _learn_eta(self, q: Q, rng: np.random.Generator) -> Q:
        """From the counts, rounded at random. The ELBO's own update would take dozens of passes."""
        whole = dirichlet.rounded(q.priors["phi"], counts := self._counts(q), rng)
        if not whole.counts.any():  # weights that are all tiny
            return q
        q = q.with_priors(phi=whole.best_prior(by_column=False))
        return q._replace(lambda_=self._lambda(counts, q))

    def _counts(self, q: Q) -> np.ndarray:
        lambda_ = from_kernel(q.lambda_, self.structure.num_topics)
        return (lambda_.T - q.priors["phi"].astype(np.float32)).clip(0)

    def _lambda(self, counts: np.ndarray, q: Q) -> Any:
        return to_kernel((counts + q.priors["phi"].astype(np.float32)).T)
