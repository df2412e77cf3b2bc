"""How long a sampler runs, where its user has not said. Nothing here follows a clock."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpyro.diagnostics import effective_sample_size

from topicplate.inference.drivers.protocol import Sampler
from topicplate.inference.structure.record import Structure

ROUND = 10  # steps of the warm-up between two looks at the chains
LONGEST_WARMUP = 2000
SHORTEST_WARMUP = 50
TIME_TO_FORM = 200  # the shortest, if topics start at random or NUTS must be tuned
STEADY = 0.01  # nats per token, gained from one span of rounds to the next
LONGEST_SPAN = 4  # rounds; it is a quarter of the warm-up so far if that is less
SAMPLING_WORK = 4e9  # tokens x (K + 50) x steps: about a second on a core
FEWEST_SAMPLES, MOST_SAMPLES = 100, 400
FEWEST_EFFECTIVE = 10  # draws in the reported chain, for the median entry of each site


class Schedule:
    """`method` has numbers for both lengths. Its warm-up is the longest until the chains settle."""

    def __init__(self, given: Sampler, structure: Structure, num_tokens: float) -> None:
        self.num_tokens, self.is_open = num_tokens, given.num_warmup is None
        self.has_settled: bool | None = None  # which it stays, if the user set the warm-up
        # A small corpus has cheap steps, and needs more of them: its posterior is wider.
        affordable = SAMPLING_WORK / (num_tokens * (structure.num_topics + 50))
        samples = np.clip(affordable, FEWEST_SAMPLES, MOST_SAMPLES)
        self.shortest = max(SHORTEST_WARMUP, samples / 4)
        if not structure.is_lda:  # NUTS moves its other sites only every few steps
            samples = MOST_SAMPLES
        if not structure.is_lda or getattr(given, "start", None) == "random":
            self.shortest = TIME_TO_FORM
        draws = max(int(samples) // given.thinning, FEWEST_SAMPLES // Sampler.thinning)
        lengths = {"num_warmup": LONGEST_WARMUP, "num_samples": draws * given.thinning}
        unset: dict[str, Any] = {
            name: lengths[name] for name in lengths if getattr(given, name) is None
        }
        self.method = replace(given, **unset) if unset else given

    @property
    def end(self) -> int:
        return self.method.num_warmup + self.method.num_samples

    @property
    def kept(self) -> list[int]:
        """The steps after which a draw is kept."""
        first, thinning = self.method.num_warmup, self.method.thinning
        return [*range(first + thinning, self.end, thinning), self.end]

    def next_stop(self, done: int) -> int:
        if done < self.method.num_warmup:
            return min(done - done % ROUND + ROUND, self.method.num_warmup)
        kept_last = done - (done - self.method.num_warmup) % self.method.thinning
        return min(kept_last + self.method.thinning, self.end)

    def decide(self, log_joints: Sequence[Sequence[float]]) -> None:
        """Given each chain's trace, with a value for each round, end the warm-up if it is time.

        It goes on for a quarter as long again, in which the method finishes its tuning.
        """
        trace = np.mean(log_joints, 0) / self.num_tokens
        for rounds in range(1, len(trace) + 1) if self.is_open else ():
            warmup, span = ROUND * (rounds + max(rounds // 4, 2)), min(rounds // 4, LONGEST_SPAN)
            if ROUND * rounds < self.shortest:
                continue
            earlier, later = trace[rounds - 2 * span : rounds].reshape(2, span).mean(1)
            if (is_steady := later - earlier < STEADY) or warmup >= LONGEST_WARMUP:
                self.method = replace(self.method, num_warmup=warmup)
                self.is_open, self.has_settled = False, bool(is_steady)
                return


def has_mixed(draws: np.ndarray) -> bool:
    """Whether one chain's draws of a site, (draws, ...), are worth enough independent ones."""
    varying = draws.reshape(len(draws), -1)[:, np.ptp(draws, 0).ravel() > 0].astype(float)
    if len(draws) < 4 or not varying.size:  # as when every move was rejected
        return False
    halves = varying[len(draws) % 2 :].reshape(2, len(draws) // 2, -1)
    with np.errstate(all="ignore"):
        sizes = effective_sample_size(halves)
    return bool(np.median(np.where(sizes > 0, sizes, np.inf)) >= FEWEST_EFFECTIVE)
