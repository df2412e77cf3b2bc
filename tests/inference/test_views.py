import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from numpyro import deterministic, handlers, plate, sample
from numpyro.infer.util import log_density
from scipy import integrate, stats
from scipy.special import logsumexp

import topicplate as tp
from tests import oracles, programs
from topicplate.inference.structure.log_space import LIFT, LogGamma
from topicplate.inference.structure.reading import read_structure

RAGGED = tp.Corpus.from_counts(
    [[2, 1, 1], [0, 0, 0], [0, 0, 1], [1, 1, 0]],
    metadata={"x": [0.5, 1, -1, 0], "y": [0.1, 2, 1, 1]},
)
DATA = tp.Data.from_corpus(RAGGED)


def by_document(data):
    """Each document tempers the topics in its own way, so the kernel cannot serve."""
    phi, theta = priors(data)
    with plate("tokens", data.num_tokens):
        z = sample("z", dist.Categorical(theta[data.doc]))
        logits = jnp.log(phi[z]) * data.covariates["y"][data.doc, None]
        sample("w", dist.Categorical(logits=logits), obs=data.word)


def priors(data):
    with plate("topics", 2):
        phi = sample("phi", dist.Dirichlet(jnp.ones(data.vocabulary_size)))
    with plate("documents", data.num_documents):
        return phi, sample("theta", dist.Dirichlet(jnp.ones(2)))


EDITS = {
    "built-in": (tp.LDA(2, [0.5, 2.0], 0.7), {"theta", "phi"}),
    "retyped": (programs.edited(), {"theta", "phi"}),
    "hyperprior": (programs.hierarchical(), {"theta", "phi"}),
    "covariate": (programs.with_covariate(), {"theta", "phi"}),
    "response": (programs.with_response(), {"phi"}),
    "observed theta": (
        programs.edited(extra=lambda _, t: sample("y", dist.Normal(), obs=t[:, 0])),
        {"phi"},
    ),
    "tempered": (programs.tempered(), {"phi"}),
    "logistic normal": (programs.logistic_normal(), {"phi"}),
    "background": (programs.with_background(), {"theta"}),
    "faint background": (programs.with_background(share=1e-4), {"theta"}),
    "one document reversed": (
        programs.edited(use_theta=lambda t: t.at[1].set(t[1, ::-1])),
        {"phi"},
    ),
    "tempered by document": (by_document, set()),
    "PLSA": (tp.PLSA(2), {"theta", "phi"}),
    "symmetric PLSA": (tp.PLSA(2, "symmetric"), {"phi"}),
}


@pytest.mark.parametrize("name", EDITS)
def test_only_what_is_conjugate_collapses(name):
    model, expected = EDITS[name]
    assert read_structure(model, DATA).collapsible == expected
    if len(expected) < 2 or name == "PLSA":
        with pytest.raises(tp.InputError, match="cannot be integrated out"):
            tp.collapsed(model, RAGGED)


@pytest.mark.parametrize("name", EDITS)
def test_summing_the_program_over_z_gives_the_summed_out_view_and_its_gradient(name):
    model = EDITS[name][0]
    trace = handlers.trace(handlers.seed(model, 3)).get_trace(DATA)
    point = {n: trace[n]["value"] for n in read_structure(model, DATA).latents}
    view = tp.summed_out(model, RAGGED)

    def explicit(point):
        each = jax.vmap(lambda z: log_density(model, (DATA,), {}, {**point, "z": z})[0])
        return jax.nn.logsumexp(each(oracles.assignments(2, DATA.num_tokens)))

    ours, theirs = (
        jax.jit(jax.value_and_grad(density))(point)
        for density in (lambda point: log_density(view, (), {}, point)[0], explicit)
    )
    for a, b in zip(jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-3, atol=1e-4)


@pytest.mark.slow
def test_integrating_the_program_gives_the_collapsed_view_and_both_give_one_evidence():
    model = tp.LDA(2, [0.5, 2.0], 0.7)
    view, summed = tp.collapsed(model, RAGGED), tp.summed_out(model, DATA)
    found = jax.vmap(lambda z: log_density(view, (), {}, {"z": z})[0])(oracles.assignments(2, 7))
    np.testing.assert_allclose(found, oracles.program_log_joint(model, DATA), rtol=1e-5)

    def likelihood(key):
        return jnp.exp(
            handlers.trace(handlers.seed(summed, key)).get_trace()["likelihood"]["fn"].log_factor
        )

    draws = np.array(jax.jit(jax.vmap(likelihood))(jax.random.split(jax.random.key(0), 50_000)))
    assert stats.ttest_1samp(draws, np.exp(logsumexp(found))).pvalue > oracles.LEVEL


