"""The program alone decides what is fitted: no class or name does."""

import re
from dataclasses import replace

import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
import pytest
from numpyro import deterministic, param, plate, sample
from scipy.special import softmax

import topicplate as tp
from tests import oracles, programs
from topicplate.inference.drivers.devices import Devices
from topicplate.inference.methods.choice import METHODS, require_suited
from topicplate.results.fitting import plan

pytestmark = pytest.mark.filterwarnings("ignore::topicplate.errors.TopicplateWarning")
slow = pytest.mark.slow

RNG = np.random.default_rng(0)
COUNTS = RNG.multinomial(40, RNG.dirichlet([0.3] * 3, 12) @ RNG.dirichlet([0.3] * 9, 3))
CORPUS = tp.Corpus.from_counts(
    COUNTS, metadata={"x": RNG.normal(size=12), "y": RNG.normal(size=12), "tag": list("abc") * 4}
)
BRIEF = {
    "CollapsedGibbs": tp.CollapsedGibbs(20, 10),
    "PartiallyCollapsedGibbs": tp.PartiallyCollapsedGibbs(20, 10),
    "EM": tp.EM(20),
    "VariationalBayes": tp.VariationalBayes(10, num_warmup=10),
    "CVB0": tp.CVB0(25),
    "SVI": tp.SVI(10, num_samples=2),
    "NUTS": tp.NUTS(5, 5, 1, max_tree_depth=3),
}
EACH_METHOD = [pytest.param(n, marks=[slow] * (n in ("SVI", "NUTS"))) for n in BRIEF]


def lda(alpha, eta):
    """Retyped, with the sites in another order and NumPyro's own lookups."""

    def model(data):
        prior = tp.learned("alpha", 3) if alpha is None else jnp.ones(3) * alpha
        on_words = jnp.ones(9) * (tp.learned("eta") if eta is None else eta)
        with plate("documents", data.num_documents):
            theta = sample("theta", dist.Dirichlet(prior))
        with plate("topics", 3):
            phi = sample("phi", dist.Dirichlet(on_words))
        with plate("tokens", data.num_tokens):
            z = sample("z", dist.Categorical(theta[data.doc]))
            sample("w", dist.Categorical(phi[z]), obs=data.word)

    return model


def assert_same(first, second):
    np.testing.assert_array_equal(first.chain_topic_word, second.chain_topic_word)
    np.testing.assert_array_equal(first.doc_topic, second.doc_topic)
    np.testing.assert_equal(first.parameters, second.parameters)
    np.testing.assert_array_equal(first.transform(CORPUS), second.transform(CORPUS))


@pytest.mark.parametrize("name", EACH_METHOD)
def test_lda_retyped_gives_the_same_result(name):
    for priors in [(1.3, 1.1), (None, None)][: 1 if name == "NUTS" else 2]:
        assert_same(*(tp.fit(m, CORPUS, BRIEF[name]) for m in (lda(*priors), tp.LDA(3, *priors))))


@pytest.mark.parametrize(
    "model", [tp.PLSA(3), tp.PLSA(3, "symmetric"), tp.MixtureOfUnigrams(3), tp.Unigram()], ids=str
)
def test_a_model_of_em_is_fitted_alike_in_disguise(model):
    assert_same(tp.fit(lambda data: model(data), CORPUS), tp.fit(model, CORPUS))


def test_the_structure_of_a_program():
    structure = plan(programs.with_response(3), CORPUS, None, Devices())[0]
    assert structure.reads == {"z": ("theta", "document"), "w": ("phi", "topic")}
    assert (structure.tables, structure.rest) == (("phi",), ("theta",))
    assert (structure.choices, structure.factors) == ({"z": "tokens"}, ("y", "z"))
    assert plan(tp.LDA(3, eta=1), CORPUS, None, Devices())[0].learned == {"theta": "alpha"}


def test_an_edit_to_what_a_function_closes_over_is_seen():
    alpha = np.array([1.0, 2.0, 3.0])
    model = programs.edited(3, lambda data: alpha.copy(), 1.5)
    for last in 3, 4:
        alpha[-1] = last
        assert tp.fit(model, CORPUS, BRIEF["EM"]).alpha.tolist() == [1, 2, last]


