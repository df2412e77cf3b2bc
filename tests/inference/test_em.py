import jax
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpyro.infer.util import log_density

import topicplate as tp
from tests import oracles
from topicplate.inference.drivers.devices import Devices
from topicplate.inference.drivers.optimise import has_settled
from topicplate.inference.drivers.protocol import Stopping
from topicplate.inference.kernels import table, threads
from topicplate.inference.methods.em_steps import Admixture
from topicplate.inference.structure.reading import read_structure
from topicplate.models.aspect import TupleData

FEW = tp.EM(max_iter=8, tol=0)


def weights(seed):
    """A table of one shape, so that it compiles once."""
    rng = np.random.default_rng(seed)
    pattern = np.random.default_rng(0).random((9, 14)) < 0.5
    return rng.gamma(0.7, 10 ** rng.uniform(-2, 2), pattern.shape) * pattern


def density(model, data, values):
    with jax.enable_x64():
        return float(log_density(tp.summed_out(model, data), (), {}, values)[0])


@pytest.mark.parametrize("temperature", [1, 0.7])
def test_one_step_matches_dense_numpy(temperature):
    n, rng = weights(0), np.random.default_rng(1)
    theta, phi = rng.dirichlet(np.ones(3), 9), rng.dirichlet(np.ones(14), 3)
    a, b = rng.random((9, 3)), rng.random((3, 14))
    q = (theta[:, :, None] * phi) ** temperature
    counts = n[:, None] * q / q.sum(1, keepdims=True)
    expected = counts.sum(2) + a, counts.sum(0) + b

    structure = read_structure(tp.LDA(3), tp.Data.from_cells(tp.Corpus.from_counts(n)))
    steps = Admixture(structure, {"theta": a + 1, "phi": b + 1}, sp.csr_array(n), Devices())
    found = steps.read(steps.step(steps.first((theta, phi.T)), temperature)[1]).values()
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(*(t / t.sum(1, keepdims=True) for t in (ours, theirs)), 1e-5)


@pytest.mark.parametrize(
    "model",
    [
        tp.PLSA(3),
        tp.PLSA(3, smoothing=0.7),
        tp.PLSA(3, "symmetric", 0.7),
        tp.LDA(3, [1.0, 1.5, 3.0], 1.2),
        tp.MixtureOfUnigrams(3),
        tp.Unigram(0.5),
    ],
    ids=repr,
)
def test_the_objective_is_the_programs_summed_out_density(model):
    corpus = tp.Corpus.from_counts(weights(3))
    fit = tp.fit(model, corpus, FEW)
    values = {"phi": fit.topic_word, "theta": fit.doc_topic, "rho": fit.aspects.asymmetric()[0]}
    values |= {
        "pi": fit.parameters.get("pi", fit.aspects.shares),
        "psi": fit.aspects.factors["document"],
    }
    expected = density(model, tp.Data.from_cells(corpus), values)
    assert fit.traces["objective"][0, -1] == pytest.approx(expected, rel=2e-6, abs=1e-4)


@given(
    st.integers(0, 2**32 - 1),
    st.sampled_from([tp.PLSA(4), tp.PLSA(3, smoothing=0), tp.LDA(2), tp.MixtureOfUnigrams(3)]),
    st.sampled_from([1, 1, 0.8]),
    st.sampled_from(["random", "svd"]),
)
def test_the_objective_never_falls(seed, model, temperature, init):
    n = weights(seed)
    fit = tp.fit(model, n, tp.EM(40, 0, temperature, init=init), seed=seed)
    trace = fit.traces["objective"][0]
    assert np.diff(trace).min() > -2e-6 * (n.sum() + abs(trace).max())  # float32 rounding


