"""Tables whose rows are Dirichlet distributions: their moments, evidence and best prior."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import digamma, gammaln

from topicplate.inference.svd import one_blas_thread
from topicplate.models.concentration import LARGEST, SMALLEST

# A weak Gamma(1.1, 1) hyperprior keeps a learned concentration off zero and infinity, where the
# likelihood alone would take it for an unused topic or a tiny corpus.
HYPER_SHAPE, HYPER_RATE = 1.1, 1.0
FIXED_POINT_STEPS = 10

type AddUp = Callable[[Any], Any]  # over the processes that share the documents


def alone(value: Any) -> Any:
    return value


@dataclass(frozen=True, eq=False)
class Dirichlets:
    """A table that is known up to a distribution: row r is Dirichlet(prior[r] + counts[r]).

    `prior` may have one row for all. A sampler's counts are mostly zero, and are treated so.
    """

    prior: Any
    counts: Any

    @cached_property
    def occupied(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The row, column and count of each cell that is not zero, in the order of memory."""
        is_turned = self.counts.strides[0] < self.counts.strides[1]
        table = self.counts.T if is_turned else self.counts
        major = (cell := np.flatnonzero(table != 0)) // table.shape[1]
        minor = cell - major * table.shape[1]
        size = table[major, minor].astype(np.int64 if table.dtype.kind in "iu" else np.float64)
        return (minor, major, size) if is_turned else (major, minor, size)

    @cached_property
    def totals(self) -> np.ndarray:
        if self.counts.dtype.kind == "f":
            return self.counts.sum(1, np.float64)
        return np.bincount(self.occupied[0], self.occupied[2], len(self.counts))

    @cached_property
    def mass(self) -> np.ndarray:
        return self.totals + self.prior.sum(1, np.float64)

    @cached_property
    def occupied_prior(self) -> Any:
        """The prior of each occupied cell, or one number if all have the same."""
        row, column, _ = self.occupied
        if len(self.prior) > 1:
            return self.prior[row, column].astype(np.float64)
        shared = self.prior[0].astype(np.float64)
        return shared[0] if (shared == shared[0]).all() else shared[column]

    def mean(self, at: Any = np.s_[:, :]) -> np.ndarray:
        """Of all cells, or of those `at` (rows, columns)."""
        mean = self.counts[at] + np.broadcast_to(self.prior, self.counts.shape)[at]
        mean /= self.mass[at[0]].reshape(-1, 1)
        return mean

    def variance(self, mean: np.ndarray) -> np.ndarray:
        variance = np.subtract(1, mean).astype(np.float32, copy=False)
        variance *= mean
        variance /= self.mass[:, None] + 1
        return variance

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        return draw(np.add(self.counts, self.prior, dtype=np.float64), rng)

    def log_evidence(self) -> float:
        """Σ log B(prior + counts) / B(prior): the log probability of what was counted."""
        (_, column, size), prior = self.occupied, self.occupied_prior
        times: Any = 1
        if len(self.prior) == 1 and size.dtype.kind == "i" and len(size):  # most terms repeat
            column, size, times = _distinct(column * (np.ndim(prior) > 0), size)
            prior = self.prior[0, column].astype(np.float64)
        of_rows = gammaln(self.mass) - gammaln(self.prior.sum(1, np.float64))
        return float(np.sum(times * (gammaln(prior + size) - gammaln(prior))) - of_rows.sum())

    def best_prior(self, by_column: bool, add_up: AddUp = alone) -> np.ndarray:
        """A prior with more evidence, by the fixed-point iteration of Minka (2000).

        It has a number for each column, or else one that all share. The counts must be whole.
        """
        (_, column, size), shared = self.occupied, self.prior[0]
        prior, copies = (shared, 1) if by_column else (shared[:1], len(shared))
        group, size, times = _distinct(column * by_column, size)
        totals, total_times = np.unique(self.totals, return_counts=True)
        for _ in range(FIXED_POINT_STEPS):
            gains = times * (digamma(prior[group] + size) - digamma(prior[group]))
            mass = copies * prior.sum()
            cost = copies * np.sum(total_times * (digamma(mass + totals) - digamma(mass)))
            gain, cost = add_up(np.bincount(group, gains, len(prior))), add_up(cost)
            prior = np.maximum((prior * gain + HYPER_SHAPE - 1) / (cost + HYPER_RATE), SMALLEST)
        return np.tile(prior, (1, copies))


def rounded(prior: np.ndarray, counts: np.ndarray, rng: np.random.Generator) -> Dirichlets:
    """Whole counts with the expected ones as their means. Fractions would look too smooth."""
    return Dirichlets(prior, (counts + rng.random(counts.shape, np.float32)).astype(np.int32))


def draw(concentration: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Gamma(a) = Gamma(a + 1) U^(1/a), which in logarithms does not underflow for small a."""
    with np.errstate(divide="ignore"):
        logs = np.log(rng.gamma(concentration + 1))
        logs -= rng.exponential(size=logs.shape) / concentration
    weights = np.exp(logs - logs.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def log_normaliser(prior: np.ndarray, num_rows: float) -> float:
    """The constant in the log density of so many rows, which share the prior or each have one."""
    return float(num_rows * np.mean(gammaln(prior.sum(1)) - gammaln(prior).sum(1)))


def maximise(prior: np.ndarray, mean_log: np.ndarray, by_column: bool) -> np.ndarray:
    """The prior (1, columns) that best explains points whose logarithms average `mean_log`.

    The search starts from `prior` and only climbs. `by_column` is as in `best_prior`.
    """
    copies = 1 if by_column else prior.shape[1]
    first, mean_log = (
        (prior[0], mean_log) if by_column else (prior[0, :1], mean_log.mean(keepdims=True))
    )

    def loss(log_prior: np.ndarray) -> tuple[float, np.ndarray]:
        a = np.exp(log_prior)
        value = gammaln(copies * a.sum()) / copies - gammaln(a).sum() + a @ mean_log
        return -value, -a * (digamma(copies * a.sum()) - digamma(a) + mean_log)

    bounds = [np.log([SMALLEST, LARGEST])] * len(first)
    with one_blas_thread():
        return np.tile(
            np.exp(minimize(loss, np.log(first), jac=True, bounds=bounds).x), (1, copies)
        )


def _distinct(group: np.ndarray, count: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct (group, count) pairs, and how many times each occurs."""
    base = count.max(initial=0) + 1
    keys = group * base + count
    if keys.max(initial=0) <= 4 * len(keys):  # then counting is quicker than sorting
        times = np.bincount(keys)
        pairs = np.flatnonzero(times)
        return pairs // base, pairs % base, times[pairs]
    pairs, times = np.unique(keys, return_counts=True)
    return pairs // base, pairs % base, times
