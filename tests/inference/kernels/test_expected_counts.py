import jax
import numpy as np
import pytest
import scipy.sparse as sp

from topicplate.inference.kernels.expected_counts import likelihood_and_gradient, pack
from topicplate.inference.kernels.layout import to_kernel


@pytest.mark.parametrize(("num_topics", "segment_size"), [(1, 4), (20, 16), (70, 8), (1100, 16)])
def test_it_matches_dense_algebra(num_topics, segment_size):
    rng = np.random.default_rng(0)
    n = rng.gamma(1, size=(23, 90)) * (rng.random((23, 90)) < rng.random((23, 1)))
    n[5] = 0
    theta, phi = rng.random((23, num_topics)), rng.random((90, num_topics))
    table = sp.csr_array(n)
    cells = pack(table.indptr, table.indices, table.data, segment_size, capacity=40)
    value, gradient = jax.jit(likelihood_and_gradient)(cells, to_kernel(theta), to_kernel(phi))
    p = theta @ phi.T
    np.testing.assert_allclose(value, (n * np.log(p)).sum(1), rtol=1e-5, atol=1e-5)
    np.testing.assert_allclose(gradient[:, :num_topics], (n / p) @ phi, rtol=1e-5)
