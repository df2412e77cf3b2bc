"""Hofmann's tempered EM: lower the temperature for as long as held-out tokens gain by it."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from topicplate.corpus.counting import hold_out
from topicplate.inference.drivers.devices import Devices
from topicplate.inference.drivers.first_topics import Weights
from topicplate.inference.kernels.admixture import State, held_out
from topicplate.inference.kernels.layout import total
from topicplate.inference.kernels.table import shards
from topicplate.inference.methods.em_steps import Admixture, Tables
from topicplate.inference.structure.record import Structure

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

    lowest: float = 0.0  # of the temperatures to try
    number: int = 0  # of the temperature
    iterations: int = 0  # made at it
    previous_score: float = -np.inf
    best_score: float = -np.inf
    best_temperature: float = 1.0

    @property
    def is_done(self) -> bool:
        return self.number == sum(t >= self.lowest for t in TEMPERATURES)


class Search:
    def __init__(
        self,
        structure: Structure,
        priors: Tables,
        counts: sp.csr_array,
        devices: Devices,
        seed: int,
    ) -> None:
        kept, held = hold_out(
            counts, HELD_OUT_SHARE, np.random.default_rng([seed, devices.process])
        )
        is_known = devices.sum(kept.sum(0)) > 0  # no temperature predicts a new word
        held = held.multiply(is_known).tocsr()
        self.kept, self.devices = kept, devices
        self.steps = Admixture(structure, priors, kept, devices)
        self.held, self.min_gain = shards(held, 1)[0], MIN_GAIN * devices.sum(held.sum())

    def advance(self, at: Position, best: State, state: State) -> tuple[Position, State, State]:
        """Each temperature goes on from the best state so far."""
        temperature = TEMPERATURES[at.number]
        state, at = (
            self.steps.step(state, temperature)[1],
            at._replace(iterations=at.iterations + 1),
        )
        if at.iterations % STRIDE:
            return at, best, state
        score = self.devices.sum(total(held_out(self.held, state)))
        if score > at.best_score:
            at, best = at._replace(best_score=score, best_temperature=temperature), state
        if score < at.previous_score + self.min_gain or at.iterations == MOST_STRIDES * STRIDE:
            return (
                at._replace(number=at.number + 1, iterations=0, previous_score=-np.inf),
                best,
                best,
            )
        return at._replace(previous_score=score), best, state

    def weights(self, best: State) -> Weights:
        """Held-out tokens may have been left at probability zero, and EM never moves off that."""
        theta, phi = self.steps.read(best).values()
        return theta + 1e-6, phi.T + 1e-6 / phi.shape[1]