def test_both_factorisations_give_the_same_joint():
    n = weights(5)
    fit, symmetric = (tp.fit(tp.PLSA(3, form), n, FEW) for form in ("asymmetric", "symmetric"))
    joint = (n.sum(1) / n.sum())[:, None] * (fit.doc_topic @ fit.topic_word)
    for aspects in fit.aspects, symmetric.aspects:
        found = aspects.joint(document=np.arange(9)[:, None], word=np.arange(14))
        np.testing.assert_allclose(found, joint)
        np.testing.assert_allclose(aspects.asymmetric()[1], fit.doc_topic)
        np.testing.assert_allclose(
            aspects.conditional("document", word=2), joint[:, 2] / joint[:, 2].sum()
        )


@pytest.mark.parametrize("form", ["asymmetric", "symmetric"])
@pytest.mark.slow
def test_simulated_pairs_follow_the_joint(form):
    corpus, sites = tp.simulate(
        tp.PLSA(2, form), num_documents=4, document_length=5000, vocabulary_size=5
    )
    p_document = sites["pi"] @ sites["psi"] if form == "symmetric" else np.ones(4)
    joint = p_document[:, None].astype(float) * (sites["theta"] @ sites["phi"])
    draws = np.repeat(np.arange(20), corpus.counts.toarray().ravel())
    assert oracles.goodness_of_fit(draws, joint.ravel()) > oracles.LEVEL


def test_default_plsa_tempers_an_oversized_model_and_generalises(simulated):
    train, test = simulated.corpus.split(0.3)
    default, plain = (tp.fit(tp.PLSA(40), train, how) for how in (None, tp.EM(temperature=1)))
    assert default.converged
    assert default.parameters["temperature"] < 1
    assert tp.perplexity(default, test) < tp.perplexity(plain, test) < np.inf
    assert default.topic_word.min() > 0


def test_tempering_leaves_no_training_word_impossible():
    counts = np.hstack([np.random.default_rng(0).poisson(2, (100, 20)), np.eye(100, dtype=int)])
    fit = tp.fit(tp.PLSA(3, smoothing=0), counts)
    assert np.isfinite(fit.traces["objective"]).all()


def test_the_scale_of_a_table_of_probabilities_does_not_matter(simulated):
    n = simulated.corpus.counts
    fits = [tp.fit(tp.PLSA(5), n / divisor, FEW) for divisor in (1e3, n.sum())]
    np.testing.assert_allclose(fits[0].topic_word, fits[1].topic_word, rtol=1e-3)


@pytest.mark.parametrize("init", ["random", "svd"])
def test_restarts_keep_the_best_and_recover_the_topics(simulated, init):
    fit = tp.fit(tp.LDA(5), simulated.corpus, tp.EM(num_restarts=3, init=init))
    assert fit.best_chain == np.nanmax(fit.traces["objective"], 1).argmax()
    assert oracles.matched_distances(fit.topic_word, simulated.topic_word).max() < 0.15
    np.testing.assert_allclose(fit.transform(simulated.corpus), fit.doc_topic, atol=0.02)


def test_the_number_of_shards_changes_nothing(simulated, monkeypatch):
    alone = tp.fit(tp.LDA(5), simulated.corpus, FEW)
    monkeypatch.setattr(threads, "num_cores", lambda: 14)
    monkeypatch.setattr(table, "CELLS_PER_SHARD", 1)
    np.testing.assert_array_equal(
        tp.fit(tp.LDA(5), simulated.corpus, FEW).topic_word, alone.topic_word
    )


def test_an_unfinished_run_says_so(simulated):
    with pytest.warns(tp.TopicplateWarning, match="not converged after 3"):
        assert tp.fit(tp.LDA(5), simulated.corpus, tp.EM(max_iter=3)).converged is False


def test_small_but_growing_gains_are_not_convergence():
    trace = np.tanh(np.arange(-5.0, 20)).tolist()
    end = next(n for n in range(25) if has_settled(trace[:n], 0.05, Stopping(100)))
    assert trace[end - 1] > 0.99


