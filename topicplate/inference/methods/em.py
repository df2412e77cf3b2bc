"""Expectation-maximisation, to a maximum of the likelihood or of the posterior density."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
from jax import Array

from topicplate.corpus.tuples import Tuples
from topicplate.errors import InputError, require_number
from topicplate.inference import memory
from topicplate.inference.drivers.devices import Devices
from topicplate.inference.drivers.protocol import (
    STATIC,
    Optimiser,
    Reading,
    Traced,
    pytree,
    start_is_called_init,
)
from topicplate.inference.drivers.starts import Start
from topicplate.inference.methods import tempering
from topicplate.inference.methods.em_steps import Admixture, Aspect, Mixture, Tables
from topicplate.inference.methods.gibbs_base import learned_sites
from topicplate.inference.methods.tempering import Position, Search
from topicplate.inference.structure.record import Structure
from topicplate.models.aspect import TupleData

# A joint mode cannot learn a prior, which would run off to a sparse one. It is held at these.
MAP_ALPHA, MAP_ETA = 1.1, 1.01


@pytree
class Climb:
    """During a search for the temperature, `current` has the best tables so far."""

    structure: Structure = field(metadata=STATIC)
    steps: Any = field(metadata=STATIC)
    search: Search | None = field(metadata=STATIC)
    current: Any  # the tables whose objective was traced last
    following: Any
    temperature: float
    position: Position


@start_is_called_init
@dataclass(frozen=True)
class EM(Optimiser):
    """Iterate until the objective gains under `tol` per token, or `max_iter` times.

    `temperature` is Hofmann's β: 1 for plain EM, less to smooth the E-step, or "auto" to choose
    it against held-out tokens. Unset, it is "auto" for PLSA on enough whole counts, and else 1.
    `init="random"` starts at random, and not from the SVD.
    """

    max_iter: int = 500
    temperature: float | str | None = None
    num_restarts: int = 1
    start: str | None = None

    finds_mode: ClassVar = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.temperature not in (None, "auto"):
            require_number('temperature, unless "auto",', self.temperature, 0.01, 1)

    def check(self, structure: Structure) -> str | None:
        if not (structure.is_plsa or structure.is_mixture or structure.is_lda):
            return structure.unlike_lda()
        for name in (name for name, prior in _priors(structure).items() if prior.min() < 1):
            return f"the prior of site {name!r} must be at least 1, or the density has no maximum"
        return None

    def check_devices(self, structure: Structure, devices: Devices) -> str | None:
        if structure.is_mixture:
            return "it fits a mixture on one device"
        return devices.why_not_shared(structure, from_svd=self.start == "svd")

    def require_capacity(self, structure: Structure, corpus: Any) -> None:
        if isinstance(corpus, Tuples):
            estimate, weights, rows = memory.aspects, corpus.weight, sum(structure.sample.sizes)
        else:
            estimate = memory.tempering if self._may_search(structure) else memory.expected_counts
            estimate = memory.mixture if structure.is_mixture else estimate
            weights, rows = corpus.counts.data, sum(corpus.counts.shape)
        memory.require(
            estimate(len(weights), rows, structure.num_topics, self.num_restarts), weights
        )

    def prepare(self, structure: Structure, corpus: Any, devices: Devices) -> Any:
        if not structure.is_mixture:
            return Admixture(structure, _priors(structure), corpus.counts, devices)
        if self.temperature == "auto":
            raise InputError("only PLSA and LDA choose their temperature; give it as a number")
        if not isinstance(corpus, Tuples):
            return Mixture(structure, _priors(structure), corpus.counts)
        if self.start == "svd":
            raise InputError("a table of tuples has no SVD: the aspect model starts at random")
        return Aspect(structure, _priors(structure), TupleData.from_tuples(corpus))

    def init(self, key: Array, structure: Structure, data: Any, start: Start) -> Climb:
        search = start.previous.search if start.previous else self._search(structure, start)
        steps = search.steps if search else data
        counts = search.kept if search else None  # the start must not see the held-out tokens
        first = data.draw(start) if isinstance(data, Aspect) else steps.first(start.weights(counts))
        # Later restarts keep the first one's choice, so that their objectives compare.
        chosen = start.previous.temperature if start.previous else 0.0
        temperature = chosen if search else float(self.temperature or 1)
        return Climb(structure, data, search, first, first, temperature, Position(lowest=chosen))

    def step(self, key: Array, state: Climb, data: Any) -> tuple[Climb, Traced]:
        if state.search is None or state.position.is_done:
            objective, following = data.step(state.following, state.temperature)
            return replace(state, current=state.following, following=following), {
                "objective": objective
            }
        position, best, latest = state.search.advance(
            state.position, state.current, state.following
        )
        if position.is_done:
            best = latest = data.first(state.search.weights(best))
            state = replace(state, temperature=state.temperature or position.best_temperature)
        return replace(state, current=best, following=latest, position=position), {}

    def read(self, state: Climb) -> Reading:
        structure, reading = state.structure, state.steps.read(state.current)
        extra = {} if structure.is_mixture else {"temperature": state.temperature}
        return reading | learned_sites(structure, _priors(structure)) | extra

    def _may_search(self, structure: Structure) -> bool:
        is_usual = self.temperature is None and structure.is_plsa and structure.num_topics > 1
        return is_usual or self.temperature == "auto"

    def _search(self, structure: Structure, start: Start) -> Search | None:
        if not self._may_search(structure):
            return None
        if tempering.can_choose(counts := start.corpus.counts, start.devices):
            return Search(structure, _priors(structure), counts, start.devices, start.seed)
        if self.temperature == "auto":
            raise InputError(
                f"choosing a temperature takes {tempering.FEWEST_TOKENS:,} tokens or more, in "
                "whole counts; give it as a number"
            )
        return None


def _priors(structure: Structure) -> Tables:
    priors = {name: structure.priors[name] for name in structure.tables}
    for name in structure.learned:
        priors[name] = np.full_like(priors[name], MAP_ETA if name == "phi" else MAP_ALPHA)
    return priors | (
        {"theta": structure.prior_of("theta")}
        if structure.is_plsa and "theta" not in priors
        else {}
    )
