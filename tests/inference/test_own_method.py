"""The sampler of docs/own-method.md, and a user's optimiser."""

import re
from dataclasses import dataclass
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest

import topicplate as tp
from tests import oracles, programs

PAGE = (Path(__file__).parents[2] / "docs/own-method.md").read_text()
SAMPLER, FITTING, VALIDATING = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


def run(*blocks):
    variables = {"__name__": __name__}
    exec("\n".join(blocks), variables)
    return variables


def test_it_is_fitted_resumed_diagnosed_saved_and_loaded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = run(SAMPLER, FITTING)
    fit, method = found["fit"], found["Textbook"](num_samples=300)
    assert len(SAMPLER.splitlines()) < 60
    assert oracles.matched_distances(fit.topic_word, found["truth"]["phi"]).max() < 0.15
    assert tp.diagnose(fit).verdict in ("converged", "label switching")
    assert fit.to_arviz().posterior.sizes["draw"] == fit.traces["changed"].shape[1] == 60
    np.testing.assert_array_equal(tp.load("textbook.tp").doc_topic, fit.doc_topic)
    unbroken = tp.fit(found["model"], found["corpus"], method)
    np.testing.assert_array_equal(fit.chain_topic_word, unbroken.chain_topic_word)
    with pytest.raises(tp.InputError, match=r"Textbook was not derived.*priors that are set"):
        tp.fit(tp.LDA(3), found["corpus"], method)
    edited = run(SAMPLER.replace('"changed"', '"moved"'))["Textbook"](num_samples=400)
    with pytest.raises(tp.InputError, match="another method"):
        tp.fit(found["model"], found["corpus"], edited, checkpoint="run.checkpoint")


@pytest.mark.slow
def test_it_passes_validation():
    assert run(SAMPLER, VALIDATING)["result"].checks[0].p_value is not None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("right", "wrong"),
    [(" / totals", ""), ('{"z": z, "tables": tables}', '{"z": z, "tables": state["tables"]}')],
    ids=["a wrong conditional", "counts not carried to the next step"],
)
def test_a_fault_in_its_step_fails_validation(right, wrong):
    assert right in SAMPLER
    method = run(SAMPLER.replace(right, wrong))["Textbook"]()
    assert not tp.validate(tp.LDA(2), method, references=False).passed


@dataclass(frozen=True)
class DenseEM(tp.Optimiser):
    num_restarts: int = 2

    def check(self, structure):
        return structure.unlike_lda()

    def init(self, key, structure, data, start):
        return {"theta": start["theta"], "phi": start["phi"]}

    def step(self, key, state, data):
        (theta, phi), cells = map(np.asarray, state.values()), np.array([data.doc, data.word])
        ratio = np.zeros((len(theta), phi.shape[1]))
        ratio[*cells] = data.weight / (p := (theta @ phi)[*cells])
        tables = {"theta": theta * (ratio @ phi.T), "phi": phi * (theta.T @ ratio)}
        following = {name: n / n.sum(1, keepdims=True) for name, n in tables.items()}
        return following, {"likelihood": data.weight @ jnp.log(p)}

    def read(self, state):
        return state


def test_an_optimiser_gets_restarts_a_stopping_rule_and_a_report(simulated, tmp_path):
    fit = tp.fit(programs.edited(5), simulated.corpus, DenseEM())
    assert fit.converged
    assert fit.best_chain == np.nanmax(fit.traces["likelihood"], 1).argmax()
    unigram = tp.fit(tp.Unigram(), simulated.corpus)
    assert tp.perplexity(fit, simulated.corpus) < 0.7 * tp.perplexity(unigram, simulated.corpus)
    tp.write_report(fit, tmp_path / "r.html")
