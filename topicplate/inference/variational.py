"""Mean-field variational Bayes for LDA, in batches or minibatches."""

from concurrent.futures import Executor
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from jax import Array, lax

from topicplate.corpus.corpus import Corpus
from topicplate.errors import require_integer, require_number
from topicplate.inference import dirichlet
from topicplate.inference.ascent import ascend, check_stopping_rule, summarise
from topicplate.inference.kernels import mean_field, native
from topicplate.inference.kernels.expected_counts import Cells, likelihood_and_gradient
from topicplate.inference.method import Estimate, Model, Report, Tick, counter, refuse, threads
from topicplate.inference.starts import random_start
from topicplate.inference.table import Table, padded_cells, require_capacity, total
from topicplate.models.concentration import compact
from topicplate.models.lda import LDA

LOCAL_ITERATIONS = 15  # for the documents of a minibatch


@dataclass(frozen=True)
class VariationalBayes:
    """Approximate inference. Iterate until the ELBO gains under `tol` per token.

    With a `batch_size`, an iteration is a pass of Hoffman's natural-gradient steps, the t-th of
    size (`delay` + t) ** -`forgetting`. Mean-field updates freeze whatever they start from, so
    `num_warmup` iterations come first that use the means of θ and φ, as smoothed EM does.
    """

    max_iter: int = 200
    tol: float = 1e-3
    num_warmup: int | None = None  # 80 in batch mode, 2 with minibatches
    num_restarts: int = 1
    batch_size: int | None = None
    delay: float = 1.0
    forgetting: float = 0.6

    def __post_init__(self) -> None:
        check_stopping_rule(self.max_iter, self.tol, self.num_restarts)
        require_number("delay", self.delay, 1)
        require_number("forgetting", self.forgetting, 0.5, 1)
        if self.num_warmup is not None:
            require_integer("num_warmup", self.num_warmup, 0)
        if self.batch_size is not None:
            require_integer("batch_size", self.batch_size, 1)

    def run(self, model: Model, corpus: Corpus, seed: int, report: Report) -> Estimate:
        if type(model) is not LDA:
            refuse(self, model)
        counts, tick = corpus.counts, counter(report)
        require_capacity(sum(counts.shape), counts.data, model.num_topics, self.num_restarts)
        ascents = []
        with threads() as pool:
            for rng in np.random.default_rng(seed).spawn(self.num_restarts):
                kind = _Batch if self.batch_size is None else _Minibatch
                problem = kind(self, model, counts, rng, pool)
                state = problem.start(tick)
                min_gain = self.tol * counts.sum()
                ascents.append(ascend(problem.step, state, self.max_iter, min_gain, tick))
        summary = summarise(ascents, "elbo", self.tol)
        best = ascents[summary["best_chain"]].state
        gamma = _trimmed(best.gamma, model)
        gamma[corpus.empty_documents] = best.alpha
        lambdas = np.stack([_trimmed(ascent.state.lambda_, model).T for ascent in ascents])
        masses = lambdas.sum(2)
        variances = {
            "doc_topic": _variance(gamma),
            "topic_word": _variance(lambdas[summary["best_chain"]]),
        }
        return Estimate(
            **summary,
            chain_topic_word=lambdas / masses[..., None],
            doc_topic=gamma / gamma.sum(1, keepdims=True),
            variances=variances,
            parameters={
                "alpha": best.alpha,
                "eta": compact(best.eta),
                "doc_concentration": gamma.sum(1),
                "topic_concentration": masses[summary["best_chain"]],
            },
        )


class State(NamedTuple):
    gamma: Array  # (D, K)
    lambda_: Array  # (V, K)
    alpha: np.ndarray
    eta: np.ndarray


class _Batch:
    """Coordinate ascent: the priors, then q(z), then γ and λ. No step lowers the ELBO."""

    default_warmup = 80

    def __init__(
        self,
        settings: VariationalBayes,
        model: LDA,
        counts: sp.csr_array,
        rng: np.random.Generator,
        pool: Executor,
    ) -> None:
        self.settings, self.model, self.counts, self.rng = settings, model, counts, rng
        self.table, self.pool = Table(counts, pool), pool
        self.lengths, self.frequencies = counts.sum(1), counts.sum(0)

    def start(self, tick: Tick) -> State:
        theta, phi = random_start(self.counts, self.model.num_topics, self.rng)
        phi *= self.counts.sum() / phi.sum()
        alpha, eta = self.model.priors(len(phi))
        state = State(native.pad_topics(theta), native.pad_topics(phi), alpha, eta)
        warmup = self.settings.num_warmup
        for _ in range(self.default_warmup if warmup is None else warmup):
            state = self.warm(state)
            tick()
        return state

    def warm(self, state: State) -> State:
        gamma, lambda_ = smoothed_step(
            self.table, state.gamma, state.lambda_, *_kernel_priors(state)
        )
        return state._replace(gamma=gamma, lambda_=lambda_)

    def update(self, state: State, counts: list[Array]) -> State:
        gamma, lambda_ = _add_priors(*counts, *_kernel_priors(state))
        return state._replace(gamma=gamma, lambda_=lambda_)

    def step(self, state: State) -> tuple[float, State]:
        alpha, eta = _kernel_priors(state)
        doc, word = self.pool.map(
            lambda table, prior, axis: jax.block_until_ready(
                _factor(table, prior, alpha > 0, axis)
            ),
            (state.gamma, state.lambda_),
            (alpha, eta),
            (1, 0),
        )
        log_likelihood, *counts = self.table.expect(doc.weights, word.weights)
        shifts = total(self.lengths * np.asarray(doc.shift))
        shifts += total(self.frequencies * np.asarray(word.shift))
        elbo = log_likelihood + shifts + sum(map(total, doc.negative_kl + word.negative_kl))
        return elbo, self.update(self._learn(state, doc.log_sums, word.log_sums), counts)

    def _learn(self, state: State, doc_sums: Array, word_sums: Array) -> State:
        (num_documents, num_words), num_topics = self.counts.shape, self.model.num_topics
        alpha, eta = state.alpha, state.eta
        if self.model.alpha is None:
            alpha = dirichlet.maximise(alpha, _trimmed(doc_sums, self.model) / num_documents)
        if self.model.eta is None:
            mean_log = np.array([total(word_sums) / num_topics / num_words])
            eta = np.full(num_words, dirichlet.maximise(eta[:1], mean_log, num_words))
        return state._replace(alpha=alpha, eta=eta)


