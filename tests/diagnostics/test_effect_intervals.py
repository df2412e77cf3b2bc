"""`effects` on shares that are known, so that hundreds of trials need no fit."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, ndtri

import topicplate as tp
from tests.fixtures.saved_models import folder

K = 8


@cache
def template():
    return tp.load(folder(1) / "lda-gibbs.tp")


def known(theta, **columns):
    """A fit that is sure of these shares, and holds these columns."""
    size, words = len(theta), len(template().vocabulary)
    return replace(
        template(),
        doc_topic=theta,
        chain_topic_word=np.full((2, theta.shape[1], words), 1 / words),
        variances={"doc_topic": np.zeros_like(theta)},
        ids=tuple(map(str, range(size))),
        document_lengths=np.ones(size),
        metadata={name: np.asarray(column) for name, column in columns.items()},
    )


def passages(rng, sizes, alpha=0.3):
    """Shares, and each one's speech."""
    speech = np.repeat(np.arange(len(sizes)), sizes)
    draws = rng.gamma(10 * rng.dirichlet([alpha] * K, len(sizes))[speech] + 0.05)
    return draws / draws.sum(1, keepdims=True), speech


def labels(is_second):
    return np.where(is_second, "b", "a")


def assert_at_most(rate, trials):
    """Each trial is a share of its topics, which are not independent."""
    assert np.mean(trials) < rate + 3 * np.std(trials) / np.sqrt(len(trials))


@pytest.mark.slow
@pytest.mark.parametrize("chosen", [3, 10, 20])
@pytest.mark.parametrize("is_clustered", [False, True])
def test_a_placebo_differs_at_most_one_time_in_ten(is_clustered, chosen):
    rng, trials = np.random.default_rng(0), []
    for _ in range(200):
        if is_clustered:
            theta, unit = passages(rng, rng.integers(3, 30, 40))
        else:
            theta, unit = rng.dirichlet([0.05] * K, 300), np.arange(300)
        size = chosen if chosen < 20 else unit.max() // 2
        fit = known(theta, x=labels(rng.permutation(unit.max() + 1) < size)[unit], unit=unit)
        row = tp.effects(fit, "x").table.xs("b", level=1)
        trials.append(np.mean((row["effect_low"] > 0) | (row["effect_high"] < 0)))
    assert_at_most(0.1, trials)
    assert np.mean(trials) > 0.05  # intervals that held everything would pass too


@pytest.mark.slow
@pytest.mark.parametrize("size", [3, 10, 150])
def test_intervals_cover_a_real_effect_in_a_group_of_any_size(size):
    rng, misses = np.random.default_rng(0), []
    alpha = np.array([np.full(K, 0.2), np.geomspace(0.03, 0.6, K)])
    truth = alpha / alpha.sum(1, keepdims=True)
    for _ in range(200):
        draws = rng.gamma(alpha[(group := np.arange(300) < size) * 1])
        fit = known(draws / draws.sum(1, keepdims=True), x=labels(group))
        row = tp.effects(fit, "x").table.xs("b", level=1)
        misses.append(
            [
                np.mean((row[f"{name}_low"] > value) | (row[f"{name}_high"] < value))
                for name, value in {"share": truth[1], "effect": truth[1] - truth[0]}.items()
            ]
        )
    for trials in np.transpose(misses):
        assert_at_most(0.1, trials)


def test_with_many_clusters_it_agrees_with_statsmodels():
    rng, speech = np.random.default_rng(0), np.repeat(np.arange(3000), 4)
    x, z = (rng.random(3000) < 0.3)[speech], rng.integers(0, 3, len(speech))
    # The smaller group is far noisier, which only the sandwich can know.
    noise = (rng.normal(size=3000)[speech] + rng.normal(size=len(speech))) * (0.2 + 0.4 * x)
    share = expit(0.4 * x + 0.3 * z - 1 + noise)
    fit = known(np.transpose([share, 1 - share]), x=labels(x), z=z, speech=speech)
    row = tp.effects(fit, "x", formula="~ x + z").table.loc[0, "b"]

    model = sm.GLM(share, np.transpose([x * 0 + 1.0, x, z]), sm.families.Binomial())
    peer = model.fit(cov_type="cluster", cov_kwds={"groups": speech}).get_margeff(dummy=True)
    assert row["effect"] == pytest.approx(peer.margeff[0], rel=1e-5)
    width = row["effect_high"] - row["effect_low"]
    assert width == pytest.approx(2 * ndtri(0.95) * peer.margeff_se[0], rel=0.02)


