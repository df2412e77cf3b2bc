import gzip
import io
import itertools

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

import topicplate as tp
from topicplate.corpus.write import write_corpus

COUNTS = np.array([[1, 0, 3], [0, 0, 0], [0, 2, 0]])
WORDS = ("red", "green", "blue")
ROWS, COLUMNS = "documents-by-words", "words-by-documents"
BANNER = "%%MatrixMarket matrix coordinate real general\n"

weights = st.just(0) | st.integers(0, 10**6) | st.floats(0, 1e12)
matrices = arrays(float, array_shapes(min_dims=2, max_dims=2), elements=weights)
names = st.text("ab1 é語,;|\"'=-#", min_size=1, max_size=4).filter(lambda s: s == s.strip())


@pytest.mark.parametrize("suffix", ["ldac", "uci", "mtx", "svmlight", "npz", "csv", "tsv"])
@given(matrix=matrices, packing=st.sampled_from(["", ".gz", ".bz2", ".xz", ".zst"]), data=st.data())
def test_counts_and_words_survive_a_round_trip(tmp_path_factory, suffix, matrix, packing, data):
    ids, words = (
        data.draw(st.lists(names, min_size=n, max_size=n, unique=True)) for n in matrix.shape
    )
    folder = tmp_path_factory.mktemp("trip")
    path, covariates = folder / f"a.{suffix}{packing}", folder / "meta.csv"
    corpus = tp.Corpus.from_counts(matrix, words, ids=ids, metadata={"x": matrix[:, 0]})
    write_corpus(corpus, path, metadata=covariates)
    layout = ROWS if suffix in ("csv", "tsv") else None
    back = tp.read_corpus(path, layout=layout, metadata=covariates)
    assert (back.vocabulary, back.ids) == (tuple(words), tuple(ids))
    np.testing.assert_array_equal(back.counts.toarray(), matrix)
    np.testing.assert_array_equal(back.metadata["x"], matrix[:, 0])


def test_other_libraries_read_what_we_write(tmp_path):
    corpus = tp.Corpus.from_counts(COUNTS, WORDS)
    for name, load in {
        "a.mtx": lambda path: scipy.io.mmread(path, spmatrix=False).toarray(),
        "a.npz": lambda path: sp.load_npz(path).toarray(),
        "a.svm.gz": lambda path: load_svmlight_file(path, zero_based=False)[0].toarray(),
        "a.csv": lambda path: pd.read_csv(path, index_col=0),
    }.items():
        write_corpus(corpus, tmp_path / name)
        np.testing.assert_array_equal(load(tmp_path / name), COUNTS)
    for name, text in {
        "a.ldac": "2 0:1 2:3\n0\n1 1:2\n",
        "a.uci": "3\n3\n3\n1 1 1\n1 3 3\n3 2 2\n",
    }.items():
        write_corpus(corpus, tmp_path / name)
        assert (tmp_path / name).read_text() == text


def test_we_read_what_other_libraries_write(tmp_path):
    def counts(name, **options):
        return tp.read_corpus(tmp_path / name, **options).counts.toarray()

    for matrix, dense in itertools.product([COUNTS, COUNTS + COUNTS.T], [True, False]):
        scipy.io.mmwrite(tmp_path / "a.mtx", matrix if dense else sp.coo_array(matrix))
        np.testing.assert_array_equal(counts("a.mtx"), matrix)
    for kind in sp.coo_array, sp.csc_array, sp.csr_matrix:
        sp.save_npz(tmp_path / "a.npz", kind(COUNTS))
        np.testing.assert_array_equal(counts("a.npz", layout=COLUMNS), COUNTS.T)
    for from_zero in True, False:
        path = str(tmp_path / "a.svm")
        dump_svmlight_file(COUNTS, [1, -1, 1], path, zero_based=from_zero, query_id=[1, 1, 2])
        np.testing.assert_array_equal(counts("a.svm"), COUNTS)
        assert list(tp.read_corpus(path).metadata["label"]) == [1, -1, 1]


