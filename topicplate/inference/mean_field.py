"""The steps of mean-field variational Bayes for LDA, on a whole table or on minibatches."""

from concurrent.futures import Executor
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from jax import Array, lax
from jax.scipy.special import digamma

from topicplate.inference import dirichlet
from topicplate.inference.job import Job
from topicplate.inference.kernels import mean_field, native
from topicplate.inference.kernels.expected_counts import Cells, likelihood_and_gradient
from topicplate.inference.starts import random_start, svd_start
from topicplate.inference.table import Table, padded_cells, total
from topicplate.models.concentration import compact
from topicplate.models.lda import LDA
lazy from topicplate.inference.variational import VariationalBayes

LOCAL_ITERATIONS, LATER_ITERATIONS = 15, 4  # for documents of a minibatch, and from their last γ
FEWEST_TO_SHARE = 1024  # documents, for a minibatch to be worth two threads


class State(NamedTuple):
    gamma: Any  # (D, K)
    lambda_: Array  # (V, K)
    alpha: np.ndarray
    eta: np.ndarray
    num_steps: int = 0  # on minibatches


class Local(NamedTuple):
    """For each document of a minibatch."""

    gamma: Any
    elbo: Any
    expected_log: Any  # of θ


class Problem:
    """What every schedule of updates has."""

    def __init__(
        self,
        settings: VariationalBayes,
        model: LDA,
        num_documents: int,
        rng: np.random.Generator,
        job: Job,
        pool: Executor,
    ) -> None:
        self.settings, self.model, self.rng, self.job, self.pool = settings, model, rng, job, pool
        self.num_documents = job.devices.sum(num_documents)

    def natural_step(
        self,
        state: State,
        batch: sp.csr_array,
        size: int,
        warm: bool = False,
        gamma: np.ndarray | None = None,
    ) -> tuple[State, Local]:
        """Fit the γ of at most `size` documents, from scratch or from their last `gamma`. Then move
        λ towards what a corpus of such minibatches would give (Hoffman, Blei and Bach 2010)."""
        alpha, eta = kernel_priors(state)
        phi, shift = _word_weights(state.lambda_, eta, alpha, warm)
        num_parts = 2 if size >= FEWEST_TO_SHARE else 1
        rows = -(-size // num_parts)
        iterations = LOCAL_ITERATIONS if gamma is None else LATER_ITERATIONS
        start = np.ones((batch.shape[0], self.model.num_topics)) if gamma is None else gamma

        def fit_part(first: int) -> tuple[Local, Array]:
            part, own = batch[first : first + rows], start[first : first + rows]
            padded = native.pad_topics(
                np.pad(own, ((0, rows - len(own)), (0, 0)), constant_values=1)
            )
            cells = (
                padded_cells(part, 16, growth=1.25),
                padded_cells(part.T.tocsr(), 4, growth=1.25),
            )
            local, counts = _fit_documents(*cells, padded, phi, alpha, np.int32(iterations), warm)
            found, elbo, expected_log = (np.asarray(a)[: part.shape[0]] for a in local)
            return Local(found, elbo + part @ np.asarray(shift), expected_log), counts

        parts, counts = zip(*self.pool.map(fit_part, range(0, batch.shape[0], rows)), strict=True)
        rate = (self.settings.delay + state.num_steps) ** -self.settings.forgetting
        rate = 1 if batch.shape[0] == self.num_documents else rate  # there is no noise to average
        factors = np.array([self.num_documents / batch.shape[0], rate], np.float32)
        lambda_ = _blend(state.lambda_, counts, alpha, eta, *factors)
        local = Local(*map(np.concatenate, zip(*parts, strict=True)))
        return state._replace(lambda_=lambda_, num_steps=state.num_steps + 1), local


class Batch(Problem):
    """Coordinate ascent: the priors, then q(z), then γ and λ. No step lowers the ELBO."""

    default_warmup = 80

    def __init__(
        self,
        settings: VariationalBayes,
        model: LDA,
        counts: sp.csr_array,
        rng: np.random.Generator,
        job: Job,
        pool: Executor,
    ) -> None:
        super().__init__(settings, model, counts.shape[0], rng, job, pool)
        self.counts, self.table = counts, Table(counts, pool, job.devices)
        self.lengths, self.frequencies = counts.sum(1), counts.sum(0)

    def first_state(self, init: str) -> State:
        topics, devices = self.model.num_topics, self.job.devices
        if init == "svd":
            theta, phi = svd_start(self.counts, topics, self.rng)
            theta /= theta.mean()  # as γ, entries near 1 / D would be far sparser than any prior
        else:
            theta, phi = random_start(self.counts, topics, self.rng, devices)
        phi = phi * (devices.sum(self.counts.sum()) / phi.sum())
        return State(native.pad_topics(theta), native.pad_topics(phi), *self.model.priors(len(phi)))

    def warm_up(self, state: State) -> State:
        self.entropy = int(self.rng.integers(2**63))
        warmup = self.settings.num_warmup
        return self.job.repeat(self.default_warmup if warmup is None else warmup, self.warm, state)

    def warm(self, state: State) -> State:
        gamma, lambda_ = smoothed_step(
            self.table, state.gamma, state.lambda_, *kernel_priors(state)
        )
        return state._replace(gamma=gamma, lambda_=lambda_)

    def update(self, state: State, counts: list[Array]) -> State:
        gamma, lambda_ = _add_priors(*counts, *kernel_priors(state))
        return state._replace(gamma=gamma, lambda_=lambda_)

    def learn(self, state: State, doc_sums: Any, word_sums: Array) -> State:
        """Update the unset priors from the sums of E log θ and of E log φ."""
        alpha, eta = state.alpha, state.eta
        if self.model.alpha is None:
            sums = self.job.devices.sum(trimmed(doc_sums, self.model))
            alpha = dirichlet.maximise(alpha, sums / self.num_documents)
        if self.model.eta is None:
            mean_log = np.array([total(word_sums) / self.model.num_topics / len(eta)])
            eta = np.full(len(eta), dirichlet.maximise(eta[:1], mean_log, len(eta)))
        return state._replace(alpha=alpha, eta=eta)

    def step(self, state: State) -> tuple[float, State]:
        alpha, eta = kernel_priors(state)
        doc, word = self.pool.map(
            lambda table, prior, axis: jax.block_until_ready(factor(table, prior, alpha > 0, axis)),
            (state.gamma, state.lambda_),
            (alpha, eta),
            (1, 0),
        )
        own, *counts = self.table.expect(doc.weights, word.weights)
        own += total(self.lengths * np.asarray(doc.shift)) + sum(map(total, doc.negative_kl))
        own += total(self.frequencies * np.asarray(word.shift))
        elbo = self.job.devices.sum(own, shared=sum(map(total, word.negative_kl)))
        return elbo, self.update(self.learn(state, doc.log_sums, word.log_sums), counts)


class Minibatch(Batch):
    """An iteration is a pass of natural-gradient steps. The ELBO and the priors follow each."""

    default_warmup = 2

    def warm(self, state: State) -> State:
        return self._one_pass(state, warm=True)

    def update(self, state: State, counts: list[Array]) -> State:
        return self._one_pass(state, warm=False)

    def _one_pass(self, state: State, warm: bool) -> State:
        gamma = np.array(state.gamma)
        size = min(self.settings.batch_size or 1, len(gamma))
        order = np.random.default_rng([self.entropy, state.num_steps]).permutation(len(gamma))
        for rows in np.array_split(order, -(-len(gamma) // size)):
            state, local = self.natural_step(state, self.counts[rows], size, warm)
            gamma[rows] = local.gamma
        return state._replace(gamma=jax.device_put(gamma))


def smoothed_step(
    table: Table, gamma: Array, lambda_: Array, alpha: Array, eta: Array
) -> tuple[Array, Array]:
    """Update γ and λ with the means of θ and φ in place of exp(E log)."""
    return _add_priors(*table.expect(gamma, _mean(lambda_))[1:], alpha, eta)


def kernel_priors(state: State) -> tuple[Array, Array]:
    if state.eta.ndim == 2:  # what earlier documents have made of each topic
        return native.pad_topics(state.alpha), native.pad_topics(state.eta)
    eta = np.reshape(compact(state.eta), (-1, 1)).astype(np.float32)
    return native.pad_topics(state.alpha), jax.device_put(eta)


def trimmed(table: Array, model: LDA) -> np.ndarray:
    return np.asarray(table)[..., : model.num_topics].astype(np.float64)


factor = native.jit(static_argnames="axis")(mean_field.factor)


def _normalise(lambda_: Array) -> Array:
    mass = lambda_.sum(0)
    return lambda_ / jnp.where(mass > 0, mass, 1)


_mean = native.jit()(_normalise)


@native.jit(donate_argnums=(0, 1))
def _add_priors(doc: Array, word: Array, alpha: Array, eta: Array) -> tuple[Array, Array]:
    return doc + alpha, word + eta * (jnp.atleast_2d(alpha)[0] > 0)


@native.jit(static_argnames="warm")
def _word_weights(lambda_: Array, eta: Array, alpha: Array, warm: bool) -> tuple[Array, Array]:
    if warm:
        return _normalise(lambda_), jnp.zeros(len(lambda_))
    return mean_field.factor(lambda_, eta, alpha > 0, 0)[:2]


@native.jit(static_argnames="warm")
def _fit_documents(
    by_doc: Cells,
    by_word: Cells,
    gamma: Array,
    phi: Array,
    alpha: Array,
    iterations: Array,
    warm: bool,
) -> tuple[Local, Array]:
    """Also the words' expected counts. The ELBO lacks the shifts of `phi`."""

    def local_step(_: Array, gamma: Array) -> Array:
        theta = gamma if warm else mean_field.factor(gamma, alpha, alpha > 0, 1).weights
        return alpha + theta * likelihood_and_gradient(by_doc, theta, phi)[1]

    gamma = lax.fori_loop(0, iterations, local_step, gamma)
    doc = mean_field.factor(gamma, alpha, alpha > 0, 1)
    theta, (by_cell, by_dirichlet) = gamma if warm else doc.weights, doc.negative_kl
    lengths = gamma.sum(1) - alpha.sum()
    elbo = (
        likelihood_and_gradient(by_doc, theta, phi)[0]
        + lengths * doc.shift
        + by_cell
        + by_dirichlet[:, 0]
    )
    expected_log = digamma(gamma) - digamma(gamma.sum(1, keepdims=True))
    return Local(gamma, elbo, expected_log), phi * likelihood_and_gradient(by_word, phi, theta)[1]


@native.jit()
def _blend(
    lambda_: Array, counts: list[Array], alpha: Array, eta: Array, scale: Array, rate: Array
) -> Array:
    return (1 - rate) * lambda_ + rate * (eta * (alpha > 0) + scale * sum(counts))
