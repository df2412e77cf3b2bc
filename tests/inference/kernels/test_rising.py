import jax
import numpy as np
from scipy.special import betaln, digamma, gammaln

from topicplate.inference.kernels import rising

A, N = np.meshgrid(np.float32(np.geomspace(1e-8, 1e8, 49)), np.float32([1, 2, 3, 7, 100, 1e4, 1e6]))


def test_the_parts_sum_to_the_log_rising_factorial():
    a, n = A.astype(float), N.astype(float)
    expected = gammaln(n) - betaln(a, n) - n * (np.log(n + 3) - 1)
    np.testing.assert_allclose(rising.prior_part(A, N), expected, rtol=2e-6, atol=3e-6)
    np.testing.assert_allclose(rising.count_part(N), n * (np.log(n + 3) - 1), rtol=1e-6)
    assert not rising.prior_part(A, 0 * N).any()


def test_the_gradient_is_a_difference_of_digammas():
    found = jax.grad(lambda a: rising.prior_part(a, N).sum())(A)
    np.testing.assert_allclose(
        found, digamma(A.astype(float) + N) - digamma(A.astype(float)), rtol=1e-5
    )
