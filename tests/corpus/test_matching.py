"""New documents, for models that were fitted to tokens, counts or bags."""

from collections import Counter

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer

import topicplate as tp

NAMES = ["rare", "oak", "elm", "cod", "eel"]
BAGS = [[(0, 1), (1, 1)], [(1, 3), (2, 2)], [(2, 1), (3, 4)], [(3, 1), (4, 2)], [(4, 5)]]


def found(model, documents):
    counts = model.known_words(documents).counts.toarray()[0]
    return {word: count for word, count in zip(model.vocabulary, counts, strict=True) if count}


@pytest.mark.parametrize(
    ("vocabulary", "text", "expected"),
    [
        (
            "heat_pump|heat",
            "Heat_pump, heat pump, heat-pump; heat. Pump",
            "heat_pump|" * 3 + "heat",
        ),
        ("san jose|san|bay", "San\nJose bay, San Diego", "san jose|bay|san"),
        ("x-ray|ray|well|known", "A well-known X-ray, a ray", "well|known|x-ray|ray"),
        ("c++|c#|c|.net|net", "C++, C# or C. Net .NET", "c++|c#|c|net|.net"),
        (
            "sars-cov-2|1918|u.k.|#flu|😷",
            "SARS-CoV-2 1918 U.K. #flu😷",
            "sars-cov-2|1918|u.k.|#flu|😷",
        ),
        ("US|rain|Bill|bill", "Rain on us, US Bill bill", "rain|US|Bill|bill"),
        ("cafe\u0301|o’neill|won|état", "Café O'Neill won't l'état", "cafe\u0301|o’neill|état"),
        ("a_b|a b|a|co-|co", "a b a_b co op", "a b|a_b|co"),
        ("i\u0307zmir", "İzmir", "i\u0307zmir"),
        ("fig|fig,", "fig, fig", "fig|fig"),
        ("我|喜欢|自然语言|语言", "我喜欢自然语言", "我|喜欢|自然语言"),
    ],
)
def test_a_vocabularys_words_are_found_in_raw_text(vocabulary, text, expected):
    model = tp.lsa([vocabulary.split("|"), ["other"]], 1)
    for documents in [text], tp.Corpus.from_texts([text]):
        assert found(model, documents) == Counter(expected.split("|"))


def test_words_that_the_vocabulary_lacks_are_still_read():
    read = tp.lsa([["heat_pump"], ["oil"]], 1).read(["A heat pump, 3 Stoves"])
    assert read.vocabulary == ("a", "heat_pump", "stoves")


@pytest.mark.parametrize(
    ("counter", "texts"),
    [
        (CountVectorizer(ngram_range=(1, 3)), ["New York city hall is old", "old city of York"]),
        (CountVectorizer(analyzer="char", ngram_range=(2, 2)), ["自然语言处理", "语言学家"]),
    ],
)
def test_ngrams_are_counted_as_scikit_learn_counted_them(counter, texts):
    counts = counter.fit_transform(texts)
    model = tp.lsa(tp.Corpus.from_counts(counts, counter.vocabulary_), 1)
    np.testing.assert_array_equal(model.known_words(texts).counts.toarray(), counts.toarray())


def test_bags_keep_their_numbers_whatever_was_filtered(tmp_path):
    whole = tp.Corpus.from_bags(BAGS, NAMES)
    store = tp.Store.build([whole[:2], whole[2:]], tmp_path / "store", min_df=2)
    for corpus in whole.filter(min_df=2), whole.filter(min_df=2).filter(max_words=3), store[:]:
        tp.lsa(corpus, 2).save(tmp_path / "m.tp")
        model = tp.load(tmp_path / "m.tp")
        assert found(model, [[(0, 7), (1, 2), (4, 3)]]) == {"oak": 2, "eel": 3}
        assert model.read([[(0, 7), (1, 2)]]).lengths() == [9]
    assert found(tp.lsa(tp.Corpus.from_bags(BAGS, min_df=2), 2), [[(1, 2)]]) == {"1": 2}


@pytest.mark.filterwarnings("ignore::topicplate.errors.TopicplateWarning")
def test_bags_keep_their_numbers_after_an_update():
    corpus = tp.Corpus.from_bags(BAGS, NAMES, min_df=2)
    fit = tp.fit(tp.LDA(2), corpus, tp.VariationalBayes(), progress=False)
    assert found(tp.update(fit, [["oak", "eel"]], progress=False), [[(1, 2)]]) == {"oak": 2}


def test_bags_are_refused_where_nobody_gave_the_words_numbers():
    reordered = tp.Corpus.from_bags(BAGS, NAMES).with_vocabulary(NAMES[::-1])
    for documents in [NAMES, ["oak"]], ["oak elm", "cod"], reordered:
        with pytest.raises(tp.InputError, match=r"from_bags\(bags, words\)"):
            tp.lsa(documents, 1).transform([[(1, 2)]])
