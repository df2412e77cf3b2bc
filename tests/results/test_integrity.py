"""A file with impossible numbers is refused, and one with only rounding errors opens."""

import copy
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import topicplate as tp
from tests.fixtures.saved_models import folder


def old(name):
    return tp.load(folder(1) / f"{name}.tp")


def changed(result, place, change):
    """A copy with `change` applied to the part at a place such as "parameters/alpha"."""
    result = copy.deepcopy(result)
    *steps, last = place.split("/")
    holder = vars(result)
    for step in steps:
        holder = holder[step] if isinstance(holder[step], dict) else vars(holder[step])
    holder[last] = change(holder[last])
    return result


def reopened(result, folder):
    result.save(folder / "m.tp")
    return tp.load(folder / "m.tp")


def to(value):
    return lambda _: value


def with_entry(value, place=-1):
    def change(table):
        table = np.array(table)
        table.flat[place] = value
        return table

    return change


def tilted(table):
    """With a negative entry in the last row, which still sums to one."""
    table = table.copy()
    table.reshape(-1, table.shape[-1])[-1, :2] += 2, -2
    return table


def doubled(table):
    return 2 * table


def twice_the_first(labels):
    return (labels[0], *labels[:-1])


IMPOSSIBLE = [
    ("lda-gibbs", "chain_topic_word", tilted, "topic_word has the impossible entry -"),
    ("lda-gibbs", "chain_topic_word", doubled, "do not sum to one"),
    ("lda-gibbs", "chain_topic_word", with_entry(np.nan), "not finite"),
    ("lda-gibbs", "chain_topic_word", with_entry(np.inf, 0), "not finite"),
    ("own-model", "chain_topic_word", tilted, "impossible"),
    ("own-model", "doc_topic", tilted, "impossible"),
    ("lda-gibbs", "doc_topic", np.zeros_like, "do not sum to one"),
    ("lda-gibbs", "variances/topic_word", np.negative, "negative entries"),
    ("own-model", "variances/doc_topic", np.negative, "negative entries"),
    ("lda-gibbs", "variances/doc_topic", with_entry(3), "impossible entry 3"),
    ("lda-gibbs", "document_lengths", with_entry(-4), "impossible entry -4"),
    ("lda-gibbs", "document_lengths", np.zeros_like, "are empty"),
    ("lda-gibbs", "vocabulary", twice_the_first, "repeats"),
    ("lda-gibbs", "best_chain", to(-1), "best_chain"),
    ("lda-gibbs", "summary", to("median"), "summary"),
    ("lda-gibbs", "top_word_columns", with_entry(7), "top_word_columns"),
    ("lda-gibbs", "top_word_columns", with_entry(-1), "top_word_columns"),
    ("lda-gibbs", "parameters/alpha", with_entry(0), "alpha"),
    ("lda-gibbs", "parameters/eta", np.negative, "eta"),
    ("lda-gibbs", "parameters/eta", to(np.ones(3)), "eta"),
    ("lda-gibbs", "model_settings/arguments/alpha", to(-0.3), "setting alpha"),
    ("lda-gibbs", "model_settings/arguments/num_topics", to(5), "2 topics"),
    ("lda-gibbs", "draws/topic_share", tilted, "topic_share"),
    ("lda-gibbs", "draws/top_word_probability", with_entry(1.5), "top_word_probability"),
    ("lda-gibbs", "traces/log_joint", np.ravel, "log_joint"),
    ("lda-learned", "draws/phi", tilted, "draws of phi"),
    ("lda-variational", "parameters/topic_concentration", np.negative, "concentration"),
    ("plsa-em", "parameters/alpha", with_entry(0.5), "alpha"),
    ("plsa-em", "parameters/temperature", np.negative, "temperature"),
    ("mixture", "parameters/pi", tilted, "pi"),
    ("author", "parameters/interests", doubled, "interests"),
    ("author", "encoding/authors/fields/levels", to(("ann",)), "interests has shape"),
    ("labeled", "encoding/labels/fields/levels", to(tuple("abc")), "more names"),
    ("seeded", "encoding/seeds/fields/cells", to(((0, 7, 4.0),)), "seed"),
    ("dynamic", "parameters/phi", tilted, "phi"),
    ("dynamic", "encoding/time/fields/starts", to((2.0, 1.0)), "rising"),
    ("covariate", "parameters/beta", with_entry(np.nan), "beta"),
    ("covariate", "encoding/x/fields/scales", to((1.0, 0.0)), "scale"),
    ("covariate", "metadata/year", np.diff, "'year'"),
    ("correlated", "parameters/correlation", doubled, "correlation"),
    ("supervised", "parameters/sigma", np.negative, "sigma"),
    ("prodlda", "guide_parameters/words", with_entry(np.inf), "guide's words"),
    ("aspect-em", "shares", tilted, "shares"),
    ("aspect-em", "factors/film", doubled, "'film'"),
    ("aspect-em", "labels/user", twice_the_first, "repeats"),
    ("aspect-em", "best_chain", to(9), "each run"),
    ("lsa-tfidf", "singular_values", np.negative, "singular_values"),
    ("lsa-tfidf", "singular_values", np.flip, "rise"),
    ("lsa-tfidf", "squared_norm", to(0), "norm"),
    ("lsa-tfidf", "components", doubled, "length one"),
    ("lsa-tfidf", "term_weights", np.negative, "term_weights"),
    ("lsa-tfidf", "weighting", to("bm25"), "weighting"),
]


