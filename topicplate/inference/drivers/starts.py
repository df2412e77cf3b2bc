"""Where chains and restarts begin."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import jax
import numpy as np
import scipy.sparse as sp

from topicplate.errors import InputError
from topicplate.inference.drivers.devices import Devices
from topicplate.inference.kernels import layout, mean_field, native
from topicplate.inference.kernels.table import Table
from topicplate.inference.structure import coordinates
from topicplate.inference.structure.reading import require_prior
from topicplate.inference.structure.record import Structure
from topicplate.inference.svd import one_blas_thread, truncated_svd
from topicplate.models.concentration import CLOSED, LARGEST, SMALLEST
from topicplate.models.data import Data

type Weights = tuple[np.ndarray, np.ndarray]  # of documents (D, K) and words (V, K), at any scale

VARIMAX_STEPS = 50
WARM_ITERATIONS = 80


@dataclass(eq=False)
class Start(Mapping[str, Any]):
    """A first value for each latent site, worked out only if it is asked for.

    z is random. A Dirichlet theta or phi, and their logits, come from smoothed EM: a gradient
    method takes thousands of steps to find topics that EM finds in a second. The other sites are
    at the middle of their priors.
    """

    structure: Structure
    corpus: Any
    data: Any  # whose tokens z follows
    devices: Devices
    seed: int
    number: int  # of the chain or restart
    previous: Any = None  # the state in which the last restart ended
    given: Weights | None = None

    def __iter__(self) -> Iterator[str]:
        return iter([*self.structure.latents, *self.structure.choices])

    def __len__(self) -> int:
        return len(self.structure.latents) + self.structure.has_z

    def __getitem__(self, name: str) -> Any:
        site = self.structure.sites[name]
        if name == "z":
            return self._topics
        is_found = site.logits_of or (name in ("theta", "phi") and site.is_dirichlet)
        return (self._found if is_found else self.centre)[name]

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng([self.seed, self.number])

    def weights(self, kind: str) -> Weights:
        """For an optimiser: "random", or from the "svd"."""
        arguments = self.corpus.counts, self.structure.num_topics, self.rng
        if self.given is not None:
            return self.given
        return svd_start(*arguments) if kind == "svd" else random_start(*arguments, self.devices)

    @property
    def centre(self) -> dict[str, Any]:
        """Every site, with the latent ones at the middle of their priors."""
        return self._middle[0]

    @cached_property
    def priors(self) -> tuple[np.ndarray, np.ndarray]:
        """alpha (D or 1, K) and eta (K or 1, V) there; 0.1 where there is no Dirichlet."""
        if self.structure.is_lda:
            return self.structure.priors["theta"], self.structure.priors["phi"]
        alpha, eta = map(np.asarray, self._middle[1])
        require_prior("theta", alpha)
        require_prior("phi", eta)
        return alpha, eta

    @cached_property
    def pseudo_counts(self) -> dict[str, np.ndarray]:
        """The priors plus the expected counts of smoothed EM, for "theta" and "phi"."""
        table, priors = Table(self.corpus.counts, Devices(alone=True)), kernel_priors(*self.priors)
        theta, phi = self.weights("random")
        tables = layout.to_kernel(theta * (self.priors[0] > CLOSED)), layout.to_kernel(phi)
        for _ in range(WARM_ITERATIONS):
            tables = mean_field.smoothed_step(table, *tables, priors)
        by_doc, by_word = (layout.from_kernel(n, self.structure.num_topics) for n in tables)
        return {"theta": by_doc.clip(CLOSED), "phi": by_word.T}

    @cached_property
    def _middle(self) -> tuple[dict[str, Any], Any]:
        return self.structure.shared(_middle)(self.structure.sample, native.random_key(self.rng))

    @cached_property
    def _found(self) -> dict[str, Any]:
        return self.structure.shared(_from_pseudo_counts)(self.pseudo_counts)

    @cached_property
    def _topics(self) -> np.ndarray:
        structure, data, (alpha, eta) = self.structure, self.data, self.priors
        rng = np.random.default_rng([self.seed, self.number, self.devices.process + 1])
        if (alpha <= CLOSED).any():  # a token's own count would keep it in a closed topic
            return _draw_topics(alpha * (alpha > CLOSED), data.doc, rng)
        if (eta != eta[:1]).any():  # so that a seeded topic forms around its seeds
            return _draw_topics(eta.T, data.word, rng)
        if self.number == 0 and any(site.logits_of == "theta" for site in structure.sites.values()):
            # Topics that occur together take a thousand sweeps to separate from a uniform start.
            # The other chains keep theirs, or all would agree whatever other modes there are.
            return _draw_topics(self.weights("svd")[1], data.word, rng)
        size = data.num_tokens if structure.z_by_token else data.num_documents
        return rng.integers(structure.num_topics, size=size, dtype=np.int32)


def kernel_priors(alpha: Any, eta: Any) -> layout.Priors:
    return layout.priors(in_range(alpha), in_range(eta))


def in_range(concentration: Any) -> Any:
    """As kernels need it: zero where a topic is closed, and safe for float32 elsewhere."""
    return (concentration > CLOSED) * concentration.clip(SMALLEST, LARGEST)


def _middle(structure: Structure) -> Any:
    def middle(data: Data, key: jax.Array) -> Any:
        trace = coordinates.central_trace(structure, data, key, {})
        return structure.unobserved(trace), coordinates.smoothing_priors(structure, trace)

    return native.jit_once(middle)


def _from_pseudo_counts(structure: Structure) -> Any:
    return native.jit_once(partial(coordinates.from_pseudo_counts, structure))


def _draw_topics(weights: np.ndarray, rows: Any, rng: np.random.Generator) -> np.ndarray:
    """Draw each token's topic from its one of the `rows` of `weights`, (rows or 1, K)."""
    if not weights.any(1).all():
        raise InputError(f"every topic is closed to document {weights.any(1).argmin()}")
    row, topic = np.nonzero(weights)
    ends = np.cumsum((weights / weights.sum(1, np.float64, keepdims=True))[row, topic])
    rows = np.asarray(rows) % len(weights)
    found = np.searchsorted(ends, rows + rng.random(rows.shape))
    bounds = np.searchsorted(row, np.arange(len(weights) + 1))  # against rounding in the sums
    return topic[found.clip(bounds[rows], bounds[rows + 1] - 1)].astype(np.int32)


