"""How long a default run goes on, and what it says of itself."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.signal import lfilter

import topicplate as tp
from topicplate.inference.drivers import sample, schedule
from topicplate.inference.drivers.schedule import Schedule
from topicplate.results import checkpoint

LDA = SimpleNamespace(num_topics=50, is_lda=True)


def warmup_of(trace, method=None):
    plan = Schedule(method or tp.CollapsedGibbs(), LDA, 1e6)
    plan.decide([1e6 * np.asarray(trace)])
    return None if plan.is_open else plan.method.num_warmup, plan.has_settled


def test_the_warm_up_lasts_until_the_climb_ends_and_no_longer():
    rounds = np.arange(200)
    quick, slow = (warmup_of(0.02 * rounds.clip(max=end)) for end in (2, 30))
    assert quick == (70, True)
    assert 300 < slow[0] < 700
    assert warmup_of(0.02 * rounds[:30]) == (None, None)
    assert warmup_of(0.02 * rounds) == (schedule.LONGEST_WARMUP, False)
    assert warmup_of(0 * rounds, tp.CollapsedGibbs(init="random"))[0] > 200


def test_lengths_that_are_given_are_obeyed(texts):
    for method, warmup, samples in (
        (tp.CollapsedGibbs(30, 15), 30, 15),
        (tp.CollapsedGibbs(30), 30, schedule.MOST_SAMPLES),
        (tp.CollapsedGibbs(num_samples=15), None, 15),
    ):
        steps = []
        fit = tp.fit(tp.LDA(3), texts, method, progress=lambda *at, steps=steps: steps.append(at))
        assert (fit.converged is None) == (warmup is not None)
        warmup = warmup or 10 * fit.traces["warmup_log_joint"].shape[1]
        assert steps[-1] == (warmup + samples, warmup + samples)
        assert fit.traces["log_joint"].shape[1] == samples // 5


def test_a_run_that_never_settles_says_so(texts, monkeypatch):
    monkeypatch.setattr(schedule, "STEADY", -np.inf)
    monkeypatch.setattr(schedule, "LONGEST_WARMUP", 150)
    with pytest.warns(tp.TopicplateWarning, match="not converged: the chains are still climbing"):
        fit = tp.fit(tp.LDA(3), texts)
    assert (fit.converged, tp.diagnose(fit).verdict) == (False, "too short")


@pytest.mark.parametrize("last", [40, 110, 200])
def test_a_default_run_resumes_to_the_same_result(texts, themed_fit, tmp_path, monkeypatch, last):
    monkeypatch.setattr(checkpoint, "INTERVAL", 0)
    monkeypatch.setattr(checkpoint, "PATIENCE", 0)
    with pytest.raises(ZeroDivisionError):
        tp.fit(tp.LDA(3), texts, checkpoint=tmp_path / "run", progress=lambda n, _: 1 / (n < last))
    steps = []
    fit = tp.fit(
        tp.LDA(3), texts, checkpoint=tmp_path / "run", progress=lambda n, _: steps.append(n)
    )
    assert steps[0] >= last
    np.testing.assert_array_equal(fit.chain_topic_word, themed_fit.chain_topic_word)


def test_draws_that_creep_have_not_mixed():
    noise = np.random.default_rng(0).normal(size=(80, 40))
    assert schedule.has_mixed(noise)
    assert not schedule.has_mixed(0 * noise)
    assert not schedule.has_mixed(lfilter([1], [1, -0.97], noise, axis=0))


@pytest.mark.parametrize(("gain", "best"), [(0.01, 0), (1, 1)])
def test_the_first_chain_is_reported_unless_another_is_clearly_better(
    texts, monkeypatch, gain, best
):
    def trace(self, chain, name, value):
        self.traces[chain].setdefault(name, []).append(gain * chain * self.schedule.num_tokens)

    monkeypatch.setattr(sample._Run, "_trace", trace)
    assert tp.fit(tp.LDA(3), texts, tp.CollapsedGibbs(20, 10)).best_chain == best
    assert tp.fit(tp.LDA(3), texts, tp.CollapsedGibbs(20, 10, init="random")).best_chain == 1