@pytest.mark.parametrize(("name", "place", "change", "cause"), IMPOSSIBLE)
def test_impossible_numbers_are_refused(tmp_path, name, place, change, cause):
    with pytest.raises(tp.InputError, match=f"is damaged .*{cause}"):
        reopened(changed(old(name), place, change), tmp_path)


@given(
    st.sampled_from(["chain_topic_word", "doc_topic", "draws/theta", "draws/topic_share"]),
    st.integers(0, 7),
    st.floats(max_value=-1e-9) | st.floats(min_value=1.01) | st.just(np.nan),
)
def test_any_entry_that_is_no_probability_is_refused(tmp_path_factory, table, place, value):
    with np.errstate(over="ignore"), pytest.raises(tp.InputError, match="is damaged"):
        reopened(
            changed(old("lda-learned"), table, with_entry(value, place)),
            tmp_path_factory.getbasetemp(),
        )


def test_rounding_in_float32_over_a_large_vocabulary_is_no_damage(tmp_path):
    weights = np.random.default_rng(0).gamma(0.1, size=(200_000, 2)).astype(np.float32)
    topics = (weights / weights.sum(0)).T  # summed one by one, the least accurate way
    assert abs(topics.sum(1, np.float64) - 1).max() > 1e-5
    variances = topics * topics - topics.astype(np.float64) ** 2
    assert variances.min() < 0
    fit = replace(
        old("lda-variational"),
        vocabulary=tuple(map(str, range(len(weights)))),
        chain_topic_word=topics[None],
        variances={"topic_word": variances.astype(np.float32)},
        smoothing={},
    )
    np.testing.assert_array_equal(reopened(fit, tmp_path).topic_word, topics)


def test_the_sites_of_a_users_program_may_hold_anything(tmp_path):
    sites = {"alpha": -np.ones(3), "pi": np.array(3.14), "net": {"mask": np.array([-np.inf])}}
    draws = {"topic_share": -np.ones((2, 5))}
    fit = replace(old("own-model"), parameters=sites, draws=draws, top_word_columns=None)
    np.testing.assert_equal(reopened(fit, tmp_path).parameters, sites)


@pytest.mark.parametrize("shape", [(9, 6), (700, 600), (60, 9000)])
def test_a_space_of_signed_numbers_and_of_low_rank_opens(tmp_path, shape):
    rng = np.random.default_rng(0)
    space = tp.lsa(rng.normal(size=(shape[0], 2)) @ rng.normal(size=(2, shape[1])), 5)
    np.testing.assert_array_equal(reopened(space, tmp_path).components, space.components)
