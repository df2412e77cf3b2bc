import numpy as np
import scipy.sparse as sp

from topicplate.inference.kernels import cvb0, layout
from topicplate.inference.kernels.layout import to_kernel
from topicplate.inference.kernels.table import shards


def test_a_pass_matches_the_equation_applied_block_by_block():
    rng = np.random.default_rng(0)
    cells = shards(sp.csr_array(rng.poisson(1, (12, 30))), 1)[0]
    alpha, eta = rng.random(3), rng.random(30)
    theta, phi = to_kernel(rng.random((12, 3))), to_kernel(rng.random((30, 3)))
    priors = layout.priors(alpha[None], eta[None])
    start, counts = cvb0.start(cells, theta, phi, priors)
    counts = cvb0.recount(cells, start, counts)
    found, counts, _ = cvb0.one_pass(cells, np.array(start), counts, priors)

    q, word, n = np.array(start[..., :3], float), np.array(cells.column), np.array(cells.weight)
    doc = np.broadcast_to(np.array(cells.row)[..., None], word.shape)

    def tally(rows, size):
        return np.einsum("bsc,bsck,bscr->rk", n, q, np.eye(size)[rows])

    for block in range(len(q)):
        by_doc, by_word, w, old = tally(doc, 12), tally(word, 30), word[block], q[block]
        new = (by_doc[doc[block]] - old + alpha) * (by_word[w] - old + eta[w, None])
        new /= by_word.sum(0) - old + eta.sum()
        q[block] = new / new.sum(-1, keepdims=True)
    np.testing.assert_allclose(found[..., :3][n > 0], q[n > 0], atol=1e-5)
    np.testing.assert_allclose(counts.word[:, :3], tally(word, 30), atol=1e-4)
