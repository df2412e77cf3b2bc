import pickle
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer

import topicplate as tp


def at_slashes(text):
    return text.split("/")


@given(
    st.lists(st.lists(st.sampled_from(["aa", "bb", "çé", "the"])), max_size=4), st.integers(1, 3)
)
def test_ngrams_are_those_of_scikit_learn(documents, n):
    texts = ["aa", *map(" ".join, documents)]
    counter = CountVectorizer(ngram_range=(1, n), stop_words=["the"])
    expected = counter.fit_transform(texts).toarray()
    corpus = tp.Corpus.from_texts(texts, ngrams=n)
    assert corpus.vocabulary == tuple(w.replace(" ", "_") for w in counter.get_feature_names_out())
    np.testing.assert_array_equal(corpus.counts.toarray(), expected)


def test_a_saved_model_forms_the_same_ngrams(tmp_path, texts):
    corpus = tp.Corpus.from_texts(texts, ngrams=2)
    tp.lsa(corpus, 2).save(tmp_path / "m.tp")
    assert tp.load(tmp_path / "m.tp").known_words(texts).digest() == corpus.digest()


def test_a_word_after_an_emoji_is_kept():
    assert tp.Corpus.from_texts(["❤️love"]).vocabulary == ("love",)


def test_an_own_tokenizer_decides_what_a_word_is():
    corpus = tp.Corpus.from_texts(["我/爱/北京/ /The/C++/1984"], tokenizer=at_slashes)
    assert set(corpus.vocabulary) == {"我", "爱", "北京", "c++", "1984"}
    with pytest.raises(tp.InputError, match="list of strings"):
        tp.Corpus.from_texts(["a b"], tokenizer=str.lower)


def test_a_loaded_model_asks_for_its_tokenizer(tmp_path):
    texts, new = ["new york/boston", "san jose/boston", "new york"], ["san jose/new york"]
    space = tp.lsa(tp.Corpus.from_texts(texts, tokenizer=at_slashes), 2)
    expected = space.transform([["san jose", "new york"]])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(space)).transform(new), expected)
    space.save(tmp_path / "m.tp")
    loaded = tp.load(tmp_path / "m.tp")
    for documents in new, tp.Corpus.from_texts(new):
        with pytest.raises(tp.InputError, match=r"at_slashes.*tokenizer="):
            loaded.transform(documents)
    again = tp.Corpus.from_texts(new, tokenizer=at_slashes)
    np.testing.assert_array_equal(loaded.transform(again), expected)
    with pytest.warns(tp.TopicplateWarning, match="tokenizer was at_slashes"):
        loaded.read(tp.Corpus.from_texts(new, tokenizer=str.split))


def test_a_model_of_tokens_uses_the_tokenizer_of_new_documents():
    space = tp.lsa([["new york", "boston"], ["boston"]], 1)
    corpus = space.known_words(tp.Corpus.from_texts(["New York/x"], tokenizer=at_slashes))
    assert corpus.counts.toarray().tolist() == [[0, 1]]


def test_a_frame_of_texts(texts):
    frame = pd.DataFrame({"year": 1990, "body": texts}, [f"d{i}" for i in range(60)])
    corpus = tp.Corpus.from_frame(frame)
    assert (corpus.texts, corpus.ids[1], list(corpus.metadata)) == (tuple(texts), "d1", ["year"])
    space = tp.lsa(frame, 2)
    np.testing.assert_array_equal(space.transform(frame[:5]), space.transform(texts[:5]))


def test_a_sparse_frame_of_counts():
    frame = pd.DataFrame({"a": [1, 0], "b": [0, 2]}).astype(pd.SparseDtype(int, 0))
    assert tp.Corpus.from_counts(frame).counts.toarray().tolist() == [[1, 0], [0, 2]]


def test_bags_of_words():
    dictionary = {1: "blue", 0: "red", 2: "green"}
    bags = [list(Counter(words).items()) for words in ([1, 0, 1], [], [2], [2, 0])]
    corpus = tp.Corpus.from_bags(iter(bags), dictionary)
    assert corpus.vocabulary == ("red", "blue", "green")
    assert corpus.counts.toarray().tolist() == [[1, 2, 0], [0, 0, 0], [0, 0, 1], [1, 0, 1]]
    space = tp.lsa(corpus[[0, 2, 3]], 2)
    np.testing.assert_array_equal(space.transform(bags[:1]), space.transform(corpus[:1]))
    assert tp.lsa(bags[2:], 1).vocabulary == ("0", "1", "2")
    with pytest.raises(tp.InputError, match="word 3 is outside"):
        tp.Corpus.from_bags([[(3, 1)]], dictionary)
    with pytest.raises(tp.InputError, match="document 0 is not a list of"):
        tp.Corpus.from_bags([[("red", 1)]])


def test_options_from_numpy_can_be_saved(tmp_path, texts):
    corpus = tp.Corpus.from_texts(
        texts, ngrams=np.int64(2), min_length=np.int32(3), lowercase=np.True_
    )
    tp.lsa(corpus, 2).save(tmp_path / "m.tp")
    assert tp.load(tmp_path / "m.tp").preprocessing == corpus.preprocessing


@pytest.mark.parametrize(
    ("documents", "cause"),
    [(Path("new.csv"), "expected a Corpus or a list"), ([["pear"], np.nan], "document 1 is float")],
)
def test_what_is_not_documents_is_refused(texts, documents, cause):
    with pytest.raises(tp.InputError, match=cause):
        tp.lsa(texts, 2).transform(documents)


def test_a_frame_of_stop_words_is_refused_and_its_column_is_taken():
    frame = pd.DataFrame({"word": ["red"]})
    with pytest.raises(tp.InputError, match=r"stop_words.*DataFrame.*column"):
        tp.Corpus.from_texts(["red word"], stop_words=frame)
    assert tp.Corpus.from_texts(["red word"], stop_words=frame["word"]).vocabulary == ("word",)
