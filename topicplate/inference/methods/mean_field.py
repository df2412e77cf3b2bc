"""The steps of mean-field variational Bayes for LDA, on a whole table or on minibatches."""

from dataclasses import field, replace
from typing import Any, NamedTuple

import jax
import numpy as np
import scipy.sparse as sp
from jax import Array

from topicplate.inference import dirichlet
from topicplate.inference.drivers.devices import Devices
from topicplate.inference.drivers.first_topics import Weights
from topicplate.inference.drivers.protocol import STATIC, pytree
from topicplate.inference.drivers.starts import Start, kernel_priors
from topicplate.inference.kernels import mean_field
from topicplate.inference.kernels.layout import Priors, from_kernel, to_kernel, total
from topicplate.inference.kernels.mean_field import Local
from topicplate.inference.kernels.table import Table
from topicplate.inference.kernels.threads import threads
from topicplate.inference.structure.record import Structure
from topicplate.inference.structure.views import SIDES
from topicplate.models.concentration import CLOSED

LOCAL_ITERATIONS, LATER_ITERATIONS = 15, 4  # for documents of a minibatch, and from their last γ


class Q(NamedTuple):
    gamma: Any  # (D, K)
    lambda_: Array  # (V, K)
    priors: dict[str, np.ndarray]
    laid_out: Priors
    num_steps: int = 0  # on minibatches

    def with_priors(self, **priors: np.ndarray) -> Q:
        priors = self.priors | priors
        return self._replace(priors=priors, laid_out=kernel_priors(priors["theta"], priors["phi"]))


@pytree
class Ascent:
    problem: Any = field(metadata=STATIC)
    current: Q  # whose ELBO was traced last
    following: Any
    entropy: int  # for the order of minibatches
    num_calls: int = 0


class Problem:
    """What every schedule of updates has. `settings` is the VariationalBayes."""

    def __init__(self, settings: Any, structure: Structure, sizes: np.ndarray, devices: Devices):
        self.settings, self.structure, self.devices = settings, structure, devices
        self.num_documents, self.pool = devices.sum(len(sizes)), threads()
        self.empty_documents = np.flatnonzero(sizes == 0)

    def natural_step(
        self,
        q: Q,
        rows: np.ndarray,
        batch: sp.csr_array,
        size: int,
        smoothed: bool,
        gamma: Any = None,
    ) -> tuple[Q, Local]:
        """Fit the γ of at most `size` documents, from scratch or from their last `gamma`. Then move
        λ towards what a corpus of such minibatches would give (Hoffman, Blei and Bach 2010)."""
        alpha = q.priors["theta"][rows % len(q.priors["theta"])]
        first = np.ones(alpha.shape) if gamma is None else gamma
        iterations = LOCAL_ITERATIONS if gamma is None else LATER_ITERATIONS
        local, counts = mean_field.fit_documents(
            batch,
            first,
            alpha * (alpha > CLOSED),
            q.lambda_,
            q.laid_out,
            iterations,
            smoothed,
            size,
            self.pool,
        )
        rate = (self.settings.delay + q.num_steps) ** -self.settings.forgetting
        rate = 1 if len(rows) == self.num_documents else rate  # there is no noise to average
        factors = np.array([self.num_documents / len(rows), rate], np.float32)
        lambda_ = mean_field.blend(q.lambda_, counts, q.laid_out, *factors)
        return q._replace(lambda_=lambda_, num_steps=q.num_steps + 1), local

    def learn(self, q: Q, **mean_logs: np.ndarray) -> Q:
        """Update the learned priors, from the means of E log θ or of E log φ."""
        sites, learned = self.structure.sites, self.structure.learned
        priors = {
            name: dirichlet.maximise(
                q.priors[name], mean_logs[name], bool(sites[learned[name]].shape)
            )
            for name in learned.keys() & mean_logs.keys()
        }
        return q.with_priors(**priors) if priors else q


