import jax
import numpy as np
import pytest
import scipy.sparse as sp
from scipy import optimize, stats
from scipy.special import softmax

import topicplate as tp
from tests import oracles
from topicplate.inference import dirichlet
from topicplate.inference.kernels import block, sweep, threads

SHORT = tp.CollapsedGibbs(num_warmup=20, num_samples=10)
TINY = tp.Corpus.from_counts([[2, 1, 0], [1, 0, 1], [0, 2, 0]])


def test_posterior_means_and_log_joint_match_enumeration():
    model, data = tp.LDA(2, [0.3, 1.5], [0.2, 0.5, 1.0]), tp.Data.from_corpus(TINY)
    log_joint = oracles.program_log_joint(model, data)
    phi = np.zeros((2, 3))
    for z, weight in zip(oracles.assignments(2, 7), softmax(log_joint), strict=True):
        table = np.tile(model.eta, (2, 1))
        np.add.at(table, (z, data.word), 1)
        phi += weight * table / table.sum(1, keepdims=True)
    fit = tp.fit(model, TINY, tp.CollapsedGibbs(20, 600, num_chains=16, thinning=3, block_size=2))
    error = fit.chain_topic_word.std(0, ddof=1) / 4
    limit = stats.t.isf(oracles.LEVEL / 12, 15)
    assert (abs(fit.chain_topic_word.mean(0) - phi) < limit * error).all()
    assert abs(fit.traces["log_joint"][..., None] - log_joint).min(-1).max() < 1e-9


@pytest.mark.parametrize("init", [None, "random"])
def test_the_bars_of_griffiths_and_steyvers_are_recovered(init):
    rng = np.random.default_rng(0)
    bars = np.concatenate([np.repeat(np.eye(5), 5, 1), np.tile(np.eye(5), 5)]) / 5
    counts = rng.multinomial(100, rng.dirichlet(np.ones(10), 2000) @ bars)
    fit = tp.fit(tp.LDA(10, alpha=1.0), counts[:1000], tp.CollapsedGibbs(init=init))
    found = {frozenset(map(int, words)) for words in fit.top_words(5)}
    assert found == {frozenset(np.flatnonzero(bar)) for bar in bars}
    assert oracles.matched_distances(fit.topic_word, bars).max() < 0.1


@pytest.mark.slow
def test_priors_are_learned_under_every_seed():
    alpha = [0.8, 0.4, 0.2, 0.1, 0.05]
    corpus, sites = tp.simulate(
        tp.LDA(5, alpha, 0.05), num_documents=800, document_length=100, vocabulary_size=600
    )
    for seed in range(4):
        fit = tp.fit(tp.LDA(5), corpus, seed=seed)
        assert oracles.matched_distances(fit.topic_word, sites["phi"]).max() < 0.2
        # Each estimate rests on some hundreds of occupied cells, so its error is about 5 to 8%.
        np.testing.assert_allclose(np.append(fit.alpha, fit.eta), [*alpha, 0.05], 0.25)


def test_all_chains_sample_under_one_frozen_prior(texts, monkeypatch):
    used, sweeps = [], sweep.sweeps

    def spy(state, tokens, priors, key, first, until):
        used.append((until, np.concatenate([np.ravel(p) for p in priors[:3]]).tobytes()))
        return sweeps(state, tokens, priors, key, first, until)

    monkeypatch.setattr(sweep, "sweeps", spy)
    tp.fit(tp.LDA(4), texts, tp.CollapsedGibbs(100, 20, num_chains=3))
    assert len({prior for until, prior in used if until == 90}) == 3
    assert len({prior for until, prior in used if until > 90}) == 1


def test_the_fixed_point_finds_the_maximum_that_an_optimiser_finds():
    rng = np.random.default_rng(0)
    table = rng.multinomial(30, rng.dirichlet([1.0, 0.3, 0.1], 200))
    alpha = np.ones((1, 3))
    for _ in range(100):
        alpha = tp.Dirichlets(alpha, table).best_prior(by_column=True)

    def loss(log_alpha):
        a = np.exp(log_alpha)
        hyperprior = stats.gamma.logpdf(a, dirichlet.HYPER_SHAPE, scale=1 / dirichlet.HYPER_RATE)
        return -stats.dirichlet_multinomial.logpmf(table, a, 30).sum() - hyperprior.sum()

    np.testing.assert_allclose(alpha[0], np.exp(optimize.minimize(loss, np.zeros(3)).x), rtol=1e-4)


