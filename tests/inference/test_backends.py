"""The layouts that a GPU gets, run on whatever is at hand."""

from functools import cache

import jax
import numpy as np

import topicplate as tp
from tests import oracles
from topicplate.inference.drivers.devices import Devices
from topicplate.inference.kernels import native
from topicplate.inference.kernels.partial_layout import Dealt


def test_large_blocks_and_no_hints_change_no_result(simulated, monkeypatch):
    def fits():
        for method in tp.EM(10, 0), tp.VariationalBayes(2, 0, batch_size=200):
            fit = tp.fit(tp.LDA(5), simulated.corpus, method)
            yield from (fit.topic_word, fit.transform(simulated.corpus))

    usual = list(fits())
    monkeypatch.setattr(native, "on_cpu", lambda: False)
    for found, expected in zip(fits(), usual, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_the_partially_collapsed_sweep_there_keeps_true_counts(monkeypatch):
    monkeypatch.setattr(native, "on_cpu", lambda: False)
    rng = np.random.default_rng(0)
    doc = np.repeat(np.arange(40), rng.integers(1, 30, 40))  # unequal, so that lanes have padding
    dealt, before = (
        Dealt(doc, rng.integers(50, size=len(doc)), (40, 50), 20, Devices()),
        rng.integers(20, size=len(doc)),
    )
    priors = dealt.priors(np.full((1, 20), 0.1), np.full((1, 50), 0.1))
    state = dealt.sweeps(dealt.begin(before), priors, jax.random.key(0), 0, 3)
    z, truth = dealt.topics(state), np.zeros((40, 20), int)
    np.add.at(truth, (doc, z), 1)
    assert (z != before).mean() > 0.5
    np.testing.assert_array_equal(dealt.tables(state)[0], truth)


def test_a_jax_that_rejects_the_hint_gives_the_same_result(themed_fit, texts, monkeypatch):
    def reject(**_):
        raise NotImplementedError

    monkeypatch.setattr(native, "xla_metadata_call", reject)
    monkeypatch.setattr(native, "takes_hints", cache(native.takes_hints.__wrapped__))
    fit = tp.fit(tp.LDA(3), texts)
    assert not native.takes_hints()
    np.testing.assert_allclose(fit.topic_word, themed_fit.topic_word, atol=1e-6)


def test_the_default_sampler_there_finds_the_topics(simulated, monkeypatch):
    monkeypatch.setattr(native, "on_cpu", lambda: False)
    assert tp.fit(tp.LDA(2), [["a", "b"], ["c"]]).method == tp.PartiallyCollapsedGibbs()
    fit = tp.fit(tp.LDA(5, 0.2, 0.05), simulated.corpus, tp.PartiallyCollapsedGibbs(400, 100, 3))
    assert oracles.matched_distances(fit.topic_word, simulated.topic_word).max() < 0.1
