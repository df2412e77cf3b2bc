"""A report holds only what it shows, and without documents nothing that is one document's."""

import base64
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import topicplate as tp
from tests.fixtures.saved_models import folder, load
from topicplate.report import structure

pytestmark = pytest.mark.filterwarnings("ignore::topicplate.errors.TopicplateWarning")
slow = pytest.mark.slow
GIBBS, SVI = tp.CollapsedGibbs(20, 10, num_chains=1), tp.SVI(max_iter=30, num_samples=3)
OLDEST, YOUNGEST = 48213, 91177


@pytest.fixture(scope="module")
def corpus(texts):
    """Everything that is private has "canary" in it, but for two numbers."""
    planted = [re.findall("[a-z]{4,}", text) for text in texts]
    for row in range(6):
        planted[row].append(f"canary{row}_{planted[row][0]}")
    metadata = pd.DataFrame(
        {
            "ward": ["canary ward", *np.resize(["north", "south"], 59)],
            "born": [OLDEST, YOUNGEST, *range(60_003, 60_003 + 58 * 101, 101)],
            "by": ["Dr Canary", *np.resize(["ann", "bo", "cy"], 59)],
        }
    )
    ids = [f"canary-id-{i}" for i in range(60)]
    return tp.Corpus.from_tokens(planted, ids=ids, metadata=metadata)


def everything_in(html):
    pictures = re.findall(r"base64,([^\"]+)", html)
    return "".join([html, *(base64.b64decode(picture).decode() for picture in pictures)]).lower()


def data_of(html):
    text = re.search(r'type="application/json">(.*?)</script>', html, re.DOTALL)[1]
    return json.loads(text, parse_constant=lambda name: pytest.fail(f"JSON has no {name}"))


@pytest.fixture
def report(tmp_path):
    def write(fit, documents=None):
        tp.write_report(fit, tmp_path / "r.html", documents)
        return (tmp_path / "r.html").read_text()

    return write


@pytest.mark.parametrize(
    ("model", "method"),
    [
        pytest.param(tp.LDA(3), GIBBS, id="lda"),
        pytest.param(tp.LDA(3), tp.VariationalBayes(), id="vb"),
        pytest.param(tp.PLSA(3), None, id="plsa"),
        pytest.param(tp.MixtureOfUnigrams(3), None, id="mixture"),
        pytest.param("tfidf", None, id="lsa"),
        pytest.param("logentropy", None, id="logentropy"),
        pytest.param(tp.LabeledLDA("ward", eta=0.1), GIBBS, id="labeled", marks=slow),
        pytest.param(tp.CovariateLDA(3, "~ ward + born"), GIBBS, id="covariate", marks=slow),
        pytest.param(tp.CorrelatedLDA(3, "~ ward"), GIBBS, id="correlated", marks=slow),
        pytest.param(tp.AuthorLDA(3, "by"), GIBBS, id="author", marks=slow),
        pytest.param(tp.SupervisedLDA(3, "born"), GIBBS, id="supervised", marks=slow),
        pytest.param(tp.SeededLDA(3, {"fruit": ["apple"]}), GIBBS, id="seeded", marks=slow),
    ],
)
def test_without_documents_no_canary_is_in_the_page(corpus, report, model, method):
    if isinstance(model, str):
        fit = tp.lsa(corpus, 6, weighting=model)
    else:
        fit = tp.fit(model, corpus, method)
    html = report(fit)
    for canary in "canary", str(OLDEST), str(YOUNGEST):
        assert canary not in everything_in(html)
    assert "dc:date" not in everything_in(html)
    assert {"apple", "engine", "violin"} <= {w[0] for t in data_of(html) for w in t["words"]}
    assert "canary" in str(fit.top_words(15))


def with_input(fit, kind, metadata, parameters=None, **fields):
    encoding = {"x": {"kind": kind, "fields": fields}} if kind else {}
    return replace(fit, encoding=encoding, metadata=metadata, parameters=parameters or {})


def panels_of(html):
    return {panel["title"]: panel["rows"] for panel in data_of(html)[0]["panels"]}


