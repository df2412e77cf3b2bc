from dataclasses import replace
from functools import partial

import arviz as az
import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
import scipy.sparse as sp
from numpyro.diagnostics import effective_sample_size
from numpyro.infer import MCMC
from numpyro.infer.autoguide import AutoNormal
from numpyro.infer.util import log_density
from scipy import stats
from scipy.special import digamma, softmax

import topicplate as tp
from tests import oracles, programs
from topicplate.inference.methods.minibatch import Minibatches, scale_documents
from topicplate.inference.structure import views
from topicplate.inference.structure.reading import read_structure

METADATA = dict(zip("xy", np.random.default_rng(0).normal(size=(2, 150)), strict=True))
Z_LIMIT = stats.norm.isf(oracles.LEVEL / 20)  # for up to ten comparisons


def simulated_from(model):
    return tp.simulate(
        model, num_documents=150, document_length=60, vocabulary_size=40, metadata=METADATA, seed=1
    )


def dirichlet_guide(data):
    for name, rows, columns, key in ("phi", 3, 40, 0), ("theta", data.num_documents, 3, 1):
        start = jax.random.uniform(jax.random.key(key), (rows, columns), minval=1, maxval=3)
        with numpyro.plate({"phi": "topics", "theta": "documents"}[name], rows):
            size = numpyro.param(f"{name}_size", start, constraint=dist.constraints.positive)
            numpyro.sample(name, dist.Dirichlet(size))


@pytest.mark.parametrize(
    ("make", "method"),
    [
        (programs.hierarchical, tp.CollapsedGibbs(200, 200)),
        (programs.logistic_normal, None),
        (programs.with_background, None),
        (programs.with_covariate, tp.SVI(batch_size=40)),
        (programs.edited, tp.SVI(guide=AutoNormal)),
        (programs.edited, tp.SVI(guide=dirichlet_guide, optimizer=numpyro.optim.Adam(0.1))),
    ],
    ids=["hyperprior", "logistic normal", "background", "minibatches", "AutoNormal", "own guide"],
)
@pytest.mark.slow
def test_an_edited_program_is_recovered_saved_and_applied(make, method, tmp_path):
    model = make(3)
    corpus, truth = simulated_from(model)
    tp.fit(model, corpus, method).save(tmp_path / "m.tp")
    fit = tp.load(tmp_path / "m.tp", model=model)
    assert oracles.matched_distances(fit.topic_word, truth["phi"]).max() < 0.15
    assert abs(fit.transform(corpus) - fit.doc_topic).mean() < 0.04
    assert tp.perplexity(fit, corpus) < tp.perplexity(tp.fit(tp.Unigram(), corpus), corpus)


@pytest.mark.slow
def test_new_documents_need_the_model_and_its_covariates_but_no_response(tmp_path):
    def both(data, theta):
        numpyro.sample("y", dist.Normal(theta[:, 0], 1), obs=data.covariates["y"])

    model = programs.edited(3, lambda data: jnp.exp(data.covariates["x"][:, None] / 2), extra=both)
    corpus = simulated_from(model).corpus
    fit = tp.fit(model, corpus, tp.SVI())
    shares = fit.transform(corpus)
    few = replace(corpus, metadata=corpus.metadata[["x"]])[[7, 3]]
    np.testing.assert_allclose(fit.transform(few), shares[[7, 3]], atol=1e-4)
    with pytest.raises(tp.InputError, match="covariate 'x'"):
        fit.transform(corpus.counts)
    with pytest.raises(tp.InputError, match="'x' is missing or infinite in row 0"):
        fit.transform(replace(few, metadata=few.metadata * np.nan))
    fit.save(tmp_path / "m.tp")
    assert tp.load(tmp_path / "m.tp").top_words() == fit.top_words()
    with pytest.raises(tp.InputError, match=r"load\(path, model="):
        tp.load(tmp_path / "m.tp").transform(corpus)


@pytest.mark.slow
def test_minibatch_densities_average_to_the_whole():
    model = programs.with_covariate(3)
    corpus, point = simulated_from(model)
    program = read_structure(model, data := tp.Data.from_cells(corpus))
    view = partial(views.sum_over_z, program)

    @partial(jax.jit, static_argnums=1)
    def density(data, factor, theta):
        values = {"phi": jnp.asarray(point["phi"]), "effect": point["effect"], "theta": theta}
        return log_density(scale_documents(view, factor, program.names), (data,), {}, values)[0]

    whole = views.Evidence.of(program, data)
    batches = map(partial(Minibatches(corpus.counts, whole, 30), 0), range(5))
    parts = [density(batch, 5, point["theta"][batch.rows]) for batch in batches]
    assert np.mean(parts) == pytest.approx(float(density(whole, 1, point["theta"])), rel=1e-5)


