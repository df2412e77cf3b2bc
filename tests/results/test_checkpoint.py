import signal
from dataclasses import replace

import jax
import numpy as np
import pytest

import topicplate as tp
from tests import programs
from topicplate.results import checkpoint

RNG = np.random.default_rng(0)
CORPUS = tp.Corpus.from_counts(
    RNG.multinomial(60, RNG.dirichlet([0.3] * 3, 50) @ RNG.dirichlet([0.2] * 20, 3))
)
slow = pytest.mark.slow
RUNS = [  # and the steps at which to kill them
    pytest.param(tp.LDA(3), tp.CollapsedGibbs(40, 30), [10, 30, 45, 60], id="gibbs"),
    pytest.param(tp.LDA(3), tp.PartiallyCollapsedGibbs(40, 30), [20, 50], id="partial"),
    pytest.param(tp.PLSA(3), tp.EM(10, 0, num_restarts=2), [7, 60], id="em"),
    pytest.param(tp.MixtureOfUnigrams(3), tp.EM(6, 0), [2], id="mixture"),
    pytest.param(tp.LDA(3), tp.VariationalBayes(10, 0, 10, 2), [4, 9, 15], id="vb"),
    pytest.param(tp.LDA(3), tp.VariationalBayes(6, 0, batch_size=16), [1, 3], id="minibatch"),
    pytest.param(tp.LDA(3), tp.CVB0(35, 0, 2), [25, 20], id="cvb0"),
    pytest.param(tp.LDA(3), tp.SVI(20, 0, batch_size=20, num_samples=2), [9], id="svi", marks=slow),
    pytest.param(tp.LDA(3, 0.5, 0.5), tp.NUTS(20, 10), [10, 25], id="nuts", marks=slow),
    pytest.param(
        programs.logistic_normal(3), tp.CollapsedGibbs(40, 20), [30, 50], id="program", marks=slow
    ),
]
pytestmark = pytest.mark.filterwarnings("ignore::topicplate.errors.TopicplateWarning")


class Killed(Exception):
    pass


def at(step, action):
    return lambda done, _: done == step and action()


def kill():
    raise Killed


def assert_identical(first, second):
    for name in "chain_topic_word", "doc_topic", "parameters", "traces", "draws", "variances":
        jax.tree.map(np.testing.assert_array_equal, getattr(first, name), getattr(second, name))


@pytest.fixture
def always_saving(monkeypatch):
    monkeypatch.setattr(checkpoint, "INTERVAL", 0)
    monkeypatch.setattr(checkpoint, "PATIENCE", 0)


@pytest.mark.usefixtures("always_saving")
@pytest.mark.parametrize(("model", "method", "steps"), RUNS)
def test_a_run_killed_again_and_again_ends_as_an_unbroken_one(model, method, steps, tmp_path):
    for step in steps:
        with pytest.raises(Killed):
            tp.fit(model, CORPUS, method, checkpoint=tmp_path / "c", progress=at(step, kill))
    reported = [], []
    resumed = tp.fit(
        model,
        CORPUS,
        method,
        checkpoint=tmp_path / "c",
        progress=lambda n, _: reported[0].append(n),
    )
    assert_identical(
        resumed, tp.fit(model, CORPUS, method, progress=lambda n, _: reported[1].append(n))
    )
    assert len(reported[0]) < len(reported[1])


@pytest.mark.parametrize(
    ("method", "longer"),
    [
        (tp.CollapsedGibbs(20, 20), {"num_samples": 50}),
        (tp.VariationalBayes(5, 0), {"max_iter": 9}),
        (tp.CVB0(12, 0), {"max_iter": 25}),
    ],
)
def test_a_finished_run_can_be_extended(method, longer, tmp_path):
    short = tp.fit(tp.LDA(3), CORPUS, method, checkpoint=tmp_path / "c")
    assert_identical(
        tp.fit(tp.LDA(3), CORPUS, method, checkpoint=tmp_path / "c", progress=lambda *_: kill()),
        short,
    )
    extended = tp.fit(tp.LDA(3), CORPUS, replace(method, **longer), checkpoint=tmp_path / "c")
    assert_identical(extended, tp.fit(tp.LDA(3), CORPUS, replace(method, **longer)))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_the_work_even_with_no_checkpoint(number, tmp_path, monkeypatch):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts deaf to it
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    method = tp.CollapsedGibbs(40, 30)
    with pytest.raises(tp.Interrupted) as stopped:
        tp.fit(tp.LDA(3), CORPUS, method, progress=at(30, lambda: signal.raise_signal(number)))
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    resumed = tp.fit(
        tp.LDA(3), CORPUS, method, checkpoint=stopped.value.checkpoint, progress=at(40, kill)
    )
    assert_identical(resumed, tp.fit(tp.LDA(3), CORPUS, method))


def test_another_runs_checkpoint_or_any_other_file_is_refused_and_left_alone(tmp_path):
    path, method = tmp_path / "c", tp.CollapsedGibbs(20, 20)
    fit = tp.fit(tp.LDA(3), CORPUS, method, checkpoint=path)
    saved = path.read_bytes()
    for name, change in {
        "another model": {"model": tp.LDA(4)},
        "another corpus": {"corpus": CORPUS[1:]},
        "another method": {"method": replace(method, num_warmup=30)},
        "another seed": {"seed": 1},
        "40 steps": {"method": replace(method, num_samples=5)},
    }.items():
        with pytest.raises(tp.InputError, match=name):
            tp.fit(
                **{"model": tp.LDA(3), "corpus": CORPUS, "method": method} | change, checkpoint=path
            )
    assert path.read_bytes() == saved
    tp.fit(
        programs.edited(eta=0.5),
        CORPUS,
        replace(method, num_samples=12),
        checkpoint=tmp_path / "own",
    )
    for eta, message in (0.7, "another model"), (0.5, "thinning divides"):
        with pytest.raises(tp.InputError, match=message):
            tp.fit(programs.edited(eta=eta), CORPUS, method, checkpoint=tmp_path / "own")
    fit.save(path)
    with pytest.raises(tp.InputError, match="not a checkpoint"):
        tp.fit(tp.LDA(3), CORPUS, method, checkpoint=path)
    assert_identical(tp.load(path), fit)


@pytest.mark.usefixtures("always_saving")
def test_a_fit_from_disk_resumes_within_a_pass(tmp_path):
    store, method = (
        tp.Store.build(CORPUS, tmp_path / "s"),
        tp.VariationalBayes(3, 0, 5, batch_size=8),
    )
    with pytest.raises(Killed):
        tp.fit(tp.LDA(3), store, method, checkpoint=tmp_path / "c", progress=at(15, kill))
    assert_identical(
        tp.fit(tp.LDA(3), store, method, checkpoint=tmp_path / "c"),
        tp.fit(tp.LDA(3), store, method),
    )
