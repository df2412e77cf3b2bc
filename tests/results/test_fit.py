import json
import os
import pickle
import subprocess
import sys
import zipfile

import numpy as np
import pytest

import topicplate as tp


def test_the_themes_are_found(themed_fit, themes):
    assert sorted(map(sorted, themed_fit.top_words(6))) == sorted(map(sorted, themes))
    assert "60 documents, 18 words, 720 tokens" in repr(themed_fit)
    assert themed_fit.top_words(1)[2][0] in repr(themed_fit)


def test_every_form_of_the_same_documents_transforms_alike(themed_fit):
    texts = ["Apple PEAR and a wheel", "harp, zebra"]
    expected = themed_fit.transform(texts)
    assert "harp" in themed_fit.top_words(6)[expected[1].argmax()]
    tokens = [["apple", "pear", "wheel"], ["harp", "zebra"]]
    counts = tp.Corpus.from_tokens(tokens).with_vocabulary(themed_fit.vocabulary).counts
    read_otherwise = tp.Corpus.from_texts(texts, lowercase=False, min_df=2)
    for documents in tokens, counts, counts.toarray(), read_otherwise, iter(texts):
        np.testing.assert_array_equal(themed_fit.transform(documents), expected)
    with pytest.raises(tp.InputError, match="3 unnamed columns"):
        themed_fit.transform(np.ones((1, 3)))


def test_empty_documents_keep_their_rows_and_get_the_prior_mean(texts):
    with pytest.warns(tp.TopicplateWarning, match="1 of 61 documents have no words.*'0'"):
        fit = tp.fit(tp.LDA(3, [1, 2, 5]), ["the", *texts], tp.CollapsedGibbs(20, 10))
    with pytest.warns(tp.TopicplateWarning, match="that the model knows"):
        new = fit.transform(["apple", "zebra"])
    np.testing.assert_allclose([fit.doc_topic[0], new[1]], [[1 / 8, 2 / 8, 5 / 8]] * 2)
    assert fit.empty_documents.tolist() == [0]


def test_a_saved_fit_opens_whole(themed_fit, tmp_path):
    themed_fit.save(tmp_path / "m.tp")
    expected = themed_fit.transform("Oboe")
    for opened in tp.load(tmp_path / "m.tp"), pickle.loads(pickle.dumps(themed_fit)):
        np.testing.assert_equal(opened.__getstate__(), themed_fit.__getstate__())
        np.testing.assert_array_equal(opened.transform("Oboe"), expected)
        assert (opened.model, opened.method) == (tp.LDA(3), tp.CollapsedGibbs())


def test_a_failed_save_leaves_the_old_file(themed_fit, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError("No space left on device")

    (tmp_path / "m.tp").write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        themed_fit.save(tmp_path / "m.tp")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_damaged_and_newer_files_are_refused(themed_fit, tmp_path):
    path = tmp_path / "m.tp"
    themed_fit.save(path)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(tp.InputError, match="damaged"):
        tp.load(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("header.json", json.dumps({"version": 999}))
    with pytest.raises(tp.InputError, match="version 999"):
        tp.load(path)


def test_loading_and_reading_topics_need_no_jax(themed_fit, tmp_path):
    themed_fit.save(tmp_path / "m.tp")
    script = """
import os, sys
before = dict(os.environ)
import topicplate as tp, topicplate.cli.app
assert "numpy" not in sys.modules
fit = tp.load("m.tp"); fit.top_words(); repr(fit)
assert not {"jax", "pandas", "scipy"} & set(sys.modules)
assert before == dict(os.environ)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
