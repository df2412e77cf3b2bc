"""The estimators of whole documents, against an exact answer for documents of any length."""

import numpy as np
import pytest
from scipy import stats
from scipy.linalg import block_diag
from scipy.special import gammaln, logsumexp

import topicplate as tp
from tests import oracles
from topicplate.inference import evidence

LIMIT = stats.norm.isf(oracles.LEVEL / 2)
WORDS = 30  # of each pair of topics


def paired_topics(num_pairs, likeness, rng):
    """Topics 2i and 2i + 1 share their words, and no other topic has those."""
    return block_diag(*rng.dirichlet(np.full(WORDS, likeness), (num_pairs, 2)))


def exact_evidence(phi, counts, alpha):
    """Within a pair, z matters only through how many tokens the first topic has: sum over that."""
    total = gammaln(len(phi) * alpha) - gammaln(len(phi) * alpha + counts.sum())
    for pair in np.split(phi, len(phi) // 2):
        log_sums = np.zeros(1)
        for word in np.repeat(np.arange(len(counts)), counts * pair.any(0)):
            first, second = np.log(pair[:, word])
            log_sums = np.logaddexp(
                np.append(-np.inf, log_sums + first), np.append(log_sums + second, -np.inf)
            )
        rising = gammaln(alpha + np.arange(len(log_sums))) - gammaln(alpha)
        total += logsumexp(log_sums + rising + rising[::-1])
    return total


def documents(phi, lengths, rng):
    theta = rng.dirichlet(np.full(len(phi), 0.2), len(lengths))
    return rng.multinomial(lengths, theta @ phi)


@pytest.mark.parametrize("estimator", ["ais", "left-to-right"])
@pytest.mark.parametrize("alpha", [0.01, 1.0])
def test_long_documents_are_scored_within_the_stated_error(estimator, alpha):
    rng = np.random.default_rng(0)
    phi = paired_topics(4, 0.5, rng)
    counts = documents(phi, [3000, 0, 1500], rng)
    score = tp.heldout(phi, counts, estimator, alpha=alpha, num_particles=1)
    exact = [exact_evidence(phi, row, alpha) for row in counts]
    assert abs(score.log_likelihood - sum(exact)) < LIMIT * score.monte_carlo_error
    assert score.monte_carlo_error < (1 if estimator == "ais" else 10)
    assert score.by_document[1] == 0


@pytest.mark.parametrize("is_cut_short", [False, True])
def test_equal_topics_which_hold_the_particles_near_their_start(is_cut_short, monkeypatch):
    """Theta then does not matter. Annealing one way only comes out low, and sure of itself."""
    if is_cut_short:
        monkeypatch.setattr(evidence, "MOST_STEPS", evidence.FEWEST_STEPS)
    rng = np.random.default_rng(0)
    words = rng.dirichlet(np.ones(WORDS))
    counts = rng.multinomial(400, words, 4)
    score = tp.heldout(np.tile(words, (2, 1)), counts, "ais", alpha=0.1)
    error = score.log_likelihood - counts.sum(0) @ np.log(words)
    assert abs(error) < LIMIT * score.monte_carlo_error
    assert (score.monte_carlo_error > 1) == is_cut_short


@pytest.mark.parametrize("estimator", ["ais", "left-to-right"])
def test_the_error_covers_a_bias_that_adds_up_over_many_documents(estimator):
    rng = np.random.default_rng(0)
    phi = paired_topics(4, 0.5, rng)
    counts = documents(phi, rng.integers(5, 60, 500), rng)
    score = tp.heldout(phi, counts, estimator, alpha=0.01)
    errors = score.by_document - [exact_evidence(phi, row, 0.01) for row in counts]
    assert abs(errors.sum()) < LIMIT * score.monte_carlo_error
