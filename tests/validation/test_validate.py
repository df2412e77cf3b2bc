import jax
import jax.numpy as jnp
import numpyro
import pytest

import topicplate as tp
from tests import programs
from topicplate.inference.kernels import block


def textbook(fault=None):
    """A user's own token-by-token sampler for LDA(2, 0.5, 0.5), with a fault if asked."""

    def kernel(key, state, data):
        alpha, eta = 1.0 if fault == "alpha doubled" else 0.5, 0.5
        total_eta = 0 if fault == "V * eta missing" else data.vocabulary_size * eta
        doc, uniform = jnp.asarray(data.doc), jax.random.uniform(key, state["z"].shape)

        def update(i, z):
            counted = jax.nn.one_hot(state["z"] if fault == "stale counts" else z, 2)
            counted = counted if fault == "own count not removed" else counted.at[i].set(0)
            weights = ((doc == doc[i]) @ counted + alpha) * (
                (data.word == data.word[i]) @ counted + eta
            )
            weights /= counted.sum(0) + total_eta + 1e-9
            return z.at[i].set((uniform[i] * weights.sum() > weights[0]).astype(z.dtype))

        return {"z": jax.lax.fori_loop(0, len(doc), update, state["z"])}

    return kernel


@pytest.mark.slow
def test_our_sampler_passes_all_five_checks():
    result = tp.validate(tp.LDA(2))
    assert result.passed, result
    assert all(check.p_value is not None for check in result.checks)
    assert "DiscreteHMCGibbs" in repr(result)
    assert len(result.plot().axes) == len(result.ranks)


@pytest.mark.slow
def test_a_users_correct_kernel_passes():
    assert tp.validate(tp.LDA(2), textbook(), references=False).passed


@pytest.mark.parametrize(
    "fault", ["own count not removed", "V * eta missing", "alpha doubled", "stale counts"]
)
@pytest.mark.slow
def test_planted_faults_fail(fault):
    assert not tp.validate(tp.LDA(2), textbook(fault), references=False).passed


@pytest.mark.slow
def test_our_sampler_fails_without_its_block_correction(monkeypatch):
    monkeypatch.setattr(block, "least_ratio", lambda *_: jnp.inf)
    assert not tp.validate(tp.LDA(2), references=False).passed


@pytest.mark.slow
def test_a_kernel_that_never_moves_keeps_the_posterior_and_still_fails():
    result = tp.validate(tp.LDA(2), lambda key, state, data: state, references=False)
    assert [check.failed for check in result.checks[:3]] == [False, False, True]


@pytest.mark.slow
def test_the_reference_samplers_catch_a_fault_too():
    result = tp.validate(tp.LDA(2), textbook("alpha doubled"))
    assert [check.failed for check in result.checks[3:]] == [True, True]


@pytest.mark.parametrize(
    ("model", "method"),
    [
        pytest.param(programs.with_response(), None, marks=pytest.mark.long),
        (programs.logistic_normal(), None),
        pytest.param(programs.with_background(), None, marks=pytest.mark.long),
        (tp.LDA(2), tp.NUTS()),
    ],
    ids=["response", "logistic normal", "background", "NUTS"],
)
@pytest.mark.slow
def test_edited_programs_and_nuts_pass(model, method):
    result = tp.validate(model, method, metadata={"y": [0.0] * 3}, references=False)
    assert result.passed, result


@pytest.mark.slow
def test_a_variational_method_is_measured_not_passed():
    result = tp.validate(tp.LDA(2), tp.VariationalBayes())
    assert result.passed is None
    assert result.bias > 2 * result.noise
    assert 0.3 < result.spread < 1


def test_a_model_that_cannot_be_simulated_is_refused():
    model = programs.edited(extra=lambda data, theta: numpyro.factor("pull", theta[:, 0]))
    with pytest.raises(tp.InputError, match="site 'pull' is a factor"):
        tp.validate(model)


@pytest.mark.slow
def test_em_is_measured_at_priors_that_have_a_mode():
    result = tp.validate(tp.LDA(2), tp.EM())
    assert result.spread == 0
    assert result.bias > 2 * result.noise  # a mode is not the mean


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::topicplate.errors.TopicplateWarning")
def test_topics_that_change_with_time_are_measured():
    result = tp.validate(tp.DynamicLDA(2, "year", slices=2), tp.SVI(), num_documents=4)
    assert 0 < result.spread < 1.5


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (tp.LDA, {}, "must be a model"),
        (tp.LDA(2), {"metadata": {"year": 1990}}, "metadata must be a table"),
        (
            tp.LDA(2),
            {"method": lambda key, state, data: {"z": state["z"][:2]}, "references": False},
            r"'z' with the shape \(2,\), not \(8,\)",
        ),
    ],
)
def test_bad_arguments_are_named(model, options, message):
    with pytest.raises(tp.InputError, match=message):
        tp.validate(model, **options)
