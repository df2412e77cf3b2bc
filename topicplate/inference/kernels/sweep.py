"""Sweeps of exact block steps over all the tokens of a corpus.

The tokens are cut into lanes of equal length, and a block takes one token from each lane. So every
corpus fills its blocks, whatever the lengths of its documents. Any order of the tokens is exact.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from topicplate.inference.kernels import block, layout, native
from topicplate.inference.kernels.block import Counts, Tokens
from topicplate.inference.kernels.layout import Priors

TILE_CELLS = 2**17  # of counts; a quarter of a core's second cache
MAX_OFFSET = 64  # steps by which a lane may run ahead: few, so that the lanes keep to one tile


class State(NamedTuple):
    z: Array  # (lanes, steps), as the tokens
    counts: Counts


class Info(NamedTuple):
    accepted: Array  # (steps,): in how many of the sweeps each block was accepted
    offsets: Array  # (lanes,): block t held token (t + offsets[lane]) % steps of each lane


class Lanes(NamedTuple):
    """A corpus laid out for sweeps. All chains share it."""

    tokens: Tokens
    zeros: Counts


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
    if native.is_traced(doc, word):  # they cannot be sorted here, and any order is exact
        return doc, word
    by_word = word.max() >= doc.max()
    tiled, passed = (word, doc) if by_word else (doc, word)
    rows, num_passed = max(TILE_CELLS // layout.width(num_topics), 1), int(passed.max()) + 1
    number, within = np.divmod(tiled, rows)
    keys = np.sort((number * np.int64(num_passed) + passed) * rows + within)
    ends = np.bincount(number).cumsum() // block_size * block_size
    *tiles, rest = np.split(keys, ends)
    keys = np.append(np.hstack([part.reshape(block_size, -1) for part in tiles]), rest)
    number, passed = np.divmod(keys // rows, num_passed)
    tiled, passed = (number * rows + keys % rows).astype(np.int32), passed.astype(np.int32)
    return (passed, tiled) if by_word else (tiled, passed)


def lay_out(doc: Any, word: Any, shape: tuple[int, int], num_topics: int, block_size: int) -> Lanes:
    """Cut the tokens of a table of this shape into (lanes, steps), in order and then padding."""
    xp, columns = jnp if native.is_traced(doc, word) else np, layout.width(num_topics)
    padding = 0, -len(doc) % block_size
    lanes = (xp.pad(a.astype(np.int32), padding) for a in (doc, word, xp.ones_like(doc)))

    def zeros(rows: Any, num_rows: int) -> np.ndarray:
        largest = len(rows) if native.is_traced(rows) else np.bincount(rows).max()
        return np.zeros(num_rows * columns, native.count_type(largest))

    counts = Counts(zeros(doc, shape[0]), zeros(word, shape[1]), np.zeros(columns, np.int32))  # type: ignore[arg-type]
    return jax.device_put(Lanes(Tokens(*(a.reshape(block_size, -1) for a in lanes)), counts))


def begin(z: Any, lanes: Lanes, theta_given: bool = False, phi_given: bool = False) -> State:
    """Count the tokens' topics `z`. A parameter that is given needs no counts."""
    xp, tokens = jnp if native.is_traced(z) else np, lanes.tokens
    z = xp.pad(xp.asarray(z, np.int32), (0, tokens.doc.size - len(z))).reshape(tokens.doc.shape)
    is_given = theta_given, phi_given, phi_given
    zeros = Counts(*(None if given else n for n, given in zip(lanes.zeros, is_given, strict=True)))
    return _count(z, tokens, zeros, len(lanes.zeros.total))  # type: ignore[arg-type]


@native.jit(static_argnums=3)
def _count(z: Array, tokens: Tokens, zeros: Counts, columns: int) -> State:
    return State(z, block.tally(zeros, tokens, z, 1, columns))


def topics(state: State, num_tokens: int) -> Any:
    """The inverse of `begin`."""
    return native.host(state.z).ravel()[:num_tokens]


def tables(state: State, num_topics: int) -> list[Any]:
    """The counts (D, K) and (K, V), or None. They are views: let them go before the next sweep."""
    doc, word = (
        n if n is None else native.host(n).reshape(-1, layout.width(num_topics))[:, :num_topics]
        for n in state.counts[:2]
    )
    return [doc, word if word is None else word.T]


@native.jit(donate_argnums=0)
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


def assign(doc: Any, word: Any, theta: np.ndarray, phi: np.ndarray, key: Array) -> np.ndarray:
    """Draw each token's topic, given theta (D, K) and phi (K, V)."""
    lanes = lay_out(doc, word, (len(theta), phi.shape[1]), len(phi), default_block_size(len(doc)))
    state = begin(np.zeros(len(doc), np.int32), lanes, theta_given=True, phi_given=True)
    priors = layout.priors(theta + 1e-15, phi + 1e-15)
    return topics(sweeps(state, lanes.tokens, priors, key, 0, 1)[0], len(doc))


def _wrap(place: Array, steps: int) -> Array:
    """`place % steps` for places under twice that, with no division."""
    return jnp.where(place < steps, place, place - steps)
