"""The regression behind `effects`: a topic's mean share, with an interval that covers.

The mean. Document d's share m_d has the mean μ_d = logistic(x_d · β), fitted by quasi-likelihood
(Papke and Wooldridge 1996). With one factor that gives each level its plain mean. To first order,
an average of predictions moves by Σ_d h_d e_d when the shares move by e.

Its variance is estimated in two ways from the residuals e, with s_d² = μ_d (1 - μ_d):

    pooled     within Σ_d (h_d s_d)² + between Σ_clusters (Σ_d h_d s_d)²
    sandwich   Σ_clusters (Σ_d h_d e_d)²

The first takes its two dispersions from all documents. The second assumes nothing, but is far too
small for a few documents that happen to lack the topic, as most do. So it gets a weight that grows
with the number of clusters behind the estimate, and falls as the topic's tail gets heavier.

Shrinkage. m is a posterior mean, with variance v, pulled a share λ of the way to what the prior
expects: λ = mean v / (mean v + the variance of m about that). What the regression finds beyond the
prior's own design is divided by 1 - λ, and so is its error.

The intervals are Wilson's for a share, and Newcombe's (1998) for a difference of two. They take the
variance at each end of the interval and not at the estimate, so they are lopsided near zero.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, stdtrit

from topicplate.diagnostics.clusters import Clusters
from topicplate.errors import InputError

EDGE = 1e-6  # shares are kept this far from 0 and 1, where the logit has no end
MISFIT = 0.5  # how far the pooled variance is thought to be off, as a share of itself
MOST_STEPS, LONGEST_STEP = 100, 4.0  # of Newton's method; the second in logits


@dataclass(frozen=True)
class Mean:
    """Each topic's mean share over some documents, as the regression predicts it."""

    share: np.ndarray  # (K,), with the prior's pull undone
    spread: np.ndarray  # (K,): μ (1 - μ) before that
    slope: np.ndarray  # (K, columns): h_d = slope · x_d
    point: np.ndarray  # (columns,): the same for a linear regression, whatever the topic


class ShareRegression:
    """`basis` has orthonormal columns, and `prior` is the design that the model's prior knew."""

    def __init__(
        self,
        shares: np.ndarray,
        variances: np.ndarray,
        basis: np.ndarray,
        prior: np.ndarray,
        clusters: Clusters,
    ) -> None:
        self.basis, self.clusters = basis, clusters
        surprise = shares - prior @ np.linalg.lstsq(prior, shares)[0]
        self.inflation = 1 + variances.mean(0) / np.mean(surprise**2, 0).clip(1e-30)  # 1 / (1 - λ)
        if self.inflation.min() > 100:
            raise InputError(
                "the documents say next to nothing of their own topics, so no effect shows"
            )
        self.pull = (self.inflation - 1)[:, None] * (surprise.T @ basis)

        shares = shares.clip(EDGE, 1 - EDGE)
        rows, places, sizes = np.unique(basis, axis=0, return_inverse=True, return_counts=True)
        fits = [_logistic(rows, sizes, np.bincount(places, topic) / sizes) for topic in shares.T]
        self.coefficients, self.inverses = map(np.array, zip(*fits, strict=True))
        means = expit(self.coefficients @ basis.T)
        noises = [_noise(basis, clusters, *pair) for pair in zip(shares.T, means, strict=True)]
        self.pooled, self.sandwich, self.kurtosis, self.freedom = map(
            np.array, zip(*noises, strict=True)
        )

    def mean(self, rows: np.ndarray, weights: np.ndarray) -> Mean:
        """Over these rows of the design, with weights that sum to one."""
        predicted = expit(rows @ self.coefficients.T)
        gradient = (weights * (predicted * (1 - predicted)).T) @ rows
        slope, fitted = np.matvec(self.inverses, gradient), weights @ predicted
        share = (fitted + np.vecdot(slope, self.pull)).clip(0)
        return Mean(share / share.sum(), fitted * (1 - fitted), slope, weights @ rows)

    def share(self, mean: Mean, prob: float) -> np.ndarray:
        """Rows of the estimate and the two ends of its interval."""
        variance = self._variance(mean.slope, mean.point)
        return np.array([mean.share, *self._wilson(mean, variance, prob)])

    def difference(self, mean: Mean, baseline: Mean, prob: float) -> np.ndarray:
        """The same for one mean less another."""
        variance = self._variance(mean.slope - baseline.slope, mean.point - baseline.point)
        # What the two errors have in common cancels, and each takes its part of the rest.
        own, other = (_quadratic(self.pooled, side.slope) for side in (mean, baseline))
        low, high = self._wilson(mean, variance * own / (own + other), prob)
        base_low, base_high = self._wilson(baseline, variance * other / (own + other), prob)
        below = np.hypot(mean.share - low, base_high - baseline.share)
        above = np.hypot(high - mean.share, baseline.share - base_low)
        return mean.share - baseline.share + np.array([0 * below, -below, above])

    def _variance(self, slope: np.ndarray, point: np.ndarray) -> np.ndarray:
        influence = self.clusters.sum(self.basis @ point) ** 2
        num_clusters = influence.sum() ** 2 / np.sum(influence**2).clip(1e-300)  # in effect
        trust = num_clusters / (num_clusters + (self.kurtosis - 1).clip(2) / MISFIT**2)
        pooled, sandwich = _quadratic(self.pooled, slope), _quadratic(self.sandwich, slope)
        return self.inflation**2 * (trust * sandwich + (1 - trust) * pooled)

    def _wilson(self, mean: Mean, variance: np.ndarray, prob: float) -> np.ndarray:
        """The two roots μ of (share - μ)² = c μ (1 - μ)."""
        quantile = stdtrit(self.freedom, (1 + min(prob, 1 - 1e-12)) / 2)
        c, share = quantile**2 * variance / mean.spread.clip(1e-300), mean.share
        reach = np.sqrt(c * share * (1 - share) + c**2 / 4)
        return ((share + c / 2 + np.array([-reach, reach])) / (1 + c)).clip(0, 1)


