"""Credible intervals for the entries of a Dirichlet table, from their means and variances.

Given the tokens' topics, an entry is Beta(prior + count, the rest of its row). With a small prior
that is a spike near zero if the count is zero, and a hump if it is not. No one Beta has both, so
the posterior is taken as a mixture of two.
"""

from typing import Any

import numpy as np
lazy from scipy.optimize.elementwise import find_root
lazy from scipy.special import betainc, betaincinv

NEGLIGIBLE = 1e-3  # the weight under which a part of the mixture is left out
TINY = 1e-300


def quantiles(
    levels: list[float], mean: Any, variance: Any, prior: Any, mass: Any, seen_empty: Any
) -> list[np.ndarray]:
    """The arrays have one shape. `mass` is the row's sum of priors and counts.

    `seen_empty` is the share of the draws with a count of zero. A few dozen draws can miss a
    spike, so the moments' estimate of it is used if that is more. With no `prior` there is none.
    """
    shape, given = np.shape(mean), (mean, variance, prior, mass, seen_empty)
    mean, variance, prior, mass, empty = (np.ravel(a).astype(float) for a in given)
    mean, can_spike = mean.clip(TINY, 1 - 1e-12), (prior > 0) & (prior < mass * (1 - 1e-6))
    implied = _chance_of_no_count(*(a[can_spike] for a in (mean, variance, prior, mass)))
    empty[can_spike], empty[~can_spike] = np.maximum(empty[can_spike], implied), 0
    a, b = _beta(mean, variance)
    is_mixed = (empty > NEGLIGIBLE) & (empty < 1 - NEGLIGIBLE)
    mixture = _mixture(*(x[is_mixed] for x in (empty, mean, variance, prior, mass)))
    found = [betaincinv(a, b, level, out=np.empty(len(a)), where=~is_mixed) for level in levels]
    for level, ends in zip(levels, found, strict=True):
        ends[is_mixed] = _quantile(level, *mixture)
    return [ends.reshape(shape)[()] for ends in found]


def _beta(mean: np.ndarray, variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    limit = mean * (1 - mean)
    mass = limit / np.clip(variance, 1e-12 * limit, (1 - 1e-6) * limit) - 1
    return mean * mass, (1 - mean) * mass


def _chance_of_no_count(
    mean: np.ndarray, variance: np.ndarray, prior: np.ndarray, mass: np.ndarray
) -> np.ndarray:
    """Under the binomial, Poisson or negative binomial that has the count's mean and variance."""
    count = (mean * mass - prior).clip(1e-9)
    spread = (variance * (mass + 1) - mean * (1 - mean)) * mass
    excess = np.maximum(spread / count, np.maximum(1 - count, 1e-9)) - 1
    excess[abs(excess) < 1e-9] = 1e-9
    return np.exp(-count * np.log1p(excess) / excess)


def _mixture(
    empty: np.ndarray, mean: np.ndarray, variance: np.ndarray, prior: np.ndarray, mass: np.ndarray
) -> tuple[np.ndarray, ...]:
    """The spike's weight and Beta, and the Beta of the hump that makes up the two moments."""
    first, second = prior / mass, prior * (prior + 1) / (mass * (mass + 1))
    hump = np.clip((mean - empty * first) / (1 - empty), TINY, 1 - 1e-12)
    spread = (variance + mean**2 - empty * second) / (1 - empty) - hump**2
    least = hump * (1 - hump) / (mass + 1)  # if the count were known
    return empty, prior, mass - prior, *_beta(hump, np.maximum(spread, least))


def _quantile(level: float, *mixture: np.ndarray) -> np.ndarray:
    def excess(log_x: np.ndarray, empty: np.ndarray, *betas: np.ndarray) -> np.ndarray:
        spike, hump = (betainc(a, b, np.exp(log_x)) for a, b in (betas[:2], betas[2:]))
        return empty * spike + (1 - empty) * hump - level

    own = [betaincinv(a, b, level).clip(TINY) for a, b in (mixture[1:3], mixture[3:])]
    low, high = np.log(np.sort(own, 0))  # the mixture's lies between its parts'
    found = find_root(excess, (low, high), args=mixture, tolerances={"xatol": 1e-4}).x
    return np.exp(np.where(np.isnan(found), low, found))
