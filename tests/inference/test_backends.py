"""The layouts that a GPU gets, run on whatever is at hand."""

import jax
import numpy as np

import topicplate as tp
from tests import oracles
from topicplate.inference.devices import Devices
from topicplate.inference.kernels import native
from topicplate.inference.partial_chain import PartialChain, PartialLayout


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
    data = tp.Data(40, 50, doc, rng.integers(50, size=len(doc)))
    layout = PartialLayout(data, 20, Devices())
    tokens = jax.tree.map(layout.spread, layout.tokens(data.doc, data.word))
    chain = PartialChain(layout, tokens, 0, 0)
    before = np.array(chain.state.z)
    chain.advance(chain.priors(np.full(20, 0.1), np.full(50, 0.1)), 3)
    z, truth = np.array(chain.state.z), np.zeros((40, 20), int)
    np.add.at(truth, (np.array(tokens.doc), z), np.array(tokens.live))
    assert (z != before).mean() > 0.5
    np.testing.assert_array_equal(chain.tables()[0], truth)


def test_the_default_sampler_there_finds_the_topics(simulated, monkeypatch):
    monkeypatch.setattr(native, "on_cpu", lambda: False)
    assert tp.fit(tp.LDA(2), [["a", "b"], ["c"]]).method == tp.PartiallyCollapsedGibbs()
    fit = tp.fit(tp.LDA(5, 0.2, 0.05), simulated.corpus, tp.PartiallyCollapsedGibbs(400, 100, 3))
    assert oracles.matched_distances(fit.topic_word, simulated.topic_word).max() < 0.1
