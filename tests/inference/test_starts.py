"""The start from the SVD, and the priors that a fit begins with."""

import numpy as np
import pytest
import scipy.sparse as sp

import topicplate as tp
from experiments import simulations
from tests import oracles
from topicplate.inference.drivers import first_topics, starts
from topicplate.inference.drivers.devices import Devices
from topicplate.inference.kernels import plain, table
from topicplate.inference.svd import rough_svd


@pytest.fixture(scope="module")
def planted():
    return simulations.unequal_topics(8, 0, num_words=1000, length=100)


@pytest.mark.parametrize("shape", [(30, 500), (400, 300), (300, 900)])
@pytest.mark.parametrize("true_rank", [3, 12])
def test_the_rough_svd_spans_what_the_dense_one_does(shape, true_rank):
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(shape[0], true_rank)) @ rng.normal(size=(true_rank, shape[1]))
    found, (left, _, right) = rough_svd(sp.csr_array(matrix, dtype="f"), 6), np.linalg.svd(matrix)
    for ours, theirs in zip(found, (left, right.T), strict=True):
        cosines = abs((ours * theirs[:, : min(true_rank, 6)]).sum(0))
        np.testing.assert_allclose(cosines, 1, atol=1e-3)


@pytest.mark.parametrize("threshold", [0, np.inf], ids=["compiled", "in SciPy"])
def test_either_way_of_counting_agrees_with_the_twin(threshold, monkeypatch):
    monkeypatch.setattr(table, "NOT_WORTH_COMPILING", threshold)
    rng = np.random.default_rng(0)
    counts, theta, phi = (
        sp.csr_array(rng.poisson(0.7, (9, 7))),
        rng.random((9, 3)),
        rng.random((7, 3)),
    )
    by_doc, by_word = table.counter(counts, 3, Devices())(theta, phi)
    expected = plain.expected_counts(*counts.tocoo().coords, counts.data, theta, phi.T)
    np.testing.assert_allclose(by_doc, expected[1], rtol=1e-5)
    np.testing.assert_allclose(by_word.T, expected[2], rtol=1e-5)


def test_first_topics_are_drawn_in_proportion_to_their_weights():
    theta, phi = np.array([[0, 1, 3, 0.0]]), np.array([[1, 1, 1, 1], [1, 1, 3, 1.0]])
    tokens = np.zeros(50_000, int)
    z = starts._draw_topics((theta, phi), tokens, tokens, np.random.default_rng(0))
    assert set(z) == {1, 2}
    assert np.mean(z == 1) == pytest.approx(0.4, abs=4 * (0.24 / len(z)) ** 0.5)


@pytest.mark.parametrize("seed", range(3))
def test_a_default_fit_finds_every_topic_and_passes_them(planted, seed):
    fit = tp.fit(tp.LDA(8), planted[0], seed=seed)
    assert len(simulations.found(fit, planted[1])) == 8
    assert (fit.converged, tp.diagnose(fit).reportable) == (True, list(range(8)))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_thirty_topics_of_unequal_size_are_all_found(seed):
    corpus, theta = simulations.unequal_topics(30, seed)
    assert len(simulations.found(tp.fit(tp.LDA(30), corpus, seed=seed), theta)) == 30


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "method"),
    [
        (tp.LDA(8), None),
        (tp.LDA(8), tp.CollapsedGibbs(num_chains=1)),
        (tp.LDA(8), tp.CVB0()),
        (tp.LDA(8), tp.VariationalBayes()),
        (tp.PLSA(8), None),
        (tp.SeededLDA(8, [["0"]]), tp.CollapsedGibbs(60, 20)),
    ],
    ids=["default", "one chain", "cvb0", "vb", "plsa", "variant"],
)
def test_words_that_never_occur_hide_no_topic(planted, model, method):
    wide = sp.hstack([planted[0].counts, sp.csr_array((len(planted[0]), 60_000), dtype=int)])
    corpus = tp.Corpus.from_counts(wide, list(map(str, range(wide.shape[1]))))
    assert len(simulations.found(tp.fit(model, corpus, method), planted[1])) == 8


def test_a_learned_prior_starts_below_the_counts():
    counts = sp.csr_array(np.pad(np.full((10, 4), 5), ((0, 0), (0, 996))))
    with pytest.warns(tp.TopicplateWarning, match="too short to learn"):
        fit = tp.fit(tp.LDA(2), counts, tp.CollapsedGibbs(0, 5))
    assert 1000 * fit.eta == pytest.approx(0.1 * 200 / 2)


def test_surplus_topics_are_not_passed_and_the_advice_cures_them(planted):
    fit = tp.fit(tp.LDA(12), planted[0])
    result = tp.diagnose(fit)
    assert result.reportable == sorted(simulations.found(fit, planted[1]))
    assert "report the 8 that replicate" in result.advice
    enough = 12 - sum(result.topics["status"] == "empty")
    assert f"{enough} topics would do" in result.advice
    assert len(tp.diagnose(tp.fit(tp.LDA(enough), planted[0])).reportable) == 8


def test_topics_of_noise_do_not_replicate():
    """Runs that shared a start would agree on these."""
    counts = np.random.default_rng(0).poisson(0.05, (400, 400)) + np.eye(400, dtype=int)
    fit = tp.fit(tp.LDA(6, 0.05, 0.01), counts, tp.CollapsedGibbs(10, 10))
    assert tp.diagnose(fit).reportable == []


def test_a_seeded_topic_starts_as_the_one_that_has_its_seeds(simulated):
    priors, rng = (np.ones((1, 5)), np.full((5, 300), 0.1)), np.random.default_rng(0)
    seeds = (
        simulated.topic_word / simulated.topic_word.sum(0) * (simulated.topic_word > 0.01)
    ).argmax(1)
    priors[1][range(5), seeds] += 0.01  # too little to pull a topic over
    phi = first_topics.found_topics(simulated.corpus.counts, priors, np.ones(500, "f"), rng)[1]
    assert abs(phi.T / phi.sum(0)[:, None] - simulated.topic_word).sum(1).max() < 0.5


def test_the_search_for_a_temperature_starts_without_the_held_out_tokens(simulated, monkeypatch):
    seen, found_topics = [], starts.found_topics
    monkeypatch.setattr(
        starts,
        "found_topics",
        lambda counts, *more: seen.append(counts.sum()) or found_topics(counts, *more),
    )
    fit = tp.fit(tp.PLSA(5), simulated.corpus)
    assert seen == [pytest.approx(0.9 * simulated.corpus.counts.sum(), rel=0.01)]
    assert oracles.matched_distances(fit.topic_word, simulated.topic_word).max() < 0.2
