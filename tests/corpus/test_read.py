import bz2
import csv
import gzip
import io
import json
import lzma
import os
import re
import zipfile
from compression import zstd

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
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


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        page = book.create_sheet(title)
        for row in rows:
            page.append(row)
    book.save(file)
    return file.getvalue()


def with_sheet_edited(content, edit):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(file, "w") as new:
        for name in old.namelist():
            data = edit(old.read(name)) if name.endswith("sheet2.xml") else old.read(name)
            new.writestr(name, data, zipfile.ZIP_DEFLATED)
    return file.getvalue()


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
    "packed.csv.bz2": bz2.compress(CLEAN.encode()),
    "packed.csv.xz": lzma.compress(CLEAN.encode()),
    "packed.csv.zst": zstd.compress(CLEAN.encode()),
    "unpacked by a browser.csv.gz": CLEAN.encode(),
    "excel's unicode.txt": table([HEADER, *ROWS], delimiter="\t").encode("utf-16"),
    "notes.csv": table([["Exported", "today"], [], HEADER, *ROWS]).encode(),
    "book.xlsx": workbook(About=[["Notes"]], Data=[["Speeches"], [], HEADER, *ROWS]),
    "book.xlsx.gz": gzip.compress(workbook(Data=[HEADER, *ROWS])),
    "table.parquet": pd.DataFrame(RECORDS).set_index("id").to_parquet(),
    "table.parquet.bz2": bz2.compress(pd.DataFrame(RECORDS).to_parquet()),
    "wrapped.json": json.dumps({"count": 4, "data": RECORDS}).encode(),
    "columns.json": json.dumps(pd.DataFrame(RECORDS).to_dict("list")).encode(),
    "pandas.json": pd.DataFrame(RECORDS).to_json().encode(),
    "array.json": json.dumps(RECORDS, indent=1).encode(),
}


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


def test_an_accent_far_into_a_windows_file_is_found(read):
    text = "".join(f"plain line {i}\n" for i in range(150_000)) + "un café crème\n"
    assert read("a.txt", text.encode("cp1252")).texts[-1] == "un café crème"


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Goë and Søren"),
        ("cp1251", "Привет, это небольшой текст о погоде в Москве"),
        ("cp932", "今日は東京の天気がとても良いです"),
        ("utf-8", "a ~{ab~} +AGE- b"),
    ],
)
def test_encodings(read, encoding, text):
    assert read("a.txt", text.encode(encoding)).texts == (text,)


def test_a_cell_that_reads_text_is_not_the_header(read):
    corpus = read("a.csv", "kind,body\nimage,one two three four\ntext,five six seven eight\n")
    assert list(corpus.metadata["kind"]) == ["image", "text"]


def test_names_of_groups_above_the_header_are_skipped(read):
    corpus = read("a.csv", "About,,Content,\nid,year,body,lang\n7,1990,one two three four,en\n")
    assert corpus.ids == ("7",)


def test_a_column_of_chinese_is_prose(read):
    assert read("a.csv", "编号,内容\n1,今天北京的天气非常好\n").texts == ("今天北京的天气非常好",)


def test_a_tsv_may_leave_quotes_as_they_are(read):
    content = 'id\ttext\n1\t"Hello" she said\n2\t"open\n'
    with pytest.raises(tp.InputError, match=r"line 2.*plain-tsv"):
        read("a.tsv", content)
    assert read("a.tsv", content, format="plain-tsv").texts == ('"Hello" she said', '"open')


def test_a_sheet_is_chosen_by_name_and_its_cells_read_as_shown(save):
    path = save("a.xlsx", workbook(One=[["text"], ["first"]], Two=[["id", "text"], [7, 1984]]))
    book = openpyxl.load_workbook(path)
    book["Two"]["A2"].number_format = "000"
    book.save(path)
    with pytest.raises(tp.InputError, match=r"'One', 'Two'.*--sheet"):
        tp.read_corpus(path)
    corpus = tp.read_corpus(path, sheet="two")
    assert (corpus.ids, corpus.texts) == (("007",), ("1984",))


def test_a_line_is_a_document_even_if_blank(read):
    corpus = read("a.txt", "red, text\u2028and so on and on\r\n\r\nblue\r\n\r\n")
    assert corpus.texts == ("red, text\u2028and so on and on", "", "blue")


def test_mallet_lines(read):
    corpus = read("a.mallet", "d1 en red  green\nmy doc\tfr\tbleu\tvert\nd3 en\n")
    assert (corpus.ids, corpus.texts) == (("d1", "my doc", "d3"), ("red  green", "bleu\tvert", ""))
    assert list(corpus.metadata["label"]) == ["en", "fr", "en"]


def test_smart_records(read):
    content = ".I 001\n.T\nTitle\n.A\nDoe, J.\n.W \nBody\n.5 mm\n.X\n1 5 1\n.I 4\n.W\n"
    corpus = read("MED.ALL", content)
    assert (corpus.ids, corpus.texts) == (("001", "4"), ("Title\nBody\n.5 mm", ""))
    assert list(corpus.metadata["authors"]) == ["Doe, J.", ""]


