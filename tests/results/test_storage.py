import io
import json
import pickle
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest

import topicplate as tp
from tests.fixtures.saved_models import folder
from topicplate.results.storage import FORMAT_VERSION, HEADER


def members_of(kind):
    with zipfile.ZipFile(folder(FORMAT_VERSION) / f"{kind}.tp") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def header_of(kind):
    return json.loads(members_of(kind)[HEADER])


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@pytest.fixture
def edited(tmp_path):
    """Copy a saved model with some members replaced, or dropped if None."""

    def edit(kind, changes, compression=zipfile.ZIP_STORED):
        members = members_of(kind)
        assert changes.keys() <= members.keys()
        with zipfile.ZipFile(tmp_path / "m.tp", "w", compression) as archive:
            for name, data in (members | changes).items():
                if data is not None:
                    archive.writestr(name, data)
        return tmp_path / "m.tp"

    return edit


def assert_refused(path, cause):
    with pytest.raises(tp.InputError, match=rf"m\.tp is not a topicplate model, or .*{cause}"):
        tp.load(path)


def test_a_pickled_array_is_not_run(edited, tmp_path):
    marker = tmp_path / "ran"

    class Touch:
        def __reduce__(self):
            return Path.touch, (marker,)

    pickled = npy(np.array([Touch()], object))
    assert_refused(edited("lda-gibbs", {"doc_topic.npy": pickled}), "pickled objects")
    assert_refused(edited("lda-gibbs", {"doc_topic.npy": pickle.dumps(Touch())}), "magic string")
    assert not marker.exists()
    np.load(io.BytesIO(pickled), allow_pickle=True)
    assert marker.exists()  # so a careless loader would have been caught


def test_a_foreign_class_is_not_built(edited, tmp_path):
    marker, header = tmp_path / "ran", header_of("lda-gibbs")
    foreign = {"filename": str(marker)}
    settings = header["result"]["fields"]["model_settings"]["fields"]
    settings |= {"name": "logging.FileHandler", "arguments": {"dict": foreign}}
    with pytest.raises(tp.InputError, match="not built into"):
        _ = tp.load(edited("lda-gibbs", {HEADER: json.dumps(header)})).model
    header["result"] = {"type": "logging.FileHandler", "fields": foreign}
    assert_refused(edited("lda-gibbs", {HEADER: json.dumps(header)}), "class 'logging.FileHandler'")
    assert not marker.exists()


def test_a_newer_version_is_refused_before_it_is_decoded(edited):
    header = {"version": FORMAT_VERSION + 1, "result": {"type": "Future", "fields": {}}}
    with pytest.raises(tp.InputError, match=f"version {FORMAT_VERSION + 1}, .*upgrade topicplate"):
        tp.load(edited("lda-gibbs", {HEADER: json.dumps(header)}))


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        pytest.param(None, HEADER, id="missing"),
        pytest.param("{", "Expecting", id="truncated"),
        pytest.param("[" * 100_000, "while decoding a JSON array", id="deep"),
        pytest.param('{"version": "1"}', "format version", id="textual version"),
        pytest.param('{"version": 1, "result": 5}', "no result", id="no result"),
    ],
)
def test_a_bad_header_is_refused(edited, header, cause):
    assert_refused(edited("lda-gibbs", {HEADER: header}), cause)


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("best_chain", 7, "out of bounds"),
        ("ids", {"tuple": list("abcde")}, "document_lengths has shape"),
        ("vocabulary", {"tuple": ["apple"]}, "do not match the vocabulary"),
        ("vocabulary", {"tuple": list(range(7))}, "list of texts"),
        ("model_settings", None, "settings"),
        ("preprocessing", 1, "preprocessing"),
    ],
)
def test_a_field_that_does_not_fit_is_refused(edited, field, value, cause):
    header = header_of("lda-gibbs")
    header["result"]["fields"][field] = value
    assert_refused(edited("lda-gibbs", {HEADER: json.dumps(header)}), cause)


@pytest.mark.parametrize(
    ("kind", "name", "array", "cause"),
    [
        ("lda-gibbs", "doc_topic", np.ones((5, 2)), r"doc_topic has shape \(5, 2\), not \(6, 2\)"),
        ("lda-gibbs", "doc_topic", np.full((6, 2), np.nan), "not finite"),
        ("lda-gibbs", "doc_topic", np.full((6, 2), "a"), "not an array of numbers"),
        ("lda-gibbs", "chain_topic_word", np.ones((2, 3, 7)), "do not match"),
        ("lda-gibbs", "variances/topic_word", np.ones((2, 6)), "variance of topic_word has shape"),
        ("plsa-em", "parameters/alpha", np.ones(40), "alpha has shape"),
        ("lsa-tfidf", "singular_values", np.ones(3), "singular_values has shape"),
        ("lsa-tfidf", "term_weights", np.ones(2), "term_weights has shape"),
        ("aspect-em", "factors/film", np.ones((2, 9)), "'film' has shape"),
    ],
)
def test_arrays_that_disagree_are_refused(edited, kind, name, array, cause):
    assert_refused(edited(kind, {f"{name}.npy": npy(array)}), cause)


@pytest.mark.parametrize("rows", [10**8, 10**13])
def test_a_huge_declared_array_is_refused_without_allocating_it(edited, rows):
    declared = {"descr": "<f8", "fortran_order": False, "shape": (rows, 2)}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), declared)
    path, load = edited("lda-gibbs", {"doc_topic.npy": file.getvalue() + bytes(96)}), tp.load
    tracemalloc.start()
    try:
        with pytest.raises(tp.InputError, match=f"declares {16 * rows:,} bytes and holds 96"):
            load(path)
        assert tracemalloc.get_traced_memory()[1] < 10**6
    finally:
        tracemalloc.stop()


def test_an_archive_that_unpacks_to_more_than_its_size_is_refused(edited):
    path = edited("lda-gibbs", {"doc_topic.npy": npy(np.zeros((10**5, 2)))}, zipfile.ZIP_DEFLATED)
    assert_refused(path, "compressed")


def test_damage_anywhere_is_refused_or_harmless(tmp_path):
    whole, path = (folder(FORMAT_VERSION) / "lsa-tfidf.tp").read_bytes(), tmp_path / "m.tp"
    path.write_bytes(whole)
    expected, refusals = tp.load(path).__getstate__(), 0
    places = range(0, len(whole), 7)
    for place in places:
        path.write_bytes(whole[:place])
        assert_refused(path, "")
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0xFF]) + whole[place + 1 :])
        try:
            np.testing.assert_equal(tp.load(path).__getstate__(), expected)
        except tp.InputError:
            refusals += 1
    assert refusals > len(places) / 2  # the rest are dates and such, in ZIP's own records


def test_a_missing_file_is_not_called_damaged(tmp_path):
    with pytest.raises(FileNotFoundError):
        tp.load(tmp_path / "m.tp")
