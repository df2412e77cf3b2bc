import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import topicplate as tp

SHORT = "--warmup 20 --samples 10 --chains 1"


@pytest.fixture
def table(run, texts):
    rows = (f"{text},{'abc'[i % 3]},{2000 + i % 2}\n" for i, text in enumerate(texts))
    Path("table.csv").write_text("text,kind,year\n" + "".join(rows))
    Path("seeds.txt").write_bytes("\ufeffmusic: Violin, cello\r\n\r\napple pear\r\n".encode())


@pytest.mark.slow
@pytest.mark.usefixtures("table")
@pytest.mark.parametrize(
    "flags",
    [
        f"seeded -k 3 --seeds seeds.txt {SHORT}",
        f"labeled --labels Kind {SHORT}",
        f"covariate -k 3 --formula ~kind {SHORT}",
        f"correlated -k 3 {SHORT}",
        f"supervised -k 3 --response year {SHORT}",
        f"author -k 3 --authors kind {SHORT}",
        "dynamic -k 3 --time year",
        "prodlda -k 3",
    ],
)
def test_each_variant_fits_and_transforms(run, flags):
    fitted = run(f"fit table.csv --out m.tp --json --model {flags}")
    assert fitted.code == 0, fitted.err
    names = {"seeded": ["music", "apple", ""], "labeled": ["a", "b", "c"]}.get(
        flags.split()[0], [None] * 3
    )
    assert [topic.get("name") for topic in json.loads(fitted.out)] == names
    rows = json.loads(run("transform m.tp table.csv --json").out)
    best = np.array([row["topics"] for row in rows]).argmax(1)
    assert (best == np.resize(best[:3], 60)).all()


@pytest.mark.usefixtures("table")
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--model covariate -k 3", "needs --formula"),
        ("--model lda", "needs --topics"),
        ("--model lda -k 3 --formula ~kind", "--formula does not apply"),
        ("--model covariate -k 3 --formula ~absent", "'absent'"),
        ("--model covariate -k 3 --formula ~exit(7)", "cannot compute"),
        ("--model seeded -k 3 --seeds seeds.txt --out seeds.txt", "overwrite the input"),
        ("-k 3 --checkpoint table.csv", "overwrite the input"),
        ("-k 3 --checkpoint themes.tp", "not a checkpoint"),
        ("-k 3 --processes 2 --process-id 0", "share a store"),
        *((f"-k 3000000000 --model {m}", "GB") for m in ("lda", "plsa", "prodlda", "correlated")),
        *(
            (f"-k 3000000000 --method {m}", "GB")
            for m in ("vb", "cvb0", "svi", "nuts", "partial-gibbs")
        ),
    ],
)
def test_mistakes_get_one_message(run, flags, message):
    result = run(f"fit table.csv {flags}")
    assert (result.code, result.err.count("\n")) == (2, 1)
    assert message in result.err


@pytest.mark.usefixtures("table")
def test_effects(run):
    rows = json.loads(run("effects themes.tp kind table.csv --json --plot e.png").out)
    shares = np.reshape([row["share"] for row in rows], (3, 3))
    assert sorted(shares.argmax(1)) == [0, 1, 2]
    assert Path("e.png").stat().st_size


@pytest.mark.usefixtures("table")
def test_effects_take_a_cluster(run):
    for flag, used in ("kind", "kind"), ("none", None):
        rows = json.loads(run(f"effects themes.tp year table.csv --json --cluster {flag}").out)
        assert {row["cluster"] for row in rows} == {used}


def test_a_store_is_made_and_fitted(run, themes):
    assert run("store docs.csv --out s").code == 0
    found = json.loads(run("fit s -k 3 --json --words 6 --out m.tp").out)
    assert sorted(sorted(topic["words"]) for topic in found) == sorted(map(sorted, themes))
    assert run("transform m.tp s").out == run("transform m.tp docs.csv").out != ""
    assert tp.load("m.tp").transform(["Apple and pear"]).max() > 0.8


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_command_goes_on_to_the_same_result(run, stop):
    line = "fit docs.csv -k 3 --warmup 6000 --samples 10 --out {0}.tp --checkpoint {0}.run"
    program = (
        "import signal; signal.signal(2, signal.default_int_handler); import topicplate.__main__"
    )
    command = [sys.executable, "-c", program, *line.format("a").split()]
    environment = os.environ | {"PYTHONPATH": str(Path(tp.__file__).parents[1])}
    process = subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True)
    while not Path("a.run").exists() and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(stop)
    errors = process.communicate()[1]
    assert not Path("a.tp").exists()
    assert stop == signal.SIGKILL or (process.returncode == 130 and "--checkpoint a.run" in errors)
    assert [run(line.format(name)).code for name in "ab"] == [0, 0]
    np.testing.assert_array_equal(tp.load("a.tp").doc_topic, tp.load("b.tp").doc_topic)
