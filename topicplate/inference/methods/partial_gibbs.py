"""Gibbs sampling for LDA with phi drawn, so that documents can be swept side by side."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from jax import Array

from topicplate.inference.drivers.devices import Devices
from topicplate.inference.drivers.protocol import (
    STATIC,
    Reading,
    Traced,
    pytree,
    start_is_called_init,
)
from topicplate.inference.drivers.starts import in_range
from topicplate.inference.kernels.partial_layout import Dealt
from topicplate.inference.methods.gibbs_base import Chain, Gibbs
from topicplate.inference.structure.record import Structure
from topicplate.inference.structure.views import SIDES
from topicplate.models.data import Data


@pytree
class Shared(Data):
    """Tokens, also dealt among the devices."""

    dealt: Any = field(default=None, metadata=STATIC)
    devices: Any = field(default=None, metadata=STATIC)


@start_is_called_init
@dataclass(frozen=True)
class PartiallyCollapsedGibbs(Gibbs):
    """Exact, with theta integrated out. One chain spans any number of devices and processes.

    It mixes more slowly than CollapsedGibbs, sweep for sweep. Its settings are `Sampler`'s and
    `init`, with the same defaults as there.
    """

    def check(self, structure: Structure) -> str | None:
        return structure.unlike_lda()

    def check_devices(self, structure: Structure, devices: Devices) -> str | None:
        return devices.why_not_shared(structure, from_svd=self.start == "svd")

    def require_capacity(self, structure: Structure, corpus: Any) -> None:
        self._require(structure, corpus.counts, draws_phi=True)

    def prepare(self, structure: Structure, data: Data, devices: Devices) -> Shared:
        shape = data.num_documents, data.vocabulary_size
        dealt = Dealt(np.asarray(data.doc), data.word, shape, structure.num_topics, devices)
        return Shared(**vars(data), dealt=dealt, devices=devices)

    def init(self, key: Array, structure: Structure, data: Shared, start: Any) -> Chain:
        return self._begin(structure, data, start["z"], structure.priors, 0)

    def advance(
        self, key: Array, state: Chain, data: Shared, num_steps: int
    ) -> tuple[Chain, Traced]:
        until = state.num_sweeps + num_steps
        swept = data.dealt.sweeps(state.assignments, state.laid_out, key, state.num_sweeps, until)
        return replace(state, assignments=swept, num_sweeps=until), {"acceptance": [1.0]}

    def read(self, state: Chain) -> Reading:
        return self._reading(state, state.data.dealt.tables(state.assignments))

    def _begin(
        self, structure: Structure, data: Shared, z: Any, priors: Any, num_sweeps: int
    ) -> Chain:
        priors = {name: priors[name] for name in SIDES}
        laid_out = data.dealt.priors(*map(in_range, priors.values()))
        return Chain(structure, data, data.dealt.begin(z), priors, laid_out, num_sweeps)

    def _topics(self, state: Chain) -> Any:
        return state.data.dealt.topics(state.assignments)
