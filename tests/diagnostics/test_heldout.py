import numpy as np
import pytest
from scipy import stats
from scipy.special import gammaln, logsumexp

import topicplate as tp
from experiments.benchmarks import yardstick
from tests import oracles
from topicplate.corpus.counting import hold_out


def test_perplexity_matches_a_plain_numpy_scorer():
    corpus, _ = tp.simulate(
        tp.LDA(4, 0.1, 0.05), num_documents=300, document_length=60, vocabulary_size=200
    )
    train, test = corpus.split(0.3)
    fit = tp.fit(tp.LDA(4, alpha=0.1), train, tp.CollapsedGibbs(50, 20))
    seen, unseen = hold_out(test.counts, 0.5, np.random.default_rng(0))
    expected = yardstick.perplexity(fit.topic_word, seen, unseen)
    assert tp.perplexity(fit, test) == pytest.approx(expected, rel=1e-4)


def test_six_equally_likely_words_give_a_perplexity_near_six(themed_fit, texts):
    assert 5.8 < tp.perplexity(themed_fit, texts) < 6.2


def test_documents_of_unknown_words_cannot_be_scored(themed_fit):
    with pytest.raises(tp.InputError, match="too few words"):
        tp.perplexity(themed_fit, ["zebra"])


PHI, ALPHA = np.random.default_rng(0).dirichlet(np.full(5, 0.4), 3), np.array([0.2, 0.5, 1.0])
DOCUMENT = np.array([0, 0, 1, 3, 4, 4])


def enumerated_evidence():
    z = oracles.assignments(3, len(DOCUMENT))
    counts = (z[..., None] == np.arange(3)).sum(1)
    prior = (
        (gammaln(ALPHA + counts) - gammaln(ALPHA)).sum(1)
        - gammaln(ALPHA.sum() + 6)
        + gammaln(ALPHA.sum())
    )
    return logsumexp(prior + np.log(PHI[z, DOCUMENT]).sum(1))


@pytest.mark.parametrize("estimator", ["ais", "left-to-right"])
def test_whole_document_estimators_match_enumeration_within_their_stated_error(estimator):
    copies = np.tile(np.bincount(DOCUMENT), (200, 1))
    score = tp.heldout(PHI, copies, estimator, alpha=ALPHA, num_particles=64)
    error = abs(score.log_likelihood - 200 * enumerated_evidence())
    assert error < stats.norm.isf(oracles.LEVEL / 2) * score.monte_carlo_error
    assert error < 200 * 0.03  # left-to-right redraws a token once, short of the posterior
    if estimator == "ais":  # the copies' spread tests the stated error, to about 6%
        spread = score.by_document.std() * np.sqrt(200)
        assert spread == pytest.approx(score.monte_carlo_error, rel=0.2)


@pytest.mark.parametrize("estimator", ["left-to-right", "ais"])
def test_with_one_topic_ragged_documents_are_scored_exactly(estimator):
    counts = np.array([[1, 0, 0, 2, 0], [0] * 5, [60, 30, 50, 9, 1]])
    score = tp.heldout(PHI[:1], counts, estimator)
    np.testing.assert_allclose(score.by_document, counts @ np.log(PHI[0]), atol=1e-3)


def test_unknown_tokens_are_counted_and_a_bare_matrix_scores_as_its_fit(themed_fit):
    texts = ["apple pear plum zebra", "harp oboe cello yak yak", "gear wheel"]
    score = tp.heldout(themed_fit, texts)
    bare = tp.heldout(
        7 * themed_fit.topic_word, texts, alpha=themed_fit.alpha, vocabulary=themed_fit.vocabulary
    )
    assert score.unknown_tokens == bare.unknown_tokens == 3
    assert bare.perplexity == pytest.approx(score.perplexity)


def test_a_bare_matrix_finds_its_words_by_name_and_never_by_guess(themed_fit, texts):
    expected, words = tp.perplexity(themed_fit, texts), themed_fit.vocabulary
    numbers = {word: words.index(word) for word in reversed(words)}  # as scikit-learn's vocabulary_
    for matrix, vocabulary in (
        (themed_fit.topic_word, numbers),
        (themed_fit.topic_word_frame(), None),
    ):
        score = tp.heldout(matrix, texts, alpha=themed_fit.alpha, vocabulary=vocabulary)
        assert score.perplexity == pytest.approx(expected)
    for documents in texts, [list(words)]:
        with pytest.raises(tp.InputError, match="give the matrix's vocabulary"):
            tp.heldout(themed_fit.topic_word, documents)


def test_the_standard_error_is_that_of_a_bootstrap_over_documents(simulated, simulated_fit):
    score = tp.heldout(simulated_fit, simulated.corpus)
    rows = np.random.default_rng(0).integers(500, size=(2000, 500))
    replicates = np.exp(-score.by_document[rows].sum(1) / score.lengths[rows].sum(1))
    assert score.standard_error == pytest.approx(replicates.std(), rel=0.06)
