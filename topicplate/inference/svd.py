"""Truncated singular value decomposition, accurate by default."""

from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, eigsh, svds
from threadpoolctl import ThreadpoolController

from topicplate.errors import explaining_memory, require_memory
from topicplate.inference import memory
from topicplate.inference.kernels.threads import num_cores, threads

type Factors = tuple[np.ndarray, np.ndarray, np.ndarray]

SMALL_CELLS = 250_000
CELLS_PER_THREAD = 400_000
TOLERANCE = 1e-7
ELONGATED = 10  # PROPACK keeps vectors of both sides orthogonal, and AᵀA has only the shorter
BLOCK, EXTRA_BLOCKS = 8, 12  # a rough SVD searches three times its rank, and this many blocks more

_libraries = cache(ThreadpoolController)


def one_blas_thread() -> Any:
    """Its idle threads would spin on our threads' cores, and its rounding follows their number."""
    return _libraries().limit(limits=1, user_api="blas")


@explaining_memory("the SVD", "use fewer topics")
def truncated_svd(matrix: sp.csr_array, rank: int) -> Factors:
    """Return U (rows, rank), the singular values in falling order, and Vᵀ (rank, columns).

    Signs are fixed: the largest entry of each row of Vᵀ is positive.
    """
    matrix, (rows, columns) = matrix.astype(np.float64, copy=False), matrix.shape
    solver = "gram" if max(rows, columns) > ELONGATED * min(rows, columns) else "propack"
    if rows * columns <= SMALL_CELLS or 3 * rank >= min(rows, columns):
        solver = "dense"
    size = memory.svd(matrix.nnz, matrix.shape, rank, solver)
    require_memory("the SVD", size, "use fewer topics")
    if solver == "dense":
        left, values, right = scipy.linalg.svd(matrix.toarray(), full_matrices=False)
    else:
        left, values, right = _iterative_svd(matrix, rank, solver)
    order = np.argsort(-values, kind="stable")[:rank]
    left, values, right = left[:, order], values[order], right[order]
    # Rounded, so that entries equal but for noise always give the same sign.
    signs = np.sign(right[np.arange(rank), abs(right).round(9).argmax(1)])
    return left * signs, values, right * signs[:, None]


