"""The marginal likelihood of whole documents under fixed topics, with its Monte Carlo error.

Annealed importance sampling (Neal 2001) moves the prior here, and not the likelihood. It starts
from a Dirichlet so narrow that theta is the document's folded-in proportions, where p(w) is a plain
product, and widens that to Dirichlet(alpha). The assignments are near their posterior all the way.
Tempering the likelihood would drag them there from the prior, in steps that shrink with the length.

That alone comes out low, with weights that agree, if the particles never leave their start. So
others begin under Dirichlet(alpha) and go the other way, and the two sets must meet.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.optimize import brentq
from scipy.special import expit, gammaln, logsumexp

from topicplate.inference.fold_in import FoldIn
from topicplate.inference.kernels import evidence, native
from topicplate.inference.kernels.evidence import Document, Particles
from topicplate.inference.kernels.layout import from_kernel, to_kernel
from topicplate.inference.kernels.threads import threads

FEWEST_PARTICLES = 16  # fewer say too little of their own spread
STEPS_AT_ONCE = 32
FEWEST_STEPS, MOST_STEPS = 64, 8192
# A document is annealed ever more slowly until its error is under this over √particles.
TOLERANCE = 1.2
NARROWEST = 1e9  # times a document's own counts: a prior beside which float32 cannot see them
NUM_CHECKED = 32  # about how many documents left-to-right is checked on


class Evidence(NamedTuple):
    by_document: np.ndarray  # log p(w)
    error: float  # of their sum: the root mean square, of bias and spread together


def annealed(
    topics: FoldIn, counts: sp.csr_array, num_particles: int, rng: np.random.Generator
) -> Evidence:
    estimates, variances, excesses = _annealed(topics, counts, num_particles, rng)
    return Evidence(estimates, math.sqrt(_squared_error(variances, excesses)))


def left_to_right(
    topics: FoldIn, counts: sp.csr_array, num_particles: int, rng: np.random.Generator
) -> Evidence:
    """Its particles share a bias that their spread cannot show, so annealing measures the error.

    That takes a sample of the documents, each with a chance in proportion to its length.
    """
    alpha = to_kernel(topics.alpha)

    def score(row: int, rng: np.random.Generator) -> float:
        document, particles = _lay_out(topics, counts, row, num_particles, rng)
        found = evidence.left_to_right(
            document, topics.phi, alpha, particles, native.random_key(rng)
        )
        return np.log(np.asarray(found, float)).sum()

    lengths = counts.sum(1)
    with threads() as pool:
        estimates = np.array(list(pool.map(score, range(len(lengths)), rng.spawn(len(lengths)))))
    estimates += counts @ np.log(topics.scale)

    chances = np.minimum(NUM_CHECKED * lengths / lengths.sum(), 1)
    rows = np.flatnonzero(rng.random(len(chances)) < chances)
    references, variances, excesses = _annealed(topics, counts[rows], num_particles, rng)
    chances = chances[rows]
    errors = (estimates[rows] - references) / chances
    doubt = (1 - chances) @ errors**2 + _squared_error(variances / chances**2, excesses / chances)
    return Evidence(estimates, math.sqrt(errors.sum() ** 2 + doubt))


def _squared_error(variances: np.ndarray, excesses: np.ndarray) -> float:
    """Of a sum of annealed estimates. A bias too small to see in one document adds up over many.

    Widening alone is never high on average, however badly it mixes. So the estimates' excess over
    it bounds their bias, as far as that excess passes two of its own standard errors.
    """
    return variances.sum() + max(excesses.sum() ** 2 - 4 * excesses @ excesses, 0)


def _annealed(
    topics: FoldIn, counts: sp.csr_array, num_particles: int, rng: np.random.Generator
) -> np.ndarray:
    """Each document's estimate, its variance, and its excess over widening alone, as three rows."""
    alpha, lengths = topics.alpha, counts.sum(1)
    # The prior is added again, since a mode may have zeros and the path must cover every z.
    centres = lengths[:, None] * topics.proportions(counts, alpha) + alpha

    def score(row: int, rng: np.random.Generator) -> tuple[float, float, float]:
        document, particles = _lay_out(topics, counts, row, num_particles, rng)
        run = partial(_log_ratios, topics, document, particles, centres[row], rng)
        words, sizes = np.unique(document.words[: document.length], return_counts=True)
        narrow = sizes @ np.log(centres[row] @ topics.topic_word[:, words] / centres[row].sum())
        steps = min(max(math.isqrt(lengths[row]), FEWEST_STEPS), MOST_STEPS)
        while True:
            widening = _narrowness(steps)
            settling = np.zeros(len(widening) - 1)  # the way back must start from the posterior
            low, high = run(widening), -run(np.append(settling, widening[::-1]))
            estimate, variance = _bridge(low, high)
            if variance * len(low) < TOLERANCE**2 or steps == MOST_STEPS:
                return narrow + estimate, variance, estimate - logsumexp(low, b=1 / len(low))
            steps = min(4 * steps, MOST_STEPS)

    with threads() as pool:
        return np.transpose(list(pool.map(score, range(len(lengths)), rng.spawn(len(lengths)))))


