"""A program's sites may have the names that we use inside."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
import pytest
from numpyro import deterministic, handlers, sample

import topicplate as tp
from tests import programs

pytestmark = pytest.mark.filterwarnings("ignore::topicplate.errors.TopicplateWarning")

COUNTS = np.random.default_rng(0).poisson(2, (12, 5)) + 1
OURS = [
    "likelihood",
    "assignments",
    "theta__raw",
    "log_phi",
    "x__raw",
    "fn",
    "fn_loc",
    "topic_share",
    "rank",
]


def with_sites(names):
    """Site i is near i / 10, and its name is all that sets one such model apart from another."""

    def alpha(data):
        values = [sample(name, dist.Normal(i / 10, 0.01)) for i, name in enumerate(names)]
        return 0.5 + 1e-3 * sum(values) ** 2

    return programs.edited(2, alpha)


@pytest.mark.parametrize(
    "method",
    [
        tp.SVI(max_iter=100, batch_size=6),
        tp.CollapsedGibbs(100, 40, 1),
        tp.NUTS(100, 20, 1, keep_draws=True),
    ],
    ids=lambda method: type(method).__name__,
)
@pytest.mark.slow
def test_a_site_is_fitted_whatever_its_name(method, tmp_path):
    model = with_sites(OURS)
    tp.fit(model, COUNTS, method).save(tmp_path / "a.tp")
    fit = tp.load(tmp_path / "a.tp", model=model)
    found = [fit.parameters[name] for name in OURS]
    np.testing.assert_allclose(found, np.arange(len(OURS)) / 10, atol=0.05)  # five prior deviations
    assert fit.draws["topic_share_"].mean() == pytest.approx(fit.parameters["topic_share"])
    assert fit.transform(COUNTS).shape == (12, 2)
    assert fit.has_chains != isinstance(method, tp.SVI)
    assert tp.diagnose(fit).verdict
    if fit.has_chains:
        posterior = fit.to_arviz()["posterior"]
        assert posterior["log_phi"].dims == posterior["rank_"].dims == ("chain", "draw")


@pytest.mark.parametrize(
    ("view", "name"), [(tp.summed_out, "likelihood"), (tp.collapsed, "assignments")]
)
def test_a_view_keeps_the_program_s_site_and_renames_its_own(view, name):
    model = handlers.seed(view(with_sites([name]), tp.Corpus.from_counts(COUNTS)), 0)
    sites = {}
    jax.eval_shape(lambda: sites.update(handlers.trace(model).get_trace()))
    assert not sites[name]["is_observed"]
    assert sites[f"{name}_"]["is_observed"]


@pytest.mark.slow
def test_a_site_named_temperature_tempers_nothing():
    def model(data):
        deterministic("temperature", jnp.array(0.1))
        programs.edited(2)(data)

    fit = tp.fit(model, COUNTS, tp.SVI(max_iter=20))
    expected = tp.heldout(fit.topic_word, COUNTS, alpha=0.5).perplexity
    assert tp.perplexity(fit, COUNTS) == pytest.approx(expected, rel=1e-4)
