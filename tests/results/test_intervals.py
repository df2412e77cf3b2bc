import numpy as np
import pytest
from scipy import stats

import topicplate as tp
from experiments import simulations
from topicplate.results.intervals import quantiles


def test_with_one_topic_they_are_those_of_the_exact_posterior():
    fit = tp.fit(tp.LDA(1, 1, 0.5), np.array([[6, 3, 0]]), tp.CollapsedGibbs(0, 5))
    (low, high), a = fit.interval(prob=0.8), np.array([6.5, 3.5, 0.5])
    np.testing.assert_allclose([low[0], high[0]], stats.beta.interval(0.8, a, 10.5 - a), rtol=1e-4)
    assert fit.interval(prob=0.8, at=(0, 2)) == (low[0, 2], high[0, 2])


@pytest.mark.parametrize("chance", [0.01, 0.3, 0.9, 0.99])
@pytest.mark.parametrize("was_counted", [True, False])
def test_a_word_with_one_token_gets_its_exact_interval(chance, was_counted):
    prior, mass, weights = 0.05, 500.0, np.array([1 - chance, chance])
    parts = stats.beta(prior + np.arange(2), mass - prior - np.arange(2))
    mean = weights @ parts.mean()
    variance = weights @ (parts.var() + parts.mean() ** 2) - mean**2
    ends = quantiles([0.05, 0.95], mean, variance, prior, mass, was_counted * weights[0])
    np.testing.assert_allclose([weights @ parts.cdf(end) for end in ends], [0.05, 0.95], atol=1e-3)


def test_they_cover_the_truth_for_small_entries_and_large():
    """Each kind has over 2,000 entries, so chance moves its rate by about 0.7 points."""
    runs = [simulations.coverage(None, 5, 500, 60, 1000, seed) for seed in range(2)]
    for kind in runs[0]:
        assert 0.87 < np.hstack([run[kind] for run in runs]).mean() < 0.93, kind


@pytest.mark.parametrize(
    ("method", "cause"), [(tp.VariationalBayes(), "too narrow"), (tp.CVB0(), "finds a point")]
)
def test_a_method_whose_intervals_would_not_cover_names_one_whose_do(texts, method, cause):
    with pytest.raises(tp.InputError, match=f"{cause}.*CollapsedGibbs"):
        tp.fit(tp.LDA(3), texts, method).interval()
