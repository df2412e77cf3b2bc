import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import topicplate as tp
from tests import oracles
from topicplate.inference.kernels import partial_sweep


@given(st.lists(st.integers(0, 30), min_size=1, max_size=40), st.integers(1, 9))
def test_each_document_lies_whole_in_one_lane_and_no_place_is_shared(lengths, lanes):
    lengths = np.array(lengths)
    places = partial_sweep.places(lengths, lanes)
    assert len(set(places)) == lengths.sum()
    assert all(len(set(own % lanes)) <= 1 for own in np.split(places, lengths.cumsum()))
    assert places.max(initial=0) // lanes <= lengths.sum() / lanes + lengths.max()


def test_topics_and_priors_are_recovered(simulated):
    fit = tp.fit(
        tp.LDA(5),
        simulated.corpus,
        tp.PartiallyCollapsedGibbs(400, 100, num_chains=3, init="random"),
    )
    assert oracles.matched_distances(fit.topic_word, simulated.topic_word).max() < 0.1
    assert fit.alpha == pytest.approx(0.2, rel=0.25)


@pytest.mark.slow
@pytest.mark.parametrize("prior", [0.5, pytest.param(0.01, marks=pytest.mark.long)])
def test_it_is_exact(prior):
    result = tp.validate(
        tp.LDA(2, prior, prior), tp.PartiallyCollapsedGibbs(), references=prior == 0.5
    )
    # At 0.01 phi pins z for thousands of sweeps, so only the tests of invariance can judge.
    assert not any(check.failed for check in result.checks[: 5 if prior == 0.5 else 2]), result
    assert result.checks[0].p_value is not None
