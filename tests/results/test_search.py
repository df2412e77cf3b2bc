import numpy as np
import pytest

import topicplate as tp


def cosines(a, b):
    return (a @ b.T) / np.outer(np.linalg.norm(a, axis=1), np.linalg.norm(b, axis=1))


def test_scores_match_their_dense_definitions(texts, themed_fit):
    corpus, queries = tp.Corpus.from_texts(texts), ["Apple, apple, gear", "harp"]
    n, q = corpus.counts.toarray(), themed_fit.known_words(queries).counts.toarray()
    idf = 1 + np.log(61 / (1 + (n > 0).sum(0)))
    theta, phi, space = themed_fit.doc_topic, themed_fit.topic_word, tp.lsa(corpus, 3)
    terms, words = cosines(q * idf, n * idf), cosines(q * idf, theta @ phi * idf)
    topics = cosines(themed_fit.transform(queries) * (phi @ idf), theta * (phi @ idf))
    latent = cosines(space.transform(queries), space.doc_coordinates)
    for found, expected in [
        (tp.search(None, corpus, queries), terms),
        (tp.search(themed_fit, texts, queries), (terms + words) / 2),
        (tp.search(themed_fit, corpus, queries, compare="topics", term_weight=0), topics),
        (
            tp.search([space, themed_fit], corpus, queries, term_weight=0.2),
            0.2 * terms + 0.4 * (latent + words),
        ),
    ]:
        np.testing.assert_allclose(found, expected, atol=1e-9)


def test_a_model_finds_documents_that_lack_the_word(themed_fit):
    scores = tp.search(themed_fit, ["wheel brake", "pear plum", "the"], "apple")[0]
    assert scores[1] > 10 * scores[0] > scores[2] == 0


def test_a_query_of_unknown_words_scores_nothing_and_says_so(texts, themed_fit):
    with pytest.warns(tp.TopicplateWarning, match="query 1"):
        scores = tp.search(themed_fit, texts, ["apple", "zebra"], compare="topics")
    assert not scores[1].any()


def test_a_word_of_one_raw_text_among_many_is_found(texts):
    scores = tp.search(None, [*texts, *texts, "a zebra"], "zebra")[0]
    assert scores.nonzero()[0].tolist() == [120]
