from itertools import combinations
from math import log
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import topicplate as tp
from topicplate.diagnostics import selection

DOCUMENTS = st.lists(st.lists(st.sampled_from("abcde"), max_size=12), max_size=6)


@given(DOCUMENTS, st.integers(2, 6))
def test_coherence_matches_brute_force(documents, size):
    documents, words = [*documents, list("abc"), list("e")], list("cab")
    windows = [set(d[i : i + size]) for d in documents for i in range(max(len(d) - size + 1, 1))]

    def share(sets, *wanted):
        return np.mean([set(wanted) <= set(s) for s in sets])

    def npmi(a, b):
        both = share(windows, a, b) + 1e-12
        return log(both / share(windows, a) / share(windows, b)) / -log(both)

    vectors = np.array([[npmi(a, b) for b in words] for a in words])
    whole = vectors.sum(0)
    expected = {
        "umass": [
            log((share(documents, a, b) + 1e-12) / share(documents, a))
            for a, b in combinations(words, 2)
        ],
        "npmi": [npmi(a, b) for a, b in combinations(words, 2)],
        "cv": vectors @ whole / np.linalg.norm(vectors, axis=1) / np.linalg.norm(whole),
    }
    for measure, terms in expected.items():
        found = tp.coherence([words], documents, measure, window=size)
        assert found == pytest.approx([np.mean(terms)], abs=1e-9)


@pytest.mark.parametrize("measure", ["umass", "npmi", "cv"])
def test_absent_and_ubiquitous_words_give_no_nan(measure):
    scores = tp.coherence([["a", "b"], ["x", "a"], ["x", "y"]], [["a", "b"]] * 3, measure)
    assert np.isfinite(scores).all()
    assert scores[0] > scores[1] >= scores[2]


@pytest.mark.parametrize("measure", ["umass", "npmi", "cv"])
def test_raw_texts_are_a_reference_with_every_word_in_it(measure):
    texts = (
        ["Tax law of the state"] * 90 + ["a rare quince", "vitamin c and the law"] + ["sea"] * 30
    )
    topics = [["tax", "law"], ["rare", "quince"], ["of", "the"], ["vitamin", "c"]]
    expected = tp.coherence(topics, [text.lower().split() for text in texts], measure, window=3)
    for reference in texts, iter(texts), pd.DataFrame({"text": texts}):
        np.testing.assert_allclose(tp.coherence(topics, reference, measure, window=3), expected)


def test_listed_words_are_matched_in_the_letter_case_of_the_reference():
    texts, topics = ["NASA in space", "Nasa Space", "sea"], [["NASA", "space"], ["nasa", "Space"]]
    np.testing.assert_allclose(tp.coherence(topics, texts), 1)
    cased = tp.Corpus.from_texts(texts, lowercase=False)
    np.testing.assert_allclose(
        tp.coherence([["NASA", "space"], ["NASA", "Space"]], cased), [1, -1], 0.1
    )


def test_a_corpus_gets_back_the_listed_words_that_it_dropped():
    texts = ["the tax law"] * 6 + ["rare quince jam", "sea jam", "sea law"]
    corpus = tp.Corpus.from_texts(texts, min_df=2, max_df=0.5)
    assert corpus.vocabulary == ("jam", "sea")
    scores = tp.coherence([["the", "tax"], ["rare", "quince"], ["jam", "sea"]], corpus, "umass")
    np.testing.assert_allclose(scores, np.log([1, 1, 1 / 2]), atol=1e-9)


def test_a_fit_finds_its_words_in_a_reference_however_rare_or_common(themed_fit, themes):
    texts = [" ".join(themes[0])] * 120 + [" ".join(themes[1]).upper(), " ".join(themes[2])]
    for reference in texts, tp.Corpus.from_texts(texts, min_df=2):
        np.testing.assert_allclose(tp.coherence(themed_fit, reference, num_words=6), 1, atol=1e-6)


def test_windows_need_the_order_of_tokens():
    with pytest.raises(tp.InputError, match="order of the tokens"):
        tp.coherence([["0", "1"]], np.eye(2))