@pytest.mark.parametrize("alpha", [0.01, 0.5, 3.0])
def test_the_squeezed_log_gamma_is_a_density_of_the_right_variable(alpha):
    raw, t = LogGamma(np.array([alpha]), (), squeeze=True), jnp.linspace(-25, 10, 20_001)[:, None]
    cumulative = integrate.cumulative_trapezoid(np.exp(raw.log_prob(t)), dx=35 / 20_000, initial=0)
    np.testing.assert_allclose(
        cumulative, stats.loggamma.cdf(np.float64(raw.log_gamma(t[:, 0])), alpha + LIFT), atol=2e-3
    )
    np.testing.assert_allclose(raw.inverse(raw.log_gamma(t)), t, atol=1e-3)


def test_the_softmax_of_lifted_log_gammas_is_still_the_dirichlet():
    raw, axis = LogGamma(np.array([0.3, 0.8]), (), squeeze=True), np.linspace(-14, 5, 1200)
    t = np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2)
    mass, first = (
        np.exp(raw.log_prob(t)) * (axis[1] - axis[0]) ** 2,
        jax.nn.softmax(raw.log_gamma(t))[:, 0],
    )
    for x in 0.001, 0.2, 0.9:
        assert mass[first < x].sum() == pytest.approx(stats.beta.cdf(x, 0.3, 0.8), abs=2e-3)
    drawn = jax.nn.softmax(raw.log_gamma(raw.sample(jax.random.key(0), (5000,))))[:, 0]
    assert stats.kstest(drawn, stats.beta(0.3, 0.8).cdf).pvalue > 0.001


def test_the_gradient_holds_no_array_of_tokens_by_topics():
    corpus = tp.Corpus.from_counts(np.random.default_rng(0).poisson(1, (400, 500)))
    view = tp.summed_out(programs.edited(64), corpus)
    point = {"theta": jnp.full((400, 64), 1 / 64), "phi": jnp.full((64, 500), 1 / 500)}
    compiled = jax.jit(jax.grad(lambda p: log_density(view, (), {}, p)[0])).lower(point).compile()
    assert compiled.memory_analysis().temp_size_in_bytes < 4 * corpus.counts.nnz * 64 / 8


def with_tokens(body):
    def model(data):
        phi, theta = priors(data)
        with plate("tokens", data.num_tokens):
            z = sample("z", dist.Categorical(theta[data.doc]))
            body(data, phi, z)
        return z

    return model


def word(data, phi, z):
    sample("w", dist.Categorical(phi[z]), obs=data.word)


def response_on_z(data):
    sample("y", dist.Normal(with_tokens(word)(data).mean()), obs=1.0)


def transposed(data):
    deterministic("phi", jnp.ones((data.vocabulary_size, 2)))
    deterministic("theta", jnp.ones((data.num_documents, 2)))
    sample("w", dist.Normal())


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (priors, "no site 'w'"),
        (transposed, "site 'phi' must be"),
        (
            with_tokens(lambda data, phi, z: sample("w", dist.Categorical(phi[z]))),
            "site 'w' must have obs",
        ),
        (
            with_tokens(lambda data, phi, z: word(data, phi, jnp.roll(z, 1))),
            "site 'w' depends on the other tokens",
        ),
        (
            with_tokens(lambda data, phi, z: word(data, phi, z * sample("s", dist.Bernoulli(0.5)))),
            "site 's'",
        ),
        (response_on_z, "feeds site 'y'"),
        (
            programs.edited(alpha=lambda data: data.num_tokens / 10),
            "site 'theta' depends on the other tokens",
        ),
        (
            programs.edited(alpha=lambda data: jnp.ones(2)[data.covariates["y"].astype(int), None]),
            "past the end",
        ),
        (
            programs.edited(
                extra=lambda data, _: sample(
                    "n", dist.Poisson(2), obs=jnp.bincount(data.doc, length=4)
                )
            ),
            "site 'n' is computed from data.doc",
        ),
        (
            programs.edited(alpha=lambda data: jnp.mean(data.word) + 1),
            "site 'theta' is computed from data.word",
        ),
        (programs.edited(alpha=lambda data: data.covariates["absent"]), "KeyError.*absent"),
        (programs.edited(alpha=lambda data: numpyro.param("a", 1.0)), "param 'a'"),
    ],
)
def test_a_program_that_breaks_the_contract_is_refused_by_site(model, cause):
    with pytest.raises(tp.InputError, match=cause):
        tp.fit(model, RAGGED, tp.CollapsedGibbs())