def _narrowness(steps: int) -> np.ndarray:
    """From infinity to zero, slowly at the end, where a sparse prior empties small topics."""
    time = np.linspace(0, 1, steps + -steps % STEPS_AT_ONCE + 1)
    return (1 - time) ** 3 / np.maximum(time, 1 / NARROWEST)


def _log_ratios(
    topics: FoldIn,
    document: Document,
    particles: Particles,
    centre: np.ndarray,
    rng: np.random.Generator,
    narrowness: np.ndarray,
) -> np.ndarray:
    """Each particle's log weight along the priors alpha + `narrowness` × `centre`.

    The mean weight is p(w) under the last prior over p(w) under the first.
    """
    alpha, log_weights = topics.alpha, np.zeros(len(particles.counts))

    def log_prior(counts: np.ndarray, narrowness: np.ndarray) -> np.ndarray:
        """log p(z), from counts (steps, particles, K)."""
        priors = alpha + narrowness[:, None, None] * centre
        # At the limit even float64 would lose the difference of the gamma functions.
        limit = counts @ np.log(centre / centre.sum())
        is_limit = narrowness[:, None] > NARROWEST / 2
        return np.where(is_limit, limit, _log_beta(priors + counts) - _log_beta(priors))

    for first in range(0, len(narrowness) - 1, STEPS_AT_ONCE):
        these = narrowness[first : first + STEPS_AT_ONCE + 1]
        priors = to_kernel(alpha + these[:-1, None] * centre)
        particles, counts = evidence.sweeps(
            document, topics.phi, priors, particles, native.random_key(rng)
        )
        if these.any():
            counts = from_kernel(counts, len(alpha)).astype(float)
            log_weights += (log_prior(counts, these[1:]) - log_prior(counts, these[:-1])).sum(0)
    return log_weights


def _bridge(low: np.ndarray, high: np.ndarray) -> tuple[float, float]:
    """Bennett's (1976) estimate from the log weights of the two directions, and its variance."""
    both = np.concatenate([low, high])
    estimate = brentq(lambda x: np.tanh((both - x) / 2).sum(), both.min() - 1, both.max() + 1)
    information = (expit(both - estimate) * expit(estimate - both)).sum()
    variance = max(1 / max(information, 1e-300) - 4 / len(both), 0)
    # If the two do not overlap, all we know is that the truth lies between them.
    return estimate, min(variance, np.mean((both - estimate) ** 2))


def _log_beta(concentrations: np.ndarray) -> np.ndarray:
    return gammaln(concentrations).sum(-1) - gammaln(concentrations.sum(-1))


def _lay_out(
    topics: FoldIn, counts: sp.csr_array, row: int, num_particles: int, rng: np.random.Generator
) -> tuple[Document, Particles]:
    """A document's tokens in a random order, and particles that have assigned none of them."""
    cells = slice(*counts.indptr[row : row + 2])
    tokens = rng.permutation(np.repeat(counts.indices[cells], counts.data[cells]))
    return evidence.lay_out(tokens, max(num_particles, FEWEST_PARTICLES), topics.phi)
