import re
from dataclasses import replace

import numpy as np
import pytest

import topicplate as tp


def test_chains_that_differ_only_in_labels_are_told_from_modes(simulated):
    result = tp.diagnose(
        tp.fit(tp.LDA(5, 0.2, 0.05), simulated.corpus, tp.CollapsedGibbs(300, 600))
    )
    assert result.verdict == "label switching"
    assert set(result.topics["status"]) == {"replicates"}
    assert result.r_hat["top_word_probability"] < 1.02


def test_planted_modes_are_reported_with_the_right_topics(simulated_fit):
    blocks = np.kron(np.eye(6), np.full(50, 1 / 50))
    mine = np.stack([blocks[0], (blocks[1] + blocks[2]) / 2, blocks[3], blocks[4], blocks[5]])
    theirs = np.stack([blocks[5], (blocks[3] + blocks[4]) / 2, blocks[1], blocks[0], blocks[2]])
    planted = replace(
        simulated_fit, chain_topic_word=np.stack([mine, mine[::-1], theirs]), best_chain=0
    )
    result = tp.diagnose(planted)
    assert result.verdict == "different modes"
    assert list(result.topics["status"]) == [
        "replicates",
        "splits",
        "merges",
        "merges",
        "replicates",
    ]
    assert "(1, 2, 3)" in result.advice


@pytest.mark.parametrize(
    "method",
    [
        tp.CollapsedGibbs(5, 5),
        tp.CollapsedGibbs(0, 10, thinning=1),
        tp.CollapsedGibbs(0, 24, thinning=1),
    ],
)
def test_a_short_run_is_called_short(simulated, method):
    assert (
        tp.diagnose(tp.fit(tp.LDA(5, 0.2, 0.05), simulated.corpus, method)).verdict == "too short"
    )


def test_one_chain_cannot_show_modes(texts):
    result = tp.diagnose(tp.fit(tp.LDA(3), texts, tp.CollapsedGibbs(100, 500, num_chains=1)))
    assert result.verdict == "one run"
    assert result.r_hat["top_word_probability"] < 1.05


def test_empty_and_background_topics_are_noted(texts):
    with_filler = [f"{text} {'filler padding ' * 6}" for text in texts]
    fit = tp.fit(tp.LDA(5, [20, 0.1, 0.1, 0.1, 1e-6], 0.01), with_filler)
    assert list(tp.diagnose(fit).topics["note"]) == ["background", "", "", "", "empty"]


def test_an_optimiser_is_judged_by_its_restarts_and_gets_no_r_hat(texts):
    fit = tp.fit(tp.PLSA(3), texts, tp.EM(num_restarts=2))
    result = tp.diagnose(fit)
    assert (result.verdict, result.r_hat) == ("converged", {})
    assert "r_hat" not in repr(result)
    with pytest.raises(tp.InputError, match="no Markov chains"):
        fit.to_arviz()


def test_a_parameter_that_has_not_mixed_is_not_passed(simulated_fit):
    assert tp.diagnose(simulated_fit).verdict in ("converged", "label switching")
    noise = np.random.default_rng(0).normal(size=(3, 120))
    apart = noise + np.array([[0], [0.7], [1.4]])  # an R-hat just under 1.2
    result = tp.diagnose(replace(simulated_fit, draws=simulated_fit.draws | {"slope": apart}))
    assert result.r_hat["slope"] < 1.2
    assert (result.verdict, "slope has R-hat" in result.advice) == ("too short", True)


def test_the_advice_for_a_short_run_cures_it(simulated):
    advice = tp.diagnose(tp.fit(tp.LDA(5), simulated.corpus, tp.CollapsedGibbs(20, 20))).advice
    longer = {name: int(value) for name, value in re.findall(r"(num_\w+)=(\d+)", advice)}
    result = tp.diagnose(tp.fit(tp.LDA(5), simulated.corpus, tp.CollapsedGibbs(**longer)))
    assert len(longer) == 2
    assert "report them all" in result.advice
