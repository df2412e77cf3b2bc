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
from topicplate.inference.drivers.first_topics import Weights, found_topics, random_topics
from topicplate.inference.kernels import layout, native
from topicplate.inference.kernels.table import counter
from topicplate.inference.structure import coordinates
from topicplate.inference.structure.reading import require_prior
from topicplate.inference.structure.record import Structure
from topicplate.models.concentration import CLOSED, LARGEST, SMALLEST
from topicplate.models.data import Data

OWN_EM_STEPS, RANDOM_EM_STEPS = 20, 80  # under the program's own priors, from either start
CHUNK_CELLS = 2**17  # tokens x topics, to stay in the cache


@dataclass(eq=False)
class Start(Mapping[str, Any]):
    """A first value for each latent site, worked out only if it is asked for.

    z, a Dirichlet theta or phi, and their logits come from topics found by the SVD and EM: a
    gradient method takes thousands of steps to find what those find in a second, and a sampler
    may never. The other sites are at the middle of their priors.
    """

    method: Any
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

    @property
    def is_random(self) -> bool:
        return getattr(self.method, "start", None) == "random"

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng([self.seed, self.number])

    def weights(self, counts: sp.csr_array | None = None) -> Weights:
        """Of documents and words, for the corpus or else for these `counts`."""
        if counts is None:
            return self._weights if self.given is None else self.given
        if self.is_random:
            return random_topics(counts, self.structure.num_topics, self.rng, self.devices)
        # Runs that shared a start would agree, whatever other modes there are. So all but the
        # first weigh the documents at random, as if they were another sample (Rubin 1981).
        emphasis = np.ones(counts.shape[0], np.float32)
        if self.number:
            emphasis = self.rng.standard_exponential(len(emphasis), np.float32) + 1e-3
        return found_topics(counts, self.priors, emphasis, self.rng)

    def work_out(self, with_z: bool) -> None:
        """Do the costly part now, so that chains can do theirs side by side."""
        _ = self._topics if with_z and self.structure.has_z else self.weights()

    @property
    def centre(self) -> dict[str, Any]:
        """Every site, with the latent ones at the middle of their priors."""
        return self._middle[0]

    @cached_property
    def priors(self) -> tuple[np.ndarray, np.ndarray]:
        """alpha (D or 1, K) and eta (K or 1, V) there; 0.1 where there is no Dirichlet."""
        structure = self.structure
        if structure.is_lda or structure.is_plsa or structure.is_mixture:
            alpha, eta = structure.prior_of("theta"), structure.priors["phi"]
        else:
            alpha, eta = map(np.asarray, self._middle[1])
        require_prior("theta", alpha)
        require_prior("phi", eta)
        if not (is_open := (alpha > CLOSED).any(1)).all():
            raise InputError(f"every topic is closed to document {is_open.argmin()}")
        return alpha, eta

    @cached_property
    def pseudo_counts(self) -> dict[str, np.ndarray]:
        """The priors plus the expected counts of EM that they smooth, for "theta" and "phi"."""
        (theta, phi), (alpha, eta) = self.weights(), self.priors
        count = counter(self.corpus.counts, self.structure.num_topics, Devices(alone=True))
        priors = [in_range(prior).astype(np.float32) for prior in (alpha, eta.T)]
        theta = theta * (alpha > CLOSED)
        for _ in range(RANDOM_EM_STEPS if self.is_random else OWN_EM_STEPS):
            theta, phi = map(np.add, count(theta, phi / phi.sum(0)), priors, strict=True)
        return {"theta": theta.clip(CLOSED), "phi": phi.T}

    @cached_property
    def _weights(self) -> Weights:
        return self.weights(self.corpus.counts)

    @cached_property
    def _middle(self) -> tuple[dict[str, Any], Any]:
        structure = self.structure
        key = native.random_key(np.random.default_rng([self.seed, self.number, 0, 1]))
        return structure.shared(_middle)(structure.sample, key, structure.first_values)

    @cached_property
    def _found(self) -> dict[str, Any]:
        return self.structure.shared(_from_pseudo_counts)(self.pseudo_counts)

    @cached_property
    def _topics(self) -> np.ndarray:
        structure, data, (alpha, eta) = self.structure, self.data, self.priors
        rng = np.random.default_rng([self.seed, self.number, self.devices.process + 1])
        shapes = [(size, structure.num_topics) for size in self.corpus.counts.shape]
        # Even at random, a token is in an open topic, and a seeded topic forms around its seeds.
        by_priors = alpha * (alpha > CLOSED), eta.T
        theta, phi = (
            map(np.broadcast_to, by_priors, shapes, strict=True)
            if self.is_random
            else self.weights()
        )
        if structure.z_by_token:
            return _draw_topics((theta, phi), np.asarray(data.doc), np.asarray(data.word), rng)
        return _draw_topics((theta, phi[:1] + 1), rows := np.arange(len(theta)), 0 * rows, rng)


def kernel_priors(alpha: Any, eta: Any) -> layout.Priors:
    return layout.priors(in_range(alpha), in_range(eta))


def in_range(concentration: Any) -> Any:
    """As kernels need it: zero where a topic is closed, and safe for float32 elsewhere."""
    return (concentration > CLOSED) * concentration.clip(SMALLEST, LARGEST)


def _middle(structure: Structure) -> Any:
    def middle(data: Data, key: jax.Array, given: dict[str, Any]) -> Any:
        trace = coordinates.central_trace(structure, data, key, given)
        return structure.unobserved(trace), coordinates.smoothing_priors(structure, trace)

    return native.jit_once(middle)


def _from_pseudo_counts(structure: Structure) -> Any:
    return native.jit_once(partial(coordinates.from_pseudo_counts, structure))


def _draw_topics(weights: Weights, doc: Any, word: Any, rng: np.random.Generator) -> np.ndarray:
    """Draw each token's topic in proportion to its document's and its word's weights."""
    (theta, phi), z = weights, np.empty(len(doc), np.int32)
    by_doc, by_word = (np.ascontiguousarray(a, np.float32) for a in (theta, phi / phi.sum(0)))
    size = max(CHUNK_CELLS // theta.shape[1], 1)
    for first in range(0, len(z), size):
        part = slice(first, first + size)
        ends = (by_doc[doc[part]] * by_word[word[part]]).cumsum(1)
        z[part] = (ends < (1 - rng.random((len(ends), 1), np.float32)) * ends[:, -1:]).sum(1)
    return z
