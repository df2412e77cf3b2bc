"""Mean-field variational Bayes for LDA: in batches, in minibatches, or from disk."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from jax import Array

from topicplate.corpus.store import Store
from topicplate.errors import InputError, require_integer, require_number
from topicplate.inference import memory
from topicplate.inference.dirichlet import Dirichlets
from topicplate.inference.drivers.devices import Devices
from topicplate.inference.drivers.protocol import (
    Optimiser,
    Reading,
    Stopping,
    Traced,
    start_is_called_init,
)
from topicplate.inference.drivers.starts import Start
from topicplate.inference.kernels.layout import from_kernel
from topicplate.inference.methods.gibbs_base import learned_sites
from topicplate.inference.methods.mean_field import Ascent, Batch, Minibatch
from topicplate.inference.methods.streaming import SAMPLE_CELLS, Streaming
from topicplate.inference.structure.record import Structure


@start_is_called_init
@dataclass(frozen=True)
class VariationalBayes(Optimiser):
    """Approximate inference. Iterate until the ELBO gains under `tol` per token.

    With a `batch_size`, an iteration is a pass of Hoffman's natural-gradient steps, the t-th of
    size (`delay` + t) ** -`forgetting`. Mean-field updates freeze whatever they start from, so
    `num_warmup` iterations come first that use the means of θ and φ, as smoothed EM does.
    `init="random"` starts at random, and not from the SVD.
    """

    max_iter: int = 200
    tol: float = 1e-3
    num_warmup: int | None = None  # 40 in batch mode, or 80 at random; 2 with minibatches
    num_restarts: int = 1
    batch_size: int | None = None
    delay: float = 1.0
    forgetting: float = 0.6
    start: str | None = None

    takes_stores: ClassVar = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("delay", self.delay, 1)
        require_number("forgetting", self.forgetting, 0.5, 1)
        if self.num_warmup is not None:
            require_integer("num_warmup", self.num_warmup, 0)
        if self.batch_size is not None:
            require_integer("batch_size", self.batch_size, 1)

    def check(self, structure: Structure) -> str | None:
        return structure.unlike_lda()

    def check_devices(self, structure: Structure, devices: Devices) -> str | None:
        if self.batch_size is not None:
            return "it takes minibatches on one device"
        return devices.why_not_shared(structure, from_svd=self.start == "svd")

    def require_capacity(self, structure: Structure, corpus: Any) -> None:
        sizes = structure.num_topics, self.num_restarts
        if isinstance(corpus, Store):
            cells, shape = (
                min(SAMPLE_CELLS, corpus.num_cells),
                (len(corpus), len(corpus.vocabulary)),
            )
            memory.require(
                memory.streaming(cells, shape, shape[0] * cells // corpus.num_cells, *sizes)
            )
        else:
            counts = corpus.counts
            memory.require(
                memory.expected_counts(counts.nnz, sum(counts.shape), *sizes), counts.data
            )

    def prepare(self, structure: Structure, corpus: Any, devices: Devices) -> Any:
        if not isinstance(corpus, Store):
            return (Minibatch if self.batch_size else Batch)(
                self, structure, corpus.counts, devices
            )
        if reason := structure.why_tied("a fit from disk"):
            raise InputError(reason)
        return Streaming(self, structure, corpus, devices)

    def stopping(self, data: Any) -> Stopping:
        """A pass over a store holds many steps, so one small gain is enough."""
        is_stored = isinstance(data, Streaming)
        return Stopping(self.max_iter - is_stored, patience=1 if is_stored else 3)

    def init(self, key: Array, structure: Structure, data: Any, start: Start) -> Ascent:
        return data.first(start)

    def step(self, key: Array, state: Ascent, data: Any) -> tuple[Ascent, Traced]:
        following, elbo = data.step(state)
        return replace(following, num_calls=state.num_calls + 1), {} if elbo is None else {
            "elbo": elbo
        }

    def read(self, state: Ascent) -> Reading:
        structure, at = state.problem.structure, state.current
        gamma, lambda_ = (from_kernel(a, structure.num_topics) for a in (at.gamma, at.lambda_))
        gamma = (
            gamma if isinstance(at.gamma, np.ndarray) else gamma.astype(float)
        )  # a store's is large
        empty = state.problem.empty_documents
        gamma[empty] = np.broadcast_to(at.priors["theta"], gamma.shape)[empty]
        theta, phi = (
            Dirichlets(np.zeros((1, 1), q.dtype), q) for q in (gamma, lambda_.T.astype(float))
        )
        masses = {"doc_concentration": theta.mass, "topic_concentration": phi.mass}
        return {"theta": theta, "phi": phi, **masses, **learned_sites(structure, at.priors)}
