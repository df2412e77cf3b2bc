"""What an earlier version saved opens whole, and gives the answers that it gave then."""

import json
import zipfile

import numpy as np
import pytest

import topicplate as tp
from tests.fixtures.saved_models import AWKWARD_TEXTS, answers, folder, load, store_answers
from topicplate.results.settings import BUILT_IN
from topicplate.results.storage import FORMAT_VERSION, HEADER

VERSIONS = range(1, FORMAT_VERSION + 1)
# These fold new documents in by compiling their programs, which takes seconds each.
PROGRAMS = "author correlated covariate dynamic labeled own-model prodlda seeded supervised"
SAVED = [
    pytest.param(
        path,
        id=f"{version}-{path.stem}",
        marks=[pytest.mark.slow] * (path.stem in PROGRAMS.split()),
    )
    for version in VERSIONS
    for path in sorted(folder(version).glob("*.tp"))
]


@pytest.mark.parametrize("version", VERSIONS)
def test_each_format_version_has_its_files(version):
    paths = list(folder(version).glob("*.tp"))
    assert paths, "add this version with python -m tests.fixtures.saved_models"
    for path in paths:
        with zipfile.ZipFile(path) as archive:
            assert json.loads(archive.read(HEADER))["version"] == version


def test_every_model_and_method_is_among_the_newest_files():
    results = map(tp.load, folder(FORMAT_VERSION).glob("*.tp"))
    fits = [result for result in results if not isinstance(result, tp.LatentSpace)]
    assert {s.name for f in fits for s in (f.model_settings, f.method_settings)} >= set(BUILT_IN)


@pytest.mark.parametrize("path", SAVED)
def test_a_saved_model_gives_its_old_answers(path):
    expected_texts, expected = json.loads(path.with_suffix(".json").read_text())
    texts, numbers = answers(path.stem, load(path))
    assert {name: texts[name] for name in expected_texts} == expected_texts
    for name in expected:
        tolerance = 1e-5 if name in ("transform", "predict") else 1e-12  # folding in is in float32
        np.testing.assert_allclose(numbers[name], expected[name], 0, tolerance, err_msg=name)


@pytest.mark.parametrize("version", VERSIONS)
def test_a_store_gives_its_old_answers(version):
    expected = json.loads((folder(version) / "store.json").read_text())
    assert store_answers(tp.Store(folder(version) / "store")) == expected


def test_an_old_model_knows_its_corpus_though_that_is_now_cut_otherwise():
    fit = tp.load(folder(1) / "words.tp")
    corpus = tp.Corpus.from_texts(AWKWARD_TEXTS)
    assert corpus.digest() != fit.corpus_digest
    assert fit.known_words(corpus).digest() == fit.corpus_digest
    assert tp.search(fit, corpus, ["snake"], term_weight=0).argmax() == 2


def test_the_old_rules_for_words_go_with_whatever_is_made_from_old_files(tmp_path):
    fit = tp.load(folder(1) / "words.tp")
    tp.update(fit, AWKWARD_TEXTS, progress=False).save(tmp_path / "updated.tp")
    store = tp.Store.build(folder(1) / "store", tmp_path / "store")
    for model in tp.load(tmp_path / "updated.tp"), tp.lsa(store[:], 2):
        assert model.read(["snake_case"]).vocabulary == ("case", "snake")
    with pytest.raises(tp.InputError, match="not read with the same options"):
        tp.Store.build([store[:], tp.Corpus.from_texts(AWKWARD_TEXTS)], tmp_path / "mixed")


def test_an_old_fits_method_still_starts_at_random():
    assert tp.load(folder(1) / "lda-gibbs.tp").method.start == "random"