@pytest.mark.parametrize("layout", [ROWS, COLUMNS])
@pytest.mark.parametrize("kind", ["csv", "german.csv", "xlsx", "totals.csv"])
def test_a_table_of_counts_either_way_round(tmp_path, layout, kind):
    frame = pd.DataFrame(COUNTS / 2, ["007", "008", "009"], ["null", "NA", "1984"])
    saved, path = (frame if layout == ROWS else frame.T).copy(), tmp_path / f"a.{kind}"
    if kind == "totals.csv":
        saved["Total"] = saved.sum(axis=1)
        saved.loc["Grand Total"] = saved.sum()
    if kind == "xlsx":
        saved.replace(0, np.nan).to_excel(path, startrow=2)
    else:
        saved.to_csv(path, **{"sep": ";", "decimal": ","} if kind == "german.csv" else {})
    corpus = tp.read_corpus(path, layout=layout)
    assert (corpus.ids, corpus.vocabulary) == (tuple(frame.index), tuple(frame.columns))
    np.testing.assert_array_equal(corpus.counts.toarray(), frame)


def test_a_table_of_counts_needs_no_names_for_its_rows(read):
    corpus = read("a.csv", "red,blue\n1,0\n0,2\n", layout=ROWS)
    assert (corpus.vocabulary, corpus.counts.sum()) == (("red", "blue"), 3)
    corpus = read("a.csv", "red,year\n1,1990\n0,1991\n", layout=ROWS, id_column="Year")
    assert (corpus.vocabulary, corpus.ids) == (("red",), ("1990", "1991"))


def test_uci_files_go_by_the_repositorys_names(read, save):
    save("vocab.kos.txt", "\r\n".join(WORDS))
    corpus = read("docword.kos.txt", "3\n3\n3\n3 2 2\n1 1 1\n1 3 3\n")
    assert (corpus.vocabulary, corpus.counts.toarray().tolist()) == (WORDS, COUNTS.tolist())


def test_a_written_table_holds_no_formula(tmp_path):
    corpus = tp.Corpus.from_counts([[1]], ["@sum"], ids=["=cmd()"], metadata={"+x": ["-a"]})
    write_corpus(corpus, tmp_path / "a.csv", metadata=tmp_path / "b.csv")
    assert (tmp_path / "a.csv").read_text() == '"id","\'@sum"\n"\'=cmd()",1\n'
    assert (tmp_path / "b.csv").read_text() == '"id","\'+x"\n"\'=cmd()","\'-a"\n'


def test_a_refused_write_leaves_no_file(tmp_path):
    with pytest.raises(tp.InputError, match="cannot hold 'a\\\\nb'"):
        write_corpus(tp.Corpus.from_counts([[1]], ["a\nb"]), tmp_path / "a.ldac")
    assert not list(tmp_path.iterdir())


def npz(**members):
    np.savez(file := io.BytesIO(), **members)
    return file.getvalue()


