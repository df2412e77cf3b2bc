from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest

import topicplate as tp
from tests import programs

pytestmark = pytest.mark.filterwarnings("ignore::topicplate.errors.TopicplateWarning")

COUNTS = np.kron(np.eye(3), np.full((4, 2), [30, 1]))  # each third has a top word of its own
METADATA = pd.DataFrame({"day": pd.date_range("2019-01-01", periods=12, freq="3MS"), "by": "ann"})
CORPUS = tp.Corpus.from_counts(COUNTS, list("abcdef"), metadata=METADATA)
SVI, ALPHA, ETA = tp.SVI(max_iter=5, num_samples=2), [1.25, 1.5], [1.1, 1.2, 1.3, 1.4, 1.5, 1.6]


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("model", "method", "alpha", "eta"),
    [
        (tp.LDA(2, ALPHA, ETA), SVI, ALPHA, ETA),
        (tp.LDA(2, ALPHA, 1.2), tp.EM(), ALPHA, 1.2),
        (tp.MixtureOfUnigrams(2, 0.5), tp.EM(), None, 1.5),
        (tp.SeededLDA(2, [["a"]], alpha=ALPHA, eta=0.3), SVI, ALPHA, 0.3),
        slow(tp.LDA(2, ALPHA, 1.2), tp.NUTS(5, 4, 1), ALPHA, 1.2),
        slow(tp.LDA(2, ALPHA, ETA), tp.CollapsedGibbs(5, 5), ALPHA, ETA),
        slow(tp.LDA(2, ALPHA, ETA), tp.PartiallyCollapsedGibbs(5, 5), ALPHA, ETA),
        slow(tp.LDA(2, ALPHA, ETA), tp.VariationalBayes(), ALPHA, ETA),
        slow(tp.LDA(2, ALPHA, ETA), tp.CVB0(), ALPHA, ETA),
        slow(tp.PLSA(2, "symmetric", 0.5), SVI, [1, 1], 1.5),
        slow(tp.AuthorLDA(2, "by", ALPHA, 0.3), tp.CollapsedGibbs(5, 5, 1), ALPHA, 0.3),
        slow(tp.DynamicLDA(2, "day", 2), SVI, [0.1, 0.1], None),
        slow(programs.logistic_normal(), SVI, None, 0.3),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_fit_has_the_priors_that_it_used(model, method, alpha, eta, tmp_path):
    tp.fit(model, CORPUS, method).save(tmp_path / "a.tp")
    fit = tp.load(tmp_path / "a.tp")
    for found, expected in (fit.alpha, alpha), (fit.eta, eta):
        assert np.shape(found) == np.shape(expected)
        assert found == pytest.approx(expected)


@pytest.mark.slow
def test_a_learned_prior_is_the_mean_of_its_draws():
    fit = tp.fit(tp.SeededLDA(2, [["a"]]), CORPUS, SVI)
    for found, name in (fit.alpha, "alpha"), (fit.eta, "eta"):
        assert found == pytest.approx(fit.draws[name].mean((0, 1)))


@pytest.fixture(scope="module")
def yearly():
    model = tp.DynamicLDA(1, "day", ["2019-01-01", "2020-01-01", "2021-01-01"], drift=3)
    return tp.fit(model, CORPUS, tp.SVI(max_iter=200))


@pytest.mark.parametrize(
    ("time", "word"),
    [
        (2020.5, "c"),
        (date(2019, 12, 31), "a"),
        (date(2020, 1, 1), "c"),
        (datetime(2020, 12, 31, 23, 59), "c"),
        (pd.Timestamp("2021-01-01"), "e"),
        (pd.Timestamp("2020-06-01", tz="Asia/Tokyo"), "c"),
        (pd.Period("2020Q3"), "c"),
        (np.datetime64("2020-06"), "c"),
        (np.datetime64("2021-03-01T10:00:00.000000001"), "e"),
        ("2020-02-29", "c"),
        ("2020-12-31T23:00:00-05:00", "e"),
        ("2020-06", "c"),
        ("2021", "e"),
        (date(1492, 10, 12), "a"),
    ],
    ids=str,
)
def test_top_words_at_a_date_of_any_kind(yearly, time, word):
    assert yearly.top_words(1, time=time) == [[word]]


@pytest.mark.parametrize("time", ["01/02/2020", "soon", "", pd.NaT, np.nan, [2020]], ids=str)
def test_what_is_no_time_is_refused(yearly, time):
    with pytest.raises(tp.InputError, match="time must be"):
        yearly.top_words(time=time)


@pytest.mark.slow
def test_a_date_is_refused_where_times_are_not_years():
    corpus = tp.Corpus.from_counts(COUNTS, metadata={"week": np.arange(12)})
    fit = tp.fit(tp.DynamicLDA(1, "week", 3), corpus, SVI)
    with pytest.raises(tp.InputError, match="not years; give a number"):
        fit.top_words(time=date(2020, 1, 1))
