import numpy as np
import pytest

import topicplate as tp
from experiments.benchmarks import yardstick
from topicplate.corpus.counting import hold_out


def test_perplexity_matches_a_plain_numpy_scorer():
    corpus, _ = tp.simulate(
        tp.LDA(4, 0.1, 0.05), num_documents=300, document_length=60, vocabulary_size=200
    )
    train, test = corpus.split(0.3)
    fit = tp.fit(tp.LDA(4, alpha=0.1), train, tp.CollapsedGibbs(50, 20))
    seen, unseen = hold_out(test.counts, 0.5, np.random.default_rng(0))
    expected = yardstick.perplexity(fit.topic_word, seen, unseen)
    assert tp.perplexity(fit, test) == pytest.approx(expected, rel=1e-4)


def test_six_equally_likely_words_give_a_perplexity_near_six(themed_fit, texts):
    assert 5.8 < tp.perplexity(themed_fit, texts) < 6.2


def test_documents_of_unknown_words_cannot_be_scored(themed_fit):
    with pytest.raises(tp.InputError, match="too few words"):
        tp.perplexity(themed_fit, ["zebra"])
