"""One chain of the partially collapsed sampler, as the host drives it."""

from typing import Any

import jax
import numpy as np

from topicplate.inference.chain import BaseChain
from topicplate.inference.devices import Devices, own_parts, spread, whole
from topicplate.inference.kernels import native, partial_sweep
from topicplate.inference.kernels.block import Tokens
from topicplate.inference.kernels.sweep import Info
from topicplate.models.data import Data

_init = native.jit(static_argnums=(3, 4, 5))(partial_sweep.init)
_sweeps = native.jit(static_argnames="mesh", donate_argnums=0)(partial_sweep.sweeps)


class PartialLayout:
    """Device n of this process's N holds its documents n, n + N, ... All chains share this."""

    def __init__(self, data: Data, num_topics: int, devices: Devices) -> None:
        self.num_topics, self.columns = num_topics, native.padded(num_topics)
        self.devices, self.mesh, count, doc = devices, devices.mesh, devices.count, data.doc
        self.lengths = np.bincount(doc, minlength=data.num_documents)
        self.num_words = data.vocabulary_size
        self.padded_words = self.num_words + -self.num_words % self.mesh.size
        shares = [self.lengths[n::count] for n in range(count)]
        lanes = int(devices.gather(max(map(partial_sweep.num_lanes, shares))).max())
        places = [partial_sweep.places(lengths, lanes) for lengths in shares]
        sizes = (
            max(p.max(initial=0) for p in places) // lanes + 1,
            len(shares[0]),
            self.lengths.max(),
        )
        steps, self.rows, longest = devices.gather(sizes).max(0).astype(int).tolist()
        self.dtype = native.count_type(longest)
        # For each device, the token in each place of (steps, lanes), or -1.
        self.index = np.full((count, steps, lanes), -1, np.int32)
        for n, table in enumerate(self.index):
            table.ravel()[places[n]] = np.flatnonzero(doc % count == n)

    def tokens(self, doc: Any, word: Any) -> Tokens:
        """(devices, steps, lanes)."""
        live: Any = (self.index >= 0).astype(np.int32)
        return Tokens(doc[self.index] // self.devices.count * live, word[self.index] * live, live)

    def eta(self, eta: Any) -> Any:
        return np.pad(eta.astype(np.float32), (0, self.padded_words - len(eta)))[:, None]

    def spread(self, parts: Any) -> jax.Array:
        return spread(list(parts), self.mesh)


class PartialChain(BaseChain):
    state: partial_sweep.State
    _tables: list[np.ndarray] | None  # on the host, until the next sweep

    def __init__(self, layout: PartialLayout, tokens: Tokens, seed: int, number: int) -> None:
        self.layout, self.tokens, self.num_sweeps = layout, tokens, 0
        self.bits = np.random.default_rng([seed, number]).integers(2**32, size=2, dtype=np.uint32)
        rng = np.random.default_rng([seed, number, layout.devices.process + 1])
        self._assign(rng.integers(layout.num_topics, size=layout.index.shape, dtype=np.int32))

    def relabel(self, new_labels: np.ndarray) -> None:
        self._assign([new_labels.astype(np.int32)[z] for z in own_parts(self.state.z)])

    def priors(self, alpha: np.ndarray, eta: np.ndarray) -> Any:
        layout = self.layout
        parts = np.split(layout.eta(eta), layout.mesh.size)
        first = layout.devices.process * layout.devices.count
        return np.asarray(native.pad_topics(alpha[None])), layout.spread(
            parts[first : first + layout.devices.count]
        )

    def advance(self, priors: Any, until: int) -> Info:
        span = np.int32(self.num_sweeps), np.int32(until)
        state = _sweeps(self.state, self.tokens, *priors, self.bits, *span, mesh=self.layout.mesh)
        self.state, self.num_sweeps, self._tables = jax.block_until_ready(state), until, None
        return Info(np.diff(span), None)  # type: ignore[arg-type]  # nothing is ever rejected

    def flat_counts(self) -> list[np.ndarray]:
        if self._tables is None:
            layout = self.layout
            doc = np.stack([part.reshape(layout.rows, -1) for part in own_parts(self.state.doc)], 1)
            word = np.array(whole(self.state.word))[: layout.num_words]
            self._tables = [
                doc.ravel()[: len(layout.lengths) * layout.columns],
                word.ravel(),
                word.sum(0),
            ]
        return self._tables

    def _assign(self, z: Any) -> None:
        layout = self.layout
        zeros = layout.spread(
            np.zeros((layout.devices.count, layout.rows * layout.columns), layout.dtype)
        )
        self.state = _init(
            layout.spread(z), self.tokens, zeros, layout.mesh, layout.padded_words, layout.columns
        )
        self._tables = None