ONE_ENTRY = {"data": [1], "indices": [0], "indptr": [0, 1], "shape": [1, 1], "format": "csc"}
BAD = [
    ("a.uci", "2\n3\n2\n1 1 1\n", "line 4: the file ends after 1 entries"),
    ("a.uci", "2\n3\n1\n1 1 1\n2 1 1\n", "line 5: .* beyond the 1 promised"),
    ("a.uci", "2\n3\n2\n1 1 1\n3 1 1\n", "line 5: .* outside"),
    ("a.uci", "2\n3\n1\n1 0 1\n", "line 4: .* outside"),
    ("a.uci", "2\n3\n2\n1 1 1\n2 1", "line 5: expected"),
    ("a.uci", "2\n3\n", "line 1: expected a header"),
    ("a.mtx", BANNER + "% note\n2 3 1\n1 1 -1\n", "line 4: .* negative"),
    ("a.mtx", BANNER + "2 3 1\n1 1 2,5\n", "line 3: expected"),
    ("a.mtx", BANNER.replace("real", "pattern") + "2 3 2\n1 1\n", "Truncated"),
    ("a.mtx", BANNER.replace("real", "complex") + "1 1 1\n1 1 1 1\n", "real numbers"),
    ("a.mtx", "2 3 1\n", "line 1: expected"),
    ("a.svm", "0 1:1\n0 2:", "line 2: expected"),
    ("a.svm", "0 1:nan\n", "line 1: the count nan"),
    ("a.npz", npz(**ONE_ENTRY)[:-30], "truncated"),
    ("a.npz", npz(**ONE_ENTRY | {"indices": [10**9]}), "malformed"),
    ("a.npz", npz(**ONE_ENTRY | {"data": np.array([{}])}), "not a sparse matrix"),
    ("a.npz", npz(x=[1]), "not a sparse matrix"),
    ("a.csv", "id,red\na,1\nb,many\n", "line 3: 'many' under 'red' is not a count"),
    ("a.csv", "red,blue\n1,1\n2,1\nl,1\n", "line 4: 'l' under 'red'"),
    ("a.csv", "id,red\na,-1\n", "line 2: '-1'"),
    ("a.csv", "id,red,red\na,1,1\n", "repeats 'red'"),
    ("a.csv", "id,red,blue\na,1,1\nb,1", "line 3: .*truncated"),
    ("a.uci", f"{10**12}\n3\n1\n1 1 1\n", "GB of memory"),
    ("a.uci", f"3\n3\n{10**12}\n1 1 1\n", "GB of memory"),
    ("a.mtx", BANNER + f"3 {10**12} 1\n1 1 1\n", "GB of memory"),
    ("a.mtx", BANNER.replace("coordinate", "array") + "2000000 2000000\n1\n", "GB of memory"),
    ("a.ldac", f"1 {10**12}:1\n", "GB of memory"),
    ("a.svm", f"1 {10**12}:1\n", "GB of memory"),
    ("a.npz", npz(**ONE_ENTRY | {"shape": [10**12, 1]}), "GB of memory"),
]


@pytest.mark.parametrize(("name", "content", "cause"), BAD, ids=[f"{n} {c}" for n, _, c in BAD])
def test_bad_counts_are_refused_by_file_and_line(read, name, content, cause):
    with pytest.raises(tp.InputError, match=f"{name}.*{cause}"):
        read(name, content, layout=ROWS if name == "a.csv" else None)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("red\n", "a.uci has 2 words, and .*words lists 1"),
        ("red\nred\n", "words, line 2: repeats 'red'"),
        ("red\n\nblue\n", "words, line 2: expected a word"),
    ],
)
def test_a_word_list_must_match(read, save, words, cause):
    with pytest.raises(tp.InputError, match=cause):
        read("a.uci", "1\n2\n1\n1 1 1\n", vocabulary=save("words", words))


def test_covariates_survive_a_round_trip(tmp_path):
    metadata = {"author": ["@ann", "", "-1.5"], "+1": [3, -4, 5], "id": [7, 8, 9]}
    corpus = tp.Corpus.from_counts(COUNTS, WORDS, ids=["x", "y", "z"], metadata=metadata)
    write_corpus(corpus, tmp_path / "a.uci", metadata=tmp_path / "m.csv")
    back = tp.read_corpus(tmp_path / "a.uci", metadata=tmp_path / "m.csv")
    assert back.ids == corpus.ids
    assert back.metadata.to_dict("list") == {"id (2)": metadata.pop("id"), **metadata}


def test_a_gzip_file_does_not_unpack_under_the_name_of_its_draft(tmp_path):
    write_corpus(tp.Corpus.from_counts(COUNTS, WORDS), tmp_path / "a.uci.gz")
    assert b".part" not in (tmp_path / "a.uci.gz").read_bytes()


def test_a_fraction_in_a_matrix_of_integers_is_not_cut_off(read):
    assert read("a.mtx", BANNER.replace("real", "integer") + "1 1 1\n1 1 2.5\n").counts.sum() == 2.5


