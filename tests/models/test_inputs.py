import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from formulaic import model_matrix
from hypothesis import given
from hypothesis import strategies as st

import topicplate as tp
from topicplate.models.inputs.encoding import Encoding

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "party": RNG.choice(["left", "right", "none"], 40),
        "year": RNG.uniform(1900, 2000, 40),
        "my size": RNG.integers(1, 50, 40),
    }
)


def blank(metadata):
    metadata = pd.DataFrame(metadata)
    return tp.Corpus.from_counts(sp.csr_array((len(metadata), 1)), metadata=metadata)


@pytest.mark.parametrize(
    "text",
    [
        "~ party + bs(year, df=5)",
        "party * year",
        "~ party:year",
        "~ log(`my size`) + C(party)",
        "~ bs(year, df=4, degree=1):party",
        "~ 1",
    ],
)
def test_a_formula_gives_the_matrix_that_evaluating_it_would(text):
    formula = tp.Formula(text).learn(blank(TABLE))
    expected = model_matrix(text, TABLE)
    assert formula.names == tuple(expected.columns[1:])
    found = formula.encode(TABLE) * formula.scales + formula.centres
    np.testing.assert_allclose(found, expected.to_numpy()[:, 1:], atol=1e-9)


@given(st.lists(st.integers(0, 39), min_size=1, max_size=5))
def test_new_rows_are_encoded_with_the_saved_knots_and_levels(rows):
    learned = Encoding.learn(tp.CovariateLDA(2, "~ party * bs(year)"), blank(TABLE))
    reopened = Encoding.from_saved(learned.saved())
    found = reopened.covariates(TABLE.iloc[rows].reset_index(drop=True), is_new=True)
    np.testing.assert_allclose(found["x"], learned.covariates(TABLE)["x"][rows])


@pytest.mark.parametrize(
    "text",
    [
        "~ open('{}', 'w')",
        "~ {{open('{}', 'w')}}",
        "~ log(open('{}', 'w'))",
        "~ bs(year, df=open('{}', 'w'))",
        "~ C(`open('{}', 'w')`)",
    ],
)
def test_a_formula_runs_no_code_even_from_a_saved_model(text, tmp_path):
    text = text.format(tmp_path / "ran")
    with pytest.raises(tp.InputError):
        tp.Formula(text).learn(blank(TABLE))
    with pytest.raises(tp.InputError):
        Encoding.from_saved(
            {"x": {"kind": "Formula", "fields": {"text": text, "states": ((),)}}}
        ).covariates(TABLE)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("given", "table", "message"),
    [
        (tp.Formula("~ x"), {"x": [1, np.nan, 2]}, "'x' is missing in row 1"),
        (tp.Formula("~ x"), {"x": ["a", "b", " "]}, "'x' is missing in row 2"),
        (tp.Formula("~ x"), {"x": [*map(str, range(30)), "n/a"]}, "'n/a', not a finite.*row 30"),
        (tp.Formula("~ x"), {"x": [*"12345" * 4, "about 9"]}, r"'about 9'.*row 20.*C\(x\)"),
        (tp.Formula("~ x"), {"x": [*(f"{n},5" for n in range(30)), "inf"]}, "'inf'.*row 30"),
        (tp.Formula("~ x"), {"y": [1]}, "column 'x'.*'y'"),
        (tp.Formula("~ log(x)"), {"x": [1, 0]}, r"log\(x\) is not defined in row 1"),
        (tp.Members("by"), {"by": ["a", None]}, "'by' is missing in row 1"),
        (tp.Labels("tag"), {"tag": ["", None]}, "no labels"),
        (tp.Response("y"), {"y": ["a", "b", "c"]}, "'a', not a finite number, in row 0"),
        (tp.Response("y"), {"y": [1, 1]}, "same for every"),
        (tp.Slices("t"), {"t": pd.to_datetime(["2020-01-01", None])}, "'t' is missing in row 1"),
        (tp.Seeds([["0", "absent"]]), {"x": [1]}, "seed words 'absent'"),
    ],
)
def test_a_bad_input_is_named(given, table, message):
    with pytest.raises(tp.InputError, match=message):
        given.learn(blank(table)).encode(pd.DataFrame(table))


@pytest.mark.parametrize("given", [tp.Formula("~ party"), tp.Members("party")])
def test_a_new_level_is_named(given):
    with pytest.raises(tp.InputError, match="'party' has 'green' in row 1"):
        given.learn(blank(TABLE)).encode(pd.DataFrame({"party": ["left", "green"]}))


@pytest.mark.parametrize("text", ["y ~ x", "~ x - 1", "~ x +", "~ (a + b)**99", None])
def test_what_is_no_formula_is_refused_at_once(text):
    with pytest.raises(tp.InputError, match="formula"):
        tp.CovariateLDA(2, text)


def test_members_come_as_lists_or_as_text():
    table = pd.DataFrame({"By ": ["Ng, A; Blei", ["Blei"], "Jordan|Blei|Blei", 3.0]})
    members = tp.Members("by").learn(blank(table))
    assert members.levels == ("3", "Blei", "Jordan", "Ng, A")
    assert members.encode(table).tolist() == [[1, 3], [1, -1], [1, 2], [0, -1]]


def test_time_is_cut_into_slices_and_dates_count_as_years():
    table = pd.DataFrame(
        {"t": pd.to_datetime(["2000-01-01", "2004-12-31", "2005-07-02", "2010-01-01"])}
    )
    slices = tp.Slices("t", 2).learn(blank(table))
    assert slices.starts == (2000, 2005)
    assert slices.encode(table).tolist() == [0, 0, 1, 1]
    assert slices.encode(pd.DataFrame({"t": [1900, 2100]})).tolist() == [0, 1]
    assert tp.Slices("t").learn(blank({"t": [7, 3, 3]})).starts == (3, 7)


def test_levels_keep_the_order_of_numbers_and_of_categories():
    ordered = pd.Categorical(["high", "low"], ["low", "mid", "high"])
    for column, levels in (
        ([1, -1], ("-1", "1")),
        ([1, 0.5], ("0.5", "1")),
        (ordered, ("low", "high")),
    ):
        assert tp.Response("y").learn(blank({"y": column})).levels == levels


def test_every_kind_of_date_is_a_time():
    dates = pd.Series(pd.date_range("2020-01-01", periods=30, freq="20D"))
    for column in (
        dates,
        dates.dt.date,
        dates.astype(str),
        dates.dt.to_period("D"),
        dates - dates[0],
    ):
        table = pd.DataFrame({"d": column})
        found = tp.Formula("~ d").learn(blank(table)).encode(table)
        np.testing.assert_allclose(
            found[:, 0], (np.arange(30) - 14.5) / np.arange(30).std(), atol=0.01
        )
    assert tp.DynamicLDA(2, "d", ["2020-01-01", "2021-01-01"]).slices == (2020, 2021)


SIZES = {"num_documents": 4, "document_length": 5, "vocabulary_size": 4}


def test_a_simulation_finds_its_columns_whatever_their_letter_case():
    metadata = {"Liked": ["no", "yes", "no", "yes"]}
    corpus, sites = tp.simulate(tp.SupervisedLDA(2, "liked"), **SIZES, metadata=metadata)
    assert corpus.metadata.to_dict("list") == {"Liked": [("no", "yes")[y] for y in sites["y"]]}


@pytest.mark.parametrize("model", [tp.LDA, "lda"])
def test_only_a_model_is_simulated(model):
    with pytest.raises(tp.InputError, match="must be a model"):
        tp.simulate(model, **SIZES)
