"""Truncated singular value decomposition, accurate by default."""

from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import suppress
from itertools import pairwise

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, svds
from threadpoolctl import threadpool_limits

from topicplate.errors import require_memory
from topicplate.inference.method import num_cores, threads

type Factors = tuple[np.ndarray, np.ndarray, np.ndarray]

SMALL_CELLS = 250_000
CELLS_PER_THREAD = 400_000
TOLERANCE = 1e-7
ELONGATED = 10  # PROPACK keeps vectors of both sides orthogonal, and ARPACK only of the shorter


def truncated_svd(matrix: sp.csr_array, rank: int) -> Factors:
    """Return U (rows, rank), the singular values in falling order, and Vᵀ (rank, columns).

    Signs are fixed: the largest entry of each row of Vᵀ is positive.
    """
    matrix, (rows, columns) = matrix.astype(np.float64, copy=False), matrix.shape
    require_memory("the SVD", 8 * 12 * rank * (rows + columns), "use fewer topics")
    if rows * columns <= SMALL_CELLS or 3 * rank >= min(rows, columns):
        left, values, right = scipy.linalg.svd(matrix.toarray(), full_matrices=False)
    else:
        left, values, right = _iterative_svd(matrix, rank)
    order = np.argsort(-values, kind="stable")[:rank]
    left, values, right = left[:, order], values[order], right[order]
    # Rounded, so that entries equal but for noise always give the same sign.
    signs = np.sign(right[np.arange(rank), abs(right).round(9).argmax(1)])
    return left * signs, values, right * signs[:, None]


def _iterative_svd(matrix: sp.csr_array, rank: int) -> Factors:
    scale = abs(matrix.data).max()
    narrow = np.int32 if max(matrix.nnz, *matrix.shape) < 2**31 else np.int64
    parts = matrix.data / scale, matrix.indices.astype(narrow), matrix.indptr.astype(narrow)
    forward = sp.csr_array(parts, matrix.shape)
    solver = "arpack" if max(matrix.shape) > ELONGATED * min(matrix.shape) else "propack"
    with threads() as pool, suppress(np.linalg.LinAlgError):
        # PROPACK is mostly the faster, but fails on a matrix of low rank, sometimes in silence.
        times, transposed_times = (_product(m, pool) for m in (forward, forward.T.tocsr()))
        operator = LinearOperator(matrix.shape, times, transposed_times, times, np.float64)
        with threadpool_limits(1, "blas"):  # its idle threads would spin on the products' cores
            left, values, right = svds(operator, rank, solver=solver, rng=0)
        probe = np.random.default_rng(0).normal(size=rank)
        errors = (
            (times(probe @ right) - left @ (probe * values)) / values.max(),
            (transposed_times(left @ probe) - (probe * values) @ right) / values.max(),
            right @ (probe @ right) - probe,
        )
        if all(np.linalg.norm(error) < TOLERANCE * np.linalg.norm(probe) for error in errors):
            return left, scale * values, right
    left, values, right = svds(forward, rank, solver="arpack", rng=0)
    return left, scale * values, right


def _product(matrix: sp.csr_array, pool: Executor) -> Callable[[np.ndarray], np.ndarray]:
    """Multiplication by the matrix, with its rows shared out among the cores."""
    num_parts = min(num_cores(), 1 + matrix.nnz // CELLS_PER_THREAD)
    cuts = np.searchsorted(matrix.indptr, np.arange(1, num_parts) * matrix.nnz / num_parts)
    own, *others = (matrix[a:b] for a, b in pairwise([0, *cuts, matrix.shape[0]]))

    def times(vector: np.ndarray) -> np.ndarray:
        tasks = [pool.submit(part.dot, vector) for part in others]
        return np.concatenate([own @ vector, *(task.result() for task in tasks)])

    return times
