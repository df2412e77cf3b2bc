from dataclasses import replace
from functools import cache

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from numpyro import sample
from numpyro.distributions import Normal

import topicplate as tp
from experiments.planted import SHARES, covers, planted
from tests import programs


@pytest.mark.long
def test_intervals_cover_a_planted_effect():
    assert 80 <= sum(covers(tp.LDA(3), seed) for seed in range(100)) <= 97


@cache
def plain():
    corpus, _ = planted(0, length=3000, num_documents=60)
    return corpus, tp.fit(tp.LDA(3), corpus)


def test_with_theta_known_an_effect_is_a_difference_of_means():
    corpus, fit = plain()
    found = tp.effects(fit, "Group", corpus).table.xs("b", level=1)
    a, b = fit.doc_topic[::2], fit.doc_topic[1::2]
    np.testing.assert_allclose(found["effect"], b.mean(0) - a.mean(0), atol=2e-3)
    assert (found["documents"] == 30).all()


def test_a_number_gets_a_curve_and_both_kinds_plot():
    corpus, fit = plain()
    curve = tp.effects(fit, "noise", corpus, formula="~ group + noise", at=[-1, 0, 1])
    np.testing.assert_allclose(curve.table["share"].unstack().sum(), 1)
    assert len(curve.plot().axes) == 3
    assert "against noise -1" in repr(curve)
    assert len(tp.effects(fit, "group", corpus).plot().axes[0].containers) == 1


def test_what_cannot_be_estimated_is_refused():
    corpus, fit = plain()
    with pytest.raises(tp.InputError, match="column 'group'"):
        tp.effects(fit, "group")
    with pytest.raises(tp.InputError, match="was fitted to"):
        tp.effects(fit, "group", corpus[::-1])
    for at in 5, "ab":
        with pytest.raises(tp.InputError, match="at must be a list"):
            tp.effects(fit, "group", corpus, at=at)
    with pytest.raises(tp.InputError, match="'c', which is no level of 'group'"):
        tp.effects(fit, "group", corpus, at=["a", "c"])
    with pytest.raises(tp.InputError, match="at has 9, and the documents' 'noise' runs from"):
        tp.effects(fit, "noise", corpus, at=[0, 9])
    twin = tp.Corpus.from_counts(
        corpus.counts, metadata=corpus.metadata.assign(twin=corpus.metadata["group"])
    )
    with pytest.raises(tp.InputError, match="cannot tell"):
        tp.effects(fit, "group", twin, formula="~ group + twin")


@pytest.mark.slow
def test_an_effect_is_not_inflated_when_a_users_program_reads_the_covariate():
    corpus, phi = planted(0, length=10, num_documents=3000)
    corpus = replace(corpus, metadata=pd.DataFrame({"x": (corpus.metadata["group"] == "b") * 1}))
    fit = tp.fit(
        programs.edited(
            3,
            lambda data: jnp.exp(sample("by group", Normal(jnp.zeros((2, 3))).to_event(2)))[
                data.covariates["x"]
            ],
            0.1,
        ),
        corpus,
    )
    row = tp.effects(fit, "x", corpus).table.loc[(fit.topic_word @ phi[0]).argmax(), 1]
    error = (row["effect_high"] - row["effect"]) / 1.645
    assert abs(row["effect"] - (SHARES[1, 0] - SHARES[0, 0])) < 3 * error < 0.06


@pytest.mark.slow
def test_a_saved_model_finds_its_clusters_without_the_documents(tmp_path):
    rng, speech = np.random.default_rng(0), np.repeat(np.arange(12), 10)
    counts = rng.multinomial(100, rng.dirichlet([1, 1], 12)[speech] @ np.kron(np.eye(2), [0.5] * 2))
    metadata = {"side": np.where(speech % 2, "a", "b"), "speech": [f"secret {s}" for s in speech]}
    corpus = tp.Corpus.from_counts(counts, metadata=metadata)
    model = tp.CovariateLDA(2, "~ side", eta=0.1)
    tp.fit(model, corpus, tp.CollapsedGibbs(30, 20, num_chains=1)).save(tmp_path / "a.tp")
    fit = tp.load(tmp_path / "a.tp")
    alone, with_documents = tp.effects(fit, "side"), tp.effects(fit, "side", corpus)
    assert alone.cluster == with_documents.cluster == "speech"
    pd.testing.assert_frame_equal(alone.table, with_documents.table)
    assert b"secret" not in (tmp_path / "a.tp").read_bytes()
