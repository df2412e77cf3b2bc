"""Hofmann's tempered EM: lower the temperature for as long as held-out tokens gain by it."""

from collections.abc import Callable
from concurrent.futures import Executor

import numpy as np
import scipy.sparse as sp
from jax import Array

from topicplate.corpus.counting import hold_out
from topicplate.inference.em.admixture import Admixture, State
from topicplate.inference.kernels import native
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


def can_choose(counts: sp.csr_array) -> bool:
    return counts.dtype.kind == "i" and counts.sum() >= FEWEST_TOKENS


class Search:
    def __init__(
        self,
        counts: sp.csr_array,
        extras: tuple[np.ndarray, np.ndarray],
        rng: np.random.Generator,
        pool: Executor,
    ) -> None:
        kept, held = hold_out(counts, HELD_OUT_SHARE, rng)
        held = held.multiply(kept.sum(0) > 0).tocsr()  # no temperature can predict an unseen word
        self.problem = Admixture(kept, *extras, pool)
        self.held, self.min_gain = shards(held, 1)[0], MIN_GAIN * held.sum()

    def run(
        self, start: Weights, tick: Callable[[], None], lowest: float = 0
    ) -> tuple[float, Weights]:
        """Return the best temperature, none below `lowest`, and a start for the whole corpus."""
        best_score, best_temperature, best = -np.inf, 1.0, self.problem.start(start)
        for temperature in (t for t in TEMPERATURES if t >= lowest):
            state, previous = best, -np.inf
            for stride in range(MOST_STRIDES):
                for _ in range(STRIDE):
                    state = self.problem.step(state, temperature)[1]
                    tick()
                score = total(_held_out(self.held, state))
                if score > best_score:
                    best_score, best_temperature, best = score, temperature, state
                if stride >= 1 and score < previous + self.min_gain:
                    break
                previous = score
        # Held-out tokens may have been left at probability zero, and EM never moves off that.
        doc_topic, topic_word = self.problem.read(best)
        return best_temperature, (doc_topic + 1e-6, topic_word.T + 1e-6 / topic_word.shape[1])


@native.jit()
def _held_out(cells: Cells, state: State) -> Array:
    # The floor keeps an unsmoothed model's zeros from making every temperature equally bad.
    return likelihood_and_gradient(cells, state.theta, state.phi + 1e-12)[0]
