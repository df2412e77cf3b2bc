"""The sizes that are foretold for files, and checkpoints on a disk that fills."""

import errno
import resource
import signal
import tempfile

import numpy as np
import pytest

import topicplate as tp
from topicplate.results import checkpoint, storage
from topicplate.results.sizes import result_size

pytestmark = pytest.mark.filterwarnings("ignore::topicplate.errors.TopicplateWarning")
CORPUS = tp.Corpus.from_counts(np.random.default_rng(0).poisson(0.1, (700, 500)))
MODEL, METHOD = tp.PLSA(3), tp.EM(8, 0, temperature=1)
slow = pytest.mark.slow


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (tp.LDA(16), tp.CollapsedGibbs(2, 2)),
        (tp.PLSA(16), tp.EM(2, temperature=1, num_restarts=2)),
        (tp.MixtureOfUnigrams(16), tp.EM(2)),
        pytest.param(tp.LDA(16), tp.PartiallyCollapsedGibbs(2, 2, 3), marks=slow),
        pytest.param(tp.LDA(16), tp.VariationalBayes(2, num_warmup=1), marks=slow),
        pytest.param(tp.LDA(16), tp.CVB0(2), marks=slow),
        pytest.param(tp.LDA(16, 0.1, 0.1), tp.SVI(2, num_samples=1), marks=slow),
    ],
    ids=lambda thing: type(thing).__name__,
)
def test_the_foretold_sizes_are_a_little_under_the_files(tmp_path, model, method, monkeypatch):
    foretold = []
    monkeypatch.setattr(checkpoint, "require_room", lambda *given: foretold.append(given[-1]))
    tp.fit(model, CORPUS, method, checkpoint=tmp_path / "c").save(tmp_path / "m")
    assert 0.85 < result_size(16, CORPUS, method) / (tmp_path / "m").stat().st_size <= 1
    assert 0.5 < foretold[0] / (tmp_path / "c").stat().st_size <= 1


def test_the_foretold_size_of_a_space(tmp_path):
    tp.lsa(CORPUS, 16).save(tmp_path / "m")
    assert 0.85 < result_size(16, CORPUS) / (tmp_path / "m").stat().st_size <= 1


@pytest.fixture
def limit_files(monkeypatch):
    """The system itself then fails each write that passes the limit."""
    monkeypatch.setattr(checkpoint, "INTERVAL", 0)
    monkeypatch.setattr(checkpoint, "PATIENCE", 0)
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    yield lambda size: resource.setrlimit(resource.RLIMIT_FSIZE, (size or before[0], before[1]))
    resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_limit_on_the_size_of_files_is_heeded(limit_files, tmp_path):
    limit_files(5000)
    try:
        with pytest.raises(tp.InputError, match="ulimit -f allows 5 kB"):
            tp.fit(MODEL, CORPUS, METHOD, checkpoint=tmp_path / "c")
    finally:
        limit_files(None)


def test_a_failed_checkpoint_harms_neither_the_run_nor_the_last_one(limit_files, tmp_path):
    path, kept, steps = tmp_path / "c", [], []

    def fill(done, _):
        if done in (3, 8):
            kept.append(path.read_bytes())
            limit_files(5000)

    expected = tp.fit(MODEL, CORPUS, METHOD)
    try:
        with pytest.warns(tp.TopicplateWarning, match="too large.*the last one is kept") as said:
            fit = tp.fit(MODEL, CORPUS, METHOD, checkpoint=path, progress=fill)
    finally:
        limit_files(None)
    assert len(said) == 1
    assert kept == [path.read_bytes()] * 2
    assert list(tmp_path.iterdir()) == [path]
    resumed = tp.fit(MODEL, CORPUS, METHOD, checkpoint=path, progress=lambda n, _: steps.append(n))
    assert len(steps) == 8 - 3
    for found in fit, resumed:
        np.testing.assert_array_equal(found.topic_word, expected.topic_word)


def test_ctrl_c_saves_elsewhere_if_the_checkpoints_disk_is_full(tmp_path, monkeypatch):
    def write(path, run, write=storage.write):
        if path == tmp_path / "c":
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, run)

    def interrupt(done, _):
        if done == 3:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(storage, "write", write)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(tp.Interrupted) as stopped:
        tp.fit(MODEL, CORPUS, METHOD, checkpoint=tmp_path / "c", progress=interrupt)
    assert stopped.value.checkpoint.is_file()
    resumed = tp.fit(MODEL, CORPUS, METHOD, checkpoint=stopped.value.checkpoint)
    np.testing.assert_array_equal(resumed.topic_word, tp.fit(MODEL, CORPUS, METHOD).topic_word)


def test_a_step_that_another_process_could_not_save_is_given_up(tmp_path):
    class TwoProcesses:
        num_processes, process, other = 2, 0, None

        def gather(self, value):
            return np.array([value, value if self.other is None else self.other])

    journal = checkpoint.Checkpoint(tmp_path / "c", dict, devices := TwoProcesses())
    assert journal.save()
    devices.other = True  # that it had trouble
    assert not journal.save()
    assert not journal.save()
    assert [storage.read(file, [checkpoint.SavedRun]).serial for file in tmp_path.iterdir()] == [1]
