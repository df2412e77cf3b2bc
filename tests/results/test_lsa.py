import numpy as np
import pytest
import scipy.sparse as sp

import topicplate as tp
from topicplate.inference import svd

DEERWESTER = {
    "human": "100100000",
    "interface": "101000000",
    "computer": "110000000",
    "user": "011010000",
    "system": "011200000",
    "response": "010010000",
    "time": "010010000",
    "EPS": "001100000",
    "survey": "010000001",
    "trees": "000001110",
    "graph": "000000111",
    "minors": "000000011",
}
MANNING = {
    "ship": "101000",
    "boat": "010000",
    "ocean": "110000",
    "voyage": "100110",
    "trip": "000101",
}


def corpus_of(example):
    return tp.Corpus.from_counts(
        np.array([list(map(int, row)) for row in example.values()]).T, list(example)
    )


def test_deerwester():
    space = tp.lsa(corpus_of(DEERWESTER), 9, weighting="count")
    printed = [3.34, 2.54, 2.35, 1.64, 1.50, 1.31, 0.85, 0.56, 0.36]
    assert space.singular_values.round(2).tolist() == printed
    human = [0.16, 0.40, 0.38, 0.47, 0.18, -0.05, -0.12, -0.16, -0.09]
    assert space.reconstruct(2)[:, 0].round(2).tolist() == human
    nearest = tp.lsa(corpus_of(DEERWESTER), 2, weighting="count").similar_terms("trees", 2)
    assert {term for term, _ in nearest} == {"graph", "minors"}


def test_manning():
    corpus = corpus_of(MANNING)
    values = tp.lsa(corpus, 5, weighting="count").singular_values
    assert values.round(2).tolist() == [2.16, 1.59, 1.28, 1.00, 0.39]
    space = tp.lsa(corpus, 2, weighting="count")
    assert tp.search(None, corpus, corpus[1])[0, 2] == 0
    assert tp.search(space, corpus, corpus[1], term_weight=0)[0, 2] > 0.9


@pytest.mark.parametrize("shape", [(60, 6000), (6000, 60)])
@pytest.mark.parametrize("distinct", [60, 4])
def test_an_elongated_table_matches_dense_numpy_even_past_its_rank(shape, distinct, monkeypatch):
    monkeypatch.setattr(svd, "CELLS_PER_THREAD", 1000)
    if distinct == 60:  # the solver of last resort must not hide a fault in the first
        monkeypatch.setattr(svd, "svds", None)
    n = np.random.default_rng(0).poisson(0.1, (distinct, 6000))[np.arange(60) % distinct]
    n = n if n.shape == shape else n.T
    left, values, right = svd.truncated_svd(sp.csr_array(n), 10)
    u, s, vt = np.linalg.svd(n, full_matrices=False)
    np.testing.assert_allclose(values, s[:10], atol=1e-9)
    np.testing.assert_allclose(left * values @ right, u[:, :10] * s[:10] @ vt[:10], atol=1e-8)
    for vectors in left.T, right:
        np.testing.assert_allclose(vectors @ vectors.T, np.eye(10), atol=1e-9)


@pytest.mark.parametrize("weighting", ["tfidf", "logentropy", "count"])
def test_the_sparse_solver_matches_dense_numpy(weighting):
    n = np.random.default_rng(0).poisson(0.05, (700, 500)).astype(float)
    share = n / n.sum(0)
    entropy = -(share * np.log(share + (n == 0))).sum(0)
    table = {
        "tfidf": n * (1 + np.log(701 / (1 + (n > 0).sum(0)))),
        "logentropy": np.log1p(n) * (1 - entropy / np.log(701)),
        "count": n,
    }[weighting]
    table = table / (1 if weighting == "count" else np.linalg.norm(table, axis=1, keepdims=True))
    space = tp.lsa(sp.csr_array(n), 10, weighting=weighting)
    _, values, right = np.linalg.svd(table)
    np.testing.assert_allclose(space.singular_values, values[:10], rtol=1e-8)
    signs = np.sign(right[np.arange(10), abs(right[:10]).argmax(1)])
    np.testing.assert_allclose(space.components, signs[:, None] * right[:10], atol=1e-6)
    np.testing.assert_allclose(space.transform(n), space.doc_coordinates, atol=1e-6)
    assert space.reconstruction_error(4) == pytest.approx(
        np.linalg.norm(table - space.reconstruct(4))
    )


def test_a_real_matrix_of_low_rank_is_taken_as_it_is(tmp_path):
    rng = np.random.default_rng(0)
    image = rng.normal(size=(600, 3)) @ rng.normal(size=(3, 600))
    tp.lsa(image, 8).save(tmp_path / "s.tp")
    space = tp.load(tmp_path / "s.tp")
    np.testing.assert_allclose(space.reconstruct(), image, atol=1e-6)
    np.testing.assert_allclose(space.singular_values[3:], 0, atol=1e-6)
    np.testing.assert_allclose(space.transform(image), space.doc_coordinates, atol=1e-6)


def test_what_lsa_cannot_do_is_refused(texts):
    with pytest.raises(tp.InputError, match="no perplexity"):
        tp.perplexity(tp.lsa(texts, 2), texts)
    with pytest.raises(tp.InputError, match="at most 18 dimensions"):
        tp.lsa(texts, 19)
    with pytest.raises(tp.InputError, match="not negative numbers"):
        tp.lsa(-np.eye(3), 1, weighting="tfidf")