@pytest.mark.parametrize("prefix", ["", "GSM1_liver_"])
@pytest.mark.parametrize(("genes", "end"), [("genes", ""), ("features", ".gz")])
def test_a_folder_of_single_cells(tmp_path, prefix, genes, end):
    counts, matrix = np.array([[4, 0, 0], [0, 1, 6]]), io.BytesIO()
    scipy.io.mmwrite(matrix, sp.coo_array(counts.T))
    kind = "\tGene Expression" * (genes == "features")
    listing = "".join(f"E{i}\t{name}{kind}\n" for i, name in enumerate(["TBCE", "ALB", "TBCE"]))
    (tmp_path / "hg19").mkdir()

    def save(name, content):
        path = tmp_path / "hg19" / f"{prefix}{name}{end}"
        path.write_bytes(gzip.compress(content) if end else content)
        return path

    save(f"{genes}.tsv", listing.encode())
    save("barcodes.tsv", b"TTG-1\nTTC-1\n")
    for path in save("matrix.mtx", matrix.getvalue()), tmp_path / "hg19", tmp_path:
        corpus = tp.read_corpus(path)
        assert (corpus.ids, corpus.vocabulary) == (("TTG-1", "TTC-1"), ("TBCE", "ALB", "TBCE (2)"))
        np.testing.assert_array_equal(corpus.counts.toarray(), counts)
    save("barcodes.tsv", b"TTG-1\n")
    with pytest.raises(tp.InputError, match=r"has 2 cells, and .*barcodes.* lists 1"):
        tp.read_corpus(tmp_path)
    prefix = "other_"
    save("matrix.mtx", matrix.getvalue())
    save("barcodes.tsv", b"TTG-1\n")
    with pytest.raises(tp.InputError, match="several matrices"):
        tp.read_corpus(tmp_path)


@pytest.mark.parametrize("first", [0, 1])
def test_svmlights_first_word_is_not_guessed(tmp_path, save, first):
    path = str(tmp_path / "a.svm")
    dump_svmlight_file(np.array([[0, 2, 0]]), [0], path, zero_based=not first)
    unnamed = tp.read_corpus(path)
    assert unnamed.vocabulary[unnamed.counts.indices[0]] == str(first + 1)
    save("a.vocab", "\n".join(WORDS))
    with pytest.raises(tp.InputError, match="first_word"):
        tp.read_corpus(path)
    assert tp.read_corpus(path, first_word=first).counts.toarray().tolist() == [[0, 2, 0]]
    dump_svmlight_file(np.array([[0, 2, 0]]), [0], path, zero_based=not first, comment="test")
    assert tp.read_corpus(path).counts.toarray().tolist() == [[0, 2, 0]]


def test_numbered_words_are_never_matched_one_apart(save):
    path = save("a.svm", "0 1:5 2:1\n0 2:1 3:5")
    from_zero, from_one = tp.read_corpus(path, first_word=1), tp.read_corpus(path)
    for train, other in (from_zero, from_one), (from_one, from_zero):
        space = tp.lsa(train, 1)
        assert space.known_words(train).counts.toarray().tolist() == [[5, 1, 0], [0, 1, 5]]
        with pytest.raises(tp.InputError, match="first_word"):
            space.transform(other)


@pytest.mark.parametrize(("name", "content"), [("a.ldac", "2 0:1 1:2"), ("a.svm", "1 0:1 1:2")])
def test_a_shared_word_list_must_end_where_the_counts_do(read, save, name, content):
    listing = save("vocab.txt", "\n".join(WORDS))
    with pytest.raises(tp.InputError, match=r"stop at 2, and .*vocab.txt lists 3.*--vocabulary"):
        read(name, content)
    assert read(name, content, vocabulary=listing).vocabulary == WORDS
    save("vocab.txt", "red\ngreen\n")
    assert read(name, content).vocabulary == WORDS[:2]
