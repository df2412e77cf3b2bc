import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import topicplate as tp


@pytest.mark.parametrize(
    "line",
    [
        "fit {} -k 2 --model lsa",
        "transform themes.tp {}",
        "search {} violin",
        "evaluate themes.tp {}",
        "select {} -k 2",
        "report themes.tp {} --out new.html",
        "convert {} --out new.ldac",
    ],
)
def test_every_command_takes_the_reading_flags_and_fails_alike(run, line):
    Path("cut").write_text("2\n3\n2\n1 1 1\n")
    Path("one.csv").write_text("year\n1990\n")
    for arguments, cause in {
        "cut --format uci": "cut, line 4",
        "docs.csv --metadata one.csv": "1 rows for the 60 documents",
    }.items():
        result = run(line.format(arguments))
        assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
        assert cause in result.err
    assert not list(Path().glob("new*"))


def test_standard_input(run, monkeypatch):
    Path("piped").write_bytes(gzip.compress(Path("docs.csv").read_bytes()))
    with open("piped") as piped:
        monkeypatch.setattr(sys, "stdin", piped)
        assert "overwrite" in run("transform themes.tp - --out piped").err
        assert run("transform themes.tp -").out == run("transform themes.tp docs.csv").out


def test_convert_keeps_counts_words_and_ids(run):
    assert run("convert docs.csv --out a.uci.gz --metadata-out ids.csv --ngrams 2").code == 0
    back, corpus = (
        tp.read_corpus("a.uci.gz", metadata="ids.csv"),
        tp.read_corpus("docs.csv", ngrams=2),
    )
    assert (back.digest(), back.vocabulary, back.ids) == (
        corpus.digest(),
        corpus.vocabulary,
        corpus.ids,
    )


@pytest.mark.parametrize(
    "line",
    [
        "convert a.uci.gz --out a.uci",
        "convert a.uci.gz --out b.npz --metadata-out a.uci.gz",
        "fit a.uci.gz -k 2 --out a.uci.vocab",
        "fit a.uci.gz -k 2 --metadata docs.csv --out link",
    ],
)
def test_no_side_file_is_overwritten(run, line):
    run("convert docs.csv --out a.uci.gz")
    Path("link").symlink_to("docs.csv")
    assert "would overwrite the input" in run(line).err


def test_an_unwritable_path_is_found_before_the_file_is_read(run, monkeypatch):
    def read_only(**_):
        raise OSError(30, "Read-only file system")

    monkeypatch.setattr("tempfile.TemporaryFile", read_only)
    assert "cannot write m.tp: Read-only" in run("fit missing.csv -k 2 --out m.tp").err


def test_a_tokenizer_must_be_given_again(run):
    Path("cutter.py").write_text("def cut(text):\n    return text.split(' and ')\n")
    assert run("fit docs.csv -k 2 --model lsa --tokenizer cutter:cut --out m.tp").code == 0
    assert "violin." in tp.load("m.tp").vocabulary
    assert "--tokenizer module:function" in run("transform m.tp docs.csv").err
    assert run("transform m.tp docs.csv --tokenizer cutter:cut").code == 0
    result = run(
        "search docs.csv violin. --model m.tp --tokenizer cutter:cut --json --term-weight 1"
    )
    assert int(json.loads(result.out)[0]["hits"][0]["id"][1:]) % 3 == 2


def test_a_users_text_is_harmless_in_results_and_messages(run):
    ids = ["=cmd()", "\t@x", "+1+1", "[red]\x1b[2J"]
    pd.DataFrame({"id": ids, "text": "apple \x1b]0;x\x07"}).to_parquet("odd.parquet")
    assert run("transform themes.tp odd.parquet --out out.csv").code == 0
    assert list(pd.read_csv("out.csv")["id"][:3]) == ["'=cmd()", "'@x", "'+1+1"]
    assert r"[red]\x1b[2J  apple \x1b]0;x\x07" in run("search odd.parquet apple").out
    assert r"no column '\x1b[2J'" in run("search odd.parquet apple --id-column \x1b[2J").err
    assert r"\x1b[2J.csv does not exist" in run("search \x1b[2J.csv apple").err


def test_piped_results_are_utf8_in_any_locale(tmp_path):
    (tmp_path / "a.txt").write_bytes("привет apple".encode())
    command = [sys.executable, "-m", "topicplate", "search", tmp_path / "a.txt", "apple"]
    result = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert "привет".encode() in result.stdout


def test_help_loads_no_large_library():
    command = [sys.executable, "-X", "importtime", "-m", "topicplate", "fit", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "--date-order" in result.stdout
    assert not loaded & {"jax", "numpy", "pandas", "sklearn"}


@pytest.mark.parametrize("name", ["header.json", "ids.jsonl"])
def test_no_file_of_a_store_is_overwritten(run, name):
    run("store docs.csv --out s")
    assert "would overwrite the input" in run(f"transform themes.tp s --out s/{name}").err


def test_a_table_with_no_header(run):
    Path("bare.tsv").write_text("ham\tsee you at the old harbour\nham\tfresh bread is sold here\n")
    assert "--no-header" in run("convert bare.tsv --out a.ldac").err
    assert run("convert bare.tsv --no-header --text-column 1 --out a.ldac").code == 0
    assert {"harbour", "bread"} <= set(tp.read_corpus("a.ldac").vocabulary)


def test_stop_words_as_a_list_or_a_file(run):
    Path("a.txt").write_text("red green blue\n")
    Path("stop.csv").write_text('"red";\r\ngreen;\r\n')
    for choice in "red,green", "stop.csv":
        assert run(f"convert a.txt --stop-words {choice} --out a.ldac").code == 0
        assert tp.read_corpus("a.ldac").vocabulary == ("blue",)
    for mistyped in "stpo.csv", "stop", "english,stpo.txt", "lists/red,green":
        result = run(f"convert a.txt --stop-words {mistyped} --out b.ldac")
        assert result.code == 2
        assert mistyped in result.err