def test_a_pipe_is_read_like_a_file():
    reader, writer = os.pipe()
    os.write(writer, gzip.compress(CLEAN.encode("utf-16")))
    os.close(writer)
    assert tp.read_corpus(f"/dev/fd/{reader}").texts == TEXTS
    os.close(reader)


def test_small_files_that_expand_hugely_are_refused(read, tmp_path):
    one_row = workbook(Data=[["text"], ["word"]])
    far_cell = b'<row r="9"><c r="XFD9"><v>1</v></c></row>'
    wide_rows = b"".join(far_cell.replace(b"9", b"%d" % row) for row in range(3, 2000))
    repeated = pa.DictionaryArray.from_arrays([0] * 10_000, ["word " * 10_000])
    pq.write_table(pa.table({"text": repeated}), tmp_path / "repeated", store_schema=False)
    for name, content in {
        "a.txt.gz": gzip.compress(b"a\n" * 500_000) * 5000,
        "a.xlsx": with_sheet_edited(one_row, lambda xml: xml + b" " * 40_000_000),
        "b.xlsx": with_sheet_edited(
            one_row, lambda xml: xml.replace(b"</sheetData>", wide_rows + b"</sheetData>")
        ),
        "a.parquet": (tmp_path / "repeated").read_bytes(),
        "a.jsonl": "".join(f'{{"k{i}": 1}}\n' for i in range(10_000)),
    }.items():
        with pytest.raises(tp.InputError, match=f"{name} expands"):
            read(name, content)


def test_the_size_that_a_sheet_declares_is_not_trusted(read):
    content = workbook(Data=[["text"], ["word"]])
    huge = with_sheet_edited(content, lambda xml: xml.replace(b"A1:A2", b"A1:XFD1048576"))
    assert read("a.xlsx", huge).texts == ("word",)
    far = with_sheet_edited(content, lambda xml: re.sub(rb'(r="A?)2"', rb'\g<1>4000000000"', xml))
    with pytest.raises(tp.InputError, match="at most 1,048,576 rows"):
        read("a.xlsx", far)


def test_a_folder_is_read_in_order_and_says_what_it_skips(tmp_path):
    (tmp_path / "news").mkdir()
    for name in "b.txt", "news/a.TXT", "a.txt", ".hidden", "photo.jpg":
        (tmp_path / name).write_text(name)
    with pytest.warns(tp.TopicplateWarning, match="photo.jpg"):
        corpus = tp.read_corpus(tmp_path)
    assert corpus.ids == corpus.texts == ("a.txt", "b.txt", "news/a.TXT")