def random_start(
    counts: sp.csr_array, num_topics: int, rng: np.random.Generator, devices: Devices | None = None
) -> Weights:
    """Processes that share the documents each get their rows of the start that one would."""
    devices = devices or Devices(alone=True)

    def pass_over(rows: int) -> None:
        for first in range(0, rows, 4096):
            rng.random((min(rows - first, 4096), num_topics), np.float32)

    before, after = devices.span(counts.shape[0])
    pass_over(before)
    theta = rng.random((counts.shape[0], num_topics), np.float32) + 0.01
    pass_over(after)
    phi = rng.random((counts.shape[1], num_topics), np.float32) + 0.01
    totals = devices.sum(counts.sum(0))
    return theta, phi * (totals / totals.sum() + 1e-3 / len(totals)).astype(np.float32)[:, None]


def svd_start(counts: sp.csr_array, num_topics: int, rng: np.random.Generator) -> Weights:
    """The singular vectors, rotated until each has few large entries (Rohe and Zeng's varimax).

    A random start tends to merge some topics and split others; this seldom does. It has a little
    noise added, since EM never moves a weight off zero.
    """
    rank = min(num_topics, *counts.shape)
    rows, columns = (np.sqrt(total + total.mean()) for total in (counts.sum(1), counts.sum(0)))
    with one_blas_thread():
        left, _, right = truncated_svd(sp.csr_array(counts / rows[:, None] / columns), rank)
        rotation = _varimax(left)
        rotation *= np.where(((left @ rotation) ** 3).sum(0) < 0, -1, 1)  # large entries positive
        sides = left @ rotation, right.T @ rotation * columns[:, None]
    start = []
    for side, noise in zip(sides, random_start(counts, num_topics, rng), strict=True):
        weights = np.pad(side.clip(0), ((0, 0), (0, num_topics - rank)))
        start.append(0.1 * noise / noise.sum(0) + weights / weights.sum(0).clip(1e-30))
    return start[0], start[1]


def _varimax(vectors: np.ndarray) -> np.ndarray:
    """The rotation of orthonormal columns that maximises their fourth powers."""
    scaled, rotation = (vectors * len(vectors) ** 0.5).astype(np.float32), np.eye(vectors.shape[1])
    for _ in range(VARIMAX_STEPS):
        rotated = scaled @ rotation.astype(np.float32)
        left, _, right = np.linalg.svd(scaled.T @ (rotated * (rotated**2 - 1)))
        rotation = left @ right
    return rotation
