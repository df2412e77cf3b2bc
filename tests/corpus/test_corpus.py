from collections import Counter

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import topicplate as tp


def documents_of(corpus):
    words, offsets = corpus.tokens
    return [[corpus.vocabulary[w] for w in part] for part in np.split(words, offsets[1:-1])]


def bags_of(corpus):
    rows = corpus.counts.toarray().tolist()
    return [+Counter(dict(zip(corpus.vocabulary, row, strict=True))) for row in rows]


@given(st.lists(st.lists(st.sampled_from("abcdef"), max_size=8), min_size=1, max_size=8), st.data())
def test_counts_and_order_survive_selecting_and_filtering(documents, data):
    rows = data.draw(st.lists(st.integers(0, len(documents) - 1), min_size=1))
    corpus = tp.Corpus.from_tokens(documents, metadata={"row": range(len(documents))})
    assert documents_of(corpus) == documents
    corpus = corpus[rows].filter(min_df=2)
    frequency = Counter(word for row in rows for word in set(documents[row]))
    expected = [[word for word in documents[row] if frequency[word] >= 2] for row in rows]
    assert documents_of(corpus) == expected
    assert bags_of(corpus) == list(map(Counter, expected))
    assert list(map(int, corpus.ids)) == list(corpus.metadata["row"]) == rows


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("The nation’s banks won't lend; 19th x86 B", ["nation", "banks", "lend", "x86"]),
        ("Cafe\u0301 CAFÉ ﬁn l'état co\xadoperate", ["café", "café", "fin", "état", "cooperate"]),
        ("हिन्दी भाषा, Привет", ["हिन्दी", "भाषा", "привет"]),
        ("我爱北京GPU", ["我爱", "爱北", "北京", "gpu"]),
        (None, []),
    ],
)
def test_words(text, words):
    assert documents_of(tp.Corpus.from_texts([text])) == [words]


def test_stop_words_by_language_list_or_none():
    def kept(stop_words):
        return tp.Corpus.from_texts(["the und Haus"], stop_words=stop_words).vocabulary

    assert kept("german") == ("haus", "the")
    assert kept(["HAUS"]) == ("the", "und")
    assert kept(None) == ("haus", "the", "und")


def test_default_limits_drop_rare_words_only_in_a_larger_corpus():
    texts = [f"header rare{i} kind{i % 4}" for i in range(100)]
    assert tp.Corpus.from_texts(texts).vocabulary == ("header", "kind0", "kind1", "kind2", "kind3")
    assert {"header", "rare0"} < set(tp.Corpus.from_texts(texts[:10]).vocabulary)
    assert tp.Corpus.from_texts(texts[:10], max_words=1).vocabulary == ("header",)


def test_counts_are_copied_and_made_canonical():
    matrix = sp.csr_array(([1.0, 2.0, 0.0], [1, 1, 0], [0, 3]), (1, 2))
    corpus = tp.Corpus.from_counts(matrix, {"b": 1, "a": 0})
    assert (bags_of(corpus), corpus.counts.nnz, matrix.nnz) == ([{"b": 3}], 1, 3)


def test_a_frame_of_counts_brings_its_names():
    corpus = tp.Corpus.from_counts(pd.DataFrame({"a": [1], "b": [2]}, index=["x"]))
    assert (corpus.vocabulary, corpus.ids) == (("a", "b"), ("x",))


def test_split_deals_every_document_once(texts):
    train, test = tp.Corpus.from_texts(texts).split(0.1, seed=3)
    assert (len(train), len(test)) == (54, 6)
    assert sorted(map(int, train.ids + test.ids)) == list(range(60))
    assert test.texts == tuple(texts[int(i)] for i in test.ids)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: tp.Corpus.from_texts([]), "no documents"),
        (lambda: tp.Corpus.from_texts("one text"), "list of texts"),
        (lambda: tp.Corpus.from_texts(["a", 3]), "document 1 is int"),
        (lambda: tp.Corpus.from_texts(["a"], ids=[1, 2]), "ids has 2 rows"),
        (lambda: tp.Corpus.from_texts(["a"], metadata={"x": [1, 2]}), "metadata has 2 rows"),
        (lambda: tp.Corpus.from_texts(["a"], stop_words="elvish"), "no stop list"),
        (lambda: tp.Corpus.from_texts(["a"], stop_words=["the", np.nan]), "not nan"),
        (lambda: tp.Corpus.from_texts(["a"], stop_words=False), "not False"),
        (lambda: tp.Corpus.from_texts(["the"]).require_words(), "stop_words"),
        (lambda: tp.Corpus.from_tokens([{"a": 2}]), "document 0 is dict"),
        (lambda: tp.lsa({"id": "its text"}, 1), "not one dict"),
        (lambda: tp.Corpus.from_tokens(["a b"]), "from_texts"),
        (lambda: tp.Corpus.from_counts([[1, 1], [-1, 1]]), "word 0 in document 1 is negative"),
        (lambda: tp.Corpus.from_counts([[1, np.nan]]), "is NaN"),
        (lambda: tp.Corpus.from_counts([[np.inf]]), "is infinite"),
        (lambda: tp.Corpus.from_counts([1, 2]), "documents by words"),
        (lambda: tp.Corpus.from_counts([[1, 2]], ["a"]), "1 words for 2 columns"),
        (lambda: tp.Corpus.from_counts([[1, 2]], ["a", "a"]), "repeats 'a'"),
        (lambda: tp.Corpus.from_counts(sp.csr_array(([1], [9], [0, 1]), (1, 2))), "malformed"),
        (lambda: tp.Corpus.from_counts(sp.coo_array((10**11, 10**11))), "GB of memory"),
    ],
)
def test_bad_input_is_refused(make, cause):
    with pytest.raises(tp.InputError, match=cause):
        make()