def awkward_corpora():
    rng = np.random.default_rng(0)
    zipf = softmax(-np.log(np.arange(1, 501)))
    yield "one document", rng.multinomial([20_000], zipf)
    yield "three words each", rng.multinomial([3] * 7000, zipf)
    yield "one giant", rng.multinomial([20] * 200 + [20_000], zipf)
    yield "one word is 30%", rng.multinomial([100] * 200, [0.3, *(0.7 * zipf)])
    yield "one token", np.array([[1]])


@pytest.mark.parametrize("counts", [pytest.param(c, id=name) for name, c in awkward_corpora()])
def test_any_shape_of_corpus_mixes_and_keeps_its_counts(counts):
    fit = tp.fit(tp.LDA(9, 0.1, 0.01), counts, tp.CollapsedGibbs(20, 1, num_chains=1))
    assert fit.traces["acceptance"].min() > 0.9
    # With one draw, the posterior means give its counts back.
    by_doc = fit.doc_topic * (counts.sum(1, keepdims=True) + 0.9) - 0.1
    by_word = fit.topic_word * (by_doc.sum(0)[:, None] + 0.01 * counts.shape[1]) - 0.01
    np.testing.assert_allclose(by_word, abs(np.rint(by_word)), atol=1e-6)
    np.testing.assert_allclose(by_word.sum(0), counts.sum(0), atol=1e-6)


@pytest.mark.parametrize("num_topics", [1, 65, 1025])
def test_any_number_of_topics(num_topics):
    fit = tp.fit(tp.LDA(num_topics), TINY, SHORT)
    assert fit.topic_word.shape == (num_topics, 3)
    for table in fit.topic_word, fit.doc_topic, fit.transform(TINY):
        np.testing.assert_allclose(table.sum(1), 1)


def test_label_switching_does_not_blur_the_topics_of_a_tiny_corpus():
    documents = [["cat", "dog"], ["dog", "cat"], ["tax", "law"], ["law", "tax"]]
    fit = tp.fit(tp.LDA(2, 0.5, 0.3), documents, tp.CollapsedGibbs(50, 2000))
    assert sorted(map(sorted, fit.top_words(2))) == [["cat", "dog"], ["law", "tax"]]
    assert abs(fit.topic_word[0] - fit.topic_word[1]).min() > 0.15


def test_the_seed_alone_decides_the_result(texts, monkeypatch):
    def run(seed):
        return tp.fit(tp.LDA(5), texts, SHORT, seed=seed).chain_topic_word

    first = run(1)
    monkeypatch.setattr(threads, "num_cores", lambda: 1)
    np.testing.assert_array_equal(first, run(1))
    assert not np.array_equal(first, run(2))
    assert not np.array_equal(*first)


def test_other_priors_seeds_and_lengths_do_not_recompile(texts, monkeypatch):
    tp.fit(tp.LDA(3), texts, SHORT)
    monkeypatch.setattr(block, "step", None)  # tracing again would call it
    fit = tp.fit(tp.LDA(4, 0.3, 0.2), texts, tp.CollapsedGibbs(7, 33, 3, 25), seed=5)
    assert fit.traces["log_joint"].shape == (3, 2)


def test_it_runs_in_double_precision_mode(texts):
    jax.config.update("jax_enable_x64", True)
    try:
        fit = tp.fit(tp.LDA(3), texts, SHORT)
        np.testing.assert_allclose(fit.transform(texts).sum(1), 1)
    finally:
        jax.config.update("jax_enable_x64", False)


def test_a_warm_up_too_short_to_learn_says_so():
    with pytest.warns(tp.TopicplateWarning, match="too short to learn"):
        tp.fit(tp.LDA(2), TINY, tp.CollapsedGibbs(5, 5))


@pytest.mark.parametrize(
    ("model", "counts", "cause"),
    [
        (tp.LDA(2), np.zeros((3, 4)), "corpus is empty"),
        (tp.LDA(2), np.array([[1, 0.5]]), "word 1 in document 0 is fractional.*tf-idf"),
        (tp.LDA(2, eta=[1, 2, 3]), np.ones((2, 2)), "eta has 3 entries"),
        (tp.LDA(2**15), sp.eye_array(1, 2**16), r"2\^31 cells"),
        (tp.LDA(2), np.array([[2**31]]), "limit is 2"),
        (tp.LDA(2), np.array([[1e30]]), "limit is 2"),
        (tp.LDA, np.ones((2, 2)), "must be a model"),
    ],
)
def test_bad_jobs_are_refused(model, counts, cause):
    with pytest.raises(tp.InputError, match=cause):
        tp.fit(model, counts)
