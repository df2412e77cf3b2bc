"""One chain of the collapsed sampler, as the host drives it."""

from typing import Any

import jax
import numpy as np
import scipy.sparse as sp
from jax import Array

from topicplate.errors import InputError, require_memory
from topicplate.inference import memory
from topicplate.inference.assignments import Draw
from topicplate.inference.dirichlet import Occupied
from topicplate.inference.kernels import native, sweep
from topicplate.inference.kernels.block import Counts, Priors
from topicplate.models.concentration import compact
from topicplate.models.data import Data

MAX_INDEX = 2**31 - 1

_init = native.jit(static_argnames="num_topics")(sweep.init)
_sweeps = native.jit(donate_argnums=0)(sweep.sweeps)


def require_capacity(
    counts: sp.csr_array, num_topics: int, num_chains: int, draws_phi: bool = False, more: float = 0
) -> None:
    """Refuse a job whose indices would pass 32 bits, or that memory cannot hold with `more`."""
    num_tokens, columns = float(counts.sum()), native.padded(int(num_topics))
    if 2 * num_tokens > MAX_INDEX:  # rotating a lane adds two places in it
        raise InputError(f"the corpus has {num_tokens:,.0f} tokens; the sampler's limit is 2^30")
    size = memory.sampling(num_tokens, counts.shape, columns, num_chains, draws_phi) + more
    if max(counts.shape) * columns > MAX_INDEX:
        raise InputError(
            f"{num_topics:,} topics by {max(counts.shape):,} documents or words is a table past "
            f"2^31 cells, the sampler's limit (about {size / 1e9:,.0f} GB); use fewer topics"
        )
    require_memory("sampling", size, "use fewer topics, chains or words")


def kernel_priors(alpha: np.ndarray, eta: np.ndarray) -> Priors:
    """Lay out alpha (K,) and eta (V,) for the kernel."""
    total = np.full(native.padded(len(alpha)), eta.sum(), np.float32)
    word = compact(eta).reshape(-1, 1).astype(np.float32)
    return Priors(native.pad_topics(alpha[None]), *jax.device_put((word, total)))


class Layout:
    """A corpus laid out for the kernel. All chains share it."""

    def __init__(self, data: Data, num_topics: int, block_size: int | None) -> None:
        self.num_topics, self.columns = num_topics, native.padded(num_topics)
        self.lengths = np.bincount(data.doc, minlength=data.num_documents)
        block_size = block_size or sweep.default_block_size(data.num_tokens)
        self.tokens = sweep.lay_out(data.doc, data.word, block_size)
        self.zeros = Counts(
            sweep.empty_table(data.doc, data.num_documents, self.columns),
            sweep.empty_table(data.word, data.vocabulary_size, self.columns),
            jax.device_put(np.zeros(self.columns, np.int32)),
        )


class BaseChain:
    """What the host needs of a chain of assignments."""

    SAVED: tuple[str, ...] = ("state", "num_sweeps")
    layout: Any
    num_sweeps: int

    def priors(self, alpha: np.ndarray, eta: np.ndarray) -> Any:
        return kernel_priors(alpha, eta)

    def advance(self, priors: Any, until: int) -> sweep.Info:
        """Sweep until `until` sweeps have been made in all."""
        raise NotImplementedError

    def relabel(self, new_labels: np.ndarray) -> None:
        raise NotImplementedError

    def flat_counts(self) -> list[np.ndarray]:
        """The padded tables of documents and of words, and the topics' totals."""
        raise NotImplementedError

    def draw(self) -> Draw:
        doc, word, totals = self.flat_counts()
        return Draw(
            Occupied.of(doc, self.layout.columns),
            Occupied.of(word, self.layout.columns),
            self.layout.lengths,
            totals[: self.layout.num_topics].astype(np.int64),
        )

    def tables(self) -> list[np.ndarray]:
        """The counts (D, K) and (V, K): views, to be let go before the next sweep."""
        flat = self.flat_counts()[:2]
        return [
            table.reshape(-1, self.layout.columns)[:, : self.layout.num_topics] for table in flat
        ]


class Chain(BaseChain):
    def __init__(self, layout: Layout, seed: int, number: int) -> None:
        self.layout, self.number, self.num_sweeps = layout, number, 0
        self.rng = rng = np.random.default_rng([seed, number])
        self.key = native.random_key(rng)
        self.assign(rng.integers(layout.num_topics, size=layout.tokens.doc.shape, dtype=np.int32))

    def assign(self, z: np.ndarray, zeros: Counts | None = None) -> None:
        layout = self.layout
        self.state = _init(z.astype(np.int32), layout.tokens, zeros or layout.zeros, layout.columns)

    def relabel(self, new_labels: np.ndarray) -> None:
        self.assign(new_labels.astype(np.int32)[np.asarray(self.state.z)])

    def draw_from(self, weights: np.ndarray, rows: Array) -> None:
        """Draw each token's topic from its one of the `rows` of `weights`, (rows or 1, K)."""
        if not weights.any(1).all():
            raise InputError(f"every topic is closed to document {weights.any(1).argmin()}")
        row, topic = np.nonzero(weights)
        ends = np.cumsum((weights / weights.sum(1, np.float64, keepdims=True))[row, topic])
        rows = np.asarray(rows) % len(weights)
        found = np.searchsorted(ends, rows + self.rng.random(rows.shape))
        bounds = np.searchsorted(row, np.arange(len(weights) + 1))  # against rounding in the sums
        self.assign(topic[found.clip(bounds[rows], bounds[rows + 1] - 1)])

    def advance(self, priors: Priors, until: int) -> sweep.Info:
        span = np.int32(self.num_sweeps), np.int32(until)
        self.state, info = _sweeps(self.state, self.layout.tokens, priors, self.key, *span)
        self.num_sweeps = until
        return jax.device_get(info)

    def flat_counts(self) -> list[np.ndarray]:
        return list(map(np.asarray, self.state.counts))


def assign_topics(
    data: Data, doc_topic: np.ndarray, topic_word: np.ndarray, seed: int
) -> np.ndarray:
    """Draw each token's topic, given theta and phi."""
    chain = Chain(Layout(data, len(topic_word), None), seed, 0)
    chain.assign(np.asarray(chain.state.z), Counts(None, None, None))
    theta, phi = (native.pad_topics(table + 1e-15) for table in (doc_topic, topic_word.T))
    chain.advance(Priors(theta, phi, phi[0]), 1)
    return np.ravel(chain.state.z)[: data.num_tokens]