def _quadratic(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.vecdot(vectors, np.matvec(matrices, vectors)).clip(1e-300)


def _logistic(
    rows: np.ndarray, sizes: np.ndarray, shares: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """β, and the inverse of the information, given each distinct row's mean share."""
    beta = (sizes * logit(sizes @ shares / sizes.sum())) @ rows  # the same mean everywhere
    for _ in range(MOST_STEPS):
        means = expit(rows @ beta)
        information = (rows.T * (sizes * means * (1 - means))) @ rows
        inverse = np.linalg.inv(information + 1e-13 * np.eye(len(beta)))
        step = inverse @ ((sizes * (shares - means)) @ rows)
        reach = abs(rows @ step).max()
        beta += step * LONGEST_STEP / max(reach, LONGEST_STEP)
        if reach < 1e-6:
            break
    return beta, inverse


def _noise(
    basis: np.ndarray, clusters: Clusters, shares: np.ndarray, means: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float, float]:
    """The covariance of Σ_d x_d e_d, pooled and by the sandwich; a kurtosis; degrees of freedom."""
    residuals, scales = shares - means, np.sqrt(means * (1 - means))
    sizes, freedom = clusters.sizes, clusters.freedom
    squares = clusters.sum(residuals) ** 2 / sizes
    # What a unit of each dispersion adds to each cluster's square.
    of_within, of_between = clusters.sum(scales**2) / sizes, clusters.sum(scales) ** 2 / sizes
    within = 0.0
    if clusters.freedom_within >= 1:
        room = clusters.freedom_within * np.average(of_within, weights=sizes - 1)
        within = max(residuals @ residuals - squares.sum(), 0) / room
    between = max(squares.sum() - within * freedom @ of_within, 0) / (freedom @ of_between)

    scaled = basis * scales[:, None]
    totals = clusters.sum(scaled)
    scores = clusters.sum(basis * residuals[:, None]) / np.sqrt(freedom.clip(0.1))[:, None]
    expected = sizes * between + within + 1e-150
    return (
        within * scaled.T @ scaled + between * totals.T @ totals,
        scores.T @ scores,
        np.mean(squares**2) / max(np.mean(squares) ** 2, 1e-300),
        max((freedom @ expected) ** 2 / (freedom @ expected**2), 1),  # Satterthwaite's
    )
