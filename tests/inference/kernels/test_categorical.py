import jax
import numpy as np
import pytest

from tests.oracles import LEVEL, goodness_of_fit
from topicplate.inference.kernels import categorical, layout, native

SIZES = [1, 3, 8, 9, 50, 65, 250, 1030, 2100]


@pytest.fixture(params=["stored", "worked out again", "as on a GPU"])
def draw(request, monkeypatch):
    if request.param == "as on a GPU":
        monkeypatch.setattr(native, "on_cpu", lambda: False)

    def from_weights(weights, uniform):
        def at(columns):
            return weights[np.arange(len(weights)), columns]

        return categorical.draw(weights, uniform, None if request.param == "stored" else at)

    return from_weights


@pytest.mark.parametrize("num_topics", SIZES)
def test_an_even_grid_of_uniforms_gives_each_topic_its_share(draw, num_topics):
    weights, size = np.random.default_rng(0).gamma(0.5, size=num_topics), 8192
    rows = layout.to_kernel(np.tile(weights, (size, 1)))
    drawn = jax.jit(draw)(rows, (np.arange(size, dtype=np.float32) + 0.5) / size)
    found = np.bincount(drawn, minlength=num_topics)
    np.testing.assert_allclose(found, size * weights / weights.sum(), atol=1.01)


@pytest.mark.parametrize("num_topics", SIZES)
def test_extreme_uniforms_never_select_a_padded_or_impossible_topic(draw, num_topics):
    rng = np.random.default_rng(1)
    shape = 4000, num_topics
    weights = 10 ** rng.uniform(-12, 6, shape) * (rng.random(shape) < 0.5)
    weights[np.arange(4000), rng.integers(num_topics, size=4000)] += 1e-3
    for uniform in 0, 1 - 2**-23, 1 - 2**-24, 1:
        drawn = jax.jit(draw)(layout.to_kernel(weights), np.full(4000, uniform, np.float32))
        assert drawn.max() < num_topics
        assert (weights[np.arange(4000), drawn] > 0).all()


def test_fast_uniforms_are_uniform_in_pairs():
    uniform = np.array(native.fast_uniform(jax.random.key(0), (50_000, 2)))
    assert goodness_of_fit((uniform * 10).astype(int) @ [10, 1], np.ones(100)) > LEVEL
