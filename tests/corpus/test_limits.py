"""Which words go by default, and what we say of them."""

import numpy as np
import pytest

import topicplate as tp


def two_themes(share, length, header=""):
    rng = np.random.default_rng(0)
    themes = [["oak", "elm", "ash", "fir"], ["cod", "eel", "ray", "pike"]]
    return [header + " ".join(rng.choice(themes[d >= 200 * share], length)) for d in range(200)]


@pytest.mark.parametrize("share", [0.6, 0.97, 1])
@pytest.mark.parametrize("length", [3, 12, 200])
def test_a_topics_words_stay_however_common_it_is(share, length):
    corpus = tp.Corpus.from_texts(two_themes(share, length))
    assert corpus.lengths().sum() == 200 * length


def test_short_texts_that_repeat_keep_their_words():
    assert len(tp.Corpus.from_texts(["oak elm ash"] * 197 + ["cod eel"] * 3).vocabulary) == 5


def test_boilerplate_goes_unless_max_df_is_set(tmp_path):
    texts = two_themes(0.6, 60, "Subject: ")
    texts[0] += " the 1990 yew yew"
    corpus = tp.Corpus.from_texts(texts)
    assert "subject" in tp.Corpus.from_texts(texts, max_df=1.0).vocabulary
    assert "subject" in tp.Corpus.from_texts(texts[:99]).vocabulary
    assert str(corpus).splitlines() == [
        "Corpus(200 documents, 8 words, 12,000 tokens)",
        "  dropped stop words (1 token), such as 'the'",
        "  dropped numbers and short words (1 token), such as '1990'",
        "  dropped 1 word in fewer than 2 documents (2 tokens), such as 'yew'",
        "  dropped 1 word once in nearly every document (200 tokens), such as 'subject'",
    ]
    (tmp_path / "texts.txt").write_text("\n".join(texts))
    tp.Store.build(tmp_path / "texts.txt", tmp_path / "store", chunk_size=70)
    store = tp.Store(tmp_path / "store")
    assert (store.vocabulary, store.dropped) == (corpus.vocabulary, corpus.dropped)


@pytest.mark.parametrize("ngrams", [1, 2])
def test_every_token_is_kept_or_said_to_be_dropped(ngrams):
    texts = [f"{text} of 7 w{d}" for d, text in enumerate(two_themes(0.6, 12))]
    corpus = tp.Corpus.from_texts(texts, ngrams=ngrams, max_df=0.5, max_words=3)
    assert len(corpus.dropped) == 5
    total = corpus.lengths().sum() + sum(kind.num_tokens for kind in corpus.dropped)
    assert total == 200 * (15 + 12 * (ngrams - 1))
