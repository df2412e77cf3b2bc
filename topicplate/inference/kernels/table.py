"""A CSR table of counts, laid out for repeated E-steps on all cores."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from topicplate.inference.kernels import native, threads
from topicplate.inference.kernels.expected_counts import (
    BLOCK_CELLS,
    SMALLEST,
    Cells,
    blocks_needed,
    likelihood_and_gradient,
    pack,
)
from topicplate.inference.kernels.layout import from_kernel, round_up, to_kernel, total
from topicplate.inference.kernels.sharded_counts import ShardedCells, gradients
from topicplate.inference.kernels.sharding import spread

LARGE_TABLE = 4096  # blocks
CELLS_PER_SHARD = 100_000  # fewer are not worth another thread
NOT_WORTH_COMPILING = 5_000_000  # cells x topics, for a few dozen iterations
DOC_SEGMENT, WORD_SEGMENT = 16, 4  # in a minibatch


class Expectation(NamedTuple):
    log_likelihood: float  # of this process's documents
    doc_counts: Array  # (D, K)
    word_counts: Array  # (V, K), of all processes' documents


class Table:
    """Documents and words are each dealt into shards, and every shard is a task for a core.

    A row lies within one shard, so the result does not depend on how many there are.
    """

    def __init__(self, counts: Any, devices: Any) -> None:
        """Several `devices` take the place of the threads."""
        self.pool, self.devices, self.sharded = threads.threads(devices.most_threads), devices, None
        if devices.count > 1:
            self.sharded = over_devices(counts, devices.local_mesh)
            return
        most = -(-threads.num_cores() // 2) if native.on_cpu() else 1
        num_shards = min(most, 1 + counts.nnz // CELLS_PER_SHARD)
        self.docs, self.words = (shards(table, num_shards) for table in (counts, counts.T.tocsr()))

    def expect(self, theta: Array, phi: Array) -> Expectation:
        """The E-step for document weights (D, K) and word weights (V, K)."""
        if self.sharded is None:
            own = self._in_threads(theta, phi)
        else:
            likelihood, *counts = _expect_on_devices(self.sharded, theta, phi)
            own = Expectation(total(likelihood), *counts)
        return own._replace(word_counts=self.devices.sum_table(own.word_counts))

    def _in_threads(self, theta: Array, phi: Array) -> Expectation:
        tasks = [
            [
                self.pool.submit(_run_shard, cells, own, other, np.int32(n), len(side), score)
                for n, cells in enumerate(side)
            ]
            for side, own, other, score in (
                (self.docs, theta, phi, True),
                (self.words, phi, theta, False),
            )
        ]
        by_doc, by_word = ([task.result() for task in side] for side in tasks)
        return Expectation(
            sum(total(likelihood) for likelihood, _ in by_doc),
            _join([counts for _, counts in by_doc], len(theta)),
            _join([counts for _, counts in by_word], len(phi)),
        )


def counter(
    counts: Any, num_topics: int, alone: Any
) -> Callable[[np.ndarray, np.ndarray], list[np.ndarray]]:
    """A function from weights (D, K) and (V, K) to their expected counts, all in NumPy.

    `alone` is the one device.
    """
    if counts.nnz * num_topics > NOT_WORTH_COMPILING:
        table = Table(counts, alone)
        return lambda *weights: [
            from_kernel(n, num_topics) for n in table.expect(*map(to_kernel, weights))[1:]
        ]
    ratios, rows = counts.copy(), np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))

    def count(theta: np.ndarray, phi: np.ndarray) -> list[np.ndarray]:
        p = np.einsum("nk,nk->n", theta[rows], phi[counts.indices])
        ratios.data = counts.data / p.clip(SMALLEST)
        return [theta * (ratios @ phi), phi * (ratios.T @ theta)]

    return count


def shards(counts: Any, num_shards: int) -> list[Cells]:
    """Shard n holds rows n, n + num_shards, ... All have one shape, so they compile once."""
    parts = [counts[n::num_shards] for n in range(num_shards)] if num_shards > 1 else [counts]
    return _pack_alike(parts)


def over_devices(counts: Any, mesh: Mesh) -> ShardedCells:
    """Device n holds documents n, n + count, ..., by document and by word."""

    def joined(*parts: Array) -> Array:
        return spread([part[None] for part in parts], mesh)

    parts = [counts[n :: mesh.size] for n in range(mesh.size)]
    sides = _pack_alike(parts), _pack_alike([part.T.tocsr() for part in parts])
    by_doc, by_word = (jax.tree.map(joined, *side) for side in sides)
    return ShardedCells(by_doc, by_word, mesh)


def _pack_alike(parts: list[Any]) -> list[Cells]:
    mean_size = sum(part.nnz for part in parts) / sum(part.shape[0] for part in parts)
    segment_size = 16 if mean_size >= 24 else 8 if mean_size >= 8 else 4  # padding against overhead
    capacity = max(blocks_needed(np.diff(part.indptr), segment_size) for part in parts)
    return [
        pack(part.indptr, part.indices, part.data, segment_size, capacity or 1) for part in parts
    ]


def roomy_cells(
    counts: Any, segment_size: int, blocks: int | None = None, growth: float = 4
) -> Cells:
    """Lay out a table with room to spare, so that tables of similar size share compiled code."""
    blocks = blocks_needed(np.diff(counts.indptr), segment_size) if blocks is None else blocks
    # Padding a large table fourfold could cost more than another compilation.
    capacity = (
        round_up(blocks, LARGE_TABLE, growth) if blocks > LARGE_TABLE else round_up(blocks, 64)
    )
    return pack(counts.indptr, counts.indices, counts.data, segment_size, capacity)


def minibatch_cells(batch: Any, largest_rows: np.ndarray) -> tuple[Cells, Cells]:
    """By document and by word, with room for rows of these sizes, so that all compile once."""
    num_cells = largest_rows.sum()
    word_cells = num_cells + (WORD_SEGMENT - 1) * min(batch.shape[1], num_cells)
    by_word, room = batch.T.tocsr(), blocks_needed(largest_rows, DOC_SEGMENT)
    return (
        pack(batch.indptr, batch.indices, batch.data, DOC_SEGMENT, room),
        pack(
            by_word.indptr,
            by_word.indices,
            by_word.data,
            WORD_SEGMENT,
            word_cells // BLOCK_CELLS + 1,
        ),
    )


def weighted_tokens(cells: Cells) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each cell's row, column and weight. Padding repeats a real one, with a weight of zero."""
    weight = np.ravel(cells.weight)
    real = np.where(weight > 0, np.arange(len(weight)), 0)
    return np.repeat(cells.row, cells.weight.shape[-1])[real], np.ravel(cells.column)[real], weight


