"""The chains of CollapsedGibbs on an edited program, as the host drives them."""

from collections import defaultdict
from typing import Any

import jax
import numpy as np

from topicplate.errors import InputError
from topicplate.inference.chain import Chain
from topicplate.inference.kernels import native
from topicplate.inference.method import Beliefs
from topicplate.inference.programs import start
from topicplate.inference.programs.alternation import Alternation, lay_out_priors
from topicplate.inference.programs.averages import (
    Averages,
    complete_beliefs,
    flatten,
    has_free_labels,
    summarise_chains,
)
from topicplate.inference.programs.hamiltonian import warn_of_divergences
from topicplate.inference.programs.program import Program
from topicplate.inference.table import total
from topicplate.inference.tracking import Tracker
from topicplate.models.data import Data

FIRST_MOVES = 20  # made at once, to bring the other sites to where z has got to


class ProgramSampler:
    """What the chains share: the data and the compiled steps.

    Until sweep `hold`, topics form with the other sites held at the middle of their priors.
    Moved at once, those would fit the random start, and leave no pull towards any topics.
    """

    def __init__(
        self, program: Program, data: Data, hold: int, num_warmup: int, sweeps_per_move: int
    ) -> None:
        self.program, self.host_data, self.data = program, data, jax.device_put(data)
        self.hold, self.num_warmup, self.sweeps_per_move = hold, num_warmup, sweeps_per_move
        steps = Alternation(program, FIRST_MOVES + (num_warmup - hold) // sweeps_per_move)
        self.empty_counts, self.moves = steps.empty_counts, bool(steps.moving)

        def flat(z: jax.Array) -> jax.Array:
            return z.ravel()[: data.num_tokens]

        def centre(key: jax.Array, data: Data) -> Any:
            trace = start.central_trace(program, data, key, {})
            priors = start.smoothing_priors(program, trace)
            return program.values(trace), priors, lay_out_priors(*priors)

        def move(state: Any, data: Data, z: jax.Array) -> Any:
            state = steps.move(state, data, flat(z))
            return state, steps.priors(state, data)

        jit = native.jit()
        self.centre, self.move = jit(centre), jit(move)
        self.init = jit(lambda key, data, values, z: steps.init(key, data, values, flat(z)))
        self.read = jit(lambda state, data, z: steps.read(state, data, flat(z)))

    def summarise(self, runs: list["ProgramRun"], best: int) -> dict[str, Any]:
        warn_of_divergences(np.array([run.traces.get("diverging", []) for run in runs]))
        return summarise_chains(self.program, self.host_data, [run.means for run in runs], best)


class ProgramRun:
    def __init__(self, chain: Chain, sampler: ProgramSampler) -> None:
        self.chain, self.sampler, self.has_begun, self.nuts = chain, sampler, False, None
        self.key = jax.random.fold_in(chain.key, 2**31)  # no sweep has this number
        self.values, priors, self.priors = sampler.centre(self.key, sampler.data)
        for name, prior in zip(("theta", "phi"), priors, strict=True):
            start.require_priors(np.asarray(prior), name)
        relabel = has_free_labels(sampler.program, priors)
        self.means = Averages(sampler.program, sampler.host_data, False, relabel)
        self.latest: Beliefs = {}
        self.traces: dict[str, list[Any]] = defaultdict(list)

    def advance(self, until: int) -> None:
        chain, sampler = self.chain, self.sampler
        while chain.num_sweeps < until:
            if chain.num_sweeps >= sampler.hold and not self.has_begun:
                self._begin()
            if self.nuts is None:
                chain.advance(self.priors, until if self.has_begun else min(until, sampler.hold))
                continue
            period = sampler.sweeps_per_move
            chain.advance(self.priors, min(until, (chain.num_sweeps // period + 1) * period))
            if chain.num_sweeps % period == 0:
                self._move()
                if chain.num_sweeps > sampler.num_warmup:
                    self.traces["diverging"].append(bool(self.nuts.diverging))

    def warm(self) -> None:
        """The log joint is not traced during the warm-up, where it costs as much as a sweep."""

    def keep(self, tracker: Tracker, number: int) -> None:
        values, beliefs, terms = self._read()
        self.latest = self.means.add(values, beliefs)
        self.means.track(tracker, number, self.latest)
        self.traces["log_joint"].append(sum(map(total, terms)))

    def beliefs(self, _: tuple[str, ...] = ()) -> Beliefs:
        beliefs = self.latest or complete_beliefs(*self._read()[:2])
        return beliefs | {"phi": (flatten(beliefs["phi"][0]), beliefs["phi"][1])}

    def _read(self) -> Any:
        return jax.device_get(self.sampler.read(self.nuts, self.sampler.data, self.chain.state.z))

    def _begin(self) -> None:
        chain, sampler, self.has_begun = self.chain, self.sampler, True
        chain.assign(np.asarray(chain.state.z), sampler.empty_counts(chain.layout.zeros))
        self.nuts = sampler.init(
            jax.random.fold_in(self.key, 2**31), sampler.data, self.values, chain.state.z
        )
        if self.nuts is not None and not np.isfinite(self.nuts.potential_energy):
            raise InputError("the model's density is not finite at the middle of its priors")
        for _ in range(FIRST_MOVES if sampler.moves else 1):
            self._move()

    def _move(self) -> None:
        self.nuts, self.priors = self.sampler.move(self.nuts, self.sampler.data, self.chain.state.z)
