import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import topicplate as tp
from tests import oracles


@pytest.mark.parametrize(
    "options", [{}, {"min_df": 30, "max_words": 7}, {"ngrams": 2, "stop_words": None}]
)
def test_a_store_holds_what_reading_the_whole_file_gives(texts, options, tmp_path, monkeypatch):
    monkeypatch.setattr("topicplate.corpus.store_files.CHUNK_CELLS", 50)
    lines = [
        json.dumps({"id": f"n\n{i}", "text": f"{text} rare{i}"}) for i, text in enumerate(texts * 2)
    ]
    (source := tmp_path / "d.jsonl").write_text("\n".join([*lines, '{"id": "x", "text": ""}']))
    expected = tp.read_corpus(source, **options)
    found = tp.Store.build(source, tmp_path / "s", chunk_size=17, **options)[:]
    assert (found.vocabulary, found.ids, found.preprocessing) == (
        expected.vocabulary,
        expected.ids,
        expected.preprocessing,
    )
    assert found.digest() == expected.digest() == tp.Store(tmp_path / "s").digest()


@pytest.fixture(scope="module")
def store(simulated, tmp_path_factory):
    pieces = (simulated.corpus[n : n + 150] for n in range(0, 500, 150))
    return tp.Store.build(pieces, tmp_path_factory.mktemp("store") / "s")


@given(st.integers(1, 600), st.integers(1, 9))
def test_batches_and_shards_hold_every_document_once(store, simulated, size, num_shards):
    batches = list(store.batches(size, np.random.default_rng(size)))
    assert sorted(np.concatenate([rows for rows, _ in batches])) == list(range(500))
    assert all(
        len(rows) <= size and (counts != simulated.corpus.counts[rows]).nnz == 0
        for rows, counts in batches
    )
    assert (
        sum((store.shard(n, num_shards).ids for n in range(num_shards)), ()) == simulated.corpus.ids
    )


def test_topics_are_recovered_from_disk_and_the_elbo_is_near_the_exact_one(
    store, simulated, monkeypatch
):
    monkeypatch.setattr("topicplate.inference.methods.streaming.SAMPLE_CELLS", 4000)
    fit = tp.fit(tp.LDA(5), store, tp.VariationalBayes(batch_size=64, num_restarts=4))
    assert oracles.matched_distances(fit.topic_word, simulated.topic_word).max() < 0.15
    assert abs(fit.doc_topic - fit.transform(simulated.corpus)).mean() < 0.02
    exact = tp.fit(tp.LDA(5), simulated.corpus, tp.VariationalBayes(num_restarts=4))
    assert np.nanmax(fit.traces["elbo"]) == pytest.approx(
        np.nanmax(exact.traces["elbo"]), rel=0.005
    )


def test_other_methods_load_the_store(store, simulated):
    fits = [tp.fit(tp.PLSA(5), source, tp.EM(5, 0, 1)) for source in (store, simulated.corpus)]
    np.testing.assert_array_equal(fits[0].topic_word, fits[1].topic_word)


def test_damage_is_found_and_a_failed_build_leaves_nothing(simulated, tmp_path):
    def failing():
        yield simulated.corpus
        raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        tp.Store.build(failing(), tmp_path / "s")
    assert not list(tmp_path.iterdir())
    store = tp.Store.build(simulated.corpus, tmp_path / "s")
    with pytest.raises(tp.InputError, match="new folder"):
        tp.Store.build(simulated.corpus, tmp_path / "s")
    np.full(store.num_cells, -1, "<i4").tofile(tmp_path / "s/indices")
    with pytest.raises(tp.InputError, match="damaged"):
        store[:5]
    (tmp_path / "s/indices").write_bytes(b"")
    with pytest.raises(tp.InputError, match="damaged"):
        tp.Store(tmp_path / "s")


@pytest.mark.parametrize(
    "method", [tp.CollapsedGibbs(num_chains=4), tp.VariationalBayes(num_restarts=4)]
)
def test_updating_moves_a_fit_towards_the_truth(simulated, method):
    first = fit = tp.fit(tp.LDA(5), simulated.corpus[:100], method)
    for start in 100, 300:
        fit = tp.update(fit, simulated.corpus[start : start + 200])
    before, after = (
        oracles.matched_distances(f.topic_word, simulated.topic_word).mean() for f in (first, fit)
    )
    assert after < 0.7 * before
    assert (fit.topic_word @ first.topic_word.T).argmax(1).tolist() == list(range(5))
    assert fit.ids == simulated.corpus.ids[300:]
    gained = fit.parameters["topic_concentration"].sum() - 300 * 5 * first.eta
    assert gained == pytest.approx(simulated.corpus.counts.sum(), rel=1e-3)


def test_a_corpus_keeps_the_words_that_it_was_given(texts, tmp_path):
    corpus = tp.Corpus.from_texts([*texts, *texts, "zebra"], min_df=1)
    assert tp.Store.build(corpus, tmp_path / "all").vocabulary == corpus.vocabulary
    assert "zebra" not in tp.Store.build(corpus, tmp_path / "some", min_df=2).vocabulary


def test_pieces_that_were_read_differently_are_refused(texts, tmp_path):
    pieces = (tp.Corpus.from_texts(texts, ngrams=n) for n in (2, 1))
    with pytest.raises(tp.InputError, match="piece 1 was not read with the same options"):
        tp.Store.build(pieces, tmp_path / "s")


def test_a_backward_slice_has_no_documents(store):
    with pytest.raises(tp.InputError, match="no documents"):
        store[5:2]


@pytest.mark.parametrize("weight", [1e-50, 1e39])
def test_a_weight_outside_float32_is_refused_by_name(tmp_path, weight):
    corpus = tp.Corpus.from_counts([[1, 1e-30], [0, weight]], ["red", "blue"], ids="ab")
    with pytest.raises(tp.InputError, match=r"'blue' in document 'b'.*rescale"):
        tp.Store.build(corpus, tmp_path / "s")
    assert tp.Store.build(corpus[:1], tmp_path / "s")[:].counts.nnz == 2
