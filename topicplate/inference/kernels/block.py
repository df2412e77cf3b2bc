"""One exact Markov step on the topics of a block of tokens.

Take the block's tokens out of the counts, leaving m. Propose a topic for each, independently,
from the conditional of Griffiths and Steyvers (2004):

    q(k) ∝ (m_dk + α_dk) (m_wk + η_wk) / (m_k + Σ_v η_vk)

The true conditional of the block puts the tokens back one by one, so token i also sees the
earlier ones that have its topic: s_i of them, of which a_i share its document and b_i its word.
Over the proposal that is

    W(z) = Π_i (1 + a_i / (m_dk + α_dk)) (1 + b_i / (m_wk + η_wk)) / (1 + s_i / (m_k + Σ_v η_vk))

and the block is accepted with probability min(1, W(new) / W(old)). With one token W = 1, and
this is the textbook sampler. Where theta or phi is given, its factor is that weight alone.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from topicplate.inference.kernels.categorical import draw
from topicplate.inference.kernels.layout import Priors
from topicplate.inference.kernels.native import add, settle, take

MAX_BLOCK_SIZE = 32  # sets of tokens are held as the bits of an integer


class Tokens(NamedTuple):
    doc: Array
    word: Array
    live: Array  # 1, or 0 for padding


class Counts(NamedTuple):
    """Flattened tables of assignments. Those of a parameter that is given are None."""

    doc: Array | None  # (D * K,)
    word: Array | None  # (V * K,)
    total: Array | None  # (K,)


def tally(counts: Counts, tokens: Tokens, z: Array, sign: int, num_topics: int) -> Counts:
    """Add the tokens to the counts, or with a sign of -1 take them out."""
    cells = tokens.doc * num_topics + z, tokens.word * num_topics + z, z
    change = sign * tokens.live
    return Counts(
        *(n if n is None else add(n, at, change) for n, at in zip(counts, cells, strict=True))
    )


def step(
    counts: Counts, old: Array, tokens: Tokens, priors: Priors, uniform: Array, coin: Array
) -> tuple[Counts, Array, Array]:
    """Redraw a block. Return the counts, the block's topics and whether it was accepted."""
    num_topics = len(priors.total)
    m = tally(counts, tokens, old, -1, num_topics)
    per_total = None if m.total is None else settle(1 / (m.total + priors.total))
    new = propose(m, per_total, tokens, priors, uniform)

    def test() -> Array:
        log_new, log_old = (log_weight(m, per_total, priors, tokens, z) for z in (new, old))
        return jnp.log(coin) < log_new - log_old

    # Nearly always a cheap bound settles the test, and W need not be computed.
    sure = coin < least_ratio(m, per_total, tokens, new, old, num_topics)
    accept = lax.cond(sure, lambda: jnp.array(True), test)
    z = settle(jnp.where(accept, new, old))
    return tally(m, tokens, z, 1, num_topics), z, accept


def propose(
    m: Counts, per_total: Array | None, tokens: Tokens, priors: Priors, uniform: Array
) -> Array:
    """Draw each token's topic from q."""
    prior_row = (
        tokens.word if priors.word_row is None else settle(take(priors.word_row, tokens.word))
    )
    num_topics = len(priors.total)

    def weights(topics: Array | None = None) -> Array:
        q = _held(m.doc, tokens.doc, priors.doc, tokens.doc, num_topics, topics)
        if per_total is not None:
            q *= per_total if topics is None else take(per_total, topics)
        return q * _held(m.word, tokens.word, priors.word, prior_row, num_topics, topics)

    return draw(weights(), uniform, weights)


def log_weight(
    m: Counts, per_total: Array | None, priors: Priors, tokens: Tokens, z: Array
) -> Array:
    """log W(z)."""
    weight = jnp.ones(len(z), jnp.float32)
    for table, prior, row in (m.doc, priors.doc, tokens.doc), (m.word, priors.word, tokens.word):
        if table is not None:
            earlier = _repeats(row * len(priors.total) + z, tokens.live)
            held = _held(table, row, prior, row, len(priors.total), z)
            weight *= jnp.where(earlier > 0, 1 + earlier / held, 1)
    if per_total is not None:
        weight /= 1 + _repeats(z, tokens.live) * take(per_total, z)
    return jnp.log(weight).sum()


def least_ratio(
    m: Counts, per_total: Array | None, tokens: Tokens, new: Array, old: Array, num_topics: int
) -> Array:
    """A lower bound on W(new) / W(old).

    If no two old tokens share a cell, W(old) ≤ 1. And as s_i ≤ i, counting from 0,
    W(new) ≥ 1 - Σ_i i / (m_k + Σ_v η_vk). Each shared cell takes 1 off, which voids the bound.
    """
    risk = jnp.zeros(len(new), jnp.float32)
    for table, row in (m.doc, tokens.doc), (m.word, tokens.word):
        if table is not None:
            risk += _repeats(row * num_topics + old, tokens.live)
    if per_total is not None:
        risk += jnp.arange(len(new), dtype=jnp.float32) * take(per_total, new)
    return 1 - risk.sum()


def _held(
    table: Array | None,
    row: Array,
    prior: Array,
    prior_row: Array,
    num_topics: int,
    topics: Array | None,
) -> Array:
    """Counts plus priors: each token's whole row, (tokens, K), or at `topics`, (..., tokens)."""
    if topics is None:
        held = prior if len(prior) == 1 else take(prior, prior_row)
        if table is None:
            return jnp.broadcast_to(held, (len(row), num_topics))
        return take(table.reshape(-1, num_topics), row) + held
    rows, columns = prior.shape
    held = take(prior.ravel(), prior_row * (columns if rows > 1 else 0) + topics * (columns > 1))
    return held if table is None else take(table, row * num_topics + topics) + held


def _repeats(labels: Array, live: Array) -> Array:
    """For each token, how many earlier live tokens have its label."""
    place = jnp.arange(len(labels), dtype=jnp.int32)
    labels = settle(jnp.where(live > 0, labels, -1 - place))
    equals = jnp.zeros_like(place)  # bit j: token j has the same label
    for other in range(len(labels) - 1):
        equals |= jnp.where(labels == labels[other], jnp.int32(1 << other), 0)
    return settle(lax.population_count(equals & ((1 << place) - 1)).astype(jnp.float32))