def rough_svd(matrix: sp.csr_array, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """U and V in float32, by block Lanczos. Vectors are left out if their values are near zero.

    It is for a start: several times quicker at a high rank, but the last vectors are inexact.
    """
    if matrix.shape[0] > matrix.shape[1]:
        return rough_svd(matrix.T.tocsr(), rank)[::-1]
    rows, rng, transposed = matrix.shape[0], np.random.default_rng(0), matrix.T.tocsr()
    size = (3 * rank // BLOCK + EXTRA_BLOCKS) * BLOCK
    if size >= rows:
        basis, gram = np.eye(rows, dtype=np.float32), (matrix @ transposed).toarray()
    else:
        basis, gram = np.zeros((size, rows), np.float32), np.zeros((size, size), np.float32)
        block = matrix @ rng.standard_normal((matrix.shape[1], BLOCK), np.float32)
        for first in range(0, size, BLOCK):
            # The noise takes over once the matrix's rank is used up.
            block += 1e-6 * abs(block).max() * rng.standard_normal(block.shape, np.float32)
            for _ in range(2):  # once leaves too much rounding error
                block = scipy.linalg.qr(
                    block - basis[:first].T @ (basis[:first] @ block), mode="economic"
                )[0]
            basis[first : first + BLOCK] = block.T
            block = matrix @ (transposed @ block)
            gram[first : first + BLOCK, : first + BLOCK] = block.T @ basis[: first + BLOCK].T
    squares, vectors = (a[..., ::-1][..., :rank] for a in np.linalg.eigh(gram))
    is_real = squares > 1e-5 * squares[0]
    left = basis.T @ vectors[:, is_real]
    return left, transposed @ left / np.sqrt(squares[is_real])


def _iterative_svd(matrix: sp.csr_array, rank: int, solver: str) -> Factors:
    scale = abs(matrix.data).max()
    narrow = np.int32 if max(matrix.nnz, *matrix.shape) < 2**31 else np.int64
    parts = matrix.data / scale, matrix.indices.astype(narrow), matrix.indptr.astype(narrow)
    matrix = sp.csr_array(parts, matrix.shape)
    solve = _by_gram if solver == "gram" else _by_propack
    # Both can fail on a matrix of low rank, sometimes in silence.
    with threads() as pool, suppress(np.linalg.LinAlgError):
        with one_blas_thread():
            left, values, right = solve(matrix, rank, pool)
        if _is_accurate(matrix, left, values, right):
            return left, scale * values, right
    left, values, right = svds(matrix, rank, solver="arpack", rng=0)
    return left, scale * values, right


def _is_accurate(
    matrix: sp.csr_array, left: np.ndarray, values: np.ndarray, right: np.ndarray
) -> bool:
    probe = np.random.default_rng(0).normal(size=len(values))
    errors = (
        (matrix @ (probe @ right) - left @ (probe * values)) / values.max(),
        ((left @ probe) @ matrix - (probe * values) @ right) / values.max(),
        right @ (probe @ right) - probe,
        (left @ probe) @ left - probe,
    )
    return all(np.linalg.norm(error) < TOLERANCE * np.linalg.norm(probe) for error in errors)


def _by_propack(matrix: sp.csr_array, rank: int, pool: Executor) -> Factors:
    def product(matrix: sp.csr_array) -> Callable[[np.ndarray], np.ndarray]:
        parts = _parts(matrix)
        return lambda vector: np.concatenate(_on_each(lambda part: part @ vector, parts, pool))

    times, transposed_times = product(matrix), product(matrix.T.tocsr())
    operator = LinearOperator(matrix.shape, times, transposed_times, times, np.float64)
    return svds(operator, rank, solver="propack", rng=0)


def _by_gram(matrix: sp.csr_array, rank: int, pool: Executor) -> Factors:
    """The short side's vectors are the eigenvectors of AᵀA, for a tall A."""
    if matrix.shape[0] < matrix.shape[1]:
        right, values, left = _by_gram(matrix.T.tocsr(), rank, pool)
        return left.T, values, right.T
    # AᵀA does not depend on the order of the rows, and short rows run faster in order of length.
    parts = _parts(matrix[np.argsort(np.diff(matrix.indptr), kind="stable")])

    def times(vector: np.ndarray) -> np.ndarray:
        return np.sum(_on_each(lambda part: (part @ vector) @ part, parts, pool), 0)

    gram = LinearOperator(2 * matrix.shape[1:], times, dtype=np.float64)
    right = eigsh(gram, rank, v0=np.random.default_rng(0).normal(size=matrix.shape[1]))[1]
    left = matrix @ right
    values = np.linalg.norm(left, axis=0)
    return left / np.maximum(values, np.finfo(np.float64).tiny), values, right.T


def _parts(matrix: sp.csr_array) -> list[sp.csr_array]:
    """The rows, shared out among the cores."""
    num_parts = min(num_cores(), 1 + matrix.nnz // CELLS_PER_THREAD)
    cuts = np.searchsorted(matrix.indptr, np.arange(1, num_parts) * matrix.nnz / num_parts)
    return [matrix[a:b] for a, b in pairwise([0, *cuts, matrix.shape[0]])]


def _on_each(
    task: Callable[[sp.csr_array], np.ndarray], parts: list[sp.csr_array], pool: Executor
) -> list[np.ndarray]:
    """This thread takes the first part itself, which saves waking another."""
    others = [pool.submit(task, part) for part in parts[1:]]
    return [task(parts[0]), *(other.result() for other in others)]
