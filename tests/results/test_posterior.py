from dataclasses import replace

import arviz as az
import matplotlib
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest

import topicplate as tp
from tests import programs
from topicplate.inference.drivers import tracking, whole_draws
from topicplate.inference.labels import overlap, partners

matplotlib.use("agg")


def test_arviz_takes_the_fit_as_it_is(simulated_fit):
    tree = simulated_fit.to_arviz()
    assert dict(tree.posterior.sizes) == {"chain": 3, "draw": 120, "topic": 5, "rank": 10}
    assert tree.constant_data["top_word"].values.tolist() == simulated_fit.top_words(10)
    np.testing.assert_array_equal(tree.constant_data["alpha"], simulated_fit.alpha)
    assert len(az.summary(tree)) == 1 + 5 + 50
    for plot in az.plot_trace, az.plot_rank, az.plot_ess:
        assert "figure" in plot(tree, var_names=["log_joint", "topic_share"]).viz


@pytest.mark.parametrize("small_table", [0, 10**6])
def test_every_chains_draws_are_of_the_best_chains_topics(simulated, monkeypatch, small_table):
    monkeypatch.setattr(tracking, "SMALL_TABLE", small_table)
    method = tp.CollapsedGibbs(200, 200, 3, keep_draws=True, init="random")
    fit = tp.fit(tp.LDA(5, 0.2, 0.05), simulated.corpus, method)
    assert len({tuple(topics.argmax(1)) for topics in fit.chain_topic_word}) == 3
    # A chain may have merged two topics, so each is held to its own topics, in the best's order.
    for chain, topics in enumerate(fit.chain_topic_word):
        own = topics[partners(overlap(fit.topic_word, topics))]
        tops = fit.draws["top_word_probability"][chain]
        # A mean of 40 draws errs by well under one standard deviation.
        assert (
            abs(tops.mean(0) - np.take_along_axis(own, fit.top_word_columns, 1)) < tops.std(0)
        ).all()
        assert abs(fit.draws["phi"][chain].mean(0) - own).max() < 0.005
    assert abs(fit.draws["theta"][fit.best_chain].mean(0) - fit.doc_topic).mean() < 0.01
    for table, site in ("topic_word", "phi"), ("doc_topic", "theta"):
        variance = fit.draws[site][fit.best_chain].var(0, ddof=1)
        assert variance.sum() == pytest.approx(fit.variances[table].sum(), rel=0.1)


@pytest.mark.slow
def test_sites_with_a_declared_topic_axis_are_aligned_too():
    def alpha(data):
        prior = dist.LogNormal(-1, 1).expand([3]).to_event(1)
        value = numpyro.sample("alpha", prior, infer={"topic_axis": -1})
        with numpyro.plate("topics", 3):
            return numpyro.deterministic("copy", value)

    corpus, _ = tp.simulate(
        tp.LDA(3, [1.2, 0.4, 0.1]), num_documents=200, document_length=60, vocabulary_size=60
    )
    fit = tp.fit(
        programs.edited(3, alpha, eta=0.1), corpus, tp.CollapsedGibbs(300, 200, num_chains=4)
    )
    assert len({tuple(topics.argmax(1)) for topics in fit.chain_topic_word}) > 1
    np.testing.assert_array_equal(fit.draws["copy"], fit.draws["alpha"])
    assert fit.to_arviz().posterior["alpha"].dims == ("chain", "draw", "topic")
    assert len({tuple(np.argsort(means)) for means in fit.draws["alpha"].mean(1)}) == 1


def test_permuted_draws_get_the_r_hat_of_the_unpermuted():
    rng = np.random.default_rng(0)
    phi = np.stack([rng.dirichlet(1 + 60 * np.eye(4, 6)[k], (3, 50)) for k in range(4)], 2)
    draws = {
        "phi": phi,
        "size": rng.normal(np.arange(4), size=(3, 50, 4)),
        "z": np.tile([0, 3], (3, 50, 1)),
    }
    orders = rng.permuted(np.tile(np.arange(4), (3, 50, 1)), axis=2)
    orders[0, 0] = range(4)
    permuted = {
        "phi": np.take_along_axis(phi, orders[..., None], 2),
        "size": np.take_along_axis(draws["size"], orders, 2),
        "z": np.take_along_axis(np.argsort(orders, 2), draws["z"], 2),
    }
    aligned = tp.align_draws(permuted, {"size": -1})
    np.testing.assert_equal(aligned, draws)
    assert az.rhat(az.from_dict({"posterior": aligned}))["phi"].max() < 1.1


def test_fits_align_across_sizes_and_vocabularies(themed_fit):
    other = tp.fit(
        tp.LDA(2), [["zebra", "harp", "cello", "oboe"] * 5, ["pear", "plum", "apple"] * 5]
    )
    partner = tp.align(themed_fit, other).partner
    assert sorted(partner) == [-1, 0, 1]
    for words, match in zip(themed_fit.top_words(6), partner, strict=True):
        assert match == -1 or len(set(words) & set(other.top_words(4)[match])) == 3


def test_whole_draws_go_to_disk_or_stay_under_a_budget(texts, tmp_path, monkeypatch):
    method = tp.CollapsedGibbs(20, 20, keep_draws=tmp_path / "draws")
    fit = tp.fit(tp.LDA(3), texts, method)
    np.testing.assert_array_equal(
        np.load(tmp_path / "draws/phi.npy"), fit.to_arviz().posterior["phi"]
    )
    with pytest.raises(tp.InputError, match="another fit"):
        tp.fit(tp.LDA(3), texts, method)
    monkeypatch.setattr(whole_draws, "MEMORY_BUDGET", 100)
    with pytest.raises(tp.InputError, match="over the budget"):
        tp.fit(tp.LDA(3), texts, replace(method, keep_draws=True))


def test_the_export_for_pyldavis_keeps_the_order_and_counts_from_one(themed_fit):
    export = themed_fit.to_pyldavis()
    assert (export["sort_topics"], export["start_index"]) == (False, 1)
    assert export["term_frequency"].sum() == pytest.approx(720)
