import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from tests.oracles import LEVEL
from topicplate.inference.kernels import dirichlet_draw


@pytest.mark.parametrize("a", [0.001, 0.01, 0.3, 1.01, 7, 1e4, 1e7])
def test_log_gammas_have_their_distribution(a):
    drawn = jax.jit(dirichlet_draw.log_gamma)(
        jax.random.key(0), jnp.full((500, 400), a, jnp.float32)
    )
    assert stats.kstest(np.ravel(drawn).astype(float), stats.loggamma(a).cdf).pvalue > LEVEL


def test_each_cell_is_retried_with_its_own_shape():
    a = np.resize(np.float32([0.05, 3, 0.7]), 100_001)
    drawn = np.asarray(dirichlet_draw.log_gamma(jax.random.key(1), jnp.asarray(a)), float)
    assert stats.kstest(stats.loggamma(a).cdf(drawn), "uniform").pvalue > LEVEL