class _Minibatch(_Batch):
    """Hoffman, Blei and Bach (2010). The ELBO and the priors are updated after each pass."""

    default_warmup = 2
    num_steps = 0

    def warm(self, state: State) -> State:
        return self._one_pass(state, warm=True)

    def update(self, state: State, counts: list[Array]) -> State:
        return self._one_pass(state, warm=False)

    def _one_pass(self, state: State, warm: bool) -> State:
        gamma, lambda_, priors = np.array(state.gamma), state.lambda_, _kernel_priors(state)
        size = min(self.settings.batch_size or 1, len(gamma))
        for rows in np.array_split(self.rng.permutation(len(gamma)), -(-len(gamma) // size)):
            batch = self.counts[rows]
            cells = padded_cells(batch, 16), padded_cells(batch.T.tocsr(), 4)
            rate = (self.settings.delay + self.num_steps) ** -self.settings.forgetting
            factors = np.array([len(gamma) / len(rows), rate], np.float32)
            local, lambda_ = _natural_step(*cells, lambda_, *priors, *factors, size, warm)
            gamma[rows] = np.asarray(local)[: len(rows)]
            self.num_steps += 1
        return state._replace(gamma=jax.device_put(gamma), lambda_=lambda_)


def smoothed_step(
    table: Table, gamma: Array, lambda_: Array, alpha: Array, eta: Array
) -> tuple[Array, Array]:
    """Update γ and λ with the means of θ and φ in place of exp(E log)."""
    return _add_priors(*table.expect(gamma, _mean(lambda_))[1:], alpha, eta)


def _kernel_priors(state: State) -> tuple[Array, Array]:
    eta = np.reshape(compact(state.eta), (-1, 1)).astype(np.float32)
    return native.pad_topics(state.alpha), jax.device_put(eta)


def _variance(concentration: np.ndarray) -> np.ndarray:
    mass = concentration.sum(1, keepdims=True)
    return (concentration * (mass - concentration) / (mass**2 * (mass + 1))).astype(np.float32)


def _trimmed(table: Array, model: LDA) -> np.ndarray:
    return np.asarray(table)[..., : model.num_topics].astype(np.float64)


_factor = native.jit(static_argnames="axis")(mean_field.factor)


def _normalise(lambda_: Array) -> Array:
    mass = lambda_.sum(0)
    return lambda_ / jnp.where(mass > 0, mass, 1)


_mean = native.jit()(_normalise)


@native.jit(donate_argnums=(0, 1))
def _add_priors(doc: Array, word: Array, alpha: Array, eta: Array) -> tuple[Array, Array]:
    return doc + alpha, word + eta * (jnp.atleast_2d(alpha)[0] > 0)


@native.jit(static_argnames=("size", "warm"))
def _natural_step(
    by_doc: Cells,
    by_word: Cells,
    lambda_: Array,
    alpha: Array,
    eta: Array,
    scale: Array,
    rate: Array,
    size: int,
    warm: bool,
) -> tuple[Array, Array]:
    """Fit a minibatch's γ, and move λ towards what `scale` copies of the minibatch would give."""
    is_real = alpha > 0
    phi = _normalise(lambda_) if warm else mean_field.factor(lambda_, eta, is_real, 0).weights

    def weights(gamma: Array) -> Array:
        return gamma if warm else mean_field.factor(gamma, alpha, is_real, 1).weights

    def local_step(_: Array, gamma: Array) -> Array:
        theta = weights(gamma)
        return alpha + theta * likelihood_and_gradient(by_doc, theta, phi)[1]

    gamma = lax.fori_loop(0, LOCAL_ITERATIONS, local_step, jnp.tile(jnp.sign(alpha), (size, 1)))
    word_counts = phi * likelihood_and_gradient(by_word, phi, weights(gamma))[1]
    return gamma, (1 - rate) * lambda_ + rate * (eta * is_real + scale * word_counts)