class Batch(Problem):
    """Coordinate ascent: the priors, then q(z), then γ and λ. No step lowers the ELBO."""

    def __init__(self, settings: Any, structure: Structure, counts: sp.csr_array, devices: Devices):
        super().__init__(settings, structure, np.diff(counts.indptr), devices)
        self.counts, self.table = counts, Table(counts, devices)
        self.lengths, self.frequencies = counts.sum(1), counts.sum(0)

    @property
    def usual_warmup(self) -> int:
        return 80 if self.settings.start == "random" else 40

    def first(self, start: Start) -> Ascent:
        q = self.at(start.weights())
        return Ascent(self, q, q, int(start.rng.integers(2**63)))

    def at(self, weights: Weights) -> Q:
        (theta, phi), priors = weights, {name: self.structure.priors[name] for name in SIDES}
        phi = phi * (self.devices.sum(self.counts.sum()) / phi.sum())
        tables = to_kernel(theta * (priors["theta"] > CLOSED)), to_kernel(phi)
        return Q(*tables, priors, kernel_priors(*priors.values()))

    def step(self, state: Ascent) -> tuple[Ascent, float | None]:
        q, warmup = state.following, self.settings.num_warmup
        if state.num_calls < (self.usual_warmup if warmup is None else warmup):
            return replace(state, current=(q := self.smooth(q, state.entropy)), following=q), None
        doc, word = self.table.pool.map(
            lambda factor, table: jax.block_until_ready(factor(table, q.laid_out)),
            (mean_field.of_documents, mean_field.of_words),
            (q.gamma, q.lambda_),
        )
        own, *counts = self.table.expect(doc.weights, word.weights)
        own += total(self.lengths * np.asarray(doc.shift)) + sum(map(total, doc.negative_kl))
        own += total(self.frequencies * np.asarray(word.shift))
        elbo = self.devices.sum(own, shared=sum(map(total, word.negative_kl)))
        of_docs, of_words = (
            from_kernel(f.log_sums, self.structure.num_topics).astype(float) for f in (doc, word)
        )
        learned = self.learn(
            q,
            theta=self.devices.sum(of_docs) / self.num_documents,
            phi=of_words / len(self.frequencies),
        )
        return replace(
            state, current=q, following=self.update(learned, counts, state.entropy)
        ), elbo

    def smooth(self, q: Q, entropy: int) -> Q:
        gamma, lambda_ = mean_field.smoothed_step(self.table, q.gamma, q.lambda_, q.laid_out)
        return q._replace(gamma=gamma, lambda_=lambda_)

    def update(self, q: Q, counts: list[Array], entropy: int) -> Q:
        gamma, lambda_ = mean_field.add_priors(*counts, q.laid_out)
        return q._replace(gamma=gamma, lambda_=lambda_)


class Minibatch(Batch):
    """An iteration is a pass of natural-gradient steps. The ELBO and the priors follow each."""

    usual_warmup = 2

    def at(self, weights: Weights) -> Q:
        """The SVD counts as a pass: a first step of size one would erase it."""
        num_batches = -(-len(self.lengths) // self.settings.batch_size)
        return (
            super().at(weights)._replace(num_steps=num_batches * (self.settings.start != "random"))
        )

    def smooth(self, q: Q, entropy: int) -> Q:
        return self._one_pass(q, entropy, smoothed=True)

    def update(self, q: Q, counts: list[Array], entropy: int) -> Q:
        return self._one_pass(q, entropy, smoothed=False)

    def _one_pass(self, q: Q, entropy: int, smoothed: bool) -> Q:
        gamma = from_kernel(q.gamma, self.structure.num_topics).copy()
        size = min(self.settings.batch_size, len(gamma))
        order = np.random.default_rng([entropy, q.num_steps]).permutation(len(gamma))
        for rows in np.array_split(order, -(-len(gamma) // size)):
            q, local = self.natural_step(q, rows, self.counts[rows], size, smoothed)
            gamma[rows] = local.gamma
        return q._replace(gamma=to_kernel(gamma))
