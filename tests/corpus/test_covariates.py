import datetime
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import topicplate as tp


def table_of(cells, delimiter=";"):
    return f"text{delimiter}x\n" + "".join(f'word{delimiter}"{cell}"\n' for cell in cells)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,5", "-0,25", "3"], [1.5, -0.25, 3]),
        (["1.234,5", "20.000", "1\xa0000"], [1234.5, 20000, 1000]),
        (["1,234.5", "20,000", "1'000"], [1234.5, 20000, 1000]),
        (["0.125", "1.234"], [0.125, 1.234]),
        (["1.5E+3", "−2", "(3)", "4-", "５", " 6 "], [1500, -2, -3, -4, 5, 6]),
        (["1", "", "NA", "#DIV/0!"], [1, np.nan, np.nan, np.nan]),
        (["TRUE", "false"], [True, False]),
    ],
)
def test_numbers_as_people_write_them(read, cells, values):
    column = read("a.csv", table_of(cells)).metadata["x"]
    pd.testing.assert_series_equal(column, pd.Series(values, name="x"), check_dtype=False)
    assert column.dtype.kind in "bif"


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "12"],
        ["NA", "EU"],
        ["null", "NA"],
        ["12345678901234567890", "1"],
        ["1.2.10", "1.3.11"],
        ["May", "June"],
        ["2024-02-30"],
        ["13/01/2024", "01/13/2024"],
        ["1,5", "1.5"],
    ],
)
def test_what_is_no_number_or_date_stays_as_written(read, cells):
    assert list(read("a.csv", table_of(cells)).metadata["x"]) == cells


SPELLINGS = ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y", "%d-%b-%y"]
SPELLINGS += ["%d %b %Y", "%B %d, %Y", "%d/%m/%Y %H:%M", "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p"]
SPELLINGS += ["%a, %d %b %Y %H:%M:%S +0000"]


@pytest.mark.parametrize("spelling", SPELLINGS)
@given(st.lists(st.dates(datetime.date(1990, 1, 1), datetime.date(2026, 1, 1)), max_size=3))
def test_dates_as_strftime_writes_them(tmp_path_factory, spelling, days):
    days = [*days, datetime.date(2024, 1, 31)]
    path = tmp_path_factory.getbasetemp() / "dates.csv"
    path.write_text(table_of([day.strftime(spelling) for day in days] + [""]))
    column = tp.read_corpus(path).metadata["x"]
    assert column.dtype.kind == "M"
    assert list(column) == [*map(pd.Timestamp, days), pd.NaT]


def test_dates_in_json_and_parquet(read):
    day = datetime.date(2024, 1, 2)
    records = [{"text": "word", "x": day}]
    for name, content in {
        "a.json": json.dumps(records, default=str),
        "a.parquet": pd.DataFrame(records).to_parquet(),
    }.items():
        assert list(read(name, content).metadata["x"]) == [pd.Timestamp(day)]


@pytest.mark.parametrize(
    ("cell", "option", "readings"),
    [
        ("1,234", "decimal", {"point": 1234, "comma": 1.234}),
        ("1.234", "decimal", {"point": 1.234, "comma": 1234}),
        ("01/02/2024", "date_order", {"dmy": "2024-02-01", "mdy": "2024-01-02"}),
    ],
)
def test_a_cell_that_reads_two_ways_needs_an_option(read, cell, option, readings):
    content = table_of(["", cell])
    with pytest.raises(tp.InputError, match=f"a.csv, line 3: '{cell}' in 'x'.*{option}"):
        read("a.csv", content)
    for choice, value in readings.items():
        assert (read("a.csv", content, **{option: choice}).metadata["x"] == value)[1]


def test_the_rest_of_the_file_settles_the_decimal_mark(read):
    assert read("a.csv", "text;x;y\nword;1.234;2,5\n").metadata["x"][0] == 1234
    assert read("a.csv", table_of(["1.234"], ",")).metadata["x"][0] == 1.234


def test_columns_of_one_name_are_both_kept(read):
    metadata = read("a.csv", "text,x,x,\nword,1,2,3\n").metadata
    assert metadata.to_dict("list") == {"x": [1], "x (2)": [2], "column 4": [3]}


def test_counts_take_a_table_of_covariates(save):
    counts = save("a.ldac", "1 0:1\n1 1:2\n")
    frame = pd.DataFrame({"id": ["07", "08"], "share": [0.5, 1.5]})
    for metadata in frame, save("meta.csv", "ID;share\n07;0,5\n08;1,5\n"):
        corpus = tp.read_corpus(counts, metadata=metadata)
        assert (corpus.ids, corpus.metadata.to_dict("list")) == (
            ("07", "08"),
            {"share": [0.5, 1.5]},
        )
    with pytest.raises(tp.InputError, match=r"meta.csv has 1 rows for the 2 documents of .*a.ldac"):
        tp.read_corpus(counts, metadata=save("meta.csv", "share\n0.5\n"))


def test_covariates_in_another_order_are_refused(read):
    content = "id,text,x\na,red,1\nb,blue,2\n"
    joined = read("a.csv", content, metadata={"id": ["a", "b"], "y": [3, 4]})
    assert joined.metadata.to_dict("list") == {"x": [1, 2], "y": [3, 4]}
    with pytest.raises(tp.InputError, match="has the id 'b' where"):
        read("a.csv", content, metadata={"id": ["b", "a"], "y": [4, 3]})


def test_weights_of_tuples_take_a_decimal_comma(save):
    tuples = tp.read_tuples(save("a.csv", "a;b;n\n01;x;2,5\n"), weight="n")
    assert (tuples.labels["a"], list(tuples.weight)) == (("01",), [2.5])


@pytest.mark.parametrize("cell", ["inf", "-Inf", "Infinity"])
def test_an_infinite_cell_does_not_turn_numbers_into_levels(read, cell):
    corpus = read("a.csv", table_of(["1,5", "2", cell, "4"]))
    assert list(corpus.metadata["x"]) == [1.5, 2, float(cell), 4]
    with pytest.raises(
        tp.InputError, match=r"column 'x' is '-?inf', not a finite number, in row 2"
    ):
        tp.fit(tp.CovariateLDA(2, "~ x"), corpus)


def test_an_infinite_weight_of_a_tuple_is_refused(save):
    with pytest.raises(tp.InputError, match="weight of row 0 is inf,"):
        tp.read_tuples(save("a.csv", "a,b,n\nx,y,inf\n"), weight="n")


@pytest.mark.parametrize("spelling", ["%m/%d/%y", "%d.%m.%y", "%d-%b-%y", "%d %B %y", "%b %d, %y"])
def test_two_digits_stand_for_a_year_that_has_come(read, spelling):
    year = datetime.date.today().year
    days = [datetime.date(year - ago, 1, 20) for ago in (0, 30, 60, 89)]
    column = read("a.csv", table_of([day.strftime(spelling) for day in days])).metadata["x"]
    assert list(column.dt.date) == days

    content = table_of([datetime.date(year + 2, 1, 20).strftime(spelling)])
    with pytest.raises(tp.InputError, match=r"line 2.*two centuries.*earliest_year"):
        read("a.csv", content)
    for meant in year + 2, year - 98:
        assert read("a.csv", content, earliest_year=meant - 50).metadata["x"][0].year == meant


def test_long_integers_with_gaps_keep_their_digits(read):
    content = '{"text": "a", "x": 1234567890123456789}\n{"text": "b", "x": null}\n'
    assert str(read("a.jsonl", content).metadata["x"][0]) == "1234567890123456789"