def test_the_baselines(texts):
    corpus = tp.Corpus.from_texts(texts)
    frequencies = corpus.counts.sum(0) + 1
    unigram = tp.fit(tp.Unigram(1), corpus)
    np.testing.assert_allclose(unigram.topic_word[0], frequencies / frequencies.sum())
    mixture = tp.fit(tp.MixtureOfUnigrams(3), corpus, tp.EM(num_restarts=4))
    assert len({(i % 3, k) for i, k in enumerate(mixture.doc_topic.argmax(1))}) == 3
    np.testing.assert_allclose(mixture.transform(texts), mixture.doc_topic)
    assert 5.8 < tp.perplexity(mixture, corpus) < 6.3 < 17 < tp.perplexity(unigram, corpus)


@pytest.fixture(scope="module")
def tagged():
    """The exact table of a three-way model with two aspects."""
    rng = np.random.default_rng(0)
    joint = np.einsum(
        "k,ka,kb,kc->abc", [0.3, 0.7], *(rng.dirichlet([0.5] * n, 2) for n in (4, 5, 6))
    )
    frame = pd.DataFrame(list(np.ndindex(joint.shape)), columns=["user", "film", "tag"])
    return joint, tp.Tuples.from_table(frame.assign(n=1000 * joint.ravel()), weight="n")


def test_the_aspect_model_recovers_a_joint_and_answers_queries(tagged, tmp_path):
    joint, tuples = tagged
    tp.fit(tp.AspectModel(2, smoothing=0), tuples, tp.EM(3000, 0)).save(tmp_path / "a.tp")
    fit = tp.load(tmp_path / "a.tp")
    users, films, tags = np.ix_(range(4), range(5), range(6))
    np.testing.assert_allclose(fit.joint(user=users, film=films, tag=tags), joint, atol=1e-5)
    assert fit.joint(user=1, tag=2) == pytest.approx(joint[1, :, 2].sum(), abs=1e-5)
    expected = joint[3, :, 0] / joint[3, :, 0].sum()
    np.testing.assert_allclose(fit.conditional("film", user=3, tag=0), expected, atol=1e-3)
    with pytest.raises(tp.InputError, match="no user is 'ann'"):
        fit.joint(user="ann")


def test_the_aspect_objective_is_the_programs_density_and_rises(tagged):
    fit = tp.fit(tp.AspectModel(3), tagged[1], FEW)
    values = {"pi": fit.shares} | {f"phi_{m}": phi for m, phi in enumerate(fit.factors.values())}
    expected = density(fit.model, TupleData.from_tuples(tagged[1]), values)
    assert fit.traces["objective"][0, -1] == pytest.approx(expected, rel=2e-6)
    assert (np.diff(fit.traces["objective"]) > 0).all()


def test_many_kinds_do_not_underflow():
    rows = np.random.default_rng(0).integers(200, size=(300, 25))
    assert np.isfinite(tp.fit(tp.AspectModel(2), rows, FEW).traces["objective"]).all()


@pytest.mark.parametrize(
    ("model", "data", "how", "cause"),
    [
        (tp.LDA(2, 0.5), np.eye(2), tp.EM(), "at least 1"),
        (tp.PLSA(2), np.eye(2), tp.CollapsedGibbs(), "not derived for PLSA; use EM"),
        (tp.PLSA(2), np.eye(2), tp.VariationalBayes(), "not derived for PLSA"),
        (tp.PLSA(2), np.eye(2), tp.EM(temperature="auto"), "2,000 tokens"),
        (tp.PLSA(2), 1e-30 * np.eye(2), None, "rescale"),
        (tp.PLSA(10**12), np.eye(2), None, "GB"),
        (tp.AspectModel(2), {"a": ["x", None], "b": [1, 2]}, None, "row 1 has no value for 'a'"),
        (tp.AspectModel(2), {"a": ["x"]}, None, "two or more"),
    ],
)
def test_bad_jobs_are_refused(model, data, how, cause):
    with pytest.raises(tp.InputError, match=cause):
        tp.fit(model, data, how)