@native.jit()
def _expect_on_devices(cells: ShardedCells, theta: Array, phi: Array) -> tuple[Array, Array, Array]:
    likelihood, of_docs, of_words = gradients(cells, theta, phi)
    everywhere = NamedSharding(cells.mesh, PartitionSpec())
    return lax.with_sharding_constraint((likelihood, theta * of_docs, phi * of_words), everywhere)


def _run_shard(*arguments: object) -> tuple[Array, Array]:
    return jax.block_until_ready(_expect_shard(*arguments))


@native.jit(static_argnames=("num_shards", "score"))
def _expect_shard(
    cells: Cells, own: Array, other: Array, number: Array, num_shards: int, score: bool
) -> tuple[Array | None, Array]:
    if num_shards > 1:
        own = own.at[number + jnp.arange(0, len(own), num_shards)].get(mode="clip")
    likelihood, gradient = likelihood_and_gradient(cells, own, other)
    return likelihood if score else None, own * gradient


def _join(parts: list[Array], num_rows: int) -> Array:
    return parts[0] if len(parts) == 1 else _interleave(parts, num_rows)


@native.jit(static_argnames="num_rows")
def _interleave(parts: list[Array], num_rows: int) -> Array:
    return jnp.stack(parts, 1).reshape(-1, parts[0].shape[1])[:num_rows]