GIBBS, GRADIENT = {"CollapsedGibbs"}, {"SVI", "NUTS"}
SPARSE = GIBBS | GRADIENT | {"PartiallyCollapsedGibbs", "VariationalBayes", "CVB0"}
ACCEPTED = {
    "LDA": (tp.LDA(3), SPARSE | {"EM"}),
    "sparse LDA": (tp.LDA(3, 0.1, 0.1), SPARSE),
    "PLSA": (tp.PLSA(3), GRADIENT | {"EM"}),
    "symmetric": (tp.PLSA(3, "symmetric"), GRADIENT | {"EM"}),
    "unigram": (tp.Unigram(), GRADIENT | {"EM"}),
    "mixture": (tp.MixtureOfUnigrams(3), {"EM"}),
    "aspect": (tp.AspectModel(3), {"EM"}),
    "labeled": (tp.LabeledLDA("tag"), SPARSE),
    "seeded": (tp.SeededLDA(3, [["0"]]), GIBBS | GRADIENT),
    "seeded, eta set": (tp.SeededLDA(3, [["0"]], eta=0.1), SPARSE),
    "covariate": (tp.CovariateLDA(3, "~ x"), GIBBS | GRADIENT),
    "correlated": (tp.CorrelatedLDA(3), GIBBS | GRADIENT),
    "supervised": (tp.SupervisedLDA(3, "y"), GIBBS | GRADIENT),
    "author": (tp.AuthorLDA(3, "tag"), GIBBS | GRADIENT),
    "dynamic": (tp.DynamicLDA(3, "x", 2), GRADIENT),
    "prodlda": (tp.ProdLDA(3, 4), GRADIENT),
    "param": (programs.edited(3, lambda data: param("a", 1.0)), {"SVI"}),
}


@pytest.mark.parametrize("name", ACCEPTED)
def test_a_refusal_names_exactly_the_methods_that_accept_the_program(name):
    model, accepted = ACCEPTED[name]
    given = CORPUS.metadata if name == "aspect" else CORPUS
    structure, _, default = plan(model, given, None, Devices())
    assert type(default).__name__ in accepted
    for kind in METHODS:
        if kind.__name__ in accepted:
            require_suited(kind(), structure, Devices(), name)
            continue
        with pytest.raises(tp.InputError, match="was not derived for") as refusal:
            tp.fit(model, given, kind())
        assert set(re.findall(r"\w+", str(refusal.value))[1:]) & BRIEF.keys() == accepted


ALPHA, ETA = RNG.uniform(1, 30, (12, 3)), RNG.uniform(1, 30, (3, 9))


@pytest.mark.parametrize("name", ["EM", "VariationalBayes", "CVB0", "PartiallyCollapsedGibbs"])
def test_priors_may_differ_by_document_topic_and_word(name):
    """The result is its prior plus counts that add up to the corpus."""
    fit = tp.fit(lda(ALPHA, ETA), CORPUS, BRIEF[name])
    alpha, eta = ALPHA - (name == "EM"), ETA - (name == "EM")
    by_doc = fit.doc_topic * (40 + alpha.sum(1, keepdims=True)) - alpha
    by_word = fit.topic_word * (by_doc.sum(0) + eta.sum(1))[:, None] - eta
    assert min(by_doc.min(), by_word.min()) > -0.2
    np.testing.assert_allclose(by_word.sum(0), COUNTS.sum(0), atol=0.2)


@pytest.mark.parametrize(
    "method",
    [
        tp.VariationalBayes(5, batch_size=5),
        BRIEF["VariationalBayes"],
        BRIEF["CVB0"],
        BRIEF["PartiallyCollapsedGibbs"],
    ],
    ids=["minibatch", "batch", "cvb0", "partial"],
)
def test_a_closed_topic_gets_no_token(method):
    theta = tp.fit(tp.LabeledLDA("tag"), CORPUS, method).doc_topic
    np.testing.assert_allclose(theta, np.tile(np.eye(3), (4, 1)), atol=1e-12)


