import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import topicplate as tp


def test_fit_topics_and_transform_agree_with_the_library(run, themed_fit, texts):
    fitted = run("fit docs.csv --topics 3 --out m.tp")
    assert fitted.code == 0
    assert run("topics m.tp").out == fitted.out
    topics = json.loads(run("topics m.tp --json --words 4").out)
    assert [topic["words"] for topic in topics] == themed_fit.top_words(4)
    assert run("transform m.tp docs.csv --out shares.csv").code == 0
    shares = pd.read_csv("shares.csv", index_col="id")
    assert list(shares.index[:2]) == ["d0", "d1"]
    np.testing.assert_allclose(shares, themed_fit.transform(texts), rtol=1e-6)


def test_a_terminal_gets_a_progress_bar(run, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert "40/40" in run("fit docs.csv -k 3 --warmup 20 --samples 20").err


def test_users_text_stays_text(run):
    Path("odd.csv").write_text("id,text\n=cmd(),apple\n-5,zebra\n")
    result = run("transform themes.tp odd.csv")
    assert [line.split(",")[0] for line in result.out.splitlines()] == ["id", "'=cmd()", "-5"]
    assert result.err.startswith("warning: 1 of 2 documents")
    tp.fit(tp.LDA(1), [["[red]\x1b[2J"]]).save("odd.tp")
    assert r"[red]\x1b[2J" in run("topics odd.tp").out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit docs.csv --topics 0", "num_topics"),
        ("fit docs.csv --topics 2 --alpha -1", "alpha must be positive"),
        ("fit docs.csv --topics 2 --seed -1", "seed"),
        ("fit docs.csv --topics 2 --min-df 99", "corpus is empty"),
        ("fit docs.csv --topics 3000000000", "GB"),
        ("fit missing.csv --topics 2", "missing.csv does not exist"),
        ("fit docs.csv --topics 2 --out docs.csv", "overwrite the input"),
        ("fit docs.csv --topics 2 --out nowhere/m.tp", "no folder"),
        ("fit docs.csv -k 2 --model plsa --alpha 1", "--alpha does not apply to PLSA"),
        ("topics docs.csv", "not a topicplate model"),
        ("fit docs.csv -k 2 --vocabulary docs.csv", "vocabulary does not apply"),
        ("fit docs.csv -k 2 --model aspect --ngrams 2", "--ngrams does not apply"),
        ("demo --out same --report same", "the same file"),
        ("topics missing.tp", "missing.tp"),
        ("transform themes.tp docs.csv --out themes.tp", "overwrite the input"),
    ],
)
def test_bad_input_exits_with_2_and_one_message(run, line, cause):
    result = run(line)
    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
    assert cause in result.err


@pytest.mark.parametrize(
    "choice",
    ["--model plsa", "--model lsa", "--model mixture --chains 4", "--method vb", "--method cvb0"],
)
def test_every_model_is_fitted_saved_and_searched(run, choice):
    assert run(f"fit docs.csv -k 3 --out m.tp {choice}").code == 0
    assert len(run("transform m.tp docs.csv").out.splitlines()) == 61
    hits = json.loads(run("search docs.csv violin --model m.tp --top 20 --json").out)[0]["hits"]
    assert {hit["id"] for hit in hits} == {f"d{i}" for i in range(2, 60, 3)}


def test_the_aspect_model_reads_a_table_of_tuples(run):
    Path("tags.csv").write_text("User;film;tag;n\nann;Up;fun;9\nbob;Heat;grim;5\n")
    result = run(
        "fit tags.csv -k 2 --model aspect --columns user,film,tag --weight-column n --words 3"
    )
    assert "64.3%  user=ann film=Up tag=fun" in result.out


@pytest.mark.slow
def test_validate_fails_a_users_broken_kernel(run):
    Path("mine.py").write_text("def kernel(key, state, data):\n    return {'z': 0 * state['z']}\n")
    result = run("validate --method mine:kernel --no-references --plot ranks.png --json")
    assert (result.code, json.loads(result.out)["passed"]) == (1, False)
    assert Path("ranks.png").read_bytes().startswith(b"\x89PNG")


def test_diagnose_evaluate_select_and_report(run, themed_fit, texts):
    assert len(json.loads(run("diagnose themes.tp --json").out)["topics"]) == 3
    result = run("evaluate themes.tp docs.csv --json")
    assert json.loads(result.out)["perplexity"] == pytest.approx(tp.perplexity(themed_fit, texts))
    assert "training documents" in result.err
    assert run("select docs.csv -k 1,3 --plot k.svg").out.endswith("choose LDA(num_topics=3)\n")
    assert "<svg" in Path("k.svg").read_text()
    assert run("report themes.tp docs.csv --out page.html").code == 0
    assert "violin and" in Path("page.html").read_text()
    assert run("report themes.tp --out page.html").code == 0
    assert "violin and" not in Path("page.html").read_text()


def test_no_file_that_a_corpus_is_read_from_is_overwritten(run):
    Path("texts").mkdir()
    for name, text in {"texts/a.txt": "apple", "c.ldac": "1 0:1", "vocab.txt": "apple"}.items():
        Path(name).write_text(text)
    assert "overwrite" in run("transform themes.tp texts --out texts/a.txt").err
    assert "overwrite" in run("transform themes.tp c.ldac --out vocab.txt").err
    assert [run("transform themes.tp texts --out texts/out.csv").code for _ in range(2)] == [0, 0]


def test_counts_join_what_a_redirected_output_already_holds(run):
    assert run("convert docs.csv --out a.ldac").code == 0
    with open("log", "w") as log:
        print("before", file=log, flush=True)
        assert run(f"convert docs.csv --to ldac --out /dev/fd/{log.fileno()}").code == 0
        print("after", file=log)
    assert Path("log").read_text() == f"before\n{Path('a.ldac').read_text()}after\n"


def test_the_start_can_be_chosen(run):
    assert run("fit docs.csv -k 3 --init random --out random.tp").code == 0
    assert tp.load("random.tp").method.start == "random"
    assert "init must be one of random, svd" in run("fit docs.csv -k 3 --init best").err