def test_ldac_finds_the_vocabulary_beside_it(read, tmp_path):
    (tmp_path / "a.vocab").write_text("red\ngreen\nblue\nspare\n")
    corpus = read("a.ldac", "2 0:1 2:3\n0\n1 1:2.0\n")
    assert corpus.vocabulary == ("red", "green", "blue", "spare")
    assert corpus.counts.toarray().tolist() == [[1, 0, 3, 0], [0, 0, 0, 0], [0, 2, 0, 0]]
    with pytest.raises(tp.InputError, match="line 1: word 4 is outside"):
        read("a.ldac", "1 4:1\n")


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
        ("a.csv", "id,body\n1,fine\n2,red, green\n", {}, "line 3: 3 cells"),
        ("a.csv", "id,text,year\n1,fine,1990\n2,cut o", {}, "line 3.*truncated"),
        ("a.csv", b"text\nfine\ncaf\xe9 noir\n", {"encoding": "utf-8"}, "line 3: not utf-8"),
        ("a.csv", CLEAN, {"encoding": "elvish"}, "not elvish text"),
        ("a.csv", CLEAN, {"sheet": "One"}, "sheet does not apply"),
        ("a.csv.bz2", bz2.compress(CLEAN.encode())[:-9], {}, "truncated"),
        ("a.csv.xz", SAVED["packed.csv.xz"][:-9], {}, "truncated"),
        ("a.csv.zst", SAVED["packed.csv.zst"][:-9], {}, "truncated"),
        ("a.xlsx", SAVED["book.xlsx"][:-99], {}, "truncated"),
        ("a.xlsx", workbook(), {}, "is empty"),
        ("a.parquet", SAVED["table.parquet"][:-9], {}, "truncated"),
        ("a.jsonl", '{"text": "a"}\n{"text": ["b"]}', {}, "line 2: 'text' holds a list"),
        ("a.json", "[" * 100_000, {}, "not usable JSON"),
        ("a.mallet", "d1 en red\nlonely\n", {}, "line 2: expected MALLET"),
        ("a.smart", "hello\n", {}, "line 1: expected SMART"),
        ("a.txt", "\n\n", {}, "is empty"),
        ("a.txt", "id\tbody\n1\tred\n", {}, "cannot tell the format"),
        ("a.ldac", "1 0:1\n", {"ngrams": 2}, "ngrams does not apply"),
        ("a.pdf", "x", {}, "cannot tell the format"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_bad_files_are_refused_by_name(read, name, content, options, cause):
    with pytest.raises(tp.InputError, match=f"{name}.*{cause}|{cause}.*{name}"):
        read(name, content, **options)


@pytest.mark.parametrize("columns", [slice(None), slice(1, 2)], ids=["all", "text alone"])
@pytest.mark.parametrize(
    "dialect",
    [{"delimiter": mark, "quoting": csv.QUOTE_ALL} for mark in ",;\t"] + [{"delimiter": "\t"}],
)
def test_row_names_need_no_heading(read, dialect, columns):
    rows = [[number, *row[columns]] for number, row in enumerate(ROWS, 1)]
    found = read("r.csv", table([HEADER[columns], *rows], **dialect))
    clean = read("a.csv", table([["", *HEADER[columns]], *rows], **dialect))
    assert (found.texts, found.ids) == (TEXTS, clean.ids)
    pd.testing.assert_frame_equal(found.metadata, clean.metadata)


def test_row_names_with_no_heading_name_the_rows_of_counts(read):
    corpus = read("a.csv", '"red","blue"\n"7",1,0\n"9",2,3\n', layout="documents-by-words")
    assert (corpus.ids, corpus.vocabulary) == (("7", "9"), ("red", "blue"))
    assert corpus.counts.toarray().tolist() == [[1, 0], [2, 3]]


R_TABLE = '"text","x"\n' + "".join(f'"{number}","red",1\n' for number in range(60))


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("id,text\n1,red, blue\n2,green, pink\n", 2),
        ("id,price,text\n1,1,5,red\n2,2,5,blue\n", 2),
        ("id\ttext\n1\tred\tblue\n", 2),
        ("x\ttext\n1\tred\tblue\n1\tgreen\tpink\n", 2),
        ('"id","text"\n"1","red","blue"\n"2","green"\n', 2),
        ('"id","text"\n"1","one two three four",1990\n"2","five six seven eight",1991\n', 2),
        (R_TABLE + '"red",1\n"61","red",1\n', 62),
        (R_TABLE + '"60","red",1,2\n', 62),
    ],
)
def test_ragged_rows_do_not_pass_for_row_names(read, content, line):
    with pytest.raises(tp.InputError, match=rf"line {line}: \d cells"):
        read("a.csv", content)


def test_a_delimiter_at_the_end_of_each_row_does_not_shift_the_columns(read):
    assert read("a.tsv", "id\ttext\n1\tred\t\n2\tblue\t\n").texts == ("red", "blue")


def test_a_formula_is_read_by_its_saved_value_or_refused(read):
    content = workbook(Data=[["text", "x"], ['=UPPER("red")', 1], ['=""', 2]])
    with pytest.raises(tp.InputError, match=r"a.xlsx.*cell A2 has no saved value"):
        read("a.xlsx", content)

    def calculated(xml):
        xml = re.sub(rb'(<c r="A[23]")', rb'\1 t="str"', xml)
        return re.sub(rb"<v ?/>|<v></v>", b"<v>RED</v>", xml, count=1)

    assert read("a.xlsx", with_sheet_edited(content, calculated)).texts == ("RED", "")


def test_a_sheets_escapes_are_undone(read):
    cell = "red_x000B_green_x000D_\nblue _xD83D__xDE00_"
    assert read("a.xlsx", workbook(Data=[["text"], [cell]])).texts == ("red\vgreen\nblue 😀",)


@pytest.mark.parametrize(
    ("content", "ids", "texts"),
    [
        ("d1 en red\tgreen\tblue\nd2 fr un\tdeux\ttrois", ("d1", "d2"), ("red\tgreen\tblue",)),
        ("d1 en\tone two three four\tfive\nd2 en six", ("d1", "d2"), ("one two three four\tfive",)),
        ("A Long Name\ten\tred\nB\ten\tblue", ("A Long Name", "B"), ("red",)),
        ("d1\t\tred green\nd2\ten\tblue", ("d1", "d2"), ("red green",)),
    ],
)
def test_tabs_in_mallets_lines(read, content, ids, texts):
    corpus = read("a.mallet", content)
    assert (corpus.ids, corpus.texts[:1]) == (ids, texts)


def test_linked_folders_are_read_once(tmp_path):
    for name in "corpus/own/a.txt", "elsewhere/b.txt", "outside.txt":
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    links = {"corpus/more": "elsewhere", "corpus/same": "elsewhere", "corpus/up": "."}
    links |= {"corpus/alias": "corpus/own", "elsewhere/back": "corpus", "elsewhere/me": "elsewhere"}
    for link, target in links.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    assert tp.read_corpus(tmp_path / "corpus").ids == ("more/b.txt", "own/a.txt")
    (tmp_path / "corpus/gone.txt").symlink_to("nowhere")
    with pytest.warns(tp.TopicplateWarning, match="gone.txt"):
        tp.read_corpus(tmp_path / "corpus")
