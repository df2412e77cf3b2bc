"""Hofmann's tempered EM: lower the temperature for as long as held-out tokens gain by it."""

from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from jax import Array

from topicplate.corpus.counting import hold_out
from topicplate.inference.devices import Devices
from topicplate.inference.em.admixture import Admixture
from topicplate.inference.job import Job
from topicplate.inference.kernels import native
from topicplate.inference.kernels.admixture import State
from topicplate.inference.kernels.expected_counts import Cells, likelihood_and_gradient
from topicplate.inference.starts import Weights
from topicplate.inference.table import shards, total

# All are tried: one that does not help says little about the next.
TEMPERATURES = (1.0, 0.95, 0.9, 0.85, 0.8, 0.75, 0.7, 0.65, 0.6)
HELD_OUT_SHARE = 0.1
FEWEST_TOKENS = 2000  # below this, a tenth is too few to choose by
STRIDE = 5  # iterations between two looks at the held-out tokens
MOST_STRIDES = 20
MIN_GAIN = 1e-3  # for each held-out token, in a stride


def can_choose(counts: sp.csr_array, devices: Devices) -> bool:
    return not devices.sum(counts.dtype.kind != "i") and devices.sum(counts.sum()) >= FEWEST_TOKENS


class Position(NamedTuple):
    """How far the search has got."""

    number: int  # of the temperature
    iterations: int  # made at it
    previous_score: float
    state: State
    best_score: float
    best_temperature: float
    best: State


class Search:
    def __init__(
        self, counts: sp.csr_array, extras: tuple[np.ndarray, np.ndarray], pool: Executor, job: Job
    ) -> None:
        self.job, devices = job, job.devices
        rng = np.random.default_rng([job.seed, devices.process])
        kept, held = hold_out(counts, HELD_OUT_SHARE, rng)
        is_known = devices.sum(kept.sum(0)) > 0  # no temperature predicts a new word
        held = held.multiply(is_known).tocsr()
        self.problem = Admixture(kept, *extras, pool, devices)
        self.held, self.min_gain = shards(held, 1)[0], MIN_GAIN * devices.sum(held.sum())

    def run(self, start: Weights, lowest: float = 0) -> tuple[float, Weights]:
        """Return the best temperature, none below `lowest`, and a start for the whole corpus."""
        state = self.problem.start(start)
        with self.job.stage(Position(0, 0, -np.inf, state, -np.inf, 1.0, state)) as stage:
            while stage.state.number < sum(t >= lowest for t in TEMPERATURES):
                stage.reach(self._advance(stage.state))
                self.job.tick()
        # Held-out tokens may have been left at probability zero, and EM never moves off that.
        doc_topic, topic_word = self.problem.read(stage.state.best)
        weights = doc_topic + 1e-6, topic_word.T + 1e-6 / topic_word.shape[1]
        return stage.state.best_temperature, weights

    def _advance(self, at: Position) -> Position:
        temperature = TEMPERATURES[at.number]
        at = at._replace(
            state=self.problem.step(at.state, temperature)[1], iterations=at.iterations + 1
        )
        if at.iterations % STRIDE:
            return at
        score = self.job.devices.sum(total(_held_out(self.held, at.state)))
        if score > at.best_score:
            at = at._replace(best_score=score, best_temperature=temperature, best=at.state)
        if score < at.previous_score + self.min_gain or at.iterations == MOST_STRIDES * STRIDE:
            return at._replace(
                number=at.number + 1, iterations=0, previous_score=-np.inf, state=at.best
            )
        return at._replace(previous_score=score)


@native.jit()
def _held_out(cells: Cells, state: State) -> Array:
    # The floor keeps an unsmoothed model's zeros from making every temperature equally bad.
    return likelihood_and_gradient(cells, state.theta, state.phi + 1e-12)[0]
