"""Each variant on data that it simulated: recovery, new documents, saving and the report."""

import warnings
from dataclasses import replace
from functools import cache

import jax
import numpy as np
import pandas as pd
import pytest

import topicplate as tp
from topicplate.inference.labels import overlap, partners

D = 600
RNG = np.random.default_rng(0)
METADATA = pd.DataFrame(
    {
        "group": RNG.choice(["a", "b"], D),
        "x": RNG.normal(size=D),
        "tags": [
            ";".join(RNG.choice(list("pqr"), RNG.integers(1, 3), replace=False)) for _ in range(D)
        ],
        "by": [RNG.choice(40, RNG.integers(1, 3), replace=False).tolist() for _ in range(D)],
        "year": RNG.integers(2000, 2004, D),
        "liked": RNG.choice(["no", "yes"], D),
    }
)
SEEDS = {"fruit": ["apple", "pear"], "cars": ["wheel"]}
MODELS = {
    "seeded": tp.SeededLDA(3, SEEDS, weight=3.0),
    "labeled": tp.LabeledLDA("tags", num_shared=1, alpha=0.5),
    "covariate": tp.CovariateLDA(3, "~ group + x"),
    "correlated": tp.CorrelatedLDA(4, "~ group"),
    "real": tp.SupervisedLDA(3, "score"),
    "binary": tp.SupervisedLDA(3, "liked"),
    "author": tp.AuthorLDA(3, "by"),
    "dynamic": tp.DynamicLDA(3, "year", drift=0.7),
    "prodlda": tp.ProdLDA(3, hidden_size=20),
}
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("variants")]  # one worker shares the fits


@cache
def fitted(name):
    """The simulation, its fit, and the fit's topic for each true one."""
    truth = tp.simulate(
        MODELS[name], num_documents=D, document_length=100, vocabulary_size=120, metadata=METADATA
    )
    with warnings.catch_warnings(
        record=True, action="always", category=tp.TopicplateWarning
    ) as said:
        fit = tp.fit(MODELS[name], truth.corpus)
    # A default fit converges or says that it has not, and has nothing else to warn of.
    warned = [str(w.message)[:13] for w in said if w.category is tp.TopicplateWarning]
    assert warned == ["not converged"] * (not fit.converged)
    phi = truth.topic_word.reshape(-1, *fit.topic_word.shape).mean(0)
    return truth, fit, partners(overlap(phi, fit.topic_word))


def assert_within_the_posterior(fit, site, truth, order=None):
    draws = fit.draws[site][fit.best_chain]
    draws = draws if order is None else np.take(draws, order, fit.topic_axes[site])
    assert (abs(draws.mean(0) - truth) < 4.5 * draws.std(0)).all()
    return draws.std(0)


@pytest.mark.parametrize("name", MODELS)
def test_topics_and_proportions_are_recovered_and_survive_saving(name, tmp_path):
    truth, fit, order = fitted(name)
    expected = truth.doc_topic
    assert np.corrcoef(fit.doc_topic[:, order].ravel(), expected.ravel())[0, 1] > 0.93
    phi = fit.parameters.get("phi", fit.topic_word)[..., order, :]
    assert np.sqrt(phi * truth.topic_word).sum(-1).min() > 0.95

    fit.save(tmp_path / "m.tp")
    loaded, some = tp.load(tmp_path / "m.tp"), truth.corpus[:100]
    theta = loaded.transform(some)
    assert loaded.model == MODELS[name]
    assert np.corrcoef(theta[:, order].ravel(), expected[:100].ravel())[0, 1] > 0.93
    np.testing.assert_allclose(loaded.transform(some[:3]), theta[:3], atol=2e-3)
    unigram = tp.fit(tp.Unigram(), truth.corpus)
    assert tp.perplexity(loaded, some) < tp.perplexity(unigram, some)
    assert tp.diagnose(loaded).topics.equals(tp.diagnose(fit).topics)
    tp.write_report(loaded, tmp_path / "r.html", truth.corpus)
    page = (tmp_path / "r.html").read_text()
    shown = {
        "covariate": "Share by group",
        "correlated": "Strongest correlations",
        "dynamic": "Words over time",
        "author": "Authors who",
        "seeded": "fruit",
    }
    for other, panel in shown.items():
        is_expected = other == name or (other, name) == ("covariate", "correlated")
        assert (panel in page) == is_expected or other == "seeded" != name, other
    assert "plate diagram" in page


def test_covariates_are_used_and_not_only_carried():
    """With no words to go by, only its covariates can tell a document's proportions."""
    truth, fit, order = fitted("covariate")
    blank = replace(truth.corpus, counts=0 * truth.corpus.counts[:, :], tokens=None)
    blank.counts.eliminate_zeros()
    x = tp.Data.from_cells(truth.corpus, MODELS["covariate"]).covariates["x"]
    expected = np.asarray(jax.nn.softmax(x @ truth.sites["beta"].T))
    with pytest.warns(tp.TopicplateWarning, match="prior mean"):
        found = fit.transform(blank)[:, order]
    assert abs(found - expected).mean() < 0.3 * abs(expected - expected.mean(0)).mean()