@pytest.mark.parametrize(
    "method",
    [tp.SVI(max_iter=20), pytest.param(tp.NUTS(10, 10, num_chains=1), marks=pytest.mark.long)],
    ids=["SVI", "NUTS"],
)
@pytest.mark.slow
def test_real_sizes_and_sparse_priors_stay_finite_and_a_short_run_says_so(method):
    counts = sp.random_array(
        (100, 20_000), density=0.005, rng=0, data_sampler=lambda size: np.ones(size)
    )
    with pytest.warns(tp.TopicplateWarning, match="converged|diverged"):
        fit = tp.fit(programs.edited(50, lambda data: 0.1, eta=0.01), counts, method)
    assert fit.converged is False
    assert all(np.isfinite(a).all() for a in (fit.topic_word, fit.doc_topic, *fit.traces.values()))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:NUTS diverged")
def test_nuts_gets_the_mean_log_of_a_sparse_dirichlet_right():
    counts = np.array([[3, 1, 0, 0, 0]])
    method = tp.NUTS(500, 4000, target_accept_prob=0.95, keep_draws=True)
    fit = tp.fit(tp.LDA(1, 1.0, 0.01), counts, method)
    log_phi = fit.draws["log_phi"][:, :, 0]
    assert fit.traces["diverging"].mean() < 1e-3  # stick-breaking diverges on every draw
    exact = digamma(counts[0] + 0.01) - digamma(4.05)
    error = log_phi.std((0, 1)) / np.sqrt(effective_sample_size(log_phi))
    assert exact.min() < -100
    assert (abs(log_phi.mean((0, 1)) - exact) < Z_LIMIT * error).all()


@pytest.mark.slow
def test_the_driver_samples_a_hyperprior_from_its_enumerated_posterior():
    corpus = tp.Corpus.from_counts([[3, 0, 0], [0, 2, 1], [0, 0, 2]])
    log_alphas = np.linspace(-4, 2.6, 34)
    view = tp.collapsed(programs.hierarchical(), corpus)

    def joint(alpha, z):
        return log_density(view, (), {}, {"alpha": alpha, "z": z})[0] + jnp.log(alpha)

    table = jax.jit(jax.vmap(jax.vmap(joint, (None, 0)), (0, None)))(
        np.exp(log_alphas), oracles.assignments(2, 8)
    )
    exact = softmax(table).sum(1) @ log_alphas
    draws = np.log(
        tp.fit(programs.hierarchical(), corpus, tp.CollapsedGibbs(400, 8000, thinning=4)).draws[
            "alpha"
        ]
    )
    error = draws.std() / np.sqrt(effective_sample_size(draws))
    assert abs(exact + 0.7) > Z_LIMIT * error, "the prior alone would pass"
    assert abs(draws.mean() - exact) < Z_LIMIT * error


@pytest.mark.parametrize(
    ("model", "chain_method"),
    [(tp.LDA(2, [0.5, 1.5], 0.5), "sequential"), (tp.LDA(2, [0.5, 1.5], 0.5), "vectorized")],
)
@pytest.mark.slow
def test_the_kernel_runs_under_mcmc_and_arviz(model, chain_method):
    data = tp.Data.from_corpus(tp.Corpus.from_counts([[2, 1, 0], [1, 0, 1]]))
    kernel = tp.GibbsKernel(model, block_size=2)
    mcmc = MCMC(
        kernel,
        num_warmup=50,
        num_samples=3000,
        num_chains=2,
        chain_method=chain_method,
        progress_bar=False,
    )
    mcmc.run(jax.random.key(0), data)
    tree = az.from_numpyro(mcmc)
    assert tree.posterior["phi"].shape == (2, 3000, 2, 3)
    z = tree.posterior["z"].to_numpy()
    exact = softmax(oracles.program_log_joint(model, data)) @ oracles.assignments(2, 5)
    assert (
        abs(z.mean((0, 1)) - exact) < Z_LIMIT * z.std((0, 1)) / np.sqrt(effective_sample_size(z))
    ).all()


@pytest.mark.slow
def test_the_kernel_moves_upstream_sites_in_vectorised_chains():
    mcmc = MCMC(
        tp.GibbsKernel(programs.hierarchical()),
        num_warmup=50,
        num_samples=50,
        num_chains=3,
        chain_method="vectorized",
        progress_bar=False,
    )
    mcmc.run(jax.random.key(0), tp.Data.from_corpus(tp.Corpus.from_counts([[2, 1], [0, 3]])))
    assert (az.from_numpyro(mcmc).posterior["alpha"].std("draw") > 0.05).all()


