"""The manual's examples run, on small stand-ins for the files and variables that they name."""

import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import arviz as az
import jax
import pandas as pd
import pytest
from numpyro.infer import MCMC, NUTS

import topicplate as tp

DOCS = Path(__file__).parent.parent / "docs"
pytestmark = pytest.mark.filterwarnings("ignore::topicplate.errors.TopicplateWarning")


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(page, **variables):
    """Return the page's examples, and the variables that they leave."""
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    # JAX's devices were fixed when the tests began; tests/inference/test_sharding.py has more.
    exec("\n".join(blocks).replace("devices=4", "devices=1"), variables)
    return blocks, variables


def written():
    return {path.name for path in Path().iterdir()}


@pytest.mark.long
def test_the_tutorial_on_writing_a_model_runs():
    assert len(run("own-model.md")[0][0].splitlines()) < 25
    assert written() == {"trending.svg", "trending.tp", "ranks.png"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "file"),
    [
        ("tutorial.md", "addresses.html"),
        pytest.param("variants.md", "trends.png", marks=pytest.mark.long),
        ("effects.md", "trends.png"),
    ],
)
def test_the_examples_on_the_state_of_the_union_run(page, file, monkeypatch):
    few = tp.state_of_the_union()[::25].filter(min_df=10)
    monkeypatch.setattr(tp, "state_of_the_union", lambda: few, raising=False)
    run(page)
    assert file in written()


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", ["../README.md", "corpora.md", "formats.md", "models.md", "programs.md", "scale.md"]
)
def test_the_other_examples_run(page, texts):
    texts = [f"{text} bank" if i % 3 == 1 else text for i, text in enumerate(texts)]
    table = pd.DataFrame({"text": texts})
    for name in "speeches.csv", "news.csv":
        table.to_csv(name, index=False)
    pd.concat([table] * 2).to_json("abstracts.jsonl.gz", orient="records", lines=True)
    corpus = tp.Corpus.from_texts(texts[:9], metadata={"year": range(9)})
    frame = {"user": ["ann", "bo"], "film": ["Up", "Heat"], "tag": ["fun", "long"], "count": [2, 1]}
    given = {"tp": tp, "az": az, "MCMC": MCMC, "NUTS": NUTS, "key": jax.random.key(0)}
    given |= {"corpus": corpus, "model": tp.LDA(2, 0.5, 0.5), "fit": tp.fit(tp.PLSA(2), corpus)}
    given |= {"frame": frame, "new_texts": texts[:2], "jieba": SimpleNamespace(lcut=str.split)}
    assert run(page, **given)[0]


def test_the_api_reference_is_current():
    assert runpy.run_path(str(DOCS / "api.py"))["page"]() == (DOCS / "api.md").read_text()


def test_links_lead_somewhere():
    for page in [DOCS.parent / "README.md", *DOCS.glob("*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            found = page.parent / target if target else page
            assert found.exists(), (page, target)
            headings = re.findall("^#+ (.*)", found.read_text(), re.MULTILINE) if anchor else []
            slugs = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert not anchor or anchor in slugs, (page, anchor)
