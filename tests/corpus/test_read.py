import csv
import gzip
import io
import json

import pytest

import topicplate as tp

TEXTS = ('Le café "crème", déjà; très naïve', "NA", "", "two\nlines")
ROWS = [
    [name, text, str(1990 + i)] for i, (name, text) in enumerate(zip("abcd", TEXTS, strict=True))
]
HEADER = ["id", "text", "year"]


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


CLEAN = table([HEADER, *ROWS])
RECORDS = [{"id": name, "text": text, "year": int(year)} for name, text, year in ROWS]
SAVED = {
    "clean.csv": CLEAN.encode(),
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "windows.csv": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "unicode.tsv": table([HEADER, *ROWS], delimiter="\t").encode("utf-16"),
    "semicolons.CSV": table([HEADER, *ROWS], delimiter=";").encode(),
    "title.csv": table([["Speeches, 1990 on"], [], HEADER, *ROWS], delimiter=";").encode(),
    "blanks.csv": table([HEADER, ["", "", ""], *ROWS, []]).encode(),
    "trailing.csv": table([[*row, "", ""] for row in [HEADER, *ROWS]]).encode(),
    "names.csv": table([["ID", " Text ", "year"], *ROWS]).encode(),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "lines.jsonl": "\n\n".join(map(json.dumps, RECORDS)).encode(),
    "array.json": json.dumps(RECORDS, indent=1).encode(),
}


@pytest.fixture
def read(tmp_path):
    def write_and_read(name, content, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tp.read_corpus(tmp_path / name, **options)

    return write_and_read


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, name):
    corpus = read(name, SAVED[name])
    assert (corpus.texts, corpus.ids) == (TEXTS, tuple("abcd"))
    assert corpus.metadata.to_dict("list") == {"year": [1990, 1991, 1992, 1993]}


def test_long_cells_and_codes_are_kept(read):
    corpus = read("a.csv", f"id,zip,body\n007,01234,{'word ' * 100_000}\n")
    assert (corpus.ids, corpus.metadata["zip"][0], corpus.counts.sum()) == (("007",), "01234", 1e5)


def test_one_column_keeps_its_commas_and_empty_documents(read):
    assert read("a.csv", 'text\nred, green\n""\nblue\n').texts == ("red, green", "", "blue")


def test_a_folder_is_read_in_order_and_says_what_it_skips(tmp_path):
    (tmp_path / "news").mkdir()
    for name in "b.txt", "news/a.TXT", "a.txt", ".hidden", "photo.jpg":
        (tmp_path / name).write_text(name)
    with pytest.warns(tp.TopicplateWarning, match="photo.jpg"):
        corpus = tp.read_corpus(tmp_path)
    assert corpus.ids == corpus.texts == ("a.txt", "b.txt", "news/a.TXT")


def test_ldac_finds_the_vocabulary_beside_it(read, tmp_path):
    (tmp_path / "vocab.txt").write_text("red\ngreen\nblue\nspare\n")
    corpus = read("a.ldac", "2 0:1 2:3\n0\n1 1:2.0\n")
    assert corpus.vocabulary == ("red", "green", "blue", "spare")
    assert corpus.counts.toarray().tolist() == [[1, 0, 3, 0], [0, 0, 0, 0], [0, 2, 0, 0]]
    with pytest.raises(tp.InputError, match="line 1: word 4 is outside"):
        read("b.ldac", "1 4:1\n")


@pytest.mark.parametrize(
    ("name", "content", "options", "cause"),
    [
        ("a.csv", "", {}, "is empty"),
        ("a.csv", "id,text\n", {}, "is empty"),
        ("a.csv", CLEAN, {"text_column": "body"}, "no column 'body'.*'year'"),
        ("a.csv", "a,b\nw x y z,w x y z\n", {}, "cannot tell which column"),
        ("a.csv", "1,this row is a document\n2,and so is this one\n", {}, "not a header"),
        ("a.csv", "id,text\n1,fine\n2,red, green\n", {}, "line 3: 3 cells"),
        ("a.csv", 'id,text\n1,fine\n2,"cut off', {}, "line 3: unbalanced"),
        ("a.csv", CLEAN, {"encoding": "ascii"}, "not ascii text"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-9], {}, "truncated"),
        ("a.jsonl", '{"text": "a"}\n{"text": ', {}, "line 2: not valid JSON"),
        ("a.ldac", "1 0:1\n3 0:1 1:1\n", {}, "line 2: promises 3"),
        ("a.ldac", "1 0:-1\n", {}, "line 1: the count -1"),
        ("a.ldac", "hello\n", {}, "line 1: expected"),
        ("a.pdf", "x", {}, "cannot tell the format"),
    ],
)
def test_bad_files_are_refused_by_name(read, name, content, options, cause):
    with pytest.raises(tp.InputError, match=f"{name}.*{cause}|{cause}.*{name}"):
        read(name, content, **options)
