"""Which columns of a table of counts hold counts."""

import numpy as np
import pytest
import scipy.sparse as sp

import topicplate as tp

ROWS, COLUMNS = "documents-by-words", "words-by-documents"
COUNTS = [[2, 0], [0, 3], [2, 1]]
TABLES = {  # a header, a row with {n} its number and {} its counts, and the first id
    "write.csv": ('"","doc_id","red","blue"', '"{n}","d{n}",{},{}', "d1"),
    "write.csv twice": ('"","X","doc_id","red","blue"', '"{n}",{n},"d{n}",{},{}', "d1"),
    "write.table": ('"doc_id" "red" "blue"', '"{n}" "d{n}" {} {}', "d1"),
    "write.table, no quotes": ("red,blue", "d{n},{},{}", "d1"),
    "write.table, numbers": ("red\tblue", "{n}\t{}\t{}", "1"),
    "pandas": (",id,red,blue", "{n},70{n},{},{}", "701"),
    "pandas twice": (",Unnamed: 0,red,blue", "{n},{n},{},{}", "1"),
    "reset_index": ("index,title,red,blue", "{n},d{n},{},{}", "d1"),
    "last": ("red,blue,name", "{},{},d{n}", "d1"),
    "last, numbers": (",red,blue,Speech ID", "{n},{},{},70{n}", "701"),
    "margin": (",name,red,blue,", ",d{n},{},{},", "d1"),
    "notes": ("name,red,notes,blue", "d{n},{},see above,{}", "d1"),
    "notes first": ("notes,red,blue,id", "see above,{},{},70{n}", "701"),
}


@pytest.mark.parametrize("name", TABLES)
def test_labels_and_notes_are_not_words(read, name):
    header, row, first_id = TABLES[name]
    lines = [row.format(*counts, n=n) for n, counts in enumerate(COUNTS, 1)]
    corpus = read("a.csv", "\n".join([header, *lines]), layout=ROWS)
    assert (corpus.vocabulary, corpus.counts.toarray().tolist()) == (("red", "blue"), COUNTS)
    assert corpus.ids[0] == first_id
    assert corpus.metadata.to_dict("list") == (
        {"notes": ["see above"] * 3} if "notes" in name else {}
    )


def test_words_that_are_numbers_are_not_counts(read):
    content = "# From a tool\ntaxon\ts1\ts2\ttaxonomy\n8801\t5\t0\tk; p\n420\t1\t7\tk; p\n"
    corpus = read("a.tsv", content, layout=COLUMNS)
    assert (corpus.vocabulary, corpus.ids, corpus.counts.sum()) == (
        ("8801", "420"),
        ("s1", "s2"),
        13,
    )


@pytest.mark.parametrize("labels", [[1990, 1994], [1, 2, 3], [3, 1, 4, 15, 9, 2, 6, 5, 8, 7]])
def test_a_first_column_that_may_be_labels_needs_an_option(read, labels):
    content = "year,red\n" + "".join(f"{label},20\n" for label in labels)
    with pytest.raises(tp.InputError, match=r"'year' may hold counts or name the rows.*id_column"):
        read("a.csv", content, layout=ROWS)
    assert read("a.csv", content, layout=ROWS, id_column="year").vocabulary == ("red",)
    assert read("a.csv", content, layout=ROWS, id_column="").vocabulary == ("year", "red")


@pytest.mark.parametrize("content", ["2,0\n0,3\n2,1\n", "a,2,0\nb,0,3\nc,2,1\n"])
def test_counts_with_no_header(read, content):
    with pytest.raises(tp.InputError, match="header=False"):
        read("a.csv", content, layout=ROWS)
    assert read("a.csv", content, layout=ROWS, header=False).counts.toarray().tolist() == COUNTS


def test_words_may_bear_the_names_of_columns(tmp_path):
    words = ("id", "index", "text", "document", "user_id")
    corpus = tp.Corpus.from_counts(np.arange(15).reshape(3, 5), words)
    tp.write_corpus(corpus, tmp_path / "a.csv")
    back = tp.read_corpus(tmp_path / "a.csv", layout=ROWS)
    assert (back.vocabulary, back.digest()) == (words, corpus.digest())
    tp.write_corpus(corpus.with_vocabulary(words[1:]), tmp_path / "a.csv")
    with pytest.raises(tp.InputError, match="layout"):
        tp.read_corpus(tmp_path / "a.csv")


def test_a_sparse_table_may_expand_more_than_text(tmp_path, monkeypatch):
    monkeypatch.setattr("topicplate.files.HARMLESS_SIZE", 1000)
    corpus = tp.Corpus.from_counts(sp.eye_array(1000, 3000, dtype=int))
    tp.write_corpus(corpus, path := tmp_path / "a.csv.gz")
    assert path.stat().st_size < 2 * 1000 * 3000 / 200
    assert tp.read_corpus(path, layout=ROWS).digest() == corpus.digest()
