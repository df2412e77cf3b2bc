import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import topicplate as tp
from tests.fixtures.saved_models import NEW_TEXTS, folder
from topicplate.results.storage import FORMAT_VERSION

KINDS = "lda-gibbs", "plsa-em", "aspect-em", "lsa-tfidf"
MARKUP = '<img src=x onerror="f()">&amp;\x1b'
MARKUP_AS_SHOWN = '<img src=x onerror="f()">&amp;\\x1b'


def saved(kind):
    return tp.load(folder(FORMAT_VERSION) / f"{kind}.tp")


def page_of(result):
    return ElementTree.fromstring(result._repr_html_().replace("<br>", "\n"))


def rows_of(result):
    return [["".join(cell.itertext()) for cell in row] for row in page_of(result).iter("tr")]


@pytest.fixture(params=["lda-gibbs", "lsa-tfidf"])
def result(request):
    return saved(request.param)


def test_frames_label_the_tables(result):
    is_fit = isinstance(result, tp.Fit)
    by_word = result.topic_word if is_fit else result.components
    by_document = result.doc_topic if is_fit else result.doc_coordinates
    words, documents = result.topic_word_frame(), result.doc_topic_frame()
    assert words.loc[1, "pear"] == by_word[1, result.vocabulary.index("pear")]
    assert documents.loc["c", 1] == by_document[2, 1]
    assert [axis.name for axis in words.axes + documents.axes] == [
        "topic",
        "word",
        "document",
        "topic",
    ]
    words.iloc[0, 0] = documents.iloc[0, 0] = 99
    assert by_word[0, 0] != 99 != by_document[0, 0]


@pytest.mark.parametrize("n", [3, 100])
def test_top_words_in_long_form(result, n):
    frame, table = result.top_words_frame(n), result.topic_word_frame()
    assert frame.to_numpy().tolist() == [
        [topic, rank, word, table.loc[topic, word]]
        for topic, words in enumerate(result.top_words(n))
        for rank, word in enumerate(words, 1)
    ]
    assert list(frame) == ["topic", "rank", "word", "weight"]


def test_new_documents_keep_their_labels(result):
    counts = pd.DataFrame(
        {"wheel": [0, 2], "pear": [1, 0], "café": [0, 1], "apple": [1, 0]}, [4, 2]
    )
    for documents, index in [
        (iter(NEW_TEXTS), ["0", "1"]),
        (tp.Corpus.from_texts(NEW_TEXTS, ids=["007", "x"]), ["007", "x"]),
        (pd.Series(NEW_TEXTS, [7, 3]), [7, 3]),
        (counts, [4, 2]),
    ]:
        frame = result.transform_frame(documents)
        assert frame.index.tolist() == index
        np.testing.assert_array_equal(frame, result.transform(NEW_TEXTS))
    with pytest.warns(tp.TopicplateWarning, match="1 of 2 documents"):
        assert len(result.transform_frame(["zebra", "pear"])) == 2


def test_names_are_shown_everywhere(result, monkeypatch):
    assert result.topic_names is None
    assert "name" not in repr(result)
    names = ["fruit", MARKUP]
    monkeypatch.setattr(type(result), "topic_names", tuple(names))
    assert result.topic_word_frame().index.tolist() == names
    assert list(result.doc_topic_frame()) == list(result.transform_frame(NEW_TEXTS)) == names
    assert result.top_words_frame(1)["topic"].tolist() == names
    assert [row[1] for row in rows_of(result)] == ["name", "fruit", MARKUP_AS_SHOWN]
    assert [line[14:].split("  ")[0] for line in repr(result).splitlines()[-3:]] == [
        "name",
        "fruit",
        MARKUP_AS_SHOWN,
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_a_notebook_shows_each_topic(kind):
    result = saved(kind)
    assert result.describe() in "".join(page_of(result).itertext())
    assert rows_of(result)[1:] == [
        [str(topic), f"{result.topic_shares[topic]:.1%}", ", ".join(words)]
        for topic, words in enumerate(result.top_words(8))
    ]


def test_markup_in_words_and_descriptions_stays_text():
    fit = saved("lda-gibbs")
    settings = replace(fit.model_settings, name=MARKUP)
    page = page_of(replace(fit, vocabulary=(MARKUP, *fit.vocabulary[1:]), model_settings=settings))
    assert "".join(page.itertext()).count(MARKUP_AS_SHOWN) == 3  # the heading and two topics
    assert page.find(".//img") is None


def test_long_lists_of_topics_are_cut():
    space = tp.lsa(np.random.default_rng(0).normal(size=(30, 30)), 25)
    assert len(rows_of(space)) == 1 + 20
    assert "and 5 more topics" in space._repr_html_()
    assert repr(space).endswith("and 5 more topics")


def test_showing_a_result_loads_no_heavy_library():
    script = """
import sys, topicplate as tp
for path in sys.argv[1:]:
    result = tp.load(path); result.top_words(); repr(result); result._repr_html_()
assert not {"jax", "pandas", "scipy", "sklearn"} & set(sys.modules)
"""
    paths = [folder(FORMAT_VERSION) / f"{kind}.tp" for kind in KINDS]
    subprocess.run([sys.executable, "-c", script, *paths], check=True)


def test_topics_without_names_are_told_apart(result, monkeypatch):
    monkeypatch.setattr(type(result), "topic_names", ("fruit", ""))
    assert list(result.doc_topic_frame()) == ["fruit", "topic_1"]
    assert result.top_words_frame(1)["topic"].tolist() == ["fruit", "topic_1"]
