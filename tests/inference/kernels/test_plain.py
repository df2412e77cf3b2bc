"""Each kernel is held to its plain twin, and the twin to the program."""

import jax
import numpy as np
import pytest
import scipy.sparse as sp
from numpyro.infer.util import log_density
from scipy.special import softmax

import topicplate as tp
from tests import oracles
from topicplate.inference.drivers.devices import Devices
from topicplate.inference.kernels import aspects, block, cvb0, layout, native, plain, sweep
from topicplate.inference.kernels.layout import from_kernel, to_kernel
from topicplate.inference.kernels.partial_sweep import State, _assign
from topicplate.inference.kernels.table import Table, shards

RNG = np.random.default_rng(0)
DOC, WORD = np.array([0, 0, 0, 1, 1, 2]), np.array([0, 1, 3, 0, 2, 1])
ALPHA, ETA = RNG.uniform(0.1, 1, (3, 3)), RNG.uniform(0.1, 1, (3, 4))
THETA, PHI = RNG.dirichlet([1] * 3, 3), RNG.dirichlet([1] * 4, 3)
MODEL, DATA = tp.LDA(3, ALPHA[0], ETA[0]), tp.Data(3, 4, DOC, WORD)


def test_the_twins_conditional_is_the_programs():
    joint = softmax(oracles.program_log_joint(MODEL, DATA)).reshape([3] * 6)
    priors = np.tile(ALPHA[0], (3, 1)), np.tile(ETA[0], (3, 1))
    for i, z in enumerate(RNG.integers(3, size=(6, 6))):
        line = joint[*z[:i], :, *z[i + 1 :]]
        found = plain.conditional(i, np.eye(3)[z], DOC, WORD, *priors)
        np.testing.assert_allclose(found, line / line.sum())


def test_the_twins_expected_counts_are_the_programs():
    states, point = oracles.assignments(3, 6), {"theta": THETA, "phi": PHI}
    joint = jax.jit(jax.vmap(lambda z: log_density(MODEL, (DATA,), {}, point | {"z": z})[0]))
    shares = np.einsum("s,sik->ik", softmax(joint(states)), np.eye(3)[states])
    _, n_dk, n_kw = plain.expected_counts(DOC, WORD, np.ones(6), THETA, PHI)
    np.testing.assert_allclose(n_dk, np.eye(3)[DOC].T @ shares, atol=1e-5)
    np.testing.assert_allclose(n_kw, shares.T @ np.eye(4)[WORD], atol=1e-5)


def test_the_e_step_is_its_twin():
    weight = RNG.uniform(0.5, 3, 6)
    found = Table(sp.csr_array((weight, (DOC, WORD))), Devices()).expect(
        *map(to_kernel, (THETA, PHI.T))
    )
    likelihood, n_dk, n_kw = plain.expected_counts(DOC, WORD, weight, THETA, PHI)
    assert found.log_likelihood == pytest.approx(likelihood, rel=1e-5)
    np.testing.assert_allclose(from_kernel(found.doc_counts, 3), n_dk, 1e-5)
    np.testing.assert_allclose(from_kernel(found.word_counts, 3).T, n_kw, 1e-5)


def test_blocks_of_one_token_are_the_twins_sweep():
    lanes, priors, step = (
        sweep.lay_out(DOC, WORD, (3, 4), 3, 1),
        layout.priors(ALPHA, ETA),
        jax.jit(block.step),
    )
    for z, uniform in zip(
        RNG.integers(3, size=(20, 6), dtype="i"), RNG.random((20, 6), "f"), strict=True
    ):
        counts, found = sweep.begin(z, lanes).counts, []
        for i in range(6):
            token = block.Tokens(*(np.asarray(column)[:, i] for column in lanes.tokens))
            counts, new, _ = step(
                counts, z[i, None], token, priors, uniform[i, None], np.float32(0.5)
            )
            found.append(new.item())
        assert found == plain.sweep(z, DOC, WORD, ALPHA, ETA, uniform).tolist()


def test_the_partial_sweep_is_its_twin():
    lanes, assign = sweep.lay_out(DOC, WORD, (3, 4), 3, 1), jax.jit(_assign)
    tokens = block.Tokens(*(np.asarray(column).T for column in lanes.tokens))
    for seed, z in enumerate(RNG.integers(3, size=(20, 6), dtype="i")):
        key, state = jax.random.key(seed), State(z[:, None], sweep.begin(z, lanes).counts.doc, None)
        uniform = np.ravel(native.fast_uniform(key, (6, 1)))
        found = assign(key, state, tokens, layout.priors(ALPHA, PHI))[0]
        assert (
            np.ravel(found).tolist()
            == plain.partial_sweep(z, DOC, WORD, ALPHA, PHI, uniform).tolist()
        )


def test_a_block_of_cvb0_is_its_twin():
    cells, priors = shards(sp.csr_array((np.ones(6), (DOC, WORD))), 1)[0], layout.priors(ALPHA, ETA)
    q, counts = cvb0.start(cells, to_kernel(THETA), to_kernel(PHI.T), priors)
    before = from_kernel(q, 3)[np.asarray(cells.weight) > 0]
    after = cvb0.one_pass(cells, q, cvb0.recount(cells, q, counts), priors)[0]
    expected = plain.cvb0(before.astype(float), DOC, WORD, ALPHA, ETA)
    np.testing.assert_allclose(from_kernel(after, 3)[np.asarray(cells.weight) > 0], expected, 1e-5)


def test_the_aspect_e_step_is_its_twin():
    entities, weight, factors = np.transpose([DOC, WORD]), RNG.uniform(0.5, 3, 6), [THETA, PHI.T]
    likelihood, counts = aspects.expect(
        *aspects.in_blocks(entities, weight), [*map(to_kernel, factors)]
    )
    expected = plain.aspects(entities, weight, factors)
    assert np.sum(likelihood) == pytest.approx(expected[0], rel=1e-5)
    for found, table in zip(counts, expected[1], strict=True):
        np.testing.assert_allclose(from_kernel(found, 3), table, 1e-5)