def test_covariates_are_shown_at_values_that_many_share(corpus, report, themed_fit):
    columns = {
        "ward": corpus.metadata["ward"].to_numpy(str),
        "born": corpus.metadata["born"].to_numpy(float),
        "beds": np.append(np.resize([1.0, 2.0], 59), 3),
    }
    fit = with_input(themed_fit, None, columns)
    ward, born, beds = ([row[0] for row in rows] for rows in panels_of(report(fit)).values())
    assert (ward, beds) == (["north", "south"], ["1", "2"])
    assert born == [str(year) for year in range(60_500, 66_000, 500)]


def test_slices_and_authors_name_no_document(report, themed_fit, texts):
    times = np.append([OLDEST, YOUNGEST], np.linspace(50_000, 69_000, 58))
    phi = {"phi": np.stack([themed_fit.topic_word] * 3)}
    starts = OLDEST, 60_000, YOUNGEST
    fit = with_input(themed_fit, "Slices", {"t": times}, phi, column="t", starts=starts)
    assert [row[0] for row in panels_of(report(fit))["Words over time"]] == [
        "before 60000",
        "from 60000",
    ]
    interests = {"interests": np.eye(3)[:2]}
    fit = with_input(themed_fit, "Members", {}, interests, column="by", levels=("canary", "bo"))
    assert "canary" not in report(fit)
    assert "canary" in report(fit, texts)


def test_values_that_the_data_do_not_support_are_not_drawn(show, themed_fit, texts, monkeypatch):
    def effects(fit, covariate, **options):
        if covariate == "thin":
            raise tp.InputError("too few groups")
        found = tp.effects(fit, covariate, **options)
        found.table.loc[(slice(None), "a"), :] = np.nan
        found.table.loc[(slice(None), "b"), ["share_low", "share_high"]] = np.nan
        return found

    monkeypatch.setattr(structure, "effects", effects)
    column = np.repeat(["a", "b", "c"], 20)
    page = show(with_input(themed_fit, None, {"thin": column, "kind": column}), texts)
    assert page.locator("#structure .word > span:first-child").all_text_contents() == ["b", "c"]
    assert page.locator("#structure .interval").count() == 1
    assert "thin" not in page.inner_text("#structure")


def texts_in(value):
    if isinstance(value, dict):
        return texts_in([item for key, item in value.items() if key != "kind"])
    if isinstance(value, list):
        return {text for item in value for text in texts_in(item)}
    return {value} if isinstance(value, str) else set()


@pytest.mark.parametrize("with_documents", [False, True])
def test_every_text_in_the_page_can_be_seen(show, corpus, with_documents):
    fit = tp.fit(tp.PLSA(3, smoothing=0), corpus)  # whose zeros tie
    page = show(fit, corpus if with_documents else None)
    seen = page.evaluate("""() => [0, 1, 2].flatMap((topic) => {
        document.querySelector(`#list [data-topic="${topic}"]`).click();
        return Array.from({ length: 11 }, (_, stop) => {
            slider.value = stop / 10;
            slider.dispatchEvent(new Event("input"));
            return document.body.innerText;
        });
    }).join("\\n")""")
    pieces = set(re.split(r"\n| · ", seen))
    assert texts_in(data_of(page.content())) - pieces <= {""}
    assert ("Typical documents" in seen) == with_documents


def test_a_page_with_no_word_to_tell_says_so(show):
    page = show(tp.fit(tp.PLSA(2), [["canary", "bird"], ["cage", "seed"]]))
    assert "canary" not in page.content()
    assert "4 of 4" in page.inner_text("#facts")


@pytest.mark.parametrize(
    "name",
    [
        "dynamic",
        *(pytest.param(n, marks=slow) for n in ("own-model", "prodlda", "correlated", "lda-nuts")),
    ],
)
def test_an_old_file_is_reported_without_its_ids(report, name):
    fit = load(folder(1) / f"{name}.tp")
    assert "canary" not in report(replace(fit, ids=tuple(f"canary{i}" for i in fit.ids)))
