"""Dealing a corpus among devices and their lanes, for the partially collapsed sweep."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from topicplate.inference.kernels import layout, native, partial_sweep
from topicplate.inference.kernels.block import Tokens
from topicplate.inference.kernels.partial_sweep import State
from topicplate.inference.kernels.sharding import own_parts, spread, whole


class Dealt:
    """Device n of this process's N holds its documents n, n + N, ... All chains share this."""

    def __init__(
        self, doc: np.ndarray, word: Any, shape: tuple[int, int], num_topics: int, devices: Any
    ) -> None:
        self.shape, self.num_topics, self.num_tokens = shape, num_topics, len(doc)
        self.mesh, self.count = devices.mesh, (count := devices.count)
        self.own_devices = slice(devices.process * count, (devices.process + 1) * count)
        self.padded_words = shape[1] + -shape[1] % self.mesh.size
        lengths = np.bincount(doc, minlength=shape[0])
        shares = [lengths[n::count] for n in range(count)]
        lanes = int(devices.gather(max(map(partial_sweep.num_lanes, shares))).max())
        places = [partial_sweep.places(own, lanes) for own in shares]
        sizes = max(p.max(initial=0) for p in places) // lanes + 1, len(shares[0]), lengths.max()
        steps, self.rows, longest = devices.gather(sizes).max(0).astype(int).tolist()
        self.dtype = native.count_type(longest)
        # For each device, the token in each place of (steps, lanes), or -1.
        self.index = np.full((count, steps, lanes), -1, np.int32)
        for n, table in enumerate(self.index):
            table.ravel()[places[n]] = np.flatnonzero(doc % count == n)
        live = (self.index >= 0).astype(np.int32)
        parts = doc[self.index] // count * live, word[self.index] * live, live
        self.tokens = Tokens(*(spread(part, self.mesh) for part in parts))

    def begin(self, z: Any) -> State:
        """Count the tokens' topics."""
        columns = layout.width(self.num_topics)
        zeros = spread(np.zeros((self.count, self.rows * columns), self.dtype), self.mesh)
        dealt = spread(z.astype(np.int32)[self.index], self.mesh)
        return partial_sweep.init(dealt, self.tokens, zeros, self.mesh, self.padded_words, columns)

    def priors(self, alpha: np.ndarray, eta: np.ndarray) -> tuple[Array, Array]:
        """From alpha (D or 1, K) and eta (K or 1, V)."""
        extra = layout.width(self.num_topics) - self.num_topics
        alphas = np.pad(alpha.astype(np.float32), ((0, 0), (0, extra)))
        if len(alpha) > 1:
            alphas = np.resize(alphas, (self.rows, self.count, alphas.shape[1])).swapaxes(0, 1)
        etas = eta.T if len(eta) == 1 else np.pad(eta.T, ((0, 0), (0, extra)), constant_values=1)
        etas = np.pad(etas.astype(np.float32), ((0, self.padded_words - len(etas)), (0, 0)))
        return (
            spread(list(alphas) if len(alpha) > 1 else [alphas] * self.count, self.mesh),
            spread(np.split(etas, self.mesh.size)[self.own_devices], self.mesh),
        )

    def sweeps(self, state: State, priors: Any, key: Array, first: int, last: int) -> State:
        bits, span = native.host(jax.random.key_data(key)), np.array([first, last], np.int32)
        swept = partial_sweep.sweeps(state, self.tokens, *priors, bits, *span, mesh=self.mesh)
        return jax.block_until_ready(swept)

    def topics(self, state: State) -> Any:
        """The inverse of `begin`."""
        xp, index = jnp if native.is_traced(state) else np, self.index.ravel()
        places = np.empty(self.num_tokens, np.int64)
        places[index[index >= 0]] = np.flatnonzero(index >= 0)
        return xp.concatenate(own_parts(state.z, self.mesh)).ravel()[places]

    def tables(self, state: State) -> list[Any]:
        """The counts (D, K) of this process's documents, and (K, V) of all."""
        xp = jnp if native.is_traced(state) else np
        doc = xp.stack([p.reshape(self.rows, -1) for p in own_parts(state.doc, self.mesh)], 1)
        doc, word = doc.reshape(self.rows * self.count, -1), whole(state.word)
        return [doc[: self.shape[0], : self.num_topics], word[: self.shape[1], : self.num_topics].T]
