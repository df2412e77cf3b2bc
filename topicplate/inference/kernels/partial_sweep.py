"""The partially collapsed sampler (Magnusson, Jonsson, Villani and Broman 2018), on any devices.

    φ_k  ~  Dirichlet(n_k + η)
    z_i  ~  (m_dk + α_k) φ_kw            for each token in turn, with θ integrated out

Given φ the documents are independent. Each lies whole in one lane of one device, so a block's
proposals are its exact conditional and need no test. The devices share only the word counts.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.sharding import Mesh

from topicplate.inference.kernels import block, native
from topicplate.inference.kernels.block import Counts, Tokens
from topicplate.inference.kernels.dirichlet_draw import log_gamma
from topicplate.inference.kernels.layout import Priors
from topicplate.inference.kernels.sharding import AXIS, on_each


class State(NamedTuple):
    """Each array is the devices' parts, joined along its first axis."""

    z: Array  # (steps, lanes) on each
    doc: Array  # (its documents * K,)
    word: Array  # (its words, K): the counts of all documents, for a range of the words


def num_lanes(lengths: np.ndarray) -> int:
    """As many as fill the hardware, but so few that the longest document fits a lane's share."""
    most = 16 if native.on_cpu() else 2**16  # the rows of more would not stay in a GPU's cache
    return int(np.clip(lengths.sum() // max(lengths.max(initial=0), 1), 1, most))


def deal(lengths: np.ndarray, lanes: int) -> tuple[np.ndarray, np.ndarray]:
    """Each document's lane and first step. Dealing to and fro, longest first, evens the lanes."""
    order = np.argsort(-lengths, kind="stable")
    rounds = np.pad(order, (0, -len(order) % lanes), constant_values=len(order)).reshape(-1, lanes)
    rounds[1::2] = rounds[1::2, ::-1].copy()
    sizes = np.append(lengths, 0)[rounds]
    lane, first = np.zeros((2, len(order) + 1), np.int64)
    lane[rounds], first[rounds] = np.arange(lanes), sizes.cumsum(0) - sizes
    return lane[:-1], first[:-1]


def places(lengths: np.ndarray, lanes: int) -> np.ndarray:
    """Where each token, in order of document, lies in a flattened table of (steps, lanes)."""
    lane, first = deal(lengths, lanes)
    origins = (first - (lengths.cumsum() - lengths)) * lanes + lane
    return np.repeat(origins, lengths) + lanes * np.arange(lengths.sum())


@native.jit(static_argnums=(3, 4, 5))
def init(z: Array, tokens: Tokens, zeros: Array, mesh: Mesh, num_words: int, columns: int) -> State:
    """Count `z`; the documents' counts go into `zeros`. `num_words` divides among the devices."""

    def on_device(z: Array, tokens: Tokens, zeros: Array) -> State:
        doc = block.tally(Counts(zeros, None, None), tokens, z, 1, columns).doc
        assert doc is not None
        return State(z, doc, _word_counts(z, tokens, num_words, columns))

    return on_each(on_device, mesh, 3)(z, tokens, zeros)


@native.jit(static_argnames="mesh", donate_argnums=0)
def sweeps(
    state: State,
    tokens: Tokens,
    alpha: Array,
    eta: Array,
    key: Array,
    first: Any,
    last: Any,
    mesh: Mesh,
) -> State:
    """Make sweeps `first` to `last - 1`. Padded words have an `eta` of zero.

    Each device has its own rows of `alpha`, (its documents or 1, K), and of `eta`, (words, K or 1).
    """
    columns, num_words = alpha.shape[-1], len(eta)

    def on_device(
        state: State, tokens: Tokens, eta: Array, alpha: Array, key: Array, first: Any, last: Any
    ) -> State:
        def sweep(number: Array, state: State) -> State:
            own = jax.random.fold_in(jax.random.fold_in(key, number), lax.axis_index(AXIS))
            keys = jax.random.split(own)
            phi = lax.all_gather(_draw_topics(keys[0], state.word, eta), AXIS, tiled=True)
            z, doc = _assign(keys[1], state, tokens, Priors(alpha, phi, alpha[0], alpha[0]))
            return State(z, doc, _word_counts(z, tokens, num_words, columns))

        return lax.fori_loop(first, last, sweep, state)

    return on_each(on_device, mesh, 4, 3)(state, tokens, eta, alpha, key, first, last)


def _draw_topics(key: Array, counts: Array, eta: Array) -> Array:
    """This device's rows of φ, (words, K)."""
    logs = jnp.where(eta > 0, log_gamma(key, counts + jnp.where(eta > 0, eta, 1)), -jnp.inf)
    weights = native.settle(jnp.exp(logs - lax.pmax(logs.max(0), AXIS)))
    return weights / lax.psum(weights.sum(0), AXIS)


def _assign(key: Array, state: State, tokens: Tokens, priors: Priors) -> tuple[Array, Array]:
    uniform, columns = native.fast_uniform(key, state.z.shape), len(priors.total)

    def visit(t: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        z, doc = carry
        old, these, u = native.read_step((z, tokens, uniform), t)
        m = native.add_distinct(doc, these.doc * columns + old, -these.live)
        new = block.propose(Counts(m, None, None), None, these, priors, u)
        doc = native.add_distinct(m, these.doc * columns + new, these.live)
        return native.write_step(z, t, new), doc

    return native.loop(len(state.z), visit, (state.z, state.doc))


def _word_counts(z: Array, tokens: Tokens, num_words: int, columns: int) -> Array:
    own = native.add(
        jnp.zeros(num_words * columns, jnp.int32), tokens.word * columns + z, tokens.live
    )
    return lax.psum_scatter(own.reshape(num_words, columns), AXIS, tiled=True)
