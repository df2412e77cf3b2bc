import gzip
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import topicplate as tp
from topicplate.corpus.chunks import read_chunks
from topicplate.corpus.formats import uci
from topicplate.corpus.write import write_corpus

STREAMED = ["a.txt", "a.csv", "a.csv.gz", "a.jsonl", "a.parquet", "a.ldac", "a.uci.gz"]
OTHERS = ["a.jsonl.bz2", "a.xlsx", "a.mallet", "folder", "a.mtx", "a.svm", "a.npz"]


def saved(path, texts):
    frame = pd.DataFrame({"text": texts, "x": np.arange(len(texts)) / 2})
    match path.name.split("."):
        case ["folder"]:
            path.mkdir()
            for row, text in enumerate(texts):
                (path / f"{row:03}.txt").write_text(text)
        case [_, "txt"]:
            path.write_text("\n".join(texts))
        case [_, "mallet"]:
            path.write_text("".join(f"d{row} en {text}\n" for row, text in enumerate(texts)))
        case [_, "csv", *_]:
            frame.to_csv(path, index=False)
        case [_, "jsonl", *_]:
            frame.to_json(path, orient="records", lines=True)
        case [_, "parquet"]:
            frame.to_parquet(path)
        case [_, "xlsx"]:
            frame.to_excel(path, index=False)
        case _:
            write_corpus(tp.Corpus.from_texts(texts, min_df=0, max_df=1.0), path)
    return path


@pytest.mark.parametrize("name", STREAMED + OTHERS)
@pytest.mark.parametrize("size", [1, 7, 100])
def test_chunks_add_up_to_the_corpus(tmp_path, monkeypatch, texts, name, size):
    monkeypatch.setattr(uci, "BLOCK_LINES", 9)
    path = saved(tmp_path / name, [*texts[:10], *[""] * 9, *texts[10:14]])
    options = {"metadata": {"row": range(23)}}
    whole, chunks = (
        tp.read_corpus(path, **options),
        list(read_chunks(path, chunk_size=size, **options)),
    )
    assert [len(chunk) for chunk in chunks] == [min(size, 23 - at) for at in range(0, 23, size)]
    assert sum((chunk.ids for chunk in chunks), ()) == whole.ids
    counts = [chunk.with_vocabulary(whole.vocabulary).counts.toarray() for chunk in chunks]
    np.testing.assert_array_equal(np.vstack(counts), whole.counts.toarray())
    metadata = pd.concat([chunk.metadata for chunk in chunks], ignore_index=True)
    pd.testing.assert_frame_equal(metadata, whole.metadata)


@pytest.mark.parametrize("name", STREAMED)
def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch, name):
    monkeypatch.setattr("topicplate.files.SAMPLE_SIZE", 10_000)
    monkeypatch.setattr("topicplate.corpus.columns.PROSE_ROWS", 50)
    monkeypatch.setattr(uci, "BLOCK_LINES", 500)
    rng, words = np.random.default_rng(0), [f"word{'x' * 40}{i}" for i in range(30)]

    def peak(num_documents):
        path = saved(
            tmp_path / name, [" ".join(rng.choice(words, 20)) for _ in range(num_documents)]
        )
        tracemalloc.start()
        assert sum(map(len, read_chunks(path, chunk_size=50))) == num_documents
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(10)  # what libraries load on first use does not count
    assert peak(2000) < 2 * peak(200) + 1e6 * (name == "a.parquet")  # its buffer fills up


def test_no_word_is_filtered_by_frequency(tmp_path):
    path = saved(tmp_path / "a.txt", [f"the header rare{i}" for i in range(200)])
    (chunk,) = read_chunks(path)
    assert (len(chunk.vocabulary), chunk.preprocessing) == (201, tp.read_corpus(path).preprocessing)
    with pytest.raises(tp.InputError, match="min_df"):
        read_chunks(path, min_df=2)


def test_a_column_means_the_same_in_every_chunk(save):
    path = save("a.csv", "text,day,zip,x\nred,01/02/2024,12,1\nblue,01/13/2024,007,\n")
    first = next(read_chunks(path, chunk_size=1)).metadata
    assert list(first.iloc[0]) == [pd.Timestamp("2024-01-02"), "12", 1.0]
    assert first["x"].dtype == float
    path = save("a.jsonl", '{"text": "red"}\n{"x": 2}\n')
    assert [list(chunk.metadata) for chunk in read_chunks(path, chunk_size=1)] == [["x"], ["x"]]


@pytest.mark.parametrize(
    ("name", "content", "options", "cause"),
    [
        ("a.uci", "3\n1\n3\n1 1 1\n3 1 1\n1 1 1\n", {}, "in order of document"),
        ("a.uci", "2\n1\n3\n1 1 1\n2 1 1\n", {}, "promises 3"),
        ("a.ldac", "0\n0\n0\n", {"metadata": {"x": [1]}}, "1 rows for the 3 documents"),
        ("a.ldac", "0\n", {"metadata": {"x": [1, 2, 3]}}, "3 rows for the 1 documents"),
        ("a.txt.gz", gzip.compress(b"red\nblue\n", mtime=0)[:-4], {}, "truncated"),
    ],
)
def test_faults_are_found_in_chunks_too(save, monkeypatch, name, content, options, cause):
    monkeypatch.setattr(uci, "BLOCK_LINES", 1)
    with pytest.raises(tp.InputError, match=cause):
        list(read_chunks(save(name, content), chunk_size=1, **options))


def test_a_store_is_read_in_chunks_and_filtered_into_another(texts, tmp_path):
    corpus = tp.Corpus.from_texts([*texts, *texts, "zebra"], min_df=1)
    store = tp.Store.build(corpus, tmp_path / "s")
    chunks = list(read_chunks(store.folder, chunk_size=7))
    assert sum((chunk.ids for chunk in chunks), ()) == corpus.ids
    assert {(c.vocabulary, c.preprocessing) for c in chunks} == {
        (corpus.vocabulary, corpus.preprocessing)
    }
    counts = np.vstack([chunk.counts.toarray() for chunk in chunks])
    np.testing.assert_array_equal(counts, corpus.counts.toarray())
    assert tp.Store.build(store.folder, tmp_path / "copy").digest() == corpus.digest()
    fewer = tp.Store.build(store.folder, tmp_path / "fewer", min_df=2)
    assert fewer.digest() == corpus.filter(min_df=2).digest() != corpus.digest()
    with pytest.raises(tp.InputError, match="ngrams does not apply to the store"):
        tp.Store.build(store.folder, tmp_path / "pairs", ngrams=2)
