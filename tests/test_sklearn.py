import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks
from threadpoolctl import threadpool_limits

import topicplate as tp
from topicplate.sklearn import LDA, LSA, PLSA

each_estimator = pytest.mark.parametrize(
    "estimator", [LSA(3), PLSA(3, random_state=0), LDA(3, random_state=0)], ids=repr
)


@pytest.fixture(scope="module", autouse=True)
def one_blas_thread():
    """On a busy machine, BLAS's waiting threads make these many tiny fits several times slower."""
    with threadpool_limits(1, "blas"):
        yield


@pytest.fixture(scope="module")
def counts(texts):
    corpus = tp.Corpus.from_texts(texts)
    return pd.DataFrame(corpus.counts.toarray(), columns=corpus.vocabulary)


# The checks' random tables have empty rows, and no topics to converge to.
@pytest.mark.filterwarnings("ignore::topicplate.errors.TopicplateWarning")
@pytest.mark.parametrize("kind", [LSA, PLSA, pytest.param(LDA, marks=pytest.mark.slow)])
@pytest.mark.slow
def test_every_check_of_scikit_learn_passes(kind, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # or one check skips itself
    results = estimator_checks.check_estimator(kind())
    assert {result["status"] for result in results} == {"passed"}


@each_estimator
def test_frames_go_in_and_come_out(estimator, counts, themes):
    counts = counts.set_axis(counts.index + 100)
    fitted = clone(estimator).set_output(transform="pandas").fit(counts)
    frame = fitted.transform(counts)
    assert list(frame) == [f"{type(estimator).__name__.lower()}{k}" for k in range(3)]
    assert frame.index.equals(counts.index)
    assert sorted(map(sorted, fitted.result_.top_words(6))) == sorted(map(sorted, themes))
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(fitted)).transform(counts), frame)
    with pytest.raises(ValueError, match="same order"):
        fitted.transform(counts.iloc[:, ::-1])


@each_estimator
def test_a_pipeline_is_tuned_on_raw_texts(estimator, texts):
    steps = CountVectorizer(stop_words="english"), estimator, LogisticRegression()
    setting = f"{type(estimator).__name__.lower()}__n_components"
    search = GridSearchCV(make_pipeline(*steps), {setting: [1, 3]}, cv=2, error_score="raise")
    search.fit(texts, np.arange(len(texts)) % 3)
    assert search.best_params_ == {setting: 3}
    assert search.predict(["plum pear", "gear wheel", "harp oboe"]).tolist() == [0, 1, 2]


def test_settings_reach_the_library(counts):
    gibbs = tp.CollapsedGibbs(10, 10)
    priors = {"doc_topic_prior": [1, 2, 3], "topic_word_prior": 0.2}
    for estimator, model, method in [
        (LDA(3), tp.LDA(3), tp.VariationalBayes()),
        (LDA(3, **priors, method=gibbs), tp.LDA(3, [1, 2, 3], 0.2), gibbs),
        (PLSA(3, smoothing=0.5), tp.PLSA(3, smoothing=0.5), tp.EM()),
    ]:
        fitted = clone(estimator).set_params(random_state=4).fit(counts)
        direct = tp.fit(model, counts, method, seed=4)
        np.testing.assert_array_equal(fitted.components_, direct.topic_word)
        assert fitted.score(counts) == pytest.approx(-np.log(tp.perplexity(direct, counts)))
    settings = {"weighting": "logentropy", "normalize": False}
    np.testing.assert_array_equal(
        LSA(3, **settings).fit(counts).singular_values_,
        tp.lsa(counts, 3, **settings).singular_values,
    )


def test_lsa_weighs_every_table_alike_and_by_default_not_at_all(counts):
    whole = counts.to_numpy(float)
    for table in whole, whole + np.eye(*whole.shape) / 2:
        expected = np.linalg.svd(table, compute_uv=False)[:3]
        np.testing.assert_allclose(LSA(3).fit(table).singular_values_, expected)
        assert LSA(3, weighting="tfidf").fit(table).result_.weighting == "tfidf"
    with pytest.raises(ValueError, match="weighting must be"):
        LSA(3, weighting=None).fit(whole)


def test_a_generator_gives_the_seed(counts):
    first, again, other = (
        PLSA(3, random_state=np.random.RandomState(n)).fit(counts).result_.seed for n in (0, 0, 1)
    )
    assert first == again != other


@each_estimator
def test_errors_use_the_estimator_s_names(estimator, counts):
    with pytest.raises(ValueError, match="n_components must be a whole number"):
        clone(estimator).set_params(n_components=0).fit(counts)
    with pytest.raises(ValueError, match="words that the model knows"):
        clone(estimator).fit(counts).score(0 * counts)


@pytest.mark.parametrize(
    "estimator",
    [
        LSA(weighting="tfidf"),
        LSA(),
        PLSA(random_state=0),
        # One run of variational Bayes can merge two topics, and is rightly scored lower.
        LDA(method=tp.VariationalBayes(num_restarts=3), random_state=0),
    ],
    ids=["LSA", "LSA of counts", "PLSA", "LDA"],
)
@pytest.mark.slow
def test_the_score_peaks_at_the_true_number_of_topics(estimator, simulated):
    grid = {"n_components": [2, 4, 5, 10, 20]}
    search = GridSearchCV(estimator, grid, cv=2, refit=False, error_score="raise")
    assert search.fit(simulated.corpus.counts).best_params_ == {"n_components": 5}


def test_lsa_scores_each_cell_without_looking_at_it():
    rng = np.random.default_rng(0)
    train, test = rng.normal(size=(2, 30, 2)) @ rng.normal(size=(2, 8)) + rng.normal(
        size=(2, 30, 8)
    )
    lsa = LSA(3).fit(train)
    predicted = [
        lsa.transform(test * (np.arange(8) != w)) @ lsa.components_[:, w] for w in range(8)
    ]
    error = np.sum((test - np.transpose(predicted)) ** 2)
    assert lsa.score(test) == pytest.approx(1 - error / np.sum(test**2))


def test_the_examples_in_the_docs_run(texts, themed_fit):
    page = (Path(__file__).parent.parent / "docs" / "ecosystem.md").read_text()
    names = {"texts": texts, "fit": themed_fit, "frame": pd.DataFrame({"text": texts})}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["proportions"].shape == (60, names["search"].best_params_["lda__n_components"])
    assert names["joined"].shape == (60, 4)
