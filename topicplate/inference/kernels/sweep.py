"""Sweeps of exact block steps over all the tokens of a corpus.

The tokens are cut into lanes of equal length, and a block takes one token from each lane. So every
corpus fills its blocks, whatever the lengths of its documents. Any order of the tokens is exact.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from topicplate.inference.kernels import block, native
from topicplate.inference.kernels.block import Counts, Priors, Tokens

TILE_CELLS = 2**17  # of counts; a quarter of a core's second cache
MAX_OFFSET = 64  # steps by which a lane may run ahead: few, so that the lanes keep to one tile


class State(NamedTuple):
    z: Array  # (lanes, steps), as the tokens
    counts: Counts


class Info(NamedTuple):
    accepted: Array  # (steps,): in how many of the sweeps each block was accepted
    offsets: Array  # (lanes,): block t held token (t + offsets[lane]) % steps of each lane


def default_block_size(num_tokens: int) -> int:
    """One vector of tokens, or fewer in a small corpus: about size² / tokens of blocks fail."""
    return int(np.clip(2 ** np.floor(np.log2(np.sqrt(num_tokens) / 8)), 1, 16))


def tile(
    doc: np.ndarray, word: np.ndarray, num_topics: int, block_size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Reorder the tokens so that the rows of counts which a sweep needs are in the cache.

    The longer table is cut into tiles. The lanes work through one tile together, and within it
    pass through the rows of the other table in order.
    """
    by_word = word.max() >= doc.max()
    tiled, passed = (word, doc) if by_word else (doc, word)
    rows, num_passed = max(TILE_CELLS // native.padded(num_topics), 1), int(passed.max()) + 1
    number, within = np.divmod(tiled, rows)
    keys = np.sort((number * np.int64(num_passed) + passed) * rows + within)
    ends = np.bincount(number).cumsum() // block_size * block_size
    *tiles, rest = np.split(keys, ends)
    keys = np.append(np.hstack([part.reshape(block_size, -1) for part in tiles]), rest)
    number, passed = np.divmod(keys // rows, num_passed)
    tiled, passed = (number * rows + keys % rows).astype(np.int32), passed.astype(np.int32)
    return (passed, tiled) if by_word else (tiled, passed)


def lay_out(doc: np.ndarray, word: np.ndarray, block_size: int) -> Tokens:
    """Cut the tokens into (lanes, steps). `ravel()` gives them back in order, then padding."""
    xp = word.__array_namespace__()  # NumPy, or JAX inside compiled code
    padding = 0, -len(doc) % block_size
    columns = (xp.pad(a.astype(np.int32), padding) for a in (doc, word, xp.ones_like(doc)))
    return Tokens(*(jax.device_put(column.reshape(block_size, -1)) for column in columns))


def empty_table(rows: np.ndarray, num_rows: int, num_topics: int) -> Array:
    """Zero counts for tokens in the given rows."""
    dtype = native.count_type(np.bincount(rows).max())
    return jax.device_put(np.zeros(num_rows * num_topics, dtype))


def init(z: Array, tokens: Tokens, zeros: Counts, num_topics: int) -> State:
    """Count the assignments `z` into `zeros`, whose tables say what is collapsed."""
    return State(z, block.tally(zeros, tokens, z, 1, num_topics))


def sweeps(
    state: State, tokens: Tokens, priors: Priors, key: Array, first: Any, last: Any
) -> tuple[State, Info]:
    """Make the sweeps numbered `first` to `last - 1` of the chain that has this key."""
    lanes, steps = state.z.shape

    def keys_of(number: Array) -> Array:
        return jax.random.split(jax.random.fold_in(key, number))

    # Two copies of a rare word that always met in one block would hold it back for good, as in
    # duplicate documents. So each call starts every lane at a new place.
    window = min(steps, MAX_OFFSET)
    offsets = (native.fast_uniform(keys_of(first)[0], (lanes,)) * window).astype(jnp.int32) % window
    lane, place = jnp.arange(lanes, dtype=jnp.int32), jnp.arange(steps, dtype=jnp.int32)[:, None]
    order = lane * steps + _wrap(place + offsets, steps)  # (steps, lanes): a block in each row
    z, blocks = jax.tree.map(lambda a: native.take(a.ravel(), order), (state.z, tokens))

    def sweep(number: Array, carry: tuple[Counts, Array, Array]) -> tuple[Counts, Array, Array]:
        key = keys_of(number)[1]
        uniform = native.fast_uniform(key, (steps * (lanes + 1),))
        coins, uniform = uniform[:steps], uniform[steps:].reshape(steps, lanes)

        def visit(t: Array, carry: tuple[Counts, Array, Array]) -> tuple[Counts, Array, Array]:
            counts, z, accepted = carry
            old, these, u, coin, n = native.read_step((z, blocks, uniform, coins, accepted), t)
            counts, new, accept = block.step(counts, old, these, priors, u, coin)
            return counts, native.write_step(z, t, new), native.write_step(accepted, t, n + accept)

        return native.loop(steps, visit, carry)

    start = state.counts, z, jnp.zeros(steps, jnp.int32)
    counts, z, accepted = lax.fori_loop(first, last, sweep, start)
    back = _wrap(place - offsets + steps, steps) * lanes + lane
    return State(native.take(z.ravel(), back.T), counts), Info(accepted, offsets)


def _wrap(place: Array, steps: int) -> Array:
    """`place % steps` for places under twice that, with no division."""
    return jnp.where(place < steps, place, place - steps)