def test_seeds_and_labels_name_their_own_topics():
    for name, names in ("seeded", ("fruit", "cars", "")), ("labeled", ("p", "q", "r", "")):
        _, fit, order = fitted(name)
        assert fit.topic_names == names
        assert order.tolist() == list(range(len(names)))


def test_labels_confine_training_documents_and_are_not_read_from_new_ones():
    truth, fit, _ = fitted("labeled")
    is_closed = np.array([[label not in tags for label in "pqr"] for tags in METADATA["tags"]])
    assert fit.doc_topic[:, :3][is_closed].max() < 1e-18
    bare = replace(truth.corpus, metadata=pd.DataFrame(index=range(D)))
    np.testing.assert_array_equal(fit.transform(bare), fit.transform(truth.corpus))


def test_coefficients_are_recovered():
    truth, fit, order = fitted("covariate")
    assert assert_within_the_posterior(fit, "beta", truth.sites["beta"], order).max() < 0.25
    assert_within_the_posterior(fit, "alpha", 0.1, order)
    assert_within_the_posterior(fit, "eta", 0.1)
    with pytest.raises(tp.InputError, match="'group' has 'c' in row 0"):
        fit.transform(replace(truth.corpus, metadata=METADATA.assign(group="c")))
    with pytest.raises(tp.InputError, match="column 'group'"):
        fit.transform(truth.corpus.counts)


def test_correlations_are_recovered():
    truth, fit, order = fitted("correlated")
    found = fit.parameters["correlation"][np.ix_(order, order)]
    assert abs(found - truth.sites["correlation"]).max() < 0.2  # a standard error is about 0.05
    assert fit.to_arviz()["posterior"]["correlation"].dims[2:] == ("topic", "other_topic")


def test_responses_are_predicted_in_their_own_units():
    truth, fit, order = fitted("real")
    score = truth.corpus.metadata["score"]
    expected = truth.doc_topic @ truth.sites["beta"]
    assert abs(fit.predict(truth.corpus.counts) - expected).mean() < 0.15 * score.std()
    truth, fit, order = fitted("binary")
    chance = jax.nn.sigmoid(truth.doc_topic @ truth.sites["beta"])
    # The posterior is nearly as narrow as that of a regression on the true theta.
    precision = truth.doc_topic.T * (chance * (1 - chance)) @ truth.doc_topic + np.eye(3) / 25
    deviations = assert_within_the_posterior(fit, "beta", truth.sites["beta"], order)
    assert (deviations < 2 * np.sqrt(np.linalg.inv(precision).diagonal())).all()
    assert abs(fit.predict(truth.corpus.counts) - chance).mean() < 0.06


def test_a_fit_that_reuses_compiled_code_is_the_same():
    truth, fit, _ = fitted("author")
    np.testing.assert_array_equal(tp.fit(fit.model, truth.corpus).topic_word, fit.topic_word)


def test_authors_interests_are_recovered():
    truth, fit, order = fitted("author")
    assert fit.authors == tuple(map(str, range(40)))
    assert abs(fit.parameters["interests"][:, order] - truth.sites["interests"]).max() < 0.1


def test_drift_is_recovered():
    truth, fit, order = fitted("dynamic")
    found, expected = (
        np.diff(np.sqrt(phi), axis=0).ravel()
        for phi in (fit.parameters["phi"][:, order], truth.topic_word)
    )
    assert np.corrcoef(found, expected)[0, 1] > 0.85
    assert fit.slices == (2000, 2001, 2002, 2003)
    assert fit.top_words(1, time=2003)[order[0]] == [str(truth.topic_word[3, 0].argmax())]


@pytest.mark.parametrize(
    "name",
    [
        "seeded",
        "labeled",
        "covariate",
        "correlated",
        "binary",
        "author",
        pytest.param("real", marks=pytest.mark.long),
    ],
)
def test_the_sampler_is_exact(name):
    model = {"labeled": replace(MODELS["labeled"], num_shared=0)}.get(name) or replace(
        MODELS[name], num_topics=2
    )
    if name == "covariate":
        model = replace(model, formula="~ x")
    metadata = {"liked": ["no", "yes", "no"]} if name == "binary" else None
    result = tp.validate(model, metadata=metadata, references=False)
    assert result.passed, result


@pytest.mark.parametrize(
    "method", [tp.SVI(max_iter=30, tol=0), tp.NUTS(30, 10, 1, max_tree_depth=3)]
)
@pytest.mark.filterwarnings("ignore::topicplate.errors.TopicplateWarning")
def test_labels_confine_documents_under_the_other_methods_too(method):
    corpus = tp.Corpus.from_counts(RNG.integers(5, size=(6, 4)), metadata={"tag": list("ababab")})
    theta = tp.fit(tp.LabeledLDA("tag", 1), corpus, method).doc_topic
    assert max(theta[::2, 1].max(), theta[1::2, 0].max()) < 1e-15