def with_purity(data):
    with plate("topics", 1):
        phi = sample("phi", dist.Dirichlet(jnp.full(3, 0.5)))
    deterministic("purity", (phi**2).sum())
    with plate("documents", data.num_documents):
        theta = sample("theta", dist.Dirichlet(jnp.ones(1)))
    with plate("tokens", data.num_tokens):
        z = sample("z", tp.IndexedCategorical(theta, data.doc))
        sample("w", tp.IndexedCategorical(phi, z), obs=data.word)


@pytest.mark.parametrize("method", [tp.CollapsedGibbs(0, 100, thinning=1), tp.VariationalBayes()])
def test_a_derived_site_is_averaged_over_the_posterior(method):
    """phi is Dirichlet(3.5, 1.5, 0.5). At its mean the purity would be 0.488."""
    if isinstance(method, tp.Sampler):
        method = replace(method, num_samples=200)
    draws = (np.random.default_rng(0).dirichlet([3.5, 1.5, 0.5], 10_000) ** 2).sum(1)
    found = tp.fit(with_purity, np.array([[3, 1, 0]]), method).parameters["purity"]
    assert found == pytest.approx(20.25 / 35.75, abs=3.3 * draws.std() / 200**0.5)


def test_a_site_that_is_derived_from_z_is_averaged_too():
    plain, corpus = tp.LDA(2, [0.3, 1.5], 0.5), tp.Corpus.from_counts([[2, 1, 0], [1, 0, 1]])

    def model(data):
        with plate("topics", 2):
            phi = sample("phi", dist.Dirichlet(jnp.full(3, 0.5)))
        with plate("documents", data.num_documents):
            theta = sample("theta", dist.Dirichlet(jnp.array(plain.alpha)))
        with plate("tokens", data.num_tokens):
            z = sample("z", tp.IndexedCategorical(theta, data.doc))
            sample("w", tp.IndexedCategorical(phi, z), obs=data.word)
        deterministic("share", jnp.mean(z * (data.word == 0)))

    posterior = softmax(oracles.program_log_joint(plain, data := tp.Data.from_corpus(corpus)))
    exact = posterior @ (oracles.assignments(2, 5) * (data.word == 0)).mean(1)
    draws = tp.fit(model, corpus, tp.CollapsedGibbs(10, 3000, 1, 10)).draws["share"]
    assert abs(draws.mean() - exact) < 3.3 * draws.std() / draws.size**0.5 < 0.1


@pytest.mark.parametrize(
    "alpha",
    [
        pytest.param(lambda data: jnp.array([0.5, 0.55]), id="told apart"),
        pytest.param(
            lambda data: sample("a", dist.LogNormal(-0.7, 0.1).expand([2]).to_event(1)),
            id="a site with no known topic axis",
            marks=slow,
        ),
    ],
)
def test_switched_labels_blur_no_program(alpha):
    documents = [["cat", "dog"], ["dog", "cat"], ["tax", "law"], ["law", "tax"]]
    fit = tp.fit(programs.edited(2, alpha, 0.3), documents, tp.CollapsedGibbs(50, 2000))
    assert abs(fit.topic_word[0] - fit.topic_word[1]).min() > 0.15


@slow
def test_the_draws_of_svis_restarts_are_in_the_best_ones_labels(texts):
    fit = tp.fit(tp.LDA(3, 0.3, 0.1), texts, tp.SVI(20, num_restarts=3, keep_draws=True))
    assert len({tuple(topics.argmax(1) // 1) for topics in fit.chain_topic_word}) > 1
    assert (np.sqrt(fit.draws["phi"].mean(1) * fit.topic_word).sum(2) > 0.9).all()


def test_svi_on_minibatches_has_steps_enough_to_converge_on_any_corpus():
    method, corpus = tp.SVI(batch_size=256), tp.Corpus.from_counts(np.ones((60_000, 1)))
    structure = plan(tp.LDA(2, 1, 1), corpus, method, Devices())[0]
    rule = method.stopping(method.prepare(structure, corpus, Devices()))
    assert rule.max_iter >= 10 * rule.min_iter
