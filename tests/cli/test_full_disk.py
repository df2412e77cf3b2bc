"""A disk that is full before a fit, or fills during it."""

import errno
import os
import re
import shutil
import stat
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import topicplate as tp
from topicplate.results import storage

FIT = "fit docs.csv -k 3 --warmup 20 --samples 10"


@pytest.fixture
def free_space(monkeypatch):
    def leave(free):
        usage = shutil.disk_usage(".")._replace(free=free)
        monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)

    return leave


@pytest.fixture
def filling(tmp_path, monkeypatch):
    """Saving fails part-way in the folders on this list, as it does when a disk fills."""
    full, write = [], storage.atomic_write

    @contextmanager
    def failing(path):
        with write(path) as file:
            yield file
            if {Path(path).resolve().parent, Path(path).resolve().parent.parent} & set(full):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    for name in "tmp", "home", "out":
        (tmp_path / name).mkdir()
    monkeypatch.setattr(storage, "atomic_write", failing)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return full


@pytest.mark.parametrize(
    "line",
    [
        f"{FIT} --out m.tp",
        f"{FIT} --checkpoint m.tp",
        "fit docs.csv -k 3 --model lsa --out m.tp",
        "fit docs.csv -k 3 --model plsa --out m.tp",
    ],
)
def test_a_fit_with_no_room_does_not_start(run, free_space, line):
    free_space(1000)
    result = run(line)
    assert (result.code, result.out) == (2, "")
    assert re.fullmatch(r"error: there is no room for .* m\.tp: .* 1 kB free; .*\n", result.err)


def test_a_device_needs_no_room(run, free_space):
    free_space(0)
    assert run(f"fit docs.csv -k 3 --model lsa --out {os.devnull}").code == 0


@pytest.mark.parametrize(("full", "spare"), [(["out"], "tmp"), (["out", "tmp"], "home")])
def test_a_fit_is_kept_elsewhere_when_the_disk_fills(run, filling, tmp_path, full, spare):
    expected = run(f"{FIT} --out out/m.tp")
    before = (tmp_path / "out/m.tp").read_bytes()
    filling += [tmp_path / name for name in full]
    result = run(f"{FIT} --out out/m.tp")
    assert (result.code, result.out) == (2, expected.out)
    (error,) = (line for line in result.err.splitlines() if line.startswith("error"))
    path = Path(re.search(r"out/m\.tp: No space left.* saved as (.*) instead", error)[1])
    assert path.parent.parent == tmp_path / spare
    assert stat.S_IMODE(path.parent.stat().st_mode) == 0o700
    np.testing.assert_array_equal(tp.load(path).doc_topic, tp.load("out/m.tp").doc_topic)
    assert (tmp_path / "out/m.tp").read_bytes() == before
    assert [entry.name for name in full for entry in (tmp_path / name).iterdir()] == ["m.tp"]


def test_the_topics_are_printed_though_no_disk_has_room(run, filling, tmp_path):
    filling += [tmp_path, tmp_path / "tmp", tmp_path / "home"]
    result = run(f"{FIT} --out m.tp")
    assert result.code == 2
    assert "violin" in result.out
    assert "no other folder has room" in result.err
    assert not list(tmp_path.rglob("*topicplate-*"))


def test_draws_are_not_mapped_to_a_disk_without_room(free_space, tmp_path, texts):
    free_space(1000)
    with pytest.raises(tp.InputError, match="no room for the draws"):
        tp.fit(tp.LDA(3), texts, tp.CollapsedGibbs(keep_draws=tmp_path))
