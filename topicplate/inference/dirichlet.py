"""The Dirichlet-multinomial on a table of assignments: its density, and its best prior."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import digamma, gammaln
from threadpoolctl import ThreadpoolController

from topicplate.models.concentration import LARGEST, SMALLEST

# A weak Gamma(1.1, 1) hyperprior keeps a learned concentration off zero and infinity, where the
# likelihood alone would take it for an unused topic or a tiny corpus.
HYPER_SHAPE, HYPER_RATE = 1.1, 1.0
FIXED_POINT_STEPS = 10

_libraries = cache(ThreadpoolController)


type AddUp = Callable[[Any], Any]  # over the processes that share the documents


def alone(value: Any) -> Any:
    return value


class Occupied(NamedTuple):
    """The cells of a (rows, K) table of counts that are not zero, in order."""

    row: np.ndarray
    topic: np.ndarray
    size: np.ndarray

    @classmethod
    def of(cls, flat_table: np.ndarray, columns: int) -> Occupied:
        cell = np.flatnonzero(flat_table != 0)
        row = cell // columns
        return cls(row, cell - row * columns, flat_table[cell].astype(np.int64))


def log_normaliser(prior: np.ndarray) -> float:
    """The constant of a Dirichlet's log density."""
    return float(gammaln(prior.sum()) - gammaln(prior).sum())


def log_rising(prior: np.ndarray | float, count: np.ndarray) -> float:
    """Σ log Γ(prior + count) / Γ(prior)."""
    return float(np.sum(gammaln(prior + count) - gammaln(prior)))


def log_rising_by_group(prior: np.ndarray, group: np.ndarray, count: np.ndarray) -> float:
    """`log_rising(prior[group], count)`, with each distinct term computed once."""
    if (prior == prior[0]).all():
        group = np.zeros_like(group)
    group, count, times = _distinct(group, count)
    return float(np.sum(times * (gammaln(prior[group] + count) - gammaln(prior[group]))))


def learn(
    prior: np.ndarray,
    group: np.ndarray,
    count: np.ndarray,
    totals: np.ndarray,
    copies: int = 1,
    add_up: AddUp = alone,
) -> np.ndarray:
    """Raise the evidence for a concentration by the fixed-point iteration of Minka (2000).

    Each occupied cell has a `count` and takes `prior[group]`; `totals` has the number of draws
    from each multinomial. The Dirichlet repeats each entry of `prior` `copies` times.
    """
    group, count, times = _distinct(group, count)
    totals, total_times = np.unique(totals, return_counts=True)
    for _ in range(FIXED_POINT_STEPS):
        gains = times * (digamma(prior[group] + count) - digamma(prior[group]))
        mass = copies * prior.sum()
        cost = copies * np.sum(total_times * (digamma(mass + totals) - digamma(mass)))
        gain, cost = add_up(np.bincount(group, gains, len(prior))), add_up(cost)
        prior = np.maximum((prior * gain + HYPER_SHAPE - 1) / (cost + HYPER_RATE), SMALLEST)
    return prior


def maximise(prior: np.ndarray, mean_log: np.ndarray, copies: int = 1) -> np.ndarray:
    """The concentration that best explains points whose logarithms average `mean_log`.

    The search starts from `prior` and only climbs. `copies` is as in `learn`.
    """

    def loss(log_prior: np.ndarray) -> tuple[float, np.ndarray]:
        a = np.exp(log_prior)
        value = gammaln(copies * a.sum()) / copies - gammaln(a).sum() + a @ mean_log
        return -value, -a * (digamma(copies * a.sum()) - digamma(a) + mean_log)

    bounds = [np.log([SMALLEST, LARGEST])] * len(prior)
    with _libraries().limit(limits=1, user_api="blas"):  # its threads would spin against ours
        return np.exp(minimize(loss, np.log(prior), jac=True, bounds=bounds).x)


def _distinct(group: np.ndarray, count: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct (group, count) pairs, and how many times each occurs."""
    base = count.max() + 1
    keys = group * base + count
    if keys.max() <= 4 * len(keys):  # then counting is quicker than sorting
        times = np.bincount(keys)
        pairs = np.flatnonzero(times)
        return pairs // base, pairs % base, times[pairs]
    pairs, times = np.unique(keys, return_counts=True)
    return pairs // base, pairs % base, times
