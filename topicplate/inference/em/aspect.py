"""EM for the aspect model."""

from typing import NamedTuple

import jax
import numpy as np
from scipy.special import xlogy

from topicplate.inference.dirichlet import log_normaliser
from topicplate.inference.kernels import aspects, native
from topicplate.inference.table import total
from topicplate.models.aspect import TupleData

BLOCK = 64
TINY = np.finfo(np.float64).tiny

_expect = native.jit()(aspects.expect)


class State(NamedTuple):
    pi: np.ndarray  # (K,)
    phis: list[np.ndarray]  # (size, K) for each kind


class Aspect:
    def __init__(self, data: TupleData, num_topics: int, smoothing: float) -> None:
        self.sizes, self.num_topics, self.smoothing = data.sizes, num_topics, smoothing
        padding = 0, -len(data.weight) % BLOCK
        entities = np.pad(data.entities, (padding, (0, 0))).reshape(-1, BLOCK, len(data.sizes))
        weight = np.pad(data.weight, padding).reshape(-1, BLOCK).astype(np.float32)
        self.blocks = jax.device_put((entities.transpose(0, 2, 1), weight))
        priors = sum(log_normaliser(np.full(size, 1 + smoothing)) for size in data.sizes)
        self.constant = log_normaliser(np.ones(num_topics)) + num_topics * priors

    def start(self, rng: np.random.Generator) -> State:
        phis = [rng.dirichlet(np.ones(size), self.num_topics).T for size in self.sizes]
        return State(np.full(self.num_topics, 1 / self.num_topics), phis)

    def step(self, state: State, temperature: float) -> tuple[float, State]:
        factors = [state.pi * state.phis[0], *state.phis[1:]]
        weights = [native.pad_topics(factor**temperature) for factor in factors]
        likelihood, tables = _expect(*self.blocks, weights)
        log_prior = sum(xlogy(self.smoothing, phi).sum() for phi in state.phis) + self.constant
        counts = [np.asarray(table)[:, : self.num_topics].astype(np.float64) for table in tables]
        phis = [table + max(self.smoothing, TINY) for table in counts]
        following = State(counts[0].sum(0) / counts[0].sum(), [phi / phi.sum(0) for phi in phis])
        return total(likelihood) / temperature + log_prior, following
