"""The shortcuts that variants take, against the plain forms that they stand for."""

import jax
import numpy as np
import numpyro.distributions as dist
import pytest
from numpyro.infer.util import log_density

import topicplate as tp
from topicplate.inference.structure.reading import read_structure
from topicplate.models import distributions, dynamic

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(("num_rows", "num_tokens"), [(5, 3), (5, 40), (600, 700)])
def test_a_product_of_experts_is_a_softmax(num_rows, num_tokens, monkeypatch):
    monkeypatch.setattr(distributions, "CELLS_AT_ONCE", 1)
    weights, experts = RNG.random((num_rows, 3)), RNG.normal(size=(3, 7))
    index, word = RNG.integers(num_rows, size=num_tokens), RNG.integers(7, size=num_tokens)
    expected = dist.Categorical(logits=(weights @ experts)[index]).log_prob(word)
    found = distributions.ProductOfExperts(weights, experts, index).log_prob(word)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_correlated_normal_is_numpyros():
    loc, value = RNG.normal(size=(2, 6, 3))
    root = np.linalg.cholesky(np.cov(RNG.normal(size=(3, 9))))
    expected = dist.MultivariateNormal(loc, scale_tril=root).log_prob(value)
    np.testing.assert_allclose(
        distributions.CorrelatedNormal(loc, root).log_prob(value), expected, rtol=1e-5
    )


@pytest.mark.parametrize("size", [2, 3, 10])
def test_the_walk_has_independent_standard_steps(size):
    steps = np.diff(dynamic.walk_basis(size), axis=0)
    np.testing.assert_allclose(steps @ steps.T, np.eye(size - 1), atol=1e-12)


def test_topics_by_time_run_on_the_fast_kernel_with_the_right_likelihood():
    counts, time = RNG.integers(3, size=(6, 5)), [0, 2, 1, 1, 0, 2]
    corpus, model = tp.Corpus.from_counts(counts, metadata={"t": time}), tp.DynamicLDA(2, "t")
    assert read_structure(model, tp.Data.from_cells(corpus, model)).is_grouped
    values = {
        "background": np.zeros(5),
        "level": RNG.normal(size=(2, 5)),
        "wave": RNG.normal(size=(3, 2, 5)),
        "theta": RNG.dirichlet([1, 1], 6),
    }
    trace = log_density(tp.summed_out(model, corpus), (), {}, values)[1]
    expected = counts * np.log(
        np.einsum("dk,dkv->dv", values["theta"], trace["phi"]["value"][np.array(time)])
    )
    assert trace["likelihood"]["fn"].log_factor == pytest.approx(expected.sum(), rel=1e-5)


def test_embedding_is_a_product_with_the_counts():
    counts, table = RNG.integers(3, size=(90, 80)), RNG.normal(size=(80, 4))
    found = jax.jit(tp.Data.embed)(tp.Data.from_cells(tp.Corpus.from_counts(counts)), table)
    np.testing.assert_allclose(found, counts @ table, atol=1e-4)
