import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import digamma, gammaln, logsumexp

import topicplate as tp
from tests import oracles
from topicplate.inference.drivers.devices import Devices
from topicplate.inference.drivers.starts import Start
from topicplate.results.fitting import plan

TINY = tp.Corpus.from_counts([[2, 1, 0], [1, 0, 1], [0, 2, 1]])


@pytest.mark.parametrize("batch_size", [None, 2])
@pytest.mark.parametrize("model", [tp.LDA(2, 0.5, 0.5), tp.LDA(3, [0.01, 0.1, 2], [0.01, 1, 0.2])])
def test_the_elbo_is_the_textbook_one_and_lies_below_the_evidence(model, batch_size):
    fit = tp.fit(model, TINY, tp.VariationalBayes(20, 0, batch_size=batch_size))
    gamma = fit.doc_topic * fit.parameters["doc_concentration"][:, None]
    lambda_ = fit.topic_word * fit.parameters["topic_concentration"][:, None]
    log_theta, log_phi = (digamma(q) - digamma(q.sum(1, keepdims=True)) for q in (gamma, lambda_))
    elbo = (TINY.counts.toarray() * logsumexp(log_theta[:, :, None] + log_phi, 1)).sum()
    for prior, table, logs in zip(
        map(np.ravel, oracles.priors_of(model, 3)),
        (gamma, lambda_),
        (log_theta, log_phi),
        strict=True,
    ):
        for q, log in zip(table, logs, strict=True):
            elbo += gammaln(prior.sum()) - gammaln(prior).sum() + (prior - 1) @ log
            elbo += stats.dirichlet(q).entropy()
    assert fit.traces["elbo"][0, -1] == pytest.approx(elbo, abs=1e-3)
    evidence = logsumexp(oracles.program_log_joint(model, tp.Data.from_corpus(TINY)))
    assert fit.traces["elbo"].max() < evidence


def test_with_one_topic_the_elbo_is_the_evidence():
    model = tp.LDA(1, 1.0, 0.3)
    evidence = oracles.program_log_joint(model, tp.Data.from_corpus(TINY))[0]
    assert tp.fit(model, TINY, tp.VariationalBayes()).traces["elbo"][0, -1] == pytest.approx(
        evidence, abs=1e-4
    )


@given(st.integers(0, 2**32 - 1), st.sampled_from([None, 0.001, 0.1, 3.0]), st.integers(2, 8))
def test_the_batch_elbo_never_falls(seed, prior, num_topics):
    pattern = np.random.default_rng(0).random((12, 20)) < 0.4
    counts = np.random.default_rng(seed).geometric(0.3, pattern.shape) * pattern
    method = tp.VariationalBayes(25, 0, num_warmup=seed % 3)
    trace = tp.fit(tp.LDA(num_topics, prior, prior), counts, method, seed=seed).traces["elbo"][0]
    assert np.diff(trace).min() > -1e-5 * abs(trace).max()  # float32 rounding


@pytest.mark.parametrize(
    "method",
    [
        tp.VariationalBayes(num_restarts=4),
        tp.VariationalBayes(num_restarts=4, batch_size=64),
        tp.CVB0(num_restarts=4),
    ],
    ids=["batch", "minibatch", "cvb0"],
)
def test_topics_are_recovered(simulated, method):
    fit = tp.fit(tp.LDA(5), simulated.corpus, method)
    assert fit.converged
    assert oracles.matched_distances(fit.topic_word, simulated.topic_word).max() < 0.15


@pytest.mark.parametrize("batch_size", [None, 128])
@pytest.mark.slow
def test_one_default_start_finds_every_one_of_twenty_topics(batch_size):
    """A random start nearly always merges two of them."""
    truth = tp.simulate(
        tp.LDA(20, 0.1, 0.02), num_documents=1500, document_length=60, vocabulary_size=1000, seed=1
    )
    for seed in range(3):
        fit = tp.fit(
            tp.LDA(20), truth.corpus, tp.VariationalBayes(batch_size=batch_size), seed=seed
        )
        assert oracles.matched_distances(fit.topic_word, truth.topic_word).max() < 0.15


def test_restarts_begin_apart_and_all_above_a_random_start(simulated):
    default, random = (
        tp.fit(tp.LDA(5), simulated.corpus, tp.VariationalBayes(1, 0, 1, 2, init=init))
        for init in (None, "random")
    )
    assert np.ptp(default.traces["elbo"][:, 0]) > 10
    assert (default.traces["elbo"] > random.traces["elbo"]).all()


@pytest.mark.parametrize(
    "counts",
    [[[3]], [[1, 2, 0]], [[2], [0], [1]], np.ones((600, 500)), 1e-9 * np.eye(4), 1e9 * np.eye(4)],
    ids=["one cell", "one document", "one word", "rank one", "tiny", "huge"],
)
@pytest.mark.filterwarnings("ignore::topicplate.errors.TopicplateWarning")
def test_the_default_start_takes_tables_that_have_no_topics_to_find(counts):
    fit = tp.fit(tp.LDA(3), np.array(counts), tp.VariationalBayes(3, 0, 3))
    np.testing.assert_allclose(fit.topic_word.sum(1), 1)
    np.testing.assert_allclose(fit.doc_topic.sum(1), 1)


@pytest.mark.parametrize("method", [tp.VariationalBayes(), tp.CVB0()], ids=["batch", "cvb0"])
@pytest.mark.parametrize("prior", [0.02, 0.5])
def test_learned_priors_end_nearer_the_truth_than_their_start(method, prior):
    corpus, _ = tp.simulate(
        tp.LDA(3, prior, prior), num_documents=500, document_length=100, vocabulary_size=300
    )
    fit = tp.fit(tp.LDA(3), corpus, method)
    halfway = abs(np.log(0.1 / prior)) / 2
    assert abs(np.log(np.append(fit.alpha, fit.eta) / prior)).max() < halfway


def test_cvb0_says_what_it_needs_before_it_runs_out_of_memory():
    with pytest.raises(tp.InputError, match=r"CVB0 needs about [\d,.]+ GB"):
        tp.fit(tp.LDA(2**15), np.ones((1000, 1000)), tp.CVB0())


def test_the_first_minibatch_does_not_erase_the_start_from_the_svd():
    """A step of size one would leave nothing of a word that the minibatch lacks."""
    counts = 5 * np.kron(np.eye(2), np.eye(8) + 1e-9)  # each word is nearly all in one document
    method = tp.VariationalBayes(1, 0, batch_size=2)
    structure, corpus, _ = plan(tp.LDA(2, 0.1, 1e-3), counts, method, Devices())
    problem = method.prepare(structure, corpus, Devices())
    q = method.init(
        None, structure, problem, Start(method, structure, corpus, None, Devices(), 0, 0)
    ).current
    moved = problem.natural_step(q, np.arange(2), corpus.counts[:2], 2, True)[0]
    assert (np.sum(moved.lambda_[2:], 1) > 0.7 * np.sum(q.lambda_[2:], 1)).all()


def test_too_few_passes_of_cvb0_to_learn_the_priors_say_so():
    with pytest.warns(tp.TopicplateWarning, match="too short to learn"):
        tp.fit(tp.LDA(2), TINY, tp.CVB0(10, 0))
