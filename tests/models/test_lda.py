import jax
import numpy as np
import pytest
from numpyro.distributions import Categorical
from scipy.special import softmax

import topicplate as tp
from tests import oracles
from tests.oracles import LEVEL, goodness_of_fit


def test_the_program_is_the_polya_urn():
    data = tp.Data(2, 3, np.array([0, 0, 1, 1, 1]), np.array([0, 1, 1, 1, 2]))
    model = tp.LDA(2, [0.2, 1.0], [0.1, 0.5, 2.0])
    alpha, eta = np.tile(model.alpha, (2, 1)), np.tile(model.eta, (2, 1)).T
    expected = oracles.urn_posterior(data.doc, data.word, alpha, eta)
    np.testing.assert_allclose(softmax(oracles.program_log_joint(model, data)), expected)


def test_simulated_tokens_follow_the_simulated_parameters():
    lengths = [30_000, 0, 20_000]
    corpus, sites = simulation = tp.simulate(
        tp.LDA(3, 1.0, 1.0), num_documents=3, document_length=lengths, vocabulary_size=7
    )
    np.testing.assert_array_equal(corpus.counts.sum(1), lengths)
    joint = simulation.doc_topic[2, :, None].astype(float) * simulation.topic_word
    assert goodness_of_fit((sites["z"] * 7 + sites["w"])[30_000:], joint.ravel()) > LEVEL
    np.testing.assert_array_equal(corpus.counts[[0]].toarray()[0], np.bincount(sites["w"][:30_000]))


def test_indexed_categorical_is_the_categorical_of_the_indexed_rows():
    table, index = (
        np.array([[0.0, 0.5, 0.0, 0.5, 0.0], [0.1, 0.2, 0.3, 0.1, 0.3]]),
        np.array([1, 0]),
    )
    ours, value = tp.IndexedCategorical(table, index), np.array([4, 3])
    np.testing.assert_allclose(
        ours.log_prob(value), Categorical(table[index]).log_prob(value), 1e-6
    )
    assert set(ours.sample(jax.random.key(0), (5000,))[:, 1].tolist()) == {1, 3}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((0,), "num_topics must be a whole number of at least 1"),
        ((2.5,), "num_topics"),
        ((2, 0), "alpha must be positive"),
        ((2, [1, -1]), "alpha must be positive"),
        ((2, [1, 1, 1]), "alpha has 3 entries"),
        ((2, "auto"), "None to learn it"),
        ((2, 1, float("nan")), "eta must be positive"),
        ((2, 1, 1e-30), "eta must lie from"),
    ],
)
def test_bad_settings_are_refused(arguments, cause):
    with pytest.raises(tp.InputError, match=cause):
        tp.LDA(*arguments)
