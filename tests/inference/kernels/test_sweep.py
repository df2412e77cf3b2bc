"""Exactness. Many independent chains each give one draw, so a chi-square test applies as it is."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

import topicplate as tp
from tests import oracles
from tests.oracles import LEVEL, goodness_of_fit
from topicplate.inference.kernels import block, layout, sweep

# Words repeat within and across documents, and 7 tokens leave padding in blocks of 2, 3 or 4.
DATA = tp.Data(3, 3, np.array([0, 0, 0, 1, 1, 2, 2]), np.array([0, 0, 1, 0, 2, 1, 1]))
NUM_CHAINS = 30_000


def lanes_of(data, num_topics, block_size):
    shape = data.num_documents, data.vocabulary_size
    return sweep.lay_out(data.doc, data.word, shape, num_topics, block_size)


def priors_of(model, num_words=3):
    return layout.priors(*oracles.priors_of(model, num_words))


def final_states(starts, num_topics, block_size, priors, num_sweeps, given=()):
    lanes = lanes_of(DATA, num_topics, block_size)

    def chain(start):
        z, key = start

        def one_call(number, state):
            return sweep.sweeps(state, lanes.tokens, priors, key, 2 * number, 2 * number + 2)[0]

        state = jax.lax.fori_loop(0, num_sweeps // 2, one_call, sweep.begin(z, lanes, *given))
        return sweep.topics(state, len(z))

    keys = jax.random.split(jax.random.key(0), len(starts))
    z = np.array(jax.jit(lambda starts: jax.lax.map(chain, starts))((starts, keys)))
    assert (z != starts).any(1).mean() > 0.02, "a chain that never moves would pass too"
    return oracles.state_numbers(z, num_topics)


def posterior_draws(posterior, num_topics):
    chosen = np.random.default_rng(0).choice(len(posterior), NUM_CHAINS, p=posterior)
    return oracles.assignments(num_topics, DATA.num_tokens)[chosen]


def invariance_p_value(model, block_size):
    posterior = softmax(oracles.program_log_joint(model, DATA))
    starts = posterior_draws(posterior, model.num_topics)
    drawn = final_states(starts, model.num_topics, block_size, priors_of(model), 10)
    return goodness_of_fit(drawn, posterior)


CASES = [
    (tp.LDA(2, 0.5, 0.5), 4),
    (tp.LDA(2, 0.01, 0.01), 3),
    (tp.LDA(3, [0.01, 0.3, 2.0], [0.01, 1.0, 0.1]), 2),
    (tp.LDA(2, 1.0, 0.01), 16),
]


@pytest.mark.parametrize(("model", "block_size"), [*CASES, (tp.LDA(3, 0.1, 0.1), 1)])
def test_sweeps_keep_the_posterior_of_the_program(model, block_size):
    assert invariance_p_value(model, block_size) > LEVEL


@pytest.mark.parametrize(("model", "block_size"), CASES)
def test_the_same_check_fails_without_the_correction(model, block_size, monkeypatch):
    monkeypatch.setattr(block, "least_ratio", lambda *_: jnp.inf)
    assert invariance_p_value(model, block_size) < 1e-12


def test_chains_reach_the_posterior_from_one_fixed_start():
    model = tp.LDA(2, [0.3, 0.7], 0.2)
    starts = np.zeros((NUM_CHAINS, DATA.num_tokens), int)
    drawn = final_states(starts, 2, 3, priors_of(model), 100)
    assert goodness_of_fit(drawn, softmax(oracles.program_log_joint(model, DATA))) > LEVEL


@pytest.mark.parametrize("phi_given", [False, True])
@pytest.mark.parametrize("theta_given", [False, True])
def test_priors_may_differ_by_cell_and_parameters_may_be_given(theta_given, phi_given):
    rng = np.random.default_rng(2)
    alpha, eta = rng.uniform(0.05, 1, (3, 2)), rng.uniform(0.05, 1, (3, 2))
    posterior = oracles.urn_posterior(DATA.doc, DATA.word, alpha, eta, theta_given, phi_given)
    priors, given = layout.priors(alpha, eta.T), (theta_given, phi_given)
    drawn = final_states(posterior_draws(posterior, 2), 2, 4, priors, 10, given)
    assert goodness_of_fit(drawn, posterior) > LEVEL


@jax.jit
def bound_and_ratio(m, priors, tokens, new, old):
    per_total = 1 / (m.total + priors.total)
    logs = [block.log_weight(m, per_total, priors, tokens, z) for z in (new, old)]
    return block.least_ratio(m, per_total, tokens, new, old, 8), jnp.exp(logs[0] - logs[1])


@given(st.integers(0, 2**32 - 1), st.sampled_from([2, 10, 200]))
def test_the_shortcut_never_accepts_what_the_full_test_would_reject(seed, rows):
    rng = np.random.default_rng(seed)
    tokens = block.Tokens(*rng.integers(rows, size=(2, 8)), rng.binomial(1, 0.9, 8))
    m = block.Counts(*rng.poisson(0.5, (2, 200 * 8)), rng.poisson(rng.uniform(0, 300), 8))
    new, old = rng.integers(rng.integers(1, 4), size=8), rng.integers(8, size=8)
    priors = priors_of(tp.LDA(8, 0.1, 0.01), 200)
    bound, ratio = bound_and_ratio(m, priors, tokens, new, old)
    assert bound <= ratio * (1 + 1e-6)


@pytest.mark.parametrize("phi_given", [False, True])
@pytest.mark.parametrize("eta_columns", [1, 600])
def test_very_many_topics_are_proposed_from_the_textbook_conditional(eta_columns, phi_given):
    rng, size, num_topics = np.random.default_rng(3), 8192, 600
    doc, word, total = (rng.poisson(2, (rows, num_topics)) for rows in (3, 4, 1))
    alpha, eta = rng.random((3, num_topics)), rng.random((4, eta_columns))
    held = eta if phi_given else (word + eta) / (total + 1)
    expected = (doc + alpha)[2] * held[1]
    tables = [layout.to_kernel(n).astype(np.uint16).ravel() for n in (doc, word)]
    m = block.Counts(tables[0], None if phi_given else tables[1], None)
    per_total = None if phi_given else layout.to_kernel(1 / (total[0] + 1))
    on_words = jnp.asarray(eta) if eta_columns == 1 else layout.to_kernel(eta)
    priors = layout.Priors(layout.to_kernel(alpha), on_words, layout.to_kernel(total[0]), None)
    tokens = block.Tokens(*(np.full(size, value, np.int32) for value in (2, 1, 1)))
    grid = (np.arange(size, dtype=np.float32) + 0.5) / size
    found = np.bincount(jax.jit(block.propose)(m, per_total, tokens, priors, grid), minlength=600)
    np.testing.assert_allclose(found, size * expected / expected.sum(), atol=1.01)


@given(st.integers(0, 2**32 - 1), st.sampled_from([2, 1000, 200_000]), st.integers(1, 32))
def test_tiling_keeps_every_token(seed, num_topics, block_size):
    rng = np.random.default_rng(seed)
    tokens = rng.integers(rng.integers(1, 900, (2, 1)), size=(2, rng.integers(1, 500)), dtype="i")
    tiled = sweep.tile(*tokens, num_topics, block_size)
    assert sorted(zip(*tiled, strict=True)) == sorted(zip(*tokens, strict=True))


def test_the_tokens_of_a_block_lie_in_one_tile():
    doc, word = np.random.default_rng(0).integers([[50], [1280]], size=(2, 16_000), dtype="i")
    tiles = (
        np.asarray(sweep.lay_out(*sweep.tile(doc, word, 1000, 16), (50, 1280), 2, 16).tokens.word)
        // 128
    )
    # Each of the first nine tiles may leave under a block of tokens to the next.
    assert (tiles != tiles[-1]).any(0).sum() <= 9 * 15


@pytest.mark.parametrize("is_tiled", [False, True])
def test_no_token_is_stuck_when_every_short_document_is_duplicated(is_tiled):
    headlines = np.random.default_rng(0).integers(8000, size=(2048, 5))  # most words are rare
    words = np.tile(headlines, (2, 1))  # each copy starts exactly eight lanes after its original
    tokens = np.repeat(np.arange(4096), 5), words.ravel()
    data = tp.Data(4096, 8000, *(sweep.tile(*tokens, 20, 16) if is_tiled else tokens))
    lanes, priors = lanes_of(data, 20, 16), priors_of(tp.LDA(20, 0.1, 0.01), 8000)
    state, accepted = sweep.begin(np.random.default_rng(0).integers(20, size=20480), lanes), 0
    for done in range(0, 200, 10):
        state, info = sweep.sweeps(state, lanes.tokens, priors, jax.random.key(0), done, done + 10)
        accepted += np.stack([np.roll(info.accepted, offset) for offset in info.offsets])
    assert accepted.min() / 200 > 0.5


def test_counts_past_two_to_the_24_still_count():
    size = 2**24 + 2**16
    same = np.zeros(size, np.int32)
    lanes, priors = (
        lanes_of(tp.Data(1, 1, same, same), 2, 16),
        priors_of(tp.LDA(2, [1, 2000], 1), 1),
    )
    state = sweep.sweeps(sweep.begin(same, lanes), lanes.tokens, priors, jax.random.key(0), 0, 1)[0]
    truth = np.bincount(np.ravel(state.z), minlength=8)
    assert truth[0] > 2**24
    assert truth[1] > 0
    for table in state.counts:
        np.testing.assert_array_equal(table, truth)


def test_the_tables_are_not_copied_at_each_step():
    lanes = lanes_of(tp.Data(300, 700, np.arange(9000) % 300, np.arange(9000) % 700), 20, 16)
    state, priors = sweep.begin(np.arange(9000) % 20, lanes), priors_of(tp.LDA(20, 1, 1), 700)
    lowered = jax.jit(sweep.sweeps, donate_argnums=0).lower(
        state, lanes.tokens, priors, jax.random.key(0), 0, 1
    )
    on_tables = [
        line for line in lowered.compile().as_text().split("\n") if " = u16[16800]" in line
    ]
    assert on_tables
    assert not [line for line in on_tables if " copy(" in line]