@pytest.mark.parametrize("topics", [["apple", "pear"], np.eye(2), None])
def test_what_is_not_lists_of_words_is_not_scored(topics):
    with pytest.raises(tp.InputError, match="a list of words for each topic"):
        tp.coherence(topics, [["apple", "pear"]])
    with pytest.raises(tp.InputError, match="diversity needs a fit"):
        tp.diversity(topics)


def test_distinctive_words(texts):
    fit = tp.fit(tp.LDA(3, 0.1, 0.1), [f"{text} {'filler ' * 6}" for text in texts])
    assert fit.top_words(1) == tp.ranked_words(fit, 1, weight=1) == [["filler"]] * 3
    for by in "relevance", "frex":
        assert all("filler" not in words for words in tp.ranked_words(fit, 3, by, 0.1))
    assert tp.diversity(fit, 7) == pytest.approx(19 / 21)
    np.testing.assert_allclose(tp.exclusivity(fit, 7), (6 + 1 / 3) / 7, atol=0.02)


@pytest.mark.parametrize(("seed", "alpha"), [(0, 0.1), (1, 0.5), (2, 1.0)])
def test_the_predictive_check_is_quiet_on_lda_and_fires_on_bursty_text(seed, alpha):
    corpus, truth = tp.simulate(
        tp.LDA(4, alpha, 0.1), num_documents=400, document_length=80, vocabulary_size=300, seed=seed
    )
    quiet = tp.predictive_check(tp.fit(tp.LDA(4), corpus), corpus)
    assert quiet.passed, quiet
    rng = np.random.default_rng(seed)
    bursty = rng.multinomial(
        80, [rng.dirichlet(300 * p + 1e-9) for p in truth["theta"] @ truth["phi"]]
    )
    loud = tp.predictive_check(tp.fit(tp.LDA(4), bursty), bursty)
    assert (loud.overall["deviance"] > 10).all()
    assert not loud.passed


@pytest.mark.parametrize("truth", [pytest.param(4, marks=pytest.mark.long), 8])
@pytest.mark.slow
def test_select_picks_the_true_number_of_topics_or_a_neighbour(truth):
    corpus, _ = tp.simulate(
        tp.LDA(truth, 0.2, 0.05), num_documents=500, document_length=60, vocabulary_size=300
    )
    grid = [1, 2, 4, 6, 8, 12, 24]
    result = tp.select(grid, corpus)
    assert abs(result.choice - grid.index(truth)) <= 1
    assert result.best == tp.LDA(grid[result.choice])
    assert len(result.plot().axes[0].get_xticks()) == len(grid)


@pytest.mark.parametrize(("grid", "edge"), [([1, 2], "largest"), ([3, 6], "smallest")])
def test_select_says_when_its_choice_is_at_the_edge(texts, grid, edge):
    with pytest.warns(tp.TopicplateWarning, match=f"at the edge: the {edge}"):
        result = tp.select(grid, texts)
    assert (result.edge, "at the edge" in repr(result)) == (edge, True)


@pytest.mark.parametrize(
    ("replicating", "perplexity", "umass", "choice"),
    [
        ([1, 1, 1], [300, 200, 100], [-1, -1, -1], 2),
        ([1, 0.8, 0.3], [300, 200, 100], [-1, -1, -1], 1),
        ([1, 0.6, 0.5], [300, 200, 100], [-1, -1, -1], 2),
        ([0.3, 0.3, 0.25], [300, 200, 100], [-1, -1, -1], 2),
        ([np.nan] * 3, [300, 100, 100], [-1, -1, -1], 1),
        ([1, 1, 1], [300, 100, 100], [-1, -3, -1], 2),
    ],
)
def test_select_weighs_replication_perplexity_and_coherence(replicating, perplexity, umass, choice):
    figures = {"replicating": replicating, "perplexity": perplexity, "umass": umass}
    table = pd.DataFrame({"topics": [5, 10, 20], "umass_error": 0.1, **figures})
    scores = [
        SimpleNamespace(perplexity=p, by_document=np.full(9, -np.log(p)), lengths=np.ones(9))
        for p in perplexity
    ]
    assert selection._choose(table, scores) == choice
