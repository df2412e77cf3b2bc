"""The layouts that a GPU gets, run on whatever is at hand."""

import numpy as np

import topicplate as tp
from tests import oracles
from topicplate.inference.kernels import native


def test_large_blocks_and_no_hints_change_no_result(simulated, monkeypatch):
    def fits():
        for method in tp.EM(10, 0), tp.VariationalBayes(2, 0, batch_size=200):
            fit = tp.fit(tp.LDA(5), simulated.corpus, method)
            yield from (fit.topic_word, fit.transform(simulated.corpus))

    usual = list(fits())
    monkeypatch.setattr(native, "on_cpu", lambda: False)
    for found, expected in zip(fits(), usual, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_the_default_sampler_there_finds_the_topics(simulated, monkeypatch):
    monkeypatch.setattr(native, "on_cpu", lambda: False)
    assert tp.fit(tp.LDA(2), [["a", "b"], ["c"]]).method == tp.PartiallyCollapsedGibbs()
    fit = tp.fit(tp.LDA(5, 0.2, 0.05), simulated.corpus, tp.PartiallyCollapsedGibbs(400, 100, 3))
    assert oracles.matched_distances(fit.topic_word, simulated.topic_word).max() < 0.1
