"""Tables of texts as R and survey tools write them, and tables with no header."""

import pandas as pd
import pytest

import topicplate as tp
from topicplate.corpus.chunks import read_chunks

TEXTS = ("the train left early, as usual", "we walked along the river", "nobody came to the talk")


def cells(column):
    return [None if pd.isna(cell) else cell for cell in column]


@pytest.mark.parametrize("mark", ",;\t ")
def test_in_a_file_from_r_only_a_bare_na_is_missing(read, mark):
    content = '"text"|"land"|"n"\n"1"|"say|NA|""NA"""|"NA"|NA\n"2"|NA|NA|2\n"3"|"NA"|"DE"|3\n'
    corpus = read("a.csv", content.replace("|", mark))
    assert corpus.texts == (f'say{mark}NA{mark}"NA"', "", "NA")
    assert cells(corpus.metadata["land"]) == ["NA", None, "DE"]
    assert cells(corpus.metadata["n"]) == [None, 2, 3]


def test_the_defaults_of_write_table(read):
    corpus = read("a.txt", '"body" "year"\n"1" "he said \\"no\\" to it" 1990\n"2" "a b c d" 1991\n')
    assert corpus.texts == ('he said "no" to it', "a b c d")
    assert list(corpus.metadata["year"]) == [1990, 1991]


def test_where_nothing_is_quoted_na_is_missing_except_among_codes(save):
    path = save("a.csv", "text,party,region\nNA,NA,NA\nblue,Green,EU\n")
    for corpus in tp.read_corpus(path), next(read_chunks(path, chunk_size=1)):
        assert (corpus.texts[0], cells(corpus.metadata.iloc[0])) == ("NA", [None, "NA"])


def test_spaces_around_a_label_make_no_new_level(read):
    for name, content in {
        "a.csv": 'text,x\na,Red \nb," Red"\nc,Red\xa0\n',
        "a.jsonl": '{"text": "a", "x": "Red "}\n{"text": "b", "x": "Red"}\n',
    }.items():
        assert set(read(name, content).metadata["x"]) == {"Red"}


@pytest.mark.parametrize(
    "headings",
    [
        'Response ID,How old?,Say what you think of it\n"{""ImportId"":""_recordId""}",,\n',
        'Who,How old?,Say what you think of it\n,"{""ImportId"":""QID1""}",\n',
        "Response ID,How old?,Say what you think of it\n",
        ",Response,Open-Ended Response\n",
    ],
)
def test_a_surveys_further_headings_are_not_answers(read, headings):
    rows = "".join(f'R{i},{20 + i},"{text}"\n' for i, text in enumerate(TEXTS))
    corpus = read("a.csv", f"ResponseId,age,Q2\n{headings}{rows}")
    assert (corpus.texts, list(corpus.metadata["age"])) == (TEXTS, [20, 21, 22])


@pytest.mark.parametrize("last", ["", " ", "a"])
def test_a_column_called_id_must_tell_the_documents_apart(save, monkeypatch, last):
    monkeypatch.setattr("topicplate.corpus.columns.PROSE_ROWS", 2)
    path = save("a.csv", f"id,text\na,red\nb,green\n{last},blue\n")
    corpus = tp.read_corpus(path)
    assert (corpus.ids, list(corpus.metadata["id"])) == (("0", "1", "2"), ["a", "b", last.strip()])
    assert next(read_chunks(path, chunk_size=1)).ids == ("0",)
    assert tp.Corpus.from_frame(pd.read_csv(path)).ids == corpus.ids
    assert tp.read_corpus(path, id_column="id").ids == ("a", "b", last.strip())


def test_repeated_ids_in_the_metadata_do_not_escape_the_check_of_order(read):
    with pytest.raises(tp.InputError, match="has the id 'b' where"):
        read("a.csv", "id,text\na,red\nb,blue\n", metadata={"id": ["b", "b"]})


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.xlsx", "messages"])
@pytest.mark.parametrize("text_column", [None, 0, "0"])
def test_columns_go_by_number_in_a_table_with_no_header(tmp_path, name, text_column):
    path, frame = tmp_path / name, pd.DataFrame({"a": TEXTS, "b": [7, 8, 9], "c": ["", "x", "y"]})
    if name == "a.xlsx":
        frame.to_excel(path, header=False, index=False)
    else:
        frame.to_csv(path, header=False, index=False, sep="," if name == "a.csv" else "\t")
    options = {"header": False, "text_column": text_column, "id_column": 1}
    corpus = tp.read_corpus(path, **options)
    assert (corpus.texts, corpus.ids) == (TEXTS, ("7", "8", "9"))
    assert corpus.metadata.to_dict("list") == {"2": ["", "x", "y"]}
    with pytest.warns(tp.TopicplateWarning, match="keeps no metadata"):
        assert tp.Store.build(path, tmp_path / "store", **options).digest() == corpus.digest()


@pytest.mark.parametrize("top", ["sep=;\n", "# Exported today\n", "Survey;\n;\n"])
def test_notes_above_a_table_with_no_header_are_skipped(read, top):
    content = top + "".join(f"{i};{text}\n" for i, text in enumerate(TEXTS))
    assert read("a.csv", content, header=False).texts == TEXTS


def test_a_lone_cell_on_top_does_not_make_one_column_of_a_table(read):
    with pytest.raises(tp.InputError, match="line 2: 2 cells"):
        read("a.tsv", "Survey\n" + "".join(f"7\t{text}\n" for text in TEXTS * 2), header=False)


def test_one_column_with_no_header_keeps_its_commas(read):
    assert read("a.csv", "\n".join(TEXTS), header=False).texts == TEXTS


@pytest.mark.parametrize(
    "first", ["ham,ok,x,y", "new,Fine!,x,y", "new,ok,2020-01-31,y", "new,ok,x,d1", "a,b c d e,x,y"]
)
def test_a_first_row_of_data_is_not_lost(read, first):
    content = f"{first}\nham,{TEXTS[1]},2021-03-04,d2\nspam,{TEXTS[2]},2021-03-05,d3\n"
    with pytest.raises(tp.InputError, match="header=False"):
        read("a.csv", content)
    with pytest.raises(tp.InputError, match="header=False"):
        read("a.csv", content, text_column=1)
    assert len(read("a.csv", content, header=True)) == 2
    assert len(read("a.csv", content, header=False, text_column=1)) == 3


def test_tuples_with_no_header(save):
    path = save("ratings.tsv", "u1\tUp\t2\nu2\tHeat\t3\n")
    with pytest.raises(tp.InputError, match="header=False"):
        tp.read_tuples(path)
    tuples = tp.read_tuples(path, header=False, columns=[0, "1"], weight=2)
    assert (tuples.labels, tuples.weight.sum()) == ({"0": ("u1", "u2"), "1": ("Heat", "Up")}, 5)


def test_header_is_not_a_row_number(read):
    with pytest.raises(tp.InputError, match="True or False"):
        read("a.csv", "text\nred\n", header=0)