def test_the_cluster_is_the_coarsest_column_that_fixes_the_covariate_and_is_correlated():
    rng = np.random.default_rng(0)
    theta, speaker = passages(rng, [24] * 20)
    side, rows = labels(speaker % 2), np.arange(len(theta))
    columns = {"side": side, "again": np.char.upper(side), "page": rows // 4, "row": rows}
    columns |= {"mixed": speaker // 4, "lot": 2 * (rows % 3) + speaker % 2}  # lots are unrelated
    found = tp.effects(known(theta, **columns, speaker=speaker), "side")
    assert found.cluster == "speaker"
    assert "value of 'speaker'" in repr(found)
    assert tp.effects(known(theta, **columns), "side").cluster == "page"
    assert tp.effects(known(rng.permutation(theta), **columns), "side").cluster is None

    columns["side"] = labels((speaker % 2 == 1) | (rows < 4))  # one speaker changed sides
    assert tp.effects(known(theta, **columns, speaker=speaker), "side").cluster == "speaker"


def test_a_cluster_that_is_given_is_obeyed():
    theta, speech = passages(np.random.default_rng(0), [24] * 20)
    fit = known(theta, side=labels(speech % 2), speech=speech)
    found, named, none = (tp.effects(fit, "side", cluster=c) for c in (None, "Speech", False))
    pd.testing.assert_frame_equal(found.table, named.table)
    widths = [(e.table["share_high"] - e.table["share_low"]).mean() for e in (named, none)]
    assert none.cluster is None
    assert widths[0] > 3 * widths[1]
    for cluster, cause in {"side": "nothing to measure", "x": "no column", True: "name"}.items():
        with pytest.raises(tp.InputError, match=cause):
            tp.effects(fit, "side", cluster=cluster)


def test_passages_that_share_a_number_are_clustered_by_it():
    theta, speech = passages(np.random.default_rng(0), [10] * 40)
    assert tp.effects(known(theta, year=1950 + speech), "year").cluster == "year"
    assert tp.effects(known(theta, year=1950 + speech, s=speech), "year").cluster == "s"


def eras():
    """Each topic has its years. Whigs are found only in the first fifth, and Greens in the last."""
    rng, year = np.random.default_rng(0), np.linspace(1800, 2000, 900)
    draws = rng.gamma(5 * np.exp(-(((year[:, None] - np.linspace(1800, 2000, K)) / 25) ** 2)))
    era = np.select([year < 1840, year > 1960], ["Whig", "Green"], "Tory")
    party = np.where(np.arange(900) % 2, era, "Tory")
    return draws / draws.sum(1, keepdims=True), year, party


@pytest.mark.parametrize("formula", ["~ party + year", "~ party * year", "~ party + bs(year)"])
@pytest.mark.parametrize("covariate", ["party", "year"])
def test_shares_are_shares(covariate, formula):
    theta, year, party = eras()
    table = tp.effects(known(theta, year=year, party=party), covariate, formula=formula).table
    np.testing.assert_allclose(table["share"].unstack().sum(), 1)
    low, share, high = table[["share_low", "share", "share_high"]].to_numpy().T
    assert ((low >= 0) & (low <= share) & (share < high) & (high <= 1)).all()


def test_a_party_is_shown_and_compared_only_in_its_own_years():
    theta, year, party = eras()
    fit, formula = known(theta, year=year, party=party), "~ party + bs(year)"
    found = tp.effects(fit, "party", formula=formula, at=["Whig", "Tory", "Green"])
    whigs, tories, greens = (found.table.xs(name, level=1) for name in found.values)
    np.testing.assert_allclose(whigs["share"], theta[party == "Whig"].mean(0), atol=0.01)
    assert abs(tories["share"] - whigs["share"]).max() > 0.2
    assert abs(tories["effect"]).max() < 0.05  # in the same years, parties are alike
    assert greens["effect"].isna().all()
    assert "no documents" in repr(found)
    assert found.plot().axes


def test_a_party_is_not_carried_into_the_years_next_to_its_own():
    theta, year, _ = eras()
    fit = known(theta, year=year, party=np.where(year < 1900, "Whig", "Tory"))
    table = tp.effects(fit, "year", formula="~ party + year", at=[1897, 1850, 1903]).table
    assert table.loc[0, "effect"].isna().tolist() == [False, False, True]
    assert table["share"].notna().all()


def test_a_curve_skips_a_gap_in_the_data():
    theta, year, _ = eras()
    kept = abs(year - 1900) > 50
    found = tp.effects(known(theta[kept], year=year[kept]), "year")
    assert min(abs(value - 1900) for value in found.values) > 40
    assert found.table.loc[0, "documents"].sum() == kept.sum()


def test_where_values_share_their_documents_an_effect_is_the_difference_of_the_shares():
    rng = np.random.default_rng(0)
    columns = {"x": rng.normal(size=400), "g": rng.choice(list("abc"), 400)}
    fit = known(rng.dirichlet([0.3] * K, 400), **columns)
    for covariate in columns:
        table = tp.effects(fit, covariate, formula="~ g + x").table
        first = table["share"].groupby("topic").transform("first")
        np.testing.assert_allclose(table["effect"], table["share"] - first, atol=1e-12)