SMALL = tp.Corpus.from_counts(
    np.random.default_rng(0).poisson(3, (20, 8)),
    metadata={"x": np.arange(20.0) / 20, "y": [1.0, np.nan] * 10},
)
BRIEF = tp.SVI(max_iter=30, tol=0, num_samples=2)
TIED = {
    "a constant by position": lambda data: jnp.linspace(0.1, 1, data.num_documents)[:, None],
    "a centred covariate": lambda data: jnp.exp(data.covariates["x"] - data.covariates["x"].mean())[
        :, None
    ],
}


@pytest.mark.parametrize("name", TIED)
def test_documents_that_do_not_stand_alone_are_neither_minibatched_nor_folded_in(name):
    model = programs.edited(alpha=TIED[name])
    with pytest.raises(tp.InputError, match=r"a minibatch needs.*'theta'"):
        tp.fit(model, SMALL, tp.SVI(batch_size=5))
    with pytest.raises(tp.InputError, match=r"taking new documents needs.*'theta'"):
        tp.fit(model, SMALL, tp.CollapsedGibbs(5, 5)).transform(SMALL[0])


def test_a_response_outside_the_plate_of_documents_is_not_minibatched():
    def model(data):
        programs.edited()(data)
        numpyro.sample(
            "r", dist.Normal(numpyro.sample("mu", dist.Normal())), obs=data.covariates["x"]
        )

    with pytest.raises(tp.InputError, match=r"a minibatch needs.*'r'"):
        tp.fit(model, SMALL, tp.SVI(batch_size=5))


@pytest.mark.slow
def test_usual_site_names_nested_params_masks_and_empty_documents_all_work(tmp_path):
    def alpha(data):
        net = numpyro.param("net", {"layer": [jnp.zeros(2), jnp.zeros(())]})["layer"]
        logs = [numpyro.sample(name, dist.Normal()) for name in ("log_alpha", "scale_raw")]
        return jnp.exp(sum(logs) / 4 + net[0] + net[1])

    def response(data, theta):
        is_known = ~jnp.isnan(y := data.covariates["y"])
        numpyro.sample("y", dist.Normal(theta[:, 0]).mask(is_known), obs=jnp.where(is_known, y, 0))

    model = programs.edited(alpha=alpha, extra=response)
    tp.fit(model, SMALL, BRIEF).save(tmp_path / "m.tp")
    fit = tp.load(tmp_path / "m.tp", model=model)
    assert set(fit.parameters) == {"net", "log_alpha", "scale_raw", "eta"}
    with pytest.warns(tp.TopicplateWarning, match="prior mean"):
        shares = fit.transform(np.zeros((1, 8)))
    np.testing.assert_allclose(shares[0], softmax(fit.parameters["net"]["layer"][0]), atol=1e-3)


@pytest.mark.slow
def test_a_guide_with_dependent_sites_finds_the_exact_posterior_of_those():
    def model(data):
        numpyro.sample("b", dist.Normal(numpyro.sample("a", dist.Normal()), 0.3))
        tp.Unigram()(data)

    def guide(data):
        b = numpyro.sample("b", dist.Normal(0, jnp.exp(numpyro.param("b_scale", -1.0))))
        numpyro.sample("a", dist.Normal(numpyro.param("slope", 0.0) * b, 0.29))
        with numpyro.plate("topics", 1):
            numpyro.sample("phi", dist.Dirichlet(jnp.full(8, 50.0)))

    fit = tp.fit(model, SMALL, tp.SVI(2000, 0, 0.05, guide=guide, num_samples=400))
    assert fit.draws["a"].std() > 0.7  # it is 1; the analytic mean-field ELBO would give 0.29
    with pytest.raises(tp.InputError, match="guide does not"):
        tp.fit(programs.edited(1), SMALL, tp.SVI(guide=guide))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (partial(tp.SVI, guide="normal"), "guide must be"),
        (partial(tp.SVI, optimizer="adam"), "optimizer must be"),
        (partial(tp.SVI, optimizer=numpyro.optim.Adam), "optimizer must be"),
        (partial(tp.GibbsKernel, tp.LDA(2), 33), "block_size must be"),
        (partial(tp.GibbsKernel, tp.LDA(2), -1), "block_size must be"),
    ],
)
def test_bad_settings_are_refused_at_once(make, message):
    with pytest.raises(tp.InputError, match=message):
        make()
