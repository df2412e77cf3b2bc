import numpy as np
import pytest

import topicplate as tp
from topicplate.inference.kernels import fold_in


@pytest.fixture(scope="module", params=[tp.LDA(5), tp.PLSA(5)], ids=repr)
def fit(request, simulated):
    return tp.fit(request.param, simulated.corpus, tp.EM(temperature=0.9))


def test_a_document_does_not_depend_on_its_company(fit, simulated):
    counts = simulated.corpus.counts[np.arange(2500) % 500]
    together = fit.transform(counts)
    for rows in [0], [2499], [1500, 3, 77]:
        np.testing.assert_array_equal(fit.transform(counts[rows]), together[rows])


def test_other_lengths_do_not_recompile(fit, monkeypatch):
    fit.transform(np.eye(1, 300))
    monkeypatch.setattr(fold_in, "likelihood_and_gradient", None)  # tracing again would call it
    for length in range(2, 300, 13):
        assert fit.transform(np.arange(300)[None] < length).sum() == pytest.approx(1)
