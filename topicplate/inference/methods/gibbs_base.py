"""What the two Gibbs samplers share: many sweeps in a call, and learning priors from the counts."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from jax import Array

from topicplate.errors import InputError
from topicplate.inference import memory
from topicplate.inference.dirichlet import AddUp, Dirichlets, alone
from topicplate.inference.drivers.protocol import STATIC, Reading, Sampler, Traced, pytree
from topicplate.inference.drivers.schedule import ROUND
from topicplate.inference.kernels.layout import width
from topicplate.inference.structure.record import Structure
from topicplate.inference.structure.views import SIDES

MAX_INDEX = 2**31 - 1
# The priors are learned until this part of the warm-up; then the chains settle under shared values.
FREEZE_AT = 0.9
FORMING = (
    100  # sweeps, or half the warm-up: from a random start, topics form best under smooth priors
)


@pytree
class Chain:
    structure: Structure = field(metadata=STATIC)
    data: Any = field(metadata=STATIC)
    assignments: Any  # z and its counts, as the kernel holds them
    priors: dict[str, Any]  # of the tables that are integrated out
    laid_out: Any  # for the kernel: those, or a table itself if it is given
    num_sweeps: int = 0
    moves: Any = None  # the state of whatever else the program has


@dataclass(frozen=True)
class Gibbs(Sampler):
    num_warmup: Any = None
    num_samples: Any = None
    start: str | None = field(default=None, kw_only=True)

    def step(self, key: Array, state: Chain, data: Any) -> tuple[Chain, Traced]:
        return self.advance(key, state, data, 1)

    def adapt(self, states: Sequence[Chain], data: Any, done: int) -> Sequence[Chain]:
        structure, last = states[0].structure, FREEZE_AT * self.num_warmup
        first = min(FORMING, self.num_warmup / 2) if self.start == "random" else 0
        if not (structure.is_lda and structure.learned and first <= done <= last):
            return states
        add_up = data.devices.sum if hasattr(data, "devices") else alone
        priors = [improved_priors(structure, self.read(state), add_up) for state in states]
        orders = [np.arange(structure.num_topics)] * len(states)
        if done + ROUND > last:  # freeze one value, so that all chains sample one posterior
            if "theta" in structure.learned and len(priors[0]["phi"]) == 1:
                orders = [np.argsort(-own["theta"][0], kind="stable") for own in priors]
            for own, order in zip(priors, orders, strict=True):
                own["theta"] = own["theta"][:, order]
            means = {n: np.mean([own[n] for own in priors], 0) for n in structure.learned}
            priors = [own | means for own in priors]
        return [
            self._begin(structure, data, np.argsort(order)[self._topics(state)], own, done)
            for state, order, own in zip(states, orders, priors, strict=True)
        ]

    def _begin(
        self, structure: Structure, data: Any, z: Any, priors: Any, num_sweeps: int
    ) -> Chain:
        raise NotImplementedError

    def _topics(self, state: Chain) -> Any:
        raise NotImplementedError

    def _reading(self, state: Chain, counts: Sequence[Any]) -> Reading:
        tables = {
            name: Dirichlets(state.priors[name], own)
            for name, own in zip(SIDES, counts, strict=True)
            if name in state.structure.collapsible
        }
        sites = learned_sites(state.structure, state.priors) if state.structure.is_lda else {}
        return {**tables, **sites, "z": lambda: self._topics(state)}

    def _require(self, structure: Structure, counts: Any, draws_phi: bool, more: float = 0) -> None:
        num_tokens, topics = counts.sum(dtype=float), structure.num_topics
        if 2 * num_tokens > MAX_INDEX:  # a sweep adds two places in the list of tokens
            raise InputError(
                f"the corpus has {num_tokens:,.0f} tokens; the sampler's limit is 2^30"
            )
        if max(counts.shape) * width(topics) > MAX_INDEX:
            raise InputError("the sampler's limit for a table is 2^31 cells; use fewer topics")
        memory.require(
            memory.sampling(num_tokens, counts.shape, topics, self.num_chains, draws_phi) + more
        )


def improved_priors(structure: Structure, tables: Reading, add_up: AddUp = alone) -> dict[str, Any]:
    """The priors of theta and phi, with the learned ones updated from whole counts."""
    priors = {name: tables[name].prior for name in SIDES}
    for name, site in structure.learned.items():
        by_topic = bool(structure.sites[site].shape)
        priors[name] = tables[name].best_prior(by_topic, add_up if name == "theta" else alone)
    return priors


def learned_sites(structure: Structure, priors: dict[str, Any]) -> Reading:
    """The values that the learned sites must have, to give these priors, once updated."""
    return {
        site: priors[name][0] if structure.sites[site].shape else priors[name][0, 0]
        for name, site in structure.learned.items()
        if priors[name] is not structure.priors[name]
    }
